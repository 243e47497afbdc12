//! Subsystems that share nothing but time. What the environment sends to one cannot matter to another, so a run needs
//! to feed only one of them, and the search takes their sum instead of their product.

use super::super::access::{Accesses, unite};
use super::Open;
use crate::plan::Op;

/// With more, comparing every pair would take too long.
const MOST_BEHAVIOURS: usize = 4096;

impl Open<'_> {
    /// For each offer, its subsystem, counted from 0. Empty if there is only one.
    pub(super) fn subsystems(&self, accesses: &Accesses) -> Vec<u16> {
        let (plan, count) = (&self.plan, self.plan.program.starts.len());
        // What is called or started does not say which behaviour it runs in.
        let is_tangled = plan.ops.iter().any(|op| matches!(op, Op::Call(_) | Op::Start(..)));
        if self.offers.len() < 2 || is_tangled || count > MOST_BEHAVIOURS || !self.sends_only_what_is_taken() {
            return Vec::new();
        }
        let mut rows = vec![vec![0; accesses.width]; count + 1];
        for (pc, origin) in (0..).zip(&plan.origins) {
            unite(&mut rows[origin.realm.behaviour], accesses.own(pc));
        }
        for machine in plan.program.machines.ids() {
            for row in [accesses.machine(machine), accesses.idle_machine(machine)] {
                unite(&mut rows[plan.behaviours[machine]], row);
            }
        }
        // Each behaviour has the number of the first that it is tied to.
        let mut firsts = vec![usize::MAX; rows.len()];
        for first in 0..rows.len() {
            let mut waiting = Vec::from_iter((firsts[first] == usize::MAX).then_some(first));
            while let Some(member) = waiting.pop() {
                firsts[member] = first;
                for other in first..rows.len() {
                    if firsts[other] == usize::MAX && accesses.conflict(&rows[member], &rows[other]) {
                        firsts[other] = first;
                        waiting.push(other);
                    }
                }
            }
        }
        let (mut fed, mut subsystems) = (Vec::new(), Vec::new());
        for offer in &self.offers {
            let machines = offer.sources.iter().map(|&source| plan.behaviours[plan.program.states[source].machine]);
            let mut takers =
                machines.chain(offer.accepts.iter().map(|&pc| plan.realm(pc).behaviour)).map(|it| firsts[it]);
            let first = takers.next();
            if takers.any(|other| Some(other) != first) {
                return Vec::new();
            }
            fed.extend((!fed.contains(&first)).then_some(first));
            subsystems.extend(fed.iter().position(|&it| it == first).map(|position| position as u16));
        }
        if fed.len() > 1 { subsystems } else { Vec::new() }
    }
}

//! Partial-order reduction by persistent sets.
//!
//! Some agents (tokens, or whole machines) are held still. If nothing that the others can do meanwhile touches what
//! the held ones would touch next, then only the held ones' moves need be tried: every end stays reachable.

use pipeline_ir::*;

use super::access::{Accesses, Barrier, unite};
use crate::plan::{Op, Pc};
use crate::step::{Mover, Occurrence, Stepper};
use crate::world::Status;

#[derive(Clone, Copy)]
enum Agent {
    Token(Pc),
    Machine(MachineId),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Posture {
    /// A signal that arrived now would give it another move.
    Open,
    /// It has a signal or a completion to dispatch first.
    Engaged,
    /// It does nothing but enter its initial states.
    Entering,
}

#[derive(Default)]
pub(super) struct Reducer {
    /// For each mover, whether it must be tried.
    pub(super) is_ample: Vec<bool>,
    /// For each mover, whether it may be left undone. A reduced set is never made of those alone.
    pub(super) is_optional: Vec<bool>,
    agents: Vec<Agent>,
    /// For each mover, its agent; and for each agent, how many movers it has.
    owners: Vec<usize>,
    moves: Vec<usize>,
    /// For each machine, what the moves that it can make depend on.
    postures: Vec<Posture>,
    /// The tokens that cannot move before the clock does.
    asleep: Vec<Pc>,
    is_held: Vec<bool>,
    is_tried: Vec<bool>,
    held: Vec<usize>,
    next: Vec<u64>,
    touched: Vec<usize>,
    reached: Vec<u64>,
    is_passed: Vec<bool>,
}

impl Reducer {
    /// False if every mover must be tried. With `single`, a reduced set has one mover, which keeps probabilities.
    pub(super) fn reduce(&mut self, accesses: &Accesses, stepper: &Stepper, movers: &[Mover], single: bool) -> bool {
        self.gather(stepper, movers);
        let mut least = if single { 2 } else { movers.len() };
        let mut is_reduced = false;
        // First look only for an agent that stands alone, which is quick to rule out.
        for is_thorough in [false, true] {
            self.is_tried.clear();
            self.is_tried.resize(self.agents.len(), false);
            for first in 0..self.agents.len() {
                if self.moves[first] == 0 || self.is_tried[first] || is_reduced && least == 1 {
                    continue;
                }
                let mut own = self.owners.iter().zip(&self.is_optional).filter(|it| *it.0 == first);
                if !self.is_optional.is_empty() && own.all(|it| *it.1) {
                    continue;
                }
                let limit = if is_thorough { least } else { least.min(self.moves[first] + 1) };
                if let Some(moves) = self.hold(accesses, stepper, first, limit) {
                    (least, is_reduced) = (moves, true);
                    self.is_ample.clear();
                    self.is_ample.extend(self.owners.iter().map(|&agent| self.is_held[agent]));
                }
                if is_thorough {
                    self.held.iter().for_each(|&agent| self.is_tried[agent] = true);
                }
            }
        }
        is_reduced
    }

    fn gather(&mut self, stepper: &Stepper, movers: &[Mover]) {
        let (plan, world) = (stepper.plan, &stepper.world);
        let is_atomic = matches!(movers[0], Mover::Token(index) if plan.is_atomic(world.tokens[index].pc));
        self.agents.clear();
        self.asleep.clear();
        self.agents.extend(plan.program.machines.ids().filter(|_| !is_atomic).map(Agent::Machine));
        self.owners.clear();
        let mut waiting = movers.iter().peekable();
        for (index, token) in world.tokens.iter().enumerate() {
            let agent = match plan.machine_at(token.pc) {
                _ if is_atomic && !plan.is_atomic(token.pc) => continue,
                Some(machine) if !is_atomic => machine.index(),
                _ if matches!(plan.ops[token.pc as usize], Op::Wait { .. }) && token.due > world.now => {
                    self.asleep.push(token.pc);
                    continue;
                }
                _ => {
                    self.agents.push(Agent::Token(token.pc));
                    self.agents.len() - 1
                }
            };
            self.owners.extend(waiting.next_if_eq(&&Mover::Token(index)).map(|_| agent));
        }
        self.owners.extend(waiting.map(|mover| match *mover {
            Mover::Task(task) => stepper.machine_of(&world.tasks[task]).index(),
            Mover::Dispatch(machine, _) => machine.index(),
            Mover::Token(_) | Mover::Clock(_) => 0,
        }));
        self.moves.clear();
        self.moves.resize(self.agents.len(), 0);
        self.owners.iter().for_each(|&agent| self.moves[agent] += 1);
        self.postures.clear();
        self.postures.extend(
            world.statuses.iter().map(|&it| if it == Status::Starting { Posture::Entering } else { Posture::Open }),
        );
        for machine in world.tokens.iter().filter_map(|token| plan.machine_at(token.pc)) {
            self.postures[machine.index()] = Posture::Open;
        }
        for mover in movers {
            if let Mover::Dispatch(machine, Occurrence::Signal(_) | Occurrence::Completion(_)) = *mover {
                self.postures[machine.index()] = Posture::Engaged;
            }
        }
    }

    /// Holds `first` and all that could interfere. Gives the number of their movers, if that is below `limit`.
    fn hold(&mut self, accesses: &Accesses, stepper: &Stepper, first: usize, limit: usize) -> Option<usize> {
        let future = |agent: Agent| match agent {
            Agent::Token(pc) => accesses.future(pc),
            Agent::Machine(machine) => accesses.machine(machine),
        };
        self.is_held.clear();
        self.is_held.resize(self.agents.len(), false);
        self.is_held[first] = true;
        self.held.clear();
        self.held.push(first);
        self.next.clear();
        self.next.resize(accesses.width, 0);
        let (mut moves, mut position) = (self.moves[first], 0);
        while let Some(&agent) = self.held.get(position).filter(|_| moves < limit) {
            position += 1;
            let rows = match self.agents[agent] {
                // With overlapping performances, entering and leaving change what all the slots of a scope hold.
                Agent::Token(pc) if accesses.leaves[pc as usize] && !stepper.world.frames.is_empty() => return None,
                Agent::Token(pc) => [Some(accesses.now(pc)), None],
                Agent::Machine(machine) if self.moves[agent] == 0 => [Some(accesses.idle_machine(machine)), None],
                Agent::Machine(machine) => match (self.postures[machine.index()], accesses.entry(machine)) {
                    (Posture::Entering, Some(entry)) => [Some(entry), None],
                    (Posture::Engaged, _) => [Some(accesses.machine(machine)), None],
                    _ => [Some(accesses.machine(machine)), Some(accesses.idle_machine(machine))],
                },
            };
            let has_grown =
                rows.into_iter().flatten().fold(false, |has_grown, row| unite(&mut self.next, row) | has_grown);
            // A row has few bits, so only the words that have any are compared.
            self.touched.clear();
            self.touched.extend(accesses.words_in(&self.next).filter(|_| has_grown));
            if self.touched.is_empty() {
                continue;
            }
            for other in 0..self.agents.len() {
                if moves < limit
                    && !self.is_held[other]
                    && accesses.conflict_in(self.touched.iter().copied(), &self.next, future(self.agents[other]))
                {
                    self.is_held[other] = true;
                    self.held.push(other);
                    moves += self.moves[other];
                }
            }
        }
        if moves >= limit {
            return None;
        }
        if !accesses.is_empty(&self.next) {
            self.reached.clear();
            self.reached.resize(accesses.width, 0);
            for (&agent, _) in self.agents.iter().zip(&self.is_held).filter(|it| !it.1) {
                unite(&mut self.reached, future(agent));
            }
            self.pass_barriers(accesses, stepper);
            if accesses.conflict(&self.next, &self.reached) {
                return None;
            }
        }
        Some(moves)
    }

    /// Adds to `reached` what lies behind each barrier that the others can pass while the held tokens stand still.
    fn pass_barriers(&mut self, accesses: &Accesses, stepper: &Stepper) {
        let plan = stepper.plan;
        let tokens = self
            .held
            .iter()
            .filter_map(|&agent| if let Agent::Token(pc) = self.agents[agent] { Some(pc) } else { None });
        // With frames, a token may belong to another performance than the barrier, and then does not hold it shut.
        let still = tokens.chain(self.asleep.iter().copied()).filter(|_| stepper.world.frames.is_empty());
        self.is_passed.clear();
        self.is_passed.resize(accesses.barriers.len(), false);
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            let mut last_gate = None;
            for (number, &barrier) in accesses.barriers.iter().enumerate() {
                if self.is_passed[number] || !accesses.reaches(&self.reached, number) {
                    continue;
                }
                let behind = match barrier {
                    Barrier::Finish(scope) => {
                        let scope = &plan.scopes[scope];
                        (!still.clone().any(|pc| scope.ops.contains(&pc))).then_some(scope.finish)
                    }
                    Barrier::Arrival(pc) => {
                        let Op::Arrive(index) = plan.ops[pc as usize] else { continue };
                        if last_gate.replace(index) == Some(index) {
                            continue;
                        }
                        let gate = &plan.gates[index];
                        let first = accesses.arrivals[&gate.arrivals.start];
                        let is_missing = |(arrival, number): (Pc, usize)| {
                            !accesses.reaches(&self.reached, number)
                                && (gate.feeders.is_none()
                                    || still.clone().any(|pc| pc == arrival || gate.awaits(plan, arrival, pc)))
                        };
                        (!gate.arrivals.clone().zip(first..).any(is_missing)).then_some(gate.arrivals.end)
                    }
                };
                if let Some(pc) = behind {
                    self.is_passed[number] = true;
                    has_grown |= unite(&mut self.reached, accesses.future(pc));
                }
            }
        }
    }
}

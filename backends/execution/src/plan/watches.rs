//! Which constraints a move can break, so that a model of many parts need not check all of them after each.

use pipeline_ir::*;

use super::{Op, Plan};

/// For each behaviour, the positions of its own constraints. Empty if every move checks all.
#[derive(Default)]
pub(crate) struct Watches(Vec<Vec<usize>>);

impl Watches {
    pub(super) fn new(plan: &Plan) -> Self {
        let program = plan.program;
        // These put a check off to a move of another behaviour, or change what belongs to another.
        let reaches_others = |(pc, op): (u32, &Op)| match op {
            Op::Accept(_) | Op::Wait { .. } | Op::When(_) | Op::Arrive(_) => plan.is_atomic(pc),
            Op::Call(_) | Op::Start(..) | Op::Terminate(_) | Op::TerminateObject(_) => true,
            _ => false,
        };
        if plan.constraints.len() < 2 || (0..).zip(&plan.ops).any(reaches_others) {
            return Self::default();
        }
        let mut writers: Table<SlotId, Vec<usize>> = program.slots.ids().map(|_| Vec::new()).collect();
        let mut field_writers = Vec::new();
        for (op, origin) in plan.ops.iter().zip(&plan.origins) {
            let slot = match *op {
                Op::Assign { slot, .. }
                | Op::AssignChecked { slot, .. }
                | Op::Extend { slot, .. }
                | Op::Shorten { slot, .. } => Some(slot),
                Op::NextItem { variable, .. } => Some(variable),
                Op::Accept(accept) => accept.payload,
                Op::AssignPath { .. } => {
                    field_writers.push(origin.realm.behaviour);
                    None
                }
                _ => None,
            };
            slot.into_iter().for_each(|slot| writers[slot].push(origin.realm.behaviour));
        }
        field_writers.sort_unstable();
        field_writers.dedup();
        let behaviour_of = |state: StateId| plan.behaviours[program.states[state].machine];
        for transition in program.transitions.values() {
            if let Some(Trigger::Signal { payload: Some(slot), .. }) = transition.trigger {
                writers[slot].push(behaviour_of(transition.owner));
            }
        }
        let mut watches = vec![Vec::new(); program.starts.len()];
        for (position, (constraint, _)) in plan.constraints.iter().enumerate() {
            let read = program.slots_read(&constraint.condition);
            let mut behaviours: Vec<_> =
                read.into_iter().flat_map(|slot| &writers[slot]).chain(&field_writers).copied().collect();
            program.visit_deeply(&constraint.condition, &mut |inner| match inner.kind {
                ExpressionKind::IsActive(state) => behaviours.push(behaviour_of(state)),
                ExpressionKind::All(_) | ExpressionKind::Builtin(Builtin::IsAlive, _) => {
                    behaviours.extend(0..watches.len())
                }
                _ => {}
            });
            for behaviour in behaviours {
                if watches[behaviour].last() != Some(&position) {
                    watches[behaviour].push(position);
                }
            }
        }
        Self(watches)
    }

    /// None if all must be checked.
    pub(crate) fn of(&self, behaviour: usize) -> Option<&[usize]> {
        self.0.get(behaviour).map(Vec::as_slice)
    }
}

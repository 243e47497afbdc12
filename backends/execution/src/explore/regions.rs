//! Reduction within a machine: a region that shares nothing with the rest of the model may go first.

use pipeline_ir::*;

use super::access::{Accesses, unite};
use crate::Setup;
use crate::plan::{Hold, Op, Plan, Role};
use crate::step::{Mover, Occurrence, Stepper};

/// For each state, the region around it that nothing outside can observe, disturb or leave.
pub(super) struct Islands(Vec<Option<StateId>>);

impl Islands {
    pub(super) fn new(plan: &Plan, accesses: &Accesses, setup: &Setup, is_weighted: bool) -> Self {
        let program = plan.program;
        let sees_states = setup.visits || plan.evaluates(|kind| matches!(kind, ExpressionKind::IsActive(_)));
        let can_be_cut = plan.ops.iter().any(|op| matches!(op, Op::TerminateObject(_)))
            || program
                .states
                .iter()
                .any(|(id, state)| state.kind == StateKind::Terminate || plan.states[id].hold != Hold::Nothing);
        let mut islands = vec![None; program.states.len()];
        for region in
            program.states.ids().filter(|&it| plan.states[it].is_region && !(sees_states || can_be_cut || is_weighted))
        {
            if is_island(plan, accesses, region) {
                program
                    .states
                    .ids()
                    .filter(|&it| plan.is_within(it, region))
                    .for_each(|it| islands[it.index()] = Some(region));
            }
        }
        Self(if islands.iter().any(Option::is_some) { islands } else { Vec::new() })
    }

    /// Marks the movers of one island, if they are all that it could do next. False if there is none such.
    pub(super) fn reduce(&self, stepper: &Stepper, movers: &[Mover], is_ample: &mut Vec<bool>) -> bool {
        let (plan, world) = (stepper.plan, &stepper.world);
        let home = |step: u32| self.0[plan.step_homes[step as usize].index()];
        let island = |mover: &Mover| match *mover {
            Mover::Task(task) => home(world.tasks[task].step),
            Mover::Dispatch(_, Occurrence::Completion(state) | Occurrence::Timeout(state)) => self.0[state.index()],
            Mover::Token(_) | Mover::Dispatch(..) | Mover::Clock(_) => None,
        };
        let Some(first) = movers.iter().filter(|_| !self.0.is_empty()).find_map(island) else { return false };
        is_ample.clear();
        is_ample.extend(movers.iter().map(|mover| island(mover) == Some(first)));
        is_ample.contains(&false)
    }
}

/// It waits for no signal, has no do action and no wait in any action, and the states around it are never left.
fn is_island(plan: &Plan, accesses: &Accesses, region: StateId) -> bool {
    let (program, machine) = (plan.program, plan.program.states[region].machine);
    let is_inside = |state: StateId| plan.is_within(state, region);
    let (mut inside, mut outside) = (vec![0; accesses.width], vec![0; accesses.width]);
    for (id, transition) in program.transitions.iter() {
        let is_own = is_inside(transition.source.unwrap_or(transition.owner));
        let leaves_it = plan.transitions[id].leaves.is_some_and(|left| plan.is_within(region, left));
        let is_timed = matches!(transition.trigger, None | Some(Trigger::After(_) | Trigger::At(_)));
        let ends_it = program.states[transition.target].kind == StateKind::Done
            && program.states[transition.target].parent == Some(region);
        if leaves_it || is_own != is_inside(transition.target) || is_own && (!is_timed || ends_it) {
            return false;
        }
        unite(if is_own { &mut inside } else { &mut outside }, accesses.transition(id));
    }
    for (pc, (op, origin)) in (0..).zip(plan.ops.iter().zip(&plan.origins)) {
        let (Role::Do(state) | Role::Atomic(state)) = origin.realm.role else {
            unite(&mut outside, accesses.own(pc));
            continue;
        };
        let is_waiting = matches!(op, Op::Accept(_) | Op::Wait { .. } | Op::When(_) | Op::Arrive(_));
        let is_far = matches!(op, Op::Send { .. } | Op::Call(_) | Op::Start(..));
        // A transition that waits half way keeps every region of its machine from dispatching.
        let stalls = is_waiting && program.states[state].machine == machine && plan.is_atomic(pc);
        if stalls || is_inside(state) && (is_far || !plan.is_atomic(pc)) {
            return false;
        }
        unite(if is_inside(state) { &mut inside } else { &mut outside }, accesses.own(pc));
    }
    !accesses.conflict(&inside, &outside)
}

//! Moves that only make states active. Nothing can tell when they are made, so they are part of the move before.

use pipeline_ir::*;

use crate::plan::{Hold, MachineStep, Plan};
use crate::step::{Fallible, Mover, Stepper};

/// For each step, whether the move of a task that stands there is such a one.
pub(super) fn plain_steps(plan: &Plan) -> Vec<bool> {
    let program = plan.program;
    let (mut is_shy, mut has_regions) = (vec![false; program.machines.len()], vec![false; program.machines.len()]);
    plan.evaluates(|kind| {
        if let ExpressionKind::IsActive(state) = kind {
            is_shy[program.states[*state].machine.index()] = true;
        }
        false
    });
    for (id, state) in program.states.iter() {
        is_shy[state.machine.index()] |= plan.states[id].hold != Hold::Nothing;
        has_regions[state.machine.index()] |= state.kind == StateKind::Parallel;
    }
    let only_child = |id: StateId| match plan.states[id].initial[..] {
        [only] => Some(&program.transitions[only])
            .filter(|it| it.guard.is_none() && it.effect.is_none() && it.weight.is_none())
            .map(|it| it.target)
            .filter(|&child| program.states[child].parent == Some(id)),
        _ => None,
    };
    for transition in program.transitions.values().filter(|it| it.source.is_none()) {
        // Such a start may leave the regions beside it, whether or not they have been entered yet.
        let strays =
            !program.states[transition.target].kind.is_proper() || !plan.is_within(transition.target, transition.owner);
        let machine = program.states[transition.owner].machine.index();
        is_shy[machine] |= strays && has_regions[machine];
    }
    let is_quiet = |id: StateId| {
        let (state, compiled) = (&program.states[id], &plan.states[id]);
        // Regions complete in the order in which they get there.
        let races = compiled.awaits_completion && has_regions[state.machine.index()];
        let has_actions = state.entry.is_some() || state.during.is_some() || compiled.begin.is_some();
        let has_fixed_timers = compiled.timed.iter().all(|&it| plan.transitions[it].delay.is_some());
        state.kind.is_proper() && !races && !has_actions && has_fixed_timers
    };
    let descends_quietly = |id: StateId| {
        program.states[id].kind == StateKind::Parallel
            || plan.states[id].initial.is_empty()
            || only_child(id).is_some_and(is_quiet)
    };
    let is_plain = |step: usize| match entered(plan, step) {
        Some((state, _)) if is_shy[program.states[state].machine.index()] => false,
        Some((state, is_active)) => (is_active || is_quiet(state)) && descends_quietly(state),
        None => false,
    };
    (0..plan.steps.len()).map(is_plain).collect()
}

/// The state that a task at this step has only to enter by default, and whether it has made that active already.
fn entered(plan: &Plan, step: usize) -> Option<(StateId, bool)> {
    use MachineStep::*;
    match plan.steps[step..] {
        [Descend(state, false), End, ..] => Some((state, true)),
        [Activate(state, _), Settle(_), Descend(_, false), End, ..] => Some((state, false)),
        _ => None,
    }
}

impl Stepper<'_> {
    /// Makes all the plain moves that are possible now.
    pub(super) fn enter_plainly(&mut self, is_plain: &[bool]) -> Fallible {
        loop {
            let (plan, tasks) = (self.plan, &self.world.tasks);
            let is_entering = |machine: MachineId| {
                tasks.iter().all(|task| {
                    self.machine_of(task) != machine
                        || task.waits_for.is_none() && entered(plan, task.step as usize).is_some()
                })
            };
            let next = tasks.iter().position(|task| is_plain[task.step as usize] && is_entering(self.machine_of(task)));
            match next.filter(|_| !self.world.tokens.iter().any(|token| plan.is_atomic(token.pc))) {
                Some(task) => self.make(Mover::Task(task))?,
                None => return Ok(()),
            }
        }
    }
}

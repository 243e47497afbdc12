//! From transitions to steps. What a transition leaves and enters is static; only what is active inside is not.

use std::ops::Range;

use pipeline_ir::code::Routine;
use pipeline_ir::*;

use super::{Pc, Plan};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MachineStep {
    /// Gives up unless the transition is still enabled.
    Check(TransitionId),
    /// Stops the do actions, timers and other tasks of a state and of all that is active in it.
    Cut(StateId),
    /// Exits what is active in a state, innermost first, then the state itself.
    Exit(StateId),
    /// The same, but the state stays.
    Empty(StateId),
    Effect(ActionId),
    /// Makes a state active and runs its entry action. If it is active already, skips this many further steps.
    Activate(StateId, u32),
    /// Arms the state's timers and starts its do action.
    Settle(StateId),
    /// Starts a task at a step.
    Spawn(u32),
    /// Enters a state's substates, by its initial transitions or, with the flag, as they were at every level.
    Descend(StateId, bool),
    /// Goes on from a choice, a junction or a history.
    Follow(StateId),
    Fork(StateId),
    Arrive(TransitionId),
    /// A change that has fired this transition to its own source does not fire it again.
    KeepSeen(TransitionId),
    Terminate(MachineId),
    Complete(MachineId),
    End,
}

/// What may be dispatched while a state's substates are yet to be entered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Hold {
    #[default]
    Nothing,
    Anything,
    DeclaredOutside(StateId),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct StatePlan {
    /// Its number in a walk of the tree, up to that of the first state not in it.
    pub(crate) subtree: Range<u32>,
    pub(crate) substates: Vec<StateId>,
    pub(crate) is_region: bool,
    pub(crate) begin: Option<Pc>,
    pub(crate) initial: Vec<TransitionId>,
    pub(crate) outgoing: Vec<TransitionId>,
    /// For a join.
    pub(crate) incoming: Vec<TransitionId>,
    pub(crate) timed: Vec<TransitionId>,
    pub(crate) awaits_completion: bool,
    /// Whether a history may ask which substate it was left in.
    pub(crate) remembers: bool,
    pub(crate) hold: Hold,
    /// The steps that enter it: afresh, then as it was at every level, then as it was at the first level.
    pub(crate) enter: [u32; 3],
    pub(crate) exit: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct TransitionPlan {
    pub(crate) guard: Option<Routine>,
    pub(crate) weight: Option<Routine>,
    /// Its time or its condition.
    pub(crate) trigger: Option<Routine>,
    /// In nanoseconds, if it waits for a constant time.
    pub(crate) delay: Option<crate::world::Time>,
    pub(crate) steps: u32,
    /// The outermost state that it leaves or empties.
    pub(crate) leaves: Option<StateId>,
}

pub(super) fn compile(plan: &mut Plan) {
    let program = plan.program;
    let mut number = 0;
    program.machines.values().for_each(|machine| describe(plan, machine.root, &mut number, false, Hold::Nothing));
    plan.changes = program.machines.ids().map(|_| Vec::new()).collect();
    for (id, transition) in program.transitions.iter() {
        plan.states[transition.target].incoming.push(id);
        let Some(source) = transition.source else {
            plan.states[transition.owner].initial.push(id);
            continue;
        };
        plan.states[source].outgoing.push(id);
        match transition.trigger {
            None => plan.states[source].awaits_completion = true,
            Some(Trigger::After(_) | Trigger::At(_)) => plan.states[source].timed.push(id),
            Some(Trigger::When(_)) => {
                let machine = program.states[source].machine;
                plan.changes[machine].push(id);
                plan.awaits_change[plan.behaviours[machine]] = true;
            }
            Some(Trigger::Signal { .. } | Trigger::Timeout(_)) => {}
        }
    }
    for (id, state) in program.states.iter().filter(|it| it.1.kind.is_proper()) {
        use MachineStep::*;
        let [activate, settle] = [Activate(id, 2), Settle(id)];
        let home = state.parent.filter(|_| !plan.states[id].is_region).unwrap_or(id);
        let afresh = add(plan, home, &[activate, settle, Descend(id, false), End]);
        let remembered =
            plan.states[id].remembers.then(|| add(plan, home, &[activate, settle, Descend(id, true), End]));
        let shallow = plan.states[id].remembers.then(|| add(plan, home, &[activate, settle, Follow(id), End]));
        plan.states[id].enter = [afresh, remembered.unwrap_or(afresh), shallow.unwrap_or(afresh)];
        plan.states[id].exit = match state.parent {
            Some(_) => add(plan, id, &[Exit(id), End]),
            None => add(plan, id, &[Cut(id), Exit(id), Complete(state.machine), End]),
        };
    }
    for (id, transition) in program.transitions.iter() {
        let compiled = compile_transition(plan, id, transition);
        plan.transitions.push(compiled);
    }
}

fn describe(plan: &mut Plan, id: StateId, number: &mut u32, below_deep_history: bool, outer_hold: Hold) {
    let program = plan.program;
    let state = &program.states[id];
    let has = |state: StateId, kind| program.states[state].children.iter().any(|&it| program.states[it].kind == kind);
    let is_region = state.parent.is_some_and(|parent| program.states[parent].kind == StateKind::Parallel);
    let deep = below_deep_history || has(id, StateKind::DeepHistory);
    let hold = match state.completion_scope {
        _ if !state.runs_to_completion => Hold::Anything,
        Some(scope) => Hold::DeclaredOutside(scope),
        None => outer_hold,
    };
    let first = *number;
    *number += 1;
    let remembers = deep
        || has(id, StateKind::ShallowHistory)
        || is_region && state.parent.is_some_and(|parent| has(parent, StateKind::ShallowHistory));
    state.children.iter().for_each(|&child| describe(plan, child, number, deep, hold));
    let described = &mut plan.states[id];
    described.subtree = first..*number;
    described.substates = state.children.iter().copied().filter(|&it| program.states[it].kind.is_proper()).collect();
    (described.is_region, described.remembers, described.hold) = (is_region && state.kind.is_proper(), remembers, hold);
}

fn add(plan: &mut Plan, mut home: StateId, steps: &[MachineStep]) -> u32 {
    for &step in steps {
        plan.steps.push(step);
        plan.step_homes.push(home);
        if let MachineStep::Activate(state, _) = step {
            home = state;
        }
    }
    (plan.steps.len() - steps.len()) as u32
}

/// The nearest state that properly contains all of these, or else the machine's root.
fn around(plan: &Plan, states: &[StateId]) -> StateId {
    let contains_all = |&outer: &StateId| states.iter().all(|&state| state != outer && plan.is_within(state, outer));
    let root = plan.program.machines[plan.program.states[states[0]].machine].root;
    plan.program.ancestors(states[0]).find(contains_all).unwrap_or(root)
}

/// The child of `scope` on the way to `state`.
fn below(plan: &Plan, scope: StateId, state: StateId) -> Option<StateId> {
    plan.program.ancestors(state).find(|&it| plan.program.states[it].parent == Some(scope))
}

/// The parallel state whose regions a join gathers.
fn gathered(plan: &Plan, join: StateId) -> StateId {
    let sources = plan.states[join].incoming.iter().filter_map(|&it| plan.program.transitions[it].source);
    let sources: Vec<_> = sources.collect();
    if sources.len() > 1 { around(plan, &sources) } else { join }
}

fn compile_transition(plan: &mut Plan, id: TransitionId, transition: &Transition) -> TransitionPlan {
    use MachineStep::*;
    let states = &plan.program.states;
    let (source, target) = (transition.source, transition.target);
    let source_kind = source.map(|source| states[source].kind);
    let mut steps: Vec<_> = source_kind.filter(|kind| kind.is_proper()).map(|_| Check(id)).into_iter().collect();
    let origin =
        source.map(|source| if states[source].kind == StateKind::Join { gathered(plan, source) } else { source });
    let scope = match (origin, states[target].kind) {
        (None, _) if plan.is_within(target, transition.owner) => transition.owner,
        (None, _) => around(plan, &[transition.owner, target]),
        (Some(origin), StateKind::Terminate) => around(plan, &[origin]),
        (Some(origin), StateKind::Join) => below(plan, gathered(plan, target), origin)
            .filter(|&it| it != origin)
            .unwrap_or_else(|| around(plan, &[origin])),
        (Some(origin), _) => around(plan, &[origin, target]),
    };
    // Between regions, or to the `done` of a parallel state, all the regions are left.
    let crosses_regions = states[scope].kind == StateKind::Parallel
        && !matches!(states[target].kind, StateKind::Terminate | StateKind::Join)
        && origin.is_some_and(|origin| states[origin].kind.is_proper() || states[origin].parent != Some(scope));
    let leaves = below(plan, scope, origin.unwrap_or(transition.owner)).filter(|&it| states[it].kind.is_proper());
    let leaves = if crosses_regions || origin == Some(scope) {
        steps.extend(plan.states[scope].substates.iter().map(|&region| Cut(region)));
        steps.push(Empty(scope));
        Some(scope)
    } else {
        steps.extend(leaves.into_iter().flat_map(|state| [Cut(state), Exit(state)]));
        leaves
    };
    steps.extend(transition.effect.map(Effect));
    match states[target].kind {
        StateKind::Terminate => steps.push(Terminate(states[target].machine)),
        StateKind::Join => steps.push(Arrive(id)),
        _ => enter(plan, id, scope, &mut steps),
    }
    steps.push(End);
    let trigger = transition.trigger.as_ref().and_then(Trigger::expression);
    let delay = match &transition.trigger {
        Some(Trigger::After(time)) => time.as_constant().and_then(|it| crate::world::nanoseconds(it).ok()),
        _ => None,
    };
    let [guard, weight, trigger] =
        [transition.guard.as_ref(), transition.weight.as_ref(), trigger].map(|it| it.map(|it| plan.code.compile(it)));
    TransitionPlan { guard, weight, trigger, delay, steps: add(plan, scope, &steps), leaves }
}

/// The steps from `scope` down to a transition's target.
fn enter(plan: &Plan, id: TransitionId, scope: StateId, steps: &mut Vec<MachineStep>) {
    use MachineStep::*;
    let program = plan.program;
    let transition = &program.transitions[id];
    let target = transition.target;
    let fork = transition.source.filter(|&source| program.states[source].kind == StateKind::Fork);
    let branches = fork.map_or(std::slice::from_ref(&id), |fork| &plan.states[fork].outgoing);
    // The regions of a parallel state on the way that nothing here leads into start as they do by default.
    let other_regions = |state: StateId| {
        let is_on_way = state != target && program.states[state].kind == StateKind::Parallel;
        let is_left_open = program.states[target].parent == Some(state) && !program.states[target].kind.is_proper();
        let is_other = move |&region: &StateId| {
            !branches.iter().any(|&branch| plan.is_within(program.transitions[branch].target, region))
        };
        let regions = if is_on_way && !is_left_open { &plan.states[state].substates[..] } else { &[] };
        regions.iter().copied().filter(is_other).map(|region| Spawn(plan.states[region].enter[0]))
    };
    if branches[0] == id {
        steps.extend(other_regions(scope));
    }
    let mut way: Vec<_> = program.ancestors(target).take_while(|&state| state != scope).collect();
    way.retain(|&state| program.states[state].kind.is_proper() || program.states[state].kind == StateKind::Done);
    for &state in way.iter().rev() {
        let mut after = vec![Settle(state)];
        after.extend(other_regions(state));
        if state == target {
            after.extend(
                (transition.source == Some(target) && matches!(transition.trigger, Some(Trigger::When(_))))
                    .then_some(KeepSeen(id)),
            );
            after.push(Descend(state, false));
        }
        steps.push(Activate(state, after.len() as u32));
        steps.extend(after);
    }
    match program.states[target].kind {
        StateKind::Fork => steps.push(Fork(target)),
        StateKind::Choice | StateKind::Junction | StateKind::ShallowHistory | StateKind::DeepHistory => {
            steps.push(Follow(target));
        }
        _ if target == scope => steps.push(Descend(target, false)),
        _ => {}
    }
}

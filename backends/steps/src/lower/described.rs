//! The outline of a subject without its behaviour, for writing down runs that another semantics has found.

use foldhash::{HashMap, HashSet};
use pipeline_ir::{self as ir, ObjectId, StateId, StateKind, Subject, TransitionId};

use super::Lowering;
use crate::*;

/// Its system has a slot for where each state machine is, and no steps. Its goals only say what their cases are about.
pub struct Described {
    pub system: System,
    pub parts: HashMap<ObjectId, PartIndex>,
    pub ports: HashMap<ObjectId, PortIndex>,
    pub states: HashMap<StateId, StateIndex>,
    pub transitions: HashMap<TransitionId, TransitionIndex>,
}

pub fn describe(subject: &Subject, cases: &[&ir::Case], options: Options) -> Described {
    let (mut lowering, program) = (Lowering::new(subject, options), &subject.program);
    lowering.structure();
    let kept: HashSet<_> = lowering.system.outline.states.iter().filter_map(|it| Some(it.activity?.0)).collect();
    for (_, variable) in (0..).map(Slot).zip(&mut lowering.system.slots).filter(|(slot, _)| !kept.contains(slot)) {
        variable.path = None;
    }
    let never = lowering.scratch();
    for (id, state) in
        program.states.iter().filter(|(_, state)| !state.kind.is_proper() && state.kind != StateKind::Done)
    {
        let Some(&parent) = state.parent.and_then(|parent| lowering.state_of.get(&parent)) else { continue };
        let (outline, name) = (&mut lowering.system.outline, subject.sources.name(state.site).to_owned());
        let (path, part) = (format!("{}.{}", outline[parent].path, segment(&name)), outline[parent].part);
        lowering.state_of.insert(id, StateIndex(outline.states.len() as u32));
        let (parent, activity) = (Some(parent), Some((never, 1)));
        outline.states.push(State { id, name, path, part, parent, children: Vec::new(), is_parallel: false, activity });
    }
    let mut transitions = HashMap::default();
    for (id, transition) in program.transitions.iter() {
        let row = |state| lowering.state_of.get(&state).copied();
        let Some((owner, source)) = row(transition.owner).zip(transition.source.and_then(row)) else { continue };
        let ((name, path), span) = (lowering.transition_path(id, owner), subject.sources.span(transition.site));
        let (target, rows) = (row(transition.target), &mut lowering.system.outline.transitions);
        transitions.insert(id, TransitionIndex(rows.len() as u32));
        rows.push(Transition { id, name, path, owner, source, target, trigger: String::new(), span });
    }
    let goal = |case: &&ir::Case| {
        let mut named_states = Vec::new();
        for expression in case.liveness.iter().flat_map(Liveness::trigger).chain([&case.condition]) {
            program.visit_deeply(expression, &mut |inner| {
                if let ir::ExpressionKind::IsActive(state) = inner.kind {
                    named_states
                        .extend(lowering.state_of.get(&state).map(|it| (*it, subject.sources.span(inner.site))));
                }
            });
        }
        let liveness = case.liveness.as_ref().map(|liveness| liveness.map(|_| Term::TRUE));
        Goal { passes_if_reached: case.passes_if_reached, liveness, named_states, ..Goal::reaching(Term::TRUE) }
    };
    lowering.system.goals = cases.iter().map(goal).collect();
    let Lowering { mut system, parts, port_of: ports, state_of: states, .. } = lowering;
    system.outline.items.clear();
    system.stops.clear();
    Described { system, parts, ports, states, transitions }
}

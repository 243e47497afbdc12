//! Leaving and entering states.

use pipeline_ir::{StateId, StateKind, TransitionId};

use super::{Lowered, Lowering};
use crate::*;

/// What is known and lowered of one state.
pub(super) struct StateCode {
    pub id: StateId,
    /// The slot that holds its current substate, if it can have one.
    pub substate: Option<Slot>,
    pub initial_transitions: Vec<TransitionId>,
    /// Indices of the moves that it owns, and of the timers that entering it starts.
    pub moves: Vec<usize>,
    pub timers: Vec<usize>,
    blocks: [Option<Block>; 5],
}

#[derive(Clone, Copy)]
pub(super) enum Phase {
    /// Makes it active, starts its timers and runs its entry action.
    Open,
    /// Enters its regions, or takes an initial transition.
    Descend,
    /// Leaves all that is active inside it.
    Empty,
    ExitAction,
    React,
}

impl StateCode {
    pub(super) fn new(id: StateId, substate: Option<Slot>) -> Self {
        Self {
            id,
            substate,
            initial_transitions: Vec::new(),
            moves: Vec::new(),
            timers: Vec::new(),
            blocks: Default::default(),
        }
    }
}

/// Where a transition ends: in a state, or in the `done` of one.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub state: StateIndex,
    pub is_done: bool,
}

impl Lowering<'_> {
    /// Each phase of each state is lowered once.
    pub(super) fn phase(&mut self, state: StateIndex, phase: Phase) -> Block {
        if let Some(block) = &self.states[state.index()].blocks[phase as usize] {
            return block.clone();
        }
        let block = match phase {
            Phase::Open => self.open(state),
            Phase::Descend => self.descend(state),
            Phase::Empty => self.empty(state),
            Phase::ExitAction => {
                self.action(self.system.outline[state].part, self.program.states[self.states[state.index()].id].exit)
            }
            Phase::React => self.react(state),
        };
        let block = self.shared(block);
        self.states[state.index()].blocks[phase as usize] = Some(block.clone());
        block
    }

    pub(super) fn start(&mut self, state: StateIndex) -> Block {
        [self.phase(state, Phase::Open), self.phase(state, Phase::Descend)].concat()
    }

    /// The slot that says whether `state` is active, unless it is a region, which is active with its parent.
    fn own_activity(&self, state: StateIndex) -> Option<(Slot, i64)> {
        let outline = &self.system.outline;
        outline[state].activity.filter(|_| !outline[state].parent.is_some_and(|parent| outline[parent].is_parallel))
    }

    fn open(&mut self, state: StateIndex) -> Block {
        let (part, definition) = (self.system.outline[state].part, &self.program.states[self.states[state.index()].id]);
        if !definition.runs_to_completion || definition.completion_scope.is_some() {
            return vec![Op::Stop(self.refuse(definition.site, "a state that does not run to completion", ""))];
        }
        let mut block = vec![Op::Record(Event::Enter(state), Vec::new())];
        block.extend(self.own_activity(state).map(|(slot, value)| Op::assign(slot, value)));
        block.extend(self.statements_of(part, &definition.begin));
        block.extend(self.states[state.index()].timers.iter().flat_map(|timer| self.timers[*timer].start.clone()));
        block.extend(self.action(part, definition.entry));
        block.extend(self.action(part, definition.during));
        block
    }

    fn descend(&mut self, state: StateIndex) -> Block {
        let (row, initials) =
            (self.system.outline[state].clone(), self.states[state.index()].initial_transitions.clone());
        if row.is_parallel {
            // An initial transition that only names a region says nothing: all are entered.
            let says_more = |id: &TransitionId| {
                let transition = &self.program.transitions[*id];
                let is_region =
                    self.state_of.get(&transition.target).is_some_and(|target| row.children.contains(target));
                !is_region || transition.guard.is_some() || transition.effect.is_some()
            };
            if let Some(initial) = initials.into_iter().find(says_more) {
                let site = self.program.transitions[initial].site;
                return vec![Op::Stop(self.refuse(
                    site,
                    "an initial transition of a parallel state",
                    "write it in a region",
                ))];
            }
            return row.children.into_iter().flat_map(|region| self.start(region)).collect();
        }
        if initials.is_empty() {
            if row.children.is_empty() || self.policy.regions_may_stay_empty {
                return Vec::new();
            }
            let site = self.program.states[self.states[state.index()].id].site;
            let instead = format!("add `entry; then {};`", segment(&self.system.outline[row.children[0]].name));
            return vec![Op::Stop(self.refuse(
                site,
                "entering a composite state that has no initial transition",
                &instead,
            ))];
        }
        let mut arms = Vec::new();
        for id in initials {
            let guard = self.program.transitions[id].guard.as_ref().map_or(Term::TRUE, |guard| self.condition(guard));
            arms.push((guard, self.initial_transition(state, id).unwrap_or_else(|stop| vec![Op::Stop(stop)])));
        }
        vec![Op::Choose(arms, vec![Op::Blocked])]
    }

    fn initial_transition(&mut self, owner: StateIndex, id: TransitionId) -> Lowered<Block> {
        let (transition, target) = (&self.program.transitions[id], self.target(id)?);
        if transition.trigger.is_some() {
            return Err(self.refuse_outright(
                transition.site,
                "a trigger on an initial transition",
                "start in a state that waits for it",
            ));
        }
        if !self.ancestors(target.state).skip(usize::from(!target.is_done)).any(|state| state == owner) {
            return Err(self.refuse(transition.site, "an initial transition that leaves its state", ""));
        }
        Ok([self.action(self.system.outline[owner].part, transition.effect), self.enter(owner, target)].concat())
    }

    fn empty(&mut self, state: StateIndex) -> Block {
        let closing: Vec<_> =
            self.system.outline[state].children.clone().into_iter().map(|child| self.close(child)).collect();
        match self.states[state.index()].substate {
            Some(slot) => vec![Op::Switch(slot, std::iter::once(Vec::new()).chain(closing).collect())],
            None => closing.concat(),
        }
    }

    fn deactivate(&self, state: StateIndex) -> Block {
        self.own_activity(state).map(|(slot, _)| Op::assign(slot, 0)).into_iter().collect()
    }

    /// Leaves an active state, innermost first.
    fn close(&mut self, state: StateIndex) -> Block {
        let (inside, exit, deactivate) =
            (self.phase(state, Phase::Empty), self.phase(state, Phase::ExitAction), self.deactivate(state));
        if self.policy.source_exits_first { [inside, deactivate, exit] } else { [inside, exit, deactivate] }.concat()
    }

    pub(super) fn target(&mut self, id: TransitionId) -> Lowered<Target> {
        let transition = &self.program.transitions[id];
        let target = &self.program.states[transition.target];
        let is_done = target.kind == StateKind::Done;
        match self.state_of.get(&target.parent.filter(|_| is_done).unwrap_or(transition.target)) {
            Some(state) => Ok(Target { state: *state, is_done }),
            None => {
                let what = "a transition to a choice, junction, history, fork, join or `terminate`";
                Err(self.refuse(transition.site, what, "use one guarded transition for each state that it can lead to"))
            }
        }
    }

    /// The nearest state that is a proper ancestor of both ends.
    pub(super) fn scope(&self, source: StateIndex, target: Target) -> Option<StateIndex> {
        let around_target = self.ancestors(target.state).skip(usize::from(!target.is_done));
        self.ancestors(source).skip(1).find(|state| around_target.clone().any(|other| other == *state))
    }

    /// Leaves the source, runs `effect` and enters the target.
    pub(super) fn transit(&mut self, id: TransitionId, source: StateIndex, effect: Block) -> Lowered<Block> {
        let (site, target) = (self.program.transitions[id].site, self.target(id)?);
        let Some(scope) = self.scope(source, target) else {
            return Err(self.refuse(
                site,
                "a transition that leaves or enters an exhibited state itself",
                "wrap the two ends in one state",
            ));
        };
        let left: Vec<_> = self.ancestors(source).take_while(|state| *state != scope).collect();
        if self.system.outline[scope].is_parallel
            && left.last().copied() != self.ancestors(target.state).take_while(|state| *state != scope).last()
        {
            return Err(self.refuse(
                site,
                "a transition from one region to another",
                "let each region react to an attribute",
            ));
        }
        let mut block = if self.policy.source_exits_first {
            [self.phase(source, Phase::ExitAction), self.deactivate(source), self.phase(source, Phase::Empty)].concat()
        } else {
            self.close(source)
        };
        for (inner, outer) in left.iter().zip(&left[1..]) {
            self.other_regions(*outer, *inner).into_iter().for_each(|region| block.extend(self.close(region)));
            block.extend([self.phase(*outer, Phase::ExitAction), self.deactivate(*outer)].concat());
        }
        block.extend(effect.into_iter().chain(self.enter(scope, target)));
        Ok(block)
    }

    fn other_regions(&self, state: StateIndex, but: StateIndex) -> Vec<StateIndex> {
        let row = &self.system.outline[state];
        row.children.iter().copied().filter(|region| row.is_parallel && *region != but).collect()
    }

    fn enter(&mut self, scope: StateIndex, target: Target) -> Block {
        let mut way: Vec<_> = self.ancestors(target.state).take_while(|state| *state != scope).collect();
        way.reverse();
        let mut block = Vec::new();
        for (position, state) in way.iter().enumerate() {
            block.extend(self.phase(*state, Phase::Open));
            let others = way.get(position + 1).map(|next| self.other_regions(*state, *next));
            others.into_iter().flatten().for_each(|region| block.extend(self.start(region)));
        }
        if !target.is_done {
            block.extend(self.phase(target.state, Phase::Descend));
        } else if self.system.outline[target.state].parent.is_none() {
            block.extend([self.phase(target.state, Phase::ExitAction), self.deactivate(target.state)].concat());
        }
        block
    }
}

//! Which transitions fire in a step: enabling, priority, and regions that compete for an item.

use foldhash::{HashMap, HashSet};
use pipeline_ir::{Id, SlotId, TransitionId, Trigger, Type};

use super::firing::Phase;
use super::meaning::{Kind, Meaning};
use super::{Lowering, stopping};
use crate::*;

/// One way for a transition to fire. An `accept` has one for each port that it listens on.
pub(super) struct Move {
    id: TransitionId,
    transition: TransitionIndex,
    pub source: StateIndex,
    pub accepts: Option<(PortIndex, Type)>,
    /// Whether it names its port, with `via`.
    pub is_routed: bool,
    enabled: Term,
}

impl Lowering<'_> {
    pub(super) fn moves(&mut self) {
        for (id, transition) in self.program.transitions.iter() {
            let Some(&owner) = self.state_of.get(&transition.owner) else { continue };
            let Some(source) = transition.source else {
                self.states[owner.index()].initial_transitions.push(id);
                continue;
            };
            // The way into a pseudostate is refused, so the ways out of it are never taken.
            let Some(&source) = self.state_of.get(&source) else { continue };
            let (part, index) =
                (self.system.outline[owner].part, TransitionIndex(self.system.outline.transitions.len() as u32));
            let (name, path) = self.transition_path(id, owner);
            let (target, trigger) =
                (self.state_of.get(&transition.target).copied(), self.trigger_text(transition.trigger.as_ref()));
            self.system.outline.transitions.push(Transition {
                id,
                name,
                path,
                owner,
                source,
                target,
                trigger,
                span: self.sources.span(transition.site),
            });
            let ways = match transition.trigger {
                Some(Trigger::Signal { ty, via, .. }) => {
                    self.listening(part, via).into_iter().map(|port| Some((port, ty))).collect()
                }
                _ => vec![None],
            };
            let is_routed = matches!(transition.trigger, Some(Trigger::Signal { via: Some(_), .. }));
            for accepts in ways {
                self.states[owner.index()].moves.push(self.moves.len());
                accepts.inspect(|(port, _)| self.ports[port.index()].listeners.push(self.moves.len()));
                self.moves.push(Move { id, transition: index, source, accepts, is_routed, enabled: Term::FALSE });
            }
        }
        if self.policy.consumes {
            self.mark_contested_ports();
        }
        for index in 0..self.moves.len() {
            self.moves[index].enabled = self.with_payload(index, |lowering| lowering.enabling(index));
        }
    }

    fn trigger_text(&self, trigger: Option<&Trigger>) -> String {
        match trigger {
            Some(Trigger::Signal { ty: Type::Class(event), via: Some(port), .. }) => {
                let (port, event) = (self.program.objects[*port].site, self.program.classes[*event].site);
                format!("event {}.{}", self.sources.name(port), self.sources.name(event))
            }
            Some(Trigger::Timeout(timeout)) => format!("timeout {}", self.name_of(*timeout)),
            _ => String::new(),
        }
    }

    /// A port is contested if two regions that are active together accept from it. Only then does it matter, within a
    /// step, that its item has been consumed.
    fn mark_contested_ports(&mut self) {
        let outline = &self.system.outline;
        let parallels = outline.states.iter().filter(|state| state.is_parallel).map(|state| &state.children);
        let mut contested = Vec::new();
        for regions in
            parallels.chain(outline.parts.iter().map(|part| &part.machines)).filter(|regions| regions.len() > 1)
        {
            let mut heard = HashSet::default();
            for region in regions {
                let ports: HashSet<_> = self
                    .moves_within(*region)
                    .into_iter()
                    .filter_map(|index| Some(self.moves[index].accepts?.0))
                    .collect();
                contested.extend(ports.into_iter().filter(|port| !heard.insert(*port)));
            }
        }
        contested.sort();
        contested.into_iter().for_each(|port| self.contest(port));
    }

    /// The moves that `state` owns at any depth.
    fn moves_within(&self, state: StateIndex) -> Vec<usize> {
        let inner = self.system.outline[state].children.iter().flat_map(|child| self.moves_within(*child));
        self.states[state.index()].moves.iter().copied().chain(inner).collect()
    }

    /// The accepted item has a name in the transition's guard and effect, and nowhere else.
    fn with_payload<T>(&mut self, index: usize, lower: impl FnOnce(&mut Self) -> T) -> T {
        let slot: Option<SlotId> = match self.program.transitions[self.moves[index].id].trigger {
            Some(Trigger::Signal { payload, .. }) => payload,
            _ => None,
        };
        self.values.homes.extend(
            slot.zip(self.moves[index].accepts).map(|(slot, (port, ty))| (slot, Ok(Meaning::Payload(port, ty)))),
        );
        let result = lower(self);
        slot.map(|slot| self.values.homes.remove(&slot));
        result
    }

    fn enabling(&mut self, index: usize) -> Term {
        let Move { id, source, accepts, .. } = self.moves[index];
        let transition = &self.program.transitions[id];
        let trigger = match (&transition.trigger, accepts) {
            (_, Some((port, ty @ (Type::Class(_) | Type::Any)))) if self.kind_of(ty).is_none() => self.offers(port, ty),
            (Some(Trigger::Signal { .. }), _) => stopping(self.refuse(
                transition.site,
                "accepting a bare value",
                "accept an item that has the value as an attribute",
            )),
            (Some(Trigger::When(condition)), _) => self.condition(condition),
            (Some(Trigger::After(_)), _) => self.is_due(id),
            (Some(Trigger::At(_)), _) => stopping(self.refuse(transition.site, "`accept at`", "use `accept after`")),
            (Some(Trigger::Timeout(timeout)), _) => {
                let left = self
                    .read(transition.site, *timeout)
                    .and_then(|left| self.convert(transition.site, left, &Kind::Integer));
                left.map_or_else(stopping, |left| Term::less(left, 1))
            }
            (None, _) => Term::TRUE,
        };
        Term::all([
            self.is_active(source),
            trigger,
            transition.guard.as_ref().map_or(Term::TRUE, |guard| self.condition(guard)),
        ])
    }

    fn fire(&mut self, index: usize) -> Block {
        let Move { id, transition, source, accepts, .. } = self.moves[index];
        let part = self.system.outline[source].part;
        let effect =
            self.with_payload(index, |lowering| lowering.action(part, lowering.program.transitions[id].effect));
        let mut block = vec![Op::Record(Event::Fire(transition), Vec::new())];
        block.extend(accepts.and_then(|(port, _)| self.take(self.head(port))));
        block.extend(accepts.and_then(|(port, _)| self.consume(port)));
        block.extend(self.transit(id, source, effect).unwrap_or_else(|stop| vec![Op::Stop(stop)]));
        block.push(Op::Record(Event::Fired, Vec::new()));
        block
    }

    /// The parts in which a state that is entered in a step can still react in it: a later region does if an earlier one
    /// leaves their parallel state and enters it again.
    pub(super) fn reacting_on_entry(&self) -> HashSet<PartIndex> {
        let outline = &self.system.outline;
        let reenters = |each: &&Move| {
            let Transition { owner, target: Some(target), .. } = outline[each.transition] else { return false };
            let scope = self.scope(each.source, super::firing::Target { state: target, is_done: false });
            self.ancestors(owner)
                .skip(1)
                .any(|state| outline[state].is_parallel && scope.is_some_and(|scope| self.is_inside(state, scope)))
        };
        self.moves.iter().filter(reenters).map(|each| outline[each.source].part).collect()
    }

    /// Properly inside.
    fn is_inside(&self, state: StateIndex, outer: StateIndex) -> bool {
        self.ancestors(state).skip(1).any(|ancestor| ancestor == outer)
    }

    /// Whether all that `state` owns has its source in it, so that nothing is enabled there while it is inactive.
    fn is_self_contained(&self, state: StateIndex, moves: &[usize]) -> bool {
        moves.iter().all(|index| self.ancestors(self.moves[*index].source).any(|ancestor| ancestor == state))
    }

    fn any_enabled(&self, state: StateIndex, include: &impl Fn(&Move) -> bool) -> Term {
        let own = self.states[state.index()].moves.iter().map(|index| &self.moves[*index]).filter(|each| include(each));
        let inner = self.system.outline[state].children.iter().map(|child| self.any_enabled(*child, include));
        let any = Term::any(own.map(|each| each.enabled.clone()).chain(inner));
        let is_long = matches!(any, Term::Any(_)) && self.is_self_contained(state, &self.moves_within(state));
        if is_long { Term::all([self.is_active(state), any]) } else { any }
    }

    /// Does nothing if nothing in `state` is enabled.
    pub(super) fn react(&mut self, state: StateIndex) -> Block {
        self.react_and_mark(state, None)
    }

    /// Raises `mark`, which is down, if anything fires.
    fn react_and_mark(&mut self, state: StateIndex, mark: Option<Slot>) -> Block {
        let (row, own) = (self.system.outline[state].clone(), self.states[state.index()].moves.clone());
        let marked = |block: Block| block.into_iter().chain(mark.map(|mark| Op::assign(mark, true))).collect::<Block>();
        let Some(substate) = self.states[state.index()].substate else {
            let local =
                own.iter().map(|index| (self.moves[*index].enabled.clone(), marked(self.fire(*index)))).collect();
            let inner = Term::any(row.children.iter().map(|region| self.any_enabled(*region, &|_| true)));
            if inner != Term::FALSE && mark.is_none() && (own.is_empty() || self.is_top_down(state)) {
                return choose(local, self.react_together(&row.children));
            }
            let inner = (inner != Term::FALSE).then(|| (inner, marked(self.react_together(&row.children))));
            return self.prioritize(state, local, inner.into_iter().collect());
        };
        // Only the transitions that leave the current substate are looked at, and the few whose source is elsewhere.
        let mut local = HashMap::<Option<StateIndex>, Vec<(Term, Block)>>::default();
        for index in own {
            let branch =
                self.ancestors(self.moves[index].source).find(|each| self.system.outline[*each].parent == Some(state));
            let (firing, mut enabled) = (marked(self.fire(index)), self.moves[index].enabled.clone());
            if let (Term::All(terms), Some(branch)) = (&enabled, branch) {
                enabled = Term::all(terms.iter().filter(|term| **term != self.is_active(branch)).cloned());
            }
            local
                .entry(branch)
                .or_default()
                .push((enabled, if branch.is_some() { firing } else { self.shared(firing) }));
        }
        let (mut contained, mut roaming) = (HashSet::default(), Vec::new());
        for child in row.children.iter().copied() {
            let moves = self.moves_within(child);
            if !self.is_self_contained(child, &moves) {
                roaming.push((self.any_enabled(child, &|_| true), marked(self.phase(child, Phase::React))));
            } else if !moves.is_empty() {
                contained.insert(child);
            }
        }
        let always = local.remove(&None).unwrap_or_default();
        let case = |branch: Option<StateIndex>| {
            let local = [local.remove(&branch).unwrap_or_default(), always.clone()].concat();
            match branch.filter(|child| contained.contains(child)) {
                None => self.prioritize(state, local, roaming.clone()),
                Some(child) if roaming.is_empty() => self.react_around(state, child, local, mark),
                Some(child) => {
                    let inner = (self.any_enabled(child, &|_| true), marked(self.phase(child, Phase::React)));
                    self.prioritize(state, local, [vec![inner], roaming.clone()].concat())
                }
            }
        };
        let cases: Vec<_> = std::iter::once(None).chain(row.children.iter().copied().map(Some)).map(case).collect();
        if cases.iter().all(Vec::is_empty) { Vec::new() } else { vec![Op::Switch(substate, cases)] }
    }

    /// Lets the active substate react, and hears from a mark whether it has. Asking beforehand whether it can would look
    /// at the innermost transitions once for each state around them.
    fn react_around(
        &mut self,
        state: StateIndex,
        child: StateIndex,
        local: Vec<(Term, Block)>,
        mark: Option<Slot>,
    ) -> Block {
        let comes_last = local.is_empty() || self.is_top_down(state);
        let fresh = (mark.is_none() && !comes_last).then(|| self.slot(None, Format::Boolean, Storage::Transient));
        let inner = self.react_and_mark(child, mark.or(fresh));
        let inner = self.shared(inner);
        match mark.or(fresh).filter(|_| !comes_last) {
            None => choose(local, inner),
            Some(mark) => {
                let outer = Op::when(Term::from(mark).negated(), choose(local, Vec::new()));
                fresh.map(|mark| Op::assign(mark, false)).into_iter().chain(inner).chain([outer]).collect()
            }
        }
    }

    fn is_top_down(&self, state: StateIndex) -> bool {
        let machine = self.program.states[self.states[state.index()].id].machine;
        self.subject.top_down.get(machine.index()).copied().unwrap_or(self.system.options.priority == Priority::TopDown)
    }

    fn prioritize(&self, state: StateIndex, local: Vec<(Term, Block)>, inner: Vec<(Term, Block)>) -> Block {
        if self.is_top_down(state) {
            choose(local, choose(inner, Vec::new()))
        } else {
            choose(inner, choose(local, Vec::new()))
        }
    }

    /// Regions react in order. One whose enabled transitions all wait for contested items may yield instead, on
    /// condition that another region takes each of those items, and that not all of these regions yield.
    pub(super) fn react_together(&mut self, regions: &[StateIndex]) -> Block {
        const YIELDED: i64 = 1;
        const FIRED: i64 = 2;
        let owed = |lowering: &Self, each: &Move| each.accepts.and_then(|(port, _)| lowering.ports[port.index()].owed);
        let can_yield = |lowering: &Self, region| {
            lowering.moves_within(region).iter().any(|index| owed(lowering, &lowering.moves[*index]).is_some())
        };
        if regions.len() < 2 || !regions.iter().any(|region| can_yield(self, *region)) {
            return regions.iter().flat_map(|region| self.phase(*region, Phase::React)).collect();
        }
        let outcome = self.scratch();
        let mut block = vec![Op::assign(outcome, 0)];
        for region in regions.iter().copied() {
            let reacting = [self.phase(region, Phase::React), vec![Op::assign(outcome, FIRED)]].concat();
            let mut yielding = vec![Op::when(Term::equal(outcome, 0), vec![Op::assign(outcome, YIELDED)])];
            for each in self.moves_within(region).into_iter().map(|index| &self.moves[index]) {
                yielding
                    .extend(owed(self, each).map(|owed| Op::when(each.enabled.clone(), vec![Op::assign(owed, true)])));
            }
            let may_yield = self.any_enabled(region, &|each| owed(self, each).is_none()).negated();
            let arms =
                [(Term::TRUE, reacting)].into_iter().chain(can_yield(self, region).then_some((may_yield, yielding)));
            block.push(Op::when(self.any_enabled(region, &|_| true), vec![Op::Choose(arms.collect(), Vec::new())]));
        }
        block.push(Op::when(Term::equal(outcome, YIELDED), vec![Op::Blocked]));
        block
    }
}

fn choose(arms: Vec<(Term, Block)>, otherwise: Block) -> Block {
    if arms.is_empty() { otherwise } else { vec![Op::Choose(arms, otherwise)] }
}

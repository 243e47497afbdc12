//! Which occurrence a machine takes next, and which transitions that fires.

use pipeline_ir::code::FaultKind;
use pipeline_ir::*;

use super::{Chooser, Fallible, Stepper};
use crate::plan::{Hold, MachineStep, Op, Routes};
use crate::trace::EventKind;
use crate::world::{ACTIVE, LEAVING, Status, Task};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Occurrence {
    Completion(StateId),
    /// All the timers of one state that are due.
    Timeout(StateId),
    Change,
    /// A position among the messages.
    Signal(usize),
}

/// A way on from a transition's target, through junctions: the transitions, last first.
type Route = Vec<TransitionId>;

impl Stepper<'_> {
    /// The occurrences that the machine may dispatch now. One that nothing takes waits while a do action can move.
    pub(super) fn dispatches(&mut self, machine: MachineId, is_doing: bool, mut found: impl FnMut(Occurrence)) {
        let Some(is_held) = self.is_held(machine) else { return };
        let mut occurrences = Vec::new();
        self.occurrences(machine, |occurrence| {
            occurrences.push(occurrence);
            true
        });
        for occurrence in occurrences {
            let is_open = match occurrence {
                _ if is_held => self.may_interrupt(machine, occurrence),
                Occurrence::Completion(_) => true,
                _ => !is_doing || self.is_taken(machine, occurrence),
            };
            if is_open {
                found(occurrence);
            }
        }
    }

    /// What a fixed schedule dispatches next.
    #[inline]
    pub(crate) fn first_dispatch(&mut self, machine: MachineId, is_doing: bool) -> Option<Occurrence> {
        let mut first = None;
        if is_doing || !self.world.tasks.is_empty() {
            self.dispatches(machine, is_doing, |occurrence| first = first.or(Some(occurrence)));
        } else if self.is_held(machine).is_some() {
            self.occurrences(machine, |occurrence| first.replace(occurrence).is_some());
        }
        first
    }

    fn holds_of(&self, machine: MachineId) -> impl Iterator<Item = Hold> {
        let plan = self.plan;
        self.world.tasks.iter().filter(move |task| self.machine_of(task) == machine).map(|task| {
            match plan.steps[task.step as usize] {
                MachineStep::Descend(state, _) if task.waits_for.is_none() => plan.states[state].hold,
                _ => Hold::Nothing,
            }
        })
    }

    /// None if the machine cannot dispatch. Otherwise whether an entry that need not run to completion is under way.
    #[inline]
    fn is_held(&self, machine: MachineId) -> Option<bool> {
        if matches!(self.world.statuses[machine.index()], Status::Completed | Status::Terminated) {
            return None;
        }
        self.holds_of(machine).try_fold(false, |_, hold| (hold != Hold::Nothing).then_some(true))
    }

    /// Lists what is pending, for as long as `more` says so. A completion goes before all else.
    #[inline]
    fn occurrences(&mut self, machine: MachineId, mut more: impl FnMut(Occurrence) -> bool) {
        let (plan, states) = (self.plan, &self.plan.program.states);
        if let Some(&state) = self.world.completions.iter().find(|&&state| states[state].machine == machine) {
            more(Occurrence::Completion(state));
            return;
        }
        if !self.world.messages.is_empty()
            && let Some(message) = self.next_signal(machine)
            && !more(Occurrence::Signal(message))
        {
            return;
        }
        let mut last = None;
        for timer in &self.world.timers {
            if timer.due <= self.world.now
                && states[timer.source].machine == machine
                && last.replace(timer.source) != Some(timer.source)
                && !more(Occurrence::Timeout(timer.source))
            {
                return;
            }
        }
        if plan.changes[machine].iter().any(|&transition| self.has_risen(transition) != Ok(false)) {
            more(Occurrence::Change);
        }
    }

    /// The oldest message for the machine. One that an action of its object may want is passed over, never dropped.
    fn next_signal(&mut self, machine: MachineId) -> Option<usize> {
        let (owner, bit) = (self.plan.program.machines[machine].owner, self.plan.routes.bits[machine]);
        (0..self.world.messages.len()).find(|&index| {
            let message = &self.world.messages[index];
            message.to == owner
                && message.audience & bit != 0
                && (message.audience & Routes::ACTIONS == 0 || self.is_taken(machine, Occurrence::Signal(index)))
        })
    }

    fn change_holds(&mut self, transition: TransitionId) -> Fallible<bool> {
        let holds = self.plan.transitions[transition].trigger.map_or(Ok(false), |condition| self.holds(condition));
        holds.or_else(|fault| if fault.lacks_value() { Ok(false) } else { Err(fault) })
    }

    fn has_risen(&mut self, transition: TransitionId) -> Fallible<bool> {
        let source = self.plan.program.transitions[transition].source;
        let is_watched =
            source.is_some_and(|source| self.world.has(source, ACTIVE)) && !self.world.marked.contains(&transition);
        Ok(is_watched && self.change_holds(transition)?)
    }

    pub(super) fn forget_fallen_changes(&mut self) {
        let mut marked = std::mem::take(&mut self.world.marked);
        let transitions = &self.plan.program.transitions;
        marked.retain(|&it| {
            self.is_at_join(it)
                || !matches!(transitions[it].trigger, Some(Trigger::When(_)))
                || self.change_holds(it) != Ok(false)
        });
        self.world.marked = marked;
    }

    /// Whether a marked transition is marked for having reached its join.
    pub(super) fn is_at_join(&self, transition: TransitionId) -> bool {
        let Transition { source, target, .. } = self.plan.program.transitions[transition];
        self.plan.program.states[target].kind == StateKind::Join
            && self.world.marked.contains(&transition)
            && source.is_none_or(|source| !self.world.has(source, ACTIVE))
    }

    /// Selects without choosing or leaving a trace. A guard that fails counts as taking: the dispatch reports it.
    fn preview(&mut self, machine: MachineId, occurrence: Occurrence) -> Fallible {
        let (chooser, events) = (std::mem::replace(&mut self.chooser, Chooser::First), self.events.take());
        let result = self.select(machine, occurrence);
        (self.chooser, self.events) = (chooser, events);
        result
    }

    pub(super) fn is_taken(&mut self, machine: MachineId, occurrence: Occurrence) -> bool {
        self.preview(machine, occurrence).is_err()
            || !self.selected.is_empty()
            || !self.waiting_accepts(machine, occurrence).is_empty()
    }

    fn may_interrupt(&mut self, machine: MachineId, occurrence: Occurrence) -> bool {
        let is_allowed = |this: &Self, transition: TransitionId| {
            let owner = this.plan.program.transitions[transition].owner;
            this.holds_of(machine)
                .all(|hold| !matches!(hold, Hold::DeclaredOutside(scope) if this.plan.is_within(owner, scope)))
        };
        self.preview(machine, occurrence).is_ok()
            && !self.selected.is_empty()
            && self.selected.iter().all(|it| is_allowed(self, it.0))
    }

    /// The tokens of do actions that wait for this signal.
    fn waiting_accepts(&self, machine: MachineId, occurrence: Occurrence) -> Vec<usize> {
        let Occurrence::Signal(message) = occurrence else { return Vec::new() };
        let waits = |&index: &usize| {
            let pc = self.world.tokens[index].pc;
            matches!(self.plan.ops[pc as usize], Op::Accept(accept)
                if self.plan.dispatcher(pc) == Some(machine) && self.suits(&self.world.messages[message], accept.ty, accept.via, Some(pc)))
        };
        (0..self.world.tokens.len()).filter(waits).collect()
    }

    #[inline]
    pub(super) fn dispatch(&mut self, machine: MachineId, occurrence: Occurrence) -> Fallible {
        let plan = self.plan;
        self.select(machine, occurrence)?;
        match occurrence {
            Occurrence::Completion(state) => self.world.completions.retain(|&other| other != state),
            Occurrence::Timeout(state) => {
                let now = self.world.now;
                self.world.timers.retain(|timer| timer.source != state || timer.due > now);
            }
            Occurrence::Change => {
                for &transition in &plan.changes[machine] {
                    if self.has_risen(transition)? {
                        self.world.marked.push(transition);
                    }
                }
            }
            Occurrence::Signal(message) if self.selected.is_empty() => {
                return self.offer_to_do_actions(machine, message);
            }
            Occurrence::Signal(message) => {
                let payload = self.world.messages.remove(message).map(|message| message.payload).unwrap_or_default();
                let site = plan.program.transitions[self.selected[0].0].site;
                self.note(site, |this| EventKind::Accepted { pc: None, payload: this.show(&payload) });
                for position in 0..self.selected.len() {
                    let transition = &plan.program.transitions[self.selected[position].0];
                    if let Some(Trigger::Signal { payload: Some(slot), .. }) = transition.trigger {
                        self.world.values[slot.index()] = payload.clone();
                        self.check_slot(slot, transition.site)?;
                    }
                }
            }
        }
        // Past its check, since nothing has happened since it was selected.
        let first = self.chooser.choose(self.selected.len(), &[]);
        let Some((transition, route)) = (!self.selected.is_empty()).then(|| self.selected.remove(first)) else {
            return Ok(());
        };
        let position = self.world.tasks.len();
        if !self.selected.is_empty() {
            let task = |(transition, route): (TransitionId, Route)| Task {
                step: plan.transitions[transition].steps,
                waits_for: None,
                route,
            };
            self.world.tasks.extend(self.selected.drain(..).map(task));
        }
        self.note(plan.program.transitions[transition].site, |_| EventKind::Fired(transition));
        self.run_task(Task { step: plan.transitions[transition].steps + 1, waits_for: None, route }, position)
    }

    fn offer_to_do_actions(&mut self, machine: MachineId, message: usize) -> Fallible {
        let (plan, waiting) = (self.plan, self.waiting_accepts(machine, Occurrence::Signal(message)));
        let site = plan.program.states[plan.program.machines[machine].root].site;
        if waiting.is_empty() {
            self.note(site, |this| EventKind::Dropped {
                payload: this.show(&this.world.messages[message].payload.clone()),
            });
            self.world.messages[message].audience &= !plan.routes.bits[machine];
            if self.world.messages[message].audience == 0 {
                self.world.messages.remove(message);
            }
            return Ok(());
        }
        let sites: Vec<_> = waiting.iter().map(|&token| plan.site(self.world.tokens[token].pc)).collect();
        let taker = self.choose_branch(site, sites.len(), |index| (sites[index], None))?;
        self.lead = 0;
        self.move_token_with(waiting[taker], Some(message))
    }

    /// Fills `selected` with the transitions that the occurrence fires, at most one in each region.
    #[inline]
    fn select(&mut self, machine: MachineId, occurrence: Occurrence) -> Fallible {
        self.selected.clear();
        match occurrence {
            Occurrence::Completion(state) | Occurrence::Timeout(state) => self.select_own(state, occurrence)?,
            Occurrence::Change | Occurrence::Signal(_) => {
                self.select_within(self.plan.program.machines[machine].root, occurrence)?
            }
        }
        if self.selected.len() > 1 { self.settle_joins() } else { Ok(()) }
    }

    /// A substate's transition goes before those of the states around it.
    fn select_within(&mut self, state: StateId, occurrence: Occurrence) -> Fallible {
        let (plan, before) = (self.plan, self.selected.len());
        if let Some(substate) = self.world.current[state.index()] {
            self.select_within(substate, occurrence)?;
        } else if plan.program.states[state].kind == StateKind::Parallel {
            for &region in &plan.states[state].substates {
                if self.world.has(region, ACTIVE) {
                    self.select_within(region, occurrence)?;
                }
            }
        }
        if self.selected.len() == before { self.select_own(state, occurrence) } else { Ok(()) }
    }

    /// Only the first transition is the run's own: a later one whose guard cannot be evaluated is just not enabled.
    #[inline]
    fn select_own(&mut self, state: StateId, occurrence: Occurrence) -> Fallible {
        let (plan, transitions) = (self.plan, &self.plan.program.transitions);
        self.candidates.clear();
        for &transition in &plan.states[state].outgoing {
            match self.is_enabled(transition, occurrence) {
                Ok(true) => self.candidates.push(transition),
                Err(fault) if self.candidates.is_empty() || fault.is_limit() => return Err(fault),
                Ok(false) | Err(_) => {}
            }
        }
        let transition = match self.candidates[..] {
            [] => return Ok(()),
            [only] => only,
            _ => {
                let open = self.candidates.clone();
                let branch = |index: usize| (transitions[open[index]].site, plan.transitions[open[index]].weight);
                open[self.choose_branch(plan.program.states[state].site, open.len(), branch)?]
            }
        };
        let is_plain = plan.program.states[transitions[transition].target].kind.is_proper();
        let route = if is_plain {
            Route::new()
        } else {
            self.with_payload(transition, occurrence, |this| this.draw_route(transition, &[transition]))?
        };
        self.selected.push((transition, route));
        Ok(())
    }

    /// Runs `read` while the transition's payload is the signal, and then puts back what was there.
    #[inline]
    fn with_payload<T>(
        &mut self,
        transition: TransitionId,
        occurrence: Occurrence,
        read: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let (Occurrence::Signal(message), &Some(Trigger::Signal { payload: Some(slot), .. })) =
            (occurrence, &self.plan.program.transitions[transition].trigger)
        else {
            return read(self);
        };
        let before =
            std::mem::replace(&mut self.world.values[slot.index()], self.world.messages[message].payload.clone());
        let result = read(self);
        self.world.values[slot.index()] = before;
        result
    }

    #[inline]
    fn is_enabled(&mut self, id: TransitionId, occurrence: Occurrence) -> Fallible<bool> {
        let transition = &self.plan.program.transitions[id];
        let is_triggered = match (&transition.trigger, occurrence) {
            (None, Occurrence::Completion(_)) => true,
            (Some(Trigger::After(_) | Trigger::At(_)), Occurrence::Timeout(_)) => {
                self.world.timers.iter().any(|timer| timer.transition == id && timer.due <= self.world.now)
            }
            (Some(Trigger::When(_)), Occurrence::Change) => self.has_risen(id)?,
            (&Some(Trigger::Signal { ty, via, .. }), Occurrence::Signal(message)) => {
                self.suits(&self.world.messages[message], ty, via, None)
            }
            _ => false,
        };
        if !is_triggered || transition.guard.is_none() && self.plan.program.states[transition.target].kind.is_proper() {
            return Ok(is_triggered);
        }
        self.with_payload(id, occurrence, |this| Ok(this.guard_holds(id)? && this.has_way(id, &[id], 0)?))
    }

    fn guard_holds(&mut self, transition: TransitionId) -> Fallible<bool> {
        self.plan.transitions[transition].guard.map_or(Ok(true), |guard| self.holds(guard))
    }

    pub(super) fn is_still_enabled(&mut self, transition: TransitionId) -> Fallible<bool> {
        let source = self.plan.program.transitions[transition].source;
        Ok(source.is_some_and(|it| self.world.has(it, ACTIVE) && !self.world.has(it, LEAVING))
            && self.guard_holds(transition)?)
    }

    /// The pseudostate at the transition's end, if its way on is settled now. `firing` are the transitions selected.
    fn static_branching(&self, transition: TransitionId, firing: &[TransitionId]) -> Option<StateId> {
        let (plan, target) = (self.plan, self.plan.program.transitions[transition].target);
        let state = &plan.program.states[target];
        let is_static = match state.kind {
            StateKind::Junction => true,
            StateKind::Join => plan.states[target]
                .incoming
                .iter()
                .all(|&it| it == transition || firing.contains(&it) || self.is_at_join(it)),
            StateKind::ShallowHistory | StateKind::DeepHistory => {
                let has_no_record =
                    |owner| !self.world.has(owner, ACTIVE) && !self.world.history.iter().any(|it| it.0 == owner);
                state.parent.is_some_and(has_no_record) && !plan.states[target].outgoing.is_empty()
            }
            _ => false,
        };
        is_static.then_some(target)
    }

    fn has_way(&mut self, transition: TransitionId, firing: &[TransitionId], depth: usize) -> Fallible<bool> {
        let Some(branching) = self.static_branching(transition, firing) else { return Ok(true) };
        if depth > self.plan.program.states.len().min(1000) {
            return Err(
                FaultKind::invalid("the junctions lead in a circle").at(self.plan.program.states[branching].site)
            );
        }
        Ok(!self.open_branches(&self.plan.states[branching].outgoing, depth + 1)?.is_empty())
    }

    /// Those whose guard holds and that lead somewhere. One without a guard is open only if no guarded one is.
    fn open_branches(&mut self, branches: &[TransitionId], depth: usize) -> Fallible<Vec<TransitionId>> {
        let mut open = Vec::new();
        for guarded in [true, false] {
            let has_any = !open.is_empty();
            for &branch in branches {
                let compiled = &self.plan.transitions[branch];
                if compiled.guard.is_some() != guarded || has_any && compiled.weight.is_none() {
                    continue;
                }
                match self.guard_holds(branch).and_then(|holds| Ok(holds && self.has_way(branch, &[], depth)?)) {
                    Ok(true) => open.push(branch),
                    Err(fault) if open.is_empty() || fault.is_limit() => return Err(fault),
                    Ok(false) | Err(_) => {}
                }
            }
        }
        Ok(open)
    }

    /// One of the branches out of `at`, and the route on from it. None if none is open.
    pub(super) fn draw_branch(&mut self, at: StateId, branches: &[TransitionId]) -> Fallible<Option<Route>> {
        let (plan, open) = (self.plan, self.open_branches(branches, 0)?);
        if open.is_empty() {
            return Ok(None);
        }
        let branch = |index: usize| (plan.program.transitions[open[index]].site, plan.transitions[open[index]].weight);
        let taken = open[self.choose_branch(plan.program.states[at].site, open.len(), branch)?];
        let mut route = self.draw_route(taken, &[])?;
        route.push(taken);
        Ok(Some(route))
    }

    fn draw_route(&mut self, transition: TransitionId, firing: &[TransitionId]) -> Fallible<Route> {
        let Some(branching) = self.static_branching(transition, firing) else { return Ok(Route::new()) };
        Ok(self.draw_branch(branching, &self.plan.states[branching].outgoing)?.unwrap_or_default())
    }

    /// Transitions that together complete a join share its way out, and none fires if there is none.
    fn settle_joins(&mut self) -> Fallible {
        let program = self.plan.program;
        let firing: Vec<_> = self.selected.iter().map(|it| it.0).collect();
        for (position, &transition) in firing.iter().enumerate() {
            let join = program.transitions[transition].target;
            let is_peer = |other: TransitionId| program.transitions[other].target == join;
            let is_last_of_several = !firing[position + 1..].iter().any(|&it| is_peer(it))
                && firing[..position].iter().any(|&it| is_peer(it));
            if program.states[join].kind == StateKind::Join
                && is_last_of_several
                && self.static_branching(transition, &firing).is_some()
            {
                match self.draw_branch(join, &self.plan.states[join].outgoing)? {
                    Some(route) => {
                        self.selected.iter_mut().filter(|it| is_peer(it.0)).for_each(|it| it.1 = route.clone())
                    }
                    None => self.selected.retain(|it| !is_peer(it.0)),
                }
            }
        }
        Ok(())
    }
}

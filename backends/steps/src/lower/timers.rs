//! `accept after`, under both kinds of time.

use std::collections::BTreeSet;

use pipeline_ir::{Expression, TransitionId, Trigger, Unit};

use super::meaning::Kind;
use super::{Lowered, Lowering, minus, plus};
use crate::ratio::Exact;
use crate::*;

pub(super) struct Timer {
    transition: TransitionId,
    source: StateIndex,
    /// Under `tick` the ticks that remain, and under `clock` the ticks waited.
    count: Slot,
    /// A count of its own for witnesses, if it shares the other.
    shown: Option<Slot>,
    /// Under `clock`: whether the deadline has been signalled, and how many ticks it is away at the start.
    deadline: Option<(Slot, Term)>,
    /// Runs as the source is entered.
    pub start: Block,
}

fn common_divisor(left: Exact, right: Exact) -> Exact {
    if right == Exact::ZERO { left } else { common_divisor(right, left % right) }
}

impl Lowering<'_> {
    pub(super) fn timers(&mut self) {
        let seconds = Kind::Ratio(Some(vec![(Unit::SECOND.to_owned(), 1)]));
        let mut found = Vec::new();
        for (id, transition) in self.program.transitions.iter() {
            let (source, owner) =
                (transition.source.and_then(|source| self.state_of.get(&source)), self.state_of.get(&transition.owner));
            if let (Some(Trigger::After(duration)), Some(&source), Some(&owner)) = (&transition.trigger, source, owner)
            {
                found.push((id, source, owner, duration, self.typed(duration, &seconds)));
            }
        }
        let constants =
            found.iter().filter_map(|(.., length)| length.as_ref().ok()?.constant()).filter(|length| *length > 0);
        // A divisor that fits no slot is left out here, and its duration is refused below.
        let refine = |tick: Exact, length| {
            Some(common_divisor(tick, ratio::decode(length)))
                .filter(|finer| ratio::encode(*finer).is_some())
                .unwrap_or(tick)
        };
        self.system.tick = constants.fold(Exact::ONE, refine);
        for (id, source, owner, duration, length) in found {
            let path = format!("{}.acceptAction", self.transition_path(id, owner).1);
            let timer = self.timer(id, source, &path, duration, length);
            self.states[source.index()].timers.push(self.timers.len());
            self.timers.push(timer);
        }
        if self.system.options.time == Time::Tick && self.system.options.mode.uses(Reduction::DeadSlots) {
            (0..self.states.len() as u32).for_each(|state| self.share_counts(StateIndex(state)));
            for timer in self.timers.iter().filter(|timer| timer.shown.is_none()) {
                let inactive = self.is_active(timer.source).negated();
                self.system.forget.push(Op::when(inactive, vec![Op::assign(timer.count, 0)]));
            }
        }
    }

    /// One substate is active at a time, so a state and a step need no more counts than the one with the most timers.
    fn share_counts(&mut self, state: StateIndex) {
        let children = &self.system.outline[state].children;
        let timers: Vec<_> = children.iter().map(|child| self.states[child.index()].timers.clone()).collect();
        let is_worth_it = timers.iter().filter(|timers| !timers.is_empty()).count() > 1;
        let Some(substate) = self.states[state.index()].substate.filter(|_| is_worth_it) else { return };
        let most = timers.iter().map(Vec::len).max().unwrap_or(0);
        let counts: Vec<_> = (0..most).map(|_| self.slot(None, Format::Integer, Storage::UpTo(0))).collect();
        for (index, count) in timers.iter().flat_map(|timers| timers.iter().zip(&counts)) {
            let (timer, slots) = (&mut self.timers[*index], &mut self.system.slots);
            let own = std::mem::replace(&mut timer.count, *count);
            timer.shown = Some(own);
            if let Some(Op::Assign(started, _)) = timer.start.last_mut() {
                *started = *count;
            }
            timer.start.push(Op::assign(own, *count));
            let storage = std::mem::replace(&mut slots[own.index()].storage, Storage::Transient);
            slots[count.index()].storage = match (slots[count.index()].storage, storage) {
                (Storage::UpTo(left), Storage::UpTo(right)) => Storage::UpTo(left.max(right)),
                _ => Storage::Open,
            };
        }
        let idle = |used: usize| counts[used..].iter().map(|count| Op::assign(*count, 0)).collect();
        self.system
            .forget
            .push(Op::Switch(substate, [0].into_iter().chain(timers.iter().map(Vec::len)).map(idle).collect()));
    }

    fn timer(
        &mut self,
        transition: TransitionId,
        source: StateIndex,
        path: &str,
        duration: &Expression,
        length: Lowered<Term>,
    ) -> Timer {
        let tick = ratio::encode(self.system.tick).unwrap_or(ratio::ONE);
        let length = length.unwrap_or_else(super::stopping);
        let ticks = Term::compute(Operator::Ratio(ratio::Operator::Whole), length, tick, self.site(duration.site));
        let storage = ticks.constant().map_or(Storage::Open, |ticks| Storage::UpTo(ticks.max(0) as u64));
        let negative = self.error(duration.site, "this duration is negative");
        let check = |ticks: Term| Op::when(Term::less(ticks, 0), vec![Op::Stop(negative)]);
        let is_checked = ticks.constant().is_none_or(|ticks| ticks < 0);
        let inactive = self.is_active(source).negated();
        if self.system.options.time == Time::Tick {
            let count = self.slot(Some(format!("{path}.remainingTime")), Format::Integer, storage);
            let check_first = is_checked.then(|| check(ticks.clone()));
            let start = check_first.into_iter().chain([Op::Assign(count, ticks)]).collect();
            return Timer { transition, source, count, shown: None, deadline: None, start };
        }
        let count = self.slot(Some(format!("{path}.waited")), Format::Integer, storage);
        let signalled = self.slot(Some(format!("{path}.signalSent")), Format::Boolean, Storage::UpTo(1));
        let (mut start, mut idle) =
            (vec![Op::assign(count, 0), Op::assign(signalled, false)], vec![Op::assign(count, 0)]);
        let mut due = ticks.clone();
        if is_checked {
            let slot = self.slot(Some(format!("{path}.duration")), Format::Integer, Storage::Open);
            start.extend([Op::Assign(slot, ticks), check(slot.into())]);
            idle.push(Op::assign(slot, 0));
            due = slot.into();
        }
        self.system.forget.push(Op::when(Term::any([inactive.clone(), signalled.into()]), idle));
        self.system.forget.push(Op::when(inactive, vec![Op::assign(signalled, false)]));
        Timer { transition, source, count, shown: None, deadline: Some((signalled, due)), start }
    }

    pub(super) fn is_due(&self, transition: TransitionId) -> Term {
        let Ok(index) = self.timers.binary_search_by_key(&transition, |timer| timer.transition) else {
            return Term::FALSE;
        };
        let timer = &self.timers[index];
        timer.deadline.as_ref().map_or(Term::equal(timer.count, 0), |(signalled, _)| (*signalled).into())
    }

    /// Under `clock`, endless steps in no time would keep every deadline from coming.
    pub(super) fn fairness(&mut self) -> Term {
        if self.system.options.time == Time::Clock && !self.timers.is_empty() && self.moves_on.is_none() {
            self.moves_on = Some(self.slot(None, Format::Boolean, Storage::UpTo(1)));
        }
        self.moves_on.map_or(Term::TRUE, Term::from)
    }

    /// Under `tick`, what ends a step.
    pub(super) fn tick(&self) -> Block {
        let ticking = self.timers.iter().filter(|timer| timer.deadline.is_none());
        let counts: BTreeSet<_> = ticking.flat_map(|timer| timer.shown.into_iter().chain([timer.count])).collect();
        let count_down = |count: Slot| Op::when(Term::less(0, count), vec![Op::assign(count, minus(count, 1))]);
        counts.into_iter().chain(self.values.timeouts.iter().copied()).map(count_down).collect()
    }

    /// Under `clock`, what begins a step: a wait, and then the choice of which deadlines are signalled.
    pub(super) fn wait(&mut self) -> Block {
        if self.system.options.time == Time::Tick {
            return Vec::new();
        }
        let [now, wanted, longest, wait] = [(); 4].map(|()| self.scratch());
        self.system.clock = Some(Clock { now, wanted });
        let (mut block, mut advance, mut stride) = (vec![Op::assign(longest, -1)], Vec::new(), Exact::ZERO);
        for timer in &self.timers {
            let Some((signalled, due)) = &timer.deadline else { continue };
            let pending = Term::all([self.is_active(timer.source), Term::from(*signalled).negated()]);
            let is_sooner = Term::any([Term::less(longest, 0), Term::less(wait, longest)]);
            let shorten = vec![
                Op::assign(wait, minus(due.clone(), timer.count)),
                Op::when(is_sooner, vec![Op::assign(longest, wait)]),
            ];
            block.push(Op::when(pending.clone(), shorten));
            let marks = self.moves_on.into_iter().chain([*signalled]).map(|slot| Op::assign(slot, true));
            let signal = Op::Choose(vec![(Term::TRUE, marks.collect()), (Term::TRUE, Vec::new())], Vec::new());
            let count = Op::assign(timer.count, plus(timer.count, wait));
            advance.push(Op::when(pending, vec![count, Op::when(Term::equal(timer.count, due.clone()), vec![signal])]));
            stride = common_divisor(stride, i128::from(due.constant().unwrap_or(1)).into());
        }
        // With no deadline ahead, any time may pass.
        block.extend(self.moves_on.map(|slot| Op::assign(slot, Term::less(longest, 0))));
        // Dividing all durations by a common factor changes no order of events, so waits can go in such strides.
        let mode = self.system.options.mode;
        let stride =
            if mode != Mode::Scripted && mode.uses(Reduction::Strides) { stride.to_integer().max(1) as i64 } else { 1 };
        let mut choice = vec![Op::Pick(wait, Term::FALSE, longest.into())];
        if stride > 1 {
            choice.insert(0, Op::assign(longest, Term::compute(Operator::Divide, longest, stride, Site(0))));
            choice.push(Op::assign(wait, Term::compute(Operator::Multiply, wait, stride, Site(0))));
        }
        if mode == Mode::Scripted {
            let is_wrong =
                Term::any([Term::less(wait, 0), Term::all([Term::less(-1, longest), Term::less(longest, wait)])]);
            let scripted = vec![Op::assign(wait, minus(minus(wanted, 1), now)), Op::when(is_wrong, vec![Op::Blocked])];
            choice = vec![Op::If(Term::less(0, wanted), scripted, choice)];
        }
        block.extend(choice);
        block.extend([Op::Record(Event::Wait, vec![wait.into()]), Op::assign(now, plus(now, wait))]);
        block.extend(self.moves_on.map(|slot| Op::when(Term::less(0, wait), vec![Op::assign(slot, true)])));
        block.extend(advance);
        block
    }
}

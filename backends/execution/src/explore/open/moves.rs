//! All that can happen next, in a fixed order: the subject's moves, the environment's, and time.

use std::ops::ControlFlow;

use pipeline_ir::code::FaultKind;
use pipeline_ir::*;

use super::Open;
use super::offers::Offer;
use crate::plan::Op;
use crate::step::{Chooser, Fallible, Mover, Occurrence, Stepper};
use crate::world::{ACTIVE, Time, World};

/// Beyond this many combinations of values, the attributes that have none are only sampled.
pub(super) const MOST_STARTS: usize = 1 << 20;
/// Of a loop within one move. A search may try the same endless loop from many states.
const MOST_PASSES: u64 = 100_000;

#[derive(Clone, Copy, Debug)]
pub(super) enum Act {
    Start,
    Move(Mover),
    /// An item from outside, by its offer, and the move that accepts it. Without one, it is only queued.
    Send(usize, Option<Mover>),
    /// The environment changes an input.
    Set(SlotId),
    Wait(Time),
    /// Nothing can move and nothing is due, and the environment leaves it at that.
    Rest,
}

/// Sees each act, with the world as that has left it, and the item if one was sent.
pub(super) type Visit<'v, 'a> = &'v mut dyn FnMut(&mut Stepper<'a>, Act, &Value, Fallible) -> ControlFlow<()>;

/// A world, and what it takes to try everything from there.
pub(super) struct Player<'a> {
    pub(super) open: &'a Open<'a>,
    pub(super) stepper: Stepper<'a>,
    /// Where runs begin, if not at the start.
    pub(super) origin: Option<&'a World>,
    before: World,
    /// Whether the stepper's world is still `before`.
    is_fresh: bool,
    /// The subject's own moves.
    pub(super) movers: Vec<Mover>,
    /// When something is next due, if nothing can move.
    pub(super) due: Option<Time>,
    takers: Vec<Mover>,
}

impl<'a> Player<'a> {
    pub(super) fn new(open: &'a Open<'a>) -> Self {
        let mut stepper = Stepper::new(&open.plan, &open.setup, Chooser::script(Vec::new()));
        stepper.most_passes = MOST_PASSES;
        Self {
            open,
            stepper,
            origin: None,
            before: World::default(),
            is_fresh: true,
            movers: Vec::new(),
            due: None,
            takers: Vec::new(),
        }
    }

    /// Each combination of the values that the environment gives, and that the subject's constraints allow.
    pub(super) fn starts(&mut self, visit: Visit<'_, 'a>) -> ControlFlow<()> {
        let Self { open, stepper, origin, .. } = self;
        if let Some(origin) = origin {
            stepper.world.copy_from(origin);
            return visit(stepper, Act::Start, &Value::Null, Ok(()));
        }
        for mut number in 0..open.combinations().min(MOST_STARTS) {
            stepper.world = World::new(open.plan.program);
            let given = open.givens.iter().rev().try_for_each(|given| {
                let value = stepper.evaluate(given.values[number % given.values.len()]);
                number /= given.values.len();
                value.map(|value| stepper.world.values[given.slot.index()] = value)
            });
            if given.is_ok() {
                stepper.forget_events();
                let started = stepper.start().and_then(|()| stepper.enter_plainly(&open.is_plain));
                if !open.read_by_broken(&started).iter().any(|&slot| open.is_given(slot)) {
                    visit(stepper, Act::Start, &Value::Null, started)?;
                }
            }
        }
        ControlFlow::Continue(())
    }

    /// Looks at the stepper's world, which everything is then tried from.
    pub(super) fn survey(&mut self) {
        self.stepper.movers(&mut self.movers);
        self.due = if let [Mover::Clock(instant)] = self.movers[..] { Some(instant) } else { None };
        if self.due.is_some() {
            self.movers.clear();
        }
        self.before.copy_from(&self.stepper.world);
        self.is_fresh = true;
    }

    pub(super) fn world(&self) -> &World {
        &self.before
    }

    /// Whether the move is that of a time which has come.
    pub(super) fn is_timed(&self, mover: Mover) -> bool {
        match mover {
            Mover::Token(index) => matches!(self.open.plan.ops[self.before.tokens[index].pc as usize], Op::Wait { .. }),
            mover => matches!(mover, Mover::Dispatch(_, Occurrence::Timeout(_))),
        }
    }

    /// A patient environment may still come just before a time that is due.
    pub(super) fn environment_may_act(&self) -> bool {
        !self.open.environment.is_patient || self.movers.iter().all(|&mover| self.is_timed(mover))
    }

    /// Whether only an entry action, an exit action or an effect can move.
    pub(super) fn is_atomic(&self) -> bool {
        matches!(self.movers.first(), Some(&Mover::Token(index)) if self.open.plan.is_atomic(self.before.tokens[index].pc))
    }

    /// A mover for each machine and each token that might accept the offer, whatever its guard says.
    pub(super) fn listeners(&self, offer: &Offer) -> impl Iterator<Item = Mover> {
        let (plan, of_machine) = (&self.open.plan, |machine| Mover::Dispatch(machine, Occurrence::Change));
        let active = offer.sources.iter().filter(|&&source| self.before.has(source, ACTIVE));
        let tokens = if offer.accepts.is_empty() { &[] } else { &self.before.tokens[..] };
        let waiting = tokens.iter().enumerate().filter(|it| offer.accepts.contains(&it.1.pc));
        active
            .map(move |&source| of_machine(plan.program.states[source].machine))
            .chain(waiting.map(move |(index, token)| plan.machine_at(token.pc).map_or(Mover::Token(index), of_machine)))
    }

    pub(super) fn is_worth_sending(&self, offer: &Offer) -> bool {
        self.may_queue(offer) && !self.is_atomic() || offer.copies.len() == 1 && self.listeners(offer).next().is_some()
    }

    /// A free environment sends an item as it is accepted. A patient one may then be too late, so it also sends ahead.
    pub(super) fn may_queue(&self, offer: &Offer) -> bool {
        offer.copies.len() > 1 || offer.may_wait && self.open.environment.is_patient
    }

    /// All but time. `waits` then lets that pass.
    pub(super) fn acts(&mut self, visit: Visit<'_, 'a>) -> ControlFlow<()> {
        (0..self.movers.len()).try_for_each(|index| self.make(self.movers[index], visit))?;
        if self.environment_may_act() {
            for (number, offer) in self.open.offers.iter().enumerate() {
                if self.is_worth_sending(offer) {
                    self.send(number, visit)?;
                }
            }
            self.change_inputs(visit)?;
        }
        ControlFlow::Continue(())
    }

    fn restore(&mut self) {
        if !std::mem::take(&mut self.is_fresh) {
            self.stepper.world.copy_from(&self.before);
        }
        self.stepper.forget_events();
    }

    /// Makes a move in every way that is open, each time after `prepare`.
    fn in_every_way(
        &mut self,
        act: Act,
        mover: Mover,
        prepare: impl Fn(&mut Stepper<'a>) -> Value,
        visit: Visit<'_, 'a>,
    ) -> ControlFlow<()> {
        loop {
            self.restore();
            let stepper = &mut self.stepper;
            let item = prepare(stepper);
            let made = stepper.make(mover).and_then(|()| stepper.enter_plainly(&self.open.is_plain));
            if visit(stepper, act, &item, made).is_break() {
                stepper.chooser = Chooser::script(Vec::new());
                return ControlFlow::Break(());
            }
            if !stepper.chooser.advance() {
                return ControlFlow::Continue(());
            }
        }
    }

    pub(super) fn make(&mut self, mover: Mover, visit: Visit<'_, 'a>) -> ControlFlow<()> {
        self.in_every_way(Act::Move(mover), mover, |_| Value::Null, visit)
    }

    pub(super) fn send(&mut self, number: usize, visit: Visit<'_, 'a>) -> ControlFlow<()> {
        let offer = &self.open.offers[number];
        for &payload in &offer.payloads {
            // An item that breaks its own constraints cannot be made, and so is not sent.
            let arrive = |stepper: &mut Stepper<'a>| {
                let item = stepper.evaluate(payload).ok()?;
                let waiting = stepper.world.messages.len();
                for &copy in &offer.copies {
                    match stepper.message_from_outside(copy, &item) {
                        Some(message) if offer.copies.len() == 1 => stepper.world.messages.push_front(message),
                        message => stepper.world.messages.extend(message),
                    }
                }
                (stepper.world.messages.len() > waiting).then_some(item)
            };
            self.restore();
            let Some(item) = arrive(&mut self.stepper) else { continue };
            if offer.copies.len() > 1 {
                visit(&mut self.stepper, Act::Send(number, None), &item, Ok(()))?;
                continue;
            }
            self.stepper.takers_of_first(&mut self.takers);
            if self.takers.is_empty() && self.may_queue(offer) && !self.is_atomic() && !self.stepper.repeats_first() {
                self.stepper.world.messages.rotate_left(1);
                visit(&mut self.stepper, Act::Send(number, None), &item, Ok(()))?;
            }
            for index in 0..self.takers.len() {
                let taker = self.takers[index];
                // The first time, the item is there already.
                self.is_fresh = index == 0;
                let has_arrived = std::cell::Cell::new(index == 0);
                let prepare = |stepper: &mut Stepper<'a>| {
                    if has_arrived.take() { item.clone() } else { arrive(stepper).unwrap_or_default() }
                };
                self.in_every_way(Act::Send(number, Some(taker)), taker, prepare, visit)?;
            }
        }
        ControlFlow::Continue(())
    }

    pub(super) fn change_inputs(&mut self, visit: Visit<'_, 'a>) -> ControlFlow<()> {
        let (open, is_atomic) = (self.open, self.is_atomic());
        for given in open.givens.iter().filter(|given| given.is_input && !is_atomic) {
            for &value in &given.values {
                self.restore();
                let Ok(value) = self.stepper.evaluate(value) else { continue };
                self.stepper.world.values[given.slot.index()] = value;
                // A move that does nothing still notices what has changed.
                let made = self.stepper.make(Mover::Clock(self.before.now));
                let read = open.read_by_broken(&made);
                if read.is_empty() || !read.iter().all(|&slot| open.is_given(slot)) {
                    visit(&mut self.stepper, Act::Set(given.slot), &Value::Null, made)?;
                }
            }
        }
        ControlFlow::Continue(())
    }

    /// If nothing can move: up to the time that is due, or for good; and then for `part` of the way.
    pub(super) fn waits(&mut self, part: Option<Time>, visit: Visit<'_, 'a>) -> ControlFlow<()> {
        if !self.movers.is_empty() {
            return ControlFlow::Continue(());
        }
        let (now, due) = (self.before.now, self.due);
        if due.is_none() {
            self.restore();
            visit(&mut self.stepper, Act::Rest, &Value::Null, Ok(()))?;
        }
        let earlier = part
            .filter(|&part| part > 0)
            .and_then(|part| now.checked_add(part))
            .filter(|&it| due.is_none_or(|due| it < due));
        for instant in due.into_iter().chain(earlier) {
            self.in_every_way(Act::Wait(instant - now), Mover::Clock(instant), |_| Value::Null, visit)?;
        }
        ControlFlow::Continue(())
    }
}

impl Open<'_> {
    pub(super) fn combinations(&self) -> usize {
        self.givens.iter().fold(1, |count: usize, given| count.saturating_mul(given.values.len()))
    }

    pub(super) fn is_given(&self, slot: SlotId) -> bool {
        self.givens.iter().any(|given| given.slot == slot)
    }

    /// What the constraint reads that a move has violated. The environment keeps to those that are about its own values.
    fn read_by_broken(&self, made: &Fallible) -> Vec<SlotId> {
        let (program, Err(fault)) = (self.plan.program, made) else { return Vec::new() };
        let broken = program.constraints.iter().filter(|it| it.site == fault.site && fault.kind == FaultKind::Violated);
        broken.flat_map(|it| program.slots_read(&it.condition)).collect()
    }
}

impl Stepper<'_> {
    fn forget_events(&mut self) {
        if let Some(events) = &mut self.events {
            events.clear();
            self.posted = Some(Vec::new());
        }
    }
}

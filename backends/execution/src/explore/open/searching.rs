//! The states of an open subject, as the search sees them.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pipeline_ir::code::Fault;
use pipeline_ir::*;
use pipeline_search::{Found, Model, StateIndex, Successors};

use super::super::access::Accesses;
use super::super::reduce::Reducer;
use super::moves::{Act, Player, Visit};
use super::{Open, Property};
use crate::pack::{Layout, has_objects};
use crate::plan::Op;
use crate::step::{Fallible, Mover, Stepper};
use crate::world::{ACTIVE, Time, World, from_seconds};

/// A number or a queue beyond this most likely grows without end.
const LARGE: f64 = 4096.0;

/// What is told of a state. With it goes a number: of a goal, unless something else is said.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Flag {
    Holds,
    Tested,
    LacksValue,
    Undefined,
    /// With a state of the model.
    Active,
    /// With 0 for an error, and 1 for one of our limits.
    Fails,
    /// With the part at which too many items wait.
    HeldBack,
    /// With the offer or, for the inputs, the number after the last.
    Sampled,
    /// Two times are due that the grain does not divide.
    TooCoarse,
    Large,
    Cancelled,
    /// Some moves are put off.
    Reduced,
    /// This and the rest are for liveness.
    Triggered,
    /// Time has just passed, or can for good.
    Fair,
    /// With how many of the successors are the subject's own doing.
    Moves,
}

impl Flag {
    const ALL: [Self; 15] = {
        use Flag::*;
        [
            Holds, Tested, LacksValue, Undefined, Active, Fails, HeldBack, Sampled, TooCoarse, Large, Cancelled,
            Reduced, Triggered, Fair, Moves,
        ]
    };

    pub(super) fn with(self, number: usize) -> u32 {
        (number as u32) << 4 | self as u32
    }

    pub(super) fn of(code: u32) -> (Self, usize) {
        (Self::ALL[code as usize & 15], code as usize >> 4)
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Method {
    pub(super) reduces: bool,
    /// Whether a run feeds only one subsystem. That goes with `reduces`.
    pub(super) feeds_one: bool,
    pub(super) grain: Time,
}

pub(super) struct Space<'a> {
    pub(super) open: &'a Open<'a>,
    pub(super) goals: Vec<&'a Property<'a>>,
    pub(super) layout: Layout,
    accesses: Accesses,
    origin: Option<&'a World>,
    /// Has what never changes.
    first: World,
    pub(super) reduces: bool,
    /// Whether the goals are about endless runs. A state then ends in a byte that says if time has just passed.
    pub(super) is_live: bool,
    /// For each offer, its subsystem. If there are any, a state ends in the one that the environment feeds.
    pub(super) subsystems: Vec<u16>,
    /// The environment may let this much time pass. With 0, it only waits for what is due.
    pub(super) grain: Time,
    /// The flags that need not be raised again.
    pub(super) is_heard: Vec<AtomicBool>,
    is_cancelled: &'a AtomicBool,
}

pub(super) struct Worker<'a> {
    pub(super) player: Player<'a>,
    reducer: Reducer,
    candidates: Vec<Mover>,
    fed: u16,
}

impl<'a> Space<'a> {
    /// From an `origin`, each goal is only to reach its condition.
    pub(super) fn new(
        open: &'a Open<'a>,
        cases: &[usize],
        origin: Option<&'a World>,
        Method { reduces, feeds_one, grain }: Method,
        is_cancelled: &'a AtomicBool,
    ) -> Self {
        let (program, goals): (_, Vec<_>) =
            (open.plan.program, cases.iter().map(|&case| &open.properties[case]).collect());
        let (mut player, mut first) = (Player::new(open), World::new(program));
        player.origin = origin;
        _ = player.starts(&mut |stepper, _, _, made| {
            first.copy_from(&stepper.world);
            if made.is_ok() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        let (accesses, mut layout) = open.seen_by(cases, &player.stepper);
        let may_differ = |slot: SlotId| accesses.is_written(slot) || !open.givens.is_empty();
        layout
            .slots
            .retain(|&slot| may_differ(slot) && !accesses.is_dead(slot) || has_objects(&first.values[slot.index()]));
        let is_live = origin.is_none() && goals.iter().any(|goal| goal.case.liveness.is_some());
        let numbers = [goals.len(), program.states.len(), program.objects.len() + 1, open.offers.len() + 1, 2];
        let is_heard = (0..numbers.into_iter().max().unwrap_or(0) << 4).map(|_| AtomicBool::new(false)).collect();
        let reduces = reduces && !is_live && (open.environment.is_patient || open.sends_only_what_is_taken());
        let subsystems = if reduces && feeds_one { open.subsystems(&accesses) } else { Vec::new() };
        Self {
            open,
            goals,
            layout,
            accesses,
            origin,
            first,
            reduces,
            is_live,
            subsystems,
            grain,
            is_heard,
            is_cancelled,
        }
    }

    pub(super) fn load(&self, worker: &mut Worker<'a>, state: &[u8]) {
        self.layout.unpack(&self.open.plan, state, &mut worker.player.stepper.world);
        worker.fed = self.fed_in(state);
    }

    fn fed_in(&self, state: &[u8]) -> u16 {
        state.last_chunk().filter(|_| !self.subsystems.is_empty()).map_or(0, |bytes| u16::from_le_bytes(*bytes))
    }

    fn is_fed(&self, offer: usize, fed: u16) -> bool {
        self.subsystems.get(offer).is_none_or(|&subsystem| subsystem == fed)
    }

    fn pack(&self, world: &mut World, act: Act, fed: u16, bytes: &mut Vec<u8>) {
        self.layout.normalize(&self.open.plan, world);
        self.layout.pack(&self.open.plan, world, bytes);
        bytes.extend(self.is_live.then_some(u8::from(matches!(act, Act::Wait(_)))));
        if !self.subsystems.is_empty() {
            bytes.extend(fed.to_le_bytes());
        }
    }

    fn raise(&self, out: &mut Successors, flag: Flag, number: usize) {
        if !self.is_heard[flag.with(number) as usize].load(Relaxed) {
            out.flag(flag.with(number));
        }
    }

    fn test_goals(&self, stepper: &mut Stepper, out: &mut Successors) {
        if stepper.is_within_move() {
            return;
        }
        for (number, goal) in self.goals.iter().enumerate() {
            if self.is_heard[Flag::Holds.with(number) as usize].load(Relaxed) {
                continue;
            }
            let conditions =
                [(Some(&goal.condition), goal.case.seeks, Flag::Holds), (goal.trigger.as_ref(), true, Flag::Triggered)];
            for (condition, sought, flag) in conditions {
                match condition.and_then(|condition| stepper.test(condition)) {
                    Some(Ok(holds)) if holds == sought => {
                        [flag, Flag::Tested].into_iter().for_each(|it| self.raise(out, it, number))
                    }
                    Some(Ok(_)) => self.raise(out, Flag::Tested, number),
                    Some(Err(fault)) if fault.lacks_value() => self.raise(out, Flag::LacksValue, number),
                    Some(Err(_)) => self.raise(out, Flag::Undefined, number),
                    None => {}
                }
            }
            let active = goal.states.iter().filter(|&&state| stepper.world.has(state, ACTIVE));
            active.for_each(|state| self.raise(out, Flag::Active, state.index()));
        }
    }

    /// Why a goal cannot be tested in a state.
    pub(super) fn fault_of_goal(&self, state: &[u8], goal: usize) -> Option<Fault> {
        let (mut worker, goal) = (self.worker(), self.goals[goal]);
        self.load(&mut worker, state);
        let tested =
            [&goal.condition].into_iter().chain(&goal.trigger).filter_map(|it| worker.player.stepper.test(it)?.err());
        tested.min_by_key(|fault| fault.lacks_value()).map(|fault| *fault)
    }

    /// Tries all that a witness can choose from, from a state or from nothing.
    pub(super) fn alternatives(
        &self,
        worker: &mut Worker<'a>,
        state: Option<&[u8]>,
        visit: Visit<'_, 'a>,
    ) -> ControlFlow<()> {
        let Some(state) = state else { return worker.player.starts(visit) };
        self.load(worker, state);
        worker.player.survey();
        worker.player.acts(visit)?;
        worker.player.waits(Some(self.grain), visit)
    }

    /// The position of each state of a run among those alternatives.
    pub(super) fn choices(&self, found: &Found, run: &[StateIndex]) -> Vec<u32> {
        let (mut worker, mut bytes, mut before) = (self.worker(), Vec::new(), None);
        let choice = |next: &StateIndex| {
            let (next, mut passed, mut chosen) = (found.state(*next), 0, 0);
            // Of the ways to stay in a state the last is to do nothing, which says most.
            let stays = before == Some(next);
            _ = self.alternatives(&mut worker, before.replace(next), &mut |stepper, act, _, made| {
                bytes.clear();
                if made.is_ok() {
                    self.pack(&mut stepper.world, act, self.fed_in(next), &mut bytes);
                }
                (chosen, passed) = (if bytes == next { passed } else { chosen }, passed + 1);
                if bytes == next && !stays { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
            chosen
        };
        run.iter().map(choice).collect()
    }

    /// The coarsest grain that divides this one and all that is due in a world where nothing can move. When the
    /// environment acts makes no difference as long as only one thing waits for time.
    pub(super) fn grain_for(&self, world: &World) -> Time {
        let plan = &self.open.plan;
        let waits = world.tokens.iter().filter(|token| matches!(plan.ops[token.pc as usize], Op::Wait { .. }));
        let horizon = if self.reads_clock() { world.now + from_seconds(1.0) } else { self.layout.horizon };
        let timers = world.timers.chunk_by(|a, b| a.source == b.source).count();
        if timers + waits.clone().count() < 2 && horizon <= world.now {
            return self.grain;
        }
        let dues = world.timers.iter().map(|timer| timer.due).chain(waits.map(|token| token.due)).chain([horizon]);
        dues.map(|due| (due - world.now).max(0)).fold(self.grain, greatest_divisor)
    }

    pub(super) fn reads_clock(&self) -> bool {
        self.layout.horizon == Time::MAX
    }

    fn is_large(&self, world: &World) -> bool {
        let is_large = |value: &Value| match value {
            Value::Quantity(quantity) => quantity.number.as_f64().is_some_and(|it| it.abs() > LARGE),
            Value::String(text) => text.len() > 256,
            value => value.items().len() > 64 || value.as_f64().is_some_and(|it| it.abs() > LARGE),
        };
        self.reads_clock()
            || world.messages.len().max(world.instances.len()).max(world.tokens.len()) > 64
            || self.layout.slots.iter().any(|slot| is_large(&world.values[slot.index()]))
    }

    /// Marks the candidates that must be tried: the subject's moves, and whatever listens to the environment. False
    /// if that is all of them.
    fn reduce(&self, Worker { player, reducer, candidates, fed }: &mut Worker<'a>) -> bool {
        let is_patient = self.open.environment.is_patient && !self.open.is_closed();
        if !self.reduces || player.movers.is_empty() || player.is_atomic() || is_patient && player.environment_may_act()
        {
            return false;
        }
        candidates.clone_from(&player.movers);
        let offers = self.open.offers.iter().enumerate().filter(|it| !is_patient && self.is_fed(it.0, *fed));
        for listener in offers.flat_map(|it| player.listeners(it.1)) {
            candidates.extend((!candidates.contains(&listener)).then_some(listener));
        }
        candidates.sort_by_key(|mover| if let Mover::Token(index) = mover { *index } else { usize::MAX });
        // Some move must be held that keeps time from passing, and a patient environment from acting.
        let is_optional = |&mover: &Mover| !player.movers.contains(&mover) || is_patient && player.is_timed(mover);
        reducer.is_optional.clear();
        reducer.is_optional.extend(candidates.iter().map(is_optional));
        candidates.len() > 1 && reducer.reduce(&self.accesses, &player.stepper, candidates, false)
    }

    /// Gives whether any move failed.
    fn try_subject(
        &self,
        worker: &mut Worker<'a>,
        is_wanted: impl Fn(&Worker, Mover) -> bool,
        out: &mut Successors,
    ) -> bool {
        let (mut has_failed, mut moves, fed) = (false, 0, worker.fed);
        for index in 0..worker.player.movers.len() {
            let mover = worker.player.movers[index];
            if is_wanted(worker, mover) {
                _ = worker.player.make(mover, &mut |stepper, act, _, made| {
                    (has_failed, moves) = (has_failed || made.is_err(), moves + usize::from(made.is_ok()));
                    self.add(stepper, act, made, fed, out)
                });
            }
        }
        if self.is_live || !self.subsystems.is_empty() {
            out.flag(Flag::Moves.with(moves));
        }
        has_failed
    }

    fn try_environment(
        &self,
        worker: &mut Worker<'a>,
        is_wanted: impl Fn(&Worker, Mover) -> bool,
        out: &mut Successors,
    ) {
        let (open, fed) = (self.open, worker.fed);
        if !worker.player.environment_may_act() {
            return;
        }
        let crowded = crowded(worker.player.world(), open.environment.most_waiting);
        let may = |number: usize, is_sampled: bool, out: &mut Successors| {
            match crowded {
                Some(part) => self.raise(out, Flag::HeldBack, part.index().min(open.plan.program.objects.len())),
                None if is_sampled => self.raise(out, Flag::Sampled, number),
                None => {}
            }
            crowded.is_none()
        };
        for (number, offer) in open.offers.iter().enumerate().filter(|it| self.is_fed(it.0, fed)) {
            let player = &worker.player;
            let is_heard = if player.may_queue(offer) {
                player.is_worth_sending(offer)
            } else {
                player.listeners(offer).any(|it| is_wanted(worker, it))
            };
            if is_heard && may(number, offer.sampled.is_some(), out) {
                _ = worker.player.send(number, &mut |stepper, act, _, made| self.add(stepper, act, made, fed, out));
            }
        }
        let mut inputs = open.givens.iter().filter(|given| given.is_input).peekable();
        if inputs.peek().is_some() && may(open.offers.len(), inputs.any(|given| given.is_sampled), out) {
            _ = worker.player.change_inputs(&mut |stepper, act, _, made| self.add(stepper, act, made, fed, out));
        }
    }

    fn try_time(&self, player: &mut Player<'a>, fed: u16, out: &mut Successors) {
        let (open, world) = (self.open, player.world());
        if !open.is_closed() && self.grain_for(world) != self.grain {
            self.raise(out, Flag::TooCoarse, 0);
        }
        let may_act = open.givens.iter().any(|it| it.is_input)
            || open.offers.iter().enumerate().any(|it| self.is_fed(it.0, fed) && player.is_worth_sending(it.1));
        let part = (may_act && (player.due.is_some() || world.now < self.layout.horizon)).then_some(self.grain);
        _ = player.waits(part, &mut |stepper, act, _, made| self.add(stepper, act, made, fed, out));
    }

    fn add(&self, stepper: &mut Stepper, act: Act, made: Fallible, fed: u16, out: &mut Successors) -> ControlFlow<()> {
        match made {
            Ok(()) => out.push_with(|bytes| self.pack(&mut stepper.world, act, fed, bytes)),
            Err(fault) => self.raise(out, Flag::Fails, usize::from(fault.is_limit())),
        }
        ControlFlow::Continue(())
    }
}

impl<'a> Model for Space<'a> {
    type Worker = Worker<'a>;

    fn worker(&self) -> Worker<'a> {
        let mut player = Player::new(self.open);
        player.origin = self.origin;
        player.stepper.world.copy_from(&self.first);
        Worker { player, reducer: Reducer::default(), candidates: Vec::new(), fed: 0 }
    }

    fn initial(&self, _: &mut Worker<'a>, out: &mut Successors) {
        let last = self.subsystems.iter().copied().max().unwrap_or(0);
        _ = self.worker().player.starts(&mut |stepper, act, _, made| match made {
            Ok(()) => (0..=last).try_for_each(|fed| self.add(stepper, act, Ok(()), fed, out)),
            Err(_) => ControlFlow::Continue(()),
        });
    }

    fn successors(&self, worker: &mut Worker<'a>, state: &[u8], out: &mut Successors) {
        if self.is_cancelled.load(Relaxed) {
            return out.flag(Flag::Cancelled.with(0));
        }
        self.load(worker, state);
        self.test_goals(&mut worker.player.stepper, out);
        worker.player.survey();
        if self.is_large(worker.player.world()) {
            out.flag(Flag::Large.with(0));
        }
        let is_at_rest = worker.player.movers.is_empty();
        if self.is_live && (state.last() == Some(&1) || is_at_rest && worker.player.due.is_none()) {
            out.flag(Flag::Fair.with(0));
        }
        let mut is_reduced = self.reduce(worker);
        let is_ample = |worker: &Worker, mover| {
            worker.candidates.iter().zip(&worker.reducer.is_ample).any(|it| *it.0 == mover && *it.1)
        };
        // A fault ends the run, so the moves that were put off must be tried before it after all.
        if self.try_subject(worker, |worker, mover| !is_reduced || is_ample(worker, mover), out) && is_reduced {
            self.try_subject(worker, |worker, mover| !is_ample(worker, mover), out);
            is_reduced = false;
        }
        self.try_environment(worker, |worker, mover| !is_reduced || is_ample(worker, mover), out);
        if is_at_rest {
            self.try_time(&mut worker.player, worker.fed, out);
        }
        // An action that never lets go puts off all else too.
        if is_reduced || self.reduces && worker.player.is_atomic() {
            out.flag(Flag::Reduced.with(0));
        }
    }
}

impl Open<'_> {
    pub(super) fn sends_only_what_is_taken(&self) -> bool {
        self.offers.iter().all(|offer| offer.copies.len() == 1) && !self.givens.iter().any(|given| given.is_input)
    }
}

/// An object at which this many messages wait. Those of one object are next to each other.
fn crowded(world: &World, most: u16) -> Option<ObjectId> {
    let later = world.messages.iter().skip(usize::from(most).saturating_sub(1));
    world.messages.iter().zip(later).find(|(first, last)| first.to == last.to).map(|(first, _)| first.to)
}

fn greatest_divisor(a: Time, b: Time) -> Time {
    if b == 0 { a } else { greatest_divisor(b, a % b) }
}

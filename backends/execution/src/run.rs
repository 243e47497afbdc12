//! One run, under a fixed, a seeded or a stored schedule.

use std::time::Instant;

use pipeline_ir::code::Fault;
use pipeline_ir::*;
use pipeline_search::Bound;

use crate::outcome::observe;
use crate::pack::Layout;
use crate::plan::{MachineStep, Op, Plan};
use crate::step::{Chooser, FEW_BEHAVIOURS, Mover, Occurrence, Pick, Stepper};
use crate::world::seconds;
use crate::{Event, EventKind, Outcome, Schedule, Setup, Stop};

/// Without a bound of the user's, a run gives up after this much work. A plain move counts one.
const DEFAULT_EFFORT: u64 = 250_000_000;
/// What a move counts that goes through the scheduler.
const SCHEDULED: u64 = 16;
/// How much work lies between two looks at the bounds.
const STRIDE: u64 = 1 << 16;
/// How many moves one behaviour has before the next has its turn, so that one that spins cannot starve the others.
const MOVES_IN_TURN: u64 = 4096;

#[derive(Clone, Debug)]
pub struct Run {
    /// If the run was stopped, this is only where it stood.
    pub outcome: Outcome,
    pub stop: Option<Stop>,
    pub moves: u64,
    /// In seconds.
    pub time: f64,
}

/// `listener` hears every event. `poll` is called now and then, and may unwind.
pub fn run(
    program: &Program,
    sources: &Sources,
    setup: &Setup,
    schedule: &Schedule,
    listener: Option<&mut dyn FnMut(Event)>,
    poll: &mut dyn FnMut(u64),
) -> Run {
    let mut plan = Plan::new(program, sources);
    let observed = observe(&mut plan, setup);
    follow(&plan, &observed, setup, schedule, listener, poll)
}

pub(crate) fn follow(
    plan: &Plan,
    observed: &[(pipeline_ir::code::Routine, bool)],
    setup: &Setup,
    schedule: &Schedule,
    listener: Option<&mut dyn FnMut(Event)>,
    poll: &mut dyn FnMut(u64),
) -> Run {
    let chooser = match schedule {
        Schedule::Declared | Schedule::Reverse => Chooser::First,
        Schedule::Seed(seed) => Chooser::Random(*seed),
        Schedule::Choices(choices) => {
            Chooser::script(choices.iter().map(|&(taken, of)| Pick { taken, of, chance: None }).collect())
        }
    };
    let mut stepper = Stepper::new(plan, setup, chooser);
    stepper.events = listener.is_some().then(Vec::new);
    let started = stepper.start();
    let layout = Layout::new(&stepper, setup.objects);
    let is_exact = listener.is_some() || plan.has_checks || setup.bounds.max_states.is_some();
    let listener = listener.map(|it| it as &mut dyn FnMut(Event));
    let mut runner = Runner {
        stepper,
        layout,
        setup,
        listener,
        poll,
        is_exact,
        movers: Vec::new(),
        moves: 0,
        effort: 0,
        next_look: 0,
        landmark: Landmark::default(),
        collected: 0,
    };
    let result = started.map_err(Halt::Fault).and_then(|()| match schedule {
        Schedule::Declared | Schedule::Reverse => runner.in_rounds(*schedule == Schedule::Reverse),
        Schedule::Seed(_) => runner.by_choices(None),
        Schedule::Choices(choices) => runner.by_choices(Some(choices.len())),
    });
    runner.flush();
    let (fault, stop) = match result {
        Ok(()) => (None, None),
        Err(Halt::Fault(fault)) if fault.is_limit() => (None, Some(Stop::Limit(*fault))),
        Err(Halt::Fault(fault)) => (Some(*fault), None),
        Err(Halt::Stop(stop)) => (None, Some(*stop)),
    };
    let Runner { mut stepper, moves, .. } = runner;
    let has_reached_end = fault.is_none() && stop.is_none() && stepper.has_future();
    stepper.world.now = stepper.until.filter(|_| has_reached_end).unwrap_or(stepper.world.now);
    let outcome = stepper.outcome(observed, setup.objects, fault, schedule.clone());
    Run { stop: stop.or_else(|| outcome.limit()), outcome, moves, time: seconds(stepper.world.now) }
}

enum Halt {
    Fault(Box<Fault>),
    Stop(Box<Stop>),
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        Self::Stop(Box::new(stop))
    }
}

/// An earlier world, to notice a run that goes in a circle. It moves ever more rarely, as in Brent's algorithm.
#[derive(Default)]
struct Landmark {
    bytes: Vec<u8>,
    looks: u64,
    /// The moves until the next look.
    countdown: usize,
}

struct Runner<'a, 'r> {
    stepper: Stepper<'a>,
    layout: Layout,
    setup: &'r Setup,
    listener: Option<&'r mut dyn FnMut(Event)>,
    poll: &'r mut dyn FnMut(u64),
    /// Whether something must be done between any two moves.
    is_exact: bool,
    movers: Vec<Mover>,
    moves: u64,
    effort: u64,
    next_look: u64,
    landmark: Landmark,
    /// How many objects the last collection of garbage left.
    collected: usize,
}

impl Runner<'_, '_> {
    /// Each move is a choice. A stored schedule has `length` choices, and counts alternatives in the canonical order.
    fn by_choices(&mut self, length: Option<usize>) -> Result<(), Halt> {
        loop {
            if length.is_some() {
                self.layout.normalize(self.stepper.plan, &mut self.stepper.world);
            }
            self.stepper.movers(&mut self.movers);
            self.effort += 4 * (SCHEDULED + self.stepper.world.tokens.len() as u64);
            if self.movers.is_empty() {
                let has_leftovers =
                    matches!(self.stepper.chooser, Chooser::Script { next, .. } if Some(next) != length);
                return if has_leftovers { Err(Stop::ScheduleMisfits.into()) } else { Ok(()) };
            }
            let mover = self.movers[self.stepper.chooser.choose(self.movers.len(), &[])];
            self.check_script(length)?;
            let made = self.make(mover, 0);
            self.check_script(length)?;
            made?;
            if length == Some(self.stepper.chooser.used()) {
                self.look_for_circle()?;
            }
        }
    }

    fn check_script(&self, length: Option<usize>) -> Result<(), Halt> {
        match self.stepper.chooser {
            Chooser::Script { fits: false, .. } => Err(Stop::ScheduleMisfits.into()),
            Chooser::Script { next, .. } if Some(next) > length => Err(Stop::ScheduleEnded.into()),
            _ => Ok(()),
        }
    }

    /// Each behaviour in turn goes on for as long as it can, and then the clock does.
    fn in_rounds(&mut self, reverse: bool) -> Result<(), Halt> {
        let starts = &self.stepper.plan.program.starts;
        let has_more = self.stepper.plan.program.classes.values().any(|class| !class.behaviours.is_empty());
        let mut behaviours: Vec<_> = starts
            .iter()
            .map(|start| if let Start::Machine(it) = start { Some(*it) } else { None })
            .chain(has_more.then_some(None))
            .enumerate()
            .collect();
        if reverse {
            behaviours.reverse();
        }
        let mut serials = Vec::new();
        // Machines enter their initial states before anything else moves.
        while self.move_transition(reverse)? {}
        loop {
            let (mut may_move, mut sifted_at) = (false, None);
            for &(behaviour, machine) in &behaviours {
                if behaviours.len() > FEW_BEHAVIOURS && self.stepper.world.tasks.is_empty() {
                    if sifted_at.replace(self.moves) != Some(self.moves) {
                        self.find_restless();
                    }
                    if !self.stepper.is_stirred[behaviour] {
                        continue;
                    }
                }
                let before = self.moves;
                while self.moves < before + MOVES_IN_TURN && self.round(behaviour, machine, reverse, &mut serials)? {}
                let moves = self.moves - before;
                may_move |= moves >= MOVES_IN_TURN || moves > 0 && behaviours.len() > 1;
                self.landmark.countdown = self.landmark.countdown.saturating_sub(moves as usize);
            }
            if !may_move {
                let Some(instant) = self.stepper.next_instant() else { return Ok(()) };
                self.make(Mover::Clock(instant), 0)?;
            }
            self.look_for_circle()?;
        }
    }

    /// Also marks the behaviours that have a token which may be ready.
    fn find_restless(&mut self) {
        self.stepper.find_stirred();
        let Stepper { plan, world, is_stirred, .. } = &mut self.stepper;
        for token in &world.tokens {
            is_stirred[plan.realm(token.pc).behaviour] |= match plan.ops[token.pc as usize] {
                Op::Wait { .. } => token.due <= world.now,
                Op::Accept(_) => !world.messages.is_empty(),
                _ => true,
            };
        }
    }

    /// Moves each of the behaviour's tokens once, then dispatches once. Tells whether anything moved.
    #[inline]
    fn round(
        &mut self,
        behaviour: usize,
        machine: Option<MachineId>,
        reverse: bool,
        serials: &mut Vec<u64>,
    ) -> Result<bool, Halt> {
        let (plan, before) = (self.stepper.plan, self.moves);
        let is_own = |pc| plan.realm(pc).behaviour == behaviour;
        if !self.stepper.world.tokens.is_empty() {
            serials.clear();
            serials.extend(self.stepper.world.tokens.iter().filter(|token| is_own(token.pc)).map(|token| token.serial));
            self.effort += (self.stepper.world.tokens.len() + self.stepper.world.messages.len()) as u64;
            if reverse {
                serials.reverse();
            }
            let lead = if plan.program.machines.is_empty() { MOVES_IN_TURN } else { 0 };
            for serial in &*serials {
                let found = self.stepper.world.tokens.binary_search_by_key(serial, |token| token.serial);
                if let Some(index) = found.ok().filter(|&index| self.stepper.is_token_ready(index)) {
                    self.make(Mover::Token(index), lead)?;
                }
            }
        }
        if let Some(machine) = machine {
            while self.move_transition(reverse)? {}
            let tokens = 0..self.stepper.world.tokens.len();
            let is_doing = tokens
                .into_iter()
                .any(|index| is_own(self.stepper.world.tokens[index].pc) && self.stepper.is_token_ready(index));
            if let Some(occurrence) = self.stepper.first_dispatch(machine, is_doing) {
                self.make(Mover::Dispatch(machine, occurrence), 1)?;
                while self.move_transition(reverse)? {}
            }
        }
        Ok(self.moves > before)
    }

    /// Moves a transition that is under way: a token of one of its actions, or else the first task.
    #[inline]
    fn move_transition(&mut self, reverse: bool) -> Result<bool, Halt> {
        if self.stepper.world.tasks.is_empty() {
            return Ok(false);
        }
        let (count, stepper) = (self.stepper.world.tokens.len(), &mut self.stepper);
        let mut tokens = (0..count).map(|index| if reverse { count - 1 - index } else { index });
        let token = tokens
            .find(|&index| stepper.plan.is_atomic(stepper.world.tokens[index].pc) && stepper.is_token_ready(index));
        let task = || (0..stepper.world.tasks.len()).find(|&index| stepper.is_task_ready(index)).map(Mover::Task);
        let Some(mover) = token.map(Mover::Token).or_else(task) else { return Ok(false) };
        self.make(mover, u64::from(token.is_none())).map(|()| true)
    }

    /// `lead` is how far the mover may go on alone.
    #[inline]
    fn make(&mut self, mover: Mover, lead: u64) -> Result<(), Halt> {
        let lead = if self.is_exact { self.announce(mover).map(|()| 0)? } else { lead };
        self.stepper.lead = lead;
        let made = self.stepper.make(mover);
        let ahead = lead - self.stepper.lead;
        self.moves += 1 + ahead;
        self.effort += SCHEDULED + ahead;
        made.map_err(Halt::Fault)?;
        if matches!(mover, Mover::Clock(_)) && self.stepper.until.is_some() {
            self.effort %= STRIDE;
            self.next_look = self.next_look.min(STRIDE - SCHEDULED * 64);
        }
        if self.effort >= self.next_look { self.look_at_bounds() } else { Ok(()) }
    }

    #[inline(never)]
    fn announce(&mut self, mover: Mover) -> Result<(), Halt> {
        if self.setup.bounds.max_states.is_some_and(|most| self.moves >= most as u64) {
            return Err(Stop::Bound(Bound::States).into());
        }
        if self.listener.is_none() || matches!(mover, Mover::Clock(_)) {
            return Ok(());
        }
        self.flush();
        self.stepper.movers(&mut self.movers);
        let (site, time) = (self.site(mover), seconds(self.stepper.world.now));
        let taken = self.movers.iter().position(|&other| other == mover || self.site(other) == site);
        let scheduled = taken
            .filter(|_| self.movers.len() > 1)
            .map(|taken| EventKind::Scheduled { taken, among: self.movers.iter().map(|&it| self.site(it)).collect() });
        let kinds = scheduled.into_iter().chain(matches!(mover, Mover::Token(_)).then_some(EventKind::Moved));
        self.stepper.events = Some(kinds.map(|kind| Event { time, site, kind }).collect());
        Ok(())
    }

    fn site(&self, mover: Mover) -> Site {
        let (plan, world) = (self.stepper.plan, &self.stepper.world);
        let state = match mover {
            Mover::Token(index) => {
                let pc = world.tokens[index].pc;
                return if let Op::Arrive(gate) = plan.ops[pc as usize] {
                    plan.gates[gate].site
                } else {
                    plan.site(pc)
                };
            }
            Mover::Task(index) => match plan.steps[world.tasks[index].step as usize] {
                MachineStep::Check(transition) => return plan.program.transitions[transition].site,
                MachineStep::Activate(state, _) | MachineStep::Exit(state) | MachineStep::Descend(state, _) => state,
                _ => plan.step_homes[world.tasks[index].step as usize],
            },
            Mover::Dispatch(_, Occurrence::Completion(state) | Occurrence::Timeout(state)) => state,
            Mover::Dispatch(machine, _) => plan.program.machines[machine].root,
            Mover::Clock(_) => return plan.program.objects[Program::ROOT].site,
        };
        plan.program.states[state].site
    }

    fn flush(&mut self) {
        if let (Some(listener), Some(events)) = (&mut self.listener, &mut self.stepper.events) {
            events.drain(..).for_each(listener);
        }
    }

    #[inline(never)]
    fn look_at_bounds(&mut self) -> Result<(), Halt> {
        let bounds = self.setup.bounds;
        self.next_look = self.effort + STRIDE;
        (self.poll)(self.moves);
        if self.stepper.world.instances.len() > 2 * self.collected + 1000 {
            self.layout.collect_garbage(self.stepper.plan, &mut self.stepper.world);
            self.collected = self.stepper.world.instances.len();
        }
        if bounds.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            return Err(Stop::Bound(Bound::Time).into());
        }
        if bounds.is_interrupted() {
            return Err(Stop::Bound(Bound::Interrupt).into());
        }
        if bounds.max_memory.is_some_and(|most| self.stepper.world.memory() > most) {
            return Err(Stop::Bound(Bound::Memory).into());
        }
        let has_own_bound = bounds.max_states.is_some() || bounds.deadline.is_some();
        if !has_own_bound && self.effort > DEFAULT_EFFORT { Err(Stop::Bound(Bound::States).into()) } else { Ok(()) }
    }

    /// Only for a schedule whose further course depends on nothing but the world.
    #[inline]
    fn look_for_circle(&mut self) -> Result<(), Halt> {
        let Some(countdown) = self.landmark.countdown.checked_sub(1) else { return self.compare_with_landmark() };
        self.landmark.countdown = countdown;
        Ok(())
    }

    #[inline(never)]
    fn compare_with_landmark(&mut self) -> Result<(), Halt> {
        let (plan, mut bytes) = (self.stepper.plan, Vec::new());
        self.layout.collect_garbage(plan, &mut self.stepper.world);
        self.layout.pack(plan, &self.stepper.world, &mut bytes);
        if bytes == self.landmark.bytes {
            return Err(Stop::Repeats.into());
        }
        // At first every world is looked at, so that a short circle gives a short trace.
        self.landmark.looks += 1;
        self.landmark.countdown = if self.landmark.looks < 256 { bytes.len() / 256 } else { bytes.len().max(1024) };
        if self.landmark.looks.is_power_of_two() {
            self.landmark.bytes = bytes;
        }
        Ok(())
    }
}

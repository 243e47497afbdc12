//! The token semantics: which moves are possible, and what each does. `run` and `explore` both go through here.

mod assignments;
mod checks;
mod choices;
mod dispatch;
mod frames;
mod messages;
mod outside;
mod tasks;
mod tokens;

use pipeline_ir::code::{Evaluator, Fault, Routine};
use pipeline_ir::*;

pub(crate) use choices::{Chooser, Pick};
pub(crate) use dispatch::Occurrence;

use crate::Setup;
use crate::plan::{Op, Plan};
use crate::trace::{Event, EventKind};
use crate::world::{NO_FRAME, Status, Task, Time, World, from_seconds, nanoseconds, seconds};

/// Up to this many are each asked whether they can move. A debug build takes both ways with small models.
pub(crate) const FEW_BEHAVIOURS: usize = if cfg!(debug_assertions) { 1 } else { 8 };

pub(crate) type Fallible<T = ()> = Result<T, Box<Fault>>;

/// What can move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mover {
    Token(usize),
    Task(usize),
    Dispatch(MachineId, Occurrence),
    Clock(Time),
}

/// A world, and what it takes to move it on.
pub(crate) struct Stepper<'a> {
    pub(crate) plan: &'a Plan<'a>,
    pub(crate) world: World,
    pub(crate) evaluator: Evaluator,
    pub(crate) chooser: Chooser,
    /// What has happened, if anyone is listening.
    pub(crate) events: Option<Vec<Event>>,
    /// If wanted with the events: what each send has carried, and where to.
    pub(crate) posted: Option<Vec<(Value, Vec<ObjectId>)>>,
    /// How many further moves a token or task that has no rival may make without returning.
    pub(crate) lead: u64,
    /// How often a loop may go round within one move.
    pub(crate) most_passes: u64,
    pub(crate) until: Option<Time>,
    /// Each stimulus and its time, in the order of their times.
    pub(crate) agenda: Vec<(Time, usize)>,
    pub(crate) keeps_visits: bool,
    /// For each behaviour, what `find_stirred` found.
    pub(crate) is_stirred: Vec<bool>,
    serials: u64,
    /// What this move has left unsound so far. It may yet mend that.
    doubts: std::collections::BTreeMap<checks::Doubt, Box<Fault>>,
    /// Scratch space of `dispatch`.
    candidates: Vec<TransitionId>,
    selected: Vec<(TransitionId, Vec<TransitionId>)>,
}

impl<'a> Stepper<'a> {
    pub(crate) fn new(plan: &'a Plan<'a>, setup: &Setup, chooser: Chooser) -> Self {
        Self {
            plan,
            world: World::new(plan.program),
            evaluator: Evaluator::default(),
            chooser,
            events: None,
            posted: None,
            lead: 0,
            most_passes: tokens::MOST_PASSES,
            until: setup.until.map(from_seconds),
            agenda: Vec::new(),
            keeps_visits: setup.visits,
            is_stirred: Vec::new(),
            serials: 0,
            doubts: Default::default(),
            candidates: Vec::new(),
            selected: Vec::new(),
        }
    }

    /// Makes the first world. No choice is made on the way.
    pub(crate) fn start(&mut self) -> Fallible {
        let (plan, program) = (self.plan, self.plan.program);
        for &(slot, routine) in &plan.initial_values {
            let (value, declared) = (self.evaluate(routine)?, &program.slots[slot]);
            self.world.values[slot.index()] = declared.admit(value).map_err(|it| it.at(declared.site))?;
        }
        for &(slot, _) in &plan.initial_values {
            self.check_slot(slot, program.slots[slot].site)?;
        }
        for (index, (stimulus, &(_, at))) in program.stimuli.iter().zip(&plan.stimuli).enumerate() {
            let time = at.map(|at| nanoseconds(&self.evaluate(at)?).map_err(|it| it.at(stimulus.payload.site)));
            self.agenda.push((time.transpose()?.unwrap_or(0), index));
        }
        self.agenda.sort_unstable();
        self.stimulate()?;
        for start in &program.starts {
            match *start {
                Start::Action(action) => self.spawn(plan.scope(action).ops.start, NO_FRAME)?,
                Start::Machine(machine) => {
                    let step = plan.states[program.machines[machine].root].enter[0];
                    self.world.tasks.push(Task { step, ..Task::default() });
                }
            }
        }
        self.check_constraints(None)
    }

    #[inline]
    pub(crate) fn evaluate(&mut self, routine: Routine) -> Fallible<Value> {
        self.evaluator.evaluate(&self.plan.code, routine, &mut self.world)
    }

    #[inline]
    fn holds(&mut self, routine: Routine) -> Fallible<bool> {
        self.evaluator.holds(&self.plan.code, routine, &mut self.world)
    }

    #[inline]
    fn note(&mut self, site: Site, kind: impl FnOnce(&mut Self) -> EventKind) {
        if self.events.is_some() {
            self.record(site, kind);
        }
    }

    #[cold]
    #[inline(never)]
    fn record(&mut self, site: Site, kind: impl FnOnce(&mut Self) -> EventKind) {
        let event = Event { time: seconds(self.world.now), site, kind: kind(self) };
        self.events.iter_mut().for_each(|events| events.push(event.clone()));
    }

    /// Every move that is possible now, in a fixed order.
    pub(crate) fn movers(&mut self, movers: &mut Vec<Mover>) {
        movers.clear();
        for index in 0..self.world.tokens.len() {
            let key = |token: &crate::world::Token| (token.pc, token.frame, token.due);
            let is_twin = index > 0 && key(&self.world.tokens[index - 1]) == key(&self.world.tokens[index]);
            if !is_twin && self.is_token_ready(index) {
                movers.push(Mover::Token(index));
            }
        }
        if self.plan.program.machines.is_empty() {
            return movers.extend(movers.is_empty().then(|| self.next_instant()).flatten().map(Mover::Clock));
        }
        let pc =
            |world: &World, mover: &Mover| if let Mover::Token(index) = mover { world.tokens[*index].pc } else { 0 };
        if movers.iter().any(|mover| self.plan.is_atomic(pc(&self.world, mover))) {
            return movers.retain(|mover| self.plan.is_atomic(pc(&self.world, mover)));
        }
        let tokens = movers.len();
        movers.extend((0..self.world.tasks.len()).filter(|&task| self.is_task_ready(task)).map(Mover::Task));
        let is_sifted = self.plan.program.machines.len() > FEW_BEHAVIOURS;
        if is_sifted {
            self.find_stirred();
        }
        for machine in self.plan.program.machines.ids() {
            if is_sifted && !self.is_stirred[self.plan.behaviours[machine]] {
                continue;
            }
            let is_doing =
                movers[..tokens].iter().any(|mover| self.plan.doing(pc(&self.world, mover)) == Some(machine));
            self.dispatches(machine, is_doing, |occurrence| movers.push(Mover::Dispatch(machine, occurrence)));
        }
        if movers.is_empty() {
            movers.extend(self.next_instant().map(Mover::Clock));
        }
    }

    /// Marks each behaviour that may have something to dispatch, in one pass over the world and not one for each.
    pub(crate) fn find_stirred(&mut self) {
        let (plan, world, is_stirred) = (self.plan, &self.world, &mut self.is_stirred);
        let behaviour_of = |state: StateId| plan.behaviours[plan.program.states[state].machine];
        is_stirred.clone_from(&plan.awaits_change);
        let due = world.timers.iter().filter(|timer| timer.due <= world.now).map(|timer| timer.source);
        due.chain(world.completions.iter().copied()).for_each(|state| is_stirred[behaviour_of(state)] = true);
        for machine in world.messages.iter().filter_map(|message| plan.routes.machines.get(message.to)).flatten() {
            is_stirred[plan.behaviours[*machine]] = true;
        }
    }

    /// When something is next due, unless that is beyond the end.
    #[inline]
    pub(crate) fn next_instant(&self) -> Option<Time> {
        let waits =
            self.world.tokens.iter().filter(|token| matches!(self.plan.ops[token.pc as usize], Op::Wait { .. }));
        let mut next = self.agenda.get(self.world.stimulated).map_or(Time::MAX, |it| it.0);
        for due in waits.map(|token| token.due).chain(self.world.timers.iter().map(|timer| timer.due)) {
            if due > self.world.now {
                next = next.min(due);
            }
        }
        Some(next).filter(|&next| next < Time::MAX && self.until.is_none_or(|until| next <= until))
    }

    #[inline]
    pub(crate) fn make(&mut self, mover: Mover) -> Fallible {
        let mut behaviour = None;
        if self.plan.has_checks {
            self.doubts.clear();
            behaviour = self.behaviour_of(mover);
        }
        match mover {
            Mover::Token(index) => self.move_token(index)?,
            Mover::Task(index) => self.move_task(index)?,
            Mover::Dispatch(machine, occurrence) => self.dispatch(machine, occurrence)?,
            Mover::Clock(instant) => {
                self.world.now = instant;
                self.stimulate()?;
            }
        }
        if !self.world.marked.is_empty() {
            self.forget_fallen_changes();
        }
        if self.plan.has_checks { self.check_constraints(behaviour) } else { Ok(()) }
    }

    fn behaviour_of(&self, mover: Mover) -> Option<usize> {
        match mover {
            Mover::Token(index) => Some(self.plan.realm(self.world.tokens[index].pc).behaviour),
            Mover::Task(index) => Some(self.plan.behaviours[self.machine_of(&self.world.tasks[index])]),
            Mover::Dispatch(machine, _) => Some(self.plan.behaviours[machine]),
            Mover::Clock(_) => None,
        }
    }

    /// Whether any of the machines is still running.
    pub(crate) fn has_running_machine(&self) -> bool {
        self.world.statuses.iter().any(|status| matches!(status, Status::Starting | Status::Running))
    }
}

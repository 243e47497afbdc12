//! Every outcome of every schedule, by a search of states.

mod access;
mod explain;
mod footprints;
pub(crate) mod open;
mod probability;
mod reduce;
mod regions;

use std::collections::HashMap;
use std::ops::ControlFlow;

use pipeline_ir::code::{Fault, Routine};
use pipeline_ir::*;
use pipeline_search::{Found, Model, Observer, Options, Progress, StateIndex, Successors, search};
use rayon::prelude::*;

use self::access::Accesses;
pub use self::explain::Cause;
use self::reduce::Reducer;
use self::regions::Islands;
use crate::outcome::observe;
use crate::pack::{Layout, has_objects};
use crate::plan::Plan;
use crate::step::{Chooser, Mover, Pick, Stepper};
use crate::world::World;
use crate::{End, Outcome, Schedule, Setup, Stop};

#[derive(Clone, Debug, Default)]
pub struct Exploration {
    /// Runs that fail at one place for one reason count as one outcome, whatever else differs.
    pub outcomes: Vec<Outcome>,
    pub states: usize,
    /// Why the search is not complete, each with the schedule that met it if there is one.
    pub stops: Vec<(Stop, Option<Schedule>)>,
    pub endless: Option<Endless>,
}

/// A run that never ends.
#[derive(Clone, Debug)]
pub struct Endless {
    /// Leads to the circle, and once around.
    pub schedule: Schedule,
    /// Whether no end can be reached from the circle. Otherwise a run may leave it.
    pub is_trap: bool,
    pub time_passes: bool,
    /// Where a token or a machine stands on the circle.
    pub site: Site,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    PartialOrder,
    None,
}

/// What a state is flagged with.
const ENDS: u32 = 0;
const FAILS: u32 = 1;
const REDUCED: u32 = 2;
const TICKS: u32 = 3;

const MANY_SLOTS: usize = 512;

/// The first bytes of a state that stands for a fault. No world packs to them: they are a padded zero.
const FAULT: [u8; 2] = [0x80, 0];

/// `progress` is called about ten times a second, and may unwind.
pub fn explore(
    program: &Program,
    sources: &Sources,
    setup: &Setup,
    reduction: Reduction,
    progress: &mut dyn FnMut(Progress),
) -> Exploration {
    let mut plan = Plan::new(program, sources);
    let observed = observe(&mut plan, setup);
    let mut first = Stepper::new(&plan, setup, Chooser::First);
    if let Err(fault) = first.start() {
        let schedule = Schedule::of(&[]);
        if fault.is_limit() {
            return Exploration { stops: vec![(Stop::Limit(*fault), Some(schedule))], ..Exploration::default() };
        }
        let outcome =
            Outcome { probability: Some([1.0; 2]), ..first.outcome(&observed, setup.objects, Some(*fault), schedule) };
        return Exploration { outcomes: vec![outcome], states: 1, ..Exploration::default() };
    }
    let accesses = Accesses::new(&plan, setup);
    let mut layout = Layout::new(&first, setup.objects);
    layout.dead =
        layout.slots.iter().copied().filter(|&slot| accesses.is_dead(slot) && accesses.is_written(slot)).collect();
    let varies = |slot: SlotId| {
        accesses.is_written(slot) && !accesses.is_dead(slot) || has_objects(&first.world.values[slot.index()])
    };
    layout.slots.retain(|&slot| varies(slot));
    layout.normalize(&plan, &mut first.world);
    let is_weighted = program.transitions.values().any(|it| it.weight.is_some()) || plan.has_weighted_decision();
    let islands = Islands::new(&plan, &accesses, setup, is_weighted);
    let slots = program.slots.len();
    let mut space = Space {
        stride: if slots > MANY_SLOTS { slots / 16 } else { 0 },
        islands,
        plan: &plan,
        setup,
        observed,
        first,
        layout,
        accesses,
        is_weighted,
        reduces: reduction == Reduction::PartialOrder,
    };
    loop {
        let mut flags = Flags { progress: &mut *progress, raised: Default::default() };
        let found = search(&space, Options { bounds: setup.bounds, keep_edges: true }, &mut flags);
        // To look for circles takes as much memory again as the search had.
        let is_full = matches!(found.end, pipeline_search::End::Bounded(crate::Bound::Memory));
        let circles = if is_full { Circles::default() } else { Circles::new(&found, &flags.raised[REDUCED as usize]) };
        // A circle that postpones some move for ever may hide a fault. And which of two faults comes first has a chance.
        let is_unsound = circles.ignores_moves || is_weighted && !flags.raised[FAILS as usize].is_empty();
        if !(is_unsound && std::mem::take(&mut space.reduces)) {
            return space.report(&found, &flags.raised, &circles);
        }
    }
}

struct Flags<'a> {
    progress: &'a mut dyn FnMut(Progress),
    /// For each flag, the states that have it, in order.
    raised: [Vec<StateIndex>; 4],
}

impl Observer for Flags<'_> {
    fn flagged(&mut self, state: StateIndex, flag: u32) -> ControlFlow<()> {
        self.raised[flag as usize].push(state);
        ControlFlow::Continue(())
    }

    fn progress(&mut self, progress: Progress) {
        (self.progress)(progress);
    }
}

#[derive(Default)]
struct Circles {
    /// The nearest state on a circle that cannot be left, and on any circle.
    trap: Option<StateIndex>,
    any: Option<StateIndex>,
    ignores_moves: bool,
}

impl Circles {
    fn new(found: &Found, reduced: &[StateIndex]) -> Self {
        let mut circles = Self::default();
        found.graph().components(|members, can_be_left| {
            if members.len() > 1 || found.graph().successors(members[0]).contains(&members[0]) {
                circles.any = members.iter().copied().chain(circles.any).min();
                if !can_be_left {
                    circles.trap = members.iter().copied().chain(circles.trap).min();
                    circles.ignores_moves |= members.iter().all(|member| reduced.binary_search(member).is_ok());
                }
            }
        });
        circles
    }
}

struct Space<'a> {
    plan: &'a Plan<'a>,
    setup: &'a Setup,
    observed: Vec<(Routine, bool)>,
    first: Stepper<'a>,
    layout: Layout,
    accesses: Accesses,
    islands: Islands,
    is_weighted: bool,
    reduces: bool,
    /// How many moves may follow one another before a state is stored.
    stride: usize,
}

struct Worker<'a> {
    stepper: Stepper<'a>,
    /// The state that is being expanded.
    before: World,
    movers: Vec<Mover>,
    /// Scratch space of `make_forced_moves`.
    forced: Vec<Mover>,
    reducer: Reducer,
    /// The picks of each move out of the states with many, since many paths lead through those.
    wide: HashMap<StateIndex, Vec<Vec<Pick>>>,
}

/// A move: the position of its mover among all that were possible, and the choices made within it.
struct Move<'a> {
    mover: Pick,
    within: &'a [Pick],
    fault: Option<&'a Fault>,
}

impl Move<'_> {
    fn picks(&self) -> impl Iterator<Item = Pick> {
        Some(self.mover).filter(|mover| mover.of > 1).into_iter().chain(self.within.iter().copied())
    }
}

impl<'a> Model for Space<'a> {
    type Worker = Worker<'a>;

    fn worker(&self) -> Worker<'a> {
        let mut stepper = Stepper::new(self.plan, self.setup, Chooser::script(Vec::new()));
        stepper.agenda.clone_from(&self.first.agenda);
        stepper.world.copy_from(&self.first.world);
        Worker {
            stepper,
            before: World::default(),
            movers: Vec::new(),
            forced: Vec::new(),
            reducer: Reducer::default(),
            wide: HashMap::new(),
        }
    }

    fn initial(&self, _: &mut Worker, out: &mut Successors) {
        out.push_with(|bytes| self.layout.pack(self.plan, &self.first.world, bytes));
    }

    fn successors(&self, worker: &mut Worker<'a>, state: &[u8], out: &mut Successors) {
        if let Some(flag) =
            self.expand(worker, state, |world, made| out.push_with(|bytes| self.pack(world, made.fault, bytes)))
        {
            out.flag(flag);
        }
    }
}

impl<'a> Space<'a> {
    fn pack(&self, world: &World, fault: Option<&Fault>, bytes: &mut Vec<u8>) {
        match fault {
            None => self.layout.pack(self.plan, world, bytes),
            Some(fault) => bytes.extend(FAULT.into_iter().chain(format!("{fault:?}").into_bytes())),
        }
    }

    /// Makes each move that must be tried, in a fixed order. Gives the state's flag.
    fn expand(&self, worker: &mut Worker<'a>, state: &[u8], mut visit: impl FnMut(&World, &Move)) -> Option<u32> {
        if state.starts_with(&FAULT) {
            return Some(FAILS);
        }
        let Worker { stepper, before, movers, forced, reducer, .. } = worker;
        self.layout.unpack(self.plan, state, &mut stepper.world);
        stepper.movers(movers);
        if movers.is_empty() {
            return Some(ENDS);
        }
        let is_reduced = self.reduces
            && movers.len() > 1
            && (self.islands.reduce(stepper, movers, &mut reducer.is_ample)
                || reducer.reduce(&self.accesses, stepper, movers, self.is_weighted));
        before.copy_from(&stepper.world);
        let (mut is_fresh, mut has_failed) = (true, false);
        // A fault ends the run, so the moves that were put off must be tried before it after all.
        for is_ample in [true, false] {
            for (index, &mover) in
                movers.iter().enumerate().filter(|it| (!is_reduced || reducer.is_ample[it.0]) == is_ample)
            {
                loop {
                    if !std::mem::take(&mut is_fresh) {
                        stepper.world.copy_from(before);
                    }
                    let fault = stepper.make(mover).and_then(|()| self.make_forced_moves(stepper, forced)).err();
                    match fault {
                        Some(_) => has_failed = true,
                        None => self.layout.normalize(self.plan, &mut stepper.world),
                    }
                    let mover = Pick { taken: index as u32, of: movers.len() as u32, chance: None };
                    visit(&stepper.world, &Move { mover, within: stepper.chooser.picks(), fault: fault.as_deref() });
                    if !stepper.chooser.advance() {
                        break;
                    }
                }
            }
            if !has_failed {
                break;
            }
        }
        if matches!(movers[0], Mover::Clock(_)) { Some(TICKS) } else { (is_reduced && !has_failed).then_some(REDUCED) }
    }

    /// To store a large state costs far more than a move, so some of those that leave no choice are passed over.
    #[inline]
    fn make_forced_moves(&self, stepper: &mut Stepper, movers: &mut Vec<Mover>) -> Result<(), Box<Fault>> {
        for _ in 0..self.stride {
            if stepper.chooser.used() > 0 {
                break;
            }
            self.layout.sort(self.plan, &mut stepper.world);
            stepper.movers(movers);
            match movers[..] {
                [only] if !matches!(only, Mover::Clock(_)) => stepper.make(only)?,
                _ => break,
            }
        }
        Ok(())
    }

    /// The picks that lead along a path of states.
    fn picks(&self, worker: &mut Worker<'a>, found: &Found, path: &[StateIndex]) -> Vec<Pick> {
        let mut picks = Vec::new();
        for pair in path.windows(2) {
            let wanted = found.graph().successors(pair[0]).iter().position(|&next| next == pair[1]);
            if let Some(wanted) = wanted.filter(|_| found.graph().successors(pair[0]).len() > 16) {
                if !worker.wide.contains_key(&pair[0]) {
                    let mut all = Vec::new();
                    self.expand(worker, found.state(pair[0]), |_, made| all.push(made.picks().collect()));
                    worker.wide.insert(pair[0], all);
                }
                picks.extend(&worker.wide[&pair[0]][wanted]);
                continue;
            }
            let (mut position, mut is_found, mut bytes) = (0, false, Vec::new());
            self.expand(worker, found.state(pair[0]), |world, made| {
                // The edges of the state at which a bound was met are not kept.
                let mut packs_alike = || {
                    bytes.clear();
                    self.pack(world, made.fault, &mut bytes);
                    bytes == found.state(pair[1])
                };
                if !is_found && wanted.map_or_else(&mut packs_alike, |wanted| wanted == position) {
                    is_found = true;
                    picks.extend(made.picks());
                }
                position += 1;
            });
        }
        picks
    }

    fn report(&self, found: &Found, raised: &[Vec<StateIndex>; 4], circles: &Circles) -> Exploration {
        let mut exploration = Exploration { states: found.states(), ..Exploration::default() };
        let mut worker = self.worker();
        // Each outcome, and the states that have it.
        let mut groups: Vec<(Outcome, Vec<StateIndex>)> = Vec::new();
        let mut positions = HashMap::new();
        let mut add = |outcome: Outcome, state| {
            let key = match &outcome.fault {
                Some(fault) => Err(fault.clone()),
                None => Ok((
                    outcome.end,
                    outcome.values.clone(),
                    outcome.active.clone(),
                    outcome.visits.clone(),
                    outcome.objects.clone(),
                )),
            };
            let position = *positions.entry(key).or_insert(groups.len());
            if position == groups.len() {
                groups.push((outcome, Vec::new()));
            }
            groups[position].1.push(state);
        };
        for &state in &raised[ENDS as usize] {
            self.layout.unpack(self.plan, found.state(state), &mut worker.stepper.world);
            let outcome = worker.stepper.outcome(&self.observed, self.setup.objects, None, Schedule::Declared);
            match outcome.limit() {
                Some(stop) => exploration.stops.push((stop, None)),
                None => add(outcome, state),
            }
        }
        let unbounded = Setup { bounds: Default::default(), ..self.setup.clone() };
        for &state in &raised[FAILS as usize] {
            let schedule = Schedule::of(&self.picks(&mut worker, found, &found.path(state)));
            let run = crate::run::follow(self.plan, &self.observed, &unbounded, &schedule, None, &mut |_| {});
            match run.stop {
                Some(stop) => exploration.stops.push((stop, Some(schedule))),
                None => add(run.outcome, state),
            }
        }
        if let pipeline_search::End::Bounded(bound) = found.end {
            exploration.stops.push((Stop::Bound(bound), None));
        }
        groups.sort_by(|(a, _), (b, _)| {
            let by_values = || a.values.iter().zip(&b.values).map(|(a, b)| a.compare(b)).find(|order| order.is_ne());
            a.end
                .cmp(&b.end)
                .then_with(|| by_values().unwrap_or_else(|| (&a.active, &a.visits).cmp(&(&b.active, &b.visits))))
        });
        let schedule = |worker: &mut Worker<'a>, (outcome, states): &mut (Outcome, Vec<StateIndex>)| {
            outcome.schedule = Schedule::of(&self.picks(worker, found, &found.path(states[0])));
        };
        match &mut groups[..] {
            many @ [_, _, _, _, _, _, _, _, ..] => many.par_iter_mut().for_each_init(|| self.worker(), schedule),
            few => few.iter_mut().for_each(|group| schedule(&mut worker, group)),
        }
        if exploration.stops.is_empty() && self.is_weighted {
            let ranges = probability::ranges(self, found, &groups.iter().map(|group| &group.1[..]).collect::<Vec<_>>());
            groups.iter_mut().zip(ranges).for_each(|(group, range)| group.0.probability = range);
        } else if exploration.stops.is_empty() {
            let least = if groups.len() == 1 && circles.any.is_none() { 1.0 } else { 0.0 };
            groups.iter_mut().for_each(|group| group.0.probability = Some([least, 1.0]));
        }
        exploration.outcomes = groups.into_iter().map(|group| group.0).collect();
        explain::explain(self, &unbounded, &mut exploration.outcomes);
        exploration.endless = circles.trap.or(circles.any).and_then(|state| {
            let circle = found.graph().cycle(state)?;
            let time_passes = circle.iter().any(|state| raised[TICKS as usize].binary_search(state).is_ok());
            let schedule = Schedule::of(&self.picks(&mut worker, found, &[found.path(state), circle].concat()));
            Some(Endless {
                schedule,
                is_trap: circles.trap.is_some(),
                time_passes,
                site: self.place(&mut worker, found.state(state)),
            })
        });
        debug_assert!(
            exploration.outcomes.iter().all(|outcome| (outcome.end == End::Error) == outcome.fault.is_some())
        );
        exploration
    }

    fn place(&self, worker: &mut Worker<'a>, state: &[u8]) -> Site {
        let (program, stepper) = (self.plan.program, &mut worker.stepper);
        self.layout.unpack(self.plan, state, &mut stepper.world);
        stepper.movers(&mut worker.movers);
        match worker.movers.first() {
            Some(&Mover::Token(index)) => self.plan.site(stepper.world.tokens[index].pc),
            Some(&Mover::Dispatch(machine, _)) => program.states[program.machines[machine].root].site,
            _ => program.objects[Program::ROOT].site,
        }
    }
}

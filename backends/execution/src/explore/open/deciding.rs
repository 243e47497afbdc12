//! Searches until each case has a witness, or it is known how much the lack of one proves.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pipeline_ir::code::Fault;
use pipeline_ir::*;
use pipeline_search::{
    Bound, Bounds, End, Found, Lasso, Model, Obligation, Observer, Options, Progress, StateIndex, search,
};

use super::super::{Circles, Reduction};
use super::moves::MOST_STARTS;
use super::searching::{Flag, Method, Space};
use super::telling::GRAIN_WORDS;
use super::{Condition, Open, Position, Property};
use crate::world::Time;

/// Unless a number of states is given, a search gives up here if something has grown large.
const MOST_STATES_WHILE_GROWING: usize = 1 << 21;
/// Cases that look at different things share a search up to here.
const MOST_STATES_TOGETHER: usize = 1 << 14;
/// A case that has met a fault is searched again up to here, since other inputs may lead past that to a witness.
const MOST_STATES_PAST_A_FAULT: usize = 1 << 17;

/// What was found out about one case.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub states: usize,
    /// For `Teller::follow`.
    pub witness: Option<Vec<u32>>,
    pub lasso: Option<Lasso>,
    /// What kept a run from being followed or the property from being tested, each with the run before it.
    pub faults: Vec<(Fault, Option<Vec<u32>>)>,
    pub gap: Option<Gap>,
    /// The states that the property tests and that were never active.
    pub inactive: Vec<StateId>,
    /// Whether it has a trigger that never held.
    pub is_untriggered: bool,
}

/// Why some runs were not searched.
#[derive(Clone, Debug)]
pub enum Gap {
    /// With no bound, the search gave up by itself. With it goes the attribute that took the most values.
    Bound(Option<Bound>, Option<Site>),
    /// The environment was held back, since too many items waited at this part.
    Queue(ObjectId),
    /// Only some values of this attribute were tried.
    Sampled(Site),
    /// The attributes without a value have too many combinations.
    Starts,
    /// The model can tell any two instants apart, and the environment acted only at some.
    Clock,
}

struct Listener<'l, 'a> {
    space: &'l Space<'a>,
    progress: &'l mut dyn FnMut(Progress),
    gives_up_on_growth: bool,
    open_goals: usize,
    heard: Heard,
}

#[derive(Default)]
struct Heard {
    /// For each flag the states that have it, in order. Of most, only the first is kept.
    states: BTreeMap<u32, Vec<StateIndex>>,
    /// For each state, how many of its successors are the subject's own doing.
    moves: Vec<u32>,
}

impl Heard {
    fn all(&self, flag: Flag, number: usize) -> &[StateIndex] {
        self.states.get(&flag.with(number)).map_or(&[], Vec::as_slice)
    }

    fn first(&self, flag: Flag, number: usize) -> Option<StateIndex> {
        self.all(flag, number).first().copied()
    }

    fn has(&self, state: StateIndex, flag: Flag, number: usize) -> bool {
        self.all(flag, number).binary_search(&state).is_ok()
    }

    fn numbers(&self, flag: Flag) -> impl Iterator<Item = usize> {
        self.states.keys().map(|&code| Flag::of(code)).filter(move |it| it.0 == flag).map(|it| it.1)
    }
}

impl Observer for Listener<'_, '_> {
    fn flagged(&mut self, state: StateIndex, code: u32) -> ControlFlow<()> {
        use Flag::*;
        let (flag, number) = Flag::of(code);
        let keeps_all = match flag {
            Moves => {
                self.heard.moves.push(number as u32);
                return ControlFlow::Continue(());
            }
            Large if !self.gives_up_on_growth || state.index() < MOST_STATES_WHILE_GROWING => {
                return ControlFlow::Continue(());
            }
            Reduced | Triggered | Fair => true,
            Holds | Undefined | Fails | HeldBack | Sampled => self.space.is_live,
            Tested | LacksValue | Active | TooCoarse | Large | Cancelled => false,
        };
        if keeps_all || !self.space.is_heard[code as usize].swap(true, Relaxed) {
            self.heard.states.entry(code).or_default().push(state);
            self.open_goals -= usize::from(flag == Holds && !keeps_all);
        }
        if self.open_goals == 0 || matches!(flag, TooCoarse | Large | Cancelled) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    fn progress(&mut self, progress: Progress) {
        (self.progress)(progress);
    }
}

impl Open<'_> {
    /// `cases` are positions among those of the subject.
    pub fn decide(
        &self,
        cases: &[usize],
        reduction: Reduction,
        bounds: Bounds,
        is_cancelled: &AtomicBool,
        progress: &mut dyn FnMut(Progress),
    ) -> Vec<Answer> {
        let (mut answers, reduces) = (BTreeMap::new(), reduction == Reduction::PartialOrder);
        let (live, others): (Vec<_>, Vec<_>) =
            cases.iter().partition(|&&case| self.properties[case].case.liveness.is_some());
        // The last is searched first.
        let mut groups = vec![(live, Method::default()), (others, Method { reduces, feeds_one: true, grain: 0 })];
        while let Some((group, method)) = groups.pop() {
            if group.is_empty() {
                continue;
            }
            let space = Space::new(self, &group, None, method, is_cancelled);
            let is_trial = space.reduces && self.by_view(&group).len() > 1;
            let has_failed = |case| answers.get(case).is_some_and(|answer: &Answer| !answer.faults.is_empty());
            let is_last_try = !method.feeds_one && space.reduces && group.iter().all(has_failed);
            let own_bound =
                is_trial.then_some(MOST_STATES_TOGETHER).or(is_last_try.then_some(MOST_STATES_PAST_A_FAULT));
            let max_states = bounds.max_states.into_iter().chain(own_bound).min();
            let (found, heard) = space.search(Bounds { max_states, ..bounds }, progress);
            let searched = Searched { space: &space, found: &found, heard: &heard };
            let mut open = Vec::new();
            for (goal, &case) in group.iter().enumerate() {
                let mut answer = searched.answer(goal);
                if answer.witness.is_none() {
                    open.push(case);
                    answer.faults.extend(answers.remove(&case).into_iter().flat_map(|earlier| earlier.faults));
                }
                answers.insert(case, answer);
            }
            if let Some(grain) = searched.finer_grain() {
                groups.push((open, Method { grain, ..method }));
            } else if is_trial && (found.end != End::Exhausted || heard.numbers(Flag::HeldBack).next().is_some()) {
                groups.extend(self.by_view(&open).into_iter().rev().map(|group| (group, method)));
            } else if searched.may_hide_moves() {
                groups.push((open, Method { reduces: false, ..method }));
            } else if !open.is_empty() && searched.may_need_feeding() {
                groups.push((open, Method { feeds_one: false, ..method }));
            }
        }
        cases.iter().map(|case| answers.remove(case).unwrap_or_default()).collect()
    }

    /// Groups the cases that look at the same machines and attributes, those that look at the fewest first. The less a
    /// search must see, the fewer orders it tries, and the sooner it empties a queue.
    fn by_view(&self, cases: &[usize]) -> Vec<Vec<usize>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for &case in cases {
            let Property { case: Case { condition, .. }, condition: Condition { machines, .. }, .. } =
                &self.properties[case];
            let (machines, slots) = (BTreeSet::from_iter(machines), self.plan.program.slots_read(condition));
            groups.entry((machines.len() + slots.len(), machines, slots)).or_default().push(case);
        }
        groups.into_values().collect()
    }

    /// Whether the condition of a case can come true, once a run stands at `from`.
    pub fn reach_from(&self, case: usize, from: &Position, bounds: Bounds, is_cancelled: &AtomicBool) -> Answer {
        let mut method = Method::default();
        loop {
            let space = Space::new(self, &[case], Some(&from.0), method, is_cancelled);
            let (found, heard) = space.search(bounds, &mut |_| {});
            let searched = Searched { space: &space, found: &found, heard: &heard };
            match searched.finer_grain() {
                Some(grain) => method.grain = grain,
                None => return searched.answer(0),
            }
        }
    }
}

impl Space<'_> {
    fn search(&self, bounds: Bounds, progress: &mut dyn FnMut(Progress)) -> (Found, Heard) {
        let (gives_up_on_growth, open_goals) = (bounds.max_states.is_none(), self.goals.len());
        let mut listener = Listener { space: self, progress, gives_up_on_growth, open_goals, heard: Heard::default() };
        (search(self, Options { bounds, keep_edges: self.reduces || self.is_live }, &mut listener), listener.heard)
    }
}

struct Searched<'s, 'a> {
    space: &'s Space<'a>,
    found: &'s Found,
    heard: &'s Heard,
}

impl Searched<'_, '_> {
    fn finer_grain(&self) -> Option<Time> {
        let (state, mut worker) = (self.heard.first(Flag::TooCoarse, 0)?, self.space.worker());
        self.space.load(&mut worker, self.found.state(state));
        Some(self.space.grain_for(&worker.player.stepper.world))
    }

    fn may_hide_moves(&self) -> bool {
        self.space.reduces
            && self.found.end == End::Exhausted
            && Circles::new(self.found, self.heard.all(Flag::Reduced, 0)).ignores_moves
    }

    /// Whether a subsystem that is not fed may hold up the others, by failing or by keeping time from passing.
    fn may_need_feeding(&self) -> bool {
        let is_apart = !self.space.subsystems.is_empty() && self.found.end == End::Exhausted;
        is_apart && (self.heard.numbers(Flag::Fails).next().is_some() || self.can_rest().contains(&false))
    }

    fn witness(&self, run: &[StateIndex]) -> Vec<u32> {
        (0..GRAIN_WORDS)
            .map(|word| (self.space.grain >> (32 * word)) as u32)
            .chain(self.space.choices(self.found, run))
            .collect()
    }

    fn answer(&self, goal: usize) -> Answer {
        let (property, heard, states) = (self.space.goals[goal], self.heard, self.found.states());
        match property.case.liveness.as_ref().filter(|_| self.space.is_live) {
            Some(_) if heard.first(Flag::TooCoarse, 0).is_some() => {}
            Some(liveness) => {
                if let Some((run, lasso)) = self.lasso(goal, liveness) {
                    return Answer {
                        states,
                        witness: Some(self.witness(&run)),
                        lasso: Some(lasso),
                        ..Answer::default()
                    };
                }
            }
            None => {
                if let Some(state) = heard.first(Flag::Holds, goal) {
                    let witness = Some(self.witness(&self.found.path(state)));
                    return Answer { states: state.index() + 1, witness, ..Answer::default() };
                }
            }
        }
        let gap = self.gap(goal);
        let is_never_tested = heard.first(Flag::Tested, goal).is_none() && self.found.end == End::Exhausted;
        let untestable =
            heard.first(Flag::Undefined, goal).or(heard.first(Flag::LacksValue, goal).filter(|_| is_never_tested));
        let of_goal =
            untestable.and_then(|state| Some((self.space.fault_of_goal(self.found.state(state), goal)?, Some(state))));
        let of_runs = [0, 1].into_iter().flat_map(|kind| {
            let places = [None].into_iter().chain(heard.first(Flag::Fails, kind).map(Some));
            places.filter_map(move |state| Some((self.fault_after(state, kind == 1)?, state)))
        });
        let with_run =
            |(fault, state): (Fault, Option<StateIndex>)| (fault, state.map(|it| self.witness(&self.found.path(it))));
        Answer {
            states,
            faults: of_runs.chain(of_goal).map(with_run).collect(),
            gap,
            inactive: property
                .states
                .iter()
                .copied()
                .filter(|it| heard.first(Flag::Active, it.index()).is_none())
                .collect(),
            is_untriggered: property.trigger.is_some() && heard.first(Flag::Triggered, goal).is_none(),
            ..Answer::default()
        }
    }

    fn fault_after(&self, state: Option<StateIndex>, is_limit: bool) -> Option<Fault> {
        let (mut found, state) = (None, state.map(|state| self.found.state(state)));
        _ = self.space.alternatives(&mut self.space.worker(), state, &mut |_, _, _, made| {
            found = made.err().filter(|fault| fault.is_limit() == is_limit).map(|fault| *fault);
            if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        found
    }

    fn gap(&self, goal: usize) -> Option<Gap> {
        let open = self.space.open;
        let bound = match self.found.end {
            End::Bounded(bound) => Some(Some(bound)),
            End::Stopped => Some(self.heard.first(Flag::Cancelled, 0).map(|_| Bound::Interrupt)),
            End::Exhausted => None,
        };
        let reads_clock = self.space.reads_clock() && !open.is_closed();
        let sampled = |number: usize| open.offers.get(number)?.sampled;
        match bound {
            Some(None) if reads_clock => Some(Gap::Clock),
            Some(bound) => Some(Gap::Bound(bound, self.widest_attribute())),
            None => (self
                .heard
                .numbers(Flag::Sampled)
                .find_map(sampled)
                .or(self.space.goals[goal].sampled)
                .map(Gap::Sampled))
            .or(self.heard.numbers(Flag::HeldBack).next().map(|part| Gap::Queue(ObjectId::from_index(part))))
            .or((open.combinations() > MOST_STARTS).then_some(Gap::Starts))
            .or(reads_clock.then_some(Gap::Clock)),
        }
    }

    /// The attribute that takes the most values in a sample of the states, if those are many.
    fn widest_attribute(&self) -> Option<Site> {
        let (space, mut worker) = (self.space, self.space.worker());
        let mut values = vec![HashSet::new(); space.layout.slots.len()];
        for state in (0..self.found.states()).step_by(self.found.states() / 1024 + 1) {
            space.load(&mut worker, self.found.state(StateIndex(state as u32)));
            let world = &worker.player.stepper.world;
            space
                .layout
                .slots
                .iter()
                .zip(&mut values)
                .for_each(|(slot, seen)| _ = seen.insert(world.values[slot.index()].clone()));
        }
        let (plan, counted) = (&space.open.plan, space.layout.slots.iter().zip(&values).filter(|it| it.1.len() > 16));
        let named = counted
            .map(|(&slot, seen)| (plan.program.slots[slot].site, seen.len()))
            .filter(|it| !plan.sources.name(it.0).is_empty());
        named.max_by_key(|it| it.1).map(|it| it.0)
    }

    fn lasso(&self, goal: usize, liveness: &Liveness<Expression>) -> Option<(Vec<StateIndex>, Lasso)> {
        let (heard, can_rest) = (self.heard, self.can_rest());
        let unfinished = [Flag::Fails, Flag::HeldBack, Flag::Sampled, Flag::Cancelled].into_iter();
        let unfinished: Vec<_> =
            unfinished.flat_map(|flag| heard.numbers(flag).map(move |number| (flag, number))).collect();
        let obligation = Obligation {
            is_incurred: &|state| match liveness {
                Liveness::Inevitably => self.found.is_initial(state),
                Liveness::After(_) => heard.has(state, Flag::Triggered, goal),
                Liveness::AlwaysPossible => true,
            },
            is_met: &|state| heard.has(state, Flag::Holds, goal) || heard.has(state, Flag::Undefined, goal),
            is_fair: &|state| heard.has(state, Flag::Fair, 0) || !can_rest[state.index()],
            is_open: &|state| unfinished.iter().any(|&(flag, number)| heard.has(state, flag, number)),
        };
        match liveness {
            Liveness::AlwaysPossible => self.found.forfeiting(&obligation),
            Liveness::Inevitably | Liveness::After(_) => self.found.neglecting(&obligation),
        }
    }

    /// For each state, whether the subject's own moves may lead from it to one where time can pass. Otherwise it spins
    /// for as long as the environment is silent, and that is a fair run.
    fn can_rest(&self) -> Vec<bool> {
        let (graph, moves) = (self.found.graph(), &self.heard.moves);
        let own = |state: usize| graph.successors(StateIndex(state as u32)).iter().take(moves[state] as usize);
        let mut edges: Vec<_> =
            (0..graph.expanded()).flat_map(|from| own(from).map(move |to| (to.0, from as u32))).collect();
        edges.sort_unstable();
        let may_fail =
            |state: usize| [0, 1].iter().any(|&kind| self.heard.has(StateIndex(state as u32), Flag::Fails, kind));
        let mut can_rest: Vec<_> =
            (0..self.found.states()).map(|it| it >= graph.expanded() || moves[it] == 0 || may_fail(it)).collect();
        let mut waiting: Vec<_> = (0..can_rest.len() as u32).filter(|&state| can_rest[state as usize]).collect();
        while let Some(state) = waiting.pop() {
            let before = edges[edges.partition_point(|it| it.0 < state)..].iter().take_while(|it| it.0 == state);
            waiting
                .extend(before.map(|it| it.1).filter(|&from| !std::mem::replace(&mut can_rest[from as usize], true)));
        }
        can_rest
    }
}

//! The search on toy graphs.

use std::ops::ControlFlow;

use crate::*;

/// Numbers, from 0, with the edges that a function gives. Flags `goal`.
struct Numbers<F> {
    edges: F,
    goal: Option<u32>,
    width: Option<usize>,
}

impl<F: Fn(u32) -> Vec<u32> + Sync> Model for Numbers<F> {
    type Worker = ();

    fn worker(&self) {}

    fn width(&self) -> Option<usize> {
        self.width
    }

    fn initial(&self, (): &mut (), out: &mut Successors) {
        out.push(&[0; 4]);
    }

    fn successors(&self, (): &mut (), state: &[u8], out: &mut Successors) {
        if Some(number(state)) == self.goal {
            out.flag(7);
        }
        (self.edges)(number(state)).into_iter().for_each(|next| out.push(&next.to_le_bytes()));
    }
}

fn number(state: &[u8]) -> u32 {
    u32::from_le_bytes(state.try_into().unwrap())
}

#[derive(Default)]
struct FirstFlag(Option<StateIndex>);

impl Observer for FirstFlag {
    fn flagged(&mut self, state: StateIndex, _: u32) -> ControlFlow<()> {
        self.0 = Some(state);
        ControlFlow::Break(())
    }
}

fn doubling(goal: Option<u32>, width: Option<usize>) -> impl Model {
    Numbers { edges: |n| vec![(n + 1) % 50_000, n * 2 % 50_000], goal, width }
}

#[test]
fn states_are_numbered_alike_on_any_number_of_threads() {
    let order = |threads, width| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let found = pool.install(|| search(&doubling(None, width), Options::default(), &mut FirstFlag::default()));
        assert_eq!((found.end, found.states()), (End::Exhausted, 50_000));
        (0..50_000).map(|index| number(found.state(StateIndex(index)))).collect::<Vec<_>>()
    };
    assert_eq!(order(1, Some(4)), order(4, None));
}

#[test]
fn a_witness_is_shortest() {
    let (model, mut goal) = (doubling(Some(10), Some(4)), FirstFlag::default());
    let found = search(&model, Options::default(), &mut goal);
    let path: Vec<_> = found.path(goal.0.unwrap()).into_iter().map(|state| number(found.state(state))).collect();
    assert_eq!((found.end, path), (End::Stopped, vec![0, 1, 2, 4, 5, 10]));
    assert_eq!(found.choices(&model, goal.0.unwrap()), [0, 0, 0, 1, 0, 1]);
}

#[test]
fn running_ahead_along_one_run_stores_each_state_and_edge_once() {
    for (length, back_to) in [(1, 0), (40, 39), (5_000, 0), (5_000, 4_990)] {
        let edges = |n: u32| {
            [n, if n + 1 < length { n + 1 } else { back_to }].into_iter().chain((n == 3_000).then_some(7)).collect()
        };
        let model = Numbers { edges, goal: None, width: Some(4) };
        let found = search(&model, Options { keep_edges: true, ..Options::default() }, &mut FirstFlag(None));
        assert_eq!(
            (found.end, found.states(), found.graph().expanded()),
            (End::Exhausted, length as usize, length as usize)
        );
        for n in 0..length {
            assert_eq!(found.graph().successors(StateIndex(n)).iter().map(|it| it.0).collect::<Vec<_>>(), edges(n));
        }
    }
}

#[test]
fn a_search_ends_before_it_outgrows_its_memory() {
    for most in [100_000, 300_000, 1_000_000, 3_000_000] {
        let model = Numbers { edges: |n| vec![n + 1, n + 100], goal: None, width: Some(4) };
        let bounds = Bounds { max_memory: Some(most), ..Bounds::default() };
        let found = search(&model, Options { bounds, keep_edges: false }, &mut FirstFlag(None));
        assert!(
            found.end == End::Bounded(Bound::Memory) && (most / 4..=most + most / 50).contains(&found.memory()),
            "{}",
            found.memory()
        );
    }
}

#[test]
fn a_bound_is_reported_only_if_it_cuts_something_off() {
    let end = |bounds| search(&doubling(None, None), Options { bounds, keep_edges: false }, &mut FirstFlag(None)).end;
    assert_eq!(end(Bounds { max_states: Some(49_999), ..Bounds::default() }), End::Bounded(Bound::States));
    assert_eq!(end(Bounds { max_states: Some(50_000), ..Bounds::default() }), End::Exhausted);
    assert_eq!(end(Bounds { max_memory: Some(10_000), ..Bounds::default() }), End::Bounded(Bound::Memory));
    assert_eq!(
        end(Bounds { deadline: Some(std::time::Instant::now()), ..Bounds::default() }),
        End::Bounded(Bound::Time)
    );
}

#[test]
fn components_come_after_those_they_lead_to() {
    let edges = [vec![1], vec![0, 2], vec![3], vec![4], vec![2]];
    let model = Numbers { edges: |n: u32| edges[n as usize].clone(), goal: None, width: None };
    let found = search(&model, Options { keep_edges: true, ..Options::default() }, &mut FirstFlag(None));
    let mut components = Vec::new();
    found.graph().components(|members, leaves| components.push((members.iter().map(|it| it.0).collect(), leaves)));
    assert_eq!(components, [(vec![2, 3, 4], false), (vec![0, 1], true)]);
    assert_eq!(found.graph().cycle(StateIndex(2)), Some([3, 4, 2].map(StateIndex).to_vec()));
}

/// Both kinds of lasso against their definitions as fixpoints, on every small graph that a seeded sequence gives.
#[test]
fn lassos_exist_where_the_fixpoints_say() {
    let mut seed = 1_u64;
    let mut below = |bound: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) as usize % bound
    };
    let mut lassos = [0; 2];
    for _ in 0..3000 {
        let size = 1 + below(9);
        let edges: Vec<Vec<_>> = (0..size).map(|_| (0..below(4)).map(|_| below(size) as u32).collect()).collect();
        let [incurred, met, open] = [2, 4, 9].map(|odds| (0..size).map(|_| below(odds) == 0).collect::<Vec<_>>());
        let model = Numbers { edges: |n: u32| edges[n as usize].clone(), goal: None, width: None };
        let found = search(&model, Options { keep_edges: true, ..Options::default() }, &mut FirstFlag(None));
        let node = |state| number(found.state(state)) as usize;
        let obligation = Obligation {
            is_incurred: &|state| incurred[node(state)],
            is_met: &|state| met[node(state)],
            is_fair: &|_| true,
            is_open: &|state| open[node(state)],
        };
        let (mut avoids, mut may_meet) = (vec![true; size], vec![false; size]);
        for node in (0..size).cycle().take(size * size) {
            let leads_to = |set: &[bool]| edges[node].iter().any(|next| set[*next as usize]);
            avoids[node] = !met[node] && (leads_to(&avoids) || edges[node].is_empty() && !open[node]);
            may_meet[node] = met[node] || open[node] || leads_to(&may_meet);
        }
        let hopeless = may_meet.iter().map(|may| !may).collect();
        let kinds = [(found.neglecting(&obligation), avoids), (found.forfeiting(&obligation), hopeless)];
        for (count, (lasso, failing)) in lassos.iter_mut().zip(kinds) {
            let mut states = (0..found.states() as u32).map(StateIndex);
            let first = states.find(|state| incurred[node(*state)] && failing[node(*state)]);
            assert_eq!(lasso.as_ref().map(|(run, lasso)| run[lasso.since]), first, "{edges:?}");
            let Some((run, Lasso { since, loops_to })) = lasso else { continue };
            assert!(run.windows(2).all(|pair| found.graph().successors(pair[0]).contains(&pair[1])));
            assert!(run[since..].iter().all(|state| !met[node(*state)]) && run.last() == Some(&run[loops_to]));
            assert!(loops_to + 1 < run.len() || edges[node(run[loops_to])].is_empty());
            *count += 1;
        }
    }
    assert!(lassos.iter().all(|count| *count > 500), "{lassos:?}");
}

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

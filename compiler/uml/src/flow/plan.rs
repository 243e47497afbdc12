//! Decides, for each node of one scope, whether it is plain or queued.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::graph::Remark;
use super::occasions::{Occasion, Occasions, Shape};
use super::order::Order;
use super::{Analysis, Graph};
use crate::Rules;
use crate::model::{Bounds, End, Kind, Role};

/// Why the plain form of a node would be wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    /// A pin may get more values than it takes.
    Count,
    /// A pin may get fewer values than it needs.
    Lack,
    /// Its inputs exclude each other, or one comes only after it has run.
    Never,
    /// Its inputs come on different occasions.
    Shape,
}

impl Cause {
    pub(super) fn warning(self, rules: Rules) -> Option<&'static str> {
        match (self, rules) {
            (Self::Never, _) => Some(
                "in UML it waits for all its incoming edges, which cannot all deliver; in SysML it follows whichever does",
            ),
            (_, Rules::All) => None,
            (Self::Count, _) => Some(
                "in UML it fires once for each token, and in SysML once for all; `--rules all` keeps the UML meaning",
            ),
            (Self::Lack | Self::Shape, _) => {
                Some("in UML it fires only if all its inputs come; `--rules all` keeps that meaning")
            }
        }
    }
}

/// What travels on an edge.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Flow {
    /// `None` out of a queued node.
    pub occasion: Option<Occasion>,
    /// The values, or the one control token, of each offer.
    pub offer: Bounds,
    /// The tokens in a whole run of the scope.
    pub total: Bounds,
}

#[derive(Default)]
pub(crate) struct Plan {
    pub order: Order,
    pub occasions: Occasions,
    pub flows: HashMap<usize, Flow>,
    /// The plain nodes, each with its occasion.
    pub plain: HashMap<usize, Occasion>,
    /// How often each node may fire in a run of the scope.
    pub firings: HashMap<usize, Bounds>,
    /// For each node and pin, how many values it holds in one firing.
    pub pins: HashMap<usize, Vec<Bounds>>,
    /// The edges that need no succession, since their source comes before their target anyway.
    pub implied: HashSet<usize>,
    /// Successions for which there is no edge.
    pub orderings: Vec<(usize, usize)>,
    /// The queued nodes that fire in turns, since they feed each other.
    pub groups: Vec<Vec<usize>>,
    /// The edges into final nodes that may cut other tokens off.
    pub cutting: HashSet<usize>,
    /// The plans of the structured nodes and handler bodies in this scope.
    pub inner: BTreeMap<usize, Rc<Plan>>,
    pub(super) outputs: HashMap<usize, Bounds>,
    pub(super) causes: Vec<(usize, Cause)>,
    pub(super) remarks: Vec<Remark>,
}

impl Plan {
    pub(crate) fn is_queued(&self, node: usize) -> bool {
        !self.plain.contains_key(&node)
    }

    /// Whether an edge makes exactly one offer in each run of the scope.
    pub(crate) fn is_sure(&self, edge: usize) -> bool {
        self.flows[&edge].occasion == Some(Occasion::START)
    }

    pub(crate) fn runs_once(&self, node: usize) -> bool {
        self.plain.get(&node) == Some(&Occasion::START)
    }

    /// How many values a parameter, or a pin of the structured node, ends up with.
    pub(crate) fn output(&self, index: usize) -> Bounds {
        self.outputs.get(&index).copied().unwrap_or(Bounds::NONE)
    }

    /// This plan and all those within it.
    pub(crate) fn all(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.inner.values().flat_map(|inner| inner.all())).collect()
    }
}

pub(super) struct Planner<'a> {
    pub analysis: &'a Analysis<'a>,
    pub graph: &'a Graph,
    known: HashMap<(Option<usize>, Vec<Bounds>), Rc<Plan>>,
}

/// A merge whose tokens overlap leads to a node that cannot take them so. It must be queued, and the plan made again.
struct Overlapping(usize);

impl<'a> Planner<'a> {
    pub(super) fn new(analysis: &'a Analysis<'a>, graph: &'a Graph) -> Self {
        Self { analysis, graph, known: HashMap::default() }
    }

    /// `inputs` holds the number of values in each parameter, or each pin of the structured node.
    pub(super) fn scope(&mut self, scope: Option<usize>, inputs: &[Bounds]) -> Rc<Plan> {
        let key = (scope, inputs.to_vec());
        if let Some(plan) = self.known.get(&key) {
            return plan.clone();
        }
        let members = self.graph.members.get(&scope).map_or(&[][..], Vec::as_slice);
        let mut plan = Plan { order: Order::new(self.graph, members), ..Plan::default() };
        let mut queued = HashSet::default();
        while let Err(Overlapping(merge)) = self.components(&mut plan, inputs, &queued) {
            queued.insert(merge);
            plan = Plan { order: plan.order, ..Plan::default() };
        }
        self.finish(&mut plan);
        self.known.entry(key).or_insert(Rc::new(plan)).clone()
    }

    fn components(&mut self, plan: &mut Plan, inputs: &[Bounds], queued: &HashSet<usize>) -> Result<(), Overlapping> {
        let graph = self.graph;
        for component in plan.order.components.clone() {
            let entering =
                || component.iter().flat_map(|&node| &graph.incoming[node]).filter_map(|edge| plan.flows.get(edge));
            let follows_queue = entering().any(|flow| flow.occasion.is_none());
            let overlap = entering().find_map(|flow| plan.occasions.overlap(flow.occasion?));
            let first = component[0];
            let is_cyclic = plan.order.is_cyclic(first);
            let is_end = graph.kind(first).is_sink() || graph.is_silent(first);
            if let Some(merge) =
                overlap.filter(|_| graph.is_exact && !is_end && (is_cyclic || !self.takes_overlap(plan, first)))
            {
                return Err(Overlapping(merge));
            }
            let mut cause = None;
            if !follows_queue && !queued.contains(&first) {
                for &node in &component {
                    let found = self.plain(plan, node, inputs);
                    plan.causes.extend(found.map(|cause| (node, cause)));
                    cause = cause.or(found);
                }
                if is_cyclic && !self.close_loop(plan, &component) && cause.is_none() {
                    plan.causes.push((first, Cause::Shape));
                    cause = Some(Cause::Shape);
                }
                if cause.is_none() || !graph.is_exact {
                    continue;
                }
            } else if !follows_queue {
                plan.causes.push((first, Cause::Shape));
            }
            component.iter().for_each(|&node| self.queue(plan, node));
        }
        Ok(())
    }

    /// Whether a node is right as it is when it is performed for several tokens at once.
    fn takes_overlap(&self, plan: &Plan, node: usize) -> bool {
        let graph = self.graph;
        let kind = graph.kind(node);
        let gives_values =
            graph.outgoing[node].iter().any(|&edge| graph.carries[edge] && !graph.is_silent(graph.target(edge)));
        let is_one_move = matches!(kind, Kind::Value(_) | Kind::Create(_) | Kind::Fork | Kind::Opaque(_));
        let follows_event =
            || plan.order.nodes().any(|other| graph.kind(other).accepts() && plan.order.reaches(other, node));
        let has_results = graph.outgoing[node].iter().any(|&edge| graph.carries[edge]);
        let is_plain_call = matches!(kind, Kind::Call(_) | Kind::Structured) && !has_results;
        let has_one_way_in =
            graph.incoming[node].len() == 1 && !graph.nodes[node].pins.iter().any(|pin| pin.role.is_input());
        has_one_way_in && !gives_values && (is_one_move || (is_plain_call && follows_event()))
    }

    /// Plans a node as plain, and says what is wrong with that.
    fn plain(&mut self, plan: &mut Plan, node: usize, inputs: &[Bounds]) -> Option<Cause> {
        let graph = self.graph;
        let kind = graph.kind(node);
        let incoming = graph.incoming[node]
            .iter()
            .copied()
            .filter(|&edge| graph.is_exact || *graph.kind(graph.source(edge)) != Kind::Store);
        let (back, forward): (Vec<usize>, Vec<usize>) =
            incoming.partition(|&edge| plan.order.goes_back(graph.source(edge), node));
        let occasions: Vec<Occasion> = forward.iter().filter_map(|edge| plan.flows[edge].occasion).collect();
        let offers = |plan: &Plan| {
            let primary = forward.iter().filter(|&&edge| graph.inlet(edge).is_none());
            let has_values = primary.clone().any(|&edge| graph.carries[edge]);
            let of_values =
                |&edge: &usize| if graph.carries[edge] == has_values { plan.flows[&edge].offer } else { Bounds::NONE };
            primary.map(of_values).collect::<Vec<_>>()
        };
        let mut cause = None;
        let (occasion, offer) = match kind {
            Kind::Input(index) => (Occasion::START, inputs[*index]),
            Kind::Initial => (Occasion::START, Bounds::ONE),
            Kind::Buffer | Kind::Store => {
                cause = Some(Cause::Shape);
                (Occasion::START, Bounds::ONE)
            }
            _ if kind.is_sink() => (Occasion::START, Bounds::NONE),
            Kind::Merge => {
                let mut offer = offers(plan).into_iter().reduce(Bounds::or).unwrap_or(Bounds::ONE);
                let is_exclusive = plan.occasions.all_exclude(&occasions);
                let shared = plan.occasions.shared(&occasions);
                let carries = graph.outgoing[node].iter().any(|&edge| graph.carries[edge]);
                if !is_exclusive && (carries || plan.order.is_cyclic(node)) || occasions.is_empty() {
                    cause = Some(if carries && !occasions.is_empty() { Cause::Count } else { Cause::Shape })
                        .filter(|_| graph.is_exact || !graph.is_silent(node));
                }
                let occasion = match (is_exclusive, back.is_empty()) {
                    (_, false) => plan.occasions.add(shared, Shape::Pass { merge: node }),
                    (true, true) if occasions.is_empty() => Occasion::START,
                    (true, true) => plan.occasions.either(&occasions),
                    (false, true) => plan.occasions.add(shared, Shape::Overlap { merge: node }),
                };
                if !back.is_empty() && carries {
                    offer = offer.or(Bounds::ONE);
                }
                (occasion, offer)
            }
            _ => {
                let occasion = self.synchronize(plan, node, &forward).unwrap_or_else(|(occasion, found)| {
                    cause = Some(found);
                    occasion
                });
                let waits = !kind.is_action() && !matches!(kind, Kind::Fork | Kind::Join | Kind::Decision { .. });
                if !back.is_empty() {
                    cause = Some(if back.iter().all(|&edge| graph.inlet(edge).is_none()) && kind.is_action() {
                        Cause::Never
                    } else {
                        Cause::Shape
                    });
                } else if waits || (forward.is_empty() && !kind.is_action()) {
                    cause = Some(Cause::Shape);
                }
                let offer = offers(plan).into_iter().reduce(Bounds::plus).unwrap_or(Bounds::ONE);
                let carries = graph.outgoing[node].iter().any(|&edge| graph.carries[edge]);
                let offer = if carries { offer } else { Bounds::ONE };
                let decides_on_values = matches!(kind, Kind::Decision { .. })
                    && graph.edge_into(End::node(node)).is_some_and(|edge| graph.carries[edge]);
                if decides_on_values && offer != Bounds::ONE {
                    cause = cause.or(Some(if offer.is_many() { Cause::Count } else { Cause::Lack }));
                }
                (occasion, offer)
            }
        };
        let mut pins: Vec<Bounds> = graph.nodes[node].pins.iter().map(|pin| pin.slot.bounds).collect();
        for (index, pin) in graph.nodes[node].pins.iter().enumerate().filter(|(_, pin)| pin.role.is_input()) {
            let arriving = graph
                .edge_into(End::pin(node, index))
                .map(|edge| plan.flows.get(&edge).map_or(pin.slot.bounds, |flow| flow.offer));
            let arriving = arriving.unwrap_or(if pin.value.is_some() { Bounds::ONE } else { Bounds::NONE });
            if arriving.within(pin.slot.bounds) {
                pins[index] = arriving;
            } else {
                cause = cause.or(Some(if arriving.upper > pin.slot.bounds.upper { Cause::Count } else { Cause::Lack }));
            }
        }
        plan.plain.insert(node, occasion);
        let firings = plan.occasions.count(occasion);
        plan.firings.insert(node, firings);
        self.results(plan, node, pins);
        let ways = graph.outgoing[node].len()
            + usize::from(matches!(kind, Kind::Decision { .. }) && !graph.is_exhaustive(node));
        for &edge in &graph.outgoing[node] {
            let is_branch = matches!(kind, Kind::Decision { .. });
            let occasion =
                if is_branch { plan.occasions.add(occasion, Shape::Branch { decision: node, ways }) } else { occasion };
            let offer = graph.edges[edge]
                .source
                .pin
                .map_or(if kind.is_action() { Bounds::ONE } else { offer }, |pin| plan.pins[&node][pin]);
            let mut total = offer.times(plan.occasions.count(occasion));
            if matches!(plan.occasions.shape(occasion), Shape::Overlap { merge } if *merge == node) {
                total = forward.iter().map(|edge| plan.flows[edge].total).fold(Bounds::NONE, Bounds::plus);
            }
            plan.flows.insert(edge, Flow { occasion: Some(occasion), offer, total });
        }
        cause
    }

    /// The occasion on which a node has all its inputs, or its best guess with the reason why there is none.
    fn synchronize(&self, plan: &mut Plan, node: usize, edges: &[usize]) -> Result<Occasion, (Occasion, Cause)> {
        let graph = self.graph;
        let occasion_of = |plan: &Plan, edge: usize| plan.flows[&edge].occasion.unwrap_or(Occasion::START);
        let deepest = |wanted: &dyn Fn(usize) -> bool| {
            edges
                .iter()
                .copied()
                .filter(|&edge| wanted(edge))
                .map(|edge| occasion_of(plan, edge))
                .max_by_key(|&each| plan.occasions.depth(each))
        };
        let required = deepest(&|edge| graph.is_required(edge));
        let starts = |edge| graph.inlet(edge).is_none_or(|pin| pin.role != Role::Entering);
        let occasion = required.or_else(|| deepest(&starts)).unwrap_or(Occasion::START);
        let (mut implied, mut orderings) = (Vec::new(), Vec::new());
        for &edge in edges {
            let other = occasion_of(plan, edge);
            if other == occasion {
                continue;
            }
            // A token that came before the branch was chosen waits for it. In a loop it might wait for a later pass.
            let is_once = !plan.occasions.repeats(occasion) && !plan.occasions.repeats(other);
            let opener =
                plan.occasions.opener(other, occasion).filter(|_| is_once && (required.is_some() || !starts(edge)));
            let origin = graph.source(graph.before_forks(edge));
            let is_constant = graph.incoming[origin].is_empty()
                && matches!(graph.kind(origin), Kind::Value(_) | Kind::ReadSelf | Kind::Create(_));
            match opener {
                Some(_) if matches!(graph.kind(origin), Kind::Input(_) | Kind::Initial) => {}
                Some(opener) if plan.order.reaches(origin, opener) => {}
                Some(opener) if is_constant && *graph.kind(opener) != Kind::Merge => orderings.push((origin, opener)),
                _ if plan.occasions.exclude(other, occasion)
                    && graph.is_required(edge)
                    && graph.kind(node).is_action() =>
                {
                    let all: Vec<_> = edges.iter().map(|&edge| occasion_of(plan, edge)).collect();
                    return Err((plan.occasions.either(&all), Cause::Never));
                }
                _ => return Err((occasion, Cause::Shape)),
            }
            implied.push(edge);
        }
        plan.implied.extend(implied);
        plan.orderings.extend(orderings);
        Ok(occasion)
    }

    /// Whether one token goes round each loop of a component, and nothing leaves but that token or a result.
    fn close_loop(&self, plan: &mut Plan, component: &[usize]) -> bool {
        let graph = self.graph;
        let occasion_of = |plan: &Plan, edge: usize| plan.flows[&edge].occasion.unwrap_or(Occasion::START);
        let mut is_sound = true;
        let mut returns = Vec::new();
        for &head in component {
            let back: Vec<usize> = graph.incoming[head]
                .iter()
                .copied()
                .filter(|&edge| plan.order.goes_back(graph.source(edge), head))
                .collect();
            if back.is_empty() {
                continue;
            }
            let occasions: Vec<Occasion> = back.iter().map(|&edge| occasion_of(plan, edge)).collect();
            let assumed =
                graph.outgoing[head].first().filter(|&&edge| graph.carries[edge]).map(|edge| plan.flows[edge].offer);
            is_sound &= plan.occasions.all_exclude(&occasions)
                && occasions.iter().all(|&each| plan.occasions.chain(each).any(|outer| outer == plan.plain[&head]))
                && back.iter().all(|&edge| {
                    assumed.is_none_or(|assumed| graph.carries[edge] && plan.flows[&edge].offer.within(assumed))
                });
            let mut body: HashSet<usize> = HashSet::from_iter([head]);
            let mut pending: Vec<usize> = back.iter().map(|&edge| graph.source(edge)).collect();
            while let Some(node) = pending.pop() {
                if plan.order.component(node) == plan.order.component(head) && body.insert(node) {
                    pending.extend(graph.predecessors(node));
                }
            }
            let mut exits = body
                .iter()
                .flat_map(|&node| &graph.outgoing[node])
                .filter(|&&edge| !body.contains(&graph.target(edge)));
            is_sound &= exits.all(|&edge| {
                graph.is_silent(graph.target(edge))
                    || occasions.iter().all(|&each| plan.occasions.exclude(each, occasion_of(plan, edge)))
            });
            returns.extend(occasions);
        }
        let is_inside = |plan: &Plan, node| plan.order.component(node) == plan.order.component(component[0]);
        let leaving = component.iter().flat_map(|&node| &graph.outgoing[node]).copied();
        let is_exit = |&edge: &usize| {
            !is_inside(plan, graph.target(edge)) && matches!(graph.kind(graph.source(edge)), Kind::Decision { .. })
        };
        let exits: Vec<usize> = leaving.filter(is_exit).collect();
        let entries: Vec<usize> = component
            .iter()
            .flat_map(|&node| &graph.incoming[node])
            .copied()
            .filter(|&edge| !is_inside(plan, graph.source(edge)))
            .collect();
        let loses_token = component
            .iter()
            .any(|&node| matches!(graph.kind(node), Kind::Decision { .. }) && !graph.is_exhaustive(node));
        for &exit in &exits {
            let mut occasion = occasion_of(plan, exit);
            // A branch beside another that goes on may be taken in every pass.
            if !returns.iter().all(|&each| plan.occasions.exclude(each, occasion)) {
                continue;
            }
            match entries[..] {
                [entry] if exits.len() == 1 && !loses_token => occasion = occasion_of(plan, entry),
                _ => plan.occasions.leave_loop(occasion),
            }
            let offer = plan.flows[&exit].offer;
            plan.flows.insert(
                exit,
                Flow { occasion: Some(occasion), offer, total: offer.times(plan.occasions.count(occasion)) },
            );
        }
        is_sound
    }

    fn queue(&mut self, plan: &mut Plan, node: usize) {
        let graph = self.graph;
        let kind = graph.kind(node);
        plan.plain.remove(&node);
        graph.incoming[node].iter().for_each(|edge| _ = plan.implied.remove(edge));
        let is_cyclic = plan.order.is_cyclic(node);
        let total = |edge: &usize| {
            if is_cyclic && plan.order.reaches(node, graph.source(*edge)) {
                Bounds::ANY
            } else {
                plan.flows[edge].total
            }
        };
        let primary = || graph.incoming[node].iter().filter(|&&edge| graph.inlet(edge).is_none());
        let passing = primary().map(total).fold(Bounds::NONE, Bounds::plus);
        // An empty offer is a token too, to an edge that only counts them.
        let tokens = |edge: &usize| match plan.flows.get(edge) {
            _ if graph.inlet(*edge).is_some() => total(edge).upper,
            Some(flow) if flow.offer.lower == 0 => total(edge).upper.max(1),
            _ => total(edge).upper,
        };
        let needed = |edge: &usize| graph.inlet(*edge).map_or(1, |pin| pin.slot.bounds.lower.max(1));
        let limits = graph.incoming[node].iter().filter(|&&edge| graph.is_required(edge));
        let limit =
            limits.map(|edge| if tokens(edge) == u32::MAX { u32::MAX } else { tokens(edge) / needed(edge) }).min();
        let mut optional = graph.incoming[node]
            .iter()
            .filter(|&&edge| graph.inlet(edge).is_some_and(|pin| pin.role != Role::Entering));
        let takes_all = |edge: &usize| graph.inlet(*edge).is_some_and(|pin| total(edge).upper <= pin.slot.bounds.upper);
        let mut firings = Bounds {
            lower: 0,
            upper: limit.unwrap_or(if !is_cyclic && optional.all(takes_all) { 1 } else { u32::MAX }),
        };
        if graph.is_starved(node) {
            firings = Bounds::NONE;
        }
        let offered = primary().filter_map(|edge| plan.flows.get(edge)).map(|flow| flow.offer).reduce(Bounds::or);
        let held = |(index, pin): (usize, &crate::model::Pin)| match graph.edge_into(End::pin(node, index)) {
            Some(edge) => Bounds {
                lower: pin.slot.bounds.lower,
                upper: pin.slot.bounds.upper.min(total(&edge).upper).max(pin.slot.bounds.lower),
            },
            None if pin.value.is_some() => Bounds::ONE,
            None => pin.slot.bounds,
        };
        let pins = graph.nodes[node].pins.iter().enumerate().map(held).collect();
        plan.firings.insert(node, firings);
        self.results(plan, node, pins);
        for &edge in &graph.outgoing[node] {
            let (offer, total) = match (graph.edges[edge].source.pin, kind) {
                (Some(pin), _) => (plan.pins[&node][pin], plan.pins[&node][pin].times(firings)),
                (None, Kind::Store) => (Bounds::ONE, Bounds::ANY),
                (None, Kind::Fork | Kind::Merge) => {
                    (if is_cyclic { Bounds::ANY } else { offered.unwrap_or(Bounds::ONE) }, passing)
                }
                (None, Kind::Join) if graph.carries[edge] => (Bounds::ANY, passing.or_none()),
                (None, Kind::Buffer | Kind::Decision { .. }) => (Bounds::ONE, passing.or_none()),
                (None, _) => (Bounds::ONE, firings),
            };
            plan.flows.insert(edge, Flow { occasion: None, offer, total });
        }
    }
}

impl Graph {
    /// A fork or merge that only hands tokens out of the scope needs no step, so it has no form to get wrong.
    pub(crate) fn is_silent(&self, node: usize) -> bool {
        let mut pending = vec![node];
        let mut seen = HashSet::default();
        while let Some(node) = pending.pop() {
            match self.kind(node) {
                Kind::Output(_) | Kind::FlowFinal => {}
                kind if kind.is_wire() => pending.extend(self.successors(node).filter(|&next| seen.insert(next))),
                _ => return false,
            }
        }
        true
    }

    /// Whether the target of an edge cannot fire without a token on it.
    pub(crate) fn is_required(&self, edge: usize) -> bool {
        self.inlet(edge).is_none_or(|pin| pin.slot.bounds.lower > 0)
    }

    /// Whether a node has a pin that it needs and that nothing feeds.
    pub(crate) fn is_starved(&self, node: usize) -> bool {
        let pins = self.nodes[node].pins.iter().enumerate();
        let mut needed =
            pins.filter(|(_, pin)| pin.role.is_input() && pin.slot.bounds.lower > 0 && pin.value.is_none());
        needed.any(|(pin, _)| self.edge_into(End::pin(node, pin)).is_none())
            || (self.incoming[node].is_empty() && !self.kind(node).is_action())
    }
}

//! What follows once each node is plain or queued: cycles of queued nodes, the place of accepts, and final nodes.

use foldhash::HashSet;

use super::occasions::Occasion;
use super::plan::{Plan, Planner};
use crate::finding::Gravity;
use crate::model::{Bounds, Kind, Role};

impl Planner<'_> {
    pub(super) fn finish(&self, plan: &mut Plan) {
        let graph = self.graph;
        let nodes: Vec<usize> = plan.order.nodes().collect();
        let waiting: Vec<usize> = nodes.iter().copied().filter(|&node| graph.waits(node)).collect();
        plan.orderings.retain(|(_, later)| plan.plain.contains_key(later));
        for &node in &nodes {
            self.check(plan, node, &waiting);
        }
        if graph.is_exact {
            self.form_groups(plan, &waiting);
            self.put_accepts_last(plan, &nodes, &waiting);
        }
        for &node in &nodes {
            if *graph.kind(node) == Kind::Final && self.analysis.rules == crate::Rules::All {
                let cutting: Vec<usize> =
                    graph.incoming[node].iter().copied().filter(|&edge| self.cuts(plan, &nodes, edge)).collect();
                plan.cutting.extend(cutting);
            }
        }
        for &node in &nodes {
            let Kind::Output(index) = *graph.kind(node) else { continue };
            let given =
                graph.incoming[node].iter().filter(|&&edge| graph.carries[edge]).map(|edge| plan.flows[edge].total);
            let given = given.fold(plan.output(index), Bounds::plus);
            plan.outputs.insert(index, if plan.cutting.is_empty() { given } else { given.or_none() });
        }
    }

    fn refuse(&self, plan: &mut Plan, node: usize, reason: &str) {
        plan.remarks.push(self.graph.remark(Gravity::Untranslated, node, reason));
    }

    fn check(&self, plan: &mut Plan, node: usize, waiting: &[usize]) {
        let graph = self.graph;
        let is_store = |&edge: &usize| *graph.kind(graph.source(edge)) == Kind::Store;
        let component = &plan.order.components[plan.order.component(node)];
        let has = |role| graph.nodes[node].pin(role).is_some();
        if plan.order.is_cyclic(node) && component[0] == node && graph.circles_without_action(component) {
            self.refuse(plan, node, "tokens go round a cycle of control nodes, with no action on it");
        } else if plan.order.is_cyclic(node)
            && has(Role::Entering)
            && has(Role::Leaving)
            && plan.is_queued(node)
            && node < graph.declared
        {
            self.refuse(plan, node, "tokens leave it and come back while it runs");
        } else if graph.is_exact
            && graph.incoming[node].iter().any(is_store)
            && graph.incoming[node].iter().all(|edge| is_store(edge) || !graph.is_required(*edge))
        {
            self.refuse(plan, node, "only a data store enables what follows, so it never stops firing");
        } else if plan.is_queued(node)
            && !plan.order.is_cyclic(node)
            && (graph.kind(node).is_wire() || graph.kind(node).holds_tokens())
            && !self.graph.is_silent(node)
        {
            let awaited = |source: usize| {
                waiting.iter().map(|&accept| accept == source || plan.order.reaches(accept, source)).collect::<Vec<_>>()
            };
            let mut sources = graph.predecessors(node).map(awaited);
            let in_group = waiting.iter().any(|&accept| {
                plan.is_queued(accept) && plan.order.is_cyclic(accept) && plan.order.reaches(accept, node)
            });
            if sources.next().is_some_and(|first| sources.any(|other| other != first)) && !in_group {
                self.refuse(
                    plan,
                    node,
                    "it gathers tokens that wait for different events, for a node that needs a queue",
                );
            }
        }
        let is_parallel = *graph.kind(node) == Kind::Expansion { parallel: true };
        if is_parallel && super::choices::effects(self.analysis.unit, graph, node).iter().any(|effect| effect.writes) {
            plan.remarks.push(graph.remark(
                Gravity::Inexact,
                node,
                "its passes have side effects and may overlap in UML, but run in order in SysML",
            ));
        }
    }

    /// A cycle that waits for events may never end, so all that follows it takes its turns with it.
    fn form_groups(&self, plan: &mut Plan, waiting: &[usize]) {
        let mut grouped = HashSet::default();
        for component in plan.order.components.clone() {
            let first = component[0];
            if !plan.order.is_cyclic(first) || !plan.is_queued(first) || grouped.contains(&first) {
                continue;
            }
            let mut group = component;
            if group.iter().any(|node| waiting.contains(node)) {
                group = plan.order.nodes().filter(|&node| plan.order.reaches(first, node)).collect();
                let steps: Vec<usize> = group
                    .iter()
                    .copied()
                    .filter(|&node| !self.graph.kind(node).is_sink() && !self.graph.is_silent(node))
                    .collect();
                let is_beside = |&accept: &usize| {
                    !plan.order.reaches(first, accept)
                        && !plan.order.reaches(accept, first)
                        && steps.iter().any(|&node| plan.order.reaches(accept, node))
                };
                if waiting.iter().any(is_beside) || self.waits_twice(plan, &group, waiting) {
                    self.refuse(plan, first, "its cycle needs queues, and waits for several events at once");
                }
            }
            grouped.extend(group.iter().copied());
            plan.groups.push(group);
        }
    }

    /// Whether a node of the group starts two branches that each lead to an accept of their own.
    fn waits_twice(&self, plan: &Plan, group: &[usize], waiting: &[usize]) -> bool {
        let graph = self.graph;
        let mut ahead: foldhash::HashMap<usize, HashSet<usize>> = foldhash::HashMap::default();
        group.iter().rev().any(|&node| {
            let onward = graph.successors(node).filter(|&next| !plan.order.goes_back(node, next));
            let branches: Vec<HashSet<usize>> = onward.filter_map(|next| ahead.get(&next).cloned()).collect();
            ahead.insert(
                node,
                branches.iter().flatten().copied().chain(waiting.contains(&node).then_some(node)).collect(),
            );
            let differ =
                |one: &HashSet<usize>| branches.iter().any(|other| !one.is_subset(other) && !other.is_subset(one));
            !matches!(graph.kind(node), Kind::Decision { .. }) && branches.iter().any(differ)
        })
    }

    /// fUML dispatches an event only when nothing else can be done. Calls of one operation take turns too, since their
    /// replies look alike.
    fn put_accepts_last(&self, plan: &mut Plan, nodes: &[usize], waiting: &[usize]) {
        let graph = self.graph;
        let is_free = |plan: &Plan, node| {
            let is_step = graph.kind(node).is_action()
                || (plan.is_queued(node) && matches!(graph.kind(node), Kind::Join | Kind::Decision { .. }));
            let repeats = plan.plain.get(&node).is_some_and(|&occasion| plan.occasions.repeats(occasion));
            is_step && !repeats && waiting.iter().all(|&accept| accept != node && !plan.order.reaches(accept, node))
        };
        let anchor_of = |plan: &Plan, node: usize| match plan.plain.get(&node) {
            Some(&occasion) if occasion != Occasion::START => plan.occasions.opener(Occasion::START, occasion),
            _ => Some(node),
        };
        let mut anchors: Vec<usize> = waiting.iter().filter_map(|&accept| anchor_of(plan, accept)).collect();
        anchors.retain(|&anchor| {
            waiting.iter().all(|&accept| !plan.order.reaches(accept, anchor) || plan.order.reaches(anchor, accept))
        });
        for &anchor in &anchors {
            let is_beside = |&node: &usize| {
                is_free(plan, node)
                    && !plan.order.reaches(node, anchor)
                    && anchors.iter().all(|&each| each != node && !plan.order.reaches(each, node))
            };
            let beside: Vec<usize> = nodes.iter().copied().filter(is_beside).collect();
            plan.orderings.extend(beside.into_iter().map(|node| (node, anchor)));
        }
        let is_message = |&node: &usize| {
            matches!(graph.kind(node), Kind::CallOperation(_))
                && self.analysis.unit.callees(graph.kind(node)).is_empty()
        };
        let calls: Vec<usize> = nodes.iter().copied().filter(is_message).collect();
        for (index, &later) in calls.iter().enumerate() {
            for &earlier in calls[..index].iter().filter(|&&earlier| graph.kind(earlier) == graph.kind(later)) {
                let is_apart = plan
                    .plain
                    .get(&earlier)
                    .zip(plan.plain.get(&later))
                    .is_some_and(|(&a, &b)| plan.occasions.exclude(a, b));
                if plan.order.reaches(earlier, later) || is_apart {
                    continue;
                }
                if plan.runs_once(earlier) && plan.runs_once(later) {
                    plan.orderings.push((earlier, later));
                } else {
                    self.refuse(plan, later, "another call of its operation may wait for a reply at the same time");
                }
            }
        }
    }

    /// Whether any other token may be under way when one crosses this edge into a final node.
    fn cuts(&self, plan: &Plan, nodes: &[usize], edge: usize) -> bool {
        let graph = self.graph;
        let source = graph.source(edge);
        let Some(occasion) = plan.flows[&edge].occasion.filter(|&occasion| !plan.occasions.repeats(occasion)) else {
            return true;
        };
        let branch = |edge: usize| plan.flows[&edge].occasion;
        let exits_loop = |node: usize| plan.order.is_cyclic(source) && plan.order.reaches(source, node);
        nodes.iter().any(|&node| {
            let is_step =
                graph.kind(node).is_action() || matches!(graph.kind(node), Kind::Join | Kind::Decision { .. });
            let is_apart = || match plan.plain.get(&node) {
                Some(&other) => plan.occasions.exclude(occasion, other),
                None => graph.incoming[node].iter().any(|&each| {
                    graph.is_required(each) && branch(each).is_some_and(|other| plan.occasions.exclude(occasion, other))
                }),
            };
            is_step
                && node != source
                && !plan.order.reaches(node, source)
                && !is_apart()
                && !(exits_loop(node) && plan.plain.get(&node) == Some(&occasion))
        })
    }
}

impl super::Graph {
    /// Whether a node, or one that it holds, waits for an event.
    pub(crate) fn waits(&self, node: usize) -> bool {
        self.with_contents(node).into_iter().any(|each| self.kind(each).accepts())
    }

    /// Whether a cycle within the component passes no action.
    fn circles_without_action(&self, component: &[usize]) -> bool {
        let mut left: HashSet<usize> = component.iter().copied().filter(|&node| !self.kind(node).is_action()).collect();
        // With a decision on it, such a cycle may end, once its input changes.
        if self.is_exact {
            left.retain(|&node| !matches!(self.kind(node), Kind::Decision { .. } | Kind::Join));
        } else {
            left.retain(|&node| {
                self.kind(node).is_wire() || self.outgoing[node].iter().any(|&edge| self.carries[edge])
            });
        }
        let mut pending: Vec<usize> = left.iter().copied().collect();
        while let Some(node) = pending.pop() {
            if left.contains(&node) && self.predecessors(node).all(|earlier| !left.contains(&earlier)) {
                left.remove(&node);
                pending.extend(self.successors(node));
            }
        }
        !left.is_empty()
    }
}

//! How tokens are handed on by assignment, and how a queued node drains what it has been handed.

use super::activity::Writer;
use super::scope::Scope;
use super::text::{Item, append, assign, block, chain, declaration, line, sequence};
use crate::model::{Bounds, End, Kind, Primitive, Role, Type};

/// How a queued node gets the tokens of one edge.
#[derive(Clone)]
pub(super) enum Inlet {
    /// The edge makes one offer for sure, and the node fires at most once, so it reads the source itself.
    Direct(Option<String>),
    Counter(String),
    Queue(String),
    /// The queue of a buffer or store, which has other takers.
    Shared(String),
}

/// One firing of a queued node.
#[derive(Default)]
struct Firing {
    conditions: Vec<String>,
    /// By incoming edge.
    values: Vec<(usize, String)>,
    /// What is left in each queue or counter.
    rests: Vec<(String, String)>,
    /// For each buffer that others take from at the same time: the edge, the queue, and what is left in it.
    contested: Vec<(usize, String, String)>,
}

type Offer<'o, 'w> = dyn FnMut(&mut Writer<'w>, &mut Scope, usize) -> Option<String> + 'o;

impl<'w> Writer<'w> {
    /// The variable of a merge or the queue of a buffer.
    pub(super) fn held(&mut self, scope: &mut Scope, node: usize) -> String {
        if let Some(name) = scope.held.get(&node) {
            return name.clone();
        }
        let graph = self.graph;
        let first = graph.outgoing[node].first().or(graph.incoming[node].first());
        let (name, bounds) = match graph.kind(node) {
            Kind::Merge => {
                self.label(node);
                (
                    self.fresh(&format!("{}_value", self.labels[node])),
                    first.map_or(Bounds::ONE, |edge| scope.plan.flows[edge].offer).or_none(),
                )
            }
            _ => (self.fresh(&format!("{}_tokens", self.labels[node])), Bounds::ANY),
        };
        let ty = first.filter(|_| !graph.outgoing[node].is_empty()).and_then(|&edge| graph.types[edge].as_ref());
        scope.variables.push(self.variable(&name, ty, bounds, "()"));
        scope.held.entry(node).or_insert(name).clone()
    }

    fn inlet(&mut self, scope: &mut Scope, edge: usize) -> Inlet {
        if let Some(inlet) = scope.inlets.get(&edge) {
            return inlet.clone();
        }
        let graph = self.graph;
        let End { node, pin } = graph.edges[edge].target;
        let takes_values = pin.is_some() || (graph.carries[edge] && !graph.kind(node).is_action());
        let room = graph
            .inlet(edge)
            .map_or(if *graph.kind(node) == Kind::Join { u32::MAX } else { 1 }, |pin| pin.slot.bounds.upper);
        let fits = !takes_values || scope.plan.flows[&edge].offer.upper <= room;
        let inlet = if graph.kind(graph.source(edge)).holds_tokens() {
            Inlet::Shared(self.held(scope, graph.source(edge)))
        } else if scope.plan.is_sure(edge) && self.fires_once(scope, node) && fits {
            Inlet::Direct(takes_values.then(|| self.value(scope, edge).unwrap_or_else(|| "null".into())))
        } else if takes_values {
            let what = pin.map_or("tokens", |pin| self.pins[node][pin].trim_matches('\''));
            let name = self.fresh(&format!("{}_{what}", self.labels[node]));
            scope.variables.push(self.variable(&name, graph.types[edge].as_ref(), Bounds::ANY, "()"));
            Inlet::Queue(name)
        } else {
            let name = self.fresh(&format!("{}_turns", self.labels[node]));
            scope.variables.push(self.variable(&name, Some(&Type::Primitive(Primitive::Integer)), Bounds::ONE, "0"));
            Inlet::Counter(name)
        };
        scope.inlets.entry(edge).or_insert(inlet).clone()
    }

    fn fires_once(&self, scope: &Scope, node: usize) -> bool {
        !scope.plan.firings[&node].is_many() && !scope.groups.contains_key(&node)
    }

    /// The flag of an action whose pins are all optional: any offer starts it, even an empty one. It has none if it
    /// surely fires once.
    fn offered(&mut self, scope: &mut Scope, node: usize) -> Option<String> {
        let graph = self.graph;
        if graph.incoming[node].iter().any(|&edge| graph.is_required(edge)) {
            return None;
        }
        let mut starting = graph.incoming[node]
            .iter()
            .filter(|&&edge| graph.inlet(edge).is_some_and(|pin| pin.role != Role::Entering));
        let is_sure = starting.clone().next().is_none() || starting.any(|&edge| scope.plan.is_sure(edge));
        if !(scope.held.contains_key(&node) || is_sure && self.fires_once(scope, node)) {
            let name = self.fresh(&format!("{}_offered", self.labels[node]));
            scope.variables.push(self.variable(
                &name,
                Some(&Type::Primitive(Primitive::Boolean)),
                Bounds::ONE,
                &is_sure.to_string(),
            ));
            scope.held.insert(node, name);
        }
        scope.held.get(&node).cloned()
    }

    /// The statements by which a node hands what it offers on `edges` to results, variables and queues.
    pub(super) fn deliveries(&mut self, scope: &mut Scope, edges: &[usize], offer: &mut Offer<'_, 'w>) -> Vec<Item> {
        let graph = self.graph;
        let (mut statements, mut last) = (Vec::new(), None);
        for &first in edges {
            let value = offer(self, scope, first);
            let mut pending = vec![first];
            let (before, mut is_merged) = (statements.len(), false);
            while let Some(edge) = pending.pop() {
                let target = graph.target(edge);
                match (graph.kind(target), &value) {
                    (Kind::Output(index), Some(value)) => {
                        let slot = &scope.slots[*index];
                        // Of several offers to a single value, all but one are empty.
                        let may_erase = !slot.is_many && scope.plan.flows[&first].offer.lower == 0 && edge != first;
                        statements.push(if slot.is_many || may_erase {
                            append(&slot.output, value)
                        } else {
                            assign(&slot.output, value)
                        });
                    }
                    (Kind::Final, _) if scope.plan.is_queued(graph.source(edge)) => last = Some(target),
                    (Kind::Buffer, Some(value)) => statements.push(append(&self.held(scope, target), value)),
                    (Kind::Store, Some(value)) => statements.push(self.store(scope, first, target, value)),
                    (kind, _) if kind.is_wire() => {
                        is_merged |= *kind == Kind::Merge && scope.plan.is_queued(target) && graph.carries[edge];
                        let is_read = *kind == Kind::Merge
                            && !scope.plan.is_queued(target)
                            && graph.incoming[target].len() > 1
                            && !graph.is_silent(target);
                        if is_read && graph.outgoing[target].iter().any(|&edge| graph.carries[edge]) {
                            let variable = self.held(scope, target);
                            statements.extend(
                                (value.as_ref() != Some(&variable))
                                    .then(|| assign(&variable, value.as_deref().unwrap_or("()"))),
                            );
                        }
                        pending.extend(graph.outgoing[target].iter().rev());
                    }
                    _ if self.fires(target) && scope.plan.is_queued(target) => {
                        match (self.inlet(scope, edge), &value) {
                            (Inlet::Queue(queue), Some(value)) => statements.push(append(&queue, value)),
                            (Inlet::Counter(counter), _) => statements.push(assign(&counter, format!("{counter} + 1"))),
                            _ => {}
                        }
                        let starts = graph.inlet(edge).is_some_and(|pin| pin.role != Role::Entering)
                            && !scope.plan.is_sure(edge);
                        statements
                            .extend(self.offered(scope, target).filter(|_| starts).map(|flag| assign(&flag, "true")));
                    }
                    _ => {}
                }
            }
            // Tokens that have merged keep one order in all the queues that they are forked to, so this is one move.
            if is_merged && statements.len() > before + 1 {
                let together = statements.split_off(before);
                statements.push(declaration("action", together));
            }
        }
        statements
            .extend(last.map(|last| line(format!("terminate {};", scope.name)).standing_for(&graph.nodes[last].id)));
        statements
    }

    /// One assignment, so that no other producer comes between the test and the change.
    fn store(&mut self, scope: &mut Scope, edge: usize, node: usize, value: &str) -> Item {
        let store = self.held(scope, node);
        let is_single = scope.plan.flows[&edge].offer == Bounds::ONE;
        let each = if is_single { value.to_owned() } else { self.fresh("each") };
        let statement = assign(
            &store,
            format!("if {} ? ({store}, {each}) else {store}", self.file.apply("excludes", &[&store, &each])),
        );
        if is_single { statement } else { block(format!("for {each} in {value}"), vec![statement]) }
    }

    fn firing(&mut self, scope: &mut Scope, node: usize) -> Firing {
        let (graph, file) = (self.graph, self.file);
        let mut firing = Firing::default();
        let mut optional = Vec::new();
        for &edge in &graph.incoming[node] {
            let flow = scope.plan.flows[&edge];
            let whole = if *graph.kind(node) == Kind::Join && flow.offer.is_many() {
                Bounds { lower: 1, upper: u32::MAX }
            } else {
                Bounds::ONE
            };
            let bounds = graph.inlet(edge).map_or(whole, |pin| pin.slot.bounds);
            let enough = |values: &str| match bounds.lower {
                0 => None,
                1 => Some(file.apply("notEmpty", &[values])),
                lower => Some(format!("{} >= {lower}", file.apply("size", &[values]))),
            };
            let (queue, is_shared) = match self.inlet(scope, edge) {
                Inlet::Direct(value) => {
                    firing
                        .conditions
                        .extend(value.as_deref().filter(|_| flow.offer.lower < bounds.lower).and_then(enough));
                    firing.values.extend(value.map(|value| (edge, value)));
                    continue;
                }
                Inlet::Counter(counter) => {
                    firing.conditions.push(format!("{counter} > 0"));
                    firing.rests.push((counter.clone(), format!("{counter} - 1")));
                    continue;
                }
                Inlet::Queue(queue) => (queue, false),
                Inlet::Shared(queue) => (queue, true),
            };
            firing.conditions.extend(enough(&queue));
            if bounds.lower == 0
                && graph.inlet(edge).is_some_and(|pin| pin.role != Role::Entering && pin.slot.bounds.upper > 0)
            {
                optional.push(queue.clone());
            }
            let (taken, mut rest) = match bounds.upper {
                1 => (file.apply("head", &[&queue]), file.apply("tail", &[&queue])),
                upper if upper >= flow.total.upper => (queue.clone(), "()".to_owned()),
                upper => {
                    let size = file.apply("size", &[&queue]);
                    let part = |from: &str, to: &str| file.apply("subsequence", &[&queue, from, to]);
                    let (first, others) = (part("1", &upper.to_string()), part(&(upper + 1).to_string(), &size));
                    (
                        format!("if {size} > {upper} ? {first} else {queue}"),
                        format!("if {size} > {upper} ? {others} else ()"),
                    )
                }
            };
            let source = graph.source(edge);
            if *graph.kind(source) == Kind::Store {
                rest = format!("({rest}, {taken})");
            }
            let is_apart = |other: usize| {
                other != node
                    && (!scope.groups.contains_key(&node) || scope.groups.get(&other) != scope.groups.get(&node))
            };
            if is_shared && graph.successors(source).any(is_apart) {
                firing.contested.push((edge, queue, rest));
            } else if is_shared || !self.fires_once(scope, node) {
                firing.rests.push((queue, rest));
            }
            firing.values.push((edge, taken));
        }
        if let Some(flag) = self.offered(scope, node) {
            let waiting =
                optional.iter().map(|queue| format!(" or {}", file.apply("notEmpty", &[queue]))).collect::<String>();
            firing.conditions.push(if waiting.is_empty() { flag.clone() } else { format!("({flag}{waiting})") });
            firing.rests.push((flag, "false".into()));
        }
        if graph.is_starved(node) {
            firing.conditions = vec!["false".into()];
        }
        firing
    }

    /// The statements of one firing, once its conditions hold.
    fn fire(&mut self, scope: &mut Scope, node: usize, firing: &Firing) -> Vec<Item> {
        let graph = self.graph;
        let taken = |end: End| {
            firing.values.iter().find(|(edge, _)| graph.edges[*edge].target == end).map(|(_, value)| value.clone())
        };
        let pins: Vec<Option<String>> =
            (0..graph.nodes[node].pins.len()).map(|pin| taken(End::pin(node, pin))).collect();
        let rests = firing.rests.iter().map(|(queue, rest)| assign(queue, rest)).collect();
        let outgoing = &graph.outgoing[node];
        match graph.kind(node) {
            Kind::Join => {
                let values: Vec<String> = firing.values.iter().map(|(_, value)| value.clone()).collect();
                let value = (!values.is_empty()).then(|| sequence(&values));
                [self.deliveries(scope, outgoing, &mut |_, _, _| value.clone()), rests].concat()
            }
            Kind::Decision { .. } => {
                let token = taken(End::node(node));
                let inputs: Vec<String> =
                    pins.iter().map(|value| value.clone().unwrap_or_else(|| "null".into())).collect();
                let decided = pins.first().cloned().flatten().or(token.clone());
                let arm = |&edge: &usize| {
                    (
                        self.guard(edge, decided.as_deref(), &inputs),
                        self.deliveries(scope, &[edge], &mut |_, _, _| token.clone()),
                    )
                };
                let arms = outgoing.iter().map(arm).collect();
                [self.choose(arms, graph.has_overlapping_guards(node)), rests].concat()
            }
            _ => {
                let name = self.name(node);
                let action = self.action(scope.plan, node, &pins, Vec::new());
                let mut result = |writer: &mut Self, _: &mut Scope, edge: usize| {
                    Some(format!("{name}.{}", writer.pins[node][graph.edges[edge].source.pin?]))
                };
                [vec![action], rests, self.deliveries(scope, outgoing, &mut result)].concat()
            }
        }
    }

    /// Runs one arm whose test holds, or else the one without a test.
    pub(super) fn choose(&mut self, mut arms: Vec<(Option<String>, Vec<Item>)>, may_overlap: bool) -> Vec<Item> {
        let otherwise =
            arms.iter().position(|(test, _)| test.is_none()).map(|index| arms.remove(index).1).unwrap_or_default();
        let arms = arms.into_iter().map(|(test, statements)| (test.unwrap_or_default(), statements));
        if !may_overlap {
            return arms.rev().fold(otherwise, |otherwise, (test, statements)| {
                vec![block(format!("if {test}"), statements).or_else(otherwise)]
            });
        }
        let mut members = vec![line("first start;"), line("then decide;")];
        let mut ways = Vec::new();
        for (guard, statements) in arms
            .map(|(test, statements)| (format!("if {test} then"), statements))
            .chain([("else".to_owned(), otherwise)])
        {
            let name = if statements.is_empty() { "done".to_owned() } else { self.fresh_step("way") };
            members.push(line(format!("    {guard} {name};")));
            ways.extend((!statements.is_empty()).then(|| declaration(format!("action {name}"), chain(statements))));
        }
        vec![declaration(format!("action {}", self.fresh_step("choice")), [members, ways].concat())]
    }

    /// Tests and takes in one move, so that no other taker gets the same token. Returns the flag that says whether it took.
    fn take_contested(
        &mut self,
        scope: &mut Scope,
        node: usize,
        firing: &mut Firing,
        condition: &str,
    ) -> (String, Item) {
        let ready = self.fresh(&format!("{}_ready", self.labels[node]));
        scope.variables.push(self.variable(&ready, Some(&Type::Primitive(Primitive::Boolean)), Bounds::ONE, "false"));
        let mut statements = vec![assign(&ready, condition)];
        for (edge, queue, rest) in std::mem::take(&mut firing.contested) {
            let taken = self.fresh(&format!("{}_taken", self.labels[node]));
            scope.variables.push(self.variable(&taken, self.graph.types[edge].as_ref(), Bounds::ANY, "()"));
            for (_, value) in firing.values.iter_mut().filter(|(each, _)| *each == edge) {
                statements.push(assign(
                    &taken,
                    format!("if {ready} ? ({}) else ()", std::mem::replace(value, taken.clone())),
                ));
            }
            statements.push(assign(&queue, format!("if {ready} ? ({rest}) else {queue}")));
        }
        // Without `then`, the assignments are one move.
        (ready, declaration(format!("action {}", self.fresh_step("take")), statements))
    }

    /// The step in which queued nodes fire for as long as they can. `None` if none of them has anything to do.
    pub(super) fn drain(&mut self, scope: &mut Scope, members: &[usize]) -> Option<(String, Item)> {
        let nodes: Vec<usize> = members.iter().copied().filter(|&node| self.fires(node)).collect();
        let name = self.fresh_step(&format!(
            "{} {}",
            if nodes.len() > 1 { "cycle of" } else { "fire" },
            self.labels[*nodes.first()?]
        ));
        let mut firings: Vec<Firing> = nodes.iter().map(|&node| self.firing(scope, node)).collect();
        let all = |firing: &Firing| {
            if firing.conditions.is_empty() { "true".to_owned() } else { firing.conditions.join(" and ") }
        };
        let conditions: Vec<String> = firings.iter().map(all).collect();
        let is_alone = nodes.len() == 1;
        let any = |wanted: &dyn Fn(usize) -> bool| {
            let chosen = conditions.iter().zip(&nodes).filter(|(_, node)| wanted(**node));
            chosen.map(|(condition, _)| condition.as_str()).collect::<Vec<_>>().join("\n    or ")
        };
        let graph = self.graph;
        let (enabled, busy) = (any(&|_| true), any(&|node| !graph.waits(node)));
        let mut statements = Vec::new();
        for ((&node, firing), condition) in nodes.iter().zip(&mut firings).zip(&conditions) {
            // An event is dispatched only when nothing else can be done.
            let condition = if graph.waits(node) && !busy.is_empty() {
                format!("{condition} and not ({busy})")
            } else {
                condition.clone()
            };
            if !firing.contested.is_empty() {
                let (ready, take) = self.take_contested(scope, node, firing, &condition);
                statements.extend([take, block(format!("if {ready}"), self.fire(scope, node, firing))]);
            } else if is_alone {
                statements = self.fire(scope, node, firing);
            } else {
                statements.push(block(format!("if {condition}"), self.fire(scope, node, firing)));
            }
        }
        let item = match (self.fires_once(scope, nodes[0]), enabled.as_str()) {
            (true, "true") => declaration(format!("action {name}"), chain(statements)),
            (true, _) => block(format!("action {name} if {enabled}"), statements),
            (false, _) => block(format!("action {name} while {enabled}"), statements),
        };
        Some((name, item))
    }
}

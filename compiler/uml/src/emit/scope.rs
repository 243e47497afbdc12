//! The body of an activity or a structured node: a step for each node, and successions and flows for its edges.

use foldhash::{HashMap, HashSet};

use super::activity::Writer;
use super::queues::Inlet;
use super::steps::{DONE, Exit, Form, START, Steps};
use super::text::{Item, chain, comment, declaration, documentation, line, paragraphs, sequence};
use super::{names::spelled, representations};
use crate::flow::Plan;
use crate::model::{End, Guard, Kind, Value};

/// A parameter of the activity or a pin of the structured node, as the nodes inside see it.
pub(super) struct Slot {
    pub input: String,
    pub output: String,
    pub is_many: bool,
}

pub(super) struct Scope<'s> {
    pub plan: &'s Plan,
    /// The action that a final node terminates.
    pub name: &'s str,
    pub slots: Vec<Slot>,
    pub variables: Vec<Item>,
    /// The variable of each merge or buffer, and the flag of each action that needs no token.
    pub held: HashMap<usize, String>,
    pub inlets: HashMap<usize, Inlet>,
    /// For each node in a group, that group.
    pub groups: HashMap<usize, usize>,
    steps: Steps,
    entries: HashMap<usize, usize>,
    ends: HashMap<usize, usize>,
    /// Where the token on each edge comes from.
    exits: HashMap<usize, Exit>,
    flows: Vec<Item>,
}

impl Writer<'_> {
    pub(super) fn scope(&mut self, plan: &Plan, name: &str, slots: Vec<Slot>) -> Vec<Item> {
        let groups = plan
            .groups
            .iter()
            .enumerate()
            .flat_map(|(group, nodes)| nodes.iter().map(move |&node| (node, group)))
            .collect();
        let mut scope = Scope {
            plan,
            name,
            slots,
            variables: Vec::new(),
            held: HashMap::default(),
            inlets: HashMap::default(),
            groups,
            steps: Steps::new(),
            entries: HashMap::default(),
            ends: HashMap::default(),
            exits: HashMap::default(),
            flows: Vec::new(),
        };
        let mut notes = Vec::new();
        for node in plan.order.nodes() {
            if plan.is_queued(node) {
                self.queued_step(&mut scope, node);
            } else {
                self.plain_step(&mut scope, node);
            }
        }
        for node in plan.order.nodes() {
            self.link(&mut scope, node);
            let action = &self.graph.nodes[node];
            if !action.kind.is_action() && (plan.is_queued(node) || !scope.entries.contains_key(&node)) {
                let said = action.comments.iter().filter(|text| !text.starts_with("Partition: "));
                notes.extend(said.map(|text| comment("", &format!("{}: {text}", action.label()))));
            }
        }
        scope.steps.close_ends();
        for &(earlier, later) in &plan.orderings {
            let is_source = self.graph.incoming[earlier].is_empty();
            if let (Some(&earlier), Some(&later)) = (scope.ends.get(&earlier), scope.entries.get(&later))
                && scope.steps.steps[later].form != Form::Merge
                && earlier != later
            {
                scope.steps.put_before(earlier, later, is_source);
            }
        }
        paragraphs([notes, scope.variables, scope.steps.write(self), scope.flows])
    }

    fn queued_step(&mut self, scope: &mut Scope, node: usize) {
        let members = scope.groups.get(&node).map_or(std::slice::from_ref(&node), |&group| &scope.plan.groups[group]);
        if members[0] != node {
            return;
        }
        let Some((name, item)) = self.drain(scope, members) else { return };
        let step = scope.steps.add(name, Form::Action, item, false);
        for &member in members.iter().filter(|&&member| self.fires(member)) {
            scope.entries.insert(member, step);
            scope.ends.insert(member, step);
            scope.exits.extend(self.graph.outgoing[member].iter().map(|&edge| (edge, Exit::of(step))));
        }
    }

    /// Whether a queued node has anything to do: the producers of the others do their work.
    pub(super) fn fires(&self, node: usize) -> bool {
        self.graph.kind(node).is_action() || matches!(self.graph.kind(node), Kind::Join | Kind::Decision { .. })
    }

    /// A step for statements, if there are any.
    fn follow_with(&mut self, scope: &mut Scope, exit: Exit, name: &str, statements: Vec<Item>) -> Exit {
        if statements.is_empty() {
            return exit;
        }
        let name = self.fresh_step(name);
        let is_sure = exit.guard.is_none() && scope.steps.steps[exit.step].is_sure;
        let step = scope.steps.add(
            name.clone(),
            Form::Action,
            declaration(format!("action {name}"), chain(statements)),
            is_sure,
        );
        scope.steps.link(exit, step);
        Exit::of(step)
    }

    fn control_step(&mut self, scope: &mut Scope, node: usize, form: Form, keyword: &str) -> usize {
        let (name, declared) = (self.label(node), &self.graph.nodes[node]);
        let item =
            declaration(format!("{keyword} {name}"), documentation(&declared.comments)).standing_for(&declared.id);
        let step = scope.steps.add(name, form, item, scope.plan.runs_once(node));
        scope.entries.insert(node, step);
        step
    }

    fn plain_step(&mut self, scope: &mut Scope, node: usize) {
        let graph = self.graph;
        let outgoing = &graph.outgoing[node];
        let earlier = graph.incoming[node].first().and_then(|edge| scope.exits.get(edge)).cloned();
        let exit = match graph.kind(node) {
            Kind::Output(_) | Kind::FlowFinal | Kind::Final | Kind::Store => return,
            Kind::Fork | Kind::Merge if graph.is_silent(node) => return,
            Kind::Initial | Kind::Input(_) => {
                let statements = self.deliveries(scope, outgoing, &mut |writer, scope, edge| writer.value(scope, edge));
                let name = if let Kind::Input(index) = graph.kind(node) {
                    format!("read {}", scope.slots[*index].input.trim_matches('\''))
                } else {
                    "begin".into()
                };
                self.follow_with(scope, Exit::of(START), &name, statements)
            }
            // A data fork only copies, and a flow from its source does that.
            Kind::Fork | Kind::Merge
                if let Some(earlier) = earlier.clone().filter(|_| graph.incoming[node].len() == 1)
                    && (node >= graph.declared || outgoing.iter().any(|&edge| graph.carries[edge]))
                    && (earlier.guard.is_none() || outgoing.len() == 1) =>
            {
                scope.steps.steps[earlier.step].fork.get_or_insert(node);
                earlier
            }
            Kind::Fork => Exit::of(self.control_step(scope, node, Form::Fork, "fork")),
            Kind::Merge => Exit::of(self.control_step(scope, node, Form::Merge, "merge")),
            Kind::Join => {
                let step = self.control_step(scope, node, Form::Join, "join");
                let statements = self.deliveries(scope, outgoing, &mut |writer, scope, edge| writer.value(scope, edge));
                self.follow_with(scope, Exit::of(step), &format!("after {}", self.labels[node]), statements)
            }
            Kind::Decision { .. } => return self.plain_decision(scope, node),
            _ => self.plain_action(scope, node),
        };
        scope.ends.insert(node, exit.step);
        scope.exits.extend(outgoing.iter().map(|&edge| (edge, exit.clone())));
    }

    fn plain_decision(&mut self, scope: &mut Scope, node: usize) {
        let graph = self.graph;
        let step = self.control_step(scope, node, Form::Decision, "decide");
        let inputs: Vec<String> = (0..graph.nodes[node].pins.len())
            .map(|pin| {
                graph
                    .edge_into(End::pin(node, pin))
                    .and_then(|edge| self.value(scope, edge))
                    .unwrap_or_else(|| "null".into())
            })
            .collect();
        let decided = graph.decided_on(node).and_then(|edge| self.value(scope, edge));
        for &edge in &graph.outgoing[node] {
            let guard = self
                .guard(edge, decided.as_deref(), &inputs)
                .map_or("else".to_owned(), |test| format!("if {test} then"));
            let statements = self.deliveries(scope, &[edge], &mut |writer, scope, edge| writer.value(scope, edge));
            let exit = self.follow_with(
                scope,
                Exit { step, guard: Some((edge, guard)) },
                &format!("{} branch", self.labels[node]),
                statements,
            );
            scope.steps.branches.extend(exit.guard.is_some().then(|| exit.clone()));
            scope.exits.insert(edge, exit);
        }
        // In UML a token that no guard lets through goes no further.
        if !graph.is_exhaustive(node) && !graph.outgoing[node].is_empty() {
            scope.steps.link(Exit { step, guard: Some((usize::MAX, "else".into())) }, DONE);
        }
    }

    /// `None` for the first `else`.
    pub(super) fn guard(&mut self, edge: usize, decided: Option<&str>, inputs: &[String]) -> Option<String> {
        let graph = self.graph;
        let file = self.file;
        let is_boolean = || {
            graph
                .decided_on(graph.source(edge))
                .is_some_and(|edge| graph.types[edge] == file.unit.type_of_value(&Value::Boolean(true)))
        };
        Some(match (&graph.edges[edge].guard, decided) {
            (Guard::Else, _)
                if graph.outgoing[graph.source(edge)].iter().find(|&&each| graph.edges[each].guard == Guard::Else)
                    == Some(&edge) =>
            {
                return None;
            }
            (Guard::Else, _) => {
                self.refuse(graph.source(edge), "it has two `else` branches");
                return None;
            }
            (Guard::None, _) => "true".to_owned(),
            (Guard::Pin(pin), _) => inputs[*pin].clone(),
            (Guard::Value(Value::Opaque(text)), _) => {
                let words = text.bodies.first().map_or(&text.name, |(_, body)| body);
                let returned = line(format!("return : {};", file.library("ScalarValues", "Boolean")));
                let make = |name: &str| {
                    declaration(
                        format!("calc def {name}"),
                        [vec![returned.clone()], representations(text, "")].concat(),
                    )
                };
                // Two decisions may both say "yes" and mean different things.
                let key = format!("{:?}", graph.edges[edge].id);
                let question = &graph.nodes[graph.source(edge)].name;
                let name: String = format!("{question} {words}").chars().take(60).collect();
                format!("{}()", file.helper(key, &name, &|name| self.declares(name), &make))
            }
            (Guard::Value(Value::Boolean(true)), Some(decided)) if is_boolean() => decided.to_owned(),
            (Guard::Value(Value::Boolean(false)), Some(decided)) if is_boolean() => format!("not {decided}"),
            (Guard::Value(value), Some(decided)) => format!("{decided} == {}", file.literal(value)),
            (Guard::Value(value), None) => (*value == Value::Boolean(true)).to_string(),
        })
    }

    fn plain_action(&mut self, scope: &mut Scope, node: usize) -> Exit {
        let graph = self.graph;
        let name = self.name(node);
        let mut bindings = vec![None; graph.nodes[node].pins.len()];
        for &edge in &graph.incoming[node] {
            let Some((pin, value)) = graph.edges[edge].target.pin.zip(self.value(scope, edge)) else { continue };
            let is_direct =
                graph.edges[graph.before_forks(edge)].source.pin.is_some() && !scope.plan.implied.contains(&edge);
            if is_direct && scope.plan.flows[&edge].offer.lower > 0 {
                scope.flows.push(line(format!("flow {value} to {name}.{};", self.pins[node][pin])));
            } else {
                bindings[pin] = Some(value);
            }
        }
        let is_open = self.takes_statements(node);
        let prefix = if is_open { String::new() } else { format!("{name}.") };
        let mut result = |writer: &mut Self, _: &mut Scope, edge: usize| {
            Some(format!("{prefix}{}", writer.pins[node][graph.edges[edge].source.pin?]))
        };
        let mut statements = self.deliveries(scope, &graph.outgoing[node], &mut result);
        let item = self.action(
            scope.plan,
            node,
            &bindings,
            if is_open { std::mem::take(&mut statements) } else { Vec::new() },
        );
        let step = scope.steps.add(name, Form::Action, item, scope.plan.runs_once(node));
        scope.entries.insert(node, step);
        self.follow_with(scope, Exit::of(step), &format!("after {}", self.labels[node]), statements)
    }

    /// The expression for what a plain node offers on an edge.
    pub(super) fn value(&mut self, scope: &mut Scope, edge: usize) -> Option<String> {
        let graph = self.graph;
        let edge = Some(graph.before_forks(edge)).filter(|&edge| graph.carries[edge])?;
        let End { node, pin } = graph.edges[edge].source;
        let entering = graph.incoming[node].iter().copied().filter(|&edge| graph.inlet(edge).is_none());
        match (graph.kind(node), pin) {
            (_, Some(pin)) => Some(format!("{}.{}", spelled(&self.labels[node]), self.pins[node][pin])),
            (Kind::Input(index), _) => Some(scope.slots[*index].input.clone()),
            (Kind::Store, _) => Some(self.file.apply("head", &[&self.held(scope, node)])),
            (Kind::Merge, _) if graph.incoming[node].len() > 1 => Some(self.held(scope, node)),
            _ => Some(sequence(&entering.filter_map(|edge| self.value(scope, edge)).collect::<Vec<_>>())),
        }
    }

    /// The steps whose tokens arrive on an edge, through any queued forks, merges and buffers.
    fn sources(&self, scope: &Scope, edge: usize) -> Vec<Exit> {
        let (mut found, mut pending, mut seen) = (Vec::new(), vec![edge], HashSet::default());
        while let Some(edge) = pending.pop() {
            let source = self.graph.source(edge);
            match scope.exits.get(&edge) {
                Some(exit) => found.push(exit.clone()),
                None if scope.plan.is_queued(source) && seen.insert(source) => {
                    pending.extend(self.graph.incoming[source].iter().rev())
                }
                None => {}
            }
        }
        found
    }

    fn link(&mut self, scope: &mut Scope, node: usize) {
        let (graph, plan) = (self.graph, scope.plan);
        if *graph.kind(node) == Kind::Final {
            return self.finish(scope, node);
        }
        let Some(&step) = scope.entries.get(&node) else { return };
        let mut entry = step;
        if *graph.kind(node) == Kind::Merge
            && plan.order.is_cyclic(node)
            && plan.orderings.iter().any(|(_, later)| *later == node)
        {
            let name = self.fresh_step("sync");
            entry = scope.steps.insert(step, name.clone(), Form::Action, line(format!("action {name};")));
            scope.steps.link(Exit::of(entry), step);
            scope.entries.insert(node, entry);
        }
        for &edge in graph.incoming[node].iter().filter(|edge| !plan.implied.contains(edge)) {
            let to = if plan.order.goes_back(graph.source(edge), node) { step } else { entry };
            let sources = self.sources(scope, edge).into_iter();
            sources.filter(|exit| exit.step != to || !plan.is_queued(node)).for_each(|exit| scope.steps.link(exit, to));
        }
        if plan.is_queued(node) && !graph.incoming[node].iter().any(|&edge| graph.is_required(edge)) {
            scope.steps.link(Exit::of(START), entry);
        }
    }

    /// The edges out of queued nodes are not here: their producers terminate the scope themselves.
    fn finish(&mut self, scope: &mut Scope, node: usize) {
        let graph = self.graph;
        let plain = graph.incoming[node].iter().filter(|&&edge| !scope.plan.is_queued(graph.source(edge)));
        let mut cutting = Vec::new();
        for (edge, exit) in plain.filter_map(|edge| Some((edge, scope.exits.get(edge)?.clone()))) {
            if scope.plan.cutting.contains(edge) {
                cutting.push(exit)
            } else {
                scope.steps.finish_at(exit, &graph.nodes[node].id)
            }
        }
        if cutting.len() > 1 {
            let name = self.fresh_step("gather");
            let merge = scope.steps.add(name.clone(), Form::Merge, line(format!("merge {name};")), false);
            std::mem::replace(&mut cutting, vec![Exit::of(merge)])
                .into_iter()
                .for_each(|exit| scope.steps.link(exit, merge));
        }
        for exit in cutting {
            let name = self.label(node);
            let item = declaration(format!("action {name}"), vec![line(format!("terminate {};", scope.name))]);
            let step = scope.steps.add(name, Form::Action, item.standing_for(&graph.nodes[node].id), false);
            scope.steps.link(exit, step);
        }
    }
}

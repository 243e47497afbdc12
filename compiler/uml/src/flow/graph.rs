//! An activity in a normal form: each edge lies within one scope, each pin has at most one edge, only decisions have
//! guards, and only buffers offer a token to several takers.

use foldhash::{HashMap, HashMapExt, HashSet};

use crate::finding::Gravity;
use crate::model::{Activity, Behavior, Bounds, Edge, End, Guard, Id, Kind, Node, Pin, Role, Slot, Text, Type, Value};
use crate::{Rules, Unit};

#[derive(Clone, Debug)]
pub(crate) struct Remark {
    pub gravity: Gravity,
    pub element: Id,
    pub construct: String,
    pub place: String,
    pub reason: String,
}

pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    pub incoming: Vec<Vec<usize>>,
    pub outgoing: Vec<Vec<usize>>,
    /// The nodes that the activity (`None`) and each structured node run. Handler bodies are not among them.
    pub members: HashMap<Option<usize>, Vec<usize>>,
    /// For each edge, whether values travel on it, and their type if it is known.
    pub carries: Vec<bool>,
    pub types: Vec<Option<Type>>,
    /// How many of the nodes the model has: the normal form adds the rest.
    pub declared: usize,
    /// Whether nodes may be queued. If not, every node takes the plain form.
    pub is_exact: bool,
    pub remarks: Vec<Remark>,
}

impl Graph {
    pub(super) fn new(unit: &Unit, activity: &Activity, rules: Rules, is_exact: bool) -> Self {
        let mut graph = Self {
            nodes: activity.nodes.clone(),
            edges: activity.edges.clone(),
            incoming: Vec::new(),
            outgoing: Vec::new(),
            members: HashMap::new(),
            carries: Vec::new(),
            types: Vec::new(),
            declared: activity.nodes.len(),
            is_exact,
            remarks: Vec::new(),
        };
        graph.index();
        graph.call_decision_behaviors(unit);
        graph.find_opaque_actions(unit, rules);
        graph.check_edges(activity);
        graph.check_pins();
        graph.move_guards_to_decisions();
        graph.split_structured_nodes();
        graph.cut_at_boundaries(rules);
        graph.open_inner_pins();
        graph.accept_again();
        graph.leave_one_edge_at_each_end();
        let bodies: HashSet<usize> =
            graph.nodes.iter().flat_map(|node| &node.handlers).map(|handler| handler.body).collect();
        for node in 0..graph.nodes.len() {
            if !bodies.contains(&node) {
                graph.members.entry(graph.nodes[node].parent).or_default().push(node);
            } else if !graph.incoming[node].is_empty()
                || !graph.outgoing[node].is_empty()
                || !graph.nodes[node].handlers.is_empty()
            {
                graph.refuse(node, "the body of a handler has edges or handlers of its own");
            }
        }
        if graph.is_refused() {
            graph.members.clear();
        } else {
            graph.infer_types(unit, activity);
            graph.read_guards(rules);
            graph.check_types(unit, activity);
        }
        graph
    }

    pub(super) fn is_refused(&self) -> bool {
        self.remarks.iter().any(|remark| remark.gravity < Gravity::Opaque)
    }

    pub(super) fn is_opaque(&self) -> bool {
        self.remarks.iter().any(|remark| remark.gravity == Gravity::Opaque)
    }

    pub(crate) fn kind(&self, node: usize) -> &Kind {
        &self.nodes[node].kind
    }

    pub(crate) fn source(&self, edge: usize) -> usize {
        self.edges[edge].source.node
    }

    pub(crate) fn target(&self, edge: usize) -> usize {
        self.edges[edge].target.node
    }

    pub(crate) fn successors(&self, node: usize) -> impl DoubleEndedIterator<Item = usize> {
        self.outgoing[node].iter().map(|&edge| self.target(edge))
    }

    pub(crate) fn predecessors(&self, node: usize) -> impl Iterator<Item = usize> {
        self.incoming[node].iter().map(|&edge| self.source(edge))
    }

    pub(crate) fn edge_into(&self, end: End) -> Option<usize> {
        self.incoming[end.node].iter().copied().find(|&edge| self.edges[edge].target == end)
    }

    /// The pin that an edge ends at.
    pub(crate) fn inlet(&self, edge: usize) -> Option<&Pin> {
        let end = self.edges[edge].target;
        Some(&self.nodes[end.node].pins[end.pin?])
    }

    /// The edge by which the tokens of an edge entered the forks before it.
    pub(crate) fn before_forks(&self, mut edge: usize) -> usize {
        for _ in 0..self.nodes.len() {
            match (self.kind(self.source(edge)), &self.incoming[self.source(edge)][..]) {
                (Kind::Fork, &[earlier]) => edge = earlier,
                _ => break,
            }
        }
        edge
    }

    /// The literal that a pin always gets.
    pub(crate) fn literal(&self, node: usize, pin: usize) -> Option<&Value> {
        self.nodes[node].pins[pin].value.as_ref().or_else(|| {
            let edge = self.before_forks(self.edge_into(End::pin(node, pin))?);
            if let Kind::Value(value) = self.kind(self.source(edge)) { Some(value) } else { None }
        })
    }

    pub(crate) fn lies_within(&self, node: usize, holder: usize) -> bool {
        std::iter::successors(self.nodes[node].parent, |&each| self.nodes[each].parent).any(|each| each == holder)
    }

    /// The node, the bodies of its handlers, and all that they hold.
    pub(crate) fn with_contents(&self, node: usize) -> Vec<usize> {
        let mut found = vec![node];
        let mut next = 0;
        while let Some(&node) = found.get(next).filter(|_| next <= self.nodes.len()) {
            found.extend(self.members.get(&Some(node)).into_iter().flatten());
            found.extend(self.nodes[node].handlers.iter().map(|handler| handler.body));
            next += 1;
        }
        found
    }

    pub(super) fn remark(&self, gravity: Gravity, node: usize, reason: impl Into<String>) -> Remark {
        let node =
            self.nodes[..self.declared].iter().find(|each| each.id == self.nodes[node].id).unwrap_or(&self.nodes[node]);
        Remark {
            gravity,
            element: node.id.clone(),
            construct: node.metaclass.clone(),
            place: node.label().to_owned(),
            reason: reason.into(),
        }
    }

    pub(super) fn refuse(&mut self, node: usize, reason: &str) {
        self.remarks.push(self.remark(Gravity::Untranslated, node, reason));
    }

    pub(super) fn remark_on_edge(&mut self, gravity: Gravity, edge: usize, construct: &str, reason: &str) {
        let place = format!("{} -> {}", self.nodes[self.source(edge)].label(), self.nodes[self.target(edge)].label());
        let element = self.edges[edge].id.clone();
        self.remarks.push(Remark { gravity, element, construct: construct.into(), place, reason: reason.into() });
    }

    pub(super) fn index(&mut self) {
        self.incoming = vec![Vec::new(); self.nodes.len()];
        self.outgoing = self.incoming.clone();
        for (index, edge) in self.edges.iter().enumerate() {
            self.incoming[edge.target.node].push(index);
            self.outgoing[edge.source.node].push(index);
        }
        self.carries = vec![false; self.edges.len()];
        let gives_values =
            |edge: &Edge| edge.source.pin.is_some() || matches!(self.kind(edge.source.node), Kind::Input(_));
        let mut pending: Vec<usize> = (0..self.edges.len()).filter(|&edge| gives_values(&self.edges[edge])).collect();
        while let Some(edge) = pending.pop() {
            let target = self.edges[edge].target;
            if !std::mem::replace(&mut self.carries[edge], true)
                && target.pin.is_none()
                && !self.kind(target.node).is_action()
            {
                pending.extend(&self.outgoing[target.node]);
            }
        }
    }

    /// A node that stands for a part of `origin`, and is reported as that.
    pub(super) fn add_node(&mut self, origin: usize, parent: Option<usize>, kind: Kind, name: &str) -> usize {
        let (id, metaclass) = (self.nodes[origin].id.clone(), self.nodes[origin].metaclass.clone());
        let name = name.to_owned();
        self.nodes.push(Node {
            id,
            name,
            metaclass,
            comments: Vec::new(),
            kind,
            parent,
            pins: Vec::new(),
            handlers: Vec::new(),
        });
        self.nodes.len() - 1
    }

    fn add_beside(&mut self, origin: usize, kind: Kind) -> usize {
        self.add_node(origin, self.nodes[origin].parent, kind, "")
    }

    pub(super) fn add_pin(&mut self, node: usize, role: Role, name: &str, bounds: Bounds) -> End {
        self.nodes[node].pins.push(Pin { name: name.to_owned(), role, slot: Slot::untyped(bounds), value: None });
        End::pin(node, self.nodes[node].pins.len() - 1)
    }

    pub(super) fn add_edge(&mut self, source: End, target: End, guard: Guard) {
        self.edges.push(Edge { id: self.nodes[source.node].id.clone(), source, target, guard });
    }

    pub(super) fn connect(&mut self, source: End, target: End) {
        self.add_edge(source, target, Guard::None);
    }

    /// Makes `edges` end at a new node, which leads to where they ended.
    fn gather_into(&mut self, edges: &[usize], kind: Kind) -> usize {
        let end = self.edges[edges[0]].target;
        let node = self.add_beside(end.node, kind);
        edges.iter().for_each(|&edge| self.edges[edge].target = End::node(node));
        self.connect(End::node(node), end);
        node
    }

    /// Makes `edges` start at a new node, which follows where they started.
    fn spread_from(&mut self, edges: &[usize], kind: Kind) -> usize {
        let end = self.edges[edges[0]].source;
        let node = self.add_beside(end.node, kind);
        edges.iter().for_each(|&edge| self.edges[edge].source = End::node(node));
        self.connect(end, End::node(node));
        node
    }

    /// A decision input behaviour becomes a call for each token, whose result is the decision input.
    fn call_decision_behaviors(&mut self, unit: &Unit) {
        for decision in 0..self.declared {
            let Kind::Decision { behavior: Some(behavior) } = self.kind(decision).clone() else { continue };
            let (primary, input): (Vec<usize>, Vec<usize>) =
                self.incoming[decision].iter().partition(|&&edge| self.inlet(edge).is_none());
            if primary.is_empty() {
                continue;
            }
            let name = unit.elements.activities.get(&behavior).map(|callee| callee.name.as_str());
            let name =
                format!("call {}", name.or(unit.function(&behavior).map(|function| function.name)).unwrap_or("test"));
            let call = self.add_node(decision, self.nodes[decision].parent, Kind::Call(behavior), &name);
            let has_values = primary.iter().any(|&edge| self.carries[edge]);
            self.gather_into(&primary, Kind::Merge);
            let fork = self.gather_into(&[self.edges.len() - 1], Kind::Fork);
            let token = if has_values { self.add_pin(call, Role::Argument, "", Bounds::ONE) } else { End::node(call) };
            self.connect(End::node(fork), token);
            for edge in input {
                self.edges[edge].target = self.add_pin(call, Role::Argument, "", Bounds::ONE);
            }
            self.nodes[decision].pins.clear();
            let (result, input) = (
                self.add_pin(call, Role::Result, "", Bounds::ONE),
                self.add_pin(decision, Role::Argument, "", Bounds::ONE),
            );
            self.connect(result, input);
        }
        self.index();
    }

    fn find_opaque_actions(&mut self, unit: &Unit, rules: Rules) {
        for index in 0..self.nodes.len() {
            let node = &self.nodes[index];
            let untold = |name: &str| Text { name: String::new(), bodies: vec![(String::new(), name.to_owned())] };
            let (text, reason) = match &node.kind {
                Kind::Opaque(text) if text.bodies.is_empty() => (text.clone(), "the model does not say what it does"),
                Kind::Opaque(text) | Kind::Value(Value::Opaque(text)) => {
                    (text.clone(), "its body is text, which fUML gives no meaning")
                }
                Kind::Call(id) => match unit.elements.behaviors.get(id) {
                    Some(Behavior::Opaque(text)) if text.bodies.is_empty() => {
                        (untold(&text.name), "it calls an opaque behaviour")
                    }
                    Some(Behavior::Opaque(text)) => (text.clone(), "it calls an opaque behaviour"),
                    Some(Behavior::Library(function))
                        if function.parameters.len() != node.pins_of(Role::Argument).count() =>
                    {
                        self.refuse(index, "its behaviour takes another number of arguments");
                        continue;
                    }
                    _ => continue,
                },
                Kind::Send(signal) if node.pin(Role::Object).is_none() => {
                    (untold(&format!("send {}", unit.elements.classifiers[signal].name)), "it has no target")
                }
                _ if node.pins.iter().any(|pin| matches!(pin.value, Some(Value::Opaque(_)))) => {
                    self.refuse(index, "the value of one of its pins is text, which fUML gives no meaning");
                    continue;
                }
                _ => continue,
            };
            self.remarks.push(self.remark(opaque(rules), index, reason));
            self.nodes[index].kind = Kind::Opaque(text);
        }
    }

    fn move_guards_to_decisions(&mut self) {
        for edge in 0..self.edges.len() {
            if self.edges[edge].guard != Guard::None && !matches!(self.kind(self.source(edge)), Kind::Decision { .. }) {
                let source = self.edges[edge].source;
                // Guarded edges out of one action are how many people draw a decision.
                let is_alike = |other: &Edge| other.source == source && other.guard != Guard::None;
                let mut edges: Vec<usize> =
                    self.outgoing[source.node].iter().copied().filter(|&other| is_alike(&self.edges[other])).collect();
                let has_else = edges.iter().any(|&other| self.edges[other].guard == Guard::Else);
                if *self.kind(source.node) == Kind::Fork || (source.pin.is_none() && !has_else) {
                    edges = vec![edge];
                }
                let decision = self.spread_from(&edges, Kind::Decision { behavior: None });
                self.nodes[decision].parent = self.scope_of(source, true);
            }
        }
        self.index();
    }

    /// An accept that no edge leads to waits again after each event. That needs a cycle only if it can show.
    fn accept_again(&mut self) {
        for accept in 0..self.declared {
            if !self.is_exact || !self.kind(accept).accepts() || !self.incoming[accept].is_empty() {
                continue;
            }
            let comes_once = |edge: usize| {
                let origin = self.source(self.before_forks(edge));
                let is_required = self.inlet(edge).is_none_or(|pin| pin.slot.bounds.lower > 0);
                is_required
                    && self.incoming[origin].is_empty()
                    && matches!(self.kind(origin), Kind::ReadSelf | Kind::Value(_) | Kind::Create(_) | Kind::Initial)
            };
            let mut pending: Vec<usize> = self.successors(accept).collect();
            let (mut shows, mut ends, mut budget) = (false, false, self.nodes.len());
            while let Some(node) = pending.pop().filter(|_| budget > 0) {
                budget -= 1;
                match self.kind(node) {
                    Kind::Fork => pending.extend(self.successors(node)),
                    Kind::Final => ends = true,
                    Kind::FlowFinal => {}
                    kind => shows |= !(kind.is_action() && self.incoming[node].iter().any(|&edge| comes_once(edge))),
                }
            }
            if shows && !ends {
                let (initial, merge) = (self.add_beside(accept, Kind::Initial), self.add_beside(accept, Kind::Merge));
                for (source, target) in [(initial, merge), (merge, accept), (accept, merge)] {
                    self.connect(End::node(source), End::node(target));
                }
                self.index();
            }
        }
    }

    fn leave_one_edge_at_each_end(&mut self) {
        let sharing = if self.is_exact { Kind::Buffer } else { Kind::Fork };
        for node in 0..self.nodes.len() {
            let is_shared = self.outgoing[node].len() > 1;
            if *self.kind(node) == Kind::Buffer && !(is_shared && self.is_exact) {
                self.nodes[node].kind = Kind::Merge;
            }
            let kind = self.kind(node).clone();
            for pin in std::iter::once(None).chain((0..self.nodes[node].pins.len()).map(Some)) {
                let end = End { node, pin };
                let entering: Vec<usize> =
                    self.incoming[node].iter().copied().filter(|&edge| self.edges[edge].target == end).collect();
                if entering.len() > 1
                    && (pin.is_some() || matches!(kind, Kind::Decision { .. } | Kind::Output(_) | Kind::Fork))
                {
                    self.gather_into(&entering, Kind::Merge);
                }
                let leaving: Vec<usize> =
                    self.outgoing[node].iter().copied().filter(|&edge| self.edges[edge].source == end).collect();
                if leaving.len() > 1 && (pin.is_some() || matches!(kind, Kind::Input(_) | Kind::Merge)) {
                    self.spread_from(&leaving, if self.carries[leaving[0]] { sharing.clone() } else { Kind::Fork });
                } else if leaving.len() > 1 && kind == Kind::Join {
                    self.spread_from(&leaving, Kind::Fork);
                }
            }
        }
        self.index();
        for edge in 0..self.edges.len() {
            let Edge { source, target, .. } = self.edges[edge];
            if !self.is_exact || !self.kind(source.node).holds_tokens() || target.pin.is_some() {
                continue;
            }
            let takes_at_once = matches!(
                self.kind(target.node),
                Kind::Fork | Kind::Output(_) | Kind::FlowFinal | Kind::Buffer | Kind::Store
            );
            let leads_out = |node| self.successors(node).all(|next| matches!(self.kind(next), Kind::Output(_)));
            let is_own = matches!(self.kind(target.node), Kind::Merge)
                && target.node < self.incoming.len()
                && leads_out(target.node);
            if takes_at_once || is_own {
                let pass = self.add_node(source.node, self.nodes[source.node].parent, Kind::Pass, "take");
                self.edges[edge].target = self.add_pin(pass, Role::Argument, "token", Bounds::ONE);
                let result = self.add_pin(pass, Role::Result, "", Bounds::ONE);
                self.connect(result, target);
            } else {
                self.refuse(
                    source.node,
                    "tokens that wait here, for whichever taker is ready, pass through a merge, join or decision",
                );
            }
        }
        self.index();
    }
}

/// Only the full rules keep opaque text.
pub(super) fn opaque(rules: Rules) -> Gravity {
    if rules == Rules::All { Gravity::Opaque } else { Gravity::Refused }
}

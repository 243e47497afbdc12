//! An activity in a normal form: each edge lies within one scope, each pin has at most one edge, only decisions have
//! guards, and only buffers offer a token to several takers.

use foldhash::{HashMap, HashMapExt, HashSet};

use crate::finding::Gravity;
use crate::model::{Activity, Bounds, Edge, End, Guard, Id, Kind, Node, Pin, Role, Slot, Type, Value};
use crate::{Rules, Unit};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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
    /// For each node, the one of the model that it stands for.
    origins: Vec<usize>,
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
            origins: (0..activity.nodes.len()).collect(),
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
        let node = &self.nodes[self.origins[node]];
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
        self.origins.push(self.origins[origin]);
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
}

/// Only the full rules keep opaque text.
pub(super) fn opaque(rules: Rules) -> Gravity {
    if rules == Rules::All { Gravity::Opaque } else { Gravity::Refused }
}

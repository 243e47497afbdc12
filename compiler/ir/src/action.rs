//! Actions: statements in order, or a graph of nodes and successions.

use std::ops::Range;

use crate::*;

/// One use of an action, with slots of its own. It is performed from one place, unless [`Call`]s name it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Action {
    pub site: Site,
    /// Its parameters and attributes, and those of the actions in it. Performances that overlap each have a copy.
    pub slots: Range<u32>,
    /// Gives its inputs and attributes their values.
    pub begin: Vec<Statement>,
    pub body: Body,
    /// Hands its outputs on.
    pub end: Vec<Statement>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Body {
    Sequence(Vec<Statement>),
    Graph(Graph),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Graph {
    pub nodes: Table<NodeId, Node>,
    /// In textual order.
    pub edges: Vec<Edge>,
    /// The nodes that get a token as the action begins.
    pub initial: Vec<NodeId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub site: Site,
    pub kind: NodeKind,
    pub body: Vec<Statement>,
    /// How many performances of `body`, in any order, one token makes.
    pub count: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NodeKind {
    Start,
    Done,
    Step,
    Fork,
    Join,
    Merge,
    Decide,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    pub site: Site,
    pub from: NodeId,
    pub to: NodeId,
    pub guard: Guard,
    pub weight: Option<Expression>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Guard {
    Always,
    If(Expression),
    Else,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Statement {
    pub site: Site,
    pub kind: StatementKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum StatementKind {
    Assign(Place, Expression),
    /// Has `via` (a port), `to`, or both.
    Send {
        payload: Expression,
        via: Option<ObjectId>,
        to: Option<Expression>,
    },
    /// `receiver` is the object whose messages it takes.
    Accept {
        trigger: Trigger,
        receiver: Expression,
    },
    If(Expression, Vec<Statement>, Vec<Statement>),
    Loop {
        while_: Option<Expression>,
        body: Vec<Statement>,
        until: Option<Expression>,
    },
    /// `items` and `position` are scratch slots.
    For {
        variable: SlotId,
        over: Expression,
        items: SlotId,
        position: SlotId,
        body: Vec<Statement>,
    },
    Perform(ActionId),
    Call(Call),
    /// Starts one of [`Class::behaviours`] on an object, and goes on at once.
    Start(Expression, FeatureId),
    /// Ends an action, with all that runs in it.
    Terminate(ActionId),
    /// Ends all the behaviours of an object and of its parts.
    TerminateObject(Expression),
}

/// A performance of an action that may contain this very statement, so that it cannot have been copied in.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub action: ActionId,
    /// Pairs of the caller's slot and the callee's.
    pub inputs: Vec<(SlotId, SlotId)>,
    pub outputs: Vec<(SlotId, SlotId)>,
}

/// What is assigned: a slot, or what a path of features leads to from its value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub slot: SlotId,
    pub path: Vec<FeatureId>,
}

impl From<SlotId> for Place {
    fn from(slot: SlotId) -> Self {
        Self { slot, path: Vec::new() }
    }
}

impl Action {
    pub fn new(site: Site, body: Body) -> Self {
        Self { site, slots: 0..0, begin: Vec::new(), body, end: Vec::new() }
    }

    /// Visits its statements at any depth, but not those of the actions that it performs.
    pub fn visit<'a>(&'a self, visit: &mut dyn FnMut(&'a Statement)) {
        Statement::visit_all(&self.begin, visit);
        match &self.body {
            Body::Sequence(statements) => Statement::visit_all(statements, visit),
            Body::Graph(graph) => graph.nodes.values().for_each(|node| Statement::visit_all(&node.body, visit)),
        }
        Statement::visit_all(&self.end, visit);
    }
}

impl Graph {
    /// The nodes in order, if they are one unguarded chain that a single token walks to its end.
    pub fn as_chain(&self) -> Option<Vec<&Node>> {
        let mut next = vec![None; self.nodes.len()];
        for edge in &self.edges {
            if edge.guard != Guard::Always || next[edge.from.index()].replace(edge.to).is_some() {
                return None;
            }
        }
        let &[first] = &self.initial[..] else { return self.initial.is_empty().then(Vec::new) };
        let walk = std::iter::successors(Some(first), |node| next[node.index()]);
        let chain: Vec<_> = walk.take(self.nodes.len() + 1).map(|node| &self.nodes[node]).collect();
        let is_plain = |node: &&Node| node.count == 1 && node.kind != NodeKind::Join;
        (chain.len() == self.nodes.len() && chain.iter().all(is_plain)).then_some(chain)
    }
}

impl Statement {
    pub fn assign(site: Site, place: impl Into<Place>, value: Expression) -> Self {
        Self { site, kind: StatementKind::Assign(place.into(), value) }
    }

    pub fn visit_all<'a>(statements: &'a [Statement], visit: &mut dyn FnMut(&'a Statement)) {
        for statement in statements {
            visit(statement);
            match &statement.kind {
                StatementKind::If(_, then, otherwise) => {
                    Self::visit_all(then, visit);
                    Self::visit_all(otherwise, visit);
                }
                StatementKind::Loop { body, .. } | StatementKind::For { body, .. } => Self::visit_all(body, visit),
                _ => {}
            }
        }
    }
}

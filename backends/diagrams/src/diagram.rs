//! What a picture of behaviour shows: nodes inside nodes, and edges between any of them.

use pipeline_ir::{StateId, TransitionId};

use crate::text::lines;

#[derive(Debug, Default)]
pub struct Diagram {
    /// The first holds all others. Each comes after its parent.
    pub(crate) nodes: Vec<Node>,
    pub(crate) edges: Vec<Edge>,
}

#[derive(Debug)]
pub(crate) struct Node {
    pub(crate) shape: Shape,
    pub(crate) name: Vec<String>,
    pub(crate) details: Vec<String>,
    pub(crate) parent: Option<usize>,
    pub(crate) children: Vec<usize>,
    pub(crate) state: Option<StateId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Part,
    State,
    /// A state that is active whenever its parent is.
    Region,
    Action,
    Initial,
    Final,
    Terminate,
    /// A choice, a decision or a merge.
    Diamond,
    Junction,
    Fork,
    Join,
    ShallowHistory,
    DeepHistory,
}

#[derive(Debug)]
pub(crate) struct Edge {
    pub(crate) from: usize,
    pub(crate) to: usize,
    pub(crate) label: Vec<String>,
    pub(crate) kind: EdgeKind,
    pub(crate) transition: Option<TransitionId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EdgeKind {
    Control,
    /// It carries values or messages one way.
    Flow,
    /// A connection or a binding, which has no direction.
    Link,
}

impl Shape {
    /// Whether it can hold details and other nodes. The others are small symbols.
    pub(crate) fn is_box(self) -> bool {
        matches!(self, Self::Part | Self::State | Self::Region | Self::Action)
    }

    pub(crate) fn is_bar(self) -> bool {
        matches!(self, Self::Fork | Self::Join)
    }

    /// What is written in a small symbol.
    pub(crate) fn letter(self) -> &'static str {
        match self {
            Self::ShallowHistory => "H",
            Self::DeepHistory => "H*",
            Self::Terminate => "×",
            Self::Junction => "●",
            _ => "",
        }
    }
}

impl Node {
    /// A symbol with a name is stretched to hold it, and so has straight sides.
    pub(crate) fn is_round(&self) -> bool {
        !self.shape.is_box() && !self.shape.is_bar() && self.name.is_empty()
    }

    /// Its name, after the letter of its shape.
    pub(crate) fn symbol_text(&self) -> Vec<String> {
        lines([format!("{} {}", self.shape.letter(), self.name.join(" "))])
    }

    pub(crate) fn text(&self) -> impl Iterator<Item = &String> {
        self.name.iter().chain(&self.details)
    }
}

impl Diagram {
    pub(crate) fn add(&mut self, parent: Option<usize>, shape: Shape, name: &str) -> usize {
        let (index, name) = (self.nodes.len(), lines([name]));
        self.nodes.push(Node { shape, name, details: Vec::new(), parent, children: Vec::new(), state: None });
        parent.into_iter().for_each(|parent| self.nodes[parent].children.push(index));
        index
    }

    pub(crate) fn connect(&mut self, from: usize, to: usize, label: &[String]) -> &mut Edge {
        self.edges.push_mut(Edge { from, to, label: lines(label), kind: EdgeKind::Control, transition: None })
    }

    /// `node`, then the nodes around it.
    pub(crate) fn ancestors(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| self.nodes[node].parent)
    }

    pub(crate) fn title(&self) -> String {
        self.nodes[0].name.join(" ")
    }

    /// Writes a remark under the title.
    pub fn remark(&mut self, remark: &str) {
        self.nodes[0].details.extend(lines([remark]));
    }
}

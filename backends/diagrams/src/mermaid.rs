//! Mermaid: a state diagram for machines, a flowchart if there are actions, and a sequence diagram for a witness.
//! Ids are numbers, so a name appears only as escaped text.

use std::fmt::Write;

use crate::diagram::{Diagram, Edge, EdgeKind, Node, Shape};
use crate::sequence::{Row, Sequence};

/// Mermaid reads a label as its own syntax, then as Markdown, then as HTML. A character's code passes all three.
fn escaped(line: &str) -> String {
    let mut result = String::with_capacity(line.len());
    for (at, character) in line.char_indices() {
        let (before, after) = (&line[..at], &line[at + character.len_utf8()..]);
        let is_plain = match character {
            // `direction TB` is a statement wherever it stands in a line.
            _ if character.is_whitespace() => !before.to_ascii_lowercase().ends_with("direction"),
            '_' => before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric),
            // At the start of a line these would begin a list or underline a heading.
            '-' | '+' | '=' => !before.is_empty() && !after.starts_with('-'),
            '.' | ')' => !before.chars().all(|digit| digit.is_ascii_digit()),
            '[' => !after.starts_with('['),
            '(' => !before.ends_with(']'),
            ']' | ',' | '/' | '\'' | '?' => true,
            _ => character.is_alphanumeric() || !character.is_ascii(),
        };
        _ = if is_plain { result.write_char(character) } else { write!(result, "#{};", character as u32) };
    }
    result
}

fn label<'a>(lines: impl IntoIterator<Item = &'a String>) -> String {
    let lines: Vec<_> = lines.into_iter().map(|line| escaped(line)).collect();
    if lines.is_empty() { "#160;".to_owned() } else { lines.join("<br>") }
}

/// A symbol that Mermaid lacks is a node with its letter and its name.
fn node_label(node: &Node) -> String {
    let letter = Some(node.shape.letter().to_owned()).filter(|letter| !letter.is_empty());
    label(letter.iter().chain(node.text()))
}

pub(crate) fn diagram(diagram: &Diagram) -> String {
    let mut text = String::new();
    if diagram.nodes.iter().any(|node| node.shape == Shape::Action) {
        text += "flowchart TB\n";
        flowchart_node(diagram, 0, 1, &mut text);
        for Edge { from, to, label: lines, kind, .. } in &diagram.edges {
            let lines = if lines.is_empty() { String::new() } else { format!("|\"{}\"|", label(lines)) };
            _ = writeln!(
                text,
                "  n{from} {}{lines} n{to}",
                match kind {
                    EdgeKind::Control => "-->",
                    EdgeKind::Flow => "-.->",
                    EdgeKind::Link => "---",
                }
            );
        }
        return text;
    }
    // An edge is written in the state that holds both its ends, or `[*]` would mean another's. Elsewhere than at the top,
    // naming a state also moves it there.
    let mut edges = vec![Vec::new(); diagram.nodes.len() + 1];
    let mut is_named = vec![false; diagram.nodes.len()];
    // A state diagram has no line but a transition.
    for edge in diagram.edges.iter().filter(|edge| edge.kind == EdgeKind::Control) {
        let [from, to] = [edge.from, edge.to].map(|end| &diagram.nodes[end]);
        match from.parent.filter(|_| from.parent == to.parent) {
            Some(parent) => edges[parent].push(edge),
            None => {
                (is_named[edge.from], is_named[edge.to]) = (true, true);
                edges[diagram.nodes.len()].push(edge);
            }
        }
    }
    let machines = Machines { diagram, edges, is_named };
    text += "stateDiagram-v2\n";
    machines.state(0, 1, &mut text);
    machines.transitions(diagram.nodes.len(), "  ", &mut text);
    text
}

fn flowchart_node(diagram: &Diagram, index: usize, depth: usize, text: &mut String) {
    let (node, indent) = (&diagram.nodes[index], "  ".repeat(depth));
    if !node.children.is_empty() {
        _ = writeln!(text, "{indent}subgraph n{index} [\"{}\"]", node_label(node));
        node.children.iter().for_each(|&child| flowchart_node(diagram, child, depth + 1, text));
        _ = writeln!(text, "{indent}end");
        return;
    }
    let (open, close) = match node.shape {
        Shape::Part => ("[", "]"),
        Shape::State | Shape::Region | Shape::Action => ("(", ")"),
        Shape::Final => ("(((", ")))"),
        Shape::Diamond => ("{", "}"),
        Shape::Fork => ("[/", "\\]"),
        Shape::Join => ("[\\", "/]"),
        Shape::Initial | Shape::Junction | Shape::Terminate | Shape::ShallowHistory | Shape::DeepHistory => {
            ("((", "))")
        }
    };
    _ = writeln!(text, "{indent}n{index}{open}\"{}\"{close}", node_label(node));
}

struct Machines<'a> {
    diagram: &'a Diagram,
    /// Those that are written in each node, and last those at the top.
    edges: Vec<Vec<&'a Edge>>,
    /// Whether an edge at the top names it.
    is_named: Vec<bool>,
}

impl Machines<'_> {
    fn is_star(&self, index: usize) -> bool {
        matches!(self.diagram.nodes[index].shape, Shape::Initial | Shape::Final) && !self.is_named[index]
    }

    fn state(&self, index: usize, depth: usize, text: &mut String) {
        let (node, indent) = (&self.diagram.nodes[index], "  ".repeat(depth));
        _ = match node.shape {
            _ if self.is_star(index) => return,
            Shape::Initial => writeln!(text, "{indent}state \"start\" as n{index}"),
            Shape::Final => writeln!(text, "{indent}state \"done\" as n{index}"),
            Shape::Diamond | Shape::Junction => writeln!(text, "{indent}state n{index} <<choice>>"),
            Shape::Fork => writeln!(text, "{indent}state n{index} <<fork>>"),
            Shape::Join => writeln!(text, "{indent}state n{index} <<join>>"),
            _ if node.children.is_empty() => writeln!(text, "{indent}state \"{}\" as n{index}", node_label(node)),
            _ => {
                _ = writeln!(text, "{indent}state \"{}\" as n{index} {{", node_label(node));
                let is_region = |&child: &usize| self.diagram.nodes[child].shape == Shape::Region;
                let is_divided = node.children.iter().all(is_region) && self.edges[index].is_empty();
                for (position, &child) in node.children.iter().enumerate() {
                    text.extend((is_divided && position > 0).then(|| format!("{indent}  --\n")));
                    self.state(child, depth + 1, text);
                }
                self.transitions(index, &format!("{indent}  "), text);
                writeln!(text, "{indent}}}")
            }
        };
    }

    fn transitions(&self, around: usize, indent: &str, text: &mut String) {
        for edge in &self.edges[around] {
            let [from, to] =
                [edge.from, edge.to].map(|end| if self.is_star(end) { "[*]".into() } else { format!("n{end}") });
            let lines = if edge.label.is_empty() { String::new() } else { format!(" : {}", label(&edge.label)) };
            _ = writeln!(text, "{indent}{from} --> {to}{lines}");
        }
    }
}

pub(crate) fn sequence(sequence: &Sequence) -> String {
    let mut text = String::from("sequenceDiagram\n");
    for (index, name) in sequence.lifelines.iter().enumerate() {
        _ = writeln!(text, "  participant n{index} as {}", label(name));
    }
    let last = sequence.lifelines.len() - 1;
    for row in &sequence.rows {
        _ = match row {
            Row::Step(heading) => writeln!(text, "  Note over n0,n{last}: {heading}"),
            Row::Message { from, to, label: lines } => writeln!(text, "  n{from}->>n{to}: {}", label(lines)),
            Row::Note { on, lines } => writeln!(text, "  Note over n{on}: {}", label(lines)),
        };
    }
    text
}

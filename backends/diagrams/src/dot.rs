//! Graphviz's DOT. Ids are numbers, so a name appears only inside a quoted label.

use std::fmt::Write;

use graphlay::{Point, Rect};

use crate::diagram::{Diagram, EdgeKind, Shape};
use crate::sequence::{Geometry, Mark, Sequence};

const FONT: &str = "fontname=\"Helvetica\", fontsize=12";
const LEAF: &str = "shape=box, style=\"rounded,filled\", fillcolor=\"#e6f0fb\"";

/// Graphviz reads escapes such as `\N` and entities such as `&lt;` in a label.
fn quoted<'a>(lines: impl IntoIterator<Item = &'a String>) -> String {
    let escaped = |line: &String| line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{}\"", lines.into_iter().map(escaped).collect::<Vec<_>>().join("\\n"))
}

pub(crate) fn diagram(diagram: &Diagram) -> String {
    let mut text =
        format!("digraph {{\n  graph [compound=true, labeljust=l, {FONT}];\n  node [{FONT}];\n  edge [{FONT}];\n");
    let mut is_end = vec![false; diagram.nodes.len()];
    diagram.edges.iter().for_each(|edge| (is_end[edge.from], is_end[edge.to]) = (true, true));
    node(diagram, 0, &is_end, 1, &mut text);
    for (index, edge) in diagram.edges.iter().enumerate() {
        // An edge can end at the border of a cluster only if its other end is outside.
        let border = |key: &str, end: usize, other: usize| {
            let is_outside = other == end || diagram.ancestors(other).all(|around| around != end);
            (is_outside && !diagram.nodes[end].children.is_empty()).then(|| format!("{key}=cluster_{end}"))
        };
        let (tail, head) = (border("ltail", edge.from, edge.to), border("lhead", edge.to, edge.from));
        let (from, to, label) = (edge.from, edge.to, quoted(&edge.label));
        if let Some((tail, head)) = tail.as_ref().zip(head.as_ref()).filter(|_| from == to) {
            _ = writeln!(text, "  loop{index} [shape=plain, label={label}];");
            _ = writeln!(text, "  n{from} -> loop{index} [{tail}, arrowhead=none];\n  loop{index} -> n{to} [{head}];");
            continue;
        }
        let label = (!edge.label.is_empty()).then(|| format!("label={label}"));
        let style = match edge.kind {
            EdgeKind::Control => None,
            EdgeKind::Flow => Some("style=dashed".to_owned()),
            EdgeKind::Link => Some("dir=none".to_owned()),
        };
        let attributes: Vec<_> = [label, style, tail, head].into_iter().flatten().collect();
        let attributes = if attributes.is_empty() { String::new() } else { format!(" [{}]", attributes.join(", ")) };
        _ = writeln!(text, "  n{from} -> n{to}{attributes};");
    }
    text + "}\n"
}

fn node(diagram: &Diagram, index: usize, is_end: &[bool], depth: usize, text: &mut String) {
    let (node, indent) = (&diagram.nodes[index], "  ".repeat(depth));
    let label = quoted(node.text());
    if !node.children.is_empty() {
        let style = match node.shape {
            Shape::Part => "solid",
            Shape::Region => "dashed",
            _ => "rounded",
        };
        _ = writeln!(text, "{indent}subgraph cluster_{index} {{\n{indent}  graph [label={label}, style={style}];");
        if is_end[index] {
            _ = writeln!(text, "{indent}  n{index} [shape=point, style=invis];");
        }
        node.children.iter().for_each(|&child| self::node(diagram, child, is_end, depth + 1, text));
        _ = writeln!(text, "{indent}}}");
        return;
    }
    let look = match node.shape {
        Shape::Part => "shape=box",
        Shape::State | Shape::Action => LEAF,
        Shape::Region => "shape=box, style=dashed",
        Shape::Initial | Shape::Junction => "shape=point, width=0.18",
        Shape::Final => "shape=point, width=0.16, peripheries=2",
        Shape::Diamond => "shape=diamond, width=0.35, height=0.35",
        Shape::Fork | Shape::Join => "shape=box, style=filled, fillcolor=black, width=1, height=0.08",
        Shape::Terminate | Shape::ShallowHistory | Shape::DeepHistory => "shape=circle, fixedsize=true, width=0.35",
    };
    _ = match node.shape.is_box() {
        true => writeln!(text, "{indent}n{index} [{look}, label={label}];"),
        false if node.name.is_empty() => {
            writeln!(text, "{indent}n{index} [{look}, label=\"{}\"];", node.shape.letter())
        }
        false => writeln!(text, "{indent}n{index} [{look}, label=\"{}\", xlabel={label}];", node.shape.letter()),
    };
}

/// Graphviz has no sequence diagrams, so every node is pinned to its place.
pub(crate) fn sequence(sequence: &Sequence) -> String {
    let Geometry { size, marks } = sequence.geometry();
    let mut text = format!(
        "digraph {{\n  graph [layout=neato, inputscale=72, splines=false, outputorder=edgesfirst];\n  \
         node [shape=point, width=0, height=0, margin=0, {FONT}];\n  edge [arrowsize=0.7];\n"
    );
    let position = |point: Point| format!("pos=\"{:.0},{:.0}!\"", point.x, size.height - point.y);
    for (index, mark) in marks.iter().enumerate() {
        let boxed = |look: &str, place: &Rect, lines: &[String]| {
            let (width, height, position) = (place.width() / 72.0, place.height() / 72.0, position(place.center()));
            format!("  n{index} [{look}, width={width:.2}, height={height:.2}, {position}, label={}];\n", quoted(lines))
        };
        let line = |points: &[Point], look: &str, last: &str| {
            let mut text = String::new();
            for (place, point) in points.iter().enumerate() {
                _ = writeln!(text, "  n{index}_{place} [style=invis, {}];", position(*point));
            }
            for place in 1..points.len() {
                let look = if place + 1 == points.len() { last } else { "arrowhead=none" }.to_owned() + look;
                _ = writeln!(text, "  n{index}_{} -> n{index}_{place} [{look}];", place - 1);
            }
            text
        };
        text += &match mark {
            Mark::Title(place, lines) | Mark::Label(place, lines) => boxed("shape=plain", place, lines),
            Mark::Head(place, lines) => boxed("shape=box", place, lines),
            Mark::Note(place, lines) => boxed(LEAF, place, lines),
            Mark::Rule(ends) => line(ends, ", color=gray", "arrowhead=none"),
            Mark::Lifeline(ends) => line(ends, ", style=dashed", "arrowhead=none"),
            Mark::Arrow(points) => line(points, "", "arrowhead=normal"),
        };
    }
    text + "}\n"
}

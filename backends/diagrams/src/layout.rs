//! Where everything of a diagram goes.
//!
//! Each box is laid out by itself, innermost first, and is then one node of the box around it. An edge that crosses
//! borders is cut into a piece for each box. A label is laid out as a node in the middle of its edge, so that it has
//! room of its own and nothing can lie on it.

mod level;
mod pieces;
#[cfg(test)]
mod tests;

use std::fmt;

use foldhash::HashMap;
use graphlay::{Point, Rect, Size};

use self::pieces::{Cut, Piece, cut};
use crate::diagram::{Diagram, Node, Shape};
use crate::text::{self, LINE_HEIGHT};

/// Nodes and edges, in all and directly in one box. The time to lay out a box grows faster than what it holds.
const MOST_ELEMENTS: usize = 20_000;
const MOST_IN_ONE_BOX: usize = 1_000;

/// Between a border and the text inside it.
pub(crate) const INSET: f64 = 10.0;
/// Between a border and the nodes inside it.
const PADDING: f64 = 14.0;
/// How far a transition from a state to itself stands out.
const LOOP_REACH: f64 = 20.0;
const LOOP_GAP: f64 = 10.0;
const LABEL_GAP: f64 = 5.0;

#[derive(Clone, Debug)]
pub struct TooLarge;

impl fmt::Display for TooLarge {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "the picture is too large to lay out: it may have {MOST_ELEMENTS} nodes and edges, and \
             {MOST_IN_ONE_BOX} directly in one box if their edges are short"
        )
    }
}

impl std::error::Error for TooLarge {}

pub(crate) struct Layout {
    pub(crate) size: Size,
    pub(crate) nodes: Vec<Rect>,
    pub(crate) routes: Vec<Route>,
}

#[derive(Clone, Default)]
pub(crate) struct Route {
    pub(crate) points: Vec<Point>,
    pub(crate) label: Option<Rect>,
}

/// What is known so far. Places are relative to the corner of the box around them.
struct Draft<'a> {
    diagram: &'a Diagram,
    sizes: Vec<Size>,
    corners: Vec<Point>,
    /// For each node, the edges to itself.
    loops: Vec<Vec<usize>>,
    /// How far from its left side an edge crosses the border of a box.
    crossings: HashMap<(usize, usize), f64>,
    /// Each piece, with the box that it lies in.
    routes: Vec<(usize, Piece, Route)>,
}

pub(crate) fn lay_out(diagram: &Diagram) -> Result<Layout, TooLarge> {
    let count = diagram.nodes.len();
    if count + diagram.edges.len() > MOST_ELEMENTS {
        return Err(TooLarge);
    }
    let Cut { pieces, loops, is_upward } = cut(diagram);
    if diagram
        .nodes
        .iter()
        .zip(&pieces)
        .any(|(node, it)| !it.is_empty() && node.children.len() + it.len() > MOST_IN_ONE_BOX)
    {
        return Err(TooLarge);
    }
    let (sizes, corners) = (vec![Size::new(0.0, 0.0); count], vec![Point::new(0.0, 0.0); count]);
    let mut draft = Draft { diagram, sizes, corners, loops, crossings: HashMap::default(), routes: Vec::new() };
    for (index, node) in diagram.nodes.iter().enumerate().rev() {
        let mut size = if node.children.is_empty() { leaf_size(node) } else { draft.level(index, &pieces[index])? };
        size.height = size.height.max(draft.loops_height(index));
        draft.sizes[index] = size;
    }
    let mut layout = draft.finish();
    layout.routes.iter_mut().zip(is_upward).filter(|(_, is_upward)| *is_upward).for_each(|(it, _)| it.points.reverse());
    Ok(layout)
}

/// The room for the name and details of a box, with its insets.
pub(crate) fn header_size(node: &Node) -> Size {
    let name = node.name.iter().map(|line| text::bold_width(line)).fold(0.0, f64::max);
    let compartments = [&node.name, &node.details].into_iter().filter(|lines| !lines.is_empty());
    let height = compartments.map(|lines| compartment_height(lines)).sum();
    Size::new(name.max(text::size(&node.details).width) + 2.0 * INSET, height)
}

pub(crate) fn compartment_height(lines: &[String]) -> f64 {
    if lines.is_empty() { 0.0 } else { lines.len() as f64 * LINE_HEIGHT + 11.0 }
}

fn leaf_size(node: &Node) -> Size {
    match node.shape {
        Shape::Part | Shape::State | Shape::Region | Shape::Action => {
            let header = header_size(node);
            Size::new(header.width.max(64.0), header.height.max(32.0))
        }
        _ if !node.name.is_empty() => {
            let size = text::size(&node.symbol_text());
            Size::new((size.width + 28.0).max(64.0), size.height + if node.shape.is_bar() { 2.0 } else { 11.0 })
        }
        Shape::Initial | Shape::Junction => Size::new(14.0, 14.0),
        Shape::Final => Size::new(20.0, 20.0),
        Shape::Diamond => Size::new(28.0, 28.0),
        Shape::Terminate | Shape::ShallowHistory | Shape::DeepHistory => Size::new(24.0, 24.0),
        Shape::Fork | Shape::Join => Size::new(64.0, 6.0),
    }
}

fn label_size(lines: &[String]) -> Size {
    let size = text::size(lines);
    Size::new(size.width + 6.0, size.height + 4.0)
}

fn rectangle(corner: Point, size: Size) -> Rect {
    Rect { min: corner, max: Point::new(corner.x + size.width, corner.y + size.height) }
}

fn moved(point: Point, by: Point) -> Point {
    Point::new(point.x + by.x, point.y + by.y)
}

impl Draft<'_> {
    /// Loops stand one below the other at the right side, each with its label beside it.
    fn loop_sizes(&self, node: usize) -> impl Iterator<Item = Size> {
        let sizes = self.loops[node].iter().map(|&edge| label_size(&self.diagram.edges[edge].label));
        sizes.map(|size| Size::new(size.width, size.height.max(18.0)))
    }

    fn loops_height(&self, node: usize) -> f64 {
        self.loop_sizes(node).map(|size| size.height + LOOP_GAP).sum()
    }

    /// The room that the loops of a node take to its right.
    fn loops_width(&self, node: usize) -> f64 {
        self.loop_sizes(node).map(|size| LOOP_REACH + LABEL_GAP + size.width).fold(0.0, f64::max)
    }

    fn finish(mut self) -> Layout {
        const MARGIN: f64 = 8.0;
        let diagram = self.diagram;
        let mut nodes: Vec<Rect> = Vec::new();
        for (index, node) in diagram.nodes.iter().enumerate() {
            let origin = node.parent.map_or(Point::new(MARGIN, MARGIN), |parent| nodes[parent].min);
            nodes.push(rectangle(moved(self.corners[index], origin), self.sizes[index]));
        }
        let mut routes = vec![Route::default(); diagram.edges.len()];
        self.routes.sort_by_key(|(_, piece, _)| (piece.edge, piece.order));
        for (around, piece, route) in &self.routes {
            let (origin, whole) = (nodes[*around].min, &mut routes[piece.edge]);
            for point in route.points.iter().map(|&point| moved(point, origin)) {
                extend(&mut whole.points, point);
            }
            // The box may have grown since the piece was led to its bottom.
            if let Some(&last) = whole.points.last().filter(|_| piece.to.is_none()) {
                extend(&mut whole.points, Point::new(last.x, nodes[*around].max.y));
            }
            let label = route.label.map(|it| Rect { min: moved(it.min, origin), max: moved(it.max, origin) });
            whole.label = whole.label.or(label);
        }
        for (index, place) in nodes.iter().enumerate() {
            let mut top = place.center().y - self.loops_height(index) / 2.0 + LOOP_GAP / 2.0;
            for (&edge, size) in self.loops[index].iter().zip(self.loop_sizes(index)) {
                let (side, middle) = (place.max.x, top + size.height / 2.0);
                let corners = [(0.0, -7.0), (LOOP_REACH, -7.0), (LOOP_REACH, 7.0), (0.0, 7.0)];
                let label = rectangle(Point::new(side + LOOP_REACH + LABEL_GAP, top), size);
                routes[edge] = Route {
                    points: corners.map(|(x, y)| Point::new(side + x, middle + y)).to_vec(),
                    label: (!diagram.edges[edge].label.is_empty()).then_some(label),
                };
                top += size.height + LOOP_GAP;
            }
        }
        let size = Size::new(nodes[0].max.x + self.loops_width(0) + MARGIN, nodes[0].max.y + MARGIN);
        Layout { size, nodes, routes }
    }
}

/// Adds a point to a line, and drops the one before it if that is no corner.
fn extend(points: &mut Vec<Point>, next: Point) {
    let is_near = |left: f64, right: f64| (left - right).abs() < 0.6;
    match points[..] {
        [.., last] if is_near(last.x, next.x) && is_near(last.y, next.y) => return,
        [.., before, last]
            if is_near(before.x, last.x) && is_near(last.x, next.x)
                || is_near(before.y, last.y) && is_near(last.y, next.y) =>
        {
            points.pop();
        }
        _ => {}
    }
    points.push(next);
}

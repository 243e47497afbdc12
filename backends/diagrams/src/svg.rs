//! SVG that needs no script, no font file and no ids, so that any number of pictures can stand in one page.

mod sequence;

use std::fmt::Write;

use graphlay::{Point, Rect, Size};
use pipeline_ir::Id;

pub(crate) use self::sequence::sequence;
use crate::diagram::{Diagram, EdgeKind, Node, Shape};
use crate::layout::{INSET, Layout, compartment_height};
use crate::text::{FONT_SIZE, FONTS, LINE_HEIGHT, markup};

const STYLE: &str = "\
.pipeline text{fill:#1f2933;white-space:pre}
.pipeline .name{font-weight:bold}
.pipeline .middle{text-anchor:middle}
.pipeline .paper{fill:#fff}
.pipeline .part{fill:#f5f7fa;stroke:#9aa5b1}
.pipeline .frame{fill:#fff;stroke:#52606d}
.pipeline .region{fill:#fff;stroke:#7b8794;stroke-dasharray:5 3}
.pipeline .leaf{fill:#e6f0fb;stroke:#35608f}
.pipeline .solid{fill:#323f4b}
.pipeline .hollow{fill:#fff;stroke:#323f4b;stroke-width:1.3}
.pipeline .rule{fill:none;stroke:#b8c4d0}
.pipeline .line{fill:none;stroke:#323f4b;stroke-width:1.2}
.pipeline .flow .line{stroke-dasharray:4 3}";

struct Canvas(String);

/// To a tenth, which keeps the text short and the same on every machine.
fn short(number: f64) -> f64 {
    (number * 10.0).round() / 10.0 + 0.0
}

fn pair(point: Point) -> String {
    format!("{} {}", short(point.x), short(point.y))
}

impl Canvas {
    fn new(size: Size, title: &str) -> Self {
        let (width, height) = (size.width.ceil(), size.height.ceil());
        Self(format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"pipeline\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"0 0 {width} {height}\" font-family=\"{FONTS}\" font-size=\"{FONT_SIZE}\">\n\
             <title>{}</title>\n<style>\n{STYLE}\n</style>\n\
             <rect class=\"paper\" width=\"{width}\" height=\"{height}\"/>\n",
            markup(title)
        ))
    }

    fn finish(self) -> String {
        self.0 + "</svg>\n"
    }

    fn rectangle(&mut self, class: &str, place: Rect, radius: f64) {
        let [x, y, width, height] = [place.min.x, place.min.y, place.width(), place.height()].map(short);
        _ = writeln!(
            self.0,
            r#"<rect class="{class}" x="{x}" y="{y}" width="{width}" height="{height}" rx="{radius}"/>"#
        );
    }

    fn circle(&mut self, class: &str, centre: Point, radius: f64) {
        _ = writeln!(
            self.0,
            r#"<circle class="{class}" cx="{}" cy="{}" r="{radius}"/>"#,
            short(centre.x),
            short(centre.y)
        );
    }

    fn path(&mut self, class: &str, points: &[Point], ending: &str) {
        let points: Vec<_> = points.iter().copied().map(pair).collect();
        _ = writeln!(self.0, r#"<path class="{class}" d="M{}{ending}"/>"#, points.join("L"));
    }

    /// `at` is the top of the first line.
    fn text(&mut self, class: &str, at: Point, lines: &[String]) {
        let class = if class.is_empty() { String::new() } else { format!(" class=\"{class}\"") };
        for (index, line) in lines.iter().enumerate() {
            let (x, y) = (short(at.x), short(at.y + index as f64 * LINE_HEIGHT + 11.5));
            _ = writeln!(self.0, r#"<text{class} x="{x}" y="{y}">{}</text>"#, markup(line));
        }
    }

    /// A line with round corners, and a head at its end.
    fn arrow(&mut self, points: &[Point]) {
        let [first, .., before, tip] = *[&points[..1], points].concat() else { return };
        let mut line = format!("M{}", pair(first));
        for corner in points.windows(3) {
            let [start, end] =
                [corner[0], corner[2]].map(|far| towards(corner[1], far, 5.0_f64.min(distance(corner[1], far) / 2.0)));
            _ = write!(line, "L{}Q{} {}", pair(start), pair(corner[1]), pair(end));
        }
        _ = writeln!(self.0, r#"<path class="line" d="{line}L{}"/>"#, pair(towards(tip, before, 3.0)));
        let base = towards(tip, before, 7.5);
        let barb = |side: f64| Point::new(base.x + side * (tip.y - base.y), base.y - side * (tip.x - base.x));
        self.path("solid", &[tip, barb(0.45), barb(-0.45)], "Z");
    }

    /// A line with a small square, for a port, at each end.
    fn link(&mut self, points: &[Point]) {
        self.path("line", points, "");
        for &end in points.first().into_iter().chain(points.last()) {
            self.rectangle("hollow", Rect::from_center(end, Size::new(8.0, 8.0)), 0.0);
        }
    }

    fn node(&mut self, node: &Node, place: Rect) {
        let (centre, radius) = (place.center(), corner_radius(place));
        match node.shape {
            Shape::Part | Shape::State | Shape::Region | Shape::Action => return self.boxed(node, place),
            Shape::Initial | Shape::Junction if node.is_round() => return self.circle("solid", centre, radius),
            Shape::Final => {
                self.circle("hollow", centre, radius);
                self.circle("solid", centre, radius - 4.0);
            }
            Shape::Fork | Shape::Join => self.rectangle("solid", place, 2.0),
            Shape::Diamond => {
                let (Rect { min, max }, middle) = (place, centre.y);
                let (left, right) = (min.x + radius, max.x - radius);
                let corners =
                    [(min.x, middle), (left, min.y), (right, min.y), (max.x, middle), (right, max.y), (left, max.y)];
                self.path("hollow", &corners.map(|(x, y)| Point::new(x, y)), "Z");
            }
            Shape::Initial | Shape::Junction | Shape::Terminate | Shape::ShallowHistory | Shape::DeepHistory => {
                self.rectangle("hollow", place, radius);
            }
        }
        let lines = node.symbol_text();
        let top = Point::new(centre.x, centre.y - lines.len() as f64 * LINE_HEIGHT / 2.0);
        self.text(if node.shape.is_bar() { "middle paper" } else { "middle" }, top, &lines);
    }

    fn boxed(&mut self, node: &Node, place: Rect) {
        let is_leaf = node.children.is_empty();
        let (class, radius) = match node.shape {
            Shape::Part => ("part", 0.0),
            Shape::Region => ("region", 4.0),
            _ => (if is_leaf { "leaf" } else { "frame" }, 8.0),
        };
        let state = node.state.map(|state| format!(" s{}", state.index())).unwrap_or_default();
        self.rectangle(&format!("{class}{state}"), place, radius);
        let [name, details] = [&node.name, &node.details].map(|lines| compartment_height(lines));
        let is_alone = is_leaf && (name == 0.0 || details == 0.0);
        let top = place.min.y + if is_alone { (place.height() - name - details) / 2.0 } else { 0.0 };
        match is_leaf {
            true => self.text("name middle", Point::new(place.center().x, top + 5.5), &node.name),
            false => self.text("name", Point::new(place.min.x + INSET, top + 5.5), &node.name),
        }
        if name > 0.0 && details > 0.0 {
            self.path("rule", &[place.min.x + 0.5, place.max.x - 0.5].map(|x| Point::new(x, top + name)), "");
        }
        self.text("", Point::new(place.min.x + INSET, top + name + 5.5), &node.details);
    }
}

fn corner_radius(symbol: Rect) -> f64 {
    symbol.height().min(28.0) / 2.0
}

fn distance(from: Point, to: Point) -> f64 {
    ((to.x - from.x).powi(2) + (to.y - from.y).powi(2)).sqrt()
}

fn towards(from: Point, to: Point, length: f64) -> Point {
    let share = length / distance(from, to).max(0.01);
    Point::new(from.x + (to.x - from.x) * share, from.y + (to.y - from.y) * share)
}

/// A state's box has the class `sN` and a transition's group `tN`, by their ids, so that a page can light them.
pub(crate) fn diagram(diagram: &Diagram, layout: &Layout) -> String {
    let mut canvas = Canvas::new(layout.size, &diagram.title());
    diagram.nodes.iter().zip(&layout.nodes).for_each(|(node, place)| canvas.node(node, *place));
    for (edge, route) in diagram.edges.iter().zip(&layout.routes) {
        let class = if edge.kind == EdgeKind::Flow { "flow" } else { "edge" };
        let transition = edge.transition.map(|transition| format!(" t{}", transition.index())).unwrap_or_default();
        _ = writeln!(canvas.0, r#"<g class="{class}{transition}">"#);
        let (mut points, last) = (route.points.clone(), route.points.len() - 1);
        for (end, next, node) in [(0, 1.min(last), edge.from), (last, last.saturating_sub(1), edge.to)] {
            if diagram.nodes[node].shape == Shape::Diamond {
                points[end] = on_diamond(points[end], points[next], layout.nodes[node]);
            }
        }
        if edge.kind == EdgeKind::Link {
            canvas.link(&points)
        } else {
            canvas.arrow(&points)
        }
        if let Some(label) = route.label {
            canvas.rectangle("paper", label, 3.0);
            let top = label.center().y - edge.label.len() as f64 * LINE_HEIGHT / 2.0;
            match edge.from == edge.to {
                true => canvas.text("", Point::new(label.min.x + 3.0, top), &edge.label),
                false => canvas.text("middle", Point::new(label.center().x, top), &edge.label),
            }
        }
        canvas.0 += "</g>\n";
    }
    canvas.finish()
}

/// The layout ends a line at the circle or the box around a diamond. This leads it on to the diamond itself.
fn on_diamond(end: Point, next: Point, place: Rect) -> Point {
    let (centre, radius) = (place.center(), corner_radius(place));
    if (end.x - next.x).abs() < (end.y - next.y).abs() {
        let share = ((place.width() / 2.0 - (end.x - centre.x).abs()) / radius).min(1.0);
        Point::new(end.x, centre.y + (share * place.height() / 2.0).copysign(next.y - centre.y))
    } else {
        let inset = radius * (end.y - centre.y).abs() / (place.height() / 2.0);
        Point::new(centre.x + (place.width() / 2.0 - inset).copysign(next.x - centre.x), end.y)
    }
}

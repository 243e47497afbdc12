//! The inside of one box: in layers if it has edges, and otherwise in rows. Only this module uses the layout library's
//! algorithms.

use foldhash::HashSet;
use graphlay::{Edge, Graph, Layout, LayoutOptions, Node, NodeId, Point, PortHint, RankConstraint, Rect, Side, Size};

use super::{Draft, PADDING, Piece, Route, TooLarge, header_size, label_size, moved, rectangle};
use crate::diagram::Shape;

const WIDEST_ROW: f64 = 1200.0;
const PORT_GAP: f64 = 16.0;
/// On each side of a label, since an edge with a pinned end may graze the node beside it.
const CLEARANCE: f64 = 4.0;

/// Places in the coordinates of whatever arranged them.
struct Arrangement {
    children: Vec<(usize, Rect)>,
    routes: Vec<Route>,
}

impl Draft<'_> {
    /// Places the children of a box and the pieces in it, and gives its size.
    pub(super) fn level(&mut self, index: usize, pieces: &[Piece]) -> Result<Size, TooLarge> {
        let node = &self.diagram.nodes[index];
        let is_passing = |piece: &Piece| !piece.has_label && (piece.from.is_none() || piece.to.is_none());
        let Arrangement { children, mut routes } = match pieces.iter().all(is_passing) {
            true => self.rows(&node.children, pieces),
            false => self.layers_and_rows(&node.children, pieces)?,
        };
        let bounds = self.bounds(&children, &routes);

        let header = header_size(node);
        // What comes in through the top passes to the right of the header's text.
        let entries = pieces.iter().zip(&routes).filter(|(piece, _)| piece.from.is_none());
        let indent = entries.map(|(_, route)| header.width - (route.points[0].x - bounds.min.x)).fold(0.0, f64::max);
        let left = indent.max(PADDING).max((header.width - bounds.width()) / 2.0).ceil();
        let top = header.height + if node.details.is_empty() && !node.name.is_empty() { 4.0 } else { PADDING };
        let size = Size::new(header.width.max(left + bounds.width() + PADDING), top + bounds.height() + PADDING);
        let shift = Point::new(left - bounds.min.x, top - bounds.min.y);

        for (child, place) in children {
            self.corners[child] = moved(place.min, shift);
        }
        for (piece, route) in pieces.iter().zip(&mut routes) {
            route.points.iter_mut().for_each(|point| *point = moved(*point, shift));
            route.label = route.label.map(|it| Rect { min: moved(it.min, shift), max: moved(it.max, shift) });
            let (first, last) = (route.points[0], route.points[route.points.len() - 1]);
            if piece.from.is_none() {
                route.points.insert(0, Point::new(first.x, 0.0));
            }
            if piece.from.is_none() || piece.to.is_none() {
                self.crossings.insert((piece.edge, index), if piece.from.is_none() { first.x } else { last.x });
            }
        }
        self.routes.extend(pieces.iter().zip(routes).map(|(piece, route)| (index, *piece, route)));
        Ok(Size::new(size.width.ceil(), size.height.ceil()))
    }

    fn bounds(&self, children: &[(usize, Rect)], routes: &[Route]) -> Rect {
        let with_loops = children.iter().map(|&(child, place)| Rect {
            min: place.min,
            max: moved(place.max, Point::new(self.loops_width(child), 0.0)),
        });
        let points = routes.iter().flat_map(|route| &route.points).map(|&point| Rect { min: point, max: point });
        let labels = routes.iter().filter_map(|route| route.label);
        with_loops.chain(points).chain(labels).reduce(Rect::union).unwrap_or_default()
    }

    /// What no edge touches stands below the rest or, if edges leave through the bottom, beside it.
    fn layers_and_rows(&mut self, members: &[usize], pieces: &[Piece]) -> Result<Arrangement, TooLarge> {
        let ends: HashSet<_> = pieces.iter().flat_map(|piece| [piece.from, piece.to]).flatten().collect();
        let (linked, loose): (Vec<_>, Vec<_>) = members.iter().partition(|member| ends.contains(member));
        let mut whole = self.layers(&linked, pieces)?;
        let Rect { min, max } = self.bounds(&whole.children, &whole.routes);
        let shift = match pieces.iter().any(|piece| piece.to.is_none()) {
            true => Point::new(max.x + PADDING, min.y),
            false => Point::new(min.x, max.y + PADDING),
        };
        let loose = self.rows(&loose, &[]).children.into_iter();
        whole
            .children
            .extend(loose.map(|(child, place)| (child, rectangle(moved(place.min, shift), self.sizes[child]))));
        Ok(whole)
    }

    /// Boxes in one row get one height. Edges pass straight through, so with any there is only one row.
    fn rows(&mut self, members: &[usize], pieces: &[Piece]) -> Arrangement {
        let area: f64 = members.iter().map(|&it| self.sizes[it].width * self.sizes[it].height).sum();
        let widest = if pieces.is_empty() { WIDEST_ROW.max(1.5 * area.sqrt()) } else { f64::INFINITY };
        let (mut rows, mut x) = (Vec::<Vec<(usize, f64)>>::new(), f64::INFINITY);
        for &member in members {
            let width = self.sizes[member].width + self.loops_width(member);
            if rows.is_empty() || x + width > widest {
                rows.push(Vec::new());
                x = 0.0;
            }
            rows.last_mut().into_iter().for_each(|row| row.push((member, x)));
            x += width + PADDING;
        }
        let (mut children, mut y) = (Vec::new(), 0.0);
        for row in rows {
            let height = row.iter().map(|&(member, _)| self.sizes[member].height).fold(0.0, f64::max);
            for (member, x) in row {
                if self.diagram.nodes[member].shape == Shape::Region {
                    self.sizes[member].height = height;
                }
                children.push((member, rectangle(Point::new(x, y), self.sizes[member])));
            }
            y += height + PADDING;
        }
        let route = |(position, piece): (usize, &Piece)| {
            let end = piece.from.or(piece.to).unwrap_or(members[0]);
            let (_, place) = children[members.partition_point(|&member| member < end)];
            let sharing =
                |others: &[Piece]| others.iter().filter(|it| (it.from, it.to) == (piece.from, piece.to)).count();
            let share = (sharing(&pieces[..position]) + 1) as f64 / (sharing(pieces) + 1) as f64;
            let x = place.min.x + self.crossings.get(&(piece.edge, end)).copied().unwrap_or(share * place.width());
            Route {
                points: vec![Point::new(x, if piece.from.is_some() { place.max.y } else { place.min.y })],
                label: None,
            }
        };
        let routes = pieces.iter().enumerate().map(route).collect();
        Arrangement { children, routes }
    }

    fn layers(&mut self, members: &[usize], pieces: &[Piece]) -> Result<Arrangement, TooLarge> {
        let id = |member: usize| NodeId(members.partition_point(|&other| other < member) as u32);
        let ends: Vec<_> = pieces.iter().map(|piece| (piece.from.map(id), piece.to.map(id))).collect();

        // How many edges meet each node at its top and at its bottom.
        let mut degrees = vec![[0_u32; 2]; members.len()];
        for &(from, to) in &ends {
            to.into_iter().for_each(|to| degrees[to.index()][0] += 1);
            from.into_iter().for_each(|from| degrees[from.index()][1] += 1);
        }
        let mut graph = Graph::new();
        for (&member, [above, below]) in members.iter().zip(degrees) {
            let node = &self.diagram.nodes[member];
            let corner_radius = if node.shape.is_bar() {
                0.0
            } else if node.shape.is_box() {
                8.0
            } else {
                12.0
            };
            if !node.is_round() {
                let ports = f64::from(above.max(below)) * PORT_GAP + 2.0 * corner_radius;
                self.sizes[member].width = self.sizes[member].width.max(ports);
            }
            graph.nodes.push(Node {
                size: Size::new(self.sizes[member].width + self.loops_width(member), self.sizes[member].height),
                shape: if node.is_round() { graphlay::Shape::Ellipse } else { graphlay::Shape::Box },
                ..Node::default()
            });
        }
        let widths: Vec<_> = graph.nodes.iter().map(|node| node.size.width).collect();
        let mut labels = Vec::new();
        for (piece, &(from, to)) in pieces.iter().zip(&ends) {
            let mut add = |size, rank| {
                graph.nodes.push(Node { size, rank, ..Node::default() });
                NodeId(graph.nodes.len() as u32 - 1)
            };
            let from = from.unwrap_or_else(|| add(Size::new(2.0, 2.0), RankConstraint::First));
            let to = to.unwrap_or_else(|| add(Size::new(2.0, 2.0), RankConstraint::Last));
            let size = label_size(&self.diagram.edges[piece.edge].label);
            let label = piece
                .has_label
                .then(|| add(Size::new(size.width + 2.0 * CLEARANCE, size.height), RankConstraint::Free));
            let crossing = |end: Option<usize>, side| {
                let x = self.crossings.get(&(piece.edge, end?))?;
                Some(PortHint::Offset { side, t: (2.0 * x / widths[id(end?).index()] - 1.0).clamp(-1.0, 1.0) })
            };
            let (source_port, target_port) = (crossing(piece.from, Side::Bottom), crossing(piece.to, Side::Top));
            let edge = |from, to| Edge { thickness: 1.0, ..Edge::new(from, to) };
            match label {
                Some(label) => {
                    let [above, below] = [Side::Top, Side::Bottom].map(|side| Some(PortHint::Offset { side, t: 0.0 }));
                    graph.edges.push(Edge { source_port, target_port: above, ..edge(from, label) });
                    graph.edges.push(Edge { source_port: below, target_port, ..edge(label, to) });
                }
                None => graph.edges.push(Edge { source_port, target_port, ..edge(from, to) }),
            }
            labels.push(label);
        }

        let options = options(graph.edges.len());
        let mut drawn = graphlay::layout(&graph, &options).map_err(|_| TooLarge)?;
        let own_widths: Vec<_> = members.iter().map(|&member| self.sizes[member].width).collect();
        if own_widths != widths {
            keep_ports_off_loops(&mut graph, &drawn, &own_widths);
            drawn = graphlay::layout(&graph, &options).map_err(|_| TooLarge)?;
        }
        let place = |node: usize| Rect::from_center(drawn.nodes[node].center, drawn.nodes[node].size);
        let child = |(node, &member): (usize, &usize)| (member, rectangle(place(node).min, self.sizes[member]));
        let mut lines = drawn.edges.iter();
        let route = |label: Option<NodeId>| Route {
            points: lines.by_ref().take(1 + usize::from(label.is_some())).flat_map(|it| it.points.clone()).collect(),
            label: label.map(|label| narrowed(place(label.index()))),
        };
        Ok(Arrangement {
            children: members.iter().enumerate().map(child).collect(),
            routes: labels.into_iter().map(route).collect(),
        })
    }
}

/// The library sees a node and its loops as one box, so that no edge runs through them. This pins the ends of the edges
/// to the node's own part of that box, in the order that they have in a first layout.
fn keep_ports_off_loops(graph: &mut Graph, drawn: &Layout, own_widths: &[f64]) {
    let mut ends = Vec::new();
    for (edge, route) in graph.edges.iter_mut().zip(&drawn.edges) {
        ends.push((edge.source, Side::Bottom, route.points.first().map_or(0.0, |it| it.x), &mut edge.source_port));
        ends.push((edge.target, Side::Top, route.points.last().map_or(0.0, |it| it.x), &mut edge.target_port));
    }
    let has_loops = |node: usize| own_widths.get(node).is_some_and(|&own| own < graph.nodes[node].size.width);
    ends.retain(|(node, .., hint)| hint.is_none() && has_loops(node.index()));
    ends.sort_by_key(|&(node, side, x, _)| (node, side == Side::Top, x as i64));
    for border in ends.chunk_by_mut(|left, right| (left.0, left.1) == (right.0, right.1)) {
        let gap = own_widths[border[0].0.index()] / (border.len() + 1) as f64;
        for ((node, side, _, hint), position) in border.iter_mut().zip(1..) {
            let t = 2.0 * gap * f64::from(position) / graph.nodes[node.index()].size.width - 1.0;
            **hint = Some(PortHint::Offset { side: *side, t });
        }
    }
}

fn narrowed(room: Rect) -> Rect {
    Rect::from_center(room.center(), Size::new(room.width() - 2.0 * CLEARANCE, room.height()))
}

fn options(edges: usize) -> LayoutOptions {
    let mut options = LayoutOptions::process_map();
    options.spacing.layer_gap = 22.0;
    options.spacing.node_gap = 16.0;
    options.spacing.dummy_gap = 16.0;
    options.spacing.port_gap = PORT_GAP;
    options.spacing.stub = 11.0;
    options.routing.bundle_parallel = false;
    // The sides are for loops.
    options.routing.port_sides = graphlay::PortSides::FacingOnly;
    // Beyond this the best places take quadratic time to find, and good ones will do.
    options.tuning.coords.simplex_max_nodes = 1_000;
    options.limits.max_dummies = Some(20_000);
    // Ports are never on two sides that meet, and to look for such takes cubic time at a wide fork.
    options.tuning.routing.port_relax_rounds = 0;
    if edges > 100 {
        options.effort = graphlay::Effort::Fast;
    }
    // In a picture this dense, the last few crossings cost more than all the rest of the layout.
    if edges > 300 {
        options.tuning.order.kick_rounds = 0;
        options.tuning.order.sifting_sweep_max_arcs = 0;
    }
    options
}

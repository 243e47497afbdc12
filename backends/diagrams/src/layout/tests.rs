//! Seeded random diagrams, in which nothing may overlap or stick out.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn overlap(left: Rect, right: Rect) -> bool {
    let slack = 0.7;
    left.min.x + slack < right.max.x
        && right.min.x + slack < left.max.x
        && left.min.y + slack < right.max.y
        && right.min.y + slack < left.max.y
}

fn holds(outer: Rect, inner: Rect) -> bool {
    outer.union(inner) == outer
}

fn touches(place: Rect, point: Point) -> bool {
    overlap(place, Rect::from_center(point, Size::new(4.0, 4.0)))
}

fn diagrams() -> impl Strategy<Value = Diagram> {
    let shapes = [Shape::State, Shape::State, Shape::State, Shape::Region, Shape::Diamond, Shape::Fork];
    let nodes = prop::collection::vec((0..100_usize, prop::sample::select(shapes.to_vec()), 0..4_usize), 1..12);
    (nodes, prop::collection::vec((0..100_usize, 0..100_usize, 0..12_usize), 0..14)).prop_map(|(nodes, edges)| {
        let mut diagram = Diagram::default();
        let mut boxes = vec![diagram.add(None, Shape::State, "Machine")];
        for (parent, shape, words) in nodes {
            let node = diagram.add(Some(boxes[parent % boxes.len().min(4)]), shape, &"Name ".repeat(words));
            boxes.extend(shape.is_box().then_some(node));
        }
        let count = diagram.nodes.len() - 1;
        for (from, to, words) in edges {
            let (from, to) = (1 + from % count, 1 + to % count);
            if from != to || !diagram.nodes[from].is_round() {
                diagram.connect(from, to, &["word ".repeat(words.saturating_sub(2))]);
            }
        }
        diagram
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn nothing_overlaps_or_sticks_out(diagram in diagrams()) {
        let layout = lay_out(&diagram).expect("a small diagram");
        let mut texts: Vec<_> = layout.routes.iter().filter_map(|route| route.label).collect();
        for (index, (node, &place)) in diagram.nodes.iter().zip(&layout.nodes).enumerate() {
            prop_assert!(node.parent.is_none_or(|parent| holds(layout.nodes[parent], place)), "{index} sticks out");
            for (position, &child) in node.children.iter().enumerate() {
                prop_assert!(node.children[..position].iter().all(|&it| !overlap(layout.nodes[it], layout.nodes[child])));
            }
            texts.push(if node.children.is_empty() { place } else { rectangle(place.min, header_size(node)) });
        }
        for (position, &text) in texts.iter().enumerate() {
            prop_assert!(holds(rectangle(Point::new(0.0, 0.0), layout.size), text));
            prop_assert!(texts[..position].iter().all(|&other| !overlap(text, other)), "{text:?} is covered");
        }
        for (index, (edge, route)) in diagram.edges.iter().zip(&layout.routes).enumerate() {
            prop_assert!(touches(layout.nodes[edge.from], route.points[0]), "{index} starts elsewhere");
            prop_assert!(touches(layout.nodes[edge.to], route.points[route.points.len() - 1]), "{index} ends elsewhere");
            let own = [route.label, Some(layout.nodes[edge.from]), Some(layout.nodes[edge.to])];
            for ends in route.points.windows(2) {
                let segment = Rect { min: ends[0], max: ends[0] }.union(Rect { min: ends[1], max: ends[1] });
                let crossed = texts.iter().find(|&&text| !own.contains(&Some(text)) && overlap(text, segment));
                prop_assert!(crossed.is_none(), "{index} crosses {crossed:?} at {segment:?}");
            }
        }
    }
}

#[test]
fn a_huge_diagram_is_refused() {
    let mut diagram = Diagram::default();
    diagram.add(None, Shape::State, "Machine");
    for _ in 0..MOST_IN_ONE_BOX {
        let node = diagram.add(Some(0), Shape::State, "State");
        diagram.connect(1, node, &[]);
    }
    assert!(lay_out(&diagram).is_err());
}

//! A sequence diagram as SVG.

use graphlay::{Point, Rect};

use super::Canvas;
use crate::sequence::{Geometry, Mark, Sequence};
use crate::text::LINE_HEIGHT;

pub(crate) fn sequence(sequence: &Sequence) -> String {
    let Geometry { size, marks } = sequence.geometry();
    let mut canvas = Canvas::new(size, &sequence.title);
    let centred = |place: Rect, lines: &[String]| {
        Point::new(place.center().x, place.center().y - lines.len() as f64 * LINE_HEIGHT / 2.0)
    };
    for mark in marks {
        match mark {
            Mark::Title(place, lines) => canvas.text("name", place.min, lines),
            Mark::Label(place, lines) => canvas.text("", place.min, lines),
            Mark::Head(place, lines) => {
                canvas.rectangle("part", place, 0.0);
                canvas.text("name middle", centred(place, lines), lines);
            }
            Mark::Note(place, lines) => {
                canvas.rectangle("leaf", place, 8.0);
                canvas.text("middle", centred(place, lines), lines);
            }
            Mark::Rule(ends) => canvas.path("rule", &ends, ""),
            Mark::Lifeline(ends) => canvas.path("region", &ends, ""),
            Mark::Arrow(points) => canvas.arrow(&points),
        }
    }
    canvas.finish()
}

//! Where everything of a sequence diagram goes, for SVG and for DOT.

use graphlay::{Point, Rect, Size};

use super::{Row, Sequence};
use crate::text::{self, LINE_HEIGHT};

const MARGIN: f64 = 10.0;
const GAP: f64 = 8.0;
const LOOP_REACH: f64 = 24.0;

pub(crate) struct Geometry<'a> {
    pub(crate) size: Size,
    /// In the order in which they are painted.
    pub(crate) marks: Vec<Mark<'a>>,
}

pub(crate) enum Mark<'a> {
    Title(Rect, &'a [String]),
    Head(Rect, &'a [String]),
    Note(Rect, &'a [String]),
    Label(Rect, &'a [String]),
    Rule([Point; 2]),
    Lifeline([Point; 2]),
    Arrow(Vec<Point>),
}

fn padded(lines: &[String]) -> Size {
    let size = text::size(lines);
    Size::new(size.width + 2.0 * GAP, size.height + GAP)
}

fn head_size(lines: &[String]) -> Size {
    let width = lines.iter().map(|line| text::bold_width(line)).fold(0.0, f64::max);
    Size::new(width + 3.0 * GAP, text::size(lines).height + 2.0 * GAP)
}

fn at(x: f64, y: f64, size: Size) -> Rect {
    Rect { min: Point::new(x, y), max: Point::new(x + size.width, y + size.height) }
}

impl Sequence {
    /// The place of each lifeline, and then of the right border.
    fn columns(&self) -> Vec<f64> {
        let mut widths: Vec<_> = self.lifelines.iter().map(|lines| head_size(lines).width).collect();
        // A label stands in the gap beside its sender, so it crosses no lifeline.
        let (mut gaps, mut gutter) = (vec![0.0_f64; widths.len()], 0.0_f64);
        for row in &self.rows {
            match row {
                Row::Step(heading) => gutter = gutter.max(text::width(heading)),
                Row::Note { on, lines } => widths[*on] = widths[*on].max(padded(lines).width),
                Row::Message { from, to, label } => {
                    let gap = &mut gaps[from - usize::from(to < from)];
                    *gap = gap.max(padded(label).width + GAP);
                }
            }
        }
        let mut columns = vec![MARGIN + gutter + GAP + widths[0] / 2.0];
        for (index, gap) in gaps.iter().enumerate() {
            let boxes = (widths[index] + widths.get(index + 1).unwrap_or(&0.0)) / 2.0 + GAP;
            columns.push((columns[index] + gap.max(boxes)).ceil());
        }
        columns
    }

    pub(crate) fn geometry(&self) -> Geometry<'_> {
        let columns = self.columns();
        let title = Size::new(text::bold_width(&self.title), LINE_HEIGHT);
        let right = columns[self.lifelines.len()].max(MARGIN + title.width);
        let mut marks = vec![Mark::Title(at(MARGIN, MARGIN, title), std::slice::from_ref(&self.title))];
        let tallest = self.lifelines.iter().map(|lines| head_size(lines).height).fold(0.0, f64::max);
        let top = MARGIN + LINE_HEIGHT + GAP + tallest;
        for (lines, x) in self.lifelines.iter().zip(&columns) {
            let size = head_size(lines);
            marks.push(Mark::Head(at(x - size.width / 2.0, top - size.height, size), lines));
        }
        // Notes that follow each other are on different lifelines, and so can stand side by side.
        let (mut y, mut bottom) = (top, top);
        for row in &self.rows {
            match row {
                Row::Step(heading) => {
                    y = bottom + GAP;
                    marks.push(Mark::Rule([MARGIN, right].map(|x| Point::new(x, y))));
                    let size = Size::new(text::width(heading), LINE_HEIGHT);
                    marks.push(Mark::Label(at(MARGIN, y + 4.0, size), std::slice::from_ref(heading)));
                    bottom = y + LINE_HEIGHT;
                }
                Row::Note { on, lines } => {
                    let size = padded(lines);
                    marks.push(Mark::Note(at(columns[*on] - size.width / 2.0, y + GAP, size), lines));
                    bottom = bottom.max(y + GAP + size.height);
                }
                Row::Message { from, to, label } => {
                    let (size, start) = (text::size(label), columns[*from]);
                    let above = if matches!(marks.last(), Some(Mark::Note(..))) { bottom } else { y } + 5.0;
                    marks.push(Mark::Label(
                        at(if to < from { start - GAP - size.width } else { start + GAP }, above, size),
                        label,
                    ));
                    y = above + size.height + 3.0;
                    let corners = match from == to {
                        true => {
                            vec![(start, y), (start + LOOP_REACH, y), (start + LOOP_REACH, y + 14.0), (start, y + 14.0)]
                        }
                        false => vec![(start, y), (columns[*to], y)],
                    };
                    y = corners[corners.len() - 1].1;
                    marks.push(Mark::Arrow(corners.into_iter().map(|(x, y)| Point::new(x, y)).collect()));
                    bottom = bottom.max(y + 2.0);
                }
            }
        }
        let lifelines = columns[..self.lifelines.len()].iter().map(|&x| [top, bottom + GAP].map(|y| Point::new(x, y)));
        marks.splice(0..0, lifelines.map(Mark::Lifeline));
        Geometry { size: Size::new(right + MARGIN, bottom + GAP + MARGIN), marks }
    }
}

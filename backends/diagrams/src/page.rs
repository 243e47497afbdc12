//! One HTML page with the verdicts, on which a reader steps through each witness.
//!
//! It has no script. A step is a radio button whose classes name the states that are active and the transitions that
//! fire, and one rule of CSS for each class lights its namesake in the picture.

use std::collections::BTreeSet;
use std::fmt::Write;

use graphlay::Size;
use pipeline_ir::Id;
use pipeline_steps::{Event, Moment, Outline};
use pipeline_witness::{Row, Witness};

use crate::layout::lay_out;
use crate::text::markup;
use crate::{Diagram, Notation, Sequence, TooLarge, svg};

/// Of a longer witness the middle is left out, since a browser slows down with each button.
const MOST_ROWS: usize = 2_000;
const MOST_ROWS_IN_A_SEQUENCE: usize = 100;

/// `page.css` reads these.
const ACTIVE: &str = "--leaf: #ffd666; --border: #b36b00; --weight: 2;";
const FIRED: &str = "--ink: #c92a2a; --weight: 2.4;";

/// The picture of a subject, which all its cases share.
pub struct Chart(Result<(String, Size), TooLarge>);

impl Chart {
    pub fn of(diagram: &Diagram) -> Self {
        Self(lay_out(diagram).map(|layout| (svg::diagram(diagram, &layout), layout.size)))
    }
}

/// One case.
pub struct Entry {
    pub name: String,
    /// Its file, and the semantics under which it was decided.
    pub group: String,
    pub verdict: &'static str,
    pub summary: String,
    /// Its condition and its findings.
    pub remarks: Vec<String>,
    pub run: Option<Run>,
}

/// A witness, ready for the page.
pub struct Run {
    /// Each row with its classes.
    rows: Vec<(Row, Vec<String>)>,
    pictures: String,
    sequence: Option<String>,
}

impl Run {
    pub fn of(witness: Witness<'_>, chart: &Chart) -> Self {
        let outline = &witness.subject.system.outline;
        let mut rows = witness.table();
        if rows.len() > MOST_ROWS {
            let left_out: Vec<_> = rows.drain(MOST_ROWS / 2..rows.len() - MOST_ROWS / 2).collect();
            let steps = (left_out[0].steps.0, left_out[left_out.len() - 1].steps.1);
            let changes = vec!["These steps are too many for the page. The files of the witness have them.".to_owned()];
            rows.insert(MOST_ROWS / 2, Row { steps, changes, ..Row::default() });
        }
        let pictures = match &chart.0 {
            // It may shrink to fit, but not until it cannot be read.
            Ok((svg, Size { width, height })) => {
                let (least, most) = (width * 0.7, 85.0 * width / height);
                format!("<div style=\"min-width:{least:.0}px;max-width:{most:.0}vh\">\n{svg}</div>\n")
            }
            Err(reason) => format!("<p>No states are shown, since {reason}.</p>\n"),
        };
        let sequence = (rows.len() <= MOST_ROWS_IN_A_SEQUENCE).then(|| Sequence::of(witness).write(Notation::Svg));
        let with_classes = |row: Row| {
            let classes = classes(outline, &witness.run[row.steps.1]);
            (row, classes)
        };
        Self { rows: rows.into_iter().map(with_classes).collect(), pictures, sequence }
    }
}

fn classes(outline: &Outline, moment: &Moment) -> Vec<String> {
    let active = outline.states.iter().filter(|state| state.is_active(&moment.slots));
    let fired = moment.happenings.iter().filter_map(|happening| match happening.event {
        Event::Fire(transition) => Some(format!("t{}", outline[transition].id.index())),
        _ => None,
    });
    active.map(|state| format!("s{}", state.id.index())).chain(fired).collect()
}

/// `errors` are those of the models, which may be why a case is missing.
pub fn page(summary: &str, errors: &[String], entries: &[Entry]) -> String {
    let rows = entries.iter().flat_map(|entry| &entry.run).flat_map(|run| &run.rows);
    let mut lights = String::new();
    for class in rows.flat_map(|(_, classes)| classes).collect::<BTreeSet<_>>() {
        let look = if class.starts_with('s') { ACTIVE } else { FIRED };
        _ = writeln!(lights, ".run:has(input.{class}:checked) svg .{class} {{ {look} }}");
    }
    let mut html = format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>Verification results</title>\n<style>\n{}{lights}</style>\n</head>\n<body>\n\
         <h1>Verification results</h1>\n<p>{}</p>\n",
        include_str!("page.css"),
        markup(summary)
    );
    errors.iter().for_each(|error| _ = writeln!(html, "<p class=\"error\">{}</p>", markup(error)));
    let first_failure = entries.iter().position(|entry| entry.verdict != "passed");
    for (index, entry) in entries.iter().enumerate() {
        if index == 0 || entries[index - 1].group != entry.group {
            _ = writeln!(html, "<h2>{}</h2>", markup(&entry.group));
        }
        _ = writeln!(
            html,
            "<details class=\"case\"{}>\n<summary><span class=\"verdict {verdict}\">{verdict}</span> <b>{}</b> \
             <span class=\"quiet\">{}</span></summary>",
            if first_failure == Some(index) { " open" } else { "" },
            markup(&entry.name),
            markup(&entry.summary),
            verdict = entry.verdict,
        );
        entry.remarks.iter().for_each(|remark| _ = writeln!(html, "<p>{}</p>", markup(remark)));
        entry.run.iter().for_each(|run| write_run(&mut html, index, run));
        html += "</details>\n";
    }
    html + "</body>\n</html>\n"
}

fn write_run(html: &mut String, case: usize, run: &Run) {
    *html += "<div class=\"run\">\n<ol>\n";
    let last = run.rows.len() - 1;
    for (index, (row, classes)) in run.rows.iter().enumerate() {
        let steps = match row.steps {
            (0, _) => "Start".to_owned(),
            (first, last) if first == last => format!("Step {first}"),
            (first, last) => format!("Steps {first}–{last}"),
        };
        _ = write!(
            html,
            "<li><label class=\"step\"><input type=\"radio\" name=\"c{case}\" id=\"c{case}-{index}\" class=\"{}\"{}>\
             <b>{steps}</b>",
            classes.join(" "),
            if index == 0 { " checked" } else { "" }
        );
        for (class, lines) in [("input", &row.inputs), ("firing", &row.firings), ("change", &row.changes)] {
            for line in lines {
                // A long path is best broken at a dot.
                _ = write!(html, "<span class=\"{class}\">{}</span>", markup(line).replace('.', ".<wbr>"));
            }
        }
        html.extend(row.sequel.iter().map(|sequel| format!("<span class=\"quiet\">({sequel})</span>")));
        *html += "</label><nav>";
        for (word, target) in
            [("First", 0), ("Back", index.saturating_sub(1)), ("Next", last.min(index + 1)), ("Last", last)]
        {
            _ = match target == index {
                true => write!(html, "<span>{word}</span>"),
                false => write!(html, "<label for=\"c{case}-{target}\">{word}</label>"),
            };
        }
        _ = writeln!(html, "<b>{steps}</b></nav></li>");
    }
    _ = writeln!(html, "</ol>\n<div class=\"chart\">\n{}</div>\n</div>", run.pictures);
    if let Some(sequence) = &run.sequence {
        _ = writeln!(
            html,
            "<details class=\"sequence\">\n<summary>Sequence diagram</summary>\n<div>\n{sequence}</div>\n</details>"
        );
    }
}

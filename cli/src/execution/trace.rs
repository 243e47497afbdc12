//! `run --trace`: a line for each move and for what it does. A choice point is marked with `?`.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use pipeline_execution::{Event, EventKind};
use pipeline_ir::Site;
use serde_json::{Value, json};

use super::Presenter;
use crate::render::{counted, printable};

const MOST_EVENTS: usize = 200_000;
const MOST_ALTERNATIVES: usize = 4;

#[derive(Default)]
pub(crate) struct Trace {
    events: Vec<Event>,
    left_out: usize,
}

struct Line {
    time: f64,
    line: usize,
    kind: &'static str,
    text: String,
}

impl Trace {
    pub(crate) fn hear(&mut self, event: Event) {
        match event.kind {
            EventKind::Tested { .. } => {}
            _ if self.events.len() == MOST_EVENTS => self.left_out += 1,
            _ => self.events.push(event),
        }
    }

    fn lines(&self, presenter: &Presenter<'_>) -> impl Iterator<Item = Line> {
        let others = |taken: usize, among: &[Site]| {
            let others =
                among.iter().enumerate().filter(|it| it.0 != taken).map(|it| format!("`{}`", presenter.label(*it.1)));
            let more =
                (among.len() > MOST_ALTERNATIVES + 1).then(|| format!("{} more", among.len() - MOST_ALTERNATIVES - 1));
            others.take(MOST_ALTERNATIVES).chain(more).collect::<Vec<_>>().join(", ")
        };
        self.events.iter().map(move |event| {
            let label = presenter.label(event.site);
            let (kind, text) = match &event.kind {
                EventKind::Moved | EventKind::Tested { .. } => ("move", label),
                EventKind::Scheduled { taken, among } => {
                    ("choice", format!("`{label}` goes before {}", others(*taken, among)))
                }
                EventKind::Chose { taken, among } => {
                    ("choice", format!("`{}` is taken, not {}", presenter.label(among[*taken]), others(*taken, among)))
                }
                EventKind::Assigned { target, value, .. } => ("assign", format!("{target} := {value}")),
                EventKind::Sent { payload, to, .. } if to.is_empty() => {
                    ("send", format!("send {payload}, which nothing accepts"))
                }
                EventKind::Sent { payload, to, .. } => ("send", format!("send {payload} to {}", to.join(", "))),
                EventKind::Accepted { payload, .. } => ("accept", format!("accept {payload}")),
                EventKind::Dropped { payload } => ("drop", format!("{label} drops {payload}")),
                EventKind::Fired(transition) => {
                    let (program, transition) =
                        (&presenter.lowered.program, &presenter.lowered.program.transitions[*transition]);
                    let source = presenter.label(program.states[transition.source.unwrap_or(transition.owner)].site);
                    (
                        "transition",
                        format!(
                            "{source} -> {}",
                            presenter.lowered.sources.name(program.states[transition.target].site)
                        ),
                    )
                }
                EventKind::Entered(_) => ("enter", format!("enter {label}")),
                EventKind::Exited(_) => ("exit", format!("exit {label}")),
                EventKind::Terminated { .. } => ("terminate", "terminate".to_owned()),
            };
            Line { time: event.time, line: presenter.line(event.site), kind, text }
        })
    }

    pub(crate) fn text(&self, presenter: &Presenter<'_>) -> String {
        let (mut text, mut now) = (String::from("line\n"), 0.0);
        let (dim, marked) = (Style::new().dimmed(), Style::new().fg_color(Some(AnsiColor::Yellow.into())));
        for Line { time, line, kind, text: what } in self.lines(presenter) {
            if std::mem::replace(&mut now, time) != time {
                _ = writeln!(text, "      at {time} s");
            }
            _ = match (kind, printable(&what)) {
                ("choice", what) => writeln!(text, "{dim}{line:>4}{dim:#}  {marked}? {what}{marked:#}"),
                ("move" | "transition" | "accept" | "drop", what) => writeln!(text, "{dim}{line:>4}{dim:#}    {what}"),
                (_, what) => writeln!(text, "{dim}{line:>4}{dim:#}      {what}"),
            };
        }
        if self.left_out > 0 {
            _ = writeln!(text, "      and {}, which a trace has no room for", counted(self.left_out, "further event"));
        }
        text + "\n"
    }

    pub(crate) fn json(&self, presenter: &Presenter<'_>) -> Value {
        let lines =
            self.lines(presenter).map(|it| json!({"time": it.time, "line": it.line, "kind": it.kind, "text": it.text}));
        lines.chain((self.left_out > 0).then(|| json!({"kind": "omitted", "events": self.left_out}))).collect()
    }
}

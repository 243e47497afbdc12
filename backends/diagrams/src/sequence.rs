//! A witness as a sequence diagram: what the parts send each other, and how each changes.

mod geometry;

use foldhash::{HashMap, HashSet};
use pipeline_steps::{Event, Happening, ItemIndex, Moment, Outline, PartIndex, PortIndex, Side, StateIndex, ratio};
use pipeline_witness::Witness;

pub(crate) use self::geometry::{Geometry, Mark};
use crate::text::lines;

#[derive(Debug)]
pub struct Sequence {
    pub(crate) title: String,
    pub(crate) lifelines: Vec<Vec<String>>,
    pub(crate) rows: Vec<Row>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Row {
    /// Begins a step, or stands for several in which nothing happens.
    Step(String),
    Message {
        from: usize,
        to: usize,
        label: Vec<String>,
    },
    Note {
        on: usize,
        lines: Vec<String>,
    },
}

/// Until the unused ones are dropped, a part's lifeline is one more than its index.
const ENVIRONMENT: usize = 0;

fn lifeline(part: PartIndex) -> usize {
    part.index() + 1
}

struct Narrator<'a> {
    witness: Witness<'a>,
    outline: &'a Outline,
    /// Each attribute's slot, lifeline and name.
    attributes: Vec<(usize, usize, &'a str)>,
    receivers: HashMap<(Side, ItemIndex), Vec<usize>>,
}

impl Sequence {
    pub fn of(witness: Witness<'_>) -> Self {
        let outline = &witness.subject.system.outline;
        let mut narrator =
            Narrator { witness, outline, attributes: attributes(witness), receivers: HashMap::default() };
        let (mut rows, mut idle_since) = (Vec::new(), None);
        for (step, moment) in witness.run.iter().enumerate() {
            let told = narrator.step(step, moment);
            let heading = match idle_since.filter(|_| told.is_empty()) {
                Some(first) => {
                    rows.pop();
                    format!("steps {first}–{step}")
                }
                None if step == 0 => "start".to_owned(),
                None => format!("step {step}"),
            };
            idle_since = (told.is_empty() && step > 0).then(|| idle_since.unwrap_or(step));
            rows.push(Row::Step(heading));
            rows.extend(told);
        }

        let parts = outline.parts.iter().map(|part| part.path.strip_prefix('.').unwrap_or(witness.subject.name));
        let names: Vec<_> = ["environment"].into_iter().chain(parts).collect();
        let mut used: Vec<_> = rows.iter_mut().flat_map(Row::lifelines).map(|lifeline| *lifeline).collect();
        used.extend(used.is_empty().then_some(1));
        used.sort_unstable();
        used.dedup();
        rows.iter_mut().flat_map(Row::lifelines).for_each(|it| *it = used.partition_point(|other| other < it));
        rows.extend(witness.sequel().map(|sequel| Row::Note { on: 0, lines: lines([sequel.as_str()]) }));
        let lifelines = used.iter().map(|&lifeline| lines([names[lifeline]])).collect();
        Self { title: crate::text::visible(&witness.subject.case.join("::")), lifelines, rows }
    }
}

impl Row {
    fn lifelines(&mut self) -> Vec<&mut usize> {
        match self {
            Self::Step(_) => Vec::new(),
            Self::Message { from, to, .. } => vec![from, to],
            Self::Note { on, .. } => vec![on],
        }
    }
}

fn attributes(witness: Witness<'_>) -> Vec<(usize, usize, &str)> {
    let system = witness.subject.system;
    let parts: HashMap<_, _> = system.outline.parts.iter().map(|part| part.path.as_str()).zip(1..).collect();
    let paths = system.slots.iter().enumerate().filter_map(|(slot, it)| Some((slot, &it.attribute.as_ref()?.0)));
    paths
        .filter_map(|(slot, path)| {
            path.rmatch_indices('.').find_map(|(dot, _)| Some((slot, *parts.get(&path[..dot])?, &path[dot + 1..])))
        })
        .collect()
}

impl Narrator<'_> {
    fn step(&mut self, step: usize, moment: &Moment) -> Vec<Row> {
        let (outline, system, mut rows) = (self.outline, self.witness.subject.system, Vec::new());
        let mut notes = Vec::new();
        if step == 0 {
            let leaves = outline.active_leaves(&moment.slots);
            notes.extend(leaves.map(|state| (lifeline(outline[state].part), format!("in {}", self.state(state)))));
        }
        for Happening { event, values } in &moment.happenings {
            let (from, start, port, item) = match (*event, &values[..]) {
                (Event::Input(port, item), _) => (ENVIRONMENT, Side::In(outline[port].actual), port, item),
                (Event::Send(port, item), _) => {
                    (lifeline(outline[port].part), Side::Out(outline[port].actual), port, item)
                }
                (Event::Fire(index), _) => {
                    let transition = &outline[index];
                    let (source, target) = (&outline[transition.source], transition.target);
                    let target = target.map_or("done", |target| &outline[target].name);
                    notes.push((lifeline(source.part), format!("{} → {target}", source.name)));
                    continue;
                }
                (Event::Wait, &[ticks]) if ticks > 0 => {
                    let seconds = ratio::text(system.tick * i128::from(ticks));
                    notes.push((ENVIRONMENT, format!("wait {} s", seconds.trim_end_matches(".0"))));
                    continue;
                }
                (Event::Perform(index), _) => {
                    notes.push((outline[index].part.map_or(ENVIRONMENT, lifeline), outline[index].text.clone()));
                    continue;
                }
                (Event::Wait | Event::Fired | Event::Enter(_) | Event::Journey(_), _) => continue,
            };
            let label = self.transfer(port, item, values);
            let receivers = self.receivers.entry((start, item)).or_insert_with(|| receivers(outline, start, item));
            if receivers.is_empty() {
                notes.push((from, format!("send {label}")));
                continue;
            }
            flush(&mut notes, &mut rows);
            rows.extend(receivers.iter().map(|&to| Row::Message { from, to, label: lines([&label]) }));
        }
        let before = step.checked_sub(1).map(|previous| &self.witness.run[previous].slots);
        for &(slot, on, name) in &self.attributes {
            if before.is_none_or(|before| before[slot] != moment.slots[slot]) {
                let value = self.witness.subject.brief(&system.slots[slot].format, moment.slots[slot]);
                notes.push((on, format!("{name} = {value}")));
            }
        }
        flush(&mut notes, &mut rows);
        rows
    }

    /// With the states around it, but not the machine.
    fn state(&self, state: StateIndex) -> String {
        let around = std::iter::successors(Some(&self.outline[state]), |state| Some(&self.outline[state.parent?]));
        let mut names: Vec<_> = around.map(|state| state.name.as_str()).collect();
        names.truncate(1.max(names.len() - 1));
        names.reverse();
        names.join(".")
    }

    fn transfer(&self, port: PortIndex, item: ItemIndex, values: &[i64]) -> String {
        let (port, item) = (&self.outline[port], &self.outline[item]);
        let fields = item.fields.iter().zip(values);
        let fields: Vec<_> = fields
            .map(|((name, format), value)| format!("{name} = {}", self.witness.subject.brief(format, *value)))
            .collect();
        let fields = if fields.is_empty() { String::new() } else { format!("({})", fields.join(", ")) };
        let is_named = port.kind == pipeline_steps::PortKind::Declared;
        let via = if is_named { format!(" via {}", port.names.join(".")) } else { String::new() };
        format!("{}{fields}{via}", item.simple_name())
    }
}

/// What lies between two messages becomes one note for each part.
fn flush(notes: &mut Vec<(usize, String)>, rows: &mut Vec<Row>) {
    notes.sort_by_key(|(on, _)| *on);
    for of_part in notes.chunk_by(|left, right| left.0 == right.0) {
        let lines = of_part.iter().flat_map(|(_, text)| lines([text])).collect();
        rows.push(Row::Note { on: of_part[0].0, lines });
    }
    notes.clear();
}

/// The lifelines at which an item arrives. A part with no machine only hands it on.
fn receivers(outline: &Outline, start: Side, item: ItemIndex) -> Vec<usize> {
    let (mut seen, mut waiting, mut found) = (HashSet::from_iter([start]), vec![start], Vec::new());
    let is_outer = |port| outline.ports.iter().any(|it| it.part == PartIndex(0) && it.actual == port);
    while let Some(side) = waiting.pop() {
        let links = outline.links.iter().filter(|link| link.from == side && !link.barred.contains(&item));
        let next: Vec<_> = links.map(|link| link.to).collect();
        match side {
            Side::In(port) if next.is_empty() || !outline[outline[port].part].machines.is_empty() => {
                found.push(lifeline(outline[port].part));
            }
            Side::Out(port) if next.is_empty() && is_outer(port) => found.push(ENVIRONMENT),
            Side::In(_) | Side::Out(_) => {}
        }
        waiting.extend(next.into_iter().filter(|&side| seen.insert(side)));
    }
    found.sort_unstable();
    found.dedup();
    found
}

//! A run as a person reads it: the inputs, firings and changes of each step.

use pipeline_steps::{Event, Happening, ItemIndex, Moment, PortIndex, PortKind, ratio, segment};

use crate::Witness;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Row {
    /// Steps in which nothing happens share a row, so it has a first and a last. Step 0 is initialization.
    pub steps: (usize, usize),
    pub inputs: Vec<String>,
    pub firings: Vec<String>,
    pub changes: Vec<String>,
    /// On the last row of an endless run: how it goes on.
    pub sequel: Option<String>,
}

impl Row {
    fn is_idle(&self) -> bool {
        self.inputs.is_empty() && self.firings.is_empty() && self.changes.is_empty()
    }
}

/// What stands before that which a part does.
fn prefix(part: &str) -> String {
    part.strip_prefix('.').map_or(String::new(), |path| format!("{path}: "))
}

impl Witness<'_> {
    pub fn table(&self) -> Vec<Row> {
        let mut rows = Vec::<Row>::new();
        for (step, moment) in self.run.iter().enumerate() {
            let (row, begins_loop) = (self.row(step, moment), self.loops_to.is_some_and(|before| before + 1 == step));
            match rows.last_mut().filter(|last| step > 1 && last.is_idle() && row.is_idle() && !begins_loop) {
                Some(last) => last.steps.1 = step,
                None => rows.push(row),
            }
        }
        if let Some((row, moment)) = rows.last_mut().zip(self.run.last()) {
            row.sequel = self.sequel();
            row.changes.extend(self.waiting(moment));
        }
        rows
    }

    /// An item that nothing accepts blocks its queue, and no other column would show that.
    fn waiting<'m>(&'m self, moment: &'m Moment) -> impl Iterator<Item = String> + 'm {
        self.subject.system.slots.iter().zip(&moment.slots).filter(|(_, item)| **item != 0).filter_map(
            |(variable, item)| {
                let port = variable.path.as_ref()?.strip_suffix(".incomingItems[0]")?;
                Some(format!(
                    "{} is first in the queue of {}",
                    self.subject.brief(&variable.format, *item),
                    self.shown(port)
                ))
            },
        )
    }

    fn row(&self, step: usize, moment: &Moment) -> Row {
        let (system, outline) = (self.subject.system, &self.subject.system.outline);
        let mut row = Row { steps: (step, step), ..Row::default() };
        if step == 0 {
            let leaves = outline.active_leaves(&moment.slots);
            row.firings.extend(leaves.map(|state| format!("start in {}", self.shown(&outline[state].path))));
        }
        for Happening { event, values } in &moment.happenings {
            match (*event, values.as_slice()) {
                (Event::Input(port, item), _) => row.inputs.push(self.transfer(port, item, values)),
                (Event::Send(port, item), _) => row.changes.push(format!("send {}", self.transfer(port, item, values))),
                (Event::Wait, &[ticks]) if ticks > 0 => {
                    let seconds = ratio::text(system.tick * i128::from(ticks));
                    row.inputs.push(format!("wait {} s", seconds.trim_end_matches(".0")));
                }
                (Event::Fire(index), _) => {
                    let transition = &outline[index];
                    let (source, part) = (&outline[transition.source], &outline[outline[transition.owner].part]);
                    let target = transition.target.map_or("done".into(), |target| segment(&outline[target].name));
                    let part = prefix(&part.path);
                    row.firings.push(format!("{part}{} -> {target}", segment(&source.name)));
                }
                (Event::Perform(index), _) => match (outline[index].part, &outline[index].text) {
                    (None, text) => row.inputs.push(text.clone()),
                    (Some(part), text) => row.firings.push(format!("{}{text}", prefix(&outline[part].path))),
                },
                _ => {}
            }
        }
        let before = step.checked_sub(1).map(|previous| &self.run[previous].slots);
        for (slot, (variable, value)) in system.slots.iter().zip(&moment.slots).enumerate() {
            if let Some((path, _)) =
                variable.attribute.as_ref().filter(|_| before.is_none_or(|before| before[slot] != *value))
            {
                row.changes.push(format!("{} = {}", self.shown(path), self.subject.brief(&variable.format, *value)));
            }
        }
        row
    }

    fn transfer(&self, port: PortIndex, item: ItemIndex, values: &[i64]) -> String {
        let (port, item) = (&self.subject.system.outline[port], &self.subject.system.outline[item]);
        let field = |((name, format), value): (&(String, _), &i64)| {
            format!("{} = {}", segment(name), self.subject.brief(format, *value))
        };
        let fields: Vec<_> = item.fields.iter().zip(values).map(field).collect();
        let fields = if fields.is_empty() { String::new() } else { format!("({})", fields.join(", ")) };
        let route = match port.kind {
            PortKind::Declared => format!(" via {}", self.shown(&port.path)),
            PortKind::Outbox if !port.names.is_empty() => format!(" to {}", port.names.join(".")),
            _ => String::new(),
        };
        format!("{}{fields}{route}", segment(item.simple_name()))
    }

    fn shown<'p>(&'p self, path: &'p str) -> &'p str {
        path.strip_prefix('.').unwrap_or(self.subject.name)
    }
}

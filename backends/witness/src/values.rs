//! Variables and their values, as the files spell them.

use std::fmt::Write;

use pipeline_steps::{Format, ItemIndex, Language, Slot, escaped, ratio, segment};

use crate::{MODEL, Subject};

impl Subject<'_> {
    /// The slots that a witness lists, with their full names, in the order of the files.
    pub fn variables(&self) -> Vec<(Slot, String)> {
        let root = self.root();
        let named =
            (0..).zip(&self.system.slots).filter_map(|(slot, variable)| Some((Slot(slot), variable.path.as_ref()?)));
        let mut variables: Vec<_> = named.map(|(slot, path)| (slot, format!("{root}{path}"))).collect();
        if self.system.language == Language::Gamma {
            variables.sort_by(|(_, left), (_, right)| left.cmp(right));
        }
        variables
    }

    pub(crate) fn item_value(&self, index: ItemIndex) -> String {
        let (outline, item) = (&self.system.outline, &self.system.outline[index]);
        if self.system.language == Language::Gamma {
            let port = item.home.map_or("", |port| &outline[port].path);
            return format!("{}{port}.interface.{}", self.root(), item.simple_name());
        }
        let mut value = MODEL.to_owned();
        item.name.iter().rev().skip(1).rev().for_each(|package| _ = write!(value, "{}::", segment(package)));
        value + &segment(&format!("global_{}", item.simple_name()))
    }

    /// As `witness.json` and `witness.oxsts` write it.
    pub fn value(&self, format: &Format, value: i64) -> String {
        let outline = &self.system.outline;
        match format {
            Format::Substate(_) | Format::Item if value == 0 => "nothing".into(),
            Format::Substate(state) => self.root() + &outline[outline[*state].children[value as usize - 1]].path,
            Format::Item => self.item_value(ItemIndex(value as u32 - 1)),
            Format::Literal(index) => {
                let enumeration = &outline.enumerations[*index];
                let name = enumeration.name.iter().chain([&enumeration.literals[value as usize]]);
                format!("{MODEL}{}", name.map(|name| segment(name)).collect::<Vec<_>>().join("::"))
            }
            Format::Ratio(_) => ratio::text(ratio::decode(value)),
            Format::Boolean | Format::Integer | Format::Text | Format::Spelled => self.brief(format, value),
        }
    }

    /// For a person, who knows the variable.
    pub fn brief(&self, format: &Format, value: i64) -> String {
        let outline = &self.system.outline;
        match format {
            Format::Boolean => (value != 0).to_string(),
            Format::Integer => value.to_string(),
            Format::Ratio(None) => ratio::text(ratio::decode(value)),
            Format::Ratio(Some(unit)) => format!("{} [{unit}]", ratio::text(ratio::decode(value))),
            Format::Literal(index) => segment(&outline.enumerations[*index].literals[value as usize]).into(),
            Format::Text => format!("\"{}\"", escaped(&outline.texts[value as usize], '"')),
            Format::Substate(_) | Format::Item | Format::Spelled if value == 0 => "nothing".into(),
            Format::Spelled => outline.texts[value as usize].clone(),
            Format::Substate(state) => segment(&outline[outline[*state].children[value as usize - 1]].name).into(),
            Format::Item => segment(outline[ItemIndex(value as u32 - 1)].simple_name()).into(),
        }
    }

    /// The value that a file means by `text`. None if the slot has no such value.
    pub(crate) fn read_value(&self, format: &Format, text: &str) -> Option<i64> {
        let outline = &self.system.outline;
        let number = || text.chars().filter(|each| !each.is_whitespace() && !"()".contains(*each)).collect::<String>();
        let count = match format {
            Format::Integer => return number().parse().ok(),
            Format::Ratio(_) => return ratio::encode(ratio::parse(&number())?),
            Format::Boolean => 2,
            Format::Literal(index) => outline.enumerations[*index].literals.len(),
            Format::Text => outline.texts.len(),
            // There is no list of all such values, so they are compared as texts.
            Format::Spelled => return None,
            Format::Substate(state) => outline[*state].children.len() + 1,
            Format::Item => outline.items.len() + 1,
        };
        (0..count as i64).find(|value| same_name(&self.value(format, *value), text))
    }
}

/// Newer files leave out the first name of the prefix.
pub(crate) fn same_name(left: &str, right: &str) -> bool {
    left.trim_start_matches("semantifyr::") == right.trim_start_matches("semantifyr::")
}

/// The line that a file has for each variable. Few change in a step, so each is kept until its value does.
pub(crate) struct Lines<'a, Render> {
    subject: Subject<'a>,
    render: Render,
    lines: Vec<(Slot, String, Option<i64>, String)>,
}

impl<'a, Render: Fn(&str, &str) -> String> Lines<'a, Render> {
    /// `render` is given the variable and the value.
    pub(crate) fn new(subject: Subject<'a>, render: Render) -> Self {
        let lines = subject.variables().into_iter().map(|(slot, name)| (slot, name, None, String::new())).collect();
        Self { subject, render, lines }
    }

    pub(crate) fn of(&mut self, slots: &[i64]) -> impl Iterator<Item = &str> {
        for (slot, name, shown, line) in &mut self.lines {
            let value = slots[slot.index()];
            if shown.replace(value) != Some(value) {
                *line =
                    (self.render)(name, &self.subject.value(&self.subject.system.slots[slot.index()].format, value));
            }
        }
        self.lines.iter().map(|(.., line)| line.as_str())
    }
}

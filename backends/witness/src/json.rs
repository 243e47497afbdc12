//! `witness.json`: every variable after initialization and after each step.

use pipeline_steps::Language;
use serde::{Deserialize, Serialize};
use serde_json::ser::{PrettyFormatter, Serializer};

use crate::Witness;
use crate::listing::{Listed, Listing, Unreadable};
use crate::values::Lines;

/// JSON with the four spaces of indentation that all the files have.
pub(crate) fn indented(value: &impl Serialize) -> String {
    let mut bytes = Vec::new();
    // Our values are maps with string keys, and a vector takes every write.
    _ = value.serialize(&mut Serializer::with_formatter(&mut bytes, PrettyFormatter::with_indent(b"    ")));
    bytes.push(b'\n');
    String::from_utf8(bytes).unwrap_or_default()
}

impl Witness<'_> {
    /// Assembled from lines that are kept between steps, since a long witness has megabytes of them.
    pub fn witness_json(&self) -> String {
        let system = self.subject.system;
        let lines = |indent: &'static str| {
            Lines::new(self.subject, move |variable: &str, value: &str| {
                let (variable, value) = (serde_json::Value::from(variable), serde_json::Value::from(value));
                format!(
                    "\n{indent}{{\n{indent}    \"variable\": {variable},\n{indent}    \"value\": {value}\n{indent}}}"
                )
            })
        };
        let (mut outer, mut inner) = (lines("            "), lines("                "));
        let mut text = String::from("{\n");
        if system.language == Language::Gamma {
            text += "    \"initialStep\": ";
            let declared: Vec<_> = system.slots.iter().map(|variable| variable.declared).collect();
            values(&mut text, "    ", outer.of(&declared));
            text += ",\n";
        }
        for (index, moment) in self.run.iter().enumerate() {
            if index == 0 {
                text += "    \"initializedStep\": ";
                values(&mut text, "    ", outer.of(&moment.slots));
                text.reserve(text.len() * self.run.len() * 5 / 4);
                text += ",\n    \"steps\": [";
            } else {
                text += if index == 1 { "\n        " } else { ",\n        " };
                values(&mut text, "        ", inner.of(&moment.slots));
            }
        }
        text += if self.run.len() > 1 { "\n    ]" } else { "]" };
        text.extend(self.loops_to.map(|step| format!(",\n    \"loopsTo\": {step}")));
        text + "\n}\n"
    }
}

fn values<'a>(text: &mut String, indent: &str, lines: impl Iterator<Item = &'a str>) {
    text.extend(["{\n", indent, "    \"values\": ["]);
    let mut separator = "";
    for line in lines {
        text.extend([separator, line]);
        separator = ",";
    }
    if !separator.is_empty() {
        text.extend(["\n", indent, "    "]);
    }
    text.extend(["]\n", indent, "}"]);
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    initialized_step: Step,
    steps: Vec<Step>,
    loops_to: Option<usize>,
}

#[derive(Deserialize)]
struct Step {
    values: Vec<Pair>,
}

#[derive(Deserialize)]
struct Pair {
    variable: String,
    value: serde_json::Value,
}

pub fn read_witness_json(text: &str) -> Result<Listing, Unreadable> {
    let file: File =
        serde_json::from_str(text).map_err(|error| Unreadable(format!("this is not a witness.json: {error}")))?;
    let listed = |Pair { variable, value }| {
        let value = match value {
            serde_json::Value::String(text) => text.trim().to_owned(),
            serde_json::Value::Null => "nothing".into(),
            other => other.to_string(),
        };
        Listed { variable, value, range: None }
    };
    if let Some(step) = file.loops_to.filter(|step| *step > file.steps.len()) {
        return Err(Unreadable(format!("`loopsTo` is {step}, but the last step is {}", file.steps.len())));
    }
    let steps = [file.initialized_step].into_iter().chain(file.steps);
    Ok(Listing {
        case: None,
        passes: None,
        loops_to: file.loops_to,
        steps: steps.map(|step| step.values.into_iter().map(listed).collect()).collect(),
    })
}

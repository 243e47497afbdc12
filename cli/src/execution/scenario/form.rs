//! The text of a scenario, and how its outcomes are compared. It needs no other module, so that it can be fuzzed.

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

const KEYS: [&str; 6] = ["end", "active", "active_paths", "values", "visits", "probability"];
const MOST_DIFFERENCES: usize = 5;

type Json = Map<String, Value>;

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Scenario {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) entry: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) description: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) set: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) send: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) until: Option<serde_json::Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) schedule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) refused: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) outcomes: Option<Vec<Json>>,
}

impl Scenario {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let text = if text.trim().is_empty() { "{}" } else { text };
        pipeline_referee::ensure_unrepeated(text)?;
        let scenario: Self = serde_json::from_str(text)?;
        ensure!(scenario.refused.is_none() || scenario.outcomes.is_none(), "it has both `refused` and `outcomes`");
        for (key, value) in scenario.outcomes.iter().flatten().flatten() {
            ensure!(KEYS.contains(&key.as_str()), "an outcome has no key `{key}`, only `{}`", KEYS.join("`, `"));
            ensure!(key != "values" || value.is_object(), "`values` must be an object");
        }
        Ok(scenario)
    }

    /// One outcome on each line, so that a change reads well in a diff.
    pub(crate) fn text(&self) -> Result<String> {
        let Value::Object(fields) = serde_json::to_value(self)? else { bail!("a scenario is an object") };
        let field = |(key, value): (String, Value)| match value {
            Value::Array(outcomes) if key == "outcomes" && !outcomes.is_empty() => {
                format!(
                    "  \"{key}\": [\n{}\n  ]",
                    outcomes.iter().map(|it| format!("    {it}")).collect::<Vec<_>>().join(",\n")
                )
            }
            value => format!("  \"{key}\": {value}"),
        };
        Ok(format!("{{\n{}\n}}\n", fields.into_iter().map(field).collect::<Vec<_>>().join(",\n")))
    }

    pub(super) fn lists(&self, key: &str) -> bool {
        self.outcomes.iter().flatten().any(|outcome| outcome.contains_key(key))
    }

    /// With the keys that the scenario lists already, or else those that say something.
    pub(super) fn recorded(&self, outcome: &Json) -> Json {
        let is_new = self.outcomes.as_ref().is_none_or(Vec::is_empty);
        let is_telling = |key: &str, value: &Value| match (key, value) {
            ("active", Value::Array(states)) => !states.is_empty(),
            ("values", Value::Object(values)) => !values.is_empty(),
            ("probability", Value::Array(range)) => {
                range.iter().filter_map(Value::as_f64).any(|chance| chance.fract() != 0.0)
            }
            _ => false,
        };
        let kept = KEYS.into_iter().filter_map(|key| outcome.get_key_value(key));
        kept.filter(|(key, value)| *key == "end" || self.lists(key) || is_new && is_telling(key, value))
            .map(|it| (it.0.clone(), it.1.clone()))
            .collect()
    }

    /// In words, and the positions of the outcomes that are not listed.
    pub(super) fn differences(&self, reached: &[Json]) -> (Vec<String>, Vec<usize>) {
        let Some(listed) = &self.outcomes else {
            let difference =
                if self.refused.is_some() { "the model is not refused" } else { "the scenario lists no outcomes yet" };
            return (vec![difference.to_owned()], Vec::new());
        };
        // An error or a deadlock must be expected in so many words.
        let allows = |expected: &Json, outcome: &Json| {
            let is_failure = matches!(outcome["end"].as_str(), Some("error" | "deadlock"));
            (!is_failure || expected.contains_key("end")) && includes(expected, outcome)
        };
        let strangers: Vec<_> = (0..reached.len())
            .filter(|&it| !from(listed, it).any(|expected| allows(expected, &reached[it])))
            .take(MOST_DIFFERENCES)
            .collect();
        let missing = listed
            .iter()
            .enumerate()
            .filter(|&(position, expected)| {
                self.schedule.is_none() && !from(reached, position).any(|outcome| allows(expected, outcome))
            })
            .map(|it| it.1);
        let reached = strangers
            .iter()
            .map(|&it| format!("reached, but not listed: {}", Value::from(self.recorded(&reached[it]))));
        let missing = missing
            .take(MOST_DIFFERENCES)
            .map(|expected| format!("listed, but not reached: {}", Value::from(expected.clone())));
        (reached.chain(missing).collect(), strangers)
    }
}

/// All the outcomes, from this position round to it. Recorded ones are in the order found, so a match comes at once.
fn from(outcomes: &[Json], position: usize) -> impl Iterator<Item = &Json> {
    let (before, after) = outcomes.split_at(position.min(outcomes.len()));
    after.iter().chain(before)
}

fn includes(expected: &Json, found: &Json) -> bool {
    expected.iter().all(|(key, expected)| found.get(key).is_some_and(|found| agrees(expected, found)))
}

/// A value equals a list of just itself, and none an empty list. Reals may differ by one part in a billion.
fn agrees(expected: &Value, found: &Value) -> bool {
    fn listed(value: &Value) -> &[Value] {
        match value {
            Value::Array(items) => items,
            Value::Null => &[],
            single => std::slice::from_ref(single),
        }
    }
    match (expected, found) {
        (Value::Array(_), _) | (_, Value::Array(_)) => {
            listed(expected).len() == listed(found).len()
                && listed(expected).iter().zip(listed(found)).all(|(a, b)| agrees(a, b))
        }
        (Value::Object(expected), Value::Object(found)) => includes(expected, found),
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64().zip(b.as_f64()).is_some_and(|(a, b)| (a - b).abs() <= (1e-9 * a.abs().max(b.abs())).max(1e-12))
        }
        _ => expected == found,
    }
}

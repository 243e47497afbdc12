//! The editor's settings. Keys may be nested or dotted, and may stand under one of our sections.

use std::time::Duration;

use serde_json::Value;

pub(super) const SECTIONS: [&str; 2] = ["semantifyr", "pipeline"];

#[derive(Clone, Copy)]
pub(super) struct Settings {
    pub(super) timeout: Duration,
    /// Whether artifacts go to the workspace's `.artifacts`, and not to a temporary folder.
    pub(super) keeps_artifacts: bool,
    pub(super) auto_validate: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(300), keeps_artifacts: false, auto_validate: false }
    }
}

impl Settings {
    /// Takes the keys that are given, and returns what is wrong with them.
    pub(super) fn update(&mut self, given: &Value) -> Vec<String> {
        let mut problems = Vec::new();
        self.take("", given, &mut problems);
        problems
    }

    fn take(&mut self, key: &str, value: &Value, problems: &mut Vec<String>) {
        if let Value::Object(members) = value {
            let inner = |name: &str| if key.is_empty() { name.to_owned() } else { format!("{key}.{name}") };
            return members.iter().for_each(|(name, value)| self.take(&inner(name), value, problems));
        }
        let key = SECTIONS.iter().find_map(|section| key.strip_prefix(section)?.strip_prefix('.')).unwrap_or(key);
        let (taken, expected) = match key {
            _ if value.is_null() => return,
            "timeoutSeconds" | "verification.timeoutSeconds" => {
                let timeout = value.as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
                (timeout.filter(|timeout| !timeout.is_zero()).map(|timeout| self.timeout = timeout), "a number above 0")
            }
            "artifacts.location" => {
                let location = value.as_str().filter(|location| matches!(*location, "temporary" | "workspace"));
                (location.map(|location| self.keeps_artifacts = location == "workspace"), "`temporary` or `workspace`")
            }
            "verification.autoValidate" => (value.as_bool().map(|is_on| self.auto_validate = is_on), "true or false"),
            _ => return,
        };
        problems.extend(taken.is_none().then(|| format!("the setting `{key}` must be {expected}, not {value}")));
    }
}

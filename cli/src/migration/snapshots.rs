//! The snapshot that `pipeline test` keeps of what a UML file translates to.

use std::path::PathBuf;

use anyhow::Result;
use pipeline_diagnostics::Diagnostic;
use pipeline_migration::read_xmi;
use pipeline_model::{Database, File};
use pipeline_uml::Rules;

use super::{activities, difference};
use crate::output::write_durably;
use crate::project::read_text;

/// Added to the model's file name. It is no `.sysml`, so that other commands do not take the snapshot for a model.
pub(crate) const SNAPSHOT: &str = ".snap";

pub(crate) enum Snapshot {
    Same,
    Updated,
    /// With the lines that say how.
    Differs(Vec<String>),
    /// The model cannot be read, so there is nothing to record.
    Broken(Vec<Diagnostic>),
}

/// `None` for a file without activities, such as a library or a profile, unless it once had some.
pub(crate) fn snapshot(db: &Database, file: File, update: bool) -> Result<Option<(PathBuf, Snapshot)>> {
    let path = file.path(db).with_added_extension(&SNAPSHOT[1..]);
    let activities = activities(db, &[file], Rules::All);
    let malformed = read_xmi(db, file).diagnostics.iter().filter(|each| each.is_error()).cloned();
    let faults: Vec<Diagnostic> =
        malformed.chain(activities.iter().filter_map(|each| each.subject.invalidity(db))).collect();
    if !faults.is_empty() {
        return Ok(Some((path, Snapshot::Broken(faults))));
    }
    if activities.is_empty() && !path.exists() {
        return Ok(None);
    }
    let sections = activities.iter().map(|each| {
        let emission = each.subject.emission(db);
        let refusals =
            || emission.reasons().iter().map(|reason| format!("// {}\n", reason.replace(['\n', '\r'], " "))).collect();
        format!("// ----- {}\n{}", each.file_name, emission.text.clone().unwrap_or_else(refusals))
    });
    let text = sections.collect::<Vec<_>>().join("\n");
    let lines = match path.exists() {
        true => difference(&path, &read_text(&path)?, &text).map(|diff| diff.lines().map(str::to_owned).collect()),
        false => Some(vec!["there is no snapshot yet: record one with `pipeline test --update`".to_owned()]),
    };
    let snapshot = match lines {
        None => Snapshot::Same,
        Some(_) if update => write_durably(&path, &text).map(|()| Snapshot::Updated)?,
        Some(lines) => Snapshot::Differs(lines),
    };
    Ok(Some((path, snapshot)))
}

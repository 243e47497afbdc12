//! The lenses on cases, traces and behaviours, which show the last result and run the command again.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use pipeline_diagnostics::{FileId, Span};
use pipeline_model::{Db, File, Model};
use serde_json::{Value, json};

use super::commands::{Action, case_id, headings};
use super::model_copy::{Fingerprint, absolute_path};
use super::view::{Locator, View};

/// By the file, and the id of a case or the qualified name of a behaviour.
#[derive(Default)]
pub(super) struct Results(Mutex<HashMap<(FileId, String), Latest>>);

#[derive(Clone, Default)]
pub(super) struct Latest {
    pub(super) summary: Option<String>,
    pub(super) model: Fingerprint,
    pub(super) trace: Option<PathBuf>,
    pub(super) validation: Option<String>,
}

impl Results {
    pub(super) fn lock(&self) -> MutexGuard<'_, HashMap<(FileId, String), Latest>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) fn lenses(view: &View, results: &Results, file: File) -> Value {
    if !view.listing.reported.contains(&file) {
        return json!([]);
    }
    let (db, id, results, locator) = (&view.db, file.id(&view.db), results.lock().clone(), view.locator());
    let lens = |at: Span, title: String, action: Action, subject: Span| {
        let command = action.command(db.file(subject.file).is_textual(db));
        json!({"range": locator.range(at), "command": {"title": title, "command": command, "arguments": [argument(&locator, subject)]}})
    };
    let title = |verb: &str, latest: Option<&Latest>| match latest
        .and_then(|latest| Some((latest.summary.as_ref()?, &latest.model)))
    {
        Some((summary, model)) if model.is_current(db) => format!("{verb} again ({summary})"),
        Some((summary, _)) => format!("{verb} again (before the last edit: {summary})"),
        None => verb.to_owned(),
    };
    let validation = |latest: &Latest| {
        latest.validation.as_ref().map_or("Validate witness".to_owned(), |status| format!("Validate again ({status})"))
    };
    let mut lenses = Vec::new();
    for heading in headings(db, file) {
        let (latest, span) = (results.get(&(id, case_id(heading))), heading.span);
        lenses.push(lens(span, title("Verify", latest), Action::Verify, span));
        let witnessed = latest.filter(|latest| latest.trace.is_some());
        lenses.extend(witnessed.map(|latest| lens(span, validation(latest), Action::Validate, span)));
    }
    let path = Some(absolute_path(db, file));
    for ((model, case), latest) in results.iter().filter(|(_, latest)| latest.trace == path) {
        let top = pipeline_editor::outline(db, file).first().map(|symbol| symbol.focus);
        let heading = headings(db, db.file(*model)).into_iter().find(|heading| case_id(heading) == *case);
        lenses.extend(
            top.zip(heading).map(|(top, heading)| lens(top, validation(latest), Action::Validate, heading.span)),
        );
    }
    if file.is_textual(db) {
        let model = Model::new(db);
        for &behaviour in pipeline_lowering::behaviours(db, file) {
            let (latest, span) = (results.get(&(id, model.qualified_name(behaviour))), model.span(behaviour));
            lenses.push(lens(span, title("Explore", latest), Action::Explore, span));
        }
    }
    lenses.into()
}

/// An editor drops the result of a lens's command, so the server is asked to show it.
fn argument(locator: &Locator<'_>, subject: Span) -> Value {
    let mut argument = locator.location(subject);
    argument["show"] = true.into();
    argument
}

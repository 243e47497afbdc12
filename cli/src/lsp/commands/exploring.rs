//! Explores a behaviour, as `pipeline explore` does.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::{Done, Job};
use crate::commands::explore::explored;
use crate::execution::EntryOptions;
use crate::lsp::lenses::{Latest, Results};
use crate::lsp::uris::uri_of;
use crate::options::OutputFormat;
use crate::output::write_file;
use crate::project::Project;
use crate::render::render;
use crate::report::Report;
use crate::session::Round;

impl Job {
    pub(super) fn explore(&self, results: &Results, is_cancelled: &AtomicBool) -> Result<Done> {
        let ((db, file), folders) = (self.model.open()?, self.folders());
        let (project, entry) = (Project::of(file), EntryOptions::named(&self.subject, self.limits()));
        let report = explored(&Round::new(&db, &project, is_cancelled), &entry, false, true)?;
        ensure!(!is_cancelled.load(Ordering::Relaxed), "cancelled");

        let path = folders.named(&self.names).join("explore.txt");
        let for_people =
            Report { diagnostics: report.diagnostics.clone(), text: report.text.clone(), ..Report::default() };
        write_file(
            &path,
            &anstream::adapter::strip_str(&render(&db, for_people, None, OutputFormat::Human)?).to_string(),
        )?;
        self.model.write(&folders.named(&self.names))?;
        folders.ignore_by_default()?;

        let error = report.diagnostics.iter().find(|each| each.is_error()).map(|each| each.message.as_str());
        let tally = report.text.lines().last().and_then(|line| line.rsplit_once(" (semantics")).map(|(found, _)| found);
        let tally = tally.and_then(|tally| tally.rsplit(": ").next());
        let extent = (tally.is_some() && report.json["complete"] != true).then_some("incomplete");
        let summary = [tally, extent, error].into_iter().flatten().collect::<Vec<_>>().join("; ");
        let message = format!("{}: {summary}", self.subject);
        let model = self.fingerprint.clone();
        results.lock().insert(self.key(), Latest { summary: Some(summary), model, ..Latest::default() });

        let mut result: Value = serde_json::from_str(&render(&db, report, None, OutputFormat::Json)?)?;
        result["reportUri"] = uri_of(&path).into();
        Ok(Done { result, message, document: Some(path) })
    }
}

//! `workspace/executeCommand`: finds what a command is about, and makes a job of it.

mod cases;
mod exploring;

use std::path::PathBuf;

use anyhow::{Context, Result};
use lsp_server::{ErrorCode, ResponseError};
use pipeline_diagnostics::{FileId, Span};
use pipeline_ir::CaseHeading;
use pipeline_model::{Database, File, Model};
use serde_json::{Value, json};

use super::lenses::Results;
use super::model_copy::{Fingerprint, ModelCopy};
use super::requests::{failure, field};
use super::settings::Settings;
use super::view::View;
use crate::limits::Limits;
use crate::verification::{DEFAULT_OUT, Folders};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Action {
    Discover,
    Verify,
    Validate,
    Explore,
}

pub(super) const NAMES: [(&str, Action); 7] = [
    ("gamma.case.discover", Action::Discover),
    ("gamma.case.verify", Action::Verify),
    ("gamma.witness.validate", Action::Validate),
    ("sysml.case.discover", Action::Discover),
    ("sysml.case.verify", Action::Verify),
    ("sysml.witness.validate", Action::Validate),
    ("sysml.behavior.explore", Action::Explore),
];

impl Action {
    pub(super) fn command(self, is_sysml: bool) -> &'static str {
        let is_it = |(name, action): &(&str, Self)| *action == self && name.starts_with("sysml") == is_sysml;
        NAMES.into_iter().find(is_it).map_or("", |(name, _)| name)
    }
}

pub(super) enum Prepared {
    Done(Value),
    Long(Box<Job>),
}

/// Long work, with all that it needs.
pub(super) struct Job {
    action: Action,
    file: FileId,
    /// The id of the case, or the qualified name of the behaviour.
    subject: String,
    names: Vec<String>,
    /// Where its name begins.
    offset: u32,
    model: ModelCopy,
    fingerprint: Fingerprint,
    out: PathBuf,
    settings: Settings,
    pub(super) shows_result: bool,
}

/// What a job gives the editor.
pub(super) struct Done {
    pub(super) result: Value,
    /// One line for a person.
    pub(super) message: String,
    /// A file that tells more.
    pub(super) document: Option<PathBuf>,
}

/// The document that a command names.
pub(super) fn uri(params: &Value) -> Option<&str> {
    let argument = &params["arguments"][0];
    argument.as_str().or(argument["uri"].as_str())
}

pub(super) fn headings(db: &Database, file: File) -> Vec<&CaseHeading> {
    pipeline_cases::cases(db, file).headings()
}

pub(super) fn case_id(heading: &CaseHeading) -> String {
    heading.name.join(".")
}

pub(super) fn prepare(view: &View, settings: Settings, params: &Value) -> Result<Prepared, ResponseError> {
    let invalid = |message: String| failure(ErrorCode::InvalidParams, message);
    let name: String = field(params, "/command")?;
    let &(_, action) =
        NAMES.iter().find(|(its, _)| *its == name).ok_or_else(|| invalid(format!("there is no command `{name}`")))?;
    let uri = uri(params).ok_or_else(|| invalid(format!("`{name}` takes one argument, with the URI of a document")))?;
    let file = view.file(uri).with_context(|| format!("{uri} is not a model that can be read"));
    if action == Action::Discover {
        let (file, locator) = (file.map_err(|error| invalid(error.to_string()))?, view.locator());
        let found = |heading| json!({"id": case_id(heading), "label": heading.name.last(), "location": locator.location(heading.span)});
        return Ok(Prepared::Done(headings(&view.db, file).into_iter().map(found).collect()));
    }
    let (start, shows_result) = (field(params, "/arguments/0/range/start")?, params["arguments"][0]["show"] == true);
    Ok(match file.and_then(|file| job(view, settings, action, file, view.lines(file).offset(start))) {
        Ok(job) => Prepared::Long(Box::new(Job { shows_result, ..job })),
        Err(error) => Prepared::Done(errored(&error).result),
    })
}

fn job(view: &View, settings: Settings, action: Action, file: File, offset: u32) -> Result<Job> {
    let (db, model) = (&view.db, Model::new(&view.db));
    let symbols = pipeline_editor::outline(db, file).iter();
    let around: Vec<_> = symbols.filter(|symbol| (symbol.extent.start..=symbol.extent.end).contains(&offset)).collect();
    let is_meant = |span: Span| span.range.start == offset || around.iter().any(|symbol| symbol.focus == span);
    let (subject, names, span) = if action == Action::Explore {
        let behaviours = file.is_textual(db).then(|| pipeline_lowering::behaviours(db, file));
        let found = behaviours.into_iter().flatten().rfind(|&&behaviour| is_meant(model.span(behaviour)));
        let &behaviour = found.context("there is no action, state machine or part with behaviour at this position")?;
        let names = model.name_segments(behaviour).iter().map(|name| name.as_str().to_owned()).collect();
        (model.qualified_name(behaviour), names, model.span(behaviour))
    } else {
        let found = headings(db, file).into_iter().rfind(|heading| is_meant(heading.span));
        let heading = found.context("there is no verification case at this position")?;
        (case_id(heading), heading.name.clone(), heading.span)
    };
    let (copy, fingerprint) = ModelCopy::of(db, file);
    let folders = &view.listing.folders;
    let home = folders.iter().find(|folder| copy.model.starts_with(super::uris::canonical(folder))).or(folders.first());
    let home = home.map(PathBuf::as_path).or(copy.model.parent().filter(|folder| folder.is_dir()));
    let out = match home.filter(|_| settings.keeps_artifacts) {
        Some(home) => home.join(DEFAULT_OUT),
        None => view.scratch.path()?.join("artifacts"),
    };
    let offset = span.range.start;
    Ok(Job {
        action,
        file: span.file,
        subject,
        names,
        offset,
        model: copy,
        fingerprint,
        out,
        settings,
        shows_result: false,
    })
}

/// A failure while working is a result, and no error of the protocol.
pub(super) fn errored(error: &anyhow::Error) -> Done {
    let message = format!("{error:#}");
    let result = json!({"status": "errored", "message": message, "portfolioId": cases::PORTFOLIO});
    Done { result, message, document: None }
}

impl Job {
    pub(super) fn title(&self) -> String {
        let verb = match self.action {
            Action::Validate => "Validating the witness of",
            Action::Explore => "Exploring",
            Action::Verify | Action::Discover => "Verifying",
        };
        format!("{verb} {}", self.subject)
    }

    pub(super) fn run(&self, results: &Results, is_cancelled: &std::sync::atomic::AtomicBool) -> Result<Done> {
        match self.action {
            Action::Validate => self.validate(results),
            Action::Explore => self.explore(results, is_cancelled),
            Action::Verify | Action::Discover => self.verify(results, is_cancelled),
        }
    }

    /// If another file's case or behaviour of this name has the usual folder, this file's go one level down.
    fn folders(&self) -> Folders {
        let (usual, path) = (Folders::for_editor(&self.out), &self.model.model);
        let apart = Folders::for_editor(&usual.named(&[path.display().to_string()]));
        let is_taken =
            || ModelCopy::read(&usual.named(&self.names)).is_ok_and(|last| last.model != *path && last.model.exists());
        if apart.named(&self.names).exists() || is_taken() { apart } else { usual }
    }

    fn limits(&self) -> Limits {
        Limits { timeout: Some(self.settings.timeout), ..Limits::default() }
    }

    fn key(&self) -> (FileId, String) {
        (self.file, self.subject.clone())
    }
}

//! Diagnostics: first for the documents that were edited, then for the other open ones, and after a pause for all.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use pipeline_diagnostics::{Diagnostic, Severity, TextRange, codes};
use pipeline_model::{Db, File, Model, in_dependency_order, in_parallel};
use rayon::ThreadPool;
use serde_json::{Value, json};

use super::notify;
use super::server::Event;
use super::view::{Locator, View};
use super::workspace::Workspace;

/// About the time between two keystrokes, so that the whole workspace is not checked after each.
const PAUSE: Duration = Duration::from_millis(150);

pub(super) struct Publisher {
    /// Counts changes, so that a result which one has overtaken is dropped.
    revision: u64,
    /// These are published even if their diagnostics are the same, since the editor waits for their version.
    edited: HashSet<File>,
    open_are_due: bool,
    pub(super) all_are_due: Option<Instant>,
    /// What the editor has, by URI, if it has any.
    published: HashMap<String, Vec<Value>>,
    pool: ThreadPool,
}

pub(super) struct Checked {
    revision: u64,
    /// None if the work was cancelled.
    files: Option<Vec<(File, String, Vec<Value>)>>,
    is_all: bool,
}

impl Publisher {
    pub(super) fn new(pool: ThreadPool) -> Self {
        let (edited, published) = Default::default();
        Self { revision: 0, edited, open_are_due: false, all_are_due: Some(Instant::now()), published, pool }
    }

    pub(super) fn changed(&mut self, edited: Option<File>) {
        self.revision += 1;
        self.edited.extend(edited);
        (self.open_are_due, self.all_are_due) = (true, Some(Instant::now() + PAUSE));
    }

    pub(super) fn start_what_is_due(&mut self, view: &View, events: &Sender<Event>) {
        let (revision, events) = (self.revision, events.clone());
        let report = move |files, is_all| drop(events.send(Event::Checked(Checked { revision, files, is_all })));
        if std::mem::take(&mut self.open_are_due) {
            self.edited.retain(|file| view.listing.uris.contains_key(file));
            let mut files: Vec<_> = view.listing.open.values().copied().collect();
            files.sort_by_key(|file| !self.edited.contains(file));
            let (view, report) = (view.clone(), report.clone());
            rayon::spawn(move || {
                let work = || files.iter().for_each(|&file| report(Some(vec![checked(&view, file)]), false));
                catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| report(None, false));
            });
        }
        if self.all_are_due.take_if(|due| *due <= Instant::now()).is_some() {
            let view = view.clone();
            self.pool.spawn(move || report(catch_unwind(AssertUnwindSafe(|| check_all(&view))).ok(), true));
        }
    }

    /// Returns whether the whole workspace is now published.
    pub(super) fn publish(&mut self, Checked { revision, files, is_all }: Checked, workspace: &Workspace) -> bool {
        if revision != self.revision {
            return false;
        }
        let Some(files) = files else {
            self.all_are_due = Some(Instant::now() + PAUSE);
            return false;
        };
        let send = |uri: &str, diagnostics: &[Value]| {
            let mut params = json!({"uri": uri, "diagnostics": diagnostics});
            workspace.version(uri).into_iter().for_each(|version| params["version"] = version.into());
            notify("textDocument/publishDiagnostics", params);
        };
        if is_all {
            let listed: HashSet<_> = files.iter().map(|(_, uri, _)| uri).collect();
            self.published.extract_if(|uri, _| !listed.contains(uri)).for_each(|(uri, _)| send(&uri, &[]));
        }
        for (file, uri, diagnostics) in files {
            if self.edited.remove(&file) || self.published.remove(&uri).unwrap_or_default() != diagnostics {
                send(&uri, &diagnostics);
            }
            match diagnostics.is_empty() {
                true => self.published.remove(&uri),
                false => self.published.insert(uri, diagnostics),
            };
        }
        is_all
    }
}

fn check_all(view: &View) -> Vec<(File, String, Vec<Value>)> {
    let files = in_dependency_order(&view.db, &Vec::from_iter(view.listing.reported.iter().copied()));
    // The first fix or completion would otherwise wait while the whole library is decoded.
    files.iter().take(1).for_each(|file| Model::new(&view.db).exports(file.id(&view.db)).for_each(drop));
    let (listing, scratch, encoding) = (&view.listing, &view.scratch, view.encoding);
    in_parallel(&view.db, &files, |db, &file| {
        checked(&View { db: db.clone(), listing: listing.clone(), scratch: scratch.clone(), encoding }, file)
    })
}

fn checked(view: &View, file: File) -> (File, String, Vec<Value>) {
    let found = catch_unwind(AssertUnwindSafe(|| diagnostics(view, file))).unwrap_or_else(|payload| {
        if payload.is::<salsa::Cancelled>() {
            resume_unwind(payload);
        }
        let span = TextRange::default().in_file(file.id(&view.db));
        vec![Diagnostic::new(codes::INTERNAL_ERROR, span, "pipeline crashed while it checked this file")]
    });
    let locator = view.locator();
    (file, view.uri(file), found.iter().map(|diagnostic| to_protocol(&locator, diagnostic)).collect())
}

/// As `pipeline check` gives them.
pub(super) fn diagnostics(view: &View, file: File) -> Vec<Diagnostic> {
    let (db, listing) = (&view.db, &view.listing);
    if let Some(unreadable) = listing.unreadable.iter().find(|each| each.span().file == file.id(db)) {
        return vec![unreadable.clone()];
    }
    let found = match file.is_textual(db) {
        true => pipeline_check::check_among(db, file, |other| listing.reported.contains(&db.file(other))),
        false => pipeline_cases::check_gamma(db, file),
    };
    match listing.configs.get(&file) {
        Some(config) => config.apply_levels(found),
        None => found,
    }
}

pub(super) fn to_protocol(locator: &Locator<'_>, diagnostic: &Diagnostic) -> Value {
    let notes = diagnostic.notes.iter().map(|note| format!("\nnote: {note}"));
    let rest: String = diagnostic.help.iter().map(|help| format!("\nhelp: {help}")).chain(notes).collect();
    let related = diagnostic.related.iter();
    json!({
        "range": locator.range(diagnostic.span()),
        "severity": if diagnostic.severity == Severity::Error { 1 } else { 2 },
        "code": diagnostic.code.word(),
        "source": "pipeline",
        "message": diagnostic.message.clone() + &rest,
        "tags": Vec::from_iter((diagnostic.code == codes::UNUSED_IMPORT).then_some(UNNECESSARY)),
        "relatedInformation": Value::from_iter(related.map(|label| json!({"location": locator.location(label.span), "message": label.message}))),
    })
}

const UNNECESSARY: u8 = 1;

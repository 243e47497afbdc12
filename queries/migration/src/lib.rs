//! The queries that take a UML activity to checked SysML text.
//!
//! A file is read whole. Each later step runs for one activity, on its [`Unit`], which has no positions and holds only
//! what that activity needs. So an edit stops at the unit of every activity but the edited one and its callers.

use std::collections::BTreeMap;
use std::path::Path;

use pipeline_diagnostics::{Diagnostic, Span, TextRange, codes};
use pipeline_model::{Db, File, Format, Scope, Workspace};
use pipeline_uml::{Document, Emission, Finding, Id, Rules, Unit};

/// One activity of a UML file, under one set of rules.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Subject {
    pub file: File,
    pub activity: Id,
    pub rules: Rules,
}

/// The emitted text, as the front end sees it.
#[derive(Debug, PartialEq, Eq)]
pub struct Translation {
    pub file: File,
    /// What the front end finds wrong with it, which is our fault.
    pub errors: Vec<String>,
}

/// The name by which other files and records refer to it.
pub fn model_name(db: &dyn Db, file: File) -> String {
    file.path(db).file_name().unwrap_or_default().to_string_lossy().into_owned()
}

#[salsa::tracked(no_eq)]
pub fn read_xmi(db: &dyn Db, file: File) -> Document {
    pipeline_uml::read(&model_name(db, file), file.id(db), file.text(db))
}

/// The activities of a file with their names, in its order.
pub fn subjects(db: &dyn Db, file: File, rules: Rules) -> impl Iterator<Item = (Subject, &str)> {
    let activities = read_xmi(db, file).activities.iter();
    activities.map(move |(id, name)| (Subject { file, activity: id.clone(), rules }, name.as_str()))
}

#[salsa::tracked]
fn files_by_name(db: &dyn Db, workspace: Workspace) -> BTreeMap<String, Vec<File>> {
    let mut named = BTreeMap::<_, Vec<_>>::new();
    let all = workspace.files(db).iter().chain(workspace.library(db)).filter(|file| file.format(db) == Format::Uml);
    all.for_each(|&file| named.entry(model_name(db, file)).or_default().push(file));
    named
}

/// The file and those that it refers to, at any depth, by name. One in its own folder wins.
#[salsa::tracked]
fn related_files(db: &dyn Db, file: File) -> BTreeMap<String, File> {
    let mut found = BTreeMap::from([(model_name(db, file), file)]);
    let mut pending = vec![file];
    while let Some(referrer) = pending.pop() {
        for name in &read_xmi(db, referrer).siblings {
            let named = files_by_name(db, db.workspace()).get(name).into_iter().flatten().copied();
            let nearest = named.min_by_key(|other| other.path(db).parent() != referrer.path(db).parent());
            if let Some(other) = nearest.filter(|_| !found.contains_key(name)) {
                found.insert(name.clone(), other);
                pending.push(other);
            }
        }
    }
    found
}

#[salsa::tracked]
pub fn gather_unit(db: &dyn Db, file: File, activity: Id) -> Unit {
    let files = related_files(db, file);
    pipeline_uml::unit(&activity, &|name| Some(read_xmi(db, *files.get(name)?)))
}

#[salsa::tracked]
fn classify_activity(db: &dyn Db, file: File, activity: Id, rules: Rules) -> Vec<Finding> {
    pipeline_uml::classify(gather_unit(db, file, activity), rules)
}

#[salsa::tracked]
fn emit_activity(db: &dyn Db, file: File, activity: Id, rules: Rules) -> Emission {
    pipeline_uml::emit(gather_unit(db, file, activity.clone()), rules, classify_activity(db, file, activity, rules))
}

#[salsa::tracked]
fn validate_emitted(db: &dyn Db, file: File, activity: Id, rules: Rules) -> Option<Translation> {
    let emission = emit_activity(db, file, activity, rules);
    let text = emission.text.as_ref()?;
    let file = db.scratch_file(
        &Path::new("<emitted>").join(format!("{}.sysml", emission.entry.replace('/', " "))),
        text,
        Scope::Isolated,
    );
    let describe = |error: Diagnostic| {
        format!("line {}: {}", text[..error.span().range.start as usize].matches('\n').count() + 1, error.message)
    };
    Some(Translation {
        file,
        errors: pipeline_check::check_file(db, file).into_iter().filter(Diagnostic::is_error).map(describe).collect(),
    })
}

impl Subject {
    pub fn unit<'db>(&self, db: &'db dyn Db) -> &'db Unit {
        gather_unit(db, self.file, self.activity.clone())
    }

    pub fn emission<'db>(&self, db: &'db dyn Db) -> &'db Emission {
        emit_activity(db, self.file, self.activity.clone(), self.rules)
    }

    /// `None` if the activity is refused.
    pub fn translation<'db>(&self, db: &'db dyn Db) -> Option<&'db Translation> {
        validate_emitted(db, self.file, self.activity.clone(), self.rules).as_ref()
    }

    fn locate(&self, db: &dyn Db, element: &Id) -> Option<Span> {
        read_xmi(db, *related_files(db, self.file).get(element.file())?).span(element)
    }

    /// The finding that the emitted text is not valid, if it is not.
    pub fn invalidity(&self, db: &dyn Db) -> Option<Diagnostic> {
        let first = self.translation(db)?.errors.first()?;
        let span = self.locate(db, &self.activity).unwrap_or(TextRange::default().in_file(self.file.id(db)));
        Some(Diagnostic::new(codes::INTERNAL_ERROR, span, format!("the SysML for this activity is not valid: {first}")))
    }
}

/// What stands in the way of the activities, on the lines of the XMI. A construct that several of them reach is
/// reported once, with the longest chain of calls.
pub fn diagnostics(db: &dyn Db, subjects: &[Subject]) -> Vec<Diagnostic> {
    let mut longest: BTreeMap<(&Id, &str), (&Finding, &Subject)> = BTreeMap::new();
    for subject in subjects {
        for finding in &subject.emission(db).findings {
            let known = longest.entry((&finding.element, &finding.reason)).or_insert((finding, subject));
            if known.0.chain.len() < finding.chain.len() {
                *known = (finding, subject);
            }
        }
    }
    let located = longest.into_values().map(|(finding, subject)| {
        let whole_file = TextRange::default().in_file(subject.file.id(db));
        finding.diagnostic(&|element| subject.locate(db, element).unwrap_or(whole_file))
    });
    in_order(db, located.collect())
}

fn in_order(db: &dyn Db, mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    diagnostics.sort_by_key(Diagnostic::span);
    pipeline_model::sort_by_path(db, &mut diagnostics, |diagnostic| diagnostic.span().file);
    diagnostics
}

/// The findings of `pipeline check` for a UML file.
pub fn check_uml(db: &dyn Db, file: File) -> Vec<Diagnostic> {
    let subjects: Vec<Subject> = subjects(db, file, Rules::All).map(|(subject, _)| subject).collect();
    in_order(db, [read_xmi(db, file).diagnostics.clone(), diagnostics(db, &subjects)].concat())
}

//! The folder of each case, and the files in it.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use pipeline_cases::Group;
use pipeline_diagnostics::{Diagnostic, FileId, codes};
use pipeline_ir::{CaseHeading, Language};
use pipeline_model::{Database, Db, File, Model, Scope};
use pipeline_syntax::{Kind, Name};
use pipeline_witness::{Vocabulary, Witness};

use crate::output::{ignore_folder, write_set};
use crate::render::Sources;

pub(crate) const DEFAULT_OUT: &str = ".artifacts";
/// All that we write into a case's folder besides its report. Nothing else is ever removed.
const WITNESS_FILES: [&str; 6] =
    ["witness.oxsts", "witness.json", "trace.json", "trace.sysml", "trace.gamma", "validation/report.json"];
const TRACE_LIBRARIES: [&str; 4] = ["Occurrences", "ScalarValues", "SI", "Time"];
const LONGEST_NAME: usize = 120;
/// Checking a trace takes about 30 times its size in memory.
const LONGEST_TRACE_BYTES: usize = 64 << 20;

pub(crate) struct Folders {
    out: PathBuf,
    models: HashMap<FileId, PathBuf>,
    is_for_editor: bool,
}

impl Folders {
    /// Each of `files` gets its stem, with as much of its path, and if need be its extension, as tells it from the others.
    pub(crate) fn new(db: &Database, out: &Path, files: &[File]) -> Self {
        let names = |file: &File| {
            let path = file.path(db).canonicalize().unwrap_or_else(|_| file.path(db).to_owned());
            let names = path.components().filter_map(|each| {
                if let Component::Normal(name) = each { Some(name.to_string_lossy().into_owned()) } else { None }
            });
            let (mut names, stem) =
                (names.rev().collect::<Vec<_>>(), path.file_stem().unwrap_or_default().to_string_lossy().into_owned());
            let has_twin =
                |other: &File| other != file && other.path(db).with_extension("") == file.path(db).with_extension("");
            names.iter_mut().take(usize::from(!files.iter().any(has_twin))).for_each(|name| name.clone_from(&stem));
            names
        };
        let all: Vec<_> = files.iter().map(names).collect();
        let folder = |(index, own): (usize, &Vec<String>)| {
            let shared = |other: &Vec<String>| {
                own.iter().zip(other).take_while(|(own, other)| own.eq_ignore_ascii_case(other)).count()
            };
            let longest =
                all.iter().enumerate().filter(|(other, _)| *other != index).map(|(_, other)| shared(other)).max();
            own.iter().take(longest.unwrap_or(0) + 1).rev().collect()
        };
        Self {
            out: out.to_owned(),
            is_for_editor: false,
            models: files.iter().map(|file| file.id(db)).zip(all.iter().enumerate().map(folder)).collect(),
        }
    }

    /// The layout that editors expect: `PACKAGE.CASE/verification/model.CASE`.
    pub(crate) fn for_editor(out: &Path) -> Self {
        Self { out: out.to_owned(), models: HashMap::default(), is_for_editor: true }
    }

    /// An editor's folder for the element with this qualified name.
    pub(crate) fn named(&self, qualified: &[String]) -> PathBuf {
        self.out.join(folder_name(qualified))
    }

    /// Where in that the witness of a case goes.
    pub(crate) fn run_of(&self, qualified: &[String]) -> PathBuf {
        let simple = folder_name(&qualified[qualified.len().saturating_sub(1)..]);
        self.named(qualified).join("verification").join(format!("model.{simple}"))
    }

    pub(crate) fn of(&self, heading: &CaseHeading) -> PathBuf {
        if self.is_for_editor {
            return self.run_of(&heading.name);
        }
        self.out
            .join(self.models.get(&heading.span.file).map_or(Path::new(""), PathBuf::as_path))
            .join(folder_name(&heading.name))
    }

    /// Keeps the default folder out of version control.
    pub(crate) fn ignore_by_default(&self) -> Result<()> {
        let is_default = self.is_for_editor || self.out == Path::new(DEFAULT_OUT);
        if is_default { ignore_folder(&self.out) } else { Ok(()) }
    }
}

/// A name that had to be changed ends in a hash of the whole, so that no two cases share a folder.
fn folder_name(qualified: &[String]) -> String {
    let is_safe = |character: char| character.is_alphanumeric() || "_-".contains(character);
    let safe = |name: &String| name.replace(|character| !is_safe(character), "_");
    let name = qualified.iter().map(safe).collect::<Vec<_>>().join(".");
    if name.len() <= LONGEST_NAME && qualified.iter().all(|name| !name.is_empty() && name.chars().all(is_safe)) {
        return name;
    }
    // FNV-1a, since the name must be the same in every version.
    let hash = qualified
        .join("\0")
        .bytes()
        .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    format!("{}-{hash:08x}", &name[..name.floor_char_boundary(LONGEST_NAME - 9)])
}

/// Removes what an earlier run wrote and this one has not replaced.
pub(super) fn remove_stale(folder: &Path) -> Result<()> {
    replace_witness(folder, &[])
}

/// Removes the witness of a finding that is gone. Tells whether there was a folder.
pub(super) fn remove_folder(folder: &Path) -> Result<bool> {
    if !folder.is_dir() {
        return Ok(false);
    }
    remove_stale(folder)?;
    write_set(folder, &[("report.json", None)])?;
    // One that holds a user's files stays.
    _ = std::fs::remove_dir(folder);
    Ok(true)
}

fn replace_witness(folder: &Path, texts: &[(&str, String)]) -> Result<()> {
    let text = |name| texts.iter().find(|(its, _)| *its == name).map(|(_, text)| text.as_str());
    write_set(folder, &WITNESS_FILES.map(|name| (name, text(name))))
}

/// Writes the witness in every form. The trace is checked as a model first, and if it has errors it is left out and
/// they are returned.
pub(super) fn write_witness(
    db: &Database,
    folder: &Path,
    group: &Group,
    heading: &CaseHeading,
    witness: Witness<'_>,
) -> Result<Option<Diagnostic>> {
    let (name, (trace, mut errors)) = match group.subject.language {
        Language::Sysml => ("trace.sysml", checked_sysml(db, &folder.join("trace.sysml"), group, heading, witness)),
        // A Gamma trace has to name a case.
        Language::Gamma if group.subject.cases.is_empty() => ("trace.gamma", Default::default()),
        Language::Gamma => {
            let trace = witness.trace_gamma();
            let text = if trace.len() > LONGEST_TRACE_BYTES { "" } else { &trace };
            let file = db.scratch_file(&folder.join("trace.gamma"), text, Scope::Workspace);
            ("trace.gamma", (trace, pipeline_cases::check_written_trace(db, file, heading.span.file)))
        }
    };
    errors.retain(Diagnostic::is_error);
    let mut texts = vec![
        ("witness.oxsts", witness.witness_oxsts()),
        ("witness.json", witness.witness_json()),
        ("trace.json", witness.trace_json()),
    ];
    let is_too_long = trace.len() > LONGEST_TRACE_BYTES;
    texts.extend((errors.is_empty() && !trace.is_empty() && !is_too_long).then(|| (name, trace.clone())));
    replace_witness(folder, &texts)?;
    if is_too_long {
        let message =
            format!("`{name}` was not written, since it would be larger than {} MiB", LONGEST_TRACE_BYTES >> 20);
        return Ok(Some(Diagnostic::new(codes::UNWRITTEN_TRACE, heading.span, message)));
    }
    let sources = Sources::new(db);
    let note = |error: &Diagnostic| {
        let line = sources.location(error.span()).line;
        format!("its line {line}: {}: {}", error.message, trace.lines().nth(line - 1).unwrap_or_default().trim())
    };
    let finding = Diagnostic::new(
        codes::UNWRITTEN_TRACE,
        heading.span,
        format!("`{name}` was not written, since it would have errors"),
    );
    let explained = || {
        let (model, finding) =
            (Model::new(db), Diagnostic { notes: errors.iter().take(5).map(note).collect(), ..finding });
        let hiding = TRACE_LIBRARIES.iter().filter_map(|name| model.find(heading.span.file, &[Name::new(name)]));
        hiding.filter(|root| !model.is_library(*root)).fold(finding, |finding, root| {
            let finding = finding.with_related(model.span(root), "this hides the library's package of that name");
            finding
                .with_help("a trace needs the library's `Occurrences`, `ScalarValues`, `SI` and `Time`: rename yours")
        })
    };
    Ok((!errors.is_empty()).then(explained))
}

fn checked_sysml(
    db: &Database,
    path: &Path,
    group: &Group,
    heading: &CaseHeading,
    witness: Witness<'_>,
) -> (String, Vec<Diagnostic>) {
    let (model, own, outline) = (Model::new(db), heading.span.file, &witness.subject.system.outline);
    let root = |name: &str, from| model.find(from, &[Name::new(name)]).filter(|root| !model.is_library(*root));
    // An earlier trace may lie beside the model, and is no part of it.
    let classes = group.subject.program.classes.values().map(|class| group.subject.sources.span(class.site).file);
    let files: HashSet<_> = classes.chain([own]).collect();
    let definition: Vec<_> = outline.definition.iter().map(|name| Name::new(name)).collect();
    let trace = witness.trace_sysml(&Vocabulary {
        spell: |name| pipeline_syntax::quoted(name, pipeline_syntax::Language::SysML),
        is_feature: &|name| group.features.contains(name),
        is_root: &|name| root(name, own).is_some_and(|root| files.contains(&root.file)),
        is_usage: model.find(own, &definition).is_some_and(|it| model.kind(it).is(Kind::Usage)),
    });
    if trace.len() > LONGEST_TRACE_BYTES {
        return (trace, Vec::new());
    }
    // Another file of the run may declare the same names, and come first. A file's own declarations win over those.
    let outsider = db.scratch_file(Path::new("empty.sysml"), "", Scope::Workspace).id(db);
    let names =
        outline.items.iter().map(|item| &item.name).chain([&outline.definition]).filter_map(|name| name.first());
    let is_shadowed = names.into_iter().any(|name| root(name, own) != root(name, outsider));
    let text = if is_shadowed { &format!("{trace}{}", db.file(own).text(db)) } else { &trace };
    let mut findings = pipeline_check::check_file(db, db.scratch_file(path, text, Scope::Workspace));
    findings.retain(|finding| (finding.span().range.start as usize) < trace.len());
    (trace, findings)
}

#[cfg(test)]
mod tests {
    use super::folder_name;

    #[test]
    fn a_case_cannot_name_a_folder_outside_its_own_or_that_of_another() {
        let named = |names: &[&str]| folder_name(&names.iter().map(|name| (*name).to_owned()).collect::<Vec<_>>());
        assert_eq!(named(&["Checks", "NeverBoils"]), "Checks.NeverBoils");
        assert!(named(&["../up"]).starts_with("___up-"));
        assert_ne!(named(&["a b"]), named(&["a_b"]));
        assert_ne!(named(&["a.b"]), named(&["a", "b"]));
        assert!(named(&[&"é".repeat(200)]).len() <= super::LONGEST_NAME);
    }
}

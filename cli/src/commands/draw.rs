//! `pipeline draw`

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use clap::{Args, ValueEnum};
use pipeline_cases::{Component, components};
use pipeline_diagnostics::{Diagnostic, nearest_spelling};
use pipeline_diagrams::{Diagram, Notation, Sequence};
use pipeline_ir::Program;
use pipeline_lowering::{Request, behaviours, entries_named, lower_as_written};
use pipeline_model::{File, Format, Model};
use pipeline_steps::Mode;

use super::check::check;
use super::replay::Stored;
use super::verify::cases_of;
use crate::execution::{find_entry, prepare};
use crate::exit::Exit;
use crate::limits::Limits;
use crate::options::Common;
use crate::output::write_sealed;
use crate::render::{Sources, counted, printable};
use crate::report::Report;
use crate::session::{Job, Round};
use crate::verification::{Replay, Semantics, Status, distinct};

#[derive(Args)]
pub(crate) struct Arguments {
    /// Files, or folders to search [default: .]
    paths: Vec<PathBuf>,
    /// The action, state machine, part or Gamma component, by its qualified name or the end of that [default: the only one]
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// The notation [default: by the extension of --out, or else svg]
    #[arg(long = "as", value_enum, value_name = "NOTATION")]
    notation: Option<NotationChoice>,
    /// Write the picture to this file, not to standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Draw this witness.oxsts, trace.gamma or witness.json as a sequence diagram
    #[arg(long, value_name = "FILE")]
    witness: Option<PathBuf>,
    /// The case that it is a witness of. A witness.json does not say that itself
    #[arg(long, value_name = "NAME", requires = "witness")]
    case: Option<String>,
    #[command(flatten)]
    common: Common,
    #[command(flatten, next_help_heading = "Options for replaying a witness")]
    semantics: Semantics,
    #[command(flatten)]
    limits: Limits,
}

#[derive(Clone, Copy, ValueEnum)]
enum NotationChoice {
    Svg,
    Mermaid,
    Dot,
}

/// A picture, unless the diagnostics say why there is none.
#[derive(Default)]
struct Drawn {
    picture: Option<String>,
    diagnostics: Vec<Diagnostic>,
    exit: Exit,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Exit> {
    arguments.semantics.check()?;
    let notation = notation(arguments)?;
    let stored = arguments.witness.as_deref().map(|witness| Stored { witness, case: arguments.case.as_ref() });
    let paths = stored.as_ref().map_or(Ok(arguments.paths.clone()), |stored| stored.with_models(&arguments.paths))?;
    let also_reads = &|path: &Path| stored.as_ref().is_some_and(|it| path.file_name() == it.witness.file_name());
    Job { also_reads, ..Job::new(&arguments.common, &paths) }.run(|round| {
        let Drawn { picture, diagnostics, exit } = match &stored {
            Some(stored) => witness(round, stored, arguments, notation)?,
            None => behaviour(round, arguments.entry.as_deref(), notation)?,
        };
        let (diagnostics, text_is_the_result) = (distinct(diagnostics), true);
        let mut report = Report { diagnostics, exit, text_is_the_result, ..Report::default() };
        report.json.insert("picture".into(), picture.clone().into());
        match (picture, &arguments.out) {
            (Some(picture), Some(out)) => write_picture(out, &picture, notation.comment())?,
            (Some(picture), None) => report.text = picture,
            (None, _) => report.exit = if exit == Exit::Success { Exit::Findings } else { exit },
        }
        Ok(report)
    })
}

/// A slip such as `--html *.sysml` must not cost a model.
pub(super) fn write_picture(path: &Path, picture: &str, comment: (&str, &str)) -> Result<()> {
    ensure!(Format::of(path).is_none(), "{} is the name of a model, so no picture is written there", path.display());
    write_sealed(path, picture, comment)
}

fn notation(arguments: &Arguments) -> Result<Notation> {
    let extension = arguments.out.as_ref().and_then(|out| Some(out.extension()?.to_str()?.to_ascii_lowercase()));
    Ok(match (arguments.notation, extension.as_deref()) {
        (Some(NotationChoice::Svg), _) | (None, None | Some("svg")) => Notation::Svg,
        (Some(NotationChoice::Mermaid), _) | (None, Some("mmd" | "mermaid")) => Notation::Mermaid,
        (Some(NotationChoice::Dot), _) | (None, Some("dot" | "gv")) => Notation::Dot,
        (None, Some(other)) => {
            bail!("a picture cannot be written as `.{}`: use .svg, .mmd or .dot, or add --as", printable(other))
        }
    })
}

fn errors(round: &Round<'_>) -> Vec<Diagnostic> {
    round.phase("check", || check(round)).into_iter().filter(Diagnostic::is_error).collect()
}

fn witness(round: &Round<'_>, stored: &Stored<'_>, arguments: &Arguments, notation: Notation) -> Result<Drawn> {
    let options = arguments.semantics.options(Mode::Scripted);
    let replay =
        Replay { spin: None, db: round.db, options, limits: &arguments.limits, must_reach_goal: false, folders: None };
    let outcome = stored.replay(round, &replay, &cases_of(round, options.time).1)?;
    let Some((run, heading)) = outcome.run.as_ref().zip(outcome.case.as_ref()) else {
        let mut diagnostics = if outcome.status == Status::Errored { errors(round) } else { Vec::new() };
        diagnostics.extend(outcome.findings);
        ensure!(!diagnostics.is_empty(), "cannot draw {}: {}", stored.witness.display(), printable(&outcome.message));
        return Ok(Drawn { picture: None, diagnostics, exit: outcome.status.exit() });
    };
    let witness = run.witness(heading);
    Ok(Drawn { picture: Some(round.phase("draw", || Sequence::of(witness).write(notation))), ..Drawn::default() })
}

fn behaviour(round: &Round<'_>, name: Option<&str>, notation: Notation) -> Result<Drawn> {
    let (db, texts) = (round.db, Sources::new(round.db));
    let draw = |program: &Program, sources: &pipeline_ir::Sources, title: &str, refusals: Vec<Diagnostic>| {
        let model = pipeline_diagrams::Model { program, sources, text: &|span| texts.written(span) };
        let write = |mut diagram: Diagram, remark: Option<&str>| {
            if !refusals.is_empty() {
                diagram.remark(&format!("May be incomplete: {}", counted(refusals.len(), "error")));
            }
            remark.into_iter().for_each(|remark| diagram.remark(remark));
            diagram.write(notation)
        };
        let picture = round.phase("draw", || match write(Diagram::with_connections(model, title), None) {
            Err(_) if !program.connections.is_empty() => {
                write(Diagram::of(model, title), Some("The connections are too many to show"))
            }
            picture => picture,
        });
        let picture = picture.map_err(|reason| anyhow!("{reason}; draw less with --entry, or use --as dot"))?;
        Ok(Drawn { picture: Some(picture), diagnostics: refusals, exit: Exit::Success })
    };
    let without_picture = |diagnostics| Ok(Drawn { diagnostics, ..Drawn::default() });
    let textual: Vec<_> = round.files().filter(|file| file.is_textual(db)).collect();
    let found = match find_component(round, &textual, name)? {
        Some(component) => match component.lower(db) {
            Ok(subject) => return draw(&subject.program, &subject.sources, component.name, Vec::new()),
            Err(errors) => return without_picture(errors),
        },
        None => find_entry(db, &textual, name),
    };
    let entry = match found {
        Ok(entry) => entry,
        // An entry may be missing because of an error, which then says more.
        Err(misuse) => match errors(round) {
            errors if errors.iter().any(Diagnostic::is_fatal) || !round.project.unreadable.is_empty() => {
                return without_picture(errors);
            }
            _ => return Err(misuse),
        },
    };
    let (lowered, obstacles) = round.phase("lower", || prepare(db, entry, Request::default()));
    // What cannot be run is often still worth looking at, but a name that does not resolve leaves nothing to trust.
    if obstacles.iter().any(|it| !lowered.diagnostics.contains(it) || lowered.program.starts.is_empty()) {
        return without_picture(obstacles);
    }
    let title = Model::new(db).name(entry).map_or("", |name| name.as_str());
    ensure!(!lowered.program.starts.is_empty(), "`{}` has no behaviour to draw", printable(title));
    let lowered = lower_as_written(db, entry);
    draw(&lowered.program, &lowered.sources, title, obstacles)
}

/// None if the entry is to be sought in SysML.
fn find_component<'db>(round: &Round<'db>, textual: &[File], name: Option<&str>) -> Result<Option<Component<'db>>> {
    let db = round.db;
    let files = round.files().filter(|file| file.format(db) == Format::Gamma);
    let all: Vec<_> = files.flat_map(|file| components(db, file).into_iter().map(move |it| (file, it))).collect();
    let is_meant = |component: &Component<'_>| match name {
        Some(name) => component.is_named(name),
        None => component.is_outermost,
    };
    let (mut meant, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|(_, component)| is_meant(component));
    let in_sysml = match name {
        _ if meant.is_empty() => Vec::new(),
        Some(name) => entries_named(db, textual, name),
        None => textual.iter().flat_map(|&file| behaviours(db, file)).copied().collect(),
    };
    let listed = |components: &[(File, Component<'_>)]| -> String {
        let line =
            |(file, it): &(File, Component<'_>)| format!("{}.{} in {}", it.package, it.name, file.path(db).display());
        let sysml = in_sysml.iter().map(|&entry| Model::new(db).qualified_name(entry));
        components.iter().map(line).chain(sysml).take(20).map(|line| format!("\n  {}", printable(&line))).collect()
    };
    match name {
        _ if !meant.is_empty() && meant.len() + in_sysml.len() > 1 => {
            bail!("say which is meant, with --entry or by naming one file:{}", listed(&meant))
        }
        Some(name) if meant.is_empty() && !others.is_empty() && textual.is_empty() && errors(round).is_empty() => {
            let hint = match nearest_spelling(name, others.iter().map(|(_, component)| component.name)) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("there are:{}", listed(&others)),
            };
            bail!("no component is named `{}`; {hint}", printable(name))
        }
        _ => Ok(meant.pop().map(|(_, component)| component)),
    }
}

//! Renames a declaration and its uses. The result is resolved before it is offered: every name must still stand for
//! what it did.

use std::collections::BTreeMap;

use pipeline_cases::{check_gamma, gamma_syntax};
use pipeline_diagnostics::{Diagnostic, FileId, Span, TextRange, codes};
use pipeline_gamma::navigation as gamma;
use pipeline_model::{Database, Db, File, Format, Model, Scope, parse};
use pipeline_syntax::{Language, Name, NodeId, Word, WordKind, quoted};

use crate::mentions::{Mention, Target, mention_at, mentions, namesake};
use crate::navigation::reached_files;
use crate::words::words;

/// For each file, the new name as its language writes it, and where it goes, in order.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Renaming(pub BTreeMap<FileId, (String, Vec<TextRange>)>);

/// The name at `offset`. The error says why it cannot be changed.
pub fn renamable(db: &dyn Db, file: File, offset: u32) -> Result<TextRange, String> {
    Ok(subject(db, file, offset)?.0.range)
}

fn subject(db: &dyn Db, file: File, offset: u32) -> Result<(Mention, Target), String> {
    let mention = mention_at(db, file, offset).ok_or("there is no name here that resolves")?;
    let declared = namesake(&Model::new(db), &mention);
    if db.file(declared.file()).scope(db) == Scope::Library {
        return Err(format!("`{}` is declared in a library, and cannot be renamed", mention.name));
    }
    Ok((mention, declared))
}

/// Changes the one name at `offset`: an element's other name and its aliases stay. `written` may be in quotes.
pub fn rename(db: &Database, file: File, offset: u32, written: &str) -> Result<Renaming, String> {
    let (Mention { name: old, .. }, declared) = subject(db, file, offset)?;
    let (new, model) = (new_name(written, file.format(db))?, Model::new(db));
    if new == old {
        return Ok(Renaming::default());
    }
    check_root(&model, declared, new)?;
    let (mut renaming, mut affected) = (Renaming::default(), Vec::new());
    for &other in db.workspace().files(db).iter().filter(|other| other.is_textual(db) == file.is_textual(db)) {
        if ![old, new].iter().any(|name| may_hold(other.text(db), *name)) {
            continue;
        }
        check_whole(db, other, old).or_else(|why| if may_use(db, other, declared) { Err(why) } else { Ok(()) })?;
        affected.push(other);
        let uses = mentions(db, other).iter().filter(|each| each.name == old && namesake(&model, each) == declared);
        let ranges: Vec<_> = uses.map(|mention| mention.range).collect();
        let spelling = match other.format(db) {
            Format::Text(language) => quoted(new.as_str(), language).into_owned(),
            Format::Gamma | Format::Uml => new.as_str().to_owned(),
        };
        renaming.0.extend((!ranges.is_empty()).then(|| (other.id(db), (spelling, ranges))));
    }
    let moves = Moves::of(&renaming);
    let after = db.fork(|file| renaming.applied(file, db.file(file).text(db)));
    // A name that is captured is the old one or the new, so no other file can change its meaning.
    affected.into_iter().try_for_each(|file| check_meaning(db, &after, file, &moves))?;
    Ok(renaming)
}

fn may_hold(text: &str, name: Name) -> bool {
    text.contains(name.as_str()) || text.contains('\\') || name.as_str().contains('\n')
}

/// A file of another project cannot, unless it gets there through a library.
fn may_use(db: &Database, file: File, declared: Target) -> bool {
    file.sees(db).files(db).contains(&db.file(declared.file()))
        || reached_files(db, file, |other| db.file(other).scope(db) != Scope::Library).contains(&declared.file())
}

fn new_name(written: &str, format: Format) -> Result<Name, String> {
    let written = written.trim();
    let whole = TextRange::from(0..written.len());
    match format {
        _ if written.is_empty() || written == "''" => Err("the new name is empty".into()),
        Format::Gamma if gamma::words(written).eq([(gamma::WordKind::Name, whole)]) => Ok(Name::new(written)),
        Format::Gamma => {
            Err(format!("`{written}` is not a name in Gamma: use letters, digits and `_`, and no reserved word"))
        }
        _ if !written.starts_with('\'') => Ok(Name::new(written)),
        _ => match pipeline_syntax::words(written, Language::SysML)[..] {
            [Word { kind: WordKind::Name(name), range }] if range == whole => Ok(name),
            _ => Err(format!("the quotes of {written} do not match")),
        },
    }
}

/// Two roots of one name are legal, but the second can never be named from another file.
fn check_root(model: &Model<'_>, declared: Target, new: Name) -> Result<(), String> {
    let (Target::Element(element), db) = (declared, model.db()) else { return Ok(()) };
    let is_root = model.declaration(element).owner == NodeId::ROOT;
    match db.root(new, Some(element.file)).filter(|&file| is_root && file != element.file) {
        Some(file) => Err(format!("`{new}` is already declared in {}", db.file(file).path(db).display())),
        None => Ok(()),
    }
}

/// Text that could not be read may hold a use that we would miss.
fn check_whole(db: &Database, file: File, old: Name) -> Result<(), String> {
    let errors = if file.is_textual(db) { &parse(db, file).diagnostics } else { &gamma_syntax(db, file).1 };
    let Some(error) = errors.iter().find(|each| each.is_error()) else { return Ok(()) };
    let is_unread = |word: &Word| word.kind == WordKind::Name(old) && mention_at(db, file, word.range.start).is_none();
    match words(db, file).iter().any(is_unread) {
        true => Err(format!("fix the syntax error at {} first: it may hide a use of `{old}`", place(db, error.span()))),
        false => Ok(()),
    }
}

fn check_meaning(before: &Database, after: &Database, file: File, moves: &Moves) -> Result<(), String> {
    let (id, renamed) = (file.id(before), after.file(file.id(before)));
    let is_clash =
        |each: &Diagnostic| [codes::DUPLICATE_NAME, codes::AMBIGUOUS_NAME, codes::SYNTAX_ERROR].contains(&each.code);
    let clashes = |db: &Database, file: File| {
        let all = if file.is_textual(db) { pipeline_check::check_file(db, file) } else { check_gamma(db, file) };
        all.into_iter().filter(is_clash)
    };
    let known: foldhash::HashSet<_> = clashes(before, file).map(|each| (each.code, moves.moved(each.span()))).collect();
    if let Some(clash) = clashes(after, renamed).find(|each| !known.contains(&(each.code, each.span()))) {
        return Err(format!("the new name clashes at {}: {}", place(after, clash.span()), clash.message));
    }
    for mention in mentions(before, file) {
        let span = mention.range.in_file(id);
        let expected = match mention.target {
            Target::Gamma(declared) => Target::Gamma(moves.moved(declared)),
            element @ Target::Element(_) => element,
        };
        if mention_at(after, renamed, moves.moved(span).range.start).is_none_or(|now| now.target != expected) {
            return Err(format!("the new name would change what `{}` means at {}", mention.name, place(before, span)));
        }
    }
    Ok(())
}

fn place(db: &Database, span: Span) -> String {
    let file = db.file(span.file);
    let line = 1 + file.text(db)[..span.range.start as usize].matches('\n').count();
    format!("{}:{line}", file.path(db).file_name().unwrap_or_default().display())
}

impl Renaming {
    /// None if the file does not change.
    pub fn applied(&self, file: FileId, text: &str) -> Option<String> {
        let (spelling, ranges) = self.0.get(&file)?;
        let starts = [0].into_iter().chain(ranges.iter().map(|range| range.end as usize));
        let ends = ranges.iter().map(|range| range.start as usize).chain([text.len()]);
        Some(starts.zip(ends).map(|(start, end)| &text[start..end]).collect::<Vec<_>>().join(spelling))
    }
}

/// For each file, the end of each edit before and after the renaming.
struct Moves(BTreeMap<FileId, Vec<(u32, u32)>>);

impl Moves {
    fn of(renaming: &Renaming) -> Self {
        let ends = |(spelling, ranges): &(String, Vec<TextRange>)| {
            let end = |last: &mut (u32, u32), range: &TextRange| {
                *last = (range.end, last.1 + (range.start - last.0) + spelling.len() as u32);
                Some(*last)
            };
            ranges.iter().scan((0, 0), end).collect()
        };
        Self(renaming.0.iter().map(|(&file, edits)| (file, ends(edits))).collect())
    }

    fn moved(&self, span: Span) -> Span {
        let ends = self.0.get(&span.file).map_or(&[][..], Vec::as_slice);
        let moved = |offset: u32| {
            let passed = &ends[..ends.partition_point(|&(end, _)| end <= offset)];
            passed.last().map_or(offset, |&(before, after)| offset - before + after)
        };
        TextRange::new(moved(span.range.start), moved(span.range.end)).in_file(span.file)
    }
}

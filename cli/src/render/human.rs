//! The full report, drawn by ariadne.

use std::fmt::{Debug, Display};

use anyhow::Result;
use ariadne::{Cache, Color, Config, Fmt, IndexType, Label, Report, ReportKind, Source};
use foldhash::HashMap;
use pipeline_diagnostics::{Diagnostic, FileId, Severity, Span};

use super::{Sources, printable, short};

/// A longer line, as generated files have, would fill the screen, so its findings are given without it.
const MAX_LINE_BYTES: usize = 1_000;

/// ariadne visits every line between the labels of one excerpt, so one that lies further off gets its own.
const FAR_BYTES: u32 = 50_000;

/// A file, and the offset of a label that is shown apart.
type Excerpt = (FileId, Option<u32>);

pub(crate) fn render(sources: &Sources<'_>, diagnostics: &[Diagnostic]) -> Result<String> {
    let mut texts = Texts { sources, loaded: HashMap::default() };
    let mut output = Vec::new();
    let is_drawable = |span: Span| {
        let is_short = |offset| {
            sources.line_range(span.file, sources.line_index(span.file, offset as usize)).len() <= MAX_LINE_BYTES
        };
        !sources.text(span.file).is_empty() && is_short(span.range.start) && is_short(span.range.end)
    };
    for diagnostic in diagnostics {
        if !is_drawable(diagnostic.span()) {
            output.extend(short::render(sources, std::slice::from_ref(diagnostic))?.bytes());
            continue;
        }
        let colour = if diagnostic.severity == Severity::Error { Color::Red } else { Color::Yellow };
        let heading = format!("{}[{}]", diagnostic.severity.word(), diagnostic.code.word());
        let place = |span: Span| {
            let is_far = span.file == diagnostic.span().file
                && span.range.start.abs_diff(diagnostic.span().range.start) > FAR_BYTES;
            ((span.file, is_far.then_some(span.range.start)), span.range.bytes())
        };
        let label = |label: &pipeline_diagnostics::Label, colour: Color, order: i32| {
            let message = if label.message.is_empty() { "here" } else { &label.message };
            Label::new(place(label.span))
                .with_message(printable(message).fg(colour))
                .with_color(colour)
                .with_order(order)
        };
        // ariadne starts a new excerpt whenever the order of the labels goes against that of their lines.
        let order = |span: Span| if span.file == diagnostic.span().file { 0 } else { 1 };
        let related = diagnostic.related.iter().filter(|related| is_drawable(related.span));
        let mut labels: Vec<_> =
            related.map(|related| (related, Color::Cyan)).chain([(&diagnostic.primary, colour)]).collect();
        labels.sort_by_cached_key(|(label, _)| (order(label.span), sources.path(label.span.file), label.span));
        let mut report = Report::build(ReportKind::Custom(&heading, colour), place(diagnostic.span()))
            .with_config(Config::default().with_index_type(IndexType::Byte))
            .with_message(printable(&diagnostic.message))
            .with_labels(labels.into_iter().map(|(its, colour)| label(its, colour, order(its.span))));
        report.with_helps(diagnostic.help.as_deref().map(printable));
        report.with_notes(diagnostic.notes.iter().map(|note| printable(note)));
        report.finish().write_for_stdout(&mut texts, &mut output)?;
        output.push(b'\n');
    }
    Ok(String::from_utf8(output)?)
}

struct Texts<'a> {
    sources: &'a Sources<'a>,
    loaded: HashMap<FileId, Source>,
}

impl Cache<Excerpt> for Texts<'_> {
    type Storage = String;

    fn fetch(&mut self, (file, _): &Excerpt) -> Result<&Source, impl Debug> {
        // Each is replaced by as many bytes, so offsets hold. ariadne would also count some of them as line ends.
        let is_unfit = |character: char| {
            character.is_control() && !"\t\r\n".contains(character) || "\u{2028}\u{2029}".contains(character)
        };
        let shown = |character: char| {
            if is_unfit(character) { ['?', '¿', '\u{fffd}'][character.len_utf8() - 1] } else { character }
        };
        let load = || Source::from(self.sources.text(*file).chars().map(shown).collect::<String>());
        Ok::<_, ()>(self.loaded.entry(*file).or_insert_with(load))
    }

    fn display<'a>(&self, (file, _): &'a Excerpt) -> Option<impl Display + 'a> {
        Some(printable(&self.sources.path(*file)))
    }
}

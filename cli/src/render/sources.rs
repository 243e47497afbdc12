//! Paths, lines and columns for the spans of a report.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;
use pipeline_diagnostics::{FileId, Span};
use pipeline_model::{Database, Db};
use serde::Serialize;

pub(crate) struct Sources<'db> {
    db: &'db Database,
    line_starts: RefCell<HashMap<FileId, Rc<[usize]>>>,
    /// The last offset asked for and its column, so that many findings on one long line do not each count from its start.
    last_column: Cell<Option<(FileId, usize, usize)>>,
}

/// Lines and columns count from 1, and a column is a character. The end is just past the last one.
#[derive(Serialize)]
pub(crate) struct Location {
    pub(crate) file: String,
    pub(crate) line: usize,
    pub(crate) column: usize,
    pub(crate) end_line: usize,
    pub(crate) end_column: usize,
}

impl<'db> Sources<'db> {
    pub(crate) fn new(db: &'db Database) -> Self {
        Self { db, line_starts: RefCell::default(), last_column: Cell::new(None) }
    }

    pub(crate) fn path(&self, file: FileId) -> String {
        self.db.file(file).path(self.db).display().to_string()
    }

    pub(crate) fn text(&self, file: FileId) -> &'db str {
        self.db.file(file).text(self.db)
    }

    pub(crate) fn written(&self, span: Span) -> &'db str {
        self.text(span.file).get(span.range.bytes()).unwrap_or_default()
    }

    pub(crate) fn location(&self, span: Span) -> Location {
        let (line, column) = self.position(span.file, span.range.start as usize);
        let (end_line, end_column) = self.position(span.file, span.range.end as usize);
        Location { file: self.path(span.file), line, column, end_line, end_column }
    }

    pub(super) fn position(&self, file: FileId, offset: usize) -> (usize, usize) {
        let line = self.line_index(file, offset);
        let (text, start) = (self.text(file), self.line_range(file, line).start);
        let column =
            match self.last_column.get().filter(|&(its, last, _)| its == file && self.line_index(file, last) == line) {
                Some((_, last, column)) if last <= offset => column + text[last..offset].chars().count(),
                Some((_, last, column)) if last - offset < offset - start => {
                    column - text[offset..last].chars().count()
                }
                _ => 1 + text[start..offset].chars().count(),
            };
        self.last_column.set(Some((file, offset, column)));
        (line + 1, column)
    }

    /// From 0.
    pub(super) fn line_index(&self, file: FileId, offset: usize) -> usize {
        self.line_starts(file).partition_point(|&start| start <= offset) - 1
    }

    /// With the line's ending.
    pub(super) fn line_range(&self, file: FileId, index: usize) -> Range<usize> {
        let (starts, end) = (self.line_starts(file), self.text(file).len());
        starts.get(index).map_or(end, |&start| start)..starts.get(index + 1).map_or(end, |&start| start)
    }

    fn line_starts(&self, file: FileId) -> Rc<[usize]> {
        let index = || {
            let text = self.text(file);
            let ends = text.match_indices(['\n', '\r']).filter(|&(offset, _)| !text[offset..].starts_with("\r\n"));
            [0].into_iter().chain(ends.map(|(offset, _)| offset + 1)).collect()
        };
        self.line_starts.borrow_mut().entry(file).or_insert_with(index).clone()
    }
}

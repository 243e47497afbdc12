//! Reads XMI as Eclipse UML2, MagicDraw, Enterprise Architect and Visual Paradigm write it.

mod activities;
mod classifiers;
mod decode;
mod element;
mod gather;
mod kinds;
mod values;

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashMapExt, HashSet};
use pipeline_diagnostics::{Diagnostic, FileId, Span, TextRange, codes};

pub use self::decode::decode;
use self::element::{Element, Reference, is_uml};
use crate::model::{Elements, Id};

/// The XML parser recurses, so depth is measured before it runs.
const DEEPEST: usize = 256;

/// One XMI file.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Document {
    /// Each activity with its name, in the file's order.
    pub activities: Vec<(Id, String)>,
    pub diagnostics: Vec<Diagnostic>,
    /// The names of the other files that it refers to.
    pub siblings: BTreeSet<String>,
    pub(crate) elements: Elements,
    /// Elements of other files that are known without reading those.
    pub(crate) known: Elements,
    pub(crate) spans: BTreeMap<Id, Span>,
}

impl Document {
    pub fn span(&self, element: &Id) -> Option<Span> {
        self.spans.get(element).copied()
    }
}

/// Reads the text of the file called `name`, which has no folder. XML that holds no UML gives an empty document.
pub fn read(name: &str, file: FileId, text: &str) -> Document {
    let failed = |at: usize, message: String| {
        let end = text[at..].chars().next().map_or(at, |first| at + first.len_utf8());
        let diagnostic = Diagnostic::new(codes::MALFORMED_XMI, TextRange::from(at..end).in_file(file), message);
        Document { diagnostics: vec![diagnostic], ..Document::default() }
    };
    if let Some(at) = too_deep(text) {
        return failed(at, format!("elements are nested more than {DEEPEST} deep"));
    }
    let tree = match roxmltree::Document::parse(text) {
        Ok(tree) => tree,
        Err(error) => {
            let (at, message) = describe(&error, text);
            return failed(at, message);
        }
    };
    let root = Element(tree.root_element());
    let declares_uml = |element: Element| element.0.namespaces().any(|namespace| is_uml(namespace.uri()));
    if !declares_uml(root) && !root.children().any(declares_uml) {
        let diagnostic = Diagnostic::new(codes::NOT_UML, root.range().in_file(file), "this file holds no UML 2 model")
            .with_help("export the model as XMI 2.1 or later");
        return Document { diagnostics: vec![diagnostic], ..Document::default() };
    }
    let mut reader = Reader {
        name,
        file,
        ids: HashMap::new(),
        repeated: HashSet::default(),
        unreadable: Vec::new(),
        all: Vec::new(),
        notes: HashMap::new(),
        document: Document::default(),
    };
    reader.index(root);
    reader.read_comments(root);
    reader.read_declarations();
    for members in reader.gather() {
        reader.read_activity(&members);
    }
    reader.document.diagnostics.sort_by_key(Diagnostic::span);
    reader.document.diagnostics.dedup();
    reader.document
}

fn too_deep(text: &str) -> Option<usize> {
    let (mut depth, mut at) = (0_usize, 0);
    while let Some(start) = text[at..].find('<').map(|offset| at + offset) {
        let markup = &text[start..];
        let skipped = [("<!--", "-->"), ("<![CDATA[", "]]>"), ("<?", "?>")]
            .into_iter()
            .find(|(opening, _)| markup.starts_with(opening));
        let length = match skipped {
            Some((opening, closing)) => opening.len() + markup[opening.len()..].find(closing)?,
            None => tag_length(markup)?,
        };
        if markup.starts_with("</") {
            depth = depth.saturating_sub(1);
        } else if skipped.is_none() && !markup[..length].ends_with('/') {
            depth += 1;
        }
        if depth > DEEPEST {
            return Some(start);
        }
        at = start + length;
    }
    None
}

/// Up to its `>`, which may also stand in the value of an attribute.
fn tag_length(tag: &str) -> Option<usize> {
    let mut quote = None;
    tag.bytes().position(|byte| {
        if quote.is_none_or(|quote| quote == byte) && matches!(byte, b'"' | b'\'') {
            quote = quote.xor(Some(byte));
        }
        quote.is_none() && byte == b'>'
    })
}

fn describe(error: &roxmltree::Error, text: &str) -> (usize, String) {
    use roxmltree::Error::{DtdDetected, NoRootNode, UnclosedRootNode, UnexpectedEndOfStream};
    let last = text.trim_end().char_indices().last().map_or(0, |(at, _)| at);
    match error {
        UnexpectedEndOfStream | UnclosedRootNode => (last, "the file ends before its XML does: it is truncated".into()),
        NoRootNode => (last, "the file holds no XML element".into()),
        DtdDetected => {
            (text.find("<!DOCTYPE").unwrap_or(0), "XMI with a DTD is not read: export XMI 2.1 or later".into())
        }
        _ => {
            let position = error.pos();
            let line: usize = text.split_inclusive('\n').take(position.row as usize - 1).map(str::len).sum();
            let at = text[line..].char_indices().nth(position.col as usize - 1).map_or(last, |(at, _)| line + at);
            (at, format!("malformed XML: {}", error.to_string().replace(&format!(" at {position}"), "")))
        }
    }
}

struct Reader<'a> {
    name: &'a str,
    file: FileId,
    ids: HashMap<&'a str, Element<'a>>,
    /// The ids that several elements have.
    repeated: HashSet<&'a str>,
    /// The malformed literals of the activity that is being read.
    unreadable: Vec<Element<'a>>,
    /// Every declared element with its metaclass, in document order.
    all: Vec<(Element<'a>, &'a str)>,
    /// The comments on each element.
    notes: HashMap<Element<'a>, Vec<String>>,
    document: Document,
}

impl<'a> Reader<'a> {
    fn index(&mut self, element: Element<'a>) {
        if element.is_extension() {
            // Enterprise Architect declares the types of programming languages here.
            let types = element.children_named("primitivetypes").flat_map(Element::children);
            return types.for_each(|package| self.index(package));
        }
        if element.is_reference() || matches!(element.tag(), "eAnnotations" | "profileApplication" | "Diagram") {
            return;
        }
        if let Some(id) = element.id() {
            let first = *self.ids.entry(id).or_insert(element);
            // Some tools write an element twice, which is harmless unless it is part of something else each time.
            let text = |each: Element<'a>| &each.0.document().input_text()[each.0.range()];
            let is_copy =
                || text(first) == text(element) && !element.ancestors().any(|each| each.metaclass() == "Activity");
            if first != element && !is_copy() {
                self.repeated.insert(id);
            }
        }
        let metaclass = element.metaclass();
        if !metaclass.starts_with("Literal") {
            self.all.push((element, metaclass));
            element.children().for_each(|child| self.index(child));
        }
    }

    fn read_comments(&mut self, root: Element<'a>) {
        let mut note = |element, text: &str| {
            if !text.trim().is_empty() {
                self.notes.entry(element).or_default().push(text.trim().to_owned());
            }
        };
        for &(element, metaclass) in &self.all {
            let listed = |name| element.references(name).into_iter().filter_map(|each| self.ids.get(each.id).copied());
            match metaclass {
                "Comment" => {
                    let mut subjects: Vec<_> = listed("annotatedElement").collect();
                    if subjects.is_empty() {
                        subjects.extend(element.parent());
                    }
                    subjects.into_iter().for_each(|subject| note(subject, element.text("body").unwrap_or_default()));
                }
                "ActivityPartition" if !element.name().is_empty() => {
                    listed("node").for_each(|node| note(node, &format!("Partition: {}", element.name())));
                }
                _ => {}
            }
        }
        // Enterprise Architect keeps notes in its extension.
        for described in root.extensions().filter(|each| each.tag() == "elements").flat_map(Element::children) {
            let subject = described.0.attributes().find(|each| each.name() == "idref");
            let text = described.children_named("properties").find_map(|each| each.attribute("documentation"));
            if let Some((&subject, text)) = subject.and_then(|id| self.ids.get(id.value())).zip(text) {
                note(subject, text);
            }
        }
    }

    fn comments(&self, element: Element<'a>) -> Vec<String> {
        self.notes.get(&element).cloned().unwrap_or_default()
    }

    fn id(&self, element: Element<'a>) -> Id {
        if let Some(id) = element.id() {
            return Id::new(self.name, id);
        }
        // Counted from the nearest element with an id, so that an edit elsewhere leaves it as it is.
        let holder = element.ancestors().find(|holder| holder.id().is_some());
        let distance = element.0.id().get() - holder.map_or(0, |holder| holder.0.id().get());
        Id::new(self.name, &format!("{}@{distance}", holder.and_then(Element::id).unwrap_or_default()))
    }

    fn shares_id(&self, element: Element<'a>) -> bool {
        element.id().is_some_and(|id| self.repeated.contains(id))
    }

    /// Its id, under which its position can be looked up later.
    fn locate(&mut self, element: Element<'a>) -> Id {
        let id = self.id(element);
        self.document.spans.insert(id.clone(), element.range().in_file(self.file));
        id
    }

    fn file_of(&self, reference: Reference<'a>) -> String {
        let path = reference.file.split('?').next().unwrap_or_default();
        let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
        let name = percent_encoding::percent_decode_str(name).decode_utf8_lossy();
        // The entries of one archive refer to each other by `local:` addresses.
        let within_archive = reference.file.starts_with("local:") && self.ids.contains_key(reference.id);
        if name.is_empty() || within_archive { self.name.to_owned() } else { name.into_owned() }
    }

    fn local(&self, reference: Reference<'a>) -> Option<Element<'a>> {
        self.ids
            .get(reference.id)
            .copied()
            .filter(|_| reference.file.is_empty() || self.file_of(reference) == self.name)
    }

    /// The id that a reference gives. A dangling one is reported here, and stops the activities that reach it later.
    fn follow(&mut self, reference: Reference<'a>, property: &str) -> Id {
        let file = self.file_of(reference);
        let id = Id::new(&file, reference.id);
        if file == self.name && self.repeated.contains(reference.id) {
            let message = format!("`{property}` refers to `{}`, which is the id of several elements", reference.id);
            let diagnostic = Diagnostic::new(codes::MALFORMED_XMI, reference.range.in_file(self.file), message)
                .with_related(self.ids[reference.id].range().in_file(self.file), "the first of them");
            self.document.diagnostics.push(diagnostic);
            return id.ambiguous();
        }
        if (file != self.name || !self.ids.contains_key(reference.id)) && !self.recognize(reference, &id) {
            if file == self.name {
                let message = format!("`{property}` refers to `{}`, which this file does not declare", reference.id);
                let diagnostic =
                    Diagnostic::new(codes::DANGLING_REFERENCE, reference.range.in_file(self.file), message);
                self.document.diagnostics.push(diagnostic);
            } else {
                self.document.siblings.insert(file);
            }
        }
        id
    }

    fn targets(&mut self, element: Element<'a>, property: &str) -> Vec<Id> {
        element.references(property).into_iter().map(|reference| self.follow(reference, property)).collect()
    }

    fn target(&mut self, element: Element<'a>, property: &str) -> Option<Id> {
        self.targets(element, property).into_iter().next()
    }

    /// The targets that must be in this file. `None` stands for one that is not.
    fn elements(&mut self, element: Element<'a>, property: &str) -> Vec<Option<Element<'a>>> {
        let find = |reference: Reference<'a>| {
            let found = self.local(reference).filter(|_| !self.repeated.contains(reference.id));
            if found.is_none() {
                self.follow(reference, property);
            }
            found
        };
        element.references(property).into_iter().map(find).collect()
    }

    fn element(&mut self, element: Element<'a>, property: &str) -> Option<Element<'a>> {
        self.elements(element, property).into_iter().next().flatten()
    }
}

#[cfg(test)]
mod tests {
    use super::{DEEPEST, too_deep};

    #[test]
    fn only_elements_count_towards_the_depth() {
        for flat in ["<![CDATA[<br>]]>", "<!-- <a> -->", "<br/>text", "<a b='>\"'/>"] {
            assert_eq!(too_deep(&flat.repeat(2 * DEEPEST)), None, "{flat}");
        }
        for deep in ["<a>", "<a b='/>'>", "<a>/>", "<a><!--> </a> -->"] {
            assert_eq!(too_deep(&deep.repeat(2 * DEEPEST)), Some(DEEPEST * deep.len()), "{deep}");
        }
    }
}

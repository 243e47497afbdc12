//! One XMI element, read the same way whichever tool wrote it.

use pipeline_diagnostics::TextRange;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Element<'a>(pub roxmltree::Node<'a, 'a>);

/// One value of a property that points at another element.
#[derive(Clone, Copy)]
pub(super) struct Reference<'a> {
    /// Empty within the file.
    pub file: &'a str,
    pub id: &'a str,
    /// The target's qualified name, as MagicDraw records it.
    pub path: Option<&'a str>,
    pub range: TextRange,
}

fn is_xmi(namespace: Option<&str>) -> bool {
    namespace.is_some_and(|uri| uri.contains("/XMI") || uri.ends_with("/XMLSchema-instance"))
}

pub(super) fn is_uml(uri: &str) -> bool {
    let uri = uri.trim_end_matches('/');
    let is_eclipse = uri.contains("eclipse.org/uml2/") && uri.ends_with("/UML");
    let is_version = |version: &str| version.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let version = uri.split_once("omg.org/spec/UML/").map(|(_, rest)| rest.trim_end_matches("/uml.xml"));
    is_eclipse || version.is_some_and(is_version)
}

impl<'a> Element<'a> {
    pub(super) fn tag(self) -> &'a str {
        self.0.tag_name().name()
    }

    pub(super) fn parent(self) -> Option<Self> {
        self.0.parent_element().map(Self)
    }

    pub(super) fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |element| element.parent())
    }

    pub(super) fn is_extension(self) -> bool {
        self.tag() == "Extension"
    }

    pub(super) fn children(self) -> impl Iterator<Item = Self> {
        self.0.children().filter(roxmltree::Node::is_element).map(Self)
    }

    pub(super) fn children_named(self, tag: &str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.tag() == tag)
    }

    /// What the tool keeps for itself about this element.
    pub(super) fn extensions(self) -> impl Iterator<Item = Self> {
        self.children().filter(|child| child.is_extension()).flat_map(Self::children)
    }

    /// MagicDraw moves a bound that equals the default into its extension.
    pub(super) fn child(self, tag: &str) -> Option<Self> {
        let moved = || self.extensions().filter(|each| each.tag() == "modelExtension").flat_map(Self::children);
        self.children_named(tag).next().or_else(|| moved().find(|child| child.tag() == tag))
    }

    fn xmi(self, name: &str) -> Option<&'a str> {
        self.0.attributes().find(|each| each.name() == name && is_xmi(each.namespace())).map(|each| each.value())
    }

    fn own(self, name: &str) -> Option<roxmltree::Attribute<'a, 'a>> {
        self.0.attributes().find(|each| each.name() == name && each.namespace().is_none())
    }

    pub(super) fn attribute(self, name: &str) -> Option<&'a str> {
        self.own(name).map(|attribute| attribute.value())
    }

    pub(super) fn id(self) -> Option<&'a str> {
        self.xmi("id")
    }

    /// Stands for an element that is declared elsewhere.
    pub(super) fn is_reference(self) -> bool {
        self.0.attributes().any(|each| matches!(each.name(), "href" | "idref"))
    }

    /// Without the prefix. Eclipse leaves it out where the property implies it.
    pub(super) fn metaclass(self) -> &'a str {
        if let Some(written) = self.xmi("type") {
            return written.rsplit(':').next().unwrap_or(written);
        }
        match self.tag() {
            tag if self.0.tag_name().namespace().is_some_and(is_uml) => tag,
            "ownedAttribute" | "ownedEnd" => "Property",
            "ownedOperation" => "Operation",
            "ownedLiteral" => "EnumerationLiteral",
            "ownedComment" => "Comment",
            "structuredNode" => "StructuredActivityNode",
            "partition" | "subpartition" => "ActivityPartition",
            _ => "",
        }
    }

    pub(super) fn texts(self, name: &str) -> impl Iterator<Item = &'a str> {
        let children = self.children_named(name).filter(|child| !child.is_reference());
        self.attribute(name).into_iter().chain(children.map(|child| child.0.text().unwrap_or_default()))
    }

    pub(super) fn text(self, name: &str) -> Option<&'a str> {
        self.texts(name).next()
    }

    pub(super) fn name(self) -> &'a str {
        self.text("name").unwrap_or_default()
    }

    pub(super) fn flag(self, name: &str) -> Option<bool> {
        self.text(name).map(|text| text.trim().eq_ignore_ascii_case("true") || text.trim() == "1")
    }

    pub(super) fn is(self, name: &str) -> bool {
        self.flag(name) == Some(true)
    }

    pub(super) fn references(self, name: &str) -> Vec<Reference<'a>> {
        let mut found = Vec::new();
        let mut push = |written: &'a str, path, range| {
            let (file, id) = written.rsplit_once('#').unwrap_or(("", written));
            found.push(Reference { file, id, path, range });
        };
        if let Some(attribute) = self.own(name) {
            // Eclipse may put the target's metaclass before a reference into another file.
            let ids = attribute.value().split_whitespace().filter(|word| !word.starts_with("uml:"));
            ids.for_each(|id| push(id, None, attribute.range().into()));
        }
        for child in self.children_named(name) {
            let path = child.extensions().find_map(|each| each.attribute("referentPath"));
            let written = child.attribute("href").or(child.xmi("idref")).or(child.attribute("idref")).or(child.id());
            if let Some(written) = written.or(child.0.text().map(str::trim)).filter(|text| !text.is_empty()) {
                push(written, path, child.range());
            }
        }
        found
    }

    /// The name if it has one, and else the tag: a whole start tag is often several hundred characters.
    pub(super) fn range(self) -> TextRange {
        match self.own("name").filter(|name| !name.value().is_empty()) {
            Some(name) => name.range().into(),
            None => {
                let start = self.0.range().start + 1;
                let rest = &self.0.document().input_text()[start..];
                (start..start + rest.find([' ', '\t', '\r', '\n', '>', '/']).unwrap_or(0)).into()
            }
        }
    }
}

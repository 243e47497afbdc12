//! What kind of name belongs at the cursor in SysML or KerML. The member that is being typed seldom parses, so the words
//! before the cursor decide, and the tree gives only the scope.

use pipeline_model::{ElementId, File, Model, Origin, references};
use pipeline_syntax::{Flags, Joint, Kind, RelationKind, Role, Segment, Word, WordKind};

use super::{ends_member, keywords};
use crate::mentions::{Target, mention_at};

/// The keywords after which a member refers to a feature. After most others, it declares a name.
const BEFORE_FEATURES: &str = "first then to from connect bind flow allocate perform exhibit assert assume require \
    satisfy verify include frame render event variant transition do entry exit references ::> crosses => chains \
    succession binding connector subset redefinition inverse disjoint typing";
const BEFORE_TYPES: &str =
    ": ~ @ @@ -> istype hastype as meta new all of accept conjugates unions intersects differences";
const BEFORE_VALUES: &str = "if else while until when at after not and or xor implies default send via assign terminate \
    filter by";

pub(super) struct Place {
    /// Where a first name is sought.
    pub(super) scope: ElementId,
    pub(super) origin: Origin,
    /// The path before the name, and what joins the name to it.
    pub(super) qualifier: Vec<Segment>,
    pub(super) joint: Joint,
    pub(super) wanted: Kind,
    /// The element whose head is being typed.
    pub(super) current: Option<ElementId>,
}

impl Place {
    /// None where no name is referred to. `start` is where the name begins.
    pub(super) fn after(model: &Model<'_>, file: File, words: &[Word], start: u32) -> Option<Self> {
        let text = file.text(model.db());
        let (before, qualifier, joint) = split_path(text, words);
        let (scope, current) = enclosing(model, file, before.last().copied());
        let place = |scope, wanted| Self {
            scope,
            origin: Origin::Expression(scope, wanted),
            qualifier: qualifier.clone(),
            joint,
            wanted,
            current,
        };
        let Some((element, &last)) = current.zip(before.last()) else {
            // A member may begin with a name if it is a result, or a value of metadata.
            let has_values = model.kind(scope).is_any(&[Kind::Function, Kind::Expression, Kind::MetadataFeature]);
            return (has_values || joint != Joint::Start).then(|| place(scope, Kind::Feature));
        };
        let spelling = |word: &Word| &text[word.range.bytes()];
        let lead = list_keyword(text, before).unwrap_or(spelling(&last));
        let previous = before.iter().nth_back(1).map_or("", spelling);
        let is_in = |list| keywords::is_in(list, lead);
        let kind = model.kind(element);
        Some(match lead {
            "." | ".?" => {
                let origin = Origin::Member {
                    of: operand(model, file, qualifier.first().map_or(start, |first| first.range.start))?,
                    scope,
                };
                Self { origin, ..place(scope, Kind::Feature) }
            }
            "import" | "expose" | "about" | "for" if kind != Kind::ForLoopActionUsage => place(scope, Kind::Element),
            ":>>" | "redefines" if kind.is(Kind::Feature) => {
                Self { origin: Origin::Relation(element, RelationKind::Redefines), ..place(scope, Kind::Feature) }
            }
            ":>" | "specializes" if kind.is(Kind::Classifier) => place(scope, Kind::Classifier),
            ":>" | "specializes" | "subsets" | ":>>" | "redefines" => place(scope, Kind::Feature),
            // The multiplicity of an end stands before its name.
            "]" | "of" if kind.is(Kind::Connector) && !kind.is(Kind::Flow) => place(scope, Kind::Feature),
            "of" | "~" if kind == Kind::Feature => place(scope, Kind::Feature),
            "#" => place(scope, Kind::Metaclass),
            "@" | "metadata" if kind.is(Kind::MetadataFeature) => place(scope, Kind::Metaclass),
            "by" if matches!(previous, "defined" | "typed") => place(scope, Kind::Classifier),
            _ if is_in(BEFORE_TYPES) => place(scope, Kind::Classifier),
            _ if is_in(BEFORE_FEATURES) => place(scope, Kind::Feature),
            "in" if kind == Kind::ForLoopActionUsage => place(element, Kind::Feature),
            _ if is_in(BEFORE_VALUES) || last.kind == WordKind::Symbol && !matches!(lead, ")" | "]") => {
                place(element, Kind::Feature)
            }
            _ if joint != Joint::Start => place(element, Kind::Feature),
            _ => return None,
        })
    }

    /// The same place, where any element will do.
    pub(super) fn relaxed(self) -> Option<Self> {
        let origin = Origin::Expression(self.scope, Kind::Element);
        (!matches!(self.origin, Origin::Member { .. })).then_some(Self { origin, wanted: Kind::Element, ..self })
    }
}

/// The words before a path that ends in `.` or `::`, its names, and that last joint.
fn split_path<'w>(text: &str, mut words: &'w [Word]) -> (&'w [Word], Vec<Segment>, Joint) {
    let (mut names, mut joints) = (Vec::new(), Vec::new());
    let mut first = Joint::Start;
    while let [rest @ .., word, joint] = words {
        match (word.kind, &text[joint.range.bytes()]) {
            (WordKind::Name(name), written @ ("." | "::")) => {
                names.push((name, word.range));
                joints.push(if written == "." { Joint::Dot } else { Joint::Scope });
            }
            (_, "::") if &text[word.range.bytes()] == "$" => first = Joint::Global,
            _ => break,
        }
        words = rest;
    }
    joints.push(first);
    let segments = names.into_iter().zip(&joints[1..]).map(|((name, range), &joint)| Segment { joint, name, range });
    (words, segments.rev().collect(), joints[0])
}

/// After `:> A, B,` it is the `:>` that says what comes next.
fn list_keyword<'t>(text: &'t str, words: &[Word]) -> Option<&'t str> {
    let spelling = |word: &Word| &text[word.range.bytes()];
    words.last().filter(|last| spelling(last) == ",")?;
    let is_listed = |word: &&Word| matches!(word.kind, WordKind::Name(_)) || matches!(spelling(word), "," | "." | "::");
    let keyword = spelling(words.iter().rev().find(|word| !is_listed(word))?);
    matches!(keyword, ":" | ":>" | ":>>" | "specializes" | "subsets" | "redefines" | "about").then_some(keyword)
}

/// The namespace that the cursor is in, given the word before it, and the element whose head that word belongs to.
fn enclosing(model: &Model<'_>, file: File, last: Option<Word>) -> (ElementId, Option<ElementId>) {
    let (root, text) = (ElementId::root(file.id(model.db())), file.text(model.db()));
    let Some(last) = last else { return (root, None) };
    let holders = model.tree(root.file).elements().filter(|(_, element)| element.range.contains(last.range));
    // An owner comes before its members, so of equal ranges the last is the innermost.
    let innermost = holders.max_by_key(|(_, element)| (element.range.start, u32::MAX - element.range.end));
    let element = innermost.map_or(root, |(node, _)| root.at(node));
    let owner = |element| model.owner(element).unwrap_or(root);
    let (syntax, written) = (model.syntax(element), &text[last.range.bytes()]);
    match written {
        "{" => (element, None),
        _ if ends_member(text, last) && syntax.range.end == last.range.end => (owner(element), None),
        _ if ends_member(text, last) => (element, None),
        // The word is in the body, in a result expression or in a member of which nothing was kept.
        _ if element == root || syntax.head_end < last.range.start && !syntax.flags.contains(Flags::BROKEN) => {
            (element, Some(element))
        }
        _ if syntax.role == Role::End => (owner(owner(element)), Some(owner(element))),
        _ => (owner(element), Some(element)),
    }
}

/// What the name at `start` is sought in, if it follows a dot and something that is no path, as in `f(x).y`.
fn operand(model: &Model<'_>, file: File, start: u32) -> Option<ElementId> {
    let questionable = &references(model.db(), file).questionable;
    let unresolved = questionable.iter().find(|each| each.path.first().range.start == start);
    match (unresolved.map(|each| each.origin), mention_at(model.db(), file, start).map(|mention| mention.member)) {
        (Some(Origin::Member { of, .. }), _) => Some(of),
        (_, Some(Target::Element(member))) => model.owner(member),
        _ => None,
    }
}

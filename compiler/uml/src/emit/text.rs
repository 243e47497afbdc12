//! SysML text as a tree of lines and blocks, and the quoting that keeps a user's words from becoming code.

use std::ops::Range;

use crate::model::{Bounds, Id};

const WIDTH: usize = 110;

#[derive(Clone, Debug, Default)]
pub(super) struct Item {
    head: String,
    /// `None` for a line that is complete as it is.
    body: Option<Vec<Item>>,
    otherwise: Option<Vec<Item>>,
    tail: String,
    /// The UML node that it stands for.
    origin: Option<Id>,
}

pub(super) fn line(text: impl Into<String>) -> Item {
    Item { head: text.into(), ..Item::default() }
}

/// A declaration, which ends in `;` if it has no members.
pub(super) fn declaration(head: impl Into<String>, members: Vec<Item>) -> Item {
    let head = head.into();
    if members.is_empty() { line(head + ";") } else { Item { head, body: Some(members), ..Item::default() } }
}

/// A loop or branch, whose statements run in order.
pub(super) fn block(head: impl Into<String>, statements: Vec<Item>) -> Item {
    Item { head: head.into(), body: Some(chain(statements)), ..Item::default() }
}

/// `head value;`, on two lines if one would be long.
pub(super) fn valued(head: String, value: &str) -> Item {
    let is_long = head.len() + value.find('\n').unwrap_or(value.len()) > WIDTH - 20 && value.len() > 30;
    line(if is_long { format!("{head}\n    {};", value.replace('\n', "\n    ")) } else { format!("{head} {value};") })
}

pub(super) fn assign(target: &str, value: impl AsRef<str>) -> Item {
    valued(format!("assign {target} :="), value.as_ref())
}

pub(super) fn append(target: &str, value: &str) -> Item {
    assign(target, format!("({target}, {value})"))
}

pub(super) fn chain(statements: Vec<Item>) -> Vec<Item> {
    statements.into_iter().enumerate().map(|(index, each)| if index == 0 { each } else { each.after() }).collect()
}

/// Each line of a comment is kept.
pub(super) fn comment(keyword: &str, text: &str) -> Item {
    let text =
        text.replace("*/", "* /").replace("\r\n", "\n").replace(|each: char| each.is_control() && each != '\n', " ");
    let lines: Vec<&str> = text.lines().map(str::trim_end).collect();
    match lines[..] {
        [only] => line(format!("{keyword}/* {only} */")),
        _ => line(format!(
            "{keyword}/*\n{} */",
            lines.iter().map(|each| format!(" * {each}").trim_end().to_owned() + "\n").collect::<String>()
        )),
    }
}

pub(super) fn documentation(comments: &[String]) -> Vec<Item> {
    comments.iter().map(|text| comment("doc ", text)).collect()
}

impl Item {
    pub(super) fn has_members(&self) -> bool {
        self.body.is_some()
    }

    pub(super) fn after(self) -> Self {
        Self { head: format!("then {}", self.head), ..self }
    }

    pub(super) fn or_else(self, statements: Vec<Item>) -> Self {
        Self { otherwise: (!statements.is_empty()).then(|| chain(statements)), ..self }
    }

    pub(super) fn until(self, condition: &str) -> Self {
        Self { tail: format!(" until {condition};"), ..self }
    }

    pub(super) fn standing_for(self, origin: &Id) -> Self {
        Self { origin: Some(origin.clone()), ..self }
    }

    pub(super) fn print(&self, depth: usize, text: &mut String, origins: &mut Vec<(Id, Range<usize>)>) {
        let indent = "    ".repeat(depth);
        if !self.head.is_empty() {
            text.push_str(&indent);
        }
        self.write(depth, text, origins);
        text.push('\n');
    }

    fn write(&self, depth: usize, text: &mut String, origins: &mut Vec<(Id, Range<usize>)>) {
        let (indent, start) = ("    ".repeat(depth), text.len());
        text.push_str(&self.head.replace('\n', &format!("\n{indent}")));
        for (opening, items) in [(" {", &self.body), (" else {", &self.otherwise)] {
            let Some(items) = items else { continue };
            if let ([only], " else {") = (&items[..], opening)
                && only.head.starts_with("if ")
            {
                text.push_str(" else ");
                only.write(depth, text, origins);
                continue;
            }
            text.push_str(opening);
            let column = text.len() - text.rfind('\n').map_or(0, |at| at + 1);
            let fits = |only: &Item| {
                only.body.is_none()
                    && only.origin.is_none()
                    && !only.head.contains('\n')
                    && column + only.head.len() < WIDTH
            };
            match &items[..] {
                [] => text.push_str(" }"),
                [only] if fits(only) && self.otherwise.is_none() => text.push_str(&format!(" {} }}", only.head)),
                _ => {
                    text.push('\n');
                    items.iter().for_each(|item| item.print(depth + 1, text, origins));
                    text.push_str(&format!("{indent}}}"));
                }
            }
        }
        text.push_str(&self.tail);
        origins.extend(self.origin.clone().map(|origin| (origin, start..text.len())));
    }
}

/// The groups that are not empty, with a blank line between them.
pub(super) fn paragraphs(groups: impl IntoIterator<Item = Vec<Item>>) -> Vec<Item> {
    groups.into_iter().filter(|group| !group.is_empty()).collect::<Vec<_>>().join(&line(""))
}

pub(super) fn sequence(values: &[String]) -> String {
    if let [only] = values { only.clone() } else { format!("({})", values.join(", ")) }
}

/// The multiplicity of something that holds values for a while, in the order in which they came.
pub(super) fn room(bounds: Bounds) -> &'static str {
    match bounds {
        Bounds::ONE => "",
        _ if bounds.is_many() => "[0..*] ordered nonunique",
        _ => "[0..1]",
    }
}

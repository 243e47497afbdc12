//! The keywords that may follow the word before the cursor. Where that word does not tell, all are offered.

use pipeline_gamma::navigation as gamma;
use pipeline_syntax::{Kind, Language, keywords};

/// Only a new name follows these.
const NAMING: &str = "def package alias namespace";
const GAMMA_NAMING: &str = "package interface statechart port var timeout region state case trace event";
/// A usage of one of these kinds has no clauses of its own.
const PLAIN_KINDS: &str = "part item attribute port occurrence enum calc constraint requirement concern view viewpoint";
const OPERANDS: &str = "true false null not if new all";

/// `wanted` is the kind of element that a name there would refer to.
pub(super) fn of_sysml(language: Language, last: &str, starts_member: bool, wanted: Option<Kind>) -> Vec<&'static str> {
    let follows_symbol = !starts_member && !last.ends_with(|end: char| end.is_alphanumeric() || "_')]".contains(end));
    match wanted {
        None if is_in(NAMING, last) => Vec::new(),
        None if is_in(PLAIN_KINDS, last) && language == Language::SysML => {
            listed("def defined redefines references subsets")
        }
        Some(Kind::Feature) if follows_symbol && !last.starts_with(":>") && last != "::>" => listed(OPERANDS),
        Some(_) if follows_symbol => Vec::new(),
        _ => keywords(language).collect(),
    }
}

pub(super) fn of_gamma(last: &str, refers: bool) -> Vec<&'static str> {
    listed(match last {
        "{" if refers => "AG EF",
        _ if refers && is_in("[ ( := ! * / + - < <= > >= == != && || and or not AG EF", last) => {
            "isActive true false not"
        }
        _ if refers || is_in(GAMMA_NAMING, last) => "",
        ":" => "Integer Boolean provides requires",
        _ => gamma::KEYWORDS,
    })
}

fn listed(list: &'static str) -> Vec<&'static str> {
    list.split_whitespace().collect()
}

pub(super) fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

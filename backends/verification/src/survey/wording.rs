//! Flaws as diagnostics. One that several instances of a definition share is told once.

use foldhash::HashMap;
use pipeline_diagnostics::{Code, Diagnostic, Span, codes};
use pipeline_steps::{Outline, PartIndex, PortKind, State, StateIndex, segment};

use super::Flaw;

/// How many names, or further places, one diagnostic shows.
const MOST_SHOWN: usize = 4;

pub struct Wording<'a> {
    pub outline: &'a Outline,
    pub span_of: &'a dyn Fn(&State) -> Span,
    /// Whether the user has turned a code off at a place.
    pub is_allowed: &'a dyn Fn(Code, Span) -> bool,
}

impl Wording<'_> {
    /// In the order of the text, each with the position of the first flaw that it tells of.
    pub fn diagnostics<'f>(&self, flaws: impl IntoIterator<Item = &'f Flaw>) -> Vec<(usize, Diagnostic)> {
        let mut shared = HashMap::<_, (usize, Diagnostic, Vec<PartIndex>)>::default();
        for (position, flaw) in flaws.into_iter().enumerate() {
            let (finding, part) = self.tell(flaw);
            if !(self.is_allowed)(finding.code, finding.span()) {
                let key = (finding.code, finding.span(), finding.message.clone());
                shared.entry(key).or_insert((position, finding, Vec::new())).2.extend(part);
            }
        }
        let place = |(position, mut finding, parts): (usize, Diagnostic, Vec<PartIndex>)| {
            let paths: Vec<_> = parts.iter().filter_map(|part| self.outline[*part].path.strip_prefix('.')).collect();
            if paths.len() == parts.len() && !paths.is_empty() {
                finding.message += &format!(" in {}", listed(&paths));
            }
            (position, finding)
        };
        let mut findings: Vec<_> = shared.into_values().map(place).collect();
        findings.sort_by_key(|(position, finding)| (finding.span(), *position));
        findings
    }

    /// Without the name of its part, if it lies in one.
    fn tell(&self, flaw: &Flaw) -> (Diagnostic, Option<PartIndex>) {
        let outline = self.outline;
        match flaw {
            Flaw::NeverActive(index) => {
                let message = format!("`{}` is never active", self.within_part(*index));
                let mut finding = Diagnostic::new(codes::NEVER_ACTIVE, self.span(*index), message);
                let leaving = outline.transitions.iter().filter(|transition| transition.source == *index);
                for transition in leaving.take(MOST_SHOWN) {
                    finding = finding.with_related(transition.span, "so this never fires");
                }
                (finding.with_label("no run enters this"), Some(outline[*index].part))
            }
            Flaw::NeverFires(index) => {
                let transition = &outline[*index];
                let (source, target) = (&outline[transition.source], transition.target.map(|it| &outline[it].name));
                let (from, to) = (segment(&source.name), segment(target.map_or("done", String::as_str)));
                let message = format!("the transition from `{from}` to `{to}` never fires");
                let label = "its source is reached, but it is never enabled there, or another always comes first";
                (Diagnostic::new(codes::NEVER_FIRES, transition.span, message).with_label(label), Some(source.part))
            }
            Flaw::AlwaysLost(index) => {
                let (send, port) = (&outline[*index], &outline[outline[*index].port]);
                let route = match port.kind {
                    _ if port.names.is_empty() => String::new(),
                    PortKind::Declared => format!(" via `{}`", port.names.join(".")),
                    PortKind::Inbox | PortKind::Outbox => format!(" to `{}`", port.names.join(".")),
                };
                let message = format!("the `{}` sent{route} is always lost", outline[send.item].simple_name());
                let label = "no transition ever accepts what this sends, and it never leaves the subject";
                (Diagnostic::new(codes::ALWAYS_LOST, send.span, message).with_label(label), Some(port.part))
            }
            Flaw::NeverLeft(states) => {
                let mut states = states.clone();
                states.sort_by_key(|state| (self.is_allowed)(codes::NEVER_LEFT, self.span(*state)));
                let paths: Vec<_> = states.iter().map(|state| outline[*state].path.trim_start_matches('.')).collect();
                let message = format!("a run can get stuck for good in {}", listed(&paths));
                let mut finding = Diagnostic::new(codes::NEVER_LEFT, self.span(states[0]), message);
                for span in states[1..].iter().take(MOST_SHOWN - 1).map(|state| self.span(*state)) {
                    finding =
                        if span == finding.span() { finding } else { finding.with_related(span, "and so does this") };
                }
                let help = "if the state is meant to be final, write `// allow: never-left` on its line";
                (finding.with_label("this stays active, whatever the environment does").with_help(help), None)
            }
        }
    }

    fn span(&self, state: StateIndex) -> Span {
        (self.span_of)(&self.outline[state])
    }

    fn within_part(&self, state: StateIndex) -> &str {
        let state = &self.outline[state];
        state.path.strip_prefix(&self.outline[state.part].path).unwrap_or(&state.path).trim_start_matches('.')
    }
}

fn listed(names: &[&str]) -> String {
    let mut shown: Vec<_> = names.iter().take(MOST_SHOWN).map(|name| format!("`{name}`")).collect();
    shown.extend((names.len() > MOST_SHOWN).then(|| format!("{} more", names.len() - MOST_SHOWN)));
    let last = shown.pop().unwrap_or_default();
    if shown.is_empty() { last } else { format!("{} and {last}", shown.join(", ")) }
}

//! `--set`, `--send` and `--observe`. Their names are sought as if they were written in the entry.

use pipeline_diagnostics::{FileId, nearest_spelling};
use pipeline_ir::*;
use pipeline_model::{Access, ElementId, Scope};
use pipeline_syntax::{Expr, Kind, Name, Path, Role, Slot as Operand};

use crate::Request;
use crate::context::{Input, InstanceId, InstanceKind, Lowering};
use crate::names::{Meaning, Mention};

/// The positions in a text that are outside quotes and brackets.
fn outermost(text: &str) -> impl Iterator<Item = usize> {
    let (mut depth, mut quote, mut is_escaped) = (0, None, false);
    let is_outermost = move |&(_, character): &(usize, char)| {
        match (quote, character) {
            _ if std::mem::take(&mut is_escaped) => {}
            (Some(_), '\\') => is_escaped = true,
            (Some(open), _) => quote = Some(open).filter(|&open| open != character),
            (None, '\'' | '"') => quote = Some(character),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth -= 1,
            (None, _) => return depth == 0,
        }
        false
    };
    text.char_indices().filter(is_outermost).map(|it| it.0)
}

/// The names of a path that is written with `.` or `::`, with or without quotes.
pub(crate) fn segments(text: &str) -> Vec<String> {
    let cuts = outermost(text).filter(|&at| text[at..].starts_with(['.', ':'])).chain([text.len()]);
    let mut start = 0;
    let names =
        cuts.map(|end| text[std::mem::replace(&mut start, end + 1)..end].trim()).filter(|name| !name.is_empty());
    let unquoted = |name: &str| {
        let is_quoted = name.strip_prefix('\'').is_some_and(|it| it.ends_with('\''));
        if is_quoted { pipeline_syntax::unescaped(name).0 } else { name.to_owned() }
    };
    names.map(unquoted).collect()
}

impl<'db> Lowering<'_, 'db> {
    /// Gives what is observed, or what is wrong with the request.
    pub(crate) fn apply(&mut self, request: &Request, entry: InstanceId) -> Result<Vec<Observed>, String> {
        for text in &request.set {
            self.set(entry, text).map_err(|reason| format!("cannot set `{text}`: {reason}"))?;
        }
        for text in &request.send {
            self.add_stimulus(entry, text).map_err(|reason| format!("cannot send `{text}`: {reason}"))?;
        }
        if request.observe.is_empty() {
            let own = self.attributes(entry, "", false);
            return Ok(if own.is_empty() { self.attributes(self.performer(entry), "", true) } else { own });
        }
        let mut observed: Vec<Observed> = Vec::new();
        for name in &request.observe {
            if observed.iter().all(|it| it.name != *name) {
                observed
                    .push(self.observe(entry, name).map_err(|reason| format!("cannot observe `{name}`: {reason}"))?);
            }
        }
        Ok(observed)
    }

    /// With `deeply`, those of sub-parts and behaviours too: for an entry that has none of its own.
    fn attributes(&mut self, instance: InstanceId, prefix: &str, deeply: bool) -> Vec<Observed> {
        let mut observed = Vec::new();
        for slot in self.own_slots(instance) {
            let (feature, Slot { site, many, .. }) = (self.origins[slot].feature, self.program.slots[slot].clone());
            let is_attribute =
                !self.model.kind(feature).is(Kind::OccurrenceUsage) || !deeply && !self.direction(feature).is_empty();
            if is_attribute && !self.name(feature).is_empty() {
                let at = Mention::new(Some(instance), site);
                let meant = self.step(at, Meaning::Instances(vec![instance]), feature);
                let slot = if let Ok(Meaning::Slot(meant)) = meant { meant } else { slot };
                observed.push(Observed {
                    name: format!("{prefix}{}", self.name(feature)),
                    value: Expression::slot(site, slot),
                    many,
                });
            }
        }
        if deeply && self.instances[instance].kind == InstanceKind::Structure {
            for child in self.children(instance).collect::<Vec<_>>() {
                if !self.model.kind(self.instances[child].element).is(Kind::PortUsage) {
                    observed.extend(self.attributes(
                        child,
                        &format!("{prefix}{}.", self.sources.name(self.instances[child].site)),
                        true,
                    ));
                }
            }
        }
        observed
    }

    /// Follows a dotted path from the entry, or else from what is around it.
    fn follow(&mut self, entry: InstanceId, text: &str) -> Result<Meaning, String> {
        let at = Mention::new(Some(entry), self.instances[entry].site);
        let (mut meaning, mut element) = (None, self.entry);
        for name in segments(text) {
            let (name, position) = match name.strip_suffix(']').and_then(|it| it.rsplit_once('[')) {
                Some((name, position)) => (name.to_owned(), position.trim().parse::<usize>().ok()),
                None => (name, None),
            };
            if let Some(Meaning::Instances(instances)) = &meaning {
                let mut elements = instances.iter().map(|&it| self.instances[it].element);
                element = elements.next().filter(|&first| elements.all(|it| it == first)).unwrap_or(element);
            }
            let found = if meaning.is_none() {
                self.seen_from_entry(Name::new(&name))
            } else {
                self.model.member(element, Name::new(&name))
            };
            let Some(found) = found.filter(|&it| {
                !self.model.is_library(it) && (self.model.kind(it).is(Kind::Feature) || it == self.entry)
            }) else {
                let features = self.features(element);
                let near = nearest_spelling(&name, features.iter().map(|&it| self.name(it)));
                return Err(format!(
                    "{} has no feature `{name}`{}",
                    self.describe(element),
                    near.map(|it| format!("; did you mean `{it}`?")).unwrap_or_default()
                ));
            };
            let next = match meaning {
                None => self.resolve_chain(at, &[found]),
                Some(meaning) => self.step(at, meaning, found),
            };
            meaning = Some(match (next.map_err(|refusal| refusal.message)?, position) {
                (Meaning::Instances(all), Some(position)) => Meaning::Instances(vec![
                    *all.get(position.wrapping_sub(1)).ok_or_else(|| format!("there are {} of `{name}`", all.len()))?,
                ]),
                (_, Some(_)) => return Err(format!("`{name}` is not a row of parts")),
                (next, None) => next,
            });
            element = found;
        }
        meaning.ok_or_else(|| "the name is empty".to_owned())
    }

    fn observe(&mut self, entry: InstanceId, name: &str) -> Result<Observed, String> {
        let site = self.instances[entry].site;
        let meaning = self.follow(entry, name).or_else(|reason| {
            let is_payload = |origin: &&crate::context::SlotOrigin| {
                self.role(origin.feature) == Role::Payload && self.name(origin.feature) == name
            };
            let payload = self.origins.values().find(is_payload).ok_or(reason)?.feature;
            let last = self.add_hidden_slot(payload, None);
            self.program.slots[last].many = false;
            self.last_payloads.push((name.to_owned(), last));
            Ok::<_, String>(Meaning::Slot(last))
        })?;
        let many = matches!(meaning, Meaning::Slot(slot) if self.program.slots[slot].many);
        let value = self.value_of(Mention::new(Some(entry), site), meaning).map_err(|refusal| refusal.message)?;
        Ok(Observed { name: name.to_owned(), value, many })
    }

    fn set(&mut self, entry: InstanceId, text: &str) -> Result<(), String> {
        let equals = outermost(text).find(|&at| text[at..].starts_with('=')).ok_or("write it as NAME=EXPR")?;
        let name = text[..equals].trim_end_matches(':');
        // So that a reference is not taken for the part that it was bound to.
        let own = segments(name).last().and_then(|last| self.seen_from_entry(Name::new(last)));
        self.assigned_features.extend(own);
        let Meaning::Slot(slot) = self.follow(entry, name)? else {
            return Err("that is not an attribute or a parameter".to_owned());
        };
        let (file, expr) = self.parse(&text[equals + 1..])?;
        self.expected = Some(self.origins[slot].feature);
        let value = self.expression(Some(entry), file, expr).map_err(|refusal| refusal.message)?;
        self.check_given(self.origins[slot].feature, &value)?;
        self.inputs.insert(slot, Input::Value(value));
        Ok(())
    }

    fn add_stimulus(&mut self, entry: InstanceId, text: &str) -> Result<(), String> {
        let is_keyword = |at: usize| {
            let word = text[at..].split(|it: char| !it.is_alphanumeric() && it != '_').next();
            text[..at].ends_with(char::is_whitespace) && matches!(word, Some("to" | "via" | "at"))
        };
        let cuts: Vec<_> = outermost(text).filter(|&at| is_keyword(at)).chain([text.len()]).collect();
        let (file, expr) = self.parse(&text[..cuts[0]])?;
        let payload = self.payload(Some(entry), file, expr).map_err(|refusal| refusal.message)?;
        let (mut path, mut at) = (Vec::new(), None);
        for clause in cuts.windows(2).map(|pair| &text[pair[0]..pair[1]]) {
            if let Some(time) = clause.strip_prefix("at") {
                let (file, expr) = self.parse(time)?;
                let time = self.expression(Some(entry), file, expr).map_err(|refusal| refusal.message)?;
                if time.as_constant().is_some_and(|it| it.as_seconds().is_none_or(|seconds| seconds < 0.0)) {
                    return Err("`at` needs a time that is not negative, such as `5 [s]`".to_owned());
                }
                at = Some(time);
            } else if let Some(part) = clause.strip_prefix("to") {
                path.insert(0, part.trim());
            } else {
                path.push(clause["via".len()..].trim());
            }
        }
        let receiver = match self.follow(entry, &path.join(".")) {
            _ if path.is_empty() => entry,
            Ok(Meaning::Instances(instances)) if instances.len() == 1 => instances[0],
            Ok(_) => return Err(format!("`{}` is not one part or port", path.join("."))),
            Err(reason) => return Err(reason),
        };
        let to = self.object(self.performer(receiver));
        self.program.stimuli.push(Stimulus { payload, to, at });
        Ok(())
    }

    fn parse(&mut self, text: &str) -> Result<(FileId, &'db Expr), String> {
        let db = self.model.db();
        let file = db.scratch_file(
            std::path::Path::new("command line.sysml"),
            &format!("attribute given = {}\n;", text.trim()),
            Scope::Isolated,
        );
        let (parse, id) = (pipeline_model::parse(db, file), file.id(db));
        if let Some(error) = parse.diagnostics.iter().find(|it| it.is_error()) {
            return Err(error.message.clone());
        }
        self.request_files.push(id);
        let value = if let [_, given] = &parse.tree.declarations[..] { given.operand(Operand::Value) } else { None };
        Ok((id, value.ok_or("that is not one expression")?))
    }

    fn seen_from_entry(&self, name: Name) -> Option<ElementId> {
        let model = self.model;
        let in_scope = model
            .scopes(self.entry)
            .find_map(|scope| model.member(scope, name).or_else(|| model.visible_member(scope, name, Access::All)));
        in_scope.or_else(|| model.find(self.entry.file, &[name]))
    }

    /// Beyond what the entry sees, a name may be a signal that it accepts, a literal of the feature being set, or a unit.
    pub(crate) fn requested_chain(&self, path: &Path) -> Option<Vec<ElementId>> {
        let (model, first) = (self.model, path.first().name);
        let literal = || model.types(self.expected?).into_iter().find_map(|ty| model.member(ty, first));
        let known = || {
            let payloads = self
                .instances
                .values()
                .flat_map(|it| it.features.iter().flat_map(|&feature| model.members_in_role(feature, Role::Payload)));
            let accepted = payloads.flat_map(|payload| model.types(payload));
            accepted.chain(self.class_elements.iter().copied()).find(|&it| model.declaration(it).is_named(first))
        };
        let unit = || model.member(model.standard("SI")?, first);
        let mut current = self.seen_from_entry(first).or_else(literal).or_else(known).or_else(unit)?;
        let mut chain = Vec::new();
        for (position, step) in path.steps().enumerate() {
            current = step[usize::from(position == 0)..]
                .iter()
                .try_fold(current, |outer, segment| model.member(outer, segment.name))?;
            chain.push(current);
        }
        Some(chain)
    }
}

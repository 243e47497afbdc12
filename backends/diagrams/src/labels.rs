//! The words for triggers, guards and statements. Expressions are quoted as their author wrote them.

use pipeline_diagnostics::Span;
use pipeline_ir::*;

/// A program with its side tables.
#[derive(Clone, Copy)]
pub struct Model<'a> {
    pub program: &'a Program,
    pub sources: &'a Sources,
    /// What is written at a span.
    pub text: &'a dyn Fn(Span) -> &'a str,
}

impl<'a> Model<'a> {
    pub(crate) fn name(&self, site: Site) -> &'a str {
        self.sources.name(site)
    }

    pub(crate) fn slot(&self, slot: SlotId) -> &'a str {
        self.name(self.program.slots[slot].site)
    }

    pub(crate) fn expression(&self, expression: &Expression) -> String {
        on_one_line((self.text)(self.sources.span(expression.site)))
    }

    pub(crate) fn guard(&self, condition: &Expression) -> String {
        format!("[{}]", self.expression(condition))
    }

    pub(crate) fn weight(&self, weight: Option<&Expression>) -> Option<String> {
        weight.map(|weight| format!("p = {}", self.expression(weight)))
    }

    pub(crate) fn transition(&self, transition: &Transition) -> Vec<String> {
        let effect = transition.effect.map(|effect| self.action(effect)).unwrap_or_default();
        let effect = effect.into_iter().enumerate().map(|(index, it)| if index == 0 { format!("/ {it}") } else { it });
        let trigger = transition.trigger.as_ref().map(|trigger| self.trigger(trigger));
        let guard = transition.guard.as_ref().map(|guard| self.guard(guard));
        trigger.into_iter().chain(guard).chain(self.weight(transition.weight.as_ref())).chain(effect).collect()
    }

    fn trigger(&self, trigger: &Trigger) -> String {
        match trigger {
            Trigger::Signal { ty, via, payload } => {
                let ty = match ty {
                    Type::Class(class) => self.name(self.program.classes[*class].site).to_owned(),
                    Type::Any => "anything".to_owned(),
                    scalar => format!("{scalar:?}"),
                };
                let payload = payload.map(|slot| format!("{} : ", self.slot(slot))).unwrap_or_default();
                format!("{payload}{ty}{}", self.via(*via))
            }
            Trigger::After(time) => format!("after {}", self.expression(time)),
            Trigger::At(time) => format!("at {}", self.expression(time)),
            Trigger::When(condition) => format!("when {}", self.expression(condition)),
            Trigger::Timeout(slot) => format!("timeout {}", self.slot(*slot)),
        }
    }

    fn via(&self, port: Option<ObjectId>) -> String {
        port.map(|port| format!(" via {}", self.port(port))).unwrap_or_default()
    }

    /// With the ports that it is in.
    pub(crate) fn port(&self, port: ObjectId) -> String {
        let objects = &self.program.objects;
        let ports = self.program.owners(port).take_while(|&it| it == port || objects[it].is_port());
        let mut names: Vec<_> = ports.map(|port| self.name(objects[port].site)).collect();
        names.reverse();
        names.join(".")
    }

    /// An action in brief: its statements if they are in a fixed order, and otherwise its name.
    pub(crate) fn action(&self, action: ActionId) -> Vec<String> {
        let Action { site, body, .. } = &self.program.actions[action];
        let statements = match body {
            Body::Sequence(statements) => self.statements(statements),
            Body::Graph(graph) => match graph.as_chain() {
                Some(chain) => chain.iter().flat_map(|node| self.statements(&node.body)).collect(),
                None => vec!["…".to_owned()],
            },
        };
        match self.name(*site) {
            "" => statements,
            name if statements.is_empty() => vec![name.to_owned()],
            name => vec![format!("{name} {{ {} }}", statements.join("; "))],
        }
    }

    pub(crate) fn statements(&self, statements: &[Statement]) -> Vec<String> {
        statements.iter().flat_map(|statement| self.statement(statement)).collect()
    }

    fn statement(&self, Statement { site, kind }: &Statement) -> Vec<String> {
        let block = |statements: &[Statement]| format!("{{ {} }}", self.statements(statements).join("; "));
        vec![match kind {
            // The lowering's own copy of a payload has no place of its own in the text.
            StatementKind::Assign(_, Expression { site: copied, kind: ExpressionKind::Slot(_) }) if copied == site => {
                return Vec::new();
            }
            StatementKind::Assign(place, value) => {
                format!("{} := {}", self.place(place, *site), self.expression(value))
            }
            StatementKind::Send { payload, via, to } => {
                let to = to.as_ref().filter(|to| to.site != *site).map(|to| format!(" to {}", self.expression(to)));
                format!("send {}{}{}", self.payload(payload, *site), self.via(*via), to.unwrap_or_default())
            }
            StatementKind::Accept { trigger, .. } => format!("accept {}", self.trigger(trigger)),
            StatementKind::If(condition, then, otherwise) => {
                let otherwise =
                    if otherwise.is_empty() { String::new() } else { format!(" else {}", block(otherwise)) };
                format!("if {} {}{otherwise}", self.expression(condition), block(then))
            }
            StatementKind::Loop { body, .. } | StatementKind::For { body, .. } => {
                format!("{} {}", self.repetition(kind), block(body))
            }
            StatementKind::Perform(action) => return self.action(*action),
            StatementKind::Call(call) => format!("perform {}", self.name(self.program.actions[call.action].site)),
            StatementKind::Start(_, behaviour) => format!("start {}", self.name(self.program.features[*behaviour])),
            StatementKind::Terminate(action) => format!("terminate {}", self.name(self.program.actions[*action].site)),
            StatementKind::TerminateObject(object) => match object.as_constant() {
                Some(&Value::Object(object)) => format!("terminate {}", self.name(self.program.objects[object].site)),
                _ => format!("terminate {}", self.expression(object)),
            },
        }]
    }

    /// The head of a loop.
    pub(crate) fn repetition(&self, kind: &StatementKind) -> String {
        match kind {
            StatementKind::For { variable, over, .. } => {
                format!("for {} in {}", self.slot(*variable), self.expression(over))
            }
            StatementKind::Loop { while_, until, .. } => {
                let head = while_.as_ref().map_or("loop".to_owned(), |it| format!("while {}", self.expression(it)));
                head + &until.as_ref().map(|it| format!(" until {}", self.expression(it))).unwrap_or_default()
            }
            _ => String::new(),
        }
    }

    fn payload(&self, payload: &Expression, statement: Site) -> String {
        match &payload.kind {
            ExpressionKind::New(class, arguments) => {
                let argument = |(feature, value): &(FeatureId, Expression)| {
                    format!("{} = {}", self.name(self.program.features[*feature]), self.expression(value))
                };
                let arguments: Vec<_> = arguments.iter().map(argument).collect();
                let arguments =
                    if arguments.is_empty() { String::new() } else { format!("({})", arguments.join(", ")) };
                format!("{}{arguments}", self.name(self.program.classes[*class].site))
            }
            ExpressionKind::Slot(slot) if payload.site == statement => self.slot(*slot).to_owned(),
            _ => self.expression(payload),
        }
    }

    /// With as much of its path as does not also lead to the statement.
    fn place(&self, place: &Place, statement: Site) -> String {
        let (mut names, here) = (self.sources.path(self.program.slots[place.slot].site), self.sources.path(statement));
        let shared = names.iter().zip(&here).take_while(|(left, right)| left == right).count();
        let owners = names.len().saturating_sub(1);
        names.drain(..if here.is_empty() { owners } else { shared.min(owners) });
        names.extend(place.path.iter().map(|feature| self.name(self.program.features[*feature])));
        names.join(".")
    }
}

/// Without comments, which on one line would swallow what follows them.
fn on_one_line(written: &str) -> String {
    let (mut result, mut rest) = (String::new(), written);
    while let Some(first) = rest.chars().next() {
        let through = |end: &str| rest.find(end).map_or(rest.len(), |at| at + end.len());
        let (length, is_blank) = match first {
            '/' if rest.starts_with("/*") || rest.starts_with("//*") => (through("*/"), true),
            '/' if rest.starts_with("//") => (rest.find(['\n', '\r']).unwrap_or(rest.len()), true),
            '"' | '\'' => {
                let mut is_escaped = false;
                let end = rest[1..].find(|character| {
                    let ends = !is_escaped && character == first;
                    is_escaped = !is_escaped && character == '\\';
                    ends
                });
                (end.map_or(rest.len(), |end| end + 2), false)
            }
            _ => (first.len_utf8(), first.is_whitespace()),
        };
        if !is_blank {
            result += &rest[..length];
        } else if !result.ends_with(' ') {
            result.push(' ');
        }
        rest = &rest[length..];
    }
    result.trim().to_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn comments_go_but_strings_stay() {
        let written = "a > 1 // low\r\n\tand /* or */ b == \"x\\\" // y\" //* z\n */";
        assert_eq!(super::on_one_line(written), "a > 1 and b == \"x\\\" // y\"");
    }
}

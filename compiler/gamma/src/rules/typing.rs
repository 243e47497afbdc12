//! The types of expressions. There are two, and no conversions.

use pipeline_diagnostics::{TextRange, codes};

use super::Checker;
use crate::ast::{Case, Component, Expression, ExpressionKind, Operator, Path, Prefix, Region, Type};
use crate::names::Element;

/// Where an expression stands, which decides what its paths start with.
#[derive(Clone, Copy)]
pub(super) enum Place<'p, 'a> {
    Chart(&'a Component, &'p [&'a Region]),
    Case(&'a Case),
}

impl<'a> Checker<'_, 'a> {
    pub(super) fn typed(&mut self, place: Place<'_, 'a>, expression: &Expression, wanted: Type, user: &str) {
        if let Some(found) = self.type_of(place, expression) {
            self.same_type(expression.range, found, wanted, user);
        }
    }

    pub(super) fn same_type(&mut self, range: TextRange, found: Type, wanted: Type, user: &str) {
        if found != wanted {
            self.mismatch(range, format!("{user} needs {}, but this is {}", described(wanted), described(found)));
        }
    }

    fn mismatch(&mut self, range: TextRange, message: String) {
        self.report(self.finding(codes::TYPE_MISMATCH, range, message));
    }

    /// None if a name in it is unresolved.
    pub(super) fn type_of(&mut self, place: Place<'_, 'a>, expression: &Expression) -> Option<Type> {
        match &expression.kind {
            ExpressionKind::Literal(literal) => Some(literal.type_),
            ExpressionKind::Parentheses(inner) => self.type_of(place, inner),
            ExpressionKind::Path(path) => match self.path(place, path, true)? {
                Element::Variable(variable) => Some(variable.type_),
                other => {
                    let hint = if matches!(other, Element::State(_)) { ": test it with `isActive`" } else { "" };
                    self.mismatch(
                        path.range(),
                        format!("the {} `{}` is not a variable{hint}", other.kind(), path.dotted()),
                    );
                    None
                }
            },
            ExpressionKind::IsActive(path) => {
                if let Some(other) = self.path(place, path, false).filter(|found| !matches!(found, Element::State(_))) {
                    self.mismatch(
                        path.range(),
                        format!("`isActive` needs a state, not the {} `{}`", other.kind(), path.dotted()),
                    );
                }
                Some(Type::Boolean)
            }
            ExpressionKind::Prefix(prefix, operand) => {
                let (type_, user) =
                    if *prefix == Prefix::Not { (Type::Boolean, "`not`") } else { (Type::Integer, "a sign") };
                let found = self.type_of(place, operand)?;
                self.same_type(operand.range, found, type_, user);
                (found == type_).then_some(type_)
            }
            ExpressionKind::Temporal(_, condition) => {
                let keyword = TextRange::new(expression.range.start, expression.range.start + 2);
                let message = "`AG` and `EF` may stand only at the start of a property";
                self.report(self.finding(codes::INVALID_PROPERTY, keyword, message));
                self.typed(place, condition, Type::Boolean, "a property");
                Some(Type::Boolean)
            }
            ExpressionKind::Binary(operator, left, right) => Some(self.binary(place, *operator, left, right)),
        }
    }

    fn binary(&mut self, place: Place<'_, 'a>, operator: Operator, left: &Expression, right: &Expression) -> Type {
        let (operands, result, user) = match operator {
            Operator::Equal | Operator::NotEqual => {
                if let (Some(first), Some(second)) = (self.type_of(place, left), self.type_of(place, right)) {
                    self.same_type(right.range, second, first, "the comparison");
                }
                return Type::Boolean;
            }
            Operator::And | Operator::Or => {
                self.mixed_logic(operator, left, right);
                (Type::Boolean, Type::Boolean, if operator == Operator::And { "`and`" } else { "`or`" })
            }
            Operator::Less | Operator::LessOrEqual | Operator::Greater | Operator::GreaterOrEqual => {
                (Type::Integer, Type::Boolean, "the comparison")
            }
            Operator::Multiply | Operator::Divide | Operator::Add | Operator::Subtract => {
                (Type::Integer, Type::Integer, "arithmetic")
            }
        };
        self.typed(place, left, operands, user);
        self.typed(place, right, operands, user);
        result
    }

    fn mixed_logic(&mut self, operator: Operator, left: &Expression, right: &Expression) {
        if matches!(left.kind, ExpressionKind::Binary(inner @ (Operator::And | Operator::Or), ..) if inner != operator)
        {
            let message = "`and` and `or` are mixed without parentheses";
            let finding = self
                .finding(codes::MIXED_LOGIC, left.range.cover(right.range), message)
                .with_related(left.range.in_file(self.file), "this is evaluated first")
                .with_note("in Gamma the two bind equally, so `a or b and c` is `(a or b) and c`");
            self.report(finding.with_help("add parentheses to say which is meant"));
        }
    }

    fn path(&mut self, place: Place<'_, 'a>, path: &Path, is_value: bool) -> Option<Element<'a>> {
        let (name, rest) = path.0.split_first()?;
        let first = match place {
            Place::Chart(chart, regions) => {
                self.names.in_chart(chart, regions, &name.text, is_value && rest.is_empty())
            }
            Place::Case(case) => (case.instance.name.text == name.text).then_some(Element::Instance(&case.instance)),
        };
        if let Some(first) = first {
            return self.follow(first, rest)?.pop();
        }
        match place {
            Place::Chart(chart, regions) => {
                let scopes =
                    [Element::Component(chart)].into_iter().chain(regions.iter().map(|region| Element::Region(region)));
                let kind = if is_value { "variable" } else { "state" };
                self.unresolved(
                    Some(Element::Component(chart)),
                    name,
                    kind,
                    || scopes.flat_map(Element::members).collect(),
                    None,
                );
            }
            Place::Case(case) => self.wrong_start(case, name),
        }
        None
    }

    pub(super) fn wrong_start(&mut self, case: &'a Case, name: &crate::ast::Name) {
        let instance = &case.instance.name.text;
        let message = format!("no instance named `{}` in case `{}`", name.text, case.name.text);
        let finding = self.finding(codes::UNRESOLVED_NAME, name.range, message);
        self.report(finding.with_help(format!("a path starts with `{instance}`, the instance of the case")));
    }
}

fn described(type_: Type) -> &'static str {
    match type_ {
        Type::Integer => "an Integer",
        Type::Boolean => "a Boolean",
    }
}

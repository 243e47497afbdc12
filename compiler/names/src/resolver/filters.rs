//! The conditions on imports (KerML 7.4.14), evaluated for one element at a time.

use std::cmp::Ordering;

use foldhash::HashMap;
use pipeline_syntax::{BinaryOperator, Kind, Name, Path, RelationKind};

use super::lookup::Access;
use super::{Origin, Resolver};
use crate::{ElementId, Term};

/// For each element, the metadata that is `about` it.
pub(super) type Annotations = HashMap<ElementId, Vec<ElementId>>;

#[derive(Clone, Copy, PartialEq)]
enum Value<'a> {
    Null,
    Boolean(bool),
    Number(f64),
    String(&'a str),
    Element(ElementId),
}

impl<'a> Resolver<'a> {
    /// Whether `member` meets the conditions of `filter`. One that cannot be evaluated hides nothing.
    pub(super) fn passes(&self, member: ElementId, filter: ElementId) -> bool {
        let Ok(element) = self.follow_alias(member) else { return true };
        if self.is_filtering.replace(true) {
            return true;
        }
        let scope = self.owner(filter).unwrap_or(filter);
        let mut conditions = self.summary(filter).terms(filter.node);
        let fails = conditions
            .any(|term| matches!(self.evaluate(term, scope, element), Some(Value::Boolean(false) | Value::Null)));
        self.is_filtering.set(false);
        !fails
    }

    fn evaluate(&self, term: &'a Term, scope: ElementId, element: ElementId) -> Option<Value<'a>> {
        let truth = |term| match self.evaluate(term, scope, element)? {
            Value::Boolean(truth) => Some(truth),
            Value::Null => Some(false),
            Value::Number(_) | Value::String(_) | Value::Element(_) => None,
        };
        let target = |path: &Path| self.resolve(path, Origin::Expression(scope, Kind::Element)).target();
        Some(match term {
            Term::Boolean(truth) => Value::Boolean(*truth),
            Term::Number(digits) => Value::Number(digits.parse().ok()?),
            Term::String(text) => Value::String(text),
            Term::Has(metaclass) => {
                let metaclass = target(metaclass)?;
                let is_instance = self.metaclass(element).is_some_and(|its| self.specializes(its, metaclass));
                Value::Boolean(is_instance || self.annotation(element, metaclass).is_some())
            }
            Term::Reference(path) => {
                let feature = target(path)?;
                match self.owner(feature).filter(|&owner| self.declaration(owner).kind.is(Kind::Metaclass)) {
                    Some(metaclass) => self.metadata_value(element, metaclass, path.last().name)?,
                    None => Value::Element(feature),
                }
            }
            Term::Member(operand, feature) => match &**operand {
                Term::Instance(metaclass) => self.metadata_value(element, target(metaclass)?, feature.last().name)?,
                _ => return None,
            },
            Term::Not(operand) => Value::Boolean(!truth(operand)?),
            Term::Conditional(operands) => {
                self.evaluate(&operands[if truth(&operands[0])? { 1 } else { 2 }], scope, element)?
            }
            Term::Binary(operator, operands) => {
                let [left, right] = &**operands;
                let values = || Some((self.evaluate(left, scope, element)?, self.evaluate(right, scope, element)?));
                let ordered = |test: fn(Ordering) -> bool| match values()? {
                    (Value::Number(left), Value::Number(right)) => left.partial_cmp(&right).map(test),
                    (Value::Null, _) | (_, Value::Null) => Some(false),
                    _ => None,
                };
                Value::Boolean(match operator {
                    BinaryOperator::And | BinaryOperator::EagerAnd => truth(left)? && truth(right)?,
                    BinaryOperator::Or | BinaryOperator::EagerOr => truth(left)? || truth(right)?,
                    BinaryOperator::Xor => truth(left)? != truth(right)?,
                    BinaryOperator::Implies => !truth(left)? || truth(right)?,
                    BinaryOperator::Equal | BinaryOperator::Same => values().map(|(left, right)| left == right)?,
                    BinaryOperator::NotEqual | BinaryOperator::NotSame => {
                        values().map(|(left, right)| left != right)?
                    }
                    BinaryOperator::Less => ordered(Ordering::is_lt)?,
                    BinaryOperator::LessOrEqual => ordered(Ordering::is_le)?,
                    BinaryOperator::Greater => ordered(Ordering::is_gt)?,
                    BinaryOperator::GreaterOrEqual => ordered(Ordering::is_ge)?,
                    _ => return None,
                })
            }
            Term::Opaque | Term::Call(_) | Term::Instance(_) | Term::Meta(..) => return None,
        })
    }

    /// The value that the element's metadata of type `metaclass` gives to a feature.
    fn metadata_value(&self, element: ElementId, metaclass: ElementId, name: Name) -> Option<Value<'a>> {
        if self.is_library(metaclass) && self.metaclass(element).is_some_and(|its| self.specializes(its, metaclass)) {
            return None;
        }
        let Some(annotation) = self.annotation(element, metaclass) else { return Some(Value::Null) };
        let feature = self.member(annotation, name)?;
        let mut holders = std::iter::once(feature).chain(self.all_redefinitions(feature));
        match holders.find_map(|holder| Some((holder, self.summary(holder).terms(holder.node).next()?))) {
            None => Some(Value::Null),
            Some((holder, Term::Reference(path))) => {
                self.resolve(path, Origin::Expression(holder, Kind::Feature)).target().map(Value::Element)
            }
            Some((holder, term @ (Term::Boolean(_) | Term::Number(_) | Term::String(_)))) => {
                self.evaluate(term, holder, element)
            }
            Some(_) => None,
        }
    }

    /// The element's metadata of that type: in its body, before it, or `about` it in its file.
    pub fn annotation(&self, element: ElementId, metaclass: ElementId) -> Option<ElementId> {
        let is_metadata = |&member: &ElementId| self.declaration(member).kind.is(Kind::MetadataFeature);
        let owned = self.members(element).filter(is_metadata).filter(|&metadata| self.about(metadata).next().is_none());
        owned.chain(self.remote_metadata(element)).find(|&metadata| self.specializes(metadata, metaclass))
    }

    fn about(&self, metadata: ElementId) -> impl Iterator<Item = ElementId> {
        self.edges(metadata).iter().filter(|edge| edge.is(RelationKind::About)).map(|edge| edge.target)
    }

    /// The metadata of the element's file that is `about` it.
    fn remote_metadata(&self, element: ElementId) -> Vec<ElementId> {
        let of = |all: &Annotations| all.get(&element).cloned().unwrap_or_default();
        if let Some(known) = self.annotations.borrow().get(&element.part()) {
            return of(known);
        }
        let (all, is_final) = self.noting_cycles(|| {
            let mut all = Annotations::default();
            for metadata in self.summary(element).remote_metadata().iter().map(|&node| element.at(node)) {
                self.about(metadata).for_each(|annotated| all.entry(annotated).or_default().push(metadata));
            }
            all
        });
        let found = of(&all);
        self.annotations.borrow_mut().extend(is_final.then_some((element.part(), all)));
        found
    }

    /// The element's metaclass in the reflective `SysML` library.
    pub fn metaclass(&self, element: ElementId) -> Option<ElementId> {
        let name = Name::new(self.declaration(element).kind.metaclass());
        ["SysML", "KerML"]
            .into_iter()
            .find_map(|library| self.visible_member(self.standard(library)?, name, Access::Public))
    }
}

//! What the model says of one feature: its value, multiplicity and type, each its own or inherited.

use pipeline_ir::{Type, Value};
use pipeline_model::ElementId;
use pipeline_syntax::{BinaryOperator, Expr, ExprKind, Flags, Kind, Role, Slot};

use crate::context::{Lowerable, Lowering};

#[derive(Clone, Copy)]
pub(crate) struct Valuation<'db> {
    /// The feature on which it is written.
    pub(crate) written: ElementId,
    pub(crate) expr: &'db Expr,
    pub(crate) flags: Flags,
}

impl Valuation<'_> {
    /// Written with `=`, and without `default`.
    pub(crate) fn is_fixed(self) -> bool {
        !self.flags.intersects(Flags::INITIAL | Flags::DEFAULT)
    }

    /// Whether it is a literal or a `new`, so that reading it once is all that a binding can mean.
    pub(crate) fn is_settled(self) -> bool {
        crate::constants::literal(self.expr).is_some() || matches!(self.expr.kind, ExprKind::New(..))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Multiplicity {
    pub(crate) lower: u64,
    /// None for `*`.
    pub(crate) upper: Option<u64>,
}

impl<'db> Lowering<'_, 'db> {
    pub(crate) fn features(&mut self, element: ElementId) -> Vec<ElementId> {
        if let Some(known) = self.features_of.get(&element) {
            return known.clone();
        }
        let model = self.model;
        self.reached.extend(model.reachable(element, |edge| edge.is_general() && !model.is_library(edge.target)));
        let mut features = model.features(element);
        features.retain(|&feature| !model.is_library(feature));
        self.features_of.insert(element, features.clone());
        features
    }

    /// The element and what it inherits from, outside the library.
    pub(crate) fn own_generals(&self, element: ElementId) -> impl Iterator<Item = ElementId> {
        self.model.reachable(element, |edge| edge.is_general() && !self.model.is_library(edge.target))
    }

    /// The feature, then those that it redefines, outside the library.
    pub(crate) fn aliases(&self, feature: ElementId) -> impl Iterator<Item = ElementId> + use<'_, 'db> {
        let redefined = self.model.all_redefinitions(feature).into_iter();
        [feature].into_iter().chain(redefined.filter(|&it| !self.model.is_library(it)))
    }

    /// Whether it is the library's feature of that name, or redefines it.
    pub(crate) fn is_standard(&self, feature: ElementId, name: &str) -> bool {
        let is_it = |it: ElementId| self.model.is_library(it) && self.name(it) == name;
        is_it(feature) || self.model.all_redefinitions(feature).into_iter().any(is_it)
    }

    pub(crate) fn specializes_standard(&self, element: ElementId, path: &'static str) -> bool {
        self.model.standard(path).is_some_and(|general| self.model.specializes(element, general))
    }

    pub(crate) fn flags(&self, element: ElementId) -> Flags {
        self.model.declaration(element).flags
    }

    pub(crate) fn role(&self, element: ElementId) -> Role {
        self.model.declaration(element).role
    }

    pub(crate) fn operand(&self, element: ElementId, slot: Slot) -> Option<&'db Expr> {
        self.model.syntax(element).operand(slot)
    }

    /// `IN`, `OUT`, both or neither.
    pub(crate) fn direction(&self, feature: ElementId) -> Flags {
        let of = |it| if self.role(it) == Role::Return { Flags::OUT } else { self.flags(it) & Flags::INOUT };
        self.aliases(feature).map(of).find(|direction| !direction.is_empty()).unwrap_or_default()
    }

    pub(crate) fn valuation(&self, feature: ElementId) -> Option<Valuation<'db>> {
        let written = self.aliases(feature).find(|&it| self.flags(it).contains(Flags::VALUE))?;
        Some(Valuation { written, expr: self.operand(written, Slot::Value)?, flags: self.flags(written) })
    }

    /// Whether it only says that messages are taken in the order of their arrival, as they always are.
    pub(crate) fn restates_order(&self, feature: ElementId) -> bool {
        self.is_standard(feature, "incomingTransferSort")
            && self.named_by(feature).is_some_and(|it| self.is_standard(it, "earlierFirstIncomingTransferSort"))
    }

    /// The multiplicity written on this very element.
    pub(crate) fn own_multiplicity(&mut self, element: ElementId) -> Lowerable<Option<Multiplicity>> {
        let Some(upper) = self.operand(element, Slot::Upper) else { return Ok(None) };
        let mut bound = |expr: &Expr| match self.constant(element.file, expr, 0) {
            Some(Value::Infinity) => Ok(None),
            Some(Value::Integer(count)) if count >= 0 => Ok(Some(count as u64)),
            Some(Value::Large(_)) => Ok(Some(u64::MAX)),
            _ => Err(crate::context::refusal(
                expr.range.in_file(element.file),
                "this bound is not a constant whole number",
                "",
            )),
        };
        let upper = bound(upper)?;
        let lower = self.model.syntax(element).operand(Slot::Lower);
        let lower = match lower {
            Some(lower) => self.constant(element.file, lower, 0).and_then(|it| it.as_f64()).map(|it| it as u64),
            None => upper,
        };
        Ok(Some(Multiplicity { lower: lower.unwrap_or(0), upper }))
    }

    pub(crate) fn multiplicity(&mut self, feature: ElementId) -> Lowerable<Option<Multiplicity>> {
        let written = self.aliases(feature).find(|&it| self.operand(it, Slot::Upper).is_some());
        written.map_or(Ok(None), |written| self.own_multiplicity(written))
    }

    /// Without a multiplicity, a feature holds several values only if that is what it is given.
    pub(crate) fn is_many(&mut self, feature: ElementId) -> bool {
        match self.multiplicity(feature) {
            Ok(Some(multiplicity)) => multiplicity.upper.is_none_or(|upper| upper > 1),
            Ok(None) => self.valuation(feature).is_some_and(|it| self.gives_many(it.written, it.expr)),
            Err(_) => true,
        }
    }

    fn gives_many(&mut self, written: ElementId, expr: &Expr) -> bool {
        const SEQUENCES: [&str; 11] = [
            "collect",
            "select",
            "reject",
            "union",
            "intersection",
            "including",
            "includingAt",
            "excluding",
            "excludingAt",
            "subsequence",
            "tail",
        ];
        match &expr.kind {
            ExprKind::Sequence(_)
            | ExprKind::Binary(BinaryOperator::Range, ..)
            | ExprKind::Collect(..)
            | ExprKind::Select(..) => true,
            ExprKind::Call(path, _) => self
                .model
                .target(written.file, path)
                .is_some_and(|it| self.model.is_library(it) && SEQUENCES.contains(&self.name(it))),
            _ => false,
        }
    }

    /// The lower bound, if a multiplicity is written.
    pub(crate) fn least(&mut self, feature: ElementId) -> u32 {
        self.multiplicity(feature).ok().flatten().map_or(0, |it| u32::try_from(it.lower).unwrap_or(u32::MAX))
    }

    /// The upper bound of a feature that holds several values.
    pub(crate) fn most(&mut self, feature: ElementId) -> Option<u32> {
        u32::try_from(self.multiplicity(feature).ok()??.upper?).ok().filter(|&most| most > 1)
    }

    pub(crate) fn type_of_feature(&mut self, feature: ElementId) -> Type {
        let types = self.model.types(feature);
        types.into_iter().map(|ty| self.type_named(ty)).find(|&ty| ty != Type::Any).unwrap_or(Type::Any)
    }

    pub(crate) fn type_named(&mut self, ty: ElementId) -> Type {
        const SCALARS: [(&str, Type); 6] = [
            ("ScalarValues::Boolean", Type::Boolean),
            ("ScalarValues::Natural", Type::Natural),
            ("ScalarValues::Integer", Type::Integer),
            ("ScalarValues::Real", Type::Real),
            ("ScalarValues::String", Type::String),
            ("Quantities::ScalarQuantityValue", Type::Real),
        ];
        if let Some(&class) = self.classes.get(&ty).filter(|_| !self.model.is_library(ty)) {
            return Type::Class(class);
        }
        if self.model.kind(ty).is(Kind::EnumerationDefinition) {
            return Type::Class(self.class(ty));
        }
        match SCALARS.iter().find(|scalar| self.specializes_standard(ty, scalar.0)) {
            Some(scalar) => scalar.1,
            None if self.model.is_library(ty) => Type::Any,
            None => Type::Class(self.class(ty)),
        }
    }

    /// The definition, outside the library, that types a usage. A definition is its own.
    pub(crate) fn definition(&self, element: ElementId) -> Option<ElementId> {
        if !self.model.kind(element).is(Kind::Feature) {
            return Some(element);
        }
        self.model.types(element).into_iter().find(|&ty| !self.model.is_library(ty))
    }
}

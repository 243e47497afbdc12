//! What must be known before a run: literals, bounds of multiplicities, and units.

use std::sync::Arc;

use num_bigint::BigInt;
use pipeline_diagnostics::FileId;
use pipeline_ir::code::{binary, unary};
use pipeline_ir::{BinaryOp, Real, UnaryOp, Unit, Value};
use pipeline_model::ElementId;
use pipeline_syntax::{Expr, ExprKind, Flags, Kind, Name, UnaryOperator};

use crate::context::Lowering;
use crate::expressions::binary_op;

const MOST_DEPTH: u32 = 32;

/// None for what is no literal, and for a Real that is too large.
pub(crate) fn literal(expr: &Expr) -> Option<Value> {
    Some(match &expr.kind {
        ExprKind::Null => Value::Null,
        ExprKind::Boolean(holds) => (*holds).into(),
        ExprKind::Integer(digits) => {
            digits.parse().map(Value::Integer).or_else(|_| digits.parse::<BigInt>().map(Value::from)).ok()?
        }
        ExprKind::Real(digits) => Value::Real(Real::new(digits.parse().ok()?)?),
        ExprKind::String(text) => text.to_string().into(),
        ExprKind::Infinity => Value::Infinity,
        _ => return None,
    })
}

impl Lowering<'_, '_> {
    pub(crate) fn constant(&mut self, file: FileId, expr: &Expr, depth: u32) -> Option<Value> {
        let (op, left, right) = match &expr.kind {
            ExprKind::Reference(path) => {
                let feature = self.target(file, path).ok().filter(|_| depth < MOST_DEPTH)?;
                return self
                    .unit(feature)
                    .or_else(|| self.literal_of(feature))
                    .or_else(|| self.constant_value(feature, depth + 1));
            }
            ExprKind::Unary(UnaryOperator::Minus, operand) => {
                return unary(UnaryOp::Negate, &self.constant(file, operand, depth)?).ok();
            }
            ExprKind::Unary(UnaryOperator::Plus, operand) => return self.constant(file, operand, depth),
            ExprKind::Binary(operator, left, right) => (binary_op(*operator), left, right),
            ExprKind::Quantity(number, unit) => (BinaryOp::Measure, number, unit),
            _ => return literal(expr),
        };
        let (left, right) = (self.constant(file, left, depth)?, self.constant(file, right, depth)?);
        binary(&self.program, op, &left, &right).ok()
    }

    pub(crate) fn constant_value(&mut self, feature: ElementId, depth: u32) -> Option<Value> {
        let valuation = self.valuation(feature)?;
        self.constant(valuation.written.file, valuation.expr, depth)
    }

    /// The unit that a feature of a package is, if it is one.
    pub(crate) fn unit(&mut self, feature: ElementId) -> Option<Value> {
        if let Some(known) = self.units.get(&feature) {
            return known.clone();
        }
        // Also what a unit that is defined by itself finds.
        self.units.insert(feature, None);
        let is_lasting = self.model.owner(feature).is_some_and(|owner| !self.model.kind(owner).is(Kind::Type))
            || self.member_with_content(feature, "unitConversion").is_some();
        if !(is_lasting
            && self.model.kind(feature).is(Kind::Feature)
            && self.specializes_standard(feature, "MeasurementReferences::ScalarMeasurementReference"))
        {
            return None;
        }
        let declaration = self.model.declaration(feature);
        let symbol = declaration.short_name.or(declaration.name)?.as_str();
        let unit = Some(Value::Unit(Arc::new(self.derive_unit(feature, symbol)?.written(symbol))));
        self.units.insert(feature, unit.clone());
        unit
    }

    fn derive_unit(&mut self, feature: ElementId, symbol: &str) -> Option<Unit> {
        let unit_of = |value: Value| match value {
            Value::Unit(unit) => Some(Unit::clone(&unit)),
            Value::Quantity(it) => scaled(&it.unit, it.number.as_f64()?),
            number => scaled(&Unit::one(), number.as_f64()?),
        };
        if let Some(conversion) = self.member_with_content(feature, "unitConversion") {
            let reference = unit_of(self.member_value(conversion, "referenceUnit")?)?;
            let prefix = self.member_with_content(conversion, "prefix").and_then(|prefix| self.named_by(prefix));
            return scaled(&reference, self.member_value(prefix.unwrap_or(conversion), "conversionFactor")?.as_f64()?);
        }
        if Some(feature) == self.model.standard("MeasurementReferences::one") {
            return Some(Unit::one());
        }
        if self.flags(feature).contains(Flags::VALUE) {
            return unit_of(self.constant_value(feature, 0)?);
        }
        if let Some(unit) = self.member_value(feature, "unit") {
            let placement = self.member_with_content(feature, "transformation");
            let origin = placement.and_then(|placement| self.member_value(placement, "origin")).and_then(unit_of);
            return Some(Unit { offset: origin.map_or(Real::ZERO, |origin| origin.scale), ..unit_of(unit)? });
        }
        Some(Unit::base(symbol, &self.model.qualified_name(feature)))
    }

    /// The member that is, or redefines, the one of that name, if it has a value or members.
    fn member_with_content(&self, element: ElementId, name: &str) -> Option<ElementId> {
        let own =
            self.model.members(element).find(|&it| self.model.kind(it).is(Kind::Feature) && self.is_standard(it, name));
        let member =
            own.or_else(|| self.model.member(element, Name::new(name)).filter(|&it| !self.model.is_library(it)))?;
        (self.flags(member).contains(Flags::VALUE) || self.model.members(member).next().is_some()).then_some(member)
    }

    fn member_value(&mut self, element: ElementId, name: &str) -> Option<Value> {
        self.constant_value(self.member_with_content(element, name)?, 0)
    }

    pub(crate) fn named_by(&self, feature: ElementId) -> Option<ElementId> {
        let valuation = self.valuation(feature)?;
        if let ExprKind::Reference(path) = &valuation.expr.kind {
            self.model.target(valuation.written.file, path)
        } else {
            None
        }
    }
}

fn scaled(unit: &Unit, factor: f64) -> Option<Unit> {
    Some(Unit { scale: Real::new(unit.scale.get() * factor).filter(|scale| scale.get() > 0.0)?, ..unit.clone() })
}

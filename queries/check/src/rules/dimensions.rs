//! Physical dimensions, as the power factors in the definition of a unit give them.

use std::fmt;

use pipeline_model::ElementId;
use pipeline_syntax::Name;

use super::Context;

/// The features of the library's `isq` that are the base quantities, and their words.
const BASES: [(&str, &str); 7] = [
    ("L", "length"),
    ("M", "mass"),
    ("T", "time"),
    ("I", "current"),
    ("Θ", "temperature"),
    ("N", "amount"),
    ("J", "luminous intensity"),
];

/// The exponent of each base quantity.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Dimension([i32; BASES.len()]);

impl Dimension {
    pub(super) const TIME: Self = Self([0, 0, 1, 0, 0, 0, 0]);

    /// This times `other` to a power. None if an exponent overflows.
    pub(super) fn times(mut self, other: Self, power: i32) -> Option<Self> {
        for (own, its) in self.0.iter_mut().zip(other.0) {
            *own = own.checked_add(its.checked_mul(power)?)?;
        }
        Some(self)
    }
}

impl fmt::Display for Dimension {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let factor = |(&exponent, (_, word)): (&i32, (&str, &str))| match exponent {
            0 => None,
            1 => Some(word.to_owned()),
            _ => Some(format!("{word}^{exponent}")),
        };
        let factors: Vec<_> = self.0.iter().zip(BASES).filter_map(factor).collect();
        formatter.write_str(&if factors.is_empty() { "no dimension".into() } else { factors.join(" * ") })
    }
}

/// The dimension of a unit, or of a definition of units.
pub(super) fn of_unit(ctx: &Context<'_>, unit: ElementId) -> Option<Dimension> {
    let factors = |general: ElementId| {
        ctx.members(general).filter_map(move |member| ctx.summary(member).power_factor(member.node))
    };
    let Some(holder) = ctx.with_generals(unit).find(|&general| factors(general).next().is_some()) else {
        return ctx.is_a(unit, "MeasurementReferences::DimensionOneUnit").then(Dimension::default);
    };
    let mut dimension = Dimension::default();
    for factor in factors(holder) {
        let exponent = &mut dimension.0[BASES.iter().position(|&(name, _)| name == factor.base.as_str())?];
        *exponent = exponent.checked_add(factor.exponent?)?;
    }
    Some(dimension)
}

/// The dimension of a quantity, or of a definition of quantities.
pub(super) fn of_quantity(ctx: &Context<'_>, quantity: ElementId) -> Option<Dimension> {
    of_unit(ctx, ctx.member(quantity, Name::new("mRef"))?)
}

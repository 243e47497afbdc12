//! Values from the command line, which no check of the model has seen.

use pipeline_ir::*;
use pipeline_model::ElementId;
use pipeline_syntax::Name;

use crate::context::Lowering;

/// The library's base quantities, and the units that dimensions are counted in.
const BASES: [(&str, &str); 7] = [
    ("L", "SI::metre"),
    ("M", "SI::gram"),
    ("T", Unit::SECOND),
    ("I", "SI::ampere"),
    ("Θ", "SI::kelvin"),
    ("N", "SI::mole"),
    ("J", "SI::candela"),
];

impl Lowering<'_, '_> {
    /// Why the feature cannot hold the value, as far as that is known before a run.
    pub(crate) fn check_given(&mut self, feature: ElementId, value: &Expression) -> Result<(), String> {
        let (ty, many, name) = (self.type_of_feature(feature), self.is_many(feature), self.name(feature));
        let misfit = |this: &Self, class: ClassId| {
            format!("`{name}` holds values of `{}`", this.sources.name(this.program.classes[class].site))
        };
        let constant = match (&value.kind, ty) {
            (ExpressionKind::Constant(constant), _) => constant,
            (ExpressionKind::Builtin(Builtin::Concatenate, items), _) => {
                return items.iter().try_for_each(|item| self.check_given(feature, item));
            }
            (&ExpressionKind::New(given, _), Type::Class(class)) if !self.program.specializes(given, class) => {
                return Err(misfit(self, class));
            }
            _ => return Ok(()),
        };
        code::conform(constant.clone(), ty, many)
            .map_err(|kind| kind.at(value.site).message(&self.program, &self.sources))?;
        match (constant, ty) {
            (Value::Null | Value::Object(_), _) => Ok(()),
            (&Value::Literal(given, _), Type::Class(class)) if !self.program.specializes(given, class) => {
                Err(misfit(self, class))
            }
            (Value::Literal(..), _) => Ok(()),
            (_, Type::Class(class)) => {
                let declared = &self.program.classes[class];
                let is_opaque = declared.kind == ClassKind::Data && declared.fields.is_empty();
                if is_opaque || declared.literals.iter().any(|it| it.value == *constant) {
                    Ok(())
                } else {
                    Err(misfit(self, class))
                }
            }
            (Value::Quantity(quantity), _)
                if self.dimension(feature).is_some_and(|it| it != quantity.unit.dimension) =>
            {
                Err(format!("`{name}` is not measured in [{}]", quantity.unit))
            }
            _ => Ok(()),
        }
    }

    fn dimension(&self, quantity: ElementId) -> Option<Vec<(String, i32)>> {
        let model = self.model;
        let factors =
            |it: ElementId| model.members(it).filter_map(move |member| model.summary(member).power_factor(member.node));
        let unit = model.member(quantity, Name::new("mRef"))?;
        let holder = model.reachable(unit, |edge| edge.is_general()).find(|&it| factors(it).next().is_some())?;
        let powers = factors(holder)
            .map(|it| Some((BASES.iter().find(|base| base.0 == it.base.as_str())?.1.to_owned(), it.exponent?)));
        let mut dimension: Vec<_> = powers.collect::<Option<_>>()?;
        dimension.sort();
        Some(dimension)
    }
}

//! What an expression stands for while it is lowered. Only scalars reach the step system; the rest is resolved here.

use std::sync::Arc;

use pipeline_ir::{ClassId, ClassKind, FeatureId, ObjectId, Site, Type, Unit, Value};

use super::{Lowered, Lowering};
use crate::ratio::Exact;
use crate::{Enumeration, Format, Operator, PortIndex, Storage, Term, ratio};

/// Base units and their powers, sorted.
pub(super) type Dimension = Vec<(String, i32)>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Boolean,
    Integer,
    /// A real number, or a quantity in base units. The dimension is not known for what is only ever passed on.
    Ratio(Option<Dimension>),
    Literal(ClassId),
    Text,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Meaning {
    Scalar(Term, Kind),
    Unit(Arc<Unit>),
    Object(ObjectId),
    /// An instance of exactly this class, with those fields that have a value.
    Record(ClassId, Vec<(FeatureId, Meaning)>),
    /// The item that is being accepted at a port, which may be of any class that specializes the type.
    Payload(PortIndex, Type),
    /// No value, or two and more.
    Sequence(Vec<Meaning>),
    Range(Term, Term),
}

impl Kind {
    pub(super) const REAL: Self = Self::Ratio(Some(Vec::new()));

    pub(super) fn described(&self) -> &'static str {
        match self {
            Self::Boolean => "a Boolean",
            Self::Integer => "an Integer",
            Self::Ratio(_) => "a Real or a quantity",
            Self::Literal(_) => "an enumeration value",
            Self::Text => "a String",
        }
    }
}

impl Meaning {
    pub(super) fn boolean(term: Term) -> Self {
        Self::Scalar(term, Kind::Boolean)
    }

    pub(super) fn items(self) -> Vec<Self> {
        if let Self::Sequence(items) = self { items } else { vec![self] }
    }

    pub(super) fn sequence(mut items: Vec<Self>) -> Self {
        if items.len() == 1 { items.remove(0) } else { Self::Sequence(items) }
    }

    pub(super) fn is_constant(&self) -> bool {
        match self {
            Self::Scalar(term, _) => term.constant().is_some(),
            Self::Unit(_) | Self::Object(_) => true,
            Self::Record(_, fields) => fields.iter().all(|(_, field)| field.is_constant()),
            Self::Payload(..) => false,
            Self::Sequence(items) => items.iter().all(Self::is_constant),
            Self::Range(first, last) => first.constant().and(last.constant()).is_some(),
        }
    }
}

/// The fraction that a floating-point number was written or computed as: a short decimal, or else the simplest
/// fraction within its precision, such as 5/18 for the scale of km/h.
pub(super) fn exact(number: f64) -> Option<Exact> {
    let text = number.to_string();
    if text.trim_matches(['-', '0', '.']).len() <= 13 {
        return ratio::parse(&text);
    }
    let (mut rest, mut current, mut previous) = (number, (1_i128, 0_i128), (0, 1));
    for _ in 0..40 {
        let whole = rest.floor();
        let next = |current: i128, previous| (whole as i128).checked_mul(current)?.checked_add(previous);
        (current, previous) = ((next(current.0, previous.0)?, next(current.1, previous.1)?), current);
        if (current.0 as f64 / current.1 as f64 - number).abs() <= number.abs() * 4.0 * f64::EPSILON {
            return Some(Exact::new(current.0, current.1));
        }
        rest = 1.0 / (rest - whole);
    }
    None
}

impl Lowering<'_> {
    /// None if a declaration of this type leaves the kind to its value.
    pub(super) fn kind_of(&self, ty: Type) -> Option<Kind> {
        match ty {
            Type::Boolean => Some(Kind::Boolean),
            Type::Natural | Type::Integer | Type::Timeout => Some(Kind::Integer),
            Type::Real => Some(Kind::Ratio(None)),
            Type::String => Some(Kind::Text),
            Type::Class(class) if self.program.classes[class].kind == ClassKind::Enumeration => {
                Some(Kind::Literal(class))
            }
            Type::Class(_) | Type::Any => None,
        }
    }

    pub(super) fn format(&mut self, kind: &Kind) -> Format {
        match kind {
            Kind::Boolean => Format::Boolean,
            Kind::Integer => Format::Integer,
            Kind::Text => Format::Text,
            Kind::Ratio(dimension) => {
                let power =
                    |(base, power): &(String, i32)| if *power == 1 { base.clone() } else { format!("{base}^{power}") };
                let unit = dimension.iter().flatten().map(power).collect::<Vec<_>>().join("*");
                Format::Ratio((!unit.is_empty()).then_some(unit))
            }
            Kind::Literal(class) => {
                Format::Literal(self.enumerations.iter().position(|known| known == class).unwrap_or_else(|| {
                    let definition = &self.program.classes[*class];
                    self.system.outline.enumerations.push(Enumeration {
                        name: self.sources.path(definition.site).into_iter().map(str::to_owned).collect(),
                        literals: definition.literals.iter().map(|literal| literal.name.to_string()).collect(),
                    });
                    self.enumerations.push(*class);
                    self.enumerations.len() - 1
                }))
            }
        }
    }

    /// How many values the kind has, if that is finite.
    pub(super) fn cardinality(&self, kind: &Kind) -> Option<i64> {
        match kind {
            Kind::Boolean => Some(2),
            Kind::Literal(class) => Some(self.program.classes[*class].literals.len() as i64).filter(|count| *count > 0),
            Kind::Integer | Kind::Ratio(_) | Kind::Text => None,
        }
    }

    pub(super) fn storage(&self, kind: &Kind) -> Storage {
        self.cardinality(kind).map_or(Storage::Open, |count| Storage::UpTo(count as u64 - 1))
    }

    pub(super) fn fraction(&mut self, site: Site, value: Option<Exact>) -> Lowered<Term> {
        let encoded = value.and_then(ratio::encode).map(Term::Constant);
        encoded.ok_or_else(|| self.refuse(site, "a number that is no fraction of 58 bits", "round it to fewer digits"))
    }

    pub(super) fn constant(&mut self, site: Site, value: &Value) -> Lowered {
        Ok(match value {
            Value::Null => Meaning::Sequence(Vec::new()),
            Value::Boolean(boolean) => Meaning::boolean((*boolean).into()),
            Value::Integer(integer) => Meaning::Scalar((*integer).into(), Kind::Integer),
            Value::Real(real) => Meaning::Scalar(self.fraction(site, exact(real.get()))?, Kind::REAL),
            Value::Literal(class, position) => Meaning::Scalar(i64::from(*position).into(), Kind::Literal(*class)),
            Value::Object(object) => Meaning::Object(*object),
            Value::Unit(unit) => Meaning::Unit(unit.clone()),
            Value::String(text) => self.text(text),
            Value::Sequence(items) => {
                Meaning::Sequence(items.iter().map(|item| self.constant(site, item)).collect::<Lowered<_>>()?)
            }
            Value::Record(record) => {
                let features = self.program.classes[record.class].fields.iter().map(|field| field.feature);
                let given = features.zip(&record.fields).filter(|(_, value)| **value != Value::Null);
                Meaning::Record(
                    record.class,
                    given.map(|(feature, value)| Ok((feature, self.constant(site, value)?))).collect::<Lowered<_>>()?,
                )
            }
            Value::Quantity(quantity) => {
                let number = self.constant(site, &quantity.number)?;
                self.measure(site, number, &quantity.unit)?
            }
            Value::Infinity => return Err(self.refuse(site, "`*` as a number", "")),
            Value::Large(_) => return Err(self.limit(site, "overflow: this number does not fit 64 bits".into())),
        })
    }

    pub(super) fn text(&mut self, text: &str) -> Meaning {
        let texts = &mut self.system.outline.texts;
        let index = texts.iter().position(|known| known == text).unwrap_or_else(|| {
            texts.push(text.to_owned());
            texts.len() - 1
        });
        Meaning::Scalar((index as i64).into(), Kind::Text)
    }

    pub(super) fn measure(&mut self, site: Site, number: Meaning, unit: &Unit) -> Lowered {
        if unit.offset.get() != 0.0 {
            return Err(self.refuse(
                site,
                "a scale whose zero is shifted",
                "use the base unit, or a unit of difference",
            ));
        }
        let (number, scale) =
            (self.convert(site, number, &Kind::Ratio(None))?, self.fraction(site, exact(unit.scale.get()))?);
        let scaled = Term::compute(Operator::Ratio(ratio::Operator::Multiply), number, scale, self.site(site));
        Ok(Meaning::Scalar(scaled, Kind::Ratio(Some(unit.dimension.clone()))))
    }

    pub(super) fn scalar(&mut self, site: Site, meaning: Meaning) -> Lowered<(Term, Kind)> {
        match meaning {
            Meaning::Scalar(term, kind) => Ok((term, kind)),
            Meaning::Sequence(items) if items.is_empty() => Err(self.refuse(site, "the absence of a value here", "")),
            _ => Err(self.refuse(
                site,
                "a value of this kind here",
                "use a Boolean, a number, a quantity, a string or an enumeration",
            )),
        }
    }

    /// A number, if it is an enumeration value that stands for one.
    pub(super) fn number(&mut self, site: Site, meaning: Meaning) -> Lowered<(Term, Kind)> {
        match self.scalar(site, meaning)? {
            (term, Kind::Literal(class)) => {
                let value = self.by_literal(site, term, class, |lowering, value| lowering.constant(site, value))?;
                self.scalar(site, value)
            }
            (term, kind @ (Kind::Integer | Kind::Ratio(_))) => Ok((term, kind)),
            (_, kind) => Err(self.error(site, format!("a number is needed here, but this is {}", kind.described()))),
        }
    }

    /// What `of` gives for the value of the literal that `position` picks.
    pub(super) fn by_literal(
        &mut self,
        site: Site,
        position: Term,
        class: ClassId,
        of: impl Fn(&mut Self, &Value) -> Lowered,
    ) -> Lowered {
        let mut result = None;
        for (index, literal) in self.program.classes[class].literals.iter().enumerate().rev() {
            let value = of(self, &literal.value)?;
            result = Some(match result {
                Some(otherwise) => {
                    self.either(site, Term::equal(position.clone(), index as i64), Ok(value), Ok(otherwise))?
                }
                None => value,
            });
        }
        result.ok_or_else(|| self.error(site, "this enumeration has no values"))
    }

    pub(super) fn convert(&mut self, site: Site, meaning: Meaning, wanted: &Kind) -> Lowered<Term> {
        let (term, kind) = match (self.scalar(site, meaning)?, wanted) {
            ((term, kind @ Kind::Literal(_)), Kind::Integer | Kind::Ratio(_)) => {
                self.number(site, Meaning::Scalar(term, kind))?
            }
            (scalar, _) => scalar,
        };
        let differ = |left: &Dimension, right: &Dimension| left != right && !left.is_empty() && !right.is_empty();
        match (&kind, wanted) {
            (Kind::Ratio(Some(found)), Kind::Ratio(Some(wanted))) if differ(found, wanted) => {
                Err(self.error(site, "these quantities have different dimensions"))
            }
            (Kind::Ratio(_), Kind::Ratio(_)) => Ok(term),
            (Kind::Integer, Kind::Ratio(_)) => {
                Ok(Term::compute(Operator::Ratio(ratio::Operator::Of), term, 1, self.site(site)))
            }
            (Kind::Ratio(_), Kind::Integer) => {
                Ok(Term::compute(Operator::Ratio(ratio::Operator::Whole), term, ratio::ONE, self.site(site)))
            }
            _ if kind == *wanted => Ok(term),
            _ => {
                Err(self
                    .error(site, format!("{} is needed here, but this is {}", wanted.described(), kind.described())))
            }
        }
    }

    /// Two scalars, in the kind that can hold both.
    pub(super) fn unify(&mut self, site: Site, left: Meaning, right: Meaning) -> Lowered<(Term, Term, Kind)> {
        let (left, right) = (self.scalar(site, left)?, self.scalar(site, right)?);
        let rank = |kind: &Kind| match kind {
            Kind::Ratio(Some(dimension)) if !dimension.is_empty() => 4,
            Kind::Ratio(None) => 3,
            Kind::Ratio(_) => 2,
            Kind::Integer => 1,
            _ => 0,
        };
        let kind = if rank(&right.1) > rank(&left.1) { right.1.clone() } else { left.1.clone() };
        let left = self.convert(site, Meaning::Scalar(left.0, left.1), &kind)?;
        Ok((left, self.convert(site, Meaning::Scalar(right.0, right.1), &kind)?, kind))
    }

    /// One of two meanings, by a condition. A branch that is refused stops only the runs that take it.
    pub(super) fn either(&mut self, site: Site, condition: Term, then: Lowered, otherwise: Lowered) -> Lowered {
        if let Some(value) = condition.constant() {
            return if value == 0 { otherwise } else { then };
        }
        let (then, otherwise, kind) = match (then, otherwise) {
            (Ok(Meaning::Record(class, then)), Ok(Meaning::Record(other, otherwise)))
                if class == other && then.len() == otherwise.len() =>
            {
                let mut fields = Vec::new();
                for (feature, then) in then {
                    let otherwise = self.field(site, Meaning::Record(class, otherwise.clone()), feature);
                    fields.push((feature, self.either(site, condition.clone(), Ok(then), otherwise)?));
                }
                return Ok(Meaning::Record(class, fields));
            }
            (Ok(then), Ok(otherwise)) => self.unify(site, then, otherwise)?,
            (Ok(then), Err(stop)) => self.scalar(site, then).map(|(then, kind)| (then, super::stopping(stop), kind))?,
            (Err(stop), Ok(otherwise)) => {
                self.scalar(site, otherwise).map(|(otherwise, kind)| (super::stopping(stop), otherwise, kind))?
            }
            (Err(stop), Err(_)) => return Err(stop),
        };
        Ok(Meaning::Scalar(Term::conditional(condition, then, otherwise), kind))
    }
}

#[cfg(test)]
mod tests {
    use super::{Exact, exact};

    #[test]
    fn floats_become_the_fractions_that_were_meant() {
        assert_eq!(exact(0.1), Some(Exact::new(1, 10)));
        assert_eq!(exact(-0.123456789), Some(Exact::new(-123_456_789, 1_000_000_000)));
        assert_eq!(exact(1000.0 / 3600.0), Some(Exact::new(5, 18)));
        assert_eq!(exact(0.1 * 0.1), Some(Exact::new(1, 100)));
    }
}

//! Operators, and the functions of the library that have an exact result.

use pipeline_ir::{BinaryOp, Builtin, Expression, Site, Value};

use super::meaning::{Dimension, Kind, Meaning};
use super::{Lowered, Lowering};
use crate::ratio::Operator as Ratio;
use crate::{Op, Operator, Term, ratio};

impl Lowering<'_> {
    pub(super) fn binary(
        &mut self,
        site: Site,
        operator: BinaryOp,
        left: &Expression,
        right: &Expression,
        wants_real: bool,
    ) -> Lowered {
        use BinaryOp::*;
        if matches!(operator, And | Or | Implies | Xor) {
            let (left, right) = (self.condition(left), self.condition(right));
            return Ok(Meaning::boolean(match operator {
                And => Term::all([left, right]),
                Or => Term::any([left, right]),
                Implies => Term::any([left.negated(), right]),
                _ => Term::equal(left, right).negated(),
            }));
        }
        let keeps_fraction = operator == Measure
            || (wants_real && matches!(operator, Add | Subtract | Multiply | Divide | Power | Coalesce));
        let mut first = self.meaning(left, keeps_fraction)?;
        if operator == Coalesce {
            return if first == Meaning::Sequence(Vec::new()) { self.meaning(right, wants_real) } else { Ok(first) };
        }
        let is_real = |meaning: &Meaning| matches!(meaning, Meaning::Scalar(_, Kind::Ratio(_)));
        let second = self.meaning(right, (keeps_fraction || is_real(&first)) && operator != Power)?;
        if is_real(&second) && !keeps_fraction && !is_real(&first) && divides(left) {
            first = self.meaning(left, true)?;
        }
        match operator {
            Equal => self.equal(site, first, second).map(Meaning::boolean),
            NotEqual => self.equal(site, first, second).map(|equal| Meaning::boolean(equal.negated())),
            Less => self.less(site, first, second).map(Meaning::boolean),
            Greater => self.less(site, second, first).map(Meaning::boolean),
            LessOrEqual => self.less(site, second, first).map(|less| Meaning::boolean(less.negated())),
            GreaterOrEqual => self.less(site, first, second).map(|less| Meaning::boolean(less.negated())),
            Range => Ok(Meaning::Range(
                self.convert(site, first, &Kind::Integer)?,
                self.convert(site, second, &Kind::Integer)?,
            )),
            Index => self.index(site, first, second),
            _ => self.arithmetic(site, operator, first, second, keeps_fraction),
        }
    }

    fn arithmetic(
        &mut self,
        site: Site,
        operator: BinaryOp,
        left: Meaning,
        right: Meaning,
        keeps_fraction: bool,
    ) -> Lowered {
        match (operator, &left, &right) {
            (BinaryOp::Measure, _, Meaning::Unit(unit)) => return self.measure(site, left.clone(), unit),
            (_, Meaning::Unit(unit), _) => {
                let other = match right {
                    Meaning::Unit(other) => Some(Value::Unit(other)),
                    other => self.scalar(site, other)?.0.constant().map(Value::Integer),
                };
                let unit = other.and_then(|other| {
                    pipeline_ir::code::binary(self.program, operator, &Value::Unit(unit.clone()), &other).ok()
                });
                let unit = unit.ok_or_else(|| self.refuse(site, "this operation on a unit", ""))?;
                return self.constant(site, &unit);
            }
            (
                BinaryOp::Add,
                Meaning::Scalar(Term::Constant(left), Kind::Text),
                Meaning::Scalar(Term::Constant(right), Kind::Text),
            ) => {
                let texts = &self.system.outline.texts;
                return Ok(self.text(&format!("{}{}", texts[*left as usize], texts[*right as usize])));
            }
            (_, Meaning::Scalar(_, Kind::Text), _) => {
                return Err(self.refuse(site, "computing with strings", "use an enumeration"));
            }
            _ => {}
        }
        let ((left, left_kind), (right, right_kind)) = (self.number(site, left)?, self.number(site, right)?);
        let (integers, fractions) = match operator {
            BinaryOp::Add => (Operator::Add, Ratio::Add),
            BinaryOp::Subtract => (Operator::Subtract, Ratio::Subtract),
            BinaryOp::Multiply => (Operator::Multiply, Ratio::Multiply),
            BinaryOp::Divide | BinaryOp::Quotient => (Operator::Divide, Ratio::Divide),
            BinaryOp::Remainder => (Operator::Remainder, Ratio::Remainder),
            BinaryOp::Power => (Operator::Power, Ratio::Power),
            _ => return Err(self.refuse(site, "this operator on these values", "")),
        };
        let is_exact = keeps_fraction && matches!(operator, BinaryOp::Divide | BinaryOp::Power);
        if left_kind == Kind::Integer && right_kind == Kind::Integer && !is_exact {
            return Ok(Meaning::Scalar(Term::compute(integers, left, right, self.site(site)), Kind::Integer));
        }
        let dimensions = (dimension(&left_kind), dimension(&right_kind));
        let (left, right) = (Meaning::Scalar(left, left_kind), Meaning::Scalar(right, right_kind));
        let (left, right, kind) = match fractions {
            Ratio::Power => {
                let exponent = self.convert(site, right, &Kind::Integer)?;
                let power = exponent.constant().and_then(|power| i32::try_from(power).ok());
                let kind = Kind::Ratio(dimensions.0.zip(power).map(|(base, power)| product(Vec::new(), base, power)));
                (self.convert(site, left, &Kind::Ratio(None))?, exponent, kind)
            }
            Ratio::Multiply | Ratio::Divide => {
                let sign = if fractions == Ratio::Multiply { 1 } else { -1 };
                let kind = Kind::Ratio(dimensions.0.zip(dimensions.1).map(|(left, right)| product(left, right, sign)));
                (self.convert(site, left, &Kind::Ratio(None))?, self.convert(site, right, &Kind::Ratio(None))?, kind)
            }
            _ => self.unify(site, left, right)?,
        };
        Ok(Meaning::Scalar(Term::compute(Operator::Ratio(fractions), left, right, self.site(site)), kind))
    }

    pub(super) fn negate(&mut self, site: Site, operand: Meaning) -> Lowered {
        self.arithmetic(site, BinaryOp::Subtract, integer(0), operand, false)
    }

    fn equal(&mut self, site: Site, left: Meaning, right: Meaning) -> Lowered<Term> {
        match (left, right) {
            (Meaning::Object(left), Meaning::Object(right)) => Ok((left == right).into()),
            (left @ Meaning::Sequence(_), right) | (left, right @ Meaning::Sequence(_)) => {
                let (left, right) = (self.elements(site, left)?, self.elements(site, right)?);
                if left.len() != right.len() {
                    return Ok(Term::FALSE);
                }
                left.into_iter()
                    .zip(right)
                    .map(|(left, right)| self.equal(site, left, right))
                    .collect::<Lowered<Vec<_>>>()
                    .map(Term::all)
            }
            (Meaning::Record(class, left), Meaning::Record(other, right))
                if self.program.classes[class].kind == pipeline_ir::ClassKind::Data =>
            {
                let mut tests = vec![(class == other && left.len() == right.len()).into()];
                for (feature, left) in left.into_iter().filter(|_| class == other) {
                    let right = self.field(site, Meaning::Record(other, right.clone()), feature)?;
                    tests.push(self.equal(site, left, right)?);
                }
                Ok(Term::all(tests))
            }
            (left, right) => self.unify(site, left, right).map(|(left, right, _)| Term::equal(left, right)),
        }
    }

    fn less(&mut self, site: Site, left: Meaning, right: Meaning) -> Lowered<Term> {
        let (left, right) = (self.number(site, left)?, self.number(site, right)?);
        Ok(match self.unify(site, Meaning::Scalar(left.0, left.1), Meaning::Scalar(right.0, right.1))? {
            (left, right, Kind::Integer) => Term::less(left, right),
            (left, right, _) => Term::compute(Operator::Ratio(Ratio::Less), left, right, self.site(site)),
        })
    }

    fn index(&mut self, site: Site, sequence: Meaning, index: Meaning) -> Lowered {
        let index = self.convert(site, index, &Kind::Integer)?;
        let mut result = Err(self.error(site, "this index is outside its sequence"));
        for (position, item) in self.elements(site, sequence)?.into_iter().enumerate() {
            result = self.either(site, Term::equal(index.clone(), position as i64 + 1), Ok(item), result);
        }
        result
    }

    /// Applies `use_twice` to a scalar that is evaluated only once, so that nested uses do not multiply.
    fn once(&mut self, site: Site, value: Meaning, use_twice: impl FnOnce(&mut Self, Meaning) -> Lowered) -> Lowered {
        let (term, kind) = self.scalar(site, value)?;
        if matches!(term, Term::Constant(_) | Term::Slot(_)) {
            return use_twice(self, Meaning::Scalar(term, kind));
        }
        let copy = self.scratch();
        let result = use_twice(self, Meaning::Scalar(copy.into(), kind))?;
        let (result, kind) = self.scalar(site, result)?;
        Ok(Meaning::Scalar(Term::After(vec![Op::Assign(copy, term)], Box::new(result)), kind))
    }

    fn extreme(&mut self, site: Site, is_least: bool, left: Meaning, right: Meaning) -> Lowered {
        self.once(site, left, |lowering, left| {
            lowering.once(site, right, |lowering, right| {
                let less = lowering.less(site, left.clone(), right.clone())?;
                lowering.either(site, if is_least { less } else { less.negated() }, Ok(left), Ok(right))
            })
        })
    }

    pub(super) fn builtin(
        &mut self,
        site: Site,
        builtin: Builtin,
        arguments: &[Expression],
        wants_real: bool,
    ) -> Lowered {
        use Builtin::*;
        let is_real = matches!(builtin, Floor | Round | ToReal)
            || (wants_real && matches!(builtin, Abs | Min | Max | Sum | Product));
        let mut lists = Vec::new();
        for argument in arguments {
            let meaning = self.meaning(argument, is_real)?;
            lists.push(self.elements(site, meaning)?);
        }
        let (items, refusal) = (lists.concat(), format!("the function `{}`", builtin.name()));
        let first = Meaning::sequence(lists.first().cloned().unwrap_or_default());
        match builtin {
            Present if !items.is_empty() => Ok(first),
            Concatenate => Ok(Meaning::sequence(items)),
            Size => Ok(integer(items.len() as i64)),
            IsEmpty | NotEmpty => Ok(Meaning::boolean((items.is_empty() == (builtin == IsEmpty)).into())),
            Head => Ok(Meaning::sequence(items.into_iter().take(1).collect())),
            Tail => Ok(Meaning::sequence(items.into_iter().skip(1).collect())),
            Last => Ok(Meaning::sequence(items.into_iter().last().into_iter().collect())),
            Sum => items
                .into_iter()
                .try_fold(integer(0), |sum, item| self.arithmetic(site, BinaryOp::Add, sum, item, false)),
            Product => items
                .into_iter()
                .try_fold(integer(1), |all, item| self.arithmetic(site, BinaryOp::Multiply, all, item, false)),
            AllTrue | AnyTrue => {
                let tests = items
                    .into_iter()
                    .map(|item| self.convert(site, item, &Kind::Boolean))
                    .collect::<Lowered<Vec<_>>>()?;
                Ok(Meaning::boolean(if builtin == AllTrue { Term::all(tests) } else { Term::any(tests) }))
            }
            Includes | Excludes if lists.len() == 2 => {
                let mut tests = Vec::new();
                for sought in &lists[1] {
                    let matches = lists[0].iter().map(|item| self.equal(site, item.clone(), sought.clone()));
                    let found = Term::any(matches.collect::<Lowered<Vec<_>>>()?);
                    tests.push(if builtin == Includes { found } else { found.negated() });
                }
                Ok(Meaning::boolean(Term::all(tests)))
            }
            Min | Max => {
                let mut items = items.into_iter();
                let first = items.next().unwrap_or(first);
                items.try_fold(first, |best, item| self.extreme(site, builtin == Min, best, item))
            }
            Abs => self.once(site, first, |lowering, value| {
                let negated = lowering.negate(site, value.clone())?;
                lowering.extreme(site, false, value, negated)
            }),
            IsZero | IsUnit => self.equal(site, first, integer((builtin == IsUnit).into())).map(Meaning::boolean),
            ToReal | Convert if !matches!(first, Meaning::Scalar(_, Kind::Text)) => self
                .unify(site, first, Meaning::Scalar(Term::FALSE, Kind::REAL))
                .map(|(value, _, kind)| Meaning::Scalar(value, kind)),
            Floor | Round => self.rounded(site, first, builtin == Round),
            _ => Err(self.refuse(site, &refusal, "")),
        }
    }

    /// Halves go away from zero.
    fn rounded(&mut self, site: Site, value: Meaning, to_nearest: bool) -> Lowered {
        if matches!(&value, Meaning::Scalar(_, Kind::Ratio(Some(dimension))) if !dimension.is_empty()) {
            return Err(self.refuse(site, "rounding a quantity", "divide it by its unit first"));
        }
        let floor = |lowering: &mut Self, value: Meaning| {
            let value = lowering.convert(site, value, &Kind::Ratio(None))?;
            Ok(Meaning::Scalar(
                Term::compute(Operator::Ratio(Ratio::Floor), value, ratio::ONE, lowering.site(site)),
                Kind::Integer,
            ))
        };
        if !to_nearest {
            return floor(self, value);
        }
        let half = Meaning::Scalar(self.fraction(site, Some((1, 2).into()))?, Kind::REAL);
        self.once(site, value, |lowering, value| {
            let up = lowering.arithmetic(site, BinaryOp::Add, half.clone(), value.clone(), false)?;
            let down = lowering.arithmetic(site, BinaryOp::Subtract, half, value.clone(), false)?;
            let (up, down) = (floor(lowering, up), floor(lowering, down)?);
            let (down, is_negative) = (lowering.negate(site, down), lowering.less(site, value, integer(0))?);
            lowering.either(site, is_negative, down, up)
        })
    }
}

fn integer(value: i64) -> Meaning {
    Meaning::Scalar(value.into(), Kind::Integer)
}

fn divides(expression: &Expression) -> bool {
    let mut found = false;
    expression.visit(&mut |inner| {
        found |= matches!(
            inner.kind,
            pipeline_ir::ExpressionKind::Binary(BinaryOp::Divide, ..) | pipeline_ir::ExpressionKind::Call(..)
        )
    });
    found
}

fn dimension(kind: &Kind) -> Option<Dimension> {
    if let Kind::Ratio(dimension) = kind { dimension.clone() } else { Some(Vec::new()) }
}

/// `left` times a power of `right`.
fn product(mut left: Dimension, right: Dimension, power: i32) -> Dimension {
    for (base, exponent) in right {
        match left.iter_mut().find(|(known, _)| *known == base) {
            Some((_, known)) => *known = known.saturating_add(exponent.saturating_mul(power)),
            None => left.push((base, exponent.saturating_mul(power))),
        }
    }
    left.retain(|(_, exponent)| *exponent != 0);
    left.sort();
    left
}

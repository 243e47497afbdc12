//! Expressions, but for calls.

use pipeline_diagnostics::FileId;
use pipeline_ir::*;
use pipeline_syntax::{BinaryOperator, Classification, Expr, ExprKind, UnaryOperator};

use crate::constants::literal;
use crate::context::{InstanceId, Lowerable, Lowering, refusal};
use crate::names::{Meaning, Mention};

pub(crate) fn binary_op(operator: BinaryOperator) -> BinaryOp {
    use BinaryOperator as Written;
    match operator {
        Written::Coalesce => BinaryOp::Coalesce,
        Written::Implies => BinaryOp::Implies,
        Written::Or | Written::EagerOr => BinaryOp::Or,
        Written::Xor => BinaryOp::Xor,
        Written::And | Written::EagerAnd => BinaryOp::And,
        Written::Equal | Written::Same => BinaryOp::Equal,
        Written::NotEqual | Written::NotSame => BinaryOp::NotEqual,
        Written::Less => BinaryOp::Less,
        Written::Greater => BinaryOp::Greater,
        Written::LessOrEqual => BinaryOp::LessOrEqual,
        Written::GreaterOrEqual => BinaryOp::GreaterOrEqual,
        Written::Range => BinaryOp::Range,
        Written::Add => BinaryOp::Add,
        Written::Subtract => BinaryOp::Subtract,
        Written::Multiply => BinaryOp::Multiply,
        Written::Divide => BinaryOp::Divide,
        Written::Remainder => BinaryOp::Remainder,
        Written::Power => BinaryOp::Power,
    }
}

impl Lowering<'_, '_> {
    pub(crate) fn expression(&mut self, scope: Option<InstanceId>, file: FileId, expr: &Expr) -> Lowerable<Expression> {
        let span = expr.range.in_file(file);
        let site = self.sources.unnamed(span);
        let at = Mention::new(scope, site);
        let kind = match &expr.kind {
            ExprKind::Reference(path) => {
                let mut meaning = self.resolve_chain(self.qualified(at, file, path), &self.chain(file, path)?)?;
                if let (&Meaning::Slot(slot), [_]) = (&meaning, &path.segments[..]) {
                    meaning = self.uncaptured(at, slot)?;
                }
                return self.value_of(at, meaning);
            }
            ExprKind::Member(operand, path) => {
                let (value, chain) = (self.expression(scope, file, operand)?, self.chain(file, path)?);
                let of = self.part_at(&value).map_or(Meaning::Value(value), |part| Meaning::Instances(vec![part]));
                let meaning = chain.into_iter().try_fold(of, |of, feature| self.step(at, of, feature))?;
                return self.value_of(at, meaning);
            }
            ExprKind::Unary(UnaryOperator::Plus, operand) => return self.expression(scope, file, operand),
            ExprKind::Unary(operator @ (UnaryOperator::Minus | UnaryOperator::Not), operand) => {
                let op = if *operator == UnaryOperator::Minus { UnaryOp::Negate } else { UnaryOp::Not };
                let operand = self.expression(scope, file, operand)?;
                let folded = operand.as_constant().and_then(|it| code::unary(op, it).ok());
                folded.map_or_else(|| ExpressionKind::Unary(op, Box::new(operand)), ExpressionKind::Constant)
            }
            ExprKind::Binary(operator, left, right) => self.binary(scope, file, binary_op(*operator), left, right)?,
            ExprKind::Index(items, position) => self.binary(scope, file, BinaryOp::Index, items, position)?,
            ExprKind::Quantity(number, unit) => self.binary(scope, file, BinaryOp::Measure, number, unit)?,
            ExprKind::Conditional(operands) => {
                let mut operand = |index: usize| self.expression(scope, file, &operands[index]).map(Box::new);
                ExpressionKind::Conditional(operand(0)?, operand(1)?, operand(2)?)
            }
            ExprKind::Classify(
                test @ (Classification::IsType | Classification::HasType | Classification::At | Classification::As),
                Some(operand),
                ty,
            ) => {
                let (operand, named) = (Box::new(self.expression(scope, file, operand)?), self.target(file, ty)?);
                let ty = self.type_named(named);
                if ty == Type::Any
                    && *test != Classification::As
                    && self.model.standard("Base::Anything") != Some(named)
                {
                    return Err(refusal(
                        span,
                        format!("a run cannot tell what is of {}", self.describe(named)),
                        "test for a definition of the model, or a scalar type",
                    ));
                }
                match test {
                    Classification::As => ExpressionKind::As(operand, ty),
                    Classification::At => {
                        let matching = Expression { site, kind: ExpressionKind::As(operand, ty) };
                        ExpressionKind::Builtin(Builtin::NotEmpty, vec![matching])
                    }
                    _ => ExpressionKind::Is { operand, ty, exact: *test == Classification::HasType },
                }
            }
            ExprKind::Extent(ty) => match self.type_named(self.target(file, ty)?) {
                Type::Class(class) if self.program.classes[class].kind != ClassKind::Data => ExpressionKind::All(class),
                _ => {
                    return Err(refusal(
                        span,
                        "only the objects of a definition, or the values of an enumeration, can be listed",
                        "",
                    ));
                }
            },
            ExprKind::Sequence(items) => {
                let items = items.iter().map(|item| self.expression(scope, file, item)).collect::<Lowerable<_>>()?;
                ExpressionKind::Builtin(Builtin::Concatenate, items)
            }
            ExprKind::Call(path, arguments) => return self.call(at, file, path, arguments),
            ExprKind::New(path, arguments) => {
                return self.construct(scope, file, self.target(file, path)?, arguments, site);
            }
            ExprKind::Collect(over, body) => return self.iterate(at, file, Iteration::Collect, over, body),
            ExprKind::Select(over, body) => return self.iterate(at, file, Iteration::Select, over, body),
            ExprKind::Function(_) | ExprKind::Body(_) => {
                return Err(refusal(
                    span,
                    "a function cannot be a value here",
                    "give it to `select`, `collect`, `reduce` or their kin",
                ));
            }
            ExprKind::Metadata(_) | ExprKind::Classify(..) => {
                return Err(refusal(span, "a run cannot read metadata", ""));
            }
            ExprKind::Unary(UnaryOperator::Complement, _) => {
                return Err(refusal(span, "the library gives `~` no meaning", ""));
            }
            _ => ExpressionKind::Constant(
                literal(expr).ok_or_else(|| refusal(span, "this number is too large for a Real", ""))?,
            ),
        };
        Ok(Expression { site, kind })
    }

    /// The part that `wheels#(2)` is in every run.
    fn part_at(&self, value: &Expression) -> Option<InstanceId> {
        let ExpressionKind::Binary(BinaryOp::Index, items, position) = &value.kind else { return None };
        let item = code::binary(&self.program, BinaryOp::Index, items.as_constant()?, position.as_constant()?).ok()?;
        if let Value::Object(object) = item { Some(self.object_instances[object]) } else { None }
    }

    fn must_have_value(&mut self, file: FileId, expr: &Expr) -> bool {
        let (ExprKind::Reference(path) | ExprKind::Member(_, path) | ExprKind::Call(path, _)) = &expr.kind else {
            return false;
        };
        let Ok(chain) = self.chain(file, path) else { return false };
        match expr.kind {
            ExprKind::Call(..) => matches!(self.name(chain[0]), "TimeOf" | "DurationOf"),
            _ => chain.into_iter().all(|it| {
                !self.model.is_library(it) && self.multiplicity(it).is_ok_and(|it| it.is_none_or(|it| it.lower > 0))
            }),
        }
    }

    /// Folds only what has a unit in it: what `/` of two integers means is up to the back end.
    fn binary(
        &mut self,
        scope: Option<InstanceId>,
        file: FileId,
        op: BinaryOp,
        left: &Expr,
        right: &Expr,
    ) -> Lowerable<ExpressionKind> {
        if matches!(op, BinaryOp::Equal | BinaryOp::NotEqual)
            && let Some(is_selected) = self.is_selected(scope, file, [left, right])
        {
            return Ok(ExpressionKind::Constant((is_selected == (op == BinaryOp::Equal)).into()));
        }
        let is_asserted = matches!(op, BinaryOp::Equal | BinaryOp::NotEqual)
            && self.is_inlined_condition(scope)
            && [left, right].iter().all(|it| it.kind != ExprKind::Null);
        let mut operand = |expr: &Expr| -> Lowerable<Expression> {
            let value = self.expression(scope, file, expr)?;
            // What is yet to get its value is not thereby unequal to another.
            Ok(if is_asserted && self.must_have_value(file, expr) {
                Expression::builtin(value.site, Builtin::Present, vec![value])
            } else {
                value
            })
        };
        let (left, right) = (operand(left)?, operand(right)?);
        let left = if op == BinaryOp::Coalesce { item_if_any(left) } else { left };
        let has_unit = |value: &Value| matches!(value, Value::Unit(_) | Value::Quantity(_));
        let operands = left.as_constant().zip(right.as_constant()).filter(|(a, b)| has_unit(a) || has_unit(b));
        let folded = operands.and_then(|(a, b)| code::binary(&self.program, op, a, b).ok());
        Ok(folded.map_or_else(|| ExpressionKind::Binary(op, Box::new(left), Box::new(right)), ExpressionKind::Constant))
    }
}

/// Before `??`, a position beyond the end gives nothing instead of failing.
fn item_if_any(value: Expression) -> Expression {
    let (site, ExpressionKind::Binary(BinaryOp::Index, items, position)) = (value.site, &value.kind) else {
        return value;
    };
    let at_most = |low, high| Expression::binary(site, BinaryOp::LessOrEqual, low, high);
    let (position, size) =
        (Expression::clone(position), Expression::builtin(site, Builtin::Size, vec![Expression::clone(items)]));
    let is_there = Expression::binary(
        site,
        BinaryOp::And,
        at_most(Expression::constant(site, 1), position.clone()),
        at_most(position, size),
    );
    Expression::conditional(site, is_there, value, Expression::constant(site, Value::Null))
}

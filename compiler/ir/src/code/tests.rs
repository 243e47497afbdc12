//! The evaluator, on trees built by hand.

use std::sync::Arc;

use super::*;
use crate::BinaryOp::*;

const SITE: Site = Site(0);

fn number(integer: i64) -> Expression {
    Expression::constant(SITE, integer)
}

fn local(index: u32) -> Expression {
    Expression { site: SITE, kind: ExpressionKind::Local(Local(index)) }
}

fn apply(op: BinaryOp, left: Expression, right: Expression) -> Expression {
    Expression::binary(SITE, op, left, right)
}

fn call(argument: Expression) -> Expression {
    Expression { site: SITE, kind: ExpressionKind::Call(FunctionId(0), vec![argument]) }
}

fn evaluate(program: &Program, expression: &Expression) -> Result<Value, FaultKind> {
    let mut code = Code::new(program);
    let routine = code.compile(expression);
    let mut slots = vec![Value::Null; program.slots.len()];
    Evaluator::default().evaluate(&code, routine, &mut slots[..]).map_err(|fault| fault.kind)
}

fn with_function(result: Expression) -> Program {
    let mut program = Program::default();
    program.functions.push(Function { site: SITE, parameters: 1, body: vec![Step::Return(result)] });
    program
}

#[test]
fn integers_grow_instead_of_wrapping() {
    let recursion = apply(Multiply, local(0), call(apply(Subtract, local(0), number(1))));
    let program = with_function(Expression::conditional(SITE, apply(Less, local(0), number(2)), number(1), recursion));
    let factorial: num_bigint::BigInt = "15511210043330985984000000".parse().unwrap();
    assert_eq!(evaluate(&program, &call(number(25))), Ok(factorial.into()));
    assert_eq!(evaluate(&program, &apply(Divide, call(number(25)), call(number(24)))), Ok(25.into()));
}

#[test]
fn endless_recursion_meets_a_limit() {
    assert!(matches!(evaluate(&with_function(call(local(0))), &call(number(1))), Err(FaultKind::Limit(_))));
}

#[test]
fn division_is_exact_unless_it_is_a_quotient() {
    let program = Program::default();
    assert_eq!(evaluate(&program, &apply(Divide, number(7), number(2))).unwrap().as_f64(), Some(3.5));
    assert_eq!(evaluate(&program, &apply(Quotient, number(-7), number(2))), Ok((-3).into()));
    assert_eq!(evaluate(&program, &apply(Remainder, number(7), number(0))), Err(FaultKind::DivisionByZero));
}

#[test]
fn a_settled_condition_skips_its_right_operand() {
    let failing = || apply(Less, apply(Divide, number(1), number(0)), number(1));
    for (op, left, result) in [(And, false, false), (Or, true, true), (Implies, false, true)] {
        let settled = apply(op, Expression::constant(SITE, left), failing());
        assert_eq!(evaluate(&Program::default(), &settled), Ok(result.into()));
        for right in [false, true] {
            let open = apply(op, Expression::constant(SITE, !left), Expression::constant(SITE, right));
            assert_eq!(evaluate(&Program::default(), &open), Ok(right.into()));
        }
    }
}

#[test]
fn iterations_nest() {
    let iterate = |kind, over, body| {
        let kind = ExpressionKind::Iterate { kind, over: Box::new(over), variable: Local(0), body: Box::new(body) };
        Expression { site: SITE, kind }
    };
    let is_odd = apply(Equal, apply(Remainder, local(0), number(2)), number(1));
    let odd = iterate(Iteration::Select, apply(Range, number(1), number(5)), is_odd);
    let product = iterate(Iteration::Reduce, odd, apply(Multiply, local(0), local(1)));
    assert_eq!(evaluate(&Program::default(), &product), Ok(15.into()));
}

#[test]
fn quantities_convert_within_a_dimension_only() {
    let metre = Unit::base("m", "SI::metre");
    let kilometre = Unit { scale: Real::new(1000.0).unwrap(), ..metre.clone().written("km") };
    let measure =
        |n, unit: &Unit| apply(Measure, number(n), Expression::constant(SITE, Value::Unit(Arc::new(unit.clone()))));
    let sum = apply(Add, measure(300, &metre), measure(2, &kilometre));
    assert_eq!(evaluate(&Program::default(), &apply(Equal, sum, measure(2300, &metre))), Ok(true.into()));
    let (second, factor) = (Unit::base("s", Unit::SECOND), Real::new(3600.0).unwrap());
    let speed = kilometre.times(&Unit { scale: factor, ..second.clone().written("h") }, -1).unwrap();
    let distance =
        Expression::builtin(SITE, Builtin::ToString, vec![apply(Multiply, measure(72, &speed), measure(10, &second))]);
    assert_eq!(evaluate(&Program::default(), &distance), Ok("200.0 [m]".to_owned().into()));
    let mixed = apply(Add, measure(1, &metre), measure(1, &Unit::base("s", Unit::SECOND)));
    assert_eq!(evaluate(&Program::default(), &mixed), Err(FaultKind::invalid("[s] cannot be converted to [m]")));
}

#[test]
fn a_bound_slot_is_evaluated_and_an_unset_one_is_named() {
    let mut program = Program::default();
    let mut slot = |initial| program.slots.push(Slot::new(SITE, Type::Integer, initial));
    let (bound, unset) = (slot(Initial::Bound(apply(Add, number(1), number(2)))), slot(Initial::Unset));
    assert_eq!(evaluate(&program, &apply(Add, number(4), Expression::slot(SITE, bound))), Ok(7.into()));
    assert_eq!(evaluate(&program, &apply(Add, number(4), Expression::slot(SITE, unset))), Err(FaultKind::Unset(unset)));
}

//! The behaviours of fUML's foundational library, known by name, each with its SysML expression.

use crate::model::{Primitive, Value};

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Function {
    pub package: &'static str,
    pub name: &'static str,
    pub parameters: &'static [&'static str],
    /// `None` where it follows from the arguments.
    pub result: Option<Primitive>,
    /// `$0` is the first argument.
    pub expression: &'static str,
    /// Outside it fUML gives no result, where SysML would fail.
    pub domain: Option<&'static str>,
}

const fn total(
    package: &'static str,
    name: &'static str,
    parameters: &'static [&'static str],
    result: Primitive,
    expression: &'static str,
) -> Function {
    Function { package, name, parameters, result: Some(result), expression, domain: None }
}

impl Function {
    const fn only_if(self, domain: &'static str) -> Self {
        Self { domain: Some(domain), ..self }
    }

    const fn untyped(self) -> Self {
        Self { result: None, ..self }
    }

    /// By the last two segments of a qualified name, or of an id in the standard library file.
    pub(crate) fn find(package: &str, name: &str) -> Option<&'static Self> {
        let name = match name {
            "plus" => "+",
            "minus" => "-",
            "times" => "*",
            "divide" => "/",
            "lt" => "<",
            "gt" => ">",
            "le" => "<=",
            "ge" => ">=",
            "Floor-Round" => "Round",
            other => other,
        };
        FUNCTIONS.iter().find(|function| function.package == package && function.name == name)
    }

    pub(crate) fn writes_line(&self) -> bool {
        self.package == IO
    }

    pub(crate) fn takes_unlimited(&self) -> bool {
        self.package == UNLIMITED || self.result == Some(UnlimitedNatural)
    }

    /// `None` where any type will do.
    pub(crate) fn argument_type(&self, argument: usize) -> Option<Primitive> {
        Some(match (self.package, self.name) {
            (INTEGER, "ToInteger") | (REAL, "ToReal") | (UNLIMITED, "ToUnlimitedNatural") | (BOOLEAN, "ToBoolean") => {
                TEXT
            }
            (INTEGER, _) => Integer,
            (STRING, "Substring") | (LIST, "ListGet") if argument > 0 => Integer,
            (REAL, _) => Real,
            (UNLIMITED, _) => UnlimitedNatural,
            (BOOLEAN, _) => Boolean,
            (STRING, _) => TEXT,
            _ => return None,
        })
    }

    pub(crate) fn takes_list(&self, argument: usize) -> bool {
        self.parameters.get(argument).is_some_and(|name| name.starts_with("list"))
    }

    /// Whether arguments that are known to be these literals surely give a result.
    pub(crate) fn is_defined_for(&self, arguments: &[Option<&Value>]) -> bool {
        let nonzero = |value: &Value| match value {
            Value::Integer(number) => *number != 0,
            Value::Real(number) => number.parse::<f64>().is_ok_and(|number| number != 0.0),
            _ => false,
        };
        match (self.domain, arguments) {
            (None, _) => true,
            (Some(DIVISOR), [_, Some(divisor)]) | (Some("$0 != 0"), [Some(divisor)]) => nonzero(divisor),
            (Some(RANGE), [Some(Value::String(text)), Some(Value::Integer(lower)), Some(Value::Integer(upper))]) => {
                1 <= *lower && lower <= upper && *upper <= text.chars().count() as i128
            }
            _ => false,
        }
    }
}

use Primitive::{Boolean, Integer, Real, UnlimitedNatural};

const INTEGER: &str = "IntegerFunctions";
const REAL: &str = "RealFunctions";
const UNLIMITED: &str = "UnlimitedNaturalFunctions";
const BOOLEAN: &str = "BooleanFunctions";
const STRING: &str = "StringFunctions";
const LIST: &str = "ListFunctions";
const IO: &str = "BasicInputOutput";
const X: &[&str] = &["x"];
const XY: &[&str] = &["x", "y"];
const DIVISOR: &str = "$1 != 0";
const RANGE: &str = "1 <= $1 and $1 <= $2 and $2 <= StringFunctions::Length($0)";
const TEXT: Primitive = Primitive::String;

static FUNCTIONS: &[Function] = &[
    total(INTEGER, "Neg", X, Integer, "-$0"),
    total(INTEGER, "Abs", X, Integer, "IntegerFunctions::abs($0)"),
    total(INTEGER, "+", XY, Integer, "$0 + $1"),
    total(INTEGER, "-", XY, Integer, "$0 - $1"),
    total(INTEGER, "*", XY, Integer, "$0 * $1"),
    total(INTEGER, "/", XY, Real, "$0 / $1").only_if(DIVISOR),
    total(INTEGER, "Div", XY, Integer, "RealFunctions::ToInteger($0 / $1)").only_if(DIVISOR),
    total(INTEGER, "Mod", XY, Integer, "$0 % $1"),
    total(INTEGER, "Max", XY, Integer, "IntegerFunctions::max($0, $1)"),
    total(INTEGER, "Min", XY, Integer, "IntegerFunctions::min($0, $1)"),
    total(INTEGER, "<", XY, Boolean, "$0 < $1"),
    total(INTEGER, ">", XY, Boolean, "$0 > $1"),
    total(INTEGER, "<=", XY, Boolean, "$0 <= $1"),
    total(INTEGER, ">=", XY, Boolean, "$0 >= $1"),
    total(INTEGER, "ToString", X, TEXT, "IntegerFunctions::ToString($0)"),
    total(INTEGER, "ToInteger", X, Integer, "IntegerFunctions::ToInteger($0)"),
    total(INTEGER, "ToUnlimitedNatural", X, UnlimitedNatural, "$0").only_if("$0 >= 0"),
    total(REAL, "Neg", X, Real, "-$0"),
    total(REAL, "Abs", X, Real, "RealFunctions::abs($0)"),
    total(REAL, "Inv", X, Real, "1.0 / $0").only_if("$0 != 0"),
    total(REAL, "+", XY, Real, "$0 + $1"),
    total(REAL, "-", XY, Real, "$0 - $1"),
    total(REAL, "*", XY, Real, "$0 * $1"),
    total(REAL, "/", XY, Real, "$0 / $1").only_if(DIVISOR),
    total(REAL, "Max", XY, Real, "RealFunctions::max($0, $1)"),
    total(REAL, "Min", XY, Real, "RealFunctions::min($0, $1)"),
    total(REAL, "Floor", X, Integer, "RealFunctions::floor($0)"),
    // fUML rounds a half upwards, and SysML does not say which way it does.
    total(REAL, "Round", X, Integer, "RealFunctions::floor($0 + 0.5)"),
    total(REAL, "<", XY, Boolean, "$0 < $1"),
    total(REAL, ">", XY, Boolean, "$0 > $1"),
    total(REAL, "<=", XY, Boolean, "$0 <= $1"),
    total(REAL, ">=", XY, Boolean, "$0 >= $1"),
    total(REAL, "ToString", X, TEXT, "RealFunctions::ToString($0)"),
    total(REAL, "ToInteger", X, Integer, "RealFunctions::ToInteger($0)"),
    total(REAL, "ToReal", X, Real, "RealFunctions::ToReal($0)"),
    total(UNLIMITED, "Max", XY, UnlimitedNatural, "if $0 < $1 ? $1 else $0"),
    total(UNLIMITED, "Min", XY, UnlimitedNatural, "if $0 < $1 ? $0 else $1"),
    total(UNLIMITED, "<", XY, Boolean, "$0 < $1"),
    total(UNLIMITED, ">", XY, Boolean, "$0 > $1"),
    total(UNLIMITED, "<=", XY, Boolean, "$0 <= $1"),
    total(UNLIMITED, ">=", XY, Boolean, "$0 >= $1"),
    total(UNLIMITED, "ToString", X, TEXT, "if $0 == * ? \"*\" else IntegerFunctions::ToString($0)"),
    total(UNLIMITED, "ToInteger", X, Integer, "$0").only_if("$0 != *"),
    total(
        UNLIMITED,
        "ToUnlimitedNatural",
        X,
        UnlimitedNatural,
        "if $0 == \"*\" ? * else IntegerFunctions::ToInteger($0)",
    ),
    total(BOOLEAN, "Not", X, Boolean, "not $0"),
    total(BOOLEAN, "And", XY, Boolean, "$0 and $1"),
    total(BOOLEAN, "Or", XY, Boolean, "$0 or $1"),
    total(BOOLEAN, "Xor", XY, Boolean, "$0 xor $1"),
    total(BOOLEAN, "Implies", XY, Boolean, "$0 implies $1"),
    total(BOOLEAN, "ToString", X, TEXT, "BooleanFunctions::ToString($0)"),
    total(BOOLEAN, "ToBoolean", X, Boolean, "BooleanFunctions::ToBoolean($0)"),
    total(STRING, "Size", X, Integer, "StringFunctions::Length($0)"),
    total(STRING, "Concat", XY, TEXT, "$0 + $1"),
    total(STRING, "Substring", &["x", "lower", "upper"], TEXT, "StringFunctions::Substring($0, $1, $2)").only_if(RANGE),
    total(LIST, "ListSize", &["list"], Integer, "SequenceFunctions::size($0)"),
    total(LIST, "ListGet", &["list", "position"], Integer, "$0#($1)")
        .untyped()
        .only_if("1 <= $1 and $1 <= SequenceFunctions::size($0)"),
    total(LIST, "ListConcat", &["list1", "list2"], Integer, "SequenceFunctions::union($0, $1)").untyped(),
    total(IO, "WriteLine", &["text"], TEXT, "").untyped(),
];

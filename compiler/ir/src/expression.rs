//! Expressions and functions, as trees. [`crate::code`] turns them into what is evaluated.

use crate::*;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expression {
    pub site: Site,
    pub kind: ExpressionKind,
}

/// A parameter or variable of a function, or the variable of an iteration. Numbered within the function or, outside
/// one, within the outermost expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Local(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ExpressionKind {
    Constant(Value),
    Slot(SlotId),
    Local(Local),
    IsActive(StateId),
    Unary(UnaryOp, Box<Expression>),
    Binary(BinaryOp, Box<Expression>, Box<Expression>),
    Conditional(Box<Expression>, Box<Expression>, Box<Expression>),
    /// A feature of each value of the operand.
    Field(Box<Expression>, FeatureId),
    Builtin(Builtin, Vec<Expression>),
    /// Has an argument for each parameter.
    Call(FunctionId, Vec<Expression>),
    New(ClassId, Vec<(FeatureId, Expression)>),
    /// `istype`, or `hastype` if exact.
    Is {
        operand: Box<Expression>,
        ty: Type,
        exact: bool,
    },
    /// Those values of the operand that have the type.
    As(Box<Expression>, Type),
    /// Every instance that has been created.
    All(ClassId),
    /// `body` sees each item as `variable`. For a reduction it sees the result so far there, and the item as the next local.
    Iterate {
        kind: Iteration,
        over: Box<Expression>,
        variable: Local,
        body: Box<Expression>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Not,
    Negate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    /// Exact: `7 / 2` is `3.5`.
    Divide,
    /// Of integers, truncated towards zero.
    Quotient,
    Remainder,
    Power,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    Xor,
    /// This and the next three evaluate their right operand only if it matters.
    And,
    Or,
    Implies,
    Coalesce,
    Range,
    /// Counts from 1.
    Index,
    /// A number and a unit.
    Measure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Iteration {
    Collect,
    Select,
    Reject,
    ForAll,
    Exists,
    Reduce,
}

macro_rules! builtins {
    ($($variant:ident $name:literal $arity:pat,)*) => {
        /// The functions of the Kernel Function Library that are not operators, and a few that lowering needs.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Builtin {
            $($variant,)*
        }

        impl Builtin {
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            pub fn takes(self, arguments: usize) -> bool {
                match self {
                    $(Self::$variant => matches!(arguments, $arity),)*
                }
            }
        }
    };
}

builtins! {
    Concatenate "," _,
    Size "size" 1,
    IsEmpty "isEmpty" 1,
    NotEmpty "notEmpty" 1,
    Includes "includes" 2,
    IncludesOnly "includesOnly" 2,
    Excludes "excludes" 2,
    Equals "equals" 2,
    Intersection "intersection" 2,
    IncludingAt "includingAt" 3,
    Excluding "excluding" 2,
    ExcludingAt "excludingAt" 2..=3,
    Subsequence "subsequence" 2..=3,
    Head "head" 1,
    Tail "tail" 1,
    Last "last" 1,
    Sum "sum" 1,
    Product "product" 1,
    AllTrue "allTrue" 1,
    AnyTrue "anyTrue" 1,
    Min "min" 1..=2,
    Max "max" 1..=2,
    Abs "abs" 1,
    IsZero "isZero" 1,
    IsUnit "isUnit" 1,
    Floor "floor" 1,
    Round "round" 1,
    Sqrt "sqrt" 1,
    Gcd "gcd" 2,
    Sin "sin" 1,
    Cos "cos" 1,
    Tan "tan" 1,
    Cot "cot" 1,
    Arcsin "arcsin" 1,
    Arccos "arccos" 1,
    Arctan "arctan" 1,
    Degrees "deg" 1,
    Radians "rad" 1,
    Length "Length" 1,
    Substring "Substring" 3,
    ToString "ToString" 1,
    ToBoolean "ToBoolean" 1,
    ToInteger "ToInteger" 1,
    ToNatural "ToNatural" 1,
    ToReal "ToReal" 1,
    Convert "ConvertQuantity" 2,
    Magnitude "a quantity's number" 1,
    UnitOf "a quantity's unit" 1,
    Present "a value that must be there" 1,
    Assert "an assertion" 1,
    Enqueue "a delivery to a pin" 2,
    Front "the oldest delivery" 1,
    Dequeue "the later deliveries" 1,
    IsAlive "isDuring" 1,
    Destroy "destroy" 1,
    Now "the clock's time" 0,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    pub site: Site,
    /// They are the first locals.
    pub parameters: u32,
    /// Gives nothing if it ends without a `Return`.
    pub body: Vec<Step>,
}

/// A statement of a function, which can assign only its own locals.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Assign(Local, Expression),
    If(Expression, Vec<Step>, Vec<Step>),
    Loop { while_: Option<Expression>, body: Vec<Step>, until: Option<Expression> },
    For(Local, Expression, Vec<Step>),
    Return(Expression),
}

impl Step {
    /// Visits the outermost expressions of the steps, at any depth.
    pub fn expressions<'a>(steps: &'a [Step], visit: &mut dyn FnMut(&'a Expression)) {
        for step in steps {
            match step {
                Step::Assign(_, value) | Step::Return(value) => visit(value),
                Step::If(condition, then, otherwise) => {
                    visit(condition);
                    Self::expressions(then, visit);
                    Self::expressions(otherwise, visit);
                }
                Step::Loop { while_, body, until } => {
                    while_.iter().chain(until).for_each(&mut *visit);
                    Self::expressions(body, visit);
                }
                Step::For(_, over, body) => {
                    visit(over);
                    Self::expressions(body, visit);
                }
            }
        }
    }
}

impl Expression {
    pub fn constant(site: Site, value: impl Into<Value>) -> Self {
        Self { site, kind: ExpressionKind::Constant(value.into()) }
    }

    pub fn slot(site: Site, slot: SlotId) -> Self {
        Self { site, kind: ExpressionKind::Slot(slot) }
    }

    pub fn unary(site: Site, op: UnaryOp, operand: Self) -> Self {
        Self { site, kind: ExpressionKind::Unary(op, Box::new(operand)) }
    }

    pub fn binary(site: Site, op: BinaryOp, left: Self, right: Self) -> Self {
        Self { site, kind: ExpressionKind::Binary(op, Box::new(left), Box::new(right)) }
    }

    pub fn conditional(site: Site, condition: Self, then: Self, otherwise: Self) -> Self {
        Self { site, kind: ExpressionKind::Conditional(Box::new(condition), Box::new(then), Box::new(otherwise)) }
    }

    pub fn builtin(site: Site, builtin: Builtin, arguments: Vec<Self>) -> Self {
        Self { site, kind: ExpressionKind::Builtin(builtin, arguments) }
    }

    pub fn as_constant(&self) -> Option<&Value> {
        if let ExpressionKind::Constant(value) = &self.kind { Some(value) } else { None }
    }

    /// The slot, and the features after it, that it reads.
    pub fn as_place(&self) -> Option<Place> {
        match &self.kind {
            ExpressionKind::Slot(slot) => Some((*slot).into()),
            ExpressionKind::Field(inner, feature) => {
                let mut place = inner.as_place()?;
                place.path.push(*feature);
                Some(place)
            }
            _ => None,
        }
    }

    /// Visits this expression, then its operands at any depth.
    pub fn visit<'a>(&'a self, visit: &mut dyn FnMut(&'a Expression)) {
        use ExpressionKind::*;
        visit(self);
        match &self.kind {
            Constant(_) | Slot(_) | Local(_) | IsActive(_) | All(_) => {}
            Unary(_, operand) | Field(operand, _) | Is { operand, .. } | As(operand, _) => operand.visit(visit),
            Binary(_, left, right) | Iterate { over: left, body: right, .. } => {
                left.visit(visit);
                right.visit(visit);
            }
            Conditional(condition, then, otherwise) => {
                [condition, then, otherwise].iter().for_each(|it| it.visit(visit))
            }
            Builtin(_, arguments) | Call(_, arguments) => arguments.iter().for_each(|it| it.visit(visit)),
            New(_, arguments) => arguments.iter().for_each(|it| it.1.visit(visit)),
        }
    }
}

//! The language of the step system: guarded, structured operations on integer slots.

use pipeline_ir::ids;

use crate::outline::Event;
use crate::ratio;

ids! {
    pub fn index;
    /// One integer of the state, or scratch space within a step. All start as 0.
    Slot,
    /// A block with a name. None calls itself, directly or not.
    Procedure,
    /// A place in the source where arithmetic can fail.
    Site,
    /// A reason why a run cannot be followed further.
    Stop,
}

pub type Block = Vec<Op>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Assign(Slot, Term),
    If(Term, Block, Block),
    /// The block at the index that the slot holds.
    Switch(Slot, Vec<Block>),
    /// Every arm whose guard holds is a possible run, tried in order. The block runs if none holds.
    Choose(Vec<(Term, Block)>, Block),
    /// Every value from the first term to the second, in turn. The first is always tried.
    Pick(Slot, Term, Term),
    While(Term, Block),
    Call(Procedure),
    /// This alternative is not a run.
    Blocked,
    /// This alternative is a run that cannot be followed, so nothing is proved about what comes after.
    Stop(Stop),
    /// Tells a witness what happened. The search leaves these out.
    Record(Event, Vec<Term>),
}

/// Booleans are 0 and 1. `All`, `Any` and `If` evaluate no more than they need.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Constant(i64),
    Slot(Slot),
    Not(Box<Term>),
    All(Vec<Term>),
    Any(Vec<Term>),
    Compare(Comparison, Box<[Term; 2]>),
    Compute(Operator, Box<[Term; 2]>, Site),
    If(Box<[Term; 3]>),
    /// The term, once the block has run. The block chooses nothing and writes scratch slots only.
    After(Block, Box<Term>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    Less,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    /// Truncates towards zero, and `Remainder` goes with it.
    Divide,
    Remainder,
    Power,
    Ratio(ratio::Operator),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Undefined {
    Overflow,
    DivisionByZero,
    /// The result exists, but is not of the operands' kind: `2 ** -1` among the integers.
    Inexact,
}

impl Operator {
    /// Whether it can fail other than by overflow, given its right operand if that is known.
    pub(crate) fn may_be_undefined(self, right: Option<i64>) -> bool {
        use ratio::Operator::{Add, Divide, Floor, Less, Multiply, Of, Power, Remainder, Subtract, Whole};
        match self {
            Self::Add | Self::Subtract | Self::Multiply | Self::Ratio(Add | Subtract | Multiply | Less) => false,
            Self::Divide | Self::Remainder | Self::Ratio(Divide | Remainder | Of | Floor) => {
                right.is_none_or(|it| it == 0)
            }
            Self::Power | Self::Ratio(Power) => right.is_none_or(|exponent| exponent < 0),
            Self::Ratio(Whole) => true,
        }
    }

    pub fn apply(self, left: i64, right: i64) -> Result<i64, Undefined> {
        match self {
            Self::Add => left.checked_add(right),
            Self::Subtract => left.checked_sub(right),
            Self::Multiply => left.checked_mul(right),
            Self::Divide | Self::Remainder if right == 0 => return Err(Undefined::DivisionByZero),
            Self::Divide => left.checked_div(right),
            Self::Remainder => left.checked_rem(right),
            Self::Power if right < 0 => return Err(Undefined::Inexact),
            Self::Power => u32::try_from(right).ok().and_then(|exponent| left.checked_pow(exponent)),
            Self::Ratio(operator) => return operator.apply(left, right),
        }
        .ok_or(Undefined::Overflow)
    }
}

impl From<Slot> for Term {
    fn from(slot: Slot) -> Self {
        Self::Slot(slot)
    }
}

impl From<i64> for Term {
    fn from(value: i64) -> Self {
        Self::Constant(value)
    }
}

impl From<bool> for Term {
    fn from(value: bool) -> Self {
        Self::Constant(value.into())
    }
}

/// These constructors fold what is constant, so that the lowering need not.
impl Term {
    pub const TRUE: Self = Self::Constant(1);
    pub const FALSE: Self = Self::Constant(0);

    pub fn constant(&self) -> Option<i64> {
        if let Self::Constant(value) = self { Some(*value) } else { None }
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Constant(value) => (value == 0).into(),
            Self::Not(inner) => *inner,
            other => Self::Not(Box::new(other)),
        }
    }

    pub fn all(terms: impl IntoIterator<Item = Self>) -> Self {
        Self::junction(terms, true)
    }

    pub fn any(terms: impl IntoIterator<Item = Self>) -> Self {
        Self::junction(terms, false)
    }

    fn junction(terms: impl IntoIterator<Item = Self>, neutral: bool) -> Self {
        let mut kept = Vec::new();
        for term in terms {
            match term {
                Self::Constant(value) if (value != 0) == neutral => {}
                // What comes before it is still evaluated if that may fail.
                Self::Constant(_) if kept.iter().all(Self::is_total) => return (!neutral).into(),
                Self::All(inner) if neutral => kept.extend(inner),
                Self::Any(inner) if !neutral => kept.extend(inner),
                other => kept.push(other),
            }
        }
        match kept.len() {
            0 | 1 => kept.pop().unwrap_or(neutral.into()),
            _ if neutral => Self::All(kept),
            _ => Self::Any(kept),
        }
    }

    pub fn equal(left: impl Into<Self>, right: impl Into<Self>) -> Self {
        Self::compare(Comparison::Equal, left.into(), right.into())
    }

    pub fn less(left: impl Into<Self>, right: impl Into<Self>) -> Self {
        Self::compare(Comparison::Less, left.into(), right.into())
    }

    pub fn nonzero(term: impl Into<Self>) -> Self {
        Self::equal(term, 0).negated()
    }

    fn compare(comparison: Comparison, left: Self, right: Self) -> Self {
        match (comparison, left.constant().zip(right.constant())) {
            (Comparison::Equal, Some((left, right))) => (left == right).into(),
            (Comparison::Less, Some((left, right))) => (left < right).into(),
            (_, None) => Self::Compare(comparison, Box::new([left, right])),
        }
    }

    pub fn compute(operator: Operator, left: impl Into<Self>, right: impl Into<Self>, site: Site) -> Self {
        let (left, right) = (left.into(), right.into());
        match left.constant().zip(right.constant()).map(|(left, right)| operator.apply(left, right)) {
            Some(Ok(value)) => Self::Constant(value),
            _ => Self::Compute(operator, Box::new([left, right]), site),
        }
    }

    pub fn conditional(condition: Self, then: Self, otherwise: Self) -> Self {
        match condition.constant() {
            Some(0) => otherwise,
            Some(_) => then,
            None => Self::If(Box::new([condition, then, otherwise])),
        }
    }

    /// Whether evaluating it can never fail.
    pub fn is_total(&self) -> bool {
        !matches!(self, Self::Compute(..) | Self::After(..)) && self.operands().iter().all(Self::is_total)
    }

    /// Shows `visit` every operation within it.
    pub fn visit(&self, visit: &mut impl FnMut(&Op)) {
        if let Self::After(block, _) = self {
            block.iter().for_each(|op| op.visit(visit));
        }
        self.operands().iter().for_each(|operand| operand.visit(visit));
    }

    pub fn operands(&self) -> &[Self] {
        match self {
            Self::Constant(_) | Self::Slot(_) => &[],
            Self::Not(inner) | Self::After(_, inner) => std::slice::from_ref(inner),
            Self::All(terms) | Self::Any(terms) => terms,
            Self::Compare(_, terms) | Self::Compute(_, terms, _) => terms.as_slice(),
            Self::If(terms) => terms.as_slice(),
        }
    }
}

impl Op {
    /// Ends the alternatives in which the condition does not hold.
    pub fn assume(condition: Term) -> Self {
        Self::when(condition.negated(), vec![Self::Blocked])
    }

    pub fn assign(slot: Slot, value: impl Into<Term>) -> Self {
        Self::Assign(slot, value.into())
    }

    pub fn when(condition: Term, then: Block) -> Self {
        Self::If(condition, then, Vec::new())
    }

    /// Shows `visit` this operation and all within it, but not those of procedures.
    pub fn visit(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        let (terms, blocks) = self.contents();
        terms.into_iter().for_each(|term| term.visit(visit));
        blocks.into_iter().flatten().for_each(|op| op.visit(visit));
    }

    /// The same operation with other blocks, which are in the order of `contents`.
    pub fn with_blocks(&self, blocks: Vec<Block>) -> Self {
        let mut blocks = blocks.into_iter();
        let mut next = || blocks.next().unwrap_or_default();
        match self {
            Self::If(condition, ..) => Self::If(condition.clone(), next(), next()),
            Self::Switch(slot, cases) => Self::Switch(*slot, cases.iter().map(|_| next()).collect()),
            Self::Choose(arms, _) => {
                Self::Choose(arms.iter().map(|(guard, _)| (guard.clone(), next())).collect(), next())
            }
            Self::While(condition, _) => Self::While(condition.clone(), next()),
            Self::Assign(..) | Self::Pick(..) | Self::Call(_) | Self::Blocked | Self::Stop(_) | Self::Record(..) => {
                self.clone()
            }
        }
    }

    /// The terms and the blocks directly in it.
    pub fn contents(&self) -> (Vec<&Term>, Vec<&Block>) {
        match self {
            Self::Assign(_, value) => (vec![value], Vec::new()),
            Self::If(condition, then, otherwise) => (vec![condition], vec![then, otherwise]),
            Self::Switch(_, cases) => (Vec::new(), cases.iter().collect()),
            Self::Choose(arms, otherwise) => (
                arms.iter().map(|(guard, _)| guard).collect(),
                arms.iter().map(|(_, block)| block).chain([otherwise]).collect(),
            ),
            Self::Pick(_, first, last) => (vec![first, last], Vec::new()),
            Self::While(condition, body) => (vec![condition], vec![body]),
            Self::Record(_, values) => (values.iter().collect(), Vec::new()),
            Self::Call(_) | Self::Blocked | Self::Stop(_) => (Vec::new(), Vec::new()),
        }
    }
}

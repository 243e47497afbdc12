//! Register code: expressions are compiled once, and every back end evaluates them with the same machine.
//!
//! [`Code::new`] compiles a program's functions and bound slots, [`Code::compile`] adds an expression, and an
//! [`Evaluator`] runs it against a [`Memory`].

mod arithmetic;
mod builtins;
mod compile;
mod evaluate;
mod fault;
mod objects;
#[cfg(test)]
mod tests;

pub use arithmetic::{binary, unary};
pub use builtins::{append, dequeue, enqueue, shorten};
pub use evaluate::Evaluator;
pub use fault::{Fault, FaultKind};
pub use objects::{Instance, class_of, conform, has_enough, has_type, within_bound};

use crate::*;

/// The most values in a sequence, bytes in a string, and bits in an integer.
pub const MOST_ITEMS: usize = 1 << 24;

/// What an expression reads. A back end without objects gives only `slot`, and perhaps `is_active`.
pub trait Memory {
    fn slot(&self, slot: SlotId) -> &Value;

    fn is_active(&self, _: StateId) -> bool {
        false
    }

    /// The objects that the run has created, in the order of their ids.
    fn instances(&self) -> &[Instance] {
        &[]
    }

    /// None if objects cannot be created or changed.
    fn instances_mut(&mut self) -> Option<&mut Vec<Instance>> {
        None
    }

    fn seconds(&self) -> Option<f64> {
        None
    }
}

impl Memory for [Value] {
    #[inline]
    fn slot(&self, slot: SlotId) -> &Value {
        &self[slot.index()]
    }
}

/// A compiled expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Routine {
    start: u32,
    registers: u32,
}

pub struct Code<'a> {
    program: &'a Program,
    division: BinaryOp,
    instructions: Vec<Instruction>,
    /// For each instruction, the expression that it belongs to.
    sites: Vec<Site>,
    constants: Vec<Value>,
    functions: Table<FunctionId, Routine>,
    bound: Table<SlotId, Option<Routine>>,
}

type Register = u32;

#[derive(Clone, Copy, Debug)]
enum Operand {
    Register(Register),
    Slot(SlotId),
    Constant(u32),
}

/// The first register of an instruction takes its result. Arguments are in consecutive registers, from that one on.
#[derive(Clone, Debug)]
enum Instruction {
    Move(Register, Operand),
    /// Empties the operand, so that a sequence that is being built has one owner and grows in place.
    Append(Register, Register),
    Unary(Register, UnaryOp, Operand),
    Binary(Register, BinaryOp, Operand, Operand),
    IsActive(Register, StateId),
    Bound(Register, SlotId),
    Field(Register, Operand, FeatureId),
    Builtin(Register, Builtin, u32),
    Call(Register, FunctionId),
    New(Register, ClassId, Box<[FeatureId]>),
    Is(Register, Operand, Type, bool),
    As(Register, Operand, Type),
    All(Register, ClassId),
    Jump(u32),
    JumpIf(Operand, bool, u32),
    JumpUnlessNull(Operand, u32),
    /// Takes the next item of the sequence in `items`, whose position is in the register after it, or jumps.
    Next {
        item: Register,
        items: Register,
        exit: u32,
    },
    Return(Operand),
}

//! Register code. The registers are the slots, then constants and temporaries.

use std::ops::Range;

use crate::outline::Event;
use crate::program::{Operator, Site, Stop};

/// Copying this many slots in vain costs less than copying twice.
const WIDEST_GAP: usize = 32;

pub(crate) type Register = u32;
/// The index of an instruction. While compiling, the index of a label.
pub(crate) type Address = u32;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Instruction {
    Move(Register, Register),
    Compute(Operator, Register, Register, Register, Site),
    Jump(Address),
    IfEqual(Register, Register, Address),
    IfNotEqual(Register, Register, Address),
    IfLess(Register, Register, Address),
    IfNotLess(Register, Register, Address),
    /// Takes the jump that comes as many instructions later as the register says.
    Skip(Register),
    /// Notes an arm whose guard holds.
    Offer(Address),
    /// Takes the first arm offered and saves the others for later. With none, goes on.
    Dispatch,
    Call(Address),
    Return,
    Blocked,
    Stop(Stop),
    Log(Register),
    Done,
}

/// Where a compiled block or term begins.
#[derive(Clone, Copy, Debug)]
pub struct Entry(pub(crate) Address);

pub struct Code {
    pub(crate) instructions: Vec<Instruction>,
    /// The first value of each register.
    pub(crate) registers: Vec<i64>,
    pub(crate) slots: usize,
    /// Stretches that hold every slot which an instruction writes. A slice writes few of its system's.
    pub(crate) written: Vec<Range<usize>>,
    /// Each recorded event, and how many values follow it in the log.
    pub(crate) events: Vec<(Event, usize)>,
}

impl Instruction {
    pub(crate) fn target(&mut self) -> Option<&mut Address> {
        match self {
            Self::Jump(target)
            | Self::IfEqual(.., target)
            | Self::IfNotEqual(.., target)
            | Self::IfLess(.., target)
            | Self::IfNotLess(.., target)
            | Self::Offer(target)
            | Self::Call(target) => Some(target),
            _ => None,
        }
    }
}

impl Code {
    pub(crate) fn finish(&mut self) {
        self.shorten_jumps();
        let mut is_written = vec![false; self.registers.len()];
        for instruction in &self.instructions {
            if let Instruction::Move(to, _) | Instruction::Compute(_, to, ..) = instruction {
                is_written[*to as usize] = true;
            }
        }
        let slots: Vec<_> = (0..self.slots).filter(|slot| is_written[*slot]).collect();
        let stretches = slots.chunk_by(|left, right| right - left <= WIDEST_GAP);
        self.written = stretches.map(|near| near[0]..near[near.len() - 1] + 1).collect();
    }

    /// A jump to a jump, or to a test that it has just made, goes where that leads. Later ones are shortened first.
    fn shorten_jumps(&mut self) {
        use Instruction::{IfEqual, IfNotEqual, Jump};
        for index in (0..self.instructions.len()).rev() {
            let mut instruction = self.instructions[index];
            while let Some(target) = instruction.target().copied().filter(|target| *target as usize > index) {
                let further = match (instruction, self.instructions[target as usize]) {
                    (_, Jump(further)) => further,
                    (IfEqual(a, b, _), IfEqual(c, d, further)) | (IfNotEqual(a, b, _), IfNotEqual(c, d, further))
                        if (a, b) == (c, d) =>
                    {
                        further
                    }
                    _ => break,
                };
                instruction.target().into_iter().for_each(|own| *own = further);
                if further <= target {
                    break;
                }
            }
            self.instructions[index] = instruction;
        }
    }
}

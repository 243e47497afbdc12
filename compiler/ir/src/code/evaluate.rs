//! The register machine. Calls of functions use a stack of its own, so deep recursion cannot overflow the thread's.

use std::collections::HashMap;
use std::sync::Arc;

use super::arithmetic::{binary, integers, unary};
use super::builtins::{append, call_builtin};
use super::objects::{enough_if_any, has_type, within_bound};
use super::{Code, Fault, FaultKind, Instruction, Memory, Operand, Routine};
use crate::*;

const MOST_CALLS: usize = 100_000;
/// Bound slots and defaults are evaluated by native recursion.
const MOST_NESTING: u32 = 20_000;
/// Below this depth nothing is remembered, and the stack is not looked at.
const SHALLOW: u32 = 8;
const MOST_STEPS: u64 = 200_000_000;

/// Scratch space for evaluating. Keep one for each thread.
#[derive(Default)]
pub struct Evaluator {
    registers: Vec<Value>,
    /// For each call in progress: where the caller goes on, and its first register.
    calls: Vec<(u32, usize)>,
    nesting: u32,
    /// The bound slots that this evaluation has read deep down, so that values which share others take no exponential time.
    known: HashMap<SlotId, Value>,
    /// Passes of loops, and calls, in this evaluation.
    steps: u64,
}

impl Evaluator {
    #[inline]
    pub fn evaluate<M: Memory + ?Sized>(
        &mut self,
        code: &Code,
        routine: Routine,
        memory: &mut M,
    ) -> Result<Value, Box<Fault>> {
        self.reset();
        self.run(code, routine, 0, memory)
    }

    /// Evaluates a condition.
    #[inline]
    pub fn holds<M: Memory + ?Sized>(
        &mut self,
        code: &Code,
        routine: Routine,
        memory: &mut M,
    ) -> Result<bool, Box<Fault>> {
        match self.evaluate(code, routine, memory)? {
            Value::Boolean(holds) => Ok(holds),
            other => {
                let at = routine.start as usize;
                let operand =
                    if let Instruction::Return(operand) = code.instructions[at] { Some(operand) } else { None };
                Err(blame(not_a_condition(&other), operand, memory).at(code.sites[at]))
            }
        }
    }

    /// The value of a slot, bound or not.
    pub fn read<M: Memory + ?Sized>(&mut self, code: &Code, slot: SlotId, memory: &mut M) -> Result<Value, Box<Fault>> {
        self.reset();
        self.slot(code, slot, 0, memory)
    }

    /// A feature of each of the values.
    pub fn read_field<M: Memory + ?Sized>(
        &mut self,
        code: &Code,
        of: &Value,
        feature: FeatureId,
        memory: &mut M,
    ) -> Result<Value, Box<Fault>> {
        self.reset();
        self.field(code, of, feature, code.program.features[feature], 0, memory)
    }

    #[inline]
    pub(super) fn reset(&mut self) {
        self.calls.clear();
        self.nesting = 0;
        self.steps = 0;
        if !self.known.is_empty() {
            self.known.clear();
        }
    }

    pub(super) fn slot<M: Memory + ?Sized>(
        &mut self,
        code: &Code,
        slot: SlotId,
        free: usize,
        memory: &mut M,
    ) -> Result<Value, Box<Fault>> {
        match code.bound[slot] {
            Some(_)
                if self.nesting > SHALLOW
                    && let Some(known) = self.known.get(&slot) =>
            {
                Ok(known.clone())
            }
            Some(routine) => {
                let (value, declared) = (self.nested(code, routine, None, free, memory)?, &code.program.slots[slot]);
                within_bound(&value, declared.most)
                    .and_then(|()| enough_if_any(&value, declared.least))
                    .map_err(|kind| kind.at(declared.site))?;
                if self.nesting > SHALLOW {
                    self.known.insert(slot, value.clone());
                }
                Ok(value)
            }
            None => Ok(memory.slot(slot).clone()),
        }
    }

    /// Runs a routine in the registers from `free` on.
    pub(super) fn nested<M: Memory + ?Sized>(
        &mut self,
        code: &Code,
        routine: Routine,
        argument: Option<Value>,
        free: usize,
        memory: &mut M,
    ) -> Result<Value, Box<Fault>> {
        let site = code.sites[routine.start as usize];
        self.nesting += 1;
        if self.nesting > MOST_NESTING {
            let message = format!("values depend on one another more than {MOST_NESTING} deep, or in a circle");
            return Err(FaultKind::Limit(message).at(site));
        }
        self.count_step().map_err(|kind| kind.at(site))?;
        if let Some(argument) = argument {
            self.reserve(free + 1);
            self.registers[free] = argument;
        }
        let calls = self.calls.len();
        let result = match self.nesting > SHALLOW {
            true => stacker::maybe_grow(128 << 10, 4 << 20, || self.run(code, routine, free, memory)),
            false => self.run(code, routine, free, memory),
        };
        // A fault leaves its calls behind, and the caller may go on in spite of it.
        self.calls.truncate(calls);
        self.nesting -= 1;
        result
    }

    #[inline]
    fn reserve(&mut self, registers: usize) {
        if self.registers.len() < registers {
            self.registers.resize(registers, Value::Null);
        }
    }

    #[inline]
    fn count_step(&mut self) -> Result<(), FaultKind> {
        self.steps += 1;
        if self.steps > MOST_STEPS {
            return Err(FaultKind::Limit(format!("the calculation has not ended after {MOST_STEPS} steps")));
        }
        Ok(())
    }

    fn run<M: Memory + ?Sized>(
        &mut self,
        code: &Code,
        routine: Routine,
        mut base: usize,
        memory: &mut M,
    ) -> Result<Value, Box<Fault>> {
        let outer_calls = self.calls.len();
        let mut next = routine.start as usize;
        self.reserve(base + routine.registers as usize);
        loop {
            let at = next;
            next += 1;
            macro_rules! read {
                ($operand:expr) => {
                    match $operand {
                        Operand::Register(register) => &self.registers[base + register as usize],
                        Operand::Slot(slot) => memory.slot(slot),
                        Operand::Constant(index) => &code.constants[index as usize],
                    }
                };
            }
            macro_rules! or_fail {
                ($result:expr $(, $operand:expr)*) => {
                    match $result {
                        Ok(value) => value,
                        Err(kind) => return Err(blame(kind, [$($operand),*], memory).at(code.sites[at])),
                    }
                };
            }
            let (to, value) = match code.instructions[at] {
                Instruction::Binary(to, op, left, right) => {
                    let (a, b) = (read!(left), read!(right));
                    if let (&Value::Integer(a), &Value::Integer(b)) = (a, b)
                        && let Some(result) = integers(op, a, b)
                    {
                        result.store(&mut self.registers[base + to as usize]);
                        continue;
                    }
                    (to, or_fail!(binary(code.program, op, a, b), left, right))
                }
                Instruction::Return(operand) => {
                    let value = match operand {
                        Operand::Register(register) => std::mem::take(&mut self.registers[base + register as usize]),
                        Operand::Slot(_) | Operand::Constant(_) => read!(operand).clone(),
                    };
                    if self.calls.len() == outer_calls {
                        return Ok(value);
                    }
                    self.registers[base] = value;
                    let (resume, caller) = self.calls.pop().unwrap_or_default();
                    (next, base) = (resume as usize, caller);
                    continue;
                }
                Instruction::Move(to, operand) => (to, read!(operand).clone()),
                Instruction::Unary(to, op, operand) => (to, or_fail!(unary(op, read!(operand)), operand)),
                Instruction::Jump(target) => {
                    or_fail!(self.count_step());
                    next = target as usize;
                    continue;
                }
                Instruction::JumpIf(operand, wanted, target) => {
                    match read!(operand) {
                        Value::Boolean(holds) if *holds == wanted => next = target as usize,
                        Value::Boolean(_) => {}
                        other => or_fail!(Err(not_a_condition(other)), operand),
                    }
                    continue;
                }
                Instruction::JumpUnlessNull(operand, target) => {
                    if !matches!(read!(operand), Value::Null) {
                        next = target as usize;
                    }
                    continue;
                }
                Instruction::Next { item, items, exit } => {
                    let items = base + items as usize;
                    let position = if let Value::Integer(position) = self.registers[items + 1] { position } else { 0 };
                    let Some(value) = self.registers[items].items().get(position as usize).cloned() else {
                        next = exit as usize;
                        continue;
                    };
                    self.registers[items + 1] = Value::Integer(position + 1);
                    (item, value)
                }
                Instruction::Append(to, from) => {
                    let more = std::mem::take(&mut self.registers[base + from as usize]);
                    or_fail!(append(&mut self.registers[base + to as usize], &more));
                    continue;
                }
                Instruction::Call(first, function) => {
                    or_fail!(self.count_step());
                    if self.calls.len() >= MOST_CALLS {
                        or_fail!(Err(FaultKind::Limit(format!("calls are nested more than {MOST_CALLS} deep"))));
                    }
                    let callee = code.functions[function];
                    self.calls.push((next as u32, base));
                    (next, base) = (callee.start as usize, base + first as usize);
                    self.reserve(base + callee.registers as usize + 1);
                    continue;
                }
                Instruction::IsActive(to, state) => (to, memory.is_active(state).into()),
                Instruction::Bound(to, slot) => (to, self.slot(code, slot, base + to as usize, memory)?),
                Instruction::Field(to, operand, feature) => {
                    let of = read!(operand).clone();
                    (to, self.field(code, &of, feature, code.sites[at], base + to as usize, memory)?)
                }
                Instruction::Builtin(to, builtin, count) => {
                    let arguments = &mut self.registers[base + to as usize..][..count as usize];
                    let result = call_builtin(code.program, builtin, arguments, memory);
                    arguments.fill(Value::Null);
                    (to, or_fail!(result))
                }
                Instruction::New(to, class, ref given) => {
                    let arguments = self.registers[base + to as usize..].iter_mut().map(std::mem::take);
                    let given = given.iter().copied().zip(arguments).collect();
                    (to, self.create(code, class, given, code.sites[at], base + to as usize, memory)?)
                }
                Instruction::Is(to, operand, ty, exact) => {
                    let items = read!(operand).items();
                    (to, items.iter().all(|item| has_type(code.program, item, ty, exact, memory)).into())
                }
                Instruction::As(to, operand, ty) => {
                    let items = read!(operand).items().iter().filter_map(|item| cast(code.program, item, ty, memory));
                    (to, Value::sequence(items.collect()))
                }
                Instruction::All(to, class) => (to, extent(code.program, class, memory)),
            };
            self.registers[base + to as usize] = value;
        }
    }
}

fn cast<M: Memory + ?Sized>(program: &Program, item: &Value, ty: Type, memory: &M) -> Option<Value> {
    let item = match (item, ty) {
        (Value::Real(_), Type::Integer | Type::Natural) => super::conform(item.clone(), ty, false).ok()?,
        (Value::Quantity(quantity), Type::Real | Type::Integer) => Arc::as_ref(quantity).number.clone(),
        _ => item.clone(),
    };
    has_type(program, &item, ty, false, memory).then_some(item)
}

fn extent<M: Memory + ?Sized>(program: &Program, class: ClassId, memory: &M) -> Value {
    let literals = (0..program.classes[class].literals.len() as u32).map(|index| Value::Literal(class, index));
    let objects =
        (0..program.objects.len() + memory.instances().len()).map(|it| Value::Object(ObjectId::from_index(it)));
    let members = objects.filter(|object| has_type(program, object, Type::Class(class), false, memory));
    Value::sequence(literals.chain(members).collect())
}

#[cold]
pub(super) fn not_a_condition(value: &Value) -> FaultKind {
    if *value == Value::Null {
        return FaultKind::NoValue;
    }
    FaultKind::invalid(format_args!("a condition must be a Boolean, but this gives {}", value.kind()))
}

/// Names the slot, if an operation failed because one has no value.
#[cold]
fn blame<M: Memory + ?Sized>(kind: FaultKind, operands: impl IntoIterator<Item = Operand>, memory: &M) -> FaultKind {
    let unset = operands.into_iter().find_map(|operand| match operand {
        Operand::Slot(slot) if *memory.slot(slot) == Value::Null => Some(FaultKind::Unset(slot)),
        Operand::Slot(_) | Operand::Register(_) | Operand::Constant(_) => None,
    });
    unset.filter(|_| kind == FaultKind::NoValue).unwrap_or(kind)
}

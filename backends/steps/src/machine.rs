//! Runs compiled code through all of its alternatives, in a fixed order. The search, the recovery of witnesses and
//! replay all step through here, so they cannot disagree.

use std::ops::ControlFlow;

use crate::code::{Address, Code, Entry, Instruction};
use crate::outline::{Event, Happening};
use crate::program::{Site, Stop, Undefined};

/// Why a run cannot be followed further.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    Arithmetic(Undefined, Site),
    Stop(Stop),
}

/// Where one alternative ended.
pub struct Outcome<'a> {
    pub slots: &'a [i64],
    pub fault: Option<Fault>,
    log: &'a [i64],
    code: &'a Code,
}

impl Outcome<'_> {
    /// Empty unless the code was compiled with records.
    pub fn happenings(&self) -> Vec<Happening> {
        self.events().map(|(event, values)| Happening { event, values: values.to_vec() }).collect()
    }

    /// The same, without copying.
    pub fn events(&self) -> impl Iterator<Item = (Event, &[i64])> {
        let mut log = self.log;
        std::iter::from_fn(move || {
            let (event, count) = self.code.events[*log.split_off_first()? as usize];
            Some((event, log.split_off(..count)?))
        })
    }
}

/// An alternative not yet taken. Its slots and return addresses are at the ends of the machine's two saved stacks.
struct Alternative {
    address: Address,
    calls: usize,
    log: usize,
    detours: u32,
}

/// A choice counts the alternatives to pass over, but for those that fault. In these high bits it may have a number of
/// detours. It then counts only the alternatives that take no more.
pub(crate) const DETOUR_SHIFT: u32 = 29;
pub const MOST_DETOURS: u32 = u32::MAX >> DETOUR_SHIFT;

pub struct Machine<'a> {
    code: &'a Code,
    registers: Vec<i64>,
    calls: Vec<Address>,
    offers: Vec<Address>,
    log: Vec<i64>,
    alternatives: Vec<Alternative>,
    saved_slots: Vec<i64>,
    saved_calls: Vec<Address>,
    /// How many more the alternative that is being followed may take.
    detours: u32,
}

impl<'a> Machine<'a> {
    pub fn new(code: &'a Code) -> Self {
        Self {
            code,
            registers: code.registers.clone(),
            calls: Vec::new(),
            offers: Vec::new(),
            log: Vec::new(),
            alternatives: Vec::new(),
            saved_slots: Vec::new(),
            saved_calls: Vec::new(),
            detours: 0,
        }
    }

    /// The slots that the next run starts from. A run leaves them as its last alternative did.
    pub fn slots(&mut self) -> &mut [i64] {
        &mut self.registers[..self.code.slots]
    }

    /// Zeroes all that runs have left in the slots.
    pub fn clear(&mut self) {
        self.code.written.iter().for_each(|stretch| self.registers[stretch.clone()].fill(0));
    }

    /// Shows `visit` every alternative that is not blocked, until it breaks.
    #[inline]
    pub fn run<Found>(
        &mut self,
        entry: Entry,
        visit: impl FnMut(Outcome<'_>) -> ControlFlow<Found>,
    ) -> ControlFlow<Found> {
        self.run_within(entry, 0, visit)
    }

    /// Moves on by the alternative that a choice names.
    pub fn take<Found>(&mut self, entry: Entry, choice: u32, read: impl Fn(Outcome<'_>) -> Found) -> Option<Found> {
        let mut left = choice & ((1 << DETOUR_SHIFT) - 1);
        let found = self.run_within(entry, choice >> DETOUR_SHIFT, |outcome| match outcome.fault {
            None if left == 0 => ControlFlow::Break(read(outcome)),
            fault => {
                left -= u32::from(fault.is_none());
                ControlFlow::Continue(())
            }
        });
        found.break_value()
    }

    /// Shows only the alternatives with at most so many detours, from the first arm of a choice to another; with 0, all.
    pub fn run_within<Found>(
        &mut self,
        entry: Entry,
        detours: u32,
        mut visit: impl FnMut(Outcome<'_>) -> ControlFlow<Found>,
    ) -> ControlFlow<Found> {
        self.detours = if detours == 0 { u32::MAX } else { detours };
        self.calls.clear();
        self.log.clear();
        self.alternatives.clear();
        self.saved_slots.clear();
        self.saved_calls.clear();
        let (mut address, slots) = (entry.0, self.code.slots);
        loop {
            self.offers.clear();
            if let Some(fault) = self.follow(address) {
                visit(Outcome { slots: &self.registers[..slots], fault, log: &self.log, code: self.code })?;
            }
            let Some(alternative) = self.alternatives.pop() else { return ControlFlow::Continue(()) };
            for stretch in self.code.written.iter().rev() {
                let rest = self.saved_slots.len() - stretch.len();
                self.registers[stretch.clone()].copy_from_slice(&self.saved_slots[rest..]);
                self.saved_slots.truncate(rest);
            }
            self.calls.clear();
            self.calls.extend(self.saved_calls.drain(self.saved_calls.len() - alternative.calls..));
            self.log.truncate(alternative.log);
            (address, self.detours) = (alternative.address, alternative.detours);
        }
    }

    /// Whether a condition that `Compiler::condition` compiled holds of the slots.
    pub fn holds(&mut self, condition: Entry) -> Result<bool, Fault> {
        self.calls.clear();
        match self.follow(condition.0) {
            Some(Some(fault)) => Err(fault),
            end => Ok(end.is_some()),
        }
    }

    /// Follows one alternative to its end. None if it is blocked.
    fn follow(&mut self, start: Address) -> Option<Option<Fault>> {
        let (instructions, registers) = (self.code.instructions.as_slice(), self.registers.as_mut_slice());
        let mut next = start as usize;
        loop {
            let instruction = &instructions[next];
            next += 1;
            match *instruction {
                Instruction::Move(to, from) => registers[to as usize] = registers[from as usize],
                Instruction::Compute(operator, to, left, right, site) => {
                    match operator.apply(registers[left as usize], registers[right as usize]) {
                        Ok(value) => registers[to as usize] = value,
                        Err(undefined) => return Some(Some(Fault::Arithmetic(undefined, site))),
                    }
                }
                Instruction::Jump(target) => next = target as usize,
                Instruction::IfEqual(left, right, target) => {
                    if registers[left as usize] == registers[right as usize] {
                        next = target as usize;
                    }
                }
                Instruction::IfNotEqual(left, right, target) => {
                    if registers[left as usize] != registers[right as usize] {
                        next = target as usize;
                    }
                }
                Instruction::IfLess(left, right, target) => {
                    if registers[left as usize] < registers[right as usize] {
                        next = target as usize;
                    }
                }
                Instruction::IfNotLess(left, right, target) => {
                    if registers[left as usize] >= registers[right as usize] {
                        next = target as usize;
                    }
                }
                Instruction::Skip(register) => {
                    if let Instruction::Jump(target) = instructions[next + registers[register as usize] as usize] {
                        next = target as usize;
                    }
                }
                Instruction::Offer(target) => self.offers.push(target),
                Instruction::Dispatch => {
                    while let Some(address) = self.offers.pop() {
                        if self.offers.is_empty() {
                            next = address as usize;
                        } else if self.detours > 0 {
                            self.alternatives.push(Alternative {
                                detours: self.detours - 1,
                                address,
                                calls: self.calls.len(),
                                log: self.log.len(),
                            });
                            for stretch in &self.code.written {
                                self.saved_slots.extend_from_slice(&registers[stretch.clone()]);
                            }
                            self.saved_calls.extend_from_slice(&self.calls);
                        }
                    }
                }
                Instruction::Call(target) => {
                    self.calls.push(next as Address);
                    next = target as usize;
                }
                Instruction::Return => next = self.calls.pop()? as usize,
                Instruction::Log(register) => self.log.push(registers[register as usize]),
                Instruction::Blocked => return None,
                Instruction::Stop(stop) => return Some(Some(Fault::Stop(stop))),
                Instruction::Done => return Some(None),
            }
        }
    }
}

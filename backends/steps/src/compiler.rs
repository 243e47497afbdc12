//! Compiles blocks and terms to register code.

use foldhash::HashMap;

use crate::code::{Address, Code, Entry, Instruction, Register};
use crate::program::{Block, Comparison, Op, Operator, Site, Slot, Term};
use crate::system::System;

/// Procedures this short are copied into their callers, and so are those with one caller, down to this depth.
const INLINE_OPS: usize = 4;
const INLINE_DEPTH: usize = 64;

pub struct Compiler<'a> {
    system: &'a System,
    records: bool,
    code: Code,
    labels: Vec<Address>,
    constants: HashMap<i64, Register>,
    procedures: Vec<Option<Address>>,
    pending: Vec<(Address, &'a Block)>,
    /// For each procedure, how many calls the system has. A copy counts as one more, so that there is no second.
    callers: Vec<usize>,
    depth: usize,
}

impl<'a> Compiler<'a> {
    /// Without `records`, the code says nothing of what happened, only where it ends.
    pub fn new(system: &'a System, records: bool) -> Self {
        let slots = system.slots.len();
        Self {
            system,
            records,
            code: Code {
                instructions: Vec::new(),
                registers: vec![0; slots],
                slots,
                written: Vec::new(),
                events: Vec::new(),
            },
            labels: Vec::new(),
            constants: HashMap::default(),
            procedures: vec![None; system.procedures.len()],
            pending: Vec::new(),
            callers: system.callers([]),
            depth: 0,
        }
    }

    /// The blocks, one after the other.
    pub fn sequence(&mut self, blocks: &[&Block]) -> Entry {
        let entry = Entry(self.here());
        blocks.iter().for_each(|block| self.block(block));
        self.emit(Instruction::Done);
        entry
    }

    /// Code that is blocked unless `condition` holds.
    pub fn condition(&mut self, condition: &Term) -> Entry {
        self.sequence(&[&vec![Op::assume(condition.clone())]])
    }

    pub fn finish(mut self) -> Code {
        while let Some((label, block)) = self.pending.pop() {
            self.place(label);
            self.block(block);
            self.emit(Instruction::Return);
        }
        for target in self.code.instructions.iter_mut().filter_map(Instruction::target) {
            *target = self.labels[*target as usize];
        }
        self.code.finish();
        self.code
    }

    fn here(&self) -> Address {
        self.code.instructions.len() as Address
    }

    fn emit(&mut self, instruction: Instruction) {
        self.code.instructions.push(instruction);
    }

    fn label(&mut self) -> Address {
        self.labels.push(0);
        self.labels.len() as Address - 1
    }

    fn place(&mut self, label: Address) {
        self.labels[label as usize] = self.here();
    }

    fn register(&mut self, value: i64) -> Register {
        self.code.registers.push(value);
        self.code.registers.len() as Register - 1
    }

    fn constant(&mut self, value: i64) -> Register {
        self.constants.get(&value).copied().unwrap_or_else(|| {
            let register = self.register(value);
            self.constants.insert(value, register);
            register
        })
    }

    fn block(&mut self, block: &[Op]) {
        block.iter().for_each(|op| self.op(op));
    }

    fn op(&mut self, op: &Op) {
        match op {
            Op::Assign(slot, value) => self.store(slot.0, value),
            Op::If(condition, then, otherwise) => self.branches(condition, then, otherwise),
            Op::Switch(slot, cases) => {
                self.emit(Instruction::Skip(slot.0));
                let end = self.label();
                let labels: Vec<_> =
                    cases.iter().map(|case| if case.is_empty() { end } else { self.label() }).collect();
                labels.iter().for_each(|label| self.emit(Instruction::Jump(*label)));
                self.targets(labels.into_iter().zip(cases).filter(|(_, case)| !case.is_empty()), end);
            }
            Op::Choose(arms, otherwise) => self.choose(arms, otherwise),
            Op::Pick(slot, first, last) => self.pick(*slot, first, last),
            Op::While(condition, body) => {
                let (start, end) = (self.label(), self.label());
                self.place(start);
                self.jump_if(condition, false, end);
                self.block(body);
                self.emit(Instruction::Jump(start));
                self.place(end);
            }
            Op::Call(procedure) => {
                let block = &self.system.procedures[procedure.index()];
                let is_simple =
                    |op: &Op| matches!(op, Op::Assign(_, Term::Constant(_) | Term::Slot(_)) | Op::Record(..));
                if block.len() <= INLINE_OPS && block.iter().all(is_simple) {
                    return self.block(block);
                }
                if self.callers[procedure.index()] == 1 && self.depth < INLINE_DEPTH {
                    (self.callers[procedure.index()], self.depth) = (2, self.depth + 1);
                    self.block(block);
                    self.depth -= 1;
                    return;
                }
                let label = self.procedures[procedure.index()].unwrap_or_else(|| {
                    let label = self.label();
                    self.pending.push((label, block));
                    label
                });
                self.procedures[procedure.index()] = Some(label);
                self.emit(Instruction::Call(label));
            }
            Op::Blocked => self.emit(Instruction::Blocked),
            Op::Stop(stop) => self.emit(Instruction::Stop(*stop)),
            Op::Record(event, values) if self.records => {
                let index = Term::Constant(self.code.events.len() as i64);
                self.code.events.push((*event, values.len()));
                for value in std::iter::once(&index).chain(values) {
                    let register = self.value(value);
                    self.emit(Instruction::Log(register));
                }
            }
            Op::Record(..) => {}
        }
    }

    fn branches(&mut self, condition: &Term, then: &Block, otherwise: &Block) {
        if let Some(value) = condition.constant() {
            return self.block(if value == 0 { otherwise } else { then });
        }
        let (other, end) = (self.label(), self.label());
        self.jump_if(condition, false, other);
        self.block(then);
        if !otherwise.is_empty() {
            self.emit(Instruction::Jump(end));
        }
        self.place(other);
        self.block(otherwise);
        self.place(end);
    }

    /// Blocks that are jumped to, and all go on at `end`.
    fn targets<'b>(&mut self, blocks: impl Iterator<Item = (Address, &'b Block)>, end: Address) {
        let mut blocks = blocks.peekable();
        while let Some((label, block)) = blocks.next() {
            self.place(label);
            self.block(block);
            if blocks.peek().is_some() {
                self.emit(Instruction::Jump(end));
            }
        }
        self.place(end);
    }

    fn choose(&mut self, arms: &[(Term, Block)], otherwise: &Block) {
        match arms {
            [] => return self.block(otherwise),
            [(guard, block)] => return self.branches(guard, block, otherwise),
            _ => {}
        }
        let labels: Vec<_> = arms.iter().map(|_| self.label()).collect();
        for ((guard, _), label) in arms.iter().zip(&labels) {
            let next = self.label();
            self.jump_if(guard, false, next);
            self.emit(Instruction::Offer(*label));
            self.place(next);
        }
        self.emit(Instruction::Dispatch);
        let (none, end) = (self.label(), self.label());
        self.targets(
            [(none, otherwise)].into_iter().chain(labels.into_iter().zip(arms.iter().map(|(_, block)| block))),
            end,
        );
    }

    fn pick(&mut self, slot: Slot, first: &Term, last: &Term) {
        let (test, next, end) = (self.label(), self.label(), self.label());
        self.store(slot.0, first);
        self.emit(Instruction::Jump(test));
        self.place(next);
        let one = self.constant(1);
        // The slot is below `last`, so this cannot overflow.
        self.emit(Instruction::Compute(Operator::Add, slot.0, slot.0, one, Site(0)));
        self.place(test);
        self.jump_if(&Term::less(slot, last.clone()), false, end);
        self.emit(Instruction::Offer(end));
        self.emit(Instruction::Offer(next));
        self.emit(Instruction::Dispatch);
        self.place(end);
    }

    /// Temporaries are never live at a choice, so a saved alternative needs the slots alone.
    fn value(&mut self, term: &Term) -> Register {
        match term {
            Term::Constant(value) => self.constant(*value),
            Term::Slot(slot) => slot.0,
            _ => {
                let register = self.register(0);
                self.store(register, term);
                register
            }
        }
    }

    /// Writes `to` last, so the term may read it.
    fn store(&mut self, to: Register, term: &Term) {
        match term {
            Term::Constant(_) | Term::Slot(_) => {
                let from = self.value(term);
                self.emit(Instruction::Move(to, from));
            }
            Term::Compute(operator, operands, site) => {
                let (left, right) = (self.value(&operands[0]), self.value(&operands[1]));
                self.emit(Instruction::Compute(*operator, to, left, right, *site));
            }
            Term::After(block, result) => {
                self.block(block);
                self.store(to, result);
            }
            Term::If(terms) => self.select(to, &terms[0], &terms[1], &terms[2]),
            Term::Not(_) | Term::All(_) | Term::Any(_) | Term::Compare(..) => {
                self.select(to, term, &Term::TRUE, &Term::FALSE);
            }
        }
    }

    fn select(&mut self, to: Register, condition: &Term, then: &Term, otherwise: &Term) {
        let (other, end) = (self.label(), self.label());
        self.jump_if(condition, false, other);
        self.store(to, then);
        self.emit(Instruction::Jump(end));
        self.place(other);
        self.store(to, otherwise);
        self.place(end);
    }

    fn jump_if(&mut self, condition: &Term, wanted: bool, target: Address) {
        match condition {
            Term::Constant(value) if (*value != 0) == wanted => self.emit(Instruction::Jump(target)),
            Term::Constant(_) => {}
            Term::Not(inner) => self.jump_if(inner, !wanted, target),
            Term::All(terms) | Term::Any(terms) => {
                let deciding = matches!(condition, Term::Any(_));
                let end = self.label();
                let Some((last, others)) = terms.split_last() else { return };
                others
                    .iter()
                    .for_each(|term| self.jump_if(term, deciding, if deciding == wanted { target } else { end }));
                self.jump_if(last, wanted, target);
                self.place(end);
            }
            Term::Compare(comparison, operands) => {
                let (left, right) = (self.value(&operands[0]), self.value(&operands[1]));
                self.emit(match (comparison, wanted) {
                    (Comparison::Equal, true) => Instruction::IfEqual(left, right, target),
                    (Comparison::Equal, false) => Instruction::IfNotEqual(left, right, target),
                    (Comparison::Less, true) => Instruction::IfLess(left, right, target),
                    (Comparison::Less, false) => Instruction::IfNotLess(left, right, target),
                });
            }
            Term::Slot(_) | Term::Compute(..) | Term::If(_) | Term::After(..) => {
                self.jump_if(
                    &Term::Compare(Comparison::Equal, Box::new([condition.clone(), Term::FALSE])),
                    !wanted,
                    target,
                );
            }
        }
    }
}

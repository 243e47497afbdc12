//! Which slots a piece of code reads and writes.

use std::collections::BTreeSet;

use crate::program::{Block, Op, Slot, Term};

pub(super) type Slots = BTreeSet<Slot>;

#[derive(Clone, Default)]
pub(super) struct Effect {
    /// Those that may be read before they are written.
    pub reads: Slots,
    pub may_write: Slots,
    pub must_write: Slots,
}

impl Effect {
    fn writing(slot: Slot) -> Self {
        Self { reads: Slots::new(), may_write: [slot].into(), must_write: [slot].into() }
    }

    fn then(mut self, next: Self) -> Self {
        self.reads.extend(next.reads.difference(&self.must_write));
        self.may_write.extend(next.may_write);
        self.must_write.extend(next.must_write);
        self
    }

    fn or(mut self, other: Self) -> Self {
        self.reads.extend(other.reads);
        self.may_write.extend(other.may_write);
        self.must_write.retain(|slot| other.must_write.contains(slot));
        self
    }

    /// All that decides what it leaves in the slots for which `is_live` holds.
    pub(super) fn inputs(&self, is_live: impl Fn(&Slot) -> bool) -> impl Iterator<Item = Slot> {
        let passed_through = self.may_write.difference(&self.must_write).filter(move |slot| is_live(slot));
        self.reads.iter().chain(passed_through).copied()
    }
}

pub(super) struct Effects<'a> {
    procedures: &'a [Block],
    known: Vec<Option<Effect>>,
}

impl<'a> Effects<'a> {
    pub(super) fn new(procedures: &'a [Block]) -> Self {
        Self { procedures, known: vec![None; procedures.len()] }
    }

    fn of_block(&mut self, block: &[Op]) -> Effect {
        block.iter().fold(Effect::default(), |before, op| before.then(self.of(op)))
    }

    pub(super) fn of(&mut self, op: &Op) -> Effect {
        match op {
            Op::Assign(slot, value) => self.of_term(value).then(Effect::writing(*slot)),
            Op::Pick(slot, first, last) => self.of_term(first).then(Effect::writing(*slot)).then(self.of_term(last)),
            Op::Call(procedure) => {
                let (index, procedures) = (procedure.index(), self.procedures);
                let effect = self.known[index].take().unwrap_or_else(|| self.of_block(&procedures[index]));
                self.known[index].insert(effect).clone()
            }
            Op::Blocked | Op::Stop(_) | Op::Record(..) => Effect::default(),
            Op::While(condition, body) => self.of_term(condition).or(self.of_block(body)),
            Op::If(..) | Op::Switch(..) | Op::Choose(..) => {
                let (terms, blocks) = op.contents();
                let mut tests = terms.into_iter().fold(Effect::default(), |all, term| all.or(self.of_term(term)));
                if let Op::Switch(slot, _) = op {
                    tests.reads.insert(*slot);
                }
                tests.then(blocks.into_iter().map(|block| self.of_block(block)).reduce(Effect::or).unwrap_or_default())
            }
        }
    }

    /// Any part of a term may be skipped, so it must write nothing.
    pub(super) fn of_term(&mut self, term: &Term) -> Effect {
        match term {
            Term::Slot(slot) => Effect { reads: [*slot].into(), ..Effect::default() },
            Term::After(block, value) => self.of_block(block).then(self.of_term(value)).or(Effect::default()),
            _ => term.operands().iter().fold(Effect::default(), |all, operand| all.or(self.of_term(operand))),
        }
    }
}

//! Which slots can influence which, whatever the order of operations. It errs on the side of influence.

use crate::program::{Block, Op, Slot, Term};
use crate::system::System;

/// A graph whose first nodes are the slots. The others stand for procedures, for the conditions of nested blocks, and
/// for whether a run goes on at all.
pub struct Influence {
    sources: Vec<Vec<usize>>,
    slots: usize,
    progress: usize,
}

impl Influence {
    pub fn new(system: &System) -> Self {
        let (slots, progress) = (system.slots.len(), system.slots.len() + system.procedures.len());
        let mut influence = Self { sources: vec![Vec::new(); progress + 1], slots, progress };
        let always = influence.node(Vec::new());
        influence.block(&system.initialize, always);
        influence.block(&system.step, always);
        (slots..).zip(&system.procedures).for_each(|(called, block)| influence.block(block, called));
        influence
    }

    /// For each slot, whether its value can decide if a state is reached where `goal` holds. The rest can be sliced away.
    pub fn cone(&mut self, goal: &Term) -> Vec<bool> {
        let start = self.node(vec![self.progress]);
        self.term(goal, start);
        let (mut reached, mut pending) = (vec![false; self.sources.len()], vec![start]);
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut reached[node], true) {
                pending.extend(&self.sources[node]);
            }
        }
        reached.truncate(self.slots);
        reached
    }

    fn node(&mut self, sources: Vec<usize>) -> usize {
        self.sources.push(sources);
        self.sources.len() - 1
    }

    fn block(&mut self, block: &Block, control: usize) {
        for op in block {
            let (terms, blocks) = op.contents();
            let node = match op {
                Op::Assign(Slot(slot), _) | Op::Pick(Slot(slot), ..) => *slot as usize,
                Op::Call(procedure) => self.slots + procedure.index(),
                Op::Blocked | Op::Stop(_) => self.progress,
                Op::Record(..) => continue,
                Op::Switch(slot, _) => self.node(vec![slot.index()]),
                Op::If(..) | Op::Choose(..) | Op::While(..) => self.node(Vec::new()),
            };
            self.sources[node].push(control);
            terms.into_iter().for_each(|term| self.term(term, node));
            blocks.into_iter().for_each(|block| self.block(block, node));
        }
    }

    fn term(&mut self, term: &Term, reader: usize) {
        match term {
            Term::Slot(slot) => self.sources[reader].push(slot.index()),
            // Whether the block runs depends on the terms around it, which `reader` reads.
            Term::After(block, _) => self.block(block, reader),
            Term::Compute(operator, operands, _)
                if operator.divides() && operands[1].constant().is_none_or(|by| by == 0) =>
            {
                self.sources[self.progress].push(reader);
            }
            _ => {}
        }
        term.operands().iter().for_each(|operand| self.term(operand, reader));
    }
}

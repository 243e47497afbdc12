//! Which slots are never negative. The check on a `Natural` that only grows then reads nothing.

use crate::influence::reach;
use crate::program::{Comparison, Op, Operator, Slot, Term};
use crate::system::System;

pub(crate) struct Signs {
    may_be_negative: Vec<bool>,
}

impl Signs {
    /// `unknown` has slots that get values which the system does not show yet.
    pub(crate) fn new(system: &System, unknown: impl IntoIterator<Item = Slot>) -> Self {
        let mut negative: Vec<_> = unknown.into_iter().map(Slot::index).collect();
        let mut targets = vec![Vec::new(); system.slots.len()];
        let mut note = |op: &Op| {
            if let Op::Assign(slot, value) | Op::Pick(slot, value, _) = op
                && !is_natural(value, &mut |source| {
                    targets[source.index()].push(slot.index());
                    true
                })
            {
                negative.push(slot.index());
            }
        };
        system.blocks().flatten().for_each(|op| op.visit(&mut note));
        let mut may_be_negative = vec![false; system.slots.len()];
        reach(&targets, &mut may_be_negative, negative);
        Self { may_be_negative }
    }

    /// The value of a condition, if it always has the same one.
    pub(crate) fn truth(&self, condition: &Term) -> Option<bool> {
        match condition {
            Term::Constant(value) => Some(*value != 0),
            Term::Compare(Comparison::Less, operands) if operands[1].constant().is_some_and(|bound| bound <= 0) => {
                is_natural(&operands[0], &mut |slot| !self.may_be_negative[slot.index()]).then_some(false)
            }
            _ => None,
        }
    }
}

/// Whether the term is never negative, given the same of slots.
fn is_natural(term: &Term, of_slot: &mut impl FnMut(Slot) -> bool) -> bool {
    match term {
        Term::Constant(value) => *value >= 0,
        Term::Slot(slot) => of_slot(*slot),
        Term::Not(_) | Term::All(_) | Term::Any(_) | Term::Compare(..) => true,
        Term::Compute(Operator::Subtract | Operator::Ratio(_), ..) => false,
        Term::Compute(..) | Term::After(..) => term.operands().iter().all(|operand| is_natural(operand, of_slot)),
        Term::If(terms) => terms[1..].iter().all(|branch| is_natural(branch, of_slot)),
    }
}

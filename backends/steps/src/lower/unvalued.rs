//! Attributes without an initial value, which may start with any. Of infinitely many, only some can be tried.

use std::collections::BTreeSet;

use foldhash::HashSet;
use pipeline_ir::Type;

use super::Lowering;
use super::meaning::Kind;
use crate::ratio::Exact;
use crate::signs::Signs;
use crate::*;

const MOST_SAMPLES: usize = 64;
/// A wider declared range is sampled like no range.
const WIDEST_RANGE: i64 = 1 << 20;

/// What a term reads, and the constants in it.
#[derive(Default)]
struct Mentions {
    slots: HashSet<Slot>,
    constants: Vec<i64>,
}

#[derive(Default)]
struct Survey {
    read: HashSet<Slot>,
    assignments: Vec<(Slot, Mentions)>,
    comparisons: Vec<Mentions>,
}

impl Survey {
    fn block(&mut self, block: &Block) {
        for op in block {
            let (terms, blocks) = op.contents();
            terms.iter().for_each(|term| self.term(term));
            blocks.into_iter().for_each(|block| self.block(block));
            if let Op::Assign(slot, value) = op {
                self.assignments.push((*slot, mentions(value)));
            }
        }
    }

    fn term(&mut self, term: &Term) {
        match term {
            Term::Slot(slot) => _ = self.read.insert(*slot),
            Term::After(block, _) => self.block(block),
            Term::Compare(..) | Term::Compute(Operator::Ratio(ratio::Operator::Less), ..) => {
                self.comparisons.push(mentions(term))
            }
            _ => {}
        }
        term.operands().iter().for_each(|operand| self.term(operand));
    }

    /// The constants that the slot, or anything computed from it, is compared with.
    fn constants(&self, slot: Slot) -> BTreeSet<i64> {
        let (mut derived, mut known) = (HashSet::from_iter([slot]), 0);
        while std::mem::replace(&mut known, derived.len()) != derived.len() {
            let found: Vec<_> = self
                .assignments
                .iter()
                .filter(|(_, value)| !value.slots.is_disjoint(&derived))
                .map(|(to, _)| *to)
                .collect();
            derived.extend(found);
        }
        let comparisons = self.comparisons.iter().filter(|comparison| !comparison.slots.is_disjoint(&derived));
        comparisons.flat_map(|comparison| comparison.constants.iter().copied()).chain([0]).collect()
    }
}

fn mentions(term: &Term) -> Mentions {
    let (mut found, mut pending) = (Mentions::default(), vec![term]);
    while let Some(term) = pending.pop() {
        match term {
            Term::Slot(slot) => _ = found.slots.insert(*slot),
            Term::Constant(value) => found.constants.push(*value),
            _ => pending.extend(term.operands()),
        }
    }
    found
}

/// Narrows `range` by what `holds` says of the slot for certain.
fn narrow(slot: Slot, holds: &Term, is_true: bool, range: &mut (Option<i64>, Option<i64>)) {
    match holds {
        Term::Not(inner) => narrow(slot, inner, !is_true, range),
        Term::All(terms) if is_true => terms.iter().for_each(|term| narrow(slot, term, true, range)),
        Term::Any(terms) if !is_true => terms.iter().for_each(|term| narrow(slot, term, false, range)),
        Term::Compare(Comparison::Less, operands) => match (&operands[0], &operands[1], is_true) {
            (Term::Slot(left), Term::Constant(bound), true) if *left == slot => range.1 = Some(bound.saturating_sub(1)),
            (Term::Slot(left), Term::Constant(bound), false) if *left == slot => range.0 = Some(*bound),
            (Term::Constant(bound), Term::Slot(right), true) if *right == slot => {
                range.0 = Some(bound.saturating_add(1))
            }
            (Term::Constant(bound), Term::Slot(right), false) if *right == slot => range.1 = Some(*bound),
            _ => {}
        },
        _ => {}
    }
}

impl Lowering<'_> {
    /// Puts the choice of their values in front of initialization and, for inputs, of the step.
    pub(super) fn initial_values(&mut self) {
        if self.values.unvalued.is_empty() {
            return;
        }
        let unknown = self.values.unvalued.iter().filter(|(.., ty)| *ty != Type::Natural).map(|(slot, ..)| *slot);
        let influence = Influence::with_signs(&self.system, Signs::new(&self.system, unknown));
        let mut survey = Survey::default();
        self.system
            .procedures
            .iter()
            .chain([&self.system.initialize, &self.system.step])
            .for_each(|block| survey.block(block));
        self.system.goals.iter().flat_map(Goal::terms).for_each(|term| survey.term(term));
        let cones: Vec<_> = self.system.goals.iter().map(|goal| influence.exact_cone(goal.terms())).collect();
        let (mut block, mut in_each_step) = (Vec::new(), Vec::new());
        for (slot, kind, ty) in std::mem::take(&mut self.values.unvalued) {
            let first = block.len();
            let wanted = (self.system.options.mode == Mode::Scripted).then(|| self.scratch());
            self.system.unvalued.extend(wanted.map(|wanted| Unvalued { slot, wanted }));
            if !survey.read.contains(&slot) {
                block.extend(wanted.map(|wanted| Op::assign(slot, wanted)));
            } else if let Some((first, last)) = self.range(slot, &kind, ty) {
                block.push(Op::Pick(slot, first.into(), last.into()));
            } else {
                let samples =
                    self.samples(&survey, slot, &kind).into_iter().filter(|sample| ty != Type::Natural || *sample >= 0);
                let asked = wanted.map(|wanted| {
                    (
                        if ty == Type::Natural { Term::less(-1, wanted) } else { Term::TRUE },
                        vec![Op::assign(slot, wanted)],
                    )
                });
                block.push(Op::Choose(
                    samples.map(|sample| (Term::TRUE, vec![Op::assign(slot, sample)])).chain(asked).collect(),
                    Vec::new(),
                ));
                for (goal, _) in self.system.goals.iter_mut().zip(&cones).filter(|(_, cone)| cone.has(slot)) {
                    goal.sampled.get_or_insert(slot);
                }
            }
            in_each_step.extend(block[first..].iter().filter(|_| self.values.driven.contains(&slot)).cloned());
        }
        self.system.step.splice(..0, in_each_step);
        self.system.initialize.splice(..0, block);
    }

    /// All the values that it can start with, if its type or an `assert constraint` leaves finitely many.
    fn range(&self, slot: Slot, kind: &Kind, ty: Type) -> Option<(i64, i64)> {
        let mut range = ((ty == Type::Natural).then_some(0), None);
        for op in self.system.initialize.iter().filter(|_| *kind == Kind::Integer) {
            if let Op::If(broken, then, _) = op
                && then.as_slice() == [Op::Blocked]
            {
                narrow(slot, broken, false, &mut range);
            }
        }
        let declared = range.0.map(|first| if ty == Type::Natural { first.max(0) } else { first }).zip(range.1);
        self.cardinality(kind)
            .map(|count| (0, count - 1))
            .or(declared.filter(|(first, last)| last.saturating_sub(*first) <= WIDEST_RANGE))
    }

    /// Each constant that it is compared with and the two beside it, the smallest first.
    fn samples(&self, survey: &Survey, slot: Slot, kind: &Kind) -> Vec<i64> {
        let beside = |constant: i64| match kind {
            Kind::Ratio(_) => {
                let (numerator, denominator) = ratio::decode(constant).into_raw();
                [-1, 0, 1]
                    .into_iter()
                    .filter_map(|offset| ratio::encode(Exact::new(numerator, denominator) + offset))
                    .collect()
            }
            Kind::Text => (0..self.system.outline.texts.len() as i64).collect(),
            _ => vec![constant.saturating_sub(1), constant, constant.saturating_add(1)],
        };
        let mut samples: Vec<_> = survey.constants(slot).into_iter().flat_map(beside).collect();
        samples.sort_by_key(|sample| (sample.unsigned_abs(), *sample < 0));
        samples.dedup();
        samples.truncate(MOST_SAMPLES);
        samples
    }
}

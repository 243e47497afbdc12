//! Cuts a step into segments that each depend on few bits.

use super::effects::{Effect, Effects, Slots};
use crate::program::{Block, Op, Slot, Term};
use crate::system::{Format, Storage, System, Variable};

/// A segment may have about two to this power different inputs, so that its table stays near the processor.
const MOST_BITS: f64 = 16.0;
/// A guess at how many values a number takes.
const OPEN_VALUES: u64 = 32;
/// Every branch that is cut out costs each step a look-up, taken or not.
const MOST_BRANCHES: usize = 8;
const MOST_PIECES: usize = 20_000;

pub(super) struct Segment {
    pub block: Block,
    pub inputs: Slots,
    /// What it may write and something later reads.
    pub outputs: Slots,
}

pub(super) struct Cutter<'a> {
    system: &'a System,
    effects: Effects<'a>,
    /// The greatest value of each slot that is known to have one. The system's come first, and then those added here.
    pub greatest: Vec<Option<u64>>,
    pieces: Vec<Op>,
}

impl<'a> Cutter<'a> {
    pub(super) fn new(system: &'a System) -> Self {
        let greatest = |variable: &Variable| match (variable.storage, &variable.format) {
            (Storage::UpTo(greatest), _) => Some(greatest),
            (_, Format::Boolean) => Some(1),
            (_, Format::Item) => Some(system.outline.items.len() as u64),
            _ => None,
        };
        let greatest = system.slots.iter().map(greatest).collect();
        Self { system, effects: Effects::new(&system.procedures), greatest, pieces: Vec::new() }
    }

    /// A segment that is blocked unless the condition holds.
    pub(super) fn condition(&mut self, condition: &Term) -> Segment {
        let block = vec![Op::assume(condition.clone())];
        Segment { block, inputs: self.effects.of_term(condition).reads, outputs: Slots::new() }
    }

    /// Segments that, one after the other, have the alternatives of the step in their order.
    pub(super) fn step(&mut self) -> Vec<Segment> {
        self.cut_block(&self.system.step, &Term::TRUE);
        self.cut_block(&self.system.forget, &Term::TRUE);
        let is_kept = |slot: &Slot| self.system.slots[slot.index()].storage != Storage::Transient;
        let mut live: Slots = (0..self.system.slots.len() as u32).map(Slot).filter(is_kept).collect();
        let (mut segments, mut pieces) = (Vec::new(), std::mem::take(&mut self.pieces));
        // Backwards, since what a segment must pass on depends on those after it.
        while !pieces.is_empty() {
            let mut segment = Segment { block: Vec::new(), inputs: Slots::new(), outputs: Slots::new() };
            let mut overwritten = Slots::new();
            while let Some(piece) = pieces.last() {
                let effect = self.effects.of(piece);
                let own: Slots = effect.inputs(|slot| live.contains(slot) && !overwritten.contains(slot)).collect();
                let inputs = segment.inputs.difference(&effect.must_write).chain(&own).copied().collect();
                let allowed = MOST_BITS.max(self.bits(&segment.inputs)).max(self.bits(&own));
                if self.bits(&inputs) > allowed {
                    break;
                }
                segment.inputs = inputs;
                segment.outputs.extend(effect.may_write.intersection(&live));
                overwritten.extend(effect.must_write);
                segment.block.extend(pieces.pop());
            }
            segment.block.reverse();
            live.retain(|slot| !segment.outputs.contains(slot));
            live.extend(&segment.inputs);
            segments.push(segment);
        }
        segments.reverse();
        segments
    }

    fn bits(&self, slots: &Slots) -> f64 {
        slots.iter().map(|slot| (self.greatest[slot.index()].unwrap_or(OPEN_VALUES) as f64 + 1.0).log2()).sum()
    }

    fn is_small(&self, effect: &Effect) -> bool {
        self.pieces.len() > MOST_PIECES || self.bits(&effect.inputs(|_| true).collect()) <= MOST_BITS
    }

    fn fresh(&mut self, greatest: usize) -> Slot {
        self.greatest.push(Some(greatest as u64));
        Slot(self.greatest.len() as u32 - 1)
    }

    fn push(&mut self, op: Op, guard: &Term) {
        self.pieces.push(if *guard == Term::TRUE { op } else { Op::when(guard.clone(), vec![op]) });
    }

    /// Adds pieces that run the block if `guard` holds. The guard reads only slots that were added here.
    fn cut_block(&mut self, block: &[Op], guard: &Term) {
        block.iter().for_each(|op| self.cut(op, guard));
    }

    fn cut(&mut self, op: &Op, guard: &Term) {
        let (effect, (tests, branches)) = (self.effects.of(op), op.contents());
        let is_whole =
            self.is_small(&effect) || branches.iter().filter(|branch| !branch.is_empty()).count() > MOST_BRANCHES;
        let none = branches.len() as i64;
        let taken = match op {
            Op::Record(..) => return,
            _ if is_whole => return self.push(op.clone(), guard),
            Op::Call(procedure) => return self.cut_block(&self.system.procedures[procedure.index()], guard),
            Op::Switch(slot, _) => {
                let taken = self.fresh(branches.len());
                self.pieces.push(Op::Assign(taken, Term::conditional(guard.clone(), (*slot).into(), none.into())));
                taken
            }
            Op::If(..) | Op::Choose(..) => {
                let taken = self.fresh(branches.len());
                let arm = |(index, test): (i64, &Term)| (self.test(test, guard), vec![Op::assign(taken, index)]);
                let choice = Op::Choose((0..).zip(tests).map(arm).collect(), vec![Op::assign(taken, none - 1)]);
                self.pieces.push(Op::If(guard.clone(), vec![choice], vec![Op::assign(taken, none)]));
                taken
            }
            _ => return self.push(op.clone(), guard),
        };
        (0..).zip(branches).for_each(|(index, branch): (i64, _)| self.cut_block(branch, &Term::equal(taken, index)));
    }

    /// Adds pieces that evaluate `term` if `guard` holds. The result tells whether both do.
    fn test(&mut self, term: &Term, guard: &Term) -> Term {
        let effect = self.effects.of_term(term);
        let (is_small, flag) = (self.is_small(&effect), self.fresh(1));
        match term {
            Term::All(terms) if !is_small => {
                return terms.iter().fold(guard.clone(), |all, term| self.test(term, &all));
            }
            Term::Any(terms) if !is_small => {
                self.pieces.push(Op::assign(flag, false));
                for term in terms {
                    let holds = self.test(term, &Term::all([guard.clone(), Term::from(flag).negated()]));
                    self.pieces.push(Op::when(holds, vec![Op::assign(flag, true)]));
                }
            }
            _ => {
                let both = Term::all([guard.clone(), term.clone()]);
                self.pieces.push(Op::If(both, vec![Op::assign(flag, true)], vec![Op::assign(flag, false)]));
            }
        }
        flag.into()
    }
}

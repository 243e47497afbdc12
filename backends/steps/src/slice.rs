//! A system without the slots and operations that lie outside a cone.

use crate::influence::{Cone, Influence};
use crate::program::{Block, Op, Procedure, Slot};
use crate::runner::Runner;
use crate::system::{Storage, System};

/// Slots and procedures keep their numbers, so the outline and the goals stay valid.
pub struct Slice {
    pub system: System,
}

impl Influence<'_> {
    /// Its goals are still all those of the system: drop the ones that read outside the cone.
    pub fn slice(&self, cone: &Cone) -> Slice {
        let whole = self.system;
        let cut = |block, mut place| self.cut(block, &mut place, cone);
        let procedure = |(procedure, block): (Procedure, &Block)| match self.procedures[procedure.index()] {
            Some(place) => self.cut(block, &mut { place }, cone),
            None if cone.0[self.evaluated(procedure)] => block.clone(),
            None => Vec::new(),
        };
        let mut slots = whole.slots.clone();
        whole
            .stored()
            .filter(|slot| !cone.has(*slot))
            .for_each(|slot| slots[slot.index()].storage = Storage::Transient);
        let system = System {
            slots,
            procedures: (0..).map(Procedure).zip(&whole.procedures).map(procedure).collect(),
            initialize: cut(&whole.initialize, self.programs[0]),
            step: cut(&whole.step, self.programs[1]),
            forget: cut(&whole.forget, self.programs[2]),
            ..whole.clone()
        };
        Slice { system }
    }

    /// `next` is the place of the block's first operation, and moves past its last.
    fn cut(&self, block: &[Op], next: &mut usize, cone: &Cone) -> Block {
        let mut kept = Vec::new();
        for op in block {
            let place = self.places[*next];
            *next += 1;
            if cone.0[place.node] {
                let blocks = self.live_blocks(op).into_iter();
                let blocks = blocks.map(|block| block.map(|block| self.cut(block, next, cone)).unwrap_or_default());
                kept.push(op.with_blocks(blocks.collect()));
            }
            *next = place.end;
        }
        kept
    }
}

impl Slice {
    /// The choices of a run of the whole system that agrees with this run of the slice on all that the slice stores.
    /// It takes the first alternative that does in each step, and so may fail where a hazard was left out.
    pub fn lift(&self, choices: &[u32], whole: &Runner) -> Option<Vec<u32>> {
        let (runner, stored): (_, Vec<Slot>) = (Runner::new(&self.system), self.system.stored().collect());
        let lifted = whole.choices(&stored, runner.states(&stored, choices)).ok()?;
        (lifted.len() == choices.len()).then_some(lifted)
    }
}

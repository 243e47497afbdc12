//! A system without the slots and operations that lie outside a cone.

use crate::influence::{Cone, Influence};
use crate::program::{Block, Op, Procedure};
use crate::system::{Storage, System};

impl Influence<'_> {
    /// Slots and procedures keep their numbers, so the side tables stay valid. So do the goals that read only the cone:
    /// drop the others.
    pub fn slice(&self, cone: &Cone) -> System {
        let whole = self.system;
        let cut = |block: &Block, mut place| self.cut(block, &mut place, cone);
        let procedure = |(procedure, block): (Procedure, &Block)| match self.procedures[procedure.index()] {
            Some(place) => cut(block, place),
            None if cone.0[self.evaluated(procedure)] => block.clone(),
            None => Vec::new(),
        };
        let mut slots = whole.slots.clone();
        whole
            .stored()
            .filter(|slot| !cone.has(*slot))
            .for_each(|slot| slots[slot.index()].storage = Storage::Transient);
        System {
            slots,
            procedures: (0..).map(Procedure).zip(&whole.procedures).map(procedure).collect(),
            initialize: cut(&whole.initialize, self.programs[0]),
            step: cut(&whole.step, self.programs[1]),
            forget: cut(&whole.forget, self.programs[2]),
            ..whole.clone()
        }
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

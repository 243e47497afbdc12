//! The elements that a search has been through. Nearly always they are few, and then nothing is allocated.

use foldhash::HashSet;
use smallvec::SmallVec;

use crate::ElementId;

const FEW: usize = 32;

#[derive(Default)]
pub(super) struct Visited {
    order: SmallVec<[ElementId; FEW]>,
    /// Those of `order` after the first few.
    rest: Option<HashSet<ElementId>>,
}

impl Visited {
    /// Whether the element is new.
    pub(super) fn insert(&mut self, element: ElementId) -> bool {
        let is_new = !self.order.iter().take(FEW).any(|&seen| seen == element)
            && (self.order.len() < FEW || self.rest.get_or_insert_default().insert(element));
        if is_new {
            self.order.push(element);
        }
        is_new
    }

    pub(super) fn len(&self) -> usize {
        self.order.len()
    }

    /// Forgets all but the first `len`.
    pub(super) fn truncate(&mut self, len: usize) {
        for forgotten in self.order.drain(len..) {
            if let Some(rest) = &mut self.rest {
                rest.remove(&forgotten);
            }
        }
    }
}

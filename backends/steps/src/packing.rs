//! States in as few bits as their slots need.

use crate::program::Slot;
use crate::system::{Storage, System};

/// What an open slot is first given. It then shares in the bits that the last word has to spare.
const FIRST_WIDTH: u32 = 4;

#[derive(Clone, Copy)]
struct Field {
    slot: Slot,
    word: u32,
    shift: u32,
    width: u32,
    /// Added before packing, so that negative values fit.
    bias: i64,
}

#[derive(Clone)]
pub struct Packing {
    fields: Vec<Field>,
    words: usize,
    /// For each slot, the bits that it is known to need, and whether it is open.
    needs: Vec<(u32, bool)>,
}

impl Packing {
    pub fn new(system: &System) -> Self {
        let need = |storage| match storage {
            Storage::Transient => (0, false),
            Storage::UpTo(greatest) => (u64::BITS - u64::leading_zeros(greatest), false),
            Storage::Open => (FIRST_WIDTH, true),
        };
        Self::laid_out(system.slots.iter().map(|variable| need(variable.storage)).collect())
    }

    /// A packing in which `value` fits `slot`, with room to grow. Widths double, so a search starts over a few times
    /// at most for each slot.
    pub fn widened(&self, slot: Slot, value: i64) -> Self {
        let mut needs = self.needs.clone();
        let bits = i64::BITS + 1 - (value ^ (value >> 63)).leading_zeros();
        needs[slot.index()] = ((2 * bits).min(i64::BITS), true);
        Self::laid_out(needs)
    }

    fn laid_out(needs: Vec<(u32, bool)>) -> Self {
        let mut fields: Vec<_> = (0..)
            .zip(&needs)
            .filter(|(_, (width, _))| *width > 0)
            .map(|(slot, &(width, _))| Field { slot: Slot(slot), word: 0, shift: 0, width, bias: 0 })
            .collect();
        fields.sort_by_key(|field| std::cmp::Reverse(field.width));
        // For each word: its free bits, and its open fields, which share them.
        let mut words = vec![(u64::BITS, 0)];
        for field in &mut fields {
            let word = words.iter().position(|(free, _)| *free >= field.width).unwrap_or_else(|| {
                words.push((u64::BITS, 0));
                words.len() - 1
            });
            words[word] = (words[word].0 - field.width, words[word].1 + u32::from(needs[field.slot.index()].1));
            field.word = word as u32;
        }
        let mut used = vec![0; words.len()];
        for field in &mut fields {
            let word = field.word as usize;
            if needs[field.slot.index()].1 {
                field.width += words[word].0 / words[word].1;
                field.bias = 1 << (field.width - 1);
            }
            field.shift = used[word];
            used[word] += field.width;
        }
        Self { fields, words: words.len(), needs }
    }

    pub fn words(&self) -> usize {
        self.words
    }

    /// Fails with a slot whose value does not fit.
    pub fn pack(&self, slots: &[i64], words: &mut [u64]) -> Result<(), (Slot, i64)> {
        words.fill(0);
        for field in &self.fields {
            let value = slots[field.slot.index()];
            let bits = value.wrapping_add(field.bias) as u64;
            if bits >> (field.width - 1) > 1 {
                return Err((field.slot, value));
            }
            words[field.word as usize] |= bits << field.shift;
        }
        Ok(())
    }

    /// Transient slots become 0.
    pub fn unpack(&self, words: &[u64], slots: &mut [i64]) {
        slots.fill(0);
        for field in &self.fields {
            let bits = words[field.word as usize] >> field.shift & u64::MAX >> (u64::BITS - field.width);
            slots[field.slot.index()] = (bits as i64).wrapping_sub(field.bias);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Packing;
    use crate::program::Slot;

    #[test]
    fn every_value_fits_after_widening_and_comes_back() {
        for value in [0, -1, 7, 1 << 20, -(1 << 40), i64::MAX, i64::MIN] {
            let mut packing = Packing::laid_out(vec![(50, false), (4, true), (0, false), (3, false)]);
            let slots = [(1 << 50) - 1, value, 0, 5];
            let mut words = vec![0; 4];
            if let Err((slot, found)) = packing.pack(&slots, &mut words) {
                assert_eq!((slot, found), (Slot(1), value));
                packing = packing.widened(slot, found);
                packing.pack(&slots, &mut words).unwrap();
            }
            let mut back = [9; 4];
            packing.unpack(&words, &mut back);
            assert_eq!(back, slots);
        }
    }
}

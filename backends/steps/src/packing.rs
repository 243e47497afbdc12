//! States in as few bits as their slots need.

use crate::program::Slot;
use crate::system::{Storage, System};

/// What an open slot is first given. It then shares in the bits that the last word has to spare.
const FIRST_WIDTH: u32 = 4;

/// Where a slot lies in a packed state.
#[derive(Clone, Copy)]
pub struct Field {
    pub slot: Slot,
    pub(crate) word: u32,
    pub(crate) shift: u32,
    pub(crate) width: u32,
    /// Added before packing, so that negative values fit.
    pub(crate) bias: i64,
}

impl Field {
    #[inline]
    fn greatest(self) -> u64 {
        u64::MAX.unbounded_shr(u64::BITS - self.width)
    }

    pub(crate) fn mask(self) -> u64 {
        self.greatest() << self.shift
    }

    #[inline]
    pub(crate) fn read(self, word: u64) -> i64 {
        ((word >> self.shift & self.greatest()) as i64).wrapping_sub(self.bias)
    }

    #[inline]
    pub fn value_in(self, state: &[u8]) -> i64 {
        self.read(u64::from_le_bytes(state.as_chunks().0[self.word as usize]))
    }

    /// The value in its place in the word, if it fits.
    #[inline]
    pub(crate) fn bits(self, value: i64) -> Option<u64> {
        let bits = value.wrapping_add(self.bias) as u64;
        (bits <= self.greatest()).then_some(bits << self.shift)
    }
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

    /// Makes every open slot as wide as this one, or twice as wide as it was if that is less.
    pub fn levelled(mut self, slot: Slot) -> Self {
        let level = self.needs[slot.index()].0;
        let open = self.needs.iter_mut().filter(|(_, is_open)| *is_open);
        open.for_each(|(width, _)| *width = level.min(2 * *width).max(*width));
        Self::laid_out(self.needs)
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
        let (mut word, mut width) = (0, 0);
        for field in &mut fields {
            // The words that were too full for the last field are too full for one as wide.
            if std::mem::replace(&mut width, field.width) != field.width {
                word = 0;
            }
            word += words[word..].iter().take_while(|(free, _)| *free < width).count();
            words.resize(words.len().max(word + 1), (u64::BITS, 0));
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
        fields.sort_by_key(|field| (field.word, field.slot));
        Self { fields, words: words.len(), needs }
    }

    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    pub fn words(&self) -> usize {
        self.words
    }

    /// Fails with a slot whose value does not fit.
    pub fn pack(&self, slots: &[i64], words: &mut [u64]) -> Result<(), (Slot, i64)> {
        let (mut word, mut bits) = (0, 0);
        words[0] = 0;
        for field in &self.fields {
            let value = slots[field.slot.index()];
            bits = if field.word == word { bits } else { 0 } | field.bits(value).ok_or((field.slot, value))?;
            word = field.word;
            words[word as usize] = bits;
        }
        Ok(())
    }

    /// Leaves the transient slots as they are.
    pub fn unpack(&self, words: &[u64], slots: &mut [i64]) {
        for field in &self.fields {
            slots[field.slot.index()] = field.read(words[field.word as usize]);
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
            let mut back = [9, 9, 0, 9];
            packing.unpack(&words, &mut back);
            assert_eq!(back, slots);
        }
    }
}

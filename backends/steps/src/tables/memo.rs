//! What one segment has made of the inputs that it has met.

/// At most an eighth of the entries are used, so that the first one tried is nearly always the right one.
const SPARSENESS: usize = 8;
const FIRST_BITS: u32 = 8;
const MOST_BITS: u32 = 17;
const MOST_LISTED_WORDS: usize = 1 << 18;

/// An entry's first word. From `LISTED` on, it holds a count in its low half, and in the high half where they start.
pub(super) const FREE: u64 = 0;
pub(super) const SINGLE: u64 = 1;
pub(super) const UNUSUAL: u64 = 2;
pub(super) const LISTED: u64 = 3;

/// The bits of one word of a row that a segment reads and writes.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub word: usize,
    pub reads: u64,
    pub writes: u64,
}

/// An open-addressed table. An entry is its first word, the key, and the outcome if there is a single one.
pub(super) struct Memo {
    entries: Vec<u64>,
    bits: u32,
    len: usize,
    /// The outcomes of the entries that have several.
    pub listed: Vec<u64>,
}

impl Memo {
    pub(super) fn least_words(words: usize) -> usize {
        (2 * words + 1) << FIRST_BITS
    }

    pub(super) fn new(words: usize) -> Self {
        Self { entries: vec![FREE; Self::least_words(words)], bits: FIRST_BITS, len: 0, listed: Vec::new() }
    }

    /// Where the entry for this row starts, or the free one that it would take, and that entry.
    #[inline(always)]
    pub(super) fn find(&self, touched: &[Touch], row: &[u64]) -> (usize, &[u64]) {
        let mix = |hash: u64, touch: &Touch| {
            let product = u128::from(hash ^ row[touch.word] & touch.reads) * 0x9e37_79b9_7f4a_7c15;
            product as u64 ^ (product >> 64) as u64
        };
        let hash = touched.iter().fold(0, mix).wrapping_mul(0xd6e8_feb8_6659_fd93);
        let (mut index, size) = ((hash >> (u64::BITS - self.bits)) as usize, 2 * touched.len() + 1);
        loop {
            let entry = &self.entries[index * size..][..size];
            let differences = touched.iter().zip(&entry[1..]).map(|(touch, key)| row[touch.word] & touch.reads ^ key);
            if differences.fold(0, |all, difference| all | difference) == 0 || entry[0] == FREE {
                return (index * size, entry);
            }
            index = (index + 1) & ((1 << self.bits) - 1);
        }
    }

    /// `outcomes` has a count, and a word for each of `touched` in each. A full table starts over, larger if the words
    /// of `room` allow it.
    pub(super) fn insert(
        &mut self,
        touched: &[Touch],
        row: &[u64],
        mut outcomes: Option<(usize, &[u64])>,
        room: &mut usize,
    ) {
        let words = touched.len();
        let mut reserve = |list: &mut Vec<u64>, total: usize| {
            let left = room.checked_sub(total.saturating_sub(list.capacity()));
            left.inspect(|_| list.reserve_exact(total.saturating_sub(list.len()))).map(|left| *room = left).is_some()
        };
        let more = outcomes.filter(|(count, _)| *count != 1).map_or(0, |(_, outcomes)| outcomes.len());
        let needed = (self.listed.len() + more).next_power_of_two();
        let has_room = more == 0 || (needed <= MOST_LISTED_WORDS && reserve(&mut self.listed, needed));
        if self.len * SPARSENESS >= 1 << self.bits || !has_room {
            let larger = (self.bits + 2).min(MOST_BITS);
            self.entries.clear();
            if has_room && reserve(&mut self.entries, (2 * words + 1) << larger) {
                self.bits = larger;
            }
            self.entries.resize((2 * words + 1) << self.bits, FREE);
            self.listed.clear();
            self.len = 0;
            outcomes = outcomes.filter(|_| more <= self.listed.capacity());
        }
        let start = self.find(touched, row).0;
        let entry = &mut self.entries[start..][..2 * words + 1];
        touched.iter().zip(&mut entry[1..]).for_each(|(touch, key)| *key = row[touch.word] & touch.reads);
        self.len += 1;
        entry[0] = match outcomes {
            None => UNUSUAL,
            Some((1, outcome)) => {
                entry[1 + words..].copy_from_slice(outcome);
                SINGLE
            }
            Some((count, outcomes)) => {
                self.listed.extend_from_slice(outcomes);
                ((self.listed.len() - outcomes.len()) as u64) << 32 | (LISTED + count as u64)
            }
        };
    }
}

#[cfg(test)]
mod tests {
    use super::{FREE, Memo, Touch};

    #[test]
    fn a_memo_grows_by_no_more_than_its_room_and_keeps_the_last_entry() {
        let touched = [Touch { word: 0, reads: u64::MAX, writes: u64::MAX }];
        for given in [0, 100, 5_000, 50_000] {
            let (mut memo, mut room) = (Memo::new(1), given);
            for key in 1..20_000 {
                let outcomes = [key; 7];
                let count = key as usize % outcomes.len();
                memo.insert(&touched, &[key], Some((count, &outcomes[..count])), &mut room);
                assert_ne!(memo.find(&touched, &[key]).1[0], FREE);
            }
            let grown = memo.entries.capacity() + memo.listed.capacity() - Memo::least_words(1);
            assert!(grown <= given && grown >= given / 8, "{grown} of {given}");
        }
    }
}

//! The set of states: an arena of their bytes, and an open-addressed table of their numbers.

use std::hash::{BuildHasher, Hasher};
use std::hint::black_box;

use foldhash::fast::FixedState;

use crate::pages::Pages;

/// Leaves the table's 32-bit entries room for a number.
pub(crate) const MOST_STATES: usize = 1 << 30;

/// How many table entries are fetched together, so that their cache misses overlap.
pub(crate) const FETCH: usize = 64;

pub(crate) struct Store {
    bytes: Pages<u8>,
    width: Option<usize>,
    /// Where each state ends, unless there is a `width`.
    ends: Vec<usize>,
    len: usize,
    /// 0 if free. Otherwise a state's number plus one, below `table.len()`, and bits of its hash above that.
    table: Pages<u32>,
}

#[inline]
pub(crate) fn hash(state: &[u8]) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    match state.try_into() {
        Ok(word) => hasher.write_u64(u64::from_le_bytes(word)),
        Err(_) => hasher.write(state),
    }
    // The table uses both halves, so the last fold must have mixed them.
    let mixed = hasher.finish().wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mixed ^ (mixed >> 29)
}

/// Short states are the common case, and a call of `memcmp` costs more than comparing them.
#[inline]
pub(crate) fn same(left: &[u8], right: &[u8]) -> bool {
    match left.len() {
        length if length != right.len() => false,
        4..=8 => left.first_chunk::<4>() == right.first_chunk() && left.last_chunk::<4>() == right.last_chunk(),
        9..=16 => left.first_chunk::<8>() == right.first_chunk() && left.last_chunk::<8>() == right.last_chunk(),
        _ => left == right,
    }
}

impl Store {
    pub(crate) fn new(width: Option<usize>) -> Self {
        Self { bytes: Pages::zeroed(0), width, ends: Vec::new(), len: 0, table: Pages::zeroed(256) }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn memory(&self) -> usize {
        self.bytes.len() + size_of_val(&self.ends[..]) + size_of_val(&self.table[..])
    }

    /// By how much its memory may leap with this many more states.
    pub(crate) fn leap_for(&self, more: usize) -> usize {
        let table = if self.is_crowded(self.len + more) { self.larger_table() - self.table.len() } else { 0 };
        table * size_of::<u32>() + self.bytes.copied_for(more * self.bytes.len().div_ceil(self.len.max(1)))
    }

    #[inline]
    fn is_crowded(&self, states: usize) -> bool {
        states * 8 > self.table.len() * 5
    }

    fn larger_table(&self) -> usize {
        self.table.len() * if self.table.len() < 1 << 21 { 4 } else { 2 }
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> &[u8] {
        match self.width {
            Some(width) => &self.bytes[index * width..][..width],
            None => &self.bytes[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]],
        }
    }

    #[inline]
    fn mask(&self) -> u32 {
        (self.table.len() - 1) as u32
    }

    /// Brings the table entries of these hashes into the cache.
    #[inline]
    pub(crate) fn fetch_entries(&self, hashes: impl Iterator<Item = u64>) {
        let (mask, table) = (self.mask(), &*self.table);
        black_box(hashes.fold(0, |sum, hash| sum ^ table[(hash as u32 & mask) as usize]));
    }

    /// Adds the number of each of up to `FETCH` states, or `absent`. Each pass overlaps its cache misses.
    #[inline]
    pub(crate) fn find_each<'s>(
        &self,
        hashes: &[u64],
        state: impl Fn(usize) -> &'s [u8],
        absent: u32,
        numbers: &mut Vec<u32>,
    ) {
        self.fetch_entries(hashes.iter().copied());
        let (first, mut likely, mut count) = (numbers.len(), [0; FETCH], 0);
        for (index, &hash) in hashes.iter().enumerate() {
            let number = self.probe(hash, |_| true).unwrap_or(absent);
            numbers.push(number);
            likely[count] = index;
            count += usize::from(number != absent);
        }
        let numbers = &mut numbers[first..];
        for &index in &likely[..count] {
            if !same(self.get(numbers[index] as usize), state(index)) {
                numbers[index] = self.find(state(index), hashes[index]).unwrap_or(absent);
            }
        }
    }

    /// The first number under this hash that `matches`, or else the free entry where the probe ended.
    #[inline]
    fn probe(&self, hash: u64, matches: impl Fn(u32) -> bool) -> Result<u32, usize> {
        let table = &*self.table;
        let mask = (table.len() - 1) as u32;
        let tag = (hash >> 32) as u32 & !mask;
        let mut at = hash as u32 & mask;
        loop {
            let entry = table[at as usize];
            if entry == 0 {
                return Err(at as usize);
            }
            if entry & !mask == tag && matches((entry & mask) - 1) {
                return Ok((entry & mask) - 1);
            }
            at = (at + 1) & mask;
        }
    }

    #[inline]
    pub(crate) fn find(&self, state: &[u8], hash: u64) -> Option<u32> {
        self.probe(hash, |number| same(self.get(number as usize), state)).ok()
    }

    /// The state's number, and whether it is new.
    #[inline]
    pub(crate) fn insert(&mut self, state: &[u8], hash: u64) -> (u32, bool) {
        let free = match self.probe(hash, |number| same(self.get(number as usize), state)) {
            Ok(number) => return (number, false),
            Err(free) => free,
        };
        self.bytes.extend(state);
        match self.width {
            Some(width) => assert_eq!(state.len(), width, "a state does not have the model's width"),
            None => self.ends.push(self.bytes.len()),
        }
        self.len += 1;
        self.table[free] = (hash >> 32) as u32 & !self.mask() | self.len as u32;
        if self.is_crowded(self.len) {
            self.grow();
        }
        (self.len as u32 - 1, true)
    }

    /// Rebuilds the table from the arena, so that the old one and the new one never exist together.
    #[cold]
    fn grow(&mut self) {
        self.table = Pages::zeroed(self.larger_table());
        let mut hashes = Vec::with_capacity(FETCH);
        for first in (0..self.len).step_by(FETCH) {
            hashes.clear();
            hashes.extend((first..self.len.min(first + FETCH)).map(|index| hash(self.get(index))));
            self.fetch_entries(hashes.iter().copied());
            for (offset, &hash) in hashes.iter().enumerate() {
                if let Err(free) = self.probe(hash, |_| false) {
                    self.table[free] = (hash >> 32) as u32 & !self.mask() | (first + offset + 1) as u32;
                }
            }
        }
    }
}

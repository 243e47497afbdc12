//! A growing array in pages of its own. Large ones get huge pages: a search reads at random, and with small pages it
//! spends more time finding them than reading them.

use std::alloc::{Layout, handle_alloc_error};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use memmap2::MmapMut;

const LEAST_BYTES: usize = 64 << 10;
const LEAST_HUGE_BYTES: usize = 4 << 20;
/// Pages cost nothing until they are written, so growth is steep and copies are rare, up to this much in reserve.
const MOST_SPARE_BYTES: usize = 1 << 30;

pub(crate) struct Pages<T> {
    map: MmapMut,
    bytes: usize,
    element: PhantomData<T>,
}

fn map(bytes: usize) -> MmapMut {
    let map = MmapMut::map_anon(bytes.max(LEAST_BYTES))
        .unwrap_or_else(|_| handle_alloc_error(Layout::array::<u8>(bytes).unwrap_or(Layout::new::<u8>())));
    if bytes >= LEAST_HUGE_BYTES {
        #[cfg(target_os = "linux")]
        map.advise(memmap2::Advice::HugePage).ok();
    }
    map
}

impl<T: Pod> Pages<T> {
    pub(crate) fn zeroed(len: usize) -> Self {
        let bytes = len * size_of::<T>();
        Self { map: map(bytes), bytes, element: PhantomData }
    }

    #[inline]
    pub(crate) fn extend(&mut self, values: &[T]) {
        let end = self.bytes + size_of_val(values);
        if end > self.map.len() {
            self.grow(end);
        }
        self.map[self.bytes..end].copy_from_slice(cast_slice(values));
        self.bytes = end;
    }

    /// The bytes that are held twice for a moment, if it gets this many more elements.
    pub(crate) fn copied_for(&self, more: usize) -> usize {
        if self.bytes + more * size_of::<T>() > self.map.len() { self.bytes } else { 0 }
    }

    #[cold]
    fn grow(&mut self, needed: usize) {
        let mut larger = map(needed + (15 * needed).min(MOST_SPARE_BYTES.max(needed / 2)));
        larger[..self.bytes].copy_from_slice(&self.map[..self.bytes]);
        self.map = larger;
    }
}

impl<T: Pod> Deref for Pages<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        cast_slice(&self.map[..self.bytes])
    }
}

impl<T: Pod> DerefMut for Pages<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        cast_slice_mut(&mut self.map[..self.bytes])
    }
}

//! Steps by table look-up, on packed states.
//!
//! The step is cut into segments that each read few bits. The machine runs a segment once for each input that turns
//! up, and from then on its outcome is looked up. Only the plain case is tabulated: a state where a condition holds, or
//! whose step faults or outgrows the packing, is marked as unusual and left to the machine.

mod effects;
mod memo;
mod segments;

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use self::memo::{FREE, LISTED, Memo, SINGLE, Touch, UNUSUAL};
use self::segments::{Cutter, Segment};
use crate::code::{Code, Entry};
use crate::compiler::Compiler;
use crate::machine::Machine;
use crate::packing::{Field, Packing};
use crate::program::{Slot, Term};
use crate::system::{Storage, System, Variable};

/// With more alternatives in one segment, or more words in all rows, the machine takes over.
const MOST_OUTCOMES: usize = 1 << 12;
const MOST_ROW_WORDS: usize = 1 << 19;

struct Table {
    entry: Entry,
    touched: Vec<Touch>,
    inputs: Vec<Field>,
    /// Each with the index of its word in `touched`.
    outputs: Vec<(Field, usize)>,
}

/// A row is a packed state, then the transient slots that pass between segments, then the number of its origin.
pub struct Tables {
    code: Code,
    /// The conditions, and then the segments of the step.
    tables: Vec<Table>,
    conditions: usize,
    /// The words of a row between its state and its origin, as a step begins.
    transients: Vec<u64>,
    state_words: usize,
}

impl Tables {
    pub fn new(system: &System, packing: &Packing, conditions: &[Term]) -> Self {
        let mut cutter = Cutter::new(system);
        let mut segments: Vec<_> = conditions.iter().map(|condition| cutter.condition(condition)).collect();
        segments.extend(cutter.step());
        let mut fields: BTreeMap<_, _> = packing.fields().iter().map(|field| (field.slot, *field)).collect();
        let (mut transients, mut used) = (Vec::new(), u64::BITS);
        for &slot in segments.iter().flat_map(|segment| segment.inputs.iter().chain(&segment.outputs)) {
            fields.entry(slot).or_insert_with(|| {
                let greatest = cutter.greatest[slot.index()];
                let is_kept = system.slots.get(slot.index()).is_some_and(|it| it.storage != Storage::Transient);
                // A kept slot without a field can only be 0.
                let width = greatest.map_or(32, |it| if is_kept { 0 } else { it.max(1).ilog2() + 1 });
                if used + width.max(1) > u64::BITS {
                    transients.push(0);
                    used = 0;
                }
                let (word, bias) =
                    (packing.words() + transients.len() - 1, if greatest.is_some() { 0 } else { 1 << 31 });
                transients[word - packing.words()] |= (bias as u64) << used;
                used += width;
                Field { slot, word: word as u32, shift: used - width, width, bias }
            });
        }
        let mut extended = system.clone();
        extended.slots.resize(cutter.greatest.len(), Variable::unnamed(Storage::Transient));
        let mut compiler = Compiler::new(&extended, false);
        let tables = segments.iter().map(|it| Table::new(it, compiler.sequence(&[&it.block]), &fields)).collect();
        Self { code: compiler.finish(), tables, conditions: conditions.len(), transients, state_words: packing.words() }
    }
}

impl Table {
    fn new(segment: &Segment, entry: Entry, fields: &BTreeMap<Slot, Field>) -> Self {
        let mut touched = Vec::<Touch>::new();
        let mut touch = |field: Field, reads, writes| {
            let word = field.word as usize;
            let index = touched.iter().position(|touch| touch.word == word).unwrap_or(touched.len());
            touched.resize(touched.len().max(index + 1), Touch { word, reads: 0, writes: 0 });
            touched[index].reads |= reads;
            touched[index].writes |= writes;
            (field, index)
        };
        let inputs = segment.inputs.iter().map(|slot| touch(fields[slot], fields[slot].mask(), 0).0).collect();
        let outputs = segment.outputs.iter().map(|slot| touch(fields[slot], 0, fields[slot].mask())).collect();
        Self { entry, touched, inputs, outputs }
    }

    /// Runs the segment on a row that `memo` does not know.
    #[cold]
    fn learn(&self, memo: &mut Memo, Learner { machine, words, room }: &mut Learner<'_>, row: &[u64]) {
        self.inputs.iter().for_each(|field| machine.slots()[field.slot.index()] = field.read(row[field.word as usize]));
        let mut count = 0;
        words.clear();
        let flow = machine.run(self.entry, |outcome| {
            if outcome.fault.is_some() || count == MOST_OUTCOMES {
                return ControlFlow::Break(());
            }
            let start = words.len();
            words.resize(start + self.touched.len(), 0);
            for (field, index) in &self.outputs {
                let Some(bits) = field.bits(outcome.slots[field.slot.index()]) else { return ControlFlow::Break(()) };
                words[start + index] |= bits;
            }
            count += 1;
            ControlFlow::Continue(())
        });
        memo.insert(&self.touched, row, flow.is_continue().then_some((count, words)), room);
    }
}

struct Learner<'a> {
    machine: Machine<'a>,
    words: Vec<u64>,
    /// How many more words the memos may take.
    room: usize,
}

/// One thread's use of the tables.
pub struct Stepper<'a> {
    tables: &'a Tables,
    memos: Vec<Memo>,
    learner: Learner<'a>,
    most_row_words: usize,
    rows: Vec<u64>,
    spare: Vec<u64>,
    is_unusual: Vec<bool>,
}

/// Calls a method with a slice whose length the compiler knows, if it is short.
macro_rules! unrolled {
    ($stepper:ident.$method:ident($index:expr)) => {
        match *$stepper.tables.tables[$index].touched {
            [a] => $stepper.$method($index, &[a]),
            [a, b] => $stepper.$method($index, &[a, b]),
            [a, b, c] => $stepper.$method($index, &[a, b, c]),
            ref touched => $stepper.$method($index, touched),
        }
    };
}

impl<'a> Stepper<'a> {
    /// None if the smallest tables do not fit in these bytes.
    pub fn new(tables: &'a Tables, bytes: usize) -> Option<Self> {
        // There are two lists of rows, and each may have room for twice what it holds.
        let most_row_words = MOST_ROW_WORDS.min(bytes / size_of::<u64>() / 8);
        let least: usize = tables.tables.iter().map(|table| Memo::least_words(table.touched.len())).sum();
        let room = (bytes / size_of::<u64>()).checked_sub(4 * most_row_words + least)?;
        let memos = tables.tables.iter().map(|table| Memo::new(table.touched.len())).collect();
        let learner = Learner { machine: Machine::new(&tables.code), words: Vec::new(), room };
        Some(Self {
            tables,
            memos,
            learner,
            most_row_words,
            rows: Vec::new(),
            spare: Vec::new(),
            is_unusual: Vec::new(),
        })
    }

    fn stride(&self) -> usize {
        self.tables.state_words + self.tables.transients.len() + 1
    }

    /// Takes a step from each state, and tests the conditions that are still sought. Tells whether it could.
    pub fn step<'s>(&mut self, states: impl Iterator<Item = &'s [u8]>, is_sought: impl Fn(usize) -> bool) -> bool {
        self.rows.clear();
        self.is_unusual.clear();
        for (origin, state) in (0..).zip(states) {
            self.rows.extend(state.as_chunks().0.iter().map(|bytes| u64::from_le_bytes(*bytes)));
            self.tables.transients.iter().for_each(|word| self.rows.push(*word));
            self.rows.push(origin);
            self.is_unusual.push(false);
        }
        (0..self.tables.conditions).filter(|index| is_sought(*index)).for_each(|index| unrolled!(self.test(index)));
        (self.tables.conditions..self.tables.tables.len()).all(|index| unrolled!(self.apply(index)))
    }

    /// Whether the state at this position must be given to the machine. Its successors here then mean nothing.
    pub fn is_unusual(&self, origin: usize) -> bool {
        self.is_unusual[origin]
    }

    /// The position of each successor's origin, and its words, in the machine's order.
    pub fn successors(&self) -> impl Iterator<Item = (usize, &[u64])> {
        let words = self.tables.state_words;
        self.rows.chunks_exact(self.stride()).map(move |row| (row[row.len() - 1] as usize, &row[..words]))
    }

    #[inline(always)]
    fn test(&mut self, index: usize, touched: &[Touch]) {
        let (stride, memo) = (self.stride(), &mut self.memos[index]);
        for (row, is_unusual) in self.rows.chunks_exact(stride).zip(&mut self.is_unusual) {
            let mut kind = memo.find(touched, row).1[0];
            if kind == FREE {
                self.tables.tables[index].learn(memo, &mut self.learner, row);
                kind = memo.find(touched, row).1[0];
            }
            *is_unusual |= kind < LISTED;
        }
    }

    #[inline(always)]
    fn apply(&mut self, index: usize, touched: &[Touch]) -> bool {
        let (stride, memo, words) = (self.stride(), &mut self.memos[index], touched.len());
        let write = |row: &mut [u64], outcome: &[u64]| {
            touched
                .iter()
                .zip(outcome)
                .for_each(|(touch, bits)| row[touch.word] = row[touch.word] & !touch.writes | bits);
        };
        // Rows change in place. Only those up to the last that has not one outcome are copied.
        let mut copied = 0;
        self.spare.clear();
        for start in (0..self.rows.len()).step_by(stride) {
            let row = &mut self.rows[start..start + stride];
            let mut entry = memo.find(touched, row).1;
            if entry[0] == FREE {
                self.tables.tables[index].learn(memo, &mut self.learner, row);
                entry = memo.find(touched, row).1;
            }
            if entry[0] == SINGLE {
                write(row, &entry[1 + words..]);
                continue;
            }
            if copied < start {
                self.spare.extend_from_slice(&self.rows[copied..start]);
            }
            copied = start + stride;
            let row = &mut self.rows[start..copied];
            if entry[0] == UNUSUAL {
                self.is_unusual[row[stride - 1] as usize] = true;
                continue;
            }
            for outcome in 0..entry[0] as u32 as usize - LISTED as usize {
                write(row, &memo.listed[(entry[0] >> 32) as usize + outcome * words..]);
                row.iter().for_each(|word| self.spare.push(*word));
            }
            if self.spare.len() > self.most_row_words {
                return false;
            }
        }
        if copied > 0 {
            self.spare.extend_from_slice(&self.rows[copied..]);
            std::mem::swap(&mut self.rows, &mut self.spare);
        }
        true
    }
}

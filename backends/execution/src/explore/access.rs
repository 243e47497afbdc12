//! What each operation reads and writes: in the move that begins there, and in all that can follow it.
//!
//! A row of bits has three parts: the locations read, those written, and the barriers reached. What lies behind a
//! barrier (a gate, or the end of a scope) is left out, since whether a token gets there depends on the others.

use std::collections::HashMap;

use pipeline_ir::*;

use super::footprints::{Footprint, Location, Survey};
use crate::Setup;
use crate::plan::{Op, Pc, Plan, Role};

/// Locations beyond this many share bits, which only makes more moves look dependent.
const MOST_LOCATIONS: usize = 4096;
const FEW_LOCATIONS: usize = if cfg!(debug_assertions) { 1 } else { 64 };

#[derive(Clone, Copy)]
pub(super) enum Barrier {
    Arrival(Pc),
    Finish(usize),
}

pub(super) struct Accesses {
    /// Words in the first part of a row, and in the second.
    words: usize,
    pub(super) width: usize,
    /// For each operation, then three times for each machine, then for each transition.
    own: Vec<u64>,
    now: Vec<u64>,
    future: Vec<u64>,
    /// For each operation, whether its move may end a performance that has slots.
    pub(super) leaves: Vec<bool>,
    pub(super) barriers: Vec<Barrier>,
    /// For each operation that waits at a gate, its barrier.
    pub(super) arrivals: HashMap<Pc, usize>,
    machines: usize,
    has_plain_entry: Vec<bool>,
    is_read: Vec<bool>,
    is_written: Vec<bool>,
}

impl Accesses {
    pub(super) fn new(plan: &Plan, setup: &Setup) -> Self {
        let program = plan.program;
        let survey = Survey::new(plan, setup);
        let mut prints: Vec<_> = (0..plan.ops.len() as Pc).map(|pc| survey.of_op(pc)).collect();
        prints.extend(program.machines.ids().map(|machine| survey.of_machine(machine)));
        prints.extend(program.machines.ids().map(|machine| survey.of_idle_machine(machine)));
        let entries: Vec<_> = program.machines.ids().map(|machine| survey.of_entry(machine)).collect();
        let has_plain_entry = entries.iter().map(Option::is_some).collect();
        let (entries, entry_actions): (Vec<_>, Vec<_>) = entries.into_iter().map(Option::unwrap_or_default).unzip();
        prints.extend(entries);
        prints.extend(program.transitions.values().map(|transition| survey.of_transition(transition)));
        prints.iter_mut().for_each(|print| survey.add_invariants(print));
        survey.add_provisos(&mut prints);
        let (mut is_read, mut is_written) = (survey.observed_slots(), vec![false; program.slots.len()]);
        let mut watchers: HashMap<Location, Vec<Location>> = HashMap::new();
        for (site, condition) in survey.watched() {
            let mut print = Footprint::default();
            survey.read(&condition, &mut print);
            for location in print.reads {
                watchers.entry(location).or_default().push(Location::Watched(site));
            }
        }
        for location in prints.iter().flat_map(|print| &print.reads).chain(watchers.keys()) {
            if let Location::Slot(slot) = location {
                is_read[slot.index()] = true;
            }
        }
        let mut numbers = HashMap::new();
        for print in &mut prints {
            print.writes.retain(|location| {
                let Location::Slot(slot) = location else { return true };
                is_written[slot.index()] = true;
                is_read[slot.index()]
            });
            print
                .writes
                .extend(print.writes.iter().filter_map(|it| watchers.get(it)).flatten().copied().collect::<Vec<_>>());
        }
        // Where bits are scarce, what only one such behaviour touches gets none.
        let mut users: HashMap<Location, Option<usize>> = HashMap::new();
        for (print, soloist) in prints.iter().zip(survey.soloists()) {
            for &location in print.reads.iter().chain(&print.writes) {
                let user = users.entry(location).or_insert(soloist);
                *user = user.filter(|_| *user == soloist);
            }
        }
        for location in prints
            .iter()
            .flat_map(|print| &print.writes)
            .filter(|it| users.len() <= FEW_LOCATIONS || users[it].is_none())
        {
            let next = numbers.len() % MOST_LOCATIONS;
            numbers.entry(*location).or_insert(next);
        }
        let words = numbers.len().min(MOST_LOCATIONS).div_ceil(64);
        let waiting = (0..plan.ops.len() as Pc).filter(|&pc| matches!(plan.ops[pc as usize], Op::Arrive(_)));
        let arrivals: HashMap<_, _> = waiting.clone().zip(0..).collect();
        let mut barriers: Vec<_> = waiting.map(Barrier::Arrival).collect();
        let mut finishes = HashMap::new();
        for op in &plan.ops {
            if let Op::Retire(scope) = *op {
                finishes.entry(scope).or_insert_with(|| (barriers.len(), barriers.push(Barrier::Finish(scope))).0);
            }
        }
        let width = 2 * words + barriers.len().div_ceil(64);
        let mut own = vec![0; prints.len() * width];
        let set = |rows: &mut [u64], row: usize, bit: usize| rows[row * width + bit / 64] |= 1 << (bit % 64);
        for (row, print) in prints.iter().enumerate() {
            print.reads.iter().filter_map(|it| numbers.get(it)).for_each(|&bit| set(&mut own, row, bit));
            print.writes.iter().filter_map(|it| numbers.get(it)).for_each(|&bit| set(&mut own, row, words * 64 + bit));
        }
        let (mut now, mut future) = (own.clone(), own.clone());
        for (pc, op) in plan.ops.iter().enumerate() {
            match *op {
                Op::Arrive(_) => set(&mut future, pc, words * 128 + arrivals[&(pc as Pc)]),
                Op::Retire(scope) => set(&mut future, pc, words * 128 + finishes[&scope]),
                // A second performance is not held up by the tokens of the first.
                Op::Enter(scope) => plan.scopes[scope].ops.clone().for_each(|inner| {
                    unite(&mut future[pc * width..][..width], &own[inner as usize * width..][..width]);
                }),
                Op::Leave(scope) => {
                    let slots =
                        plan.scopes[scope].slots.clone().filter_map(|slot| numbers.get(&Location::Slot(SlotId(slot))));
                    slots.for_each(|&bit| set(&mut future, pc, words * 64 + bit));
                }
                _ => {}
            }
        }
        let within_move: Vec<_> = (0..plan.ops.len() as Pc).map(|pc| survey.successors(pc, true)).collect();
        let mut leaves: Vec<_> = plan
            .ops
            .iter()
            .map(|op| u64::from(matches!(*op, Op::Leave(it) | Op::Enter(it) if !plan.scopes[it].slots.is_empty())))
            .collect();
        close(&mut leaves, 1, &within_move);
        close(&mut now, width, &within_move);
        close(
            &mut future,
            width,
            &(0..plan.ops.len() as Pc).map(|pc| survey.successors(pc, false)).collect::<Vec<_>>(),
        );
        let (of_ops, of_machines) = future.split_at_mut(plan.ops.len() * width);
        for (pc, origin) in plan.origins.iter().enumerate() {
            if let Role::Do(state) | Role::Atomic(state) = origin.realm.role {
                let row = &mut of_machines[program.states[state].machine.index() * width..][..width];
                unite(&mut row[..2 * words], &of_ops[pc * width..][..width]);
            }
        }
        for (machine, starts) in entry_actions.into_iter().enumerate() {
            let row = &mut of_machines[(2 * program.machines.len() + machine) * width..][..2 * words];
            starts.into_iter().for_each(|pc| _ = unite(row, &of_ops[pc as usize * width..][..width]));
        }
        let leaves = leaves.into_iter().map(|it| it != 0).collect();
        Self {
            words,
            width,
            own,
            now,
            future,
            leaves,
            barriers,
            arrivals,
            machines: program.machines.len(),
            has_plain_entry,
            is_read,
            is_written,
        }
    }

    pub(super) fn is_dead(&self, slot: SlotId) -> bool {
        !self.is_read[slot.index()]
    }

    pub(super) fn is_written(&self, slot: SlotId) -> bool {
        self.is_written[slot.index()]
    }

    pub(super) fn own(&self, pc: Pc) -> &[u64] {
        &self.own[pc as usize * self.width..][..self.width]
    }

    pub(super) fn now(&self, pc: Pc) -> &[u64] {
        &self.now[pc as usize * self.width..][..self.width]
    }

    pub(super) fn future(&self, pc: Pc) -> &[u64] {
        &self.future[pc as usize * self.width..][..self.width]
    }

    /// All that a machine may ever touch.
    pub(super) fn machine(&self, machine: MachineId) -> &[u64] {
        self.future((self.leaves.len() + machine.index()) as Pc)
    }

    /// What must change for a machine that cannot move to be able to.
    pub(super) fn idle_machine(&self, machine: MachineId) -> &[u64] {
        self.future((self.leaves.len() + self.machines + machine.index()) as Pc)
    }

    /// All that a machine may touch in entering its initial states, if that is known.
    pub(super) fn entry(&self, machine: MachineId) -> Option<&[u64]> {
        self.has_plain_entry[machine.index()]
            .then(|| self.future((self.leaves.len() + 2 * self.machines + machine.index()) as Pc))
    }

    /// What a transition's trigger and guard read.
    pub(super) fn transition(&self, transition: TransitionId) -> &[u64] {
        self.own((self.leaves.len() + 3 * self.machines + transition.index()) as Pc)
    }

    #[inline]
    pub(super) fn conflict(&self, a: &[u64], b: &[u64]) -> bool {
        self.conflict_in(0..self.words, a, b)
    }

    /// The words in which a row reads or writes anything.
    pub(super) fn words_in(&self, row: &[u64]) -> impl Iterator<Item = usize> {
        (0..self.words).filter(|&word| row[word] | row[self.words + word] != 0)
    }

    #[inline]
    pub(super) fn conflict_in(&self, mut among: impl Iterator<Item = usize>, a: &[u64], b: &[u64]) -> bool {
        let words = self.words;
        among.any(|word| a[words + word] & (b[word] | b[words + word]) | a[word] & b[words + word] != 0)
    }

    pub(super) fn is_empty(&self, row: &[u64]) -> bool {
        row[..2 * self.words].iter().all(|&word| word == 0)
    }

    pub(super) fn reaches(&self, row: &[u64], barrier: usize) -> bool {
        row[2 * self.words + barrier / 64] & 1 << (barrier % 64) != 0
    }
}

/// Tells whether that added anything.
#[inline]
pub(super) fn unite(row: &mut [u64], other: &[u64]) -> bool {
    row.iter_mut()
        .zip(other)
        .fold(false, |has_grown, (word, other)| (std::mem::replace(word, *word | other) != *word) | has_grown)
}

/// Makes each row include those of its successors.
fn close(rows: &mut [u64], width: usize, successors: &[Vec<Pc>]) {
    let mut predecessors = vec![Vec::new(); successors.len()];
    for (pc, next) in successors.iter().enumerate() {
        next.iter().for_each(|&next| predecessors[next as usize].push(pc));
    }
    let mut waiting: std::collections::BTreeSet<_> = (0..successors.len()).collect();
    let mut row = vec![0; width];
    while let Some(pc) = waiting.pop_last() {
        row.copy_from_slice(&rows[pc * width..][..width]);
        waiting.extend(predecessors[pc].iter().filter(|&&before| unite(&mut rows[before * width..][..width], &row)));
    }
}

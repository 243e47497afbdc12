//! What each operation reads and writes: in the move that begins there, and in all that can follow it.
//!
//! A row of bits has three parts: the locations read, those written, and the barriers reached. What lies behind a
//! barrier (a gate, or the end of a scope) is left out, since whether a token gets there depends on the others.

use std::collections::HashMap;

use pipeline_ir::*;

use crate::Setup;
use crate::plan::{Hold, Op, Pc, Plan, Receiver, Role, transition_expressions};

/// Locations beyond this many share bits, which only makes more moves look dependent.
const MOST_LOCATIONS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Location {
    Slot(SlotId),
    /// That feature of every object that was created.
    Field(FeatureId),
    Pool(ObjectId),
    /// The pools of the objects that were created.
    CreatedPools,
    Machine(MachineId),
    /// Whether an action that can be terminated still runs.
    Life(ActionId),
    /// Who is in a scope, which decides whose values its slots end with.
    Occupancy(usize),
    /// All that a constraint or a change trigger reads: it sees the order of any two writes to that.
    Watched(Site),
    /// Which objects exist, live or have been started.
    Extent,
    Visits,
    Everything,
}

#[derive(Default)]
struct Footprint {
    reads: Vec<Location>,
    writes: Vec<Location>,
}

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
            for &location in &print.writes {
                let next = numbers.len() % MOST_LOCATIONS;
                numbers.entry(location).or_insert(next);
            }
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

struct Survey<'a> {
    plan: &'a Plan<'a>,
    setup: &'a Setup,
    terminable: Vec<ActionId>,
    has_extent: bool,
    transitions: Table<MachineId, Vec<&'a Transition>>,
    /// For each machine, the operations at which its actions wait for a signal or a change.
    waits: Table<MachineId, Vec<Pc>>,
    calls: Vec<(Pc, &'a Call)>,
    /// Whether a machine may send as it starts, which goes ahead of the signals from outside.
    has_early_sends: bool,
}

impl<'a> Survey<'a> {
    fn new(plan: &'a Plan<'a>, setup: &'a Setup) -> Self {
        let terminable = plan
            .ops
            .iter()
            .filter_map(|op| if let Op::Terminate(action) = op { Some(*action) } else { None })
            .collect();
        let (program, mut calls) = (plan.program, Vec::new());
        let mut transitions: Table<_, Vec<_>> = program.machines.ids().map(|_| Vec::new()).collect();
        program.transitions.values().for_each(|it| transitions[program.states[it.owner].machine].push(it));
        let mut waits: Table<_, Vec<_>> = program.machines.ids().map(|_| Vec::new()).collect();
        for (pc, op) in (0..).zip(&plan.ops) {
            match (op, plan.machine_at(pc)) {
                (Op::When(_) | Op::Accept(_), Some(machine)) => waits[machine].push(pc),
                (Op::Call(call), _) => calls.push((pc, *call)),
                _ => {}
            }
        }
        let mut survey = Self {
            plan,
            setup,
            terminable,
            has_extent: plan.has_extent(),
            transitions,
            waits,
            calls,
            has_early_sends: false,
        };
        let sends = |&start: &Pc| {
            let mut ops = plan.ops[start as usize..].iter().take_while(|op| !matches!(op, Op::Resume(_) | Op::Halt));
            plan.is_atomic(start) && ops.any(|op| matches!(op, Op::Send { .. } | Op::Call(_)))
        };
        survey.has_early_sends = !program.stimuli.is_empty()
            && program.machines.ids().any(|it| survey.of_entry(it).is_none_or(|(_, starts)| starts.iter().any(sends)));
        survey
    }

    fn watched(&self) -> impl Iterator<Item = (Site, Expression)> {
        let changes = self.plan.program.transitions.values().filter_map(|it| match &it.trigger {
            Some(Trigger::When(condition)) => Some((it.site, condition.clone())),
            _ => None,
        });
        let exposed = self.plan.exposed.iter().flat_map(|&class| &self.plan.program.classes[class].invariants);
        let constraints = self.plan.constraints.iter().map(|it| (it.0.site, it.0.condition.clone()));
        constraints.chain(changes).chain(exposed.map(|it| (it.site, it.of_nothing())))
    }

    /// To write something is also to read what is asserted of it.
    fn add_invariants(&self, print: &mut Footprint) {
        let program = self.plan.program;
        let mut invariants: Vec<&Invariant> = Vec::new();
        for location in &print.writes {
            match *location {
                Location::Slot(slot) => invariants.extend(&program.slots[slot].invariants),
                Location::Field(feature) if self.plan.has_checks => {
                    let holders = program.classes.values().filter(|class| class.position(feature).is_some());
                    invariants.extend(holders.flat_map(|class| &class.invariants));
                }
                _ => {}
            }
        }
        invariants.into_iter().for_each(|invariant| self.read(&invariant.of_nothing(), print));
    }

    fn observed_slots(&self) -> Vec<bool> {
        let program = self.plan.program;
        let mut is_observed = vec![false; program.slots.len()];
        let mut waiting: Vec<_> = self.setup.observed.iter().flat_map(|it| program.slots_read(&it.value)).collect();
        let is_plain = |it: &Observed| matches!(it.value.kind, ExpressionKind::Slot(slot) if !matches!(program.slots[slot].ty, Type::Any | Type::Class(_)));
        // An object is shown with its features.
        if self.setup.objects || !self.setup.observed.iter().all(is_plain) {
            let fields = program.objects.values().flat_map(|object| &object.fields);
            waiting.extend(fields.flat_map(|field| program.slots_read(&Expression::slot(Site(0), field.1))));
        }
        waiting.into_iter().for_each(|slot| is_observed[slot.index()] = true);
        is_observed
    }

    fn read(&self, expression: &Expression, print: &mut Footprint) {
        let program = self.plan.program;
        program.visit_deeply(expression, &mut |inner| match inner.kind {
            ExpressionKind::Slot(slot) => print.reads.push(Location::Slot(slot)),
            ExpressionKind::Field(_, feature) => print.reads.extend(self.field(feature)),
            ExpressionKind::IsActive(state) => print.reads.push(Location::Machine(program.states[state].machine)),
            ExpressionKind::All(_) | ExpressionKind::Builtin(Builtin::IsAlive, _) => print.reads.push(Location::Extent),
            ExpressionKind::Builtin(Builtin::Destroy, _) => print.writes.push(Location::Extent),
            ExpressionKind::New(class, _)
                if self.has_extent && program.classes[class].kind == ClassKind::Occurrence =>
            {
                print.writes.push(Location::Extent);
            }
            _ => {}
        });
    }

    fn field(&self, feature: FeatureId) -> impl Iterator<Item = Location> {
        self.plan
            .program
            .objects
            .values()
            .filter_map(move |it| it.slot(feature))
            .map(Location::Slot)
            .chain([Location::Field(feature)])
    }

    fn all_pools(&self) -> impl Iterator<Item = Location> {
        let listeners = &self.plan.routes;
        let heard = self
            .plan
            .program
            .objects
            .ids()
            .filter(|&it| !listeners.listeners[it].is_empty() || !listeners.roaming.is_empty());
        heard.map(Location::Pool).chain([Location::CreatedPools])
    }

    fn of_op(&self, pc: Pc) -> Footprint {
        let (plan, program) = (self.plan, self.plan.program);
        let mut print = Footprint { reads: vec![Location::Everything], writes: Vec::new() };
        let origin = &plan.origins[pc as usize];
        origin.reads.iter().for_each(|expression| self.read(expression, &mut print));
        let is_cut_by = |action: &&ActionId| plan.scope(**action).ops.contains(&pc) || plan.is_called(pc);
        print.reads.extend(self.terminable.iter().filter(is_cut_by).map(|&action| Location::Life(action)));
        let Footprint { reads, writes } = &mut print;
        match plan.ops[pc as usize] {
            Op::Assign { slot, .. }
            | Op::AssignChecked { slot, .. }
            | Op::Extend { slot, .. }
            | Op::Shorten { slot, .. } => writes.push(Location::Slot(slot)),
            Op::AssignPath { place, .. } => {
                writes.extend(
                    place.path.iter().flat_map(|&feature| self.field(feature)).chain([Location::Slot(place.slot)]),
                );
                reads.extend(writes.iter());
                self.read(&Expression::slot(origin.site, place.slot), &mut print);
            }
            Op::NextItem { variable, items, position, .. } => {
                reads.extend([items, position].map(Location::Slot));
                writes.extend([variable, items, position].map(Location::Slot));
            }
            Op::Send { via, .. } => {
                let pools =
                    |routes: &'a [_]| routes.iter().map(|it: &crate::plan::Destination| Location::Pool(it.part));
                match (via, origin.reads.get(1).map(|to| to.as_constant())) {
                    (Some(port), _) => writes.extend(pools(&plan.routes.outward[port])),
                    (None, Some(Some(&Value::Object(to)))) => {
                        let owner = program.objects[to]
                            .owner
                            .filter(|_| matches!(program.objects[to].kind, ObjectKind::Performance(_)));
                        writes.extend(pools(&plan.routes.inward[to]).chain([Location::Pool(owner.unwrap_or(to))]));
                    }
                    (None, _) => writes.extend(self.all_pools()),
                }
            }
            Op::Accept(accept) => {
                writes.extend(accept.payload.map(Location::Slot));
                match accept.receiver {
                    Receiver::Object(object) => writes.push(Location::Pool(object)),
                    Receiver::HeldIn(_) => writes.extend(self.all_pools()),
                }
            }
            Op::Enter(scope) | Op::Leave(scope) if !plan.scopes[scope].slots.is_empty() => {
                writes.push(Location::Occupancy(scope))
            }
            Op::Call(call) => reads.extend(call.inputs.iter().map(|it| Location::Slot(it.0))),
            Op::Return => {
                let outputs = self.callers(pc).flat_map(|it| &it.1.outputs);
                outputs.for_each(|&(to, from)| (writes.push(Location::Slot(to)), reads.push(Location::Slot(from))).0);
            }
            Op::Start(..) => writes.push(Location::Extent),
            Op::Terminate(action) => writes.push(Location::Life(action)),
            Op::TerminateObject(_) => writes.push(Location::Everything),
            _ => {}
        }
        print
    }

    /// To take from a pool that nothing else takes from commutes with any send to it: that only adds to the end.
    fn of_machine(&self, machine: MachineId) -> Footprint {
        let (routes, owner) = (&self.plan.routes, self.plan.program.machines[machine].owner);
        let shares_pool = self.has_early_sends
            || !routes.roaming.is_empty()
            || routes.listeners[owner].iter().any(|it| it.machine != Some(machine));
        let mut writes = vec![Location::Machine(machine)];
        writes.extend(shares_pool.then_some(Location::Pool(owner)));
        let mut print = Footprint { reads: vec![Location::Everything], writes };
        print.writes.extend(self.setup.visits.then_some(Location::Visits));
        for transition in &self.transitions[machine] {
            transition_expressions(transition).for_each(|expression| self.read(expression, &mut print));
            if let Some(Trigger::Signal { payload: Some(slot), .. }) = transition.trigger {
                print.writes.push(Location::Slot(slot));
            }
        }
        print
    }

    /// With where the actions on the way begin. None if entering can be interrupted, or passes a pseudostate.
    fn of_entry(&self, machine: MachineId) -> Option<(Footprint, Vec<Pc>)> {
        let (plan, program) = (self.plan, self.plan.program);
        let mut print = Footprint { reads: vec![Location::Everything], writes: vec![Location::Machine(machine)] };
        print.writes.extend(self.setup.visits.then_some(Location::Visits));
        let (mut waiting, mut starts) = (vec![program.machines[machine].root], Vec::new());
        let start = |action: ActionId| plan.scope(action).ops.start;
        while let Some(id) = waiting.pop() {
            let (state, compiled) = (&program.states[id], &plan.states[id]);
            if !state.kind.is_proper() || compiled.hold != Hold::Nothing {
                return None;
            }
            starts.extend(state.entry.into_iter().chain(state.during).map(start).chain(compiled.begin));
            for transition in compiled.initial.iter().chain(&compiled.timed).map(|&it| &program.transitions[it]) {
                transition_expressions(transition).for_each(|expression| self.read(expression, &mut print));
            }
            for transition in compiled.initial.iter().map(|&it| &program.transitions[it]) {
                if program.states[transition.target].parent != Some(id) {
                    return None;
                }
                starts.extend(transition.effect.map(start));
                waiting.push(transition.target);
            }
            waiting.extend(compiled.substates.iter().filter(|_| state.kind == StateKind::Parallel));
            waiting.dedup();
        }
        // After each move, the changes that a machine has seen are looked at again.
        plan.changes[machine]
            .iter()
            .flat_map(|&it| transition_expressions(&program.transitions[it]))
            .for_each(|it| self.read(it, &mut print));
        Some((print, starts))
    }

    fn of_transition(&self, transition: &Transition) -> Footprint {
        let mut print = Footprint { reads: vec![Location::Everything], writes: Vec::new() };
        transition_expressions(transition).for_each(|expression| self.read(expression, &mut print));
        print
    }

    fn of_idle_machine(&self, machine: MachineId) -> Footprint {
        let (plan, program) = (self.plan, self.plan.program);
        let owner = program.machines[machine].owner;
        let mut print = Footprint { reads: vec![Location::Pool(owner)], writes: Vec::new() };
        // A message that waits for either an action or the machine is taken once a guard holds.
        let shares_pool =
            plan.routes.listeners[owner].iter().chain(&plan.routes.roaming).any(|it| it.machine.is_none());
        for transition in &self.transitions[machine] {
            if shares_pool || matches!(transition.trigger, Some(Trigger::When(_))) {
                transition_expressions(transition).for_each(|expression| self.read(expression, &mut print));
            }
        }
        for &pc in &self.waits[machine] {
            let waiting = self.of_op(pc);
            print.reads.extend(waiting.reads.into_iter().chain(waiting.writes));
        }
        print.writes.clear();
        print
    }

    /// The calls of the action that ends at this `Return`.
    fn callers(&self, pc: Pc) -> impl Iterator<Item = (Pc, &'a Call)> {
        self.calls.iter().copied().filter(move |it| self.plan.scope(it.1.action).ops.contains(&pc))
    }

    /// Where a token may go from an operation: within one move, or else at one instant and short of any barrier.
    fn successors(&self, pc: Pc, within_move: bool) -> Vec<Pc> {
        let plan = self.plan;
        let mut next = match plan.ops[pc as usize] {
            Op::Jump(target) => vec![target],
            Op::JumpUnless(_, target) | Op::NextItem { exit: target, .. } | Op::Spawn(target, _) => {
                vec![pc + 1, target]
            }
            Op::Decide(ref branches) => branches.iter().map(|branch| branch.target).collect(),
            Op::Retire(scope) if within_move => vec![plan.scopes[scope].finish],
            Op::Arrive(gate) if within_move => vec![plan.gates[gate].arrivals.end],
            Op::Enter(scope) if !within_move => vec![pc + 1, plan.scopes[scope].finish],
            Op::Call(call) if within_move => vec![plan.scope(call.action).ops.start],
            Op::Call(call) => vec![plan.scope(call.action).ops.start, pc + 1],
            Op::Return => self.callers(pc).map(|it| it.0 + 1).collect(),
            Op::Start(..) if !within_move => {
                let behaviours = plan.program.classes.values().flat_map(|class| &class.behaviours);
                behaviours.map(|it| plan.scope(it.1).ops.start).chain([pc + 1]).collect()
            }
            Op::Terminate(action) => vec![pc + 1, plan.scope(action).finish],
            Op::Retire(_) | Op::Arrive(_) | Op::Resume(_) | Op::Completed(_) | Op::Halt => Vec::new(),
            Op::Arm { .. } if matches!(plan.ops[pc as usize + 1], Op::Wait { later: true }) => Vec::new(),
            _ => vec![pc + 1],
        };
        next.retain(|&next| plan.ops.get(next as usize).is_some_and(|op| !(within_move && op.is_rest())));
        next
    }
}

//! What each operation, machine and transition reads and writes by itself.

use std::collections::HashMap;

use pipeline_ir::*;

use crate::Setup;
use crate::plan::{Hold, Op, Pc, Plan, Receiver, transition_expressions};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Location {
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
pub(super) struct Footprint {
    pub(super) reads: Vec<Location>,
    pub(super) writes: Vec<Location>,
}

pub(super) struct Survey<'a> {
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
    pub(super) fn new(plan: &'a Plan<'a>, setup: &'a Setup) -> Self {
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

    pub(super) fn watched(&self) -> impl Iterator<Item = (Site, Expression)> {
        let changes = self.plan.program.transitions.values().filter_map(|it| match &it.trigger {
            Some(Trigger::When(condition)) => Some((it.site, condition.clone())),
            _ => None,
        });
        let exposed = self.plan.exposed.iter().flat_map(|&class| &self.plan.program.classes[class].invariants);
        let constraints = self.plan.constraints.iter().map(|it| (it.0.site, it.0.condition.clone()));
        let provisos = self.plan.provisos.iter().map(|it| (it.constraint.site, it.constraint.condition.clone()));
        constraints.chain(provisos).chain(changes).chain(exposed.map(|it| (it.site, it.of_nothing())))
    }

    /// Whether a write breaks the constraint of an action depends on which comes first: the write, or the action's beginning or end.
    pub(super) fn add_provisos(&self, prints: &mut [Footprint]) {
        let plan = self.plan;
        let mut entering: HashMap<Pc, Vec<Location>> = HashMap::new();
        for proviso in &plan.provisos {
            let mut print = Footprint::default();
            self.read(&proviso.constraint.condition, &mut print);
            entering.entry(proviso.ops.start).or_default().extend(print.reads);
        }
        for (pc, op) in (0..).zip(&plan.ops).filter(|_| !entering.is_empty()) {
            let next = self.successors(pc, false).into_iter().chain([pc]);
            prints[pc as usize].reads.extend(next.filter_map(|it| entering.get(&it)).flatten());
            if matches!(op, Op::Terminate(_)) {
                prints[pc as usize].reads.extend(entering.values().flatten());
            }
        }
    }

    /// For each row, its behaviour if that does one thing at a time, so that its moves are never alternatives that race.
    pub(super) fn soloists(&self) -> Vec<Option<usize>> {
        let (plan, program) = (self.plan, self.plan.program);
        let mut is_solo = vec![true; program.starts.len() + 1];
        is_solo[program.starts.len()] = false;
        let mut spawns = 0;
        for (pc, op) in (0..).zip(&plan.ops) {
            // A graph with one first step starts a token for that, and ends its own.
            spawns = match *op {
                Op::Spawn(_, count) => spawns + count,
                Op::Retire(_) => 0,
                _ => spawns,
            };
            is_solo[plan.realm(pc).behaviour] &= spawns < 2 && !matches!(op, Op::Call(_));
        }
        for state in program.states.values().filter(|it| it.kind == StateKind::Parallel || it.during.is_some()) {
            is_solo[plan.behaviours[state.machine]] = false;
        }
        let of_ops = (0..plan.ops.len() as Pc)
            .map(|pc| if plan.is_called(pc) { program.starts.len() } else { plan.realm(pc).behaviour });
        let of_machines = std::iter::repeat_n(plan.behaviours.values().copied(), 3).flatten();
        let of_transitions = program.transitions.values().map(|it| plan.behaviours[program.states[it.owner].machine]);
        of_ops.chain(of_machines).chain(of_transitions).map(|it| is_solo[it].then_some(it)).collect()
    }

    /// To write something is also to read what is asserted of it.
    pub(super) fn add_invariants(&self, print: &mut Footprint) {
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

    pub(super) fn observed_slots(&self) -> Vec<bool> {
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

    pub(super) fn read(&self, expression: &Expression, print: &mut Footprint) {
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

    pub(super) fn of_op(&self, pc: Pc) -> Footprint {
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
    pub(super) fn of_machine(&self, machine: MachineId) -> Footprint {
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
    pub(super) fn of_entry(&self, machine: MachineId) -> Option<(Footprint, Vec<Pc>)> {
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

    pub(super) fn of_transition(&self, transition: &Transition) -> Footprint {
        let mut print = Footprint { reads: vec![Location::Everything], writes: Vec::new() };
        transition_expressions(transition).for_each(|expression| self.read(expression, &mut print));
        print
    }

    pub(super) fn of_idle_machine(&self, machine: MachineId) -> Footprint {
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
    pub(super) fn successors(&self, pc: Pc, within_move: bool) -> Vec<Pc> {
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

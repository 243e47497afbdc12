//! Lays out the tree of parts, with their ports and states, and names everything as witnesses do.

use foldhash::{HashMap, HashSet};
use pipeline_ir::{
    ClassId, ClassKind, Expression, ExpressionKind, Id, ObjectId, ObjectKind, Program, Start, StateId, StateKind,
    StatementKind, Trigger, Type,
};

use super::Lowering;
use super::firing::StateCode;
use crate::*;

/// What each object owns, in textual order.
type Owned = HashMap<ObjectId, Vec<ObjectId>>;

/// The classes that a port declares, a transition accepts or an action sends.
fn exchanged(program: &Program) -> HashSet<ClassId> {
    let mut classes = HashSet::default();
    for object in program.objects.values() {
        if let ObjectKind::Port { inputs, outputs } = &object.kind {
            classes.extend(inputs.iter().chain(outputs));
        }
    }
    for transition in program.transitions.values() {
        if let Some(Trigger::Signal { ty: Type::Class(class), .. }) = transition.trigger {
            classes.insert(class);
        }
    }
    for action in program.actions.values() {
        action.visit(&mut |statement| {
            if let StatementKind::Send { payload: Expression { kind: ExpressionKind::New(class, _), .. }, .. } =
                statement.kind
            {
                classes.insert(class);
            }
        });
    }
    classes
}

impl Lowering<'_> {
    pub(super) fn structure(&mut self) {
        let program = self.program;
        let (of_objects, exchanged): (HashSet<_>, _) =
            (program.objects.values().filter_map(|object| object.class).collect(), exchanged(program));
        for (class, definition) in program.classes.iter() {
            let is_exchanged = [class].iter().chain(&definition.generals).any(|class| exchanged.contains(class));
            if definition.kind != ClassKind::Enumeration && (is_exchanged || !of_objects.contains(&class)) {
                let name = self.sources.path(definition.site).into_iter().map(str::to_owned).collect();
                self.item_of.insert(class, ItemIndex(self.item_classes.len() as u32));
                self.item_classes.push(class);
                self.system.outline.items.push(Item { name, home: None, fields: Vec::new() });
            }
        }
        let (mut owned, mut machines) = (Owned::default(), HashMap::<_, Vec<_>>::default());
        for (id, object) in program.objects.iter().skip(1) {
            owned.entry(object.owner.unwrap_or(Program::ROOT)).or_default().push(id);
        }
        for start in &program.starts {
            match *start {
                Start::Machine(machine) => machines.entry(program.machines[machine].owner).or_default().push(machine),
                Start::Action(action) => {
                    let instead = "put the behaviour in an exhibited state";
                    let stop = self.refuse(program.actions[action].site, "an action that a part performs", instead);
                    self.values.initial.push(Op::Stop(stop));
                }
            }
        }
        self.part(Program::ROOT, String::new(), false, &owned);
        for index in 0..self.part_objects.len() {
            let (part, path) = (PartIndex(index as u32), self.system.outline.parts[index].path.clone());
            for (position, machine) in machines.remove(&self.part_objects[index]).into_iter().flatten().enumerate() {
                let root = self.state(program.machines[machine].root, part, None, &path, position);
                self.system.outline.parts[index].machines.push(root);
            }
        }
        for machine in machines.into_values().flatten().min().into_iter() {
            let site = program.states[program.machines[machine].root].site;
            let stop = self.refuse(site, "a state machine that no part exhibits", "");
            self.values.initial.push(Op::Stop(stop));
        }
        self.bind_ports();
    }

    fn part(&mut self, object: ObjectId, path: String, is_one_of_many: bool, owned: &Owned) -> PartIndex {
        let index = PartIndex(self.part_objects.len() as u32);
        self.parts.insert(object, index);
        self.part_objects.push(object);
        self.part_ports.push(Vec::new());
        let name = self.simple_name(object).to_owned();
        let outside = self.subject.outsiders.iter().find(|(known, _)| *known == object).map(|(_, name)| name.clone());
        let part =
            Part { name, path: path.clone(), is_one_of_many, outside, children: Vec::new(), machines: Vec::new() };
        self.system.outline.parts.push(part);
        self.declare_ports(object, index, &path, &[], owned);
        for (child, path, is_one_of_many) in self.members(object, &path, owned, |kind| *kind == ObjectKind::Part) {
            let child = self.part(child, path, is_one_of_many, owned);
            self.system.outline.parts[index.index()].children.push(child);
        }
        index
    }

    fn declare_ports(&mut self, owner: ObjectId, part: PartIndex, path: &str, names: &[String], owned: &Owned) {
        for (port, path, _) in self.members(owner, path, owned, |kind| matches!(kind, ObjectKind::Port { .. })) {
            let names = [names, &[self.simple_name(port).to_owned()]].concat();
            let index = self.declare_port(part, names.clone(), path.clone(), PortKind::Declared, Some(port));
            self.port_of.insert(port, index);
            self.declare_ports(port, part, &path, &names, owned);
        }
    }

    /// The name of an object's usage, without the index that tells it from the usage's other instances.
    fn simple_name(&self, object: ObjectId) -> &str {
        let name = self.sources.name(self.program.objects[object].site);
        name.strip_suffix(']')
            .and_then(|name| name.rsplit_once('['))
            .filter(|(_, index)| index.parse::<u32>().is_ok())
            .map_or(name, |(name, _)| name)
    }

    /// The objects of one kind that `owner` holds, each with its path and whether it shares its name.
    fn members(
        &self,
        owner: ObjectId,
        path: &str,
        owned: &Owned,
        is_kind: fn(&ObjectKind) -> bool,
    ) -> Vec<(ObjectId, String, bool)> {
        let members = owned
            .get(&owner)
            .into_iter()
            .flatten()
            .copied()
            .filter(|member| is_kind(&self.program.objects[*member].kind));
        let mut counts = HashMap::<&str, (usize, usize)>::default();
        members.clone().for_each(|member| counts.entry(self.simple_name(member)).or_default().0 += 1);
        let place = |member| {
            let name = self.simple_name(member);
            let (total, seen) = counts.entry(name).or_default();
            *seen += 1;
            let index = if *total > 1 { format!("[{}]", *seen - 1) } else { String::new() };
            (member, format!("{path}.{}{index}", segment(name)), *total > 1)
        };
        members.map(place).collect()
    }

    fn state(
        &mut self,
        id: StateId,
        part: PartIndex,
        parent: Option<StateIndex>,
        within: &str,
        position: usize,
    ) -> StateIndex {
        let (state, index) = (&self.program.states[id], StateIndex(self.states.len() as u32));
        let name = self.sources.name(state.site).to_owned();
        // The regions of a Gamma statechart stand directly in it.
        let path = match name.as_str() {
            "" if parent.is_none() && !self.policy.machines_end => within.to_owned(),
            "" => format!("{within}.UnnamedStateUsage{position}"),
            name => format!("{within}.{}", segment(name)),
        };
        let activity = match parent {
            None if self.policy.machines_end => {
                Some((self.slot(Some(format!("{path}.performing")), Format::Boolean, Storage::UpTo(1)), 1))
            }
            None => None,
            Some(parent) => {
                let as_substate = self.states[parent.index()].substate.map(|slot| (slot, position as i64 + 1));
                as_substate.or(self.system.outline[parent].activity)
            }
        };
        let children: Vec<_> =
            state.children.iter().copied().filter(|child| self.program.states[*child].kind.is_proper()).collect();
        let is_parallel = state.kind == StateKind::Parallel;
        let is_region =
            parent.is_some_and(|parent| self.system.outline[parent].is_parallel) && self.policy.regions_may_stay_empty;
        let substate = (!is_parallel && (is_region || !children.is_empty())).then(|| {
            self.slot(
                Some(format!("{path}.activeState")),
                Format::Substate(index),
                Storage::UpTo(children.len() as u64),
            )
        });
        self.state_of.insert(id, index);
        self.states.push(StateCode::new(id, substate));
        let row = State { id, name, path: path.clone(), part, parent, children: Vec::new(), is_parallel, activity };
        self.system.outline.states.push(row);
        for (position, child) in children.into_iter().enumerate() {
            let child = self.state(child, part, Some(index), &path, position);
            self.system.outline.states[index.index()].children.push(child);
        }
        index
    }

    pub(super) fn transition_path(&self, id: pipeline_ir::TransitionId, owner: StateIndex) -> (Option<String>, String) {
        let (name, within) = (self.sources.name(self.program.transitions[id].site), &self.system.outline[owner].path);
        if name.is_empty() {
            let ordinal = self.subject.transition_ordinals.get(id.index()).copied().unwrap_or(id.0);
            return (None, format!("{within}.UnnamedTransitionUsage{ordinal}"));
        }
        (Some(name.to_owned()), format!("{within}.{}", segment(name)))
    }

    pub(super) fn is_active(&self, state: StateIndex) -> Term {
        self.system.outline[state].activity()
    }

    /// `state`, then the states around it.
    pub(super) fn ancestors(&self, state: StateIndex) -> impl Iterator<Item = StateIndex> + Clone {
        std::iter::successors(Some(state), |state| self.system.outline[*state].parent)
    }
}

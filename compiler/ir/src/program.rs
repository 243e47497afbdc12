//! The structure of a program: objects and their connections, slots, and classes.

use std::sync::Arc;

use crate::*;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Program {
    /// The first is the entry or subject. An owner comes before what it owns, and siblings are in textual order.
    pub objects: Table<ObjectId, Object>,
    pub connections: Vec<Connection>,
    pub slots: Table<SlotId, Slot>,
    pub classes: Table<ClassId, Class>,
    pub features: Table<FeatureId, Site>,
    pub functions: Table<FunctionId, Function>,
    pub actions: Table<ActionId, Action>,
    pub machines: Table<MachineId, Machine>,
    pub states: Table<StateId, State>,
    pub transitions: Table<TransitionId, Transition>,
    /// What begins at time 0, in order.
    pub starts: Vec<Start>,
    pub constraints: Vec<Constraint>,
    /// Signals from outside, in the order given.
    pub stimuli: Vec<Stimulus>,
}

/// A part, a port or a performance that exists from the start.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Object {
    pub site: Site,
    pub kind: ObjectKind,
    pub owner: Option<ObjectId>,
    pub class: Option<ClassId>,
    /// Its features, in textual order. The slot of a sub-part or port is bound to that object.
    pub fields: Vec<(FeatureId, SlotId)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ObjectKind {
    Part,
    /// With the items that it declares, after conjugation.
    Port {
        inputs: Vec<ClassId>,
        outputs: Vec<ClassId>,
    },
    /// An action or a state as a value. A message to it goes to its owner, if it has one, and is for that action only.
    Performance(Option<ActionId>),
}

/// Joins two ports, or parts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Connection {
    pub site: Site,
    pub kind: ConnectionKind,
    /// The part in whose body it is written.
    pub owner: ObjectId,
    pub from: ObjectId,
    pub to: ObjectId,
    /// What a flow carries.
    pub item: Type,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ConnectionKind {
    /// `bind from = to`.
    Binding,
    /// One way: a flow, or a channel.
    Flow,
    /// Both ways: a connection or an interface.
    Link,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Slot {
    pub site: Site,
    pub ty: Type,
    /// Whether it may hold several values.
    pub many: bool,
    /// How many, if it may hold several and there is a bound.
    pub most: Option<u32>,
    /// The lower bound, if one is written.
    pub least: u32,
    /// What is asserted of each of its values, beyond what their class asserts.
    pub invariants: Vec<Invariant>,
    pub initial: Initial,
    /// Whether its value was written `= e`, rather than with `:=` or `default`.
    pub fixed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Initial {
    /// None is given. An action's or a state's own slots get theirs from statements, as it begins.
    Unset,
    /// Read once, at time 0.
    Value(Expression),
    /// Never stored or assigned: each read evaluates this.
    Bound(Expression),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Any,
    Boolean,
    Natural,
    Integer,
    Real,
    String,
    /// A Gamma timeout: the whole seconds left.
    Timeout,
    Class(ClassId),
}

/// A definition that values are instances of.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Class {
    pub site: Site,
    pub kind: ClassKind,
    /// All that it specializes, at any distance.
    pub generals: Vec<ClassId>,
    /// The features of an instance that `new` creates, inherited ones included.
    pub fields: Vec<Field>,
    pub literals: Vec<Literal>,
    /// What is asserted of each instance that a run creates, and of the values in its fields.
    pub invariants: Vec<Invariant>,
    /// The actions that can be started on such an instance, each with the slot that it reads `this` from.
    pub behaviours: Vec<(FeatureId, ActionId, SlotId)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ClassKind {
    /// Instances are equal if their fields are.
    Data,
    /// Instances have an identity and a life.
    Occurrence,
    Enumeration,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub feature: FeatureId,
    pub ty: Type,
    pub many: bool,
    pub most: Option<u32>,
    pub least: u32,
    /// A function of the instance, which gives the value if `new` does not.
    pub default: Option<FunctionId>,
    /// Whether each read calls `default` again, for as long as the field holds nothing.
    pub bound: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Literal {
    /// Part of the meaning, since `ToString` gives it.
    pub name: Arc<str>,
    /// What it stands for in arithmetic, or a record of its features.
    pub value: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Start {
    Action(ActionId),
    Machine(MachineId),
}

/// An `assert constraint`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constraint {
    pub site: Site,
    pub condition: Expression,
    /// It holds only while this action is being performed.
    pub during: Option<ActionId>,
}

/// An `assert constraint` of a type, as a function of one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Invariant {
    pub site: Site,
    pub function: FunctionId,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stimulus {
    pub payload: Expression,
    /// A part, or the port at which it arrives.
    pub to: ObjectId,
    pub at: Option<Expression>,
}

/// A value by which outcomes are told apart.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Observed {
    pub name: String,
    pub value: Expression,
    /// Whether it is shown as a sequence however many values it has.
    pub many: bool,
}

impl Slot {
    /// For one value, of which nothing more is said.
    pub fn new(site: Site, ty: Type, initial: Initial) -> Self {
        Self { site, ty, many: false, most: None, least: 0, invariants: Vec::new(), initial, fixed: false }
    }
}

impl Invariant {
    pub fn of(self, value: Expression) -> Expression {
        Expression { site: self.site, kind: ExpressionKind::Call(self.function, vec![value]) }
    }

    /// Stands for it where only what it reads matters.
    pub fn of_nothing(self) -> Expression {
        self.of(Expression::constant(self.site, Value::Null))
    }
}

impl Class {
    pub fn new(site: Site, kind: ClassKind) -> Self {
        Self {
            site,
            kind,
            generals: Vec::new(),
            fields: Vec::new(),
            literals: Vec::new(),
            invariants: Vec::new(),
            behaviours: Vec::new(),
        }
    }

    pub fn position(&self, feature: FeatureId) -> Option<usize> {
        self.fields.iter().position(|field| field.feature == feature)
    }
}

impl Object {
    pub fn is_port(&self) -> bool {
        matches!(self.kind, ObjectKind::Port { .. })
    }

    pub fn slot(&self, feature: FeatureId) -> Option<SlotId> {
        self.fields.iter().find(|field| field.0 == feature).map(|field| field.1)
    }
}

impl Program {
    pub const ROOT: ObjectId = ObjectId(0);

    pub fn specializes(&self, class: ClassId, general: ClassId) -> bool {
        class == general || self.classes[class].generals.contains(&general)
    }

    /// The sub-parts, ports and performances that `owner` holds directly.
    pub fn owned_by(&self, owner: ObjectId) -> impl Iterator<Item = (ObjectId, &Object)> {
        self.objects.iter().filter(move |(_, object)| object.owner == Some(owner))
    }

    /// The object that performs each action that is one itself, as those that begin at time 0 are.
    pub fn performers(&self) -> Table<ActionId, Option<ObjectId>> {
        let mut performers: Table<_, _> = self.actions.ids().map(|_| None).collect();
        for (id, object) in self.objects.iter() {
            if let ObjectKind::Performance(Some(action)) = object.kind {
                performers[action] = Some(object.owner.unwrap_or(id));
            }
        }
        performers
    }

    /// `object`, then each that it is in.
    pub fn owners(&self, object: ObjectId) -> impl Iterator<Item = ObjectId> {
        std::iter::successors(Some(object), |&it| self.objects[it].owner)
    }

    /// The part or performance that a port, at any depth, belongs to. Anything else is its own.
    pub fn part_of(&self, object: ObjectId) -> ObjectId {
        self.owners(object).find(|&it| !self.objects[it].is_port()).unwrap_or(object)
    }

    /// The dotted path of something below the entry.
    pub fn path(&self, sources: &Sources, site: Site) -> String {
        let (path, root) = (sources.path(site), sources.name(self.objects[Self::ROOT].site));
        path[usize::from(path.len() > 1 && path[0] == root)..].join(".")
    }

    /// `state`, then the states around it, up to its machine's root.
    pub fn ancestors(&self, state: StateId) -> impl Iterator<Item = StateId> + Clone {
        std::iter::successors(Some(state), |&state| self.states[state].parent)
    }

    /// Visits `expression` and all that evaluating it may evaluate: its operands, bound slots, functions and defaults.
    pub fn visit_deeply<'a>(&'a self, expression: &'a Expression, visit: &mut dyn FnMut(&'a Expression)) {
        let mut seen = std::collections::HashSet::new();
        let mut waiting = vec![expression];
        while let Some(expression) = waiting.pop() {
            expression.visit(&mut |inner| {
                visit(inner);
                let mut functions = Vec::new();
                let mut slots = Vec::new();
                match &inner.kind {
                    ExpressionKind::Slot(slot) => slots.push(*slot),
                    ExpressionKind::Call(function, _) => functions.push(*function),
                    ExpressionKind::New(class, _) => {
                        functions.extend(self.classes[*class].fields.iter().filter_map(|field| field.default));
                        functions.extend(self.classes[*class].invariants.iter().map(|it| it.function));
                    }
                    ExpressionKind::Field(_, feature) => {
                        slots.extend(self.objects.values().filter_map(|object| object.slot(*feature)));
                        let fields = self.classes.values().flat_map(|class| &class.fields);
                        functions
                            .extend(fields.filter(|it| it.bound && it.feature == *feature).filter_map(|it| it.default));
                    }
                    _ => {}
                }
                for slot in slots {
                    if let Initial::Bound(bound) = &self.slots[slot].initial
                        && seen.insert((true, slot.0))
                    {
                        waiting.push(bound);
                    }
                }
                for function in functions.into_iter().filter(|function| seen.insert((false, function.0))) {
                    Step::expressions(&self.functions[function].body, &mut |it| waiting.push(it));
                }
            });
        }
    }

    /// The stored slots that evaluating `expression` may read.
    pub fn slots_read(&self, expression: &Expression) -> Vec<SlotId> {
        let mut slots = Vec::new();
        self.visit_deeply(expression, &mut |inner| match inner.kind {
            ExpressionKind::Slot(slot) => slots.push(slot),
            ExpressionKind::Field(_, feature) => slots.extend(self.objects.values().filter_map(|it| it.slot(feature))),
            _ => {}
        });
        slots.retain(|&slot| !matches!(self.slots[slot].initial, Initial::Bound(_)));
        slots.sort_unstable();
        slots.dedup();
        slots
    }

    /// The slots that have an [`Initial::Value`], each after those that it reads, and otherwise in order.
    pub fn initial_values(&self) -> Vec<(SlotId, &Expression)> {
        let values = self.slots.iter().filter_map(|(id, slot)| match &slot.initial {
            Initial::Value(value) => Some((id, value)),
            Initial::Unset | Initial::Bound(_) => None,
        });
        self.in_order_of_use(values.collect(), |&(slot, value)| (slot, value))
    }

    /// Orders items, each of which gives a slot its value, so that each comes after those whose slots it reads.
    pub fn in_order_of_use<T>(&self, items: Vec<T>, parts: impl Fn(&T) -> (SlotId, &Expression)) -> Vec<T> {
        let positions: std::collections::HashMap<_, _> = items.iter().map(|it| parts(it).0).zip(0..).collect();
        let mut entered = vec![false; items.len()];
        let mut order = Vec::with_capacity(items.len());
        let mut stack: Vec<(usize, bool)> = (0..items.len()).rev().map(|index| (index, false)).collect();
        while let Some((index, ready)) = stack.pop() {
            if ready {
                order.push(index);
            } else if !std::mem::replace(&mut entered[index], true) {
                stack.push((index, true));
                let read = self.slots_read(parts(&items[index]).1);
                stack.extend(read.iter().rev().filter_map(|slot| Some((*positions.get(slot)?, false))));
            }
        }
        let mut items: Vec<_> = items.into_iter().map(Some).collect();
        order.into_iter().filter_map(|index| items[index].take()).collect()
    }
}

//! A program compiled for running: actions become operations that tokens execute, and transitions become steps that
//! tasks execute. Neither has a stack, so a position is one number.

mod actions;
mod gates;
mod machines;
mod routes;
mod watches;

use std::ops::Range;

use pipeline_ir::code::{Code, Routine};
use pipeline_ir::*;

pub(crate) use gates::Gate;
pub(crate) use machines::{Hold, MachineStep, StatePlan, TransitionPlan};
pub(crate) use routes::{Arrival, Destination, Routes};
pub(crate) use watches::Watches;

/// A position among the operations.
pub(crate) type Pc = u32;

pub(crate) struct Plan<'a> {
    pub(crate) program: &'a Program,
    pub(crate) sources: &'a Sources,
    pub(crate) code: Code<'a>,
    pub(crate) ops: Vec<Op<'a>>,
    pub(crate) origins: Vec<Origin<'a>>,
    first_called: Pc,
    /// The first ones belong to the actions of the same number.
    pub(crate) scopes: Vec<Scope>,
    pub(crate) gates: Vec<Gate>,
    /// For each graph that has gates, where each of its nodes begins.
    pub(crate) node_starts: Vec<Vec<Pc>>,
    pub(crate) steps: Vec<MachineStep>,
    /// For each step, the state that it works within.
    pub(crate) step_homes: Vec<StateId>,
    pub(crate) states: Table<StateId, StatePlan>,
    pub(crate) transitions: Table<TransitionId, TransitionPlan>,
    /// For each machine, its transitions that wait for a change.
    pub(crate) changes: Table<MachineId, Vec<TransitionId>>,
    pub(crate) routes: Routes,
    pub(crate) performers: Table<ActionId, Option<ObjectId>>,
    /// For each machine, its position among the program's starts.
    pub(crate) behaviours: Table<MachineId, usize>,
    /// For each behaviour, whether it is a machine with a transition that waits for a change.
    pub(crate) awaits_change: Vec<bool>,
    pub(crate) watches: Watches,
    pub(crate) initial_values: Vec<(SlotId, Routine)>,
    pub(crate) constraints: Vec<(&'a Constraint, Routine)>,
    /// The constraints of actions, which what moves elsewhere may break while they are under way.
    pub(crate) provisos: Vec<Proviso<'a>>,
    /// The classes of objects whose invariants read more than the object, and so may fail whenever anything changes.
    pub(crate) exposed: Vec<ClassId>,
    /// Whether anything is to be checked as a move ends.
    pub(crate) has_checks: bool,
    /// The payload and the time of each.
    pub(crate) stimuli: Vec<(Routine, Option<Routine>)>,
}

pub(crate) struct Proviso<'a> {
    pub(crate) constraint: &'a Constraint,
    pub(crate) condition: Routine,
    /// The operations of the action's body.
    pub(crate) ops: Range<Pc>,
}

#[derive(Clone, Debug)]
pub(crate) enum Op<'a> {
    /// A move begins here.
    Move,
    Assign {
        slot: SlotId,
        ty: Type,
        many: bool,
        value: Routine,
    },
    /// Assigns a slot that has a lower bound or invariants.
    AssignChecked {
        slot: SlotId,
        value: Routine,
        is_written: bool,
    },
    /// Adds to what a slot holds, without copying that.
    Extend {
        slot: SlotId,
        more: Routine,
        growth: Growth,
    },
    /// Removes the first of the items, or of the deliveries, that a slot holds.
    Shorten {
        slot: SlotId,
        is_queue: bool,
    },
    /// Assigns through the features that follow a slot.
    AssignPath {
        place: &'a Place,
        value: Routine,
        /// Whether the value is added to what is there.
        appends: bool,
        /// Whether the model says `assign`, rather than giving a feature its value.
        is_written: bool,
    },
    Jump(Pc),
    JumpUnless(Routine, Pc),
    NextItem {
        variable: SlotId,
        items: SlotId,
        position: SlotId,
        exit: Pc,
    },
    /// Takes one of the branches.
    Decide(Box<[Branch]>),
    Spawn(Pc, u32),
    /// Ends the token. The last one of the scope goes on at its finish instead.
    Retire(usize),
    Enter(usize),
    Leave(usize),
    /// Waits at a gate, having come over one of its edges.
    Arrive(usize),
    Send {
        payload: Routine,
        via: Option<ObjectId>,
        to: Option<Routine>,
    },
    Accept(Accept),
    Arm {
        time: Routine,
        relative: bool,
    },
    /// Waits for the time that `Arm` set. `later` if that is never the same instant.
    Wait {
        later: bool,
    },
    When(Routine),
    Assert(Routine),
    Call(&'a Call),
    /// Ends an action that `Call` or `Start` began.
    Return,
    Start(Routine, FeatureId),
    Terminate(ActionId),
    TerminateObject(Routine),
    /// Ends an entry action, an exit action or an effect, for which a task may wait.
    Resume(ActionId),
    /// Ends a state's do action.
    Completed(StateId),
    /// Ends a behaviour, or a state's initial values.
    Halt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Growth {
    Items,
    Text,
    Deliveries,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Accept {
    pub(crate) ty: Type,
    pub(crate) via: Option<ObjectId>,
    pub(crate) payload: Option<SlotId>,
    pub(crate) receiver: Receiver,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Receiver {
    Object(ObjectId),
    HeldIn(SlotId),
}

#[derive(Clone, Debug)]
pub(crate) struct Branch {
    pub(crate) site: Site,
    /// None for the branch that is taken if no guard holds.
    pub(crate) guard: Option<Routine>,
    pub(crate) weight: Option<Routine>,
    pub(crate) target: Pc,
}

/// Where an operation comes from.
#[derive(Clone, Debug)]
pub(crate) struct Origin<'a> {
    pub(crate) site: Site,
    pub(crate) realm: Realm,
    pub(crate) reads: Vec<&'a Expression>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Realm {
    /// Its position among the program's starts. Behaviours that a run starts share the one after the last.
    pub(crate) behaviour: usize,
    pub(crate) role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Free,
    Do(StateId),
    /// An entry action, an exit action or an effect: nothing else moves while it can.
    Atomic(StateId),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    pub(crate) ops: Range<Pc>,
    /// Where it goes on once all its tokens have ended.
    pub(crate) finish: Pc,
    pub(crate) slots: Range<u32>,
}

impl Op<'_> {
    /// Whether a token that reaches it ends its move there.
    pub(crate) fn is_rest(&self) -> bool {
        matches!(self, Self::Move | Self::Arrive(_) | Self::Accept(_) | Self::Wait { .. } | Self::When(_))
    }
}

impl<'a> Plan<'a> {
    pub(crate) fn new(program: &'a Program, sources: &'a Sources) -> Self {
        let mut code = Code::new(program);
        let initial_values =
            program.initial_values().into_iter().map(|(slot, value)| (slot, code.compile(value))).collect();
        let global = program.constraints.iter().filter(|constraint| constraint.during.is_none());
        let constraints = global.map(|constraint| (constraint, code.compile(&constraint.condition))).collect();
        let stimulus = |it: &Stimulus| (code.compile(&it.payload), it.at.as_ref().map(|at| code.compile(at)));
        let stimuli = program.stimuli.iter().map(stimulus).collect();
        let mut plan = Self {
            program,
            sources,
            code,
            ops: Vec::new(),
            origins: Vec::new(),
            first_called: 0,
            scopes: vec![Scope::default(); program.actions.len()],
            gates: Vec::new(),
            node_starts: Vec::new(),
            steps: Vec::new(),
            step_homes: Vec::new(),
            states: program.states.ids().map(|_| StatePlan::default()).collect(),
            transitions: Table::default(),
            changes: Table::default(),
            routes: Routes::default(),
            performers: program.performers(),
            behaviours: program.machines.ids().map(|_| 0).collect(),
            awaits_change: vec![false; program.starts.len() + 1],
            watches: Watches::default(),
            initial_values,
            constraints,
            provisos: Vec::new(),
            exposed: program.classes.ids().filter(|&class| is_exposed(program, class)).collect(),
            has_checks: false,
            stimuli,
        };
        actions::compile(&mut plan);
        machines::compile(&mut plan);
        plan.routes = Routes::new(&plan);
        plan.watches = Watches::new(&plan);
        let of_fields = program.slots.values().any(needs_check)
            || program
                .classes
                .values()
                .any(|class| !class.invariants.is_empty() || class.fields.iter().any(|field| field.least > 0));
        let is_checked = |op: &Op| match *op {
            Op::AssignChecked { is_written, .. } => is_written,
            Op::Extend { slot, .. } | Op::Shorten { slot, .. } => needs_check(&program.slots[slot]),
            Op::AssignPath { .. } => of_fields,
            _ => false,
        };
        plan.has_checks = !plan.constraints.is_empty()
            || !plan.provisos.is_empty()
            || !plan.exposed.is_empty()
            || plan.ops.iter().any(is_checked);
        plan
    }

    pub(crate) fn scope(&self, action: ActionId) -> &Scope {
        &self.scopes[action.index()]
    }

    pub(crate) fn site(&self, pc: Pc) -> Site {
        self.origins[pc as usize].site
    }

    #[inline]
    pub(crate) fn realm(&self, pc: Pc) -> Realm {
        self.origins[pc as usize].realm
    }

    /// The machine whose do action holds this operation.
    pub(crate) fn doing(&self, pc: Pc) -> Option<MachineId> {
        if let Role::Do(state) = self.realm(pc).role { Some(self.program.states[state].machine) } else { None }
    }

    /// The machine whose action of any kind holds this operation.
    pub(crate) fn machine_at(&self, pc: Pc) -> Option<MachineId> {
        let (Role::Do(state) | Role::Atomic(state)) = self.realm(pc).role else { return None };
        Some(self.program.states[state].machine)
    }

    /// Whether the operation belongs to an action that is called or started. Those are compiled last.
    pub(crate) fn is_called(&self, pc: Pc) -> bool {
        pc >= self.first_called
    }

    pub(crate) fn has_weighted_decision(&self) -> bool {
        self.ops.iter().any(|op| matches!(op, Op::Decide(branches) if branches.iter().any(|it| it.weight.is_some())))
    }

    /// Whether `all` can see which objects have been created, and in what order.
    pub(crate) fn has_extent(&self) -> bool {
        self.evaluates(|kind| matches!(kind, ExpressionKind::All(class) if self.program.classes[*class].kind == ClassKind::Occurrence))
    }

    #[inline]
    pub(crate) fn is_atomic(&self, pc: Pc) -> bool {
        matches!(self.realm(pc).role, Role::Atomic(_))
    }

    #[inline]
    pub(crate) fn is_within(&self, state: StateId, outer: StateId) -> bool {
        self.states[outer].subtree.contains(&self.states[state].subtree.start)
    }

    /// Whether a run may evaluate such an expression, after the initial values.
    pub(crate) fn evaluates(&self, mut is_wanted: impl FnMut(&ExpressionKind) -> bool) -> bool {
        let program = self.program;
        let mut is_found = false;
        let mut visit = |expression: &Expression| expression.visit(&mut |inner| is_found |= is_wanted(&inner.kind));
        self.origins.iter().flat_map(|origin| origin.reads.iter().copied()).for_each(&mut visit);
        program.transitions.values().flat_map(transition_expressions).for_each(&mut visit);
        self.constraints.iter().for_each(|it| visit(&it.0.condition));
        program.functions.values().for_each(|function| Step::expressions(&function.body, &mut visit));
        for slot in program.slots.values() {
            if let Initial::Bound(bound) = &slot.initial {
                visit(bound);
            }
        }
        is_found
    }

    /// The dotted path of something below the entry.
    pub(crate) fn path(&self, site: Site) -> String {
        self.program.path(self.sources, site)
    }
}

pub(crate) fn needs_check(slot: &Slot) -> bool {
    (slot.least > 0 || !slot.invariants.is_empty()) && !matches!(slot.initial, Initial::Bound(_))
}

fn is_exposed(program: &Program, class: ClassId) -> bool {
    let class = &program.classes[class];
    let is_object = |field: &Field| match field.ty {
        Type::Class(class) => program.classes[class].kind == ClassKind::Occurrence,
        ty => ty == Type::Any,
    };
    let mut is_exposed = false;
    for invariant in class.invariants.iter().filter(|_| class.kind == ClassKind::Occurrence) {
        program.visit_deeply(&invariant.of_nothing(), &mut |inner| match inner.kind {
            ExpressionKind::Slot(_)
            | ExpressionKind::IsActive(_)
            | ExpressionKind::All(_)
            | ExpressionKind::Builtin(Builtin::Now, _) => is_exposed = true,
            ExpressionKind::Field(_, feature) => {
                is_exposed |= class.position(feature).is_some_and(|at| is_object(&class.fields[at]))
            }
            _ => {}
        });
    }
    is_exposed
}

pub(crate) fn transition_expressions(transition: &Transition) -> impl Iterator<Item = &Expression> {
    let trigger = transition.trigger.as_ref().and_then(Trigger::expression);
    transition.guard.iter().chain(&transition.weight).chain(trigger)
}

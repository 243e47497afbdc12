//! What the passes share: the tree of instances, and the work that remains.

use std::collections::{BTreeMap, VecDeque};

use foldhash::{HashMap, HashSet};
use pipeline_diagnostics::{Code, Diagnostic, FileId, Span, codes};
use pipeline_ir::*;
use pipeline_model::{ElementId, Model};

use crate::Lowered;
use crate::functions::FunctionKey;
use crate::times::Stamps;

pub(crate) type Refusal = Box<Diagnostic>;
pub(crate) type Lowerable<T = ()> = Result<T, Refusal>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct InstanceId(pub(crate) u32);

impl Id for InstanceId {
    fn from_index(index: usize) -> Self {
        Self(index as u32)
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}

/// One use of a type or a usage. It is also the scope in which the expressions of its features are read.
pub(crate) struct Instance {
    pub(crate) element: ElementId,
    pub(crate) kind: InstanceKind,
    pub(crate) parent: Option<InstanceId>,
    pub(crate) site: Site,
    /// Own and inherited, but none of the library's.
    pub(crate) features: Vec<ElementId>,
    /// By each feature, and by each feature that it redefines.
    pub(crate) members: HashMap<ElementId, Member>,
    pub(crate) object: Option<ObjectId>,
    /// Slots that no feature names: a loop's, or those in which a flow's deliveries wait.
    pub(crate) scratch: Vec<(ElementId, SlotId)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InstanceKind {
    /// A part, an item or a port.
    Structure,
    Action(ActionId, Style),
    State(StateId),
    Transition,
    /// An object or a value that only a run knows.
    Created(Held),
    Function,
    /// A loop's or an expression's body, with variables of its own, or a constraint that is evaluated in place.
    Block,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Held {
    Slot(SlotId),
    Local(Local),
}

/// How an action is used, which decides what its members mean if no succession orders them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    /// It begins at time 0. Its members are unordered.
    Started,
    /// Unordered, unless they are all statements.
    Node,
    /// A loop's, a branch's or a state's: in the order written.
    Block,
    /// Has only the parameters of a call of a recursive action.
    Caller,
    /// What such a call performs.
    Callee,
}

#[derive(Clone, Debug)]
pub(crate) enum Member {
    Slot(SlotId),
    /// With the slot that is bound to them, for parts and ports.
    Instances(Vec<InstanceId>, Option<SlotId>),
    Local(Local),
    Value(Expression),
}

pub(crate) enum Work {
    Instance(InstanceId),
    Function(FunctionId, FunctionKey),
    /// The default of a field: the class, and the feature.
    Default(FunctionId, ElementId, ElementId),
    /// What a class asserts of its instances.
    Invariants(ElementId),
    /// The value of a feature of a package.
    Global(SlotId),
}

/// What a slot is made from.
#[derive(Clone, Copy)]
pub(crate) struct SlotOrigin {
    pub(crate) feature: ElementId,
    pub(crate) holder: Option<InstanceId>,
}

pub(crate) struct Lowering<'m, 'db> {
    pub(crate) model: &'m Model<'db>,
    pub(crate) entry: ElementId,
    pub(crate) program: Program,
    pub(crate) sources: Sources,
    pub(crate) instances: Table<InstanceId, Instance>,
    pub(crate) object_instances: Table<ObjectId, InstanceId>,
    /// The slot in which the deliveries of a flow of an instance wait.
    pub(crate) inboxes: HashMap<(InstanceId, ElementId), SlotId>,
    pub(crate) literals: HashMap<ElementId, Value>,
    pub(crate) origins: Table<SlotId, SlotOrigin>,
    pub(crate) work: VecDeque<Work>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) reached: HashSet<ElementId>,
    pub(crate) features_of: HashMap<ElementId, Vec<ElementId>>,
    /// The features of packages, and the definitions that stand around the entry.
    pub(crate) globals: HashMap<ElementId, Member>,
    pub(crate) classes: HashMap<ElementId, ClassId>,
    pub(crate) class_elements: Vec<ElementId>,
    /// For each class that nothing has created yet, the work on its defaults.
    pub(crate) defaults: HashMap<ElementId, Vec<Work>>,
    pub(crate) feature_ids: HashMap<ElementId, FeatureId>,
    pub(crate) functions: HashMap<FunctionKey, FunctionId>,
    pub(crate) callees: HashMap<(ElementId, Option<InstanceId>), InstanceId>,
    pub(crate) units: HashMap<ElementId, Option<Value>>,
    /// The behaviours that a `perform ….start` names.
    pub(crate) startable: Vec<FeatureId>,
    /// The features that are known to be assigned, and so cannot stand for one object for good.
    pub(crate) variable: HashSet<ElementId>,
    /// Those that this attempt has taken to stand for one object.
    pub(crate) presumed: HashSet<ElementId>,
    pub(crate) assigned: HashSet<SlotId>,
    pub(crate) assigned_fields: HashSet<FeatureId>,
    /// Behaviours that are named but never performed. Each is defined by itself, not with its owner.
    pub(crate) idle: HashSet<InstanceId>,
    pub(crate) assigned_features: HashSet<ElementId>,
    /// What flows, bindings and `--set` give a slot in place of its declared value.
    pub(crate) inputs: HashMap<SlotId, Input>,
    /// What flows and bindings add to the end of an action.
    pub(crate) outputs: HashMap<InstanceId, Vec<Statement>>,
    pub(crate) equated: Vec<Equation>,
    /// For an action or a state, how many statements at the start of its `begin` give values, in any order.
    pub(crate) value_counts: Vec<(InstanceId, usize)>,
    /// The slots that keep the last payload of a name.
    pub(crate) last_payloads: Vec<(String, SlotId)>,
    /// Whether the actions of states and transitions stay even if they do nothing.
    pub(crate) keeps_empty_actions: bool,
    /// The texts of the command line, whose names are sought from the entry.
    pub(crate) request_files: Vec<FileId>,
    /// The feature that the command line is setting.
    pub(crate) expected: Option<ElementId>,
    /// For the slot of a feature that others of its instance subset, those others.
    pub(crate) subsets: HashMap<SlotId, Vec<ElementId>>,
    /// The performances of the behaviours of other parts.
    pub(crate) hosted: HashSet<InstanceId>,
    /// The parts whose behaviours begin with them.
    pub(crate) running: HashSet<InstanceId>,
    /// The successions between the actions that begin with their parts.
    pub(crate) precedences: Vec<(Site, [ActionId; 2])>,
    /// The connectors with an end that is no part or port from the start, and the features that lead to it.
    pub(crate) loose_ends: Vec<(ElementId, Vec<ElementId>)>,
    /// Whether `satisfy`, and the constraints of all values and calculations, become part of the program.
    pub(crate) asserts_all: bool,
    /// For a feature, whether it or a usage in it asserts something of its values.
    pub(crate) asserting: HashMap<ElementId, bool>,
    /// Each claim that is checked, with the position of a constraint of it.
    pub(crate) claimed: Vec<(ElementId, usize)>,
    /// Of a row of parts that satisfies a requirement, the one whose turn it is.
    pub(crate) one_subject: Option<InstanceId>,
    /// The features of constraints that were read, but have no value.
    pub(crate) unvalued: Vec<ElementId>,
    /// The features whose values are being put in their place.
    pub(crate) inlining: Vec<(InstanceId, ElementId)>,
    /// The actions and states whose times are read.
    pub(crate) stamps: BTreeMap<InstanceId, Stamps>,
    /// How many locals are in use.
    pub(crate) locals: u32,
}

pub(crate) enum Input {
    Value(Expression),
    /// The oldest delivery in this slot, or with the flag all of them.
    Delivery(SlotId, bool),
}

/// Two slots that a binding makes equal. For a flow, only the second can follow the first.
pub(crate) struct Equation {
    pub(crate) site: Site,
    pub(crate) slots: [SlotId; 2],
    pub(crate) is_flow: bool,
}

/// Lowers an entry. `extra` runs once it is declared, and is given its instance. None if it could not be declared.
pub(crate) fn lower_with<'m, 'db, T>(
    model: &'m Model<'db>,
    entry: ElementId,
    extra: impl Fn(&mut Lowering<'m, 'db>, InstanceId) -> T,
) -> (Lowered, Option<T>) {
    let mut variable = HashSet::default();
    loop {
        let mut lowering = Lowering::new(model, entry, variable);
        let declared = lowering.declare_entry();
        let result = lowering.report(declared).map(|instance| extra(&mut lowering, instance));
        if result.is_some() {
            lowering.complete();
        }
        if lowering.assigned_features.is_disjoint(&lowering.presumed) {
            return (lowering.finish(), result);
        }
        variable = lowering.variable;
        variable.extend(lowering.assigned_features);
    }
}

impl<'m, 'db> Lowering<'m, 'db> {
    fn new(model: &'m Model<'db>, entry: ElementId, variable: HashSet<ElementId>) -> Self {
        macro_rules! with_empty {
            ($($field:ident)*) => { Self { model, entry, variable, $($field: Default::default()),* } };
        }
        with_empty!(program sources instances origins work diagnostics reached features_of globals classes class_elements
            defaults feature_ids functions callees units startable presumed assigned assigned_fields idle assigned_features inputs outputs equated
            value_counts last_payloads keeps_empty_actions request_files expected subsets hosted running precedences loose_ends
            asserts_all asserting claimed one_subject unvalued inlining object_instances inboxes literals stamps locals)
    }

    fn complete(&mut self) {
        let mut asserted = 0;
        loop {
            while let Some(work) = self.work.pop_front() {
                self.locals = 0;
                let result = match work {
                    Work::Instance(instance) => self.define(instance),
                    Work::Function(function, key) => self.define_function(function, key),
                    Work::Default(function, class, feature) => self.define_default(function, class, feature),
                    Work::Invariants(class) => self.define_class_invariants(class),
                    Work::Global(slot) => self.define_lasting_value(slot, None),
                };
                self.report(result);
            }
            let declared = self.declare_startable_behaviours();
            self.report(declared);
            while self.asserts_all && asserted < self.program.slots.len() {
                let defined = self.define_slot_invariants(SlotId::from_index(asserted));
                self.report(defined);
                asserted += 1;
            }
            if self.work.is_empty() {
                return;
            }
        }
    }

    /// Connectors come first, since they add to the members. Members come before an action, which asks what they assign.
    pub(crate) fn define(&mut self, instance: InstanceId) -> Lowerable {
        self.define_connectors(instance);
        let children: Vec<_> = self.children(instance).collect();
        for child in children {
            let defined = self.define(child);
            self.report(defined);
        }
        self.define_constraints(instance);
        self.define_claims(instance);
        self.define_value_constraints(instance)?;
        match self.instances[instance].kind {
            InstanceKind::Structure => {
                self.define_lasting_values(instance);
                self.define_precedences(instance)?;
            }
            InstanceKind::Action(action, style) => self.define_action(instance, action, style)?,
            InstanceKind::State(state) => self.define_state(instance, state)?,
            InstanceKind::Transition | InstanceKind::Created(_) | InstanceKind::Function | InstanceKind::Block => {}
        }
        Ok(())
    }

    /// The instances that were declared for the features of this one, in order.
    pub(crate) fn children(&self, instance: InstanceId) -> impl Iterator<Item = InstanceId> {
        let own = &self.instances[instance];
        own.features.iter().flat_map(move |feature| {
            let members =
                if let Some(Member::Instances(members, _)) = own.members.get(feature) { &members[..] } else { &[] };
            members.iter().copied().filter(move |&it| {
                self.instances[it].parent == Some(instance)
                    && self.instances[it].element == *feature
                    && !self.idle.contains(&it)
            })
        })
    }

    /// The slots that were declared for the features of this instance, in order.
    pub(crate) fn own_slots(&self, instance: InstanceId) -> Vec<SlotId> {
        let own = &self.instances[instance];
        own.features
            .iter()
            .filter_map(|it| if let Some(Member::Slot(slot)) = own.members.get(it) { Some(*slot) } else { None })
            .collect()
    }

    /// The instance, and then each around it.
    pub(crate) fn scopes(&self, instance: Option<InstanceId>) -> impl Iterator<Item = InstanceId> {
        std::iter::successors(instance, |&it| self.instances[it].parent)
    }

    pub(crate) fn report<T>(&mut self, result: Lowerable<T>) -> Option<T> {
        result.map_err(|refusal| self.diagnostics.push(*refusal)).ok()
    }

    pub(crate) fn warn(&mut self, code: Code, span: Span, message: impl Into<String>, help: &str) {
        self.diagnostics.push(Diagnostic::new(code, span, message).with_help(help));
    }

    pub(crate) fn named_site(&mut self, element: ElementId, parent: Option<Site>) -> Site {
        // A library file is parsed only if its text is needed, and a position alone is not worth that.
        let span = self.model.span(if self.model.is_library(element) { self.entry } else { element });
        self.sources.add(span, self.name(element), parent)
    }

    /// For a statement or an edge: all of its head.
    pub(crate) fn head_site(&mut self, element: ElementId, parent: InstanceId) -> Site {
        self.sources.add(self.head(element), self.name(element), Some(self.instances[parent].site))
    }

    pub(crate) fn head(&self, element: ElementId) -> Span {
        self.model.syntax(element).head().in_file(element.file)
    }

    pub(crate) fn name(&self, element: ElementId) -> &'static str {
        self.model.name(element).map_or("", |name| name.as_str())
    }

    /// Such as "the action `heat`", or "this loop".
    pub(crate) fn describe(&self, element: ElementId) -> String {
        match (self.model.kind(element).words(), self.name(element)) {
            (words, "") => format!("this {words}"),
            (words, name) => format!("the {words} `{name}`"),
        }
    }

    pub(crate) fn refuse(&self, element: ElementId, message: impl Into<String>, help: &str) -> Refusal {
        refusal(self.head(element), message, help)
    }
}

pub(crate) fn refusal(span: Span, message: impl Into<String>, help: &str) -> Refusal {
    let diagnostic = Diagnostic::new(codes::NOT_EXECUTABLE, span, message);
    Box::new(if help.is_empty() { diagnostic } else { diagnostic.with_help(help) })
}

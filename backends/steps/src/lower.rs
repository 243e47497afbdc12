//! The one lowering from the IR to guarded steps. SysML and Gamma differ in their [`Policy`] and in nothing else.
//!
//! What cannot be honoured becomes an [`Op::Stop`] at the place where a run would meet it, so it costs only the cases
//! that are still open when the search gets there.

mod actions;
mod arithmetic;
mod attributes;
mod cycle;
mod described;
mod environment;
mod expressions;
mod firing;
mod functions;
mod journeys;
mod meaning;
mod ports;
mod reactions;
mod routes;
mod structure;
mod timers;
mod unvalued;

use foldhash::{HashMap, HashSet};
use pipeline_diagnostics::{Diagnostic, Span, codes};
use pipeline_ir::{self as ir, ClassId, FeatureId, ObjectId, SlotId, StateId, Subject};

use crate::*;
pub use described::{Described, describe};
use meaning::{Dimension, Meaning};

/// The system has a goal for each of `cases`, which are among the subject's.
pub fn lower(subject: &Subject, cases: &[&ir::Case], options: Options) -> System {
    Lowering::new(subject, options).system(cases)
}

/// The system also records what becomes of each item, and has one goal that only says what matters.
pub fn lower_for_survey(subject: &Subject, options: Options) -> System {
    Lowering { is_survey: true, ..Lowering::new(subject, options) }.system(&[])
}

/// All that the two languages disagree on, besides which transitions have priority: a Gamma statechart says that itself.
#[derive(Clone, Copy)]
struct Policy {
    /// Whether an item fires one transition only. Otherwise every region hears it.
    consumes: bool,
    /// Whether the source of a transition runs its exit action before its descendants do.
    source_exits_first: bool,
    /// Whether what is sent during initialization arrives in the first step.
    delivers_at_start: bool,
    /// Whether the subject's own ports are emptied at the end of a step, as those of its parts are.
    empties_own_ports: bool,
    /// Whether a machine can end, so that it matters whether it is performing.
    machines_end: bool,
    /// Whether a state that has no initial transition is entered with no substate. Otherwise that is refused.
    regions_may_stay_empty: bool,
    /// Whether a port that declares no item takes any.
    bare_ports_take_anything: bool,
    /// What witnesses call an attribute's value, and the two slots of a port.
    value: &'static str,
    incoming: &'static str,
    outgoing: &'static str,
}

const SYSML: Policy = Policy {
    consumes: true,
    source_exits_first: false,
    delivers_at_start: true,
    empties_own_ports: false,
    machines_end: true,
    regions_may_stay_empty: false,
    bare_ports_take_anything: true,
    value: "value",
    incoming: "incomingItem",
    outgoing: "outgoingItem",
};

const GAMMA: Policy = Policy {
    consumes: false,
    source_exits_first: true,
    delivers_at_start: false,
    empties_own_ports: true,
    machines_end: false,
    regions_may_stay_empty: true,
    bare_ports_take_anything: false,
    value: "variable",
    incoming: "inputEvent",
    outgoing: "outputEvent",
};

/// The subject itself.
const ROOT: PartIndex = PartIndex(0);
/// Loop passes and nested calls that one step may make.
const MOST_WORK: i64 = 100_000;

struct Lowering<'a> {
    subject: &'a Subject,
    program: &'a ir::Program,
    sources: &'a ir::Sources,
    policy: Policy,
    system: System,

    parts: HashMap<ObjectId, PartIndex>,
    /// A declared port's own index, or a part's inbox.
    port_of: HashMap<ObjectId, PortIndex>,
    state_of: HashMap<StateId, StateIndex>,
    item_of: HashMap<ClassId, ItemIndex>,
    /// What the outline's rows came from.
    part_objects: Vec<ObjectId>,
    part_ports: Vec<Vec<PortIndex>>,
    item_classes: Vec<ClassId>,
    enumerations: Vec<ClassId>,
    states: Vec<firing::StateCode>,
    ports: Vec<ports::PortCode>,

    values: attributes::Values,
    frame: functions::Frame,
    functions: HashMap<functions::Instance, Result<functions::Lowered, Stop>>,
    timers: Vec<timers::Timer>,
    moves: Vec<reactions::Move>,
    transfers: Vec<routes::Transfer>,
    /// The item attributes that some behaviour reads, and the dimension that each is sent with.
    read_fields: HashSet<FeatureId>,
    field_dimensions: HashMap<FeatureId, Dimension>,
    /// Sends that leave an attribute without a value. Each is refused if it turns out that the attribute is read.
    unset_fields: Vec<(FeatureId, Procedure, Stop)>,
    work: Option<Slot>,
    /// Under `clock`, if a goal asks: whether time did not stand still in the last step.
    moves_on: Option<Slot>,
    is_survey: bool,
    /// One more than the index of each of the outline's sends.
    send_codes: HashMap<(Span, PortIndex, ItemIndex), i64>,
}

impl<'a> Lowering<'a> {
    fn new(subject: &'a Subject, options: Options) -> Self {
        let (policy, options) = match subject.language {
            Language::Sysml => (SYSML, options),
            Language::Gamma => (GAMMA, Options { mode: options.mode, ..Options::default() }),
        };
        let outline =
            Outline { definition: subject.definition.clone(), texts: vec![String::new()], ..Outline::default() };
        let system = System {
            language: subject.language,
            options,
            slots: Vec::new(),
            procedures: Vec::new(),
            initialize: Vec::new(),
            step: Vec::new(),
            forget: Vec::new(),
            goals: Vec::new(),
            tick: 1.into(),
            inputs: Vec::new(),
            clock: None,
            unvalued: Vec::new(),
            // Site 0 is for the arithmetic of the semantics itself, which cannot fail.
            sites: vec![Place {
                span: subject.sources.span(subject.program.objects[ir::Program::ROOT].site),
                target: None,
            }],
            stops: Vec::new(),
            warnings: Vec::new(),
            outline,
        };
        Self {
            subject,
            program: &subject.program,
            sources: &subject.sources,
            policy,
            system,
            parts: HashMap::default(),
            port_of: HashMap::default(),
            state_of: HashMap::default(),
            item_of: HashMap::default(),
            part_objects: Vec::new(),
            part_ports: Vec::new(),
            item_classes: Vec::new(),
            enumerations: Vec::new(),
            states: Vec::new(),
            ports: Vec::new(),
            values: attributes::Values::default(),
            frame: functions::Frame::default(),
            functions: HashMap::default(),
            timers: Vec::new(),
            moves: Vec::new(),
            transfers: Vec::new(),
            read_fields: HashSet::default(),
            field_dimensions: HashMap::default(),
            unset_fields: Vec::new(),
            work: None,
            moves_on: None,
            is_survey: false,
            send_codes: HashMap::default(),
        }
    }

    fn system(mut self, cases: &[&ir::Case]) -> System {
        self.structure();
        self.attributes();
        self.timers();
        self.moves();
        let behaviour = self.behaviour();
        self.system.goals = cases.iter().map(|case| self.goal(case)).collect();
        self.assemble(behaviour);
        if self.is_survey {
            self.system.goals.push(self.survey_goal());
        }
        self.initial_values();
        self.system
    }

    fn goal(&mut self, case: &ir::Case) -> Goal {
        let mut named_states = Vec::new();
        let mut tested = |expression: &ir::Expression| {
            self.program.visit_deeply(expression, &mut |inner| {
                if let ir::ExpressionKind::IsActive(state) = inner.kind {
                    named_states.extend(self.state_of.get(&state).map(|state| (*state, self.sources.span(inner.site))));
                }
            });
            let condition = self.condition(expression);
            match self.work.filter(|_| !condition.is_total()) {
                Some(work) => Term::After(vec![Op::assign(work, 0)], Box::new(condition)),
                None => condition,
            }
        };
        let liveness = case.liveness.as_ref().map(|liveness| liveness.map(&mut tested));
        let condition = if case.seeks { tested(&case.condition) } else { tested(&case.condition).negated() };
        let fairness = if liveness.is_some() { self.fairness() } else { Term::TRUE };
        Goal {
            passes_if_reached: case.passes_if_reached,
            liveness,
            fairness,
            named_states,
            ..Goal::reaching(condition)
        }
    }

    fn slot(&mut self, path: Option<String>, format: Format, storage: Storage) -> Slot {
        self.system.slots.push(Variable { path, attribute: None, format, storage, declared: 0 });
        Slot(self.system.slots.len() as u32 - 1)
    }

    fn scratch(&mut self) -> Slot {
        self.slot(None, Format::Integer, Storage::Transient)
    }

    fn procedure(&mut self, block: Block) -> Procedure {
        self.system.procedures.push(block);
        Procedure(self.system.procedures.len() as u32 - 1)
    }

    /// The block, in a form that is cheap to repeat.
    fn shared(&mut self, block: Block) -> Block {
        if matches!(block.as_slice(), [] | [Op::Call(_)]) { block } else { vec![Op::Call(self.procedure(block))] }
    }

    fn site(&mut self, site: ir::Site) -> Site {
        self.system.sites.push(Place { span: self.sources.span(site), target: self.values.assigning });
        Site(self.system.sites.len() as u32 - 1)
    }

    fn stop(&mut self, kind: StopKind, diagnostic: Diagnostic) -> Stop {
        self.system.stops.push(Stopping { kind, diagnostic });
        Stop(self.system.stops.len() as u32 - 1)
    }

    /// For what the token semantics gives a meaning.
    fn refuse(&mut self, site: ir::Site, what: &str, instead: &str) -> Stop {
        let help = match (self.system.language, instead) {
            (Language::Gamma, _) => instead.to_owned(),
            (Language::Sysml, "") => "verify with `--semantics library`".to_owned(),
            (Language::Sysml, _) => format!("{instead}; or verify with `--semantics library`"),
        };
        self.refuse_outright(site, what, &help)
    }

    /// `what` completes "`verify` does not support".
    fn refuse_outright(&mut self, site: ir::Site, what: &str, instead: &str) -> Stop {
        let message = format!("`verify` does not support {what}");
        let mut diagnostic = Diagnostic::new(codes::NOT_VERIFIABLE, self.sources.span(site), message);
        diagnostic.help = (!instead.is_empty()).then(|| instead.to_owned());
        self.stop(StopKind::Unsupported, diagnostic)
    }

    fn error(&mut self, site: ir::Site, message: impl Into<String>) -> Stop {
        self.stop(StopKind::Error, Diagnostic::new(codes::FAILED_STEP, self.sources.span(site), message))
    }

    fn limit(&mut self, site: ir::Site, message: String) -> Stop {
        self.stop(StopKind::Limit, Diagnostic::new(codes::UNDECIDED, self.sources.span(site), message))
    }

    /// Counts one loop pass or call, so that no step runs for ever.
    fn count_work(&mut self, site: ir::Site) -> Block {
        let work = self.work.unwrap_or_else(|| self.scratch());
        self.work = Some(work);
        let stop = self.limit(site, format!("one step makes more than {MOST_WORK} loop passes and calls"));
        vec![Op::assign(work, plus(work, 1)), Op::when(Term::less(MOST_WORK, work), vec![Op::Stop(stop)])]
    }

    fn name_of(&self, slot: SlotId) -> &'a str {
        self.sources.name(self.program.slots[slot].site)
    }
}

/// For the counters of the semantics itself.
fn plus(left: impl Into<Term>, right: impl Into<Term>) -> Term {
    Term::compute(Operator::Add, left, right, Site(0))
}

fn minus(left: impl Into<Term>, right: impl Into<Term>) -> Term {
    Term::compute(Operator::Subtract, left, right, Site(0))
}

/// A term that ends the run which evaluates it.
fn stopping(stop: Stop) -> Term {
    Term::After(vec![Op::Stop(stop)], Box::new(Term::FALSE))
}

type Lowered<T = Meaning> = Result<T, Stop>;

//! How a run ends.

use pipeline_ir::code::{Fault, Routine};
use pipeline_ir::*;
use pipeline_search::Bound;

use crate::plan::{Op, Plan, Role};
use crate::show::Identities;
use crate::step::Stepper;
use crate::world::{ACTIVE, FrameKind, Status, Token};
use crate::{Cause, Schedule, Setup, Shown};

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub end: End,
    /// One for each that is observed.
    pub values: Vec<Shown>,
    /// The active leaf states.
    pub active: Vec<StateId>,
    pub visits: Vec<StateId>,
    /// With `Setup::objects`, every object that was created.
    pub objects: Vec<Shown>,
    /// The tokens of actions that wait for good.
    pub waiting: Vec<Waiting>,
    pub fault: Option<Fault>,
    /// The least and the greatest over all schedulers. None after one run, or a search that was cut short.
    pub probability: Option<[f64; 2]>,
    pub schedule: Schedule,
    /// Why it differs from an earlier outcome of the search.
    pub cause: Option<Cause>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum End {
    Completed,
    Rest,
    Terminated,
    Deadlock,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Waiting {
    Signal {
        accept: Site,
        ty: Type,
    },
    Change {
        accept: Site,
    },
    /// At a node, for the successions that have not delivered.
    Successions {
        node: Site,
        missing: Vec<Site>,
    },
}

/// Why something is undecided.
#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    Bound(Bound),
    /// One of our limits on the size of a value or a state.
    Limit(Fault),
    /// A run has come back to where it was, and so would never end.
    Repeats,
    /// A stored schedule has run out before the run.
    ScheduleEnded,
    /// A stored schedule has another number of alternatives than the model at some point, or choices left over.
    ScheduleMisfits,
}

impl Outcome {
    /// The limit that was met in reading what is observed.
    pub(crate) fn limit(&self) -> Option<Stop> {
        self.fault.clone().filter(Fault::is_limit).map(Stop::Limit)
    }
}

impl End {
    pub fn word(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Rest => "rest",
            Self::Terminated => "terminated",
            Self::Deadlock => "deadlock",
            Self::Error => "error",
        }
    }
}

/// Compiles what is observed.
pub(crate) fn observe(plan: &mut Plan, setup: &Setup) -> Vec<(Routine, bool)> {
    setup.observed.iter().map(|observed| (plan.code.compile(&observed.value), observed.many)).collect()
}

impl Stepper<'_> {
    /// Describes the world as it stands. A bound value that cannot be evaluated for lack of another is shown as none.
    pub(crate) fn outcome(
        &mut self,
        observed: &[(Routine, bool)],
        objects: bool,
        mut fault: Option<Fault>,
        schedule: Schedule,
    ) -> Outcome {
        let (plan, program) = (self.plan, self.plan.program);
        let (mut identities, created) = (Identities::default(), self.world.instances.len());
        let mut values = Vec::new();
        for &(routine, many) in observed {
            let value = self.evaluate(routine).unwrap_or_else(|failure| {
                fault = fault.take().or((!failure.lacks_value()).then_some(*failure));
                Value::Null
            });
            values.push(self.shown(&value, many, &mut identities));
        }
        let mut all: Vec<_> =
            (0..if objects { created } else { 0 }).map(|it| ObjectId::from_index(program.objects.len() + it)).collect();
        all.sort_by_cached_key(|object| {
            (
                identities.numbers.get(object).copied().unwrap_or(usize::MAX),
                self.shown(&Value::Object(*object), false, &mut Identities::default()).to_string(),
            )
        });
        let objects =
            all.into_iter().map(|object| self.shown(&Value::Object(object), false, &mut identities)).collect();
        let is_leaf = |&state: &StateId| {
            let is_empty_region = plan.states[state].is_region && !plan.states[state].substates.is_empty();
            let is_inner = program.states[state].parent.is_some() || plan.states[state].substates.is_empty();
            self.world.has(state, ACTIVE)
                && self.world.active_in(plan, state).next().is_none()
                && !is_empty_region
                && is_inner
        };
        let active = program.states.ids().filter(is_leaf).collect();
        let end = if fault.is_some() { End::Error } else { self.end() };
        let own = self.world.tokens.iter().filter(|token| end != End::Error && plan.realm(token.pc).role == Role::Free);
        let mut waiting: Vec<_> = own.filter_map(|&token| self.waiting(token)).collect();
        waiting.dedup();
        let visits = self.world.visits.clone();
        Outcome { end, values, active, visits, objects, waiting, fault, probability: None, schedule, cause: None }
    }

    /// Only the entry's own behaviours can keep it from being complete, not those of parts that it merely refers to.
    fn end(&self) -> End {
        let (plan, program) = (self.plan, self.plan.program);
        let is_own = |object| program.owners(object).any(|it| it == Program::ROOT);
        let is_own_action = |token: &Token| {
            let is_started = std::iter::successors(self.world.frame(token.frame), |it| self.world.frame(it.parent))
                .any(|it| it.kind == FrameKind::Started);
            !is_started
                && matches!(program.starts.get(plan.realm(token.pc).behaviour), Some(&Start::Action(it)) if plan.performers[it].is_none_or(is_own))
        };
        let has_own = |wanted: &[Status]| {
            program
                .machines
                .iter()
                .any(|(id, it)| is_own(it.owner) && wanted.contains(&self.world.statuses[id.index()]))
        };
        if self.world.tokens.iter().any(is_own_action) {
            if self.has_running_machine() || self.has_future() { End::Rest } else { End::Deadlock }
        } else if has_own(&[Status::Starting, Status::Running]) {
            End::Rest
        } else if self.world.terminated || has_own(&[Status::Terminated]) {
            End::Terminated
        } else {
            End::Completed
        }
    }

    /// Whether something would happen if the clock went on.
    pub(crate) fn has_future(&self) -> bool {
        let waits = |token: &Token| matches!(self.plan.ops[token.pc as usize], Op::Wait { .. });
        !self.world.timers.is_empty()
            || self.world.stimulated < self.agenda.len()
            || self.world.tokens.iter().any(waits)
    }

    fn waiting(&self, token: Token) -> Option<Waiting> {
        let (plan, site) = (self.plan, self.plan.site(token.pc));
        match plan.ops[token.pc as usize] {
            Op::Accept(accept) => Some(Waiting::Signal { accept: site, ty: accept.ty }),
            Op::When(_) => Some(Waiting::Change { accept: site }),
            Op::Arrive(gate) => {
                let gate = &plan.gates[gate];
                let missing =
                    gate.arrivals.clone().filter(|&arrival| self.world.positions(token.frame).all(|pc| pc != arrival));
                Some(Waiting::Successions {
                    node: gate.site,
                    missing: missing.map(|arrival| plan.site(arrival)).collect(),
                })
            }
            _ => None,
        }
    }
}

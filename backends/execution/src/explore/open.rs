//! A subject whose environment is free to send, and the cases that are asked about it.
//!
//! An environment that filled queues at will would make every space infinite. So an item is sent in the very move that
//! accepts it, and goes before whatever waits: it could have been sent before that. Only an item for several parts at
//! once is queued.

mod deciding;
mod domains;
mod entering;
mod moves;
mod offers;
mod searching;
mod subsystems;
mod tallies;
mod telling;

use pipeline_ir::code::Routine;
use pipeline_ir::*;

pub use self::deciding::{Answer, Gap};
use self::domains::{Given, Survey};
use self::offers::Offer;
pub use self::telling::{Deed, Item, Position, Teller, Told};
use super::access::Accesses;
use crate::Setup;
use crate::pack::Layout;
use crate::plan::{Op, Plan};
use crate::step::Stepper;

pub struct Open<'a> {
    environment: Environment,
    plan: Plan<'a>,
    setup: Setup,
    offers: Vec<Offer>,
    givens: Vec<Given>,
    /// For each step of a machine, whether a task that stands there goes on within the move before.
    is_plain: Vec<bool>,
    /// One for each of the subject's cases.
    properties: Vec<Property<'a>>,
}

struct Property<'a> {
    case: &'a Case,
    condition: Condition,
    trigger: Option<Condition>,
    /// The states that it tests.
    states: Vec<StateId>,
    /// An attribute that matters to it, and of whose values at the start only some are tried.
    sampled: Option<Site>,
}

struct Condition {
    routine: Routine,
    /// The machines whose states it tests.
    machines: Vec<MachineId>,
}

fn expressions(case: &Case) -> impl Iterator<Item = &Expression> {
    std::iter::once(&case.condition).chain(case.liveness.iter().flat_map(Liveness::trigger))
}

fn tested_states(program: &Program, expression: &Expression) -> Vec<StateId> {
    let mut states = Vec::new();
    program.visit_deeply(expression, &mut |inner| {
        if let ExpressionKind::IsActive(state) = inner.kind {
            states.push(state);
        }
    });
    states
}

impl<'a> Open<'a> {
    /// What the environment does depends on all of the subject's cases, so a witness fits whichever are chosen.
    pub fn new(subject: &'a Subject, environment: Environment) -> Self {
        let (program, setup) = (&subject.program, Setup::default());
        let mut plan = Plan::new(program, &subject.sources);
        let survey = Survey::new(subject, &plan, &Accesses::new(&plan, &setup));
        let (offers, givens) = (offers::offers(&mut plan, &survey), survey.givens(&mut plan.code));
        let property = |case: &'a Case| {
            let mut conditions = expressions(case).map(|expression| Condition {
                routine: plan.code.compile(expression),
                machines: tested_states(program, expression).iter().map(|&it| program.states[it].machine).collect(),
            });
            let matters = survey.live_slots(expressions(case));
            let sampled = givens.iter().find(|given| given.is_sampled && matters[given.slot.index()]);
            Some(Property {
                case,
                condition: conditions.next()?,
                trigger: conditions.next(),
                states: expressions(case).flat_map(|expression| tested_states(program, expression)).collect(),
                sampled: sampled.map(|given| program.slots[given.slot].site),
            })
        };
        let properties = subject.cases.iter().filter_map(property).collect();
        Self { environment, is_plain: entering::plain_steps(&plan), plan, setup, offers, givens, properties }
    }

    /// Whether the environment has more values to choose from than are tried.
    pub fn is_sampled(&self) -> bool {
        self.givens.iter().any(|given| given.is_sampled) || self.offers.iter().any(|offer| offer.sampled.is_some())
    }

    /// What moves touch as these cases see it, and a layout that forgets what neither they nor the model read.
    fn seen_by(&self, cases: &[usize], stepper: &Stepper) -> (Accesses, Layout) {
        // A case sees the order of all that it reads, just as a constraint does.
        let watched = |it: &Expression| Constraint { site: it.site, condition: it.clone(), during: None };
        let watched: Vec<_> =
            cases.iter().flat_map(|&case| expressions(self.properties[case].case)).map(watched).collect();
        let mut watching = Plan::new(self.plan.program, self.plan.sources);
        watching.constraints.extend(watched.iter().map(|it| (it, watching.code.compile(&it.condition))));
        let (accesses, mut layout) = (Accesses::new(&watching, &self.setup), Layout::new(stepper, false));
        let may_change = |slot| accesses.is_written(slot) || self.is_given(slot);
        layout.dead = layout.slots.iter().copied().filter(|&it| accesses.is_dead(it) && may_change(it)).collect();
        let is_tally = tallies::tallies(&watching);
        layout.slots.retain(|slot| !is_tally[slot.index()]);
        (accesses, layout)
    }

    fn is_closed(&self) -> bool {
        self.offers.is_empty() && !self.givens.iter().any(|given| given.is_input)
    }
}

impl Stepper<'_> {
    /// Whether an entry action, an exit action or an effect is going on, so that nothing else can.
    fn is_within_move(&mut self) -> bool {
        (0..self.world.tokens.len()).any(|index| {
            let pc = self.world.tokens[index].pc;
            self.plan.is_atomic(pc) && !is_waiting(&self.plan.ops[pc as usize]) && self.is_token_ready(index)
        })
    }

    /// A machine that waits half way through a transition is not on its way: it may stay there for good.
    fn is_on_its_way(&self, machine: MachineId) -> bool {
        let plan = self.plan;
        let waits =
            |pc| plan.is_atomic(pc) && plan.machine_at(pc) == Some(machine) && is_waiting(&plan.ops[pc as usize]);
        self.world.tasks.iter().any(|task| self.machine_of(task) == machine)
            && !self.world.tokens.iter().any(|token| waits(token.pc))
    }

    /// None while a machine that it looks at is between two states.
    fn test(&mut self, condition: &Condition) -> Option<crate::step::Fallible<bool>> {
        if !self.world.tasks.is_empty() && condition.machines.iter().any(|&machine| self.is_on_its_way(machine)) {
            return None;
        }
        let created = self.world.instances.len();
        let holds = self.evaluator.holds(&self.plan.code, condition.routine, &mut self.world);
        self.world.instances.truncate(created);
        Some(holds)
    }
}

fn is_waiting(op: &Op) -> bool {
    matches!(op, Op::Accept(_) | Op::Wait { .. } | Op::When(_))
}

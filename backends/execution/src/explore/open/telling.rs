//! Runs of an open subject with every value kept, and what happens in each of their steps.

use std::collections::HashSet;
use std::ops::ControlFlow;

use pipeline_ir::code::{Fault, class_of};
use pipeline_ir::*;

use super::moves::{Act, Player};
use super::{Condition, Open, Property};
use crate::EventKind;
use crate::pack::Layout;
use crate::plan::{MachineStep, Op, Pc, Plan, Role};
use crate::step::{Fallible, Mover, Occurrence, Stepper};
use crate::world::{ACTIVE, Time, World};

/// Where a run stands.
#[derive(Default)]
pub struct Position(pub(super) World);

/// One step.
pub struct Told {
    pub deeds: Vec<Deed>,
    pub active: Vec<StateId>,
    /// Those of the listed slots, as a reader sees them. None for no value.
    pub values: Vec<Option<String>>,
    /// In nanoseconds.
    pub now: i128,
    /// Whether the case's condition has the value that it seeks, and whether its trigger holds.
    pub goal: Result<[bool; 2], Fault>,
    /// Whether time has just passed, or can for good.
    pub is_fair: bool,
    /// The same for two steps if all that can follow them is.
    pub future: Vec<u8>,
    pub position: Position,
}

pub enum Deed {
    /// The environment sends, through a port or to the subject.
    Input {
        port: Option<ObjectId>,
        item: Item,
        receivers: Vec<ObjectId>,
    },
    /// The environment changes an input.
    Set(SlotId),
    Wait(i128),
    /// Nothing can move, and the environment is silent.
    Rest,
    /// A move that begins with no firing. `name` is empty if it is nothing that a trace would show.
    Act {
        part: ObjectId,
        name: String,
        text: String,
    },
    Fire(TransitionId),
    Enter(StateId),
    Send {
        part: ObjectId,
        via: Option<ObjectId>,
        item: Item,
        receivers: Vec<ObjectId>,
    },
}

pub struct Item {
    /// None for a bare value.
    pub class: Option<ClassId>,
    /// Those that have a value, each also as a reader sees it.
    pub fields: Vec<(FeatureId, Value, String)>,
    pub text: String,
}

/// Tells the runs of one case.
pub struct Teller<'a> {
    player: Player<'a>,
    lens: Lens<'a>,
}

struct Lens<'a> {
    property: &'a Property<'a>,
    listed: &'a [SlotId],
    /// One keeps all values, and the other only those that can still matter.
    whole: Layout,
    forgetful: Layout,
}

/// The words at the start of a witness, which hold the grain of time.
pub(super) const GRAIN_WORDS: usize = 4;

impl<'a> Teller<'a> {
    pub fn new(open: &'a Open<'a>, case: usize, listed: &'a [SlotId]) -> Self {
        let mut player = Player::new(open);
        player.stepper.events = Some(Vec::new());
        let (whole, forgetful) = (Layout::new(&player.stepper, false), open.seen_by(&[case], &player.stepper).1);
        Self { player, lens: Lens { property: &open.properties[case], listed, whole, forgetful } }
    }

    /// How many steps a witness has, with its start.
    pub fn length(witness: &[u32]) -> usize {
        witness.len().saturating_sub(GRAIN_WORDS)
    }

    /// Visits the steps of a witness, the start first. None if it is no run.
    pub fn follow(&mut self, witness: &[u32], visit: &mut dyn FnMut(&Told)) -> Option<()> {
        let (grain, choices) = witness.split_at_checked(GRAIN_WORDS)?;
        let (grain, mut position) = (grain.iter().rev().fold(0, |high, &word| high << 32 | Time::from(word)), None);
        for &choice in choices {
            let (mut passed, mut next) = (0.., None);
            self.each(position.as_ref(), Some(grain), &mut || passed.next() == Some(choice), &mut |told| {
                next = told.ok();
                ControlFlow::Break(())
            });
            position = Some(next.inspect(|told| visit(told))?.position);
        }
        Some(())
    }

    /// Whether the subject's own moves lead to where time can pass. True too if that takes more than `most` states.
    pub fn can_rest(&mut self, from: &Position, most: usize) -> bool {
        let (mut seen, mut waiting) = (HashSet::new(), vec![World::default()]);
        waiting[0].copy_from(&from.0);
        while let Some(world) = waiting.pop() {
            let Self { player, lens } = self;
            player.stepper.world = world;
            player.survey();
            let mut go_on = |stepper: &mut Stepper<'a>, _, _: &Value, made: Fallible| {
                let told = lens.told(stepper, Vec::new());
                waiting.extend(seen.insert(told.future).then_some(told.position.0));
                if made.is_ok() && seen.len() < most { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            };
            if player.movers.is_empty()
                || player.movers.clone().into_iter().try_for_each(|it| player.make(it, &mut go_on)).is_break()
            {
                return true;
            }
        }
        false
    }

    /// Every step from a position, or every start. If nothing can move, `wait` is tried besides the time that is due.
    pub fn steps(&mut self, from: Option<&Position>, wait: Option<i128>, visit: &mut dyn FnMut(Result<Told, Fault>)) {
        self.each(from, wait, &mut || true, &mut |told| {
            visit(told);
            ControlFlow::Continue(())
        });
    }

    fn each(
        &mut self,
        from: Option<&Position>,
        wait: Option<Time>,
        is_wanted: &mut dyn FnMut() -> bool,
        visit: &mut dyn FnMut(Result<Told, Fault>) -> ControlFlow<()>,
    ) {
        let Self { player, lens } = self;
        let (open, nothing) = (player.open, World::default());
        let before = from.map_or(&nothing, |from| &from.0);
        let mut tell = |stepper: &mut Stepper<'a>, act, item: &Value, made: Fallible| match made {
            _ if !is_wanted() => ControlFlow::Continue(()),
            Ok(()) => {
                let deeds = open.deeds(stepper, before, act, item);
                visit(Ok(lens.told(stepper, deeds)))
            }
            Err(fault) => visit(Err(*fault)),
        };
        if from.is_none() {
            _ = player.starts(&mut tell);
            return;
        }
        player.stepper.world.copy_from(before);
        player.survey();
        if player.acts(&mut tell).is_continue() {
            _ = player.waits(wait, &mut tell);
        }
    }
}

impl Lens<'_> {
    fn told(&self, stepper: &mut Stepper, deeds: Vec<Deed>) -> Told {
        let (plan, mut future, mut position) = (stepper.plan, Vec::new(), World::default());
        self.whole.normalize(plan, &mut stepper.world);
        position.copy_from(&stepper.world);
        let shown = |slot: &SlotId| {
            Some(&position.values[slot.index()]).filter(|it| **it != Value::Null).map(|it| stepper.show(it))
        };
        let values = self.listed.iter().map(shown).collect();
        let (is_within_move, Property { case, condition, trigger, .. }) = (stepper.is_within_move(), self.property);
        let mut has = |condition: Option<&Condition>, sought| match condition
            .filter(|_| !is_within_move)
            .and_then(|it| stepper.test(it))
        {
            Some(Err(fault)) if !fault.lacks_value() => Err(*fault),
            tested => Ok(tested == Some(Ok(sought))),
        };
        let goal = has(Some(condition), case.seeks).and_then(|holds| Ok([holds, has(trigger.as_ref(), true)?]));
        let mut movers = Vec::new();
        stepper.movers(&mut movers);
        self.forgetful.normalize(plan, &mut stepper.world);
        self.forgetful.pack(plan, &stepper.world, &mut future);
        Told {
            is_fair: movers.is_empty() || matches!(deeds[..], [Deed::Wait(_)]),
            active: plan.program.states.ids().filter(|&state| position.has(state, ACTIVE)).collect(),
            now: position.now,
            position: Position(position),
            deeds,
            values,
            goal,
            future,
        }
    }
}

impl Open<'_> {
    fn deeds(&self, stepper: &mut Stepper, before: &World, act: Act, item: &Value) -> Vec<Deed> {
        let (plan, mut deeds) = (&self.plan, Vec::new());
        let events = stepper.events.replace(Vec::new()).unwrap_or_default();
        let mover = match act {
            Act::Move(mover) => Some(mover),
            Act::Send(offer, taker) => {
                let (offer, item) = (&self.offers[offer], stepper.item(item));
                deeds.push(Deed::Input {
                    port: offer.port,
                    item,
                    receivers: offer.copies.iter().map(|it| it.0).collect(),
                });
                taker
            }
            Act::Start => None,
            Act::Set(slot) => return vec![Deed::Set(slot)],
            Act::Wait(time) => return vec![Deed::Wait(time)],
            Act::Rest => return vec![Deed::Rest],
        };
        let first = events.iter().find(|it| {
            matches!(
                it.kind,
                EventKind::Fired(_)
                    | EventKind::Sent { .. }
                    | EventKind::Accepted { pc: Some(_), .. }
                    | EventKind::Dropped { .. }
            )
        });
        deeds.extend(match (mover, first.map(|it| &it.kind)) {
            (None, _) | (_, Some(EventKind::Fired(_))) => None,
            (_, Some(EventKind::Accepted { pc: Some(pc), payload })) => {
                Some(action(plan, *pc, &format!(" accepts {payload}")))
            }
            (Some(Mover::Dispatch(machine, _)), Some(EventKind::Dropped { payload })) => {
                Some(remark(plan, machine, format!("drops {payload}")))
            }
            (Some(mover), _) => Some(without_firing(plan, before, mover)),
        });
        let mut posted = stepper.posted.take().into_iter().flatten();
        for event in events {
            deeds.extend(match event.kind {
                EventKind::Fired(transition) => Some(Deed::Fire(transition)),
                EventKind::Entered(state) => Some(Deed::Enter(state)),
                EventKind::Sent { pc: Some(pc), .. } => posted.next().map(|(payload, receivers)| Deed::Send {
                    part: performer(plan, pc),
                    via: if let Op::Send { via, .. } = plan.ops[pc as usize] { via } else { None },
                    item: stepper.item(&payload),
                    receivers,
                }),
                _ => None,
            });
        }
        deeds
    }
}

impl Stepper<'_> {
    fn item(&mut self, value: &Value) -> Item {
        let (plan, program) = (self.plan, self.plan.program);
        let is_fixed = matches!(value, Value::Literal(..))
            || matches!(value, Value::Object(it) if it.index() < program.objects.len());
        let class = class_of(program, value, &self.world).filter(|_| !is_fixed);
        let stored = class.iter().flat_map(|&class| &program.classes[class].fields).filter(|field| !field.bound);
        let field = |field: &Field| {
            let held = self
                .evaluator
                .read_field(&plan.code, value, field.feature, &mut self.world)
                .ok()
                .filter(|it| *it != Value::Null)?;
            Some((field.feature, held.clone(), self.show(&held)))
        };
        Item { class, fields: stored.filter_map(field).collect(), text: self.show(value) }
    }
}

fn performer(plan: &Plan, pc: Pc) -> ObjectId {
    match plan.program.starts.get(plan.realm(pc).behaviour) {
        Some(&Start::Machine(machine)) => plan.program.machines[machine].owner,
        Some(&Start::Action(action)) => plan.performers[action].unwrap_or(Program::ROOT),
        None => Program::ROOT,
    }
}

fn remark(plan: &Plan, machine: MachineId, text: String) -> Deed {
    Deed::Act { part: plan.program.machines[machine].owner, name: String::new(), text }
}

fn name_of<'a>(plan: &Plan<'a>, state: StateId) -> &'a str {
    Some(plan.sources.name(plan.program.states[state].site)).filter(|name| !name.is_empty()).unwrap_or("its state")
}

/// A move of the token at `pc`, by the names of the actions around it.
fn action(plan: &Plan, pc: Pc, ending: &str) -> Deed {
    let (program, sources, part) = (plan.program, plan.sources, performer(plan, pc));
    let site = if let Op::Arrive(gate) = plan.ops[pc as usize] { plan.gates[gate].site } else { plan.site(pc) };
    let around = program
        .actions
        .iter()
        .filter(|(id, it)| plan.scope(*id).ops.contains(&pc) && !sources.name(it.site).is_empty());
    let innermost = around.min_by_key(|(id, _)| plan.scope(*id).ops.len()).map(|it| it.1.site);
    let state = if let Role::Do(state) | Role::Atomic(state) = plan.realm(pc).role { Some(state) } else { None };
    let outer = state.map_or(program.objects[part].site, |state| program.states[state].site);
    let sites = std::iter::successors(Some(site).filter(|&it| !sources.name(it).is_empty()).or(innermost), |&it| {
        sources.parent(it)
    });
    let mut names: Vec<_> =
        sites.take_while(|&it| it != outer).map(|it| sources.name(it)).filter(|it| !it.is_empty()).collect();
    names.extend(state.map(|state| name_of(plan, state)));
    let (name, verb) = (
        names.first().copied().unwrap_or("act").to_owned(),
        if matches!(plan.realm(pc).role, Role::Do(_)) { "do " } else { "" },
    );
    names.reverse();
    let name = if names.len() == 1 && state.is_some() { format!("act{name}") } else { name };
    Deed::Act { part, name, text: format!("{verb}{}{ending}", names.join(".")) }
}

fn without_firing(plan: &Plan, before: &World, mover: Mover) -> Deed {
    let step = match mover {
        Mover::Token(index) => return action(plan, before.tokens[index].pc, ""),
        Mover::Task(index) => before.tasks[index].step as usize,
        Mover::Dispatch(machine, Occurrence::Completion(state)) => {
            return remark(plan, machine, format!("stays in {}", name_of(plan, state)));
        }
        Mover::Dispatch(machine, Occurrence::Timeout(state)) => {
            return remark(plan, machine, format!("ignores the timeout of {}", name_of(plan, state)));
        }
        Mover::Dispatch(machine, _) => return remark(plan, machine, "ignores a change".to_owned()),
        Mover::Clock(_) => return Deed::Rest,
    };
    let (verb, state) = match plan.steps[step] {
        MachineStep::Activate(state, _) => ("enter", state),
        MachineStep::Cut(state) | MachineStep::Exit(state) | MachineStep::Empty(state) => ("leave", state),
        MachineStep::Descend(state, _) | MachineStep::Settle(state) => ("start", state),
        MachineStep::Effect(_) => ("effect in", plan.step_homes[step]),
        _ => ("go on in", plan.step_homes[step]),
    };
    let part = plan.program.machines[plan.program.states[state].machine].owner;
    let name = verb.split(' ').next().unwrap_or(verb).to_owned() + plan.sources.name(plan.program.states[state].site);
    Deed::Act { part, name, text: format!("{verb} {}", name_of(plan, state)) }
}

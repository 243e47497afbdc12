//! A world in one canonical form, and as bytes.

mod bytes;

use std::sync::Arc;

use pipeline_ir::code::Instance;
use pipeline_ir::*;

use self::bytes::{Reader, Writer};
use crate::plan::{Arrival, Op, Plan};
use crate::step::Stepper;
use crate::world::*;

/// What of a world tells it from others.
pub(crate) struct Layout {
    /// The slots that can change and that matter.
    pub(crate) slots: Vec<SlotId>,
    /// The slots that are written but never read or observed.
    pub(crate) dead: Vec<SlotId>,
    /// For each slot, whether an expression names it. Unlike `dead`, that does not depend on what is observed.
    is_named: Vec<bool>,
    /// From this time on, the model cannot tell one instant from another.
    pub(crate) horizon: Time,
    /// Whether `all` can see the order in which objects were created.
    has_extent: bool,
    keeps_objects: bool,
}

impl Layout {
    /// Keeps every slot.
    pub(crate) fn new(stepper: &Stepper, keeps_objects: bool) -> Self {
        let (plan, program) = (stepper.plan, stepper.plan.program);
        let reads_clock =
            stepper.until.is_some() || plan.evaluates(|kind| matches!(kind, ExpressionKind::Builtin(Builtin::Now, _)));
        let of_ops = plan
            .ops
            .iter()
            .zip(&plan.origins)
            .filter(|it| matches!(it.0, Op::Arm { relative: false, .. }))
            .flat_map(|it| it.1.reads.iter().copied());
        let of_transitions = program
            .transitions
            .values()
            .filter_map(|it| if let Some(Trigger::At(at)) = &it.trigger { Some(at) } else { None });
        let instants = of_ops
            .chain(of_transitions)
            .map(|at| named_constant(program, at).and_then(|it| nanoseconds(it).ok()).unwrap_or(Time::MAX));
        let horizon = instants
            .chain(stepper.agenda.iter().map(|it| it.0))
            .chain(reads_clock.then_some(Time::MAX))
            .max()
            .unwrap_or(0);
        let slots =
            program.slots.iter().filter(|it| !matches!(it.1.initial, Initial::Bound(_))).map(|it| it.0).collect();
        let mut is_named = vec![false; program.slots.len()];
        plan.evaluates(|kind| {
            if let ExpressionKind::Slot(slot) = kind {
                is_named[slot.index()] = true;
            }
            false
        });
        Self { slots, dead: Vec::new(), is_named, horizon, has_extent: plan.has_extent(), keeps_objects }
    }

    /// Gives the world the one form that it has however it was reached.
    pub(crate) fn normalize(&self, plan: &Plan, world: &mut World) {
        self.dead.iter().for_each(|slot| world.values[slot.index()] = Value::Null);
        self.sort(plan, world);
        self.collect_garbage(plan, world);
    }

    /// The part of that which decides the order of alternatives.
    #[inline]
    pub(crate) fn sort(&self, plan: &Plan, world: &mut World) {
        for token in &mut world.tokens {
            token.serial = 0;
            token.due = if matches!(plan.ops[token.pc as usize], Op::Wait { .. }) {
                token.due.max(world.now)
            } else {
                world.now
            };
        }
        if !world.frames.is_empty() {
            renumber_frames(plan, &self.is_named, world);
        }
        world.tokens.sort_unstable_by_key(|token| (token.pc, token.frame, token.due));
        if world.messages.len() > 1 {
            world.messages.make_contiguous().sort_by_key(|message| message.to);
        }
        if !world.statuses.is_empty() {
            world.tasks.sort_unstable();
            world.timers.sort_unstable_by_key(|timer| (timer.source, timer.transition));
            world.completions.sort_by_key(|&state| plan.program.states[state].machine);
            world.history.sort_unstable();
            world.marked.sort_unstable();
            world.marked.dedup();
        }
    }

    /// Numbers the objects in the order in which the world refers to them, and forgets those that it does not.
    pub(crate) fn collect_garbage(&self, plan: &Plan, world: &mut World) {
        if world.instances.is_empty() || self.has_extent {
            return;
        }
        let first = plan.program.objects.len();
        let mut heap = Renumbering { first, numbers: vec![None; world.instances.len()], order: Vec::new() };
        let frames = world.frames.iter_mut().flatten().flat_map(|frame| &mut frame.values);
        world
            .values
            .iter_mut()
            .chain(frames)
            .chain(world.started.iter_mut().map(|it| &mut it.0))
            .for_each(|value| heap.value(value));
        for message in &mut world.messages {
            heap.object(&mut message.to);
            heap.value(&mut message.payload);
        }
        let mut old: Vec<_> = std::mem::take(&mut world.instances).into_iter().map(Some).collect();
        let mut unreached = 0..if self.keeps_objects { old.len() } else { 0 };
        loop {
            match heap.order.get(world.instances.len()).and_then(|&index| old[index].take()) {
                Some(mut instance) => {
                    instance.fields.iter_mut().for_each(|field| heap.value(field));
                    world.instances.push(instance);
                }
                None => match unreached.next() {
                    Some(index) => heap.object(&mut ObjectId::from_index(first + index)),
                    None => return,
                },
            }
        }
    }

    pub(crate) fn pack(&self, plan: &Plan, world: &World, bytes: &mut Vec<u8>) {
        let mut out = Writer(bytes);
        let left = |due: Time| (due - world.now).max(0) as u128;
        out.list(&world.tokens, |out, token| {
            out.number(token.pc << 1 | u32::from(token.frame != NO_FRAME));
            if token.frame != NO_FRAME {
                out.number(token.frame);
            }
            if matches!(plan.ops[token.pc as usize], Op::Wait { .. }) {
                out.number(left(token.due));
            }
        });
        self.slots.iter().for_each(|slot| out.value(&world.values[slot.index()]));
        let has_more = !world.frames.is_empty()
            || !world.instances.is_empty()
            || !world.started.is_empty()
            || !world.messages.is_empty();
        out.number(u32::from(has_more) | u32::from(world.terminated) << 1);
        if has_more {
            pack_collections(world, &mut out);
        }
        if self.horizon > 0 {
            out.number(world.now.min(self.horizon) as u128);
            out.number(world.stimulated as u64);
        }
        if world.statuses.is_empty() {
            return;
        }
        for (id, machine) in plan.program.machines.iter() {
            out.number(world.statuses[id.index()] as u32);
            pack_state(plan, world, machine.root, &mut out);
        }
        out.list(&world.tasks, |out, task| {
            out.number(task.step);
            out.number(task.waits_for.map_or(0, |action| action.0 + 1));
            out.list(&task.route, |out, it| out.number(it.0));
        });
        out.list(&world.timers, |out, timer| {
            out.number(timer.transition.0);
            out.number(left(timer.due));
        });
        out.list(&world.history, |out, record| [record.0, record.1].iter().for_each(|it| out.number(it.0)));
        out.list(&world.marked, |out, it| out.number(it.0));
        [&world.completions, &world.visits].iter().for_each(|states| out.list(states, |out, it| out.number(it.0)));
    }

    /// `world` must be one of the same run: what never changes is left as it is.
    pub(crate) fn unpack(&self, plan: &Plan, bytes: &[u8], world: &mut World) {
        let mut input = Reader(bytes);
        input.list(&mut world.tokens, |input| {
            let first = input.small();
            let (pc, frame) = (first >> 1, if first & 1 == 1 { input.small() } else { NO_FRAME });
            let due = if matches!(plan.ops[pc as usize], Op::Wait { .. }) { input.number() as Time } else { 0 };
            Token { pc, frame, due, serial: 0 }
        });
        self.slots.iter().for_each(|slot| world.values[slot.index()] = input.value());
        let flags = input.small();
        world.terminated = flags & 2 != 0;
        let mut nothing = Reader(&[]);
        unpack_collections(world, if flags & 1 == 1 { &mut input } else { &mut nothing });
        world.now = 0;
        if self.horizon > 0 {
            (world.now, world.stimulated) = (input.number() as Time, input.small() as usize);
            world.tokens.iter_mut().for_each(|token| token.due += world.now);
        }
        if world.statuses.is_empty() {
            return;
        }
        world.flags.fill(0);
        world.current.fill(None);
        for (id, machine) in plan.program.machines.iter() {
            world.statuses[id.index()] =
                [Status::Starting, Status::Running, Status::Completed, Status::Terminated][input.small() as usize];
            unpack_state(plan, world, machine.root, &mut input);
        }
        input.list(&mut world.tasks, |input| {
            let mut task =
                Task { step: input.small(), waits_for: input.small().checked_sub(1).map(ActionId), route: Vec::new() };
            input.list(&mut task.route, |input| TransitionId(input.small()));
            task
        });
        input.list(&mut world.timers, |input| {
            let transition = TransitionId(input.small());
            let source = plan.program.transitions[transition].source.unwrap_or_default();
            Timer { transition, source, due: world.now + input.number() as Time }
        });
        input.list(&mut world.history, |input| (StateId(input.small()), StateId(input.small())));
        input.list(&mut world.marked, |input| TransitionId(input.small()));
        input.list(&mut world.completions, |input| StateId(input.small()));
        input.list(&mut world.visits, |input| StateId(input.small()));
    }
}

/// The constant that an expression is, or names.
fn named_constant<'a>(program: &'a Program, expression: &'a Expression) -> Option<&'a Value> {
    let bound = |it: &&'a Expression| {
        let ExpressionKind::Slot(slot) = it.kind else { return None };
        if let Initial::Bound(bound) = &program.slots[slot].initial { Some(bound) } else { None }
    };
    std::iter::successors(Some(expression), bound).take(program.slots.len() + 1).find_map(Expression::as_constant)
}

fn pack_state(plan: &Plan, world: &World, id: StateId, out: &mut Writer) {
    let (state, current) = (&plan.program.states[id], world.current[id.index()]);
    out.number(world.flags[id.index()]);
    if world.has(id, ACTIVE) && !state.children.is_empty() {
        out.number(current.map_or(0, |it| it.0 + 1));
        let regions = if state.kind == StateKind::Parallel { &plan.states[id].substates[..] } else { &[] };
        regions.iter().chain(&current).for_each(|&inner| pack_state(plan, world, inner, out));
    }
}

fn unpack_state(plan: &Plan, world: &mut World, id: StateId, input: &mut Reader) {
    let state = &plan.program.states[id];
    world.flags[id.index()] = input.small() as u8;
    if world.has(id, ACTIVE) && !state.children.is_empty() {
        let current = input.small().checked_sub(1).map(StateId);
        world.current[id.index()] = current;
        let regions = if state.kind == StateKind::Parallel { &plan.states[id].substates[..] } else { &[] };
        regions.iter().chain(&current).for_each(|&inner| unpack_state(plan, world, inner, input));
    }
}

fn pack_collections(world: &World, out: &mut Writer) {
    out.list(&world.frames, |out, frame| {
        out.number(frame.as_ref().map_or(0, |frame| frame.kind as u32 + 1));
        if let Some(frame) = frame {
            [frame.scope as u32, frame.parent, frame.anchor].into_iter().for_each(|it| out.number(it));
            out.list(&frame.values, Writer::value);
        }
    });
    out.list(&world.instances, |out, instance| {
        out.number(instance.class.0 << 1 | u32::from(instance.alive));
        out.list(&instance.fields, Writer::value);
    });
    out.list(&world.started, |out, (object, action)| {
        out.value(object);
        out.number(action.0);
    });
    out.number(world.messages.len() as u64);
    for message in &world.messages {
        let arrival = match message.arrival {
            Arrival::Directly => 0,
            Arrival::Anywhere => 1,
            Arrival::At(port) => 2 + port.0 * 2,
            Arrival::FromWithin(port) => 3 + port.0 * 2,
        };
        let addressee = message.addressee.map_or(0, |action| action.0 + 1);
        [message.to.0, arrival << 1 | u32::from(message.external), addressee].into_iter().for_each(|it| out.number(it));
        out.number(message.audience);
        out.value(&message.payload);
    }
}

fn unpack_collections(world: &mut World, input: &mut Reader) {
    input.list(&mut world.frames, |input| {
        let kind =
            [FrameKind::Overlapping, FrameKind::Called, FrameKind::Started][input.small().checked_sub(1)? as usize];
        Some(Frame {
            kind,
            scope: input.small() as usize,
            parent: input.small(),
            anchor: input.small(),
            values: input.values(),
        })
    });
    input.list(&mut world.instances, |input| {
        let first = input.small();
        Instance { class: ClassId(first >> 1), alive: first & 1 == 1, fields: input.values() }
    });
    input.list(&mut world.started, |input| (input.value(), ActionId(input.small())));
    world.messages.clear();
    for _ in 0..input.small() {
        let (to, second, addressee) =
            (ObjectId(input.small()), input.small(), input.small().checked_sub(1).map(ActionId));
        let arrival = match second >> 1 {
            0 => Arrival::Directly,
            1 => Arrival::Anywhere,
            port if port % 2 == 0 => Arrival::At(ObjectId(port / 2 - 1)),
            port => Arrival::FromWithin(ObjectId(port / 2 - 1)),
        };
        let (audience, payload) = (input.number() as u64, input.value());
        world.messages.push_back(Message { to, arrival, addressee, audience, external: second & 1 == 1, payload });
    }
}

/// Numbers the frames in the order of their tokens, so that performances that differ only in age are the same.
/// A replay must number them as the search did, so only values that both keep may decide.
fn renumber_frames(plan: &Plan, is_named: &[bool], world: &mut World) {
    let mut tokens = std::mem::take(&mut world.tokens);
    tokens.sort_by_cached_key(|token| {
        let mut values = Vec::new();
        let own = world
            .frame(token.frame)
            .into_iter()
            .flat_map(|frame| plan.scopes[frame.scope].slots.clone().zip(&frame.values));
        own.filter(|(slot, value)| is_named[*slot as usize] && !has_objects(value))
            .for_each(|it| Writer(&mut values).value(it.1));
        (token.pc, token.due, values, token.frame)
    });
    let mut numbers = vec![NO_FRAME; world.frames.len() + 1];
    let mut old = std::mem::take(&mut world.frames);
    for token in &mut tokens {
        let mut frame = token.frame;
        while let Some(own) = (frame as usize).checked_sub(1).and_then(|index| old[index].take()) {
            numbers[std::mem::replace(&mut frame, own.parent) as usize] = world.frames.len() as FrameId + 1;
            world.frames.push(Some(own));
        }
        token.frame = numbers[token.frame as usize];
    }
    world.frames.iter_mut().flatten().for_each(|frame| frame.parent = numbers[frame.parent as usize]);
    world.tokens = tokens;
}

struct Renumbering {
    first: usize,
    numbers: Vec<Option<ObjectId>>,
    /// The old positions, in the new order.
    order: Vec<usize>,
}

impl Renumbering {
    fn object(&mut self, object: &mut ObjectId) {
        if let Some(index) = object.index().checked_sub(self.first) {
            *object = *self.numbers[index].get_or_insert_with(|| {
                self.order.push(index);
                ObjectId::from_index(self.first + self.order.len() - 1)
            });
        }
    }

    fn value(&mut self, value: &mut Value) {
        match value {
            _ if !has_objects(value) => {}
            Value::Object(object) => self.object(object),
            Value::Sequence(items) => Arc::make_mut(items).iter_mut().for_each(|item| self.value(item)),
            Value::Record(record) => Arc::make_mut(record).fields.iter_mut().for_each(|field| self.value(field)),
            _ => {}
        }
    }
}

pub(crate) fn has_objects(value: &Value) -> bool {
    match value {
        Value::Object(_) => true,
        Value::Sequence(items) => items.iter().any(has_objects),
        Value::Record(record) => record.fields.iter().any(has_objects),
        _ => false,
    }
}

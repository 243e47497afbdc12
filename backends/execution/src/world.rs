//! Everything that changes in a run.

use std::collections::VecDeque;
use std::ops::Range;

use pipeline_ir::code::{FaultKind, Instance, Memory};
use pipeline_ir::*;

use crate::plan::{Arrival, Pc, Plan};

/// In nanoseconds, so that delays add up exactly.
pub(crate) type Time = i128;

/// A frame's position plus one. Most tokens have none.
pub(crate) type FrameId = u32;
pub(crate) const NO_FRAME: FrameId = 0;

pub(crate) const ACTIVE: u8 = 1;
/// A transition is on its way out of the state.
pub(crate) const LEAVING: u8 = 2;
/// Its exit action has been started.
pub(crate) const EXITING: u8 = 4;
/// Its do action has not ended.
pub(crate) const DOING: u8 = 8;
/// Tasks are exiting its regions.
pub(crate) const EMPTYING: u8 = 16;

#[derive(Debug, Default)]
pub(crate) struct World {
    pub(crate) values: Vec<Value>,
    pub(crate) instances: Vec<Instance>,
    /// Oldest first.
    pub(crate) tokens: Vec<Token>,
    pub(crate) frames: Vec<Option<Frame>>,
    pub(crate) messages: VecDeque<Message>,
    /// The behaviours that have been started on objects.
    pub(crate) started: Vec<(Value, ActionId)>,
    pub(crate) statuses: Vec<Status>,
    pub(crate) flags: Vec<u8>,
    /// For each state that is not parallel, its active substate.
    pub(crate) current: Vec<Option<StateId>>,
    pub(crate) tasks: Vec<Task>,
    /// In the order of arming.
    pub(crate) timers: Vec<Timer>,
    /// Oldest first.
    pub(crate) completions: Vec<StateId>,
    /// Pairs of a state and the substate that it was left in.
    pub(crate) history: Vec<(StateId, StateId)>,
    /// The transitions that have reached their join, and those whose change has been seen and still holds.
    pub(crate) marked: Vec<TransitionId>,
    pub(crate) visits: Vec<StateId>,
    /// How many of the stimuli have been queued.
    pub(crate) stimulated: usize,
    pub(crate) now: Time,
    pub(crate) terminated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Token {
    pub(crate) pc: Pc,
    pub(crate) frame: FrameId,
    /// When its wait ends.
    pub(crate) due: Time,
    /// Tells it from the others in a round of a fixed schedule. No part of the state.
    pub(crate) serial: u64,
}

/// The values of one performance of an action that has several at once, or that is called. They are swapped into the
/// slots for the time of each move, so that expressions never need to know of frames.
#[derive(Clone, Debug)]
pub(crate) struct Frame {
    pub(crate) scope: usize,
    pub(crate) kind: FrameKind,
    pub(crate) parent: FrameId,
    /// Where the performance stands, as its parent sees it.
    pub(crate) anchor: Pc,
    pub(crate) values: Vec<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FrameKind {
    /// It also sees its parent's values.
    Overlapping,
    Called,
    Started,
}

#[derive(Clone, Debug)]
pub(crate) struct Message {
    pub(crate) to: ObjectId,
    pub(crate) arrival: Arrival,
    /// The action that it is for.
    pub(crate) addressee: Option<ActionId>,
    /// A bit for the actions and one for each machine of its object that may yet take it.
    pub(crate) audience: u64,
    pub(crate) external: bool,
    pub(crate) payload: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Starting,
    Running,
    Completed,
    Terminated,
}

/// A transition, an entry or an exit in progress.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Task {
    pub(crate) step: u32,
    pub(crate) waits_for: Option<ActionId>,
    /// The transitions to take at the junctions ahead, last first.
    pub(crate) route: Vec<TransitionId>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Timer {
    pub(crate) transition: TransitionId,
    pub(crate) source: StateId,
    pub(crate) due: Time,
}

pub(crate) fn nanoseconds(time: &Value) -> Result<Time, FaultKind> {
    let seconds = time.as_seconds().ok_or_else(|| match time {
        Value::Quantity(quantity) => FaultKind::invalid(format_args!("[{}] is not a unit of time", quantity.unit)),
        other => FaultKind::invalid(format_args!("a time is needed, but this gives {}", other.kind())),
    })?;
    if !(0.0..1e24).contains(&seconds) {
        return Err(FaultKind::invalid(format_args!("{seconds} s is not a time to wait for")));
    }
    match from_seconds(seconds) {
        0 if seconds > 0.0 => Err(FaultKind::Limit(format!("{seconds} s is less than the clock's nanosecond"))),
        time => Ok(time),
    }
}

pub(crate) fn from_seconds(seconds: f64) -> Time {
    (seconds.trunc() as Time).saturating_mul(1_000_000_000).saturating_add((seconds.fract() * 1e9).round() as Time)
}

pub(crate) fn seconds(time: Time) -> f64 {
    time as f64 / 1e9
}

impl World {
    pub(crate) fn new(program: &Program) -> Self {
        Self {
            values: vec![Value::Null; program.slots.len()],
            statuses: vec![Status::Starting; program.machines.len()],
            flags: vec![0; program.states.len()],
            current: vec![None; program.states.len()],
            ..Self::default()
        }
    }

    /// Copies into the buffers that it already has.
    pub(crate) fn copy_from(&mut self, other: &Self) {
        macro_rules! copy {
            ($($field:ident)*) => {
                let Self { $($field),* } = other;
                $(self.$field.clone_from($field);)*
            };
        }
        copy!(values instances tokens frames messages started statuses flags current tasks timers completions history
              marked visits stimulated now terminated);
    }

    /// Roughly, in bytes.
    pub(crate) fn memory(&self) -> usize {
        let size =
            |value: &Value| if let Value::String(text) = value { text.len() } else { size_of_val(value.items()) };
        self.values.iter().map(size).sum::<usize>() + self.instances.len() * 128 + size_of_val(&self.visits[..])
    }

    #[inline]
    pub(crate) fn has(&self, state: StateId, flag: u8) -> bool {
        self.flags[state.index()] & flag != 0
    }

    pub(crate) fn frame(&self, frame: FrameId) -> Option<&Frame> {
        self.frames.get((frame as usize).checked_sub(1)?)?.as_ref()
    }

    /// Where things stand in one frame: its tokens, and the performances that have frames below it.
    pub(crate) fn positions(&self, frame: FrameId) -> impl Iterator<Item = Pc> {
        let below = self.frames.iter().flatten().filter(move |it| it.parent == frame && it.kind != FrameKind::Started);
        self.tokens
            .iter()
            .filter(move |token| token.frame == frame)
            .map(|token| token.pc)
            .chain(below.map(|it| it.anchor))
    }

    pub(crate) fn is_occupied(&self, ops: &Range<Pc>, frame: FrameId) -> bool {
        self.positions(frame).any(|pc| ops.contains(&pc))
    }

    /// The active substates: the regions of a parallel state, or at most one of any other.
    pub(crate) fn active_in<'a>(&'a self, plan: &'a Plan, state: StateId) -> impl Iterator<Item = StateId> + 'a {
        let is_parallel = plan.program.states[state].kind == StateKind::Parallel;
        let regions = if is_parallel { &plan.states[state].substates[..] } else { &[] };
        regions.iter().copied().filter(|&region| self.has(region, ACTIVE)).chain(self.current[state.index()])
    }
}

impl Memory for World {
    #[inline]
    fn slot(&self, slot: SlotId) -> &Value {
        &self.values[slot.index()]
    }

    fn is_active(&self, state: StateId) -> bool {
        self.has(state, ACTIVE)
    }

    fn instances(&self) -> &[Instance] {
        &self.instances
    }

    fn instances_mut(&mut self) -> Option<&mut Vec<Instance>> {
        Some(&mut self.instances)
    }

    fn seconds(&self) -> Option<f64> {
        Some(seconds(self.now))
    }
}

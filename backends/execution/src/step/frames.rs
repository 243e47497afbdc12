//! Performances that need values of their own, and ending performances early.

use std::ops::Range;

use pipeline_ir::code::{FaultKind, class_of};
use pipeline_ir::*;

use super::tokens::Moving;
use super::{Fallible, Stepper};
use crate::plan::{Op, Pc, Role};
use crate::trace::EventKind;
use crate::world::{Frame, FrameId, FrameKind, NO_FRAME};

const MOST_FRAMES: usize = 10_000;

fn indices(slots: &Range<u32>) -> Range<usize> {
    slots.start as usize..slots.end as usize
}

impl Stepper<'_> {
    fn swap(&mut self, frame: FrameId) {
        if let Some(frame) = &mut self.world.frames[frame as usize - 1] {
            self.world.values[indices(&self.plan.scopes[frame.scope].slots)].swap_with_slice(&mut frame.values);
        }
    }

    /// The frame whose values this one sees too.
    fn outer(&self, frame: FrameId) -> FrameId {
        self.world.frame(frame).filter(|it| it.kind == FrameKind::Overlapping).map_or(NO_FRAME, |it| it.parent)
    }

    #[inline]
    pub(super) fn swap_in(&mut self, frame: FrameId) {
        if frame != NO_FRAME {
            self.swap_in(self.outer(frame));
            self.swap(frame);
        }
    }

    #[inline]
    pub(super) fn swap_out(&mut self, mut frame: FrameId) {
        while frame != NO_FRAME {
            self.swap(frame);
            frame = self.outer(frame);
        }
    }

    /// A slot's value as a frame sees it, between moves.
    pub(super) fn value_in(&self, frame: FrameId, slot: SlotId) -> &Value {
        let Some(own) = self.world.frame(frame) else { return &self.world.values[slot.index()] };
        let slots = &self.plan.scopes[own.scope].slots;
        if slots.contains(&slot.0) {
            &own.values[(slot.0 - slots.start) as usize]
        } else {
            self.value_in(self.outer(frame), slot)
        }
    }

    fn add_frame(&mut self, frame: Frame) -> Fallible<FrameId> {
        let frames = &mut self.world.frames;
        if frames.len() >= MOST_FRAMES && frames.iter().all(Option::is_some) {
            let message = format!("more than {MOST_FRAMES} performances are nested or overlap");
            return Err(FaultKind::Limit(message).at(self.plan.site(frame.anchor)));
        }
        let free = frames.iter().position(Option::is_none).unwrap_or(frames.len());
        frames.resize(frames.len().max(free + 1), None);
        frames[free] = Some(frame);
        Ok(free as FrameId + 1)
    }

    fn remove_frame(&mut self, frame: FrameId) -> Option<Frame> {
        let removed = self.world.frames[frame as usize - 1].take();
        while self.world.frames.last().is_some_and(Option::is_none) {
            self.world.frames.pop();
        }
        removed
    }

    fn empty_frame(&self, scope: usize, kind: FrameKind, parent: FrameId, anchor: Pc) -> Frame {
        Frame { scope, kind, parent, anchor, values: vec![Value::Null; self.plan.scopes[scope].slots.len()] }
    }

    /// A performance alone uses the slots themselves. Once another overlaps it, each has a frame, and the slots hold
    /// what the latest to end has left.
    pub(super) fn enter(&mut self, scope: usize, moving: &mut Moving) -> Fallible {
        let (ops, parent) = (&self.plan.scopes[scope].ops, moving.frame);
        if !self.world.is_occupied(ops, parent) {
            return Ok(());
        }
        let values = self.world.values[indices(&self.plan.scopes[scope].slots)].to_vec();
        let frame = Frame { scope, kind: FrameKind::Overlapping, parent, anchor: ops.start, values };
        if self.world.positions(parent).any(|pc| pc != ops.start && ops.contains(&pc)) {
            let earlier = self.add_frame(frame.clone())?;
            let inside = |pc: Pc| pc != ops.start && ops.contains(&pc);
            self.world
                .tokens
                .iter_mut()
                .filter(|it| it.frame == parent && inside(it.pc))
                .for_each(|it| it.frame = earlier);
            let below = self.world.frames.iter_mut().flatten().filter(|it| it.kind != FrameKind::Started);
            below.filter(|it| it.parent == parent && inside(it.anchor)).for_each(|it| it.parent = earlier);
        }
        moving.frame = self.add_frame(frame)?;
        self.swap(moving.frame);
        Ok(())
    }

    pub(super) fn leave(&mut self, scope: usize, moving: &mut Moving) {
        if self.world.frame(moving.frame).is_some_and(|it| it.scope == scope && it.kind == FrameKind::Overlapping) {
            moving.frame = self.remove_frame(moving.frame).map_or(NO_FRAME, |frame| frame.parent);
        }
    }

    pub(super) fn call(&mut self, call: &Call, pc: Pc, moving: &mut Moving) -> Fallible {
        let scope = self.plan.scope(call.action);
        let mut frame = self.empty_frame(call.action.index(), FrameKind::Called, moving.frame, pc);
        for &(from, to) in &call.inputs {
            frame.values[(to.0 - scope.slots.start) as usize] = self.world.values[from.index()].clone();
        }
        let frame = self.add_frame(frame)?;
        self.swap_out(moving.frame);
        (moving.frame, moving.pc) = (frame, scope.ops.start);
        self.swap_in(frame);
        Ok(())
    }

    /// Ends a called or started action. True if the token goes on in a caller.
    pub(super) fn give_back(&mut self, moving: &mut Moving) -> bool {
        self.swap_out(moving.frame);
        let ended = self.remove_frame(std::mem::replace(&mut moving.frame, NO_FRAME));
        let Some(frame) = ended.filter(|frame| frame.kind == FrameKind::Called) else { return false };
        (moving.frame, moving.pc) = (frame.parent, frame.anchor + 1);
        self.swap_in(frame.parent);
        if let Op::Call(call) = self.plan.ops[frame.anchor as usize] {
            let first = self.plan.scope(call.action).slots.start;
            for &(to, from) in &call.outputs {
                self.world.values[to.index()] = frame.values[(from.0 - first) as usize].clone();
            }
        }
        true
    }

    pub(super) fn start_behaviour(&mut self, objects: &Value, behaviour: FeatureId, site: Site) -> Fallible {
        let program = self.plan.program;
        if *objects == Value::Null {
            return Err(FaultKind::invalid("there is no object to start the behaviour of").at(site));
        }
        for object in objects.items() {
            let class = class_of(program, object, &self.world).map(|class| &program.classes[class]);
            let found = class.and_then(|class| class.behaviours.iter().find(|it| it.0 == behaviour));
            let &(_, action, this) =
                found.ok_or_else(|| FaultKind::NoSuchFeature(behaviour, object.kind()).at(site))?;
            if !self.world.started.contains(&(object.clone(), action)) {
                self.world.started.push((object.clone(), action));
                let scope = self.plan.scope(action);
                let mut frame = self.empty_frame(action.index(), FrameKind::Started, NO_FRAME, scope.ops.start);
                frame.values[(this.0 - scope.slots.start) as usize] = object.clone();
                let frame = self.add_frame(frame)?;
                self.spawn(scope.ops.start, frame)?;
            }
        }
        Ok(())
    }

    /// Removes all that runs within these operations in one frame.
    pub(super) fn cut_off(&mut self, ops: &Range<Pc>, frame: FrameId) {
        self.world.tokens.retain(|token| token.frame != frame || !ops.contains(&token.pc));
        let is_below = |it: &Frame| it.parent == frame && it.kind != FrameKind::Started && ops.contains(&it.anchor);
        let below = (1..=self.world.frames.len() as FrameId).filter(|&id| self.world.frame(id).is_some_and(is_below));
        self.remove_frames(below.collect());
    }

    fn remove_frames(&mut self, mut doomed: Vec<FrameId>) {
        while let Some(frame) = doomed.pop() {
            self.world.tokens.retain(|token| token.frame != frame);
            let ids = 1..=self.world.frames.len() as FrameId;
            doomed.extend(ids.filter(|&id| self.world.frame(id).is_some_and(|it| it.parent == frame)));
            self.remove_frame(frame);
        }
    }

    pub(super) fn terminate(&mut self, action: ActionId, pc: Pc, moving: &mut Moving) -> Fallible {
        let (plan, scope) = (self.plan, self.plan.scope(action));
        self.note(plan.site(pc), |_| EventKind::Terminated { pc: Some(pc) });
        // Out of the frames that lie within the action, to the one that it runs in.
        let (mut frame, mut position) = (moving.frame, pc);
        while let Some(own) = self.world.frame(frame).filter(|own| own.kind != FrameKind::Started) {
            let around = &plan.scopes[own.scope].ops;
            if around.start <= scope.ops.start && scope.ops.end <= around.end {
                break;
            }
            (frame, position) = (own.parent, own.anchor);
        }
        let is_own = scope.ops.contains(&position);
        if !is_own && !self.world.is_occupied(&scope.ops, frame) {
            return Ok(());
        }
        self.swap_out(moving.frame);
        self.cut_off(&scope.ops, frame);
        self.world.terminated |= plan.program.starts.contains(&Start::Action(action));
        if is_own {
            (moving.frame, moving.pc) = (frame, scope.finish);
        }
        self.swap_in(moving.frame);
        if is_own { Ok(()) } else { self.spawn(scope.finish, frame) }
    }

    /// True if that ends the moving token too.
    pub(super) fn terminate_objects(&mut self, objects: &Value, pc: Pc, moving: &mut Moving) -> bool {
        let (plan, program) = (self.plan, self.plan.program);
        self.note(plan.site(pc), |_| EventKind::Terminated { pc: Some(pc) });
        self.swap_out(moving.frame);
        let is_ended = |object: ObjectId| {
            let mut owners = std::iter::successors(Some(object), |&it| program.objects.get(it)?.owner);
            owners.any(|it| objects.items().contains(&Value::Object(it)))
        };
        let mut ends_itself = false;
        for (behaviour, start) in program.starts.iter().enumerate() {
            match *start {
                Start::Machine(machine) if is_ended(program.machines[machine].owner) => self.terminate_machine(machine),
                Start::Action(action) if plan.performers[action].is_some_and(is_ended) => {
                    self.cut_off(&plan.scope(action).ops, NO_FRAME)
                }
                Start::Machine(_) | Start::Action(_) => continue,
            }
            ends_itself |= plan.realm(pc).behaviour == behaviour;
        }
        let behaviours = || program.classes.values().flat_map(|class| &class.behaviours);
        let doomed = (1..=self.world.frames.len() as FrameId).filter(|&id| {
            let started = self.world.frame(id).filter(|frame| frame.kind == FrameKind::Started);
            let this = started.and_then(|frame| behaviours().find(|it| it.1.index() == frame.scope));
            this.is_some_and(|it| matches!(self.value_in(id, it.2), Value::Object(object) if is_ended(*object)))
        });
        self.remove_frames(doomed.collect());
        for item in objects.items() {
            if let Value::Object(object) = item
                && let Some(index) = object.index().checked_sub(program.objects.len())
            {
                self.world.instances[index].alive = false;
            }
        }
        self.world.terminated |= is_ended(Program::ROOT);
        ends_itself |= moving.frame != NO_FRAME && self.world.frame(moving.frame).is_none();
        if ends_itself {
            moving.frame = NO_FRAME;
        }
        self.swap_in(moving.frame);
        ends_itself
    }

    /// Removes the tokens of a machine's actions within a state.
    pub(super) fn cut_off_actions(&mut self, is_doomed: impl Fn(Role) -> bool) {
        let plan = self.plan;
        let is_below = |it: &Frame| {
            it.parent == NO_FRAME && it.kind != FrameKind::Started && is_doomed(plan.realm(it.anchor).role)
        };
        let below = (1..=self.world.frames.len() as FrameId).filter(|&id| self.world.frame(id).is_some_and(is_below));
        self.remove_frames(below.collect());
        self.world.tokens.retain(|token| token.frame != NO_FRAME || !is_doomed(plan.realm(token.pc).role));
    }
}

//! A token's move: operations, up to the next at which it rests.

use pipeline_ir::code::{FaultKind, conform};
use pipeline_ir::*;

use super::assignments::Assignment;
use super::{Fallible, Stepper};
use crate::plan::{Branch, Gate, Op, Pc};
use crate::trace::EventKind;
use crate::world::{DOING, FrameId, NO_FRAME, Time, Token, nanoseconds};

const MOST_TOKENS: usize = 20_000;

pub(super) const MOST_PASSES: u64 = 100_000_000;

/// The token that is moving. It is out of the world's list meanwhile.
pub(super) struct Moving {
    pub(super) pc: Pc,
    pub(super) frame: FrameId,
    due: Time,
}

/// How a move ended for the token that made it.
#[derive(PartialEq, Eq)]
pub(super) enum Ending {
    Rests,
    Gone,
    /// It has ended an entry action, an exit action or an effect.
    Resumes(ActionId),
}

impl Stepper<'_> {
    pub(super) fn spawn(&mut self, pc: Pc, frame: FrameId) -> Fallible {
        if self.world.tokens.len() >= MOST_TOKENS {
            return Err(
                FaultKind::Limit(format!("more than {MOST_TOKENS} steps are under way at once")).at(self.plan.site(pc))
            );
        }
        self.serials += 1;
        self.world.tokens.push(Token { pc, frame, due: 0, serial: self.serials });
        Ok(())
    }

    pub(crate) fn is_token_ready(&mut self, index: usize) -> bool {
        let token = self.world.tokens[index];
        match self.plan.ops[token.pc as usize] {
            Op::Wait { .. } => token.due <= self.world.now,
            Op::Accept(accept) => self.plan.dispatcher(token.pc).is_none() && self.message_for(token, accept).is_some(),
            Op::Arrive(gate) => {
                let gate = &self.plan.gates[gate];
                // Tokens that wait together are mostly neighbours, which spares a search for each.
                let is_ahead =
                    |other: &Token| other.frame == token.frame && (gate.arrivals.start..token.pc).contains(&other.pc);
                !self.world.tokens[..index].last().is_some_and(is_ahead) && self.opens(gate, token)
            }
            Op::When(condition) => {
                self.swap_in(token.frame);
                let holds = self.holds(condition);
                self.swap_out(token.frame);
                // A condition that fails is reported by the move. One that lacks a value may yet get it.
                holds.unwrap_or_else(|fault| !fault.lacks_value())
            }
            _ => true,
        }
    }

    /// Whether the gate lets its tokens through, and this is the one that goes on: that of the first edge.
    fn opens(&self, gate: &Gate, token: Token) -> bool {
        let waiting =
            || self.world.tokens.iter().filter(|it| it.frame == token.frame && gate.arrivals.contains(&it.pc));
        if gate.feeders.is_none() && (token.pc != gate.arrivals.start || waiting().count() < gate.arrivals.len()) {
            return false;
        }
        if waiting().any(|other| other.pc < token.pc) {
            return false;
        }
        let mut has_arrived = vec![false; gate.arrivals.len()];
        waiting().for_each(|other| has_arrived[(other.pc - gate.arrivals.start) as usize] = true);
        gate.arrivals.clone().zip(has_arrived).all(|(arrival, has_arrived)| {
            has_arrived
                || gate.feeders.is_some()
                    && !self.world.positions(token.frame).any(|pc| gate.awaits(self.plan, arrival, pc))
        })
    }

    pub(super) fn move_token(&mut self, index: usize) -> Fallible {
        let token = self.world.tokens[index];
        let message = match self.plan.ops[token.pc as usize] {
            Op::Accept(accept) => self.message_for(token, accept),
            _ => None,
        };
        self.move_token_with(index, message)
    }

    /// `message` is what the token's accept takes.
    pub(super) fn move_token_with(&mut self, index: usize, message: Option<usize>) -> Fallible {
        let token = self.world.tokens.remove(index);
        let mut moving = Moving { pc: token.pc, frame: token.frame, due: 0 };
        self.swap_in(token.frame);
        let ending = self.set_out(&mut moving, message).and_then(|()| self.execute(&mut moving));
        self.swap_out(moving.frame);
        match ending? {
            Ending::Rests => {
                let tokens = &mut self.world.tokens;
                let position = tokens.partition_point(|other| other.serial < token.serial);
                tokens.insert(position, Token { pc: moving.pc, frame: moving.frame, due: moving.due, ..token });
            }
            Ending::Gone => {}
            Ending::Resumes(action) => {
                let waiting = self.world.tasks.iter_mut().filter(|task| task.waits_for == Some(action));
                waiting.for_each(|task| task.waits_for = None);
            }
        }
        Ok(())
    }

    /// Starts a new token, within the present move. True if it has run to the end of its action.
    #[inline]
    pub(super) fn run_from(&mut self, pc: Pc) -> Fallible<bool> {
        let mut moving = Moving { pc, frame: NO_FRAME, due: 0 };
        let lead = std::mem::take(&mut self.lead);
        let ending = self.execute(&mut moving);
        self.lead = lead;
        self.swap_out(moving.frame);
        let ending = ending?;
        if ending == Ending::Rests {
            self.spawn(moving.pc, moving.frame)?;
            self.world.tokens.last_mut().into_iter().for_each(|token| token.due = moving.due);
        }
        Ok(matches!(ending, Ending::Resumes(_)))
    }

    /// Leaves the operation at which the token has rested.
    fn set_out(&mut self, moving: &mut Moving, message: Option<usize>) -> Fallible {
        let (plan, pc) = (self.plan, moving.pc);
        match plan.ops[pc as usize] {
            Op::Arrive(gate) => {
                let gate = &plan.gates[gate];
                let mut is_taken = vec![false; gate.arrivals.len()];
                is_taken[(pc - gate.arrivals.start) as usize] = true;
                self.world.tokens.retain(|it| {
                    let is_here = it.frame == moving.frame && gate.arrivals.contains(&it.pc);
                    !is_here || std::mem::replace(&mut is_taken[(it.pc - gate.arrivals.start) as usize], true)
                });
                moving.pc = gate.arrivals.end - 1;
            }
            Op::Accept(accept) => {
                let payload = message
                    .and_then(|message| self.world.messages.remove(message))
                    .map(|it| it.payload)
                    .unwrap_or_default();
                self.note(plan.site(pc), |this| EventKind::Accepted { pc: Some(pc), payload: this.show(&payload) });
                if let Some(slot) = accept.payload {
                    self.world.values[slot.index()] = payload;
                    self.check_slot(slot, plan.site(pc))?;
                }
            }
            Op::When(condition) => {
                self.holds(condition)?;
                self.note(plan.site(pc), |_| EventKind::Tested { pc });
            }
            Op::Move | Op::Wait { .. } => {}
            _ => return Ok(()),
        }
        moving.pc += 1;
        Ok(())
    }

    fn execute(&mut self, moving: &mut Moving) -> Fallible<Ending> {
        let plan = self.plan;
        let mut passes = 0;
        loop {
            let pc = moving.pc;
            moving.pc += 1;
            match plan.ops[pc as usize] {
                Op::Move if self.lead > 0 && self.world.tokens.is_empty() => {
                    self.lead -= 1;
                    passes = 0;
                }
                Op::Move | Op::Arrive(_) | Op::Accept(_) | Op::Wait { .. } | Op::When(_) => {
                    moving.pc = pc;
                    return Ok(Ending::Rests);
                }
                Op::Assign { slot, ty, many, value } => {
                    let value = self.evaluate(value)?;
                    match (&mut self.world.values[slot.index()], value) {
                        (Value::Integer(old), Value::Integer(new)) if ty == Type::Integer => *old = new,
                        (old, new) if many => {
                            *old = plan.program.slots[slot].admit(new).map_err(|kind| kind.at(plan.site(pc)))?
                        }
                        (old, new) => *old = conform(new, ty, many).map_err(|kind| kind.at(plan.site(pc)))?,
                    }
                    self.note_assignment(pc, slot);
                }
                Op::Jump(target) => {
                    moving.pc = target;
                    passes += 1;
                }
                Op::JumpUnless(condition, target) => {
                    self.note(plan.site(pc), |_| EventKind::Tested { pc });
                    if !self.holds(condition)? {
                        moving.pc = target;
                        passes += 1;
                    }
                }
                Op::Decide(ref branches) => moving.pc = self.decide(pc, branches)?,
                Op::Resume(action) => return Ok(Ending::Resumes(action)),
                _ => {
                    if let Some(ending) = self.execute_rare(pc, moving)? {
                        return Ok(ending);
                    }
                }
            }
            if passes > self.most_passes {
                return Err(FaultKind::Limit(format!("the loop has not ended after {} passes", self.most_passes))
                    .at(plan.site(pc)));
            }
        }
    }

    #[inline(never)]
    fn execute_rare(&mut self, pc: Pc, moving: &mut Moving) -> Fallible<Option<Ending>> {
        let (plan, site) = (self.plan, self.plan.site(pc));
        match plan.ops[pc as usize] {
            Op::AssignChecked { slot, value, is_written } => {
                let value = self.evaluate(value)?;
                self.store(slot, value, site)?;
                self.note_assignment(pc, slot);
                self.review_slot(slot, site, is_written)?;
            }
            Op::Extend { slot, more, growth } => self.extend_slot(pc, slot, more, growth)?,
            Op::Shorten { slot, is_queue } => self.shorten_slot(pc, slot, is_queue),
            Op::AssignPath { place, value, appends, is_written } => {
                self.assign_path(pc, place, value, Assignment { root: place.slot, site, appends, is_written })?
            }
            Op::NextItem { variable, items, position, exit } => {
                let values = &mut self.world.values;
                let at = if let Value::Integer(at) = values[position.index()] { at } else { 0 };
                if let Some(item) = values[items.index()].items().get(at as usize).cloned() {
                    (values[variable.index()], values[position.index()]) = (item, Value::Integer(at + 1));
                    self.check_slot(variable, site)?;
                } else {
                    [variable, items, position].iter().for_each(|slot| values[slot.index()] = Value::Null);
                    moving.pc = exit;
                }
            }
            // A node that begins by waiting has no move before that, so its token goes up to the wait at once.
            Op::Spawn(target, 1) if matches!(plan.ops[target as usize], Op::Enter(_)) => {
                let mut spawned = Moving { pc: target, frame: moving.frame, due: 0 };
                while let Op::Enter(scope) = plan.ops[spawned.pc as usize] {
                    self.enter(scope, &mut spawned)?;
                    spawned.pc += 1;
                }
                self.swap_out(spawned.frame);
                self.swap_in(moving.frame);
                self.spawn(spawned.pc, spawned.frame)?;
            }
            Op::Spawn(target, count) => (0..count).try_for_each(|_| self.spawn(target, moving.frame))?,
            Op::Retire(scope) if self.world.is_occupied(&plan.scopes[scope].ops, moving.frame) => {
                return Ok(Some(Ending::Gone));
            }
            Op::Retire(scope) => moving.pc = plan.scopes[scope].finish,
            Op::Enter(scope) => self.enter(scope, moving)?,
            Op::Leave(scope) => self.leave(scope, moving),
            Op::Call(call) => self.call(call, pc, moving)?,
            Op::Return => return Ok((!self.give_back(moving)).then_some(Ending::Gone)),
            Op::Start(object, behaviour) => {
                let objects = self.evaluate(object)?;
                self.start_behaviour(&objects, behaviour, site)?;
            }
            Op::Terminate(action) => self.terminate(action, pc, moving)?,
            Op::TerminateObject(object) => {
                let objects = self.evaluate(object)?;
                return Ok(self.terminate_objects(&objects, pc, moving).then_some(Ending::Gone));
            }
            Op::Send { payload, via, to } => {
                let (payload, to) = (self.evaluate(payload)?, to.map(|to| self.evaluate(to)).transpose()?);
                self.send(pc, payload, via, to)?;
            }
            Op::Arm { time, relative } => {
                let time = nanoseconds(&self.evaluate(time)?).map_err(|kind| kind.at(site))?;
                moving.due = if relative { self.world.now + time } else { time };
                self.note(site, |_| EventKind::Tested { pc });
            }
            Op::Assert(condition) => self.assert(site, condition)?,
            Op::Completed(state) => {
                self.world.flags[state.index()] &= !DOING;
                self.complete_if_finished(state);
                return Ok(Some(Ending::Gone));
            }
            _ => return Ok(Some(Ending::Gone)),
        }
        Ok(None)
    }

    /// Only the first guard is the run's own: a later one that cannot be evaluated is just not true.
    #[inline]
    fn decide(&mut self, pc: Pc, branches: &[Branch]) -> Fallible<Pc> {
        let site = self.plan.site(pc);
        self.note(site, |_| EventKind::Tested { pc });
        let mut open = Vec::new();
        for branch in branches {
            let Some(guard) = branch.guard else { continue };
            match self.holds(guard) {
                Ok(true) if branch.weight.is_none() && self.takes_first() => return Ok(branch.target),
                Ok(true) => open.push(branch),
                Err(fault) if open.is_empty() || fault.is_limit() => return Err(fault),
                Ok(false) | Err(_) => {}
            }
        }
        let is_only_default = open.is_empty();
        open.extend(
            branches.iter().filter(|branch| branch.guard.is_none() && (is_only_default || branch.weight.is_some())),
        );
        if open.is_empty() {
            return Err(FaultKind::invalid("no guard of the decision holds").at(site));
        }
        Ok(open[self.choose_branch(site, open.len(), |index| (open[index].site, open[index].weight))?].target)
    }
}

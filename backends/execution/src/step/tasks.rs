//! A task's move: the steps of a transition, up to the second that runs an action.

use pipeline_ir::code::FaultKind;
use pipeline_ir::*;

use super::{Fallible, Stepper};
use crate::plan::{Hold, MachineStep, Role};
use crate::trace::EventKind;
use crate::world::{ACTIVE, DOING, EMPTYING, EXITING, LEAVING, Status, Task, Timer, nanoseconds};

const MOST_SEGMENTS: u32 = 1_000_000;

/// A task while it moves. It is out of the world's list meanwhile.
struct Running {
    task: Task,
    /// Where it goes back in the list. The tasks that it starts go there too, which keeps them in textual order.
    position: usize,
    has_acted: bool,
    has_entered: bool,
    /// The exit and the effect of a transition into a join are one move.
    is_unbroken: bool,
}

enum Flow {
    Next,
    /// The step has set where to go on.
    Stay,
    /// The move ends before this step.
    Pause,
    End,
}

impl Stepper<'_> {
    pub(crate) fn machine_of(&self, task: &Task) -> MachineId {
        self.plan.program.states[self.plan.step_homes[task.step as usize]].machine
    }

    pub(crate) fn is_task_ready(&self, index: usize) -> bool {
        let (plan, task) = (self.plan, &self.world.tasks[index]);
        match plan.steps[task.step as usize] {
            _ if task.waits_for.is_some() => false,
            MachineStep::Exit(state) | MachineStep::Empty(state) => {
                let innermost = self.innermost(state);
                !self.world.has(innermost, EMPTYING) || self.world.active_in(plan, innermost).next().is_none()
            }
            // A transition does not leave a state in which another is half done.
            MachineStep::Check(transition) => plan.transitions[transition].leaves.is_none_or(|leaves| {
                self.world.tasks.iter().all(|other| match plan.steps[other.step as usize] {
                    MachineStep::Check(_) => true,
                    MachineStep::Descend(state, _) if plan.states[state].hold != Hold::Nothing => true,
                    _ => !plan.is_within(plan.step_homes[other.step as usize], leaves),
                })
            }),
            _ => true,
        }
    }

    /// The deepest active state below `state` that no parallel state lies above.
    #[inline]
    fn innermost(&self, mut state: StateId) -> StateId {
        while let Some(substate) = self.world.current[state.index()] {
            state = substate;
        }
        state
    }

    pub(super) fn move_task(&mut self, index: usize) -> Fallible {
        let task = self.world.tasks.remove(index);
        self.run_task(task, index)
    }

    #[inline]
    pub(super) fn run_task(&mut self, task: Task, position: usize) -> Fallible {
        let (plan, machine) = (self.plan, self.machine_of(&task));
        let mut running = Running { task, position, has_acted: false, has_entered: false, is_unbroken: false };
        if let Some(&MachineStep::Check(transition)) = plan.steps.get((running.task.step as usize).wrapping_sub(1)) {
            running.is_unbroken = self.ends_at_join(transition);
        }
        for _ in 0..MOST_SEGMENTS {
            match self.take_step(&mut running, machine)? {
                Flow::Next => running.task.step += 1,
                Flow::Stay => {}
                Flow::Pause => return self.put_back(running),
                Flow::End => {
                    if self.world.statuses[machine.index()] == Status::Starting
                        && !self.world.tasks.iter().any(|it| self.machine_of(it) == machine)
                    {
                        self.world.statuses[machine.index()] = Status::Running;
                    }
                    return Ok(());
                }
            }
            if running.task.waits_for.is_some() {
                return self.put_back(running);
            }
        }
        let site = plan.program.states[plan.step_homes[running.task.step as usize]].site;
        Err(FaultKind::Limit("a transition passes through pseudostates without end".to_owned()).at(site))
    }

    fn ends_at_join(&self, transition: TransitionId) -> bool {
        self.plan.program.states[self.plan.program.transitions[transition].target].kind == StateKind::Join
    }

    fn put_back(&mut self, running: Running) -> Fallible {
        if self.world.statuses[self.machine_of(&running.task).index()] != Status::Terminated {
            self.world.tasks.insert(running.position.min(self.world.tasks.len()), running.task);
        }
        Ok(())
    }

    fn start_task(&mut self, running: &mut Running, step: u32) {
        running.position = running.position.min(self.world.tasks.len());
        self.world.tasks.insert(running.position, Task { step, ..Task::default() });
        running.position += 1;
    }

    /// Whether the move must end before another action.
    #[inline]
    fn must_pause(&self, running: &Running) -> bool {
        running.has_acted && !running.is_unbroken && self.lead == 0
    }

    #[inline]
    fn act(&mut self, running: &mut Running, action: ActionId) -> Fallible {
        running.has_acted = true;
        if !self.run_from(self.plan.scope(action).ops.start)? {
            running.task.waits_for = Some(action);
        }
        Ok(())
    }

    #[inline]
    fn take_step(&mut self, running: &mut Running, machine: MachineId) -> Fallible<Flow> {
        let (plan, states) = (self.plan, &self.plan.program.states);
        match plan.steps[running.task.step as usize] {
            MachineStep::Cut(state) => self.cut(state, running),
            MachineStep::Exit(state) => return self.exit(state, true, running),
            MachineStep::Effect(_) if self.must_pause(running) => return Ok(Flow::Pause),
            MachineStep::Effect(action) => self.act(running, action)?,
            MachineStep::Activate(state, skipped) if self.world.has(state, ACTIVE) => running.task.step += skipped,
            MachineStep::Activate(state, _) if states[state].entry.is_some() && self.must_pause(running) => {
                return Ok(Flow::Pause);
            }
            MachineStep::Activate(state, _) => self.activate(state, running)?,
            MachineStep::Settle(state) => self.settle(state, running)?,
            MachineStep::Descend(state, _) if states[state].children.is_empty() => {}
            MachineStep::End => return Ok(Flow::End),
            step => return self.take_rare_step(step, running, machine),
        }
        Ok(Flow::Next)
    }

    #[inline(never)]
    fn take_rare_step(&mut self, step: MachineStep, running: &mut Running, machine: MachineId) -> Fallible<Flow> {
        let (plan, program) = (self.plan, self.plan.program);
        match step {
            MachineStep::Check(transition) if !self.is_still_enabled(transition)? => return Ok(Flow::End),
            MachineStep::Check(transition) => {
                running.is_unbroken = self.ends_at_join(transition);
                self.note(program.transitions[transition].site, |_| EventKind::Fired(transition));
            }
            MachineStep::Empty(state) => return self.exit(state, false, running),
            MachineStep::Spawn(step) => self.start_task(running, step),
            MachineStep::Descend(state, deeply) => return self.descend(state, deeply.then_some(1), running),
            MachineStep::Follow(state) => return self.follow(state, running),
            MachineStep::Fork(fork) => {
                for &branch in &plan.states[fork].outgoing {
                    if plan.transitions[branch].guard.map_or(Ok(true), |guard| self.holds(guard))? {
                        self.start_task(running, plan.transitions[branch].steps);
                    }
                }
            }
            MachineStep::Arrive(transition) => {
                let (join, incoming) = (
                    program.transitions[transition].target,
                    &plan.states[program.transitions[transition].target].incoming,
                );
                self.world.marked.push(transition);
                if incoming.iter().all(|&other| other == transition || self.is_at_join(other)) {
                    self.world.marked.retain(|other| !incoming.contains(other));
                    running.is_unbroken = false;
                    return self.follow(join, running);
                }
            }
            MachineStep::KeepSeen(transition) => self.world.marked.push(transition),
            MachineStep::Terminate(_) => {
                self.note(program.states[program.machines[machine].root].site, |_| EventKind::Terminated { pc: None });
                self.terminate_machine(machine);
            }
            MachineStep::Complete(_) => self.stop_machine(machine, Status::Completed),
            _ => {}
        }
        Ok(Flow::Next)
    }

    #[inline]
    fn cut(&mut self, state: StateId, running: &mut Running) {
        let plan = self.plan;
        if !self.world.has(state, ACTIVE) {
            return;
        }
        let mut has_actions = self.mark_leaving(state);
        let is_inside = |inner: StateId| plan.is_within(inner, state);
        self.world.timers.retain(|timer| !is_inside(timer.source));
        self.world.completions.retain(|&completed| !is_inside(completed));
        if !self.world.marked.is_empty() {
            self.world.marked.retain(|&it| !plan.program.transitions[it].source.is_some_and(is_inside));
        }
        if !self.world.tasks.is_empty() {
            let is_doomed = |task: &Task| is_inside(plan.step_homes[task.step as usize]);
            has_actions |= self.world.tasks.iter().any(is_doomed);
            running.position -= self.world.tasks.iter().take(running.position).filter(|task| is_doomed(task)).count();
            self.world.tasks.retain(|task| !is_doomed(task));
        }
        if has_actions {
            self.cut_off_actions(|role| matches!(role, Role::Do(inner) | Role::Atomic(inner) if is_inside(inner)));
        }
    }

    /// Tells whether a do action was running.
    fn mark_leaving(&mut self, state: StateId) -> bool {
        let mut was_doing = self.world.has(state, DOING);
        self.world.flags[state.index()] = self.world.flags[state.index()] & !(DOING | EMPTYING) | LEAVING;
        if let Some(substate) = self.world.current[state.index()] {
            was_doing |= self.mark_leaving(substate);
        } else if self.plan.program.states[state].kind == StateKind::Parallel {
            for &region in &self.plan.states[state].substates {
                was_doing |= self.world.has(region, ACTIVE) && self.mark_leaving(region);
            }
        }
        was_doing
    }

    /// One stage of leaving: the innermost state's exit action, or its end, or tasks for its regions.
    #[inline]
    fn exit(&mut self, outermost: StateId, itself: bool, running: &mut Running) -> Fallible<Flow> {
        if !self.world.has(outermost, ACTIVE) {
            return Ok(Flow::Next);
        }
        let (plan, id) = (self.plan, self.innermost(outermost));
        let state = &plan.program.states[id];
        if state.kind == StateKind::Parallel && self.exit_regions(id, running) {
            return Ok(Flow::Pause);
        }
        if id == outermost && !itself {
            self.world.flags[id.index()] &= !EMPTYING;
            return Ok(Flow::Next);
        }
        if let Some(action) = state.exit.filter(|_| !self.world.has(id, EXITING)) {
            if self.must_pause(running) {
                return Ok(Flow::Pause);
            }
            self.world.flags[id.index()] |= EXITING;
            self.act(running, action)?;
            return Ok(Flow::Stay);
        }
        self.note(state.site, |_| EventKind::Exited(id));
        self.world.flags[id.index()] = 0;
        if let Some(parent) = state.parent {
            self.world.current[parent.index()] = None;
            if plan.states[parent].remembers && state.kind.is_proper() {
                self.world.history.retain(|record| record.0 != parent);
                self.world.history.push((parent, if plan.states[id].is_region { parent } else { id }));
            }
        }
        Ok(if id == outermost { Flow::Next } else { Flow::Stay })
    }

    /// True while regions remain to be waited for. One in which no exit action will run is left at once.
    fn exit_regions(&mut self, parallel: StateId, running: &mut Running) -> bool {
        let plan = self.plan;
        if !self.world.has(parallel, EMPTYING) {
            self.world.flags[parallel.index()] |= EMPTYING;
            for &region in &plan.states[parallel].substates {
                if self.world.has(region, ACTIVE) && self.has_exit_action(region) {
                    self.start_task(running, plan.states[region].exit);
                } else {
                    while let Ok(Flow::Stay) = self.exit(region, true, running) {}
                }
            }
        }
        self.world.active_in(plan, parallel).next().is_some()
    }

    fn has_exit_action(&self, state: StateId) -> bool {
        self.plan.program.states[state].exit.is_some()
            || self.world.active_in(self.plan, state).any(|it| self.has_exit_action(it))
    }

    #[inline]
    fn activate(&mut self, id: StateId, running: &mut Running) -> Fallible {
        let (state, compiled) = (&self.plan.program.states[id], &self.plan.states[id]);
        self.note(state.site, |_| EventKind::Entered(id));
        self.world.flags[id.index()] = ACTIVE;
        if let Some(parent) = state.parent {
            if self.plan.states[parent].remembers {
                self.world.history.retain(|record| record.0 != parent);
            }
            if !compiled.is_region {
                self.world.current[parent.index()] = Some(id);
                running.has_entered = true;
                if self.keeps_visits && state.kind.is_proper() {
                    self.world.visits.push(id);
                }
            }
        }
        if let Some(pc) = compiled.begin {
            self.run_from(pc)?;
        }
        state.entry.map_or(Ok(()), |action| self.act(running, action))
    }

    #[inline]
    fn settle(&mut self, id: StateId, running: &mut Running) -> Fallible {
        let (plan, state) = (self.plan, &self.plan.program.states[id]);
        for &transition in &plan.states[id].timed {
            let due = match plan.transitions[transition].delay {
                Some(delay) => self.world.now + delay,
                None => {
                    let (declared, time) =
                        (&plan.program.transitions[transition], plan.transitions[transition].trigger);
                    let time = nanoseconds(&time.map_or(Ok(Value::Null), |it| self.evaluate(it))?)
                        .map_err(|it| it.at(declared.site))?;
                    if matches!(declared.trigger, Some(Trigger::At(_))) { time } else { self.world.now + time }
                }
            };
            self.world.timers.push(Timer { transition, source: id, due });
        }
        if let Some(action) = state.during {
            self.world.flags[id.index()] |= DOING;
            running.has_acted = true;
            self.run_from(plan.scope(action).ops.start)?;
        } else if plan.states[id].awaits_completion {
            self.complete_if_finished(id);
        } else if let Some(parent) = state.parent.filter(|_| state.kind == StateKind::Done) {
            self.complete_if_finished(parent);
        }
        Ok(())
    }

    /// Whether a composite state has reached its `done`, or all its regions have.
    fn has_reached_done(&self, state: StateId) -> bool {
        let (states, substates) = (&self.plan.program.states, &self.plan.states[state].substates);
        match self.world.current[state.index()] {
            Some(substate) => states[substate].kind == StateKind::Done,
            None => {
                states[state].kind == StateKind::Parallel
                    && !substates.is_empty()
                    && substates.iter().all(|&it| self.has_reached_done(it))
            }
        }
    }

    pub(super) fn complete_if_finished(&mut self, id: StateId) {
        let (state, compiled) = (&self.plan.program.states[id], &self.plan.states[id]);
        let has_reached_done = self.has_reached_done(id);
        let Some(parent) = state.parent else {
            if has_reached_done
                && !self.world.has(id, LEAVING)
                && !self.world.tasks.iter().any(|task| task.step == compiled.exit)
            {
                self.world.tasks.push(Task { step: compiled.exit, ..Task::default() });
            }
            return;
        };
        let is_leaf = compiled.substates.is_empty() && compiled.initial.is_empty();
        if compiled.awaits_completion
            && !self.world.has(id, DOING)
            && (is_leaf || has_reached_done)
            && !self.world.completions.contains(&id)
        {
            self.world.completions.push(id);
        }
        if compiled.is_region && has_reached_done {
            self.complete_if_finished(parent);
        }
    }

    /// `restoring` says which of a substate's ways of being entered is meant, if a history is.
    fn descend(&mut self, id: StateId, restoring: Option<usize>, running: &mut Running) -> Fallible<Flow> {
        let (plan, compiled) = (self.plan, &self.plan.states[id]);
        let is_parallel = plan.program.states[id].kind == StateKind::Parallel;
        let is_own_move =
            (running.has_acted || running.has_entered) && (!is_parallel || compiled.hold != Hold::Nothing);
        if is_own_move && self.lead == 0 {
            return Ok(Flow::Pause);
        }
        if is_parallel {
            compiled
                .substates
                .iter()
                .for_each(|&region| self.start_task(running, plan.states[region].enter[restoring.unwrap_or(0)]));
            return Ok(Flow::Next);
        }
        let record = self.world.history.iter().find(|record| record.0 == id);
        if let Some((&(_, substate), way)) = record.zip(restoring) {
            running.task.step = plan.states[substate].enter[way % 2];
            return Ok(Flow::Stay);
        }
        if compiled.initial.is_empty() {
            return Ok(Flow::Next);
        }
        let site = plan.program.states[id].site;
        running.task.route = self
            .draw_branch(id, &compiled.initial)?
            .ok_or_else(|| FaultKind::invalid("no initial transition is enabled").at(site))?;
        Ok(self.take_route(running))
    }

    fn take_route(&mut self, running: &mut Running) -> Flow {
        let Some(transition) = running.task.route.pop() else { return Flow::End };
        if self.plan.program.transitions[transition].source.is_some() {
            self.note(self.plan.program.transitions[transition].site, |_| EventKind::Fired(transition));
        }
        running.task.step = self.plan.transitions[transition].steps;
        Flow::Stay
    }

    fn follow(&mut self, id: StateId, running: &mut Running) -> Fallible<Flow> {
        let (plan, state) = (self.plan, &self.plan.program.states[id]);
        let outgoing = &plan.states[id].outgoing;
        match (state.kind, state.parent) {
            _ if !running.task.route.is_empty() => return Ok(self.take_route(running)),
            (StateKind::Serial | StateKind::Parallel, _) => return self.descend(id, Some(2), running),
            (StateKind::ShallowHistory | StateKind::DeepHistory, Some(owner)) => {
                if self.world.history.iter().any(|record| record.0 == owner) {
                    return self.descend(
                        owner,
                        Some(if state.kind == StateKind::DeepHistory { 1 } else { 2 }),
                        running,
                    );
                }
                if outgoing.is_empty() {
                    let to_itself = |&it: &TransitionId| plan.program.transitions[it].target == id;
                    if plan.states[owner].initial.iter().any(to_itself) {
                        return Err(
                            FaultKind::invalid("the history has no record and no transition out").at(state.site)
                        );
                    }
                    return self.descend(owner, None, running);
                }
            }
            _ => {}
        }
        let no_way = || {
            FaultKind::invalid(format_args!("no transition out of `{}` is enabled", plan.sources.name(state.site)))
                .at(state.site)
        };
        running.task.route = self.draw_branch(id, outgoing)?.ok_or_else(no_way)?;
        Ok(self.take_route(running))
    }

    pub(super) fn terminate_machine(&mut self, machine: MachineId) {
        let states = &self.plan.program.states;
        let root = self.plan.program.machines[machine].root;
        self.cut(
            root,
            &mut Running {
                task: Task::default(),
                position: 0,
                has_acted: false,
                has_entered: false,
                is_unbroken: false,
            },
        );
        for (id, _) in states.iter().filter(|it| it.1.machine == machine) {
            (self.world.flags[id.index()], self.world.current[id.index()]) = (0, None);
        }
        self.stop_machine(machine, Status::Terminated);
    }

    fn stop_machine(&mut self, machine: MachineId, status: Status) {
        let (plan, owner) = (self.plan, self.plan.program.machines[machine].owner);
        self.world.statuses[machine.index()] = status;
        self.world.history.retain(|record| plan.program.states[record.0].machine != machine);
        self.world.tasks.retain(|task| plan.program.states[plan.step_homes[task.step as usize]].machine != machine);
        self.world
            .messages
            .iter_mut()
            .filter(|it| it.to == owner)
            .for_each(|it| it.audience &= !plan.routes.bits[machine]);
        self.world.messages.retain(|message| message.audience != 0);
    }
}

//! States and transitions.

use pipeline_ir::*;
use pipeline_model::ElementId;
use pipeline_syntax::{ExprKind, Kind, RelationKind, Role, Slot as Operand};

use crate::context::{InstanceId, InstanceKind, Lowerable, Lowering, Member, refusal};
use crate::names::Meaning;

impl Lowering<'_, '_> {
    pub(crate) fn define_state(&mut self, instance: InstanceId, state: StateId) -> Lowerable {
        self.program.states[state].begin = self.define_values(instance)?.0;
        let (element, first) = (self.instances[instance].element, self.program.transitions.len());
        for feature in self.instances[instance].features.clone() {
            let action = self.action_of(instance, feature).filter(|&action| !self.does_nothing(action));
            let own = &mut self.program.states[state];
            match self.model.declaration(feature).role {
                Role::Entry => own.entry = action,
                Role::Do => own.during = action,
                Role::Exit => own.exit = action,
                _ if self.model.kind(feature).is_any(&[Kind::TransitionUsage, Kind::Succession]) => {
                    let transition = self.transition(instance, state, feature);
                    self.report(transition)
                        .into_iter()
                        .for_each(|transition| _ = self.program.transitions.push(transition));
                }
                _ => self.define_completion_flag(instance, state, feature)?,
            }
        }
        for first in self.initial_nodes(instance) {
            let Some(path) = self.model.syntax(first).related(RelationKind::Target).next() else { continue };
            let chain = self.chain(first.file, path)?;
            if let Some(target) = self.vertex(instance, first, &chain)? {
                let site = self.head_site(first, instance);
                self.program.transitions.push(Transition {
                    site,
                    owner: state,
                    source: None,
                    target,
                    trigger: None,
                    guard: None,
                    effect: None,
                    weight: None,
                });
            }
        }
        self.check_transition_weights(first)?;
        let own = &self.program.states[state];
        let has_initial = self.program.transitions.values().skip(first).any(|it| it.source.is_none());
        let substate = own.children.iter().find(|&&it| self.program.states[it].kind.is_proper());
        if let Some(&substate) = substate.filter(|_| {
            own.parent.is_none()
                && own.kind == StateKind::Serial
                && !has_initial
                && self.diagnostics.iter().all(|it| !it.is_error())
        }) {
            let help = format!("write `entry; then {};`", self.sources.name(self.program.states[substate].site));
            return Err(self.refuse(element, format!("{} has no initial state", self.describe(element)), &help));
        }
        Ok(())
    }

    fn does_nothing(&self, action: ActionId) -> bool {
        let action = &self.program.actions[action];
        !self.keeps_empty_actions
            && action.begin.is_empty()
            && action.end.is_empty()
            && action.body == Body::Sequence(Vec::new())
    }

    /// Transitions are alternatives if they have one source and wait for the same kind of thing.
    fn check_transition_weights(&self, first: usize) -> Lowerable {
        let transitions: Vec<_> = self.program.transitions.values().skip(first).collect();
        if transitions.iter().all(|it| it.weight.is_none()) {
            return Ok(());
        }
        let same_trigger = |a: &Option<Trigger>, b: &Option<Trigger>| match (a, b) {
            (Some(Trigger::Signal { ty, via, .. }), Some(Trigger::Signal { ty: other, via: port, .. })) => {
                (ty, via) == (other, port)
            }
            (Some(Trigger::After(a) | Trigger::At(a)), Some(Trigger::After(b) | Trigger::At(b))) => {
                a.as_constant() == b.as_constant()
            }
            _ => a.as_ref().map(std::mem::discriminant) == b.as_ref().map(std::mem::discriminant),
        };
        let group = |it: &Transition| {
            transitions.iter().position(|other| other.source == it.source && same_trigger(&other.trigger, &it.trigger))
        };
        self.check_weights(
            transitions.iter().map(|it| (group(it).unwrap_or(0) as u32, it.site, it.weight.as_ref())).collect(),
        )
    }

    fn define_completion_flag(&mut self, instance: InstanceId, state: StateId, feature: ElementId) -> Lowerable {
        let Some(valuation) = self.valuation(feature) else { return Ok(()) };
        if self.is_standard(feature, "isRunToCompletion") {
            let Some(Value::Boolean(holds)) = self.constant_value(feature, 0) else {
                return Err(self.refuse(feature, "`isRunToCompletion` must be `true` or `false`", ""));
            };
            self.program.states[state].runs_to_completion = holds;
        } else if self.is_standard(feature, "runToCompletionScope") {
            let scope = match &valuation.expr.kind {
                ExprKind::Reference(path) => {
                    let meaning = self.resolve(Some(instance), valuation.written.file, path)?;
                    self.state_meant(&meaning).filter(|&scope| self.program.ancestors(state).any(|it| it == scope))
                }
                _ => None,
            };
            let scope = scope.ok_or_else(|| {
                self.refuse(feature, "`runToCompletionScope` must be `self` or a state around it", "")
            })?;
            self.program.states[state].completion_scope = Some(scope);
        }
        Ok(())
    }

    pub(crate) fn state_meant(&self, meaning: &Meaning) -> Option<StateId> {
        let Meaning::Instances(instances) = meaning else { return None };
        if let InstanceKind::State(state) = self.instances[*instances.first()?].kind { Some(state) } else { None }
    }

    /// None for the start of a state: its `start`, or its entry action.
    fn vertex(&mut self, instance: InstanceId, edge: ElementId, chain: &[ElementId]) -> Lowerable<Option<StateId>> {
        let (at, last) = (self.mention(Some(instance), self.head(edge)), chain[chain.len() - 1]);
        let is_inherited = self.model.is_library(last);
        if matches!(self.role(last), Role::Entry | Role::Do)
            || is_inherited && matches!(self.name(last), "start" | "entryAction")
        {
            return Ok(None);
        }
        let is_done = is_inherited && self.name(last) == "done";
        let meaning = match &chain[..chain.len() - usize::from(is_done)] {
            [] => Ok(Meaning::Instances(vec![instance])),
            chain => self.resolve_chain(at, chain),
        };
        let own_machine =
            self.state_meant(&Meaning::Instances(vec![instance])).map(|it| self.program.states[it].machine);
        let state = meaning
            .ok()
            .and_then(|it| self.state_meant(&it))
            .filter(|&it| Some(self.program.states[it].machine) == own_machine);
        let state = state
            .ok_or_else(|| self.refuse(edge, format!("{} is not a state of this machine", self.describe(last)), ""))?;
        if !is_done {
            return Ok(Some(state));
        }
        let known = self.program.states[state]
            .children
            .iter()
            .copied()
            .find(|&it| self.program.states[it].kind == StateKind::Done);
        Ok(Some(known.unwrap_or_else(|| {
            let State { site, machine, .. } = self.program.states[state];
            let site = self.sources.add(self.head(edge), "done", Some(site));
            let done = self.program.states.push(State::new(site, StateKind::Done, machine, Some(state)));
            self.program.states[state].children.push(done);
            done
        })))
    }

    fn transition(&mut self, instance: InstanceId, owner: StateId, element: ElementId) -> Lowerable<Transition> {
        let [from, to] = self.ends_of(element)?;
        let (source, target) = (self.vertex(instance, element, &from)?, self.vertex(instance, element, &to)?);
        let target = target.ok_or_else(|| {
            self.refuse(element, "a transition cannot lead to the start of a state", "lead it to the state itself")
        })?;
        let (scope, site) = match self.instances[instance].members.get(&element) {
            Some(Member::Instances(own, _)) => (own[0], self.instances[own[0]].site),
            _ => (instance, self.head_site(element, instance)),
        };
        let in_role = |role| {
            self.instances[scope].features.iter().copied().rfind(|&it| scope != instance && self.role(it) == role)
        };
        let (trigger, effect) = (in_role(Role::Trigger), in_role(Role::Effect));
        let mut effect =
            effect.and_then(|effect| self.action_of(scope, effect)).filter(|&action| !self.does_nothing(action));
        let is_from_state = source.is_some_and(|source| self.program.states[source].kind.is_proper());
        if let Some(trigger) = trigger.filter(|_| !is_from_state) {
            return Err(self.refuse(
                trigger,
                "only a transition out of a state can wait for a trigger",
                "add a state to wait in",
            ));
        }
        let trigger = match trigger.map(|it| self.trigger(scope, it)).transpose()? {
            Some((trigger, part)) => {
                let own = self.program.machines[self.program.states[owner].machine].owner;
                let via = if let Trigger::Signal { via, .. } = trigger { via } else { None };
                if via.or(part).is_some_and(|it| self.program.part_of(it) != own) {
                    return Err(refusal(
                        self.sources.span(site),
                        "a machine accepts only what arrives at its own part",
                        "bind that port to one of this part",
                    ));
                }
                Some(trigger)
            }
            None => None,
        };
        if let Some(kept) = trigger.as_ref().and_then(|trigger| self.keep_payload(trigger, site)) {
            let rest = effect.map(|effect| Statement { site, kind: StatementKind::Perform(effect) });
            effect = Some(
                self.program.actions.push(Action::new(site, Body::Sequence([kept].into_iter().chain(rest).collect()))),
            );
        }
        let guard = self
            .operand(element, Operand::Guard)
            .map(|guard| self.expression(Some(scope), element.file, guard))
            .transpose()?;
        // `first a.start then a.b` is an initial transition of `a`.
        let owner = match &from[..] {
            [inner @ .., _] if source.is_none() && !inner.is_empty() => {
                self.vertex(instance, element, inner)?.unwrap_or(owner)
            }
            _ => owner,
        };
        Ok(Transition { site, owner, source, target, trigger, guard, effect, weight: self.weight(scope, element)? })
    }
}

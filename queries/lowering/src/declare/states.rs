//! The instances of a state, and of its substates, transitions and actions.

use pipeline_ir::*;
use pipeline_model::ElementId;
use pipeline_syntax::{Flags, Kind, Role};

use crate::context::{InstanceId, InstanceKind, Lowerable, Lowering, Member, Style};

impl Lowering<'_, '_> {
    pub(super) fn declare_state(
        &mut self,
        element: ElementId,
        parent: Option<InstanceId>,
        machine: MachineId,
        outer: Option<StateId>,
    ) -> Lowerable<InstanceId> {
        self.refuse_variation(element)?;
        self.refuse_bound_behaviour(element)?;
        if self.scopes(parent).any(|it| self.instances[it].element == element) {
            return Err(self.refuse(element, format!("{} contains itself without end", self.describe(element)), ""));
        }
        if outer.is_some() && self.multiplicity(element)?.is_some_and(|it| it.lower > 1) {
            return Err(self.refuse(
                element,
                format!("{} is repeated", self.describe(element)),
                "declare each as a state of its own",
            ));
        }
        let site = self.named_site(element, parent.map(|it| self.instances[it].site));
        let kind = self.state_kind(element);
        let state = self.program.states.push(State::new(site, kind, machine, outer));
        outer.into_iter().for_each(|outer| self.program.states[outer].children.push(state));
        let instance = self.add_instance(element, InstanceKind::State(state), parent, site)?;
        if parent.is_none() {
            self.object(instance);
        }
        let features = self.instances[instance].features.clone();
        let is_data = |&it: &ElementId| {
            !["isRunToCompletion", "runToCompletionScope"].iter().any(|name| self.is_standard(it, name))
        };
        self.declare_all_data(
            instance,
            &features.iter().copied().filter(is_data).collect::<Vec<_>>(),
            outer.is_none(),
        )?;
        for &feature in &features {
            let (kind, role) = (self.model.kind(feature), self.role(feature));
            let member = if matches!(role, Role::Entry | Role::Do | Role::Exit) {
                // A state's own action replaces the one that it inherits.
                if features.iter().rfind(|&&it| self.role(it) == role) != Some(&feature) {
                    continue;
                }
                self.declare_block(feature, instance)?
            } else if kind.is(Kind::TransitionUsage) {
                self.declare_transition(feature, instance)?
            } else if self.is_step(feature)
                && self.is_concrete(feature)
                && kind.is_any(&[Kind::StateUsage, Kind::ControlNode, Kind::TerminateActionUsage])
            {
                self.declare_state(feature, Some(instance), machine, Some(state))?
            } else {
                continue;
            };
            self.add_performance(instance, feature, member);
        }
        Ok(instance)
    }

    fn declare_block(&mut self, action: ElementId, parent: InstanceId) -> Lowerable<InstanceId> {
        if self.own_multiplicity(action)?.is_some_and(|it| (it.lower, it.upper) != (1, Some(1))) {
            let message =
                format!("{} is repeated, but a state or a transition performs it once", self.describe(action));
            return Err(self.refuse(action, message, "repeat a step inside it"));
        }
        self.declare_action(action, Some(parent), Style::Block)
    }

    fn declare_transition(&mut self, element: ElementId, parent: InstanceId) -> Lowerable<InstanceId> {
        let site = self.head_site(element, parent);
        let instance = self.add_instance(element, InstanceKind::Transition, Some(parent), site)?;
        for feature in self.instances[instance].features.clone() {
            match self.role(feature) {
                Role::Trigger => {
                    self.instances[instance].members.insert(feature, Member::Instances(vec![instance], None));
                    for payload in
                        self.model.members_in_role(feature, Role::Payload).filter(|&it| self.model.name(it).is_some())
                    {
                        let slot = self.add_slot(payload, Some(instance));
                        self.add_member(instance, payload, Member::Slot(slot));
                    }
                }
                Role::Effect => {
                    let effect = self.declare_block(feature, instance)?;
                    self.add_performance(instance, feature, effect);
                }
                _ => {}
            }
        }
        Ok(instance)
    }

    fn state_kind(&self, element: ElementId) -> StateKind {
        const PSEUDOSTATES: [(Role, &str, StateKind); 4] = [
            (Role::Choice, "StateMachines::ChoiceMetadata", StateKind::Choice),
            (Role::Junction, "StateMachines::JunctionMetadata", StateKind::Junction),
            (Role::ShallowHistory, "StateMachines::ShallowHistoryMetadata", StateKind::ShallowHistory),
            (Role::DeepHistory, "StateMachines::DeepHistoryMetadata", StateKind::DeepHistory),
        ];
        let is_marked =
            |metadata| self.model.standard(metadata).is_some_and(|it| self.model.annotation(element, it).is_some());
        match self.model.kind(element) {
            Kind::ForkNode => StateKind::Fork,
            Kind::JoinNode => StateKind::Join,
            Kind::DecisionNode | Kind::MergeNode => StateKind::Choice,
            Kind::TerminateActionUsage => StateKind::Terminate,
            _ => match PSEUDOSTATES.iter().find(|it| self.role(element) == it.0 || is_marked(it.1)) {
                Some(pseudostate) => pseudostate.2,
                None if self.own_generals(element).any(|it| self.flags(it).contains(Flags::PARALLEL)) => {
                    StateKind::Parallel
                }
                None => StateKind::Serial,
            },
        }
    }
}

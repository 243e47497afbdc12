//! The instances of an action and of its steps.

use pipeline_ir::*;
use pipeline_model::ElementId;
use pipeline_syntax::{Flags, Kind, RelationKind, Role};

use crate::context::{Instance, InstanceId, InstanceKind, Lowerable, Lowering, Style};

const MOST_UNROLLED: usize = 500;

impl Lowering<'_, '_> {
    /// Whether an action usage is a step that its owner may perform.
    pub(crate) fn is_step(&self, feature: ElementId) -> bool {
        let kind = self.model.kind(feature);
        kind.is(Kind::ActionUsage)
            && !kind.is_any(&[Kind::Flow, Kind::TransitionUsage])
            && (!kind.is(Kind::Expression) || kind.is(Kind::UseCaseUsage))
            && !self.flags(feature).intersects(Flags::INOUT)
    }

    pub(crate) fn declare_action(
        &mut self,
        element: ElementId,
        parent: Option<InstanceId>,
        mut style: Style,
    ) -> Lowerable<InstanceId> {
        self.refuse_variation(element)?;
        self.refuse_bound_behaviour(element)?;
        if style != Style::Callee && self.closes_recursion(element, parent) {
            style = Style::Caller;
        }
        let site = self.named_site(element, parent.map(|it| self.instances[it].site));
        let action = self.program.actions.push(Action::new(site, Body::Sequence(Vec::new())));
        let instance = self.add_instance(element, InstanceKind::Action(action, style), parent, site)?;
        if parent.is_none() && style == Style::Started {
            self.object(instance);
        }
        if style == Style::Caller {
            let parameters = self.features(element).into_iter().filter(|&it| !self.direction(it).is_empty()).collect();
            self.instances[instance].features = parameters;
        }
        let (first, features) = (self.program.slots.len() as u32, self.instances[instance].features.clone());
        self.declare_all_data(instance, &features, style == Style::Started)?;
        if self.model.kind(element).is(Kind::ForLoopActionUsage) {
            (0..2).for_each(|_| _ = self.add_hidden_slot(element, Some(instance)));
        }
        for feature in features {
            if !self.is_step(feature) || self.is_bare_statement(feature) {
                continue;
            }
            if self.model.kind(feature).is(Kind::StateUsage) {
                return Err(self.refuse(
                    feature,
                    "a state cannot be a step of an action",
                    "exhibit it in the part that performs the action",
                ));
            }
            let style = if matches!(self.role(feature), Role::Body | Role::Else) { Style::Block } else { Style::Node };
            let step = self.declare_action(feature, Some(instance), style)?;
            self.add_performance(instance, feature, step);
        }
        self.program.actions[action].slots = first..self.program.slots.len() as u32;
        Ok(instance)
    }

    /// Whether a step is to call what it performs, rather than have a copy of that.
    ///
    /// A recursion is copied until a usage comes round again, so that names reach into its first level. But an action
    /// that uses itself in many places would be copied for each order of those, so a large entry calls at once.
    fn closes_recursion(&self, element: ElementId, parent: Option<InstanceId>) -> bool {
        let Some(performed) = self.performed(element) else { return false };
        let is_large = self.instances.len() > MOST_UNROLLED;
        if is_large && self.model.owner(element).is_some_and(|owner| self.model.specializes(performed, owner)) {
            return true;
        }
        let mut step = element;
        self.scopes(parent).any(|scope| {
            let Instance { kind, element: around, .. } = self.instances[scope];
            let inner = std::mem::replace(&mut step, around);
            let is_copy = || {
                (around == performed || self.performed(around) == Some(performed))
                    && self.model.owner(inner).is_some_and(|owner| self.model.specializes(performed, owner))
            };
            matches!(kind, InstanceKind::Action(_, style) if around == element
            || style == Style::Callee && Some(around) == self.definition(element)
            || is_large && is_copy())
        })
    }

    pub(crate) fn performed(&self, element: ElementId) -> Option<ElementId> {
        let referenced = self.model.related(element, RelationKind::References).filter(|&it| !self.model.is_library(it));
        referenced.or_else(|| self.definition(element).filter(|&it| it != element))
    }

    /// A statement with nothing in it that a name could reach needs no instance.
    pub(crate) fn is_bare_statement(&mut self, feature: ElementId) -> bool {
        let kinds = [Kind::AssignmentActionUsage, Kind::SendActionUsage, Kind::TerminateActionUsage, Kind::ControlNode];
        self.started_behaviour(feature).is_some()
            || self.model.kind(feature).is_any(&kinds) && self.features(feature).is_empty()
    }
}

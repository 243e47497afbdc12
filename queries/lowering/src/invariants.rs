//! What types assert of their values, wherever those are: in a parameter, a payload, a sequence or another value.
//!
//! A class's constraints are checked of the instance, as it is created or changed. Those of a scalar type, and those in
//! the body of a usage, are checked of each value that the feature is given.

use pipeline_ir::*;
use pipeline_model::ElementId;
use pipeline_syntax::{ExprKind, Flags, Kind, Role};

use crate::constraints::Conditions;
use crate::context::{Held, InstanceId, InstanceKind, Lowerable, Lowering, Member, SlotOrigin};

impl Lowering<'_, '_> {
    pub(crate) fn asserts_something(&self, feature: ElementId) -> bool {
        self.model.features(feature).into_iter().any(|it| !self.model.is_library(it) && self.is_checked_constraint(it))
    }

    /// What the definition of a value asserts holds throughout of a feature that keeps one such value.
    pub(crate) fn define_value_constraints(&mut self, instance: InstanceId) -> Lowerable {
        for slot in self.own_slots(instance) {
            let (feature, Slot { site, many, ty, .. }) = (self.origins[slot].feature, self.program.slots[slot].clone());
            let has_body = matches!(ty, Type::Class(_)) || self.model.members(feature).next().is_some();
            let is_alias = self.model.kind(feature).is(Kind::OccurrenceUsage)
                && self.valuation(feature).is_some_and(|it| matches!(it.expr.kind, ExprKind::Reference(_)));
            let is_passed = self.role(feature) != Role::Member || !self.direction(feature).is_empty();
            if many
                || !has_body
                || is_alias
                || is_passed
                || self.flags(feature).contains(Flags::REFERENCE)
                || !self.asserts_something(feature)
            {
                continue;
            }
            let (first, value) = (
                self.program.constraints.len(),
                self.add_instance(feature, InstanceKind::Created(Held::Slot(slot)), Some(instance), site)?,
            );
            self.define_constraints(value);
            let has_value = Expression::builtin(site, Builtin::NotEmpty, vec![Expression::slot(site, slot)]);
            for constraint in self.program.constraints.iter_mut().skip(first) {
                constraint.condition =
                    Expression::binary(site, BinaryOp::Implies, has_value.clone(), constraint.condition.clone());
            }
        }
        Ok(())
    }

    /// The constraints and the features of a feature that its values' class does not answer for.
    fn beyond_class(&mut self, feature: ElementId) -> Vec<ElementId> {
        let model = self.model;
        if model.members(feature).next().is_none() && self.own_generals(feature).nth(1).is_none() {
            return Vec::new();
        }
        let has_instances = match self.type_of_feature(feature) {
            Type::Class(class) => {
                let class = &self.program.classes[class];
                class.kind == ClassKind::Occurrence || class.kind == ClassKind::Data && !class.fields.is_empty()
            }
            _ => false,
        };
        let is_of_usage = |it: ElementId| model.owner(it).is_some_and(|owner| model.kind(owner).is(Kind::Feature));
        let mut features = model.features(feature);
        features.retain(|&it| !model.is_library(it) && (!has_instances || is_of_usage(it)));
        features
    }

    fn is_positive(&self, feature: ElementId) -> bool {
        self.model.kind(feature).is(Kind::Feature)
            && self.model.types(feature).into_iter().any(|ty| self.specializes_standard(ty, "ScalarValues::Positive"))
    }

    pub(crate) fn is_asserting(&mut self, feature: ElementId) -> bool {
        if let Some(&known) = self.asserting.get(&feature) {
            return known;
        }
        self.asserting.insert(feature, false);
        let inner = self.beyond_class(feature);
        let asserts = self.is_positive(feature)
            || inner
                .into_iter()
                .any(|it| self.is_checked_constraint(it) || self.holds_value(it) && self.is_asserting(it));
        self.asserting.insert(feature, asserts);
        asserts
    }

    /// What these constraints and features of `element` assert of the value in the first free local.
    fn conditions_of_value(
        &mut self,
        around: Option<InstanceId>,
        element: ElementId,
        members: Vec<ElementId>,
    ) -> Lowerable<Conditions> {
        let (local, site) = (Local(self.locals), self.named_site(element, around.map(|it| self.instances[it].site)));
        let scope = self.add_instance(element, InstanceKind::Created(Held::Local(local)), around, site)?;
        self.locals += 2;
        let mut conditions = Vec::new();
        if self.is_positive(element) {
            let (site, value) = (
                self.sources.add(self.head(element), "Positive", None),
                Expression { site, kind: ExpressionKind::Local(local) },
            );
            conditions.push((site, Expression::binary(site, BinaryOp::Greater, value, Expression::constant(site, 0))));
        }
        for member in members {
            let is_repeated = self.scopes(Some(scope)).any(|it| self.instances[it].element == member);
            if self.is_checked_constraint(member) {
                conditions.extend(self.asserted(Some(scope), member)?);
            } else if self.holds_value(member) && self.is_asserting(member) && !is_repeated {
                let holder = Box::new(Expression { site, kind: ExpressionKind::Local(local) });
                let values = Expression { site, kind: ExpressionKind::Field(holder, self.feature_id(member)) };
                conditions.extend(self.conditions_of_each(Some(scope), member, &values)?);
            }
        }
        self.locals -= 2;
        Ok(conditions)
    }

    /// What a feature asserts of each of these values.
    pub(crate) fn conditions_of_each(
        &mut self,
        around: Option<InstanceId>,
        feature: ElementId,
        values: &Expression,
    ) -> Lowerable<Conditions> {
        let (variable, members) = (Local(self.locals), self.beyond_class(feature));
        let conditions = self.conditions_of_value(around, feature, members)?;
        Ok(conditions.into_iter().map(|(site, body)| (site, for_all(site, variable, values.clone(), body))).collect())
    }

    fn invariants(
        &mut self,
        around: Option<InstanceId>,
        element: ElementId,
        members: Vec<ElementId>,
    ) -> Lowerable<Vec<Invariant>> {
        self.locals = 0;
        let conditions = self.conditions_of_value(around, element, members)?;
        let invariant = |(site, condition)| Invariant {
            site,
            function: self.program.functions.push(Function {
                site,
                parameters: 1,
                body: vec![Step::Return(condition)],
            }),
        };
        Ok(conditions.into_iter().map(invariant).collect())
    }

    pub(crate) fn define_class_invariants(&mut self, element: ElementId) -> Lowerable {
        let mut members = if self.asserts_all { self.features(element) } else { Vec::new() };
        members.retain(|&it| self.is_checked_constraint(it) || self.holds_value(it) && self.is_asserting(it));
        if !members.is_empty() {
            let class = self.class(element);
            self.program.classes[class].invariants = self.invariants(None, element, members)?;
        }
        Ok(())
    }

    pub(crate) fn define_slot_invariants(&mut self, slot: SlotId) -> Lowerable {
        let SlotOrigin { feature, holder } = self.origins[slot];
        let is_own = match holder.map(|it| self.instances[it].members.get(&feature)) {
            Some(member) => matches!(member, Some(&Member::Slot(own)) if own == slot),
            None => matches!(self.globals.get(&feature), Some(&Member::Slot(own)) if own == slot),
        };
        if is_own && self.is_asserting(feature) {
            let members = self.beyond_class(feature);
            self.program.slots[slot].invariants = self.invariants(holder, feature, members)?;
        }
        Ok(())
    }

    /// An invariant that can fail without its slot being written is checked after every move.
    pub(crate) fn watch_invariants(&mut self) {
        for slot in self.program.slots.ids() {
            let holder = self.origins[slot].holder;
            let is_lasting = holder.is_none_or(|it| self.instances[it].kind == InstanceKind::Structure);
            for invariant in self.program.slots[slot].invariants.clone() {
                let changes =
                    || self.program.slots_read(&invariant.of_nothing()).into_iter().any(|it| self.may_change(it));
                if matches!(self.program.slots[slot].initial, Initial::Bound(_)) || is_lasting && changes() {
                    let (site, variable) = (invariant.site, Local(0));
                    let body = invariant.of(Expression { site, kind: ExpressionKind::Local(variable) });
                    self.hold_throughout(holder, site, for_all(site, variable, Expression::slot(site, slot), body));
                }
            }
        }
    }
}

fn for_all(site: Site, variable: Local, over: Expression, body: Expression) -> Expression {
    let kind =
        ExpressionKind::Iterate { kind: Iteration::ForAll, over: Box::new(over), variable, body: Box::new(body) };
    Expression { site, kind }
}

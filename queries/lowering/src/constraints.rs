//! `assert constraint` and `satisfy`. Each is evaluated in place, with its parameters replaced by their values.

use pipeline_diagnostics::FileId;
use pipeline_ir::*;
use pipeline_model::ElementId;
use pipeline_syntax::{Expr, ExprKind, Flags, Kind, RelationKind, Role, Slot as Operand};

use crate::context::{Instance, InstanceId, InstanceKind, Lowerable, Lowering, Member, Style};
use crate::names::{Meaning, Mention};

/// Conditions, each with the site of the constraint that states it.
pub(crate) type Conditions = Vec<(Site, Expression)>;

/// How deep requirements may be nested, and parameters be given by others.
const MOST_DEPTH: usize = 64;

pub(crate) fn all_of(site: Site, conditions: Conditions) -> Expression {
    let and = |left, right| Expression::binary(site, BinaryOp::And, left, right);
    conditions.into_iter().map(|it| it.1).reduce(and).unwrap_or_else(|| Expression::constant(site, true))
}

impl Lowering<'_, '_> {
    /// One that is only described in words asserts nothing that a run could check.
    pub(crate) fn is_checked_constraint(&self, feature: ElementId) -> bool {
        self.model.kind(feature) == Kind::AssertConstraintUsage && self.states_condition(feature)
    }

    /// Whether a constraint has an expression, or a requirement requires one that has.
    pub(crate) fn states_condition(&self, constraint: ElementId) -> bool {
        let (mut waiting, mut seen) = (vec![constraint], foldhash::HashSet::default());
        while let Some(element) = waiting.pop() {
            if self.own_generals(element).any(|it| self.operand(it, Operand::Result).is_some()) {
                return true;
            }
            waiting
                .extend(self.model.features(element).into_iter().filter(|&it| self.is_required(it) && seen.insert(it)));
        }
        false
    }

    /// Whether a feature of a requirement must hold for that to.
    fn is_required(&self, feature: ElementId) -> bool {
        let is_nested = self.role(feature) == Role::Member
            && self.model.kind(feature) == Kind::RequirementUsage
            && !self.flags(feature).intersects(Flags::REFERENCE | Flags::ABSTRACT | Flags::INOUT);
        !self.model.is_library(feature) && (is_nested || self.role(feature) == Role::Require)
    }

    pub(crate) fn define_constraints(&mut self, instance: InstanceId) {
        for feature in self.instances[instance].features.clone() {
            if self.is_checked_constraint(feature) {
                let conditions = self.asserted(Some(instance), feature);
                for (site, condition) in self.report(conditions).unwrap_or_default() {
                    self.hold_throughout(Some(instance), site, condition);
                }
            }
        }
    }

    /// What a connection or an interface asserts of its ends.
    pub(crate) fn define_connector_constraints(
        &mut self,
        around: InstanceId,
        connector: ElementId,
        ends: Vec<(ElementId, Meaning)>,
    ) -> Lowerable {
        let mut constraints = if self.asserts_all { self.model.features(connector) } else { Vec::new() };
        constraints.retain(|&it| !self.model.is_library(it) && self.is_checked_constraint(it));
        if constraints.is_empty() {
            return Ok(());
        }
        let at = self.mention(Some(around), self.head(connector));
        let scope = self.add_instance(connector, InstanceKind::Block, Some(around), at.site)?;
        for (end, meaning) in ends {
            let member = match meaning {
                Meaning::Instances(instances) => Member::Instances(instances, None),
                other => Member::Value(self.value_of(at, other)?),
            };
            self.add_member(scope, end, member);
        }
        for constraint in constraints {
            for (site, condition) in self.asserted(Some(scope), constraint)? {
                self.hold_throughout(Some(around), site, condition);
            }
        }
        Ok(())
    }

    /// Makes a condition hold for as long as the instance lasts.
    pub(crate) fn hold_throughout(&mut self, instance: Option<InstanceId>, site: Site, mut condition: Expression) {
        let mut during = None;
        let instance = instance.filter(|&it| !self.awaits_end(it, &condition));
        match instance.map(|it| (self.instances[it].kind, self.instances[it].element)) {
            Some((InstanceKind::Action(action, style), element))
                if style != Style::Started || element != self.entry =>
            {
                during = Some(action)
            }
            Some((InstanceKind::State(state), _)) if self.program.states[state].parent.is_some() => {
                let is_active = Expression { site, kind: ExpressionKind::IsActive(state) };
                condition = Expression::binary(site, BinaryOp::Implies, is_active, condition);
            }
            _ => {}
        }
        self.program.constraints.push(Constraint { site, condition, during });
    }

    /// What must hold for an assertion, a `require` or an `assume` to be true.
    pub(crate) fn asserted(&mut self, around: Option<InstanceId>, constraint: ElementId) -> Lowerable<Conditions> {
        if self.scopes(around).filter(|&it| self.instances[it].element == constraint).count() > 1 {
            return Err(self.refuse(constraint, format!("{} requires itself", self.describe(constraint)), ""));
        }
        let span = self.model.syntax(constraint).range.in_file(constraint.file);
        let referenced = self.model.related(constraint, RelationKind::References);
        let name = self.name(referenced.filter(|_| self.name(constraint).is_empty()).unwrap_or(constraint));
        let site = self.sources.add(span, name, around.map(|it| self.instances[it].site));
        let scope = self.add_instance(constraint, InstanceKind::Block, around, site)?;
        let features = &self.instances[scope].features;
        let conditions = if features.iter().any(|&it| self.is_step(it)) {
            vec![(site, self.invoke(site, constraint, around, None, Vec::new()))]
        } else {
            self.conditions_in(scope)?
        };
        if !self.flags(constraint).contains(Flags::NEGATED) {
            return Ok(conditions);
        }
        Ok(vec![(site, Expression::unary(site, UnaryOp::Not, all_of(site, conditions)))])
    }

    /// The expression of a constraint, or each that a requirement requires, provided that its assumptions hold.
    pub(crate) fn conditions_in(&mut self, scope: InstanceId) -> Lowerable<Conditions> {
        let (element, site) = (self.instances[scope].element, self.instances[scope].site);
        let result = self.own_generals(element).find_map(|it| Some((it.file, self.operand(it, Operand::Result)?)));
        if let Some((file, result)) = result {
            return Ok(vec![(site, self.expression(Some(scope), file, result)?)]);
        }
        let (mut assumed, mut required) = (Vec::new(), Vec::new());
        for feature in self.instances[scope].features.clone() {
            if self.role(feature) == Role::Assume && self.states_condition(feature) {
                assumed.extend(self.asserted(Some(scope), feature)?);
            } else if self.is_required(feature) && self.states_condition(feature) {
                required.extend(self.asserted(Some(scope), feature)?);
            }
        }
        let premise = (!assumed.is_empty()).then(|| all_of(site, assumed));
        for (own, condition) in &mut required {
            if self.sources.name(*own).is_empty() {
                self.sources.0[*own].name = self.sources.name(site).to_owned();
            }
            if let Some(premise) = &premise {
                *condition = Expression::binary(*own, BinaryOp::Implies, premise.clone(), condition.clone());
            }
        }
        Ok(required)
    }

    pub(crate) fn is_inlined_condition(&self, scope: Option<InstanceId>) -> bool {
        let is_it =
            |it: &Instance| it.kind == InstanceKind::Block && self.model.kind(it.element).is(Kind::ConstraintUsage);
        self.asserts_all && self.scopes(scope).any(|it| is_it(&self.instances[it]))
    }

    /// Whether `that` means what a constraint is asserted of.
    pub(crate) fn is_in_condition(&self, scope: InstanceId) -> bool {
        self.scopes(Some(scope)).any(|it| self.model.kind(self.instances[it].element).is(Kind::ConstraintUsage))
    }

    /// What a feature of a constraint stands for.
    pub(crate) fn inlined(&mut self, at: Mention, scope: InstanceId, feature: ElementId) -> Lowerable<Meaning> {
        if self.inlining.len() > MOST_DEPTH || self.inlining.contains(&(scope, feature)) {
            return Err(self.refuse(feature, format!("{} is given by itself", self.describe(feature)), ""));
        }
        self.inlining.push((scope, feature));
        let meaning = match self.valuation(feature) {
            _ if self.role(feature) == Role::Subject => self.subject(at, scope),
            Some(valuation) => self.meaning_of(Some(scope), valuation.written.file, valuation.expr).map(Some),
            None => Ok(None),
        };
        self.inlining.pop();
        let meaning = meaning?;
        self.unvalued.extend(meaning.is_none().then_some(feature));
        Ok(meaning.unwrap_or(Meaning::Value(Expression::constant(at.site, Value::Null))))
    }

    /// What follows `by`, or is bound to the subject. Otherwise that of the requirement around, or what makes the claim.
    fn subject(&mut self, at: Mention, scope: InstanceId) -> Lowerable<Option<Meaning>> {
        let own = &self.instances[scope];
        let (element, around) = (own.element, own.parent);
        let subject = own.features.iter().copied().find(|&it| self.role(it) == Role::Subject);
        if own.kind == InstanceKind::Function {
            return subject.map_or(Ok(None), |subject| self.member(at, scope, subject));
        }
        if self.operand(element, Operand::By).is_some() {
            return match self.one_subject {
                Some(one) => Ok(Some(Meaning::Instances(vec![one]))),
                None => self.satisfier(around, element),
            };
        }
        match (subject.and_then(|it| self.valuation(it)), around) {
            (Some(valuation), _) => self.meaning_of(Some(scope), valuation.written.file, valuation.expr).map(Some),
            (None, Some(around)) if self.is_required(element) || self.role(element) == Role::Assume => {
                self.subject(at, around)
            }
            (None, _) => Ok(around.map(|it| Meaning::Instances(vec![it]))),
        }
    }

    pub(crate) fn meaning_of(&mut self, scope: Option<InstanceId>, file: FileId, expr: &Expr) -> Lowerable<Meaning> {
        match &expr.kind {
            ExprKind::Reference(path) => self.resolve(scope, file, path),
            _ => self.expression(scope, file, expr).map(Meaning::Value),
        }
    }
}

//! Statements: assign, send, accept, terminate, branches and loops.

use pipeline_ir::*;
use pipeline_model::ElementId;
use pipeline_syntax::{Expr, ExprKind, Flags, Kind, Path, RelationKind, Role, Slot as Operand};

use crate::context::{InstanceId, InstanceKind, Lowerable, Lowering, Member, Style, refusal};
use crate::names::Meaning;

/// The action usages that do something by their kind alone.
pub(crate) const STATEMENTS: [Kind; 7] = [
    Kind::AssignmentActionUsage,
    Kind::SendActionUsage,
    Kind::AcceptActionUsage,
    Kind::TerminateActionUsage,
    Kind::IfActionUsage,
    Kind::WhileLoopActionUsage,
    Kind::ForLoopActionUsage,
];

impl<'db> Lowering<'_, 'db> {
    /// What performing a step of `scope` comes to.
    pub(crate) fn step_statements(&mut self, scope: InstanceId, step: ElementId) -> Lowerable<Vec<Statement>> {
        let site = self.head_site(step, scope);
        match self.action_of(scope, step) {
            Some(action) => Ok(vec![Statement { site, kind: StatementKind::Perform(action) }]),
            None => self.statement(scope, step, site),
        }
    }

    /// What an instance does because of its kind, before any steps in its body.
    pub(crate) fn own_statement(&mut self, instance: InstanceId) -> Lowerable<Vec<Statement>> {
        let written = self
            .bodies(instance)
            .into_iter()
            .find(|&it| self.model.kind(it).is_any(&STATEMENTS) || self.started_behaviour(it).is_some());
        let Some(written) = written else { return Ok(Vec::new()) };
        let site = self.head_site(written, self.instances[instance].parent.unwrap_or(instance));
        self.statement(instance, written, site)
    }

    /// For `perform object.behaviour.start`, that path.
    pub(crate) fn started_behaviour(&self, element: ElementId) -> Option<&'db Path> {
        let path =
            self.model.syntax(element).related(RelationKind::References).next().filter(|path| path.is_chain())?;
        self.model
            .target(element.file, path)
            .filter(|&it| self.model.is_library(it) && self.name(it) == "start")
            .map(|_| path)
    }

    fn value(&mut self, scope: InstanceId, element: ElementId, operand: Operand) -> Lowerable<Option<Expression>> {
        self.operand(element, operand).map(|expr| self.expression(Some(scope), element.file, expr)).transpose()
    }

    fn required(&mut self, scope: InstanceId, element: ElementId, operand: Operand) -> Lowerable<Expression> {
        self.value(scope, element, operand)?
            .ok_or_else(|| self.refuse(element, format!("{} is not complete", self.describe(element)), ""))
    }

    fn block(&mut self, scope: InstanceId, element: ElementId, role: Role) -> Lowerable<Vec<Statement>> {
        self.model
            .members_in_role(element, role)
            .next()
            .map_or(Ok(Vec::new()), |block| self.step_statements(scope, block))
    }

    fn statement(&mut self, scope: InstanceId, element: ElementId, site: Site) -> Lowerable<Vec<Statement>> {
        let kind = match self.model.kind(element) {
            Kind::AssignmentActionUsage => return self.assignment(scope, element, site).map(|it| vec![it]),
            Kind::AcceptActionUsage => return self.accept(scope, element, site),
            Kind::SendActionUsage => self.send(scope, element, site)?,
            Kind::TerminateActionUsage => self.terminate(scope, element)?,
            Kind::IfActionUsage => StatementKind::If(
                self.required(scope, element, Operand::Condition)?,
                self.block(scope, element, Role::Body)?,
                self.block(scope, element, Role::Else)?,
            ),
            Kind::WhileLoopActionUsage => StatementKind::Loop {
                while_: self.value(scope, element, Operand::Condition)?,
                body: self.block(scope, element, Role::Body)?,
                until: self.value(scope, element, Operand::Until)?,
            },
            Kind::ForLoopActionUsage => {
                let variable = self
                    .model
                    .members_in_role(element, Role::LoopVariable)
                    .next()
                    .and_then(|it| self.instances[scope].members.get(&it));
                let (Some(&Member::Slot(variable)), &[.., (_, items), (_, position)]) =
                    (variable, &self.instances[scope].scratch[..])
                else {
                    return Err(self.refuse(
                        element,
                        "this loop cannot be performed from elsewhere",
                        "put it in an action definition",
                    ));
                };
                StatementKind::For {
                    variable,
                    over: self.required(scope, element, Operand::Sequence)?,
                    items,
                    position,
                    body: self.block(scope, element, Role::Body)?,
                }
            }
            _ => {
                let Some(path) = self.started_behaviour(element) else { return Ok(Vec::new()) };
                let (chain, at) =
                    (self.chain(element.file, path)?, self.mention(Some(scope), path.range().in_file(element.file)));
                let (object, behaviour) = (&chain[..chain.len() - 2], self.feature_id(chain[chain.len() - 2]));
                let object = if object.is_empty() {
                    Meaning::Instances(vec![self.performer_at(at, scope)?])
                } else {
                    self.resolve_chain(at, object)?
                };
                self.startable.push(behaviour);
                StatementKind::Start(self.value_of(at, object)?, behaviour)
            }
        };
        Ok(vec![Statement { site, kind }])
    }

    fn assignment(&mut self, scope: InstanceId, element: ElementId, site: Site) -> Lowerable<Statement> {
        let target = self.operand(element, Operand::Target);
        let feature = match target.map(|target| &target.kind) {
            Some(ExprKind::Reference(path) | ExprKind::Member(_, path)) => Some(self.target(element.file, path)?),
            _ => None,
        };
        if let Some(feature) = feature.filter(|&it| {
            self.valuation(it).is_some() && self.aliases(it).any(|it| self.flags(it).contains(Flags::CONSTANT))
        }) {
            return Err(self.refuse(
                element,
                format!("{} is constant, so it cannot be assigned", self.describe(feature)),
                "remove `constant`",
            ));
        }
        self.assigned_features.extend(feature.iter().flat_map(|&it| self.aliases(it)).collect::<Vec<_>>());
        let place = target.map(|target| self.place(scope, element.file, target)).transpose()?.flatten();
        let place = place.ok_or_else(|| {
            self.refuse(
                element,
                "only a feature of one object can be assigned",
                "name it by a path, such as `engine.speed` or `wheels#(2).mass`, or by the variable of a `for` loop",
            )
        })?;
        self.refuse_ownerless(element, place.slot)?;
        let mut value = self.required(scope, element, Operand::Assigned)?;
        // Arithmetic fails by itself on what has no value, but a plain copy would pass the lack on in silence.
        let is_copy = matches!(value.kind, ExpressionKind::Slot(slot) if self.may_lack_value(slot));
        if let Some(feature) = feature.filter(|_| is_copy)
            && !matches!(self.type_of_feature(feature), Type::Any | Type::Class(_))
            && self.multiplicity(feature).is_ok_and(|it| it.is_none_or(|it| it.lower > 0))
        {
            value = Expression::builtin(value.site, Builtin::Present, vec![value]);
        }
        Ok(self.assign(site, place, value))
    }

    /// Whether it is a pin that nothing is known to fill.
    fn may_lack_value(&self, slot: SlotId) -> bool {
        let origin = self.origins[slot];
        let is_pin = origin.holder.is_some_and(|it| matches!(self.instances[it].kind, InstanceKind::Action(..)))
            && self.role(origin.feature) == Role::Member;
        is_pin && !self.direction(origin.feature).is_empty() && self.valuation(origin.feature).is_none()
    }

    /// An operand that is written in the head, or else as the value of the library's parameter in the body.
    fn argument(&self, element: ElementId, operand: Operand, parameter: &str) -> Option<&'db Expr> {
        let in_body = || {
            self.model
                .members(element)
                .filter(|&it| self.is_standard(it, parameter))
                .find_map(|it| self.operand(it, Operand::Value))
        };
        self.operand(element, operand).or_else(in_body)
    }

    fn send(&mut self, scope: InstanceId, element: ElementId, site: Site) -> Lowerable<StatementKind> {
        let file = element.file;
        let parameter = self
            .model
            .members(element)
            .find(|&it| self.is_standard(it, "payload"))
            .and_then(|it| self.instances[scope].members.get(&it));
        let payload = match (self.operand(element, Operand::Payload), parameter) {
            (Some(payload), _) => self.payload(Some(scope), file, payload)?,
            (None, Some(&Member::Slot(slot))) => Expression::slot(site, slot),
            (None, _) => return Err(self.refuse(element, "this sends nothing", "write what is sent after `send`")),
        };
        let mut via = self
            .argument(element, Operand::Via, "sender")
            .map(|via| self.fixed_object(scope, file, via))
            .transpose()?;
        let mut to = self
            .argument(element, Operand::To, "receiver")
            .map(|to| self.expression(Some(scope), file, to))
            .transpose()?;
        let this = self.this(scope, site)?;
        // To one's own port is out through it.
        if let Some(&Value::Object(port)) = to.as_ref().and_then(Expression::as_constant).filter(|_| via.is_none())
            && self.program.objects[port].is_port()
            && this.as_constant() == self.program.objects[port].owner.map(Value::Object).as_ref()
            && self.program.connections.iter().any(|it| it.from == port || it.to == port)
        {
            (via, to) = (Some(port), None);
        }
        let via = via.filter(|&via| self.program.objects[via].is_port() || to.is_none());
        Ok(StatementKind::Send { payload, via, to: to.or_else(|| via.is_none().then_some(this)) })
    }

    /// The name of a definition alone stands for a new instance of it.
    pub(crate) fn payload(
        &mut self,
        scope: Option<InstanceId>,
        file: pipeline_diagnostics::FileId,
        expr: &Expr,
    ) -> Lowerable<Expression> {
        if let ExprKind::Reference(path) = &expr.kind
            && let ty = self.target(file, path)?
            && self.model.kind(ty).is(Kind::Classifier)
        {
            let site = self.sources.unnamed(expr.range.in_file(file));
            return self.construct(scope, file, ty, &[], site);
        }
        self.expression(scope, file, expr)
    }

    fn fixed_object(
        &mut self,
        scope: InstanceId,
        file: pipeline_diagnostics::FileId,
        expr: &Expr,
    ) -> Lowerable<ObjectId> {
        let value = self.expression(Some(scope), file, expr)?;
        let constant = match &value.kind {
            ExpressionKind::Binary(BinaryOp::Index, items, position) => items
                .as_constant()
                .zip(position.as_constant())
                .and_then(|it| code::binary(&self.program, BinaryOp::Index, it.0, it.1).ok()),
            _ => value.as_constant().cloned(),
        };
        match constant {
            Some(Value::Object(object)) => Ok(object),
            _ => Err(refusal(
                expr.range.in_file(file),
                "this is not one port that exists from the start",
                "bind it to a port of a part, with `=`",
            )),
        }
    }

    /// The trigger of an accept action or of a transition, and the part that it listens at if it names one.
    pub(crate) fn trigger(&mut self, scope: InstanceId, element: ElementId) -> Lowerable<(Trigger, Option<ObjectId>)> {
        if self.flags(element).contains(Flags::CALL_TRIGGER) {
            return Err(self.refuse(element, "nothing can call an operation in a run", "accept a signal instead"));
        }
        if let Some(ExprKind::Reference(path)) = self.operand(element, Operand::When).map(|it| &it.kind)
            && let signal = self.target(element.file, path)?
            && self.model.kind(signal).is(Kind::Classifier)
        {
            return Ok((Trigger::Signal { ty: self.type_named(signal), via: None, payload: None }, None));
        }
        for (operand, trigger) in
            [(Operand::After, Trigger::After as fn(_) -> _), (Operand::At, Trigger::At), (Operand::When, Trigger::When)]
        {
            if let Some(value) = self.value(scope, element, operand)? {
                return Ok((trigger(value), None));
            }
        }
        let payload = self.model.members_in_role(element, Role::Payload).next();
        let at = self
            .argument(element, Operand::Via, "receiver")
            .map(|via| self.fixed_object(scope, element.file, via))
            .transpose()?;
        let slot =
            payload.filter(|&it| self.model.name(it).is_some()).and_then(|it| self.instances[scope].members.get(&it));
        let slot = if let Some(&Member::Slot(slot)) = slot { Some(slot) } else { None };
        let named = payload.and_then(|it| self.model.related(it, RelationKind::TypedBy));
        let ty = match named.filter(|&it| self.model.kind(it).is(Kind::Feature)).or(payload) {
            Some(feature) => self.type_of_feature(feature),
            None => Type::Any,
        };
        let via = at.filter(|&it| self.program.objects[it].is_port());
        Ok((Trigger::Signal { ty, via, payload: slot }, at.filter(|_| via.is_none())))
    }

    fn accept(&mut self, scope: InstanceId, element: ElementId, site: Site) -> Lowerable<Vec<Statement>> {
        let (trigger, part) = self.trigger(scope, element)?;
        let receiver = match part {
            Some(part) => Expression::constant(site, part),
            None => self.this(scope, site)?,
        };
        let kept = self.keep_payload(&trigger, site);
        Ok([Statement { site, kind: StatementKind::Accept { trigger, receiver } }].into_iter().chain(kept).collect())
    }

    /// Copies the payload to where its bare name is observed.
    pub(crate) fn keep_payload(&mut self, trigger: &Trigger, site: Site) -> Option<Statement> {
        let &Trigger::Signal { payload: Some(payload), .. } = trigger else { return None };
        let name = self.sources.name(self.program.slots[payload].site);
        let last = self.last_payloads.iter().find(|it| it.0 == name)?.1;
        Some(self.assign(site, last, Expression::slot(site, payload)))
    }

    /// Without an operand it ends the action that it is a step of. A branch or a loop around it does not count.
    fn terminate(&mut self, scope: InstanceId, element: ElementId) -> Lowerable<StatementKind> {
        let is_whole = |&it: &InstanceId| {
            let own = self.instances[it].element;
            let is_control = self.model.kind(own).is_any(&[
                Kind::IfActionUsage,
                Kind::WhileLoopActionUsage,
                Kind::ForLoopActionUsage,
            ]);
            own != element && !is_control && !matches!(self.role(own), Role::Body | Role::Else)
        };
        let whole = self.scopes(Some(scope)).find(is_whole);
        let at = self.mention(Some(scope), self.head(element));
        let meaning = match self.operand(element, Operand::Target) {
            None => Meaning::Instances(whole.into_iter().collect()),
            Some(Expr { kind: ExprKind::Reference(path), .. }) => self.resolve(Some(scope), element.file, path)?,
            Some(other) => Meaning::Value(self.expression(Some(scope), element.file, other)?),
        };
        if let Meaning::Instances(instances) = &meaning
            && let [instance] = instances[..]
        {
            match self.instances[instance].kind {
                InstanceKind::Action(_, Style::Caller) => {
                    return Err(self.refuse(element, "a recursive performance can be ended only from within", ""));
                }
                InstanceKind::Action(action, _) => return Ok(StatementKind::Terminate(action)),
                InstanceKind::State(_) | InstanceKind::Transition if self.performer(instance) != instance => {
                    return Err(self.refuse(
                        element,
                        "an action cannot end a state",
                        "take a transition to `action stop terminate;`",
                    ));
                }
                _ => {}
            }
        }
        Ok(StatementKind::TerminateObject(self.value_of(at, meaning)?))
    }
}

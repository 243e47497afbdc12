//! Calculations and constraints, as functions.

use pipeline_ir::*;
use pipeline_model::ElementId;
use pipeline_syntax::{ExprKind, Flags, Kind, Role, Slot as Operand};

use crate::constraints::all_of;
use crate::context::{Held, Instance, InstanceId, InstanceKind, Lowerable, Lowering, Member, Work};
use crate::names::{Meaning, Mention};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct FunctionKey {
    element: ElementId,
    /// The instance whose features it can read.
    scope: Option<InstanceId>,
    /// The type of the value, known only to a run, that it is a feature of. That value is its first argument.
    receiver: Option<ElementId>,
    /// The feature whose value is wanted, if not the result.
    output: Option<ElementId>,
}

impl Lowering<'_, '_> {
    /// An input without an argument gets the value that it is declared with.
    pub(crate) fn invoke(
        &mut self,
        site: Site,
        element: ElementId,
        scope: Option<InstanceId>,
        output: Option<ElementId>,
        mut arguments: Vec<Option<Expression>>,
    ) -> Expression {
        let mut key = FunctionKey { element, scope, receiver: None, output };
        if let Some(&Instance { kind: InstanceKind::Created(Held::Local(this)), element, parent, .. }) =
            scope.map(|it| &self.instances[it])
        {
            (key.scope, key.receiver) = (parent, Some(element));
            arguments.insert(0, Some(Expression { site, kind: ExpressionKind::Local(this) }));
        }
        let parameters = self.inputs_of(element).len() + usize::from(key.receiver.is_some());
        let function = self.functions.get(&key).copied().unwrap_or_else(|| {
            let site = self.named_site(element, None);
            let function =
                self.program.functions.push(Function { site, parameters: parameters as u32, body: Vec::new() });
            self.functions.insert(key, function);
            self.work.push_back(Work::Function(function, key));
            function
        });
        arguments.resize(parameters, None);
        let arguments = arguments.into_iter().map(|it| it.unwrap_or_else(|| Expression::constant(site, Value::Null)));
        Expression { site, kind: ExpressionKind::Call(function, arguments.collect()) }
    }

    pub(crate) fn output_of(
        &mut self,
        at: Mention,
        calculation: ElementId,
        scope: Option<InstanceId>,
        feature: ElementId,
    ) -> Lowerable<Expression> {
        let is_result = self.role(feature) == Role::Return || self.is_standard(feature, "result");
        Ok(self.invoke(at.site, calculation, scope, (!is_result).then_some(feature), Vec::new()))
    }

    pub(crate) fn define_function(&mut self, function: FunctionId, key: FunctionKey) -> Lowerable {
        let (element, site) = (key.element, self.program.functions[function].site);
        if self.scopes(key.scope).filter(|&it| self.instances[it].element == element).count() > 8 {
            return Err(self.refuse(
                element,
                format!("{} contains itself without end", self.describe(element)),
                "call it in an expression instead",
            ));
        }
        let this = InstanceKind::Created(Held::Local(Local(0)));
        let receiver = key.receiver.map(|it| self.add_instance(it, this, key.scope, site)).transpose()?;
        self.locals = u32::from(receiver.is_some());
        let scope = self.add_instance(element, InstanceKind::Function, receiver.or(key.scope), site)?;
        let inputs = self.inputs_of(element);
        let mut body = self.declare_locals(scope, &inputs)?;
        body.extend(self.steps(scope)?);
        let result = self.own_generals(element).find_map(|it| Some((it.file, self.operand(it, Operand::Result)?)));
        let returned = self.instances[scope].features.iter().copied().find(|&it| self.role(it) == Role::Return);
        let is_assigned = |feature| {
            self.valuation(feature).is_some() || self.instances[scope].features.iter().any(|&it| self.is_step(it))
        };
        let mut value = match (key.output.or(returned.filter(|&it| result.is_none() && is_assigned(it))), result) {
            (Some(output), _) => {
                let at = Mention::new(Some(scope), site);
                let meaning = self.step(at, Meaning::Instances(vec![scope]), output)?;
                self.value_of(at, meaning)?
            }
            (None, Some((file, result))) => self.expression(Some(scope), file, result)?,
            (None, None) if self.states_condition(element) => {
                let conditions = self.conditions_in(scope)?;
                all_of(site, conditions)
            }
            (None, None) => {
                self.refuse_opaque(element)?;
                return Err(self.refuse(
                    element,
                    format!("{} has no expression for its result", self.describe(element)),
                    "",
                ));
            }
        };
        if self.asserts_all {
            let result = Local(self.locals);
            self.locals += 2;
            body.push(Step::Assign(result, value));
            body.extend(self.calculation_assertions(scope, result)?);
            value = Expression { site, kind: ExpressionKind::Local(result) };
        }
        body.push(Step::Return(value));
        self.program.functions[function].body = body;
        Ok(())
    }

    /// Numbers the inputs, then the other features, and gives the steps that set their values.
    fn declare_locals(&mut self, scope: InstanceId, inputs: &[ElementId]) -> Lowerable<Vec<Step>> {
        let others =
            self.instances[scope].features.iter().copied().filter(|it| !inputs.contains(it) && self.holds_value(*it));
        let features: Vec<_> = inputs.iter().copied().chain(others).zip((self.locals..).map(Local)).collect();
        self.locals += features.len() as u32;
        features.iter().for_each(|&(feature, local)| self.add_member(scope, feature, Member::Local(local)));
        let (mut waiting, mut results) = (Vec::new(), Vec::new());
        for &(feature, local) in &features {
            let Some(valuation) = self.valuation(feature) else { continue };
            let mut value = self.expression(Some(scope), valuation.written.file, valuation.expr)?;
            if inputs.contains(&feature) {
                let given = Expression { site: value.site, kind: ExpressionKind::Local(local) };
                value = Expression::binary(value.site, BinaryOp::Coalesce, given, value);
            }
            // A result that is bound is what its expression is at the end, after any statements.
            if self.role(feature) == Role::Return && valuation.is_fixed() && !self.assigns(scope, feature) {
                results.push((feature, value));
            } else {
                waiting.push((local, value));
            }
        }
        results.into_iter().for_each(|(feature, value)| self.add_member(scope, feature, Member::Value(value)));
        let mut steps = Vec::new();
        while !waiting.is_empty() {
            let is_ready = |(own, value): &(Local, Expression)| {
                let mut is_ready = true;
                value.visit(&mut |it| is_ready &= !matches!(it.kind, ExpressionKind::Local(read) if read != *own && waiting.iter().any(|other| other.0 == read)));
                is_ready
            };
            let (local, value) = waiting.remove(waiting.iter().position(is_ready).unwrap_or(0));
            steps.push(Step::Assign(local, value));
        }
        Ok(steps)
    }

    /// What a calculation and the types of its features assert, of its values as it ends. The local after `result` is scratch.
    fn calculation_assertions(&mut self, scope: InstanceId, result: Local) -> Lowerable<Vec<Step>> {
        let mut conditions = Vec::new();
        for feature in self.instances[scope].features.clone() {
            if self.is_checked_constraint(feature) {
                conditions.extend(self.asserted(Some(scope), feature)?);
            } else if self.holds_value(feature)
                && (self.is_asserting(feature) || self.least(feature) > 1 || self.most(feature).is_some())
            {
                let at = self.mention(Some(scope), self.head(feature));
                let values = match self.member(at, scope, feature)? {
                    Some(meaning) if self.role(feature) != Role::Return => self.value_of(at, meaning)?,
                    _ => Expression { site: at.site, kind: ExpressionKind::Local(result) },
                };
                conditions.extend(self.count_condition(feature, &values));
                conditions.extend(self.conditions_of_each(Some(scope), feature, &values)?);
            }
        }
        let assert = |(site, condition)| {
            Step::Assign(
                Local(result.0 + 1),
                Expression::builtin(site, Builtin::Assert, vec![once_given(condition, result)]),
            )
        };
        Ok(conditions.into_iter().map(assert).collect())
    }

    /// The multiplicity of a feature that holds several values, as a constraint.
    fn count_condition(&mut self, feature: ElementId, values: &Expression) -> Option<(Site, Expression)> {
        let (least, most) = Some((self.least(feature), self.most(feature))).filter(|it| it.0 > 1 || it.1.is_some())?;
        let name = format!("{}[{least}..{}]", self.name(feature), most.map_or("*".to_owned(), |it| it.to_string()));
        let site = self.sources.add(self.head(feature), name, None);
        let size = || Expression::builtin(site, Builtin::Size, vec![values.clone()]);
        let compared =
            |op, bound: u32| Expression::binary(site, op, size(), Expression::constant(site, i64::from(bound)));
        let is_enough = Expression::binary(
            site,
            BinaryOp::Or,
            compared(BinaryOp::Equal, 0),
            compared(BinaryOp::GreaterOrEqual, least),
        );
        Some((
            site,
            Expression::binary(
                site,
                BinaryOp::And,
                is_enough,
                compared(BinaryOp::LessOrEqual, most.unwrap_or(u32::MAX)),
            ),
        ))
    }

    /// Whether a statement at any depth in the scope assigns the feature.
    fn assigns(&self, scope: InstanceId, feature: ElementId) -> bool {
        let mut waiting = self.instances[scope].features.clone();
        while let Some(element) = waiting.pop() {
            if let Some(ExprKind::Reference(path)) = self.operand(element, Operand::Target).map(|it| &it.kind)
                && self
                    .model
                    .target(element.file, path)
                    .is_some_and(|target| self.aliases(feature).any(|it| it == target))
            {
                return true;
            }
            waiting.extend(self.model.members(element));
        }
        false
    }

    /// A calculation's statements run in the order written, which its successions must agree with.
    fn steps(&mut self, scope: InstanceId) -> Lowerable<Vec<Step>> {
        let mut steps = Vec::new();
        for feature in self.instances[scope].features.clone() {
            let kind = self.model.kind(feature);
            let is_written_order = self.flags(feature).contains(Flags::SHORTHAND)
                && self
                    .model
                    .members_in_role(feature, Role::End)
                    .all(|end| self.model.syntax(end).relations.is_empty());
            if kind.is_any(&[Kind::Succession, Kind::TransitionUsage, Kind::Flow]) && !is_written_order {
                return Err(self.refuse(
                    feature,
                    "a calculation's steps can only follow one another with `then`",
                    "use `if`, `while` and `for`, or an action",
                ));
            }
            if self.is_step(feature) {
                steps.extend(self.calculation_step(scope, feature)?);
            }
        }
        Ok(steps)
    }

    fn calculation_step(&mut self, outer: InstanceId, element: ElementId) -> Lowerable<Vec<Step>> {
        let scope = self.add_instance(element, InstanceKind::Block, Some(outer), self.instances[outer].site)?;
        let mut steps = self.declare_locals(scope, &[])?;
        let value = |this: &mut Self, operand| {
            this.operand(element, operand).map(|it| this.expression(Some(scope), element.file, it)).transpose()
        };
        let block = |this: &mut Self, role| {
            let block = this.model.members_in_role(element, role).next();
            block.map_or(Ok(Vec::new()), |block| this.calculation_step(scope, block))
        };
        let local = |value: Option<Expression>| {
            value.and_then(|it| if let ExpressionKind::Local(local) = it.kind { Some(local) } else { None })
        };
        let step = match self.model.kind(element) {
            Kind::AssignmentActionUsage => local(value(self, Operand::Target)?)
                .zip(value(self, Operand::Assigned)?)
                .map(|it| Step::Assign(it.0, it.1)),
            Kind::IfActionUsage => match value(self, Operand::Condition)? {
                Some(condition) => Some(Step::If(condition, block(self, Role::Body)?, block(self, Role::Else)?)),
                None => None,
            },
            Kind::WhileLoopActionUsage => Some(Step::Loop {
                while_: value(self, Operand::Condition)?,
                body: block(self, Role::Body)?,
                until: value(self, Operand::Until)?,
            }),
            Kind::ForLoopActionUsage => {
                let variable = self
                    .model
                    .members_in_role(element, Role::LoopVariable)
                    .next()
                    .and_then(|it| self.instances[scope].members.get(&it).cloned());
                match (variable, value(self, Operand::Sequence)?) {
                    (Some(Member::Local(variable)), Some(over)) => {
                        Some(Step::For(variable, over, block(self, Role::Body)?))
                    }
                    _ => None,
                }
            }
            Kind::ActionUsage if self.performed(element).is_none() => {
                steps.extend(self.steps(scope)?);
                return Ok(steps);
            }
            _ => None,
        };
        let message = "a calculation can only branch, loop and assign its own features";
        steps.push(step.ok_or_else(|| self.refuse(element, message, "do this in an action"))?);
        Ok(steps)
    }

    /// Text in another language, in place of a body.
    pub(crate) fn refuse_opaque(&self, element: ElementId) -> Lowerable {
        let text = self
            .own_generals(element)
            .flat_map(|it| self.model.syntax(it).members.iter().map(move |&node| it.at(node)));
        match text.into_iter().find(|&it| self.model.syntax(it).kind == Kind::TextualRepresentation) {
            Some(text) => Err(self.refuse(
                text,
                format!("{} is written in another language", self.describe(element)),
                "write its body in SysML",
            )),
            None => Ok(()),
        }
    }
}

/// The condition, but true while a local up to `last` that it computes with or compares has no value.
fn once_given(condition: Expression, last: Local) -> Expression {
    let (site, mut needed) = (condition.site, Vec::new());
    condition.visit(&mut |inner| {
        let operands = match &inner.kind {
            ExpressionKind::Binary(BinaryOp::Coalesce | BinaryOp::Equal | BinaryOp::NotEqual, ..) => return,
            ExpressionKind::Binary(_, left, right) => vec![&**left, &**right],
            ExpressionKind::Builtin(Builtin::Present, operands) => operands.iter().collect(),
            _ => return,
        };
        let is_own = |operand: &&Expression| {
            let holders = std::iter::successors(Some(*operand), |it| {
                if let ExpressionKind::Field(holder, _) = &it.kind { Some(&**holder) } else { None }
            });
            holders.last().is_some_and(|it| matches!(it.kind, ExpressionKind::Local(local) if local.0 <= last.0))
        };
        needed.extend(
            operands
                .into_iter()
                .filter(is_own)
                .map(|it| (site, Expression::builtin(site, Builtin::NotEmpty, vec![it.clone()]))),
        );
    });
    Expression::binary(site, BinaryOp::Implies, all_of(site, needed), condition)
}

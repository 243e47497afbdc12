//! Calls: of the model's calculations, and of the Kernel Function Library.

use pipeline_diagnostics::FileId;
use pipeline_ir::*;
use pipeline_model::ElementId;
use pipeline_syntax::{Argument, Expr, ExprKind, Flags, Kind, Path};

use crate::context::{InstanceId, InstanceKind, Lowerable, Lowering, Member, refusal};
use crate::names::{Meaning, Mention};

fn operator(name: &str) -> Option<BinaryOp> {
    use BinaryOp::*;
    const NAMED: [(&str, BinaryOp); 25] = [
        ("+", Add),
        ("-", Subtract),
        ("*", Multiply),
        ("/", Divide),
        ("rat", Divide),
        ("%", Remainder),
        ("**", Power),
        ("^", Power),
        ("<", Less),
        ("<=", LessOrEqual),
        (">", Greater),
        (">=", GreaterOrEqual),
        ("==", Equal),
        ("===", Equal),
        ("!=", NotEqual),
        ("!==", NotEqual),
        ("xor", Xor),
        ("&", And),
        ("and", And),
        ("|", Or),
        ("or", Or),
        ("implies", Implies),
        ("??", Coalesce),
        ("..", Range),
        ("#", Index),
    ];
    NAMED.iter().find(|it| it.0 == name).map(|it| it.1)
}

impl Lowering<'_, '_> {
    pub(crate) fn call(
        &mut self,
        at: Mention,
        file: FileId,
        path: &Path,
        arguments: &[Argument],
    ) -> Lowerable<Expression> {
        let function = self.target(file, path)?;
        if let Some(test) = self.temporal_call(at, file, function, arguments) {
            return test;
        }
        if !self.model.kind(function).is_any(&[Kind::Function, Kind::Expression]) {
            if self.model.kind(function).is(Kind::Classifier) && !self.model.kind(function).is(Kind::Behavior) {
                return self.construct(at.scope, file, function, arguments, at.site);
            }
            let message = format!("{} cannot be called in an expression", self.describe(function));
            return Err(refusal(self.sources.span(at.site), message, "perform it as a step"));
        }
        let ordered = self.in_order(file, function, arguments)?;
        if self.model.is_library(function) {
            let (given, name) = (ordered.iter().copied().flatten().collect::<Vec<_>>(), self.name(function));
            if let ("TimeOf" | "DurationOf", [occurrence]) = (name, &given[..]) {
                return self.time_of(at, file, occurrence, name == "DurationOf");
            }
            let kind = match name {
                "collect" | "minimize" | "maximize" => Some(Iteration::Collect),
                "select" | "selectOne" => Some(Iteration::Select),
                "reject" => Some(Iteration::Reject),
                "forAll" => Some(Iteration::ForAll),
                "exists" => Some(Iteration::Exists),
                "reduce" => Some(Iteration::Reduce),
                _ => None,
            };
            if let (Some(kind), [over, body]) = (kind, &given[..]) {
                let items = self.iterate(at, file, kind, over, body)?;
                let last = [("minimize", Builtin::Min), ("maximize", Builtin::Max), ("selectOne", Builtin::Head)]
                    .into_iter()
                    .find(|it| it.0 == name);
                return Ok(last
                    .into_iter()
                    .fold(items, |items, last| Expression::builtin(at.site, last.1, vec![items])));
            }
        }
        let lower = |argument: Option<&Expr>| argument.map(|it| self.expression(at.scope, file, it)).transpose();
        let values = ordered.into_iter().map(lower).collect::<Lowerable<_>>()?;
        self.apply_function(at, file, path, values)
    }

    /// The arguments by the position of their parameters.
    fn in_order<'e>(
        &mut self,
        file: FileId,
        function: ElementId,
        arguments: &'e [Argument],
    ) -> Lowerable<Vec<Option<&'e Expr>>> {
        let mut ordered = Vec::new();
        for (position, argument) in arguments.iter().enumerate() {
            let position = match &argument.parameter {
                None => position,
                Some(path) => {
                    let is_named = |it: ElementId| {
                        self.aliases(it).any(|alias| self.model.declaration(alias).is_named(path.last().name))
                    };
                    let position = self.inputs_of(function).into_iter().position(is_named);
                    position.ok_or_else(|| {
                        refusal(
                            path.range().in_file(file),
                            format!("{} has no such input", self.describe(function)),
                            "",
                        )
                    })?
                }
            };
            ordered.resize(ordered.len().max(position + 1), None);
            ordered[position] = Some(&argument.value);
        }
        Ok(ordered)
    }

    pub(crate) fn inputs_of(&self, function: ElementId) -> Vec<ElementId> {
        let mut parameters = self.model.parameters(function);
        parameters.retain(|&it| {
            self.flags(it).contains(Flags::IN) && (self.model.is_library(function) || !self.model.is_library(it))
        });
        parameters
    }

    fn apply_function(
        &mut self,
        at: Mention,
        file: FileId,
        path: &Path,
        mut arguments: Vec<Option<Expression>>,
    ) -> Lowerable<Expression> {
        let (chain, span) = (self.chain(file, path)?, self.sources.span(at.site));
        let function = chain[chain.len() - 1];
        if self.model.standard("VerificationCases::PassIf") == Some(function)
            && let [Some(condition)] = &arguments[..]
            && let [Some(pass), Some(fail)] =
                ["VerificationCases::VerdictKind::pass", "VerificationCases::VerdictKind::fail"].map(|verdict| {
                    self.literal_of(self.model.standard(verdict)?).map(|it| Expression::constant(at.site, it))
                })
        {
            return Ok(Expression::conditional(at.site, condition.clone(), pass, fail));
        }
        if self.model.is_library(function) {
            if self.model.owner(function).is_some_and(|it| self.name(it) == "CollectionFunctions") {
                let collections = if matches!(self.name(function), "==" | "containsAll") { 2 } else { 1 };
                for argument in arguments.iter_mut().take(collections).flatten() {
                    *argument = self.elements_of(argument.clone());
                }
            }
            let message = format!("the library's `{}` cannot be evaluated with these arguments", self.name(function));
            return standard_call(at.site, self.name(function), arguments.into_iter().flatten().collect())
                .ok_or_else(|| refusal(span, message, ""));
        }
        let (function, scope) = if self.model.kind(function).is(Kind::Feature) {
            match self.resolve_chain(at, &chain)? {
                Meaning::Calculation(function, scope) => (function, scope),
                _ => return Err(refusal(span, "which calculation this is, only a run knows", "")),
            }
        } else {
            (function, self.instance_around(at.scope, function))
        };
        if arguments.len() > self.inputs_of(function).len() {
            return Err(refusal(
                span,
                format!("{} has fewer inputs than this call has arguments", self.describe(function)),
                "",
            ));
        }
        Ok(self.invoke(at.site, function, scope, None, arguments))
    }

    fn elements_of(&mut self, collection: Expression) -> Expression {
        let Some(elements) = self.model.standard("Collections::Collection::elements") else { return collection };
        Expression {
            site: collection.site,
            kind: ExpressionKind::Field(Box::new(collection), self.feature_id(elements)),
        }
    }

    /// The instance, if there is one here, of the type in which a definition is nested.
    pub(crate) fn instance_around(&self, scope: Option<InstanceId>, definition: ElementId) -> Option<InstanceId> {
        let owner = self.model.owner(definition).filter(|&owner| self.model.kind(owner).is(Kind::Type))?;
        self.scopes(scope).find(|&it| self.model.specializes(self.instances[it].element, owner))
    }

    pub(crate) fn iterate(
        &mut self,
        at: Mention,
        file: FileId,
        kind: Iteration,
        over: &Expr,
        body: &Expr,
    ) -> Lowerable<Expression> {
        let over = Box::new(self.expression(at.scope, file, over)?);
        let (variable, count) = (Local(self.locals), 1 + u32::from(kind == Iteration::Reduce));
        self.locals += 2;
        let variables = (variable.0..variable.0 + count).map(Local);
        let body = match &body.kind {
            ExprKind::Body(node) => self.expression_body(at, ElementId { file, node: *node }, variables),
            ExprKind::Function(path) | ExprKind::Reference(path) => {
                let arguments = variables.map(|it| Some(Expression { site: at.site, kind: ExpressionKind::Local(it) }));
                self.apply_function(at, file, path, arguments.collect())
            }
            _ => Err(refusal(body.range.in_file(file), "a function is needed here, such as `{ in x; x > 0 }`", "")),
        };
        self.locals -= 2;
        Ok(Expression { site: at.site, kind: ExpressionKind::Iterate { kind, over, variable, body: Box::new(body?) } })
    }

    /// Each further feature of the body, such as `attribute twice = 2 * x;`, is evaluated where it is used.
    fn expression_body(
        &mut self,
        at: Mention,
        body: ElementId,
        variables: impl Iterator<Item = Local>,
    ) -> Lowerable<Expression> {
        let scope = self.add_instance(body, InstanceKind::Block, at.scope, at.site)?;
        let (parameters, others): (Vec<_>, Vec<_>) =
            self.instances[scope].features.iter().partition(|&&it| self.flags(it).contains(Flags::IN));
        parameters
            .into_iter()
            .zip(variables)
            .for_each(|(parameter, local)| self.add_member(scope, parameter, Member::Local(local)));
        for feature in others {
            if let Some(valuation) = self.valuation(feature) {
                let value = self.expression(Some(scope), valuation.written.file, valuation.expr)?;
                self.add_member(scope, feature, Member::Value(value));
            }
        }
        let result = self
            .operand(body, pipeline_syntax::Slot::Result)
            .ok_or_else(|| self.refuse(body, "this body has no result", ""))?;
        self.expression(Some(scope), body.file, result)
    }
}

/// None if the library has no such function that can be evaluated.
fn standard_call(site: Site, name: &str, mut arguments: Vec<Expression>) -> Option<Expression> {
    let builtin = match (name, arguments.len()) {
        ("-", 1) => return Some(Expression::unary(site, UnaryOp::Negate, arguments.pop()?)),
        ("not", 1) => return Some(Expression::unary(site, UnaryOp::Not, arguments.pop()?)),
        ("+" | "create" | "re", 1) => return arguments.pop(),
        ("sum0" | "product1", 2) => {
            let (neutral, items) = (arguments.pop()?, arguments.pop()?);
            let all = Expression::builtin(site, Builtin::Concatenate, vec![items, neutral]);
            return Some(Expression::builtin(
                site,
                if name == "sum0" { Builtin::Sum } else { Builtin::Product },
                vec![all],
            ));
        }
        ("union" | "including", 2) => Builtin::Concatenate,
        ("same", _) => Builtin::Equals,
        ("contains" | "containsAll", _) => Builtin::Includes,
        ("ToRational" | "ToDimensionOneValue", _) => Builtin::ToReal,
        _ => match operator(name).filter(|_| arguments.len() == 2) {
            Some(op) => {
                let right = arguments.pop()?;
                return Some(Expression::binary(site, op, arguments.pop()?, right));
            }
            None => Builtin::named(name)?,
        },
    };
    builtin.takes(arguments.len()).then(|| Expression::builtin(site, builtin, arguments))
}

//! Reads a verification case: its subject, and the one property of its objective.

use pipeline_diagnostics::{Diagnostic, Span, codes};
use pipeline_ir::Liveness;
use pipeline_model::{ElementId, Model};
use pipeline_syntax::{Expr, ExprKind, Flags, Kind, RelationKind, Role, Slot as Operand, UnaryOperator};

use crate::context::{Lowerable, refusal};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operator {
    Eventually,
    MustAlways,
    Inevitably,
    LeadsTo,
    AlwaysPossible,
    IsStateActive,
}

/// They are ordinary calculations without a body, known by their names.
pub(crate) fn operator(model: &Model<'_>, function: ElementId) -> Option<Operator> {
    let operator = match model.name(function)?.as_str() {
        "eventually" => Operator::Eventually,
        "mustAlways" => Operator::MustAlways,
        "inevitably" => Operator::Inevitably,
        "leadsTo" => Operator::LeadsTo,
        "alwaysPossible" => Operator::AlwaysPossible,
        "isStateActive" => Operator::IsStateActive,
        _ => return None,
    };
    let is_calculation = model.kind(function).is_any(&[Kind::Function, Kind::Expression]);
    let has_body = || {
        model.syntax(function).operand(Operand::Result).is_some()
            || model
                .members_in_role(function, Role::Return)
                .any(|it| model.syntax(it).operand(Operand::Value).is_some())
    };
    // A calculation of the user's own may happen to have the name of one that Semantifyr does not know.
    let is_reserved = matches!(operator, Operator::Eventually | Operator::MustAlways | Operator::IsStateActive);
    (is_calculation && (is_reserved || !has_body())).then_some(operator)
}

pub(crate) struct Property<'db> {
    pub(crate) subject: ElementId,
    pub(crate) definition: ElementId,
    /// What is instantiated: the definition, unless the subject says more than that.
    pub(crate) entry: ElementId,
    /// The case, its objective, the requirement and the constraint. Each sees the features of those before it.
    pub(crate) scopes: Vec<ElementId>,
    /// The constraint in whose file the question is written.
    pub(crate) written: ElementId,
    pub(crate) question: Question<'db>,
}

/// The fields are those of a `Case`.
pub(crate) struct Question<'db> {
    pub(crate) condition: &'db Expr,
    pub(crate) seeks: bool,
    pub(crate) passes_if_reached: bool,
    pub(crate) liveness: Option<Liveness<&'db Expr>>,
}

pub fn verification_cases(model: &Model<'_>, file: pipeline_diagnostics::FileId) -> Vec<ElementId> {
    let is_case = |element: &ElementId| {
        let declaration = model.declaration(*element);
        let is_step = || {
            model
                .owner(*element)
                .is_some_and(|owner| model.kind(owner).is(Kind::Behavior) || model.kind(owner).is(Kind::Step))
        };
        let is_usage = declaration.kind == Kind::VerificationCaseUsage && declaration.name.is_some() && !is_step();
        (is_usage || declaration.kind == Kind::VerificationCaseDefinition)
            && !declaration.flags.contains(Flags::ABSTRACT)
    };
    model.elements(file).filter(is_case).collect()
}

pub(crate) fn invalid(span: Span, message: impl Into<String>) -> Box<Diagnostic> {
    Box::new(Diagnostic::new(codes::INVALID_PROPERTY, span, message))
}

/// Own and inherited, but not the library's.
fn in_role(model: &Model<'_>, element: ElementId, role: Role) -> Vec<ElementId> {
    let mut features = model.features(element);
    features.retain(|feature| !model.is_library(*feature) && model.declaration(*feature).role == role);
    features
}

fn only(model: &Model<'_>, owner: ElementId, found: &[ElementId], what: &str) -> Lowerable<ElementId> {
    match found {
        [one] => Ok(*one),
        [] => Err(invalid(model.span(owner), format!("a case needs {what} to be verified, and this has none"))),
        [_, second, ..] => Err(invalid(
            model.span(*second),
            format!("a case has {what}, and this is a second one: write a case for each"),
        )),
    }
}

pub(crate) fn property<'db>(model: &Model<'db>, case: ElementId) -> Lowerable<Property<'db>> {
    let subject = only(model, case, &in_role(model, case, Role::Subject), "one subject")?;
    let objective = only(model, case, &in_role(model, case, Role::Objective), "one objective")?;
    let requirements = [vec![objective], in_role(model, objective, Role::Verify)].concat();
    let all = |role| requirements.iter().flat_map(|requirement| in_role(model, *requirement, role)).collect::<Vec<_>>();
    if let Some(assumption) = all(Role::Assume).first() {
        return Err(invalid(
            model.span(*assumption),
            "a case cannot assume a constraint: make it part of the property, with `implies`",
        ));
    }
    if let Some(second) = requirements.get(2) {
        return Err(invalid(
            model.span(*second),
            "a case verifies one requirement, and this is a second one: write a case for each",
        ));
    }
    let constraint = only(model, objective, &all(Role::Require), "one `require constraint`")?;
    let nested = requirements.iter().flat_map(|requirement| in_role(model, *requirement, Role::Member));
    let steps = in_role(model, case, Role::Member)
        .into_iter()
        .filter(|member| model.kind(*member).is(Kind::ActionUsage) && !model.kind(*member).is(Kind::Expression));
    if let Some(extra) = nested.filter(|member| model.kind(*member).is(Kind::RequirementUsage)).chain(steps).next() {
        let message = format!(
            "`verify` decides one constraint for each case, and would pass over this {}",
            model.kind(extra).words()
        );
        return Err(refusal(model.span(extra), message, "state what must hold in the one `require constraint`"));
    }
    let generals = || model.reachable(constraint, |edge| edge.is_general() && !model.is_library(edge.target));
    let (written, result) = generals()
        .find_map(|general| Some((general, model.syntax(general).operand(Operand::Result)?)))
        .ok_or_else(|| {
            refusal(
                model.span(constraint),
                "`verify` does not support a constraint without an expression",
                "write `require constraint { … }`",
            )
        })?;
    let question = question(model, written, result)?;
    let (definition, entry) = instantiated(model, subject)?;
    Ok(Property {
        subject,
        definition,
        entry,
        scopes: [&[case], &requirements[..], &[constraint]].concat(),
        written,
        question,
    })
}

fn question<'db>(model: &Model<'db>, written: ElementId, property: &'db Expr) -> Lowerable<Question<'db>> {
    let (mut inner, mut is_negated) = (property, false);
    while let ExprKind::Unary(UnaryOperator::Not, operand) = &inner.kind {
        (inner, is_negated) = (operand, !is_negated);
    }
    let invariant = Question { condition: property, seeks: false, passes_if_reached: false, liveness: None };
    let ExprKind::Call(path, arguments) = &inner.kind else { return Ok(invariant) };
    let function = model.target(written.file, path);
    let Some((function, temporal)) = function.and_then(|it| Some((it, operator(model, it)?))) else {
        return Ok(invariant);
    };
    let mut arguments: Vec<_> = arguments.iter().collect();
    let parameters = model.parameters(function);
    arguments.sort_by_key(|argument| {
        let named = argument.parameter.as_ref().and_then(|path| model.target(written.file, path));
        parameters.iter().position(|parameter| Some(*parameter) == named)
    });
    let (condition, seeks, liveness) = match (temporal, arguments.as_slice()) {
        (Operator::IsStateActive, _) => return Ok(invariant),
        (Operator::Eventually, [condition]) => (condition, true, None),
        (Operator::MustAlways, [condition]) => (condition, false, None),
        (Operator::Inevitably, [condition]) => (condition, true, Some(Liveness::Inevitably)),
        (Operator::AlwaysPossible, [condition]) => (condition, true, Some(Liveness::AlwaysPossible)),
        (Operator::LeadsTo, [trigger, response]) => (response, true, Some(Liveness::After(&trigger.value))),
        _ => {
            let wanted = if temporal == Operator::LeadsTo { "a trigger and a response" } else { "one condition" };
            return Err(invalid(inner.range.in_file(written.file), format!("this property takes {wanted}")));
        }
    };
    let passes_if_reached = (temporal == Operator::Eventually) != is_negated;
    Ok(Question { condition: &condition.value, seeks, passes_if_reached, liveness })
}

fn instantiated(model: &Model<'_>, subject: ElementId) -> Lowerable<(ElementId, ElementId)> {
    let aliases =
        || [subject].into_iter().chain(model.all_redefinitions(subject)).filter(|alias| !model.is_library(*alias));
    let value = aliases().find_map(|alias| Some((alias.file, model.syntax(alias).operand(Operand::Value)?)));
    let has_body = aliases().any(|alias| model.members(alias).any(|member| model.kind(member).is(Kind::Usage)));
    let usage = match value {
        None => subject,
        Some((file, Expr { kind: ExprKind::Reference(path), .. })) if !path.is_chain() && !has_body => {
            model.target(file, path).unwrap_or(subject)
        }
        Some((file, other)) => {
            return Err(refusal(
                other.range.in_file(file),
                "`verify` does not support a subject with this value",
                "type it by a part definition, or bind it to a part by name and give it no body",
            ));
        }
    };
    let types: Vec<_> = model.types(usage).into_iter().filter(|definition| !model.is_library(*definition)).collect();
    let Some(&definition) = types.first().filter(|definition| model.kind(**definition).is(Kind::PartDefinition)) else {
        return Err(invalid(model.span(subject), "the subject of a case is typed by a part definition"));
    };
    let says_more = has_body || aliases().any(|alias| model.related(alias, RelationKind::Subsets).is_some());
    Ok((definition, if usage != subject || types.len() > 1 || says_more { usage } else { definition }))
}

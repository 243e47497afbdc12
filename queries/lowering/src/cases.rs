//! Lowers a subject together with the properties of its verification cases.

use foldhash::{HashMap, HashSet};
use pipeline_diagnostics::{Diagnostic, FileId, Span};
use pipeline_ir::*;
use pipeline_model::{ElementId, Model};
use pipeline_syntax::{Argument, Expr, ExprKind, Kind, Role, Slot as Operand};

use crate::context::{InstanceId, InstanceKind, Lowerable, Lowering, Member, lower_with, refusal};
use crate::names::{Meaning, Mention};
use crate::properties::{Operator, Property, Question, invalid, operator, property};

pub struct LoweredCases {
    /// It has those of the cases that could be lowered.
    pub subject: Subject,
    /// The others, each with the reason.
    pub refused: Vec<(ElementId, Diagnostic)>,
    /// An error among these stands for all of the cases.
    pub diagnostics: Vec<Diagnostic>,
    /// The declarations that the subject and the cases were made from.
    pub reached: Vec<Span>,
    /// The names of the members of its parts, ports and states.
    pub features: HashSet<&'static str>,
}

pub fn case_heading(model: &Model<'_>, case: ElementId) -> CaseHeading {
    CaseHeading { name: qualified(model, case), span: model.span(case) }
}

fn qualified(model: &Model<'_>, element: ElementId) -> Vec<String> {
    model.name_segments(element).into_iter().map(|name| name.as_str().to_owned()).collect()
}

/// What a case instantiates. Cases that agree on it can be lowered together.
pub fn case_entry(model: &Model<'_>, case: ElementId) -> Result<ElementId, Box<Diagnostic>> {
    property(model, case).map(|property| property.entry)
}

/// None if there are no cases, or `case_entry` fails for one.
pub fn lower_cases(model: &Model<'_>, cases: &[ElementId], asserts_all: bool) -> Option<LoweredCases> {
    let properties = cases.iter().map(|case| property(model, *case).ok()).collect::<Option<Vec<_>>>()?;
    let &Property { entry, definition, .. } = properties.first()?;
    Some(lower_subject(model, [entry, definition], cases, &properties, asserts_all))
}

/// A part definition or a usage, with no case.
pub fn lower_part(model: &Model<'_>, part: ElementId) -> LoweredCases {
    let has_body = model.members(part).any(|member| model.kind(member).is(Kind::Usage));
    let is_plain_usage = model.kind(part).is(Kind::Usage) && !has_body;
    let definition = model.types(part).into_iter().find(|it| is_plain_usage && !model.is_library(*it));
    lower_subject(model, [part, definition.unwrap_or(part)], &[], &[], false)
}

fn lower_subject(
    model: &Model<'_>,
    [entry, definition]: [ElementId; 2],
    cases: &[ElementId],
    properties: &[Property<'_>],
    asserts_all: bool,
) -> LoweredCases {
    let file = cases.first().unwrap_or(&entry).file;
    let (lowered, extra) = lower_with(model, entry, |lowering, root| {
        lowering.asserts_all = asserts_all;
        let (features, inputs, messages) = (lowering.member_names(), lowering.inputs(root), lowering.messages());
        lowering.refuse_open_multiplicities();
        let conditions: Vec<_> = properties.iter().map(|property| lowering.property(root, property)).collect();
        (conditions, features, inputs, messages, lowering.offered_items(&[file, definition.file]))
    });
    let (conditions, features, inputs, messages, field_ranges) = extra.unwrap_or_default();
    let is_connected =
        |port| lowered.program.connections.iter().any(|connection| connection.from == port || connection.to == port);
    let unconnected = messages.into_iter().filter(|(port, _)| !is_connected(*port)).map(|(_, span)| {
        *refusal(
            span,
            "`verify` does not support a `message` between ports that nothing connects",
            "a message only describes an exchange: add a `flow`",
        )
    });
    let diagnostics = lowered.diagnostics.into_iter().chain(unconnected).collect();
    let (mut accepted, mut refused) = (Vec::new(), Vec::new());
    for ((case, property), condition) in cases.iter().zip(properties).zip(conditions) {
        let Property { subject, question: Question { seeks, passes_if_reached, .. }, .. } = *property;
        let (heading, subject) =
            (case_heading(model, *case), model.name(subject).map_or("subj", |name| name.as_str()).to_owned());
        match condition {
            Ok((condition, liveness)) => {
                accepted.push(Case { heading, subject, condition, seeks, passes_if_reached, liveness })
            }
            Err(reason) => refused.push((*case, *reason)),
        }
    }
    let outsiders = lowered.roots.into_iter().filter(|(object, _)| *object != Program::ROOT);
    let subject = Subject {
        language: Language::Sysml,
        transition_ordinals: transition_ordinals(model, &lowered.program, &lowered.sources),
        program: lowered.program,
        sources: lowered.sources,
        definition: qualified(model, definition),
        cases: accepted,
        top_down: Vec::new(),
        field_ranges,
        inputs,
        outsiders: outsiders.map(|(object, element)| (object, qualified(model, element))).collect(),
    };
    LoweredCases { subject, refused, diagnostics, reached: lowered.reached, features }
}

fn transition_ordinals(model: &Model<'_>, program: &Program, sources: &Sources) -> Vec<u32> {
    let mut starts = HashMap::<FileId, Vec<u32>>::default();
    let is_unnamed =
        |element: &ElementId| model.kind(*element).is(Kind::TransitionUsage) && model.name(*element).is_none();
    let ordinal = |transition: &Transition| {
        let Span { file, range } = sources.span(transition.site);
        let unnamed =
            || model.elements(file).filter(is_unnamed).map(|element| model.syntax(element).range.start).collect();
        starts.entry(file).or_insert_with(unnamed).partition_point(|start| *start < range.start) as u32
    };
    program.transitions.values().map(ordinal).collect()
}

impl Lowering<'_, '_> {
    fn property(
        &mut self,
        root: InstanceId,
        property: &Property<'_>,
    ) -> Lowerable<(Expression, Option<Liveness<Expression>>)> {
        let mut around = None;
        for &element in &property.scopes {
            let site = self.named_site(element, None);
            let scope = self.add_instance(element, InstanceKind::Block, around, site)?;
            self.define_case_features(scope, root, around.is_none())?;
            around = Some(scope);
        }
        let Question { condition, liveness, .. } = &property.question;
        let mut lower = |expr: &&Expr| self.expression(around, property.written.file, expr);
        let liveness = liveness.as_ref().map(|liveness| liveness.try_map(&mut lower)).transpose()?;
        Ok((lower(condition)?, liveness))
    }

    /// The subject of a case is the root, and so is that of a requirement unless it is bound. Any other feature stands
    /// for its value, as redefined here. One without a value that can be lowered is refused where it is read.
    fn define_case_features(&mut self, scope: InstanceId, root: InstanceId, is_case: bool) -> Lowerable {
        let mut slots = Vec::new();
        for feature in self.instances[scope].features.clone() {
            if self.role(feature) == Role::Subject {
                let meant = match self.valuation(feature).filter(|_| !is_case) {
                    Some(value) => {
                        self.instances_meant(self.instances[scope].parent, value.written.file, value.expr)?
                    }
                    None => vec![root],
                };
                self.add_member(scope, feature, Member::Instances(meant, None));
            } else if self.holds_value(feature) {
                let slot = self.add_slot(feature, Some(scope));
                self.add_member(scope, feature, Member::Slot(slot));
                slots.extend(self.valuation(feature).map(|value| (slot, value)));
            }
        }
        for (slot, value) in slots {
            if let Ok(value) = self.expression(Some(scope), value.written.file, value.expr) {
                self.program.slots[slot].initial = Initial::Bound(value);
            }
        }
        Ok(())
    }

    /// A call of `isStateActive`, or of a temporal operator where none may stand.
    pub(crate) fn temporal_call(
        &mut self,
        at: Mention,
        file: FileId,
        function: ElementId,
        arguments: &[Argument],
    ) -> Option<Lowerable<Expression>> {
        let (span, has_body) = (self.sources.span(at.site), self.operand(function, Operand::Result).is_some());
        if operator(self.model, function).filter(|_| !has_body)? != Operator::IsStateActive {
            let message =
                format!("`{}` may stand only around the whole property of a verification case", self.name(function));
            let help = "for \"always, and then\" there are `leadsTo(a, b)` and `alwaysPossible(c)` in `Temporal`";
            return Some(Err(Box::new(invalid(span, message).with_help(help))));
        }
        let state = match arguments {
            [argument] => {
                self.instances_meant(at.scope, file, &argument.value).ok().filter(|instances| instances.len() == 1)
            }
            _ => None,
        };
        Some(match state.and_then(|instances| self.state_meant(&Meaning::Instances(instances))) {
            Some(state) => Ok(Expression { site: at.site, kind: ExpressionKind::IsActive(state) }),
            None => Err(invalid(span, "`isStateActive` needs the path of one exhibited state, or of a state in one")),
        })
    }

    /// What a path names that exists from the start. `wheels#(2).Mode` picks one instance of several.
    fn instances_meant(&mut self, scope: Option<InstanceId>, file: FileId, expr: &Expr) -> Lowerable<Vec<InstanceId>> {
        let at = self.mention(scope, expr.range.in_file(file));
        let meaning = match &expr.kind {
            ExprKind::Reference(path) => Some(self.resolve(scope, file, path)?),
            ExprKind::Member(operand, path) => {
                let first = Meaning::Instances(self.instances_meant(scope, file, operand)?);
                Some(self.chain(file, path)?.into_iter().try_fold(first, |of, feature| self.step(at, of, feature))?)
            }
            ExprKind::Index(items, position) => {
                let (items, position) = (self.instances_meant(scope, file, items)?, self.integer(file, position));
                position
                    .and_then(|position| items.get(usize::try_from(position).ok()?.checked_sub(1)?))
                    .map(|item| Meaning::Instances(vec![*item]))
            }
            _ => None,
        };
        match meaning {
            Some(Meaning::Instances(instances)) => Ok(instances),
            _ => Err(refusal(expr.range.in_file(file), "this is not a part or a state that exists from the start", "")),
        }
    }

    pub(crate) fn integer(&mut self, file: FileId, expr: &Expr) -> Option<i64> {
        if let Value::Integer(integer) = self.constant(file, expr, 0)? { Some(integer) } else { None }
    }
}

//! The values that the environment chooses from: all of a finite type, and of an infinite one those that look telling.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use pipeline_ir::code::{Code, Routine};
use pipeline_ir::*;

use super::super::access::Accesses;
use super::expressions;
use crate::plan::Plan;

/// More values of one attribute, or of one item, are sampled.
const MOST_VALUES: usize = 1 << 16;
const MOST_SAMPLES: usize = 64;
/// Attribute definitions may contain themselves.
const DEEPEST_RECORD: usize = 4;

/// An attribute that has no value and that nothing assigns.
pub(super) struct Given {
    pub(super) slot: SlotId,
    pub(super) values: Vec<Routine>,
    pub(super) is_sampled: bool,
    /// Whether the environment may change it at any time.
    pub(super) is_input: bool,
}

pub(super) struct Domain {
    pub(super) values: Vec<Expression>,
    /// The attribute that has values besides these.
    pub(super) sampled: Option<Site>,
}

type Limits = (Option<i64>, Option<i64>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Slot(SlotId),
    Field(FeatureId),
}

/// What the model and its cases do with values.
pub(super) struct Survey<'a> {
    pub(super) subject: &'a Subject,
    is_read: Vec<bool>,
    is_written: Vec<bool>,
    read_fields: HashSet<FeatureId>,
    /// Whether a structured value may be used other than through its features.
    uses_records_whole: bool,
    /// What each comparison reads, and its constants.
    comparisons: Vec<(Vec<Holder>, Vec<Value>)>,
    /// The slots that are asked whether they have a value.
    optional: HashSet<SlotId>,
}

impl<'a> Survey<'a> {
    pub(super) fn new(subject: &'a Subject, plan: &Plan, accesses: &Accesses) -> Self {
        let program = &subject.program;
        let mut survey = Self {
            subject,
            is_read: program.slots.ids().map(|slot| !accesses.is_dead(slot)).collect(),
            is_written: program.slots.ids().map(|slot| accesses.is_written(slot)).collect(),
            read_fields: HashSet::new(),
            uses_records_whole: false,
            comparisons: Vec::new(),
            optional: HashSet::new(),
        };
        let mut visit = |kind: &ExpressionKind| survey.note(kind);
        plan.evaluates(|kind| (visit(kind), false).1);
        subject.cases.iter().flat_map(expressions).for_each(|it| it.visit(&mut |inner| visit(&inner.kind)));
        survey
    }

    fn note(&mut self, kind: &ExpressionKind) {
        use BinaryOp::*;
        let program = &self.subject.program;
        let is_null = |operand: &Expression| operand.as_constant() == Some(&Value::Null);
        let (asked, compared): (Option<&Expression>, Vec<&Expression>) = match kind {
            ExpressionKind::Field(_, feature) => return self.read_fields.extend([*feature]),
            ExpressionKind::Binary(Coalesce, left, _) => (Some(left), Vec::new()),
            ExpressionKind::Binary(Equal | NotEqual, left, right) if is_null(right) => (Some(left), Vec::new()),
            ExpressionKind::Binary(Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual, left, right) => {
                (None, vec![left, right])
            }
            ExpressionKind::Builtin(Builtin::IsEmpty | Builtin::NotEmpty | Builtin::Size, operands) => {
                (operands.first(), Vec::new())
            }
            ExpressionKind::Builtin(
                Builtin::Concatenate | Builtin::Enqueue | Builtin::Front | Builtin::Dequeue | Builtin::Present,
                _,
            ) => return,
            ExpressionKind::Builtin(_, operands) => {
                return self.uses_records_whole |= operands.iter().any(|operand| self.may_be_record(operand));
            }
            _ => return,
        };
        // Lowering asks that itself of a value with constraints, at the place of the declaration.
        if let Some(&Expression { site, kind: ExpressionKind::Slot(slot) }) = asked {
            self.optional.extend((site != program.slots[slot].site).then_some(slot));
        }
        self.uses_records_whole |= !compared.is_empty() && compared.iter().all(|operand| self.may_be_record(operand));
        let (mut holders, mut constants) = (Vec::new(), Vec::new());
        for operand in compared {
            program.visit_deeply(operand, &mut |inner| match &inner.kind {
                ExpressionKind::Constant(value) => constants.push(value.clone()),
                ExpressionKind::Field(_, feature) => holders.push(Holder::Field(*feature)),
                ExpressionKind::Slot(slot) => {
                    holders.push(Holder::Slot(*slot));
                    if let Initial::Value(value) = &program.slots[*slot].initial {
                        constants.extend(value.as_constant().cloned());
                    }
                }
                _ => {}
            });
        }
        self.comparisons.extend((!constants.is_empty()).then_some((holders, constants)));
    }

    fn may_be_record(&self, expression: &Expression) -> bool {
        let program = &self.subject.program;
        let allows = |ty| match ty {
            Type::Class(class) => program.classes[class].kind == ClassKind::Data,
            ty => ty == Type::Any,
        };
        let mut fields = program.classes.values().flat_map(|class| &class.fields);
        match &expression.kind {
            ExpressionKind::Constant(value) => value.items().iter().any(|item| matches!(item, Value::Record(_))),
            ExpressionKind::Slot(slot) => allows(program.slots[*slot].ty),
            ExpressionKind::Field(_, feature) => fields.any(|field| field.feature == *feature && allows(field.ty)),
            ExpressionKind::Binary(op, ..) => matches!(op, BinaryOp::Index | BinaryOp::Coalesce),
            ExpressionKind::Unary(..) | ExpressionKind::IsActive(_) | ExpressionKind::Is { .. } => false,
            _ => true,
        }
    }

    /// For each slot, whether the model or one of the expressions reads it, or a value that was made from it.
    pub(super) fn live_slots<'e>(&self, expressions: impl Iterator<Item = &'e Expression>) -> Vec<bool> {
        let (program, mut is_live) = (&self.subject.program, self.is_read.clone());
        expressions.flat_map(|it| program.slots_read(it)).for_each(|slot| is_live[slot.index()] = true);
        for (slot, value) in program.initial_values().into_iter().rev() {
            if is_live[slot.index()] {
                program.slots_read(value).into_iter().for_each(|read| is_live[read.index()] = true);
            }
        }
        is_live
    }

    pub(super) fn givens(&self, code: &mut Code) -> Vec<Given> {
        let program = &self.subject.program;
        let (is_live, ranges) =
            (self.live_slots(self.subject.cases.iter().flat_map(expressions)), self.asserted_ranges());
        let lasting = program.objects.values().filter(|object| !matches!(object.kind, ObjectKind::Performance(_)));
        let mut givens = Vec::new();
        for &(feature, slot) in lasting.flat_map(|object| &object.fields) {
            let Slot { site, ty, many, ref initial, .. } = program.slots[slot];
            let is_open = *initial == Initial::Unset && !self.is_written[slot.index()] && is_live[slot.index()];
            if !is_open || matches!(ty, Type::Class(class) if program.classes[class].kind == ClassKind::Occurrence) {
                continue;
            }
            let range = ranges.get(&slot).copied().unwrap_or_default();
            let mut domain = self.domain(site, ty, range, &[Holder::Slot(slot), Holder::Field(feature)], 0);
            if many || self.optional.contains(&slot) {
                domain.values.insert(0, Expression::constant(site, Value::Null));
            }
            givens.push(Given {
                slot,
                values: domain.values.iter().map(|value| code.compile(value)).collect(),
                is_sampled: many || domain.sampled.is_some(),
                is_input: self.subject.inputs.contains(&slot),
            });
        }
        givens
    }

    /// What the constraints of parts say of integers, by comparing them with constants.
    fn asserted_ranges(&self) -> HashMap<SlotId, Limits> {
        use BinaryOp::*;
        let constraints = self.subject.program.constraints.iter().filter(|it| it.during.is_none());
        let (mut waiting, mut ranges): (Vec<_>, HashMap<_, Limits>) =
            (constraints.map(|it| &it.condition).collect(), HashMap::new());
        while let Some(expression) = waiting.pop() {
            let ExpressionKind::Binary(op, left, right) = &expression.kind else { continue };
            let (slot, bound, is_mirrored) = match (&left.kind, &right.kind) {
                (&ExpressionKind::Slot(slot), &ExpressionKind::Constant(Value::Integer(bound))) => (slot, bound, false),
                (&ExpressionKind::Constant(Value::Integer(bound)), &ExpressionKind::Slot(slot)) => (slot, bound, true),
                _ => {
                    waiting.extend([&**left, &**right].into_iter().filter(|_| *op == And));
                    continue;
                }
            };
            let slack = i64::from(matches!(op, Less | Greater));
            let (first, last) = match (op, is_mirrored) {
                (Less | LessOrEqual, false) | (Greater | GreaterOrEqual, true) => (None, bound.checked_sub(slack)),
                (Greater | GreaterOrEqual, false) | (Less | LessOrEqual, true) => (bound.checked_add(slack), None),
                (Equal, _) => (Some(bound), Some(bound)),
                _ => continue,
            };
            let known = ranges.entry(slot).or_default();
            *known = (known.0.max(first), known.1.into_iter().chain(last).min());
        }
        ranges
    }

    /// The items of a class, or the bare values of a type, which these slots accept.
    pub(super) fn payloads(&self, site: Site, ty: Type, slots: &[SlotId]) -> Domain {
        match ty {
            Type::Class(class) if self.subject.program.classes[class].kind != ClassKind::Enumeration => {
                self.instances(class, 0)
            }
            _ => self.domain(
                site,
                ty,
                Limits::default(),
                &slots.iter().map(|&it| Holder::Slot(it)).collect::<Vec<_>>(),
                0,
            ),
        }
    }

    pub(super) fn is_read(&self, slot: SlotId) -> bool {
        self.is_read[slot.index()]
    }

    /// A feature that nothing reads has one value, which stands for all.
    fn instances(&self, class: ClassId, depth: usize) -> Domain {
        let (program, mut sampled) = (&self.subject.program, None);
        let (definition, mut all) = (&program.classes[class], vec![Vec::new()]);
        for field in definition.fields.iter().filter(|field| !field.bound) {
            let site = program.features[field.feature];
            let declared = self.subject.field_ranges.iter().find(|it| (it.class, it.feature) == (class, field.feature));
            let range =
                declared.and_then(|it| it.values).map_or(Limits::default(), |(first, last)| (Some(first), Some(last)));
            let mut domain = self.domain(site, field.ty, range, &[Holder::Field(field.feature)], depth + 1);
            domain.sampled = domain.sampled.or(field.many.then_some(site));
            let is_compared = self.uses_records_whole && definition.kind == ClassKind::Data;
            if !is_compared && !self.read_fields.contains(&field.feature) {
                domain = domain.first_only();
            }
            if all.len() * domain.values.len() > MOST_VALUES {
                domain.values.truncate((MOST_VALUES / all.len()).max(1));
                domain.sampled = Some(site);
            }
            sampled = sampled.or(domain.sampled);
            let longer = |known: &Vec<_>, value: &Expression| [&known[..], &[(field.feature, value.clone())]].concat();
            all = all.iter().flat_map(|known| domain.values.iter().map(|value| longer(known, value))).collect();
        }
        let new = |fields| Expression { site: definition.site, kind: ExpressionKind::New(class, fields) };
        Domain { values: all.into_iter().map(new).collect(), sampled }
    }

    fn domain(&self, site: Site, ty: Type, range: Limits, holders: &[Holder], depth: usize) -> Domain {
        let classes = &self.subject.program.classes;
        let (first, last) = (range.0.max((ty == Type::Natural).then_some(0)), range.1);
        let counted = |count: usize| first.unwrap_or(0).max(0)..=last.unwrap_or(i64::MAX).min(count as i64 - 1);
        let (values, is_whole): (Vec<Value>, bool) = match (ty, first.zip(last)) {
            (Type::Boolean, _) => (counted(2).map(|it| (it == 1).into()).collect(), true),
            (Type::Class(class), _) if classes[class].kind == ClassKind::Enumeration => {
                (counted(classes[class].literals.len()).map(|it| Value::Literal(class, it as u32)).collect(), true)
            }
            (Type::Class(class), _) if depth < DEEPEST_RECORD => {
                let mut domain = self.instances(class, depth);
                let has_special = classes.values().any(|it| it.generals.contains(&class));
                domain.sampled = domain.sampled.or(has_special.then_some(site));
                return domain;
            }
            (Type::Integer | Type::Natural, Some((first, last))) if last.abs_diff(first) < MOST_VALUES as u64 => {
                ((first..=last).map(Value::Integer).collect(), true)
            }
            _ => (self.samples(ty, (first, last), holders), false),
        };
        let values = values.into_iter().map(|value| Expression::constant(site, value)).collect();
        Domain { values, sampled: (!is_whole).then_some(site) }
    }

    /// The constants that it is compared with, and what lies beside and between those, the smallest first.
    fn samples(&self, ty: Type, (first, last): Limits, holders: &[Holder]) -> Vec<Value> {
        let is_own = |read: &Vec<Holder>| read.iter().any(|holder| holders.contains(holder));
        // What is never compared itself may be assigned to something that is.
        let has_own = self.comparisons.iter().any(|it| is_own(&it.0));
        let constants = || self.comparisons.iter().filter(|it| !has_own || is_own(&it.0)).flat_map(|it| &it.1);
        let unit = constants().find_map(|it| if let Value::Quantity(it) = it { Some(&it.unit) } else { None });
        let unit = unit.filter(|_| matches!(ty, Type::Real | Type::Any));
        let number = |value: &Value| match (value, unit) {
            (Value::Quantity(it), Some(unit)) if it.unit.dimension == unit.dimension => {
                Some(it.number.as_f64()? * it.unit.scale.get() / unit.scale.get())
            }
            (value, None) => value.as_f64().filter(|it| it.is_finite()),
            _ => None,
        };
        let ends = first.into_iter().chain(last).map(|end| end as f64);
        let mut numbers: Vec<_> = constants().filter_map(number).chain(ends).chain([0.0]).collect();
        numbers.sort_by(f64::total_cmp);
        let between: Vec<_> =
            numbers.windows(2).filter(|it| it[1] - it[0] <= 1.0).map(|it| it[0].midpoint(it[1])).collect();
        numbers = numbers.iter().flat_map(|it| [it - 1.0, *it, it + 1.0]).chain(between).collect();
        numbers.retain(|&it| first.is_none_or(|first| it >= first as f64) && last.is_none_or(|last| it <= last as f64));
        numbers.sort_by(|a, b| a.abs().total_cmp(&b.abs()).then(b.total_cmp(a)));
        let real = |number| Real::new(number).map_or(Value::Null, Value::Real);
        let mut samples: Vec<Value> = match (ty, unit) {
            (Type::Class(_), _) => vec![Value::Null],
            (Type::String, _) => {
                let texts = constants().filter(|it| matches!(it, Value::String(_))).cloned();
                [String::new().into()].into_iter().chain(texts).collect()
            }
            (_, Some(unit)) => {
                let quantity = |it| Value::Quantity(Arc::new(Quantity { number: real(it), unit: unit.clone() }));
                numbers.into_iter().map(quantity).collect()
            }
            (Type::Real, None) => numbers.into_iter().map(real).collect(),
            (_, None) => numbers.into_iter().map(|it| Value::Integer(it as i64)).collect(),
        };
        let mut seen = HashSet::new();
        samples.retain(|sample| seen.insert(sample.clone()));
        samples.truncate(MOST_SAMPLES);
        samples
    }
}

impl Domain {
    fn first_only(mut self) -> Self {
        self.values.truncate(1);
        Self { sampled: None, ..self }
    }
}

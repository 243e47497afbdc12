//! What verification needs to know of a subject besides its program: all that may come from outside, what it leaves
//! open, and the names that it uses.

use foldhash::{HashMap, HashSet};
use pipeline_diagnostics::{FileId, Span};
use pipeline_ir::*;
use pipeline_model::ElementId;
use pipeline_syntax::{BinaryOperator, Expr, ExprKind, Flags, Kind, RelationKind, Slot as Operand};

use crate::context::{InstanceId, InstanceKind, Lowering};
use crate::names::Meaning;

type Bounds = (Option<i64>, Option<i64>);

impl Lowering<'_, '_> {
    /// The features of each part and port.
    fn structural_features(&self) -> Vec<(InstanceId, ElementId)> {
        let structures = self.instances.iter().filter(|(_, instance)| instance.kind == InstanceKind::Structure);
        structures.flat_map(|(id, instance)| instance.features.iter().map(move |feature| (id, *feature))).collect()
    }

    /// The `in` features of the subject and of its ports.
    pub(crate) fn inputs(&self, root: InstanceId) -> Vec<SlotId> {
        let is_port = |instance: &InstanceId| self.model.kind(self.instances[*instance].element).is(Kind::PortUsage);
        let holders = self
            .instances
            .ids()
            .filter(|holder| self.scopes(Some(*holder)).find(|scope| !is_port(scope)) == Some(root));
        let slots = holders.flat_map(|holder| self.own_slots(holder).into_iter().map(move |slot| (holder, slot)));
        slots
            .filter(|(holder, slot)| self.port_direction(*holder, self.origins[*slot].feature).contains(Flags::IN))
            .map(|(_, slot)| slot)
            .collect()
    }

    /// The ports that a `message` ends at, each with the message's place.
    pub(crate) fn messages(&mut self) -> Vec<(ObjectId, Span)> {
        let (model, mut ports) = (self.model, Vec::new());
        for (scope, message) in self.structural_features() {
            for end in if self.flags(message).contains(Flags::MESSAGE) { model.ends(message) } else { Vec::new() } {
                let path = (!model.is_library(end))
                    .then(|| model.syntax(end).related(RelationKind::References).next())
                    .flatten();
                let path = path.filter(|path| {
                    model.target(end.file, path).is_some_and(|target| model.kind(target).is(Kind::PortUsage))
                });
                if let Some(Ok(Meaning::Instances(ends))) = path.map(|path| self.resolve(Some(scope), end.file, path)) {
                    ports.extend(
                        ends.into_iter().filter_map(|end| Some((self.instances[end].object?, self.head(message)))),
                    );
                }
            }
        }
        ports
    }

    /// A run makes the fewest instances that are allowed. A proof for that number says nothing of the others.
    pub(crate) fn refuse_open_multiplicities(&mut self) {
        for (_, feature) in self.structural_features() {
            let is_owned = !self.flags(feature).intersects(Flags::REFERENCE | Flags::ABSTRACT | Flags::INOUT);
            if is_owned
                && self.model.kind(feature).is(Kind::PartUsage)
                && self
                    .multiplicity(feature)
                    .is_ok_and(|count| count.is_some_and(|count| Some(count.lower) != count.upper))
                && self.has_behaviour(feature, &mut HashSet::default())
            {
                let message =
                    format!("`verify` does not support {}, whose number of instances is open", self.describe(feature));
                self.diagnostics.push(*self.refuse(feature, message, "redefine it with one number, such as `[2]`"));
            }
        }
    }

    fn has_behaviour(&mut self, part: ElementId, seen: &mut HashSet<ElementId>) -> bool {
        let is_part = |this: &Self, feature| {
            this.model.kind(feature).is(Kind::PartUsage) && !this.flags(feature).contains(Flags::REFERENCE)
        };
        seen.insert(part)
            && self.features(part).into_iter().any(|feature| {
                self.starts_by_itself(feature) || (is_part(self, feature) && self.has_behaviour(feature, seen))
            })
    }

    pub(crate) fn member_names(&self) -> HashSet<&'static str> {
        let lasting = self
            .instances
            .values()
            .filter(|instance| matches!(instance.kind, InstanceKind::Structure | InstanceKind::State(_)));
        let elements: HashSet<_> = lasting.map(|instance| instance.element).collect();
        let members = elements
            .into_iter()
            .flat_map(|element| self.own_generals(element))
            .flat_map(|general| self.model.members(general));
        let names =
            members.flat_map(|member| [self.model.declaration(member).name, self.model.declaration(member).short_name]);
        names.flatten().map(|name| name.as_str()).collect()
    }

    /// Makes a class of each item definition that the environment may offer, and gives what is declared of their values.
    pub(crate) fn offered_items(&mut self, files: &[FileId]) -> Vec<FieldRange> {
        let model = self.model;
        let mut files: Vec<_> =
            files.iter().copied().chain(self.class_elements.iter().map(|element| element.file)).collect();
        files.retain(|file| !model.is_library(ElementId::root(*file)));
        pipeline_model::sort_by_path(model.db(), &mut files, |file| *file);
        files.dedup();
        let is_item = |element: &ElementId| model.kind(*element) == Kind::ItemDefinition;
        files.into_iter().flat_map(|file| model.elements(file)).filter(is_item).for_each(|item| _ = self.class(item));
        let mut ranges = Vec::new();
        for element in self.class_elements.clone() {
            let class = self.class(element);
            if model.kind(element).is_any(&[Kind::PartDefinition, Kind::PortDefinition])
                || self.program.classes[class].fields.is_empty()
            {
                continue;
            }
            let is_constrained = self.asserts_all
                && self
                    .features(element)
                    .into_iter()
                    .any(|it| self.is_checked_constraint(it) || self.holds_value(it) && self.is_asserting(it));
            if is_constrained || self.program.classes[class].fields.iter().any(|field| field.bound) {
                self.creatable_class(element);
            }
            ranges.extend(self.field_ranges(element, class));
        }
        ranges
    }

    fn field_ranges(&mut self, item: ElementId, class: ClassId) -> Vec<FieldRange> {
        let (features, mut bounds, mut is_understood) =
            (self.features(item), HashMap::<FeatureId, Bounds>::default(), true);
        for &feature in &features {
            if self.model.kind(feature) == Kind::AssertConstraintUsage {
                let result =
                    self.operand(feature, Operand::Result).filter(|_| !self.flags(feature).contains(Flags::NEGATED));
                is_understood &= result.is_some_and(|result| self.narrow(feature.file, result, &mut bounds).is_some());
            }
        }
        let mut ranges = Vec::new();
        for element in features.into_iter().filter(|feature| self.holds_value(*feature)).collect::<Vec<_>>() {
            let (feature, is_natural) = (self.feature_id(element), self.type_of_feature(element) == Type::Natural);
            let (first, last) = bounds.get(&feature).copied().unwrap_or_default();
            let values = if self.valuation(element).is_some_and(|value| value.is_fixed()) {
                let fixed = match self.constant_value(element, 0) {
                    Some(Value::Integer(integer)) => Some(integer),
                    Some(Value::Boolean(boolean)) => Some(boolean.into()),
                    Some(Value::Literal(_, position)) => Some(position.into()),
                    _ => None,
                };
                fixed.map(|value| (value, value))
            } else if !is_understood {
                None
            } else if let Some(range) = first.max(is_natural.then_some(0)).zip(last) {
                Some(range).filter(|(first, last)| first <= last)
            } else {
                continue;
            };
            ranges.push(FieldRange { class, feature, values });
        }
        ranges
    }

    /// None unless the constraint only compares attributes with integers, and joins that with `and`.
    fn narrow(&mut self, file: FileId, constraint: &Expr, bounds: &mut HashMap<FeatureId, Bounds>) -> Option<()> {
        use BinaryOperator::*;
        let ExprKind::Binary(operator, left, right) = &constraint.kind else { return None };
        if matches!(operator, And | EagerAnd) {
            return self.narrow(file, left, bounds).and(self.narrow(file, right, bounds));
        }
        let (attribute, bound, is_mirrored) = match self.integer(file, right) {
            Some(bound) => (left, bound, false),
            None => (right, self.integer(file, left)?, true),
        };
        let ExprKind::Reference(path) = &attribute.kind else { return None };
        let (first, last) = match (operator, is_mirrored) {
            (Less, false) | (Greater, true) => (None, Some(bound.checked_sub(1)?)),
            (LessOrEqual, false) | (GreaterOrEqual, true) => (None, Some(bound)),
            (Greater, false) | (Less, true) => (Some(bound.checked_add(1)?), None),
            (GreaterOrEqual, false) | (LessOrEqual, true) => (Some(bound), None),
            (Equal, _) => (Some(bound), Some(bound)),
            _ => return None,
        };
        let feature = self.model.target(file, path).filter(|_| !path.is_chain())?;
        let known = bounds.entry(self.feature_id(feature)).or_default();
        *known = (known.0.max(first), known.1.into_iter().chain(last).min());
        Some(())
    }
}

//! `part :>> engine = engine::diesel`: a feature that is bound to a variant has that variant's body.

use pipeline_diagnostics::FileId;
use pipeline_model::ElementId;
use pipeline_syntax::{Expr, ExprKind, Flags, Kind, Role};

use crate::context::{InstanceId, Lowerable, Lowering};
use crate::names::Meaning;

impl Lowering<'_, '_> {
    fn is_variant_occurrence(&self, element: ElementId) -> bool {
        self.role(element) == Role::Variant
            && self.own_generals(element).any(|it| self.model.kind(it).is(Kind::OccurrenceUsage))
    }

    pub(crate) fn selected_variant(&self, feature: ElementId) -> Option<ElementId> {
        self.named_by(feature).filter(|&it| self.is_variant_occurrence(it))
    }

    pub(crate) fn refuse_bound_behaviour(&self, behaviour: ElementId) -> Lowerable {
        if self.valuation(behaviour).is_none()
            || self.selected_variant(behaviour).is_some()
            || self.flags(behaviour).contains(Flags::REFERENCE)
        {
            return Ok(());
        }
        let message = format!("{} is bound to something that is not a variant", self.describe(behaviour));
        Err(self.refuse(behaviour, message, "name what it performs after `::>`"))
    }

    /// For `engine == engine::diesel`, whether that variant is selected. Each part that selects it is an object of its own.
    pub(crate) fn is_selected(&mut self, scope: Option<InstanceId>, file: FileId, sides: [&Expr; 2]) -> Option<bool> {
        let [ExprKind::Reference(left), ExprKind::Reference(right)] = sides.map(|it| &it.kind) else { return None };
        let (variant, other) = [(left, right), (right, left)].into_iter().find_map(|(one, other)| {
            Some((self.target(file, one).ok().filter(|&it| self.is_variant_occurrence(it))?, other))
        })?;
        let Meaning::Instances(instances) = self.resolve(scope, file, other).ok()? else { return None };
        let [instance] = instances[..] else { return None };
        let element = self.instances[instance].element;
        Some(self.selected_variant(element).unwrap_or(element) == variant)
    }
}

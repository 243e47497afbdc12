//! From the element that a name resolves to, to the instance or the slot that it means here.

use pipeline_diagnostics::{FileId, Span};
use pipeline_ir::*;
use pipeline_model::{Access, ElementId, Model};
use pipeline_syntax::{Expr, ExprKind, Flags, Kind, Name, Path, Role, Slot as Operand};

use crate::context::{Held, InstanceId, InstanceKind, Lowerable, Lowering, Member, Style, Work, refusal};

/// How many references to other features may be followed to find one object.
const MOST_HOPS: u32 = 64;

#[derive(Clone, Debug)]
pub(crate) enum Meaning {
    Instances(Vec<InstanceId>),
    Slot(SlotId),
    /// Known only to a run.
    Value(Expression),
    /// A calculation or a constraint, with the instance in which it is evaluated.
    Calculation(ElementId, Option<InstanceId>),
}

/// Where a name is written.
#[derive(Clone, Copy)]
pub(crate) struct Mention {
    pub(crate) scope: Option<InstanceId>,
    pub(crate) site: Site,
    hops: u32,
}

impl Mention {
    pub(crate) fn new(scope: Option<InstanceId>, site: Site) -> Self {
        Self { scope, site, hops: 0 }
    }
}

/// In `in x = x` the second `x` resolves to the first. What its author means is the next one outside.
pub(crate) fn chain_in_model(model: &Model<'_>, file: FileId, path: &Path) -> Option<Vec<ElementId>> {
    let mut chain = model.chain(file, path)?;
    let (first, declaration) = (chain[0], model.declaration(chain[0]));
    if first.file == file
        && !model.is_library(first)
        && (declaration.flags.intersects(Flags::INOUT) || declaration.role == Role::Subject)
        && path.steps().next().is_some_and(|step| step.len() == 1)
        && model.syntax(first).operand(Operand::Value).is_some_and(|value| value.range.contains(path.range()))
    {
        chain[0] = model.owner(first).and_then(|owner| named_outside(model, owner, path.first().name)).unwrap_or(first);
    }
    Some(chain)
}

/// The feature of the model that a name would mean if it were written beside `element`.
pub(crate) fn named_outside(model: &Model<'_>, element: ElementId, name: Name) -> Option<ElementId> {
    let mut scopes = model.scopes(element).skip(1);
    let found = scopes
        .find_map(|scope| model.member(scope, name).or_else(|| model.visible_member(scope, name, Access::All)))?;
    (!model.is_library(found) && model.kind(found).is(Kind::Feature)).then_some(found)
}

impl Lowering<'_, '_> {
    pub(crate) fn chain(&self, file: FileId, path: &Path) -> Lowerable<Vec<ElementId>> {
        let chain = if self.request_files.contains(&file) {
            self.requested_chain(path)
        } else {
            chain_in_model(self.model, file, path)
        };
        chain.ok_or_else(|| {
            let name: Vec<_> = path.segments.iter().map(|segment| segment.name.as_str()).collect();
            refusal(
                path.range().in_file(file),
                format!("`{}` does not name anything", name.join(if path.is_chain() { "." } else { "::" })),
                "",
            )
        })
    }

    pub(crate) fn target(&self, file: FileId, path: &Path) -> Lowerable<ElementId> {
        self.chain(file, path).map(|chain| chain[chain.len() - 1])
    }

    pub(crate) fn mention(&mut self, scope: Option<InstanceId>, span: Span) -> Mention {
        Mention::new(scope, self.sources.unnamed(span))
    }

    pub(crate) fn resolve(&mut self, scope: Option<InstanceId>, file: FileId, path: &Path) -> Lowerable<Meaning> {
        let (at, chain) = (self.mention(scope, path.range().in_file(file)), self.chain(file, path)?);
        self.resolve_chain(self.qualified(at, file, path), &chain)
    }

    /// `Outer::x` in the body of a usage that has `x` too, as a recursive one does, means the outer one.
    pub(crate) fn qualified(&self, at: Mention, file: FileId, path: &Path) -> Mention {
        let (Some([.., qualifier, name]), Some(scope)) = (path.steps().next(), at.scope) else { return at };
        if self.request_files.contains(&file) {
            return at;
        }
        let (qualifier, name) = (self.model.segment_target(file, qualifier), self.model.segment_target(file, name));
        let instance = &self.instances[scope];
        let is_written_in_usage = instance.element.file == file
            && Some(instance.element) != qualifier
            && self.model.syntax(instance.element).range.contains(path.range());
        let has_it = |it: InstanceId| name.is_some_and(|name| self.instances[it].members.contains_key(&name));
        if is_written_in_usage && has_it(scope) && self.scopes(instance.parent).any(has_it) {
            Mention { scope: instance.parent, ..at }
        } else {
            at
        }
    }

    pub(crate) fn resolve_chain(&mut self, at: Mention, chain: &[ElementId]) -> Lowerable<Meaning> {
        if let [.., last] = chain
            && self.model.is_library(*last)
            && self.name(*last) == "currentTime"
        {
            return Ok(Meaning::Value(Expression::builtin(at.site, Builtin::Now, Vec::new())));
        }
        let first = self.find(at, chain[0])?;
        chain[1..].iter().try_fold(first, |meaning, &feature| self.step(at, meaning, feature))
    }

    fn find(&mut self, at: Mention, element: ElementId) -> Lowerable<Meaning> {
        let (model, span) = (self.model, self.sources.span(at.site));
        let (mut has_left_function, mut is_receiver) = (false, false);
        let mut next = at.scope;
        while let Some(scope) = next {
            let instance = &self.instances[scope];
            let is_local = matches!(instance.kind, InstanceKind::Created(Held::Local(_)))
                || matches!(instance.members.get(&element), Some(Member::Local(_) | Member::Value(_)));
            let is_function = instance.kind == InstanceKind::Function;
            if let Some(meaning) = self.member(at, scope, element)? {
                if is_local && has_left_function && !is_receiver {
                    let message =
                        format!("a calculation cannot read `{}` of what is around it here", self.name(element));
                    return Err(refusal(span, message, "pass it as an argument"));
                }
                return Ok(meaning);
            }
            let own = self.instances[scope].element;
            if !is_function
                && model.kind(element).is(Kind::Type)
                && !model.is_library(element)
                && (own == element || model.kind(own).is(Kind::Feature) && self.stands_for(own, element))
            {
                return Ok(Meaning::Instances(vec![scope]));
            }
            // The value that a calculation is a feature of is handed to it.
            is_receiver = is_function
                && !has_left_function
                && self.instances[scope]
                    .parent
                    .is_some_and(|it| matches!(self.instances[it].kind, InstanceKind::Created(_)));
            has_left_function |= is_function;
            // What no type owns is the same from everywhere, so it needs no host.
            let is_owned = model
                .owner(element)
                .is_some_and(|it| model.kind(it).is(Kind::Type) && model.kind(it) != Kind::EnumerationDefinition);
            next = if is_owned && !model.is_library(element) {
                self.outer_scope(scope, at.site)?
            } else {
                self.instances[scope].parent
            };
        }
        let held = self.scopes(at.scope).find(|&it| matches!(self.instances[it].kind, InstanceKind::Created(_)));
        match (at.scope, self.name(element)) {
            (Some(scope), "this") if model.is_library(element) => {
                Ok(Meaning::Instances(vec![self.performer_at(at, scope)?]))
            }
            (Some(scope), name @ ("self" | "that"))
                if model.is_library(element) && (name == "self" || self.is_in_condition(scope)) =>
            {
                let is_named = |&it: &InstanceId| {
                    !matches!(
                        self.instances[it].kind,
                        InstanceKind::Transition | InstanceKind::Block | InstanceKind::Function
                    )
                };
                Ok(Meaning::Instances(self.scopes(Some(scope)).find(is_named).into_iter().collect()))
            }
            (_, "num" | "mRef")
                if model.is_library(element)
                    && let Some(value) = held =>
            {
                let value = self.value_of(at, Meaning::Instances(vec![value]))?;
                self.field_of(at, value, element)
            }
            _ => self.find_outside(at, element),
        }
    }

    /// Whether a usage redefines, performs or exhibits the element, or is the only thing that the definition can mean.
    fn stands_for(&self, usage: ElementId, element: ElementId) -> bool {
        self.aliases(usage).any(|it| {
            it == element || self.model.related(it, pipeline_syntax::RelationKind::References) == Some(element)
        }) || !self.model.kind(element).is(Kind::Feature) && self.model.specializes(usage, element)
    }

    fn find_outside(&mut self, at: Mention, element: ElementId) -> Lowerable<Meaning> {
        let (model, span) = (self.model, self.sources.span(at.site));
        if let Some(member) = self.globals.get(&element).cloned() {
            return self.meaning(at, member, element);
        }
        if let Some(constant) = self.literal_of(element).or_else(|| self.unit(element)) {
            return Ok(Meaning::Value(Expression::constant(at.site, constant)));
        }
        let (kind, owner) = (model.kind(element), model.owner(element).filter(|&it| model.kind(it).is(Kind::Type)));
        if kind.is(Kind::Expression) && owner.is_none() {
            return Ok(Meaning::Calculation(element, None));
        }
        if !kind.is(Kind::Feature)
            || model.is_library(element) && (owner.is_some() || self.valuation(element).is_none())
        {
            return Err(refusal(span, format!("{} has no value that a run can read", self.describe(element)), ""));
        }
        if let Some(owner) = owner.filter(|_| self.role(element) != Role::Variant) {
            let around = match self.globals.get(&owner).cloned() {
                Some(member) => self.meaning(at, member, owner)?,
                None if model.kind(owner).is(Kind::Feature) => self.find(at, owner)?,
                None => Meaning::Instances(vec![self.declare_global_structure(owner, false)?]),
            };
            return self.step(at, around, element);
        }
        self.reached.insert(element);
        let is_object =
            kind.is(Kind::OccurrenceUsage) && self.valuation(element).is_none() && !self.variable.contains(&element);
        if is_object || self.role(element) == Role::Variant && self.valuation(element).is_none() {
            self.presumed.insert(element);
            // An action that nothing here performs is only its features, with the values that they start with.
            let runs = kind.is(Kind::ItemUsage) && self.role(element) != Role::Variant;
            return Ok(Meaning::Instances(vec![self.declare_global_structure(element, runs)?]));
        }
        let slot = self.add_slot(element, None);
        self.globals.insert(element, Member::Slot(slot));
        self.work.push_back(Work::Global(slot));
        self.meaning(at, Member::Slot(slot), element)
    }

    /// What a feature of this very instance is.
    pub(crate) fn member(&mut self, at: Mention, id: InstanceId, feature: ElementId) -> Lowerable<Option<Meaning>> {
        if let Some(member) = self.instances[id].members.get(&feature).cloned() {
            return self.meaning(at, member, feature).map(Some);
        }
        let (instance, is_calculation) = (&self.instances[id], self.model.kind(feature).is(Kind::Expression));
        if !is_calculation && !matches!(instance.kind, InstanceKind::Created(_) | InstanceKind::Block) {
            return Ok(None);
        }
        let Some(own) = instance.features.iter().copied().find(|&own| self.aliases(own).any(|it| it == feature)) else {
            return Ok(None);
        };
        if is_calculation {
            return Ok(Some(Meaning::Calculation(own, Some(id))));
        }
        if instance.kind == InstanceKind::Block {
            return self.holds_value(own).then(|| self.inlined(at, id, own)).transpose();
        }
        let this = self.value_of(at, Meaning::Instances(vec![id]))?;
        self.field_of(at, this, own).map(Some)
    }

    fn meaning(&mut self, at: Mention, member: Member, feature: ElementId) -> Lowerable<Meaning> {
        Ok(match member {
            Member::Instances(instances, _) => Meaning::Instances(instances),
            Member::Local(local) => Meaning::Value(Expression { site: at.site, kind: ExpressionKind::Local(local) }),
            Member::Value(value) => Meaning::Value(value),
            Member::Slot(slot) => self.referent(at, slot, feature).unwrap_or(Meaning::Slot(slot)),
        })
    }

    /// What a slot stands for in every run: the part that it is bound to, or for a state's output the variable.
    fn referent(&mut self, at: Mention, slot: SlotId, named: ElementId) -> Option<Meaning> {
        let origin = self.origins[slot];
        let valuation = self
            .valuation(origin.feature)
            .filter(|it| it.is_fixed() && !self.inputs.contains_key(&slot) && at.hops < MOST_HOPS)?;
        let ExprKind::Reference(path) = &valuation.expr.kind else { return None };
        let holder = origin.holder.map(|holder| self.instances[holder].kind);
        let is_shared =
            matches!(holder, Some(InstanceKind::State(_))) && self.direction(origin.feature).contains(Flags::OUT);
        let may_be_object = matches!(self.program.slots[slot].ty, Type::Any | Type::Class(_))
            && !matches!(holder, Some(InstanceKind::Action(_, Style::Callee)));
        if !is_shared && (!may_be_object || self.variable.contains(&named) || self.variable.contains(&origin.feature)) {
            return None;
        }
        let file = valuation.written.file;
        let there = self.qualified(Mention { scope: origin.holder, hops: at.hops + 1, ..at }, file, path);
        match self.resolve_chain(there, &self.chain(file, path).ok()?).ok()? {
            Meaning::Instances(instances) => {
                self.presumed.extend([named, origin.feature]);
                Some(Meaning::Instances(instances))
            }
            Meaning::Slot(other) if is_shared => Some(Meaning::Slot(other)),
            Meaning::Value(field) if is_shared && field.as_place().is_some() => Some(Meaning::Value(field)),
            _ => None,
        }
    }

    pub(crate) fn step(&mut self, at: Mention, of: Meaning, feature: ElementId) -> Lowerable<Meaning> {
        let instances = match of {
            Meaning::Instances(instances) => instances,
            Meaning::Calculation(calculation, scope) => {
                return self.output_of(at, calculation, scope, feature).map(Meaning::Value);
            }
            other => {
                let value = self.value_of(at, other)?;
                return self.field_of(at, value, feature);
            }
        };
        let mut meanings = Vec::new();
        for instance in instances {
            meanings.push(match self.member(at, instance, feature)? {
                Some(meaning) => meaning,
                None if self.model.is_library(feature) && self.name(feature) == "self" => {
                    Meaning::Instances(vec![instance])
                }
                None => self.idle_behaviour(at, instance, feature)?,
            });
        }
        if meanings.len() == 1 {
            return Ok(meanings.remove(0));
        }
        let all =
            meanings.iter().map(|it| if let Meaning::Instances(instances) = it { Some(&instances[..]) } else { None });
        if let Some(all) = all.collect::<Option<Vec<_>>>() {
            return Ok(Meaning::Instances(all.concat()));
        }
        let values = meanings.into_iter().map(|meaning| self.value_of(at, meaning)).collect::<Lowerable<_>>()?;
        Ok(Meaning::Value(Expression::builtin(at.site, Builtin::Concatenate, values)))
    }

    /// An action or a state that its owner does not perform has only the values that its features start with.
    fn idle_behaviour(&mut self, at: Mention, owner: InstanceId, feature: ElementId) -> Lowerable<Meaning> {
        let own = self.instances[owner].features.iter().copied().find(|&own| self.aliases(own).any(|it| it == feature));
        let Some(own) = own.filter(|&own| self.is_step(own)) else {
            let message = format!("{} has no value that a run can read here", self.describe(feature));
            return Err(refusal(self.sources.span(at.site), message, ""));
        };
        match self.guests(owner, own)[..] {
            [] => {}
            [guest] => return Ok(Meaning::Instances(vec![guest])),
            _ => {
                let message = format!("{} is performed from several places", self.describe(own));
                return Err(refusal(
                    self.sources.span(at.site),
                    message,
                    "name one of them: `perform action first ::> part.action`",
                ));
            }
        }
        let site = self.named_site(own, Some(self.instances[owner].site));
        let idle = self.declare_structure(own, Some(owner), site, false)?;
        let member = Member::Instances(vec![idle], None);
        self.instances[owner].members.insert(feature, member);
        self.idle.insert(idle);
        self.work.push_back(Work::Instance(idle));
        Ok(Meaning::Instances(vec![idle]))
    }

    fn field_of(&mut self, at: Mention, value: Expression, feature: ElementId) -> Lowerable<Meaning> {
        let builtin = match self.name(feature) {
            _ if !self.model.is_library(feature) && self.holds_value(feature) => {
                let kind = ExpressionKind::Field(Box::new(value), self.feature_id(feature));
                return Ok(Meaning::Value(Expression { site: at.site, kind }));
            }
            "self" if self.model.is_library(feature) => return Ok(Meaning::Value(value)),
            "num" => Builtin::Magnitude,
            "mRef" => Builtin::UnitOf,
            _ => {
                let message =
                    format!("{} cannot be reached through a value that only a run knows", self.describe(feature));
                return Err(refusal(self.sources.span(at.site), message, "bind the reference to a part, with `=`"));
            }
        };
        Ok(Meaning::Value(Expression::builtin(at.site, builtin, vec![value])))
    }

    pub(crate) fn value_of(&mut self, at: Mention, meaning: Meaning) -> Lowerable<Expression> {
        let site = at.site;
        Ok(match meaning {
            Meaning::Value(value) => value,
            Meaning::Slot(slot) => Expression::slot(site, slot),
            Meaning::Calculation(calculation, scope) => self.invoke(site, calculation, scope, None, Vec::new()),
            Meaning::Instances(instances) => match instances.first().map(|&first| self.instances[first].kind) {
                Some(InstanceKind::Created(Held::Slot(this))) => Expression::slot(site, this),
                Some(InstanceKind::Created(Held::Local(this))) => {
                    Expression { site, kind: ExpressionKind::Local(this) }
                }
                _ => Expression::constant(
                    site,
                    Value::sequence(instances.into_iter().map(|it| self.object(it).into()).collect()),
                ),
            },
        })
    }

    /// What `this` is in a scope.
    pub(crate) fn this(&mut self, scope: InstanceId, site: Site) -> Lowerable<Expression> {
        let at = Mention::new(Some(scope), site);
        let performer = self.performer_at(at, scope)?;
        self.value_of(at, Meaning::Instances(vec![performer]))
    }

    /// None if the expression is nothing that can be assigned.
    pub(crate) fn place(&mut self, scope: InstanceId, file: FileId, expr: &Expr) -> Lowerable<Option<Place>> {
        if let ExprKind::Member(..) = expr.kind {
            return self.expression(Some(scope), file, expr).map(|it| it.as_place());
        }
        let ExprKind::Reference(path) = &expr.kind else { return Ok(None) };
        let (at, chain) = (self.mention(Some(scope), expr.range.in_file(file)), self.chain(file, path)?);
        self.place_of_chain(self.qualified(at, file, path), &chain)
    }

    pub(crate) fn place_of_chain(&mut self, at: Mention, chain: &[ElementId]) -> Lowerable<Option<Place>> {
        let meaning = self.resolve_chain(at, chain)?;
        self.value_of(at, meaning).map(|it| it.as_place())
    }

    /// An assignment, noted so that the slot is not taken to be bound.
    pub(crate) fn assign(&mut self, site: Site, place: impl Into<Place>, value: Expression) -> Statement {
        let place = place.into();
        let is_in_object = matches!(self.program.slots[place.slot].ty, Type::Class(it) if self.program.classes[it].kind == ClassKind::Occurrence);
        if place.path.is_empty() || !is_in_object {
            self.assigned.insert(place.slot);
        }
        self.assigned_fields.extend(&place.path);
        Statement::assign(site, place, value)
    }
}

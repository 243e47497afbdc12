//! The first pass: instances and slots. It lowers no expression, so an action's slots are consecutive.

mod actions;
mod states;

use pipeline_ir::*;
use pipeline_model::ElementId;
use pipeline_syntax::{Flags, Kind, RelationKind};

use crate::context::{Instance, InstanceId, InstanceKind, Lowerable, Lowering, Member, SlotOrigin, Style, Work};

const MOST_INSTANCES: usize = 500_000;

const MOST_DEPTH: usize = 1_000;

impl Lowering<'_, '_> {
    /// A behaviour inside a type runs in an instance of that type, whose other behaviours stay idle.
    pub(crate) fn declare_entry(&mut self) -> Lowerable<InstanceId> {
        let (entry, model) = (self.entry, self.model);
        let is_behaviour = model.kind(entry).is_any(&[Kind::ActionUsage, Kind::ActionDefinition]);
        let owner = model.owner(entry).filter(|&owner| model.kind(owner).is(Kind::Type) && is_behaviour);
        let around = owner.map(|owner| self.declare_global_structure(owner, false)).transpose()?;
        if !is_behaviour {
            return self.declare_global_structure(entry, true);
        }
        let instance = self.start(entry, around)?;
        self.work.push_back(Work::Instance(instance));
        Ok(instance)
    }

    pub(crate) fn declare_global_structure(&mut self, element: ElementId, runs: bool) -> Lowerable<InstanceId> {
        let site = self.named_site(element, None);
        let instance = self.declare_structure(element, None, site, runs)?;
        self.globals.insert(element, Member::Instances(vec![instance], None));
        self.work.push_back(Work::Instance(instance));
        Ok(instance)
    }

    pub(crate) fn add_instance(
        &mut self,
        element: ElementId,
        kind: InstanceKind,
        parent: Option<InstanceId>,
        site: Site,
    ) -> Lowerable<InstanceId> {
        if self.instances.len() >= MOST_INSTANCES {
            return Err(self.refuse(
                element,
                format!("the entry has more than {MOST_INSTANCES} parts, states and actions"),
                "",
            ));
        }
        if self.scopes(parent).count() > MOST_DEPTH {
            return Err(self.refuse(
                element,
                format!("{} is nested more than {MOST_DEPTH} deep", self.describe(element)),
                "",
            ));
        }
        let features = self.features_in(element, parent);
        let instance = Instance {
            element,
            kind,
            parent,
            site,
            features,
            members: Default::default(),
            object: None,
            scratch: Vec::new(),
        };
        let id = self.instances.push(instance);
        if matches!(kind, InstanceKind::Action(..) | InstanceKind::State(_)) && self.hosted_chain(element).is_some() {
            self.hosted.insert(id);
        }
        Ok(id)
    }

    pub(crate) fn add_member(&mut self, instance: InstanceId, feature: ElementId, member: Member) {
        for alias in self.aliases(feature).collect::<Vec<_>>() {
            self.instances[instance].members.insert(alias, member.clone());
        }
    }

    pub(crate) fn add_slot(&mut self, feature: ElementId, holder: Option<InstanceId>) -> SlotId {
        let site = self.named_site(feature, holder.map(|it| self.instances[it].site));
        let (ty, many) = (self.type_of_feature(feature), self.is_many(feature));
        let fixed = self.valuation(feature).is_some_and(|it| it.is_fixed());
        self.origins.push(SlotOrigin { feature, holder });
        let (least, most) = (self.least(feature), self.most(feature));
        self.program.slots.push(Slot { many, least, most, fixed, ..Slot::new(site, ty, Initial::Unset) })
    }

    /// A slot without a name, which serves `element`.
    pub(crate) fn add_hidden_slot(&mut self, element: ElementId, holder: Option<InstanceId>) -> SlotId {
        let site = self.sources.unnamed(self.head(element));
        self.origins.push(SlotOrigin { feature: element, holder });
        let slot = self.program.slots.push(Slot { many: true, ..Slot::new(site, Type::Any, Initial::Unset) });
        if let Some(holder) = holder {
            self.instances[holder].scratch.push((element, slot));
            self.inboxes.insert((holder, element), slot);
        }
        slot
    }

    /// The object of an instance. An action or a state gets one only if something needs it.
    pub(crate) fn object(&mut self, instance: InstanceId) -> ObjectId {
        let Instance { element, kind, parent, site, object, .. } = self.instances[instance];
        if let Some(object) = object {
            return object;
        }
        let kind = match kind {
            InstanceKind::Structure if self.model.kind(element).is(Kind::PortUsage) => {
                ObjectKind::Port { inputs: Vec::new(), outputs: Vec::new() }
            }
            InstanceKind::Structure => ObjectKind::Part,
            InstanceKind::Action(action, _) => ObjectKind::Performance(Some(action)),
            _ => ObjectKind::Performance(None),
        };
        let owner = parent
            .map(|parent| self.performer(parent))
            .filter(|&it| !matches!(self.instances[it].kind, InstanceKind::Created(_)));
        let owner = owner.map(|owner| self.object(owner));
        let class = self.selected_variant(element).and_then(|it| self.definition(it)).or(self.definition(element));
        let class = class.map(|definition| self.class(definition));
        let object = self.program.objects.push(Object { site, kind, owner, class, fields: Vec::new() });
        self.instances[instance].object = Some(object);
        self.object_instances.push(instance);
        object
    }

    /// What `this` is: the nearest part, or else the outermost behaviour.
    pub(crate) fn performer(&self, instance: InstanceId) -> InstanceId {
        let is_it = |&it: &InstanceId| {
            matches!(self.instances[it].kind, InstanceKind::Structure | InstanceKind::Created(_))
                || self.instances[it].parent.is_none()
        };
        self.scopes(Some(instance)).find(is_it).unwrap_or(instance)
    }

    pub(crate) fn is_concrete(&self, feature: ElementId) -> bool {
        !self
            .flags(feature)
            .intersects(Flags::ABSTRACT | Flags::INOUT | Flags::END | Flags::SNAPSHOT | Flags::TIMESLICE)
    }

    /// Whether this feature of a part is a behaviour that begins with the part.
    pub(crate) fn starts_by_itself(&self, feature: ElementId) -> bool {
        let kind = self.model.kind(feature);
        let is_own_state = kind.is(Kind::StateUsage) && !self.flags(feature).contains(Flags::REFERENCE);
        self.is_concrete(feature) && (kind.is(Kind::PerformActionUsage) && !kind.is(Kind::CaseUsage) || is_own_state)
    }

    pub(crate) fn refuse_variation(&self, feature: ElementId) -> Lowerable {
        if self.flags(feature).contains(Flags::VARIATION) && self.valuation(feature).is_none() {
            let message = format!("{} is a variation, and no variant is selected", self.describe(feature));
            return Err(self.refuse(feature, message, "run a specialization that redefines it as one of its variants"));
        }
        Ok(())
    }

    pub(crate) fn declare_structure(
        &mut self,
        element: ElementId,
        parent: Option<InstanceId>,
        site: Site,
        runs: bool,
    ) -> Lowerable<InstanceId> {
        if self.scopes(parent).filter(|&it| self.instances[it].element == element).count() > 1 {
            let message = format!("{} contains itself without end", self.describe(element));
            return Err(self.refuse(
                element,
                message,
                "give it the multiplicity `[0..1]` or `[*]`, or declare it with `ref`",
            ));
        }
        let instance = self.add_instance(element, InstanceKind::Structure, parent, site)?;
        self.object(instance);
        let features = self.instances[instance].features.clone();
        let behaviours: Vec<_> = features.iter().copied().filter(|&it| runs && self.starts_by_itself(it)).collect();
        // A machine starts before the sub-parts do, so its place is kept.
        let mut place = self.program.starts.len();
        self.declare_all_data(instance, &features, true)?;
        self.running.extend(runs.then_some(instance));
        let exhibited: foldhash::HashSet<_> =
            behaviours.iter().filter_map(|&it| self.model.related(it, RelationKind::References)).collect();
        for &behaviour in &behaviours {
            let own = self.model.related(behaviour, RelationKind::References);
            let is_exhibited = self.aliases(behaviour).any(|it| Some(it) != own && exhibited.contains(&it));
            if is_exhibited
                || self.is_allocation(behaviour)
                || self.multiplicity(behaviour)?.is_some_and(|it| it.upper == Some(0))
            {
                continue;
            }
            let started = self.start(behaviour, Some(instance))?;
            self.add_performance(instance, behaviour, started);
            self.program.starts[place..].rotate_right(1);
            place += 1;
        }
        Ok(instance)
    }

    /// `perform a.b` says which part does a step of `a`. It is no performance besides that of `a`.
    fn is_allocation(&self, behaviour: ElementId) -> bool {
        let Some(path) = self.model.syntax(behaviour).related(RelationKind::References).next() else { return false };
        let is_performed_around = |target: ElementId| {
            self.starts_by_itself(target)
                && self.model.owner(target).is_some_and(|owner| self.model.kind(owner).is(Kind::Type))
        };
        if let Some(chain) = self.hosted_chain(behaviour) {
            return chain[..chain.len() - 1].iter().any(|&it| self.model.kind(it).is(Kind::ActionUsage))
                || self.starts_by_itself(chain[chain.len() - 1]);
        }
        path.is_chain()
            || self
                .model
                .target(behaviour.file, path)
                .is_some_and(|it| is_performed_around(it) && self.model.owner(it) != self.model.owner(behaviour))
    }

    /// `perform a` also makes `a` name this performance, unless there is one of `a` itself.
    pub(crate) fn add_performance(&mut self, instance: InstanceId, feature: ElementId, performance: InstanceId) {
        let member = Member::Instances(vec![performance], None);
        self.add_member(instance, feature, member.clone());
        if let Some(target) = self.model.related(feature, RelationKind::References) {
            self.instances[instance].members.entry(target).or_insert(member);
        }
    }

    fn start(&mut self, behaviour: ElementId, parent: Option<InstanceId>) -> Lowerable<InstanceId> {
        if self.model.kind(behaviour).is(Kind::Feature) && self.multiplicity(behaviour)?.is_some_and(|it| it.lower > 1)
        {
            return Err(self.refuse(
                behaviour,
                format!("{} is repeated, but begins only once", self.describe(behaviour)),
                "repeat a step inside it",
            ));
        }
        if self.model.kind(behaviour).is_any(&[Kind::StateUsage, Kind::StateDefinition]) {
            let machine =
                self.program.machines.push(Machine { owner: Program::ROOT, root: self.program.states.next_id() });
            let instance = self.declare_state(behaviour, parent, machine, None)?;
            self.program.machines[machine].owner = self.object(self.performer(instance));
            self.program.starts.push(Start::Machine(machine));
            return Ok(instance);
        }
        let instance = self.declare_action(behaviour, parent, Style::Started)?;
        self.object(instance);
        if let InstanceKind::Action(action, _) = self.instances[instance].kind {
            self.program.starts.push(Start::Action(action));
        }
        Ok(instance)
    }

    /// Declares a feature that is no behaviour. Parts exist from the start only in what is `lasting` itself.
    pub(crate) fn declare_data(
        &mut self,
        instance: InstanceId,
        feature: ElementId,
        lasting: bool,
        subsets: &[ElementId],
    ) -> Lowerable {
        let kind = self.model.kind(feature);
        if kind.is(Kind::Flow) && !self.flags(feature).contains(Flags::MESSAGE) && self.may_join_pins(instance) {
            self.add_hidden_slot(feature, Some(instance));
        }
        if !self.holds_value(feature) || self.restates_order(feature) {
            return Ok(());
        }
        let slot = self.add_slot(feature, Some(instance));
        let is_port = kind.is(Kind::PortUsage) && !self.flags(feature).contains(Flags::END);
        let is_part = lasting
            && self.is_composite(feature)
            && (self.valuation(feature).is_none() || self.selected_variant(feature).is_some())
            && !self.variable.contains(&feature);
        let lower = if is_port || is_part { self.multiplicity(feature)?.map_or(1, |it| it.lower) } else { 0 };
        let mut parts = self.subsetting_parts(instance, slot, subsets, lower)?;
        let count = if self.subsets.contains_key(&slot) { 0 } else { lower.saturating_sub(parts.len() as u64) };
        if count == 0 && parts.is_empty() {
            self.add_member(instance, feature, Member::Slot(slot));
            return Ok(());
        }
        if count > 0 {
            self.refuse_variation(feature)?;
        }
        if count > MOST_INSTANCES as u64 {
            return Err(self.refuse(
                feature,
                format!("{} has more than {MOST_INSTANCES} instances", self.describe(feature)),
                "",
            ));
        }
        self.presumed.extend(self.aliases(feature).filter(|_| !is_port).collect::<Vec<_>>());
        let site = self.program.slots[slot].site;
        for number in lower - count + 1..=lower {
            let name = format!("{}[{number}]", self.name(feature));
            let site = if lower == 1 {
                site
            } else {
                self.sources.add(self.sources.span(site), name, self.sources.parent(site))
            };
            parts.push(self.declare_structure(feature, Some(instance), site, true)?);
        }
        self.program.slots[slot].many |= parts.len() > 1;
        let objects = parts.iter().map(|&part| self.object(part).into()).collect();
        self.program.slots[slot].initial = Initial::Bound(Expression::constant(site, Value::sequence(objects)));
        self.add_member(instance, feature, Member::Instances(parts, Some(slot)));
        Ok(())
    }

    /// Whether it is a part or an item that comes into being with its owner.
    pub(crate) fn is_composite(&self, feature: ElementId) -> bool {
        self.model.kind(feature).is(Kind::ItemUsage)
            && self.is_concrete(feature)
            && self.direction(feature).is_empty()
            && !self.flags(feature).contains(Flags::REFERENCE)
    }

    fn may_join_pins(&self, instance: InstanceId) -> bool {
        self.instances[instance].kind != InstanceKind::Structure
            || self.instances[instance].features.iter().any(|&it| self.model.kind(it) == Kind::PerformActionUsage)
    }
}

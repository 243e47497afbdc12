//! Definitions as the types of values: their fields and literals, `new`, and the behaviours that can be started.

use std::sync::Arc;

use pipeline_diagnostics::FileId;
use pipeline_ir::*;
use pipeline_model::ElementId;
use pipeline_syntax::{Argument, Flags, Kind, Role};

use crate::context::{Held, InstanceId, InstanceKind, Lowerable, Lowering, Style, Work, refusal};

const MOST_CREATED: u64 = 10_000;

impl Lowering<'_, '_> {
    pub(crate) fn class(&mut self, element: ElementId) -> ClassId {
        if let Some(&known) = self.classes.get(&element) {
            return known;
        }
        let model = self.model;
        let owners: Vec<_> = model.scopes(element).skip(1).filter(|&it| model.name(it).is_some()).collect();
        let package = owners.into_iter().rev().fold(None, |parent, owner| Some(self.named_site(owner, parent)));
        let kind = match model.kind(element) {
            kind if kind.is(Kind::EnumerationDefinition) => ClassKind::Enumeration,
            kind if kind.is_any(&[Kind::Class, Kind::OccurrenceUsage]) => ClassKind::Occurrence,
            _ => ClassKind::Data,
        };
        let site = self.named_site(element, package);
        let class = self.program.classes.push(Class::new(site, kind));
        self.classes.insert(element, class);
        self.class_elements.push(element);
        self.defaults.insert(element, vec![Work::Invariants(element)]);
        let members: Vec<_> =
            model.members_in_role(element, Role::Variant).filter(|_| kind == ClassKind::Enumeration).collect();
        self.literals.extend(members.iter().zip(0..).map(|(&member, index)| (member, Value::Literal(class, index))));
        let generals: Vec<_> =
            self.own_generals(element).skip(1).filter(|&it| !model.kind(it).is(Kind::Feature)).collect();
        self.program.classes[class].generals = generals.into_iter().map(|general| self.class(general)).collect();
        for feature in self.features(element) {
            if self.holds_value(feature) {
                let field = self.field(element, feature);
                self.program.classes[class].fields.push(field);
            }
        }
        if kind == ClassKind::Enumeration {
            let literal = |name: &str| Literal { name: name.into(), value: Value::Null };

            self.program.classes[class].literals = members.iter().map(|&it| literal(self.name(it))).collect();
            for (index, member) in members.into_iter().enumerate() {
                self.program.classes[class].literals[index].value = self.literal_value(class, member);
            }
        }
        class
    }

    /// Whether a feature has values that expressions read, rather than being behaviour or a relation.
    pub(crate) fn holds_value(&self, feature: ElementId) -> bool {
        let kind = self.model.kind(feature);
        let is_parameter = self.flags(feature).intersects(Flags::INOUT);
        !kind.is_any(&[Kind::Connector, Kind::Multiplicity, Kind::Expression]) && (is_parameter || !kind.is(Kind::Step))
    }

    fn field(&mut self, class: ElementId, feature: ElementId) -> Field {
        let (ty, many) = (self.type_of_feature(feature), self.is_many(feature));
        let valuation = self.valuation(feature);
        let has_default =
            valuation.is_some() || self.created_count(feature) > 0 && self.own_behaviour(feature).is_none();
        let default = has_default.then(|| {
            let site = self.named_site(feature, None);
            let function = self.program.functions.push(Function { site, parameters: 1, body: Vec::new() });
            // Lowered only once something creates an instance, since most classes are only types.
            self.defaults.entry(class).or_default().push(Work::Default(function, class, feature));
            function
        });
        let reads_something = valuation.is_some_and(|it| it.is_fixed() && !it.is_settled());
        Field {
            feature: self.feature_id(feature),
            ty,
            many,
            least: self.least(feature),
            most: self.most(feature),
            default,
            bound: reads_something,
        }
    }

    /// How many parts come into being for a feature when `new` creates its owner.
    fn created_count(&mut self, feature: ElementId) -> u64 {
        if !self.is_composite(feature) || self.valuation(feature).is_some() {
            return 0;
        }
        self.multiplicity(feature).map_or(0, |it| it.map_or(1, |it| it.lower))
    }

    fn own_behaviour(&mut self, element: ElementId) -> Option<ElementId> {
        self.features(element).into_iter().find(|&it| self.starts_by_itself(it))
    }

    fn created_parts(&mut self, feature: ElementId, scope: Option<InstanceId>, site: Site) -> Lowerable<Expression> {
        let count = self.created_count(feature);
        if count > MOST_CREATED {
            return Err(self.refuse(feature, format!("`new` creates at most {MOST_CREATED} of a part"), ""));
        }
        let element = self.class_of_value(feature).unwrap_or(feature);
        let part = self.new_value(feature, element, scope, site)?;
        Ok(if count == 1 { part } else { Expression::builtin(site, Builtin::Concatenate, vec![part; count as usize]) })
    }

    pub(crate) fn define_default(&mut self, function: FunctionId, class: ElementId, feature: ElementId) -> Lowerable {
        let site = self.program.functions[function].site;
        let scope = self.add_instance(class, InstanceKind::Created(Held::Local(Local(0))), None, site)?;
        self.locals = 1;
        let value = match self.valuation(feature) {
            Some(valuation) => self.expression(Some(scope), valuation.written.file, valuation.expr)?,
            None => self.created_parts(feature, Some(scope), site)?,
        };
        self.program.functions[function].body = vec![Step::Return(value)];
        Ok(())
    }

    fn literal_value(&mut self, class: ClassId, literal: ElementId) -> Value {
        if self.flags(literal).contains(Flags::VALUE) || self.program.classes[class].fields.is_empty() {
            return self.constant_value(literal, 0).filter(|it| !matches!(it, Value::Literal(..))).unwrap_or_default();
        }
        let mut fields = vec![Value::Null; self.program.classes[class].fields.len()];
        for feature in self.features(literal) {
            let id = self.feature_id(feature);
            if let Some(position) = self.program.classes[class].position(id) {
                fields[position] = self.constant_value(feature, 0).unwrap_or_default();
            }
        }
        Value::Record(Arc::new(Record { class, fields }))
    }

    pub(crate) fn literal_of(&mut self, element: ElementId) -> Option<Value> {
        let owner = self.model.owner(element).filter(|&it| self.model.kind(it).is(Kind::EnumerationDefinition))?;
        self.class(owner);
        self.literals.get(&element).cloned()
    }

    pub(crate) fn feature_id(&mut self, feature: ElementId) -> FeatureId {
        if let Some(&known) = self.feature_ids.get(&feature) {
            return known;
        }
        // The library's functions read the elements of any collection.
        let elements = (self.name(feature) == "elements")
            .then(|| self.model.standard("Collections::Collection::elements"))
            .flatten()
            .filter(|it| self.model.all_redefinitions(feature).contains(it));
        let first = elements.or_else(|| self.aliases(feature).last()).unwrap_or(feature);
        let id = self.feature_ids.get(&first).copied().unwrap_or_else(|| {
            let site = self.named_site(first, None);
            self.program.features.push(site)
        });
        self.feature_ids.extend([(first, id), (feature, id)]);
        id
    }

    /// The class, made ready for `new`.
    pub(crate) fn creatable_class(&mut self, element: ElementId) -> ClassId {
        let class = self.class(element);
        self.work.extend(self.defaults.remove(&element).unwrap_or_default());
        class
    }

    pub(crate) fn construct(
        &mut self,
        scope: Option<InstanceId>,
        file: FileId,
        ty: ElementId,
        arguments: &[Argument],
        site: Site,
    ) -> Lowerable<Expression> {
        let span = self.sources.span(site);
        if let Some(behaviour) = self.own_behaviour(ty) {
            let message = format!("an object that `new` creates cannot run {}", self.describe(behaviour));
            return Err(refusal(
                span,
                message,
                "declare it as a part, or begin an action of it with `perform object.action.start`",
            ));
        }
        let class = self.creatable_class(ty);
        // Own features come before inherited ones, as in the type's list of features.
        let mut open: Vec<_> = self.features(ty).into_iter().filter(|&it| self.holds_value(it)).collect();
        open.sort_by_key(|&feature| {
            self.own_generals(ty).position(|general| Some(general) == self.model.owner(feature))
        });
        let mut given = Vec::new();
        for (position, argument) in arguments.iter().enumerate() {
            let feature = match &argument.parameter {
                Some(path) => open
                    .iter()
                    .copied()
                    .find(|&it| self.aliases(it).any(|alias| self.model.declaration(alias).is_named(path.last().name))),
                None => open.get(position).copied(),
            };
            let Some(feature) = feature else {
                let what = argument
                    .parameter
                    .as_ref()
                    .map_or_else(|| "for this argument".to_owned(), |it| format!("`{}`", it.last().name.as_str()));
                return Err(refusal(
                    argument.value.range.in_file(file),
                    format!("{} has no feature {what} that a run can set", self.describe(ty)),
                    "",
                ));
            };
            let value = self.expression(scope, file, &argument.value)?;
            if self.request_files.contains(&file) {
                self.check_given(feature, &value).map_err(|reason| refusal(span, reason, ""))?;
            }
            given.push((self.feature_id(feature), value));
        }
        self.refuse_running_parts(ty, &given)?;
        Ok(Expression { site, kind: ExpressionKind::New(class, given) })
    }

    /// A part with a behaviour cannot be created along with its owner, so it must be given.
    fn refuse_running_parts(&mut self, owner: ElementId, given: &[(FeatureId, Expression)]) -> Lowerable {
        for part in self.features(owner) {
            if self.created_count(part) > 0
                && let id = self.feature_id(part)
                && given.iter().all(|it| it.0 != id)
            {
                self.refuse_behaviour_of_created(part)?;
            }
        }
        Ok(())
    }

    fn refuse_behaviour_of_created(&mut self, feature: ElementId) -> Lowerable {
        let Some(behaviour) = self.own_behaviour(feature) else { return Ok(()) };
        let message = format!(
            "{} is created during the run, so it cannot run {}",
            self.describe(feature),
            self.describe(behaviour)
        );
        Err(self.refuse(feature, message, "declare it in a part or in the entry itself, and do not assign it"))
    }

    /// The features in the body of a usage that hold values.
    fn own_values(&self, feature: ElementId) -> Vec<ElementId> {
        let model = self.model;
        let is_value = |&it: &ElementId| {
            model.kind(it).is(Kind::Usage) && !model.kind(it).is(Kind::MetadataFeature) && self.holds_value(it)
        };
        model.members(feature).filter(is_value).collect()
    }

    /// What the value of a usage is an instance of: its definition, or the usage itself if that adds features.
    fn class_of_value(&self, feature: ElementId) -> Option<ElementId> {
        let own = self.own_values(feature);
        match self.definition(feature).filter(|&it| !self.model.kind(it).is(Kind::EnumerationDefinition)) {
            Some(definition) if own.iter().all(|&it| self.aliases(it).count() > 1) => Some(definition),
            _ => (!own.is_empty()).then_some(feature),
        }
    }

    /// What a feature without a value holds: a structured attribute has its features, and a part of an action is new.
    pub(crate) fn implicit_value(&mut self, slot: SlotId) -> Lowerable<Option<Expression>> {
        let (origin, Slot { site, ty, many, .. }) = (self.origins[slot], self.program.slots[slot].clone());
        let (feature, has_body) = (origin.feature, !self.own_values(origin.feature).is_empty());
        let is_given = self.direction(feature).contains(Flags::IN)
            || self.flags(feature).contains(Flags::REFERENCE)
            || self.role(feature) != Role::Member;
        let is_optional = self.multiplicity(feature).ok().flatten().is_some_and(|it| it.lower == 0);
        let is_object = self.model.kind(feature).is(Kind::ItemUsage) && self.direction(feature).is_empty();
        if many && !is_object
            || is_optional
            || is_given && !has_body
            || !matches!(ty, Type::Any | Type::Class(_))
            || self.model.is_library(feature)
        {
            return Ok(None);
        }
        // An output that is assigned as a whole never has its defaults, so they need not suit its constraints.
        if self.direction(feature) == Flags::OUT
            && self.assigned_features.contains(&feature)
            && self.asserts_something(feature)
        {
            return Ok(None);
        }
        let Some(element) = self.class_of_value(feature) else { return Ok(None) };
        let class = self.class(element);
        let declared = &self.program.classes[class];
        if !has_body && !is_object && (declared.fields.is_empty() || declared.kind != ClassKind::Data) {
            return Ok(None);
        }
        if many {
            self.created_parts(feature, origin.holder, site)
        } else {
            self.new_value(feature, element, origin.holder, site)
        }
        .map(Some)
    }

    /// An instance of `element`, with what the body of the usage says of its features.
    fn new_value(
        &mut self,
        feature: ElementId,
        element: ElementId,
        scope: Option<InstanceId>,
        site: Site,
    ) -> Lowerable<Expression> {
        self.refuse_behaviour_of_created(feature)?;
        let (model, class) = (self.model, self.creatable_class(element));
        let is_refined = |written: ElementId| {
            element != feature && model.owner(written).is_some_and(|owner| model.kind(owner).is(Kind::Feature))
        };
        let mut given = Vec::new();
        for member in self.features(feature) {
            let value = match self.valuation(member) {
                Some(valuation) if is_refined(valuation.written) => {
                    self.expression(scope, valuation.written.file, valuation.expr)?
                }
                None if model.owner(member) == Some(feature)
                    && is_refined(member)
                    && self.created_count(member) > 0 =>
                {
                    self.created_parts(member, scope, site)?
                }
                _ => continue,
            };
            given.push((self.feature_id(member), value));
        }
        self.refuse_running_parts(feature, &given)?;
        Ok(Expression { site, kind: ExpressionKind::New(class, given) })
    }

    /// Gives each class its own form of each behaviour that some statement starts.
    pub(crate) fn declare_startable_behaviours(&mut self) -> Lowerable {
        for index in 0..if self.startable.is_empty() { 0 } else { self.class_elements.len() } {
            let (class, element) = (ClassId::from_index(index), self.class_elements[index]);
            for feature in self
                .features(element)
                .into_iter()
                .filter(|&it| self.model.kind(it).is(Kind::ActionUsage))
                .collect::<Vec<_>>()
            {
                let id = self.feature_id(feature);
                if !self.startable.contains(&id) || self.program.classes[class].behaviours.iter().any(|it| it.0 == id) {
                    continue;
                }
                if self.model.kind(feature).is(Kind::StateUsage) {
                    return Err(self.refuse(
                        feature,
                        "a state machine cannot be started during a run",
                        "exhibit it in a part",
                    ));
                }
                let site = self.program.classes[class].site;
                let this = self.add_hidden_slot(feature, None);
                let object = self.add_instance(element, InstanceKind::Created(Held::Slot(this)), None, site)?;
                let instance = self.declare_action(feature, Some(object), Style::Callee)?;
                if let InstanceKind::Action(action, _) = self.instances[instance].kind {
                    self.program.actions[action].slots.start = this.0;
                    self.program.classes[class].behaviours.push((id, action, this));
                }
                self.work.push_back(Work::Instance(instance));
            }
        }
        Ok(())
    }
}

//! Where each value of the IR lives: in slots of the state, in scratch slots, or nowhere, if it never changes.

use foldhash::{HashMap, HashSet};
use pipeline_diagnostics::Span;
use pipeline_ir::{
    ClassKind, Expression, FeatureId, Initial, ObjectKind, Site, SlotId, Statement, StatementKind, Type,
};

use super::functions::Frame;
use super::meaning::{Kind, Meaning};
use super::{Lowered, Lowering};
use crate::*;

/// Attribute definitions may contain themselves.
const DEEPEST_RECORD: usize = 8;

#[derive(Default)]
pub(super) struct Values {
    /// A scalar that can be assigned is a `Term::Slot` here.
    pub homes: HashMap<SlotId, Lowered>,
    /// The path of each attribute of a part or a port.
    paths: HashMap<SlotId, String>,
    assigned: HashSet<SlotId>,
    /// Those whose expression is being lowered, to catch one that needs itself.
    open: HashSet<SlotId>,
    /// Gives attributes their initial values, each after those that it reads.
    pub initial: Block,
    /// The slots of attributes that have no initial value.
    pub unvalued: Vec<(Slot, Kind, Type)>,
    /// Those of them that the environment sets again in each step.
    pub driven: HashSet<Slot>,
    pub timeouts: Vec<Slot>,
    /// The slot whose new value is being lowered.
    pub assigning: Option<Slot>,
}

/// An attribute that witnesses show.
struct Named {
    path: String,
    span: Span,
}

impl Lowering<'_> {
    pub(super) fn attributes(&mut self) {
        let program = self.program;
        let mut features = HashSet::<FeatureId>::default();
        let mut note = |statement: &Statement| {
            if let StatementKind::Assign(place, _) = &statement.kind {
                self.values.assigned.insert(place.slot);
                features.extend(&place.path);
            }
        };
        program.actions.values().for_each(|action| action.visit(&mut note));
        program.states.values().for_each(|state| Statement::visit_all(&state.begin, &mut note));

        let mut slots = Vec::new();
        for (id, object) in program.objects.iter() {
            let outline = &self.system.outline;
            let path = match object.kind {
                ObjectKind::Part => self.parts.get(&id).map(|part| &outline[*part].path),
                ObjectKind::Port { .. } => self.port_of.get(&id).map(|port| &outline[*port].path),
                ObjectKind::Performance(_) => None,
            };
            for (path, (feature, slot)) in
                path.into_iter().flat_map(|path| object.fields.iter().map(move |field| (path, field)))
            {
                self.values.assigned.extend(features.contains(feature).then_some(slot));
                self.values
                    .paths
                    .insert(*slot, format!("{path}.{}", segment(self.sources.name(program.features[*feature]))));
                slots.push(*slot);
            }
        }
        // An exhibited state is entered once, so its attributes are like those of its part.
        let roots = self.states.iter().zip(&self.system.outline.states).filter(|(_, state)| state.parent.is_none());
        let roots: HashMap<_, _> = roots.map(|(code, state)| (program.states[code.id].site, &state.path)).collect();
        for (id, slot) in program.slots.iter() {
            let (name, owner) = (self.sources.name(slot.site), self.sources.parent(slot.site));
            if let Some(path) = owner.and_then(|owner| roots.get(&owner)).filter(|_| !name.is_empty()) {
                self.values.paths.insert(id, format!("{path}.{}", segment(name)));
                slots.push(id);
            }
        }
        // Which variables a witness has must not depend on the cases, so these are laid out whether read or not.
        for slot in slots {
            let declared = &program.slots[slot];
            let is_item =
                matches!(declared.ty, Type::Class(class) if program.classes[class].kind == ClassKind::Occurrence);
            if !matches!(declared.initial, Initial::Bound(_)) && (!is_item || self.values.assigned.contains(&slot)) {
                _ = self.read(declared.site, slot);
            }
        }
        for index in 0..self.states.len() {
            self.state_attributes(StateIndex(index as u32));
        }
    }

    /// A state's own attributes get their values on entry, and are forgotten once it is left.
    fn state_attributes(&mut self, state: StateIndex) {
        let program = self.program;
        for statement in &program.states[self.states[state.index()].id].begin {
            let StatementKind::Assign(place, value) = &statement.kind else { continue };
            if self.values.homes.contains_key(&place.slot) {
                continue;
            }
            let (declared, first) = (&program.slots[place.slot], self.system.slots.len());
            let path = format!("{}.{}", self.system.outline[state].path, segment(self.name_of(place.slot)));
            let named = Named { path, span: self.sources.span(declared.site) };
            let home = self.meaning(value, declared.ty == Type::Real).and_then(|value| match value {
                Meaning::Object(_) => Ok(value),
                _ => self.allocate(declared.site, declared.ty, Some(&value), &named, 0),
            });
            self.values.homes.insert(place.slot, home);
            let kept = (first..self.system.slots.len()).filter(|slot| {
                self.system.slots[*slot].path.as_ref().is_some_and(|path| path.starts_with(&named.path))
            });
            let zeroing = kept.map(|slot| Op::assign(Slot(slot as u32), 0)).collect();
            self.system.forget.push(Op::when(self.is_active(state).negated(), zeroing));
        }
    }

    pub(super) fn is_driven(&self, slot: SlotId) -> bool {
        let is_unset = self.program.slots[slot].initial == Initial::Unset;
        is_unset && self.subject.inputs.contains(&slot) && !self.values.assigned.contains(&slot)
    }

    pub(super) fn is_attribute(&self, slot: SlotId) -> bool {
        self.values.paths.contains_key(&slot)
    }

    pub(super) fn read(&mut self, site: Site, slot: SlotId) -> Lowered {
        if let Some(home) = self.values.homes.get(&slot) {
            return home.clone();
        }
        let (declared, name) = (&self.program.slots[slot], self.name_of(slot));
        if !self.values.open.insert(slot) {
            return Err(self.error(declared.site, format!("the value of `{name}` depends on itself")));
        }
        let (assigning, known) = (self.values.assigning.take(), self.values.unvalued.len());
        let path = self.values.paths.get(&slot).cloned();
        let result = self.within(Frame::default(), |lowering| match (&declared.initial, path) {
            (Initial::Bound(value), _) => {
                lowering.declared_value(declared.ty, value).map(|value| lowering.derived(value))
            }
            (_, Some(path)) => lowering.attribute(slot, &Named { path, span: lowering.sources.span(declared.site) }),
            (Initial::Value(value), None) if !lowering.values.assigned.contains(&slot) => {
                lowering.declared_value(declared.ty, value)
            }
            (Initial::Unset, None) if !lowering.values.assigned.contains(&slot) => {
                Err(lowering.refuse_outright(site, &format!("reading `{name}`, which has no value here"), ""))
            }
            (_, None) => Err(lowering.refuse(
                site,
                &format!("reading `{name}` here"),
                "assign it to an attribute of the part, and read that",
            )),
        });
        if self.is_driven(slot) {
            self.values.driven.extend(self.values.unvalued[known..].iter().map(|(slot, ..)| *slot));
        }
        self.values.assigning = assigning;
        self.values.open.remove(&slot);
        if self.values.paths.contains_key(&slot) {
            self.values.homes.insert(slot, result.clone());
        }
        result
    }

    /// A long expression becomes a procedure, since attributes that are derived from each other would multiply it.
    fn derived(&mut self, value: Meaning) -> Meaning {
        fn size(term: &Term) -> usize {
            1 + term.operands().iter().map(size).sum::<usize>()
        }
        match value {
            Meaning::Scalar(term, kind) if size(&term) > 32 => {
                let result = self.scratch();
                Meaning::Scalar(Term::After(self.shared(vec![Op::Assign(result, term)]), Box::new(result.into())), kind)
            }
            other => other,
        }
    }

    fn declared_value(&mut self, ty: Type, expression: &Expression) -> Lowered {
        let value = self.meaning(expression, ty == Type::Real)?;
        match (self.kind_of(ty), &value) {
            (Some(kind), Meaning::Scalar(_, found)) if !matches!((&kind, found), (Kind::Ratio(_), Kind::Ratio(_))) => {
                Ok(Meaning::Scalar(self.convert(expression.site, value, &kind)?, kind))
            }
            _ => Ok(value),
        }
    }

    fn attribute(&mut self, slot: SlotId, named: &Named) -> Lowered {
        let declared = &self.program.slots[slot];
        let value = match &declared.initial {
            Initial::Value(value) => Some(self.declared_value(declared.ty, value)?),
            Initial::Unset | Initial::Bound(_) => None,
        };
        let is_fixed = !self.values.assigned.contains(&slot) && declared.ty != Type::Timeout;
        match value {
            Some(value) if declared.fixed && !is_fixed && !value.is_constant() => Err(self.error(
                declared.site,
                format!("`{}` is bound to an expression with `=`, and also assigned", self.name_of(slot)),
            )),
            // A structured attribute that is given nothing has the defaults of its type, and any values besides.
            Some(Meaning::Record(class, given)) if !declared.many && self.lacks_fields(class, &given) => {
                self.allocate_record(declared.site, Type::Class(class), None, &given, named, 0)
            }
            Some(value) if is_fixed && value.is_constant() && !matches!(value, Meaning::Scalar(..)) => Ok(value),
            _ if declared.many => Err(self.refuse(
                declared.site,
                "an attribute with several values that can change",
                "use one attribute for each",
            )),
            None => self.allocate(declared.site, declared.ty, None, named, 0),
            Some(value) => {
                let home = self.allocate(declared.site, declared.ty, Some(&value), named, 0)?;
                let storing = self.checked_store(declared.site, slot, &home, value.clone())?;
                self.values.initial.extend(storing);
                let (Meaning::Scalar(Term::Slot(slot), _), Meaning::Scalar(Term::Constant(constant), _)) =
                    (&home, &value)
                else {
                    return Ok(home);
                };
                self.system.slots[slot.index()].declared = *constant;
                if !is_fixed {
                    return Ok(home);
                }
                self.system.slots[slot.index()].storage = Storage::Transient;
                Ok(value)
            }
        }
    }

    /// Slots for an attribute. Without a value to start with, it may start with any.
    fn allocate(&mut self, site: Site, ty: Type, value: Option<&Meaning>, named: &Named, depth: usize) -> Lowered {
        let kind = match (self.kind_of(ty), value) {
            (None | Some(Kind::Ratio(_)), Some(Meaning::Scalar(_, kind @ Kind::Ratio(_))))
            | (None, Some(Meaning::Scalar(_, kind))) => kind.clone(),
            (Some(kind), _) => kind,
            (None, _) => return self.allocate_record(site, ty, value, &[], named, depth),
        };
        let storage = self.storage(&kind);
        let (format, ending) =
            (self.format(&kind), if ty == Type::Timeout { "remainingTime" } else { self.policy.value });
        let slot = self.slot(Some(format!("{}.{ending}", named.path)), format, storage);
        if ty == Type::Timeout {
            self.values.timeouts.push(slot);
        } else {
            self.system.slots[slot.index()].attribute = Some((named.path.clone(), named.span));
            self.values.unvalued.extend(value.is_none().then(|| (slot, kind.clone(), ty)));
        }
        Ok(Meaning::Scalar(slot.into(), kind))
    }

    fn lacks_fields(&self, class: pipeline_ir::ClassId, given: &[(FeatureId, Meaning)]) -> bool {
        let mut stored = self.program.classes[class].fields.iter().filter(|field| !field.bound && !field.many);
        stored.any(|field| given.iter().all(|(feature, _)| *feature != field.feature))
    }

    /// Without a `value`, the fields start with what `partial` gives them, or else their defaults, or else anything.
    fn allocate_record(
        &mut self,
        site: Site,
        ty: Type,
        value: Option<&Meaning>,
        partial: &[(FeatureId, Meaning)],
        named: &Named,
        depth: usize,
    ) -> Lowered {
        let class = match (value, ty) {
            (Some(&Meaning::Record(class, _)), _) | (None, Type::Class(class)) if depth < DEEPEST_RECORD => class,
            (None, Type::Any) => {
                return Err(self.refuse_outright(
                    site,
                    "an attribute with neither a type nor a value",
                    "give it a type",
                ));
            }
            _ => return Err(self.refuse(site, "an attribute of this type that can change", "")),
        };
        let mut fields = Vec::new();
        for field in self.program.classes[class].fields.iter().filter(|field| !field.bound && !field.many) {
            let path = format!("{}.{}", named.path, segment(self.sources.name(self.program.features[field.feature])));
            let is_known = field.default.is_some() || partial.iter().any(|(feature, _)| *feature == field.feature);
            let given = value.cloned().or(is_known.then(|| Meaning::Record(class, [&fields, partial].concat())));
            let given = given.map(|record| self.field(site, record, field.feature)).transpose()?;
            let home = self.allocate(site, field.ty, given.as_ref(), &Named { path, span: named.span }, depth + 1)?;
            if let Some(default) = given.filter(|_| value.is_none()) {
                let storing = self.store(site, &home, default)?;
                self.values.initial.extend(storing);
            }
            fields.push((field.feature, home));
        }
        Ok(Meaning::Record(class, fields))
    }

    /// A home, within one step, for values such as this one. What is not made of scalars stands for itself.
    pub(super) fn scratch_like(&mut self, value: &Meaning) -> Meaning {
        match value {
            Meaning::Scalar(_, kind) => Meaning::Scalar(self.scratch().into(), kind.clone()),
            Meaning::Record(class, fields) => Meaning::Record(
                *class,
                fields.iter().map(|(feature, field)| (*feature, self.scratch_like(field))).collect(),
            ),
            Meaning::Sequence(items) => Meaning::Sequence(items.iter().map(|item| self.scratch_like(item)).collect()),
            other => other.clone(),
        }
    }

    /// Stores, and stops the run if a Natural has become negative.
    pub(super) fn checked_store(&mut self, site: Site, slot: SlotId, home: &Meaning, value: Meaning) -> Lowered<Block> {
        let is_safe = matches!(value, Meaning::Scalar(Term::Constant(0..), _));
        let mut block = self.store(site, home, value)?;
        if let (Type::Natural, Meaning::Scalar(term, _), false) = (self.program.slots[slot].ty, home, is_safe) {
            let stop = self.error(site, format!("`{}` is a Natural, and this makes it negative", self.name_of(slot)));
            block.push(Op::when(Term::less(term.clone(), 0), vec![Op::Stop(stop)]));
        }
        Ok(block)
    }

    pub(super) fn store(&mut self, site: Site, home: &Meaning, value: Meaning) -> Lowered<Block> {
        let (mut pairs, mut block) = (Vec::new(), Vec::new());
        self.pair(site, home, value, &mut pairs)?;
        // The fields of a new value may read the old one.
        if pairs.len() > 1 {
            pairs = pairs.into_iter().map(|(slot, value)| (slot, self.held(value, &mut block))).collect();
        }
        block.extend(pairs.into_iter().map(|(slot, value)| Op::Assign(slot, value)));
        Ok(block)
    }

    fn pair(&mut self, site: Site, home: &Meaning, value: Meaning, pairs: &mut Vec<(Slot, Term)>) -> Lowered<()> {
        match (home, value) {
            (Meaning::Scalar(Term::Slot(slot), kind), value) => pairs.push((*slot, self.convert(site, value, kind)?)),
            (Meaning::Record(class, fields), value) if self.is_exactly(&value, *class) => {
                for (feature, home) in fields {
                    let field = self.field(site, value.clone(), *feature)?;
                    self.pair(site, home, field, pairs)?;
                }
            }
            (Meaning::Sequence(homes), Meaning::Sequence(items)) if homes.len() == items.len() => {
                homes.iter().zip(items).try_for_each(|(home, item)| self.pair(site, home, item, pairs))?;
            }
            (home, value) if *home == value => {}
            _ => {
                return Err(self.refuse(site, "this assignment, which changes what kind of thing a feature holds", ""));
            }
        }
        Ok(())
    }

    fn is_exactly(&self, value: &Meaning, class: pipeline_ir::ClassId) -> bool {
        match value {
            Meaning::Record(found, _) => *found == class,
            Meaning::Payload(_, ty) => self.item_classes.iter().filter(|item| self.conforms(**item, *ty)).eq([&class]),
            _ => false,
        }
    }
}

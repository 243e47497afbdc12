//! One activity with all that it needs. An edit elsewhere leaves its unit equal, so nothing is translated again.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use crate::model::{
    Activity, Behavior, Classifier, ClassifierKind, Elements, Guard, Id, Kind, Operation, Property, Slot, Type, Value,
};
use crate::xmi::Document;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unit {
    pub(crate) entry: Id,
    pub(crate) elements: Elements,
    /// For each activity but the entry, an activity and its node that lead to it by the fewest calls.
    pub(crate) callers: BTreeMap<Id, (Id, Id)>,
    /// The elements that refer to something that cannot be found: the referrer, and the missing id.
    pub(crate) missing: BTreeSet<(Id, Id)>,
    /// The behaviours that objects run once they are started.
    pub(crate) of_objects: BTreeSet<Id>,
    pub(crate) reads_extents: bool,
    pub(crate) destroys: bool,
    pub(crate) raises: bool,
}

/// Gathers the unit of `activity` from the documents that `find` gives for file names.
pub fn unit<'a>(activity: &Id, find: &dyn Fn(&str) -> Option<&'a Document>) -> Unit {
    let unit = Unit {
        entry: activity.clone(),
        elements: Elements::default(),
        callers: BTreeMap::new(),
        missing: BTreeSet::new(),
        of_objects: BTreeSet::new(),
        reads_extents: false,
        destroys: false,
        raises: false,
    };
    let mut gatherer = Gatherer { unit, find, pending: VecDeque::new(), types: Vec::new() };
    gatherer.behavior(activity, activity, activity);
    // A call or a start reaches the behaviours of whichever classes the unit comes to hold.
    while !gatherer.pending.is_empty() {
        while let Some(activity) = gatherer.pending.pop_front() {
            gatherer.contents(&activity);
        }
        while let Some(classifier) = gatherer.types.pop() {
            gatherer.members(&classifier);
        }
        gatherer.dispatched();
    }
    let unit = gatherer.unit;
    let has = |test: fn(&Kind) -> bool| unit.nodes().any(|node| test(&node.kind));
    Unit {
        of_objects: unit.elements.classifiers.values().filter_map(|each| unit.started(each)).collect(),
        reads_extents: has(|kind| matches!(kind, Kind::ReadExtent(_))),
        destroys: has(|kind| matches!(kind, Kind::Destroy { .. })),
        raises: has(|kind| *kind == Kind::Raise),
        ..unit
    }
}

struct Gatherer<'a, 'f> {
    unit: Unit,
    find: &'f dyn Fn(&str) -> Option<&'a Document>,
    pending: VecDeque<Arc<Activity>>,
    types: Vec<Arc<Classifier>>,
}

impl Gatherer<'_, '_> {
    fn lookup<T: Clone>(&self, id: &Id, referrer: &Id, table: fn(&Elements) -> &BTreeMap<Id, T>) -> Option<T> {
        let known = (self.find)(referrer.file()).and_then(|document| table(&document.known).get(id));
        known.or_else(|| table(&(self.find)(id.file())?.elements).get(id)).cloned()
    }

    fn miss(&mut self, referrer: &Id, id: &Id) {
        self.unit.missing.insert((referrer.clone(), id.clone()));
    }

    fn behavior(&mut self, id: &Id, activity: &Id, node: &Id) {
        if self.unit.elements.activities.contains_key(id) {
            return;
        }
        if let Some(behavior) = self.lookup(id, node, |elements| &elements.behaviors) {
            self.unit.elements.behaviors.insert(id.clone(), behavior);
        } else if let Some(callee) = self.lookup(id, node, |elements| &elements.activities) {
            if *id != self.unit.entry {
                self.unit.callers.insert(id.clone(), (activity.clone(), node.clone()));
            }
            self.unit.elements.activities.insert(id.clone(), callee.clone());
            self.pending.push_back(callee);
        } else {
            self.miss(node, id);
        }
    }

    fn classifier(&mut self, id: &Id, referrer: &Id) {
        if self.unit.elements.classifiers.contains_key(id) {
            return;
        }
        let Some(classifier) = self.lookup(id, referrer, |elements| &elements.classifiers) else {
            return self.miss(referrer, id);
        };
        self.unit.elements.classifiers.insert(id.clone(), classifier.clone());
        self.types.push(classifier);
    }

    fn slot(&mut self, slot: &Slot, referrer: &Id) {
        slot.ty.iter().for_each(|ty| self.classifier(ty, referrer));
    }

    /// An association comes in only with an action on it: a class may have many that the activity never touches.
    fn members(&mut self, classifier: &Classifier) {
        classifier.generals.iter().for_each(|general| self.classifier(general, &classifier.id));
        for id in &classifier.properties {
            let Some(property) = self.lookup(id, &classifier.id, |elements| &elements.properties) else {
                self.miss(&classifier.id, id);
                continue;
            };
            if property.association.is_none() || classifier.kind == ClassifierKind::Association {
                self.slot(&property.slot, id);
            }
            self.unit.elements.properties.insert(id.clone(), property);
        }
        for id in &classifier.operations {
            let operation = self.lookup(id, id, |elements| &elements.operations);
            self.unit.elements.operations.extend(operation.map(|operation| (id.clone(), operation)));
        }
    }

    fn property(&mut self, id: &Id, referrer: &Id) {
        match self.lookup(id, referrer, |elements| &elements.properties) {
            Some(property) => self.classifier(property.association.as_ref().unwrap_or(&property.owner), referrer),
            None => self.miss(referrer, id),
        }
    }

    fn value(&mut self, value: &Value, referrer: &Id) {
        let Value::Instance(id) = value else { return };
        let Some(instance) = self.lookup(id, referrer, |elements| &elements.instances) else {
            return self.miss(referrer, id);
        };
        if self.unit.elements.instances.insert(id.clone(), instance.clone()).is_none() {
            instance.classifier.iter().for_each(|classifier| self.classifier(classifier, referrer));
            instance.slots.iter().flat_map(|(_, values)| values).for_each(|value| self.value(value, referrer));
        }
    }

    fn contents(&mut self, activity: &Activity) {
        let own = self.lookup(&activity.id, &activity.id, |elements| &elements.classifiers);
        if own.is_some_and(|own| !own.properties.is_empty()) {
            self.classifier(&activity.id, &activity.id);
        }
        activity.owner.iter().for_each(|owner| self.classifier(owner, &activity.id));
        for parameter in &activity.parameters {
            self.slot(&parameter.slot, &parameter.id);
            parameter.default.iter().for_each(|value| self.value(value, &parameter.id));
        }
        for edge in &activity.edges {
            if let Guard::Value(value) = &edge.guard {
                self.value(value, &edge.id);
            }
        }
        for node in &activity.nodes {
            let here = &node.id;
            // Other pins take their types from what the action does, whatever the model says.
            let typed = node.kind.is_structured() || matches!(node.kind, Kind::Opaque(_) | Kind::Start | Kind::Call(_));
            for pin in &node.pins {
                pin.value.iter().for_each(|value| self.value(value, here));
                let classifier =
                    pin.slot.ty.as_ref().and_then(|ty| self.lookup(ty, here, |elements| &elements.classifiers));
                let is_primitive =
                    classifier.as_ref().is_some_and(|each| matches!(each.kind, ClassifierKind::Primitive(_)));
                if (typed || is_primitive)
                    && classifier.is_none_or(|each| each.name != "Status" || each.id.file() == here.file())
                {
                    self.slot(&pin.slot, here);
                }
            }
            node.handlers.iter().flat_map(|handler| &handler.types).for_each(|ty| self.classifier(ty, here));
            match &node.kind {
                Kind::Call(id) | Kind::Decision { behavior: Some(id) } => self.behavior(id, &activity.id, here),
                Kind::Value(value) => self.value(value, here),
                Kind::Create(id)
                | Kind::ReadExtent(id)
                | Kind::Unmarshall(id)
                | Kind::ClearAssociation(id)
                | Kind::Send(id)
                | Kind::Accept { signal: id, .. }
                | Kind::IsClassified { classifier: id, .. } => self.classifier(id, here),
                Kind::Feature(id, _) => self.property(id, here),
                Kind::Link(_, ends) => ends.iter().for_each(|end| self.property(&end.end, here)),
                Kind::CallOperation(id) | Kind::AcceptCall(id) | Kind::Reply(id) => {
                    let Some(operation) = self.lookup(id, here, |elements| &elements.operations) else {
                        self.miss(here, id);
                        continue;
                    };
                    self.classifier(&operation.owner, here);
                    operation.parameters.iter().for_each(|parameter| self.slot(&parameter.slot, &parameter.id));
                }
                _ => {}
            }
        }
    }

    fn dispatched(&mut self) {
        for activity in self.unit.elements.activities.values().cloned().collect::<Vec<_>>() {
            for node in &activity.nodes {
                let behaviors: Vec<Id> = match &node.kind {
                    Kind::CallOperation(id) => {
                        self.unit.methods(id).into_iter().filter_map(|each| each.method.clone()).collect()
                    }
                    Kind::Start => {
                        self.unit.elements.classifiers.values().filter_map(|each| self.unit.started(each)).collect()
                    }
                    _ => continue,
                };
                behaviors.iter().for_each(|behavior| self.behavior(behavior, &activity.id, &node.id));
            }
        }
    }
}

impl Unit {
    pub(crate) fn nodes(&self) -> impl Iterator<Item = &crate::model::Node> {
        self.elements.activities.values().flat_map(|activity| &activity.nodes)
    }

    /// Whether the trace's action `id` (an `xmi:id`) has a pin that an edge feeds.
    pub fn is_fed_by_object_flow(&self, id: &str) -> bool {
        self.elements.activities.values().any(|activity| {
            activity
                .edges
                .iter()
                .any(|edge| edge.target.pin.is_some() && activity.nodes[edge.target.node].id.local() == id)
        })
    }

    pub(crate) fn type_of(&self, slot: &Slot) -> Option<Type> {
        self.type_named(slot.ty.as_ref()?)
    }

    pub(crate) fn type_named(&self, id: &Id) -> Option<Type> {
        Some(match self.elements.classifiers.get(id)?.kind {
            ClassifierKind::Primitive(primitive) => Type::Primitive(primitive),
            _ => Type::Classifier(id.clone()),
        })
    }

    pub(crate) fn function(&self, id: &Id) -> Option<&'static crate::library::Function> {
        match self.elements.behaviors.get(id)? {
            Behavior::Library(function) => Some(function),
            Behavior::Opaque(_) | Behavior::Other(_) => None,
        }
    }

    /// The classifier and then its generals, each once.
    pub(crate) fn lineage(&self, id: &Id) -> Vec<&Classifier> {
        let (mut found, mut seen) = (Vec::new(), foldhash::HashSet::default());
        let mut pending = vec![id];
        while let Some(id) = pending.pop() {
            if let Some(classifier) = self.elements.classifiers.get(id).map(Arc::as_ref).filter(|_| seen.insert(id)) {
                found.push(classifier);
                pending.extend(classifier.generals.iter().rev());
            }
        }
        found
    }

    pub(crate) fn specializes(&self, special: &Id, general: &Id) -> bool {
        special == general || self.lineage(special).iter().any(|each| each.id == *general)
    }

    pub(crate) fn own_attributes(&self, classifier: &Classifier) -> impl Iterator<Item = &Property> {
        let properties = classifier.properties.iter().filter_map(|id| self.elements.properties.get(id));
        properties.map(Arc::as_ref).filter(|property| property.association.is_none())
    }

    /// Its own attributes, and then those that it inherits.
    pub(crate) fn attributes(&self, id: &Id) -> Vec<&Property> {
        self.lineage(id).into_iter().flat_map(|classifier| self.own_attributes(classifier)).collect()
    }

    /// The two ends of a binary association.
    pub(crate) fn ends(&self, association: &Id) -> Option<[&Property; 2]> {
        let [first, second] = &self.elements.classifiers.get(association)?.properties[..] else { return None };
        Some([self.elements.properties.get(first)?, self.elements.properties.get(second)?])
    }

    pub(crate) fn opposite(&self, end: &Property) -> Option<&Property> {
        self.ends(end.association.as_ref()?)?.into_iter().find(|other| other.id != end.id)
    }

    /// Whether objects of an activity are made or started, so that it is a class and not only a behaviour.
    pub(crate) fn is_instantiated(&self, id: &Id) -> bool {
        let is_class = |each: &Arc<Classifier>| each.kind == ClassifierKind::Activity;
        let made = |kind: &Kind| matches!(kind, Kind::Create(class) if self.specializes(class, id));
        self.elements.classifiers.get(id).is_some_and(is_class) && self.nodes().any(|node| made(&node.kind))
    }

    /// The behaviour that an object of exactly this classifier runs once it is started.
    pub(crate) fn started(&self, classifier: &Classifier) -> Option<Id> {
        let itself = || Some(classifier.id.clone()).filter(|id| self.is_instantiated(id));
        classifier.classifier_behavior.clone().or_else(itself)
    }

    /// The operation and those that override it, each before those that it overrides.
    pub(crate) fn methods(&self, id: &Id) -> Vec<&Operation> {
        let Some(called) = self.elements.operations.get(id) else { return Vec::new() };
        let mut found = vec![called.as_ref()];
        let overrides = |operation: &Operation, other: &Operation| {
            let implements = || {
                other.method.is_none()
                    && operation.name == other.name
                    && operation.parameters.len() == other.parameters.len()
            };
            (operation.redefines.contains(&other.id) || implements())
                && self.specializes(&operation.owner, &other.owner)
        };
        while let Some(next) = self.elements.operations.values().find(|operation| {
            found.iter().all(|each| each.id != operation.id) && found.iter().any(|each| overrides(operation, each))
        }) {
            found.push(next);
        }
        found.sort_by_key(|operation| std::cmp::Reverse(self.lineage(&operation.owner).len()));
        found
    }

    /// The activities that a node runs and waits for.
    pub(crate) fn callees(&self, kind: &Kind) -> Vec<&Activity> {
        let ids = match kind {
            Kind::Call(id) | Kind::Decision { behavior: Some(id) } => vec![id],
            Kind::CallOperation(id) => self.methods(id).into_iter().filter_map(|each| each.method.as_ref()).collect(),
            _ => Vec::new(),
        };
        ids.into_iter().filter_map(|id| self.elements.activities.get(id)).map(Arc::as_ref).collect()
    }

    /// The activity and all that it calls, at any depth.
    pub(crate) fn called_from<'a>(&'a self, activity: &'a Activity) -> Vec<&'a Activity> {
        let mut found = vec![activity];
        let mut seen = BTreeSet::from([&activity.id]);
        let mut next = 0;
        while let Some(caller) = found.get(next).copied() {
            let callees = caller.nodes.iter().flat_map(|node| self.callees(&node.kind));
            found.extend(callees.filter(|callee| seen.insert(&callee.id)));
            next += 1;
        }
        found
    }
}

//! What a referee must know to set the inputs of emitted text and to read its results in the model's own terms.

use std::ops::Range;

use super::File;
use super::actions::CONSOLE;
use super::definitions::literal_names;
use super::names::spelled;
use crate::flow::choices;
use crate::model::{ClassifierKind, Id, Kind, Primitive, Slot, Type};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outline {
    pub parameters: Vec<Port>,
    pub classes: Vec<Class>,
    /// The parameter that holds an exception which nothing caught.
    pub raised: Option<String>,
    /// The part that holds the printed lines.
    pub console: Option<String>,
    /// The activities in the text.
    pub activities: Vec<Id>,
    /// The names of those whose executions are no objects.
    pub performances: Vec<String>,
    pub has_handlers: bool,
    /// Whether the entry surely comes to an accept that nothing satisfies, and has no way to end without it.
    pub ends_waiting: bool,
    pub landmarks: Vec<Landmark>,
    /// What the model itself leaves open.
    pub choices: Vec<String>,
}

/// A parameter of the entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    pub feature: Feature,
    pub is_input: bool,
    pub is_output: bool,
    pub has_default: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Feature {
    /// In the model.
    pub name: String,
    /// In the text, unquoted and as it is written.
    pub emitted: String,
    pub spelled: String,
    pub sort: Sort,
    pub is_ordered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Untyped,
    Primitive(Primitive),
    /// An index into [`Outline::classes`].
    Class(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Class {
    pub name: String,
    pub emitted: String,
    pub spelled: String,
    /// Inherited ones too. Those of an association are its ends.
    pub features: Vec<Feature>,
    /// The names of the association ends that it owns. Links hold their values.
    pub ends: Vec<String>,
    /// Of an enumeration: each name in the model, in the text, and as it is written.
    pub literals: Vec<[String; 3]>,
    /// Whether its instances are performances, and not objects.
    pub is_performance: bool,
}

/// Where a node of the model is in the text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Landmark {
    pub range: Range<usize>,
    pub activity: Id,
    pub activity_name: String,
    pub id: Id,
    pub name: String,
    pub is_action: bool,
    pub is_final: bool,
    /// A raise that has no handler of its own.
    pub is_raise: bool,
    /// For an accept that is performed at most once, the ids and names of the actions that can only follow it.
    pub behind: Option<Vec<(Id, String)>>,
}

impl File<'_> {
    pub(super) fn outline(&self, origins: Vec<(Id, Range<usize>)>) -> Outline {
        let unit = self.unit;
        let classifiers = self.classifiers();
        let places: foldhash::HashMap<_, _> =
            classifiers.iter().enumerate().map(|(place, each)| (&each.id, place)).collect();
        let feature = |id: &Id, name: &str, slot: &Slot| Feature {
            name: name.to_owned(),
            emitted: self.names[id].clone(),
            spelled: self.name(id),
            sort: match unit.type_of(slot) {
                Some(Type::Primitive(primitive)) => Sort::Primitive(primitive),
                Some(Type::Classifier(id)) => places.get(&id).copied().map_or(Sort::Untyped, Sort::Class),
                None => Sort::Untyped,
            },
            is_ordered: slot.is_ordered,
        };
        let classes = classifiers.iter().map(|classifier| {
            let is_association = classifier.kind == ClassifierKind::Association;
            let features = if is_association {
                unit.ends(&classifier.id).map(Vec::from).unwrap_or_default()
            } else {
                unit.attributes(&classifier.id)
            };
            let owned = unit
                .lineage(&classifier.id)
                .into_iter()
                .flat_map(|each| &each.properties)
                .filter_map(|id| unit.elements.properties.get(id));
            let literal = |(name, emitted): (&String, String)| [name.clone(), emitted.clone(), spelled(&emitted)];
            Class {
                name: classifier.name.clone(),
                emitted: self.names[&classifier.id].clone(),
                spelled: self.name(&classifier.id),
                features: features.into_iter().map(|each| feature(&each.id, &each.name, &each.slot)).collect(),
                ends: owned
                    .filter(|end| end.association.is_some() && !is_association)
                    .map(|end| end.name.clone())
                    .collect(),
                literals: classifier.literals.iter().zip(literal_names(classifier)).map(literal).collect(),
                is_performance: self.is_action(&classifier.id),
            }
        });
        let parameters = unit.elements.activities[&unit.entry].parameters.iter();
        Outline {
            parameters: parameters
                .map(|each| Port {
                    feature: feature(&each.id, &each.name, &each.slot),
                    is_input: each.is_input(),
                    is_output: each.is_output(),
                    has_default: unit.literal_default(each).is_some(),
                })
                .collect(),
            classes: classes.collect(),
            raised: self.raised.get(&unit.entry).map(|name| spelled(name)),
            console: self.helper_names.borrow().get(CONSOLE).cloned(),
            activities: self.analysis.order.iter().map(|activity| activity.id.clone()).collect(),
            performances: self
                .analysis
                .order
                .iter()
                .filter(|each| !unit.is_instantiated(&each.id))
                .map(|each| each.name.clone())
                .collect(),
            has_handlers: unit.nodes().any(|node| !node.handlers.is_empty()),
            ends_waiting: self.ends_waiting(),
            landmarks: self.landmarks(origins),
            choices: choices(self.analysis),
        }
    }

    fn ends_waiting(&self) -> bool {
        let unit = self.unit;
        let crate::flow::Analyzed { graph, plan, .. } = &self.analysis.activities[&unit.entry];
        let satisfies = |sender: &Kind, accept: &Kind| match (sender, accept) {
            (Kind::Send(sent), Kind::Accept { signal, .. }) => unit.specializes(sent, signal),
            (Kind::CallOperation(called), Kind::AcceptCall(operation)) => called == operation,
            _ => false,
        };
        let mut accepts = plan.order.nodes().filter(|&node| graph.kind(node).accepts() && plan.runs_once(node));
        !self.raised.contains_key(&unit.entry)
            && accepts.any(|accept| {
                let mut finals = plan
                    .order
                    .nodes()
                    .filter(|&node| *graph.kind(node) == Kind::Final)
                    .flat_map(|node| graph.predecessors(node));
                finals.all(|last| last == accept || plan.order.reaches(accept, last))
                    && !unit.nodes().any(|node| satisfies(&node.kind, graph.kind(accept)))
            })
    }

    fn landmarks(&self, origins: Vec<(Id, Range<usize>)>) -> Vec<Landmark> {
        let activities = self.analysis.order.iter();
        let places = activities.flat_map(|activity| {
            activity.nodes.iter().enumerate().map(move |(index, node)| (&node.id, (activity, index)))
        });
        let places: foldhash::HashMap<_, _> = places.collect();
        let landmark = |(id, range): (Id, Range<usize>)| {
            let &(activity, index) = places.get(&id)?;
            let (node, analyzed) = (&activity.nodes[index], &self.analysis.activities[&activity.id]);
            let behind = || {
                let graph = &analyzed.graph;
                let (mut found, mut seen) = (vec![index], foldhash::HashSet::from_iter([index]));
                let mut next = 0;
                while let Some(&earlier) = found.get(next) {
                    let needed = graph.outgoing[earlier]
                        .iter()
                        .filter(|&&edge| graph.is_required(edge))
                        .map(|&edge| graph.target(edge));
                    found.extend(needed.filter(|&later| *graph.kind(later) != Kind::Merge && seen.insert(later)));
                    next += 1;
                }
                let actions =
                    found[1..].iter().map(|&later| &graph.nodes[later]).filter(|later| later.kind.is_action());
                let repeats = !analyzed
                    .plan
                    .all()
                    .iter()
                    .any(|plan| plan.firings.get(&index).is_some_and(|firings| !firings.is_many()));
                actions.filter(|_| !repeats).map(|later| (later.id.clone(), later.name.clone())).collect()
            };
            Some(Landmark {
                range,
                activity: activity.id.clone(),
                activity_name: activity.name.clone(),
                id,
                name: node.name.clone(),
                is_action: node.kind.is_action(),
                is_final: node.kind == Kind::Final,
                is_raise: node.kind == Kind::Raise && node.handlers.is_empty(),
                behind: node.kind.accepts().then(behind),
            })
        };
        origins.into_iter().filter_map(landmark).collect()
    }
}

//! fUML does not hold parameters and features to their multiplicities, and SysML does. These are the multiplicities
//! that are wide enough.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Access, Activity, Bounds, End, Id, Kind, Parameter, Property, Role};
use crate::{Rules, Unit};

pub(crate) struct Widths(BTreeMap<Id, Bounds>);

impl Widths {
    pub(super) fn new(unit: &Unit, rules: Rules) -> Self {
        let mut widths = BTreeMap::new();
        let mut widen = |id: &Id, declared: Bounds, needed: Bounds| {
            let bounds = widths.entry(id.clone()).or_insert(declared);
            *bounds = bounds.or(needed);
        };
        let (mut adds, mut read) = (BTreeMap::<&Id, usize>::new(), BTreeSet::new());
        for node in unit.nodes() {
            match &node.kind {
                Kind::Feature(id, Access::Add { .. }) => *adds.entry(id).or_default() += 1,
                Kind::Feature(id, Access::Read) => _ = read.insert(id),
                _ => {}
            }
        }
        for activity in unit.elements.activities.values() {
            for (index, node) in activity.nodes.iter().enumerate().filter(|(_, node)| node.kind.is_action()) {
                let operation = match &node.kind {
                    Kind::CallOperation(id) | Kind::Reply(id) => {
                        unit.elements.operations.get(id).map(|each| &each.parameters)
                    }
                    _ => None,
                };
                for parameters in unit.callees(&node.kind).into_iter().map(|callee| &callee.parameters).chain(operation)
                {
                    let is_given = |each: &&Parameter| {
                        if matches!(node.kind, Kind::Reply(_)) { each.is_output() } else { each.is_input() }
                    };
                    let mut pins = node.pins_of(Role::Argument).map(|pin| node.pins[pin].slot.bounds);
                    for parameter in parameters.iter().filter(is_given) {
                        widen(&parameter.id, parameter.slot.bounds, pins.next().unwrap_or(Bounds::NONE));
                    }
                }
                let Kind::Feature(id, access) = &node.kind else { continue };
                let declared = unit.elements.properties[id].slot.bounds;
                let needed = match access {
                    _ if rules < Rules::All => continue,
                    Access::Read if may_be_unwritten(activity, index, id) => Bounds::NONE,
                    Access::Read => continue,
                    Access::Remove { .. } | Access::Clear => Bounds::NONE,
                    Access::Add { replace: true } => {
                        node.pin(Role::Value).map_or(Bounds::ONE, |pin| node.pins[pin].slot.bounds)
                    }
                    Access::Add { .. } if adds[id] == 1 && is_fresh(unit, activity, index) => Bounds::ONE,
                    Access::Add { .. } => Bounds::ANY,
                };
                widen(id, declared, needed);
            }
        }
        // A feature that nothing writes stays empty in the objects that are made here.
        for node in unit.nodes().filter(|_| rules == Rules::All) {
            if let Kind::Create(class) = &node.kind {
                for property in unit
                    .attributes(class)
                    .into_iter()
                    .filter(|each| !adds.contains_key(&each.id) && read.contains(&each.id))
                {
                    widen(&property.id, property.slot.bounds, Bounds::NONE);
                }
            }
        }
        Self(widths)
    }

    pub(crate) fn parameter(&self, parameter: &Parameter) -> Bounds {
        self.0.get(&parameter.id).copied().unwrap_or(parameter.slot.bounds)
    }

    pub(crate) fn property(&self, property: &Property) -> Bounds {
        self.0.get(&property.id).copied().unwrap_or(property.slot.bounds)
    }
}

/// Whether the object of a read is new or the activity's own, and has not come through an add to the feature.
fn may_be_unwritten(activity: &Activity, node: usize, feature: &Id) -> bool {
    let way = activity.way_of_object(node);
    let writes =
        |&each: &usize| matches!(&activity.nodes[each].kind, Kind::Feature(id, Access::Add { .. }) if id == feature);
    let starts_empty = |&origin: &usize| matches!(activity.nodes[origin].kind, Kind::Create(_) | Kind::ReadSelf);
    way.is_some_and(|way| way.last().is_some_and(starts_empty) && !way.iter().any(writes))
}

/// Whether the object that a feature action gets is one that it has never had before, and that began empty.
fn is_fresh(unit: &Unit, activity: &Activity, node: usize) -> bool {
    let Some(origin) = activity.origin_of_object(node) else { return false };
    let holders = || std::iter::successors(activity.nodes[origin].parent, |&each| activity.nodes[each].parent);
    match activity.nodes[origin].kind {
        Kind::Create(_) => true,
        Kind::ReadSelf => {
            let is_called =
                unit.nodes().flat_map(|node| unit.callees(&node.kind)).any(|callee| callee.id == activity.id);
            let repeats = holders().any(|each| activity.nodes[each].kind != Kind::Structured);
            let is_triggered =
                holders().chain([origin]).any(|each| activity.edges.iter().any(|edge| edge.target.node == each));
            let is_given = unit.elements.activities[&unit.entry]
                .parameters
                .iter()
                .any(|each| each.is_input() && each.slot.ty == activity.owner && activity.owner.is_some());
            !(is_called || repeats || is_triggered || is_given)
        }
        _ => false,
    }
}

impl Activity {
    /// The node that produces the object of a feature action, if only forks and feature actions lie between.
    pub(crate) fn origin_of_object(&self, node: usize) -> Option<usize> {
        self.way_of_object(node)?.pop()
    }

    /// The nodes from a feature action back to that producer.
    fn way_of_object(&self, node: usize) -> Option<Vec<usize>> {
        let mut way = Vec::new();
        let mut end = End::pin(node, self.nodes[node].pin(Role::Object)?);
        for _ in 0..self.nodes.len() {
            let source = (*self.sources.get(&end)?)?;
            way.push(source);
            end = match self.nodes[source].kind {
                Kind::Fork => End::node(source),
                Kind::Feature(_, access) if access != Access::Read => {
                    End::pin(source, self.nodes[source].pin(Role::Object)?)
                }
                _ => return Some(way),
            };
        }
        None
    }
}

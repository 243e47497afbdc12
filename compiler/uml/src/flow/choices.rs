//! The choices that a UML model itself leaves open. Only these may give it several outcomes.

use std::collections::{BTreeMap, BTreeSet};

use super::{Analysis, Graph, Plan};
use crate::Unit;
use crate::model::{Access, Kind, LinkAccess};

/// A use of something that actions share.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Effect {
    on: String,
    pub writes: bool,
}

fn own_effects(unit: &Unit, kind: &Kind, found: &mut BTreeSet<Effect>) {
    let mut note = |on: String, writes| _ = found.insert(Effect { on, writes });
    let feature = |id| match &unit.elements.properties[id] {
        end if end.association.is_some() => "links".to_owned(),
        attribute => format!("the feature `{}`", attribute.name),
    };
    match kind {
        Kind::Feature(id, access) => note(feature(id), *access != Access::Read),
        Kind::Unmarshall(id) => unit.attributes(id).into_iter().for_each(|each| note(feature(&each.id), false)),
        Kind::Link(access, _) => note("links".into(), *access != LinkAccess::Read),
        Kind::ClearAssociation(_) => note("links".into(), true),
        Kind::Destroy { .. } => ["links", "the extent"].into_iter().for_each(|on| note(on.into(), true)),
        Kind::Create(_) if unit.reads_extents => note("the extent".into(), true),
        Kind::ReadExtent(_) => note("the extent".into(), false),
        Kind::Call(id) if unit.function(id).is_some_and(|function| function.writes_line()) => {
            note("the console".into(), true)
        }
        Kind::Send(_) | Kind::Accept { .. } | Kind::AcceptCall(_) | Kind::Start => note("events".into(), true),
        _ => {}
    }
}

/// Of a node, what it holds and what it calls.
pub(super) fn effects(unit: &Unit, graph: &Graph, node: usize) -> BTreeSet<Effect> {
    let mut found = BTreeSet::new();
    for kind in graph.with_contents(node).into_iter().map(|each| graph.kind(each)) {
        own_effects(unit, kind, &mut found);
        let called = unit.callees(kind).into_iter().flat_map(|callee| unit.called_from(callee));
        called.flat_map(|callee| &callee.nodes).for_each(|each| own_effects(unit, &each.kind, &mut found));
    }
    found
}

pub(crate) fn choices(analysis: &Analysis) -> Vec<String> {
    let mut found = Vec::new();
    let mut writers: BTreeMap<String, (&str, bool)> = BTreeMap::new();
    let unit = analysis.unit;
    for activity in &analysis.order {
        let analyzed = &analysis.activities[&activity.id];
        let mut own = Vec::new();
        analyzed.plan.all().into_iter().for_each(|plan| scope_choices(unit, &analyzed.graph, plan, &mut own));
        found.extend(own.into_iter().map(|choice| format!("{choice} in `{}`", activity.name)));
        // A started behaviour runs beside the entry, and beside every other.
        if activity.id == unit.entry || unit.of_objects.contains(&activity.id) {
            let mut shared = BTreeSet::new();
            unit.called_from(activity)
                .into_iter()
                .flat_map(|each| &each.nodes)
                .for_each(|node| own_effects(unit, &node.kind, &mut shared));
            for effect in shared.into_iter().filter(|effect| effect.on != "events") {
                let (other, writes) = writers.entry(effect.on.clone()).or_insert((&activity.name, false));
                if *other == activity.name {
                    *writes |= effect.writes;
                } else if *writes || effect.writes {
                    found.push(format!("`{other}` and `{}` run side by side and share {}", activity.name, effect.on));
                }
            }
        }
    }
    found.dedup();
    found
}

fn scope_choices(unit: &Unit, graph: &Graph, plan: &Plan, found: &mut Vec<String>) {
    let label = |node: usize| graph.nodes[node].label();
    let are_unordered = |first: usize, second: usize| {
        let exclusive =
            plan.plain.get(&first).zip(plan.plain.get(&second)).is_some_and(|(&a, &b)| plan.occasions.exclude(a, b));
        first != second && !plan.order.reaches(first, second) && !plan.order.reaches(second, first) && !exclusive
    };
    let mut users: BTreeMap<String, Vec<(usize, bool)>> = BTreeMap::new();
    for node in plan.order.nodes() {
        let handlers = &graph.nodes[node].handlers;
        let mut sources: Vec<usize> = graph.incoming[node]
            .iter()
            .filter(|&&edge| graph.carries[edge])
            .map(|&edge| graph.source(graph.before_forks(edge)))
            .collect();
        sources.retain(|&source| graph.kind(source).is_action());
        let gathers = *graph.kind(node) == Kind::Merge || graph.kind(node).holds_tokens();
        match graph.kind(node) {
            Kind::Decision { .. } if graph.has_overlapping_guards(node) => {
                found.push(format!("several guards of `{}` may hold", label(node)))
            }
            kind if kind.holds_tokens() && graph.outgoing[node].len() > 1 => {
                found.push(format!("takers compete for the tokens of `{}`", label(node)))
            }
            Kind::Final if graph.incoming[node].iter().any(|edge| plan.cutting.contains(edge)) => {
                found.push(format!("`{}` may cut other tokens off", label(node)));
            }
            _ if gathers && let Some(pair) = sources.windows(2).find(|pair| are_unordered(pair[0], pair[1])) => {
                found.push(format!("the tokens of `{}` and `{}` come in either order", label(pair[0]), label(pair[1])));
            }
            _ if unit.handlers_overlap(handlers) => {
                found.push(format!("several handlers of `{}` may match", label(node)))
            }
            _ => {}
        }
        if graph.with_contents(node).into_iter().any(|each| *graph.kind(each) == Kind::Raise) && handlers.is_empty() {
            let other = plan.order.nodes().find(|&other| graph.kind(other).is_action() && are_unordered(node, other));
            found.extend(
                other.map(|other| format!("an exception from `{}` may cut `{}` off", label(node), label(other))),
            );
        }
        effects(unit, graph, node)
            .into_iter()
            .for_each(|effect| users.entry(effect.on).or_default().push((node, effect.writes)));
    }
    for (on, users) in users {
        // They are in flow order, so this spares a sequence the test of each pair.
        if users.windows(2).all(|pair| plan.order.reaches(pair[0].0, pair[1].0)) {
            continue;
        }
        let mut writers = users.iter().filter(|(_, writes)| *writes);
        let race = writers
            .find_map(|&(first, _)| Some((first, users.iter().find(|(second, _)| are_unordered(first, *second))?.0)));
        found.extend(race.map(|(first, second)| {
            format!("nothing orders `{}` and `{}`, which share {on},", label(first), label(second))
        }));
    }
}

impl Unit {
    /// Whether one exception may match two of the handlers.
    pub(crate) fn handlers_overlap(&self, handlers: &[crate::model::Handler]) -> bool {
        let matching = |class| {
            let catches = |handler: &&crate::model::Handler| {
                handler.types.is_empty() || handler.types.iter().any(|ty| self.specializes(class, ty))
            };
            handlers.iter().filter(catches).count()
        };
        handlers.len() > 1 && self.elements.classifiers.keys().any(|class| matching(class) > 1)
    }
}

//! Finding what can be run.

use pipeline_model::{Db, ElementId, File, Model};
use pipeline_syntax::{Flags, Kind, Role};

fn is_runnable(model: &Model, element: ElementId) -> bool {
    let kind = model.kind(element);
    kind.is_any(&[Kind::ActionDefinition, Kind::ActionUsage, Kind::ItemDefinition, Kind::ItemUsage])
        && !kind.is_any(&[
            Kind::Flow,
            Kind::FlowDefinition,
            Kind::TransitionUsage,
            Kind::ControlNode,
            Kind::Function,
            Kind::Expression,
            Kind::MetadataFeature,
        ])
        || kind.is_any(&[Kind::UseCaseDefinition, Kind::UseCaseUsage])
}

/// The actions, state machines and parts with behaviour that a file's packages hold.
#[salsa::tracked]
pub fn behaviours(db: &dyn Db, file: File) -> Vec<ElementId> {
    let model = Model::new(db);
    let is_outermost = |element| model.scopes(element).skip(1).all(|owner| !model.kind(owner).is(Kind::Type));
    let mut barren = foldhash::HashSet::default();
    let is_listed = |&element: &ElementId| {
        model.name(element).is_some()
            && is_runnable(&model, element)
            && is_outermost(element)
            && (!model.kind(element).is_any(&[Kind::ItemDefinition, Kind::ItemUsage])
                || may_have_behaviour(&model, element, &mut barren) && has_behaviour(&model, element, &mut Vec::new()))
    };
    model.elements(file.id(db)).filter(is_listed).collect()
}

/// Whether the part, its generals or its parts hold a behaviour, redefined or not. `barren` are those known to hold
/// none, so that each is searched once.
fn may_have_behaviour(model: &Model, part: ElementId, barren: &mut foldhash::HashSet<ElementId>) -> bool {
    let (mut pending, mut seen) = (vec![part], foldhash::HashSet::default());
    while let Some(holder) = pending.pop() {
        if model.is_library(holder) || barren.contains(&holder) || !seen.insert(holder) {
            continue;
        }
        if model.members(holder).any(|member| model.kind(member).is_any(&[Kind::PerformActionUsage, Kind::StateUsage]))
        {
            return true;
        }
        pending.extend(model.members(holder).filter(|&member| model.kind(member).is(Kind::PartUsage)));
        pending.extend(model.edges(holder).iter().filter(|edge| edge.is_general()).map(|edge| edge.target));
    }
    barren.extend(seen);
    false
}

fn has_behaviour(model: &Model, part: ElementId, seen: &mut Vec<ElementId>) -> bool {
    seen.push(part);
    model.features(part).into_iter().filter(|&feature| !model.is_library(feature)).any(|feature| {
        let declaration = model.declaration(feature);
        let is_own = declaration.role == Role::Member
            && !declaration.flags.intersects(Flags::ABSTRACT | Flags::REFERENCE | Flags::INOUT);
        is_own
            && (declaration.kind.is_any(&[Kind::PerformActionUsage, Kind::StateUsage])
                || declaration.kind.is(Kind::PartUsage)
                    && !seen.contains(&feature)
                    && has_behaviour(model, feature, seen))
    })
}

/// What a qualified name, or the end of one, may mean in these files. One that is meant in full is the only answer.
pub fn entries_named(db: &dyn Db, files: &[File], name: &str) -> Vec<ElementId> {
    let model = Model::new(db);
    let wanted = crate::request::segments(name);
    let is_named =
        |element: ElementId, name: &str| model.declaration(element).is_named(pipeline_syntax::Name::new(name));
    let (mut whole, mut partial) = (Vec::new(), Vec::new());
    for element in files.iter().flat_map(|file| model.elements(file.id(db))) {
        let mut named = model.scopes(element).filter(|&it| model.name(it).is_some());
        let matches = model.name(element).is_some()
            && wanted.iter().rev().all(|name| named.next().is_some_and(|it| is_named(it, name)));
        if matches && is_runnable(&model, element) {
            if named.next().is_none() { &mut whole } else { &mut partial }.push(element);
        }
    }
    whole.truncate(1);
    let is_own_name = |it: &ElementId| !model.declaration(*it).has_borrowed_name;
    if partial.iter().any(is_own_name) {
        partial.retain(is_own_name);
    }
    if whole.is_empty() { partial } else { whole }
}

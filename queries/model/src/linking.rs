//! Links each file after those that it refers to, and files that refer to each other together.

use std::sync::Arc;

use foldhash::HashMap;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use pipeline_diagnostics::FileId;
use pipeline_names::{Closure, ElementId, Links, Part, Shortcut, Way, link};
use pipeline_syntax::NodeId;

use crate::files::summary;
use crate::roots::workspace_roots;
use crate::{Db, File, Workspace};

#[salsa::tracked(returns(deref))]
pub(crate) fn links(db: &dyn Db, file: File) -> Arc<Links> {
    match place_in_cycle(db, file) {
        Some((first, index)) => cycle_links(db, first)[index].clone(),
        None => link_alone(db, Part { file: file.id(db), is_local: false }).into(),
    }
}

#[salsa::tracked]
pub(crate) fn local_links(db: &dyn Db, file: File) -> Links {
    link_alone(db, Part { file: file.id(db), is_local: true })
}

#[salsa::tracked]
pub(crate) fn hub(db: &dyn Db, file: File, namespace: NodeId) -> Closure {
    Closure::of_hub(db, ElementId { file: file.id(db), node: namespace })
}

#[salsa::tracked]
pub(crate) fn shortcut(db: &dyn Db, file: File, start: NodeId, way: Way, level: u32) -> Shortcut {
    Shortcut::of(db, ElementId { file: file.id(db), node: start }, way, level)
}

fn link_alone(db: &dyn Db, part: Part) -> Links {
    link(db, &[part]).pop().unwrap_or_default()
}

/// The links of the cycle whose first file is `first`.
#[salsa::tracked]
fn cycle_links(db: &dyn Db, first: File) -> Vec<Arc<Links>> {
    let parts: Vec<_> = cycle(db, first).iter().map(|file| Part { file: file.id(db), is_local: false }).collect();
    link(db, &parts).into_iter().map(Arc::new).collect()
}

#[salsa::tracked]
fn cycle(db: &dyn Db, first: File) -> Vec<File> {
    let order = link_order(db, db.workspace());
    order.places.get(&first).map_or(Vec::new(), |&(group, _)| order.groups[group].clone())
}

/// The first file of the cycle that `file` is in, and its own place there.
#[salsa::tracked(returns(copy))]
fn place_in_cycle(db: &dyn Db, file: File) -> Option<(File, usize)> {
    let order = link_order(db, db.workspace());
    let &(group, index) = order.places.get(&file)?;
    (order.groups[group].len() > 1).then(|| (order.groups[group][0], index))
}

#[derive(PartialEq)]
pub(crate) struct LinkOrder {
    /// Each group refers only to itself and to those before it.
    groups: Vec<Vec<File>>,
    pub(crate) places: HashMap<File, (usize, usize)>,
}

#[salsa::tracked]
pub(crate) fn link_order(db: &dyn Db, workspace: Workspace) -> LinkOrder {
    let files: Vec<_> = workspace.files(db).iter().copied().filter(|file| file.is_textual(db)).collect();
    let mut graph = DiGraph::<File, ()>::with_capacity(files.len(), files.len());
    let nodes: HashMap<FileId, NodeIndex> =
        files.iter().rev().map(|&file| (file.id(db), graph.add_node(file))).collect();
    for &file in &files {
        for used in used_files(db, file) {
            graph.add_edge(nodes[&file.id(db)], nodes[used], ());
        }
    }
    // Implicit specializations tie a library together in ways that no name shows.
    let library = workspace.library(db).iter().copied();
    let library: Vec<_> =
        library.filter(|file| pipeline_library::file(file.id(db)).is_none() && file.is_textual(db)).collect();
    let in_given_order = |mut group: Vec<NodeIndex>| {
        group.sort_unstable_by(|left, right| right.cmp(left));
        group.into_iter().map(|node| graph[node]).collect()
    };
    let groups: Vec<Vec<File>> =
        [library].into_iter().chain(kosaraju_scc(&graph).into_iter().map(in_given_order)).collect();
    let places = groups
        .iter()
        .enumerate()
        .flat_map(|(group, files)| files.iter().enumerate().map(move |(index, &file)| (file, (group, index))));
    LinkOrder { places: places.collect(), groups }
}

/// The workspace's files that linking `file` may reach directly. It errs towards too many.
#[salsa::tracked]
fn used_files(db: &dyn Db, file: File) -> Vec<FileId> {
    let roots = workspace_roots(db, file.sees(db));
    let mut used = Vec::new();
    summary(db, file).for_each_leading_name(|name| used.extend(roots.get(&name)));
    used.sort_unstable();
    used.dedup();
    used
}

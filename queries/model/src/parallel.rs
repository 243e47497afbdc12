//! Spreads queries over threads. Threads start here, outside any query, each with its own clone of the database.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::files::summary;
use crate::linking::link_order;
use crate::{Database, Db, File};

/// Maps `items` on the current thread pool. They are started in order, and the results are in that order.
pub fn in_parallel<Item: Sync, Output: Send + Sync>(
    db: &Database,
    items: &[Item],
    work: impl Fn(&Database, &Item) -> Output + Sync,
) -> Vec<Output> {
    let results: Vec<OnceLock<Output>> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let drain = |db: &Database| {
        while let Some((item, result)) =
            Some(next.fetch_add(1, Ordering::Relaxed)).and_then(|index| items.get(index).zip(results.get(index)))
        {
            result.get_or_init(|| work(db, item));
        }
    };
    rayon::in_place_scope(|scope| {
        for _ in 1..rayon::current_num_threads().min(items.len()) {
            let (db, drain) = (db.clone(), &drain);
            scope.spawn(move |_| drain(&db));
        }
        drain(db);
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}

/// Parses the whole workspace in parallel, since any file may declare a root name, and gives `files` with each after
/// those that it refers to. Threads that take them in this order seldom wait for each other.
pub fn in_dependency_order(db: &Database, files: &[File]) -> Vec<File> {
    let workspace = db.workspace();
    let visible = workspace.files(db).iter().chain(workspace.library(db)).copied();
    let mut visible: Vec<_> =
        visible.filter(|file| pipeline_library::file(file.id(db)).is_none() && file.is_textual(db)).collect();
    visible.sort_by_cached_key(|file| std::cmp::Reverse(file.text(db).len()));
    in_parallel(db, &visible, |db, &file| {
        summary(db, file);
    });
    let order = link_order(db, workspace);
    let mut files = files.to_vec();
    files.sort_by_cached_key(|file| order.places.get(file).copied());
    files
}

//! Runs long commands one after another, since each uses every core and may use half the memory.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Sender, channel};

use anyhow::anyhow;
use lsp_server::RequestId;
use rayon::ThreadPool;

use super::commands::{Job, errored};
use super::lenses::Results;
use super::server::Event;

pub(super) struct Queue(Sender<(RequestId, Box<Job>, Arc<AtomicBool>)>);

impl Queue {
    pub(super) fn new(pool: ThreadPool, results: Arc<Results>, events: Sender<Event>) -> Self {
        let (queue, jobs) = channel::<(RequestId, Box<Job>, Arc<AtomicBool>)>();
        std::thread::spawn(move || {
            for (id, job, is_cancelled) in jobs.into_iter().filter(|(.., flag)| !flag.load(Ordering::Relaxed)) {
                let done = pool.install(|| catch_unwind(AssertUnwindSafe(|| job.run(&results, &is_cancelled))));
                let done = done.unwrap_or_else(|_| Err(anyhow!("pipeline crashed; this is a bug in pipeline")));
                drop(events.send(Event::Finished(id, done.unwrap_or_else(|error| errored(&error)))));
            }
        });
        Self(queue)
    }

    /// Returns the flag that cancels it.
    pub(super) fn push(&self, id: RequestId, job: Box<Job>) -> Arc<AtomicBool> {
        let is_cancelled = Arc::<AtomicBool>::default();
        drop(self.0.send((id, job, is_cancelled.clone())));
        is_cancelled
    }
}

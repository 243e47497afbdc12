//! The life of a request: it is tried on a view, perhaps again, perhaps becomes a job, and gets exactly one answer.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use lsp_server::{ErrorCode, Request, RequestId, Response, ResponseError};
use serde_json::{Value, json};

use super::{Event, Server};
use crate::lsp::commands::{self, Done, Prepared};
use crate::lsp::requests::{Answer, answer, failure};
use crate::lsp::uris::{path_of, uri_of};
use crate::lsp::{Urgency, notify, send, show_message};

const EXECUTE: &str = "workspace/executeCommand";

/// None if an edit cancelled it.
pub(in crate::lsp) type Attempt = Option<Result<Prepared, ResponseError>>;

#[derive(Default)]
pub(super) struct Pending {
    /// That of its document when it came.
    version: Option<i64>,
    /// For a job.
    is_cancelled: Option<Arc<AtomicBool>>,
    progress: Option<Value>,
    shows_result: bool,
}

fn uri(request: &Request) -> Option<&str> {
    request.params["textDocument"]["uri"].as_str().or_else(|| commands::uri(&request.params))
}

impl Server {
    pub(super) fn requested(&mut self, request: Request) {
        let version = uri(&request).and_then(|uri| self.workspace.version(uri));
        self.pending.insert(request.id.clone(), Pending { version, ..Pending::default() });
        match request.method.as_str() {
            _ if self.is_shut_down => {
                self.respond(request.id, Err(failure(ErrorCode::InvalidRequest, "the server is shut down")))
            }
            "initialize" => {
                self.respond(request.id, Err(failure(ErrorCode::InvalidRequest, "the server is already initialized")))
            }
            "shutdown" => {
                let others: Vec<_> = self.pending.keys().filter(|id| **id != request.id).cloned().collect();
                others.into_iter().for_each(|id| self.cancel(id));
                self.is_shut_down = true;
                self.respond(request.id, Ok(Value::Null));
            }
            method => {
                // A command may name a file that is neither open nor in a folder of the workspace.
                let unknown = uri(&request).filter(|uri| method == EXECUTE && self.workspace.view.file(uri).is_none());
                if let Some(path) = unknown.and_then(path_of).filter(|path| path.is_file()) {
                    self.workspace.change_paths(vec![path.clone()], &[path]);
                    self.publisher.changed(None);
                }
                self.attempt(request);
            }
        }
    }

    fn attempt(&self, request: Request) {
        let (view, results, capabilities) =
            (self.workspace.view.clone(), self.results.clone(), self.capabilities.clone());
        let (settings, events) = (self.settings, self.events.clone());
        rayon::spawn(move || {
            let work = || match request.method.as_str() {
                EXECUTE => commands::prepare(&view, settings, &request.params),
                method => answer(&view, &results, &capabilities, method, &request.params).map(Prepared::Done),
            };
            let attempt = catch_unwind(AssertUnwindSafe(work)).map_or_else(
                |payload| {
                    let crash = failure(ErrorCode::InternalError, "pipeline crashed; this is a bug in pipeline");
                    (!payload.is::<salsa::Cancelled>()).then_some(Err(crash))
                },
                Some,
            );
            drop(events.send(Event::Attempted(request, attempt)));
        });
    }

    pub(super) fn attempted(&mut self, request: Request, attempt: Attempt) {
        let Some(pending) = self.pending.get_mut(&request.id) else { return };
        match attempt {
            // Its positions mean nothing in a newer text.
            None if pending.version != uri(&request).and_then(|uri| self.workspace.version(uri)) => {
                self.respond(request.id, Err(failure(ErrorCode::ContentModified, "the document has changed")));
            }
            None => self.attempt(request),
            Some(Err(error)) => self.respond(request.id, Err(error)),
            Some(Ok(Prepared::Done(result))) => self.respond(request.id, Ok(result)),
            Some(Ok(Prepared::Long(job))) => {
                let (title, given) = (job.title(), request.params.get("workDoneToken"));
                let is_ours = given.is_none() && self.capabilities["window"]["workDoneProgress"] == true;
                let token = given.cloned().or(is_ours.then(|| format!("pipeline/{}", request.id).into()));
                (pending.shows_result, pending.progress) = (job.shows_result, token.clone());
                pending.is_cancelled = Some(self.queue.push(request.id, job));
                if is_ours {
                    self.ask("window/workDoneProgress/create", json!({"token": token}));
                }
                if let Some(token) = token {
                    notify(
                        "$/progress",
                        json!({"token": token, "value": {"kind": "begin", "title": title, "cancellable": true}}),
                    );
                }
            }
        }
    }

    pub(super) fn finished(&mut self, id: RequestId, Done { result, message, document }: Done) {
        if self.pending.get(&id).is_some_and(|pending| pending.shows_result) {
            show_message(if result["status"] == "errored" { Urgency::Error } else { Urgency::Info }, &message);
            if let Some(path) = document.filter(|_| self.capabilities["window"]["showDocument"]["support"] == true) {
                self.ask("window/showDocument", json!({"uri": uri_of(&path), "takeFocus": true}));
            }
        }
        self.refresh("codeLens");
        self.respond(id, Ok(result));
    }

    pub(super) fn cancel(&mut self, id: RequestId) {
        if let Some(is_cancelled) = self.pending.get(&id).and_then(|pending| pending.is_cancelled.as_ref()) {
            is_cancelled.store(true, Ordering::Relaxed);
        }
        self.respond(id, Err(failure(ErrorCode::RequestCanceled, "cancelled")));
    }

    pub(super) fn cancel_progress(&mut self, token: &Value) {
        if let Some((id, _)) = self.pending.iter().find(|(_, pending)| pending.progress.as_ref() == Some(token)) {
            self.cancel(id.clone());
        }
    }

    /// Does nothing if the request already has its answer.
    fn respond(&mut self, id: RequestId, response_result: Answer) {
        if let Some(Pending { progress, .. }) = self.pending.remove(&id) {
            progress
                .into_iter()
                .for_each(|token| notify("$/progress", json!({"token": token, "value": {"kind": "end"}})));
            send(Response { id, response_result });
        }
    }
}

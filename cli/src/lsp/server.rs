//! The thread that owns the database: it applies what the editor reports, and hands out all other work.

mod answering;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use anyhow::Result;
use foldhash::HashMap;
use lsp_server::{Message, Notification, Request, RequestId, ResponseError};
use serde_json::{Value, json};

use self::answering::{Attempt, Pending};
use super::commands::Done;
use super::jobs::Queue;
use super::lenses::Results;
use super::positions::Encoding;
use super::publishing::{Checked, Publisher};
use super::requests::field;
use super::settings::{SECTIONS, Settings};
use super::uris::{canonical, path_of};
use super::workspace::Workspace;
use super::{Arguments, Urgency, send, show_message};
use crate::session::thread_pool;
use crate::watch;

/// So that one slow request, such as a rename, holds up no other.
const REQUEST_THREADS: usize = 4;
/// Changes on disk come in bursts.
const DISK_PAUSE: Duration = Duration::from_millis(20);
const CONFIGURATION: &str = "workspace/configuration";

pub(super) enum Event {
    Client(Message),
    InputClosed,
    Disk(watch::Message),
    Checked(Checked),
    Attempted(Request, Attempt),
    Finished(RequestId, Done),
}

pub(super) struct Server {
    workspace: Workspace,
    capabilities: Arc<Value>,
    settings: Settings,
    publisher: Publisher,
    results: Arc<Results>,
    queue: Queue,
    events: Sender<Event>,
    pending: HashMap<RequestId, Pending>,
    /// Our own requests that have no answer yet, and how many were sent.
    asked: (HashMap<RequestId, &'static str>, i32),
    /// What changed on disk, whether events were lost, and when to look.
    disk: Option<(BTreeSet<PathBuf>, bool, Instant)>,
    is_shut_down: bool,
}

fn folder_paths(folders: &Value) -> Vec<PathBuf> {
    folders.as_array().into_iter().flatten().filter_map(|folder| path_of(folder["uri"].as_str()?)).collect()
}

impl Server {
    pub(super) fn new(
        arguments: &Arguments,
        params: &Value,
        encoding: Encoding,
        events: Sender<Event>,
    ) -> Result<Self> {
        thread_pool(REQUEST_THREADS.try_into().ok()).build_global()?;
        let mut folders = folder_paths(&params["workspaceFolders"]);
        folders.extend(params["rootUri"].as_str().and_then(path_of).filter(|_| folders.is_empty()));
        let results = Arc::<Results>::default();
        let mut server = Self {
            workspace: Workspace::new(folders, arguments.library.as_deref(), encoding, events.clone())?,
            capabilities: Arc::new(params["capabilities"].clone()),
            settings: Settings::default(),
            publisher: Publisher::new(thread_pool(arguments.jobs).build()?),
            queue: Queue::new(thread_pool(arguments.jobs).build()?, results.clone(), events.clone()),
            results,
            events,
            pending: HashMap::default(),
            asked: Default::default(),
            disk: None,
            is_shut_down: false,
        };
        server.configure(&params["initializationOptions"]);
        Ok(server)
    }

    /// Returns whether the editor asked to shut down before it left.
    pub(super) fn run(mut self, events: &Receiver<Event>) -> bool {
        self.workspace.load();
        'serving: loop {
            let due = self.publisher.all_are_due.into_iter().chain(self.disk.as_ref().map(|&(.., due)| due)).min();
            let first =
                events.recv_timeout(due.map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now())));
            // Keystrokes that are already waiting are checked together.
            for event in first.into_iter().chain(events.try_iter()) {
                match event {
                    Event::InputClosed => break 'serving,
                    Event::Client(Message::Notification(notification)) if notification.method == "exit" => {
                        break 'serving;
                    }
                    Event::Client(Message::Notification(notification)) => {
                        if let Err(error) = self.notified(&notification) {
                            anstream::eprintln!("warning: {}: {}", notification.method, error.message);
                        }
                    }
                    Event::Client(Message::Request(request)) => self.requested(request),
                    Event::Client(Message::Response(response)) => {
                        if let (Some(CONFIGURATION), Ok(Value::Array(sections))) =
                            (self.asked.0.remove(&response.id), response.response_result)
                        {
                            sections.iter().for_each(|section| self.configure(section));
                        }
                    }
                    Event::Disk(watch::Message::Changed(paths)) => self.note_disk(paths, false),
                    Event::Disk(_) => self.note_disk(Vec::new(), true),
                    Event::Checked(checked) => {
                        // What a name stands for, and whether a result is stale, depend on other files.
                        if self.publisher.publish(checked, &self.workspace)
                            && self.workspace.view.listing.open.len() > 1
                        {
                            self.refresh("semanticTokens");
                            self.refresh("codeLens");
                        }
                    }
                    Event::Attempted(request, attempt) => self.attempted(request, attempt),
                    Event::Finished(id, done) => self.finished(id, done),
                }
            }
            if let Some((paths, is_lost, _)) = self.disk.take_if(|(.., due)| *due <= Instant::now())
                && self.workspace.notice(paths, is_lost)
            {
                self.publisher.changed(None);
            }
            self.publisher.start_what_is_due(&self.workspace.view, &self.events);
        }
        self.workspace.view.scratch.remove();
        let is_shut_down = self.is_shut_down;
        // Freeing a large model would only keep the editor waiting.
        std::mem::forget(self);
        is_shut_down
    }

    fn notified(&mut self, Notification { method, params }: &Notification) -> Result<(), ResponseError> {
        let uri = || field::<String>(params, "/textDocument/uri");
        let version = params["textDocument"]["version"].as_i64().unwrap_or_default();
        match method.as_str() {
            "initialized" => self.ask_for_settings(),
            "textDocument/didOpen" => {
                let language = params["textDocument"]["languageId"].as_str().unwrap_or_default();
                self.workspace.open(uri()?, language, version, field(params, "/textDocument/text")?);
                self.publisher.changed(self.workspace.view.listing.open.get(&uri()?).copied());
            }
            "textDocument/didChange" => {
                let edited = self.workspace.change(&uri()?, version, field(params, "/contentChanges")?);
                self.publisher.changed(edited);
            }
            "textDocument/didClose" => {
                self.workspace.close(&uri()?);
                self.publisher.changed(None);
            }
            "workspace/didChangeWorkspaceFolders" => {
                let event = &params["event"];
                self.workspace.change_paths(folder_paths(&event["added"]), &folder_paths(&event["removed"]));
                self.publisher.changed(None);
            }
            "workspace/didChangeWatchedFiles" => {
                self.note_disk(folder_paths(&params["changes"]).iter().map(|path| canonical(path)).collect(), false);
            }
            "workspace/didChangeConfiguration" => {
                self.configure(&params["settings"]);
                if params["settings"].as_object().is_none_or(|settings| settings.is_empty()) {
                    self.ask_for_settings();
                }
            }
            "$/cancelRequest" => self.cancel(field(params, "/id")?),
            "window/workDoneProgress/cancel" => self.cancel_progress(&params["token"]),
            _ => {}
        }
        Ok(())
    }

    fn note_disk(&mut self, changed: Vec<PathBuf>, is_lost: bool) {
        let (paths, was_lost, _) =
            self.disk.get_or_insert_with(|| (BTreeSet::new(), false, Instant::now() + DISK_PAUSE));
        paths.extend(changed);
        *was_lost |= is_lost;
    }

    fn configure(&mut self, given: &Value) {
        self.settings.update(given).iter().for_each(|problem| show_message(Urgency::Error, problem));
    }

    fn ask_for_settings(&mut self) {
        if self.capabilities["workspace"]["configuration"] == true {
            self.ask(CONFIGURATION, json!({"items": SECTIONS.map(|section| json!({"section": section}))}));
        }
    }

    fn refresh(&mut self, what: &str) {
        if self.capabilities["workspace"][what]["refreshSupport"] == true {
            self.ask(
                if what == "codeLens" { "workspace/codeLens/refresh" } else { "workspace/semanticTokens/refresh" },
                Value::Null,
            );
        }
    }

    fn ask(&mut self, method: &'static str, params: Value) {
        let (waiting, count) = &mut self.asked;
        *count += 1;
        waiting.insert((*count).into(), method);
        send(Request { id: (*count).into(), method: method.to_owned(), params });
    }
}

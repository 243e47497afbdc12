//! `pipeline lsp`: the language server, on standard input and output.
//!
//! One thread owns the database and applies edits. All else runs on a [`view::View`] of it, which the next edit cancels.
//! A search would take too long for that, so it gets a copy of its model, and typing neither waits for it nor stops it.

mod commands;
mod jobs;
mod lenses;
mod model_copy;
mod positions;
mod publishing;
mod requests;
mod server;
mod settings;
mod tokens;
mod uris;
mod view;
mod workspace;

use std::io::ErrorKind;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::mpsc::{Sender, channel};

use anyhow::{Result, ensure};
use clap::Args;
use lsp_server::{ErrorCode, Message, Response};
use serde_json::{Value, json};

use self::positions::Encoding;
use self::server::{Event, Server};
use crate::exit::Exit;

#[derive(Args)]
pub(crate) struct Arguments {
    /// Use this standard library instead of the embedded one
    #[arg(long, value_name = "DIR")]
    library: Option<PathBuf>,
    /// How many threads check and search [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Accepted because editors pass it
    #[arg(long, hide = true)]
    stdio: bool,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Exit> {
    if let Some(library) = &arguments.library {
        ensure!(library.is_dir(), "the library {} is not a folder", library.display());
    }
    let (sender, events) = channel();
    let messages = sender.clone();
    std::thread::spawn(move || read_messages(&messages));
    let initialize = loop {
        match events.recv()? {
            Event::Client(Message::Request(request)) if request.method == "initialize" => break request,
            Event::Client(Message::Request(request)) => {
                send(Response::new_err(
                    request.id,
                    ErrorCode::ServerNotInitialized as i32,
                    "send `initialize` first".into(),
                ));
            }
            Event::Client(Message::Notification(notification)) if notification.method == "exit" => {
                return Ok(Exit::Findings);
            }
            Event::InputClosed => return Ok(Exit::Findings),
            _ => {}
        }
    };
    let encoding = Encoding::agreed(&initialize.params["capabilities"]);
    let server = Server::new(arguments, &initialize.params, encoding, sender)?;
    let about = json!({"name": "pipeline", "version": env!("CARGO_PKG_VERSION")});
    send(Response::new_ok(initialize.id, json!({"capabilities": capabilities(encoding), "serverInfo": about})));
    // The protocol asks for 1 if the editor leaves without `shutdown`.
    Ok(if server.run(&events) { Exit::Success } else { Exit::Findings })
}

fn capabilities(encoding: Encoding) -> Value {
    json!({
        "positionEncoding": encoding.name(),
        "textDocumentSync": {"openClose": true, "change": 2},
        "codeActionProvider": {"codeActionKinds": ["quickfix"]},
        "codeLensProvider": {},
        "completionProvider": {"triggerCharacters": [".", ":", ">", "~", "@", "#"]},
        "definitionProvider": true,
        "documentHighlightProvider": true,
        "documentSymbolProvider": true,
        "executeCommandProvider": {"commands": commands::NAMES.map(|(name, _)| name)},
        "hoverProvider": true,
        "referencesProvider": true,
        "renameProvider": {"prepareProvider": true},
        "semanticTokensProvider": {"legend": tokens::legend(), "full": true},
        "workspaceSymbolProvider": true,
        "workspace": {"workspaceFolders": {"supported": true, "changeNotifications": true}},
    })
}

/// The channel has no bound, so the editor can always write, even while it is not reading what we write.
fn read_messages(events: &Sender<Event>) {
    let mut input = std::io::stdin().lock();
    loop {
        match Message::read(&mut input) {
            Ok(Some(message)) => drop(events.send(Event::Client(message))),
            Err(error) if error.kind() == ErrorKind::InvalidData => anstream::eprintln!("warning: {error}"),
            Ok(None) | Err(_) => return drop(events.send(Event::InputClosed)),
        }
    }
}

/// If the editor has gone, the end of its input stops the server.
fn send(message: impl Into<Message>) {
    drop(message.into().write(&mut std::io::stdout().lock()));
}

fn notify(method: &str, params: Value) {
    send(lsp_server::Notification { method: method.to_owned(), params });
}

#[derive(Clone, Copy)]
enum Urgency {
    Error = 1,
    Info = 3,
}

fn show_message(urgency: Urgency, message: &str) {
    notify("window/showMessage", json!({"type": urgency as u8, "message": message}));
}

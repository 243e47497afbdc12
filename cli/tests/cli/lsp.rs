//! Tests of the language server, through its protocol.

mod client;
mod commands;
mod documents;
mod projects;
mod requests;

use serde_json::{Value, json};

use self::client::Client;
use crate::folder::Folder;

fn start(folder: &Folder) -> Client {
    start_with(folder, json!({}), json!({}))
}

fn start_with(folder: &Folder, capabilities: Value, settings: Value) -> Client {
    let root = folder.path("").canonicalize().expect("a folder");
    Client::start(&root, json!({"capabilities": capabilities, "initializationOptions": settings}))
}

/// Each diagnostic as its code and the text that it marks.
fn findings(client: &mut Client, path: &str) -> Vec<String> {
    let diagnostics = client.diagnostics(path);
    let finding =
        |each: &Value| format!("{} {}", each["code"].as_str().expect("a string"), client.text_at(path, &each["range"]));
    diagnostics.iter().map(finding).collect()
}

/// The values at a JSON pointer in each member of a list.
fn column<'a>(list: &'a Value, pointer: &str) -> Vec<&'a str> {
    list.as_array()
        .expect("a list")
        .iter()
        .map(|each| each.pointer(pointer).and_then(Value::as_str).expect("a string"))
        .collect()
}

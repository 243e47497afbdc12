//! Which text the server sees, and the diagnostics that follow from it.

use serde_json::{Value, json};

use super::client::Client;
use super::{findings, start, start_with};
use crate::folder::Folder;

const PARTS: &str = "package Parts { /* 車輪 🛞 */ part def Wheel; }";
const CAR: &str = "package Car {\n    /* 🚗 é */ part front : Parts::Wheel;\n}";
const NONE: [&str; 0] = [];

#[test]
fn diagnostics_follow_unsaved_edits_in_either_encoding() {
    for (offered, agreed) in [(json!(["utf-16"]), "utf-16"), (json!(["utf-16", "utf-8"]), "utf-8")] {
        let folder = Folder::with(&[("parts.sysml", PARTS), ("mein Wägen/car.sysml", &CAR.replace('\n', "\r\n"))]);
        let (mut client, car) = (
            start_with(&folder, json!({"general": {"positionEncodings": offered}}), json!({})),
            "mein Wägen/car.sysml",
        );
        assert_eq!(client.capabilities["positionEncoding"], agreed);
        client.open(car);
        assert_eq!(findings(&mut client, car), NONE);
        client.edit(car, "Wheel", "'Whéel'");
        assert_eq!(findings(&mut client, car), ["unresolved-name 'Whéel'"]);
        client.edit(car, "éel'", "eel'");
        assert_eq!(findings(&mut client, car), NONE);
    }
}

#[test]
fn the_edited_document_is_published_before_those_that_use_it() {
    let folder = Folder::with(&[("car.sysml", CAR), ("parts.sysml", PARTS)]);
    let mut client = start(&folder);
    client.open("parts.sysml");
    assert_eq!(findings(&mut client, "parts.sysml"), NONE);
    client.edit("parts.sysml", "Wheel", "Tyre");
    let first = client.wait(|message| message["method"] == "textDocument/publishDiagnostics");
    assert_eq!(client.path(&first["params"]["uri"]), "parts.sysml");
    assert_eq!(findings(&mut client, "car.sysml"), ["unresolved-name Wheel"]);
    // Closing it drops the edit.
    client.close("parts.sysml");
    assert_eq!(findings(&mut client, "car.sysml"), NONE);
}

#[test]
fn files_change_on_disk_but_an_open_document_wins() {
    let folder = Folder::with(&[("car.sysml", CAR)]);
    let mut client = start(&folder);
    assert_eq!(findings(&mut client, "car.sysml"), ["unresolved-name Wheel"]);
    folder.write("new/parts.sysml", PARTS);
    assert_eq!(findings(&mut client, "car.sysml"), NONE);
    client.open("new/parts.sysml");
    assert_eq!(findings(&mut client, "new/parts.sysml"), NONE);
    std::fs::remove_file(folder.path("new/parts.sysml")).unwrap();
    folder.write("other.sysml", "part spare : Parts::Wheel; part horn : Horn;");
    assert_eq!(findings(&mut client, "other.sysml"), ["unresolved-name Horn"]);
    std::fs::remove_file(folder.path("other.sysml")).unwrap();
    assert_eq!(client.diagnostics("other.sysml"), [] as [Value; 0]);
}

#[test]
fn each_project_has_its_own_levels_and_a_bad_setting_stops_nothing() {
    let twice = "part a; part a;";
    let folder = Folder::with(&[
        ("strict/pipeline.toml", "[levels]\nduplicate-name = 'error'"),
        ("strict/model.sysml", twice),
        ("broken/pipeline.toml", "levels = "),
        ("broken/model.sysml", twice),
    ]);
    let root = folder.path("").canonicalize().unwrap();
    let mut client = Client::start(&root, json!({"capabilities": {}, "workspaceFolders": []}));
    let added = ["strict", "broken"].map(|name| json!({"uri": client.uri(name), "name": name}));
    client.notify("workspace/didChangeWorkspaceFolders", json!({"event": {"added": added, "removed": []}}));
    assert_eq!(client.diagnostics("strict/model.sysml")[0]["severity"], 1);
    assert_eq!(client.diagnostics("broken/model.sysml")[0]["severity"], 2);
    let shown = client.wait(|message| message["method"] == "window/showMessage");
    assert!(shown["params"]["message"].as_str().unwrap().contains("broken/pipeline.toml"), "{shown}");
    folder.write("broken/pipeline.toml", "[levels]\nduplicate-name = 'off'");
    assert_eq!(findings(&mut client, "broken/model.sysml"), NONE);
}

#[test]
fn a_lone_document_sees_its_neighbours_and_a_new_one_sees_both() {
    let folder = Folder::with(&[("car.sysml", CAR), ("parts.sysml", PARTS)]);
    let root = folder.path("").canonicalize().unwrap();
    let mut client = Client::start(&root, json!({"capabilities": {}, "workspaceFolders": null}));
    client.open("car.sysml");
    assert_eq!(findings(&mut client, "car.sysml"), NONE);
    client.open_with("untitled:Untitled-1", "kerml", "feature spare : Parts::Wheel subsets Car::rear;");
    assert_eq!(findings(&mut client, "untitled:Untitled-1"), ["unresolved-name rear"]);
}

#[test]
fn a_change_may_replace_the_whole_text_or_lie_past_its_end() {
    let folder = Folder::with(&[]);
    let mut client = start(&folder);
    client.open_with("new.sysml", "sysml", "");
    let far = json!({"start": {"line": 0, "character": 99}, "end": {"line": 0, "character": 4_294_967_295_u32}});
    let beyond = json!({"start": {"line": 7, "character": 0}, "end": {"line": 9, "character": 9}});
    let changes =
        json!([{"text": "part 'ü' :\rpart c"}, {"range": far, "text": " B;"}, {"range": beyond, "text": ";"}]);
    let document = json!({"uri": client.uri("new.sysml"), "version": 2});
    client.notify("textDocument/didChange", json!({"textDocument": document, "contentChanges": changes}));
    let published = client.wait(|message| message["params"]["version"] == 2)["params"]["diagnostics"].take();
    assert_eq!(super::column(&published, "/code"), ["unresolved-name"]);
    assert_eq!(
        published[0]["range"],
        json!({"start": {"line": 0, "character": 11}, "end": {"line": 0, "character": 12}})
    );
}

#[test]
fn bad_requests_get_errors_and_the_server_goes_on() {
    let folder = Folder::with(&[("parts.sysml", PARTS)]);
    let mut client = start(&folder);
    assert_eq!(client.error("textDocument/unheardOf", json!({}))["code"], -32601);
    assert_eq!(client.error("textDocument/hover", client.document("parts.sysml"))["code"], -32602);
    assert_eq!(client.error("workspace/executeCommand", json!({"command": "gamma.case.verify"}))["code"], -32602);
    client.notify("textDocument/didChange", json!({"textDocument": {"uri": 3}}));
    assert_eq!(client.request("textDocument/documentSymbol", client.document("absent.sysml")), Value::Null);
    assert_eq!(client.request("shutdown", Value::Null), Value::Null);
    assert_eq!(client.error("workspace/symbol", json!({"query": ""}))["code"], -32600);
    assert_eq!(client.exit(), Some(0));
    assert_eq!(start(&folder).exit(), Some(1));
}

//! Several projects in one window, each of which sees what it does under `check`.

use super::client::Client;
use super::{findings, start};
use crate::folder::Folder;

const PARTS: &str = "package Parts { part def Wheel; }";
const CAR: &str = "package Car { part front : Parts::Wheel; }";
const NONE: [&str; 0] = [];

fn opened(client: &mut Client, path: &str) -> Vec<String> {
    client.open(path);
    findings(client, path)
}

fn renamed_files(client: &mut Client, path: &str, marked: &str) -> Vec<String> {
    let mut params = client.at(path, marked);
    params["newName"] = "Renamed".into();
    let edit = client.request("textDocument/rename", params);
    edit["changes"].as_object().expect("a map").keys().map(|uri| client.path(&uri.as_str().into())).collect()
}

#[test]
fn a_rename_stays_in_its_project() {
    let folder = Folder::with(&[
        ("a/pipeline.toml", ""),
        ("a/parts.sysml", PARTS),
        ("a/car.sysml", CAR),
        ("b/pipeline.toml", ""),
        ("b/parts.sysml", PARTS),
        ("b/car.sysml", CAR),
        ("c/pipeline.toml", ""),
        ("c/broken.sysml", "part def ) Wheel ( Wheel"),
    ]);
    let mut client = start(&folder);
    assert_eq!(renamed_files(&mut client, "a/parts.sysml", "Wh|eel"), ["a/car.sysml", "a/parts.sysml"]);
    assert_eq!(renamed_files(&mut client, "b/parts.sysml", "Wh|eel"), ["b/car.sysml", "b/parts.sysml"]);
}

#[test]
fn a_project_sees_another_only_as_a_library() {
    let folder = Folder::with(&[
        ("a/pipeline.toml", ""),
        ("a/parts.sysml", PARTS),
        ("b/pipeline.toml", ""),
        ("b/car.sysml", CAR),
    ]);
    let mut client = start(&folder);
    assert_eq!(findings(&mut client, "b/car.sysml"), ["unresolved-name Wheel"]);
    folder.write("b/pipeline.toml", "libraries = ['../a']");
    assert_eq!(findings(&mut client, "b/car.sysml"), NONE);
    assert_eq!(renamed_files(&mut client, "a/parts.sysml", "Wh|eel"), ["a/parts.sysml", "b/car.sysml"]);
}

#[test]
fn each_project_below_a_folder_has_its_own_libraries_and_exclusions() {
    let folder = Folder::with(&[
        (".old/parts.sysml", PARTS),
        (".new/parts.sysml", &PARTS.replace("Wheel", "Tyre")),
        ("a/pipeline.toml", "libraries = ['../.old']\nexclude = ['draft.sysml']"),
        ("a/car.sysml", CAR),
        ("a/draft.sysml", "part def Sketch;"),
        ("b/pipeline.toml", "libraries = ['../.new']"),
        ("b/car.sysml", CAR),
    ]);
    let mut client = start(&folder);
    assert_eq!(findings(&mut client, "b/car.sysml"), ["unresolved-name Wheel"]);
    assert_eq!(client.request("workspace/symbol", serde_json::json!({"query": "Sketch"})), serde_json::json!([]));
    assert_eq!(opened(&mut client, "a/car.sysml"), NONE);
}

#[test]
fn an_excluded_document_sees_its_project_and_is_not_seen() {
    let folder = Folder::with(&[
        ("pipeline.toml", "exclude = ['drafts/']"),
        ("drafts/parts.sysml", &format!("{PARTS} part spare :> Car::front;")),
        ("car.sysml", CAR),
    ]);
    let mut client = start(&folder);
    assert_eq!(findings(&mut client, "car.sysml"), ["unresolved-name Wheel"]);
    assert_eq!(opened(&mut client, "drafts/parts.sysml"), NONE);
    client.open("car.sysml");
    client.edit("car.sysml", "Car {", "Car  {");
    assert_eq!(findings(&mut client, "car.sysml"), ["unresolved-name Wheel"]);
}

#[test]
fn a_document_that_is_not_saved_yet_is_part_of_its_project() {
    let folder = Folder::with(&[("a/pipeline.toml", ""), ("a/car.sysml", CAR)]);
    let mut client = start(&folder);
    assert_eq!(findings(&mut client, "a/car.sysml"), ["unresolved-name Wheel"]);
    client.open_with("a/parts.sysml", "sysml", &format!("{PARTS} part spare :> Car::front;"));
    assert_eq!(findings(&mut client, "a/parts.sysml"), NONE);
    assert_eq!(findings(&mut client, "a/car.sysml"), NONE);
}

//! Each request about a document. The text on disk is out of date, and names stand after wide characters.

use serde_json::{Value, json};

use super::client::Client;
use super::{column, findings, start_with};
use crate::folder::{Folder, repository};

const PARTS: &str = "package Parts {
    /* 🛞 */ part def 'Räd' {
        doc /* Rolls <b>well</b>.
             * [Buy](x) */
        attribute 'größe' : ScalarValues::Real;
    }
}";
const CAR: &str = "package Car {
    private import Parts::*;
    /* 🚗 */ part front : 'Räd' { :>> 'größe' = 2; }
    /* 🚙 */ attribute size = front.'größe'; // 大
}";

fn editing() -> (Folder, Client) {
    let folder = Folder::with(&[("parts.sysml", PARTS), ("car.sysml", "package Saved;")]);
    let capabilities = json!({"textDocument": {
        "hover": {"contentFormat": ["markdown"]},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": true},
    }});
    let mut client = start_with(&folder, capabilities, json!({}));
    client.open("car.sysml");
    client.edit("car.sysml", "package Saved;", CAR);
    (folder, client)
}

fn ask(client: &mut Client, method: &str, path: &str, marked: &str) -> Value {
    client.request(&format!("textDocument/{method}"), client.at(path, marked))
}

fn apply(client: &mut Client, edit: &Value) {
    for (uri, edits) in edit["changes"].as_object().expect("an edit") {
        client.apply(&client.path(&json!(uri)), edits.as_array().expect("an edit"));
    }
}

#[test]
fn definition_leads_to_another_file_and_into_the_library() {
    let (_folder, mut client) = editing();
    let found = ask(&mut client, "definition", "car.sysml", ": 'R|äd'");
    assert_eq!(client.shown(&found), "parts.sysml:2 'Räd'");
    assert_eq!(ask(&mut client, "definition", "car.sysml", "pri|vate"), Value::Null);

    let found = ask(&mut client, "definition", "parts.sysml", "Real|;");
    let library = client.path(&found["uri"]);
    assert!(library.ends_with("ScalarValues.kerml"), "{library}");
    assert_eq!(client.text_at(&library, &found["range"]), "Real");
    client.open(&library);
    let general = ask(&mut client, "definition", &library, "Real specializes |Complex");
    assert_eq!((&general["uri"], client.text_at(&library, &general["range"])), (&found["uri"], "Complex".into()));
    client.exit();
    assert!(!std::path::Path::new(&library).exists());
}

#[test]
fn hover_shows_the_head_and_the_documentation_as_text() {
    let (_folder, mut client) = editing();
    let hover = ask(&mut client, "hover", "car.sysml", "= fro|nt");
    let text = "```sysml\npart front : 'Räd'\n```\npart Car::front\n\nRolls \\<b\\>well\\</b\\>.\n\\[Buy\\](x)";
    assert_eq!(hover["contents"], json!({"kind": "markdown", "value": text}));
    assert_eq!(client.text_at("car.sysml", &hover["range"]), "front");
    let inferred = ask(&mut client, "hover", "car.sysml", "si|ze");
    assert!(
        inferred["contents"]["value"].as_str().unwrap().ends_with("attribute Car::size : ScalarValues::Real"),
        "{inferred}"
    );
}

#[test]
fn references_and_highlights_pass_through_a_borrowed_name() {
    let (_folder, mut client) = editing();
    let mut params = client.at("parts.sysml", "'|größe'");
    let mut shown = |params| {
        let found = client.request("textDocument/references", params);
        found.as_array().unwrap().iter().map(|each| client.shown(each)).collect::<Vec<_>>()
    };
    assert_eq!(shown(params.clone()), ["car.sysml:3 'größe'", "car.sysml:4 'größe'", "parts.sysml:5 'größe'"]);
    params["context"]["includeDeclaration"] = false.into();
    assert_eq!(shown(params).len(), 2);
    let marked = ask(&mut client, "documentHighlight", "car.sysml", "= |front");
    let marked: Vec<_> =
        marked.as_array().unwrap().iter().map(|each| client.text_at("car.sysml", &each["range"])).collect();
    assert_eq!(marked, ["front", "front"]);
}

#[test]
fn rename_edits_open_and_closed_files_or_says_why_not() {
    let (_folder, mut client) = editing();
    let prepared = ask(&mut client, "prepareRename", "car.sysml", "front.'gr|öße'");
    assert_eq!(
        (client.text_at("car.sysml", &prepared["range"]), &prepared["placeholder"]),
        ("'größe'".into(), &json!("'größe'"))
    );
    let mut params = client.at("car.sysml", "front.'gr|öße'");
    params["newName"] = "直 径".into();
    let edit = client.request("textDocument/rename", params);
    apply(&mut client, &edit);
    assert_eq!(
        [client.text("car.sysml"), client.text("parts.sysml")],
        [CAR, PARTS].map(|text| text.replace("größe", "直 径"))
    );

    let refusal = client.error("textDocument/prepareRename", client.at("parts.sysml", "Re|al"));
    assert_eq!(refusal["message"], "`Real` is declared in a library, and cannot be renamed");
    let mut params = client.at("car.sysml", "si|ze");
    params["newName"] = "front".into();
    assert!(
        client.error("textDocument/rename", params)["message"].as_str().unwrap().contains("clashes at car.sysml:4")
    );
}

#[test]
fn completion_quotes_names_and_adds_imports() {
    let (_folder, mut client) = editing();
    let mut choose = |old: &str, marked: &str, label: &str| {
        client.edit("car.sysml", old, &marked.replace('|', ""));
        let list = ask(&mut client, "completion", "car.sysml", marked);
        let item = &list["items"][0];
        assert_eq!(item["label"], label, "{:?}", column(&list["items"], "/label"));
        let imports = item["additionalTextEdits"].as_array().into_iter().flatten();
        client.apply("car.sysml", &imports.chain([&item["textEdit"]]).cloned().collect::<Vec<_>>());
        assert_eq!(findings(&mut client, "car.sysml"), [""; 0]);
    };
    choose("front.'größe'", "front.gr|", "'größe'");
    choose("front.'größe'", "front.'grö|'", "'größe'");
    choose("size =", "size : Rea| =", "Real");
    assert!(client.text("car.sysml").contains("    private import ScalarValues::Real;\n    private import Parts::*;"));
}

#[test]
fn a_quick_fix_mends_its_diagnostic() {
    let (_folder, mut client) = editing();
    client.edit("car.sysml", "= front", "= fornt");
    let diagnostic = client.diagnostics("car.sysml").remove(0);
    assert_eq!(client.shown(&diagnostic["relatedInformation"][0]["location"]), "car.sysml:3 front");
    let mut params = client.document("car.sysml");
    (params["range"], params["context"]) = (diagnostic["range"].clone(), json!({"diagnostics": []}));
    let actions = client.request("textDocument/codeAction", params.clone());
    assert_eq!(column(&actions, "/title"), ["did you mean `front`?"]);
    params["context"]["only"] = json!(["refactor"]);
    assert_eq!(client.request("textDocument/codeAction", params), json!([]));
    apply(&mut client, &actions[0]["edit"]);
    assert_eq!(client.text("car.sysml"), CAR);
}

#[test]
fn symbols_of_a_document_and_of_the_workspace() {
    let (folder, mut client) = editing();
    let roots = client.request("textDocument/documentSymbol", client.document("car.sysml"));
    assert_eq!(column(&roots[0]["children"], "/name"), ["front", "size"]);
    let front = &roots[0]["children"][0];
    assert_eq!(client.text_at("car.sysml", &front["range"]), "part front : 'Räd' { :>> 'größe' = 2; }");
    assert_eq!(column(&front["children"], "/name"), ["größe"]);
    let found = client.request("workspace/symbol", json!({"query": "RÄ"}));
    assert_eq!(
        (client.shown(&found[0]["location"]), column(&found, "/containerName")),
        ("parts.sysml:2 'Räd'".into(), vec!["Parts"])
    );

    let mut plain = super::start(&folder);
    let flat = plain.request("textDocument/documentSymbol", plain.document("parts.sysml"));
    assert_eq!(column(&flat, "/containerName"), ["", "Parts", "Räd"]);
}

fn tokens(client: &mut Client, path: &str) -> Vec<String> {
    let data = client.request("textDocument/semanticTokens/full", client.document(path));
    let data: Vec<u64> = serde_json::from_value(data["data"].clone()).expect("tokens");
    let (types, mut line, mut column) = (&client.capabilities["semanticTokensProvider"]["legend"]["tokenTypes"], 0, 0);
    let token = |token: &[u64]| {
        (line, column) = (line + token[0], token[1] + if token[0] == 0 { column } else { 0 });
        let range = json!({"start": {"line": line, "character": column}, "end": {"line": line, "character": column + token[2]}});
        let modifiers = ["", " declared", " library"][token[4] as usize];
        format!(
            "{} {}{modifiers}",
            client.text_at(path, &range).trim(),
            types[token[3] as usize].as_str().expect("tokens")
        )
    };
    data.chunks(5).map(token).collect()
}

#[test]
fn semantic_tokens_cover_names_keywords_and_comments() {
    let (_folder, mut client) = editing();
    let last_line = [
        "/* 🚙 */ comment",
        "attribute keyword",
        "size property declared",
        "front variable",
        "'größe' variable",
        "// 大 comment",
    ];
    let car = tokens(&mut client, "car.sysml");
    assert_eq!(car[car.len() - 6..], last_line);
    let parts = tokens(&mut client, "parts.sysml");
    assert_eq!(parts[7..9], ["/* Rolls <b>well</b>. comment", "* [Buy](x) */ comment"]);
    assert_eq!(parts[parts.len() - 1], "Real struct library");
}

#[test]
fn a_gamma_trace_leads_into_its_model_and_relinks_when_that_changes() {
    let [model, trace] = ["Lift", "FirstTrip"]
        .map(|name| std::fs::read_to_string(repository(&format!("suites/gamma/{name}.gamma"))).unwrap());
    let folder = Folder::with(&[("lift.gamma", &model), ("runs/trip.gamma", &trace)]);
    let (mut client, trip) = (super::start(&folder), "runs/trip.gamma");
    client.open("lift.gamma");
    client.edit("lift.gamma", "    var trips", "    /* 🛗 */ var trips");
    client.open(trip);
    assert_eq!(findings(&mut client, trip), [""; 0]);
    let found = ask(&mut client, "definition", trip, "doors.tr|ips");
    assert_eq!(client.shown(&found), "lift.gamma:18 trips");
    let hover = ask(&mut client, "hover", trip, "doors.tr|ips");
    assert_eq!(hover["contents"]["value"], "var trips : Integer := 0\n\nvariable Lift.Doors.trips");
    let choices = ask(&mut client, "completion", trip, "lift.doors.Main.|Open");
    assert_eq!(column(&choices["items"], "/label"), ["Open", "Shut"]);
    assert_eq!(
        tokens(&mut client, trip)[3..8],
        ["trace keyword", "FirstTrip function declared", "of keyword", "CabinMoves function", "step keyword"]
    );

    client.edit("lift.gamma", "var trips", "var rides");
    assert_eq!(findings(&mut client, trip), ["unresolved-name trips"]);
    client.edit("lift.gamma", "var rides", "var trips");
    assert_eq!(findings(&mut client, trip), [""; 0]);
    let mut params = client.at(trip, "doors.tr|ips");
    params["newName"] = "rides".into();
    let edit = client.request("textDocument/rename", params);
    apply(&mut client, &edit);
    assert_eq!(client.text(trip), trace.replace("trips", "rides"));
    assert!(!client.text("lift.gamma").contains("trips"));
}

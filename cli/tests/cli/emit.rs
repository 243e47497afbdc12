//! `pipeline emit`, and `pipeline check` on UML files.

use std::fs;
use std::io::Write;

use serde_json::json;

use crate::folder::{Folder, findings, repository};

pub(crate) fn model(name: &str) -> String {
    fs::read_to_string(repository(&format!("suites/uml/{name}"))).expect("a model of the suite")
}

/// A model that holds `members`, which start on its second line.
pub(crate) fn wrapped(members: &str) -> String {
    let namespaces =
        r#"xmlns:xmi="http://www.omg.org/spec/XMI/20131001" xmlns:uml="http://www.eclipse.org/uml2/5.0.0/UML""#;
    format!("<uml:Model {namespaces}>\n{members}\n</uml:Model>\n")
}

pub(crate) fn activity(name: &str, members: &str) -> String {
    format!(r#"<packagedElement xmi:type="uml:Activity" xmi:id="{name}" name="{name}">{members}</packagedElement>"#)
}

fn call(href: &str) -> String {
    format!(r#"<node xmi:type="uml:CallBehaviorAction" name="call"><behavior href="{href}"/></node>"#)
}

#[test]
fn each_rule_gives_its_snapshot() {
    for name in ["flows", "structures", "objects", "events", "sketches"] {
        let folder = Folder::with(&[("model.uml", &model(&format!("{name}.uml")))]);
        let (_, report) = folder.json(&["emit", "model.uml"]);
        assert!(findings(&report).iter().all(|finding| !finding.ends_with("internal-error")), "{report}");
        let activities = report["activities"].as_array().expect("activities");
        let texts: Vec<&str> = activities.iter().filter_map(|activity| activity["text"].as_str()).collect();
        insta::with_settings!({snapshot_path => repository("snapshots"), prepend_module_to_snapshot => false, omit_expression => true, description => format!("suites/uml/{name}.uml")}, {
            insta::assert_snapshot!(format!("emit_{name}"), texts.join("\n"));
        });
    }
}

#[test]
fn every_exporter_gives_the_same_text() {
    let folder = Folder::with(&[]);
    let archive = |name: &str, entries: &[(&str, &str)]| {
        let mut archive = zip::ZipWriter::new(fs::File::create(folder.path(name)).unwrap());
        for (name, text) in entries {
            archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
            archive.write_all(text.as_bytes()).unwrap();
        }
        archive.finish().unwrap();
        folder.path(name)
    };
    let (magicdraw, shared) = (model("exporters/magicdraw.mdxml"), "<?xml version='1.0'?>\n".to_owned() + &wrapped(""));
    let entries = ["com.nomagic.magicdraw.uml_model.model", "com.nomagic.magicdraw.uml_model.shared_model"];
    let mut paths = vec![
        archive("old.mdzip", &[("old.mdxml", &magicdraw)]),
        archive("new.mdzip", &[(entries[0], &shared), (entries[1], &magicdraw)]),
    ];
    paths.extend(fs::read_dir(repository("suites/uml/exporters")).unwrap().map(|entry| entry.unwrap().path()));
    let texts: Vec<String> = paths.iter().map(|path| folder.run(&["emit", path.to_str().unwrap()]).stdout).collect();
    assert!(texts[0].contains("action 'Heat to 93 °C'") && texts[0].contains("join ready;"), "{}", texts[0]);
    paths.iter().zip(&texts).for_each(|(path, text)| assert_eq!(*text, texts[0], "{}", path.display()));
}

#[test]
fn a_refusal_shows_its_line_and_the_calls_that_reach_it() {
    let wave = r#"<node xmi:type="uml:ReclassifyObjectAction" name="Wave"/>"#;
    let members = [activity("Show", &call("#Trick")), activity("Trick", &call("#Change")), activity("Change", wave)];
    Folder::with(&[("magic.uml", &wrapped(&members.join("\n")))])
        .snapshot("check_uml_refusal", &["check", "magic.uml"]);
}

#[test]
fn what_has_no_rule_is_refused_with_its_reason() {
    let pair = r#"<node xmi:type="uml:InitialNode" xmi:id="a"/><node xmi:type="uml:ActivityFinalNode" xmi:id="b"/>"#;
    let weighted = format!(
        r#"{pair}<edge xmi:type="uml:ControlFlow" source="a" target="b"><weight xmi:type="uml:LiteralInteger" value="2"/></edge>"#
    );
    let store = r#"<node xmi:type="uml:DataStoreNode" xmi:id="s"/><ownedParameter xmi:id="p" name="p" direction="out"/>
        <node xmi:type="uml:ActivityParameterNode" xmi:id="o" parameter="p"/><edge xmi:type="uml:ObjectFlow" source="s" target="o"/>
        <ownedParameter xmi:id="q" name="q"/><node xmi:type="uml:ActivityParameterNode" xmi:id="i" parameter="q"/>
        <edge xmi:type="uml:ObjectFlow" source="i" target="s"/>"#;
    let circle =
        r#"<node xmi:type="uml:MergeNode" xmi:id="m"/><edge xmi:type="uml:ControlFlow" source="m" target="m"/>"#;
    for (members, reason) in [
        (weighted.as_str(), "its weight is 2"),
        (store, "only a data store enables"),
        (circle, "a cycle of control nodes"),
        (r#"<ownedParameter name="feed" isStream="true"/>"#, "a streaming parameter"),
        (r#"<group xmi:type="uml:InterruptibleActivityRegion"/>"#, "an interruptible region"),
        (r#"<structuredNode xmi:type="uml:ExpansionRegion" mode="stream"/>"#, "a streaming region"),
    ] {
        let (status, report) =
            Folder::with(&[("a.uml", &wrapped(&activity("A", members)))]).json(&["emit", "a.uml", "--out", "out"]);
        let row = &report["activities"][0];
        assert!(
            status == 1
                && row["file"].is_null()
                && row["reasons"][0].as_str().is_some_and(|text| text.contains(reason)),
            "{report}"
        );
    }
}

#[test]
fn broken_files_are_findings_with_a_position() {
    let whole = wrapped(&activity("A", "\n<edge xmi:type=\"uml:ControlFlow\" source=\"gone\" target=\"gone\"/>"));
    let deep = wrapped(&"<a>".repeat(100_000));
    for (text, expected) in [
        (whole.as_str(), "a.uml:3 dangling-reference"),
        (&whole[..whole.len() - 40], "a.uml:3 malformed-xmi"),
        (&whole.replace("</packagedElement>", "</other>"), "a.uml:3 malformed-xmi"),
        (&format!("<!DOCTYPE a [<!ENTITY b \"c\">]>{whole}"), "a.uml:1 malformed-xmi"),
        (&deep, "a.uml:2 malformed-xmi"),
        ("", "a.uml:1 malformed-xmi"),
    ] {
        let (status, report) = Folder::with(&[("a.uml", text)]).json(&["check", "a.uml"]);
        assert!(status == 1 && findings(&report).contains(&expected.to_owned()), "{report}");
    }
}

#[test]
fn a_reference_into_another_file_stops_only_the_activities_that_reach_it() {
    let main = wrapped(
        &[activity("Near", &call("parts%20list.uml#Part")), activity("Far", &call("lost.uml#Part"))].join("\n"),
    );
    let folder = Folder::with(&[("main.uml", &main), ("parts list.uml", &wrapped(&activity("Part", "")))]);
    let (status, report) = folder.json(&["emit", "main.uml", "--out", "out"]);
    assert_eq!((status, findings(&report)), (1, vec!["main.uml:3 untranslatable".to_owned()]));
    assert!(fs::read_to_string(folder.path("out/Near.sysml")).unwrap().contains("action def Part;"));
    assert!(!folder.path("out/Far.sysml").exists());
}

#[test]
fn files_have_safe_and_distinct_names() {
    let named = |id: &str, name: &str| activity(id, "").replace(&format!("name=\"{id}\""), &format!("name=\"{name}\""));
    let members = [named("a", "../up"), named("b", "Same"), named("c", "same"), named("d", ""), named("e", "CON")];
    let (_, report) = Folder::with(&[("a.uml", &wrapped(&members.concat()))]).json(&["emit", "a.uml", "--out", "o"]);
    let files: Vec<_> = report["activities"].as_array().unwrap().iter().map(|row| row["file"].clone()).collect();
    assert_eq!(
        json!(files),
        json!(["o/___up.sysml", "o/Same.sysml", "o/same_2.sysml", "o/Activity.sysml", "o/ActivityCON.sysml"])
    );
}

#[test]
fn check_shows_what_changed_and_writes_nothing() {
    let folder = Folder::with(&[]);
    folder.write("flows.uml", model("flows.uml"));
    assert_eq!(folder.run(&["emit", "flows.uml", "--out", "out"]).status, 0);
    assert_eq!(folder.run(&["emit", "flows.uml", "--out", "out", "--check"]).status, 0);
    folder.write("flows.uml", model("flows.uml").replace(r#"value="120""#, r#"value="130""#));
    fs::copy(folder.path("out/Fare.sysml"), folder.path("out/Renamed.sysml")).unwrap();
    folder.write("out/Mine.sysml", "package Mine;");
    folder.snapshot("emit_check", &["emit", "flows.uml", "--out", "out", "--check"]);
    assert!(fs::read_to_string(folder.path("out/Fare.sysml")).unwrap().contains("120"));
}

#[test]
fn an_edited_file_is_replaced_only_by_force() {
    let folder = Folder::with(&[("a.uml", &wrapped(&activity("A", "")))]);
    let emit = |options: &[&str]| folder.run(&[&["emit", "a.uml", "--out", "out"], options].concat()).status;
    assert_eq!([emit(&[]), emit(&[])], [0, 0]);
    let stored = || fs::read_to_string(folder.path("out/A.sysml")).unwrap();
    folder.write("out/A.sysml", stored() + "// mine");
    assert!(emit(&[]) == 2 && stored().ends_with("// mine"));
    assert!(emit(&["--force"]) == 0 && !stored().ends_with("// mine"));
}

#[test]
fn lesser_rules_warn_of_a_node_that_needs_a_queue() {
    let folder = Folder::with(&[("flows.uml", &model("flows.uml"))]);
    let codes = |rules| findings(&folder.json(&["emit", "flows.uml", "--activity", "DoubleEach", "--rules", rules]).1);
    assert!(matches!(&codes("core")[..], [only] if only.ends_with("inexact-translation")));
    assert!(codes("all").is_empty());
}

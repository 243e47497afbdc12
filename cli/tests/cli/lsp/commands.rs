//! The commands, and the lenses that run them.

use serde_json::{Value, json};

use super::client::Client;
use super::{column, findings, start, start_with};
use crate::folder::{Folder, repository};

const EXECUTE: &str = "workspace/executeCommand";

const COUNTER: &str = "package Counting
statechart Counter {
    timeout tick
    var count : Integer := 0
    region Main {
        entry transition to On
        state On
        transition On to On when timeout tick [count < 3] / assign count := count + 1;
    }
}
/* ✓ 🔢 */ verification case StaysSmall { component it : Counter property { AG it.count < 3 } }
/* ✓ 🔢 */ verification case StaysPositive { component it : Counter property { AG it.count >= 0 } }
";

const LAMP: &str = "package Lamps {
    part def Lamp {
        exhibit state modes { entry; then Off; state Off; state 'Glüht'; transition first Off accept after 1 [SI::s] then 'Glüht'; }
    }
}";
const CHECKS: &str = "package Checks {
    /* 💡 */ verification def 'Kann glühen' {
        subject lamp : Lamps::Lamp;
        objective { require constraint { eventually(isStateActive(lamp.modes.'Glüht')) } }
    }
}";

fn execute(client: &mut Client, command: &str, argument: &Value) -> Value {
    client.request(EXECUTE, json!({"command": command, "arguments": [argument]}))
}

fn discover(client: &mut Client, language: &str, path: &str) -> Value {
    execute(client, &format!("{language}.case.discover"), &client.uri(path).into())
}

fn lenses(client: &mut Client, path: &str) -> Value {
    client.request("textDocument/codeLens", client.document(path))
}

#[test]
fn a_gamma_case_is_discovered_verified_and_validated() {
    let folder = Folder::with(&[("counter.gamma", COUNTER)]);
    let mut client = start(&folder);
    let cases = discover(&mut client, "gamma", "counter.gamma");
    assert_eq!(column(&cases, "/id"), ["Counting.StaysSmall", "Counting.StaysPositive"]);
    assert_eq!(
        (&cases[0]["label"], client.shown(&cases[0]["location"])),
        (&json!("StaysSmall"), "counter.gamma:11 StaysSmall".into())
    );
    let mut case = cases[0]["location"].clone();
    case["portfolio"] = "theta-full".into();

    let early = execute(&mut client, "gamma.witness.validate", &case);
    assert_eq!((&early["status"], &early["verdict"]), (&json!("errored"), &Value::Null));
    assert_eq!(early["message"], "Case Counting.StaysSmall has no witness yet, verify it first");

    let verified = execute(&mut client, "gamma.case.verify", &case);
    assert_eq!((&verified["status"], &verified["portfolioId"]), (&json!("failed"), &json!("explicit")));
    assert!(verified["metrics"]["backAnnotationDuration"].as_str().unwrap().starts_with("PT"));
    assert_eq!(
        ["callTrace", "witnessState"].map(|key| verified["trace"][key]["steps"].as_array().unwrap().len()),
        [3, 3]
    );
    let trace = client.path(&verified["trace"]["witnessUri"]);
    assert!(trace.ends_with("/Counting.StaysSmall/verification/model.StaysSmall/trace.gamma"), "{trace}");
    client.open(&trace);
    assert_eq!(findings(&mut client, &trace), [""; 0]);

    // The witness is of the model as it was. The unsaved one has none.
    client.open("counter.gamma");
    client.edit("counter.gamma", "[count < 3]", "[count < 2]");
    let validated = execute(&mut client, "gamma.witness.validate", &case);
    assert_eq!((&validated["status"], &validated["verdict"]), (&json!("valid"), &json!("passed")));
    let verified = execute(&mut client, "gamma.case.verify", &case);
    assert_eq!((&verified["status"], &verified["trace"]), (&json!("passed"), &Value::Null));
    assert_eq!(execute(&mut client, "gamma.witness.validate", &case)["message"], early["message"]);
    assert!(!folder.path(".artifacts").exists());
}

#[test]
fn cases_of_one_name_keep_their_own_witnesses_and_traces() {
    let variant = COUNTER.replace("On", "Up");
    let folder = Folder::with(&[("counter.gamma", COUNTER), ("variant.gamma", &variant)]);
    let mut client = start(&folder);
    let runs = ["counter.gamma", "variant.gamma"].map(|model| {
        let case = discover(&mut client, "gamma", model)[0]["location"].take();
        let verified = execute(&mut client, "gamma.case.verify", &case);
        (model, case, client.path(&verified["trace"]["witnessUri"]))
    });
    for (model, case, trace) in runs {
        assert_eq!(execute(&mut client, "gamma.witness.validate", &case)["status"], "valid", "{model}");
        client.open(&trace);
        assert_eq!(findings(&mut client, &trace), [""; 0]);
        let declared = client.request("textDocument/definition", client.at(&trace, "of Stays|Small"));
        assert_eq!(client.path(&declared["uri"]), model);
    }
}

#[test]
fn a_witness_in_the_workspace_outlives_the_server() {
    let folder = Folder::with(&[("counter.gamma", COUNTER)]);
    let mut client = start_with(&folder, json!({}), json!({"semantifyr": {"artifacts": {"location": "workspace"}}}));
    let case = discover(&mut client, "gamma", "counter.gamma")[0]["location"].take();
    execute(&mut client, "gamma.case.verify", &case);
    let (home, run) = (folder.path(".artifacts/Counting.StaysSmall"), "verification/model.StaysSmall");
    assert_eq!(std::fs::read_to_string(home.join("model.gamma")).unwrap(), COUNTER);
    let names = ["report.json", "witness.oxsts", "witness.json", "trace.json", "trace.gamma"];
    let contents = || names.map(|name| std::fs::read_to_string(home.join(run).join(name)).unwrap());
    let before = contents();

    let mut client = start(&folder);
    assert_eq!(execute(&mut client, "gamma.witness.validate", &case)["status"], "errored");
    client.notify("workspace/didChangeConfiguration", json!({"settings": {"artifacts.location": "workspace"}}));
    assert_eq!(execute(&mut client, "gamma.witness.validate", &case)["status"], "valid");
    assert!(home.join(run).join("validation/report.json").is_file() && folder.path(".artifacts/.gitignore").is_file());
    assert_eq!(contents(), before);

    std::fs::write(home.join(run).join("witness.oxsts"), before[1].replace("variable == 2", "variable == 7")).unwrap();
    let validated = execute(&mut client, "gamma.witness.validate", &case);
    assert_eq!((&validated["status"], &validated["verdict"]), (&json!("invalid"), &json!("failed")), "{}", before[1]);
    std::fs::write(home.join(run).join("witness.oxsts"), "nonsense").unwrap();
    assert_eq!(execute(&mut client, "gamma.witness.validate", &case)["status"], "errored");
}

#[test]
fn a_sysml_case_spans_files_and_its_result_is_shown_on_it_and_on_its_trace() {
    let temporal = std::fs::read_to_string(repository("suites/verification/Temporal.sysml")).unwrap();
    let folder =
        Folder::with(&[("checks.sysml", CHECKS), ("lamp.sysml", "package Lamps;"), ("temporal.sysml", &temporal)]);
    let mut client = start_with(
        &folder,
        json!({"workspace": {"configuration": true, "codeLens": {"refreshSupport": true}}}),
        json!({}),
    );
    let asked = client.wait(|message| message["method"] == "workspace/configuration");
    client.write(json!({"id": asked["id"], "result": [null, {"verification": {"autoValidate": true}}]}));
    let cases = discover(&mut client, "sysml", "checks.sysml");
    assert_eq!((column(&cases, "/id"), column(&cases, "/label")), (vec!["Checks.Kann glühen"], vec!["Kann glühen"]));
    let case = &cases[0]["location"];
    let broken = execute(&mut client, "sysml.case.verify", case);
    assert_eq!((&broken["status"], &broken["message"]), (&json!("errored"), &json!("no type named `Lamp` in `Lamps`")));

    client.open_with("lamp.sysml", "sysml", LAMP);
    let lens = lenses(&mut client, "checks.sysml")[0]["command"].take();
    let verified = client.request(EXECUTE, lens);
    assert_eq!(
        (&verified["status"], &verified["validation"]["status"]),
        (&json!("passed"), &json!("valid")),
        "{verified}"
    );
    let shown = client.wait(|message| message["method"] == "window/showMessage");
    assert_eq!(shown["params"]["message"], "Checks.Kann glühen passed: witness of 2 steps; the witness is valid");
    client.wait(|message| message["method"] == "workspace/codeLens/refresh");
    let titles = ["Verify again (passed: witness of 2 steps)", "Validate again (valid)"];
    assert_eq!(column(&lenses(&mut client, "checks.sysml"), "/command/title"), titles);

    let trace = client.path(&verified["trace"]["witnessUri"]);
    client.open(&trace);
    assert!(client.diagnostics(&trace).iter().all(|each| each["severity"] != 1));
    let on_trace = lenses(&mut client, &trace)[0]["command"].take();
    assert_eq!((&on_trace["title"], &on_trace["command"]), (&json!(titles[1]), &json!("sysml.witness.validate")));
    let found = client.request("textDocument/definition", client.at(&trace, "Lamps::La|mp"));
    assert_eq!(client.shown(&found), "lamp.sysml:2 Lamp");

    client.edit("lamp.sysml", "def Lamp", "def Bulb");
    assert!(findings(&mut client, &trace).contains(&"unresolved-name Lamp".into()));
    assert!(column(&lenses(&mut client, "checks.sysml"), "/command/title")[0].contains("before the last edit"));
    assert_eq!(client.request(EXECUTE, on_trace)["status"], "valid");
}

#[test]
fn any_position_in_a_case_selects_it() {
    let folder = Folder::with(&[(".hidden/counter.gamma", COUNTER)]);
    let (mut client, path) = (start(&folder), ".hidden/counter.gamma");
    let mut verify = |marked| {
        let position = client.at(path, marked)["position"].take();
        let case = json!({"uri": client.uri(path), "range": {"start": position, "end": position}});
        execute(&mut client, "gamma.case.verify", &case)
    };
    assert_eq!(verify("|verification case StaysPositive")["status"], "passed");
    assert_eq!(verify("AG it.count |< 3")["status"], "failed");
    assert_eq!(verify("var |count")["message"], "there is no verification case at this position");
}

#[test]
fn an_endless_search_neither_blocks_typing_nor_outlasts_a_cancellation_or_its_timeout() {
    let folder = Folder::with(&[("counter.gamma", &COUNTER.replace("[count < 3]", ""))]);
    let mut client = start_with(&folder, json!({"window": {"workDoneProgress": true}}), json!({}));
    let case = discover(&mut client, "gamma", "counter.gamma")[1]["location"].take();
    client.open("counter.gamma");
    let verify = json!({"command": "gamma.case.verify", "arguments": [case]});
    for is_from_progress in [false, true] {
        let id = client.send(EXECUTE, verify.clone());
        let token = client.wait(|message| message["params"]["value"]["kind"] == "begin")["params"]["token"].take();
        client.edit("counter.gamma", "state On", "state On ");
        assert_eq!(findings(&mut client, "counter.gamma"), [""; 0]);
        match is_from_progress {
            true => client.notify("window/workDoneProgress/cancel", json!({"token": token})),
            false => client.notify("$/cancelRequest", json!({"id": id})),
        }
        assert_eq!(client.response(id)["error"]["code"], -32800);
        client.wait(|message| message["params"] == json!({"token": token, "value": {"kind": "end"}}));
    }
    client.notify("workspace/didChangeConfiguration", json!({"settings": {"pipeline": {"timeoutSeconds": 0.05}}}));
    assert_eq!(client.request(EXECUTE, verify)["status"], "inconclusive");
    client.notify("workspace/didChangeConfiguration", json!({"settings": {"timeoutSeconds": "long"}}));
    let shown = client.wait(|message| message["method"] == "window/showMessage");
    assert_eq!(shown["params"]["message"], "the setting `timeoutSeconds` must be a number above 0, not \"long\"");
}

#[test]
fn a_lens_explores_a_behaviour() {
    let folder = Folder::with(&[]);
    let mut client = start_with(&folder, json!({"window": {"showDocument": {"support": true}}}), json!({}));
    let race = "/* 🏁 */ action def 'Rennen ü' {
        attribute x : ScalarValues::Integer := 0;
        fork split; join sync; action one { assign x := 1; } action two { assign x := 2; }
        first start then split; first split then one; first split then two;
        first one then sync; first two then sync; first sync then done;
    }";
    client.open_with("race.sysml", "sysml", race);
    let lens = lenses(&mut client, "race.sysml")[0].take();
    assert_eq!(
        (client.text_at("race.sysml", &lens["range"]), &lens["command"]["title"]),
        ("'Rennen ü'".into(), &json!("Explore"))
    );
    let explored = client.request(EXECUTE, lens["command"].clone());
    let mut values: Vec<_> =
        explored["outcomes"].as_array().unwrap().iter().map(|each| each["values"]["x"].as_u64()).collect();
    values.sort();
    assert_eq!((values, &explored["complete"]), (vec![Some(1), Some(2)], &json!(true)));
    let shown = client.wait(|message| message["method"] == "window/showDocument");
    assert!(client.text(&client.path(&shown["params"]["uri"])).contains("Outcome 2"));
    assert!(
        column(&lenses(&mut client, "race.sysml"), "/command/title")[0].starts_with("Explore again (2 outcomes in ")
    );
}

#[test]
fn behaviours_of_one_name_keep_their_own_reports() {
    let model = |value| format!("action def Count {{ attribute x = {value}; }}");
    let folder = Folder::with(&[("a.sysml", &model(111)), ("b.sysml", &model(222))]);
    let mut client = start(&folder);
    let reports = ["a.sysml", "b.sysml"].map(|model| {
        let lens = lenses(&mut client, model)[0].take();
        let explored = client.request(EXECUTE, lens["command"].clone());
        client.path(&explored["reportUri"])
    });
    assert!(client.text(&reports[0]).contains("111") && client.text(&reports[1]).contains("222"));
}

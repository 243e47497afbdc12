//! The output formats.

use crate::folder::Folder;

const FILES: &[(&str, &str)] =
    &[("good.sysml", "part def Wheel;"), ("my, bike.sysml", "part 'é' : Whel;\npart p { part a; part a; }")];

#[test]
fn the_short_form_says_why_a_scenario_fails() {
    let folder = Folder::with(&[("m.sysml", "action def A;"), ("m.expected.json", r#"{"entry": "A",}"#)]);
    assert!(
        folder
            .run(&["test", "--format", "short"])
            .stdout
            .contains("m.expected.json:1:15: error[failed-scenario]: the scenario is not JSON: trailing comma")
    );
}

#[test]
fn each_format_has_its_form() {
    for format in ["short", "json", "github", "junit"] {
        Folder::with(FILES).snapshot(&format!("format_{format}"), &["check", "--format", format]);
    }
}

#[test]
fn sarif_has_rules_locations_and_fixes() {
    let sarif: serde_json::Value =
        serde_json::from_str(&Folder::with(FILES).run(&["check", "--format", "sarif"]).stdout).unwrap();
    let (run, result) = (&sarif["runs"][0], &sarif["runs"][0]["results"][0]);
    assert_eq!(run["tool"]["driver"]["rules"][1]["id"], result["ruleId"]);
    let location = &result["locations"][0]["physicalLocation"];
    assert_eq!(
        (&location["artifactLocation"]["uri"], &location["region"]["startColumn"]),
        (&"my%2C%20bike.sysml".into(), &12.into())
    );
    assert_eq!(result["fixes"][0]["artifactChanges"][0]["replacements"][0]["insertedContent"]["text"], "Wheel");
}

#[test]
fn a_name_cannot_steer_the_terminal_or_the_workflow() {
    let folder = Folder::with(&[("a.sysml", "part p : '\u{1b}[2J\\n::error::x';")]);
    for format in ["human", "short", "github"] {
        let output = folder.command(&["check", "--format", format]).env("CLICOLOR_FORCE", "1").output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(
            text.contains("::error::x") && !text.contains("\u{1b}[2J") && !text.contains("\n::error::x"),
            "{format}: {text:?}"
        );
    }
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let files: Vec<_> = (0..40)
        .map(|n| {
            (
                format!("m{n}.sysml"),
                format!("package P{n} {{ part def A :> P{}::A {{ part x : B{n}; }} }}", (n + 1) % 30),
            )
        })
        .collect();
    let folder = Folder::with(&files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect::<Vec<_>>());
    let (one, four) = (folder.run(&["check", "--jobs", "1"]), folder.run(&["check", "--jobs", "4"]));
    assert!(one.stdout.ends_with("Checked 40 files: 40 errors.\n"), "{}", one.stdout);
    assert_eq!(one.stdout, four.stdout);
}

#[test]
fn stats_count_the_queries() {
    let (_, report) = Folder::with(FILES).json(&["check", "--stats"]);
    assert_eq!(report["stats"]["queries"]["parse"], 2);
    assert!(report["stats"]["seconds"]["check"].is_f64());
}

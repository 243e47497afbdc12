//! What `check` says, and what it does with bad input.

use crate::folder::{Folder, findings, repository};

fn snapshot(name: &str, model: &str) {
    Folder::with(&[("model.sysml", model)]).snapshot(name, &["check"]);
}

#[test]
fn a_near_spelling_is_offered() {
    snapshot(
        "check_near_spelling",
        "state def Controller {\n    state Idle;\n    state Busy;\n    transition first Busy then Idel;\n}",
    );
}

#[test]
fn the_missing_import_is_offered() {
    let files = [
        ("cabin.sysml", "package Cabin {\n    part inlet : Valve;\n}"),
        ("valves.sysml", "package Valves {\n    part def Valve;\n}"),
    ];
    Folder::with(&files).snapshot("check_missing_import", &["check", "cabin.sysml"]);
}

#[test]
fn a_syntax_error_says_what_was_being_read() {
    snapshot(
        "check_syntax_error",
        "part def Lamp {\n    port plug;\n    connect plug with socket;\n    attribute watts\n}",
    );
}

#[test]
fn outdated_syntax_gets_its_current_spelling() {
    snapshot(
        "check_outdated_syntax",
        "package Old {\n    import ScalarValues::*;\n    readonly attribute on : Boolean = true && false;\n}",
    );
}

#[test]
fn the_examples_have_no_findings() {
    let examples = repository("suites/examples");
    let (status, report) = Folder::with(&[]).json(&["check", examples.to_str().unwrap(), "--deny-warnings"]);
    assert_eq!((status, findings(&report)), (0, vec![]));
}

/// Applies the report's only fix.
fn fixed(model: &str) -> String {
    let (_, report) = Folder::with(&[("a.sysml", model)]).json(&["check"]);
    assert_eq!(findings(&report).len(), 1, "{model}: {report}");
    let fix = &report["diagnostics"][0]["fix"];
    let column = |key: &str| fix[key].as_u64().unwrap_or_else(|| panic!("no fix for {model}: {report}")) as usize - 1;
    let (before, after): (String, String) =
        (model.chars().take(column("column")).collect(), model.chars().skip(column("end_column")).collect());
    format!("{before}{}{after}", fix["replacement"].as_str().unwrap_or_default())
}

#[test]
fn applying_a_fix_mends_the_model() {
    for model in [
        "package P { attribute x : Real; }",
        "package P { part def Wheel; part w : Whel; }",
        "package P { enum def E { a; } attribute e = E.a; }",
        "package P { import ISQ::*; }",
        "package P { part state; }",
        "package P { atribute x; }",
        "package P { part p }",
        "package P { attribute x = !true; }",
        "package P { part def A; part def B : A; }",
        "action a { attribute x; assign x = 1; }",
        "constraint c { 1 > 0; }",
        "state s { entry { } }",
        "state s { choice c; }",
        "private import ISQ::*; attribute m : Mass;",
        "attribute p : Pressure;",
        "attribute n : int;",
        "attribute b = True;",
        "attribute a = “hello”;",
        "attribute a; constraint c { a = 1 }",
        "block Wheel; part w : Wheel;",
        "part Def Car; part a : Car;",
        "attribute x : ScalarValues:Real;",
        "action a { if true then { action b; } else { action c; } }",
        "# a note",
        "attribute a = 1 <> 2;",
        "attribute a = 1 ≤ 2;",
        "part def A; part def B extends A;",
        "item def P; action a { send P(); }",
        "private import SI::*; attribute w = 10 kg;",
    ] {
        let mended = fixed(model);
        let (status, report) = Folder::with(&[("a.sysml", &mended)]).json(&["check"]);
        let errors = report["diagnostics"].as_array().unwrap().iter().filter(|each| each["severity"] == "error");
        assert_eq!((status, errors.count()), (0, 0), "{mended}");
        assert_ne!(mended, model);
    }
}

#[test]
fn a_unit_is_not_offered_as_a_type_or_a_package() {
    for model in ["part b : B;", "private import A::*;"] {
        let (_, report) = Folder::with(&[("a.sysml", model)]).json(&["check"]);
        assert_eq!((findings(&report).len(), report["diagnostics"][0].get("fix")), (1, None), "{report}");
    }
}

#[test]
fn a_package_that_is_split_over_files_is_explained() {
    let files = [
        ("a.sysml", "package P { part def X; }"),
        ("b.sysml", "package P { part def Y; }"),
        ("c.sysml", "part y : P::Y;"),
    ];
    Folder::with(&files).snapshot("check_split_package", &["check"]);
}

#[test]
fn unreadable_files_do_not_stop_the_others() {
    let folder = Folder::with(&[("uses.sysml", "part p : Latin::Motor;\npart q : Missing;")]);
    folder.write("binary.sysml", b"\x7fELF\0\0\x01");
    folder.write("latin.sysml", b"package Latin {\n// caf\xe9\npart def Motor; }");
    let (status, report) = folder.json(&["check", ".", "absent.sysml"]);
    let expected = [
        "binary.sysml:1 unreadable-file",
        "latin.sysml:2 unreadable-file",
        "absent.sysml:1 unreadable-file",
        "uses.sysml:2 unresolved-name",
    ];
    assert_eq!((status, findings(&report)), (2, expected.map(String::from).to_vec()));
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let model = "part a : Nope;\npart b {\n    // é\n    part c : Nope;\n}\n";
    let report = |bytes: Vec<u8>| {
        let folder = Folder::with(&[]);
        folder.write("a.sysml", bytes);
        let (status, mut report) = folder.json(&["check"]);
        assert_eq!(findings(&report).len(), 2);
        (status, report["diagnostics"].take())
    };
    let saved = format!("\u{feff}{}", model.replace('\n', "\r\n"));
    assert_eq!(report(saved.clone().into()), report(model.into()));
    assert_eq!(report(saved.encode_utf16().flat_map(u16::to_le_bytes).collect()), report(model.into()));
}

#[test]
fn nesting_past_the_limit_is_one_finding() {
    let nested = |open: &str, close: &str, depth| format!("{}1{}", open.repeat(depth), close.repeat(depth));
    for (name, deep) in [
        ("parentheses", format!("attribute x = {};", nested("(", ")", 100_000))),
        ("negations", format!("part p {{ attribute x = {}; }}", nested("- ", "", 100_000))),
        ("sums", format!("part p {{ attribute x = {}; }}", nested("1 + ", "", 100_000))),
        ("bodies", format!("{}{}", "part p {".repeat(100_000), "}".repeat(100_000))),
    ] {
        let (status, report) = Folder::with(&[("a.sysml", &format!("{deep}\npart last : Nope;"))]).json(&["check"]);
        assert_eq!(
            (status, findings(&report)),
            (1, vec!["a.sysml:1 limit-exceeded".into(), "a.sysml:2 unresolved-name".into()]),
            "{name}"
        );
    }
}

#[test]
fn nesting_within_the_limit_is_checked() {
    let sum = "1 + ".repeat(4_900);
    let model = format!("{}attribute x = {sum}nope;{}", "part p {".repeat(250), "}".repeat(250));
    assert_eq!(findings(&Folder::with(&[("a.sysml", &model)]).json(&["check"]).1), ["a.sysml:1 unresolved-name"]);
}

#[test]
fn a_mistake_in_an_unnamed_file_does_not_let_its_users_pass() {
    let folder =
        Folder::with(&[("base.sysml", "part def Base :> Nope;"), ("user.sysml", "part p : Base { attribute :>> x; }")]);
    assert_eq!(findings(&folder.json(&["check"]).1), ["base.sysml:1 unresolved-name"]);
    assert_eq!(findings(&folder.json(&["check", "user.sysml"]).1), ["user.sysml:1 unresolved-name"]);
}

#[test]
fn warnings_fail_only_when_denied() {
    let folder = Folder::with(&[("a.sysml", "package P { part a; part a; }")]);
    assert_eq!((folder.run(&["check"]).status, folder.run(&["check", "--deny-warnings"]).status), (0, 1));
}

#[test]
fn completions_know_the_commands_and_their_options() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Folder::with(&[]).run(&["completions", shell]).stdout;
        assert!(script.contains("explore") && script.contains("deny-warnings"), "{shell}");
    }
}

#[test]
fn explain_prints_a_page_or_the_nearest_code() {
    let folder = Folder::with(&[]);
    assert!(folder.run(&["explain", "wrong-kind"]).stdout.starts_with("# wrong-kind (error)\n\nA name refers"));
    let misspelt = folder.run(&["explain", "wrong-kinf"]);
    assert_eq!((misspelt.status, misspelt.stderr.contains("did you mean `wrong-kind`")), (2, true));
}

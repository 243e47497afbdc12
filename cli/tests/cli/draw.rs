//! `pipeline draw` and `verify --html`.

use std::fs;

use crate::folder::{Folder, findings, repository};

fn folder(paths: &[&str]) -> Folder {
    let texts: Vec<_> = paths.iter().map(|path| read(&format!("suites/{path}"))).collect();
    let names = paths.iter().map(|path| path.rsplit('/').next().unwrap_or(path));
    Folder::with(&names.zip(texts.iter().map(String::as_str)).collect::<Vec<_>>())
}

fn read(path: &str) -> String {
    fs::read_to_string(repository(path)).expect("a file of the repository")
}

fn airlock() -> Folder {
    folder(&["verification/airlock.sysml", "verification/Temporal.sysml"])
}

fn picture(folder: &Folder, arguments: &[&str]) -> String {
    let output = folder.run(&[&["draw"], arguments].concat());
    assert_eq!((output.status, output.stderr.as_str()), (0, ""));
    output.stdout
}

/// What a reader of the SVG sees.
fn texts(svg: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(svg).expect("well-formed XML");
    let texts = document.descendants().filter(|node| node.has_tag_name("text"));
    texts.map(|node| node.text().unwrap_or_default().to_owned()).collect()
}

const COUNTEREXAMPLE: &str = ".artifacts/airlock/OneDoorIsShut/witness.oxsts";
const NAMES: [&str; 4] =
    ["1. *not* `code`", "direction LR <<fork>> [[join]]", "Готово\\n]]> --> {x}: $$y$$ \\", "機械の状態 %% end"];

#[test]
fn an_action_graph() {
    let folder = folder(&["pictures/Espresso.sysml"]);
    folder.snapshot("draw_action_as_mermaid", &["draw", "--as", "mermaid"]);
    folder.snapshot("draw_action_as_dot", &["draw", "--as", "dot"]);
    folder.snapshot("draw_action_as_svg", &["draw"]);
}

#[test]
fn a_state_machine() {
    let folder = folder(&["pictures/Printer.sysml"]);
    folder.snapshot("draw_machine_as_mermaid", &["draw", "--as", "mermaid"]);
    folder.snapshot("draw_machine_as_dot", &["draw", "--as", "dot"]);
}

#[test]
fn a_gamma_component() {
    folder(&["gamma/Lift.gamma"]).snapshot("draw_gamma_as_mermaid", &["draw", "--as", "mermaid"]);
}

#[test]
fn a_gamma_component_needs_no_case() {
    let model = read("suites/gamma/Lift.gamma");
    let folder = Folder::with(&[("Lift.gamma", model.split("verification case").next().unwrap_or_default())]);
    assert_eq!(picture(&folder, &[]), picture(&self::folder(&["gamma/Lift.gamma"]), &[]));
}

#[test]
fn the_picture_in_the_readme_is_current() {
    let (svg, path) = (picture(&airlock(), &["--entry", "Airlock"]), "docs/airlock.svg");
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        fs::write(repository(path), &svg).expect("a writable repository");
    }
    assert!(svg == read(path), "{path} is out of date: run the tests with INSTA_UPDATE=always");
    assert!(read("README.md").contains(path));
}

#[test]
fn a_witness_shows_who_receives_each_item() {
    let folder = airlock();
    assert_eq!(folder.run(&["verify"]).status, 1);
    folder.snapshot(
        "draw_witness_as_mermaid",
        &["draw", "airlock.sysml", "--witness", COUNTEREXAMPLE, "--as", "mermaid"],
    );
    let json = COUNTEREXAMPLE.replace(".oxsts", ".json");
    let svg = picture(&folder, &["--witness", &json, "--case", "OneDoorIsShut"]);
    assert_eq!(svg, picture(&folder, &["--witness", COUNTEREXAMPLE]));
    assert!(texts(&svg).contains(&"Open via inner".to_owned()));
}

#[test]
fn a_gamma_scenario_is_a_sequence_too() {
    let folder = folder(&["gamma/Lift.gamma", "gamma/FirstTrip.gamma"]);
    folder.snapshot("draw_scenario_as_mermaid", &["draw", "--witness", "FirstTrip.gamma", "--as", "mermaid"]);
}

#[test]
fn a_witness_that_is_no_run_is_not_drawn() {
    let folder = airlock();
    folder.run(&["verify"]);
    folder.write("airlock.sysml", read("suites/verification/airlock.sysml").replace("cycles < 2", "cycles < 0"));
    let (status, report) = folder.json(&["draw", "--witness", COUNTEREXAMPLE]);
    assert_eq!((status, report["picture"].is_null()), (1, true));
    assert!(findings(&report)[0].ends_with("invalid-witness"));
}

#[test]
fn names_stay_text_in_svg() {
    let texts = texts(&picture(&folder(&["pictures/Names.sysml"]), &["--entry", "'</svg></title><script>'"]));
    for name in NAMES.iter().chain(&["</svg></title><script>"]) {
        assert!(texts.iter().any(|text| text == name), "{name} is not among {texts:?}");
    }
}

#[test]
fn names_stay_text_in_mermaid_and_dot() {
    let folder = folder(&["pictures/Names.sysml"]);
    let (_, report) = folder.json(&["verify"]);
    let witness = format!("{}/witness.oxsts", report["cases"][0]["artifacts"].as_str().expect("a folder"));
    let subjects = [
        ("machine", ["--entry", "'</svg></title><script>'"]),
        ("action", ["--entry", "'\"] --> <i>'"]),
        ("witness", ["--witness", &witness]),
    ];
    for (subject, [option, value]) in subjects {
        for notation in ["mermaid", "dot"] {
            folder.snapshot(
                &format!("draw_names_of_{subject}_as_{notation}"),
                &["draw", option, value, "--as", notation],
            );
        }
    }
}

#[test]
fn names_stay_text_on_the_page() {
    let folder = folder(&["pictures/Names.sysml"]);
    assert_eq!(folder.run(&["verify", "--html", "page.html"]).status, 0);
    let page = fs::read_to_string(folder.path("page.html")).expect("the page");
    assert!(page.contains("&lt;img src=&quot;x&quot;&gt;") && page.contains("Готово"));
    for markup in ["<script", "<img", "<<fork", "<b>\"go", "src=\"", "href=", "url("] {
        assert!(!page.contains(markup), "the page has {markup}");
    }
}

#[test]
fn each_step_on_the_page_lights_its_active_states() {
    let folder = airlock();
    assert_eq!(folder.run(&["verify", "--case", "OneDoorIsShut", "--html", "out/page.html"]).status, 1);
    let page = fs::read_to_string(folder.path("out/page.html")).expect("the page");
    let between = |text: &'_ str, open: &str, close: &str| {
        text.split_once(open).and_then(|(_, rest)| Some(rest.split_once(close)?.0.to_owned()))
    };
    // The name of a state follows its box.
    let lit = |button: &str| {
        let classes = between(button, "class=\"", "\"").expect("classes");
        let leaves = classes.split(' ').filter_map(|class| {
            assert!(page.contains(&format!(".run:has(input.{class}:checked) svg .{class} ")));
            between(&between(&page, &format!("class=\"leaf {class}\""), "/text>")?.replacen("/>\n<", "", 1), ">", "<")
        });
        leaves.collect::<Vec<_>>().join(" ")
    };
    let steps: Vec<_> = page.split("<input ").skip(1).map(lit).collect();
    assert_eq!((steps[0].as_str(), steps[steps.len() - 1].as_str()), ("Waiting Shut Shut", "Releasing Closing Ajar"));
    assert!(page.contains("<span class=\"verdict failed\">failed</span> <b>OneDoorIsShut</b>"));
}

#[test]
fn the_page_shows_the_errors_that_hide_a_case() {
    let folder = Folder::with(&[("model.sysml", "part def A { part b : Missing; }")]);
    assert_eq!(folder.run(&["verify", "--html", "page.html"]).status, 1);
    let page = fs::read_to_string(folder.path("page.html")).expect("the page");
    assert!(page.contains("No verification cases.") && page.contains("<p class=\"error\">model.sysml:1: "));
}

#[test]
fn the_extension_chooses_the_notation() {
    let folder = folder(&["pictures/Espresso.sysml"]);
    for (name, start) in [("a.svg", "<svg"), ("a.mmd", "flowchart"), ("a.gv", "digraph")] {
        assert_eq!(picture(&folder, &["--out", name]), "");
        assert!(fs::read_to_string(folder.path(name)).expect("a picture").starts_with(start));
    }
    assert_eq!(folder.run(&["draw", "--out", "a.png"]).status, 2);
}

#[test]
fn no_picture_replaces_a_model() {
    let folder = folder(&["pictures/Espresso.sysml"]);
    assert_eq!(folder.run(&["draw", "--as", "svg", "--out", "Espresso.sysml"]).status, 2);
    assert_eq!(folder.run(&["verify", "--html", "Espresso.sysml"]).status, 2);
    assert_eq!(fs::read_to_string(folder.path("Espresso.sysml")).ok(), Some(read("suites/pictures/Espresso.sysml")));
}

#[test]
fn a_broken_name_gives_no_picture() {
    let folder = Folder::with(&[("model.sysml", "state def M { entry; then A; state A; transition first A then B; }")]);
    let (status, report) = folder.json(&["draw"]);
    assert_eq!((status, findings(&report)), (1, vec!["model.sysml:1 unresolved-name".to_owned()]));
    assert!(report["picture"].is_null());
}

#[test]
fn what_cannot_run_is_drawn_with_a_remark() {
    let folder = Folder::with(&[("model.sysml", "state def M { state A; state B; transition first A then B; }")]);
    folder.snapshot("draw_without_an_initial_state", &["draw", "--as", "mermaid", "--format", "short"]);
}

#[test]
fn connections_name_their_ports() {
    let model = "package P {
        item def Go;
        part def Plant {
            port inlet;
            part pump { port supply; port outlet { port pressure; } exhibit state m { entry; then idle; state idle; } }
            part tank { port fill { port pressure; } }
            part shed;
            bind inlet = pump.supply;
            connect pump.outlet to tank.fill;
        }
    }";
    let texts = texts(&picture(&Folder::with(&[("m.sysml", model)]), &[]));
    assert_eq!(texts, ["Plant", "pump", "m", "idle", "tank", "inlet = supply", "outlet – fill"]);
}

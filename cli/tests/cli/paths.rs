//! Which files are found, which are seen, and which are reported on.

use crate::folder::{Folder, findings};

const BROKEN: &str = "part p : Nope;";

fn check(folder: &Folder, arguments: &[&str]) -> Vec<String> {
    findings(&folder.json(&[&["check"], arguments].concat()).1)
}

#[test]
fn hidden_and_ignored_files_are_skipped_unless_named() {
    let folder = Folder::with(&[
        (".gitignore", "build/"),
        ("build/a.sysml", BROKEN),
        (".old/a.sysml", BROKEN),
        ("sub/a.sysml", BROKEN),
    ]);
    assert_eq!(check(&folder, &[]), ["sub/a.sysml:1 unresolved-name"]);
    assert_eq!(check(&folder, &["build/a.sysml"]), ["build/a.sysml:1 unresolved-name"]);
}

#[test]
fn a_named_file_sees_its_neighbours_but_not_below_them() {
    let files = [
        ("a.sysml", "part n : Near;\npart f : Far;"),
        ("near.sysml", "part def Near; part p : Nope;"),
        ("sub/far.sysml", "part def Far;"),
    ];
    assert_eq!(check(&Folder::with(&files), &["a.sysml"]), ["a.sysml:2 unresolved-name"]);
}

#[test]
fn of_two_packages_with_one_name_the_first_named_wins() {
    let folder = Folder::with(&[
        ("one.sysml", "package P { part def A; }"),
        ("two.sysml", "package P;"),
        ("user.sysml", "part a : P::A;"),
    ]);
    assert_eq!(check(&folder, &["one.sysml", "two.sysml", "user.sysml"]), [""; 0]);
    assert_eq!(check(&folder, &["two.sysml", "one.sysml", "user.sysml"]), ["user.sysml:1 unresolved-name"]);
}

#[test]
fn a_file_is_loaded_once() {
    assert_eq!(
        check(&Folder::with(&[("sub/a.sysml", BROKEN)]), &["sub/a.sysml", "sub", "sub/../sub/a.sysml", "."]).len(),
        1
    );
}

#[cfg(unix)]
#[test]
fn a_loop_of_links_is_harmless() {
    let folder = Folder::with(&[("sub/a.sysml", BROKEN)]);
    std::os::unix::fs::symlink("..", folder.path("sub/up")).unwrap();
    assert_eq!(check(&folder, &[]), ["sub/a.sysml:1 unresolved-name"]);
}

#[test]
fn a_project_below_the_named_folder_keeps_its_settings_and_is_never_merged_with_another() {
    let folder = Folder::with(&[
        ("one/pipeline.toml", "exclude = ['drafts/']"),
        ("one/drafts/old.sysml", "part def Old;"),
        ("one/a.sysml", "part o : Old;"),
    ]);
    assert_eq!(findings(&folder.json(&["check"]).1), ["one/a.sysml:1 unresolved-name"]);
    folder.write("two/pipeline.toml", "");
    folder.write("two/b.sysml", "part def Old;");
    let output = folder.run(&["check"]);
    assert_eq!(output.status, 2);
    assert!(output.stderr.contains("two projects"), "{}", output.stderr);
}

#[test]
fn a_project_is_seen_whole_with_its_libraries_exclusions_and_levels() {
    let folder = Folder::with(&[
        (
            "pipeline.toml",
            "libraries = ['vendor']\nexclude = ['drafts/', 'vendor/']\n[levels]\nduplicate-name = 'error'\nwrong-kind = 'off'",
        ),
        ("vendor/bolts.sysml", "package Bolts { part def Bolt; part unseen : Far; }"),
        ("far/away.sysml", "part def Far;"),
        ("drafts/old.sysml", "part def Old;"),
        ("app/a.sysml", "part f : Far; part b : Bolts::Bolt; part w :> Far;\npart o : Old;\npart f;"),
    ]);
    let (_, report) = folder.json(&["check", "app"]);
    assert_eq!(findings(&report), ["app/a.sysml:2 unresolved-name", "app/a.sysml:3 duplicate-name"]);
    assert_eq!(report["diagnostics"][1]["severity"], "error");
}

#[test]
fn behaviour_in_a_projects_library_is_run_and_verified() {
    let folder = Folder::with_copies(&["verification/Temporal.sysml"]);
    folder.write("pipeline.toml", "libraries = ['vendor']");
    folder.write("vendor/Temporal.sysml", folder.read("Temporal.sysml"));
    std::fs::remove_file(folder.path("Temporal.sysml")).unwrap();
    folder.write(
        "vendor/Lamps.sysml",
        "library package Lamps {
            part def Lamp { exhibit state Mode { entry; then Off; state Off; state On; transition first Off then On; } }
            action def Raise { inout x : ScalarValues::Integer; first start; then assign x := x + 1; }
        }",
    );
    folder.write(
        "m.sysml",
        "part def Mine :> Lamps::Lamp { attribute n : ScalarValues::Integer := 0; }
        verification def StaysOff {
            subject lamp : Mine;
            objective { require constraint { mustAlways(isStateActive(lamp.Mode.Off)) } }
        }
        action def A { attribute y : ScalarValues::Integer := 1; first start; then action : Lamps::Raise { inout x = y; } }",
    );
    let (_, report) = folder.json(&["verify", "m.sysml"]);
    assert_eq!((findings(&report), &report["cases"][0]["verdict"]), (vec![], &"failed".into()));
    assert_eq!(folder.json(&["run", "m.sysml", "--entry", "A"]).1["outcomes"][0]["values"]["y"], 2);
}

#[test]
fn a_copy_of_the_standard_library_gives_the_same_results() {
    let folder = Folder::with_copies(&["tutorial/Heating.sysml", "tutorial/Safety.sysml", "tutorial/Temporal.sysml"]);
    let standard = pipeline_library::files().iter().filter(|file| !file.is_own);
    standard.for_each(|file| folder.write(&format!(".copy/{}", file.path), file.text));
    let verify = |options: &[&str]| folder.json(&[&["verify", "--no-cache"], options].concat());
    assert_eq!(verify(&["--library", ".copy"]), verify(&[]));
}

#[test]
fn an_exclusion_may_start_as_a_path_does() {
    let folder = Folder::with(&[
        ("pipeline.toml", "exclude = ['./drafts', '!./drafts.sysml']"),
        ("drafts/a.sysml", BROKEN),
        ("sub/drafts/a.sysml", BROKEN),
    ]);
    assert_eq!(check(&folder, &[]), ["sub/drafts/a.sysml:1 unresolved-name"]);
}

#[test]
fn settings_in_another_encoding_are_refused() {
    let folder = Folder::with(&[("a.sysml", "")]);
    folder.write("pipeline.toml", b"exclude = ['entw\xfcrfe']");
    assert!(folder.run(&["check"]).stderr.contains("pipeline.toml: line 1: this file is not valid UTF-8"));
}

#[test]
fn a_mistake_in_the_settings_is_misuse() {
    for (settings, cause) in [
        ("libary = []", "unknown field `libary`"),
        ("[levels]\nwrong-kinf = 'off'", "`wrong-kind`"),
        ("libraries = ['x']", "not a folder"),
        ("exclude = ['[a']", "`[a`"),
        (r"exclude = ['old\drafts']", "with `/`"),
    ] {
        let output = Folder::with(&[("pipeline.toml", settings), ("a.sysml", "")]).run(&["check"]);
        assert_eq!((output.status, output.stderr.contains(cause)), (2, true), "{}", output.stderr);
    }
}

#[test]
fn another_standard_library_replaces_the_embedded_one_but_not_ours() {
    let folder = Folder::with(&[
        ("lib/parts.sysml", "package Parts { part def Part { attribute serial; } }"),
        (
            "app/a.sysml",
            "part def A { attribute :>> serial; @Stochastic::Probability; }\nattribute r : ScalarValues::Real;",
        ),
    ]);
    assert_eq!(check(&folder, &["app", "--library", "lib"]), ["app/a.sysml:2 unresolved-name"]);
}

#[test]
fn a_package_named_like_the_librarys_does_not_change_what_is_implied() {
    assert_eq!(
        check(&Folder::with(&[("a.sysml", "package Actions; action a { first start then done; }")]), &[]),
        [""; 0]
    );
}

#[test]
fn a_folder_without_models_is_misuse() {
    let output = Folder::with(&[("notes.txt", "")]).run(&["check"]);
    assert_eq!((output.status, output.stderr.contains("no model files")), (2, true));
}

//! Every command that writes: on a full disk, when it is killed, and where a user's own files are in its way.
#![cfg(unix)]

use std::fs::{self, Permissions};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::folder::{Folder, Output};

const CASE: &str = "out/airlock/OneDoorIsShut";
const VERIFY: &str = "verify airlock.sysml --case OneDoorIsShut --out out";
const WRITERS: [&str; 9] = [
    VERIFY,
    "verify airlock.sysml --out pages --html page.html",
    "verify airlock.sysml --emit-promela airlock.pml",
    "replay out/airlock/OneDoorIsShut/witness.oxsts airlock.sysml --out again",
    "draw airlock.sysml --out airlock.svg",
    "emit billing.uml --out emitted",
    "referee billing.uml --record billing.record.json --baseline baseline.json --update",
    "test billing.uml --update",
    "test lost-update.sysml --update",
];

fn project() -> Folder {
    let folder = Folder::with_copies(&[
        "verification/airlock.sysml",
        "verification/Temporal.sysml",
        "tutorial/billing.uml",
        "tutorial/billing.record.json",
        "behavior/lost-update.sysml",
    ]);
    folder.write("lost-update.expected.json", "{}");
    folder
}

#[track_caller]
fn run(folder: &Folder, command: &str) -> Output {
    let output = folder.run(&command.split(' ').collect::<Vec<_>>());
    assert!(output.status <= 1, "{command}: {}", output.stderr);
    output
}

/// Changes what each of the writers would write.
fn edit_models(folder: &Folder) {
    for (file, old, new) in [
        ("airlock.sysml", "Door", "Hatch"),
        ("airlock.sysml", "OneHatchIsShut", "OneDoorIsShut"),
        ("airlock.sysml", "inner", "inside"),
        ("billing.uml", "value=\"12\"", "value=\"13\""),
        ("lost-update.sysml", "amount = 10", "amount = 11"),
    ] {
        assert!(folder.read(file).contains(old), "{file} lacks {old}");
        folder.write(file, folder.read(file).replace(old, new));
    }
}

#[test]
fn a_full_disk_is_an_error_that_changes_no_file_and_leaves_none() {
    let folder = project();
    WRITERS.iter().for_each(|command| drop(run(&folder, command)));
    edit_models(&folder);
    for command in WRITERS {
        let before = folder.files("");
        let mut limited = Command::new("sh");
        limited.args(["-c", &format!("ulimit -f 0; exec \"$0\" {command}"), env!("CARGO_BIN_EXE_pipeline")]);
        let output = limited.current_dir(folder.path("")).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && message.contains("cannot write"), "{command}: {output:?}");
        assert!(folder.files("") == before, "{command} changed a file");
        assert_eq!(run(&folder, command).stderr, "", "{command}");
    }
}

#[test]
fn a_kill_leaves_each_file_old_or_new_and_the_next_run_mends_the_rest() {
    const KILLS: u32 = 8;
    let (folder, command) = (project(), "verify airlock.sysml --out out --html out/page.html");
    let results = || {
        let mut files = folder.files("out");
        files.retain(|name, _| !name.contains("/.") && !name.starts_with('.') && !name.ends_with("report.json"));
        files
    };
    run(&folder, command);
    let (old, whole) = (results(), folder.files("out"));
    edit_models(&folder);
    let start = Instant::now();
    run(&folder, command);
    let (duration, new) = (start.elapsed(), results());
    for kill in 1..=KILLS {
        fs::remove_dir_all(folder.path("out")).unwrap();
        whole.iter().for_each(|(name, text)| folder.write(&format!("out/{name}"), text));
        let mut child = folder.command(&command.split(' ').collect::<Vec<_>>()).stdout(Stdio::null()).spawn().unwrap();
        // The files are written in the second half.
        std::thread::sleep(duration * (KILLS + kill) / (2 * KILLS));
        child.kill().and_then(|()| child.wait()).unwrap();
        for (name, text) in results() {
            assert!([old.get(&name), new.get(&name)].contains(&Some(&text)), "{name} is neither old nor new");
        }
        assert_eq!(run(&folder, command).stderr, "");
        assert!(new.iter().all(|(name, text)| folder.read(&format!("out/{name}")) == *text));
    }
}

#[test]
fn an_edited_or_foreign_file_in_a_cases_folder_is_saved() {
    let folder = project();
    folder.write(&format!("{CASE}/report.json"), "my report");
    folder.write(&format!("{CASE}/notes.txt"), "my notes");
    run(&folder, VERIFY);
    let trace = folder.read(&format!("{CASE}/trace.sysml"));
    for remark in ["// first", "// second", "// second"] {
        folder.write(&format!("{CASE}/trace.sysml"), trace.clone() + remark);
        assert!(run(&folder, VERIFY).stderr.contains("trace.sysml is not as pipeline wrote it"));
    }
    folder.write(&format!("{CASE}/witness.oxsts"), "my witness");
    folder.write(&format!("{CASE}/trace.json"), folder.read(&format!("{CASE}/trace.json")).replace('\n', "\r\n"));
    assert_eq!(folder.run(&[VERIFY.split(' ').collect(), vec!["--max-states", "1"]].concat()).status, 3);
    let mut files = folder.files(CASE);
    files.remove("report.json").unwrap();
    let expected = [
        ("notes.txt", "my notes".to_owned()),
        ("report.json.orig", "my report".to_owned()),
        ("trace.sysml.2.orig", trace.clone() + "// second"),
        ("trace.sysml.orig", trace + "// first"),
        ("witness.oxsts.orig", "my witness".to_owned()),
    ];
    assert_eq!(Vec::from_iter(files), expected.map(|(name, text)| (name.to_owned(), text)));
}

#[test]
fn a_picture_a_page_or_a_promela_model_is_saved_if_it_was_edited_and_else_replaced() {
    for (command, file) in [
        ("draw airlock.sysml --out", "a.svg"),
        ("draw airlock.sysml --out", "a.mmd"),
        ("draw airlock.sysml --out", "a.dot"),
        ("verify airlock.sysml --html", "a.html"),
        ("verify airlock.sysml --emit-promela", "a.pml"),
    ] {
        let (folder, command, copy) = (project(), format!("{command} {file}"), format!("{file}.orig"));
        run(&folder, &command);
        edit_models(&folder);
        run(&folder, &command);
        assert!(!folder.path(&copy).exists(), "{command}");
        let (written, edited) = (folder.read(file), folder.read(file).replacen("inside", "mine", 1));
        assert_ne!(written, edited);
        folder.write(file, &edited);
        run(&folder, &command);
        assert_eq!((folder.read(file), folder.read(&copy)), (written, edited));
    }
}

#[test]
fn a_link_stays_a_link_and_a_file_keeps_its_permissions() {
    let folder = project();
    folder.write("kept/scenario.json", "{}");
    fs::set_permissions(folder.path("kept/scenario.json"), Permissions::from_mode(0o640)).unwrap();
    fs::remove_file(folder.path("lost-update.expected.json")).unwrap();
    symlink("kept/scenario.json", folder.path("lost-update.expected.json")).unwrap();
    run(&folder, "test lost-update.sysml --update");
    assert!(folder.read("kept/scenario.json").contains("outcomes"));
    assert_eq!(fs::metadata(folder.path("kept/scenario.json")).unwrap().permissions().mode() & 0o777, 0o640);

    symlink("kept/new.svg", folder.path("a.svg")).unwrap();
    run(&folder, "draw airlock.sysml --out a.svg");
    assert!(folder.path("a.svg").is_symlink() && folder.read("kept/new.svg").contains("<svg"));

    symlink("loop.svg", folder.path("loop.svg")).unwrap();
    assert!(folder.run(&["draw", "airlock.sysml", "--out", "loop.svg"]).stderr.contains("a loop of symbolic links"));
}

#[test]
fn a_read_only_file_is_not_replaced() {
    let folder = project();
    fs::set_permissions(folder.path("lost-update.expected.json"), Permissions::from_mode(0o444)).unwrap();
    let output = folder.run(&["test", "lost-update.sysml", "--update"]);
    assert_eq!((output.status, output.stderr.contains("it is read-only")), (2, true), "{}", output.stderr);
    assert_eq!(folder.read("lost-update.expected.json"), "{}");
}

#[test]
fn a_pipe_is_written_to_and_not_replaced() {
    let folder = project();
    let pipe = folder.path("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let reader = std::thread::spawn(|| fs::read_to_string(pipe).unwrap());
    run(&folder, "draw airlock.sysml --out pipe");
    assert!(fs::metadata(folder.path("pipe")).unwrap().file_type().is_fifo());
    assert!(reader.join().unwrap().contains("<svg"));
}

#[test]
fn a_record_named_as_the_baseline_is_not_replaced() {
    let (folder, record) = (project(), "billing.record.json");
    let before = folder.read(record);
    let output = folder.run(&["referee", "billing.uml", "--record", record, "--baseline", record, "--update"]);
    assert_eq!((output.status, folder.read(record)), (2, before));
}

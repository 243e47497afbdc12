//! `--watch`, on a real folder.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use crate::folder::{Folder, findings};

struct Watch {
    child: Child,
    rounds: Receiver<Vec<String>>,
}

impl Watch {
    fn start(folder: &Folder, path: &str) -> Self {
        let mut command = folder.command(&["check", path, "--watch", "--format", "json"]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("the binary runs");
        let lines = BufReader::new(child.stdout.take().expect("a pipe")).lines().map_while(Result::ok);
        let (sender, rounds) = channel();
        std::thread::spawn(move || {
            lines
                .map(|line| findings(&serde_json::from_str(&line).expect("JSON")))
                .try_for_each(|round| sender.send(round))
        });
        Self { child, rounds }
    }

    /// Rounds in between may have seen a save half done.
    #[track_caller]
    fn settles_on(&self, expected: &[&str]) {
        let mut seen = Vec::new();
        while let Ok(round) = self.rounds.recv_timeout(Duration::from_secs(60)) {
            if round == expected {
                return;
            }
            seen.push(round);
        }
        panic!("expected {expected:?}, but saw only {seen:?}");
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

const USER: (&str, &str) = ("models/user.sysml", "part p : Pump;");
const UNRESOLVED: &[&str] = &["models/user.sysml:1 unresolved-name"];

#[test]
fn a_save_in_place_or_by_rename_is_seen() {
    let folder = Folder::with(&[USER]);
    let watch = Watch::start(&folder, USER.0);
    watch.settles_on(UNRESOLVED);
    for _ in 0..2 {
        folder.write("models/.swap", "part def Pump; part p : Pump;");
        fs::rename(folder.path("models/.swap"), folder.path(USER.0)).unwrap();
        watch.settles_on(&[]);
        folder.write(USER.0, USER.1);
        watch.settles_on(UNRESOLVED);
    }
}

#[test]
fn files_and_folders_come_and_go() {
    let folder = Folder::with(&[USER]);
    let watch = Watch::start(&folder, "models");
    watch.settles_on(UNRESOLVED);
    folder.write("models/new/deep/pump.sysml", "part def Pump;");
    watch.settles_on(&[]);
    fs::rename(folder.path("models/new"), folder.path("elsewhere")).unwrap();
    watch.settles_on(UNRESOLVED);
    folder.write("elsewhere/deep/pump.sysml", "part def Pump;\npart q : Nope;");
    fs::rename(folder.path("elsewhere"), folder.path("models/new")).unwrap();
    watch.settles_on(&["models/new/deep/pump.sysml:2 unresolved-name"]);
    fs::remove_file(folder.path("models/new/deep/pump.sysml")).unwrap();
    watch.settles_on(UNRESOLVED);
}

#[test]
fn the_named_folder_may_be_replaced() {
    let folder = Folder::with(&[USER]);
    let watch = Watch::start(&folder, "models");
    watch.settles_on(UNRESOLVED);
    fs::remove_dir_all(folder.path("models")).unwrap();
    watch.settles_on(&["models:1 unreadable-file"]);
    folder.write(USER.0, "part p;");
    watch.settles_on(&[]);
    folder.write(USER.0, USER.1);
    watch.settles_on(UNRESOLVED);
}

#[test]
fn settings_and_ignore_files_take_effect() {
    let folder = Folder::with(&[USER, ("models/pump.sysml", "part def Pump;")]);
    let watch = Watch::start(&folder, "models");
    watch.settles_on(&[]);
    folder.write("models/.gitignore", "pump.sysml");
    watch.settles_on(UNRESOLVED);
    folder.write("models/pipeline.toml", "[levels");
    folder.write("models/pipeline.toml", "[levels]\nunresolved-name = 'off'");
    watch.settles_on(&[]);
}

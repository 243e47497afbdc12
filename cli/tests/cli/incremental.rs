//! Random edits under `--watch`: after each, every command says and writes what a new process does.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Child;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use fastrand::Rng;

use crate::folder::Folder;

const EDITS: usize = 12;

/// A command that is running with `--watch`. In its words, `OUT` stands for a folder of its own.
struct Watcher {
    command: &'static str,
    out: String,
    child: Child,
    lines: Receiver<String>,
}

impl Watcher {
    fn start(folder: &Folder, command: &'static str) -> Self {
        let out = format!(".watched{}", command.replace(|each: char| !each.is_alphanumeric(), ""));
        let words = shlex::split(&format!("{} --watch --format json", command.replace("OUT", &out)));
        let (reader, writer) = std::io::pipe().expect("a pipe");
        let mut process = folder.command(&[]);
        process.args(words.expect("a command")).stdout(writer.try_clone().expect("a pipe")).stderr(writer);
        let (sender, lines) = channel();
        let read = BufReader::new(reader).lines().map_while(Result::ok);
        std::thread::spawn(move || read.into_iter().try_for_each(|line| sender.send(line)));
        Self { command, out, child: process.spawn().expect("the binary runs"), lines }
    }

    /// Waits for a round that agrees with a new process, which has no cache. Rounds before it may have seen half an edit.
    fn assert_fresh(&self, folder: &Folder, history: &str) {
        _ = fs::remove_dir_all(folder.path(".fresh"));
        let words = shlex::split(&format!("{} --format json", self.command.replace("OUT", ".fresh")));
        let fresh = folder.run(&words.iter().flatten().map(String::as_str).collect::<Vec<_>>());
        let context = format!("`{}` after:{history}", self.command);
        assert!(fresh.status <= 3, "{context}\n{}{}", fresh.stdout, fresh.stderr);
        let (expected, mut seen) = ((fresh.stdout + &fresh.stderr).replace(".fresh", &self.out), String::new());
        while !seen.ends_with(&expected) {
            let line = self.lines.recv_timeout(Duration::from_secs(60));
            seen += &(line.unwrap_or_else(|_| panic!("{context}\nexpected {expected}\nbut saw {seen}")) + "\n");
        }
        for (name, text) in folder.files(".fresh").into_iter().filter(|(name, _)| !is_about_the_run(name)) {
            assert_eq!(folder.read(&format!("{}/{name}", self.out)), text, "{name} of {context}");
        }
    }
}

fn is_about_the_run(name: &str) -> bool {
    name.starts_with(".cache") || name.ends_with("report.json") || name.ends_with(".written")
}

impl Drop for Watcher {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

type Models = BTreeMap<String, String>;

/// Replaces one word with another of the same file. A number gets another value, which seldom breaks a model.
fn with_other_word(random: &mut Rng, text: &str, wants_number: bool) -> Option<String> {
    let is_wanted = |word: &&str| if wants_number { word.parse::<u8>().is_ok() } else { word.len() > 2 };
    let words: Vec<_> = text.split(|each: char| !each.is_alphanumeric()).filter(is_wanted).collect();
    let word = *random.choice(&words)?;
    let other = if wants_number { random.u8(1..6).to_string() } else { (*random.choice(&words)?).to_owned() };
    let start = word.as_ptr().addr() - text.as_ptr().addr();
    Some(format!("{}{other}{}", &text[..start], &text[start + word.len()..]))
}

/// None if the edit that was drawn does not apply.
fn edited(random: &mut Rng, models: &Models) -> Option<Models> {
    let (path, text) = random.choice(models)?;
    let (stem, extension) = path.rsplit('/').next()?.split_once('.')?;
    let elsewhere = format!("{}{stem}.{extension}", random.choice(["A", "z", "sub/", "sub/deep/"])?);
    let (mut lines, mut next): (Vec<_>, _) = (text.split_inclusive('\n').collect(), models.clone());
    let line = random.usize(..lines.len().max(1)).min(lines.len().checked_sub(1)?);
    match random.u8(..10) {
        0..=2 => next.insert(path.clone(), with_other_word(random, text, true)?),
        3 => next.insert(path.clone(), with_other_word(random, text, false)?),
        4 | 5 => {
            lines.insert(line + 1, "\n  ");
            next.insert(path.clone(), lines.concat())
        }
        6 => {
            lines.remove(line);
            next.insert(path.clone(), lines.concat())
        }
        7 => next.insert(elsewhere, with_other_word(random, text, true)?),
        8 => next.remove(path).and_then(|text| next.insert(elsewhere, text)),
        _ => next.remove(path),
    };
    Some(next).filter(|next| next != models && !next.is_empty())
}

fn changes(before: &Models, after: &Models) -> String {
    let change = |path: &String| match (before.get(path), after.get(path)) {
        (Some(old), Some(new)) if old == new => String::new(),
        (Some(old), Some(new)) => {
            format!("\nedit {path} {}", similar::TextDiff::from_lines(old, new).unified_diff().context_radius(0))
        }
        (old, _) => format!("\n{} {path}", if old.is_some() { "remove" } else { "create" }),
    };
    before.keys().chain(after.keys().filter(|path| !before.contains_key(*path))).map(change).collect()
}

/// Saves as an editor does, by a rename.
fn save(folder: &Folder, before: &Models, after: &Models) -> std::io::Result<()> {
    for (path, text) in after.iter().filter(|(path, text)| before.get(*path) != Some(text)) {
        let gone = before.iter().find(|(other, its)| *its == text && !after.contains_key(*other));
        folder.write(".swap", text);
        fs::create_dir_all(folder.path(path).with_file_name(""))?;
        fs::rename(folder.path(gone.map_or(".swap", |(other, _)| other)), folder.path(path))?;
    }
    let gone = before.keys().filter(|path| !after.contains_key(*path)).map(|path| folder.path(path));
    gone.filter(|path| path.exists()).try_for_each(fs::remove_file)
}

fn assert_incremental(folder: impl Fn() -> Folder, commands: &[&'static str]) {
    for seed in 0..std::env::var("PIPELINE_SEEDS").ok().and_then(|count| count.parse().ok()).unwrap_or(1) {
        let (folder, mut random, mut history) = (folder(), Rng::with_seed(seed), format!(" seed {seed}"));
        let mut models = folder.files("");
        models.retain(|path, _| pipeline_model::Format::of(path.as_ref()).is_some());
        let mut sound = models.clone();
        let watchers: Vec<_> = commands.iter().map(|command| Watcher::start(&folder, command)).collect();
        for _ in 0..=EDITS {
            watchers.iter().for_each(|watcher| watcher.assert_fresh(&folder, &history));
            // An edit that breaks the models is undone, since little but `check` runs on broken ones.
            let next = match folder.run(&["check"]).status {
                0 => {
                    sound = models.clone();
                    std::iter::repeat_with(|| edited(&mut random, &models)).flatten().next().unwrap_or_default()
                }
                _ => sound.clone(),
            };
            history += &changes(&models, &next);
            watchers.iter().for_each(|watcher| watcher.lines.try_iter().for_each(drop));
            save(&folder, &models, &next).expect("a writable folder");
            models = next;
        }
    }
}

#[test]
fn sysml_machines_and_their_cases() {
    assert_incremental(
        || Folder::with_copies(&["tutorial/Heating.sysml", "tutorial/Safety.sysml", "tutorial/Temporal.sysml"]),
        &[
            "check",
            "run --entry Heating::Boiler --send 'Demand via thermostat' --max-states 500 --trace",
            "verify --out OUT --max-states 5000",
            "verify --out OUT --max-states 5000 --subject Heating::Boiler",
            "verify --out OUT --max-states 500 --semantics library",
            "draw --entry Heating::Boiler --as dot",
        ],
    );
}

#[test]
fn sysml_actions_and_their_scenarios() {
    let files = ["behavior/lost-update.sysml", "behavior/lost-update.expected.json", "tutorial/Metering.sysml"];
    assert_incremental(
        || Folder::with_copies(&files),
        &["explore --entry Deposits --max-states 5000", "test --max-states 5000", "draw --entry CloseDay --as mermaid"],
    );
}

/// Files are numbered as they are loaded, so here the last comes first.
#[test]
fn the_order_of_findings_is_not_that_in_which_files_appeared() {
    let folder = Folder::with_copies(&["uml/exporters/papyrus.uml"]);
    let watcher = Watcher::start(&folder, "emit");
    watcher.assert_fresh(&folder, "");
    folder.write("a.uml", folder.read("papyrus.uml"));
    watcher.assert_fresh(&folder, " create a.uml");
}

#[test]
fn gamma() {
    assert_incremental(
        || Folder::with_copies(&["gamma/Lift.gamma", "gamma/FirstTrip.gamma"]),
        &["check", "verify --out OUT --max-states 5000", "test --max-states 5000", "draw --entry Shaft --as dot"],
    );
}

#[test]
fn uml() {
    let folder = || {
        let files = ["tutorial/billing.uml", "tutorial/billing.record.json", "uml/exporters/papyrus.uml"];
        let folder = Folder::with_copies(&files);
        assert_eq!(folder.run(&["test", "--update"]).status, 0);
        folder
    };
    assert_incremental(folder, &["check", "emit", "test", "referee --record billing.record.json --max-states 5000"]);
}

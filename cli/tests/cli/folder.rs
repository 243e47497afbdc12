//! A temporary folder in which to run the binary.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub(crate) struct Folder {
    root: TempDir,
    /// The files that it began with, as snapshots show them.
    inputs: String,
}

pub(crate) struct Output {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// A path in the repository.
pub(crate) fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

impl Folder {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let root = tempfile::Builder::new().prefix("pipeline").tempdir().expect("a temporary folder");
        let folder = Self {
            root,
            inputs: files.iter().map(|(path, text)| format!("----- {path}\n{}\n", text.trim_end())).collect(),
        };
        files.iter().for_each(|(path, text)| folder.write(path, text));
        folder
    }

    /// With a copy of each of these files of `suites`, under its own name.
    pub(crate) fn with_copies(paths: &[&str]) -> Self {
        let folder = Self::with(&[]);
        for path in paths {
            let contents = fs::read(repository("suites").join(path)).expect("a file of the suites");
            folder.write(path.rsplit('/').next().unwrap_or(path), contents);
        }
        folder
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// The text of each file at or below `path`, hidden ones too, by its path from there.
    pub(crate) fn files(&self, path: &str) -> BTreeMap<String, String> {
        let root = self.path(path);
        let entries = ignore::WalkBuilder::new(&root).standard_filters(false).build().flatten();
        let read = |entry: ignore::DirEntry| {
            let name = entry.path().strip_prefix(&root).ok()?.to_str()?.replace('\\', "/");
            Some((name, fs::read_to_string(entry.path()).ok()?))
        };
        entries.filter_map(read).collect()
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    pub(crate) fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().expect("a parent"))
            .and_then(|()| fs::write(&path, contents))
            .expect("a writable folder");
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pipeline"));
        command.args(arguments).current_dir(self.root.path()).env_remove("CLICOLOR_FORCE");
        command
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Output {
        let output = self.command(arguments).output().expect("the binary runs");
        let text = |bytes| String::from_utf8(bytes).expect("the output is UTF-8");
        Output {
            status: output.status.code().expect("an exit status"),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// The exit status and the report of a command, which is given `--format json`.
    pub(crate) fn json(&self, arguments: &[&str]) -> (i32, Value) {
        let output = self.run(&[arguments, &["--format", "json"]].concat());
        (
            output.status,
            serde_json::from_str(&output.stdout)
                .unwrap_or_else(|_| panic!("not JSON: {}{}", output.stdout, output.stderr)),
        )
    }

    /// Compares the files, the command and all that it prints with `snapshots/NAME.snap`.
    pub(crate) fn snapshot(&self, name: &str, arguments: &[&str]) {
        let Output { status, stdout, stderr } = self.run(arguments);
        let text = format!(
            "{}----- pipeline {}\n{stdout}{stderr}----- exit status {status}",
            self.inputs,
            arguments.join(" ")
        );
        let trimmed: Vec<_> = text.lines().map(str::trim_end).collect();
        insta::with_settings!({snapshot_path => repository("snapshots"), prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(name, trimmed.join("\n"));
        });
    }
}

/// Each diagnostic of a JSON report as `file:line code`.
pub(crate) fn findings(report: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let diagnostics = report["diagnostics"].as_array().expect("a list of diagnostics").iter();
    diagnostics.map(|each| format!("{}:{} {}", text(&each["file"]), each["line"], text(&each["code"]))).collect()
}

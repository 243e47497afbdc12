//! Keeps the manual true. `INSTA_UPDATE=always` rewrites what has changed.

use std::fs;
use std::path::Path;

use pipeline_diagnostics::Code;

use crate::folder::{Folder, repository};

fn files_below(folder: &Path) -> impl Iterator<Item = std::path::PathBuf> + use<> {
    let entries = ignore::WalkBuilder::new(folder).require_git(false).build().flatten();
    entries.map(ignore::DirEntry::into_path).filter(|path| path.is_file())
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

fn assert_current(page: &Path, current: &str) {
    if std::env::var_os("INSTA_UPDATE").is_some_and(|update| update == "always") {
        fs::write(page, current).expect("a writable page");
    }
    let diff = similar::TextDiff::from_lines(read(page).as_str(), current).unified_diff().to_string();
    assert!(diff.is_empty(), "{} is out of date:\n{diff}", page.display());
}

/// Each page runs in its own copy of `suites`. A `console` block holds commands and all that they print, and a
/// `diff` block is an edit that the reader makes.
#[test]
fn the_commands_print_what_the_pages_show() {
    let pages: Vec<_> = files_below(&repository("docs")).filter(|page| read(page).contains("```console")).collect();
    assert!(pages.len() > 1);
    for page in pages {
        let (folder, mut directory) = (Folder::with(&[]), String::from("."));
        for file in files_below(&repository("suites")) {
            let relative = file.strip_prefix(repository("")).unwrap();
            folder.write(relative.to_str().unwrap(), fs::read(&file).unwrap());
        }
        let text = read(&page);
        let follow = |(index, block): (usize, &str)| match block.split_once('\n').filter(|_| index % 2 == 1) {
            Some(("console", commands)) => format!("console\n{}", transcript(&folder, &mut directory, commands)),
            Some(("diff", edits)) => {
                apply(&folder, &directory, edits);
                block.to_owned()
            }
            _ => block.to_owned(),
        };
        assert_current(&page, &text.split("```").enumerate().map(follow).collect::<Vec<_>>().join("```"));
    }
}

fn transcript(folder: &Folder, directory: &mut String, block: &str) -> String {
    let mut lines = Vec::new();
    for command in block.lines().filter(|line| line.starts_with("$ ")) {
        lines.push(command.to_owned());
        let words = shlex::split(&command[2..]).expect("a command");
        match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["cd", path] => *directory = format!("{directory}/{path}"),
            ["pipeline", arguments @ ..] => {
                let output =
                    folder.command(arguments).current_dir(folder.path(directory)).output().expect("the binary runs");
                lines.extend(
                    String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
                        .lines()
                        .map(|line| line.trim_end().to_owned()),
                );
            }
            _ => panic!("cannot run {command}"),
        }
    }
    lines.join("\n") + "\n"
}

fn apply(folder: &Folder, directory: &str, edits: &str) {
    for (file, lines) in edits.split("--- ").filter_map(|edit| edit.split_once('\n')) {
        let side = |sign| lines.lines().filter_map(|line| line.strip_prefix(sign)).collect::<Vec<_>>().join("\n");
        let path = format!("{directory}/{file}");
        let text = read(&folder.path(&path));
        assert_eq!(text.matches(&side('-')).count(), 1, "the edit to {file} does not fit");
        folder.write(&path, text.replace(&side('-'), &side('+')));
    }
}

#[test]
fn the_list_of_diagnostics_is_that_of_explain() {
    let mut codes: Vec<_> = Code::all().collect();
    codes.sort_by_key(|code| code.word());
    let mut page = String::from(
        "# Diagnostics\n\n`pipeline explain CODE` prints the page that each code links to. A test generates this list.\n\n",
    );
    page += "| Code | Level | Meaning |\n| --- | --- | --- |\n";
    for code in codes {
        let (word, level) = (code.word(), code.severity().word());
        page += &format!("| [`{word}`](../compiler/diagnostics/pages/{word}.md) | {level} | {} |\n", code.summary());
    }
    assert_current(&repository("docs/diagnostics.md"), &page);
}

/// As GitHub names a heading.
fn anchor(line: &str) -> String {
    let title = line.strip_prefix('#').unwrap_or_default().trim_start_matches(['#', ' ']).to_lowercase();
    title.replace(' ', "-").replace(|each: char| !each.is_alphanumeric() && each != '-', "")
}

#[test]
fn each_link_leads_to_a_file_and_the_readme_lists_each_page() {
    let readme = repository("README.md");
    for page in files_below(&repository("docs"))
        .filter(|page| page.extension().is_some_and(|extension| extension == "md"))
        .chain([readme.clone()])
    {
        let text = read(&page);
        let prose: String = text.split("```").step_by(2).collect();
        let targets = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for target in targets.filter(|target| !target.contains("://")) {
            let (file, heading) = target.split_once('#').unwrap_or((target, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let is_there =
                file.exists() && (heading.is_empty() || read(&file).lines().any(|line| anchor(line) == heading));
            assert!(is_there, "{} links to {target}", page.display());
        }
        let link = format!("(docs/{})", page.file_name().unwrap().display());
        assert!(page == readme || read(&readme).contains(&link), "the README lacks {link}");
    }
}

/// `cargo package` takes only what lies in a crate's own folder, and follows links.
#[test]
fn each_crate_has_the_licences() {
    let manifests =
        ["backends", "cli", "compiler", "queries"].into_iter().flat_map(|layer| files_below(&repository(layer)));
    for manifest in manifests.filter(|file| file.ends_with("Cargo.toml")) {
        for licence in ["LICENSE-APACHE", "LICENSE-MIT"].map(|name| manifest.with_file_name(name)) {
            assert!(licence.exists(), "make {} a link to the one at the top", licence.display());
        }
    }
}

/// The layers of `docs/architecture.md`, and the size past which a file has more than one job.
#[test]
fn only_the_command_line_touches_files_or_prints_and_no_source_file_is_huge() {
    for layer in ["compiler", "queries", "backends", "cli"] {
        for file in
            files_below(&repository(layer)).filter(|file| file.extension().is_some_and(|extension| extension == "rs"))
        {
            let text = read(&file);
            assert!(text.lines().count() <= 800, "{} is too long", file.display());
            let is_pure = layer != "cli"
                && file.components().any(|part| part.as_os_str() == "src")
                && !file.ends_with("tests.rs");
            let effect =
                ["std::fs", "println!", "std::process"].into_iter().find(|effect| is_pure && text.contains(effect));
            assert_eq!(effect, None, "in {}", file.display());
        }
    }
}

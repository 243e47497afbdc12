//! Runs the models in `suites/language` and in the pages of the diagnostic codes.

use std::fs;
use std::path::Path;

use pipeline_diagnostics::Code;

use crate::{check, workspace};

/// The fenced models of a piece of Markdown, each with a file name that gives its language.
pub(crate) fn models(markdown: &str) -> Vec<(String, &str)> {
    let blocks = markdown.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    let models = blocks.filter(|(language, _)| matches!(*language, "sysml" | "kerml"));
    models.enumerate().map(|(index, (language, text))| (format!("{index}.{language}"), text)).collect()
}

/// Each page of the suite, in order.
pub(crate) fn pages() -> Vec<String> {
    let folder = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../suites/language")).expect("the suite");
    let mut paths: Vec<_> = folder.map(|entry| entry.expect("an entry").path()).collect();
    paths.sort();
    paths.iter().map(|path| fs::read_to_string(path).expect("a page")).collect()
}

/// The file, line, severity and code of each finding, and its message.
fn findings(models: &[(String, &str)]) -> Vec<((usize, usize, String), String)> {
    let (db, files) = workspace(&models.iter().map(|(path, text)| (path.as_str(), *text)).collect::<Vec<_>>());
    let finding = |diagnostic: pipeline_diagnostics::Diagnostic| {
        let index = files.iter().position(|file| file.id(&db) == diagnostic.span().file).expect("a file of the test");
        let line = models[index].1[..diagnostic.span().range.start as usize].matches('\n').count();
        ((index, line, format!("{}: {}", diagnostic.severity.word(), diagnostic.code.word())), diagnostic.message)
    };
    check(&db, &files).into_iter().map(finding).collect()
}

/// The models under one heading are checked together. A line ends in `// error: code` or `// warning: code` for
/// each finding on it, and no other line has one.
#[test]
fn each_marked_line_has_its_finding_and_no_other_has_any() {
    let (mut failures, mut sections) = (Vec::new(), 0);
    for section in pages().iter().flat_map(|page| page.split("\n## ").skip(1)) {
        let models = models(section);
        let lines = models
            .iter()
            .enumerate()
            .flat_map(|(file, (_, text))| text.lines().enumerate().map(move |(line, text)| (file, line, text)));
        let marks = lines.flat_map(|(file, line, text)| {
            text.split("// ").skip(1).map(move |mark| (file, line, mark.trim().to_owned()))
        });
        let mut expected: Vec<_> =
            marks.filter(|(.., mark)| mark.starts_with("error: ") || mark.starts_with("warning: ")).collect();
        let heading = section.lines().next().unwrap_or_default();
        let source = |file: usize, line: usize| models[file].1.lines().nth(line).unwrap_or_default().trim();
        for (found, message) in findings(&models) {
            match expected.iter().position(|mark| *mark == found) {
                Some(position) => drop(expected.remove(position)),
                None => failures.push(format!(
                    "{heading}: unexpected {} ({message})\n    {}",
                    found.2,
                    source(found.0, found.1)
                )),
            }
        }
        failures.extend(
            expected
                .iter()
                .map(|(file, line, mark)| format!("{heading}: missing {mark}\n    {}", source(*file, *line))),
        );
        assert!(!models.is_empty(), "{heading} has no model");
        sections += 1;
    }
    assert!(sections > 0 && failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_example_on_a_page_has_the_finding_that_the_page_is_about() {
    for code in checked_codes() {
        let found = findings(&models(code.page()));
        assert!(found.iter().any(|((.., mark), _)| mark.ends_with(code.word())), "{}: {found:?}", code.word());
    }
}

/// The codes of `check` whose page has a SysML or KerML example.
fn checked_codes() -> impl Iterator<Item = Code> {
    pipeline_diagnostics::codes::of_check().filter(|code| !models(code.page()).is_empty())
}

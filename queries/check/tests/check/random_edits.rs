//! Random edits to the models of the language suite: nothing crashes, and an incremental check equals a fresh one.

use pipeline_diagnostics::codes;
use pipeline_model::Db;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::language::{models, pages};
use crate::{check, workspace};

/// Cuts a few words out of `text`, and puts a few others of it in their place.
fn edited(text: &str, (at, from, cut, pasted): (Index, Index, usize, usize)) -> String {
    let words: Vec<_> = text.split_inclusive(|character: char| !character.is_alphanumeric()).chain([" "]).collect();
    let run = |start: usize, length: usize| start..(start + length).min(words.len());
    let (removed, copied) = (run(at.index(words.len()), cut), run(from.index(words.len()), pasted));
    [&words[..removed.start], &words[copied], &words[removed.end..]].concat().concat()
}

#[test]
fn an_incremental_check_equals_a_fresh_one() {
    let pages = pages();
    let sections: Vec<_> = pages.iter().flat_map(|page| page.split("\n## ").skip(1)).map(models).collect();
    let cases = std::env::var("PROPTEST_CASES").ok().and_then(|cases| cases.parse().ok()).unwrap_or(200);
    let config = Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let edit = (any::<Index>(), (any::<Index>(), any::<Index>(), 0..4_usize, 0..4_usize));
    let scenario = (any::<Index>(), prop::collection::vec(edit, 1..6));
    let result = TestRunner::new(config).run(&scenario, |(section, edits)| {
        let mut sources: Vec<_> =
            section.get(&sections).iter().map(|(path, text)| (path.as_str(), (*text).to_owned())).collect();
        let load = |sources: &[(&str, String)]| {
            workspace(&sources.iter().map(|(path, text)| (*path, text.as_str())).collect::<Vec<_>>())
        };
        let (mut db, files) = load(&sources);
        check(&db, &files);
        for (file, edit) in edits {
            let index = file.index(files.len());
            sources[index].1 = edited(&sources[index].1, edit);
            db.set_text(files[index], sources[index].1.clone());
            let (fresh, fresh_files) = load(&sources);
            let diagnostics = check(&db, &files);
            prop_assert_eq!(&diagnostics, &check(&fresh, &fresh_files), "{:?}", sources);
            for diagnostic in &diagnostics {
                prop_assert_ne!(diagnostic.code, codes::INTERNAL_ERROR, "{:?}", sources);
                let labels = diagnostic.related.iter().map(|label| label.span);
                for span in labels.chain([diagnostic.span()]).chain(diagnostic.fix.iter().map(|fix| fix.span)) {
                    prop_assert!(
                        db.file(span.file).text(&db).get(span.range.bytes()).is_some(),
                        "{:?} in {:?}",
                        diagnostic,
                        sources
                    );
                }
            }
        }
        Ok(())
    });
    result.unwrap();
}

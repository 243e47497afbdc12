//! Verdicts and witnesses that outlive the process.
//!
//! A file holds the last answer for some cases under some options. It begins with a digest of the whole question and of
//! that answer, so one test finds it stale or damaged. The question holds no names or positions.

use std::fs;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};

use pipeline_diagnostics::Span;
use pipeline_steps::System;
use pipeline_verification::{Conditions, Decision, Evidence, Lasso, Verdict};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Run;
use crate::output::{digest, ignore_folder, write_file};

pub(super) struct Entry {
    path: PathBuf,
    question: Digester,
}

#[derive(Deserialize, Serialize)]
struct Answer {
    states: usize,
    witness: Option<Vec<u32>>,
    lasso: Option<[usize; 2]>,
    unmet: Vec<usize>,
}

#[derive(Clone, Default)]
struct Digester(Sha256);

impl Hasher for Digester {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    /// Only for names. A seal has the whole digest.
    fn finish(&self) -> u64 {
        self.0.clone().finalize().iter().fold(0, |last, byte| last << 8 | u64::from(*byte))
    }
}

impl Entry {
    /// `cases` has the folder of each of the system's goals.
    pub(super) fn new(folder: &Path, cases: &[PathBuf], system: &System, run: &Run<'_>) -> Self {
        let (mut name, mut question, limits) = (Digester::default(), Digester::default(), run.limits);
        (cases, system.options, run.engine).hash(&mut name);
        (env!("CARGO_PKG_VERSION"), run.engine, limits.timeout, limits.max_states, limits.max_memory)
            .hash(&mut question);
        system.hash_behaviour(&mut question);
        Conditions::new(system).terms.hash(&mut question);
        Self { path: folder.join(format!("{:016x}", name.finish())), question }
    }

    /// Adds to the question what the system does not hold.
    pub(super) fn asking(mut self, more: impl Hash) -> Self {
        more.hash(&mut self.question);
        self
    }

    fn seal(&self, answers: &str) -> String {
        digest([&self.question.0.clone().finalize()[..], answers.as_bytes()].concat())
    }

    /// Findings are made anew, since an edit moves them.
    pub(super) fn read(&self, system: &System, places: &[Span]) -> Option<Vec<Decision>> {
        let text = fs::read_to_string(&self.path).ok()?;
        let (_, answers) = text.split_once('\n').filter(|(seal, answers)| *seal == self.seal(answers))?;
        let (answers, conditions) = (serde_json::from_str::<Vec<Answer>>(answers).ok()?, Conditions::new(system));
        let decision =
            |(goal, (Answer { states, witness, lasso, unmet }, place)): (usize, (Answer, &Span))| match witness {
                Some(choices) => Decision {
                    lasso: lasso.map(|[since, loops_to]| Lasso { since, loops_to }),
                    ..Decision::witnessed(system, goal, states, choices)
                },
                None => {
                    Evidence { states, faults: Vec::new(), cut_short: None, is_met: &|index| !unmet.contains(&index) }
                        .without_witness(system, &conditions, goal, *place)
                }
            };
        Some(answers.into_iter().zip(places).enumerate().map(decision).collect())
    }

    /// Only a search that decided all its cases is kept. A cache that cannot be written costs time and nothing else.
    pub(super) fn write(&self, decisions: &[Decision]) {
        let answer = |decision: &Decision| {
            let Decision { verdict, states, witness, lasso, unmet, .. } = decision.clone();
            let lasso = lasso.map(|lasso| [lasso.since, lasso.loops_to]);
            matches!(verdict, Verdict::Passed | Verdict::Failed).then_some(Answer { states, witness, lasso, unmet })
        };
        let answers: Option<Vec<_>> = decisions.iter().map(answer).collect();
        let Some(answers) = answers.and_then(|answers| serde_json::to_string(&answers).ok()) else { return };
        if self.path.parent().is_some_and(|folder| ignore_folder(folder).is_ok()) {
            _ = write_file(&self.path, &format!("{}\n{answers}", self.seal(&answers)));
        }
    }
}

//! Verifies a case, and validates its witness.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, anyhow, ensure};
use pipeline_diagnostics::TextRange;
use pipeline_ir::Language;
use pipeline_model::{Db, Scope};
use pipeline_steps::Mode;
use pipeline_witness::{Unreadable, qualified_case, read_oxsts};
use serde_json::{Value, json};

use super::{Done, Job, errored, headings};
use crate::lsp::lenses::{Latest, Results};
use crate::lsp::model_copy::ModelCopy;
use crate::lsp::uris::{canonical, uri_of};
use crate::output::write_report;
use crate::project::{Project, read_text};
use crate::session::Round;
use crate::verification::{Engine, Replay, Run, Semantics, decide_cases, replay_listing};

/// Our one set of engines. Any other that is asked for falls back to it.
pub(super) const PORTFOLIO: &str = "explicit";

impl Job {
    pub(super) fn verify(&self, results: &Results, is_cancelled: &AtomicBool) -> Result<Done> {
        let start = Instant::now();
        let ((db, file), folders) = (self.model.open()?, self.folders());
        let (cases, project) = (pipeline_cases::cases(&db, file), Project::of(file));
        let preparation = start.elapsed();
        let run = Run {
            options: Semantics::default().options(Mode::Reduced),
            engine: Engine::Builtin,
            is_interrupted: is_cancelled,
            limits: &self.limits(),
            folders: Some(&folders),
            cache: None,
            is_chosen: &|heading| heading.span.range.start == self.offset,
        };
        let (decided, _) = decide_cases(&Round::new(&db, &project, is_cancelled), &[cases], &run)?;
        let decided = decided.first().context("the case was not decided")?;
        self.model.write(&folders.named(&self.names))?;
        folders.ignore_by_default()?;

        let folder = folders.of(&decided.heading);
        let trace = trace_in(&folder);
        let contents = |name| anyhow::Ok(serde_json::from_str::<Value>(&std::fs::read_to_string(folder.join(name))?)?);
        let witness = |trace: &Path| {
            anyhow::Ok(
                json!({"callTrace": contents("trace.json")?, "witnessState": contents("witness.json")?, "witnessUri": uri_of(trace)}),
            )
        };
        let mut result = json!({
            "status": decided.verdict.word(),
            "message": decided.message(),
            "backendId": format!("{PORTFOLIO}:bfs"),
            "portfolioId": PORTFOLIO,
            "metrics": metrics(start.elapsed(), preparation, decided.duration),
            "trace": trace.as_deref().map(witness).transpose()?,
        });
        let summary = format!("{}: {}", decided.verdict.word(), decided.detail());
        let mut message = format!("{} {summary}", self.subject);
        let (model, canonical_trace) = (self.fingerprint.clone(), trace.as_deref().map(canonical));
        results
            .lock()
            .insert(self.key(), Latest { summary: Some(summary), model, trace: canonical_trace, validation: None });
        if self.settings.auto_validate && trace.is_some() {
            result["validation"] = self.validate(results).unwrap_or_else(|error| errored(&error)).result;
            message += &format!("; the witness is {}", result["validation"]["status"].as_str().unwrap_or_default());
        }
        Ok(Done { result, message, document: trace })
    }

    /// Against the model as it was when the witness was written, which need not be the one in the editor.
    pub(super) fn validate(&self, results: &Results) -> Result<Done> {
        let validated = self.replay();
        let status = validated.as_ref().ok().and_then(|(done, _)| done.result["status"].as_str()).unwrap_or("errored");
        let mut results = results.lock();
        let latest = results.entry(self.key()).or_default();
        latest.validation = Some(status.to_owned());
        let (done, trace) = validated?;
        latest.trace = trace.as_deref().map(canonical);
        Ok(done)
    }

    fn replay(&self) -> Result<(Done, Option<PathBuf>)> {
        let (started, folders) = ((SystemTime::now(), Instant::now()), self.folders());
        let (folder, no_witness) =
            (folders.run_of(&self.names), || format!("Case {} has no witness yet, verify it first", self.subject));
        let path = folder.join("witness.oxsts");
        ensure!(path.is_file(), no_witness());
        let model = ModelCopy::read(&folders.named(&self.names))?;
        let ((db, file), text) = (model.open()?, read_text(&path)?);
        let listing = read_oxsts(&text).map_err(|Unreadable(why)| anyhow!("the witness does not load: {why}"))?;
        let heading =
            headings(&db, file).into_iter().find(|heading| heading.name == self.names).with_context(no_witness)?;
        let preparation = started.1.elapsed();

        let options = Semantics::default().options(Mode::Scripted);
        let replay =
            Replay { db: &db, options, spin: None, limits: &self.limits(), must_reach_goal: true, folders: None };
        let place = TextRange::default().in_file(db.scratch_file(&path, &text, Scope::Isolated).id(&db));
        let outcome = replay_listing(&replay, heading, &listing, place)?;
        let total = started.1.elapsed();
        let language = if file.is_textual(&db) { Language::Sysml } else { Language::Gamma };
        write_report(
            &folder.join("validation/report.json"),
            &outcome.report(&replay, &qualified_case(language, &self.names), started),
        )?;
        let result = json!({
            "status": outcome.status.word(),
            "verdict": outcome.status.verdict().word(),
            "message": outcome.message,
            "backendId": format!("{PORTFOLIO}:replay"),
            "portfolioId": PORTFOLIO,
            "metrics": metrics(total, preparation, total - preparation),
        });
        let message = format!("The witness of {} is {}: {}", self.subject, outcome.status.word(), outcome.message);
        Ok((Done { result, message, document: None }, trace_in(&folder)))
    }
}

fn trace_in(folder: &Path) -> Option<PathBuf> {
    ["trace.gamma", "trace.sysml"].map(|name| folder.join(name)).into_iter().find(|path| path.is_file())
}

fn metrics(total: Duration, preparation: Duration, verification: Duration) -> Value {
    let iso = |duration: Duration| format!("PT{:.6}S", duration.as_secs_f64());
    json!({
        "totalDuration": iso(total),
        "preparationDuration": iso(preparation),
        "verificationDuration": iso(verification),
        "backAnnotationDuration": iso(total.saturating_sub(preparation + verification)),
    })
}

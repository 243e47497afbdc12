//! `report.json`: the verdict of one case, and how it came about.

use std::time::{Duration, SystemTime};

use pipeline_steps::{Options, Ports, Priority, ratio};
use pipeline_verification::Verdict;
use serde_json::{Value, json};

use crate::json::indented;

pub struct Report<'a> {
    /// From `qualified_case`.
    pub case: &'a str,
    pub verdict: Verdict,
    pub message: Option<&'a str>,
    pub options: Options,
    /// In seconds. None if the subject could not be lowered.
    pub tick: Option<ratio::Exact>,
    /// `bfs` or `replay`.
    pub method: &'a str,
    pub states: u64,
    pub steps: Option<usize>,
    pub timeout: Option<Duration>,
    pub started: SystemTime,
    pub duration: Duration,
}

/// Whether some version of [`report_json`] wrote this.
pub fn is_report(text: &[u8]) -> bool {
    let is_ours = |report: Value| Some(report["result"]["metadata"]["backendId"].as_str()?.starts_with("explicit:"));
    serde_json::from_slice(text).ok().and_then(is_ours).unwrap_or(false)
}

pub fn report_json(report: &Report<'_>) -> String {
    let duration = |duration: Duration| format!("PT{}S", duration.as_secs_f64());
    let is_decided = matches!(report.verdict, Verdict::Passed | Verdict::Failed);
    let options = report.options;
    indented(&json!({
        "verificationCase": report.case,
        "portfolioId": "explicit",
        "optimization": { "enabled": [] },
        "timeout": report.timeout.map(duration),
        "semantics": {
            "time": options.time.word(),
            "priority": if options.priority == Priority::BottomUp { "bottom-up" } else { "top-down" },
            "ports": if options.ports == Ports::Slot { "slot" } else { "fifo" },
            "tick": report.tick.map(|tick| format!("PT{}S", ratio::text(tick).trim_end_matches(".0"))),
        },
        "result": {
            "metadata": {
                "backendId": format!("explicit:{}", report.method),
                "startedAt": humantime::format_rfc3339_millis(report.started).to_string(),
            },
            "verdict": format!("{:?}", report.verdict),
            "soundness": if is_decided { "Exact" } else { "Incomplete" },
            "isTrusted": is_decided,
            "metrics": { "totalDuration": duration(report.duration), "states": report.states, "steps": report.steps },
            "message": report.message,
        },
    }))
}

//! From Spin's trails to verdicts and witnesses.

use anyhow::{Context, Result, anyhow};
use pipeline_diagnostics::{Diagnostic, Span, codes};
use pipeline_steps::{Fault, Runner, StopKind, System, Undefined};
use pipeline_verification::{Conditions, Decision, Evidence, explain};

use crate::model::{Model, model};
use crate::statements::KINDS;
use crate::trail::{Event, Trail};

pub struct Searched {
    pub states: usize,
    pub trails: Vec<Trail>,
    /// Why the search is not complete.
    pub cut_short: Option<&'static str>,
}

/// The verdicts that follow from what `search` finds in the system's model. A witness need not be the shortest.
pub fn decide(
    system: &System,
    places: &[Span],
    max_states: Option<usize>,
    search: impl FnOnce(&Model) -> Result<Searched>,
) -> Result<Vec<Decision>> {
    let conditions = Conditions::new(system);
    let model = model(system, &conditions.terms, &[], max_states);
    let searched = search(&model)?;
    let runner = Runner::new(system);
    let choices = |run: &[Vec<i64>]| {
        let stray = |step| anyhow!("step {step} of Spin's trail is not a step of the model; this is a bug in pipeline");
        runner.choices(run).map_err(stray)
    };
    let events = || {
        let trails = searched.trails.iter();
        trails.flat_map(|trail| trail.events.iter().map(|(event, length)| (*event, &trail.states[..*length])))
    };
    let run_to = |index| events().find(|(event, _)| *event == Event::Reached(index)).map(|(_, run)| run);
    let decision = |(goal, &place): (usize, &Span)| {
        if let Some(run) = run_to(goal) {
            return Ok(Decision::witnessed(system, goal, searched.states, choices(run)?));
        }
        let halts = events().filter_map(|(event, run)| match event {
            Event::Undefined(index, halt) if index == goal => Some((halt, run)),
            Event::Stopped(halt) => Some((halt, run)),
            _ => None,
        });
        let fault = |(halt, run): (usize, &[Vec<i64>])| {
            let fault = model.faults.get((halt / KINDS).wrapping_sub(1)).context("Spin's trail names no fault")?;
            let (kind, finding) = explain_halt(system, *fault, place);
            Ok((kind, finding, Some(choices(run)?).filter(|choices| !choices.is_empty())))
        };
        let evidence = Evidence {
            states: searched.states,
            faults: halts.map(fault).collect::<Result<_>>()?,
            cut_short: searched.cut_short.map(|reason| Diagnostic::new(codes::UNDECIDED, place, reason)),
            is_met: &|index| run_to(index).is_some(),
        };
        Ok(evidence.without_witness(system, &conditions, goal, place))
    };
    places.iter().enumerate().map(decision).collect()
}

fn explain_halt(system: &System, fault: Option<Fault>, place: Span) -> (StopKind, Diagnostic) {
    let span = match fault {
        None => place,
        Some(Fault::Arithmetic(Undefined::Overflow, site)) => system.sites[site.index()].span,
        Some(fault) => return explain(system, fault),
    };
    let finding = Diagnostic::new(codes::UNDECIDED, span, "overflow: a number does not fit Spin's 32 bits");
    (StopKind::Limit, finding.with_help("`--engine builtin` has 64 bits"))
}

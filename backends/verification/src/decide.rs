//! The verdict that a search justifies for each goal of a system.

use std::sync::atomic::AtomicBool;

use pipeline_diagnostics::{Diagnostic, Span, codes};
use pipeline_search::{Bound, Bounds, End, Model, Progress, StateIndex};
use pipeline_steps::{Fault, Format, MOST_ALTERNATIVES, Slot, System, ratio};

use crate::evidence::{Decision, Evidence};
use crate::model::Flag;
use crate::searching::{MOST_STATES_WHILE_GROWING, Refutation, Searched, searched, trouble_after};
use crate::slices::decide_in_slices;
use crate::verdict::{explain, stopped_short, variable_name};

/// `places` has the span of each goal's case.
pub fn decide(
    system: &System,
    places: &[Span],
    bounds: Bounds,
    is_cancelled: &AtomicBool,
    progress: &mut dyn FnMut(Progress),
) -> Vec<Decision> {
    decide_in_slices(system, places, bounds, &mut |slice, places, effort| {
        let keep_edges = slice.goals.iter().any(|goal| goal.liveness.is_some());
        searched(slice, effort, keep_edges, is_cancelled, progress, |searched| {
            places.iter().enumerate().map(|(goal, place)| searched.decision(goal, *place)).collect()
        })
    })
}

impl Searched<'_, '_> {
    pub(crate) fn decision(&self, goal: usize, place: Span) -> Decision {
        let system = self.model.system;
        if let Some(Refutation { run, lasso, states, .. }) = self.lassos.iter().find(|it| it.goal == goal) {
            let choices = self.model.choices(&self.found, run.clone());
            return Decision { lasso: Some(*lasso), ..Decision::witnessed(system, goal, *states, choices) };
        }
        if let Some(state) = self.first[goal].filter(|_| system.goals[goal].liveness.is_none()) {
            return Decision::witnessed(system, goal, state.index() + 1, self.choices(state));
        }
        let explained = |(fault, state): (Fault, Option<StateIndex>)| {
            let (kind, finding) = explain(system, fault);
            (kind, finding, state.map(|state| self.choices(state)))
        };
        let evidence = Evidence {
            states: self.found.states(),
            faults: self.faults(goal).into_iter().map(explained).collect(),
            cut_short: self.cut_short(place),
            is_met: &|index| self.first[index].is_some(),
        };
        evidence.without_witness(system, &self.entries.sought, goal, place)
    }

    /// What kept a run from being followed or the goal from being tested, each with the state before it.
    fn faults(&self, goal: usize) -> Vec<(Fault, Option<StateIndex>)> {
        let mut faults: Vec<_> = self.at_start.faults.into_iter().flatten().map(|fault| (fault, None)).collect();
        for &(flag, state) in &self.heard {
            let fault = match flag {
                Flag::Stopped(kind) => trouble_after(self.model, Some(self.found.state(state))).faults[kind as usize],
                Flag::Undefined(index) if index == goal => {
                    let mut worker = self.model.worker();
                    self.model.load(&mut worker, Some(self.found.state(state)));
                    self.model.evaluate_goal(&mut worker, goal).err()
                }
                _ => None,
            };
            faults.extend(fault.map(|fault| (fault, Some(state))));
        }
        faults
    }

    fn cut_short(&self, place: Span) -> Option<Diagnostic> {
        let (states, was_heard) = (self.found.states(), |flag| self.was_heard(flag));
        let bound = match self.found.end {
            _ if self.at_start.is_too_wide || was_heard(Flag::TooManyAlternatives) => {
                let message = format!("one step has more than {MOST_ALTERNATIVES} alternatives");
                return Some(
                    Diagnostic::new(codes::UNDECIDED, place, message)
                        .with_help("give the subject fewer open ports, or more initial values"),
                );
            }
            End::Exhausted => return None,
            End::Stopped => was_heard(Flag::Cancelled).then_some(Bound::Interrupt),
            End::Bounded(bound) => Some(bound),
        };
        let grown = self.widest_attribute().map(|(slot, least, greatest)| {
            let (system, range) = (self.model.system, format!("over the range from {least} to {greatest}"));
            let span = system.slots[slot.index()].attribute.as_ref().map_or(place, |(_, span)| *span);
            (span, format!("`{}` grew most, {range}", variable_name(system, slot)))
        });
        Some(stopped_short(bound, if bound.is_some() { states } else { MOST_STATES_WHILE_GROWING }, place, grown))
    }

    /// The attribute that takes the most values in a sample of the states, with its least and greatest there.
    fn widest_attribute(&self) -> Option<(Slot, ratio::Exact, ratio::Exact)> {
        let (attributes, mut worker) = (self.model.open_attributes(), self.model.worker());
        let mut values = vec![std::collections::BTreeSet::new(); attributes.len()];
        let states = (0..self.found.states()).rev().step_by(self.found.states() / 4096 + 1).chain([0]);
        for state in states {
            let slots = self.model.load(&mut worker, Some(self.found.state(StateIndex(state as u32))));
            for (slot, seen) in attributes.iter().zip(&mut values) {
                let is_ratio = matches!(self.model.system.slots[slot.index()].format, Format::Ratio(_));
                seen.insert(if is_ratio {
                    ratio::decode(slots[slot.index()])
                } else {
                    i128::from(slots[slot.index()]).into()
                });
            }
        }
        let (slot, seen) =
            attributes.iter().zip(values).filter(|(_, seen)| seen.len() > 1).max_by_key(|(_, seen)| seen.len())?;
        Some((*slot, *seen.first()?, *seen.last()?))
    }
}

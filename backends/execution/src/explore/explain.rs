//! Why two outcomes differ: both runs are replayed, and compared event by event.

use std::collections::HashMap;

use pipeline_ir::*;

use super::Space;
use crate::{Event, EventKind, Outcome, Setup};

/// Only the first outcomes are explained: a reader looks at no more.
const MOST_EXPLAINED: usize = 12;
const MOST_EVENTS: usize = 100_000;
/// How far back a statement's rival is sought.
const WINDOW: usize = 200;

/// What makes an outcome differ from the one at position `from`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Here `first` goes before `second`, and there after it.
    Race {
        from: usize,
        first: Site,
        second: Site,
    },
    Choice {
        from: usize,
        at: Site,
        here: Site,
        there: Site,
    },
}

pub(super) fn explain(space: &Space, setup: &Setup, outcomes: &mut [Outcome]) {
    if outcomes.len() < 2 {
        return;
    }
    let replay = |outcome: &Outcome| {
        let mut events = Vec::new();
        let mut keep = |event: Event| {
            events.extend((events.len() < MOST_EVENTS && event.kind != EventKind::Moved).then_some(event))
        };
        crate::run::follow(space.plan, &space.observed, setup, &outcome.schedule, Some(&mut keep), &mut |_| {});
        events
    };
    let runs: Vec<_> = outcomes.iter().take(MOST_EXPLAINED).map(replay).collect();
    for index in 1..runs.len() {
        let shared = |other: &[Event]| runs[index].iter().zip(other).take_while(|(a, b)| a == b).count();
        let from = (0..index).rev().max_by_key(|&other| shared(&runs[other])).unwrap_or(0);
        let values = setup.observed.iter().zip(outcomes[index].values.iter().zip(&outcomes[from].values));
        let differing: Vec<_> =
            values.filter(|(_, (here, there))| here != there).map(|it| it.0.name.as_str()).collect();
        outcomes[index].cause = cause(space, from, &runs[index], &runs[from], &differing);
    }
}

/// The same step in two runs: its site, its kind, and how often it has happened before.
type Key = (Site, Option<u32>, std::mem::Discriminant<EventKind>, usize);

fn keyed(events: &[Event]) -> Vec<(Key, &Event)> {
    let mut counts = HashMap::new();
    let steps = events.iter().filter(|event| !matches!(event.kind, EventKind::Scheduled { .. } | EventKind::Exited(_)));
    let key = |event: &Event| {
        let kind = (event.site, event.kind.pc(), std::mem::discriminant(&event.kind));
        let count: &mut usize = counts.entry(kind).or_default();
        *count += 1;
        (kind.0, kind.1, kind.2, *count)
    };
    steps.clone().map(key).zip(steps).collect()
}

/// A race on a value that differs is the best answer, then the first race or choice, then the first order that differs.
fn cause(space: &Space, from: usize, here: &[Event], there: &[Event], differing: &[&str]) -> Option<Cause> {
    let (ours, theirs) = (keyed(here), keyed(there));
    let positions: HashMap<_, _> = theirs.iter().map(|it| it.0).zip(0..).collect();
    let mut is_matched = vec![false; theirs.len()];
    let mut earliest = None;
    let is_telling = |event: &Event| matches!(&event.kind, EventKind::Assigned { target, .. } if differing.contains(&target.as_str()));
    for (key, event) in &ours {
        let Some(&position) = positions.get(key) else { continue };
        is_matched[position] = true;
        if let (EventKind::Chose { taken, among }, EventKind::Chose { taken: other, among: others }) =
            (&event.kind, &theirs[position].1.kind)
            && among[*taken] != others[*other]
        {
            return earliest.or(Some(Cause::Choice {
                from,
                at: event.site,
                here: among[*taken],
                there: others[*other],
            }));
        }
        let overtaken = (position.saturating_sub(WINDOW)..position)
            .filter(|&earlier| !is_matched[earlier])
            .map(|earlier| theirs[earlier].1);
        for rival in overtaken {
            let conflicts = event
                .kind
                .pc()
                .zip(rival.kind.pc())
                .is_some_and(|(a, b)| space.accesses.conflict(space.accesses.own(a), space.accesses.own(b)));
            if conflicts && (event.site != rival.site || event.kind.pc() != rival.kind.pc()) {
                let race = Cause::Race { from, first: event.site, second: rival.site };
                if is_telling(event) || is_telling(rival) {
                    return Some(race);
                }
                earliest.get_or_insert(race);
            }
        }
    }
    let differs = || {
        ours.iter().zip(&theirs).find(|(a, b)| a.0 != b.0).map(|(a, b)| Cause::Race {
            from,
            first: a.1.site,
            second: b.1.site,
        })
    };
    let scheduled = || {
        here.iter().zip(there).find(|(a, b)| a != b).map(|(a, b)| Cause::Race { from, first: a.site, second: b.site })
    };
    earliest.or_else(differs).or_else(scheduled)
}

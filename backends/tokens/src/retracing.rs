//! Replay: keeps every run that agrees with a listing so far, and then asks whether one of them is a witness.

use std::sync::atomic::AtomicBool;

use foldhash::{HashMap, HashSet};
use pipeline_diagnostics::{Diagnostic, codes};
use pipeline_execution::{Bounds, Position, Teller, Told};
use pipeline_ir::code::Fault;
use pipeline_ir::{Case, Liveness};
use pipeline_steps::{Moment, Slot, Stop, StopKind, Stopping, System, ratio, segment};
use pipeline_verification::{Replayed, Shortfall};
use pipeline_witness::{Listing, Subject};

use crate::Questions;
use crate::recording::{MOVE, NANOSECONDS};

/// Unless a number of states is given: how many runs may agree with a listing up to one step.
const MOST_CANDIDATES: usize = 100_000;

/// A step of a run that agrees with the listing.
struct Candidate {
    parent: usize,
    moment: Moment,
    told: Told,
    /// Equal for runs that the ending cannot tell apart.
    history: History,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct History {
    /// The candidate at which the loop begins.
    loops_to: Option<usize>,
    is_owed: bool,
    is_fair: bool,
    /// The last step in which the awaited condition held.
    met: Option<usize>,
}

impl History {
    fn after(self, told: &Told, case: &Case, step: usize) -> Self {
        let [is_met, is_triggered] = told.goal.clone().unwrap_or_default();
        let incurs = match case.liveness {
            None => return self,
            Some(Liveness::After(_)) => is_triggered,
            Some(Liveness::Inevitably) => step == 0,
            Some(Liveness::AlwaysPossible) => true,
        };
        let is_in_loop = self.loops_to.is_some();
        Self {
            is_owed: (self.is_owed || incurs) && !is_met,
            is_fair: self.is_fair || is_in_loop && told.is_fair,
            met: if is_met { Some(step) } else { self.met },
            ..self
        }
    }
}

/// Whether a listing is of the token semantics. `subject` is what its case calls that.
pub fn has_moves(listing: &Listing, subject: &str) -> bool {
    let variable = format!("root.{}.{MOVE}", segment(subject));
    listing.steps.first().is_some_and(|step| step.iter().any(|listed| listed.variable == variable))
}

impl Questions<'_> {
    /// For the first case. With the result comes the system whose slots and stops it speaks of.
    pub fn retrace(mut self, listing: &Listing, must_reach_goal: bool, bounds: Bounds) -> (System, Replayed) {
        let replayed = match self.follow(listing, must_reach_goal, bounds) {
            Ok(replayed) => replayed,
            Err((step, stop)) => {
                let (kind, diagnostic) = *stop;
                self.recorder.system_mut().stops = vec![Stopping { kind, diagnostic }];
                Replayed::Stopped { step, fault: pipeline_steps::Fault::Stop(Stop(0)) }
            }
        };
        (self.recorder.with_runs(&[]), replayed)
    }

    fn follow(
        &mut self,
        listing: &Listing,
        must_reach_goal: bool,
        bounds: Bounds,
    ) -> Result<Replayed, (usize, Box<(StopKind, Diagnostic)>)> {
        let (case, listed, most) =
            (&self.subject.cases[self.cases[0]], self.recorder.listed(), bounds.max_states.unwrap_or(MOST_CANDIDATES));
        let variables = Subject { system: self.system(), case: &case.heading.name, name: &case.subject }.variables();
        let slots: HashMap<_, _> = variables.into_iter().map(|(slot, name)| (name, slot)).collect();
        let (mut teller, mut candidates) = (Teller::new(&self.open, self.cases[0], &listed), Vec::<Candidate>::new());
        let (mut layer, mut is_timed) = (0..1, true);
        for (step, claims) in listing.steps.iter().enumerate() {
            let claims: Vec<_> =
                claims.iter().map(|claim| (slots.get(&claim.variable).copied(), claim.value.as_str())).collect();
            let time = claims.iter().find(|claim| claim.0 == Some(self.recorder.time));
            let time = time.and_then(|claim| {
                ratio::parse(claim.1)?.numer().checked_mul(NANOSECONDS)?.checked_div(*ratio::parse(claim.1)?.denom())
            });
            let (first, mut seen, mut nearest, mut fault) =
                (candidates.len(), HashSet::default(), None::<(usize, usize, Moment)>, None::<Fault>);
            is_timed &= time.is_some() || step == 0;
            for parent in layer {
                let before = candidates.get_mut(parent).filter(|_| step > 0);
                let history = before.as_ref().map_or(History::default(), |before| History {
                    loops_to: before.history.loops_to.or((listing.loops_to == Some(step - 1)).then_some(parent)),
                    ..before.history
                });
                let wait = time.zip(before.as_ref()).map(|(time, before)| time.saturating_sub(before.told.now));
                let from: Option<Position> = before.map(|before| std::mem::take(&mut before.told.position));
                teller.steps(from.as_ref(), wait, &mut |told| {
                    let told = match told {
                        Ok(told) => told,
                        Err(failure) => return fault = Some(failure),
                    };
                    let moment = self.recorder.moment(&told);
                    let subject =
                        Subject { system: self.recorder.system(), case: &case.heading.name, name: &case.subject };
                    let agrees = |&(slot, value): &(Option<Slot>, &str)| {
                        slot.is_some_and(|slot| {
                            subject.value(&subject.system.slots[slot.index()].format, moment.slots[slot.index()])
                                == value
                        })
                    };
                    let mut broken = (0..claims.len()).filter(|&index| !agrees(&claims[index]));
                    let history = history.after(&told, case, step);
                    if let Some(claim) = broken.next() {
                        let count = broken.count();
                        if nearest.as_ref().is_none_or(|(least, earliest, _)| (count, *earliest) < (*least, claim)) {
                            nearest = Some((count, claim, moment));
                        }
                    } else if seen.insert((history, told.future.clone(), moment.slots.clone())) {
                        candidates.push(Candidate { parent, moment, told, history });
                    }
                });
                if candidates.len() - first > most {
                    return Ok(Replayed::TooMany { step, most });
                }
            }
            layer = first..candidates.len();
            if layer.is_empty() {
                let nearest = nearest.map(|(_, claim, moment)| (claim, moment));
                let slot = nearest.as_ref().and_then(|(claim, _)| claims[*claim].0);
                let may_be_untried =
                    self.open.is_sampled() && slot.is_some() && (step == 0 || slot == Some(self.recorder.input));
                let reason = match fault {
                    Some(fault) if nearest.is_none() => return Err((step, self.explain(&fault).into())),
                    _ if may_be_untried => "no run was found, but only some values of the environment were tried",
                    _ if !is_timed => "no run was found, but the file leaves out the time",
                    _ => return Ok(Replayed::Disagrees { step, nearest }),
                };
                return Err((
                    step,
                    (StopKind::Limit, Diagnostic::new(codes::UNDECIDED, case.heading.span, reason)).into(),
                ));
            }
        }
        let (last_step, mut shortfall) = (listing.steps.len() - 1, Shortfall::Unreached);
        for last in layer {
            if let Some(fault) = candidates[last].told.goal.as_ref().err().filter(|_| must_reach_goal) {
                return Err((last_step, self.explain(fault).into()));
            }
            match must_reach_goal.then(|| self.shortfall(&mut teller, &candidates, last, listing, bounds)).flatten() {
                Some(found) => shortfall = found,
                None => {
                    let indices = std::iter::successors(Some(last), |&index| Some(candidates[index].parent));
                    let mut run: Vec<_> =
                        indices.take(last_step + 1).map(|index| candidates[index].moment.clone()).collect();
                    run.reverse();
                    return Ok(Replayed::Valid(run));
                }
            }
        }
        Ok(Replayed::MissesGoal(shortfall))
    }

    /// Why the run that ends in this candidate is no witness.
    fn shortfall(
        &self,
        teller: &mut Teller<'_>,
        candidates: &[Candidate],
        last: usize,
        listing: &Listing,
        bounds: Bounds,
    ) -> Option<Shortfall> {
        let (Candidate { told, moment, history, .. }, case) = (&candidates[last], &self.subject.cases[self.cases[0]]);
        let Some(liveness) = &case.liveness else {
            return (!matches!(told.goal, Ok([true, _]))).then_some(Shortfall::Unreached);
        };
        let Some((first, step)) = history.loops_to.map(|index| &candidates[index]).zip(listing.loops_to) else {
            return Some(Shortfall::NotStuck);
        };
        if first.told.future != told.future {
            let mut differing = (0..self.recorder.time.0)
                .map(Slot)
                .filter(|slot| first.moment.slots[slot.index()] != moment.slots[slot.index()]);
            return Some(Shortfall::Unclosed(differing.next().unwrap_or(self.recorder.position)));
        }
        if !history.is_owed || history.met.is_some_and(|met| met > step) {
            return Some(history.met.map_or(Shortfall::NeverTriggered, Shortfall::Met));
        }
        if *liveness == Liveness::AlwaysPossible {
            let answer = self.open.reach_from(self.cases[0], &told.position, bounds, &AtomicBool::new(false));
            let undecided = answer.faults.first().map(|it| self.explain(&it.0).1);
            return match undecided.or(answer.gap.map(|gap| self.left_open(gap, answer.states, case.heading.span))) {
                _ if answer.witness.is_some() => Some(Shortfall::StillPossible),
                reason => reason.map(|reason| Shortfall::Undecided(reason.into())),
            };
        }
        // A loop is anchored where it is fair.
        (!history.is_fair && teller.can_rest(&told.position, MOST_CANDIDATES)).then_some(Shortfall::Unfair)
    }
}

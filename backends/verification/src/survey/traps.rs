//! Configurations that can never be left. A state that is active for good is so in every closed set of the search's
//! states that can follow, so only those sets are looked at.

use foldhash::HashSet;
use pipeline_search::{Model, StateIndex as Node};
use pipeline_steps::{Outline, StateIndex};

use super::events::{Recorder, Sighting};
use crate::searching::Searched;

/// Each with the nearest state of the search that has it. One is given only if it adds a state to those before it,
/// since the combinations of parts that stop by themselves can be countless.
pub(super) fn find<'a>(searched: &Searched<'_, 'a>, recorder: &Recorder<'_, 'a>) -> Vec<(Vec<StateIndex>, Node)> {
    let (model, found, outline) = (searched.model, &searched.found, &searched.model.system.outline);
    let mut closed = Vec::new();
    found.graph().components(|members, has_exit| {
        if !has_exit && !members.iter().any(|member| searched.open.contains(member.index())) {
            closed.push(members.to_vec());
        }
    });
    closed.iter_mut().for_each(|members| members.sort_unstable());
    closed.sort_unstable_by_key(|members| members[0]);
    let (mut worker, mut tools) = (model.worker(), recorder.tools());
    let (mut traps, mut known) = (Vec::new(), HashSet::default());
    for members in closed {
        let slots = model.load(&mut worker, Some(found.state(members[0])));
        let mut staying: Vec<_> = outline.active_leaves(slots).filter(|state| has_rivals(outline, *state)).collect();
        for member in &members {
            if staying.iter().all(|state| known.contains(state)) {
                break;
            }
            // In a closed set, what is left is entered again.
            recorder.observe(&mut tools, Some(*member), |sighting, _| {
                if let Sighting::Entered(entered) = sighting {
                    staying.retain(|state| *state != entered);
                }
            });
        }
        if staying.iter().any(|state| !known.contains(state)) {
            staying.sort_by_key(|state| known.contains(state));
            known.extend(staying.iter().copied());
            traps.push((staying, members[0]));
        }
    }
    traps
}

/// Whether its machine has anywhere else to be.
fn has_rivals(outline: &Outline, state: StateIndex) -> bool {
    let mut around = std::iter::successors(outline[state].parent, |state| outline[*state].parent);
    around.any(|state| !outline[state].is_parallel && outline[state].children.len() > 1)
}

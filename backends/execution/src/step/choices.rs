//! Who decides, where the model leaves something open.

use pipeline_ir::code::{FaultKind, Routine};
use pipeline_ir::*;

use super::{Fallible, Stepper};
use crate::trace::EventKind;

pub(crate) enum Chooser {
    /// The first alternative, or the likeliest.
    First,
    Random(u64),
    /// Follows the picks, and past their end takes the first alternative and adds a pick.
    Script {
        picks: Vec<Pick>,
        next: usize,
        fits: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pick {
    pub(crate) taken: u32,
    pub(crate) of: u32,
    /// The probability of what was taken, if the model gives one.
    pub(crate) chance: Option<f64>,
}

impl Chooser {
    pub(crate) fn script(picks: Vec<Pick>) -> Self {
        Self::Script { picks, next: 0, fits: true }
    }

    /// One of `count` alternatives, which are equally open unless they have weights.
    #[inline]
    pub(crate) fn choose(&mut self, count: usize, weights: &[f64]) -> usize {
        if count < 2 { 0 } else { self.choose_among_several(count, weights) }
    }

    fn choose_among_several(&mut self, count: usize, weights: &[f64]) -> usize {
        let total: f64 = weights.iter().sum();
        match self {
            Self::First => (0..weights.len()).rev().max_by(|&a, &b| weights[a].total_cmp(&weights[b])).unwrap_or(0),
            Self::Random(state) => {
                // SplitMix64, written out because a seed must give the same run in every version.
                *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
                let mixed = (*state ^ (*state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
                let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
                let fraction = ((mixed ^ (mixed >> 31)) >> 11) as f64 / (1u64 << 53) as f64;
                let mut left = fraction * total;
                let drawn = weights.iter().position(|weight| {
                    left -= weight;
                    left < 0.0
                });
                drawn.unwrap_or((fraction * count as f64) as usize)
            }
            Self::Script { picks, next, fits } => {
                if *next == picks.len() {
                    picks.push(Pick { taken: 0, of: count as u32, chance: None });
                }
                let pick = &mut picks[*next];
                *next += 1;
                *fits &= pick.of as usize == count;
                let taken = (pick.taken as usize).min(count - 1);
                pick.chance = weights.get(taken).map(|weight| weight / total);
                taken
            }
        }
    }

    pub(crate) fn picks(&self) -> &[Pick] {
        if let Self::Script { picks, .. } = self { picks } else { &[] }
    }

    /// How many picks of a script have been followed.
    pub(crate) fn used(&self) -> usize {
        if let Self::Script { next, .. } = self { *next } else { 0 }
    }

    /// Moves a script on to the next combination of picks. False, with the script empty, after the last.
    pub(crate) fn advance(&mut self) -> bool {
        let Self::Script { picks, next, .. } = self else { return false };
        *next = 0;
        while let Some(last) = picks.pop() {
            if last.taken + 1 < last.of {
                picks.push(Pick { taken: last.taken + 1, ..last });
                return true;
            }
        }
        false
    }
}

impl Stepper<'_> {
    /// Whether the first alternative that is open will be taken, so that the others need not be looked at.
    #[inline]
    pub(super) fn takes_first(&self) -> bool {
        matches!(self.chooser, Chooser::First) && self.events.is_none()
    }

    /// Chooses among the open branches at `site`, each given by its own site and its weight.
    pub(super) fn choose_branch(
        &mut self,
        site: Site,
        count: usize,
        branch: impl Fn(usize) -> (Site, Option<Routine>),
    ) -> Fallible<usize> {
        let (mut open, mut weights) = (Vec::new(), Vec::new());
        for index in 0..count {
            let (branch_site, Some(weight)) = branch(index) else { continue };
            let weight = self.evaluate(weight)?.as_f64().filter(|weight| (0.0..=1.0).contains(weight));
            let weight =
                weight.ok_or_else(|| FaultKind::invalid("a probability must lie between 0 and 1").at(branch_site))?;
            if weight > 0.0 {
                open.push(index);
                weights.push(weight);
            }
        }
        let taken = match (0..count).filter(|&index| branch(index).1.is_some()).count() {
            0 => self.chooser.choose(count, &[]),
            weighted if weighted < count => {
                return Err(FaultKind::invalid("only some of the open branches have a probability").at(site));
            }
            _ if open.is_empty() => return Err(FaultKind::invalid("every open branch has the probability 0").at(site)),
            _ => open[self.chooser.choose(open.len(), &weights)],
        };
        if count > 1 {
            self.note(site, |_| EventKind::Chose { taken, among: (0..count).map(|index| branch(index).0).collect() });
        }
        Ok(taken)
    }
}

//! When tokens come. Two edges with the same occasion carry one offer each, together or not at all.

use std::cell::RefCell;
use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::model::Bounds;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Occasion(usize);

impl Occasion {
    /// Once in each run of the scope.
    pub(crate) const START: Self = Self(0);
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Start,
    /// A decision takes one of its ways. `ways` counts them, with "no guard holds".
    Branch {
        decision: usize,
        ways: usize,
    },
    /// One of several that exclude each other.
    Either(Vec<Occasion>),
    /// A token passes the merge that heads a loop.
    Pass {
        merge: usize,
    },
    /// A merge lets through tokens that may be under way at once.
    Overlap {
        merge: usize,
    },
}

struct Entry {
    shape: Shape,
    /// What must have happened first.
    parent: Occasion,
    depth: usize,
    repeats: bool,
}

pub(crate) struct Occasions {
    entries: Vec<Entry>,
    exclusive: RefCell<HashMap<(Occasion, Occasion), bool>>,
}

impl Default for Occasions {
    fn default() -> Self {
        let start = Entry { shape: Shape::Start, parent: Occasion::START, depth: 0, repeats: false };
        Self { entries: vec![start], exclusive: RefCell::default() }
    }
}

impl Occasions {
    pub(super) fn add(&mut self, parent: Occasion, shape: Shape) -> Occasion {
        let repeats = match &shape {
            Shape::Either(parts) => parts.iter().any(|&part| self.repeats(part)),
            Shape::Pass { .. } | Shape::Overlap { .. } => true,
            Shape::Start | Shape::Branch { .. } => self.repeats(parent),
        };
        self.entries.push(Entry { shape, parent, depth: self.entries[parent.0].depth + 1, repeats });
        Occasion(self.entries.len() - 1)
    }

    pub(super) fn shape(&self, occasion: Occasion) -> &Shape {
        &self.entries[occasion.0].shape
    }

    pub(crate) fn repeats(&self, occasion: Occasion) -> bool {
        self.entries[occasion.0].repeats
    }

    /// A branch that leaves its loop is taken at most once.
    pub(super) fn leave_loop(&mut self, occasion: Occasion) {
        self.entries[occasion.0].repeats = false;
    }

    pub(super) fn depth(&self, occasion: Occasion) -> usize {
        self.entries[occasion.0].depth
    }

    pub(super) fn count(&self, occasion: Occasion) -> Bounds {
        match occasion {
            Occasion::START => Bounds::ONE,
            _ if self.repeats(occasion) => Bounds::ANY,
            _ => Bounds::OPTIONAL,
        }
    }

    /// From the occasion itself up to the start.
    pub(super) fn chain(&self, occasion: Occasion) -> impl Iterator<Item = Occasion> {
        std::iter::successors(Some(occasion), |&each| (each != Occasion::START).then(|| self.entries[each.0].parent))
    }

    /// The merge whose overlapping tokens this occasion comes from.
    pub(super) fn overlap(&self, occasion: Occasion) -> Option<usize> {
        let mut chain = self.chain(occasion).take_while(|&each| self.repeats(each));
        chain.find_map(|each| if let Shape::Overlap { merge } = self.shape(each) { Some(*merge) } else { None })
    }

    /// The decision or merge at which the way from `outer` to `inner` begins, if there is such a way.
    pub(super) fn opener(&self, outer: Occasion, inner: Occasion) -> Option<usize> {
        let step = self.chain(inner).find(|&each| each != Occasion::START && self.entries[each.0].parent == outer)?;
        match self.shape(step) {
            Shape::Branch { decision: node, .. } | Shape::Pass { merge: node } | Shape::Overlap { merge: node } => {
                Some(*node)
            }
            Shape::Either(parts) => parts.iter().find_map(|&part| self.opener(outer, part)),
            Shape::Start => None,
        }
    }

    /// The ancestors of the two just below the one that they share, which is given twice if one leads to the other.
    fn parting(&self, mut first: Occasion, mut second: Occasion) -> (Occasion, Occasion) {
        let parent = |occasion: Occasion| self.entries[occasion.0].parent;
        while first != second && (self.depth(first) != self.depth(second) || parent(first) != parent(second)) {
            if self.depth(first) >= self.depth(second) { first = parent(first) } else { second = parent(second) }
        }
        (first, second)
    }

    pub(super) fn shared(&self, occasions: &[Occasion]) -> Occasion {
        let shared = |first, second| match self.parting(first, second) {
            (first, second) if first == second => first,
            (first, _) => self.entries[first.0].parent,
        };
        occasions.iter().copied().reduce(shared).unwrap_or(Occasion::START)
    }

    pub(crate) fn exclude(&self, first: Occasion, second: Occasion) -> bool {
        if let Some(&known) = self.exclusive.borrow().get(&(first, second)) {
            return known;
        }
        let (left, right) = self.parting(first, second);
        let exclusive = left != right
            && match (self.shape(left), self.shape(right)) {
                (Shape::Branch { decision, .. }, Shape::Branch { decision: other, .. }) => decision == other,
                (Shape::Either(parts), other) if left > right || !matches!(other, Shape::Either(_)) => {
                    parts.iter().all(|&part| self.exclude(part, second))
                }
                (_, Shape::Either(parts)) => parts.iter().all(|&part| self.exclude(first, part)),
                _ => false,
            };
        if matches!(self.shape(left), Shape::Either(_)) || matches!(self.shape(right), Shape::Either(_)) {
            self.exclusive.borrow_mut().insert((first, second), exclusive);
        }
        exclusive
    }

    pub(super) fn all_exclude(&self, occasions: &[Occasion]) -> bool {
        let in_pairs = || {
            (0..occasions.len())
                .all(|index| occasions[..index].iter().all(|&other| self.exclude(occasions[index], other)))
        };
        self.part_at_decisions(occasions) || in_pairs()
    }

    /// Whether any two lie behind different ways of one decision. That is the usual case, and takes one pass upwards.
    fn part_at_decisions(&self, occasions: &[Occasion]) -> bool {
        // Each occasion that leads to some of them, with the shape of the way that does. A child comes after its parent.
        let mut leading: BTreeMap<Occasion, Option<&Shape>> = occasions.iter().map(|&each| (each, None)).collect();
        let mut parts = leading.len() == occasions.len();
        while parts
            && leading.len() > 1
            && let Some((last, _)) = leading.pop_last()
        {
            let Entry { shape, parent, .. } = &self.entries[last.0];
            parts = leading
                .insert(*parent, Some(shape))
                .is_none_or(|other| other == Some(shape) && matches!(shape, Shape::Branch { .. }));
        }
        parts
    }

    /// The occasion on which one of several comes. All the ways of a decision add up to the decision's own.
    pub(super) fn either(&mut self, occasions: &[Occasion]) -> Occasion {
        if let [only] = occasions {
            return *only;
        }
        let decision = |part: Occasion| {
            if let Shape::Branch { decision, ways } = *self.shape(part) { Some((decision, ways)) } else { None }
        };
        // The parts in their order, the places of each decision's ways among them, and the first place of each that has all.
        let (mut parts, mut places, mut wholes) = (Vec::new(), HashMap::<_, Vec<usize>>::default(), BTreeMap::new());
        let mut pending = occasions.to_vec();
        loop {
            for part in pending.iter().flat_map(|each| {
                if let Shape::Either(parts) = self.shape(*each) { &parts[..] } else { std::slice::from_ref(each) }
            }) {
                if let Some((decision, ways)) = decision(*part) {
                    let own = places.entry(decision).or_default();
                    own.push(parts.len());
                    wholes.remove(&own[0]);
                    wholes.extend((own.len() == ways).then_some((own[0], (decision, self.entries[part.0].parent))));
                }
                parts.push(Some(*part));
            }
            let Some((_, (decision, parent))) = wholes.pop_first() else { break };
            places.remove(&decision).into_iter().flatten().for_each(|place| parts[place] = None);
            pending = vec![parent];
        }
        let parts: Vec<Occasion> = parts.into_iter().flatten().collect();
        match parts[..] {
            [only] => only,
            _ => match self
                .entries
                .iter()
                .rposition(|entry| matches!(&entry.shape, Shape::Either(known) if *known == parts))
            {
                Some(known) => Occasion(known),
                None => self.add(self.shared(&parts), Shape::Either(parts)),
            },
        }
    }
}

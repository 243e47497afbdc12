//! Whether two runs left the same values, under one renaming of their objects.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::values::{Datum, Features, Results};

/// Lists of values that must match: the expected, the found, and whether in order.
pub(crate) type Pair<'a> = (&'a [Datum], &'a [Datum], bool);

/// Pairings to try before giving up, which only objects that are alike in every way can need.
const MOST_TRIES: usize = 200_000;

/// The record's reals have 32 bits, and were rounded after each operation.
const TOLERANCE: f64 = 1e-6;

/// `is_ordered` tells it of a feature, given its type and name.
pub(crate) fn agree<'a>(
    expected: &'a Results,
    found: &'a Results,
    pairs: &[Pair<'a>],
    is_ordered: &'a dyn Fn(&str, &str) -> bool,
) -> bool {
    let is_whole = expected.objects.iter().all(|object| object.features.is_some() || object.ty.is_none());
    let colours = [expected, found].map(|results| colours(results, if is_whole { 3 } else { 0 }));
    let mut search = Search { expected, found, is_ordered, colours, tries: 0 };
    let renaming = Renaming { forward: vec![None; expected.objects.len()], taken: vec![false; found.objects.len()] };
    search.solve(pairs.iter().rev().map(|&pair| Goal::of(pair)).collect(), renaming)
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Objects that can match have one colour. It sums up what lies within some steps of each.
fn colours(results: &Results, rounds: usize) -> Vec<u64> {
    fn of_features(features: &Features, colours: &[u64]) -> u64 {
        let of = |value: &Datum| match value {
            Datum::Boolean(truth) => hash(truth),
            Datum::Integer(_) | Datum::Real(_) => 0,
            Datum::String(text) | Datum::Name(text) => hash(text),
            Datum::Value(ty, features) => hash((ty, of_features(features, colours))),
            Datum::Object(object) => colours[*object],
        };
        hash(
            features
                .iter()
                .map(|(name, values)| (name, values.iter().map(of).fold(0, u64::wrapping_add)))
                .collect::<Vec<_>>(),
        )
    }
    let mut colours: Vec<u64> = results.objects.iter().map(|object| hash(&object.ty)).collect();
    for _ in 0..rounds {
        let next = |object: &crate::Object| {
            hash((
                &object.ty,
                object.ty.as_ref().and(object.features.as_ref()).map(|features| of_features(features, &colours)),
            ))
        };
        colours = results.objects.iter().map(next).collect();
    }
    colours
}

#[derive(Clone)]
enum Goal<'a> {
    Same(&'a Datum, &'a Datum),
    InOrder(&'a [Datum], &'a [Datum]),
    InAnyOrder(Vec<&'a Datum>, Vec<&'a Datum>),
}

impl<'a> Goal<'a> {
    fn of((expected, found, is_ordered): Pair<'a>) -> Self {
        if is_ordered {
            Self::InOrder(expected, found)
        } else {
            Self::InAnyOrder(expected.iter().rev().collect(), found.iter().collect())
        }
    }
}

#[derive(Clone)]
struct Renaming {
    forward: Vec<Option<usize>>,
    taken: Vec<bool>,
}

struct Search<'a> {
    expected: &'a Results,
    found: &'a Results,
    is_ordered: &'a dyn Fn(&str, &str) -> bool,
    colours: [Vec<u64>; 2],
    tries: usize,
}

impl<'a> Search<'a> {
    /// Whether the two could match, by what can be told without pairing any objects.
    fn resemble(&self, expected: &Datum, found: &Datum, renaming: &Renaming) -> bool {
        let close = |expected: f64, found: f64| (expected - found).abs() <= TOLERANCE * expected.abs().max(found.abs());
        match (expected, found) {
            (Datum::Real(expected), Datum::Real(found)) => close(*expected, *found),
            (Datum::Real(real), Datum::Integer(integer)) | (Datum::Integer(integer), Datum::Real(real)) => {
                *real as f32 == *integer as f32
            }
            // A record may write a literal as a bare string.
            (Datum::String(expected), Datum::Name(found)) => expected == found,
            (Datum::Value(expected, _), Datum::Value(found, _)) => expected == found,
            (Datum::Object(expected), Datum::Object(found)) => match renaming.forward[*expected] {
                Some(paired) => paired == *found,
                None => !renaming.taken[*found] && self.colours[0][*expected] == self.colours[1][*found],
            },
            _ => expected == found,
        }
    }

    fn features(&self, ty: &str, expected: &'a Features, found: &'a Features, goals: &mut Vec<Goal<'a>>) -> bool {
        goals.extend(
            expected
                .iter()
                .zip(found.values())
                .map(|((name, expected), found)| Goal::of((expected, found, (self.is_ordered)(ty, name)))),
        );
        expected.keys().eq(found.keys())
    }

    fn solve(&mut self, mut goals: Vec<Goal<'a>>, mut renaming: Renaming) -> bool {
        while let Some(goal) = goals.pop() {
            let holds = match goal {
                Goal::Same(expected, found) if !self.resemble(expected, found, &renaming) => false,
                Goal::Same(Datum::Value(ty, expected), Datum::Value(_, found)) => {
                    self.features(ty, expected, found, &mut goals)
                }
                Goal::Same(&Datum::Object(expected), &Datum::Object(found)) if renaming.forward[expected].is_none() => {
                    (renaming.forward[expected], renaming.taken[found]) = (Some(found), true);
                    let (expected, found) = (&self.expected.objects[expected], &self.found.objects[found]);
                    match (&expected.ty, &expected.features, &found.features) {
                        _ if expected.ty != found.ty => false,
                        (Some(ty), Some(expected), Some(found)) => self.features(ty, expected, found, &mut goals),
                        (Some(_), Some(_), None) => false,
                        _ => true,
                    }
                }
                Goal::Same(..) => true,
                Goal::InOrder(expected, found) => {
                    goals.extend(expected.iter().zip(found).map(|(expected, found)| Goal::Same(expected, found)));
                    expected.len() == found.len()
                }
                Goal::InAnyOrder(expected, found) if expected.len() != found.len() => false,
                Goal::InAnyOrder(mut expected, mut found) => {
                    let Some(first) = expected.pop() else { continue };
                    // Which of two equal primitives is taken makes no difference.
                    let choices = if matches!(first, Datum::Object(_) | Datum::Value(..)) { usize::MAX } else { 1 };
                    let mut candidates: Vec<usize> = (0..found.len())
                        .filter(|&index| self.resemble(first, found[index], &renaming))
                        .take(choices)
                        .collect();
                    let Some(last) = candidates.pop() else { return false };
                    for index in candidates {
                        self.tries += 1;
                        let (mut rest, mut attempt) = (found.clone(), goals.clone());
                        let chosen = rest.remove(index);
                        attempt.extend([Goal::InAnyOrder(expected.clone(), rest), Goal::Same(first, chosen)]);
                        if self.tries < MOST_TRIES && self.solve(attempt, renaming.clone()) {
                            return true;
                        }
                    }
                    let chosen = found.remove(last);
                    goals.extend([Goal::InAnyOrder(expected, found), Goal::Same(first, chosen)]);
                    self.tries < MOST_TRIES
                }
            };
            if !holds {
                return false;
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use crate::Record;

    fn agree(expected: &str, found: &str, is_ordered: bool) -> bool {
        let read =
            |outputs| Record::parse(&format!(r#"{{"activities": [{{"name": "A", "outputs": {outputs}}}]}}"#)).unwrap();
        let (expected, found) = (read(expected), read(found));
        let (expected, found) = (&expected.entries[0].expected, &found.entries[0].expected);
        let pairs: Vec<_> =
            expected.outputs.iter().map(|(name, values)| (&values[..], &found.outputs[name][..], is_ordered)).collect();
        super::agree(expected, found, &pairs, &|_, _| false)
    }

    #[test]
    fn order_counts_only_where_it_is_declared() {
        assert!(agree(r#"{"x": [1, 2, 2]}"#, r#"{"x": [2, 1, 2]}"#, false));
        assert!(!agree(r#"{"x": [1, 2, 2]}"#, r#"{"x": [2, 1, 2]}"#, true));
        assert!(!agree(r#"{"x": [1, 2, 2]}"#, r#"{"x": [2, 1, 1]}"#, false));
    }

    #[test]
    fn reals_are_compared_at_single_precision() {
        assert!(agree(r#"{"x": 3.6}"#, r#"{"x": 3.6000000001}"#, true));
        assert!(!agree(r#"{"x": 3.6}"#, r#"{"x": 3.6001}"#, true));
    }

    #[test]
    fn one_renaming_covers_all_outputs() {
        let object = |id: &str| format!(r#"{{"id": "{id}", "type": "C", "features": {{}}}}"#);
        let outputs = |all: [&str; 2], one: &str| {
            format!(r#"{{"all": [{}, {}], "one": {}}}"#, object(all[0]), object(all[1]), object(one))
        };
        assert!(agree(&outputs(["a", "b"], "a"), &outputs(["x", "y"], "y"), false));
        assert!(!agree(&outputs(["a", "b"], "a"), &outputs(["x", "y"], "y"), true));
        assert!(!agree(&outputs(["a", "b"], "a"), &outputs(["x", "y"], "z"), false));
    }

    #[test]
    fn a_destroyed_object_matches_only_a_destroyed_one() {
        let (living, ended) =
            (r#"{"x": {"id": "a", "types": ["C"], "features": []}}"#, r#"{"x": {"id": "a", "types": []}}"#);
        assert!(agree(ended, ended, true) && !agree(ended, living, true) && !agree(living, ended, true));
    }
}

//! "Did you mean": only near misses are worth offering.

/// The candidate that `written` most likely misspells: a difference in case first, then the least edit distance
/// within a third of the name's length, and at most three. Ties go to the first in alphabetical order, so the answer is stable.
pub fn nearest_spelling<'a>(written: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let length = written.chars().count();
    let allowed = (length / 3).min(if length < 18 { 2 } else { 3 });
    let distance = |candidate: &str| {
        if candidate.eq_ignore_ascii_case(written) {
            return Some(0);
        }
        let close_in_length = candidate.len().abs_diff(written.len()) <= allowed;
        close_in_length.then(|| strsim::osa_distance(written, candidate)).filter(|&distance| distance <= allowed)
    };
    let others = candidates.into_iter().filter(|&candidate| candidate != written);
    others.filter_map(|candidate| Some((distance(candidate)?, candidate))).min().map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::nearest_spelling;

    #[test]
    fn a_difference_in_case_beats_an_edit() {
        assert_eq!(nearest_spelling("idle", ["idly", "IDLE"]), Some("IDLE"));
    }

    #[test]
    fn swapped_letters_are_one_edit() {
        assert_eq!(nearest_spelling("Idel", ["Running", "Idle"]), Some("Idle"));
    }

    #[test]
    fn short_and_distant_names_get_no_suggestion() {
        assert_eq!(nearest_spelling("x", ["y"]), None);
        assert_eq!(nearest_spelling("Engine", ["Wheels"]), None);
    }
}

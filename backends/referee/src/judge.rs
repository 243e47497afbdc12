//! Which bucket an activity goes in, and why.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use pipeline_uml::{Emission, Id, Landmark, Outline, Rules, Unit};

use crate::matching::{Pair, agree};
use crate::record::{ActionKey, Entry, Firing};
use crate::row::{Bucket, Row};
use crate::values::{Datum, Features, Results};

/// What the search of one activity found.
#[derive(Clone, Debug, Default)]
pub struct Observation {
    pub outcomes: Vec<Seen>,
    /// Why the search is not complete.
    pub stop: Option<String>,
    /// Some run can never end.
    pub is_endless: bool,
}

#[derive(Clone, Debug)]
pub struct Seen {
    pub end: End,
    pub results: Results,
    /// The exception that nothing caught.
    pub raised: Vec<Datum>,
    /// The places in the text that one run to this outcome performed, as offsets.
    pub performed: BTreeSet<usize>,
    /// Whether a token of that run reached `done`, which has no place of its own.
    pub is_done: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    /// Or terminated.
    Completed,
    /// With the offsets of the accepts that wait.
    Deadlock(Vec<usize>),
    Error(String),
}

/// `observe` explores the emitted text. It is not called for an activity that has none, and fails if that cannot run.
pub fn judge(
    entry: &Entry,
    unit: &Unit,
    emission: &Emission,
    rules: Rules,
    observe: impl FnOnce() -> Result<Arc<Observation>, String>,
) -> Row {
    let mut row = Row {
        name: entry.name.clone(),
        class: emission.class().to_owned(),
        reasons: emission.reasons(),
        ..Row::default()
    };
    if rules == Rules::Native && emission.outline.ends_waiting {
        row.reasons
            .push("it ends waiting for an event, which is a deadlock in SysML; `--rules all` judges that".into());
    }
    if !row.reasons.is_empty() {
        return Row { bucket: Bucket::NotExpressible, ..row };
    }
    let judge = Judge {
        entry,
        outline: &emission.outline,
        rules,
        expected: expected(entry, &emission.outline),
        fired: entry.fired.iter().map(Firing::key).collect(),
    };
    match observe() {
        Ok(observation) => judge.weigh(&observation, &mut row),
        Err(reason) => row.reasons.push(reason),
    }
    let is_fed = |firing: &&Firing| firing.id.as_ref().is_some_and(|id| unit.is_fed_by_object_flow(id));
    let refired = entry.refired.iter().filter(|_| rules < Rules::All).filter(is_fed).map(|each| {
        format!(
            "`{}` in `{}` fires {} times, once for each token, where SysML performs it once",
            each.action, each.activity, each.fires
        )
    });
    let refired: Vec<String> = refired.collect();
    if !refired.is_empty() {
        (row.bucket, row.is_undecided) = (Bucket::DiffersByDesign, false);
        row.class = row.bucket.word().to_owned();
        row.reasons.splice(0..0, refired);
    }
    row
}

/// An activity that the record runs only within others takes its bucket from their `rows`.
pub fn judge_owned(entry: &Entry, activity: &Id, emission: &Emission, rows: &[Row]) -> Row {
    let row = Row { name: entry.name.clone(), class: emission.class().to_owned(), ..Row::default() };
    let holders: Vec<&Row> = rows.iter().filter(|row| row.activities.iter().any(|(id, _)| id == activity)).collect();
    let ran = |row: &Row| row.activities.contains(&(activity.clone(), true));
    let found = |wanted: &dyn Fn(&Row) -> bool| holders.iter().copied().find(|row| wanted(row));
    let (bucket, is_undecided, reasons) = if let Some(holder) = found(&|row| row.bucket == Bucket::Fail) {
        (Bucket::Fail, holder.is_undecided, vec![format!("it is part of `{}`, which fails", holder.name)])
    } else if let Some(holder) = found(&|row| row.bucket == Bucket::Pass && ran(row)) {
        (Bucket::Pass, false, vec![format!("it runs within `{}`, which passes", holder.name)])
    } else if let Some(holder) = found(&|row| row.bucket == Bucket::DiffersByDesign) {
        (Bucket::DiffersByDesign, false, vec![format!("it is part of `{}`, which differs by design", holder.name)])
    } else {
        let unrun = "the record runs it only within other activities, and none that is translated runs it".to_owned();
        (Bucket::NotExpressible, false, emission.reasons().into_iter().chain([unrun]).collect())
    };
    Row { bucket, is_undecided, reasons, ..row }
}

/// The record's results without what the text does not have: performances in the extent, and ends in objects.
fn expected(entry: &Entry, outline: &Outline) -> Results {
    let mut results = entry.expected.clone();
    for object in &mut results.objects {
        let class = outline.classes.iter().find(|class| Some(&class.name) == object.ty.as_ref());
        object
            .features
            .iter_mut()
            .zip(class)
            .for_each(|(features, class)| features.retain(|name, _| !class.ends.contains(name)));
    }
    let is_performance = |value: &Datum| match value {
        Datum::Object(object) => {
            results.objects[*object].ty.as_ref().is_some_and(|ty| outline.performances.contains(ty))
        }
        _ => false,
    };
    let extent =
        results.extent.as_ref().map(|extent| extent.iter().filter(|value| !is_performance(value)).cloned().collect());
    Results { extent, ..results }
}

fn values<'a>(outputs: &'a Features, name: &str) -> &'a [Datum] {
    outputs.get(name).map_or(&[], Vec::as_slice)
}

struct Judge<'a> {
    entry: &'a Entry,
    outline: &'a Outline,
    rules: Rules,
    expected: Results,
    fired: BTreeSet<ActionKey<'a>>,
}

impl Judge<'_> {
    fn weigh(&self, observation: &Observation, row: &mut Row) {
        let outcomes = &observation.outcomes;
        let plural = if outcomes.len() == 1 { "" } else { "s" };
        row.status = Some(match &observation.stop {
            None => format!("complete ({} outcome{plural})", outcomes.len()),
            Some(stop) => format!("incomplete: {stop}"),
        });
        row.expected = Some(self.show(&self.expected));
        row.reached = outcomes.iter().map(|seen| self.show(&seen.results)).collect();
        let differences: Vec<Vec<String>> = outcomes.iter().map(|seen| self.differences(seen)).collect();
        let agreeing = differences.iter().position(Vec::is_empty).map(|index| &outcomes[index]);
        let has_choice = self.rules > Rules::Core && !self.outline.choices.is_empty();
        // An error or a stray deadlock is never one of the model's own outcomes.
        row.reasons.extend(outcomes.iter().filter_map(|seen| self.bad_end(seen)));
        row.reasons.extend(observation.is_endless.then(|| "some run never ends".to_owned()));
        let is_excused = has_choice && (agreeing.is_some() || observation.stop.is_some());
        if row.reasons.is_empty() && !is_excused {
            row.reasons.extend(differences.iter().find(|each| !each.is_empty()).into_iter().flatten().cloned());
        }
        row.reasons.dedup();
        if let Some(stop) = &observation.stop {
            row.is_undecided = row.reasons.is_empty();
            row.reasons.push(format!("the search is not complete: {stop}"));
        } else if row.reasons.is_empty() && agreeing.is_none() {
            row.reasons.push("no run ends".into());
        }
        let shown = agreeing.or(outcomes.first());
        row.fired = shown
            .filter(|_| !self.entry.fired.is_empty())
            .map(|seen| self.firing_differences(seen))
            .unwrap_or_default();
        let mut ran: BTreeMap<&Id, bool> = BTreeMap::new();
        for landmark in &self.outline.landmarks {
            *ran.entry(&landmark.activity).or_default() |= shown.is_some_and(|seen| is_performed(landmark, seen));
        }
        row.activities = self.outline.activities.iter().map(|id| (id.clone(), ran.get(id) != Some(&false))).collect();
        if row.reasons.is_empty() {
            row.bucket = Bucket::Pass;
            if differences.iter().any(|each| !each.is_empty()) {
                let named = self
                    .outline
                    .choices
                    .iter()
                    .map(|choice| format!("the record's result is one of {} outcomes: {choice}", outcomes.len()));
                row.reasons.extend(named);
            }
        }
    }

    fn show(&self, results: &Results) -> String {
        let outputs = self.outline.parameters.iter().filter(|port| port.is_output).map(|port| &port.feature.name);
        outputs
            .map(|name| format!("{name} = {}", results.show(values(&results.outputs, name))))
            .collect::<Vec<_>>()
            .join("; ")
    }

    fn innermost(&self, offset: usize) -> Option<&Landmark> {
        self.outline
            .landmarks
            .iter()
            .filter(|landmark| landmark.range.contains(&offset))
            .min_by_key(|landmark| landmark.range.len())
    }

    fn bad_end(&self, seen: &Seen) -> Option<String> {
        let accepts = match &seen.end {
            End::Completed => return None,
            End::Error(message) => return Some(format!("a run fails: {message}")),
            End::Deadlock(accepts) => accepts,
        };
        let stray = accepts
            .iter()
            .map(|&offset| self.innermost(offset))
            .find(|landmark| self.rules == Rules::Core || landmark.is_none_or(|each| each.behind.is_none()));
        match stray {
            Some(Some(landmark)) => {
                Some(format!("a run deadlocks: `{}` in `{}` waits for good", landmark.name, landmark.activity_name))
            }
            None if !accepts.is_empty() => None,
            _ => Some("a run deadlocks: a token waits for another that never comes".into()),
        }
    }

    /// Empty if the outcome agrees with the record.
    fn differences(&self, seen: &Seen) -> Vec<String> {
        let (expected, found) = (&self.expected, &seen.results);
        let outputs = || self.outline.parameters.iter().filter(|port| port.is_output).map(|port| &port.feature);
        let unknown = expected.outputs.keys().filter(|name| outputs().all(|output| output.name != **name));
        let mut reasons: Vec<String> =
            unknown.map(|name| format!("the record has `{name}`, which is not an output of the activity")).collect();
        let mut pairs: Vec<(String, Pair)> = outputs()
            .map(|each| {
                (
                    format!("`{}`", each.name),
                    (values(&expected.outputs, &each.name), values(&found.outputs, &each.name), each.is_ordered),
                )
            })
            .collect();
        if self.rules > Rules::Core {
            pairs.extend(
                expected
                    .extent
                    .as_ref()
                    .zip(found.extent.as_ref())
                    .map(|(expected, found)| ("the extent".to_owned(), (&expected[..], &found[..], false))),
            );
            if let Some((expected, found)) =
                expected.stdout.as_ref().zip(found.stdout.as_ref()).filter(|(expected, found)| expected != found)
            {
                reasons.push(format!("it prints {found:?}, and the record has {expected:?}"));
            }
            reasons.extend(self.conduct(seen));
        }
        let is_ordered = |ty: &str, name: &str| {
            let features =
                self.outline.classes.iter().filter(|class| class.name == ty).flat_map(|class| &class.features);
            features.into_iter().any(|feature| feature.name == name && feature.is_ordered)
        };
        if !agree(expected, found, &pairs.iter().map(|(_, pair)| *pair).collect::<Vec<_>>(), &is_ordered) {
            let differing = pairs.iter().filter(|(_, pair)| !agree(expected, found, &[*pair], &is_ordered));
            let named: Vec<String> = differing
                .map(|(what, pair)| {
                    format!("{what} is {}, and the record has {}", found.show(pair.1), expected.show(pair.0))
                })
                .collect();
            reasons.extend(
                named.is_empty().then(|| "the results share other objects than those of the record do".to_owned()),
            );
            reasons.extend(named);
        }
        reasons
    }

    fn is_recorded(&self, keys: [ActionKey<'_>; 2]) -> bool {
        keys.iter().any(|key| self.fired.contains(key))
    }

    /// What keeps a translation that does nothing from passing.
    fn conduct(&self, seen: &Seen) -> Vec<String> {
        let (fired, landmarks) = (&self.entry.fired, &self.outline.landmarks);
        let mut reasons = Vec::new();
        let waiting: Vec<&Landmark> = if let End::Deadlock(accepts) = &seen.end {
            accepts.iter().filter_map(|&offset| self.innermost(offset)).collect()
        } else {
            Vec::new()
        };
        for accept in waiting.iter().filter(|accept| accept.activity_name == self.entry.name) {
            let behind = accept
                .behind
                .iter()
                .flatten()
                .find(|(id, name)| self.is_recorded(ActionKey::both(id, &accept.activity_name, name)));
            reasons.extend(behind.map(|(_, name)| {
                format!("it waits at `{}` for good, and the record goes on to `{name}`", accept.name)
            }));
        }
        let raising: BTreeSet<_> = landmarks.iter().filter(|landmark| landmark.is_raise).flat_map(keys).collect();
        let raises = |firing: &Firing| raising.contains(&firing.key());
        match (seen.raised.is_empty(), fired.last()) {
            (true, Some(last)) if raises(last) && self.outline.raised.is_some() && !self.outline.has_handlers => {
                reasons.push("the record ends with an exception, and the run does not".into());
            }
            (false, Some(_)) if !fired.iter().any(raises) => {
                reasons.push(format!("it raises {}, and the record raises nothing", seen.results.show(&seen.raised)))
            }
            _ => {}
        }
        if self.expected.outputs.values().any(|values| !values.is_empty()) {
            return reasons;
        }
        reasons.extend(self.unperformed(seen).map(|name| format!("`{name}` fires in the record, and does not run")));
        if self.outline.ends_waiting && waiting.is_empty() {
            reasons.push("it ends, where it should wait for an event that nothing sends".into());
        }
        let has_effects = self.expected.extent.as_ref().is_some_and(|extent| !extent.is_empty())
            || self.expected.stdout.as_ref().is_some_and(|text| !text.is_empty());
        let finishes =
            landmarks.iter().any(|landmark| landmark.is_final && (seen.is_done || is_performed(landmark, seen)));
        if !(has_effects || finishes || !waiting.is_empty() || !fired.is_empty() || !self.expected.outputs.is_empty()) {
            reasons.push("there is nothing to compare: the record has no outputs, objects, printed lines or events, and no final node is reached. To expect no value, write `\"outputs\": {\"NAME\": []}`".into());
        }
        reasons
    }

    /// The actions that the record fires and the run does not perform.
    fn unperformed<'s>(&'s self, seen: &'s Seen) -> impl Iterator<Item = &'s str> {
        let mut performed: BTreeMap<ActionKey<'_>, bool> = BTreeMap::new();
        for landmark in &self.outline.landmarks {
            keys(landmark)
                .into_iter()
                .for_each(|key| *performed.entry(key).or_default() |= is_performed(landmark, seen));
        }
        // The library's own actions have no counterpart.
        let is_missed =
            |firing: &&Firing| performed.get(&firing.key()).map_or(firing.activity == self.entry.name, |ran| !ran);
        self.entry
            .fired
            .iter()
            .filter(is_missed)
            .map(|firing| firing.action.as_str())
            .collect::<BTreeSet<_>>()
            .into_iter()
    }

    fn firing_differences(&self, seen: &Seen) -> Vec<String> {
        // The reference implementation reports no accept.
        let actions = self
            .outline
            .landmarks
            .iter()
            .filter(|landmark| landmark.is_action && landmark.behind.is_none() && is_performed(landmark, seen));
        let extra: BTreeSet<&str> = actions
            .filter(|landmark| !self.is_recorded(keys(landmark)))
            .map(|landmark| landmark.name.as_str())
            .collect();
        let missed = self.unperformed(seen).map(|name| format!("`{name}` fires only in the record"));
        missed.chain(extra.into_iter().map(|name| format!("`{name}` runs only here"))).collect()
    }
}

fn keys(landmark: &Landmark) -> [ActionKey<'_>; 2] {
    ActionKey::both(&landmark.id, &landmark.activity_name, &landmark.name)
}

fn is_performed(landmark: &Landmark, seen: &Seen) -> bool {
    seen.performed.range(landmark.range.clone()).next().is_some()
}

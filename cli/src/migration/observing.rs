//! Explores emitted text as `pipeline explore` would, and tells the outcomes in the UML model's own names.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use pipeline_execution::{self as execution, Bound, Event, EventKind, Outcome, Reduction, Setup, Shown, Stop, Waiting};
use pipeline_lowering::{Lowered, Request, entries_named, lower};
use pipeline_migration::Subject;
use pipeline_model::{Database, File};
use pipeline_referee::{Datum, End, Entry, Features, Object, Observation, Results, Seen, inputs};
use pipeline_uml::{Outline, Sort};

use crate::execution::Ticker;
use crate::limits::Limits;

/// Remembers each complete search for as long as the command watches. The same text is always the same file.
#[derive(Default)]
pub(crate) struct Observer {
    known: Mutex<HashMap<(File, Request), Arc<Observation>>>,
    searches: AtomicUsize,
}

impl Observer {
    /// How many searches have run since the last call.
    pub(crate) fn take_searches(&self) -> usize {
        self.searches.swap(0, Ordering::Relaxed)
    }

    /// Fails with the reason why the text cannot be run.
    pub(crate) fn observe(
        &self,
        db: &Database,
        subject: &Subject,
        entry: &Entry,
        limits: &Limits,
        is_cancelled: &AtomicBool,
    ) -> Result<Arc<Observation>, String> {
        let (emission, translation) = (subject.emission(db), subject.translation(db).ok_or("it is not translated")?);
        if let Some(error) = translation.errors.first() {
            return Err(format!("the emitted text is not valid: {error}"));
        }
        let outline = &emission.outline;
        let outputs = outline.parameters.iter().filter(|port| port.is_output).map(|port| port.feature.spelled.clone());
        let request = Request {
            set: inputs(entry, outline)?.into_iter().map(|(name, value)| format!("{name}={value}")).collect(),
            send: Vec::new(),
            observe: outputs
                .chain(outline.raised.clone())
                .chain(outline.console.iter().map(|part| format!("{part}.lines")))
                .collect(),
        };
        let key = (translation.file, request);
        if let Some(known) = self.known.lock().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return Ok(known.clone());
        }
        let element =
            *entries_named(db, &[translation.file], &emission.entry).first().ok_or("the emitted text has no entry")?;
        let lowered = lower(db, element, key.1.clone());
        let refusal = lowered.diagnostics.iter().find(|each| each.is_error()).map(|each| &each.message);
        if let Some(reason) = lowered.misuse.as_ref().or(refusal) {
            return Err(format!("the emitted text cannot be run: {reason}"));
        }
        self.searches.fetch_add(1, Ordering::Relaxed);
        let observation = Arc::new(search(lowered, outline, limits, is_cancelled).ok_or("the search was cancelled")?);
        if observation.stop.is_none() {
            self.known.lock().unwrap_or_else(PoisonError::into_inner).insert(key, observation.clone());
        }
        Ok(observation)
    }
}

fn search(lowered: &Lowered, outline: &Outline, limits: &Limits, is_cancelled: &AtomicBool) -> Option<Observation> {
    let setup =
        Setup { observed: lowered.observed.clone(), objects: true, bounds: limits.bounds(), ..Setup::default() };
    let exploration = Ticker::watch(is_cancelled, |ticker| {
        let mut show = |progress: execution::Progress| ticker.show(|| format!("{} states", progress.states));
        execution::explore(&lowered.program, &lowered.sources, &setup, Reduction::PartialOrder, &mut show)
    })?;
    let stop = exploration.stops.first().map(|(stop, _)| match stop {
        Stop::Bound(Bound::States) => "it met the bound on states".to_owned(),
        Stop::Bound(Bound::Memory) => "it met the bound on memory".to_owned(),
        Stop::Bound(Bound::Time) => "it met the bound on time".to_owned(),
        Stop::Bound(Bound::Interrupt) => "it was interrupted".to_owned(),
        Stop::Limit(fault) => fault.message(&lowered.program, &lowered.sources),
        Stop::Repeats | Stop::ScheduleEnded | Stop::ScheduleMisfits => "a run does not end".to_owned(),
    });
    let setup = Setup { observed: Vec::new(), objects: false, bounds: Default::default(), ..setup };
    Some(Observation {
        outcomes: exploration.outcomes.iter().map(|outcome| seen(lowered, &setup, outline, outcome)).collect(),
        stop,
        is_endless: exploration.endless.is_some_and(|endless| endless.is_trap),
    })
}

fn seen(lowered: &Lowered, setup: &Setup, outline: &Outline, outcome: &Outcome) -> Seen {
    let offset = |site| lowered.sources.span(site).range.start as usize;
    let (mut performed, mut is_done) = (BTreeSet::new(), false);
    let mut listen = |event: Event| {
        if !matches!(event.kind, EventKind::Scheduled { .. }) {
            performed.insert(offset(event.site));
            is_done |= lowered.sources.name(event.site) == "done";
        }
    };
    execution::run(&lowered.program, &lowered.sources, setup, &outcome.schedule, Some(&mut listen), &mut |_| {});
    let accepts = outcome
        .waiting
        .iter()
        .filter_map(|each| if let Waiting::Signal { accept, .. } = each { Some(offset(*accept)) } else { None });
    let end = match &outcome.fault {
        Some(fault) => End::Error(fault.message(&lowered.program, &lowered.sources)),
        None if matches!(outcome.end, execution::End::Completed | execution::End::Terminated) => End::Completed,
        None => End::Deadlock(accepts.collect()),
    };

    let mut reader = Reader { outline, objects: Vec::new(), indices: HashMap::default() };
    let mut values = outcome.values.iter();
    let outputs = outline.parameters.iter().filter(|port| port.is_output).map(|port| &port.feature);
    let outputs = outputs
        .zip(&mut values)
        .map(|(feature, value)| (feature.name.clone(), reader.values(value, feature.sort)))
        .collect();
    let raised = outline
        .raised
        .as_ref()
        .and_then(|_| values.next())
        .map(|value| reader.values(value, Sort::Untyped))
        .unwrap_or_default();
    let lines = outline
        .console
        .as_ref()
        .and_then(|_| values.next())
        .map(|value| reader.values(value, Sort::Untyped))
        .unwrap_or_default();
    let stdout = lines
        .iter()
        .map(|line| if let Datum::String(line) = line { format!("{line}\n") } else { format!("{line:?}\n") })
        .collect();
    let is_in_extent = |shown: &&Shown| matches!(shown, Shown::Object(object) if object.alive && outline.classes.iter().any(|class| class.emitted == object.type_name && !class.is_performance));
    let extent =
        outcome.objects.iter().filter(is_in_extent).flat_map(|object| reader.values(object, Sort::Untyped)).collect();
    Seen {
        end,
        results: Results { outputs, objects: reader.objects, extent: Some(extent), stdout: Some(stdout) },
        raised,
        performed,
        is_done,
    }
}

struct Reader<'a> {
    outline: &'a Outline,
    objects: Vec<Object>,
    /// By the engine's number for each object.
    indices: HashMap<usize, usize>,
}

impl Reader<'_> {
    fn values(&mut self, shown: &Shown, sort: Sort) -> Vec<Datum> {
        vec![match shown {
            Shown::Null => return Vec::new(),
            Shown::Sequence(items) => return items.iter().flat_map(|item| self.values(item, sort)).collect(),
            Shown::Boolean(truth) => Datum::Boolean(*truth),
            Shown::Integer(number) => {
                number.try_into().map_or_else(|_| Datum::Name(number.to_string()), Datum::Integer)
            }
            Shown::Real(number) => Datum::Real(number.get()),
            Shown::String(text) => Datum::String(text.clone()),
            Shown::Quantity(..) => Datum::Name(shown.to_string()),
            Shown::Name(name) => {
                let literals =
                    if let Sort::Class(class) = sort { &self.outline.classes[class].literals[..] } else { &[] };
                Datum::Name(
                    literals.iter().find(|[_, emitted, _]| emitted == name).map_or(name, |[own, ..]| own).clone(),
                )
            }
            Shown::Object(object) => self.object(object),
        }]
    }

    fn object(&mut self, shown: &execution::ShownObject) -> Datum {
        let class = self.outline.classes.iter().find(|class| class.emitted == shown.type_name);
        let ty = class.map_or(&shown.type_name, |class| &class.name).clone();
        let features = |reader: &mut Self, held: &[(String, Shown)]| -> Features {
            let features = class.into_iter().flat_map(|class| &class.features);
            let read = features.filter_map(|each| {
                Some((
                    each.name.clone(),
                    reader.values(&held.iter().find(|(name, _)| *name == each.emitted)?.1, each.sort),
                ))
            });
            read.filter(|(_, values)| !values.is_empty()).collect()
        };
        let Some(identity) = shown.identity else {
            return Datum::Value(ty, features(self, shown.features.as_deref().unwrap_or_default()));
        };
        let index = *self.indices.entry(identity).or_insert(self.objects.len());
        if index == self.objects.len() {
            // A performance has ended by the time that its results are read.
            let lives = shown.alive && class.is_some_and(|class| !class.is_performance);
            self.objects.push(Object { ty: lives.then_some(ty), features: None });
        }
        if let Some(held) = shown
            .features
            .as_ref()
            .filter(|_| self.objects[index].ty.is_some() && self.objects[index].features.is_none())
        {
            self.objects[index].features = Some(Features::new());
            self.objects[index].features = Some(features(self, held));
        }
        Datum::Object(index)
    }
}

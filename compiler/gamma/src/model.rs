//! A file with the tables that its traces and its cases all need. Each is made once, when it is first used.

use std::cell::OnceCell;

use foldhash::HashMap;
use pipeline_diagnostics::{FileId, TextRange};
use pipeline_ir::CaseHeading;

use crate::ast::{Case, File, Firing, Region, Trace, Transition, Trigger};
use crate::names::{Element, Names};

pub struct Model<'a> {
    pub id: FileId,
    pub file: &'a File,
    names: OnceCell<Names<'a>>,
    transitions: OnceCell<Transitions<'a>>,
}

#[derive(Default)]
struct Transitions<'a> {
    numbers: HashMap<TextRange, usize>,
    /// By the place of their region's name, their source and their target.
    by_ends: HashMap<(TextRange, String, String), Vec<&'a Transition>>,
}

impl<'a> Transitions<'a> {
    fn add(&mut self, region: &'a Region) {
        region.states.iter().flat_map(|state| &state.regions).for_each(|inner| self.add(inner));
        for transition in &region.transitions {
            self.numbers.insert(transition.range, self.numbers.len() + 1);
            if let Some(source) = &transition.source {
                let key = (region.name.range, source.text.clone(), transition.target.text.clone());
                self.by_ends.entry(key).or_default().push(transition);
            }
        }
    }
}

impl<'a> Model<'a> {
    pub fn new(id: FileId, file: &'a File) -> Self {
        Self { id, file, names: OnceCell::new(), transitions: OnceCell::new() }
    }

    pub fn heading(&self, case: &Case) -> CaseHeading {
        let name = self.file.package.iter().chain([&case.name]).map(|name| name.text.clone()).collect();
        CaseHeading { name, span: case.name.range.in_file(self.id) }
    }

    pub(crate) fn names(&self) -> &Names<'a> {
        self.names.get_or_init(|| Names::new(self.file))
    }

    fn transitions(&self) -> &Transitions<'a> {
        self.transitions.get_or_init(|| {
            let mut transitions = Transitions::default();
            self.file
                .components
                .iter()
                .flat_map(|component| &component.regions)
                .for_each(|region| transitions.add(region));
            transitions
        })
    }

    /// Its name in witnesses. The number counts over the whole file, and in a region first through the states.
    pub(crate) fn transition_name(&self, transition: &Transition) -> String {
        format!("transition{}", self.transitions().numbers[&transition.range])
    }

    /// The transitions of `region` that `firing` describes, leaving its ordinal aside.
    pub(crate) fn matching_transitions(&self, region: &Region, firing: &Firing) -> Vec<&'a Transition> {
        let trigger = firing.trigger.as_ref().map(Trigger::text);
        let key =
            firing.source.0.last().map(|source| (region.name.range, source.text.clone(), firing.target.text.clone()));
        let between = key.and_then(|key| self.transitions().by_ends.get(&key)).into_iter().flatten().copied();
        between
            .filter(|transition| trigger.is_none() || transition.trigger.as_ref().map(Trigger::text) == trigger)
            .collect()
    }

    fn case(&self, name: &str) -> Option<&'a Case> {
        match self.names().member(None, name)? {
            Element::Case(case) => Some(case),
            _ => self.file.cases.iter().find(|case| case.name.text == name),
        }
    }
}

/// The case that `trace` names, in the first of `models` that is in the package of `file` and declares it.
pub fn find_case<'m, 'a>(file: &File, trace: &Trace, models: &'m [Model<'a>]) -> Option<(&'m Model<'a>, &'a Case)> {
    in_package(file, models).find_map(|model| Some((model, model.case(&trace.case.text)?)))
}

pub(crate) fn in_package<'m, 'a>(file: &File, models: &'m [Model<'a>]) -> impl Iterator<Item = &'m Model<'a>> {
    models.iter().filter(|model| model.file.package_name() == file.package_name())
}

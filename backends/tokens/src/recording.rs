//! Writes the steps of the token semantics down in the terms of a step system.

mod transfers;

use foldhash::HashMap;
use pipeline_execution::{Deed, Told};
use pipeline_ir::{Case, ClassKind, Initial, ObjectId, ObjectKind, SlotId, Start, Subject, Type};
use pipeline_steps::*;

use self::transfers::Transfers;

pub(crate) struct Recorder<'a> {
    subject: &'a Subject,
    described: Described,
    /// The attributes that a witness lists, each with its slot there.
    attributes: Vec<(SlotId, Slot)>,
    pub(crate) time: Slot,
    pub(crate) input: Slot,
    movement: Slot,
    /// Counts the steps of all runs.
    pub(crate) position: Slot,
    texts: HashMap<String, i64>,
    activities: HashMap<Activity, ActivityIndex>,
    transfers: Transfers,
}

pub(crate) const MOVE: &str = "move";
pub(crate) const NANOSECONDS: i128 = 1_000_000_000;

fn add_slot(system: &mut System, path: Option<String>) -> Slot {
    system.slots.push(Variable { path, attribute: None, format: Format::Spelled, storage: Storage::Open, declared: 0 });
    Slot(system.slots.len() as u32 - 1)
}

/// Those of parts, ports and states, and of the actions that parts perform, each with the path of its owner.
fn attributes(subject: &Subject, described: &Described) -> Vec<(SlotId, String)> {
    let (program, sources, outline) = (&subject.program, &subject.sources, &described.system.outline);
    let path = |object: ObjectId| {
        let of_port = || described.ports.get(&object).map(|port| &outline[*port].path);
        described.parts.get(&object).map(|part| &outline[*part].path).or_else(of_port)
    };
    let mut owners: HashMap<_, _> =
        outline.states.iter().map(|state| (program.states[state.id].site, state.path.clone())).collect();
    let performers = program.performers();
    for start in &program.starts {
        let Start::Action(action) = *start else { continue };
        let (site, part) = (program.actions[action].site, performers[action].and_then(path));
        owners.extend(
            part.filter(|_| !sources.name(site).is_empty())
                .map(|part| (site, format!("{part}.{}", segment(sources.name(site))))),
        );
    }
    let lasting = program.objects.iter().filter(|(_, object)| !matches!(object.kind, ObjectKind::Performance(_)));
    let fields = lasting
        .flat_map(|(id, object)| object.fields.iter().filter_map(move |field| Some((field.1, path(id)?.clone()))));
    let others =
        program.slots.iter().filter_map(|(id, slot)| Some((id, owners.get(&sources.parent(slot.site)?)?.clone())));
    let assigned = assigned(subject);
    let is_listed = |(id, _): &(SlotId, String)| {
        let slot = &program.slots[*id];
        let is_item = matches!(slot.ty, Type::Class(class) if program.classes[class].kind == ClassKind::Occurrence);
        !matches!(slot.initial, Initial::Bound(_))
            && !sources.name(slot.site).is_empty()
            && (!is_item || assigned[id.0 as usize])
    };
    fields.chain(others).filter(is_listed).collect()
}

fn assigned(subject: &Subject) -> Vec<bool> {
    let mut assigned = vec![false; subject.program.slots.len()];
    for action in subject.program.actions.values() {
        action.visit(&mut |statement| {
            if let pipeline_ir::StatementKind::Assign(place, _) = &statement.kind {
                assigned[place.slot.0 as usize] = true;
            }
        });
    }
    assigned
}

/// A value that a reader of `witness.oxsts` would not find the end of is put in quotes.
fn guarded(text: &str) -> String {
    let (mut depth, mut is_quoted, mut is_escaped) = (0, false, false);
    let is_safe = |character: char| {
        match character {
            _ if is_quoted && (is_escaped || character == '\\') => is_escaped = !is_escaped,
            '"' => is_quoted = !is_quoted,
            '(' | ')' if !is_quoted => depth += if character == '(' { 1 } else { -1 },
            '\'' if !is_quoted => return false,
            _ => {}
        }
        depth >= 0 && !character.is_control()
    };
    let is_safe =
        text.chars().all(is_safe) && depth == 0 && !is_quoted && !text.starts_with('/') && text.trim() == text;
    if is_safe && !text.is_empty() { text.to_owned() } else { quoted(text) }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", escaped(text, '"'))
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(subject: &'a Subject, cases: &[&Case], options: Options) -> Self {
        let mut described = describe(subject, cases, options);
        let (listed, system) = (attributes(subject, &described), &mut described.system);
        system.tick = ratio::Exact::new(1, NANOSECONDS);
        let mut paths = foldhash::HashSet::default();
        let attribute = |(id, owner): (SlotId, String)| {
            let site = subject.program.slots[id].site;
            let path = Some(format!("{owner}.{}", segment(subject.sources.name(site))))
                .filter(|path| paths.insert(path.clone()))?;
            let slot = add_slot(system, Some(format!("{path}.value")));
            system.slots[slot.index()].attribute = Some((path, subject.sources.span(site)));
            Some((id, slot))
        };
        let attributes = listed.into_iter().filter_map(attribute).collect();
        let [time, input, movement] = ["time", "input", MOVE].map(|name| add_slot(system, Some(format!(".{name}"))));
        let position = add_slot(system, None);
        let (texts, activities, transfers) = Default::default();
        Self { subject, described, attributes, time, input, movement, position, texts, activities, transfers }
    }

    pub(crate) fn system(&self) -> &System {
        &self.described.system
    }

    pub(crate) fn system_mut(&mut self) -> &mut System {
        &mut self.described.system
    }

    pub(crate) fn listed(&self) -> Vec<SlotId> {
        self.attributes.iter().map(|attribute| attribute.0).collect()
    }

    fn text(&mut self, text: String) -> i64 {
        let texts = &mut self.described.system.outline.texts;
        *self.texts.entry(text).or_insert_with_key(|text| {
            texts.push(text.clone());
            texts.len() as i64 - 1
        })
    }

    fn part(&self, object: ObjectId) -> PartIndex {
        self.described.parts.get(&object).copied().unwrap_or(PartIndex(0))
    }

    fn activity(&mut self, part: Option<PartIndex>, name: &str, text: String) -> Happening {
        let activities = &mut self.described.system.outline.activities;
        let index =
            self.activities.entry(Activity { part, name: name.to_owned(), text }).or_insert_with_key(|activity| {
                activities.push(activity.clone());
                ActivityIndex(activities.len() as u32 - 1)
            });
        Happening { event: Event::Perform(*index), values: Vec::new() }
    }

    pub(crate) fn moment(&mut self, told: &Told) -> Moment {
        let mut slots = vec![0; self.system().slots.len()];
        let active = told.active.iter().filter_map(|state| self.described.states.get(state));
        active
            .filter_map(|state| self.system().outline[*state].activity)
            .for_each(|(slot, value)| slots[slot.index()] = value);
        for (index, value) in told.values.iter().enumerate() {
            let slot = self.attributes[index].1;
            slots[slot.index()] = value.as_ref().map_or(0, |value| self.text(guarded(value)));
        }
        let seconds = ratio::text(ratio::Exact::new(told.now, NANOSECONDS));
        slots[self.time.index()] = self.text(seconds.trim_end_matches(".0").to_owned());
        let (mut happenings, mut moves, mut is_within) = (Vec::new(), Vec::new(), false);
        let plain = |event| Happening { event, values: Vec::new() };
        for deed in &told.deeds {
            let outline = &self.described.system.outline;
            match deed {
                Deed::Fire(transition) => {
                    let Some(&index) = self.described.transitions.get(transition) else { continue };
                    let target = outline[index].target.map_or("done", |target| &outline[target].name);
                    moves.push(format!("{} -> {target}", outline[outline[index].source].path.trim_start_matches('.')));
                    happenings.extend(std::mem::replace(&mut is_within, true).then(|| plain(Event::Fired)));
                    happenings.push(plain(Event::Fire(index)));
                }
                Deed::Act { part, name, text } => {
                    moves.push(
                        format!("{}: {text}", outline[self.part(*part)].path)
                            .trim_start_matches(['.', ':', ' '])
                            .to_owned(),
                    );
                    is_within = true;
                    happenings.push(self.activity(Some(self.part(*part)), name, text.clone()));
                }
                Deed::Enter(state) => {
                    happenings.extend(self.described.states.get(state).map(|state| plain(Event::Enter(*state))))
                }
                Deed::Input { port, item, receivers } => {
                    let (happening, text) = self.input(*port, item, receivers);
                    slots[self.input.index()] = self.text(quoted(&text));
                    happenings.push(happening);
                }
                Deed::Send { part, via, item, receivers } => happenings.push(self.send(*part, *via, item, receivers)),
                Deed::Set(slot) => {
                    let text = format!("set {}", self.subject.sources.name(self.subject.program.slots[*slot].site));
                    slots[self.input.index()] = self.text(quoted(&text));
                    happenings.push(self.activity(None, "", text));
                }
                Deed::Wait(time) => happenings
                    .push(Happening { event: Event::Wait, values: vec![i64::try_from(*time).unwrap_or(i64::MAX)] }),
                Deed::Rest => happenings.push(self.activity(None, "", "nothing".into())),
            }
        }
        happenings.extend(is_within.then(|| plain(Event::Fired)));
        if !moves.is_empty() {
            slots[self.movement.index()] = self.text(quoted(&moves.join(", ")));
        }
        Moment { happenings, slots }
    }

    /// The first choice picks a run, and there is no other.
    pub(crate) fn with_runs(self, runs: &[Vec<Moment>]) -> System {
        let (mut system, position) = (self.described.system, self.position);
        let (mut starts, mut steps, nothing) = (Vec::new(), Vec::new(), vec![0; system.slots.len()]);
        for run in runs {
            for (index, moment) in run.iter().enumerate() {
                let before = index.checked_sub(1).map_or(&nothing, |previous| &run[previous].slots);
                let changed =
                    (0..).map(Slot).zip(&moment.slots).filter(|(slot, value)| before[slot.index()] != **value);
                let record = |it: &Happening| {
                    Op::Record(it.event, it.values.iter().map(|value| Term::Constant(*value)).collect())
                };
                let mut block: Block = changed
                    .map(|(slot, value)| Op::assign(slot, *value))
                    .chain(moment.happenings.iter().map(record))
                    .collect();
                block.push(Op::assign(position, (steps.len() + usize::from(index > 0)) as i64));
                if index == 0 { starts.push((Term::TRUE, block)) } else { steps.push(block) }
            }
            steps.push(vec![Op::Blocked]);
        }
        if !runs.is_empty() {
            (system.initialize, system.step) =
                (vec![Op::Choose(starts, vec![Op::Blocked])], vec![Op::Switch(position, steps)]);
        }
        system
    }
}

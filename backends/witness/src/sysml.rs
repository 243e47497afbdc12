//! `trace.sysml`: the run as a part definition that specializes the subject's, and declares what occurred and when.

use std::borrow::Cow;
use std::fmt::Write;

use foldhash::{HashMap, HashSet};
use pipeline_steps::{
    Activity, Event, Format, Happening, ItemIndex, Moment, Outline, PartIndex, PortIndex, PortKind, StateIndex, Time,
    TransitionIndex, ratio,
};

use crate::Witness;

/// What the writer has to know of the language and the model to choose and spell names.
pub struct Vocabulary<'a> {
    /// A name as SysML writes it: quoted if it is reserved or no identifier.
    pub spell: fn(&str) -> Cow<'_, str>,
    /// Whether a member of the subject, at any depth, has this name.
    pub is_feature: &'a dyn Fn(&str) -> bool,
    /// Whether a root element of the model has it.
    pub is_root: &'a dyn Fn(&str) -> bool,
    /// Whether the subject has no definition of its own, so that the trace must be a usage too.
    pub is_usage: bool,
}

const IMPORTS: [&str; 5] = [
    "Occurrences::HappensDuring",
    "Occurrences::HappensJustBefore",
    "Occurrences::HappensWhile",
    "SI::s",
    "Time::DurationOf",
];

/// A declaration, with the ones in its body.
struct Node {
    heading: String,
    /// From the trace definition.
    path: String,
    body: Vec<usize>,
}

struct Writer<'a> {
    witness: &'a Witness<'a>,
    outline: &'a Outline,
    vocabulary: &'a Vocabulary<'a>,
    nodes: Vec<Node>,
    /// The node of each part, of its `startup` action, and of each state's latest occurrence.
    parts: Vec<usize>,
    startups: Vec<Option<usize>>,
    occurrences: Vec<Option<usize>>,
    counts: HashMap<(PartIndex, String), usize>,
    used: HashSet<(PartIndex, String)>,
    portions: String,
    successions: String,
    whiles: String,
    durings: String,
    latest_portion: String,
    /// How the body names each of `IMPORTS`.
    library: [&'static str; 5],
}

impl Witness<'_> {
    pub fn trace_sysml(&self, vocabulary: &Vocabulary<'_>) -> String {
        let outline = &self.subject.system.outline;
        let library = IMPORTS.map(|qualified| {
            let simple = qualified.rsplit("::").next().unwrap_or(qualified);
            if (vocabulary.is_feature)(simple) { qualified } else { simple }
        });
        let mut writer = Writer {
            witness: self,
            outline,
            vocabulary,
            nodes: Vec::new(),
            parts: vec![0; outline.parts.len()],
            startups: vec![None; outline.parts.len()],
            occurrences: vec![None; outline.states.len()],
            counts: HashMap::default(),
            used: HashSet::default(),
            portions: String::new(),
            successions: String::new(),
            whiles: String::new(),
            durings: String::new(),
            latest_portion: String::new(),
            library,
        };
        writer.declare_part(PartIndex(0), None);
        self.run.iter().enumerate().for_each(|(step, moment)| writer.step(step, moment));
        writer.finish()
    }
}

impl Writer<'_> {
    fn node(&mut self, parent: Option<usize>, name: &str, heading: String) -> usize {
        let path = match parent.map(|parent| self.nodes[parent].path.as_str()) {
            None | Some("") => name.to_owned(),
            Some(parent) => format!("{parent}.{name}"),
        };
        self.nodes.push(Node { heading, path, body: Vec::new() });
        self.nodes.len() - 1
    }

    fn add(&mut self, parent: usize, name: &str, heading: String) -> usize {
        let node = self.node(Some(parent), name, heading);
        self.nodes[parent].body.push(node);
        node
    }

    fn spell(&self, name: &str) -> String {
        (self.vocabulary.spell)(name).into_owned()
    }

    fn joined(&self, names: &[String], separator: &str) -> String {
        names.iter().map(|name| (self.vocabulary.spell)(name)).collect::<Vec<_>>().join(separator)
    }

    /// `wanted`, or failing that `wanted_1`, `wanted_2` and so on.
    fn unhidden(&self, wanted: &str) -> String {
        let is_taken = |name: &str| (self.vocabulary.is_feature)(name) || (self.vocabulary.is_root)(name);
        let names = std::iter::once(wanted.to_owned()).chain((1..).map(|index| format!("{wanted}_{index}")));
        self.spell(&names.into_iter().find(|name| !is_taken(name)).unwrap_or_default())
    }

    /// `stem` with the next index that is free in the part.
    fn occurrence_name(&mut self, part: PartIndex, stem: String) -> String {
        let count = self.counts.entry((part, stem.clone())).or_default();
        loop {
            *count += 1;
            let name = format!("{stem}{count}");
            let is_taken = (self.vocabulary.is_feature)(&name) || (self.vocabulary.is_root)(&name);
            if !is_taken && self.used.insert((part, name.clone())) {
                return (self.vocabulary.spell)(&name).into_owned();
            }
        }
    }

    fn declare_part(&mut self, index: PartIndex, parent: Option<(PartIndex, usize)>) {
        let part = &self.outline[index];
        let original = self.spell(&part.name);
        self.parts[index.index()] = match parent {
            None => self.node(None, "", String::new()),
            Some((owner, node)) if let Some(qualified) = &part.outside => {
                let name = self.occurrence_name(owner, part.name.clone());
                self.node(Some(node), &name, format!("ref part {name}[1] :> {}", self.joined(qualified, "::")))
            }
            Some((owner, node)) if part.is_one_of_many => {
                let name = self.occurrence_name(owner, part.name.clone());
                self.node(Some(node), &name, format!("part {name}[1] :> {original}"))
            }
            Some((_, node)) => self.node(Some(node), &original, format!("part {original} :>> {original}")),
        };
        part.children.iter().for_each(|child| self.declare_part(*child, Some((index, self.parts[index.index()]))));
    }

    /// Adds a snapshot or a time slice after the latest one.
    fn portion(&mut self, name: String, declaration: &str) {
        _ = writeln!(self.portions, "    {declaration}");
        let (before, kind) = (std::mem::replace(&mut self.latest_portion, name), self.library[1]);
        if !before.is_empty() {
            _ = writeln!(self.successions, "    succession : {kind}[1] first {before} then {};", self.latest_portion);
        }
    }

    fn step(&mut self, step: usize, moment: &Moment) {
        let snapshot = self.unhidden(&format!("step{step}"));
        if step == 0
            || moment.happenings.iter().any(|happening| matches!(happening.event, Event::Fire(_) | Event::Perform(_)))
        {
            self.portion(snapshot.clone(), &format!("snapshot {snapshot}[1];"));
        }
        let mut firing = None;
        for Happening { event, values } in &moment.happenings {
            match *event {
                Event::Fire(transition) => firing = Some(self.fire(transition, &snapshot)),
                Event::Perform(activity) => firing = self.perform(&self.outline[activity], &snapshot).or(firing),
                Event::Fired => firing = None,
                Event::Enter(state) => self.enter(state),
                Event::Send(port, item) => self.send(firing, &snapshot, port, item, values),
                Event::Input(..) | Event::Wait | Event::Journey(_) => {}
            }
        }
        // Under `clock`, the time after a step is the wait that the next one begins with.
        let next = self.witness.run.get(step + 1).into_iter().flat_map(|next| &next.happenings);
        let ticks = match self.witness.subject.system.options.time {
            Time::Tick => i64::from(step > 0),
            Time::Clock | Time::Library(_) => {
                next.filter(|happening| happening.event == Event::Wait).flat_map(|wait| &wait.values).sum()
            }
        };
        if ticks > 0 {
            self.dwell(step, ticks, &moment.slots);
        }
    }

    fn dwell(&mut self, step: usize, ticks: i64, slots: &[i64]) {
        let (name, [during, _, _, second, duration_of]) = (self.unhidden(&format!("dwell{step}")), self.library);
        let seconds = ratio::text(self.witness.subject.system.tick * i128::from(ticks));
        let length = format!("{duration_of}({name}) == {} [{second}]", seconds.trim_end_matches(".0"));
        self.portion(name.clone(), &format!("timeslice {name}[1] {{ assert constraint {{ {length} }} }}"));
        for state in self.outline.active_leaves(slots) {
            if let Some(node) = self.occurrences[state.index()] {
                _ = writeln!(self.durings, "    connection : {during}[1] connect {name} to {};", self.nodes[node].path);
            }
        }
    }

    /// What has no name, or lies in a state without one, cannot be referred to. Its occurrence then subsets nothing.
    fn has_path(&self, state: StateIndex) -> bool {
        std::iter::successors(Some(state), |state| self.outline[*state].parent)
            .all(|state| !self.outline[state].name.is_empty())
    }

    fn enter(&mut self, index: StateIndex) {
        let state = &self.outline[index];
        let original = self.spell(&state.name);
        let parallel = if state.is_parallel && !state.children.is_empty() { " parallel" } else { "" };
        let node = match state.parent.and_then(|parent| self.occurrences[parent.index()]) {
            Some(parent) if self.has_path(index) => {
                let name = self.occurrence_name(state.part, initial(&state.name, char::to_lowercase));
                self.add(parent, &name, format!("state {name}[1] :> {original}{parallel}"))
            }
            Some(parent) => {
                let name = self.occurrence_name(
                    state.part,
                    if state.name.is_empty() { "state".into() } else { initial(&state.name, char::to_lowercase) },
                );
                self.add(parent, &name, format!("state {name}[1]{parallel}"))
            }
            None if state.name.is_empty() => {
                let name = self.occurrence_name(state.part, "behaviour".into());
                self.add(self.parts[state.part.index()], &name, format!("exhibit state {name}[1]{parallel}"))
            }
            None => {
                let heading = format!("exhibit state {original}[1] :>> {original}{parallel}");
                self.add(self.parts[state.part.index()], &original, heading)
            }
        };
        self.occurrences[index.index()] = Some(node);
    }

    fn fire(&mut self, index: TransitionIndex, snapshot: &str) -> usize {
        let transition = &self.outline[index];
        let part = self.outline[transition.owner].part;
        // An owner that has never occurred can still hold a transition between other states.
        let mut owners = std::iter::successors(Some(transition.owner), |state| self.outline[*state].parent);
        let owner = owners.find_map(|state| self.occurrences[state.index()]).unwrap_or(self.parts[part.index()]);
        let target = transition.target.map_or("done", |target| &self.outline[target].name);
        let (stem, original) = match transition
            .name
            .as_ref()
            .filter(|_| self.has_path(transition.owner) && self.occurrences[transition.owner.index()].is_some())
        {
            Some(name) => (initial(name, char::to_lowercase), self.spell(name)),
            None => (format!("to{}", initial(target, char::to_uppercase)), "stateTransitions".into()),
        };
        let name = self.occurrence_name(part, stem);
        let node = self.add(owner, &name, format!("action {name}[1] :> {original}"));
        self.coincide(snapshot, node);
        node
    }

    fn perform(&mut self, activity: &Activity, snapshot: &str) -> Option<usize> {
        let part = activity.part.filter(|_| !activity.name.is_empty())?;
        let name = self.occurrence_name(part, initial(&activity.name, char::to_lowercase));
        let node = self.add(self.parts[part.index()], &name, format!("action {name}[1]"));
        self.coincide(snapshot, node);
        Some(node)
    }

    fn coincide(&mut self, snapshot: &str, node: usize) {
        _ = writeln!(
            self.whiles,
            "    connection : {}[1] connect {snapshot} to {};",
            self.library[2], self.nodes[node].path
        );
    }

    fn startup(&mut self, part: PartIndex, snapshot: &str) -> usize {
        if let Some(node) = self.startups[part.index()] {
            return node;
        }
        let (name, owner) = (self.unhidden("startup"), self.parts[part.index()]);
        let node = self.node(Some(owner), &name, format!("action {name}[1]"));
        self.nodes[owner].body.insert(0, node);
        self.startups[part.index()] = Some(node);
        if part == PartIndex(0) {
            _ = writeln!(self.whiles, "    connection : {}[1] connect {name} to self.startShot;", self.library[2]);
        } else {
            self.coincide(snapshot, node);
        }
        node
    }

    fn send(&mut self, firing: Option<usize>, snapshot: &str, port: PortIndex, item: ItemIndex, values: &[i64]) {
        let (port, item) = (&self.outline[port], &self.outline[item]);
        let parent = firing.unwrap_or_else(|| self.startup(port.part, snapshot));
        let name = self.occurrence_name(port.part, format!("send{}", initial(item.simple_name(), char::to_uppercase)));
        let argument = |((name, format), value): (&(String, Format), &i64)| {
            format!("{} = {}", self.spell(name), self.expression(format, *value))
        };
        // How a reader sees a value need not be an expression.
        let arguments = item
            .fields
            .iter()
            .zip(values)
            .filter(|((_, format), _)| *format != Format::Spelled)
            .map(argument)
            .collect::<Vec<_>>()
            .join(", ");
        let route = match &port.kind {
            PortKind::Declared => format!(" via {}", self.joined(&port.names, ".")),
            PortKind::Outbox if !port.names.is_empty() => format!(" to {}", self.joined(&port.names, ".")),
            PortKind::Outbox | PortKind::Inbox => String::new(),
        };
        let heading = format!("action {name}[1] send new {}({arguments}){route}", self.joined(&item.name, "::"));
        self.add(parent, &name, heading);
    }

    fn expression(&self, format: &Format, value: i64) -> String {
        match format {
            Format::Literal(index) => {
                let enumeration = &self.outline.enumerations[*index];
                format!(
                    "{}::{}",
                    self.joined(&enumeration.name, "::"),
                    self.spell(&enumeration.literals[value as usize])
                )
            }
            Format::Ratio(Some(unit)) => format!("({}) [{unit}]", ratio::text(ratio::decode(value))),
            _ => self.witness.subject.brief(format, value),
        }
    }

    /// Gives each part its sub-parts, leaving out those in which nothing occurred.
    fn attach_parts(&mut self, index: PartIndex) {
        for child in &self.outline[index].children {
            self.attach_parts(*child);
            let node = self.parts[child.index()];
            if !self.nodes[node].body.is_empty() {
                self.nodes[self.parts[index.index()]].body.push(node);
            }
        }
    }

    fn write_body(&self, text: &mut String, node: usize, depth: usize) {
        let is_part = self.parts.contains(&node);
        for (position, child) in self.nodes[node].body.iter().enumerate() {
            let indent = "    ".repeat(depth);
            text.extend([if is_part && position > 0 { "\n" } else { "" }, &indent, &self.nodes[*child].heading]);
            if self.nodes[*child].body.is_empty() {
                text.push_str(if self.nodes[*child].heading.ends_with(" parallel") { " { }\n" } else { ";\n" });
            } else {
                text.push_str(" {\n");
                self.write_body(text, *child, depth + 1);
                text.extend([&indent, "}\n"]);
            }
        }
    }

    fn finish(mut self) -> String {
        self.attach_parts(PartIndex(0));
        let mut text: String = IMPORTS.iter().map(|import| format!("private import {import};\n")).collect();
        let name = self.unhidden(&format!("{}Trace", self.witness.subject.simple_case()));
        let keyword = if self.vocabulary.is_usage { "part" } else { "part def" };
        _ = writeln!(text, "\n{keyword} {name} :> {} {{", self.joined(&self.outline.definition, "::"));
        self.write_body(&mut text, 0, 1);
        if !self.nodes[0].body.is_empty() {
            text.push('\n');
        }
        text += "    // stepN is the reaction of witness step N, dwellN the time advance that ends it\n";
        text += &self.portions;
        if let Some((step, sequel)) = self.witness.loops_to.zip(self.witness.sequel()) {
            let name = self.unhidden("loopsTo");
            _ = writeln!(text, "\n    // {sequel}\n    attribute {name} : ScalarValues::Natural = {step};");
        }
        _ = writeln!(
            text,
            "\n    connection : {}[1] connect {} to self.startShot;",
            self.library[2],
            self.unhidden("step0")
        );
        text += &self.successions;
        for links in [&self.whiles, &self.durings].into_iter().filter(|links| !links.is_empty()) {
            text.extend(["\n", links]);
        }
        text + "}\n"
    }
}

/// `name` with the case of its first letter changed.
fn initial<Letters: Iterator<Item = char>>(name: &str, change: fn(char) -> Letters) -> String {
    let mut characters = name.chars();
    characters.next().into_iter().flat_map(change).chain(characters).collect()
}

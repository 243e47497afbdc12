//! From a program to its diagram: parts, with the state machines and actions that they start.

use foldhash::{HashMap, HashSet};
use pipeline_ir::{ConnectionKind, MachineId, ObjectId, ObjectKind, Program, Start, StateId, StateKind};

use crate::diagram::{Diagram, EdgeKind, Shape};
use crate::labels::Model;
use crate::text::lines;

pub(crate) struct Builder<'a> {
    pub(crate) model: Model<'a>,
    pub(crate) diagram: Diagram,
    /// The node of each action that is drawn as one.
    pub(crate) actions: Vec<(pipeline_ir::ActionId, usize)>,
    parts: HashMap<ObjectId, usize>,
    states: HashMap<StateId, usize>,
}

impl Diagram {
    /// Parts with no behaviour in them are left out.
    pub fn of(model: Model<'_>, title: &str) -> Self {
        Self::build(model, title, false)
    }

    /// Also with the connections, and the parts that they join.
    pub fn with_connections(model: Model<'_>, title: &str) -> Self {
        Self::build(model, title, true)
    }

    fn build(model: Model<'_>, title: &str, has_connections: bool) -> Self {
        let (program, diagram) = (model.program, Self::default());
        let mut builder =
            Builder { model, diagram, actions: Vec::new(), parts: HashMap::default(), states: HashMap::default() };
        let performers = program.performers();
        let owner = |start: &Start| match start {
            Start::Machine(machine) => program.machines[*machine].owner,
            Start::Action(action) => performers[*action].unwrap_or(Program::ROOT),
        };
        let is_part = program.objects.get(Program::ROOT).is_some_and(|root| root.kind == ObjectKind::Part);
        if is_part || program.starts.len() != 1 {
            builder.parts.insert(Program::ROOT, builder.diagram.add(None, Shape::Part, title));
        }
        let mut starts = program.starts.clone();
        starts.sort_by_key(owner);
        for start in starts {
            let parent = (!builder.parts.is_empty()).then(|| builder.part(owner(&start)));
            match start {
                Start::Machine(machine) => builder.machine(parent, machine),
                Start::Action(action) => _ = builder.action(parent, action),
            }
        }
        builder.transitions();
        builder.flows();
        if has_connections && !builder.parts.is_empty() {
            builder.connections();
        }
        builder.diagram.nodes[0].name = lines([title]);
        builder.diagram
    }
}

impl Builder<'_> {
    fn part(&mut self, id: ObjectId) -> usize {
        if let Some(&known) = self.parts.get(&id) {
            return known;
        }
        let object = &self.model.program.objects[id];
        let (parent, name) = (self.part(object.owner.unwrap_or(Program::ROOT)), self.model.name(object.site));
        let class = object.class.map(|class| self.model.name(self.model.program.classes[class].site));
        let class = class.filter(|class| !class.is_empty() && *class != name).map(|class| format!(" : {class}"));
        let node = self.diagram.add(Some(parent), Shape::Part, &format!("{name}{}", class.unwrap_or_default()));
        self.parts.insert(id, node);
        node
    }

    fn connections(&mut self) {
        let (model, program, mut seen) = (self.model, self.model.program, HashSet::default());
        let ports: HashSet<_> = program.connections.iter().map(|it| (it.site, Some(it.from), Some(it.to))).collect();
        for connection in &program.connections {
            let ends = [connection.from, connection.to];
            let [around_from, around_to] = ends.map(|end| program.objects[end].owner);
            // Ports inside joined ports are joined too, but that was written once.
            if ports.contains(&(connection.site, around_from, around_to)) {
                continue;
            }
            let [from, to] = ends.map(|end| self.part(program.part_of(end)));
            let names: Vec<_> =
                ends.into_iter().filter(|&end| program.objects[end].is_port()).map(|end| model.port(end)).collect();
            let (kind, joint) = match connection.kind {
                ConnectionKind::Flow => (EdgeKind::Flow, " to "),
                ConnectionKind::Link => (EdgeKind::Link, " – "),
                ConnectionKind::Binding => (EdgeKind::Link, " = "),
            };
            let label = names.join(joint);
            if seen.insert((from, to, label.clone())) {
                self.diagram.connect(from, to, &[label]).kind = kind;
            }
        }
    }

    fn machine(&mut self, parent: Option<usize>, machine: MachineId) {
        let program = self.model.program;
        let root = program.machines[machine].root;
        let state = &program.states[root];
        let is_bare = self.model.name(state.site).is_empty() && [state.entry, state.during, state.exit] == [None; 3];
        match parent.filter(|_| is_bare && state.kind == StateKind::Parallel) {
            // The regions of a Gamma statechart stand directly in it.
            Some(part) => {
                self.states.insert(root, part);
                state.children.iter().for_each(|&child| self.state(Some(part), child));
            }
            None => self.state(parent, root),
        }
    }

    fn state(&mut self, parent: Option<usize>, id: StateId) {
        let (model, state) = (self.model, &self.model.program.states[id]);
        let is_region = state.parent.is_some_and(|parent| model.program.states[parent].kind == StateKind::Parallel);
        let shape = match state.kind {
            StateKind::Serial | StateKind::Parallel if is_region => Shape::Region,
            StateKind::Serial | StateKind::Parallel => Shape::State,
            StateKind::Done => Shape::Final,
            StateKind::Choice => Shape::Diamond,
            StateKind::Junction => Shape::Junction,
            StateKind::ShallowHistory => Shape::ShallowHistory,
            StateKind::DeepHistory => Shape::DeepHistory,
            StateKind::Fork => Shape::Fork,
            StateKind::Join => Shape::Join,
            StateKind::Terminate => Shape::Terminate,
        };
        let node = self.diagram.add(parent, shape, if shape == Shape::Final { "" } else { model.name(state.site) });
        let mut details = Vec::new();
        for (keyword, action) in [("entry", state.entry), ("do", state.during), ("exit", state.exit)] {
            let statements = action.map(|action| model.action(action)).unwrap_or_default();
            details.extend(statements.into_iter().map(|statement| format!("{keyword} / {statement}")));
        }
        (self.diagram.nodes[node].details, self.diagram.nodes[node].state) = (lines(details), Some(id));
        self.states.insert(id, node);
        state.children.iter().for_each(|&child| self.state(Some(node), child));
    }

    fn transitions(&mut self) {
        let mut initials = HashMap::default();
        let mut plain_starts = HashSet::default();
        for (id, transition) in self.model.program.transitions.iter() {
            let Some((&owner, &to)) = self.states.get(&transition.owner).zip(self.states.get(&transition.target))
            else {
                continue;
            };
            let label = self.model.transition(transition);
            let from = match transition.source {
                Some(source) => self.states[&source],
                // `first start;` and `entry; then` may both name the first state.
                None if label.is_empty() && !plain_starts.insert((owner, to)) => continue,
                None => *initials.entry(owner).or_insert_with(|| self.diagram.add(Some(owner), Shape::Initial, "")),
            };
            self.diagram.connect(from, to, &label).transition = Some(id);
        }
    }
}

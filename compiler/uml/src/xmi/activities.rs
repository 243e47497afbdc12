//! One activity: its nodes with their pins, and its edges.

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};

use super::Reader;
use super::element::Element;
use super::gather::{Members, is_pin, node_metaclass};
use super::values::written;
use crate::model::{Activity, Bounds, Edge, End, Fault, Guard, Handler, Kind, Node, Pin, Role, Slot, Value};

/// The analysis keeps a bit for each pair of nodes.
const MOST_NODES: usize = 20_000;

/// An activity while it is read.
pub(super) struct Draft<'a> {
    pub activity: Activity,
    pub ends: HashMap<Element<'a>, End>,
}

fn role(pin: Element, owner: &str) -> Option<Role> {
    Some(match pin.tag() {
        "object" | "target" => Role::Object,
        "value" | "exception" if is_pin(pin) => Role::Value,
        "insertAt" | "removeAt" => Role::Position,
        "returnInformation" if owner == "ReplyAction" => Role::Call,
        "returnInformation" => Role::Caller,
        "loopVariableInput" => Role::LoopInput,
        "loopVariable" => Role::Variable,
        "result" | "output" | "outputValue" | "structuredNodeOutput" => Role::Result,
        "argument" | "input" | "inputValue" | "structuredNodeInput" | "replyValue" | "first" | "second" => {
            Role::Argument
        }
        _ if pin.metaclass() == "OutputPin" => Role::Result,
        _ if pin.metaclass().ends_with("Pin") => Role::Argument,
        _ => return None,
    })
}

impl<'a> Reader<'a> {
    pub(super) fn read_activity(&mut self, members: &Members<'a>) {
        let home = members.home;
        self.unreadable.clear();
        let owner = home.parent().filter(|_| home.tag() == "ownedBehavior");
        let activity = Activity {
            id: self.locate(home),
            name: home.name().to_owned(),
            comments: self.comments(home),
            owner: owner.map(|owner| self.id(owner)).filter(|id| self.document.elements.classifiers.contains_key(id)),
            specification: self.target(home, "specification"),
            parameters: self.parameters(home),
            nodes: Vec::new(),
            edges: Vec::new(),
            sources: HashMap::new(),
            notes: Vec::new(),
            faults: Vec::new(),
        };
        let mut draft = Draft { activity, ends: HashMap::new() };
        if members.nodes.len() > MOST_NODES {
            self.refuse(&mut draft, home, &format!("it has more than {MOST_NODES} nodes"));
        } else {
            self.read_graph(&mut draft, members);
        }
        for literal in std::mem::take(&mut self.unreadable) {
            self.refuse(&mut draft, literal.parent().unwrap_or(literal), "its literal cannot be read");
        }
        for element in std::iter::once(home).chain(home.children_named("ownedParameter")) {
            if self.shares_id(element) {
                self.refuse(&mut draft, element, "another element has the same `xmi:id`");
            }
        }
        let activity = draft.activity;
        self.document.activities.push((activity.id.clone(), activity.name.clone()));
        self.document.elements.activities.insert(activity.id.clone(), Arc::new(activity));
    }

    fn read_graph(&mut self, draft: &mut Draft<'a>, members: &Members<'a>) {
        let (expansions, nodes): (Vec<_>, Vec<_>) =
            members.nodes.iter().partition(|node| node.metaclass() == "ExpansionNode");
        for &element in &nodes {
            self.declare_node(draft, element);
        }
        for (index, &element) in nodes.iter().enumerate() {
            self.declare_expansion_nodes(draft, index, element, &expansions);
        }
        for expansion in expansions {
            if !draft.ends.contains_key(&expansion) {
                self.refuse(draft, expansion, "it belongs to no expansion region");
            }
        }
        for (index, &element) in nodes.iter().enumerate() {
            draft.activity.nodes[index].kind = self.kind(draft, members.home, element);
            self.read_handlers(draft, index, element);
        }
        for (index, &element) in nodes.iter().enumerate() {
            let named = self.element(element, "inStructuredNode");
            let holders = named.into_iter().chain(element.ancestors()).filter_map(|each| draft.ends.get(&each));
            let holder = holders.map(|end| end.node).find(|&holder| draft.activity.nodes[holder].kind.is_structured());
            let nodes = &mut draft.activity.nodes;
            let holds_itself = std::iter::successors(holder, |&each| nodes[each].parent).any(|each| each == index);
            nodes[index].parent = holder.filter(|_| !holds_itself);
        }
        let inputs = self.decision_inputs(draft, &nodes);
        for &edge in &members.edges {
            self.read_edge(draft, edge, inputs.get(&edge).copied());
        }
        settle_by_edges(draft);
        for child in members.home.children().filter(|child| !child.is_reference()) {
            if child.tag() == "ownedParameter" && child.is("isStream") {
                self.refuse(draft, child, "a streaming parameter passes values while the activity runs");
            } else if child.tag() == "ownedParameterSet" {
                self.refuse(draft, child, "no rule translates alternative sets of parameters");
            } else if child.metaclass() == "InterruptibleActivityRegion" {
                self.refuse(draft, child, "no rule translates an interruptible region");
            }
        }
    }

    pub(super) fn refuse(&mut self, draft: &mut Draft<'a>, element: Element<'a>, reason: &str) {
        let construct =
            Some(node_metaclass(element)).filter(|metaclass| !metaclass.is_empty()).unwrap_or(element.tag());
        draft.activity.faults.push(Fault {
            element: self.locate(element),
            construct: construct.to_owned(),
            place: if element.name().is_empty() { construct } else { element.name() }.to_owned(),
            reason: reason.to_owned(),
        });
    }

    fn declare_node(&mut self, draft: &mut Draft<'a>, element: Element<'a>) {
        let index = draft.activity.nodes.len();
        let metaclass = node_metaclass(element);
        let mut pins = Vec::new();
        let mut children: Vec<_> = element.children().filter(|child| !child.is_reference()).collect();
        children.sort_by_key(|child| child.tag() == "second");
        for child in children {
            let Some(role) = role(child, metaclass) else { continue };
            if child.metaclass() == "ActionInputPin" && child.child("fromAction").is_some() {
                self.refuse(draft, child, "no rule translates a pin that holds an action");
            } else if child.is("isControl") {
                self.refuse(draft, child, "no rule translates a control pin");
            }
            for text in self.comments(child) {
                let action = if element.name().is_empty() { metaclass } else { element.name() };
                draft.activity.notes.push(format!("Pin `{}` of `{action}`: {text}", child.name()));
            }
            draft.ends.insert(child, End::pin(index, pins.len()));
            let value = child.child("value").filter(|_| child.metaclass() == "ValuePin").map(|value| self.value(value));
            pins.push(Pin { name: child.name().to_owned(), role, slot: self.slot(child), value });
        }
        draft.ends.insert(element, End::node(index));
        // The activity itself keeps the position of its id when it is drawn as a node.
        draft.activity.nodes.push(Node {
            id: self.locate(element),
            name: element.name().to_owned(),
            metaclass: metaclass.to_owned(),
            comments: self.comments(element),
            kind: Kind::Unsupported,
            parent: None,
            pins,
            handlers: Vec::new(),
        });
    }

    /// An expansion node becomes a pin of its region that takes or gives a whole collection.
    fn declare_expansion_nodes(
        &mut self,
        draft: &mut Draft<'a>,
        index: usize,
        region: Element<'a>,
        all: &[Element<'a>],
    ) {
        if region.metaclass() != "ExpansionRegion" {
            return;
        }
        let sides = [
            ("inputElement", "regionAsInput", Role::InputElement),
            ("outputElement", "regionAsOutput", Role::OutputElement),
        ];
        for (list, opposite, role) in sides {
            let mut listed: Vec<_> = self.elements(region, list).into_iter().flatten().collect();
            listed.extend(all.iter().filter(|&&node| self.element(node, opposite) == Some(region)));
            for node in listed {
                let pins = &mut draft.activity.nodes[index].pins;
                draft.ends.entry(node).or_insert_with(|| {
                    let slot = Slot { ty: self.target(node, "type"), ..Slot::untyped(Bounds::ANY) };
                    pins.push(Pin { name: node.name().to_owned(), role, slot, value: None });
                    End::pin(index, pins.len() - 1)
                });
            }
        }
    }

    fn read_handlers(&mut self, draft: &mut Draft<'a>, index: usize, element: Element<'a>) {
        for handler in element.children_named("handler") {
            let Some(body) = self.end(draft, handler, "handlerBody") else {
                self.refuse(draft, handler, "the handler has no body in this activity");
                continue;
            };
            let input = self.end(draft, handler, "exceptionInput").filter(|input| input.node == body.node);
            let (id, types) = (self.locate(handler), self.targets(handler, "exceptionType"));
            let input = input.and_then(|input| input.pin);
            draft.activity.nodes[index].handlers.push(Handler { id, types, body: body.node, input });
        }
    }

    pub(super) fn end(&mut self, draft: &Draft<'a>, element: Element<'a>, property: &str) -> Option<End> {
        draft.ends.get(&self.element(element, property)?).copied()
    }

    /// Gives each decision a pin for its decision input flow.
    fn decision_inputs(&mut self, draft: &mut Draft<'a>, nodes: &[Element<'a>]) -> HashMap<Element<'a>, End> {
        let mut inputs = HashMap::new();
        for (index, &element) in nodes.iter().enumerate() {
            if let Some(edge) = self.element(element, "decisionInputFlow") {
                let pins = &mut draft.activity.nodes[index].pins;
                inputs.insert(edge, End::pin(index, pins.len()));
                pins.push(Pin {
                    name: String::new(),
                    role: Role::Argument,
                    slot: Slot::untyped(Bounds::ONE),
                    value: None,
                });
            }
        }
        inputs
    }

    fn note_edge(&self, draft: &mut Draft<'a>, edge: Element<'a>, ends: [End; 2]) {
        // Papyrus numbers its edges: `ControlFlow12`.
        let stem = edge.name().trim().trim_end_matches(|each: char| each.is_ascii_digit());
        let is_named = !edge.name().trim().is_empty() && stem != edge.metaclass();
        let comments = self.comments(edge);
        if is_named || !comments.is_empty() {
            let name = if is_named { format!(" `{}`", edge.name().trim()) } else { String::new() };
            let [source, target] = ends.map(|end| draft.activity.nodes[end.node].label());
            let said = if comments.is_empty() { String::new() } else { format!(": {}", comments.join("\n")) };
            draft.activity.notes.push(format!("Edge{name} from `{source}` to `{target}`{said}"));
        }
    }

    fn read_edge(&mut self, draft: &mut Draft<'a>, edge: Element<'a>, decision_input: Option<End>) {
        let (Some(source), Some(target)) = (self.end(draft, edge, "source"), self.end(draft, edge, "target")) else {
            return self.refuse(draft, edge, "an end of the edge is missing or ambiguous, or lies in another activity");
        };
        // Papyrus writes 0 where no weight was given.
        let weight = edge.child("weight").map(written).or(edge.attribute("weight")).unwrap_or_default();
        if !matches!(weight, "" | "0" | "1" | "Unspecified") {
            self.refuse(draft, edge, &format!("its weight is {weight}, and a SysML flow has no count of tokens"));
        }
        for property in ["interrupts", "selection", "transformation"] {
            if !edge.references(property).is_empty() {
                self.refuse(draft, edge, &format!("no rule translates an edge's `{property}`"));
            }
        }
        self.note_edge(draft, edge, [source, target]);
        let from_decision = matches!(draft.activity.nodes[source.node].kind, Kind::Decision { .. });
        let guard = match self.guard(edge) {
            Guard::Value(Value::Boolean(true)) if !from_decision => Guard::None,
            Guard::Value(Value::String(text)) if !from_decision && matches!(text.trim(), "" | "true") => Guard::None,
            guard => guard,
        };
        let target = decision_input.unwrap_or(target);
        draft.activity.sources.entry(target).and_modify(|only| *only = None).or_insert(Some(source.node));
        draft.activity.edges.push(Edge { id: self.locate(edge), source, target, guard });
    }
}

/// What only the edges tell: which way a node of an `inout` parameter faces, and what Enterprise Architect means by a
/// fork or decision with several incoming edges.
fn settle_by_edges(draft: &mut Draft) {
    let Activity { nodes, edges, parameters, .. } = &mut draft.activity;
    let mut degrees = vec![(0, 0); nodes.len()];
    for edge in edges.iter() {
        degrees[edge.target.node].0 += usize::from(edge.target.pin.is_none());
        degrees[edge.source.node].1 += 1;
    }
    let guarded: foldhash::HashSet<_> =
        edges.iter().filter(|edge| edge.guard != Guard::None).map(|edge| edge.source.node).collect();
    for (index, (node, (incoming, outgoing))) in nodes.iter_mut().zip(degrees).enumerate() {
        match node.kind {
            Kind::Input(parameter) if incoming > 0 || !parameters[parameter].is_input() => {
                node.kind = Kind::Output(parameter)
            }
            Kind::Fork if incoming > 1 => node.kind = Kind::Join,
            Kind::Decision { .. } if outgoing == 1 && node.pins.is_empty() && !guarded.contains(&index) => {
                node.kind = Kind::Merge
            }
            _ => {}
        }
    }
}

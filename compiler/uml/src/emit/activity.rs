//! One activity as an action definition: its names, its parameters and its body.

use foldhash::HashSet;

use super::File;
use super::names::{Names, spelled};
use super::text::{Item, assign, chain, comment, declaration, documentation, line, paragraphs, room};
use crate::finding::{Finding, Gravity};
use crate::flow::Graph;
use crate::model::{Activity, Bounds, Direction, Kind, Node, Parameter, Role, Type, Value};

/// Where an exception goes: the feature that takes it, and the action that it ends.
#[derive(Clone)]
pub(super) struct Catch {
    pub feature: String,
    pub action: String,
}

pub(super) struct Writer<'a> {
    pub file: &'a File<'a>,
    pub activity: &'a Activity,
    pub graph: &'a Graph,
    /// The names of nodes and variables, which are distinct throughout the activity.
    names: Names,
    /// The names of pins and other locals, which may repeat.
    locals: HashSet<String>,
    /// The members of the callees. They would hide a name in the body of a call.
    foreign: HashSet<&'a str>,
    /// Unquoted.
    pub labels: Vec<String>,
    pub pins: Vec<Vec<String>>,
    /// What `self` is here.
    pub context: String,
    pub catch: Option<Catch>,
}

/// The definition, and the names that it declares.
pub(super) fn definition<'a>(file: &'a File<'a>, activity: &'a Activity) -> (Item, HashSet<String>) {
    let analyzed = &file.analysis.activities[&activity.id];
    let graph = &analyzed.graph;
    let callees = graph.nodes.iter().flat_map(|node| file.unit.callees(&node.kind));
    let with_inputs = callees.filter(|callee| file.takes_arguments(callee));
    let foreign = with_inputs.filter_map(|callee| file.members.get(&callee.id)).flatten().map(String::as_str).collect();
    let mut writer = Writer {
        file,
        activity,
        graph,
        names: Names::default(),
        locals: HashSet::default(),
        foreign,

        labels: Vec::new(),
        pins: Vec::new(),
        context: "this".to_owned(),
        catch: None,
    };
    writer.name_nodes();
    let members = writer.members();
    (declaration(format!("action def {}", file.behavior_name(activity)), members), writer.names.taken)
}

fn default_name(node: &Node) -> String {
    let word = match &node.kind {
        Kind::Fork | Kind::Initial => "split",
        Kind::Join => "sync",
        Kind::Merge => "gather",
        Kind::Decision { .. } => "choice",
        Kind::Final => "finish",
        Kind::Buffer => "buffer",
        Kind::Store => "store",
        Kind::Value(_) => "literal",
        _ => node.metaclass.strip_suffix("Action").filter(|stem| !stem.is_empty()).unwrap_or(&node.metaclass),
    };
    let mut letters = word.chars();
    letters.next().map(|first| first.to_ascii_lowercase()).into_iter().chain(letters).collect()
}

impl<'a> Writer<'a> {
    fn is_outer(&self, name: &str) -> bool {
        (self.file.kept.contains(name) && !self.is_unseen(name)) || self.file.package.borrow().taken.contains(name)
    }

    /// Whether it is the name of another activity's parameter, which no name here can be taken for.
    fn is_unseen(&self, name: &str) -> bool {
        let file = self.file;
        let passes = |caller: &Activity, callee: &Activity| {
            file.calls.contains(&(&caller.id, &callee.id)) && file.takes_arguments(callee)
        };
        file.parameter_owners.get(name).is_some_and(|other| {
            other.id != self.activity.id && !passes(self.activity, other) && !passes(other, self.activity)
        })
    }

    pub(super) fn declares(&self, name: &str) -> bool {
        self.names.taken.contains(name)
    }

    fn claim(&mut self, name: &str, fallback: &str, is_mentioned: bool) -> String {
        let mut names = std::mem::take(&mut self.names);
        let name = names.fresh(name, fallback, &|name| {
            self.is_outer(name) || self.locals.contains(name) || (is_mentioned && self.foreign.contains(name))
        });
        self.names = names;
        name
    }

    /// A new name for a variable.
    pub(super) fn fresh(&mut self, name: &str) -> String {
        spelled(&self.claim(name, "value", true))
    }

    /// A new name for an action that no expression mentions.
    pub(super) fn fresh_step(&mut self, name: &str) -> String {
        spelled(&self.claim(name, "next", false))
    }

    /// A name for use within one node, where it hides nothing.
    pub(super) fn local(&mut self, node: usize, name: &str) -> String {
        let is_taken = |name: &str| {
            self.is_outer(name)
                || self.names.taken.contains(name)
                || self.foreign.contains(name)
                || self.pins[node].contains(&spelled(name))
        };
        let name = Names::default().fresh(name, "value", &is_taken);
        self.locals.insert(name.clone());
        spelled(&name)
    }

    pub(super) fn name(&self, node: usize) -> String {
        spelled(&self.labels[node])
    }

    /// The name of the first pin with a role. The classifier has refused a node that lacks one that it needs.
    pub(super) fn pin(&self, node: usize, role: Role) -> String {
        self.graph.nodes[node].pin(role).map_or_else(|| "null".to_owned(), |pin| self.pins[node][pin].clone())
    }

    pub(super) fn pins_of(&self, node: usize, role: Role) -> Vec<String> {
        self.graph.nodes[node].pins_of(role).map(|pin| self.pins[node][pin].clone()).collect()
    }

    pub(super) fn refuse(&self, node: usize, reason: &str) {
        let node = &self.graph.nodes[node];
        let finding = Finding::new(
            self.file.unit,
            Gravity::Untranslated,
            &self.activity.id,
            &node.id,
            &node.metaclass,
            node.label(),
            reason.to_owned(),
        );
        self.file.findings.borrow_mut().push(finding);
    }

    fn name_nodes(&mut self) {
        let graph = self.graph;
        self.labels = vec![String::new(); graph.nodes.len()];
        // Named nodes choose first. Those that may never be written get a name only when they are.
        for named in [true, false] {
            for (index, node) in graph.nodes.iter().enumerate().filter(|(_, node)| node.name.trim().is_empty() != named)
            {
                if node.kind.is_action()
                    || node.kind.holds_tokens()
                    || matches!(node.kind, Kind::Join | Kind::Decision { .. })
                {
                    self.labels[index] =
                        self.claim(&node.name, &default_name(node), node.pins.iter().any(|pin| pin.role.is_output()));
                }
            }
        }
        self.pins = graph.nodes.iter().map(|node| vec![String::new(); node.pins.len()]).collect();
        // The pins of structured nodes are in sight of all that those hold, so they come first.
        let (holders, others): (Vec<usize>, Vec<usize>) =
            (0..graph.nodes.len()).partition(|&node| graph.kind(node).is_structured());
        for node in holders.into_iter().chain(others) {
            let parameters = self.direct_callee(node).map(|callee| self.parameters_by_pin(node, callee));
            for pin in 0..graph.nodes[node].pins.len() {
                let name = self.pin_name(node, pin);
                self.pins[node][pin] = match parameters.as_ref().and_then(|parameters| parameters[pin]) {
                    Some(parameter) => self.file.name(&parameter.id),
                    None if graph.kind(node).is_structured() => self.fresh(&name),
                    None => self.local(node, &name),
                };
            }
        }
    }

    /// Gives a control node its name.
    pub(super) fn label(&mut self, node: usize) -> String {
        if self.labels[node].is_empty() {
            self.labels[node] = self.claim(&self.graph.nodes[node].name, &default_name(&self.graph.nodes[node]), false);
        }
        self.name(node)
    }

    fn pin_name(&self, node: usize, pin: usize) -> String {
        let action = &self.graph.nodes[node];
        let role = action.pins[pin].role;
        let formal = if let Kind::Call(id) = &action.kind { self.file.unit.function(id) } else { None };
        let formal = formal
            .zip(action.pins_of(Role::Argument).position(|each| each == pin))
            .and_then(|(function, at)| function.parameters.get(at));
        // Tools put the action's name before that of its pin, and a feature chain does that already.
        let own = action.pins[pin].name.as_str();
        let own = own.rsplit_once('.').filter(|_| !action.kind.is_structured()).map_or(own, |(_, last)| last);
        let word = match role {
            _ if !own.trim().is_empty() && own != "target" => own,
            Role::Argument => formal.copied().unwrap_or("argument"),
            Role::Object => "object",
            Role::Value | Role::Entering | Role::Variable => "value",
            Role::Position => "position",
            Role::Call | Role::Caller => "returnTo",
            Role::LoopInput => "initial",
            Role::InputElement => "elements",
            Role::OutputElement => "results",
            Role::Result | Role::Leaving | Role::Next | Role::Again => "result",
        };
        word.to_owned()
    }

    /// `attribute name : Type[..] := value;`
    pub(super) fn variable(&self, name: &str, ty: Option<&Type>, bounds: Bounds, value: &str) -> Item {
        line(format!("{} {name}{}{} := {value};", self.file.keyword(ty), self.file.typed(ty), room(bounds)))
    }

    fn members(&mut self) -> Vec<Item> {
        let (file, activity) = (self.file, self.activity);
        let analyzed = &file.analysis.activities[&activity.id];
        let mut head = documentation(&activity.comments);
        let (mut features, mut prologue) = (Vec::new(), Vec::new());
        let mut slots: Vec<super::scope::Slot> = Vec::new();
        let mut declared = Vec::new();
        let raised = file.raised.get(&activity.id).map(|name| spelled(name));
        for (index, parameter) in activity.parameters.iter().enumerate() {
            let (name, ty) = (file.name(&parameter.id), file.unit.type_of(&parameter.slot));
            let given = file.analysis.widths.parameter(parameter);
            let found = if raised.is_some() { analyzed.outputs[index].or_none() } else { analyzed.outputs[index] };
            let bounds = if parameter.is_output() { given.or(found) } else { given };
            let mut input = name.clone();
            if parameter.direction == Direction::InOut {
                if self.graph.nodes.iter().any(|node| node.kind == Kind::Input(index) && node.parent.is_none()) {
                    input = self.fresh(&format!("{}_in", file.names[&parameter.id]));
                    features.push(self.variable(&input, ty.as_ref(), given, &name));
                }
                prologue.extend((bounds != Bounds::ONE).then(|| assign(&name, "()")));
            }
            let is_ordered = parameter.slot.is_ordered || activity.id != file.unit.entry || parameter.is_input();
            let multiplicity = if bounds.is_many() && !is_ordered { "[0..*] nonunique" } else { room(bounds) };
            let (direction, initial) = match parameter.direction {
                Direction::In => ("in", ""),
                Direction::InOut => ("inout", ""),
                Direction::Out => ("out", if bounds == Bounds::ONE { "" } else { " := ()" }),
            };
            let mut text = format!("{direction} {name}{}{multiplicity}{initial}", file.typed(ty.as_ref()));
            let mut comments = parameter.comments.clone();
            match file.unit.default_of(parameter) {
                Some(words @ Value::Opaque(_)) => comments.push(format!("Default in UML: {}", words.words())),
                Some(value) => text = format!("{text} default {}", file.literal(&value)),
                None => {}
            }
            declared.push(declaration(text, documentation(&comments)));
            slots.push(super::scope::Slot { input, output: name, is_many: bounds.is_many() });
        }
        if let Some(context) = file.contexts.get(&activity.id) {
            self.context = spelled(context);
            let owner = activity.owner.as_ref().and_then(|owner| file.unit.type_named(owner));
            head.push(line(format!("in {}{};", self.context, file.typed(owner.as_ref()))));
        } else if activity.id != file.unit.entry
            && file.holder(activity).is_none()
            && activity.nodes.iter().any(|node| node.kind == Kind::ReadSelf)
        {
            self.context = self.fresh("me");
            features.push(line(format!("ref {} = self;", self.context)));
        }
        head.extend(file.parameter_order(activity).into_iter().map(|index| declared[index].clone()));
        head.extend(raised.iter().map(|raised| line(format!("out {raised}[0..1] := ();"))));
        if file.is_action(&activity.id) {
            features.extend(
                file.unit.attributes(&activity.id).into_iter().map(|attribute| file.attribute(attribute, false)),
            );
        }
        // `terminate` names a usage.
        let is_wrapped = raised.is_some() || !analyzed.plan.cutting.is_empty() || !prologue.is_empty();
        let main = if is_wrapped { self.fresh_step("main") } else { String::new() };
        self.catch = raised.map(|feature| Catch { feature, action: main.clone() });
        let mut body = self.scope(&analyzed.plan, &main, slots);
        if is_wrapped {
            body = chain(
                [vec![line("first start;")], prologue, vec![declaration(format!("action {main}"), body)]].concat(),
            );
        }
        let notes = activity.notes.iter().map(|text| comment("", text)).collect();
        paragraphs([head, notes, features, body])
    }
}

impl File<'_> {
    fn takes_arguments(&self, callee: &Activity) -> bool {
        callee.parameters.iter().any(Parameter::is_input) || self.contexts.contains_key(&callee.id)
    }

    /// A call gives its arguments by position, so the inputs of a callee come first.
    pub(super) fn parameter_order(&self, activity: &Activity) -> Vec<usize> {
        let mut order: Vec<usize> = (0..activity.parameters.len()).collect();
        order.sort_by_key(|&index| activity.id != self.unit.entry && !activity.parameters[index].is_input());
        order
    }
}

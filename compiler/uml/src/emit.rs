//! Writes one unit as one self-contained SysML file.

mod actions;
mod activity;
mod calls;
mod definitions;
mod features;
mod links;
mod names;
mod outline;
mod queues;
mod scope;
mod steps;
mod structured;
mod text;

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use pipeline_syntax::string_literal;

use self::names::{Names, spelled};
pub use self::outline::{Class, Feature, Landmark, Outline, Port, Sort};
use self::text::{Item, comment, declaration, line, paragraphs};
use crate::finding::{Finding, Gravity};
use crate::flow::{Analysis, analyze};
use crate::model::{Activity, Classifier, ClassifierKind, Id, Kind, Node, Primitive, Text, Type, Value};
use crate::{Rules, Unit};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Emission {
    /// `None` if a finding stops it.
    pub text: Option<String>,
    /// The qualified name of the activity in the text.
    pub entry: String,
    pub findings: Vec<Finding>,
    pub outline: Outline,
}

impl Emission {
    /// The classifier's verdict. An activity that only the emitter refuses is still `expressible`.
    pub fn class(&self) -> &'static str {
        let is_inexpressible =
            self.findings.iter().any(|each| matches!(each.gravity, Gravity::Refused | Gravity::Opaque));
        if is_inexpressible { "not-expressible" } else { "expressible" }
    }

    /// Why it cannot be run. Empty if it can.
    pub fn reasons(&self) -> Vec<String> {
        self.findings.iter().filter(|each| each.gravity < Gravity::Inexact).map(Finding::summary).collect()
    }
}

/// `findings` are those of [`crate::classify`].
pub fn emit(unit: &Unit, rules: Rules, findings: &[Finding]) -> Emission {
    let refused = |findings| Emission { findings, ..Emission::default() };
    if findings.iter().any(Finding::stops_emission) {
        return refused(findings.to_vec());
    }
    let analysis = analyze(unit, rules);
    let mut findings = [findings, &analysis.findings].concat();
    if findings.iter().any(Finding::stops_emission) {
        return refused(findings);
    }
    let mut file = File::new(&analysis);
    let mut behaviors = BTreeMap::new();
    for activity in &analysis.order {
        let (definition, members) = activity::definition(&file, activity);
        behaviors.insert(&activity.id, definition);
        file.members.insert(activity.id.clone(), members);
    }
    findings.append(&mut file.findings.borrow_mut());
    if findings.iter().any(Finding::stops_emission) {
        return refused(findings);
    }
    let mut groups = file.definitions(&mut behaviors);
    groups.extend(
        analysis.order.iter().filter_map(|activity| behaviors.remove(&activity.id)).map(|definition| vec![definition]),
    );
    let imports = file.imports.borrow().iter().map(|package| line(format!("private import {package}::*;"))).collect();
    let entry = &unit.elements.activities[&unit.entry];
    let package = spelled(&Names::default().fresh(&entry.name, "Activity", &|_| false));
    let (mut text, mut origins) = (String::new(), Vec::new());
    declaration(format!("package {package}"), paragraphs([imports].into_iter().chain(groups))).print(
        0,
        &mut text,
        &mut origins,
    );
    let holder = file.holder(entry).map(|class| format!("{}::", file.name(class))).unwrap_or_default();
    let entry = format!("{package}::{holder}{}", file.behavior_name(entry));
    Emission { text: Some(text), entry, findings, outline: file.outline(origins) }
}

/// What the definitions of one file share.
struct File<'a> {
    unit: &'a Unit,
    analysis: &'a Analysis<'a>,
    /// Of each classifier, activity, property and parameter, unquoted.
    names: BTreeMap<Id, String>,
    /// The names of the package's own members.
    package: RefCell<Names>,
    /// The names of parameters and features, which stay even where they hide a name of the library.
    kept: HashSet<String>,
    /// The activity of each parameter whose name no feature has.
    parameter_owners: HashMap<String, &'a Activity>,
    /// Each caller with each of its callees.
    calls: HashSet<(&'a Id, &'a Id)>,
    /// Of all nodes and pins.
    node_names: OnceCell<HashSet<String>>,
    /// For each association end, the feature in which an object lists its links to that end.
    link_lists: BTreeMap<Id, String>,
    /// The activities that an exception may leave, and those that are told their object, each with that parameter.
    raised: BTreeMap<Id, String>,
    contexts: BTreeMap<Id, String>,
    /// The direct members of each action definition that is written so far.
    members: BTreeMap<Id, HashSet<String>>,
    imports: RefCell<BTreeSet<&'static str>>,
    /// The definitions that an encoding needs, each made when it is first used, and their names by key.
    helpers: RefCell<Vec<Item>>,
    helper_names: RefCell<HashMap<String, String>>,
    findings: RefCell<Vec<Finding>>,
}

impl<'a> File<'a> {
    fn new(analysis: &'a Analysis<'a>) -> Self {
        let mut file = Self {
            unit: analysis.unit,
            analysis,
            names: BTreeMap::new(),
            package: RefCell::default(),
            kept: HashSet::default(),
            parameter_owners: HashMap::default(),
            calls: analysis
                .order
                .iter()
                .flat_map(|caller| {
                    caller
                        .nodes
                        .iter()
                        .flat_map(|node| analysis.unit.callees(&node.kind))
                        .map(|callee| (&caller.id, &callee.id))
                })
                .collect(),
            node_names: OnceCell::new(),
            link_lists: BTreeMap::new(),
            raised: BTreeMap::new(),
            contexts: BTreeMap::new(),
            members: BTreeMap::new(),
            imports: RefCell::default(),
            helpers: RefCell::default(),
            helper_names: RefCell::default(),
            findings: RefCell::default(),
        };
        file.name_features();
        file.name_parameters();
        let unit = file.unit;
        let activities = analysis.order.iter().rev().map(|activity| (&activity.id, &activity.name));
        let classifiers = file.classifiers().into_iter().map(|classifier| (&classifier.id, &classifier.name));
        for (id, name) in activities.chain(classifiers) {
            if !file.names.contains_key(id) {
                let is_mentioned = *id != unit.entry
                    || unit.elements.classifiers.contains_key(id)
                    || unit.nodes().any(|node| node.kind == Kind::Call(id.clone()));
                let fallback = if unit.elements.activities.contains_key(id) { "Activity" } else { "Unnamed" };
                let name =
                    file.package.borrow_mut().fresh(name, fallback, &|name| is_mentioned && file.kept.contains(name));
                file.names.insert(id.clone(), name);
            }
        }
        file
    }

    /// Generals first, and otherwise by name.
    fn classifiers(&self) -> Vec<&'a Classifier> {
        let all = self.unit.elements.classifiers.values().map(AsRef::as_ref);
        let mut all: Vec<&Classifier> = all.filter(|each| !matches!(each.kind, ClassifierKind::Primitive(_))).collect();
        let rank = |kind| {
            [ClassifierKind::Enumeration, ClassifierKind::DataType, ClassifierKind::Signal]
                .iter()
                .position(|&each| each == kind)
        };
        all.sort_by_cached_key(|each| {
            (
                rank(each.kind).unwrap_or(3),
                each.kind == ClassifierKind::Association,
                self.unit.lineage(&each.id).len(),
                each.name.clone(),
            )
        });
        all
    }

    /// A feature's name differs from all that any of its classes inherits.
    fn name_features(&mut self) {
        let unit = self.unit;
        let classifiers = self.classifiers();
        let mut namespaces: BTreeMap<&Id, Names> = BTreeMap::new();
        let mut heirs: BTreeMap<&Id, Vec<&Id>> = BTreeMap::new();
        for classifier in &classifiers {
            unit.lineage(&classifier.id)
                .into_iter()
                .for_each(|general| heirs.entry(&general.id).or_default().push(&classifier.id));
        }
        let mut claim = |class: &Id, name: &str| {
            let heirs = &heirs[class];
            let is_taken = |name: &str| {
                heirs.iter().any(|heir| namespaces.get(heir).is_some_and(|names| names.taken.contains(name)))
            };
            let name = Names::default().keep(name, "unnamed", &is_taken);
            heirs.iter().for_each(|heir| _ = namespaces.entry(heir).or_default().taken.insert(name.clone()));
            name
        };
        for classifier in &classifiers {
            if classifier.kind != ClassifierKind::Association {
                self.names.extend(
                    unit.own_attributes(classifier).map(|each| (each.id.clone(), claim(&classifier.id, &each.name))),
                );
                continue;
            }
            for (index, end) in unit.ends(&classifier.id).into_iter().flatten().enumerate() {
                let name = claim(
                    &classifier.id,
                    &if end.name.is_empty() { format!("end{}", index + 1) } else { end.name.clone() },
                );
                if let Some(class) =
                    unit.opposite(end).and_then(|near| near.slot.ty.as_ref()).filter(|class| heirs.contains_key(class))
                {
                    self.link_lists.insert(end.id.clone(), claim(class, &format!("{name}_links")));
                }
                self.names.insert(end.id.clone(), name);
            }
        }
        self.kept.extend(self.names.values().chain(self.link_lists.values()).cloned());
    }

    /// The entry's parameters keep their names. Another activity's is prefixed if a second activity has that name.
    fn name_parameters(&mut self) {
        let unit = self.unit;
        let mut uses: BTreeMap<&str, usize> = BTreeMap::new();
        for activity in &self.analysis.order {
            let names: BTreeSet<&str> = activity.parameters.iter().map(|parameter| parameter.name.as_str()).collect();
            names.into_iter().for_each(|name| *uses.entry(name).or_default() += 1);
        }
        let mut given = Names::default();
        let mut order = self.analysis.order.clone();
        order.sort_by_key(|activity| activity.id != unit.entry);
        for activity in order {
            let is_entry = activity.id == unit.entry;
            let own: Vec<&String> =
                unit.attributes(&activity.id).into_iter().map(|attribute| &self.names[&attribute.id]).collect();
            let mut claim = |name: &str, is_shared: bool| {
                let name = if name.is_empty() { "result" } else { name };
                let is_shared = !is_entry && (is_shared || given.taken.contains(name) || self.kept.contains(name));
                let name = if is_shared { format!("{}_{name}", activity.name) } else { name.to_owned() };
                given.keep(&name, "result", &|name| {
                    if is_entry { own.iter().any(|each| *each == name) } else { self.kept.contains(name) }
                })
            };
            let names: Vec<_> = activity
                .parameters
                .iter()
                .map(|each| (each.id.clone(), claim(&each.name, uses[each.name.as_str()] > 1)))
                .collect();
            let raises = unit.raises
                && unit.called_from(activity).iter().flat_map(|each| &each.nodes).any(|node| node.kind == Kind::Raise);
            self.raised.extend(raises.then(|| (activity.id.clone(), claim("raised", false))));
            let context = self.needs_context(activity).then(|| (activity.id.clone(), claim("self_", false)));
            self.contexts.extend(context);
            // A parameter of the entry may have the name of a feature.
            self.parameter_owners.extend(
                names.iter().filter(|(_, name)| !self.kept.contains(name)).map(|(_, name)| (name.clone(), activity)),
            );
            self.names.extend(names);
        }
        self.kept.extend(given.taken);
    }

    /// A method is told its target. So is any other behaviour of a class, if it asks.
    fn needs_context(&self, activity: &Activity) -> bool {
        let is_method = self.unit.elements.operations.values().any(|each| each.method.as_ref() == Some(&activity.id));
        let asks = || {
            let mut found = vec![activity];
            let mut next = 0;
            while let Some(caller) = found.get(next).copied() {
                let calls = caller.nodes.iter().filter(|node| !matches!(node.kind, Kind::CallOperation(_)));
                for callee in calls.flat_map(|node| self.unit.callees(&node.kind)) {
                    if callee.owner.is_some() && found.iter().all(|known| known.id != callee.id) {
                        found.push(callee);
                    }
                }
                next += 1;
            }
            found.iter().flat_map(|each| &each.nodes).any(|node| node.kind == Kind::ReadSelf)
        };
        self.holder(activity).is_none() && (is_method || (activity.owner.is_some() && asks()))
    }

    /// The class in whose definition an activity is written, as the behaviour of its objects.
    fn holder<'b>(&self, activity: &'b Activity) -> Option<&'b Id> {
        if self.unit.is_instantiated(&activity.id) {
            return Some(&activity.id);
        }
        let owner = activity.owner.as_ref().filter(|owner| !self.is_action(owner))?;
        let is_started = self.unit.elements.classifiers[owner].classifier_behavior.as_ref() == Some(&activity.id);
        (is_started || self.analysis.rules < Rules::All).then_some(owner)
    }

    /// Whether a classifier is written as an action definition.
    fn is_action(&self, id: &Id) -> bool {
        self.unit.elements.activities.contains_key(id) && !self.unit.is_instantiated(id)
    }

    fn name(&self, id: &Id) -> String {
        spelled(&self.names[id])
    }

    fn behavior_name(&self, activity: &Activity) -> String {
        if self.unit.is_instantiated(&activity.id) { spelled("behavior") } else { self.name(&activity.id) }
    }

    /// A name from the library, in full if a parameter or feature hides it.
    fn library(&self, package: &'static str, name: &str) -> String {
        if self.kept.contains(name) {
            return format!("{package}::{name}");
        }
        self.imports.borrow_mut().insert(package);
        name.to_owned()
    }

    /// A call of one of the sequence functions.
    fn apply(&self, function: &str, arguments: &[&str]) -> String {
        format!("{}({})", self.library("SequenceFunctions", function), arguments.join(", "))
    }

    /// `values->function { in parameter; body }`
    fn each(&self, values: &str, function: &str, parameter: &str, body: &str) -> String {
        format!("{values}->{} {{ in {parameter}; {body} }}", self.library("ControlFunctions", function))
    }

    fn type_name(&self, ty: &Type) -> String {
        let scalar = match ty {
            Type::Classifier(id) => return self.name(id),
            Type::Primitive(Primitive::Boolean) => "Boolean",
            Type::Primitive(Primitive::Integer) => "Integer",
            Type::Primitive(Primitive::Real) => "Real",
            Type::Primitive(Primitive::String) => "String",
            Type::Primitive(Primitive::UnlimitedNatural) if self.analysis.rules == Rules::Core => "Integer",
            Type::Primitive(Primitive::UnlimitedNatural) => "Natural",
        };
        self.library("ScalarValues", scalar)
    }

    /// ` : Type`, or nothing.
    fn typed(&self, ty: Option<&Type>) -> String {
        ty.map(|ty| format!(" : {}", self.type_name(ty))).unwrap_or_default()
    }

    /// The keyword of a feature that refers to values of a type.
    fn keyword(&self, ty: Option<&Type>) -> &'static str {
        let Some(Type::Classifier(id)) = ty else { return if ty.is_some() { "attribute" } else { "ref" } };
        match self.unit.elements.classifiers[id].kind {
            _ if self.is_action(id) => "ref",
            ClassifierKind::Class | ClassifierKind::Activity => "ref part",
            ClassifierKind::Association => "ref item",
            _ => "attribute",
        }
    }

    fn literal(&self, value: &Value) -> String {
        match value {
            Value::Null | Value::Opaque(_) => "null".to_owned(),
            Value::Boolean(truth) => truth.to_string(),
            Value::Integer(number) => number.to_string(),
            Value::Real(number) => number.clone(),
            Value::String(text) => string_literal(text),
            Value::Unlimited(Some(number)) => number.to_string(),
            Value::Unlimited(None) => self.unlimited().to_owned(),
            Value::Instance(id) => {
                let instance = &self.unit.elements.instances[id];
                let Some(classifier) = instance.classifier.as_ref().map(|id| &self.unit.elements.classifiers[id])
                else {
                    return "null".to_owned();
                };
                if classifier.kind == ClassifierKind::Enumeration {
                    let position = classifier.literals.iter().position(|name| *name == instance.name);
                    let name = position.map(|position| definitions::literal_names(classifier).swap_remove(position));
                    return format!("{}::{}", self.name(&classifier.id), spelled(&name.unwrap_or_default()));
                }
                let slots = instance.slots.iter().filter(|(feature, _)| self.names.contains_key(feature));
                let values = |values: &[Value]| {
                    text::sequence(&values.iter().map(|value| self.literal(value)).collect::<Vec<_>>())
                };
                self.construct(
                    &self.name(&classifier.id),
                    slots.map(|(feature, given)| (self.name(feature), values(given))),
                )
            }
        }
    }

    /// Under the core rules `*` is only ever a position, and no position is negative.
    fn unlimited(&self) -> &'static str {
        if self.analysis.rules == Rules::Core { "-1" } else { "*" }
    }

    fn construct(&self, ty: &str, features: impl IntoIterator<Item = (String, String)>) -> String {
        let arguments: Vec<String> =
            features.into_iter().map(|(feature, value)| format!("{feature} = {value}")).collect();
        format!("new {ty}({})", arguments.join(", "))
    }

    /// The name of the helper definition that `key` stands for.
    fn helper(&self, key: String, name: &str, is_taken: &dyn Fn(&str) -> bool, make: &dyn Fn(&str) -> Item) -> String {
        if let Some(name) = self.helper_names.borrow().get(&key) {
            return name.clone();
        }
        let of_node = |node: &'a Node| node.pins.iter().map(|pin| &pin.name).chain([&node.name]).cloned();
        let node_names = self.node_names.get_or_init(|| self.unit.nodes().flat_map(of_node).collect());
        let is_taken = |name: &str| is_taken(name) || self.kept.contains(name) || node_names.contains(name);
        let name = spelled(&self.package.borrow_mut().fresh(name, "Condition", &is_taken));
        let item = make(&name);
        self.helpers.borrow_mut().push(item);
        self.helper_names.borrow_mut().insert(key, name.clone());
        name
    }
}

/// The text of something opaque, or its name if it has none.
fn representations(text: &Text, name: &str) -> Vec<Item> {
    let untold = [(String::new(), if text.name.is_empty() { name } else { &text.name }.to_owned())];
    let bodies = if text.bodies.is_empty() { &untold[..] } else { &text.bodies };
    let language =
        |language: &str| format!("language {} ", string_literal(if language.is_empty() { "text" } else { language }));
    bodies.iter().map(|(name, body)| comment(&language(name), body)).collect()
}

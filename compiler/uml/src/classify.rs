//! Which constructs of a unit a rule set cannot translate, before any text is written.

use foldhash::HashMap;

use crate::finding::{Finding, Gravity};
use crate::model::{
    Access, Activity, Behavior, ClassifierKind, Id, Kind, LinkAccess, Node, Parameter, Primitive, Role, Slot, Type,
    Value,
};
use crate::{Rules, Unit};

pub fn classify(unit: &Unit, rules: Rules) -> Vec<Finding> {
    let mut findings = Vec::new();
    for activity in unit.elements.activities.values() {
        let mut report = |gravity, element: &Id, construct: &str, place: &str, reason: String| {
            findings.push(Finding::new(unit, gravity, &activity.id, element, construct, place, reason));
        };
        for fault in &activity.faults {
            report(Gravity::Refused, &fault.element, &fault.construct, &fault.place, fault.reason.clone());
        }
        let needs = |least: Rules, reason: &str| {
            (rules < least).then(|| format!("{reason}; `--rules {}` translates it", least.word()))
        };
        if let Some(reason) = activity.specification.as_ref().and(needs(Rules::All, "SysML has no operations")) {
            report(Gravity::Refused, &activity.id, "method of an operation", &activity.name, reason);
        }
        for parameter in activity.parameters.iter().filter(|parameter| is_unlimited(unit, &parameter.slot)) {
            if let Some(reason) = needs(Rules::Native, UNLIMITED) {
                report(Gravity::Refused, &parameter.id, "Parameter", &parameter.name, reason);
            }
        }
        for parameter in &activity.parameters {
            if let Some((gravity, reason)) = default_fault(unit, parameter) {
                report(gravity, &parameter.id, "Parameter", &parameter.name, reason);
            }
        }
        for node in &activity.nodes {
            let mut refuse = |gravity, reason| report(gravity, &node.id, &node.metaclass, node.label(), reason);
            if let Some(reason) = least_rules(unit, node).and_then(|(least, reason)| needs(least, reason)) {
                refuse(Gravity::Refused, reason);
            } else if let Some(reason) =
                least_emitter(unit, activity, node).and_then(|(least, reason)| needs(least, reason))
            {
                refuse(Gravity::Untranslated, reason);
            } else if unit.missing.is_empty() {
                malformed(unit, activity, node).into_iter().for_each(|reason| refuse(Gravity::Untranslated, reason));
            }
            for handler in &node.handlers {
                if let Some(reason) = needs(Rules::All, EXCEPTIONS) {
                    report(Gravity::Refused, &handler.id, "ExceptionHandler", node.label(), reason);
                }
            }
        }
    }
    if !unit.missing.is_empty() {
        let referrers = referrers(unit);
        findings.extend(
            unit.missing.iter().map(|(referrer, missing)| unresolved(unit, referrer, referrers.get(referrer), missing)),
        );
    }
    findings
}

const UNLIMITED: &str = "`ScalarValues` has no UnlimitedNatural";
const EXCEPTIONS: &str = "SysML has no exceptions";
const LINKS: &str = "SysML actions neither make nor read links";

/// The activity, the construct and the name of an element that may refer to another.
type Referrer<'a> = (&'a Id, &'a str, &'a str);

fn referrers(unit: &Unit) -> HashMap<&Id, Referrer<'_>> {
    let (elements, mut referrers) = (&unit.elements, HashMap::default());
    let mut note = |activity, (id, construct, name)| _ = referrers.entry(id).or_insert((activity, construct, name));
    for activity in elements.activities.values() {
        let nodes = activity.nodes.iter().map(|node| (&node.id, node.metaclass.as_str(), node.name.as_str()));
        let parameters = activity.parameters.iter().map(|each| (&each.id, "Parameter", each.name.as_str()));
        let edges = activity.edges.iter().map(|edge| (&edge.id, "guard", ""));
        nodes.chain(parameters).chain(edges).for_each(|each| note(&activity.id, each));
    }
    let properties = elements.properties.iter().map(|(id, each)| (id, "Property", each.name.as_str()));
    let classifiers = elements.classifiers.iter().map(|(id, each)| (id, "Classifier", each.name.as_str()));
    properties.chain(classifiers).for_each(|each| note(&unit.entry, each));
    referrers
}

fn unresolved(unit: &Unit, referrer: &Id, described: Option<&Referrer<'_>>, missing: &Id) -> Finding {
    let (activity, construct, name) = described.copied().unwrap_or((&unit.entry, "Parameter", ""));
    let problem = if missing.is_ambiguous() { "is the id of several elements" } else { "cannot be found" };
    let reason = format!("it refers to `{}` in `{}`, which {problem}", missing.local().trim_end(), missing.file());
    let place = if name.is_empty() { construct } else { name };
    Finding::new(unit, Gravity::Refused, activity, referrer, construct, place, reason)
}

/// What keeps the default of a parameter from being carried over.
fn default_fault(unit: &Unit, parameter: &Parameter) -> Option<(Gravity, String)> {
    let value = unit.default_of(parameter)?;
    let misfit = || {
        let misfit = unit.misfit(&unit.type_of_value(&value)?, &unit.type_of(&parameter.slot)?)?;
        Some(format!("its default is {misfit}"))
    };
    match value {
        _ if parameter.is_output() => Some((Gravity::Refused, "no rule translates the default of an output".into())),
        Value::Opaque(_) => Some((Gravity::Opaque, "its default is text, which fUML gives no meaning".into())),
        _ => misfit().or(unspellable(unit, &value, 0)).map(|reason| (Gravity::Untranslated, reason)),
    }
}

fn is_unlimited(unit: &Unit, slot: &Slot) -> bool {
    unit.type_of(slot) == Some(Type::Primitive(Primitive::UnlimitedNatural))
}

/// The first rule set with a rule for a node, if `core` has none, and why the ones before it have none.
fn least_rules(unit: &Unit, node: &Node) -> Option<(Rules, &'static str)> {
    let on_association = |id| unit.elements.properties.get(id).is_some_and(|property| property.association.is_some());
    let function = if let Kind::Call(id) = &node.kind { unit.function(id) } else { None };
    Some(match &node.kind {
        Kind::ReadExtent(_) => (Rules::Native, "the core rules know no extent of a classifier"),
        Kind::IsClassified { .. } => (Rules::Native, "the core rules test no object's type"),
        Kind::TestIdentity => (Rules::Native, "the core rules test no identity"),
        Kind::Unmarshall(_) => (Rules::Native, "the core rules read one feature at a time"),
        Kind::Destroy { links: false, owned: false } => (Rules::Native, "the core rules end no object's life"),
        Kind::Destroy { .. } => (Rules::All, "SysML's `destroy` ends neither links nor owned objects"),
        Kind::Feature(id, _) if on_association(id) => (Rules::All, LINKS),
        Kind::Link(..) | Kind::ClearAssociation(_) => (Rules::All, LINKS),
        Kind::CallOperation(_) | Kind::AcceptCall(_) | Kind::Reply(_) => (Rules::All, "SysML has no operations"),
        Kind::Buffer | Kind::Store => (Rules::All, "no SysML node holds tokens"),
        Kind::Raise => (Rules::All, EXCEPTIONS),
        Kind::Conditional(_) | Kind::Loop(_) | Kind::Expansion { .. } => (Rules::All, "it needs an encoding"),
        _ if function.is_some_and(|function| function.writes_line()) => (Rules::All, "SysML has no `WriteLine`"),
        _ if function.is_some_and(|function| function.takes_unlimited()) => (Rules::Native, UNLIMITED),
        // A literal may be a position.
        Kind::Value(_) => return None,
        _ if node.pins.iter().any(|pin| pin.role != Role::Position && is_unlimited(unit, &pin.slot)) => {
            (Rules::Native, UNLIMITED)
        }
        _ => return None,
    })
}

/// The same for nodes that the core classifier admits and the core emitter has no spelling for.
fn least_emitter(unit: &Unit, activity: &Activity, node: &Node) -> Option<(Rules, &'static str)> {
    let is_owned = |id| unit.elements.activities.get(id).is_some_and(|callee| callee.owner.is_some());
    Some(match &node.kind {
        Kind::ReadSelf if activity.owner.is_none() && !unit.is_instantiated(&activity.id) => (
            Rules::Native,
            "it reads self in an activity performed on its own, where self is the performance and not an object",
        ),
        Kind::Accept { unmarshall: true, .. } => (Rules::Native, "it gives one result for each attribute"),
        Kind::Call(id) if is_owned(id) => (Rules::All, "it calls a behaviour of a class in the caller's context"),
        Kind::Structured if !node.pins.is_empty() => (Rules::Native, "the structured node has pins"),
        _ => return None,
    })
}

/// What is wrong with a node under any rules.
fn malformed(unit: &Unit, activity: &Activity, node: &Node) -> Option<String> {
    let count = |role| node.pins_of(role).count();
    let lacks = |role, what: &str| (count(role) == 0).then(|| format!("it has no {what} pin"));
    let expects = |role, expected: usize, what: &str| {
        let found = count(role);
        let (pins, are) = (if found == 1 { "pin" } else { "pins" }, if expected == 1 { "is" } else { "are" });
        (found != expected).then(|| format!("it has {found} {what} {pins} where {expected} {are} needed"))
    };
    let at_most = |role, most: usize, what| expects(role, most, what).filter(|_| count(role) > most);
    let kind_of = |id: &Id| unit.elements.classifiers.get(id).map(|classifier| classifier.kind);
    let arity = |id: &Id, inputs: bool| {
        let parameters = unit.elements.operations.get(id).into_iter().flat_map(|operation| &operation.parameters);
        parameters.filter(|each| if inputs { each.is_input() } else { each.is_output() }).count()
    };
    if count(Role::Variable) + count(Role::LoopInput) > 0 && !matches!(node.kind, Kind::Loop(_) | Kind::Unsupported) {
        return Some("it has loop variables, and is no loop".into());
    }
    if let Some(parameter) = unit.left_to_default(node) {
        return Some(format!("it may leave `{}` to its default: give it a pin that must have a value", parameter.name));
    }
    if let Some(reason) = node.pins.iter().find_map(|pin| unspellable(unit, pin.value.as_ref()?, 0)) {
        return Some(reason);
    }
    match &node.kind {
        Kind::Call(id) | Kind::Decision { behavior: Some(id) } => match unit.elements.behaviors.get(id) {
            Some(Behavior::Other(what)) => Some(format!("it calls {what}, which is not an activity")),
            Some(Behavior::Library(function)) if node.kind.is_action() => {
                expects(Role::Argument, function.parameters.len(), "argument").or(at_most(Role::Result, 1, "result"))
            }
            Some(_) => None,
            None => {
                let callee = unit.elements.activities.get(id)?;
                let started = unit.of_objects.contains(id);
                let inputs = callee.parameters.iter().filter(|each| each.is_input()).count();
                let outputs = callee.parameters.iter().filter(|each| each.is_output()).count();
                let both = started.then(|| format!("`{}` is both called and the behaviour of an object", callee.name));
                let pins = at_most(Role::Argument, inputs, "argument").or(at_most(Role::Result, outputs, "result"));
                both.or(pins.filter(|_| node.kind.is_action()))
            }
        },
        Kind::CallOperation(id) => {
            let foreign = |method: &Id| !unit.elements.activities.contains_key(method);
            let foreign = unit.methods(id).iter().any(|each| each.method.as_ref().is_some_and(foreign));
            let differs = unit.callees(&node.kind).iter().any(|method| {
                let inputs = method.parameters.iter().filter(|each| each.is_input()).count();
                (inputs, method.parameters.iter().filter(|each| each.is_output()).count())
                    != (arity(id, true), arity(id, false))
            });
            (foreign.then(|| "a method of the operation is not an activity".to_owned()))
                .or(differs.then(|| "a method has other parameters than its operation".to_owned()))
                .or(lacks(Role::Object, "target"))
                .or(at_most(Role::Argument, arity(id, true), "argument"))
                .or(at_most(Role::Result, arity(id, false), "result"))
        }
        Kind::AcceptCall(id) => at_most(Role::Result, arity(id, true), "result").or(in_method(unit, activity)),
        Kind::Reply(id) => {
            lacks(Role::Call, "return information").or(at_most(Role::Argument, arity(id, false), "reply value"))
        }
        Kind::Create(id) if *id == unit.entry => {
            Some("it makes an object of the activity that is being performed".into())
        }
        Kind::Create(id) | Kind::ReadExtent(id)
            if !matches!(kind_of(id)?, ClassifierKind::Class | ClassifierKind::Activity) =>
        {
            Some("its classifier is not a class".into())
        }
        Kind::Feature(id, access) => {
            let property = unit.elements.properties.get(id)?;
            let value = match access {
                Access::Add { .. } => lacks(Role::Value, "value"),
                Access::Remove { .. } if count(Role::Position) == 0 => lacks(Role::Value, "value"),
                _ => None,
            };
            lacks(Role::Object, "object").or(value).or_else(|| association(unit, property.association.as_ref()?))
        }
        Kind::Link(access, ends) => {
            let first = ends.first().and_then(|end| unit.elements.properties.get(&end.end)?.association.as_ref());
            let belongs = |id| unit.elements.properties.get(id).is_some_and(|end| end.association.as_ref() == first);
            let open = ends.iter().filter(|end| end.value.is_none()).count();
            let whole = ends.len() == 2 && ends[0].end != ends[1].end && ends.iter().all(|end| belongs(&end.end));
            match first.filter(|_| whole && open == usize::from(*access == LinkAccess::Read)) {
                Some(id) => association(unit, id),
                None => Some("its end data do not give the two ends of one association".into()),
            }
        }
        Kind::ClearAssociation(id) => lacks(Role::Object, "object").or(association(unit, id)),
        Kind::Start if count(Role::Argument) + count(Role::Result) > 0 => {
            Some("it passes values to or from the behaviour".into())
        }
        Kind::Start | Kind::Destroy { .. } | Kind::IsClassified { .. } => lacks(Role::Object, "object"),
        Kind::Unmarshall(id) => {
            lacks(Role::Object, "object").or(at_most(Role::Result, unit.attributes(id).len(), "result"))
        }
        Kind::TestIdentity => expects(Role::Argument, 2, "input"),
        Kind::Raise => lacks(Role::Value, "exception"),
        Kind::Send(id) if count(Role::Object) > 0 => {
            expects(Role::Argument, unit.attributes(id).len(), "argument").or(expects(Role::Result, 0, "result"))
        }
        Kind::Accept { signal, unmarshall } => {
            let results = if *unmarshall { unit.attributes(signal).len() } else { 1 };
            expects(Role::Argument, 0, "input")
                .or(at_most(Role::Result, results, "result"))
                .or(in_method(unit, activity))
        }
        Kind::Value(value) => unspellable(unit, value, 0),
        _ => None,
    }
}

fn in_method(unit: &Unit, activity: &Activity) -> Option<String> {
    let is_method = unit.elements.operations.values().any(|each| each.method.as_ref() == Some(&activity.id));
    is_method.then(|| "a method waits on the events of its target, and a SysML action on those of its performer".into())
}

fn association(unit: &Unit, id: &Id) -> Option<String> {
    let Some(ends) = unit.ends(id) else { return Some("its association does not have two ends".into()) };
    let is_class = |ty: &Id| unit.elements.classifiers.get(ty).is_some_and(|each| each.kind == ClassifierKind::Class);
    (!ends.iter().all(|end| end.slot.ty.as_ref().is_some_and(is_class)))
        .then(|| "an end of its association is not of a class".into())
}

fn unspellable(unit: &Unit, value: &Value, depth: usize) -> Option<String> {
    if depth > 0 && matches!(value, Value::Opaque(_)) {
        return Some("a slot of its value is text, which fUML gives no meaning".into());
    }
    let Value::Instance(id) = value else { return None };
    let instance = unit.elements.instances.get(id)?;
    if instance.classifier.is_none() || depth > 8 {
        return Some(format!("the instance `{}` has no classifier, or contains itself", instance.name));
    }
    instance.slots.iter().flat_map(|(_, values)| values).find_map(|value| unspellable(unit, value, depth + 1))
}

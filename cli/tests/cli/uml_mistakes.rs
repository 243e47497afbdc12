//! Nothing that a UML model says is lost in silence: it is carried over, or reported where it stands.

use serde_json::{Value, json};

use crate::emit::{activity, wrapped};
use crate::folder::{Folder, findings};

fn typed(name: &str) -> String {
    format!(r#"<type href="pathmap://UML_LIBRARIES/UMLPrimitiveTypes.library.uml#{name}"/>"#)
}

fn literal(tag: &str, kind: &str, value: &str) -> String {
    format!(r#"<{tag} xmi:type="uml:Literal{kind}" value="{value}"/>"#)
}

/// An integer parameter, and a node for it whose id is its name.
fn parameter(name: &str, direction: &str, members: &str) -> String {
    format!(
        r#"<ownedParameter xmi:id="{name}.p" name="{name}" direction="{direction}">{}{members}</ownedParameter>
        <node xmi:type="uml:ActivityParameterNode" xmi:id="{name}" name="{name}" parameter="{name}.p"/>"#,
        typed("Integer")
    )
}

fn node(kind: &str, id: &str, members: &str) -> String {
    format!(r#"<node xmi:type="uml:{kind}" xmi:id="{id}" name="{id}">{members}</node>"#)
}

fn edge(source: &str, target: &str, members: &str) -> String {
    format!(r#"<edge xmi:type="uml:ObjectFlow" source="{source}" target="{target}">{members}</edge>"#)
}

fn constant(id: &str, kind: &str, value: &str) -> String {
    node("ValueSpecificationAction", id, &format!(r#"<result xmi:id="{id}.r"/>{}"#, literal("value", kind, value)))
}

fn negation() -> String {
    let members = r#"<argument xmi:id="neg.x" name="x"/><result xmi:id="neg.r"/>
        <behavior href="fUML_Library.xmi#PrimitiveBehaviors-IntegerFunctions-Neg"/>"#;
    node("CallBehaviorAction", "neg", members)
}

fn flows(pairs: &[(&str, &str)]) -> String {
    pairs.iter().map(|(source, target)| edge(source, target, "")).collect()
}

/// `A`, from `n` to `y`.
fn model(default: &str, members: &str) -> String {
    activity("A", &[&parameter("n", "in", default), &parameter("y", "out", ""), members].concat())
}

fn emit(members: &str) -> (i32, Value) {
    Folder::with(&[("a.uml", &wrapped(members))]).json(&["emit", "a.uml"])
}

fn assert_passes(members: &str, entries: &Value) {
    let record = json!({"activities": entries}).to_string();
    let folder = Folder::with(&[("a.uml", &wrapped(members)), ("r.json", &record)]);
    let (status, report) = folder.json(&["referee", "a.uml", "--record", "r.json"]);
    assert_eq!((status, &report["counts"]["pass"]), (0, &json!(entries.as_array().map(Vec::len))), "{report:#}");
}

#[test]
fn a_mistake_is_refused_with_its_reason() {
    let (one, text) = (constant("one", "Integer", "1"), constant("text", "String", "s"));
    let (decision, merge) = (node("DecisionNode", "d", "") + &edge("n", "d", ""), node("MergeNode", "m", ""));
    let (start, end) = (node("InitialNode", "i", ""), node("ActivityFinalNode", "f", ""));
    let guarded = |kind, value| edge("d", "y", &literal("guard", kind, value));
    let otherwise = edge("d", "f", &literal("guard", "String", "else"));
    let wrong_type = "of type `String`, where `Integer` is needed";
    for (members, reason) in [
        (format!("{start}{}", edge("i", "y", "")), "brings no value"),
        (format!("{start}{}{}", negation(), edge("i", "neg.x", "")), "brings no value"),
        (edge("y", "n", ""), "leads to an input parameter"),
        (format!("{end}{}", edge("y", "f", "")), "leaves the node of an output"),
        (format!("{end}{one}{}", edge("f", "one", "")), "leaves a final node"),
        (format!("{start}{one}{}", edge("one", "i", "")), "leads to an initial node"),
        (negation() + &edge("neg.x", "y", ""), "leaves an input pin"),
        (negation() + &edge("n", "neg.r", ""), "leads to an output pin"),
        (format!("{text}{}", edge("text.r", "y", "")), wrong_type),
        (format!("{text}{}{}", negation(), edge("text.r", "neg.x", "")), wrong_type),
        (format!("{text}{merge}{}", flows(&[("n", "m"), ("text.r", "m"), ("m", "y")])), wrong_type),
        (format!("{decision}{}", guarded("Boolean", "false")), "of type `Boolean`"),
        (format!("{decision}{end}{}{otherwise}", guarded("Boolean", "true")), "`true` may mean no guard"),
        (format!("{one}{one}{}", edge("one.r", "y", "")), "ambiguous"),
        (parameter("n", "in", ""), "the same `xmi:id`"),
        (constant("bad", "Integer", "12x"), "its literal cannot be read"),
        (parameter("z", "out", &literal("defaultValue", "Integer", "1")), "the default of an output"),
        (parameter("z", "in", &literal("defaultValue", "Boolean", "true")), "its default is of type `Boolean`"),
        (negation().replace(r#"<argument xmi:id="neg.x" name="x"/>"#, ""), "0 argument pins where 1 is needed"),
        (edge("n", "nowhere", ""), "ObjectFlow in `A`"),
    ] {
        let (status, report) = emit(&model("", &members));
        let row = &report["activities"][0];
        assert!(status == 1 && row["text"].is_null() && row["reasons"].to_string().contains(reason), "{reason}: {row}");
    }
}

#[test]
fn an_object_must_be_able_to_have_the_class_that_is_needed() {
    let class = |name: &str, generals: &[&str]| {
        let generals: String =
            generals.iter().map(|general| format!(r#"<generalization general="{general}"/>"#)).collect();
        format!(
            r#"<packagedElement xmi:type="uml:Class" xmi:id="{name}" name="{name}">{generals}<ownedAttribute xmi:id="{name}.a"/></packagedElement>"#
        )
    };
    let classes = [class("Boat", &[]), class("Car", &[]), class("Van", &["Car"])].concat();
    let given = |found: &str, rest: &str| {
        let input = parameter("n", "in", "").replace(&typed("Integer"), &format!(r##"<type href="#{found}"/>"##));
        let output = parameter("y", "out", "").replace(&typed("Integer"), r##"<type href="#Car"/>"##);
        emit(&(activity("A", &[&input, &output, rest].concat()) + &classes)).1["activities"][0]["reasons"].to_string()
    };
    let read = |feature: &str| {
        node(
            "ReadStructuralFeatureAction",
            "r",
            &format!(r##"<object xmi:id="r.x"/><structuralFeature href="#{feature}"/>"##),
        ) + &edge("n", "r.x", "")
    };
    for (found, rest) in [("Van", edge("n", "y", "")), ("Van", read("Car.a")), ("Car", read("Van.a"))] {
        assert_eq!(given(found, &rest), "[]");
    }
    for rest in [edge("n", "y", ""), read("Car.a")] {
        assert!(given("Boat", &rest).contains("of type `Boat`, where `Car` is needed"), "{rest}");
    }
}

#[test]
fn a_drawing_keeps_its_file_and_is_warned() {
    let (status, report) = emit(&model("", &(node("OpaqueAction", "work", "") + &edge("work", "y", ""))));
    assert!(status == 0 && report["activities"][0]["text"].is_string(), "{report}");
    assert!(findings(&report).iter().any(|each| each.ends_with("inexact-translation")), "{report}");
}

#[test]
fn an_action_that_can_never_run_is_warned_of() {
    let members = model("", &(negation() + &edge("neg.r", "y", "")));
    assert_eq!(findings(&emit(&members).1), ["a.uml:4 unfed-pin"]);
    assert_passes(&members, &json!([{"name": "A", "outputs": {"y": []}}]));
}

#[test]
fn an_input_keeps_its_default() {
    let entries = json!([{"name": "A", "outputs": {"y": 7}}, {"name": "A", "inputs": {"n": 2}, "outputs": {"y": 2}}]);
    for kind in ["Integer", "String"] {
        assert_passes(&model(&literal("defaultValue", kind, "7"), &edge("n", "y", "")), &entries);
    }
    let (_, report) = emit(&model(&literal("defaultValue", "String", "a few"), ""));
    assert_eq!(findings(&report), ["a.uml:2 opaque-construct"]);
    assert!(report["activities"][0]["text"].to_string().contains("Default in UML: a few"), "{report}");
}

#[test]
fn a_call_overrides_a_default_or_is_refused() {
    let callee = model(&literal("defaultValue", "Integer", "7"), &edge("n", "y", ""));
    let both = |lower| {
        let pins = format!(
            r#"<argument xmi:id="c.x">{}</argument><result xmi:id="c.r"/>"#,
            literal("lowerValue", "Integer", lower)
        );
        let call = node("CallBehaviorAction", "c", &(pins + r##"<behavior href="#A"/>"##));
        let members = [parameter("a", "in", ""), parameter("b", "out", ""), call, flows(&[("a", "c.x"), ("c.r", "b")])];
        activity("B", &members.concat()) + &callee
    };
    assert_passes(&both("1"), &json!([{"name": "B", "inputs": {"a": 2}, "outputs": {"b": 2}}]));
    assert!(emit(&both("0")).1["activities"][0]["reasons"].to_string().contains("leave `n` to its default"));
}

#[test]
fn the_words_on_every_element_are_kept() {
    let said = |text: &str| format!("<ownedComment><body>{text} said</body></ownedComment>");
    let kinds = ["InitialNode", "ForkNode", "MergeNode", "FlowFinalNode", "ActivityFinalNode"];
    let members = [
        kinds.map(|kind| node(kind, kind, &said(kind))).concat(),
        flows(&[("InitialNode", "ForkNode"), ("ForkNode", "MergeNode"), ("ForkNode", "FlowFinalNode")]),
        flows(&[("MergeNode", "neg"), ("neg", "ActivityFinalNode"), ("neg.r", "y")]),
        negation().replace(r#"name="x"/>"#, &format!(r#"name="x">{}</argument>"#, said("pin"))),
        edge("n", "neg.x", &said("edge */")).replace("<edge ", r#"<edge name="amount" "#),
        format!(
            r#"<ownedAttribute xmi:id="limit" name="limit">{}</ownedAttribute>"#,
            literal("defaultValue", "Integer", "9")
        ),
    ];
    let members = model("", &members.concat())
        .replace(r#"parameter="n.p"/>"#, &format!(r#"parameter="n.p">{}</node>"#, said("input")))
        .replace(r#"parameter="y.p"/>"#, &format!(r#"parameter="y.p">{}</node>"#, said("output")));
    let (_, report) = emit(&members);
    let text = report["activities"][0]["text"].as_str().expect("text");
    for subject in kinds.into_iter().chain(["pin", "input", "output"]) {
        assert!(text.contains(&format!("{subject} said")), "{subject}: {text}");
    }
    assert!(
        text.contains("Edge `amount` from `n` to `neg`: edge * / said") && text.contains("Default in UML: 9"),
        "{text}"
    );
}

#[test]
fn a_name_with_escapes_is_found_again() {
    for name in [r"a\b", r"a\'", r"a\n"] {
        let members = model("", &edge("n", "y", "")).replace(r#"name="A""#, &format!(r#"name="{name}""#));
        let members = members.replace(r#"name="n""#, r#"name="n\&#9;""#);
        assert_passes(&members, &json!([{"name": name, "inputs": {"n\\\t": 1}, "outputs": {"y": 1}}]));
    }
}

#[test]
fn entries_that_are_not_judged_are_named() {
    let record = json!({"activities": [{"name": "Ink"}, {"name": "A", "model": "b.uml"}]}).to_string();
    let folder = Folder::with(&[("a.uml", &wrapped(&model("", ""))), ("r.json", &record)]);
    let text = folder.run(&["referee", "a.uml", "--record", "r.json"]).stdout;
    assert!(text.contains(" Ink\n") && text.contains("The entries for b.uml are not judged"), "{text}");
}

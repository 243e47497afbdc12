use pipeline_editor::completions;

use crate::workspace;

const PARTS: &str = "package Parts {
    part def Wheel { attribute radius; private attribute secret; port hub; }
    private part def Hidden;
    enum def Mode { idle; busy; }
    item def Go { attribute speed; }
    calc def spare { return : Wheel; }
}";

fn offered(path: &str, model: &str) -> Vec<String> {
    let (db, _, (file, offset)) = workspace(&[(path, model), ("parts.sysml", PARTS)]);
    completions(&db, file, offset).choices.into_iter().map(|choice| choice.written).collect()
}

/// `body` stands in a package that imports `Parts`.
#[track_caller]
fn begins(body: &str, first: &[&str], absent: &[&str]) {
    let offered = offered("m.sysml", &format!("package M {{\n    private import Parts::*;\n    {body}\n}}"));
    assert_eq!(offered.iter().take(first.len()).collect::<Vec<_>>(), first, "{body}: {offered:?}");
    assert!(absent.iter().all(|name| !offered.contains(&(*name).to_owned())), "{body}: {offered:?}");
}

#[test]
fn a_type_is_a_definition_or_begins_with_a_package() {
    begins("part front; part rear : |", &["Wheel"], &["front", "Hidden", "part"]);
    begins("part rear : Parts::|;", &["Wheel", "Mode", "Go"], &["Hidden", "Parts"]);
    begins("part def Big :> Go, Wh|", &["Wheel"], &[]);
    begins("part rear : $::Par|", &["Parts"], &[]);
    begins("private import IS|", &["ISQ"], &[]);
}

#[test]
fn a_dot_offers_the_public_features_with_our_own_first() {
    begins("part w : Wheel; attribute r = w.|", &["radius", "hub"], &["secret", "w", "Wheel"]);
    begins("part w : Wheel; part v : Wheel; connect w.hub to v.h|", &["hub"], &[]);
    begins("part w : Wheel; constraint { w.|\n }", &["radius"], &[]);
    begins("part w : Wheel; constraint { 1 < w.r| }", &["radius"], &[]);
    begins("attribute r = spare().ra|;", &["radius"], &[]);
    begins("attribute m = Mode::|", &["idle", "busy"], &[]);
}

#[test]
fn a_redefinition_offers_only_what_is_inherited() {
    begins(
        "part other; part w : Wheel { attribute own; attribute :>> |\n }",
        &["radius", "hub"],
        &["own", "other", "secret"],
    );
    begins("part w : Wheel { :>> rad| }", &["radius"], &[]);
}

#[test]
fn an_unlikely_name_is_offered_once_it_is_begun() {
    begins("part w : Wheel { attribute :>> Whe| }", &["Wheel"], &[]);
    begins("part w : Wheel; part v : Wheel; connect [1] w to [1] |", &["w", "v"], &[]);
}

#[test]
fn a_transition_sees_states_and_its_payload() {
    begins("state def S { state off; state on; transition first off then |\n }", &["off", "on"], &[]);
    begins("state def S { state off; transition first off accept go : Go if go.| then off; }", &["speed"], &[]);
    begins("state def S { state off; transition first off accept go : Go if g|\n }", &["go"], &[]);
    begins("part w : Wheel[2]; attribute r = w->ControlFunctions::collect { in each : Wheel; ea| };", &["each"], &[]);
}

#[test]
fn a_new_name_gets_only_keywords_and_text_gets_nothing() {
    begins("part d|", &["def", "defined"], &["radius", "doc"]);
    begins("attribute a : Wheel d|", &["default"], &[]);
    begins("attribute trim; attribute a = 1 + tr|", &["trim", "true"], &["transition"]);
    begins("part a : par|", &[], &["part", "parallel"]);
    for text in ["part def |", "part def a|", "package |"] {
        assert_eq!(offered("m.sysml", text), [""; 0], "{text}");
    }
    begins("part a; attr|", &["attribute"], &[]);
    assert_eq!(offered("m.kerml", "stru|"), ["struct"]);
    for text in
        ["// see Parts::|", "/* Parts::| */", "attribute s = \"Parts::|\";", "attribute s = \"Pa|", "attribute n = 1|"]
    {
        assert_eq!(offered("m.sysml", text), [""; 0], "{text}");
    }
}

#[test]
fn a_name_is_quoted_whether_or_not_a_quote_was_typed() {
    begins("part def 'Big Wheel'; part a : Big|;", &["'Big Wheel'"], &[]);
    begins("part def 'Big Wheel'; part a : 'Big W|", &["'Big Wheel'"], &[]);
}

#[test]
fn gamma_completes_members_that_do_not_parse_yet() {
    let offered = |member: &str, rest: &str| {
        let chart = "package P interface I { in event go out event done } statechart S [ port p : provides I ] { timeout t var n : Integer";
        offered("m.gamma", &format!("{chart}\nregion R {{ state A state B\n{member}\n}} }}\n{rest}"))
    };
    assert_eq!(offered("transition |", ""), ["A", "B"]);
    assert_eq!(offered("transition A to B when event p.|", ""), ["go", "done"]);
    assert_eq!(offered("transition A to B when timeout t / raise |", ""), ["p"]);
    assert_eq!(offered("transition A to B when timeout t / assign |", ""), ["n"]);
    assert_eq!(offered("transition A to B when timeout t [|", ""), ["n"]);
    assert_eq!(offered("transition A to B when timeout t [n > 0 and t|", ""), ["true"]);
    assert_eq!(offered("transition A to B when timeout t [isActive(|", ""), ["R", "A", "B"]);
    assert_eq!(offered("state |", ""), [""; 0]);
    assert_eq!(offered("", "verification case V { component s : S property { EF s.| } }"), ["n"]);
    assert_eq!(offered("trans|", ""), ["transition"]);
    assert_eq!(offered("", "sync component C { component s : S channel [ s.|\n}"), ["p"]);
    assert_eq!(offered("", "verification case V { component s : S property { EF isActive(s.R.| } }"), ["A", "B"]);
}

#[test]
fn a_choice_replaces_the_whole_word() {
    for (path, model, replaced) in [
        ("m.sysml", "part def Wheel; part w : Wh|ale;", "Whale"),
        ("m.sysml", "part def 'Big Wheel'; part w : 'Big W|hale';", "'Big Whale'"),
        ("m.sysml", "part def 'Big Wheel'; part w : 'Big|; part v;", "'Big"),
        ("m.gamma", "package P statechart S { region R { state Idle entry transition to Id|el } }", "Idel"),
    ] {
        let (db, _, (file, offset)) = workspace(&[(path, model)]);
        assert_eq!(&file.text(&db)[completions(&db, file, offset).typed.bytes()], replaced);
    }
}

//! Constraints, requirements and multiplicities hold wherever a value goes.

use crate::meaning::explore;

const TYPES: &str = "
    attribute def Span { attribute lo : Integer; attribute hi : Integer; assert constraint ordered_ { lo <= hi } }
    attribute def Percent :> Integer { assert constraint range { (that as Integer) <= 100 } }
    constraint def AtMost { in value : Integer; in limit : Integer default 10; value <= limit }
    item def Level { attribute percent : Percent; }
    item def Account {
        attribute debt : Integer default := 0; attribute credit : Integer default := 0;
        calc room { credit - debt }
        assert constraint covered { room >= 0 }
    }";

/// The model, with `good` in place of each `$`, runs without a finding. With `bad`, it fails with these words.
#[track_caller]
fn assert_tells_apart(text: &str, [good, bad]: [&str; 2], words: &str) {
    let with = |value| explore(&format!("{TYPES} {}", text.replace('$', value)), &[]);
    let (status, report) = with(good);
    let mut findings = report["diagnostics"].as_array().expect("diagnostics").clone();
    findings.retain(|it| it["code"] != "unused-import");
    assert_eq!((status, findings), (0, Vec::new()), "{text}");
    let (status, report) = with(bad);
    let outcomes = report["outcomes"].as_array().expect("outcomes");
    let has_words = outcomes.iter().any(|it| it["error"]["message"].as_str().is_some_and(|it| it.contains(words)));
    assert!(status == 1 && has_words, "{text}: {report}");
}

#[test]
fn a_structured_value_is_checked_wherever_it_is_made() {
    for body in [
        "action a { in span : Span = new Span($, 5); }",
        "attribute spans : Span[*] := (new Span(0, 1), new Span($, 5));",
        "attribute def Plan { attribute span : Span; } attribute plan : Plan = new Plan(new Span($, 5));",
        "send new Span($, 5) to this;",
        "calc def Width { in span : Span; span.hi - span.lo } attribute width = Width(new Span($, 5));",
    ] {
        assert_tells_apart(&format!("action def Main {{ {body} }}"), ["5", "6"], "`ordered_`");
    }
}

#[test]
fn a_scalar_type_is_checked_wherever_it_types_a_feature() {
    for text in [
        "action def Main { action a { in p : Percent = $; } }",
        "action def Main { action a { out p : Percent; assign p := $; } }",
        "action def Main { attribute ps : Percent[*] := 1; assign ps := (ps, $); }",
        "action def Main { for p : Percent in (1, $) { action a; } }",
        "action def Main { for n in ($, 1) { action a { in p : Percent = n; } } }",
        "action def Main { send new Level($) to this; }",
        "action def Main { item level : Level; assign level.percent := $; }",
        "action def Main { first start; then send $ to this; then accept p : Percent; }",
        "action def Main { calc def Half { in p : Percent; p / 2 } attribute h = Half($); }",
        "action def Main { calc def Same { in n : Integer; return : Percent = n; } attribute h = Same($); }",
        "part def Main { attribute n : Integer := 0; attribute ps : Percent[*] = (1, n); perform action a { assign n := $; } }",
        "part def Main { perform action a { send $ to this; }
            exhibit state m { entry; then s; state s; accept p : Percent then t; state t; } }",
    ] {
        assert_tells_apart(text, ["100", "101"], "`range`");
    }
}

#[test]
fn a_usage_and_a_calculation_assert_what_their_bodies_say() {
    for text in [
        "action def Main { action a { in n : Integer = $ { assert constraint small : AtMost { in value = n; } } } }",
        "action def Main { action a { in s : Span = new Span(0, $) { assert constraint small { hi <= 10 } } } }",
        "item def Job { attribute n : Integer; assert constraint small : AtMost { in value = n; } }
            action def Main { ref item job := new Job($); }",
        "calc def Twice { in n : Integer; assert constraint small { n <= 10 } 2 * n } action def Main { attribute x = Twice($); }",
    ] {
        assert_tells_apart(text, ["10", "11"], "`small`");
    }
}

#[test]
fn an_object_may_break_its_constraint_only_within_a_move() {
    let text = "action def Main {
        ref item account : Account := new Account();
        action borrow { assign account.debt := 5; $ assign account.credit := 5; }
    }";
    assert_tells_apart(text, ["", "then"], "`covered`");
    let racing = "action def Main {
        ref item account : Account := new Account();
        action raise { assign account.credit := 5; } $ action borrow { assign account.debt := 5; }
    }";
    assert_tells_apart(racing, ["then", ""], "`covered`");
}

#[test]
fn an_object_is_checked_when_what_it_refers_to_changes() {
    let text = "item def Loan { ref item account : Account; assert constraint backed { account.credit >= 3 } }
        action def Main {
            ref item a : Account := new Account(0, 5);
            ref item loan : Loan := new Loan(a);
            action x { assign a.credit := $; } action y { assign a.credit := 4; }
        }";
    assert_tells_apart(text, ["3", "2"], "`backed`");
}

#[test]
fn a_lower_bound_holds_however_a_feature_gets_its_values() {
    for body in [
        "attribute xs : Integer[2..3] := $;",
        "attribute xs : Integer[2..3]; assign xs := $;",
        "attribute xs : Integer[2..*]; action a { assign xs := (); for x in $ { assign xs := (xs, x); } }",
        "action a { in xs : Integer[2] = $; }",
        "attribute def Pair { attribute xs : Integer[2]; } attribute p = new Pair($);",
        "item pair { attribute xs : Integer[2]; } assign pair.xs := $;",
    ] {
        assert_tells_apart(&format!("action def Main {{ {body} }}"), ["(1, 2)", "(1)"], "at least 2");
    }
    assert_tells_apart(
        "action def Main { attribute xs : Integer[1..*] := 1; assign xs := $; }",
        ["2", "()"],
        "at least 1",
    );
}

const TANK: &str = "
    part def Tank { attribute level : Integer default := 0; attribute isOpen : Boolean default false; perform action fill { assign level := $; } }
    requirement def Limit {
        subject tank : Tank;
        attribute most : Integer default 99;
        assume constraint { not tank.isOpen }
        require constraint { tank.level <= most }
    }
    requirement safe : Limit { attribute :>> most = 10; }";

#[test]
fn a_satisfied_requirement_holds_after_every_move() {
    for claim in [
        "part def Main { part t : Tank; satisfy safe by t; }",
        "part def Main :> Tank { satisfy safe; }",
        "part Main { part t : Tank; } satisfy safe by Main.t;",
        "requirement all_ { subject s : Tank; require safe; } part def Main { part t : Tank; satisfy all_ by t; }",
        "part def Rig { part t : Tank; }
            requirement all_ { subject rig : Rig; requirement inner : Limit { subject :>> tank = rig.t; :>> most = 10; } }
            part Main : Rig; part context { satisfy all_ by Main; }",
    ] {
        assert_tells_apart(&format!("{TANK} {claim}"), ["10", "11"], "is violated");
    }
    let tank = TANK.replace('$', "11");
    let assumed = format!("{tank} part def Main {{ part t : Tank {{ :>> isOpen = $; }} satisfy safe by t; }}");
    assert_tells_apart(&assumed, ["true", "false"], "`safe`");
    let denied =
        format!("{tank} part def Main {{ part t : Tank {{ :>> level := $; }} assert not satisfy safe by t; }}");
    assert_tells_apart(&denied, ["12", "0"], "`safe`");
}

#[test]
fn a_requirement_is_a_boolean() {
    let text = format!(
        "{TANK} part def Main {{
            part t : Tank;
            requirement low : Limit {{ subject :>> tank = t; :>> most = 10; }}
            assert constraint both {{ low and Limit(t) }}
        }}"
    );
    assert_tells_apart(&text, ["10", "11"], "`both`");
}

#[test]
fn the_constraint_of_an_action_holds_while_it_waits() {
    let text = "action def Main {
        attribute x : Integer := 0;
        action calm { assert constraint low { x < 5 } accept after 2 [s]; }
        action spike { accept after $ [s]; then assign x := 9; then assign x := 0; }
    }";
    assert_tells_apart(text, ["3", "1"], "`low`");
}

#[test]
fn connections_and_packages_assert_too() {
    let interface = "port def Heat { out attribute t : Integer; }
        interface def Pipe { end source : Heat; end sink : ~Heat; assert constraint mild { sink.t <= 10 } }
        part def Main {
            part a { port p : Heat; perform action go { assign p.t := $; } } part b { port p : ~Heat; }
            interface : Pipe connect a.p to b.p;
        }";
    assert_tells_apart(interface, ["10", "11"], "`mild`");
    let package = "part Main { attribute m : Integer := 1; perform action a { assign m := $; } }
        assert constraint light : AtMost { in value = Main.m; }";
    assert_tells_apart(package, ["10", "11"], "`light`");
    assert_tells_apart("action def Main { attribute p : Positive := 1; assign p := $; }", ["2", "0"], "`Positive`");
}

#[test]
fn a_constraint_can_bound_a_duration() {
    for text in [
        "action def Main { action a { accept after $ [s]; } then action b; assert constraint brief { Time::DurationOf(a) == 2 [s] } }",
        "action def Main { action a { assert constraint brief { Time::DurationOf(a) == 2 [s] } accept after $ [s]; } }",
        "state def Main {
            entry; then a; state a; accept after 5 [s] then b;
            state b { assert constraint brief { Time::DurationOf(b) == 2 [s] } } accept after $ [s] then c; state c;
        }",
        "state def Main {
            entry; then a; state a; accept after 5 [s] then b; state b; accept after $ [s] then c;
            state c { assert constraint brief { Time::TimeOf(c) - Time::TimeOf(a.done) == 2 [s] } }
        }",
    ] {
        assert_tells_apart(text, ["2", "3"], "`brief`");
    }
}

#[test]
fn an_equation_says_nothing_until_its_features_have_values() {
    let text = "part def Main { attribute x : Integer; assert constraint five { x == 5 } perform action a { assign x := $; } }";
    assert_tells_apart(text, ["5", "6"], "`five`");
}

#[test]
fn what_is_not_given_breaks_no_constraint() {
    let output = "attribute def Load { attribute n : Integer default 0; assert constraint { n > 0 } }
        action def Main { action a { out load : Load; assign load := new Load($); } }";
    assert_tells_apart(output, ["1", "0"], "a constraint of `Load`");
    let optional = "calc def F { in a : Integer; in b : Integer[0..1]; assert constraint { b > 0 } a }
        action def Main { attribute x = F($); }";
    assert_tells_apart(optional, ["1", "1, 0"], "a constraint of `F`");
}

#[test]
fn a_calculation_keeps_its_multiplicities_and_a_quantity_its_number() {
    let pair = "calc def F { in a : Integer[2]; sum(a) } action def Main { attribute x = F($); }";
    assert_tells_apart(pair, ["(1, 2)", "1"], "`a[2..2]`");
    assert_tells_apart(pair, ["(1, 2)", "(1, 2, 3)"], "`a[2..2]`");
    let length = "attribute def Gap :> LengthValue { assert constraint { num >= 0 } } action def Main { action a { in gap : Gap = $ [m]; } }";
    assert_tells_apart(length, ["5", "-5"], "a constraint of `gap`");
}

#[test]
fn a_name_that_a_parameter_or_a_subject_shares_means_the_one_outside() {
    for text in [
        "part def Car { attribute n : Integer; } requirement small { subject car : Car; require constraint { car.n <= 10 } }
            part Main { part car : Car { :>> n = $; } satisfy small by car; }",
        "part def Main { attribute value : Integer = $; assert constraint small : AtMost { in value = value; } }",
        "calc def Twice { in x : Integer; return r : Integer = 2 * x; }
            part def Main { attribute x : Integer = $; calc t : Twice { in x = x; } assert constraint small { t.r <= 20 } }",
        "part def Wheel { attribute n : Integer default 1; } requirement small { subject w : Wheel; require constraint { w.n <= 10 } }
            part Main { part wheels : Wheel[4]; part spare :> wheels { :>> n = $; } satisfy small by wheels; }",
    ] {
        assert_tells_apart(text, ["10", "11"], "`small`");
    }
}

#[test]
fn a_claim_that_cannot_be_evaluated_is_a_warning() {
    for (condition, words) in [("Drag(1) < 1", "no expression"), ("limit < 1", "`limit`"), ("b.area < 1", "`area`")] {
        let (status, report) = explore(
            &format!(
                "calc def Drag {{ in x : Real; return : Real; }} part def Body {{ attribute area : Real; }}
            requirement low {{ subject b : Body; attribute limit : Real; require constraint {{ {condition} }} }}
            part Main {{ part body : Body; satisfy low by body; }}"
            ),
            &[],
        );
        assert!(status == 0 && report["diagnostics"].to_string().contains(words), "{report}");
    }
}

#[test]
fn a_claim_in_another_file_is_checked() {
    let folder = crate::folder::Folder::with(&[
        ("design.sysml", "package Design { part def Car { attribute n = 11; } part car : Car; }"),
        (
            "rules.sysml",
            "package Rules { private import Design::*; requirement small { subject c : Car; require constraint { c.n <= 10 } } satisfy small by car; }",
        ),
    ]);
    let (status, report) = folder.json(&["run", "design.sysml", "--entry", "car"]);
    assert_eq!((status, &report["diagnostics"][0]["code"]), (1, &"violated-constraint".into()));
}

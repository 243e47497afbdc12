//! What structure, bindings and values mean in a run, and that nothing is passed over in silence.

use serde_json::{Value, json};

use crate::folder::Folder;

const IMPORTS: &str = "private import ScalarValues::*; private import SI::*; private import ISQ::*;
    private import SequenceFunctions::*; private import NumericalFunctions::*; private import ControlFunctions::*;";

pub(crate) fn explore(text: &str, options: &[&str]) -> (i32, Value) {
    let folder = Folder::with(&[("m.sysml", &format!("package P {{ {IMPORTS}\n{text}\n}}"))]);
    folder.json(&[&["explore", "m.sysml", "--entry", "Main"], options].concat())
}

/// For each outcome, the values of these names. No outcome may be a failure.
fn outcomes(text: &str, names: &[&str]) -> Value {
    let (status, report) = explore(text, &names.iter().flat_map(|name| ["--observe", name]).collect::<Vec<_>>());
    assert_eq!(status, 0, "{report}");
    let row = |outcome: &Value| names.iter().map(|name| outcome["values"][name].clone()).collect();
    let mut rows: Vec<Value> = report["outcomes"].as_array().expect("outcomes").iter().map(row).collect();
    rows.sort_by_key(Value::to_string);
    rows.into()
}

#[track_caller]
fn assert_reports(text: &str, options: &[&str], code: &str, words: &str) {
    let report = explore(text, options).1;
    let is_it = |it: &Value| it["code"] == code && it["message"].as_str().is_some_and(|it| it.contains(words));
    assert!(report["diagnostics"].as_array().expect("diagnostics").iter().any(is_it), "{report}");
}

#[test]
fn a_feature_holds_what_subsets_it() {
    let car = |wheels: &str| {
        format!(
            "part def Wheel {{ attribute kilos : Integer default 10; }}
            part def Main {{
                {wheels}
                part left :> wheels {{ :>> kilos = 1; }}
                part right :> wheels {{ :>> kilos = 2; }}
                attribute total = sum(wheels.kilos);
                attribute n = size(wheels);
            }}"
        )
    };
    assert_eq!(outcomes(&car("abstract part wheels : Wheel[*];"), &["total", "n"]), json!([[3, 2]]));
    assert_eq!(outcomes(&car("part wheels : Wheel[4];"), &["total", "n"]), json!([[23, 4]]));
    let nested = "part everything : Wheel[*]; part wheels : Wheel[3] :> everything;";
    assert_eq!(outcomes(&car(nested), &["everything.kilos"]), json!([[[1, 2, 10]]]));
    assert_reports(&car("part wheels : Wheel[1];"), &[], "not-executable", "at most 1");
    let loads = "part def Main { attribute loads : Integer[*]; attribute a :> loads = 3; attribute b :> loads = 4; }";
    assert_eq!(outcomes(loads, &["loads"]), json!([[[3, 4]]]));
}

#[test]
fn an_action_of_a_part_works_on_that_part() {
    const TANK: &str = "item def Full;
        part def Tank {
            attribute level : Integer default := 0;
            action fill { in amount : Integer default 1; out was : Integer := level; assign level := level + amount; }
            action signal { send new Full() to this; }
        }";
    for user in [
        "perform action go { first start; then perform tank.fill; }",
        "perform tank.fill;",
        "perform action go references tank.fill;",
        "exhibit state sm { entry; then a; state a { entry tank.fill; } }",
    ] {
        let text = format!("{TANK} part def Main {{ part other : Tank; part tank : Tank; {user} }}");
        assert_eq!(outcomes(&text, &["tank.level", "other.level"]), json!([[1, 0]]), "{user}");
    }
    let alike = format!(
        "{TANK} part def Main :> Tank {{
            :>> level := 7;
            attribute seen : Integer;
            part tank : Tank {{ exhibit state sm {{ entry; then a; state a; accept Full do assign level := level * 10 then b; state b; }} }}
            perform action go {{
                first start; then perform tank.fill {{ in amount = level; }}
                then assign seen := tank.fill.was; then perform tank.signal;
            }}
        }}"
    );
    assert_eq!(outcomes(&alike, &["tank.level", "level", "seen"]), json!([[70, 7, 0]]));
    let unbound = format!("{TANK} part def Main {{ ref part tank : Tank; perform tank.fill; }}");
    assert_reports(&unbound, &[], "not-executable", "not one part");
    let nameless = format!("{TANK} part def Main {{ part tank : Tank; perform Tank::fill; }}");
    assert_reports(&nameless, &[], "not-executable", "which `Tank`");
    let replaced = format!(
        "{TANK} part def Base {{ part tank : Tank; perform tank.fill; }}
        part def Main :> Base {{ part :>> tank {{ action :>> fill {{ assign level := 9; }} }} }}"
    );
    assert_reports(&replaced, &[], "not-executable", "redefines");
}

#[test]
fn a_succession_in_a_part_orders_its_actions() {
    let part = |rest: &str| {
        format!(
            "part def Main {{
                attribute n : Integer := 0;
                perform action a {{ out v : Integer := 4; accept after 2 [s]; then assign n := n + 1; }}
                {rest}
            }}"
        )
    };
    assert_eq!(outcomes(&part("then perform action b { assign n := n * 2; }"), &["n"]), json!([[2]]));
    let across = "part p { perform action b { in m : Integer = n; assign n := m * 3; } } first a then p.b;";
    assert_eq!(outcomes(&part(across), &["n"]), json!([[3]]));
    let flow = "perform action b { in v : Integer; assign n := n + v; } succession flow a.v to b.v;";
    assert_eq!(outcomes(&part(flow), &["n"]), json!([[5]]));
    assert_reports(&part("then action b;"), &[], "not-executable", "two whole performed actions");
    assert_reports(&part("action b; action c; first b then c;"), &[], "no-effect", "does not perform");
}

#[test]
fn an_action_of_a_part_reads_its_inputs_when_it_begins() {
    let text = "part def Main {
        attribute c : Integer := 0;
        attribute r : Integer := -1;
        perform action a { assign c := 5; }
        perform action b { in v : Integer = c; assign r := v; }
    }";
    assert_eq!(outcomes(text, &["r"]), json!([[0], [5]]));
}

#[test]
fn a_selected_variant_runs_in_each_part_that_selects_it() {
    let text = "part def Engine { attribute n : Integer := 0; }
        part def Car {
            attribute x : Integer := 0;
            variation part engine : Engine {
                variant part small : Engine;
                variant part big : Engine { perform action go { assign n := n + 1; } }
            }
            variation action tune { variant action a { assign x := 1; } variant action b { assign x := 2; } }
            variation attribute doors : Integer { variant attribute two = 2; variant attribute four = 4; }
            attribute isBig = engine == engine::big;
        }
        part def Racer :> Car { part :>> engine = engine::big; perform action :>> tune = tune::b; :>> doors = doors::two; }
        part def Main { part one : Racer; part two : Racer; }";
    let names = ["one.engine.n", "two.engine.n", "one.x", "two.isBig", "one.doors"];
    assert_eq!(outcomes(text, &names), json!([[1, 1, 2, true, 2]]));
}

#[test]
fn parameters_follow_what_they_are_bound_to() {
    let output =
        "action def Twice { attribute x : Integer := 1; out y : Integer = x * 2; first start; then assign x := 5; }";
    assert_eq!(outcomes(&format!("{output} action def Main :> Twice;"), &["y"]), json!([[10]]));
    assert_eq!(outcomes(&format!("{output} action def Main {{ action t : Twice; }}"), &["t.y"]), json!([[10]]));
    for binding in ["exhibit state sm : Watch { in seen = level; }", "exhibit state sm : Watch; bind sm.seen = level;"]
    {
        let text = format!(
            "state def Watch {{ in seen : Integer; entry; then low; state low; accept when seen > 2 then high; state high; }}
            part def Main {{
                attribute level : Integer := 0;
                {binding}
                perform action rise {{ accept after 1 [s]; then assign level := 3; }}
            }}"
        );
        assert_eq!(explore(&text, &[]).1["outcomes"][0]["active"], json!(["high"]), "{binding}");
    }
    let cut_off = "action def Pump { inout l : Integer; while l < 5 { accept after 1 [s]; then assign l := l + 1; } }
        part def Main {
            attribute level : Integer := 0;
            exhibit state sm {
                entry; then filling;
                state filling { do action : Pump { inout l = level; } }
                accept after 3.5 [s] then full;
                state full;
            }
        }";
    assert_eq!(outcomes(cut_off, &["level"]), json!([[0]]));
    assert_reports(cut_off, &[], "lost-output", "`l`");
}

#[test]
fn an_upper_bound_holds_however_a_feature_gets_its_values() {
    for body in [
        "attribute xs : Integer[0..2]; assign xs := (1, 2, 3);",
        "attribute xs : Integer[0..2] := (1, 2); assign xs := (xs, 3);",
        "attribute xs : Integer[0..2] := (1, 2, 3);",
        "attribute def Pair { attribute xs : Integer[2]; } attribute p = new Pair((1, 2, 3));",
    ] {
        assert_reports(&format!("action def Main {{ {body} }}"), &[], "run-failed", "at most 2");
    }
}

#[test]
fn values_are_as_the_library_has_them() {
    let text = "action def Main {
        attribute xs : Integer[*] = (1, 2);
        attribute doubled = xs->collect { in x; x * 2 };
        attribute beyond = xs#(9) ?? -1;
        attribute within = xs#(2) ?? -1;
        attribute rise = 30 ['°C_abs'] - 20 ['°C_abs'];
        attribute isSteep = rise > 20 [K];
        attribute isRoot = (4 [m**2]) ** 0.5 == 2 [m];
    }";
    let names = ["doubled", "beyond", "within", "rise", "isSteep", "isRoot"];
    assert_eq!(outcomes(text, &names), json!([[[2, 4], -1, 2, {"value": 10, "unit": "°C"}, false, true]]));
}

#[test]
fn one_of_a_row_of_parts_can_be_assigned() {
    let text = "part def Main { part w[3] { attribute n : Integer := 0; } perform action a { assign w#(2).n := 20; } }";
    assert_eq!(outcomes(text, &["w.n"]), json!([[[0, 20, 0]]]));
}

#[test]
fn new_creates_the_parts_of_an_object() {
    let text = "part def Wheel { attribute size : Integer default 1; }
        part def Cart { attribute gauge : Integer = 3; part wheels : Wheel[2] { :>> size = gauge; } part spare : Wheel[0..1]; }
        action def Main { ref part cart : Cart := new Cart(); attribute sizes : Integer[*] := (cart.wheels.size, cart.spare.size); }";
    assert_eq!(outcomes(text, &["sizes"]), json!([[[3, 3]]]));
    let running =
        "part def Cart { part motor { perform action turn; } } action def Main { ref part cart := new Cart(); }";
    assert_reports(running, &[], "not-executable", "cannot run");
}

#[test]
fn first_start_is_not_a_perform_that_starts_something() {
    let text = "part def Counter { attribute n : Integer := 0; action count { assign n := n + 1; } }
        action def Main { part c : Counter; first start; then perform c.count.start; then done; }";
    assert_eq!(outcomes(text, &["c.n"]), json!([[1]]));
}

#[test]
fn a_value_keeps_the_constraints_of_its_definition() {
    let range = |bounds: &str| {
        format!(
            "attribute def Span {{ attribute lo : Integer; attribute hi : Integer; assert constraint {{ lo <= hi }} }}
            part def Main {{ attribute span : Span = new Span({bounds}); }}"
        )
    };
    assert_eq!(outcomes(&range("1, 5"), &["span.hi"]), json!([[5]]));
    assert_reports(&range("5, 1"), &[], "violated-constraint", "violated");
}

#[test]
fn what_has_no_effect_is_reported() {
    const WORKER: &str = "item def Job; part def Worker { port p; exhibit state sm { entry; then a; state a; accept Job via p then a; } }";
    for (body, code, words) in [
        ("part w : Worker; perform action a { send new Job() to w; }", "never-accepted", "only via `p`"),
        ("part d { port o; perform action a { send new Job() via o; } }", "never-accepted", "not connected"),
        ("port o; ref part w : Worker; connect o to w.p;", "no-effect", "carries nothing"),
        ("part w : Worker; attribute n; flow w to n;", "no-effect", "carries nothing"),
        ("exhibit state sm { entry; then a; state a { action forgotten; } }", "never-performed", "`forgotten`"),
        (
            "part w; requirement r { require constraint { w @@ Worker } } satisfy r by w;",
            "no-effect",
            "cannot read metadata",
        ),
    ] {
        assert_reports(&format!("{WORKER} part def Main {{ {body} }}"), &[], code, words);
    }
    let other_port = format!("{WORKER} part def Main :> Worker {{ port q; }}");
    assert_reports(&other_port, &["--send", "Job via q"], "never-accepted", "at `q`");
}

#[test]
fn the_command_line_gives_only_what_a_feature_can_hold() {
    let text = format!(
        "package P {{ {IMPORTS} enum def Mode {{ on; off; }} attribute def Limit {{ attribute to_ : LengthValue; }}
        part def Main {{ attribute mode : Mode; attribute l : LengthValue; attribute f : ForceValue; }} }}"
    );
    let folder = Folder::with(&[("m.sysml", &text)]);
    for (option, value, status) in [
        ("--set", "mode=on", 0),
        ("--set", "mode=7", 2),
        ("--set", "l=3 [km]", 0),
        ("--set", "f=3 [N]", 0),
        ("--set", "l=3 [s]", 2),
        ("--send", "Limit(3 [m])", 0),
        ("--send", "Limit(3 [kg])", 2),
        ("--send", "Limit at 5 [m]", 2),
    ] {
        assert_eq!(folder.run(&["run", "m.sysml", "--entry", "Main", option, value]).status, status, "{value}");
    }
}

#[test]
fn the_functions_of_a_collection_read_its_elements() {
    let text = "action def Main {
        attribute list : Collections::List { :>> elements = (4, 5, 6); }
        attribute n = CollectionFunctions::size(list);
        attribute end_ = CollectionFunctions::last(list);
        attribute has = CollectionFunctions::contains(list, 5);
    }";
    assert_eq!(outcomes(text, &["n", "end_", "has"]), json!([[3, 6, true]]));
}

#[test]
fn a_constant_is_not_assigned() {
    let text = "part def Main { constant attribute k : Integer = 1; perform action a { assign k := 2; } }";
    assert_reports(text, &[], "not-executable", "is constant");
}

#[test]
fn a_variant_may_refer_to_an_action_elsewhere() {
    let text = "action one { out n : Integer = 1; } action two { out n : Integer = 2; }
        action def Family { variation action pick { variant one; variant two; } }
        action def Main :> Family { action :>> pick = pick::two; attribute seen : Integer; first pick then see; action see { assign seen := 7; } }";
    assert_eq!(outcomes(text, &["seen"]), json!([[7]]));
}

#[test]
fn a_sequence_that_changes_in_place_leaves_its_copies_alone() {
    let text = "item def Log { attribute xs : Integer[*]; }
        calc def Rotated { in xs : Integer[*]; attribute ys : Integer[*] := xs; assign ys := (ys, head(ys)); assign ys := tail(ys); (ys, xs) }
        action def Main {
            attribute xs : Integer[*] := 1..3; attribute copy : Integer[*]; attribute logged : Integer[*];
            ref item log : Log := new Log(Main::xs);
            attribute rotated : Integer[*] := Rotated(xs);
            attribute common : Integer[*] := intersection(1..40, 39..80);
            action a { assign copy := xs; assign xs := tail(xs); assign xs := tail(xs); assign log.xs := (log.xs, 9); assign logged := log.xs; }
        }";
    let values = json!([[[3], [1, 2, 3], [1, 2, 3, 9], [2, 3, 1, 1, 2, 3], [39, 40]]]);
    assert_eq!(outcomes(text, &["xs", "copy", "logged", "rotated", "common"]), values);
}

#[test]
fn an_action_may_use_itself_in_many_places() {
    let uses: String = (0..30)
        .map(|it| format!("then if k == {it} + 1 {{ action r{it} : Count {{ in k = Count::k - 1; }} }}"))
        .collect();
    let text = format!(
        "part counter {{ attribute n : Integer := 0; }}
        action def Count {{ in k : Integer; assign counter.n := counter.n + 1; {uses} }}
        action Main : Count {{ in k = 30; }}"
    );
    assert_eq!(outcomes(&text, &["counter.n"]), json!([[31]]));
}

#[test]
fn values_may_depend_on_one_another_deeply_and_twice_over() {
    let chain: String = (1..=600).map(|it| format!("attribute a{it} : Integer = a{0} + a{0} - 1;", it - 1)).collect();
    assert_eq!(outcomes(&format!("part def Main {{ attribute a0 = 1; {chain} }}"), &["a600"]), json!([[1]]));
}

#[test]
fn connected_machines_do_not_start_in_every_order() {
    let parts: String = (0..30)
        .map(|it| format!("part p{it} : Client {{ :>> wait = {it} [s]; }} connect p{it}.o to server.i;"))
        .collect();
    let text = format!(
        "item def Call;
        part def Client {{ port o; attribute wait : DurationValue; exhibit state m {{ entry; then a; state a; accept after wait do send new Call() via o then b; state b; }} }}
        part def Main {{
            part server {{ port i; attribute n : Integer := 0; exhibit state m {{ entry; then s; state s; accept Call via i do assign n := n + 1 then s; }} }}
            {parts}
        }}"
    );
    let (status, report) = explore(&text, &["--observe", "server.n", "--max-states", "1000"]);
    assert_eq!((status, &report["outcomes"][0]["values"]["server.n"]), (0, &json!(30)));
}

#[test]
fn a_loop_variable_and_a_payload_that_lack_a_feature_get_advice() {
    for (body, help) in [
        ("item jobs : Job[2]; for job in jobs { assign n := job.v; }", "`for job : TYPE in"),
        ("action take accept s : Job; then assign n := s.v;", "`take.s`"),
        ("accept job : Job; then assign n := job.v;", "`got.job`"),
    ] {
        let report =
            explore(&format!("item def Job {{ attribute v; }} action def Main {{ attribute n; {body} }}"), &[]).1;
        assert!(report["diagnostics"].to_string().contains(help), "{report}");
    }
}

#[test]
fn an_argument_that_names_the_feature_it_is_for_means_the_one_outside() {
    let text =
        "attribute def Point { attribute x; } action def Main { attribute x = 1; attribute p : Point = new Point(x); }";
    assert_eq!(outcomes(text, &["p.x"]), json!([[1]]));
    assert_reports(&text.replace("attribute x = 1;", ""), &[], "not-executable", "the feature of `Point`");
}

#[test]
fn an_action_may_have_steps_of_many_of_its_own_specializations() {
    let each = |line: fn(usize) -> String| (0..20).map(line).collect::<String>();
    let (steps, kinds) =
        (each(|it| format!("abstract action a{it} : K{it}[*];")), each(|it| format!("action def K{it} :> Main;")));
    assert_eq!(outcomes(&format!("action def Main {{ out n = 1; {steps} }} {kinds}"), &["n"]), json!([[1]]));
}

//! Each rule, as a model that marks its findings: `// ! code` ends the line where one is expected.

use pipeline_diagnostics::{Diagnostic, FileId};
use pipeline_gamma::{Model, check_model, check_trace, parse};

const INTERFACES: &str = "package P
interface Go { out event go in event back }
interface Other { out event go }
";

fn findings(text: &str, model: &str) -> Vec<Diagnostic> {
    let ((file, mut found), (other, _)) = (parse(FileId(0), text), parse(FileId(1), model));
    found.extend(check_model(FileId(0), &file));
    for trace in &file.traces {
        found.extend(check_trace(
            FileId(0),
            &file,
            trace,
            &[Model::new(FileId(0), &file), Model::new(FileId(1), &other)],
        ));
    }
    found.sort_by_key(Diagnostic::span);
    found
}

#[track_caller]
fn assert_marked(text: &str, model: &str) {
    let line = |found: &Diagnostic| text[..found.span().range.start as usize].matches('\n').count();
    let found = findings(text, model);
    let marks = text.lines().enumerate().filter_map(|(index, line)| Some((index, line.split_once("// ! ")?.1)));
    let expected: Vec<_> = marks.flat_map(|(index, codes)| codes.split(' ').map(move |code| (index, code))).collect();
    assert_eq!(found.iter().map(|each| (line(each), each.code.word())).collect::<Vec<_>>(), expected, "{found:#?}");
}

#[track_caller]
fn assert_model(declarations: &str) {
    assert_marked(&format!("{INTERFACES}{declarations}"), "");
}

#[track_caller]
fn assert_region(members: &str) {
    assert_model(&format!(
        "statechart C [ port p : requires Go ] {{ var n : Integer var b : Boolean timeout t
         region Main {{ entry transition to A state A state B\n{members}\n}} }}"
    ));
}

#[test]
fn names_are_unique_in_a_scope_but_not_across_regions() {
    assert_region(
        "state A // ! duplicate-name
         state N { region Inner { entry transition to A state A } }",
    );
    assert_model("statechart Go { } // ! duplicate-name");
}

#[test]
fn an_unresolved_name_suggests_a_near_one_and_nothing_follows_from_it() {
    let text = format!("{INTERFACES} statechart C {{ region R {{ entry transition to Idel state Idle }} }}");
    assert_eq!(findings(&text, "")[0].help.as_deref(), Some("did you mean `Idle`?"));
    assert_model(
        "statechart C [ port p : requires Gone ] { // ! unresolved-name
         region R { entry transition to A state A transition A to A when event p.x / raise p.y; } }",
    );
}

#[test]
fn types_do_not_convert() {
    assert_region(
        "transition A to B when timeout t [n] // ! type-mismatch
         transition A to B when timeout t [not n == 1] // ! type-mismatch
         transition A to B when timeout t [n == b] // ! type-mismatch
         transition A to B when timeout t [A] // ! type-mismatch
         transition A to B when timeout t [isActive(n)] // ! type-mismatch
         transition A to B when timeout t / set t := true s; // ! type-mismatch
         transition A to B when timeout t / assign b := n + 1; // ! type-mismatch
         transition A to B when timeout t [isActive(B) && -n * 2 < 3 == b] / set t := n / 2 s; assign b := !b;",
    );
    assert_model("statechart C { var n : Integer := true } // ! type-mismatch");
}

#[test]
fn a_transition_has_a_trigger_and_stays_in_its_region() {
    assert_region(
        "transition A to B // ! invalid-gamma-transition
         entry transition to B // ! invalid-gamma-transition
         state N { region Inner { // ! missing-entry-transition
             state X
             transition X to A when timeout t // ! invalid-gamma-transition
         } }",
    );
}

#[test]
fn triggers_take_inputs_and_actions_raise_outputs() {
    assert_region(
        "transition A to B when event p.go / raise p.back;
         transition A to B when event p.back // ! wrong-event-direction
         transition A to B when timeout t / raise p.go; // ! wrong-event-direction",
    );
}

#[test]
fn mixed_logic_needs_parentheses() {
    assert_region(
        "transition A to B when timeout t [b or b and b] // ! mixed-logic
         transition A to B when timeout t [b or (b and b) || b]",
    );
}

#[test]
fn bindings_and_channels_join_ports_that_fit() {
    assert_model(
        "statechart L [ port r : requires Go, port p : provides Go, port o : requires Other ] { }
         sync component S [ port r : requires Go, port q : requires Go, port x : requires Go, port y : requires Go ] {
             component a : L component b : L
             bind r -> a.r
             bind r -> b.r // ! invalid-gamma-connection
             bind q -> a.r // ! invalid-gamma-connection
             bind x -> a.p // ! invalid-gamma-connection
             bind y -> a.o // ! invalid-gamma-connection
             channel [ a.p ] -> [ b.r ]
             channel [ b.r ] -> [ a.p ]
             channel [ a.p ] -> [ b.p ] // ! invalid-gamma-connection
             channel [ a.p ] -> [ b.o ] // ! invalid-gamma-connection
         }",
    );
}

#[test]
fn a_component_does_not_contain_itself() {
    assert_model(
        "sync component A { component b : B component again : B }
         sync component B { component a : A } // ! recursive-component",
    );
}

#[test]
fn a_property_has_one_temporal_operator_outermost() {
    assert_model(
        "statechart C { var b : Boolean region R { entry transition to A state A } }
         verification case Fine { component m : C property { (AG m.b or isActive(m.R.A)) } }
         verification case None { component m : C property { m.b } } // ! invalid-property
         verification case Inner { component m : C property { m.b and EF m.b } } // ! invalid-property
         verification case Twice { component m : C property { AG EF m.b } } // ! invalid-property
         verification case Skips { component m : C property { EF isActive(m.A) } } // ! unresolved-name",
    );
}

#[test]
fn a_syntax_error_hides_nothing_in_other_members_and_causes_nothing() {
    assert_region(
        "state 7 Lost // ! syntax-error
         transition A to Lost when timeout t
         transition A to when timeout t // ! syntax-error
         transition A to B when timeout t / assign n := 1 // ! syntax-error
         transition A to B when event p.state // ! syntax-error
         entry transition A // ! syntax-error
         transition A to Gone when timeout t // ! unresolved-name",
    );
    assert_model(
        "statechart Open { region R { entry transition to A state A
         statechart Next { // ! syntax-error
             var n : Integer := 2147483648 // ! syntax-error
             region R { entry transition to Gone } // ! unresolved-name
         }
         /* never closed // ! syntax-error",
    );
}

#[test]
fn the_other_dialect_is_named() {
    assert_region("transition from A to B when p.go // ! gamma-dialect");
    assert_region("initial Start // ! gamma-dialect");
    assert_model("sync component S { channel [ a.p ] -o)- [ b.q ] } // ! gamma-dialect");
    assert_region("state from state initial transition from to initial when timeout t");
}

#[test]
fn deep_nesting_is_refused() {
    for guard in ["(".repeat(5000), "!".repeat(5000), "n + ".repeat(5000), "AG ".repeat(5000)] {
        assert_region(&format!("transition A to B when timeout t [{guard} b] // ! limit-exceeded"));
    }
}

#[test]
fn every_truncation_is_survived() {
    let text =
        format!("{MODEL} trace T of Lights {{ step {{ act {{ reset }} assert {{ variable s.lamp.n == -1 }} }} }}");
    assert!(findings(&text, "").is_empty());
    let broken = (0..text.len()).filter(|&end| !findings(&text[..end], "").is_empty()).count();
    assert!(broken > text.len() * 9 / 10);
}

const MODEL: &str = "package P
interface Go { out event go in event back }
statechart Lamp [ port p : requires Go ] {
    var n : Integer var lit : Boolean timeout t
    region Main {
        entry transition to Off state Off state On
        transition Off to On when event p.go
        transition Off to On when timeout t
        transition On to On when timeout t [lit]
        transition On to On when timeout t [!lit] / raise p.back;
    }
}
sync component System [ port p : requires Go ] { component lamp : Lamp bind p -> lamp.p }
verification case Lights { component s : System property { EF s.lamp.lit } }";

#[track_caller]
fn assert_step(acts: &str, claims: &str) {
    let step = format!("step {{ act {{ {acts}\n}} assert {{ {claims}\n}} }}");
    assert_marked(&format!("package P trace T of Lights {{ {step} }}"), MODEL);
}

#[test]
fn trace_paths_start_at_the_instance_and_end_at_the_right_kind() {
    assert_step(
        "raise s.lamp.p // ! invalid-trace-path",
        "state Lamp.Main.Off // ! invalid-trace-path
         state nothing.Main.Off // ! unresolved-name
         state s.lamp.p // ! invalid-trace-path
         state s.lamp.Main.Of // ! unresolved-name
         transition s.lamp.Main to On // ! invalid-trace-path
         variable s.lamp.t == 0 // ! invalid-trace-path
         state s.lamp.Main.Off",
    );
}

#[test]
fn trace_acts_raise_inputs_and_asserts_outputs() {
    assert_step(
        "raise s.p.go raise s.lamp.p.go
         raise s.p.back // ! invalid-trace-event",
        "raise s.p.back
         raise s.lamp.p.go // ! invalid-trace-event",
    );
}

#[test]
fn trace_values_have_the_type_of_their_variable() {
    assert_step(
        "reset",
        "variable s.lamp.n == - 10 variable s.lamp.lit == true variable s.lamp.n == 4000000000
         variable s.lamp.lit == 5 // ! invalid-trace-value
         variable s.lamp.n == false // ! invalid-trace-value",
    );
}

#[test]
fn a_traced_transition_exists_and_is_unambiguous() {
    assert_step(
        "reset",
        "transition s.lamp.Main.On to Off // ! unknown-trace-transition
         transition s.lamp.Main.On to On when event p.go // ! unknown-trace-transition
         transition s.lamp.Main.Off to On // ! ambiguous-trace-transition
         transition s.lamp.Main.Off to On when timeout t
         transition s.lamp.Main.On to On when timeout t // ! ambiguous-trace-transition
         transition s.lamp.Main.On to On when timeout t #2
         transition s.lamp.Main.On to On when timeout t #3 // ! unknown-trace-transition
         transition s.lamp.Main.Off to Gone // ! unresolved-name",
    );
}

#[test]
fn a_trace_finds_its_case_in_its_own_package_only() {
    assert_marked("package Q trace T of Lights { } // ! unresolved-name", MODEL);
}

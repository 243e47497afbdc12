//! The whole Promela model: one process, whose every step is atomic.

use std::fmt::Write;

use pipeline_steps::{Fault, Format, Storage, System, Term, Variable};

use crate::arithmetic::{CALCULATE, GREATEST};
use crate::statements::{BLOCKED, KINDS, Statements};

/// How many variables one `d_step` clears or prints.
const VARIABLES_IN_STEP: usize = 500;

/// How every model begins.
pub const MARK: &str = "/* Written by pipeline.";

/// What pan prints if it leaves a state unexpanded for the bound on states. Its last count of them does not tell.
pub const CUT: &str = "the bound of states is met";

const PREFACE: &str = " One pass of the loop is one step of the subject; the first initializes it.
 *
 *   spin -o1 -o2 -o3 -a FILE
 *   cc -O2 -DSAFETY -DNOREDUCE -DVECTORSZ={size} -o pan pan.c
 *   ./pan -E -c0 -e -m10000000
 *
 * Each assertion fails at most once. `./pan -A -S -r TRAIL` prints the states of a trail, and one of:
 *   reached N     this is a witness for case N
 *   undefined N   the property of case N cannot be evaluated
 *   stopped       the next step meets an error, an unsupported construct, or a number beyond 32 bits
 * If none fails and pan reports neither a lack of memory nor of depth, no case has a witness.
 *
";

pub struct Model {
    pub text: String,
    /// What each `halt` stands for.
    pub faults: Vec<Option<Fault>>,
    /// Enough bytes for pan's state vector.
    pub vector_size: usize,
}

/// `names` has the name of each goal's case.
pub fn promela(system: &System, names: &[String]) -> String {
    let conditions: Vec<_> = system.goals.iter().map(|goal| goal.condition.clone()).collect();
    model(system, &conditions, names, None).text
}

/// Within a step a number may leave the range that it is kept in, so only what is no number is narrowed.
fn type_of(system: &System, variable: &Variable) -> &'static str {
    match (&variable.format, variable.storage) {
        (Format::Boolean, _) => "bit",
        (Format::Item, _) if system.outline.items.len() < 256 => "byte",
        (Format::Literal(_) | Format::Substate(_), Storage::UpTo(0..256)) => "byte",
        _ => "int",
    }
}

/// `conditions` begins with the goals. The search ends once those are all reached, or the C macro `STATES` exceeds
/// `max_states`.
pub(crate) fn model(system: &System, conditions: &[Term], names: &[String], max_states: Option<usize>) -> Model {
    let mut code = Statements::new(system, conditions);
    code.scope(|code| {
        code.line("if");
        code.nested(":: !started ->", |code| code.block(&system.initialize));
        code.nested(":: else ->", |code| code.block(&system.step));
        code.line("fi;");
        code.block(&system.forget);
    });
    code.line("if :: halt -> goto halted :: else fi;");
    let state: Vec<_> = system.stored().map(|slot| code.names[slot.index()].clone()).collect();
    in_steps(&mut code, state.iter().map(|name| format!("printf(\"%d \", {name});")));
    code.line("printf(\"state\\n\");");
    for (index, condition) in conditions.iter().enumerate() {
        test(&mut code, index, condition, index < system.goals.len());
    }
    code.line("started = 1; goto finish;");
    code.procedures();

    code.line("/* An alternative that is not followed leads to the state before initialization, which is known. */");
    code.line("halted: skip;");
    let stop = once(format!("{} + now.halt % {KINDS}", 2 * conditions.len()), "");
    code.line(format!("d_step {{ if :: halt != {BLOCKED} -> printf(\"stopped %d\\n\", halt); {stop} :: else fi }};"));
    in_steps(&mut code, state.iter().map(|name| format!("{name} = 0;")));
    code.line("started = 0;");
    code.line("finish: skip;");
    let transient = system.slots.iter().zip(&code.names).filter(|(variable, _)| !variable.storage.is_stored());
    let scratch: Vec<_> = transient.map(|(_, name)| name).chain(&code.temporaries).cloned().collect();
    in_steps(&mut code, scratch.iter().map(|name| format!("{name} = 0;")));
    code.line("halt = 0");

    let vector_size = 4 * (system.slots.len() + code.temporaries.len()) + 256;
    let mut text = MARK.to_owned() + &PREFACE.replace("{size}", &vector_size.to_string());
    for (index, (name, goal)) in names.iter().zip(&system.goals).enumerate() {
        let is_plain = |letter: char| letter.is_alphanumeric() || " _:.'-".contains(letter);
        let (name, verdict) =
            (name.replace(|it| !is_plain(it), "_"), if goal.passes_if_reached { "passes" } else { "fails" });
        let caveat =
            if goal.sampled.is_some() { "; without one it is open, since initial values are sampled" } else { "" };
        _ = writeln!(text, " * Case {index}, {name}, {verdict} with a witness{caveat}.");
    }
    _ = writeln!(text, " */\n\n#define MAX {GREATEST}\n{}", if code.calculates { CALCULATE } else { "" });
    for (variable, name) in system.slots.iter().zip(&code.names) {
        _ = writeln!(text, "{} {name};", type_of(system, variable));
    }
    code.temporaries.iter().for_each(|name| _ = writeln!(text, "int {name};"));
    // Spin allows no call in a `c_expr`, but knows one only by a name before its parenthesis.
    let bound = max_states.map(|most| format!(" c_expr {{ STATES <= {most}.0 + 1 || (cut)() }};")).unwrap_or_default();
    if max_states.is_some() {
        _ = writeln!(
            text,
            "c_decl {{ static int cut(void) {{ static int said; if (!said) puts(\"{CUT}\"); said = 1; return 0; }} }}"
        );
    }
    _ = write!(
        text,
        "bit started;\nint halt;\nc_decl {{ static char heard[{}]; static int witnesses; }}\n\n\
         active proctype subject() {{\n  end: do :: atomic {{ c_expr {{ witnesses < {} }};{bound}\n{}  }} od\n}}\n",
        2 * conditions.len() + KINDS,
        system.goals.len(),
        code.text
    );
    Model { text, faults: code.faults, vector_size }
}

fn in_steps(code: &mut Statements<'_>, statements: impl Iterator<Item = String>) {
    for chunk in statements.collect::<Vec<_>>().chunks(VARIABLES_IN_STEP) {
        code.nested("d_step {", |code| chunk.iter().for_each(|statement| code.line(statement)));
        code.line("};");
    }
}

/// An assertion that fails the first time only. C variables are no part of the state, so backtracking leaves them.
fn once(index: impl std::fmt::Display, then: &str) -> String {
    format!("if :: c_expr {{ !heard[{index}] }} -> c_code {{ heard[{index}] = 1; {then}}}; assert(false) :: else fi")
}

fn test(code: &mut Statements<'_>, index: usize, condition: &Term, is_goal: bool) {
    let can_halt = code.scope(|code| {
        let holds = code.value(condition);
        let report = once(2 * index, if is_goal { "witnesses++; " } else { "" });
        code.line(format!("d_step {{ if :: {holds} -> printf(\"reached {index}\\n\"); {report} :: else fi }};"));
        code.release();
    });
    if can_halt {
        let report = once(2 * index + 1, "");
        code.line(format!(
            "d_step {{ if :: halt -> printf(\"undefined {index} %d\\n\", halt); halt = 0; {report} :: else fi }};"
        ));
    }
}

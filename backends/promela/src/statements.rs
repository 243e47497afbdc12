//! Blocks and terms as Promela statements.
//!
//! An alternative that cannot go on sets `halt` and jumps to the end of what encloses it. No jump may leave a `d_step`,
//! so each of those has an end of its own, after which `halt` is tested.

use std::fmt::Write;

use pipeline_steps::{Comparison, Fault, Op, Operator, Procedure, Site, Slot, StopKind, System, Term};
use pipeline_verification::kind_of;

use crate::arithmetic::{FAILURES, fits, letter, native};

/// `halt % KINDS` is a `StopKind` or `BLOCKED`, and `halt / KINDS` is one more than an index into `faults`.
pub(crate) const KINDS: usize = 4;
pub(crate) const BLOCKED: usize = 3;
/// A procedure up to this size is copied into each caller. A larger one is jumped to, unless it has one caller.
const INLINE_SIZE: usize = 40;
/// Spin refuses a `d_step` of more than 2,048 statements, and one unit of size makes a few.
const STEP_SIZE: usize = 200;

#[derive(Clone, Copy, Default)]
struct Shape {
    size: usize,
    /// Whether it chooses, or jumps to a procedure. It cannot then be in a `d_step`.
    is_open: bool,
}

impl std::iter::Sum for Shape {
    fn sum<I: Iterator<Item = Self>>(shapes: I) -> Self {
        shapes.fold(Self::default(), |sum, it| Self { size: sum.size + it.size, is_open: sum.is_open || it.is_open })
    }
}

#[derive(Clone, Default)]
struct Routine {
    callers: usize,
    shape: Option<Shape>,
    /// How many jumps to it have been written.
    jumps: usize,
}

pub(crate) struct Statements<'a> {
    system: &'a System,
    pub text: String,
    pub names: Vec<String>,
    /// The integers that the statements need besides the slots.
    pub temporaries: Vec<String>,
    /// `None` is a constant that Promela cannot hold.
    pub faults: Vec<Option<Fault>>,
    pub calculates: bool,
    routines: Vec<Routine>,
    /// The procedures that are jumped to, in the order of their first call.
    jumped_to: Vec<Procedure>,
    /// Temporaries are named by their procedure, so that a call overwrites none of its caller's.
    frame: usize,
    in_use: usize,
    labels: usize,
    /// The label that a halt jumps to, and whether any does.
    exit: (usize, bool),
    is_in_step: bool,
    depth: usize,
}

fn is_expression(term: &Term) -> bool {
    !matches!(term, Term::Compute(..) | Term::After(..))
        && term.constant().is_none_or(fits)
        && term.operands().iter().all(is_expression)
}

impl<'a> Statements<'a> {
    pub(crate) fn new(system: &'a System, conditions: &[Term]) -> Self {
        let name = |(index, variable): (usize, &pipeline_steps::Variable)| {
            let path = variable.path.as_deref().unwrap_or_default();
            let words = path.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
            let name = words.fold(format!("v{index}"), |name, word| name + "_" + word);
            name[..name.len().min(60)].to_owned()
        };
        let routines =
            system.callers(conditions).into_iter().map(|callers| Routine { callers, ..Routine::default() }).collect();
        Self {
            system,
            text: String::new(),
            names: system.slots.iter().enumerate().map(name).collect(),
            temporaries: Vec::new(),
            faults: Vec::new(),
            calculates: false,
            routines,
            jumped_to: Vec::new(),
            frame: 0,
            in_use: 0,
            labels: 0,
            exit: (0, false),
            is_in_step: false,
            depth: 2,
        }
    }

    pub(crate) fn line(&mut self, line: impl std::fmt::Display) {
        _ = writeln!(self.text, "{:1$}{line}", "", 2 * self.depth.min(40));
    }

    pub(crate) fn nested(&mut self, opening: impl std::fmt::Display, write: impl FnOnce(&mut Self)) {
        self.line(opening);
        self.depth += 1;
        let before = self.text.len();
        write(self);
        if self.text.len() == before {
            self.line("skip;");
        }
        self.depth -= 1;
    }

    /// Writes statements that a halt skips the rest of. Tells whether they can halt.
    pub(crate) fn scope(&mut self, write: impl FnOnce(&mut Self)) -> bool {
        self.labels += 1;
        let outer = std::mem::replace(&mut self.exit, (self.labels, false));
        write(self);
        let (label, can_halt) = std::mem::replace(&mut self.exit, outer);
        if can_halt {
            self.line(format!("out{label}: skip;"));
        }
        can_halt
    }

    /// The procedures that were jumped to. Control must not fall into them.
    pub(crate) fn procedures(&mut self) {
        let mut bodies = Vec::new();
        while let Some(&procedure) = self.jumped_to.get(bodies.len()) {
            let outer = std::mem::take(&mut self.text);
            (self.frame, self.in_use) = (procedure.index() + 1, 0);
            self.line(format!("call{}: skip;", procedure.0));
            self.scope(|this| this.block(&this.system.procedures[procedure.index()]));
            bodies.push((procedure, std::mem::replace(&mut self.text, outer)));
        }
        for (Procedure(index), body) in bodies {
            self.text += &body;
            self.line("if");
            for jump in 0..self.routines[index as usize].jumps {
                self.line(format!(":: from{index} == {jump} -> goto back{index}_{jump};"));
            }
            self.line("fi;");
        }
    }

    /// The shape of a call.
    fn call_shape(&mut self, procedure: Procedure) -> Shape {
        if self.is_inlined(procedure) { self.body_shape(procedure) } else { Shape { size: 1, is_open: true } }
    }

    fn is_inlined(&mut self, procedure: Procedure) -> bool {
        // One caller is enough only if that is not itself copied, which its size then sees to.
        self.routines[procedure.index()].callers <= 1 || self.body_shape(procedure).size <= INLINE_SIZE
    }

    fn body_shape(&mut self, procedure: Procedure) -> Shape {
        let (known, system) = (self.routines[procedure.index()].shape, self.system);
        let shape = known.unwrap_or_else(|| system.procedures[procedure.index()].iter().map(|op| self.shape(op)).sum());
        *self.routines[procedure.index()].shape.insert(shape)
    }

    fn shape(&mut self, op: &Op) -> Shape {
        let (terms, blocks) = op.contents();
        let own = match op {
            Op::Record(..) => return Shape::default(),
            Op::Call(procedure) => return self.call_shape(*procedure),
            Op::Choose(arms, _) => Shape { size: 1 + blocks.len(), is_open: arms.len() > 1 },
            _ => Shape { size: 1 + blocks.len(), is_open: matches!(op, Op::Pick(..)) },
        };
        let of_terms = terms.into_iter().map(|term| self.term_shape(term)).sum();
        [own, of_terms, blocks.into_iter().flatten().map(|op| self.shape(op)).sum()].into_iter().sum()
    }

    fn term_shape(&mut self, term: &Term) -> Shape {
        if is_expression(term) {
            return Shape::default();
        }
        let before = if let Term::After(block, _) = term { block.as_slice() } else { &[] };
        let own = Shape { size: 2 + term.operands().len(), is_open: false };
        let before = before.iter().map(|op| self.shape(op)).sum();
        [own, before, term.operands().iter().map(|operand| self.term_shape(operand)).sum()].into_iter().sum()
    }

    /// Makes one `d_step` of each stretch that chooses nothing.
    pub(crate) fn block(&mut self, mut block: &[Op]) {
        if self.is_in_step {
            return block.iter().for_each(|op| self.op(op));
        }
        while let Some(first) = block.first() {
            let (mut size, mut length) = (0, 0);
            while let Some(shape) = block.get(length).map(|op| self.shape(op))
                && !shape.is_open
                && size + shape.size <= STEP_SIZE
            {
                (size, length) = (size + shape.size, length + 1);
            }
            if length == 0 {
                self.op(first);
            } else if size > 0 {
                let mut can_halt = false;
                self.is_in_step = true;
                self.nested("d_step {", |this| {
                    this.line("skip;");
                    can_halt = this.scope(|this| this.block(&block[..length]));
                });
                self.is_in_step = false;
                self.line("};");
                if can_halt {
                    self.leave_if_halted();
                }
            }
            block = &block[length.max(1)..];
        }
    }

    fn leave(&mut self) -> String {
        self.exit.1 = true;
        format!("goto out{}", self.exit.0)
    }

    fn leave_if_halted(&mut self) {
        let leave = self.leave();
        self.line(format!("if :: halt -> {leave} :: else fi;"));
    }

    fn halt(&mut self, fault: Option<Fault>) -> String {
        self.faults.push(fault);
        let kind = fault.map_or(StopKind::Limit, |fault| kind_of(self.system, fault));
        format!("halt = {}; {}", self.faults.len() * KINDS + kind as usize, self.leave())
    }

    fn temporary(&mut self) -> String {
        self.in_use += 1;
        self.declare(format!("t{}_{}", self.frame, self.in_use))
    }

    /// Frees the temporaries of the values so far.
    pub(crate) fn release(&mut self) {
        self.in_use = 0;
    }

    fn declare(&mut self, name: String) -> String {
        if !self.temporaries.contains(&name) {
            self.temporaries.push(name.clone());
        }
        name
    }

    fn op(&mut self, op: &Op) {
        let in_use = self.in_use;
        match op {
            Op::Assign(slot, value) => {
                let value = self.value(value);
                self.line(format!("{} = {value};", self.names[slot.index()]));
            }
            Op::If(condition, then, otherwise) => self.choose([(condition, then)].into_iter(), otherwise),
            Op::Choose(arms, otherwise) => self.choose(arms.iter().map(|(guard, block)| (guard, block)), otherwise),
            Op::Switch(slot, cases) => {
                let guards: Vec<_> = (0..cases.len() as i64).map(|index| Term::equal(*slot, index)).collect();
                self.choose(guards.iter().zip(cases).filter(|(_, case)| !case.is_empty()), &[]);
            }
            Op::Pick(slot, first, last) => self.pick(*slot, first, last),
            Op::While(condition, body) => {
                self.line("do");
                self.nested(":: true ->", |this| {
                    let condition = this.value(condition);
                    this.line(format!("if :: {condition} :: else -> break fi;"));
                    this.block(body);
                });
                self.line("od; skip;");
            }
            Op::Call(procedure) if self.is_inlined(*procedure) => {
                self.block(&self.system.procedures[procedure.index()])
            }
            Op::Call(procedure) => self.jump_to(*procedure),
            Op::Blocked => {
                let leave = self.leave();
                self.line(format!("halt = {BLOCKED}; {leave};"));
            }
            Op::Stop(stop) => {
                let halt = self.halt(Some(Fault::Stop(*stop)));
                self.line(format!("{halt};"));
            }
            Op::Record(..) => {}
        }
        self.in_use = in_use;
    }

    fn choose<'b>(&mut self, arms: impl Iterator<Item = (&'b Term, &'b Vec<Op>)>, otherwise: &[Op]) {
        let arms: Vec<_> = arms.map(|(guard, block)| (self.value(guard), block)).collect();
        if arms.is_empty() {
            return self.block(otherwise);
        }
        self.line("if");
        for (guard, block) in arms {
            self.nested(format!(":: {guard} ->"), |this| this.block(block));
        }
        self.nested(":: else ->", |this| this.block(otherwise));
        self.line("fi;");
    }

    fn pick(&mut self, slot: Slot, first: &Term, last: &Term) {
        let (name, first) = (self.names[slot.index()].clone(), self.value(first));
        self.line(format!("{name} = {first};"));
        let last = self.value(last);
        self.line(format!("do :: {name} < {last} -> {name}++ :: true -> break od; skip;"));
    }

    fn jump_to(&mut self, procedure: Procedure) {
        let (index, jump) = (procedure.0, self.routines[procedure.index()].jumps);
        self.routines[procedure.index()].jumps += 1;
        self.jumped_to.extend((jump == 0).then_some(procedure));
        let from = self.declare(format!("from{index}"));
        self.line(format!("{from} = {jump}; goto call{index};"));
        self.line(format!("back{index}_{jump}: skip;"));
        self.leave_if_halted();
    }

    /// An expression for the term, after any statements that it needs.
    pub(crate) fn value(&mut self, term: &Term) -> String {
        match term {
            Term::Constant(value) if !fits(*value) => {
                let halt = self.halt(None);
                self.line(format!("{halt};"));
                "0".into()
            }
            Term::Constant(value) if *value < 0 => format!("(0 - {})", -value),
            Term::Constant(value) => value.to_string(),
            Term::Slot(slot) => self.names[slot.index()].clone(),
            Term::Not(inner) => format!("(!{})", self.value(inner)),
            Term::Compare(comparison, operands) => {
                let symbol = if *comparison == Comparison::Equal { "==" } else { "<" };
                format!("({} {symbol} {})", self.value(&operands[0]), self.value(&operands[1]))
            }
            Term::All(terms) | Term::Any(terms) => self.junction(terms, matches!(term, Term::All(_))),
            Term::If(terms) if is_expression(term) => {
                format!("({} -> {} : {})", self.value(&terms[0]), self.value(&terms[1]), self.value(&terms[2]))
            }
            Term::If(terms) => {
                let (result, condition) = (self.temporary(), self.value(&terms[0]));
                self.line("if");
                self.nested(format!(":: {condition} ->"), |this| this.store(&result, &terms[1]));
                self.nested(":: else ->", |this| this.store(&result, &terms[2]));
                self.line("fi;");
                result
            }
            Term::After(block, value) => {
                let result = self.temporary();
                self.block(block);
                self.store(&result, value);
                result
            }
            Term::Compute(operator, operands, site) => self.compute(*operator, operands, *site),
        }
    }

    fn store(&mut self, name: &str, term: &Term) {
        let value = self.value(term);
        self.line(format!("{name} = {value};"));
    }

    fn junction(&mut self, terms: &[Term], is_all: bool) -> String {
        if terms.iter().all(is_expression) {
            let values: Vec<_> = terms.iter().map(|term| self.value(term)).collect();
            return format!("({})", values.join(if is_all { " && " } else { " || " }));
        }
        let result = self.temporary();
        self.line(format!("{result} = {};", u8::from(is_all)));
        for term in terms {
            let in_use = self.in_use;
            self.nested(format!("if :: {}{result} ->", if is_all { "" } else { "!" }), |this| {
                this.store(&result, term)
            });
            self.line(":: else fi;");
            self.in_use = in_use;
        }
        format!("({result} != 0)")
    }

    fn compute(&mut self, operator: Operator, operands: &[Term; 2], site: Site) -> String {
        let (result, left, right) = (self.temporary(), self.value(&operands[0]), self.value(&operands[1]));
        if let Some((symbol, fails, undefined)) = native(operator, &left, &right) {
            let halt = self.halt(Some(Fault::Arithmetic(undefined, site)));
            self.line(format!("if :: {fails} -> {halt} :: else -> {result} = {left} {symbol} {right} fi;"));
            return result;
        }
        self.calculates = true;
        let (other, letter) = (self.temporary(), letter(operator));
        self.line(format!("{result} = {left}; {other} = {right};"));
        self.line(format!("c_code {{ now.halt = calculate('{letter}', now.{result}, now.{other}, &now.{result}); }};"));
        let arm = |(failure, undefined): (usize, _)| {
            format!(":: halt == {failure} -> {} ", self.halt(Some(Fault::Arithmetic(undefined, site))))
        };
        let arms: String = (1..).zip(FAILURES).map(arm).collect();
        self.line(format!("if {arms}:: else fi;"));
        result
    }
}

//! Calculations. Each becomes a procedure for every depth at which it is called, so recursion needs no stack.

use foldhash::HashMap;
use pipeline_ir::{FunctionId, Local, Site, Step};

use super::meaning::{Kind, Meaning};
use super::{Lowering, stopping};
use crate::{Block, Op, Slot, Stop, Term};

const DEEPEST_CALL: usize = 64;
/// Calls with constant arguments are evaluated here down to this depth, so that a duration can be one.
const DEEPEST_FOLDING: usize = 4;

/// The calculation whose body is being lowered.
#[derive(Default)]
pub(super) struct Frame {
    pub locals: HashMap<Local, Meaning>,
    depth: usize,
    wants_real: bool,
    result: Option<Meaning>,
    has_returned: Option<Slot>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Instance {
    function: FunctionId,
    depth: usize,
    wants_real: bool,
    /// A scalar has its kind and no term.
    arguments: Vec<Meaning>,
}

#[derive(Clone)]
pub(super) struct Lowered {
    /// For each scalar argument.
    parameters: Vec<Slot>,
    call: Block,
    result: (Term, Kind),
}

impl Lowering<'_> {
    pub(super) fn call(
        &mut self,
        site: Site,
        function: FunctionId,
        arguments: Vec<Meaning>,
        wants_real: bool,
    ) -> super::Lowered {
        let (depth, definition) = (self.frame.depth + 1, &self.program.functions[function]);
        if depth > DEEPEST_CALL {
            return Err(self.limit(site, format!("calculations call each other more than {DEEPEST_CALL} deep")));
        }
        let is_known = |argument: &Meaning| argument.is_constant() || !matches!(argument, Meaning::Scalar(..));
        if let [Step::Return(value)] = definition.body.as_slice()
            && depth <= DEEPEST_FOLDING
            && arguments.iter().all(is_known)
        {
            let frame = Frame { locals: (0..).map(Local).zip(arguments).collect(), depth, ..Frame::default() };
            return self.within(frame, |lowering| lowering.meaning(value, wants_real));
        }
        let (mut values, mut shapes) = (Vec::new(), arguments);
        for shape in &mut shapes {
            if let Meaning::Scalar(term, _) = shape {
                values.push(std::mem::replace(term, Term::FALSE));
            }
        }
        let instance = Instance { function, depth, wants_real, arguments: shapes };
        let lowered = self.functions.get(&instance).cloned().unwrap_or_else(|| {
            let lowered = self.function(&instance);
            self.functions.insert(instance, lowered.clone());
            lowered
        })?;
        // An argument may call the same procedure, so all are evaluated before any parameter is written.
        let (mut block, mut passing) = (Vec::new(), Vec::new());
        for (parameter, value) in lowered.parameters.into_iter().zip(values) {
            let value = self.held(value, &mut block);
            passing.push(Op::Assign(parameter, value));
        }
        block.extend(passing.into_iter().chain(lowered.call));
        Ok(Meaning::Scalar(Term::After(block, Box::new(lowered.result.0)), lowered.result.1))
    }

    /// A term that keeps the value that `value` has at this point of the block.
    pub(super) fn held(&mut self, value: Term, block: &mut Block) -> Term {
        if value.constant().is_some() {
            return value;
        }
        let copy = self.scratch();
        block.push(Op::Assign(copy, value));
        copy.into()
    }

    pub(super) fn within<T>(&mut self, frame: Frame, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.frame, frame);
        let result = lower(self);
        self.frame = outer;
        result
    }

    fn function(&mut self, instance: &Instance) -> Result<Lowered, Stop> {
        let (definition, mut parameters) = (&self.program.functions[instance.function], Vec::new());
        let mut arguments = instance.arguments.clone();
        for argument in &mut arguments {
            if let Meaning::Scalar(term, _) = argument {
                let parameter = self.scratch();
                parameters.push(parameter);
                *term = parameter.into();
            }
        }
        let has_returned = self.scratch();
        let locals = (0..).map(Local).zip(arguments).collect();
        let frame = Frame {
            locals,
            depth: instance.depth,
            wants_real: instance.wants_real,
            result: None,
            has_returned: Some(has_returned),
        };
        let (body, result) =
            self.within(frame, |lowering| (lowering.steps(&definition.body), lowering.frame.result.take()));
        let Some(result) = result else {
            return Err(first_stop(&body)
                .unwrap_or_else(|| self.refuse_outright(definition.site, "a calculation that gives no value", "")));
        };
        let mut block = if instance.depth > 1 { self.count_work(definition.site) } else { Vec::new() };
        block.extend([Op::assign(has_returned, false)].into_iter().chain(body));
        let (mut result, kind) = self.scalar(definition.site, result)?;
        if !matches!(definition.body.last(), Some(Step::Return(_))) {
            let nothing = self.refuse_outright(definition.site, "a calculation that ends without a value", "");
            result = Term::conditional(has_returned.into(), result, stopping(nothing));
        }
        Ok(Lowered { parameters, call: self.shared(block), result: (result, kind) })
    }

    fn steps(&mut self, steps: &[Step]) -> Block {
        let mut block = Vec::new();
        for step in steps {
            let ops = self.step(step).unwrap_or_else(|stop| vec![Op::Stop(stop)]);
            block.push(Op::when(self.is_running(), ops));
        }
        block
    }

    /// Holds unless the calculation has returned.
    pub(super) fn is_running(&self) -> Term {
        self.frame.has_returned.map_or(Term::TRUE, |slot| Term::from(slot).negated())
    }

    fn step(&mut self, step: &Step) -> super::Lowered<Block> {
        match step {
            Step::Assign(local, value) => {
                // A parameter that was given no argument gets its declared value so.
                let home = self.frame.locals.get(local).cloned().filter(|home| *home != Meaning::Sequence(Vec::new()));
                let meaning = self.meaning(
                    value,
                    matches!(home, Some(Meaning::Scalar(_, Kind::Ratio(_)))) || self.frame.wants_real,
                )?;
                let home = home.unwrap_or_else(|| self.scratch_like(&meaning));
                self.frame.locals.insert(*local, home.clone());
                self.store(value.site, &home, meaning)
            }
            Step::Return(value) => {
                let meaning = self.meaning(value, self.frame.wants_real)?;
                let home = self.frame.result.clone().unwrap_or_else(|| self.scratch_like(&meaning));
                self.frame.result = Some(home.clone());
                let returned = self.frame.has_returned.map(|slot| Op::assign(slot, true));
                Ok(self.store(value.site, &home, meaning)?.into_iter().chain(returned).collect())
            }
            Step::If(condition, then, otherwise) => {
                Ok(vec![Op::If(self.condition(condition), self.steps(then), self.steps(otherwise))])
            }
            Step::Loop { while_, body, until } => {
                let site = while_.iter().chain(until).next().map_or(Site::default(), |condition| condition.site);
                Ok(self.repeat(site, while_.as_ref(), until.as_ref(), |lowering| lowering.steps(body)))
            }
            Step::For(local, over, body) => self.for_each(over, |lowering, item| {
                lowering.frame.locals.insert(*local, item);
                lowering.steps(body)
            }),
        }
    }
}

fn first_stop(block: &Block) -> Option<Stop> {
    block.iter().find_map(|op| {
        if let Op::Stop(stop) = op { Some(*stop) } else { op.contents().1.into_iter().find_map(first_stop) }
    })
}

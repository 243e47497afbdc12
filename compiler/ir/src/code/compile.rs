//! From trees to register code. Locals have the first registers, and temporaries are a stack above them.

use super::{Code, Instruction, Operand, Register, Routine};
use crate::*;

impl<'a> Code<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self::with_division(program, BinaryOp::Divide)
    }

    /// Reads every `/` as `division`, for a semantics in which it is [`BinaryOp::Quotient`].
    pub fn with_division(program: &'a Program, division: BinaryOp) -> Self {
        let mut code = Self {
            program,
            division,
            instructions: Vec::new(),
            sites: Vec::new(),
            constants: vec![Value::Null],
            functions: Table::default(),
            bound: Table::default(),
        };
        for function in program.functions.values() {
            let mut locals = function.parameters.max(assigned_locals(&function.body));
            Step::expressions(&function.body, &mut |expression| locals = locals.max(used_locals(expression)));
            let mut emitter = Emitter::new(&mut code, locals, function.site);
            for local in function.parameters..locals {
                emitter.emit(Instruction::Move(local, NULL));
            }
            emitter.steps(&function.body, locals);
            let routine = emitter.finish(NULL);
            code.functions.push(routine);
        }
        for slot in program.slots.values() {
            let routine = if let Initial::Bound(bound) = &slot.initial { Some(code.compile(bound)) } else { None };
            code.bound.push(routine);
        }
        code
    }

    pub fn program(&self) -> &'a Program {
        self.program
    }

    pub fn compile(&mut self, expression: &Expression) -> Routine {
        let locals = used_locals(expression);
        let mut emitter = Emitter::new(self, locals, expression.site);
        let result = emitter.operand(expression, locals);
        emitter.finish(result)
    }
}

const NULL: Operand = Operand::Constant(0);

fn is_reshaped(local: Local, builtin: Builtin, arguments: &[Expression]) -> bool {
    matches!(builtin, Builtin::Concatenate | Builtin::Tail)
        && arguments.first().is_some_and(|first| first.kind == ExpressionKind::Local(local))
}

fn used_locals(expression: &Expression) -> u32 {
    let mut count = 0;
    expression.visit(&mut |inner| match inner.kind {
        ExpressionKind::Local(local) => count = count.max(local.0 + 1),
        ExpressionKind::Iterate { variable, .. } => count = count.max(variable.0 + 2),
        _ => {}
    });
    count
}

fn assigned_locals(steps: &[Step]) -> u32 {
    let each = steps.iter().map(|step| match step {
        Step::Assign(local, _) => local.0 + 1,
        Step::For(local, _, body) => assigned_locals(body).max(local.0 + 1),
        Step::If(_, then, otherwise) => assigned_locals(then).max(assigned_locals(otherwise)),
        Step::Loop { body, .. } => assigned_locals(body),
        Step::Return(_) => 0,
    });
    each.max().unwrap_or(0)
}

struct Emitter<'c, 'a> {
    code: &'c mut Code<'a>,
    routine: Routine,
    site: Site,
}

impl<'c, 'a> Emitter<'c, 'a> {
    fn new(code: &'c mut Code<'a>, locals: u32, site: Site) -> Self {
        Self { routine: Routine { start: code.instructions.len() as u32, registers: locals }, code, site }
    }

    fn finish(mut self, result: Operand) -> Routine {
        self.emit(Instruction::Return(result));
        self.routine
    }

    fn here(&self) -> u32 {
        self.code.instructions.len() as u32
    }

    fn emit(&mut self, instruction: Instruction) -> u32 {
        self.code.instructions.push(instruction);
        self.code.sites.push(self.site);
        self.here() - 1
    }

    /// Makes an earlier jump lead here.
    fn land(&mut self, jump: u32) {
        let here = self.here();
        if let Instruction::Jump(target)
        | Instruction::JumpIf(_, _, target)
        | Instruction::JumpUnlessNull(_, target)
        | Instruction::Next { exit: target, .. } = &mut self.code.instructions[jump as usize]
        {
            *target = here;
        }
    }

    fn constant(&mut self, value: Value) -> Operand {
        self.code.constants.push(value);
        Operand::Constant(self.code.constants.len() as u32 - 1)
    }

    fn jump_if(&mut self, condition: &Expression, wanted: bool, free: Register) -> u32 {
        let operand = self.operand(condition, free);
        let outer = std::mem::replace(&mut self.site, condition.site);
        let jump = self.emit(Instruction::JumpIf(operand, wanted, 0));
        self.site = outer;
        jump
    }

    /// Leaves the value where it is if it needs no computing, and otherwise in `free`.
    fn operand(&mut self, expression: &Expression, free: Register) -> Operand {
        match &expression.kind {
            ExpressionKind::Constant(value) => self.constant(value.clone()),
            ExpressionKind::Local(local) => Operand::Register(local.0),
            ExpressionKind::Slot(slot) if !matches!(self.code.program.slots[*slot].initial, Initial::Bound(_)) => {
                Operand::Slot(*slot)
            }
            _ => {
                self.compute(expression, free);
                Operand::Register(free)
            }
        }
    }

    fn arguments<'e>(&mut self, arguments: impl Iterator<Item = &'e Expression>, first: Register) {
        (first..).zip(arguments).for_each(|(register, argument)| self.compute(argument, register));
    }

    /// Puts the value in `to`, and may use every register above it.
    fn compute(&mut self, expression: &Expression, to: Register) {
        use ExpressionKind as Kind;
        let outer = std::mem::replace(&mut self.site, expression.site);
        self.routine.registers = self.routine.registers.max(to + 1);
        let last = match &expression.kind {
            Kind::Slot(slot) if matches!(self.code.program.slots[*slot].initial, Initial::Bound(_)) => {
                Some(Instruction::Bound(to, *slot))
            }
            Kind::Constant(_) | Kind::Local(_) | Kind::Slot(_) => {
                Some(Instruction::Move(to, self.operand(expression, to)))
            }
            Kind::IsActive(state) => Some(Instruction::IsActive(to, *state)),
            Kind::Unary(op, operand) => Some(Instruction::Unary(to, *op, self.operand(operand, to))),
            Kind::Binary(op, left, right) => self.binary(*op, left, right, to),
            Kind::Conditional(condition, then, otherwise) => {
                let skip = self.jump_if(condition, false, to);
                self.compute(then, to);
                let end = self.emit(Instruction::Jump(0));
                self.land(skip);
                self.compute(otherwise, to);
                self.land(end);
                None
            }
            Kind::Field(operand, feature) => Some(Instruction::Field(to, self.operand(operand, to), *feature)),
            Kind::Builtin(builtin, arguments) => {
                self.arguments(arguments.iter(), to);
                Some(Instruction::Builtin(to, *builtin, arguments.len() as u32))
            }
            Kind::Call(function, arguments) => {
                self.arguments(arguments.iter(), to);
                Some(Instruction::Call(to, *function))
            }
            Kind::New(class, arguments) => {
                self.arguments(arguments.iter().map(|it| &it.1), to);
                Some(Instruction::New(to, *class, arguments.iter().map(|it| it.0).collect()))
            }
            Kind::Is { operand, ty, exact } => Some(Instruction::Is(to, self.operand(operand, to), *ty, *exact)),
            Kind::As(operand, ty) => Some(Instruction::As(to, self.operand(operand, to), *ty)),
            Kind::All(class) => Some(Instruction::All(to, *class)),
            Kind::Iterate { kind, over, variable, body } => {
                self.iterate(*kind, over, variable.0, body, to);
                None
            }
        };
        last.map(|instruction| self.emit(instruction));
        self.site = outer;
    }

    fn binary(&mut self, op: BinaryOp, left: &Expression, right: &Expression, to: Register) -> Option<Instruction> {
        // The left operand that settles the result, and that result.
        let (settling, result) = match op {
            BinaryOp::And => (false, false),
            BinaryOp::Or => (true, true),
            BinaryOp::Implies => (false, true),
            BinaryOp::Coalesce => {
                self.compute(left, to);
                let end = self.emit(Instruction::JumpUnlessNull(Operand::Register(to), 0));
                self.compute(right, to);
                self.land(end);
                return None;
            }
            _ => {
                let op = if op == BinaryOp::Divide { self.code.division } else { op };
                return Some(Instruction::Binary(to, op, self.operand(left, to), self.operand(right, to + 1)));
            }
        };
        let settled = [self.jump_if(left, settling, to), self.jump_if(right, result, to)];
        let (other, result) = (self.constant((!result).into()), self.constant(result.into()));
        self.emit(Instruction::Move(to, other));
        let end = self.emit(Instruction::Jump(0));
        settled.into_iter().for_each(|jump| self.land(jump));
        self.emit(Instruction::Move(to, result));
        self.land(end);
        None
    }

    /// Begins a loop over a sequence, which uses the registers `items` and the one after. Gives its `Next`.
    fn begin_items(&mut self, over: &Expression, item: Register, items: Register) -> u32 {
        self.compute(over, items);
        self.compute(&Expression::constant(over.site, 0), items + 1);
        self.emit(Instruction::Next { item, items, exit: 0 })
    }

    fn iterate(&mut self, kind: Iteration, over: &Expression, variable: Register, body: &Expression, to: Register) {
        let (item, free) = (variable + u32::from(kind == Iteration::Reduce), to + 3);
        self.routine.registers = self.routine.registers.max(free + 1);
        let quantifies = matches!(kind, Iteration::ForAll | Iteration::Exists);
        let start = if quantifies { self.constant((kind == Iteration::ForAll).into()) } else { NULL };
        self.emit(Instruction::Move(to, start));
        let next = self.begin_items(over, item, to + 1);
        let mut exits = vec![next];
        match kind {
            Iteration::Collect => {
                self.compute(body, free);
                self.emit(Instruction::Append(to, free));
            }
            Iteration::Select | Iteration::Reject => {
                let skip = self.jump_if(body, kind == Iteration::Reject, free);
                self.emit(Instruction::Append(to, item));
                self.land(skip);
            }
            Iteration::ForAll | Iteration::Exists => {
                let skip = self.jump_if(body, kind == Iteration::ForAll, free);
                self.emit(Instruction::Unary(to, UnaryOp::Not, Operand::Register(to)));
                exits.push(self.emit(Instruction::Jump(0)));
                self.land(skip);
            }
            Iteration::Reduce => {
                let later = self.emit(Instruction::JumpUnlessNull(Operand::Register(to), 0));
                self.emit(Instruction::Move(to, Operand::Register(item)));
                self.emit(Instruction::Jump(next));
                self.land(later);
                self.emit(Instruction::Move(variable, Operand::Register(to)));
                let result = self.operand(body, free);
                self.emit(Instruction::Move(to, result));
            }
        }
        self.emit(Instruction::Jump(next));
        exits.into_iter().for_each(|jump| self.land(jump));
    }

    fn steps(&mut self, steps: &[Step], free: Register) {
        for step in steps {
            match step {
                Step::Assign(local, Expression { site, kind: ExpressionKind::Builtin(builtin, arguments) })
                    if is_reshaped(*local, *builtin, arguments) =>
                {
                    let outer = std::mem::replace(&mut self.site, *site);
                    self.routine.registers = self.routine.registers.max(free + 1);
                    self.arguments(arguments[1..].iter(), free + 1);
                    // The sequence is taken out of its local, so that it has one owner and changes in place.
                    self.emit(Instruction::Move(free, NULL));
                    self.emit(Instruction::Append(free, local.0));
                    self.emit(Instruction::Builtin(free, *builtin, arguments.len() as u32));
                    self.emit(Instruction::Append(local.0, free));
                    self.site = outer;
                }
                Step::Assign(local, value) => {
                    let value = self.operand(value, free);
                    self.emit(Instruction::Move(local.0, value));
                }
                Step::Return(value) => {
                    let value = self.operand(value, free);
                    self.emit(Instruction::Return(value));
                }
                Step::If(condition, then, otherwise) => {
                    let skip = self.jump_if(condition, false, free);
                    self.steps(then, free);
                    let end = self.emit(Instruction::Jump(0));
                    self.land(skip);
                    self.steps(otherwise, free);
                    self.land(end);
                }
                Step::Loop { while_, body, until } => {
                    let top = self.here();
                    let before = while_.as_ref().map(|condition| self.jump_if(condition, false, free));
                    self.steps(body, free);
                    let after = until.as_ref().map(|condition| self.jump_if(condition, true, free));
                    self.emit(Instruction::Jump(top));
                    before.into_iter().chain(after).for_each(|jump| self.land(jump));
                }
                Step::For(local, over, body) => {
                    let next = self.begin_items(over, local.0, free);
                    self.steps(body, free + 2);
                    self.emit(Instruction::Jump(next));
                    self.land(next);
                }
            }
        }
    }
}

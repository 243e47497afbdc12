//! From actions to operations. An action's operations are contiguous, so a range of positions says what runs in it.

use pipeline_ir::code::Routine;
use pipeline_ir::*;

use super::gates::{self, Gate};
use super::{Accept, Branch, Growth, Op, Origin, Pc, Plan, Proviso, Realm, Receiver, Role, Scope, needs_check};

pub(super) fn compile(plan: &mut Plan) {
    let program = plan.program;
    let mut terminated = vec![false; program.actions.len()];
    for action in program.actions.values() {
        action.visit(&mut |statement| {
            if let StatementKind::Terminate(action) = statement.kind {
                terminated[action.index()] = true;
            }
        });
    }
    let mut constraints: Table<ActionId, Vec<_>> = program.actions.ids().map(|_| Vec::new()).collect();
    for constraint in &program.constraints {
        constraint.during.into_iter().for_each(|action| constraints[action].push(constraint));
    }
    let realm = Realm { behaviour: program.starts.len(), role: Role::Free };
    let mut emitter = Emitter {
        plan,
        realm,
        terminated,
        called: Vec::new(),
        constraints,
        asserted: Vec::new(),
        reads: Vec::new(),
        is_written: true,
        fresh: false,
    };

    for (behaviour, start) in program.starts.iter().enumerate() {
        match *start {
            Start::Action(action) => emitter.behaviour(action, Realm { behaviour, role: Role::Free }, Op::Halt),
            Start::Machine(machine) => emitter.plan.behaviours[machine] = behaviour,
        }
    }
    for (id, state) in program.states.iter() {
        let behaviour = emitter.plan.behaviours[state.machine];
        let realm = |role| Realm { behaviour, role };
        if !state.begin.is_empty() {
            emitter.realm = realm(Role::Atomic(id));
            emitter.plan.states[id].begin = Some(emitter.here());
            emitter.values(&state.begin);
            emitter.emit(Op::Halt, state.site);
        }
        for &action in state.entry.iter().chain(&state.exit) {
            emitter.behaviour(action, realm(Role::Atomic(id)), Op::Resume(action));
        }
        if let Some(action) = state.during {
            emitter.behaviour(action, realm(Role::Do(id)), Op::Completed(id));
        }
    }
    for transition in program.transitions.values() {
        let Some(action) = transition.effect else { continue };
        let home = transition.source.unwrap_or(transition.owner);
        let behaviour = emitter.plan.behaviours[program.states[home].machine];
        emitter.behaviour(action, Realm { behaviour, role: Role::Atomic(home) }, Op::Resume(action));
    }
    emitter.plan.first_called = emitter.here();
    emitter.called.extend(program.classes.values().flat_map(|class| &class.behaviours).map(|it| (it.1, realm)));
    while let Some((action, realm)) = emitter.called.pop() {
        if emitter.plan.scope(action).ops.is_empty() {
            emitter.behaviour(action, realm, Op::Return);
        }
    }
}

struct Emitter<'p, 'a> {
    plan: &'p mut Plan<'a>,
    realm: Realm,
    terminated: Vec<bool>,
    called: Vec<(ActionId, Realm)>,
    constraints: Table<ActionId, Vec<&'a Constraint>>,
    /// The constraints of the actions around this point.
    asserted: Vec<&'a Constraint>,
    /// What the next operation evaluates.
    reads: Vec<&'a Expression>,
    /// Whether the statements are the model's own, rather than those that give features their values.
    is_written: bool,
    /// Whether a move has begun and done nothing yet.
    fresh: bool,
}

impl<'a> Emitter<'_, 'a> {
    fn here(&self) -> Pc {
        self.plan.ops.len() as Pc
    }

    fn label(&mut self) -> Pc {
        self.fresh = false;
        self.here()
    }

    fn emit(&mut self, op: Op<'a>, site: Site) -> Pc {
        self.fresh &= matches!(op, Op::Enter(_));
        self.plan.ops.push(op);
        self.plan.origins.push(Origin { site, realm: self.realm, reads: std::mem::take(&mut self.reads) });
        self.here() - 1
    }

    fn routine(&mut self, expression: &'a Expression) -> Routine {
        self.reads.push(expression);
        self.plan.code.compile(expression)
    }

    fn point(&mut self, jump: Pc, to: Pc) {
        if let Op::Jump(target) | Op::JumpUnless(_, target) | Op::Spawn(target, _) | Op::NextItem { exit: target, .. } =
            &mut self.plan.ops[jump as usize]
        {
            *target = to;
        }
    }

    fn land(&mut self, jump: Pc) {
        let here = self.label();
        self.point(jump, here);
    }

    fn jump_unless(&mut self, condition: &'a Expression) -> Pc {
        let routine = self.routine(condition);
        self.emit(Op::JumpUnless(routine, 0), condition.site)
    }

    fn begin_move(&mut self, site: Site) {
        if !self.fresh {
            self.emit(Op::Move, site);
            self.fresh = true;
        }
    }

    fn assert_constraints(&mut self) {
        for constraint in self.asserted.clone() {
            let routine = self.routine(&constraint.condition);
            self.emit(Op::Assert(routine), constraint.site);
        }
    }

    /// An action that nothing contains. Its first token starts at the beginning of its scope.
    fn behaviour(&mut self, action: ActionId, realm: Realm, last: Op<'a>) {
        self.realm = realm;
        self.fresh = false;
        self.action(action, true);
        self.emit(last, self.plan.program.actions[action].site);
        self.plan.scopes[action.index()].ops.end = self.here();
    }

    fn action(&mut self, id: ActionId, outermost: bool) {
        let program = self.plan.program;
        let action = &program.actions[id];
        let chain = if let Body::Graph(graph) = &action.body { graph.as_chain() } else { None };
        let has_own_tokens = matches!(action.body, Body::Graph(_)) && chain.is_none();
        let can_overlap = !outermost
            && (has_own_tokens || self.terminated[id.index()] || !action.slots.is_empty() && self.rests(action));
        let start = self.here();
        if can_overlap {
            self.emit(Op::Enter(id.index()), action.site);
        }
        self.values(&action.begin);
        let (outer, body) = (self.asserted.len(), self.here());
        self.asserted.append(&mut self.constraints[id]);
        match (&action.body, chain) {
            (Body::Sequence(statements), _) => self.statements(statements, self.is_stepwise()),
            (Body::Graph(_), Some(chain)) => {
                for node in chain {
                    if !matches!(self.realm.role, Role::Atomic(_)) && !self.begins_by_waiting(&node.body) {
                        self.fresh = false;
                        self.begin_move(node.site);
                    }
                    self.node_body(node);
                }
            }
            (Body::Graph(graph), None) => self.graph(graph, id.index(), action.site),
        }
        let finish = self.label();
        if self.asserted.len() > outer {
            self.assert_constraints();
            let can_wait = self.plan.ops[body as usize..finish as usize]
                .iter()
                .any(|op| op.is_rest() || matches!(op, Op::Call(_)));
            for constraint in self.asserted.split_off(outer).into_iter().filter(|_| can_wait) {
                let condition = self.plan.code.compile(&constraint.condition);
                self.plan.provisos.push(Proviso { constraint, condition, ops: body..finish });
            }
        }
        self.values(&action.end);
        if can_overlap {
            self.emit(Op::Leave(id.index()), action.site);
        }
        self.plan.scopes[id.index()] = Scope { ops: start..self.here(), finish, slots: action.slots.clone() };
    }

    fn is_stepwise(&self) -> bool {
        matches!(self.realm.role, Role::Do(_))
    }

    /// Whether a performance may take more than one move.
    fn rests(&self, action: &Action) -> bool {
        let mut rests = self.is_stepwise() || matches!(action.body, Body::Graph(_));
        action.visit(&mut |statement| match statement.kind {
            StatementKind::Accept { .. } | StatementKind::Call(_) => rests = true,
            StatementKind::Perform(inner) => rests = rests || self.rests(&self.plan.program.actions[inner]),
            _ => {}
        });
        rests
    }

    /// Whether the first operation of the statements is one at which a token waits, so that it begins a move itself.
    fn begins_by_waiting(&self, statements: &[Statement]) -> bool {
        match statements.first().map(|statement| &statement.kind) {
            Some(StatementKind::Accept { trigger, .. }) => matches!(trigger, Trigger::Signal { .. } | Trigger::When(_)),
            Some(StatementKind::Perform(inner)) => match &self.plan.program.actions[*inner] {
                Action { begin, body: Body::Sequence(inner), .. } => begin.is_empty() && self.begins_by_waiting(inner),
                _ => false,
            },
            _ => false,
        }
    }

    fn node_body(&mut self, node: &'a Node) {
        self.statements(&node.body, self.is_stepwise());
        self.assert_constraints();
    }

    fn graph(&mut self, graph: &'a Graph, scope: usize, site: Site) {
        let mut incoming = vec![Vec::new(); graph.nodes.len()];
        let mut outgoing = vec![Vec::new(); graph.nodes.len()];
        for (index, edge) in graph.edges.iter().enumerate() {
            incoming[edge.to.index()].push(index);
            outgoing[edge.from.index()].push(index);
        }
        let gated = gates::gated_nodes(graph, &incoming, &outgoing);
        let first_tokens: Vec<_> = graph.initial.iter().map(|&node| (self.emit(Op::Spawn(0, 1), site), node)).collect();
        self.emit(Op::Retire(scope), site);
        // Where each node's operations begin, where a token of its own starts, and where each edge leads.
        let (mut starts, mut entries, mut ends) = (Vec::new(), Vec::new(), vec![0; graph.edges.len()]);
        let (mut jumps, mut decisions) = (Vec::new(), Vec::new());
        let numbering = self.plan.node_starts.len();
        self.plan.node_starts.push(Vec::new());
        for (id, node) in graph.nodes.iter() {
            starts.push(self.label());
            let edges_in = &incoming[id.index()];
            if gated[id.index()] {
                let arrivals = self.here()..self.here() + edges_in.len() as Pc;
                for &edge in edges_in {
                    ends[edge] = self.emit(Op::Arrive(self.plan.gates.len()), graph.edges[edge].site);
                }
                let feeders =
                    (node.kind != NodeKind::Join).then(|| gates::feeders(graph, id, &incoming, &outgoing, &gated));
                self.plan.gates.push(Gate { site: node.site, arrivals, scope, numbering, feeders });
                entries.push(self.here());
                self.fresh = true;
            } else {
                entries.push(self.here());
                edges_in.iter().for_each(|&edge| ends[edge] = self.here());
                if node.count != 1 || !self.begins_by_waiting(&node.body) {
                    self.begin_move(node.site);
                }
            }
            self.repeated(node);
            let edges_out = &outgoing[id.index()];
            if node.kind == NodeKind::Decide && !edges_out.is_empty()
                || edges_out.iter().any(|&it| graph.edges[it].weight.is_some())
            {
                let branches = edges_out.iter().map(|&edge| self.branch(&graph.edges[edge], edge)).collect();
                decisions.push(self.emit(Op::Decide(branches), node.site));
            } else {
                self.successions(graph, edges_out, &mut jumps);
                self.emit(Op::Retire(scope), node.site);
            }
        }
        first_tokens.into_iter().for_each(|(spawn, node)| self.point(spawn, entries[node.index()]));
        jumps.into_iter().for_each(|(jump, edge)| self.point(jump, ends[edge]));
        for decision in decisions {
            if let Op::Decide(branches) = &mut self.plan.ops[decision as usize] {
                branches.iter_mut().for_each(|branch| branch.target = ends[branch.target as usize]);
            }
        }
        self.plan.node_starts[numbering] = starts;
    }

    /// Its target is the edge's number, until the graph is complete.
    fn branch(&mut self, edge: &'a Edge, number: usize) -> Branch {
        let guard = if let Guard::If(guard) = &edge.guard { Some(self.routine(guard)) } else { None };
        Branch { site: edge.site, guard, weight: edge.weight.as_ref().map(|it| self.routine(it)), target: number as Pc }
    }

    /// Sends a token over each edge whose guard holds.
    fn successions(&mut self, graph: &'a Graph, edges: &[usize], jumps: &mut Vec<(Pc, usize)>) {
        for &number in edges {
            let edge = &graph.edges[number];
            let mut skips = Vec::new();
            match &edge.guard {
                Guard::Always => {}
                Guard::If(guard) => skips.push(self.jump_unless(guard)),
                Guard::Else => {
                    for other in edges {
                        let Guard::If(guard) = &graph.edges[*other].guard else { continue };
                        let go_on = self.jump_unless(guard);
                        skips.push(self.emit(Op::Jump(0), edge.site));
                        self.land(go_on);
                    }
                }
            }
            jumps.push((self.emit(if edges.len() == 1 { Op::Jump(0) } else { Op::Spawn(0, 1) }, edge.site), number));
            skips.into_iter().for_each(|skip| self.land(skip));
        }
    }

    fn repeated(&mut self, node: &'a Node) {
        if node.count == 1 {
            return self.node_body(node);
        }
        let scope = self.plan.scopes.len();
        self.plan.scopes.push(Scope::default());
        let start = self.emit(Op::Enter(scope), node.site);
        self.emit(Op::Spawn(start + 3, node.count), node.site);
        self.emit(Op::Retire(scope), node.site);
        self.begin_move(node.site);
        self.node_body(node);
        self.emit(Op::Retire(scope), node.site);
        let finish = self.emit(Op::Leave(scope), node.site);
        self.plan.scopes[scope] = Scope { ops: start..self.here(), finish, slots: 0..0 };
    }

    fn values(&mut self, statements: &'a [Statement]) {
        self.is_written = false;
        self.statements(statements, false);
        self.is_written = true;
    }

    fn statements(&mut self, statements: &'a [Statement], stepwise: bool) {
        for statement in statements {
            if stepwise && !self.begins_by_waiting(std::slice::from_ref(statement)) {
                self.begin_move(statement.site);
            }
            self.statement(statement, stepwise);
        }
    }

    fn statement(&mut self, statement: &'a Statement, stepwise: bool) {
        let site = statement.site;
        let op = match &statement.kind {
            StatementKind::Assign(place, value) if place.path.is_empty() => self.assignment(place.slot, value),
            StatementKind::Assign(place, value) => {
                let more = match &value.kind {
                    ExpressionKind::Builtin(Builtin::Concatenate, parts)
                        if let [own, more] = &parts[..]
                            && own.as_place().as_ref() == Some(place) =>
                    {
                        Some(more)
                    }
                    _ => None,
                };
                self.reads.push(value);
                let value = self.plan.code.compile(more.unwrap_or(value));
                Op::AssignPath { place, value, appends: more.is_some(), is_written: self.is_written }
            }
            StatementKind::Send { payload, via, to } => {
                Op::Send { payload: self.routine(payload), via: *via, to: to.as_ref().map(|to| self.routine(to)) }
            }
            StatementKind::Accept { trigger, receiver } => self.accept(trigger, receiver, site),
            StatementKind::If(condition, then, otherwise) => {
                let skip = self.jump_unless(condition);
                self.statements(then, stepwise);
                let end = self.emit(Op::Jump(0), site);
                self.land(skip);
                self.statements(otherwise, stepwise);
                return self.land(end);
            }
            StatementKind::Loop { while_, body, until } => {
                let top = self.here() - Pc::from(stepwise);
                self.fresh = false;
                let exit = while_.as_ref().map(|condition| self.jump_unless(condition));
                self.statements(body, stepwise);
                let again = match until {
                    Some(condition) => self.jump_unless(condition),
                    None => self.emit(Op::Jump(0), site),
                };
                let top = if stepwise && !matches!(self.plan.ops[top as usize], Op::Move) { top + 1 } else { top };
                self.point(again, top);
                return exit.into_iter().for_each(|exit| self.land(exit));
            }
            &StatementKind::For { variable, ref over, items, position, ref body } => {
                let value = self.routine(over);
                self.emit(Op::Assign { slot: items, ty: Type::Any, many: true, value }, site);
                let zero = self.plan.code.compile(&Expression::constant(site, 0));
                self.emit(Op::Assign { slot: position, ty: Type::Any, many: false, value: zero }, site);
                let next = self.emit(Op::NextItem { variable, items, position, exit: 0 }, site);
                self.statements(body, stepwise);
                self.emit(Op::Jump(next), site);
                return self.land(next);
            }
            StatementKind::Perform(action) => return self.action(*action, false),
            StatementKind::Call(call) => {
                self.called.push((call.action, self.realm));
                Op::Call(call)
            }
            StatementKind::Start(object, behaviour) => Op::Start(self.routine(object), *behaviour),
            StatementKind::Terminate(action) => Op::Terminate(*action),
            StatementKind::TerminateObject(object) => Op::TerminateObject(self.routine(object)),
        };
        self.emit(op, site);
    }

    fn assignment(&mut self, slot: SlotId, value: &'a Expression) -> Op<'a> {
        let Slot { ty, many, .. } = self.plan.program.slots[slot];
        let is_own = |operand: &Expression| operand.kind == ExpressionKind::Slot(slot);
        self.reads.push(value);
        let extension = match &value.kind {
            ExpressionKind::Builtin(builtin @ (Builtin::Tail | Builtin::Dequeue), parts) if is_own(&parts[0]) => {
                return Op::Shorten { slot, is_queue: *builtin == Builtin::Dequeue };
            }
            ExpressionKind::Builtin(Builtin::Concatenate, parts) if many && parts.len() == 2 && is_own(&parts[0]) => {
                Some((&parts[1], Growth::Items))
            }
            ExpressionKind::Builtin(Builtin::Enqueue, parts) if is_own(&parts[0]) => {
                Some((&parts[1], Growth::Deliveries))
            }
            ExpressionKind::Binary(BinaryOp::Add, left, right) if ty == Type::String && is_own(left) => {
                Some((&**right, Growth::Text))
            }
            _ => None,
        };
        match extension {
            Some((more, growth)) => Op::Extend { slot, more: self.plan.code.compile(more), growth },
            None if needs_check(&self.plan.program.slots[slot]) => {
                Op::AssignChecked { slot, value: self.plan.code.compile(value), is_written: self.is_written }
            }
            None => Op::Assign { slot, ty, many, value: self.plan.code.compile(value) },
        }
    }

    fn accept(&mut self, trigger: &'a Trigger, receiver: &'a Expression, site: Site) -> Op<'a> {
        match trigger {
            &Trigger::Signal { ty, via, payload } => {
                self.reads.push(receiver);
                let receiver = match receiver.kind {
                    ExpressionKind::Slot(slot) => Receiver::HeldIn(slot),
                    ExpressionKind::Constant(Value::Object(object)) => Receiver::Object(object),
                    _ => Receiver::Object(Program::ROOT),
                };
                let receiver = via.map_or(receiver, |port| Receiver::Object(self.plan.program.part_of(port)));
                Op::Accept(Accept { ty, via, payload, receiver })
            }
            Trigger::After(time) | Trigger::At(time) => {
                let relative = matches!(trigger, Trigger::After(_));
                let later = relative && time.as_constant().and_then(Value::as_seconds).is_some_and(|it| it > 0.0);
                let time = self.routine(time);
                self.emit(Op::Arm { time, relative }, site);
                Op::Wait { later }
            }
            Trigger::When(condition) => Op::When(self.routine(condition)),
            Trigger::Timeout(slot) => {
                let (left, zero) = (Expression::slot(site, *slot), Expression::constant(site, 0));
                Op::When(self.plan.code.compile(&Expression::binary(site, BinaryOp::LessOrEqual, left, zero)))
            }
        }
    }
}

//! Actions. One runs whole within the step that starts it, so it may assign, send, branch and loop, but not wait.

use pipeline_ir::{
    ActionId, Body, Expression, Graph, Guard, Id, Initial, NodeKind, Place, Site, SlotId, Statement, StatementKind,
    Type, Value,
};

use super::meaning::{Kind, Meaning};
use super::{Lowered, Lowering, plus};
use crate::{Block, Op, PartIndex, Term};

/// The action of a state or a transition that is being lowered.
struct Performance {
    part: PartIndex,
    /// The slots that it has given a home, which last no longer than it does.
    locals: Vec<SlotId>,
}

impl Lowering<'_> {
    pub(super) fn action(&mut self, part: PartIndex, action: Option<ActionId>) -> Block {
        self.performing(part, |lowering, performance| {
            action.map(|action| lowering.perform(performance, action)).unwrap_or_default()
        })
    }

    pub(super) fn statements_of(&mut self, part: PartIndex, statements: &[Statement]) -> Block {
        self.performing(part, |lowering, performance| lowering.statements(performance, statements))
    }

    fn performing(&mut self, part: PartIndex, lower: impl FnOnce(&mut Self, &mut Performance) -> Block) -> Block {
        let mut performance = Performance { part, locals: Vec::new() };
        let block = lower(self, &mut performance);
        // Zeroed first, so that nothing of an earlier step shows through a variable that only some branches assign.
        let homes = performance.locals.iter().filter_map(|local| self.values.homes.remove(local));
        let zeroing = homes.filter_map(|home| {
            if let Ok(Meaning::Scalar(Term::Slot(slot), _)) = home { Some(Op::assign(slot, 0)) } else { None }
        });
        zeroing.chain(block).collect()
    }

    fn perform(&mut self, performance: &mut Performance, action: ActionId) -> Block {
        let action = &self.program.actions[action];
        let mut block = self.statements(performance, &action.begin);
        match &action.body {
            Body::Sequence(statements) => block.extend(self.statements(performance, statements)),
            Body::Graph(graph) => match self.in_order(graph) {
                Ok(bodies) => bodies.into_iter().for_each(|body| block.extend(self.statements(performance, body))),
                Err(stop) => block.push(Op::Stop(stop)),
            },
        }
        block.extend(self.statements(performance, &action.end));
        block
    }

    /// The bodies of the nodes in an order that agrees with the successions, and otherwise in textual order.
    fn in_order<'g>(&mut self, graph: &'g Graph) -> Lowered<Vec<&'g [Statement]>> {
        let instead = "write the steps one after another, with `if`, `while` and `for`";
        let is_control = |kind| !matches!(kind, NodeKind::Start | NodeKind::Done | NodeKind::Step);
        if let Some(node) = graph.nodes.values().find(|node| is_control(node.kind)) {
            return Err(self.refuse(node.site, "a fork, join, merge or decision node", instead));
        }
        if let Some(edge) = graph.edges.iter().find(|edge| edge.guard != Guard::Always) {
            return Err(self.refuse(edge.site, "a guarded succession", instead));
        }
        let (mut waiting, mut next) = (vec![0; graph.nodes.len()], vec![Vec::new(); graph.nodes.len()]);
        for edge in &graph.edges {
            waiting[edge.to.index()] += 1;
            next[edge.from.index()].push(edge.to);
        }
        let mut ready: std::collections::BTreeSet<_> =
            graph.initial.iter().copied().filter(|node| waiting[node.index()] == 0).collect();
        let mut bodies = Vec::new();
        while let Some(node) = ready.pop_first() {
            if graph.nodes[node].count > 1 {
                return Err(self.refuse(
                    graph.nodes[node].site,
                    "an action with a multiplicity",
                    "repeat it with `for`",
                ));
            }
            bodies.extend((graph.nodes[node].count == 1).then_some(graph.nodes[node].body.as_slice()));
            for follower in &next[node.index()] {
                waiting[follower.index()] -= 1;
                ready.extend((waiting[follower.index()] == 0).then_some(*follower));
            }
        }
        match graph.edges.iter().find(|edge| waiting[edge.to.index()] > 0) {
            Some(edge) => Err(self.refuse(edge.site, "successions that form a cycle or are never reached", instead)),
            None => Ok(bodies),
        }
    }

    fn statements(&mut self, performance: &mut Performance, statements: &[Statement]) -> Block {
        let lowered = statements.iter().map(|statement| self.statement(performance, statement));
        lowered.flat_map(|block| block.unwrap_or_else(|stop| vec![Op::Stop(stop)])).collect()
    }

    fn statement(&mut self, performance: &mut Performance, statement: &Statement) -> Lowered<Block> {
        let site = statement.site;
        match &statement.kind {
            StatementKind::Assign(place, value) => self.assign(performance, site, place, value),
            StatementKind::Send { payload, via, to } => self.send(site, performance.part, payload, *via, to.as_ref()),
            StatementKind::If(condition, then, otherwise) => Ok(vec![Op::If(
                self.condition(condition),
                self.statements(performance, then),
                self.statements(performance, otherwise),
            )]),
            StatementKind::Loop { while_, body, until } => {
                Ok(self
                    .repeat(site, while_.as_ref(), until.as_ref(), |lowering| lowering.statements(performance, body)))
            }
            StatementKind::For { variable, over, body, .. } => self.for_each(over, |lowering, item| {
                lowering.values.homes.insert(*variable, Ok(item));
                let body = lowering.statements(performance, body);
                lowering.values.homes.remove(variable);
                body
            }),
            StatementKind::Perform(action) => Ok(self.perform(performance, *action)),
            StatementKind::Accept { .. } => {
                Err(self.refuse(site, "an action that waits", "accept it on a transition, from a state of its own"))
            }
            StatementKind::Call(_) => {
                Err(self.refuse(site, "an action that performs itself", "use a loop, or a calculation"))
            }
            StatementKind::Start(..) => Err(self.refuse(site, "starting a behaviour", "exhibit it as a state")),
            StatementKind::Terminate(_) | StatementKind::TerminateObject(_) => {
                Err(self.refuse(site, "`terminate`", "use a transition to `done`"))
            }
        }
    }

    fn assign(
        &mut self,
        performance: &mut Performance,
        site: Site,
        place: &Place,
        value: &Expression,
    ) -> Lowered<Block> {
        let declared = &self.program.slots[place.slot];
        let is_new =
            place.path.is_empty() && !self.values.homes.contains_key(&place.slot) && !self.is_attribute(place.slot);
        // What is left without a value is refused where it is read.
        if value.as_constant() == Some(&Value::Null)
            && (is_new || matches!(self.values.homes.get(&place.slot), Some(Err(_))))
        {
            return Ok(Vec::new());
        }
        if is_new {
            let meaning = self.meaning(value, declared.ty == Type::Real)?;
            let home = match (self.kind_of(declared.ty), &meaning) {
                (Some(kind), Meaning::Scalar(_, Kind::Integer)) => Meaning::Scalar(self.scratch().into(), kind),
                _ => self.scratch_like(&meaning),
            };
            performance.locals.push(place.slot);
            self.values.homes.insert(place.slot, Ok(home.clone()));
            return self.checked_store(site, place.slot, &home, meaning);
        }
        let (mut slot, mut home) = (Some(place.slot), self.read(site, place.slot)?);
        for feature in &place.path {
            slot = if let Meaning::Object(object) = home { self.program.objects[object].slot(*feature) } else { None };
            if matches!(home, Meaning::Payload(..)) {
                return Err(self.refuse(site, "changing an item that was accepted", "send a new one"));
            }
            home = self.field(site, home, *feature)?;
        }
        if let Some(slot) = slot.filter(|slot| matches!(self.program.slots[*slot].initial, Initial::Bound(_))) {
            return Err(self
                .error(site, format!("`{}` is bound to an expression, so it cannot be assigned", self.name_of(slot))));
        }
        let target = if let Meaning::Scalar(Term::Slot(target), _) = home { Some(target) } else { None };
        let outer = std::mem::replace(&mut self.values.assigning, target);
        let meaning = self.meaning(value, matches!(home, Meaning::Scalar(_, Kind::Ratio(_))));
        self.values.assigning = outer;
        match slot {
            Some(slot) => self.checked_store(site, slot, &home, meaning?),
            None => self.store(site, &home, meaning?),
        }
    }

    pub(super) fn repeat(
        &mut self,
        site: Site,
        while_: Option<&Expression>,
        until: Option<&Expression>,
        body: impl FnOnce(&mut Self) -> Block,
    ) -> Block {
        let goes_on = self.scratch();
        let condition = Term::all([
            goes_on.into(),
            self.is_running(),
            while_.map_or(Term::TRUE, |condition| self.condition(condition)),
        ]);
        let mut block = self.count_work(site);
        block.extend(body(self));
        block.extend(
            until.map(|until| Op::assign(goes_on, Term::all([self.is_running(), self.condition(until).negated()]))),
        );
        vec![Op::assign(goes_on, true), Op::While(condition, block)]
    }

    /// A range is counted through; any other sequence has a known length, and the body is repeated for each item.
    pub(super) fn for_each(
        &mut self,
        over: &Expression,
        mut body: impl FnMut(&mut Self, Meaning) -> Block,
    ) -> Lowered<Block> {
        let mut block = Vec::new();
        match self.meaning(over, false)? {
            Meaning::Range(first, last) => {
                let (counter, item) = (self.scratch(), self.scratch());
                block.push(Op::Assign(counter, first));
                let last = self.held(last, &mut block);
                let mut pass = self.count_work(over.site);
                pass.extend([Op::assign(item, counter), Op::assign(counter, plus(counter, 1))]);
                pass.extend(body(self, Meaning::Scalar(item.into(), Kind::Integer)));
                block.push(Op::While(Term::all([self.is_running(), Term::less(last, counter).negated()]), pass));
            }
            sequence => {
                let home = self.scratch_like(&sequence);
                block = self.store(over.site, &home, sequence)?;
                home.items().into_iter().for_each(|item| block.extend(body(self, item)));
            }
        }
        Ok(block)
    }
}

//! The normal form of structured nodes. The tests and bodies of a conditional or a loop become structured nodes joined
//! by decisions, and an edge across a boundary becomes a pin of that boundary.

use foldhash::HashMap;

use super::Graph;
use crate::Rules;
use crate::finding::Gravity;
use crate::model::{Bounds, Clause, Edge, End, Guard, Kind, Loop, Role};

impl Graph {
    /// The scope in which an edge that starts or ends here lies: some pins face the inside of their node.
    pub(super) fn scope_of(&self, end: End, is_source: bool) -> Option<usize> {
        if self.faces_inwards(end, is_source) { Some(end.node) } else { self.nodes[end.node].parent }
    }

    fn faces_inwards(&self, end: End, is_source: bool) -> bool {
        let node = &self.nodes[end.node];
        let role = end.pin.map(|pin| node.pins[pin].role);
        node.kind.is_structured()
            && role.is_some_and(|role| if is_source { !role.is_output() } else { !role.is_input() })
    }

    pub(super) fn split_structured_nodes(&mut self) {
        for node in 0..self.declared {
            let first_part = self.nodes.len();
            let outcome = match self.kind(node).clone() {
                Kind::Conditional(clauses) => self.split_conditional(node, &clauses),
                Kind::Loop(parts) => self.split_loop(node, &parts),
                _ => continue,
            };
            self.index();
            if let Err(reason) = outcome.and_then(|()| self.place_unlisted(node, first_part)) {
                self.refuse(node, reason);
            }
        }
        for node in 0..self.declared {
            let mut holders = std::iter::successors(self.nodes[node].parent, |&each| self.nodes[each].parent);
            let holder = holders.find(|&each| each < self.declared).map(|each| self.kind(each));
            if *self.kind(node) == Kind::Final && matches!(holder, Some(Kind::Loop(_) | Kind::Expansion { .. })) {
                self.refuse(node, "no rule translates a final node that ends a loop or a region");
            }
        }
    }

    fn part(&mut self, holder: usize, name: &str, nodes: &[usize]) -> Result<usize, &'static str> {
        let part = self.add_node(holder, Some(holder), Kind::Structured, name);
        for &node in nodes {
            if !self.lies_within(node, holder) {
                return Err("one of its parts lists a node that lies outside it");
            }
            if self.nodes[node].parent == Some(holder) {
                self.nodes[node].parent = Some(part);
            }
        }
        Ok(part)
    }

    /// A source of copies of what a pin gives, which takes nothing from the pin's own edges.
    fn tap(&mut self, pin: End) -> End {
        let scope = self.scope_of(pin, true);
        let edges: Vec<usize> = (0..self.edges.len()).filter(|&edge| self.edges[edge].source == pin).collect();
        let fork = End::node(self.add_node(pin.node, scope, Kind::Fork, ""));
        let mut old = fork;
        if edges.len() > 1 {
            old = End::node(self.add_node(pin.node, scope, Kind::Buffer, ""));
            self.connect(fork, old);
        }
        edges.into_iter().for_each(|edge| self.edges[edge].source = old);
        self.connect(pin, fork);
        fork
    }

    /// Hands a body's output to `target`, if that body runs.
    fn give(&mut self, body: usize, output: End, target: End) {
        let (copy, gate) = (self.tap(output), End::node(self.add_node(body, Some(body), Kind::Fork, "")));
        self.connect(copy, gate);
        self.connect(gate, target);
    }

    /// Tests run a level at a time: a clause's level is after those of its predecessors.
    fn split_conditional(&mut self, node: usize, clauses: &[Clause]) -> Result<(), &'static str> {
        let results: Vec<usize> = self.nodes[node].pins_of(Role::Result).collect();
        let mut waiting: Vec<usize> = (0..clauses.len()).collect();
        let mut before = (self.add_node(node, Some(node), Kind::Initial, ""), Guard::None);
        while !waiting.is_empty() {
            let is_ready =
                |&index: &usize| clauses[index].predecessors.iter().all(|earlier| !waiting.contains(earlier));
            let (level, later): (Vec<usize>, Vec<usize>) = waiting.iter().copied().partition(is_ready);
            if level.is_empty() {
                return Err("its clauses precede each other in a circle");
            }
            let gate = End::node(self.add_node(node, Some(node), Kind::Fork, ""));
            let decision = self.add_node(node, Some(node), Kind::Decision { behavior: None }, "choice");
            self.add_edge(End::node(before.0), gate, before.1);
            self.connect(gate, End::node(decision));
            for (position, &index) in level.iter().enumerate() {
                let clause = &clauses[index];
                if !clause.test.is_empty() {
                    let test = self.part(node, &format!("test{}", index + 1), &clause.test)?;
                    self.connect(gate, End::node(test));
                }
                let body = self.part(node, &format!("body{}", index + 1), &clause.body)?;
                let decider =
                    self.tap(clause.decider.filter(|end| end.pin.is_some()).ok_or("a clause has no decider")?);
                let holds = self.add_pin(decision, Role::Argument, "holds", Bounds::ONE);
                self.connect(decider, holds);
                self.add_edge(End::node(decision), End::node(body), Guard::Pin(position));
                for (&output, &result) in clause.outputs.iter().zip(&results) {
                    self.give(body, output, End::pin(node, result));
                }
            }
            (waiting, before) = (later, (decision, Guard::Else));
        }
        Ok(())
    }

    /// What is left inside the loop is one pass.
    fn split_loop(&mut self, node: usize, parts: &Loop) -> Result<(), &'static str> {
        let clause = &parts.clause;
        let variables: Vec<usize> = self.nodes[node].pins_of(Role::Variable).collect();
        if clause.outputs.len() != variables.len() || self.nodes[node].pins_of(Role::Result).count() > variables.len() {
            return Err("it does not have one body output for each loop variable and result");
        }
        if !parts.setup.is_empty() {
            // It runs before the loop, so it is no member of a pass.
            let setup = self.part(node, "setup", &parts.setup)?;
            self.nodes[setup].parent = self.nodes[node].parent;
            let control = |edge: &&mut Edge| edge.target == End::node(node);
            self.edges.iter_mut().filter(control).for_each(|edge| edge.target = End::node(setup));
            self.connect(End::node(setup), End::node(node));
        }
        let test = if clause.test.is_empty() { None } else { Some(self.part(node, "test", &clause.test)?) };
        let body = self.part(node, "pass", &clause.body)?;
        let decider = self.tap(clause.decider.filter(|end| end.pin.is_some()).ok_or("it has no decider")?);
        let again = self.add_pin(node, Role::Again, "again", Bounds::OPTIONAL);
        self.connect(decider, again);
        if parts.tested_first {
            let (initial, decision) =
                (self.add_node(node, Some(node), Kind::Initial, ""), Kind::Decision { behavior: None });
            let decision = self.add_node(node, Some(node), decision, "choice");
            let holds = self.add_pin(decision, Role::Argument, "holds", Bounds::ONE);
            self.connect(End::node(initial), End::node(decision));
            self.connect(decider, holds);
            self.add_edge(End::node(decision), End::node(body), Guard::Pin(0));
        } else if let Some(test) = test {
            self.connect(End::node(body), End::node(test));
        }
        for (variable, &output) in variables.into_iter().zip(&clause.outputs) {
            let name = format!("next {}", self.nodes[node].pins[variable].name).trim().replace(' ', "_");
            let next = self.add_pin(node, Role::Next, &name, Bounds::ANY);
            self.give(body, output, next);
        }
        Ok(())
    }

    /// A clause lists actions only. A control node goes to the part that its edges tie it to.
    fn place_unlisted(&mut self, holder: usize, first_part: usize) -> Result<(), &'static str> {
        let is_unlisted = |graph: &Self, node: usize| graph.nodes[node].parent == Some(holder);
        let mut unlisted: Vec<usize> = (0..first_part).filter(|&node| is_unlisted(self, node)).collect();
        loop {
            let before = unlisted.len();
            unlisted.retain(|&node| {
                let part_of = |other: usize| {
                    let mut holders = std::iter::successors(Some(other), |&each| self.nodes[each].parent);
                    holders
                        .find(|&each| each >= first_part && is_unlisted(self, each) && self.kind(each).is_structured())
                };
                let protects = |other: &usize| self.nodes[*other].handlers.iter().any(|handler| handler.body == node);
                let part = if self.kind(node).is_action() {
                    (0..self.declared).find(protects).and_then(part_of)
                } else if self.kind(node).is_sink() || self.outgoing[node].iter().any(|&edge| !self.carries[edge]) {
                    self.predecessors(node).chain(self.successors(node)).find_map(part_of)
                } else {
                    let mut earlier = self.predecessors(node).map(part_of);
                    earlier.next().flatten().filter(|&part| earlier.all(|other| other == Some(part)))
                };
                self.nodes[node].parent = part.or(Some(holder));
                part.is_none()
            });
            if unlisted.len() == before {
                break;
            }
        }
        if unlisted.iter().any(|&node| self.kind(node).is_action()) {
            Err("it holds an action that is in no test and no body")
        } else {
            Ok(())
        }
    }

    pub(super) fn cut_at_boundaries(&mut self, rules: Rules) {
        let mut dropped = Vec::new();
        for edge in 0..self.edges.len() {
            let (source, target) = (self.edges[edge].source, self.edges[edge].target);
            let holders =
                |scope| std::iter::successors(scope, |&each: &usize| self.nodes[each].parent).collect::<Vec<_>>();
            let (mut left, mut entered) = (holders(self.scope_of(source, true)), holders(self.scope_of(target, false)));
            while !left.is_empty() && left.last() == entered.last() {
                left.pop();
                entered.pop();
            }
            let crossed = || left.iter().chain(&entered).copied();
            let repeats = |node| matches!(self.kind(node), Kind::Loop(_) | Kind::Expansion { .. });
            let reason = match crossed().count() {
                0 => continue,
                // The parts of a loop or clause run one after the other anyway.
                2 if !self.carries[edge] && left.len() == 1 && crossed().all(|node| node >= self.declared) => {
                    dropped.push(edge);
                    continue;
                }
                _ if !self.carries[edge] => Some("control flow crosses the boundary of a structured node"),
                _ if crossed().any(repeats) => {
                    Some("it crosses the boundary of a loop or a region other than at a pin")
                }
                1 if self.edges[edge].guard == Guard::None => None,
                _ if rules < Rules::All => Some("it has a guard and crosses a boundary, or crosses several"),
                _ => None,
            };
            if let Some(reason) = reason {
                self.remark_on_edge(Gravity::Untranslated, edge, "edge", reason);
                continue;
            }
            let named = |end: End| {
                end.pin.map_or(&self.nodes[end.node].name, |pin| &self.nodes[end.node].pins[pin].name).clone()
            };
            let name = [named(source), named(target)].into_iter().find(|name| !name.is_empty()).unwrap_or_default();
            let mut stops: Vec<End> =
                left.iter().map(|&node| self.add_pin(node, Role::Leaving, &name, Bounds::ANY)).collect();
            stops.extend(entered.iter().rev().map(|&node| self.add_pin(node, Role::Entering, &name, Bounds::ANY)));
            // The last stretch keeps the edge's place, since a join takes its edges in that order.
            let first = Edge { target: stops[0], ..self.edges[edge].clone() };
            self.edges.push(first);
            (self.edges[edge].source, self.edges[edge].guard) = (stops[stops.len() - 1], Guard::None);
            stops.windows(2).for_each(|pair| self.connect(pair[0], pair[1]));
        }
        dropped.into_iter().rev().for_each(|edge| _ = self.edges.remove(edge));
    }

    /// Inside its node a pin becomes a node, as a parameter is inside its activity.
    pub(super) fn open_inner_pins(&mut self) {
        let mut opened: HashMap<End, usize> = HashMap::default();
        for edge in 0..self.edges.len() {
            for is_source in [true, false] {
                let end = if is_source { self.edges[edge].source } else { self.edges[edge].target };
                let Some(pin) = end.pin else { continue };
                if self.faces_inwards(end, is_source) {
                    let kind = if is_source { Kind::Input(pin) } else { Kind::Output(pin) };
                    let node = *opened.entry(end).or_insert_with(|| self.add_node(end.node, Some(end.node), kind, ""));
                    *(if is_source { &mut self.edges[edge].source } else { &mut self.edges[edge].target }) =
                        End::node(node);
                } else if self.nodes[end.node].pins[pin].role.is_output() != is_source {
                    self.refuse(end.node, "an edge leaves one of its input pins, or enters an output pin");
                }
            }
        }
        for node in 0..self.declared {
            if matches!(self.kind(node), Kind::Input(_) | Kind::Output(_)) && self.nodes[node].parent.is_some() {
                self.refuse(node, "a parameter node lies inside a structured node");
            }
        }
        self.index();
    }
}

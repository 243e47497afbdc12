//! The steps that bring the plain nodes and edges of an activity into the normal form.

use super::graph::{Graph, opaque};
use crate::model::{Behavior, Bounds, Edge, End, Guard, Kind, Role, Text, Value};
use crate::{Rules, Unit};

impl Graph {
    fn add_beside(&mut self, origin: usize, kind: Kind) -> usize {
        self.add_node(origin, self.nodes[origin].parent, kind, "")
    }

    /// Makes `edges` end at a new node, which leads to where they ended.
    fn gather_into(&mut self, edges: &[usize], kind: Kind) -> usize {
        let end = self.edges[edges[0]].target;
        let node = self.add_beside(end.node, kind);
        edges.iter().for_each(|&edge| self.edges[edge].target = End::node(node));
        self.connect(End::node(node), end);
        node
    }

    /// Makes `edges` start at a new node, which follows where they started.
    fn spread_from(&mut self, edges: &[usize], kind: Kind) -> usize {
        let end = self.edges[edges[0]].source;
        let node = self.add_beside(end.node, kind);
        edges.iter().for_each(|&edge| self.edges[edge].source = End::node(node));
        self.connect(end, End::node(node));
        node
    }

    /// A decision input behaviour becomes a call for each token, whose result is the decision input.
    pub(super) fn call_decision_behaviors(&mut self, unit: &Unit) {
        for decision in 0..self.declared {
            let Kind::Decision { behavior: Some(behavior) } = self.kind(decision).clone() else { continue };
            let (primary, input): (Vec<usize>, Vec<usize>) =
                self.incoming[decision].iter().partition(|&&edge| self.inlet(edge).is_none());
            if primary.is_empty() {
                continue;
            }
            let name = unit.elements.activities.get(&behavior).map(|callee| callee.name.as_str());
            let name =
                format!("call {}", name.or(unit.function(&behavior).map(|function| function.name)).unwrap_or("test"));
            let call = self.add_node(decision, self.nodes[decision].parent, Kind::Call(behavior), &name);
            let has_values = primary.iter().any(|&edge| self.carries[edge]);
            self.gather_into(&primary, Kind::Merge);
            let fork = self.gather_into(&[self.edges.len() - 1], Kind::Fork);
            let token = if has_values { self.add_pin(call, Role::Argument, "", Bounds::ONE) } else { End::node(call) };
            self.connect(End::node(fork), token);
            for edge in input {
                self.edges[edge].target = self.add_pin(call, Role::Argument, "", Bounds::ONE);
            }
            self.nodes[decision].pins.clear();
            let (result, input) = (
                self.add_pin(call, Role::Result, "", Bounds::ONE),
                self.add_pin(decision, Role::Argument, "", Bounds::ONE),
            );
            self.connect(result, input);
        }
        self.index();
    }

    pub(super) fn find_opaque_actions(&mut self, unit: &Unit, rules: Rules) {
        for index in 0..self.nodes.len() {
            let node = &self.nodes[index];
            let untold = |name: &str| Text { name: String::new(), bodies: vec![(String::new(), name.to_owned())] };
            let (text, reason) = match &node.kind {
                Kind::Opaque(text) if text.bodies.is_empty() => (text.clone(), "the model does not say what it does"),
                Kind::Opaque(text) | Kind::Value(Value::Opaque(text)) => {
                    (text.clone(), "its body is text, which fUML gives no meaning")
                }
                Kind::Call(id) => match unit.elements.behaviors.get(id) {
                    Some(Behavior::Opaque(text)) if text.bodies.is_empty() => {
                        (untold(&text.name), "it calls an opaque behaviour")
                    }
                    Some(Behavior::Opaque(text)) => (text.clone(), "it calls an opaque behaviour"),
                    Some(Behavior::Library(function))
                        if function.parameters.len() != node.pins_of(Role::Argument).count() =>
                    {
                        self.refuse(index, "its behaviour takes another number of arguments");
                        continue;
                    }
                    _ => continue,
                },
                Kind::Send(signal) if node.pin(Role::Object).is_none() => {
                    (untold(&format!("send {}", unit.elements.classifiers[signal].name)), "it has no target")
                }
                _ if node.pins.iter().any(|pin| matches!(pin.value, Some(Value::Opaque(_)))) => {
                    self.refuse(index, "the value of one of its pins is text, which fUML gives no meaning");
                    continue;
                }
                _ => continue,
            };
            self.remarks.push(self.remark(opaque(rules), index, reason));
            self.nodes[index].kind = Kind::Opaque(text);
        }
    }

    pub(super) fn move_guards_to_decisions(&mut self) {
        for edge in 0..self.edges.len() {
            if self.edges[edge].guard != Guard::None && !matches!(self.kind(self.source(edge)), Kind::Decision { .. }) {
                let source = self.edges[edge].source;
                // Guarded edges out of one action are how many people draw a decision.
                let is_alike = |other: &Edge| other.source == source && other.guard != Guard::None;
                let mut edges: Vec<usize> =
                    self.outgoing[source.node].iter().copied().filter(|&other| is_alike(&self.edges[other])).collect();
                let has_else = edges.iter().any(|&other| self.edges[other].guard == Guard::Else);
                if *self.kind(source.node) == Kind::Fork || (source.pin.is_none() && !has_else) {
                    edges = vec![edge];
                }
                let decision = self.spread_from(&edges, Kind::Decision { behavior: None });
                self.nodes[decision].parent = self.scope_of(source, true);
            }
        }
        self.index();
    }

    /// An accept that no edge leads to waits again after each event. That needs a cycle only if it can show.
    pub(super) fn accept_again(&mut self) {
        for accept in 0..self.declared {
            if !self.is_exact || !self.kind(accept).accepts() || !self.incoming[accept].is_empty() {
                continue;
            }
            let comes_once = |edge: usize| {
                let origin = self.source(self.before_forks(edge));
                let is_required = self.inlet(edge).is_none_or(|pin| pin.slot.bounds.lower > 0);
                is_required
                    && self.incoming[origin].is_empty()
                    && matches!(self.kind(origin), Kind::ReadSelf | Kind::Value(_) | Kind::Create(_) | Kind::Initial)
            };
            let mut pending: Vec<usize> = self.successors(accept).collect();
            let (mut shows, mut ends, mut budget) = (false, false, self.nodes.len());
            while let Some(node) = pending.pop().filter(|_| budget > 0) {
                budget -= 1;
                match self.kind(node) {
                    Kind::Fork => pending.extend(self.successors(node)),
                    Kind::Final => ends = true,
                    Kind::FlowFinal => {}
                    kind => shows |= !(kind.is_action() && self.incoming[node].iter().any(|&edge| comes_once(edge))),
                }
            }
            if shows && !ends {
                let (initial, merge) = (self.add_beside(accept, Kind::Initial), self.add_beside(accept, Kind::Merge));
                for (source, target) in [(initial, merge), (merge, accept), (accept, merge)] {
                    self.connect(End::node(source), End::node(target));
                }
                self.index();
            }
        }
    }

    pub(super) fn leave_one_edge_at_each_end(&mut self) {
        let sharing = if self.is_exact { Kind::Buffer } else { Kind::Fork };
        for node in 0..self.nodes.len() {
            let is_shared = self.outgoing[node].len() > 1;
            if *self.kind(node) == Kind::Buffer && !(is_shared && self.is_exact) {
                self.nodes[node].kind = Kind::Merge;
            }
            let kind = self.kind(node).clone();
            for pin in std::iter::once(None).chain((0..self.nodes[node].pins.len()).map(Some)) {
                let end = End { node, pin };
                let entering: Vec<usize> =
                    self.incoming[node].iter().copied().filter(|&edge| self.edges[edge].target == end).collect();
                if entering.len() > 1
                    && (pin.is_some() || matches!(kind, Kind::Decision { .. } | Kind::Output(_) | Kind::Fork))
                {
                    self.gather_into(&entering, Kind::Merge);
                }
                let leaving: Vec<usize> =
                    self.outgoing[node].iter().copied().filter(|&edge| self.edges[edge].source == end).collect();
                if leaving.len() > 1 && (pin.is_some() || matches!(kind, Kind::Input(_) | Kind::Merge)) {
                    self.spread_from(&leaving, if self.carries[leaving[0]] { sharing.clone() } else { Kind::Fork });
                } else if leaving.len() > 1 && kind == Kind::Join {
                    self.spread_from(&leaving, Kind::Fork);
                }
            }
        }
        self.index();
        for edge in 0..self.edges.len() {
            let Edge { source, target, .. } = self.edges[edge];
            if !self.is_exact || !self.kind(source.node).holds_tokens() || target.pin.is_some() {
                continue;
            }
            let takes_at_once = matches!(
                self.kind(target.node),
                Kind::Fork | Kind::Output(_) | Kind::FlowFinal | Kind::Buffer | Kind::Store
            );
            let leads_out = |node| self.successors(node).all(|next| matches!(self.kind(next), Kind::Output(_)));
            let is_own = matches!(self.kind(target.node), Kind::Merge)
                && target.node < self.incoming.len()
                && leads_out(target.node);
            if takes_at_once || is_own {
                let pass = self.add_node(source.node, self.nodes[source.node].parent, Kind::Pass, "take");
                self.edges[edge].target = self.add_pin(pass, Role::Argument, "token", Bounds::ONE);
                let result = self.add_pin(pass, Role::Result, "", Bounds::ONE);
                self.connect(result, target);
            } else {
                self.refuse(
                    source.node,
                    "tokens that wait here, for whichever taker is ready, pass through a merge, join or decision",
                );
            }
        }
        self.index();
    }
}

//! Actions as nodes: a graph as it is, and structured statements as the graph that they stand for.

use foldhash::HashMap;
use pipeline_ir::{
    ActionId, Body, Builtin, Expression, ExpressionKind, Graph, Guard, Id, NodeKind, SlotId, Statement, StatementKind,
};

use crate::diagram::{EdgeKind, Shape};
use crate::machines::Builder;
use crate::text::lines;

/// The first and the last node of some steps.
type Ends = Option<(usize, usize)>;

impl Builder<'_> {
    pub(crate) fn action(&mut self, parent: Option<usize>, id: ActionId) -> usize {
        let action = &self.model.program.actions[id];
        let node = self.diagram.add(parent, Shape::Action, self.model.name(action.site));
        self.actions.push((id, node));
        match &action.body {
            Body::Graph(graph) => self.graph(node, graph),
            Body::Sequence(statements) => self.fill(node, statements),
        }
        node
    }

    fn fill(&mut self, node: usize, statements: &[Statement]) {
        match statements {
            _ if statements.iter().all(is_plain) => {
                self.diagram.nodes[node].details.extend(lines(self.model.statements(statements)));
            }
            [Statement { kind: kind @ (StatementKind::Loop { body, .. } | StatementKind::For { body, .. }), .. }] => {
                self.diagram.nodes[node].details.extend(lines([self.model.repetition(kind)]));
                _ = self.steps(node, body);
            }
            _ => _ = self.steps(node, statements),
        }
    }

    fn graph(&mut self, parent: usize, graph: &Graph) {
        let mut nodes = Vec::new();
        for node in graph.nodes.values() {
            let name = self.model.name(node.site);
            let mut symbol = |shape, name| self.diagram.add(Some(parent), shape, name);
            let index = match (node.kind, &node.body[..]) {
                (NodeKind::Start, _) => symbol(Shape::Initial, ""),
                (NodeKind::Done, _) => symbol(Shape::Final, ""),
                (NodeKind::Fork, _) => symbol(Shape::Fork, name),
                (NodeKind::Join, _) => symbol(Shape::Join, name),
                (NodeKind::Merge | NodeKind::Decide, _) => symbol(Shape::Diamond, name),
                (NodeKind::Step, [Statement { kind: StatementKind::Perform(action), .. }]) => {
                    self.action(Some(parent), *action)
                }
                (NodeKind::Step, body) => {
                    let index = symbol(Shape::Action, name);
                    self.fill(index, body);
                    index
                }
            };
            if node.count != 1 {
                self.diagram.nodes[index].name = lines([format!("{name} [{}]", node.count)]);
            }
            nodes.push(index);
        }
        let is_start = |node| graph.nodes[node].kind == NodeKind::Start;
        let firsts: Vec<_> = graph.initial.iter().filter(|&&node| !is_start(node)).collect();
        // Without successions all steps begin at once, and a dot for each would say nothing.
        for first in firsts.into_iter().filter(|_| !graph.edges.is_empty()) {
            let start = self.diagram.add(Some(parent), Shape::Initial, "");
            self.diagram.connect(start, nodes[first.index()], &[]);
        }
        for edge in &graph.edges {
            let guard = match &edge.guard {
                Guard::Always => None,
                Guard::If(condition) => Some(self.model.guard(condition)),
                Guard::Else => Some("[else]".to_owned()),
            };
            let label: Vec<_> = guard.into_iter().chain(self.model.weight(edge.weight.as_ref())).collect();
            self.diagram.connect(nodes[edge.from.index()], nodes[edge.to.index()], &label);
        }
    }

    fn steps(&mut self, parent: usize, statements: &[Statement]) -> Ends {
        let mut ends = None;
        for run in statements.chunk_by(|left, right| is_plain(left) && is_plain(right)) {
            let next = self.step(parent, run);
            ends = self.follow(ends, next);
        }
        ends
    }

    fn follow(&mut self, before: Ends, after: Ends) -> Ends {
        let Some(((first, from), (to, last))) = before.zip(after) else { return before.or(after) };
        self.diagram.connect(from, to, &[]);
        Some((first, last))
    }

    /// `run` is plain statements, or one other.
    fn step(&mut self, parent: usize, run: &[Statement]) -> Ends {
        let node = match &run[0].kind {
            StatementKind::If(condition, then, otherwise) => {
                let [decision, merge] = [(); 2].map(|()| self.diagram.add(Some(parent), Shape::Diamond, ""));
                for (branch, label) in [(then, self.model.guard(condition)), (otherwise, "[else]".to_owned())] {
                    let branch = self.steps(parent, branch);
                    self.diagram.connect(decision, branch.map_or(merge, |(first, _)| first), &[label]);
                    self.follow(branch, Some((merge, merge)));
                }
                return Some((decision, merge));
            }
            StatementKind::Perform(id) => {
                let action = &self.model.program.actions[*id];
                // A block needs no box of its own.
                match (self.model.name(action.site), &action.body) {
                    ("", Body::Sequence(statements)) => return self.steps(parent, statements),
                    ("", Body::Graph(graph)) if let Some(chain) = graph.as_chain() => {
                        return chain.iter().fold(None, |ends, node| {
                            let next = self.steps(parent, &node.body);
                            self.follow(ends, next)
                        });
                    }
                    _ => self.action(Some(parent), *id),
                }
            }
            _ => {
                let node = self.diagram.add(Some(parent), Shape::Action, "");
                self.fill(node, run);
                node
            }
        };
        Some((node, node))
    }

    /// A flow is a hidden slot, which one action adds to as it ends and another looks into as it begins.
    pub(crate) fn flows(&mut self) {
        let (program, mut receivers) = (self.model.program, HashMap::default());
        for &(action, node) in &self.actions {
            for (pin, value) in assignments(&program.actions[action].begin) {
                if let ExpressionKind::Conditional(condition, ..) = &value.kind
                    && let Some((Builtin::NotEmpty, [inbox])) = on_slots(condition)
                    && condition.site == value.site
                {
                    receivers.insert(inbox, (node, pin));
                }
            }
        }
        for &(action, from) in &self.actions {
            for (inbox, value) in assignments(&program.actions[action].end) {
                if let Some((&(to, input), (_, [_, output]))) = receivers.get(&inbox).zip(on_slots(value)) {
                    let label = match (self.model.slot(output), self.model.slot(input)) {
                        (output, input) if output == input => output.to_owned(),
                        (output, input) => format!("{output} to {input}"),
                    };
                    self.diagram.connect(from, to, &[label]).kind = EdgeKind::Flow;
                }
            }
        }
    }
}

/// Whether it is one line of text, with no steps inside it.
fn is_plain(statement: &Statement) -> bool {
    !matches!(
        statement.kind,
        StatementKind::If(..) | StatementKind::Loop { .. } | StatementKind::For { .. } | StatementKind::Perform(_)
    )
}

fn assignments(statements: &[Statement]) -> impl Iterator<Item = (SlotId, &Expression)> {
    statements.iter().filter_map(|statement| match &statement.kind {
        StatementKind::Assign(place, value) => Some((place.slot, value)),
        _ => None,
    })
}

/// A built-in function whose arguments are all slots.
fn on_slots<const N: usize>(expression: &Expression) -> Option<(Builtin, [SlotId; N])> {
    let ExpressionKind::Builtin(builtin, arguments) = &expression.kind else { return None };
    let slot = |argument: &Expression| if let ExpressionKind::Slot(slot) = argument.kind { Some(slot) } else { None };
    Some((*builtin, arguments.iter().map(slot).collect::<Option<Vec<_>>>()?.try_into().ok()?))
}

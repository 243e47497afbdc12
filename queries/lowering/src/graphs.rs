//! An action's steps: in the order written, or as a graph of successions.

use foldhash::HashMap;
use pipeline_diagnostics::{Diagnostic, codes};
use pipeline_ir::*;
use pipeline_model::ElementId;
use pipeline_syntax::{Flags, Kind, Name, RelationKind, Role, Slot as Operand};

use crate::context::{InstanceId, InstanceKind, Lowerable, Lowering, Member, Style};
use crate::features::Multiplicity;
use crate::statements::STATEMENTS;

const MOST_REPEATS: u64 = 10_000;

/// A graph while it is built.
#[derive(Default)]
struct Draft {
    graph: Graph,
    /// By each step, and each that it redefines.
    nodes: HashMap<ElementId, NodeId>,
    elements: Vec<ElementId>,
}

impl Lowering<'_, '_> {
    pub(crate) fn body(&mut self, instance: InstanceId, style: Style) -> Lowerable<Body> {
        let element = self.instances[instance].element;
        let own = self.own_statement(instance)?;
        let features = &self.instances[instance].features;
        let steps: Vec<_> = features
            .iter()
            .copied()
            .filter(|&it| self.is_step(it) && !matches!(self.role(it), Role::Body | Role::Else))
            .collect();
        let edges: Vec<_> = features
            .iter()
            .copied()
            .filter(|&it| self.model.kind(it).is_any(&[Kind::Succession, Kind::TransitionUsage]))
            .collect();
        let firsts = self.initial_nodes(instance);
        if steps.is_empty() && own.is_empty() {
            self.refuse_opaque(element)?;
        }
        let is_unordered = edges.is_empty() && firsts.is_empty();
        let has_only_statements = steps.iter().all(|&step| {
            let kind = self.model.kind(step);
            (kind.is_any(&STATEMENTS) || kind.is(Kind::PerformActionUsage))
                && self.operand(step, Operand::Upper).is_none()
        });
        let mut body = if is_unordered && has_only_statements && (style != Style::Started || steps.is_empty()) {
            let statements =
                steps.iter().map(|&step| self.step_statements(instance, step)).collect::<Lowerable<Vec<_>>>()?;
            Body::Sequence(statements.concat())
        } else if is_unordered && style == Style::Block {
            Body::Graph(self.in_written_order(instance, &steps)?)
        } else {
            Body::Graph(self.graph(instance, &steps, &edges, &firsts)?)
        };
        match &mut body {
            Body::Sequence(statements) => _ = statements.splice(0..0, own),
            Body::Graph(_) if own.is_empty() => {}
            Body::Graph(_) => {
                let site = self.instances[instance].site;
                let rest = self.program.actions.push(Action::new(site, body));
                body = Body::Sequence(
                    own.into_iter().chain([Statement { site, kind: StatementKind::Perform(rest) }]).collect(),
                );
            }
        }
        Ok(body)
    }

    /// The `first a;` members, own and inherited.
    pub(crate) fn initial_nodes(&self, instance: InstanceId) -> Vec<ElementId> {
        self.bodies(instance)
            .into_iter()
            .flat_map(|it| self.model.members(it))
            .filter(|&it| self.model.kind(it) == Kind::InitialNode)
            .collect()
    }

    fn is_referential(&self, step: ElementId) -> bool {
        self.flags(step).intersects(Flags::REFERENCE | Flags::ABSTRACT)
    }

    fn in_written_order(&mut self, instance: InstanceId, steps: &[ElementId]) -> Lowerable<Graph> {
        let mut draft = Draft::default();
        for &step in steps {
            if self.is_referential(step) {
                continue;
            }
            let to = self.add_node(&mut draft, instance, step)?;
            match to.0.checked_sub(1).map(NodeId) {
                Some(from) => draft.graph.edges.push(Edge {
                    site: draft.graph.nodes[to].site,
                    from,
                    to,
                    guard: Guard::Always,
                    weight: None,
                }),
                None => draft.graph.initial.push(to),
            }
        }
        Ok(draft.graph)
    }

    fn add_node(&mut self, draft: &mut Draft, instance: InstanceId, step: ElementId) -> Lowerable<NodeId> {
        let kind = match self.model.kind(step) {
            Kind::ForkNode => NodeKind::Fork,
            Kind::JoinNode => NodeKind::Join,
            Kind::MergeNode => NodeKind::Merge,
            Kind::DecisionNode => NodeKind::Decide,
            _ if self.is_standard(step, "start") => NodeKind::Start,
            _ if self.is_standard(step, "done") => NodeKind::Done,
            _ => NodeKind::Step,
        };
        let node = if self.model.is_library(step) {
            let site = self.sources.add(
                self.sources.span(self.instances[instance].site),
                self.name(step),
                Some(self.instances[instance].site),
            );
            Node { site, kind, body: Vec::new(), count: 1 }
        } else {
            let body = if self.is_step(step) { self.step_statements(instance, step)? } else { Vec::new() };
            Node { site: self.head_site(step, instance), kind, body, count: self.count(instance, step)? }
        };
        let id = draft.graph.nodes.push(node);
        draft.nodes.extend(self.model.all_redefinitions(step).into_iter().chain([step]).map(|alias| (alias, id)));
        draft.elements.push(step);
        Ok(id)
    }

    fn count(&mut self, instance: InstanceId, step: ElementId) -> Lowerable<u32> {
        let Some(Multiplicity { lower, upper }) =
            self.multiplicity(step)?.filter(|_| self.is_step(step) && !self.is_referential(step))
        else {
            return Ok(1);
        };
        let (what, role) = (self.describe(step), self.role(self.instances[instance].element));
        if upper != Some(lower) {
            return Err(self.refuse(
                step,
                format!("the multiplicity of {what} is not a fixed count"),
                "write a count such as `[3]`, or none for one performance",
            ));
        }
        if lower > MOST_REPEATS {
            return Err(self.refuse(
                step,
                format!("{what} is repeated more than {MOST_REPEATS} times"),
                "use a `for` loop",
            ));
        }
        if lower != 1 && matches!(role, Role::Body | Role::Else) {
            return Err(self.refuse(
                step,
                format!("{what} is repeated, but a loop or a branch performs each step once"),
                "put it inside an action of its own",
            ));
        }
        Ok(lower as u32)
    }

    fn node(&mut self, draft: &mut Draft, instance: InstanceId, end: ElementId, edge: ElementId) -> Lowerable<NodeId> {
        let performance = match self.instances[instance].members.get(&end) {
            Some(Member::Instances(instances, _)) => instances.first().map(|&it| self.instances[it].element),
            _ => None,
        };
        if let Some(&node) = draft.nodes.get(&end).or_else(|| draft.nodes.get(&performance?)) {
            return Ok(node);
        }
        let is_boundary = self.model.is_library(end) && matches!(self.name(end), "start" | "done");
        // An event or a calculation has no effect, but it orders what is before and after it.
        if is_boundary || self.instances[instance].features.contains(&end) {
            let known = draft.elements.iter().position(|&it| is_boundary && self.is_standard(it, self.name(end)));
            return known.map_or_else(|| self.add_node(draft, instance, end), |known| Ok(NodeId::from_index(known)));
        }
        let message =
            format!("{} is not a step of {}", self.describe(end), self.describe(self.instances[instance].element));
        Err(self.refuse(
            edge,
            message,
            "a succession orders the steps of the action that it is written in; add a `perform` for it",
        ))
    }

    /// The chains that a succession, a transition or a succession flow goes from and to.
    pub(crate) fn ends_of(&self, edge: ElementId) -> Lowerable<[Vec<ElementId>; 2]> {
        let (model, syntax) = (self.model, self.model.syntax(edge));
        let mut ends = model
            .members_in_role(edge, Role::End)
            .map(|end| model.syntax(end).related(RelationKind::References).next());
        let written = match syntax.kind.is(Kind::TransitionUsage) {
            true => [RelationKind::Source, RelationKind::Target].map(|relation| syntax.related(relation).next()),
            false => [ends.next().flatten(), ends.next().flatten()],
        };
        let following = || {
            let siblings = model.summary(edge).members(syntax.owner);
            siblings[siblings.partition_point(|&node| node <= edge.node)..]
                .iter()
                .map(|&node| edge.at(node))
                .find(|&it| model.kind(it).is(Kind::Feature))
        };
        let end = |path: Option<_>, implied: &dyn Fn() -> Option<ElementId>, side| match path {
            Some(path) => self.chain(edge.file, path),
            None => implied()
                .map(|it| vec![it])
                .ok_or_else(|| self.refuse(edge, format!("nothing comes {side} this {}", syntax.kind.words()), "")),
        };
        let mut from = end(written[0], &|| model.source(edge), "before")?;
        let siblings = model.summary(edge).members(syntax.owner);
        let mut before =
            siblings[..siblings.partition_point(|&node| node < edge.node)].iter().rev().map(|&node| edge.at(node));
        if written[0].is_some()
            || before.find(|&it| it == from[0] || model.kind(it) == Kind::InitialNode) != Some(from[0])
        {
            from[0] = self.own_start(from[0]);
        }
        Ok([from, end(written[1], &following, "after")?])
    }

    /// `perform o.b.start` is named `start` too, and hides the one that `first start` means.
    fn own_start(&self, named: ElementId) -> ElementId {
        let hides_it =
            self.name(named) == "start" && !self.model.is_library(named) && self.started_behaviour(named).is_some();
        self.model.standard("Actions::Action::start").filter(|_| hides_it).unwrap_or(named)
    }

    fn graph(
        &mut self,
        instance: InstanceId,
        steps: &[ElementId],
        edges: &[ElementId],
        firsts: &[ElementId],
    ) -> Lowerable<Graph> {
        let mut draft = Draft::default();
        for &step in steps {
            self.add_node(&mut draft, instance, step)?;
        }
        for &edge in edges {
            let lowered = self.edge(&mut draft, instance, edge)?;
            draft.graph.edges.push(lowered);
        }
        let mut named = Vec::new();
        for &first in firsts {
            let target = self
                .model
                .syntax(first)
                .related(RelationKind::Target)
                .next()
                .map(|path| self.chain(first.file, path))
                .transpose()?;
            named.extend(
                target.map(|chain| self.node(&mut draft, instance, self.own_start(chain[0]), first)).transpose()?,
            );
        }
        let (mut has_incoming, mut has_outgoing) =
            (vec![false; draft.elements.len()], vec![false; draft.elements.len()]);
        draft
            .graph
            .edges
            .iter()
            .for_each(|edge| (has_outgoing[edge.from.index()], has_incoming[edge.to.index()]) = (true, true));
        for (id, node) in draft.graph.nodes.iter() {
            let (step, is_alone) = (draft.elements[id.index()], !has_outgoing[id.index()]);
            let is_reference =
                self.model.kind(step).is(Kind::PerformActionUsage) && self.started_behaviour(step).is_none();
            let begins = match node.kind {
                _ if named.contains(&id) => true,
                _ if has_incoming[id.index()] => false,
                NodeKind::Start => true,
                _ if is_alone && is_reference => {
                    let warning = Diagnostic::new(
                        codes::NEVER_PERFORMED,
                        self.head(step),
                        "this `perform` only refers to an action, since no succession leads to or from it",
                    );
                    self.diagnostics
                        .push(warning.with_help("to perform it, put `then` before it, or declare it with `action`"));
                    false
                }
                _ => !(is_alone && self.is_referential(step)),
            };
            draft.graph.initial.extend(begins.then_some(id));
        }
        draft.graph.initial.sort_by_key(|&node| draft.graph.nodes[node].kind != NodeKind::Start);
        if let Some(&edge) = edges.first().filter(|_| draft.graph.initial.is_empty()) {
            return Err(self.refuse(
                edge,
                "every step follows another, so none can be the first",
                "name the first with `first start then …`",
            ));
        }
        let branches: Vec<_> =
            draft.graph.edges.iter().map(|edge| (edge.from.0, edge.site, edge.weight.as_ref())).collect();
        self.check_weights(branches)?;
        Ok(draft.graph)
    }

    fn edge(&mut self, draft: &mut Draft, instance: InstanceId, edge: ElementId) -> Lowerable<Edge> {
        let (ends, is_flow) = (self.ends_of(edge)?, self.model.kind(edge).is(Kind::Flow));
        // `first a.b then c` can be honoured only by ordering all of `a`, which would forbid runs that the model allows.
        let is_inner =
            |chain: &Vec<ElementId>| chain.len() > 1 + usize::from(is_flow) && !self.model.is_library(chain[1]);
        if ends.iter().any(is_inner) {
            return Err(self.refuse(
                edge,
                "a succession cannot reach into another step",
                "order the steps of one action, or send a signal",
            ));
        }
        if let Some(member) = self.model.members(edge).find(|&it| matches!(self.role(it), Role::Trigger | Role::Effect))
        {
            return Err(self.refuse(
                member,
                "a succession between steps has no trigger or effect",
                "write it as a step of its own",
            ));
        }
        let (from, to) = (self.node(draft, instance, ends[0][0], edge)?, self.node(draft, instance, ends[1][0], edge)?);
        let guard = match self.operand(edge, Operand::Guard) {
            Some(guard) => Guard::If(self.expression(Some(instance), edge.file, guard)?),
            None if self.flags(edge).contains(Flags::ELSE) => Guard::Else,
            None => Guard::Always,
        };
        let lowered =
            Edge { site: self.head_site(edge, instance), from, to, guard, weight: self.weight(instance, edge)? };
        self.check_repetition(&draft.graph, &lowered, edge)?;
        Ok(lowered)
    }

    /// Whether the ends of a succession order every performance of a repeated step is open in KerML unless it is written.
    fn check_repetition(&mut self, graph: &Graph, edge: &Edge, element: ElementId) -> Lowerable {
        let (from, to) = (&graph.nodes[edge.from], &graph.nodes[edge.to]);
        if from.count <= 1 && to.count <= 1 || from.kind == NodeKind::Start || to.kind == NodeKind::Done {
            return Ok(());
        }
        let ends: Vec<_> = self.model.members_in_role(element, Role::End).collect();
        let written = ends.into_iter().map(|end| self.own_multiplicity(end)).collect::<Lowerable<Vec<_>>>()?;
        let sides: Vec<_> = written.into_iter().zip([from.count, to.count].map(u64::from)).collect();
        let admits = |&(end, count): &(Option<Multiplicity>, u64)| {
            end.map_or(count == 1, |it| it.lower <= count && it.upper.is_none_or(|upper| count <= upper))
        };
        let forces = |&(end, count): &(Option<Multiplicity>, u64)| end.is_some_and(|it| it.lower == count);
        let is_plain = [from.kind, to.kind] == [NodeKind::Step; 2]
            && edge.guard == Guard::Always
            && !self.model.kind(element).is(Kind::Flow);
        if is_plain && sides.iter().all(admits) && sides.iter().any(forces) {
            return Ok(());
        }
        let help = "between plain steps, write `first [1] p then [*] a;` or `first [*] a then [1] q;`";
        Err(self.refuse(
            element,
            "this succession does not say how it orders the performances of a repeated step",
            help,
        ))
    }

    pub(crate) fn weight(&mut self, scope: InstanceId, edge: ElementId) -> Lowerable<Option<Expression>> {
        let metadata = self.model.standard("Stochastic::Probability").and_then(|it| self.model.annotation(edge, it));
        let Some(metadata) = metadata else { return Ok(None) };
        let valuation = self.model.member(metadata, Name::new("p")).and_then(|it| self.valuation(it));
        let valuation = valuation.ok_or_else(|| {
            self.refuse(metadata, "this probability has no value", "write `@Probability { p = 0.5; }`")
        })?;
        self.expression(Some(scope), valuation.written.file, valuation.expr).map(Some)
    }

    /// Branches are given with a number that is the same for those that are alternatives to one another.
    pub(crate) fn check_weights(&self, mut branches: Vec<(u32, Site, Option<&Expression>)>) -> Lowerable {
        branches.sort_by_key(|branch| branch.0);
        for group in branches.chunk_by(|a, b| a.0 == b.0).filter(|group| group.iter().any(|branch| branch.2.is_some()))
        {
            let refuse = |site, message: String| Err(crate::context::refusal(self.sources.span(site), message, ""));
            if let Some(branch) = group.iter().find(|branch| branch.2.is_none()) {
                return refuse(branch.1, "this branch has no probability, though its alternatives have".to_owned());
            }
            let constants: Vec<_> =
                group.iter().filter_map(|branch| Some((branch.1, branch.2?.as_constant()?.as_f64()?))).collect();
            if let Some((site, weight)) = constants.iter().find(|it| !(0.0..=1.0).contains(&it.1)) {
                return refuse(*site, format!("the probability {weight} is not between 0 and 1"));
            }
            let sum: f64 = constants.iter().map(|it| it.1).sum();
            if constants.len() == group.len() && (sum - 1.0).abs() > 1e-6 {
                return refuse(
                    group[0].1,
                    format!("the probabilities of these branches add up to {}, not 1", (sum * 1e9).round() / 1e9),
                );
            }
        }
        Ok(())
    }

    pub(crate) fn action_of(&self, instance: InstanceId, feature: ElementId) -> Option<ActionId> {
        let Member::Instances(instances, _) = self.instances[instance].members.get(&feature)? else { return None };
        if let InstanceKind::Action(action, _) = self.instances[*instances.first()?].kind { Some(action) } else { None }
    }
}

//! Seeded random activities, played out by UML's own token rules. Where every schedule gives one result, the
//! translation must give that result on every schedule of its own.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

use serde_json::{Value, json};

use crate::folder::Folder;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Input,
    Output,
    Initial,
    Final,
    Literal(i64),
    Decrement,
    Add,
    Fork,
    Merge,
    Join,
    Decision,
}

#[derive(Clone, Copy)]
struct Outlet {
    node: usize,
    has_value: bool,
    /// Out of a decision: its value, or `None` for `else`.
    guard: Option<i64>,
}

struct Edge {
    from: Outlet,
    to: usize,
    /// An argument, or the decision input.
    pin: Option<usize>,
}

#[derive(Default)]
struct Net {
    seed: u64,
    nodes: Vec<Kind>,
    edges: Vec<Edge>,
    open: Vec<Outlet>,
    given: Vec<i64>,
    /// The actions that lie in a structured node of their own.
    wrapped: BTreeSet<usize>,
}

impl Net {
    fn below(&mut self, limit: usize) -> usize {
        self.seed = self.seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.seed >> 33) as usize % limit
    }

    fn add(&mut self, kind: Kind, inlets: &[(Outlet, Option<usize>)]) -> usize {
        self.nodes.push(kind);
        let to = self.nodes.len() - 1;
        self.edges.extend(inlets.iter().map(|&(from, pin)| Edge { from, to, pin }));
        to
    }

    fn out(node: usize, has_value: bool) -> Outlet {
        Outlet { node, has_value, guard: None }
    }

    /// An open outlet, which may be forked so that it stays open too.
    fn take(&mut self, has_value: bool) -> Outlet {
        let fitting: Vec<usize> = (0..self.open.len()).filter(|&each| self.open[each].has_value == has_value).collect();
        if fitting.is_empty() || self.below(8) == 0 {
            let kind = if has_value { Kind::Literal(self.below(3) as i64) } else { Kind::Initial };
            return Self::out(self.add(kind, &[]), has_value);
        }
        let chosen = fitting[self.below(fitting.len())];
        let outlet = self.open.remove(chosen);
        if self.below(3) > 0 {
            return outlet;
        }
        let fork = Self::out(self.add(Kind::Fork, &[(outlet, None)]), has_value);
        self.open.push(fork);
        fork
    }

    fn action(&mut self, kind: Kind, mut inlets: Vec<(Outlet, Option<usize>)>) -> Outlet {
        for _ in 0..[0, 0, 1, 1, 2][self.below(5)] {
            inlets.push((self.take(false), None));
        }
        let node = self.add(kind, &inlets);
        if self.below(2) == 0 {
            self.open.push(Self::out(node, false));
        }
        if matches!(kind, Kind::Literal(_)) && self.below(3) == 0 {
            self.wrapped.insert(node);
        }
        Self::out(node, true)
    }

    fn grow(&mut self, depth: usize) {
        let has_value = self.below(2) == 0;
        let made = match self.below(if depth == 0 { 8 } else { 7 }) {
            0 | 1 => {
                let value = self.below(3) as i64;
                self.action(Kind::Literal(value), Vec::new())
            }
            2 => {
                let inlets = vec![(self.take(true), Some(0)), (self.take(true), Some(1))];
                self.action(Kind::Add, inlets)
            }
            choice @ (3 | 4) => {
                let inlets = [(self.take(has_value), None), (self.take(has_value), None)];
                Self::out(self.add(if choice == 3 { Kind::Merge } else { Kind::Join }, &inlets), has_value)
            }
            5 | 6 => {
                let mut inlets = vec![(self.take(has_value), None)];
                if !has_value || self.below(3) == 0 {
                    inlets.push((self.take(true), Some(0)));
                }
                let node = self.add(Kind::Decision, &inlets);
                self.open.push(Outlet { node, has_value, guard: Some(1) });
                Outlet { node, has_value, guard: [None, None, Some(0)][self.below(3)] }
            }
            _ => self.count_down(),
        };
        self.open.push(made);
    }

    /// A loop, from whose passes other nodes may branch off.
    fn count_down(&mut self) -> Outlet {
        let first = self.take(true);
        let merge = self.add(Kind::Merge, &[(first, None)]);
        let node = self.add(Kind::Decision, &[(Self::out(merge, true), None)]);
        let fork = Self::out(self.add(Kind::Fork, &[(Self::out(node, true), None)]), true);
        let outside = std::mem::take(&mut self.open);
        for _ in 0..self.below(3) {
            self.open.push(fork);
            self.grow(1);
        }
        let control = self.open.iter().position(|outlet| !outlet.has_value).map(|at| (self.open.remove(at), None));
        let less = self.add(Kind::Decrement, &[[(fork, Some(0))].as_slice(), control.as_slice()].concat());
        self.edges.push(Edge { from: Self::out(less, true), to: merge, pin: None });
        self.open.extend(outside);
        Outlet { node, has_value: true, guard: Some(0) }
    }

    fn new(seed: u64) -> Self {
        let mut net = Self { seed, ..Self::default() };
        net.given = (0..[1, 1, 1, 2, 3][net.below(5)]).map(|_| net.below(3) as i64).collect();
        let input = net.add(Kind::Input, &[]);
        net.open.push(Self::out(input, true));
        for _ in 0..2 + net.below(6) {
            net.grow(0);
        }
        for outlet in std::mem::take(&mut net.open) {
            let outlet = match (outlet.has_value, net.below(12)) {
                (true, _) => outlet,
                (false, 0) => {
                    net.add(Kind::Final, &[(outlet, None)]);
                    continue;
                }
                (false, _) => Self::out(net.add(Kind::Literal(7), &[(outlet, None)]), true),
            };
            net.add(Kind::Output, &[(outlet, None)]);
        }
        net
    }

    fn xmi(&self, name: &str) -> String {
        let many = r#"<lowerValue xmi:type="uml:LiteralInteger"/><upperValue xmi:type="uml:LiteralUnlimitedNatural" value="*"/>"#;
        let mut text = format!("<packagedElement xmi:type=\"uml:Activity\" xmi:id=\"{name}\" name=\"{name}\">\n");
        for (index, kind) in self.nodes.iter().enumerate() {
            let id = format!("{name}.{index}");
            let call = |function: &str, second: &str| {
                let pins = format!(r#"<argument xmi:id="{id}.0"/>{second}<result xmi:id="{id}.out"/>"#);
                format!(r#">{pins}<behavior href="fUML_Library.xmi#PrimitiveBehaviors-IntegerFunctions-{function}"/>"#)
            };
            let literal = |value| format!(r#"<value xmi:type="uml:LiteralInteger" value="{value}"/>"#);
            let (metaclass, rest) = match kind {
                Kind::Input | Kind::Output => {
                    let (direction, bounds) = if *kind == Kind::Output {
                        ("out", many)
                    } else {
                        ("in", if self.given.len() > 1 { many } else { "" })
                    };
                    let _ = writeln!(
                        text,
                        r#"<ownedParameter xmi:id="{id}.p" name="p{index}" direction="{direction}">{bounds}</ownedParameter>"#
                    );
                    ("ActivityParameterNode".to_owned(), format!(r#" parameter="{id}.p">"#))
                }
                Kind::Literal(value) => (
                    "ValueSpecificationAction".to_owned(),
                    format!(r#"><result xmi:id="{id}.out"/>{}"#, literal(*value)),
                ),
                Kind::Decrement => (
                    "CallBehaviorAction".to_owned(),
                    call("minus", &format!(r#"<argument xmi:type="uml:ValuePin">{}</argument>"#, literal(1))),
                ),
                Kind::Add => {
                    ("CallBehaviorAction".to_owned(), call("plus", &format!(r#"<argument xmi:id="{id}.1"/>"#)))
                }
                Kind::Decision if self.edges.iter().any(|edge| edge.to == index && edge.pin.is_some()) => {
                    ("DecisionNode".to_owned(), format!(r#" decisionInputFlow="{id}.input">"#))
                }
                Kind::Final => ("ActivityFinalNode".to_owned(), ">".to_owned()),
                other => (format!("{other:?}Node"), ">".to_owned()),
            };
            let _ = match self.wrapped.contains(&index) {
                true => writeln!(
                    text,
                    r#"<structuredNode xmi:id="{id}" name="s{index}"><node xmi:type="uml:{metaclass}"{rest}</node></structuredNode>"#
                ),
                false => {
                    writeln!(text, r#"<node xmi:type="uml:{metaclass}" xmi:id="{id}" name="n{index}"{rest}</node>"#)
                }
            };
        }
        for Edge { from, to, pin } in &self.edges {
            let is_action = |node: usize| matches!(self.nodes[node], Kind::Literal(_) | Kind::Decrement | Kind::Add);
            let source =
                format!("{name}.{}{}", from.node, if from.has_value && is_action(from.node) { ".out" } else { "" });
            let (target, id) = match pin {
                Some(pin) if is_action(*to) => (format!("{name}.{to}.{pin}"), String::new()),
                Some(_) => (format!("{name}.{to}"), format!(r#" xmi:id="{name}.{to}.input""#)),
                None => (format!("{name}.{to}"), String::new()),
            };
            let guard = match from.guard {
                Some(value) => format!(r#"<guard xmi:type="uml:LiteralInteger" value="{value}"/>"#),
                None if self.nodes[from.node] == Kind::Decision => {
                    r#"<guard xmi:type="uml:LiteralString" value="else"/>"#.to_owned()
                }
                None => String::new(),
            };
            let metaclass = if from.has_value { "ObjectFlow" } else { "ControlFlow" };
            let _ = writeln!(
                text,
                r#"<edge xmi:type="uml:{metaclass}"{id} source="{source}" target="{target}">{guard}</edge>"#
            );
        }
        text + "</packagedElement>\n"
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Marking {
    /// By edge. A control token is 0.
    tokens: Vec<Vec<i64>>,
    /// The nodes without edges in that have not fired.
    unfired: Vec<usize>,
    has_ended: bool,
}

type Outputs = Vec<(usize, Vec<i64>)>;

impl Net {
    fn entering(&self, node: usize) -> Vec<usize> {
        (0..self.edges.len()).filter(|&edge| self.edges[edge].to == node).collect()
    }

    /// Forks and merges hold no tokens.
    fn offer(&self, marking: &mut Marking, node: usize, values: &[i64], passes: &dyn Fn(&Outlet) -> bool) {
        for (index, edge) in
            self.edges.iter().enumerate().filter(|(_, edge)| edge.from.node == node && passes(&edge.from))
        {
            let tokens = if edge.from.has_value { values } else { &[0] };
            match self.nodes[edge.to] {
                Kind::Fork | Kind::Merge => self.offer(marking, edge.to, tokens, &|_| true),
                _ => marking.tokens[index].extend(tokens),
            }
        }
    }

    /// `greedy` makes a join take all the values on each edge, as it does if they come together.
    fn fire(&self, before: &Marking, node: usize, greedy: bool) -> Option<Marking> {
        let (kind, entering) = (self.nodes[node], self.entering(node));
        let is_enabled = entering.iter().all(|&edge| !before.tokens[edge].is_empty())
            && (!entering.is_empty() || before.unfired.contains(&node));
        if !is_enabled || before.has_ended || kind == Kind::Output || (greedy && kind != Kind::Join) {
            return None;
        }
        let mut marking = before.clone();
        marking.unfired.retain(|&each| each != node);
        let (mut passing, mut pins) = (Vec::new(), Vec::new());
        for edge in entering {
            let count = if greedy && self.edges[edge].from.has_value { marking.tokens[edge].len() } else { 1 };
            (if self.edges[edge].pin.is_some() { &mut pins } else { &mut passing })
                .extend(marking.tokens[edge].drain(..count));
        }
        let decided = pins.first().or(passing.first()).copied();
        let matches = |edge: &Edge| edge.from.node == node && edge.from.guard == decided;
        let taken = decided.filter(|_| self.edges.iter().any(matches));
        let values = match kind {
            Kind::Input => self.given.clone(),
            Kind::Literal(value) => vec![value],
            Kind::Decrement => vec![pins[0] - 1],
            Kind::Add => vec![pins[0] + pins[1]],
            _ => passing,
        };
        marking.has_ended = kind == Kind::Final;
        self.offer(&mut marking, node, &values, &|outlet| kind != Kind::Decision || outlet.guard == taken);
        Some(marking)
    }

    /// The one result of all schedules. `None` if there are several, or too many states to tell.
    fn result(&self) -> Option<Outputs> {
        let unfired = (0..self.nodes.len()).filter(|&node| self.entering(node).is_empty()).collect();
        let mut pending = vec![Marking { tokens: vec![Vec::new(); self.edges.len()], unfired, has_ended: false }];
        let mut seen = HashMap::new();
        let mut result = None;
        while let Some(marking) = pending.pop() {
            if seen.insert(marking.clone(), ()).is_some() {
                continue;
            }
            let before = pending.len();
            pending.extend(
                (0..self.nodes.len())
                    .flat_map(|node| [false, true].map(|greedy| self.fire(&marking, node, greedy)))
                    .flatten(),
            );
            if pending.len() == before {
                let outputs =
                    self.edges.iter().zip(marking.tokens).filter(|(edge, _)| self.nodes[edge.to] == Kind::Output);
                let mut outputs: Outputs = outputs.map(|(edge, tokens)| (edge.to, tokens)).collect();
                outputs.iter_mut().for_each(|(_, values)| values.sort_unstable());
                if *result.get_or_insert(outputs.clone()) != outputs {
                    return None;
                }
            }
            if seen.len() > 600 {
                return None;
            }
        }
        result
    }
}

/// Two tokens that merge and are forked to both inputs of a decision; and a join with an edge out of a structured node.
const RARE_SHAPES: [u64; 2] = [947, 2676];

#[test]
fn translations_of_random_activities_compute_what_their_tokens_do() {
    let count = std::env::var("PIPELINE_SEEDS").ok().and_then(|count| count.parse().ok()).unwrap_or(250);
    let (mut activities, mut entries) = (HashMap::new(), Vec::new());
    for (seed, net) in
        (0..count).chain(RARE_SHAPES.into_iter().filter(|&seed| seed >= count)).map(|seed| (seed, Net::new(seed)))
    {
        let Some(result) = net.result().filter(|result| !result.is_empty()) else { continue };
        let name = format!("A{seed}");
        let outputs: serde_json::Map<_, _> =
            result.into_iter().map(|(node, values)| (format!("p{node}"), values.into())).collect();
        entries.push(json!({"name": name, "inputs": {"p0": net.given}, "outputs": outputs}));
        activities.insert(name.clone(), net.xmi(&name));
    }
    assert!(entries.len() as u64 > count / 3, "only {} of the activities are determinate", entries.len());
    let namespaces =
        r#"xmlns:xmi="http://www.omg.org/spec/XMI/20131001" xmlns:uml="http://www.omg.org/spec/UML/20131001""#;
    let model = format!("<uml:Model {namespaces}>\n{}</uml:Model>", activities.values().cloned().collect::<String>());
    let folder = Folder::with(&[("random.uml", &model), ("record.json", &json!({"activities": entries}).to_string())]);
    let (_, report) = folder.json(&["referee", "random.uml", "--record", "record.json"]);
    let rows = report["rows"].as_array().expect("rows");
    // The record's result being among several is not enough here.
    let is_wrong = |row: &&Value| row["bucket"] != "pass" || row["reasons"] != json!([]);
    let wrong: Vec<&Value> = rows.iter().filter(is_wrong).collect();
    if let Some((row, name)) = wrong
        .iter()
        .filter_map(|row| Some((row, row["name"].as_str()?)))
        .min_by_key(|(_, name)| activities[*name].len())
    {
        let emitted = folder.run(&["emit", "random.uml", "--activity", name]).stdout;
        panic!("{} of {} are wrong. The smallest: {row:#}\n{}{emitted}", wrong.len(), rows.len(), activities[name]);
    }
    assert_eq!(rows.len(), entries.len());
}

//! Finds which nodes and edges make up each activity. Visual Paradigm and Enterprise Architect leave nodes beside
//! their activity, or in none, so a node outside any activity goes where its edges lead.

use foldhash::{HashMap, HashMapExt};

use super::Reader;
use super::classifiers::library_function;
use super::element::Element;

pub(super) struct Members<'a> {
    /// The activity, or the package that holds nodes without one.
    pub home: Element<'a>,
    pub nodes: Vec<Element<'a>>,
    pub edges: Vec<Element<'a>>,
}

pub(super) fn is_pin(element: Element) -> bool {
    let metaclass = element.metaclass();
    let untyped = metaclass.is_empty() && element.parent().is_some_and(|parent| is_node(parent, parent.metaclass()));
    (metaclass.ends_with("Pin") || untyped) && element.parent().is_some()
}

/// The metaclass of a node. Visual Paradigm writes control nodes as pseudostates, and says more in its extension.
pub(super) fn node_metaclass<'a>(element: Element<'a>) -> &'a str {
    let metaclass = element.metaclass();
    if metaclass != "Pseudostate" && metaclass != "FinalState" && !metaclass.starts_with(char::is_lowercase) {
        return metaclass;
    }
    let hint = element.extensions().next().map_or("", Element::tag);
    let known = |word: &str| match word {
        "initialNode" => Some("InitialNode"),
        "activityFinalNode" => Some("ActivityFinalNode"),
        "flowFinalNode" => Some("FlowFinalNode"),
        "decisionNode" => Some("DecisionNode"),
        "mergeNode" => Some("MergeNode"),
        "forkNode" => Some("ForkNode"),
        "joinNode" => Some("JoinNode"),
        "objectNode" | "centralBufferNode" => Some("CentralBufferNode"),
        "dataStoreNode" => Some("DataStoreNode"),
        "activityAction" | "action" => Some("Action"),
        _ => None,
    };
    known(hint).or(known(metaclass)).unwrap_or(metaclass)
}

fn is_node(element: Element, metaclass: &str) -> bool {
    let by_tag = matches!(element.tag(), "node" | "ownedNode" | "structuredNode" | "containedNode");
    let metaclass = if metaclass.is_empty() { "" } else { node_metaclass(element) };
    let by_kind = metaclass.ends_with("Action") || metaclass.ends_with("Node") || metaclass == "ExpansionRegion";
    // `Node` alone is a piece of hardware, and a message's signature may be an action.
    (by_tag && element.0.attributes().next().is_some())
        || (by_kind && metaclass != "Node" && element.tag() != "signature")
}

fn enclosing_activity<'a>(element: Element<'a>) -> Option<Element<'a>> {
    element.ancestors().find(|ancestor| ancestor.metaclass() == "Activity")
}

impl<'a> Reader<'a> {
    /// The node at one end of an edge: for a pin, its action.
    fn node_at(&self, edge: Element<'a>, end: &str) -> Option<Element<'a>> {
        let element = self.local(*edge.references(end).first()?)?;
        if is_pin(element) { element.parent() } else { Some(element) }
    }

    pub(super) fn gather(&self) -> Vec<Members<'a>> {
        let of_kind =
            |kinds: &'static [&str]| self.all.iter().filter(|(_, kind)| kinds.contains(kind)).map(|each| each.0);
        let edges: Vec<_> = of_kind(&["ControlFlow", "ObjectFlow"])
            .map(|edge| (edge, ["source", "target"].map(|end| self.node_at(edge, end))))
            .collect();
        let mut nodes: Vec<_> =
            self.all.iter().filter(|&&(each, kind)| is_node(each, kind)).map(|each| each.0).collect();
        let mut homes: HashMap<_, _> = nodes.iter().map(|&node| (node, enclosing_activity(node))).collect();
        let mut neighbours: HashMap<Element, Vec<Element>> = HashMap::new();
        for (_, ends) in &edges {
            for (end, other) in [(ends[0], ends[1]), (ends[1], ends[0])] {
                let Some(end) = end else { continue };
                neighbours.entry(end).or_default().extend(other);
                // An activity or an object may be drawn as a node.
                homes.entry(end).or_insert_with(|| {
                    nodes.push(end);
                    enclosing_activity(end)
                });
            }
        }
        let drawn_as_node = |activity: &Element| homes.contains_key(activity);
        let activities: Vec<_> = of_kind(&["Activity"]).filter(|&each| library_function(each).is_none()).collect();
        let mut vacant: HashMap<Element, Vec<Element>> = HashMap::new();
        for &activity in activities.iter().filter(|activity| !drawn_as_node(activity)) {
            vacant.entry(activity.parent().unwrap_or(activity)).or_default().push(activity);
        }

        for &node in &nodes {
            if homes[&node].is_none() {
                let connected = connected_to(node, &neighbours, &homes);
                let home = connected.iter().find_map(|each| homes[each]).or_else(|| {
                    let package = node.ancestors().find(|each| !is_node(*each, each.metaclass()))?;
                    Some(activity_beside(node, vacant.get(&package).map_or(&[], Vec::as_slice)).unwrap_or(package))
                });
                connected
                    .into_iter()
                    .for_each(|each| _ = homes.entry(each).or_default().get_or_insert(home.unwrap_or(node)));
            }
        }

        let mut gathered: HashMap<Element, Members> = HashMap::new();
        let empty = |home| Members { home, nodes: Vec::new(), edges: Vec::new() };
        gathered.extend(activities.iter().map(|&home| (home, empty(home))));
        nodes.sort_by_key(|node| node.0.range().start);
        for node in nodes {
            let home = homes[&node].unwrap_or(node);
            gathered.entry(home).or_insert_with(|| empty(home)).nodes.push(node);
        }
        for (edge, ends) in edges {
            let home = ends.iter().flatten().find_map(|end| homes[end]).or_else(|| enclosing_activity(edge));
            if let Some(members) = home.and_then(|home| gathered.get_mut(&home)) {
                members.edges.push(edge);
            }
        }
        let mut gathered: Vec<_> =
            gathered.into_values().filter(|each| library_function(each.home).is_none()).collect();
        gathered.sort_by_key(|members| members.home.0.range().start);
        gathered
    }
}

/// The nodes that edges lead to from `start`, going no further than those that have a home.
fn connected_to<'a>(
    start: Element<'a>,
    neighbours: &HashMap<Element<'a>, Vec<Element<'a>>>,
    homes: &HashMap<Element<'a>, Option<Element<'a>>>,
) -> Vec<Element<'a>> {
    let mut found = vec![start];
    let mut seen: foldhash::HashSet<_> = found.iter().copied().collect();
    let mut next = 0;
    while let Some(&node) = found.get(next) {
        if homes[&node].is_none() {
            found.extend(neighbours.get(&node).into_iter().flatten().filter(|&&other| seen.insert(other)));
        }
        next += 1;
    }
    found
}

/// Of the activities in a node's package, the last one before it, or else the first.
fn activity_beside<'a>(node: Element<'a>, activities: &[Element<'a>]) -> Option<Element<'a>> {
    activities.iter().rfind(|each| each.0.range().start < node.0.range().start).or(activities.first()).copied()
}

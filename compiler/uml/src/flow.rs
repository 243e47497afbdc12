//! How tokens move through each activity, and so which nodes the plain SysML form would get wrong.
//!
//! A SysML node is performed once for the tokens that reach it together, and a UML action once for each set of tokens
//! on its pins. The two agree where all the inputs of a node come on the same occasions (`occasions`). Any other node
//! is *queued*: its producers append to queues, and it drains them when those producers are done.

mod choices;
mod graph;
mod groups;
mod mistakes;
mod normalising;
mod occasions;
mod order;
mod parts;
mod plan;
mod results;
mod types;
mod widths;

use std::collections::BTreeMap;
use std::rc::Rc;

pub(crate) use self::choices::choices;
pub(crate) use self::graph::Graph;
use self::graph::Remark;
pub(crate) use self::plan::Plan;
use self::plan::{Cause, Planner};
pub(crate) use self::widths::Widths;
use crate::finding::{Finding, Gravity};
use crate::model::{Activity, Bounds, Id};
use crate::{Rules, Unit};

pub(crate) struct Analyzed {
    pub graph: Graph,
    pub plan: Rc<Plan>,
    /// By parameter: how many values it may end up with.
    pub outputs: Vec<Bounds>,
}

pub(crate) struct Analysis<'a> {
    pub unit: &'a Unit,
    pub rules: Rules,
    pub widths: Widths,
    pub activities: BTreeMap<Id, Analyzed>,
    /// Each activity after those that it calls, as far as recursion allows.
    pub order: Vec<&'a Activity>,
    /// What a recursive call is taken to give.
    assumed: BTreeMap<Id, Vec<Bounds>>,
    pub findings: Vec<Finding>,
}

pub(crate) fn analyze(unit: &Unit, rules: Rules) -> Analysis<'_> {
    let declared = |activity: &Activity| activity.parameters.iter().map(|parameter| parameter.slot.bounds).collect();
    let mut analysis = Analysis {
        unit,
        rules,
        widths: Widths::new(unit, rules),
        activities: BTreeMap::new(),
        order: callees_first(unit),
        assumed: unit.elements.activities.iter().map(|(id, activity)| (id.clone(), declared(activity))).collect(),
        findings: Vec::new(),
    };
    loop {
        let mut recursive = Vec::new();
        for activity in analysis.order.clone() {
            let callees = activity.nodes.iter().flat_map(|node| unit.callees(&node.kind));
            recursive.extend(callees.filter(|callee| !analysis.activities.contains_key(&callee.id)));
            analysis.activity(activity);
        }
        let mut holds = true;
        for callee in recursive {
            let found = analysis.activities[&callee.id].outputs.iter();
            let pairs = analysis.assumed.get_mut(&callee.id).into_iter().flatten().zip(found).zip(&callee.parameters);
            for ((assumed, found), _) in pairs.filter(|(_, parameter)| parameter.is_output()) {
                holds &= !assumed.widen_to(*found);
            }
        }
        if holds {
            return analysis;
        }
        analysis.activities.clear();
        analysis.findings.clear();
    }
}

fn callees_first(unit: &Unit) -> Vec<&Activity> {
    let all: Vec<&Activity> = unit.elements.activities.values().map(AsRef::as_ref).collect();
    let index = |callee: &Activity| all.binary_search_by_key(&&callee.id, |each| &each.id).ok();
    let callees = |activity: &&Activity| {
        activity.nodes.iter().flat_map(|node| unit.callees(&node.kind)).filter_map(index).collect()
    };
    let successors: Vec<Vec<usize>> = all.iter().map(callees).collect();
    // By name and not by id, since a tool may make new ids at each export.
    let mut roots: Vec<usize> = (0..all.len()).collect();
    roots.sort_by_key(|&each| (all[each].id == unit.entry, &all[each].name));
    order::postorder(roots, &successors).into_iter().map(|each| all[each]).collect()
}

impl Bounds {
    /// Grows, in at most two steps, to hold `found`. Returns whether it grew.
    fn widen_to(&mut self, found: Self) -> bool {
        let grows = !found.within(*self);
        self.lower = if found.lower < self.lower { 0 } else { self.lower };
        self.upper = if found.upper > self.upper { u32::MAX } else { self.upper };
        grows
    }
}

impl<'a> Analysis<'a> {
    pub(crate) fn outputs(&self, activity: &Id) -> &[Bounds] {
        self.activities.get(activity).map_or_else(|| &self.assumed[activity], |analyzed| &analyzed.outputs)
    }

    fn activity(&mut self, activity: &'a Activity) {
        let inputs: Vec<_> = activity.parameters.iter().map(|parameter| self.widths.parameter(parameter)).collect();
        let attempt = |exact: bool| {
            let graph = Graph::new(self.unit, activity, self.rules, exact);
            let plan = Planner::new(self, &graph).scope(None, &inputs);
            (graph, plan)
        };
        let (mut graph, mut plan) = attempt(self.rules == Rules::All);
        // An activity that cannot run is a drawing. It keeps its shape, unless its pins call for queues.
        if graph.is_exact && graph.is_opaque() {
            let reshaped =
                |plan: &Plan| !plan.remarks.is_empty() || plan.causes.iter().any(|(_, cause)| *cause != Cause::Count);
            if plan.all().into_iter().any(reshaped)
                || graph.remarks.iter().any(|remark| remark.gravity < Gravity::Opaque)
            {
                (graph, plan) = attempt(false);
            }
        }
        let mut remarks = graph.remarks.clone();
        for plan in plan.all() {
            remarks.extend(plan.remarks.iter().cloned());
            let reasons = plan
                .causes
                .iter()
                .filter(|_| !graph.is_exact)
                .filter_map(|&(node, cause)| Some((node, cause.warning(self.rules)?)));
            remarks.extend(reasons.map(|(node, reason)| graph.remark(Gravity::Inexact, node, reason)));
        }
        let mut seen = foldhash::HashSet::default();
        for Remark { gravity, element, construct, place, reason } in
            remarks.iter().filter(|&remark| seen.insert(remark))
        {
            self.findings.push(Finding::new(
                self.unit,
                *gravity,
                &activity.id,
                element,
                construct,
                place,
                reason.clone(),
            ));
        }
        let outputs = (0..inputs.len()).map(|parameter| plan.output(parameter)).collect();
        self.activities.insert(activity.id.clone(), Analyzed { graph, plan, outputs });
    }
}

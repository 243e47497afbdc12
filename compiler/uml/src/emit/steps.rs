//! The steps of one scope and the successions between them, tidied and put in writing.

use super::activity::Writer;
use super::text::{Item, line};
use crate::model::Id;

pub(super) const START: usize = 0;
pub(super) const DONE: usize = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Action,
    Fork,
    Join,
    Merge,
    Decision,
}

pub(super) struct Step {
    pub name: String,
    pub form: Form,
    pub item: Item,
    /// The fork of the model that is left out after it, and lends its name if a fork is needed after all.
    pub fork: Option<usize>,
    /// Whether it is surely performed once in each run of the scope.
    pub is_sure: bool,
}

/// Where a succession starts.
#[derive(Clone)]
pub(super) struct Exit {
    pub step: usize,
    /// Out of a decision: the edge, and `if … then` or `else`.
    pub guard: Option<(usize, String)>,
}

impl Exit {
    pub(super) fn of(step: usize) -> Self {
        Self { step, guard: None }
    }
}

struct Succession {
    from: Exit,
    to: usize,
    /// The final node that it reaches.
    reaches: Option<Id>,
}

pub(super) struct Steps {
    pub steps: Vec<Step>,
    /// The order in which they are written.
    order: Vec<usize>,
    successions: Vec<Succession>,
    /// Each of these needs a succession, even if nothing follows it.
    pub branches: Vec<Exit>,
}

impl Steps {
    pub(super) fn new() -> Self {
        let step = |name: &str| Step {
            name: name.into(),
            form: Form::Action,
            item: line("first start;"),
            fork: None,
            is_sure: true,
        };
        Self {
            steps: vec![step("start"), step("done")],
            order: vec![START],
            successions: Vec::new(),
            branches: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, name: String, form: Form, item: Item, is_sure: bool) -> usize {
        self.steps.push(Step { name, form, item, fork: None, is_sure });
        self.order.push(self.steps.len() - 1);
        self.steps.len() - 1
    }

    /// Adds a step that is written just before another.
    pub(super) fn insert(&mut self, before: usize, name: String, form: Form, item: Item) -> usize {
        let step = self.add(name, form, item, self.steps[before].is_sure);
        self.order.pop();
        self.order.insert(self.order.iter().position(|&each| each == before).unwrap_or(self.order.len()), step);
        step
    }

    /// Makes one step wait for another, and writes it after that.
    pub(super) fn put_before(&mut self, earlier: usize, later: usize, may_move: bool) {
        let position = |step| self.order.iter().position(|&each| each == step);
        if let Some((from, to)) = position(earlier).zip(position(later)).filter(|(from, to)| may_move && to < from) {
            self.order[to..=from].rotate_right(1);
        }
        self.link(Exit::of(earlier), later);
    }

    pub(super) fn link(&mut self, from: Exit, to: usize) {
        self.successions.push(Succession { from, to, reaches: None });
    }

    pub(super) fn finish_at(&mut self, from: Exit, last: &Id) {
        self.successions.push(Succession { from, to: DONE, reaches: Some(last.clone()) });
    }

    /// Starts the steps that nothing leads to, and ends the branches that lead to nothing.
    pub(super) fn close_ends(&mut self) {
        let taken: foldhash::HashSet<usize> =
            self.successions.iter().filter_map(|each| Some(each.from.guard.as_ref()?.0)).collect();
        for branch in std::mem::take(&mut self.branches) {
            if branch.guard.as_ref().is_some_and(|(edge, _)| !taken.contains(edge)) {
                self.link(branch, DONE);
            }
        }
        for (step, incoming) in self.adjacency(|each| each.to).into_iter().enumerate().skip(DONE + 1) {
            if incoming.is_empty() {
                self.link(Exit::of(START), step);
            }
        }
    }

    fn adjacency(&self, end: fn(&Succession) -> usize) -> Vec<Vec<usize>> {
        let mut lists = vec![Vec::new(); self.steps.len()];
        self.successions.iter().enumerate().for_each(|(index, each)| lists[end(each)].push(index));
        lists
    }

    /// Drops each succession that others imply: an object flow beside a chain of control flows needs none.
    fn reduce(&mut self) {
        let incoming = self.adjacency(|each| each.to);
        let mut dropped = vec![false; self.successions.len()];
        let mut marks = vec![usize::MAX; self.steps.len()];
        for step in (DONE + 1..self.steps.len()).filter(|&step| incoming[step].len() > 1) {
            if matches!(self.steps[step].form, Form::Merge | Form::Join) {
                continue;
            }
            let sure_sources = |step: usize| {
                let is_merge = self.steps[step].form == Form::Merge;
                let successions = incoming[step].iter().map(|&each| &self.successions[each].from);
                successions.filter(move |from| from.guard.is_none() && !is_merge).map(|from| from.step)
            };
            let mut pending: Vec<usize> = sure_sources(step).flat_map(sure_sources).collect();
            while let Some(earlier) = pending.pop() {
                if std::mem::replace(&mut marks[earlier], step) != step {
                    pending.extend(sure_sources(earlier));
                }
            }
            // On a cycle without a merge, each source is before every other.
            let is_on_cycle = marks[step] == step;
            for &each in
                incoming[step].iter().filter(|&&each| self.successions[each].from.guard.is_none() && !is_on_cycle)
            {
                dropped[each] = std::mem::replace(&mut marks[self.successions[each].from.step], step) == step;
            }
        }
        let mut dropped = dropped.into_iter();
        self.successions.retain(|_| dropped.next() == Some(false));
    }

    /// A fork may be left with one branch.
    fn skip_idle_forks(&mut self) {
        let mut onward = vec![None; self.steps.len()];
        for (step, outgoing) in self.adjacency(|each| each.from.step).into_iter().enumerate() {
            if let ([only], Form::Fork, false) =
                (&outgoing[..], self.steps[step].form, self.steps[step].item.has_members())
            {
                onward[step] = Some((self.successions[*only].to, self.successions[*only].reaches.clone()));
            }
        }
        for (step, incoming) in self.adjacency(|each| each.to).into_iter().enumerate() {
            onward[step] = onward[step].take().filter(|_| incoming.len() == 1);
        }
        self.order.retain(|&step| onward[step].is_none());
        self.successions.retain(|each| onward[each.from.step].is_none());
        for succession in &mut self.successions {
            while let Some(next) = &onward[succession.to] {
                (succession.to, succession.reaches) = next.clone();
            }
        }
    }

    /// A fork, merge or join has one succession on its narrow side, and an action has one successor.
    fn add_control_nodes(&mut self, writer: &mut Writer) {
        for (step, incoming) in self.adjacency(|each| each.to).into_iter().enumerate() {
            if incoming.len() > 1 && matches!(self.steps[step].form, Form::Fork | Form::Decision) {
                // A join waits for good for a source that is never reached, and an action does not.
                let is_sure = |&each: &usize| {
                    self.successions[each].from.guard.is_none() && self.steps[self.successions[each].from.step].is_sure
                };
                let (form, keyword) =
                    if incoming.iter().all(is_sure) { (Form::Join, "join") } else { (Form::Action, "action") };
                let name = writer.fresh_step("sync");
                let gate = self.insert(step, name.clone(), form, line(format!("{keyword} {name};")));
                incoming.into_iter().for_each(|each| self.successions[each].to = gate);
                self.link(Exit::of(gate), step);
            }
        }
        let outgoing = self.adjacency(|each| each.from.step);
        for step in std::mem::take(&mut self.order) {
            self.order.push(step);
            if outgoing[step].len() > 1 && !matches!(self.steps[step].form, Form::Fork | Form::Decision) {
                let name = match self.steps[step].fork {
                    Some(node) => writer.label(node),
                    None => writer.fresh_step("split"),
                };
                let fork = self.add(name.clone(), Form::Fork, line(format!("fork {name};")), false);
                outgoing[step].iter().for_each(|&each| self.successions[each].from.step = fork);
                self.link(Exit::of(step), fork);
            }
        }
    }

    pub(super) fn write(mut self, writer: &mut Writer) -> Vec<Item> {
        if self.successions.is_empty() {
            return Vec::new();
        }
        self.reduce();
        self.skip_idle_forks();
        self.add_control_nodes(writer);
        let outgoing = self.adjacency(|each| each.from.step);
        let mut items = Vec::new();
        let mut follows = false;
        for (position, &step) in self.order.iter().enumerate() {
            let item = std::mem::take(&mut self.steps[step].item);
            items.push(if follows { item.after() } else { item });
            let mut leaving: Vec<&Succession> = outgoing[step].iter().map(|&each| &self.successions[each]).collect();
            follows = matches!(leaving[..], [only] if only.from.guard.is_none() && self.order.get(position + 1) == Some(&only.to));
            leaving.sort_by_key(|each| each.from.guard.as_ref().map(|(edge, guard)| (guard == "else", *edge)));
            for succession in leaving.into_iter().filter(|_| !follows) {
                let indent = if matches!(self.steps[step].form, Form::Fork | Form::Decision) { "    " } else { "" };
                let item = line(format!(
                    "{indent}{} {};",
                    succession.from.guard.as_ref().map_or("then", |(_, guard)| guard),
                    self.steps[succession.to].name
                ));
                items.push(succession.reaches.iter().fold(item, Item::standing_for));
            }
        }
        items
    }
}

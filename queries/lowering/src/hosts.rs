//! `perform tank.fill`: the body of `fill` belongs to `tank`, its host, and only the arguments to the caller.

use pipeline_ir::{Site, SlotId};
use pipeline_model::ElementId;
use pipeline_syntax::{Kind, RelationKind};

use crate::context::{InstanceId, InstanceKind, Lowerable, Lowering, refusal};
use crate::names::{Meaning, Mention};

impl Lowering<'_, '_> {
    /// The chain by which a behaviour refers to one of some part.
    pub(crate) fn hosted_chain(&self, element: ElementId) -> Option<Vec<ElementId>> {
        let is_behaviour = |it: ElementId| self.model.kind(it).is(Kind::ActionUsage);
        let chain = self.aliases(element).filter(|&it| is_behaviour(it)).find_map(|it| {
            let path = self.model.syntax(it).related(RelationKind::References).next()?;
            self.model.chain(it.file, path)
        })?;
        let (&last, hosts) = chain.split_last()?;
        (!self.model.is_library(last) && hosts.iter().any(|&it| !is_behaviour(it))).then_some(chain)
    }

    /// None if the instance refers to no behaviour of a part.
    pub(crate) fn host(&mut self, instance: InstanceId) -> Lowerable<Option<InstanceId>> {
        let (element, around) = (self.instances[instance].element, self.instances[instance].parent);
        if !self.hosted.contains(&instance) {
            return Ok(None);
        }
        let Some(chain) = self.hosted_chain(element) else { return Ok(None) };
        let at = self.mention(around, self.head(element));
        match self.resolve_chain(at, &chain[..chain.len() - 1])? {
            Meaning::Instances(hosts) if hosts.len() == 1 => Ok(Some(hosts[0])),
            _ => Err(refusal(
                self.head(element),
                format!("`{}` is not one part that exists from the start", self.name(chain[chain.len() - 2])),
                "bind it to a part with `=`, or begin the action with `perform object.action.start`",
            )),
        }
    }

    /// The body comes from the actions that names resolve to, so the host must not have put others in their place.
    pub(crate) fn check_host(&mut self, instance: InstanceId) -> Lowerable {
        let Ok(Some(host)) = self.host(instance) else { return Ok(()) };
        let mut waiting = vec![instance];
        while let Some(step) = waiting.pop() {
            waiting.extend(self.children(step));
            let bodies = self.bodies(step);
            let replaces = |it: &ElementId| {
                self.is_step(*it) && !bodies.contains(it) && self.aliases(*it).any(|it| bodies.contains(&it))
            };
            if let Some(other) = self.instances[host].features.iter().copied().find(replaces) {
                let message = format!("this would miss that the part redefines {}", self.describe(other));
                return Err(self.refuse(
                    self.instances[instance].element,
                    message,
                    "send the part a signal, and let it perform the action itself",
                ));
            }
        }
        Ok(())
    }

    /// The scope that comes after this one, for what is written at `site`.
    pub(crate) fn outer_scope(&mut self, scope: InstanceId, site: Site) -> Lowerable<Option<InstanceId>> {
        let (element, around) = (self.instances[scope].element, self.instances[scope].parent);
        if !self.hosted.contains(&scope) {
            return Ok(around);
        }
        let span = self.sources.span(site);
        let is_argument =
            self.aliases(element).any(|it| it.file == span.file && self.model.syntax(it).range.contains(span.range));
        Ok(if is_argument { around } else { self.host(scope)?.or(around) })
    }

    /// What `this` is where it is written.
    pub(crate) fn performer_at(&mut self, at: Mention, mut scope: InstanceId) -> Lowerable<InstanceId> {
        while !matches!(self.instances[scope].kind, InstanceKind::Structure | InstanceKind::Created(_))
            && let Some(outer) = self.outer_scope(scope, at.site)?
        {
            scope = outer;
        }
        Ok(scope)
    }

    /// A feature that is named through its definition alone has that definition's value, but belongs to no part.
    fn ownerless(&self, slot: SlotId) -> Option<&'static str> {
        let root = &self.instances[self.scopes(self.origins[slot].holder).last().filter(|&it| it != InstanceId(0))?];
        (root.kind == InstanceKind::Structure && self.model.kind(root.element).is(Kind::Classifier))
            .then(|| self.name(root.element))
    }

    pub(crate) fn refuse_ownerless(&self, assignment: ElementId, slot: SlotId) -> Lowerable {
        let Some(definition) = self.ownerless(slot) else { return Ok(()) };
        let message = format!("nothing says which `{definition}` this assigns a feature of");
        Err(self.refuse(assignment, message, "reach it through a part, as in `perform tank.fill` or `tank.level`"))
    }

    /// In `attribute p : Point = new Point(x)`, `x` resolves to the one that `p` inherits, which would define it by
    /// itself. What its author means is the next `x` outside.
    pub(crate) fn uncaptured(&mut self, at: Mention, slot: SlotId) -> Lowerable<Meaning> {
        let feature = self.origins[slot].feature;
        let Some(definition) = self.ownerless(slot).filter(|_| self.valuation(feature).is_none()) else {
            return Ok(Meaning::Slot(slot));
        };
        let name = self.name(feature);
        let mut around = self.scopes(at.scope).flat_map(|scope| &self.instances[scope].features);
        let outer = around.find(|&&it| self.name(it) == name).copied();
        drop(around);
        let Some(outer) = outer else {
            let message = format!("here `{name}` means the feature of `{definition}`, which has no value");
            return Err(refusal(
                self.sources.span(at.site),
                message,
                "if another of that name is meant, put its owner's name and `::` before it",
            ));
        };
        self.resolve_chain(at, &[outer])
    }

    /// The performances, from elsewhere, of an action of `host`.
    pub(crate) fn guests(&mut self, host: InstanceId, action: ElementId) -> Vec<InstanceId> {
        let names_it = |&it: &InstanceId| {
            self.hosted_chain(self.instances[it].element)
                .is_some_and(|chain| self.aliases(action).any(|it| chain.last() == Some(&it)))
        };
        let named: Vec<_> = self.hosted.iter().copied().filter(names_it).collect();
        named.into_iter().filter(|&it| self.host(it).is_ok_and(|it| it == Some(host))).collect()
    }
}

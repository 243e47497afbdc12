//! Connections, bindings and flows: between ports they carry messages, and between features values.

use pipeline_diagnostics::codes;
use pipeline_ir::*;
use pipeline_model::ElementId;
use pipeline_syntax::{ExprKind, Flags, Kind, RelationKind, Role};

use crate::context::{Equation, Input, InstanceId, InstanceKind, Lowerable, Lowering, Member, Style};
use crate::names::{Meaning, Mention};

/// A connector while it is lowered.
#[derive(Clone, Copy)]
struct Link {
    element: ElementId,
    scope: InstanceId,
    site: Site,
    kind: ConnectionKind,
    item: Type,
}

impl Lowering<'_, '_> {
    pub(crate) fn define_connectors(&mut self, instance: InstanceId) {
        for feature in self.instances[instance].features.clone() {
            let defined = self.connector(instance, feature);
            self.report(defined);
        }
    }

    fn connector(&mut self, scope: InstanceId, element: ElementId) -> Lowerable {
        let (model, kind) = (self.model, self.model.kind(element));
        let is_bound_port =
            kind.is(Kind::PortUsage) && self.valuation(element).is_some() && self.selected_variant(element).is_none();
        let kind = match kind {
            _ if is_bound_port || kind.is(Kind::BindingConnector) => ConnectionKind::Binding,
            // A message only describes an exchange, and an allocation a responsibility.
            _ if self.flags(element).intersects(Flags::MESSAGE | Flags::ABSTRACT) || kind.is(Kind::AllocationUsage) => {
                return Ok(());
            }
            _ if kind.is(Kind::Flow) => ConnectionKind::Flow,
            _ if kind.is(Kind::ConnectionUsage) => ConnectionKind::Link,
            _ => return Ok(()),
        };
        let payload = model.members_in_role(element, Role::Payload).next();
        let item = payload.map_or(Type::Any, |payload| self.type_of_feature(payload));
        let link = Link { element, scope, site: self.head_site(element, scope), kind, item };
        let at = Mention::new(Some(scope), link.site);
        let (mut chains, mut named) = (Vec::new(), Vec::new());
        if let Some(valuation) = self.valuation(element).filter(|_| is_bound_port) {
            let ExprKind::Reference(path) = &valuation.expr.kind else {
                return Err(self.refuse(element, "a port can be bound only to another port", ""));
            };
            chains = vec![vec![element], self.chain(valuation.written.file, path)?];
        }
        for end in if is_bound_port { Vec::new() } else { model.ends(element) } {
            let written = self
                .aliases(end)
                .filter(|&it| !model.is_library(it))
                .find_map(|it| Some((it.file, model.syntax(it).related(RelationKind::References).next()?)));
            named.extend(written.map(|_| end));
            chains.extend(written.map(|(file, path)| self.chain(file, path)).transpose()?);
        }
        let is_of_interaction =
            |chain: &Vec<ElementId>| chain.iter().any(|&it| model.is_library(it) || model.kind(it).is(Kind::Connector));
        let is_message = |&it: &ElementId| {
            self.flags(it).contains(Flags::MESSAGE) || model.is_library(it) && self.name(it).ends_with("Message")
        };
        if chains.iter().flatten().any(is_message)
            || kind != ConnectionKind::Binding && chains.iter().any(is_of_interaction)
        {
            return Ok(());
        }
        let ends = chains.iter().map(|chain| self.resolve_chain(at, chain)).collect::<Lowerable<Vec<_>>>()?;
        for (chain, end) in chains.iter().zip(&ends) {
            let is_loose = match end {
                Meaning::Instances(_) => false,
                _ if kind == ConnectionKind::Link => {
                    chain.last().is_some_and(|&it| model.kind(it).is_any(&[Kind::PartUsage, Kind::PortUsage]))
                }
                Meaning::Value(_) => {
                    chain.iter().any(|&it| model.kind(it).is(Kind::PortUsage)) && !self.is_within_port(at, chain)
                }
                _ => false,
            };
            if is_loose {
                self.loose_ends.push((element, chain.clone()));
                return Ok(());
            }
        }
        for (position, from) in ends.iter().enumerate() {
            ends[position + 1..].iter().try_for_each(|to| self.join(link, from.clone(), to.clone()))?;
        }
        self.define_connector_constraints(scope, element, named.into_iter().zip(ends).collect())
    }

    /// Whether the last port of a chain exists from the start.
    fn is_within_port(&mut self, at: Mention, chain: &[ElementId]) -> bool {
        let port = chain.iter().rposition(|&it| self.model.kind(it).is(Kind::PortUsage));
        port.is_some_and(|port| matches!(self.resolve_chain(at, &chain[..=port]), Ok(Meaning::Instances(_))))
    }

    fn warn_of_idle_flow(&mut self, link: Link) {
        let help = "let it join two ports, two of their items, or two features that hold values";
        self.warn(codes::NO_EFFECT, self.head(link.element), "a run carries nothing between such ends of a flow", help);
    }

    fn join(&mut self, link: Link, from: Meaning, to: Meaning) -> Lowerable {
        match (from, to) {
            (Meaning::Instances(from), Meaning::Instances(to)) => {
                // Equally many on both sides are joined in pairs.
                for (position, &one) in from.iter().enumerate() {
                    let others = if from.len() == to.len() { &to[position..=position] } else { &to[..] };
                    others.iter().for_each(|&other| self.connect(link, one, other));
                }
                Ok(())
            }
            _ if link.kind == ConnectionKind::Link => Ok(()),
            (Meaning::Slot(from), Meaning::Slot(to)) if link.kind == ConnectionKind::Flow => self.flow(link, from, to),
            (Meaning::Slot(from), Meaning::Slot(to)) => {
                self.carry(
                    Link { kind: ConnectionKind::Link, ..link },
                    from,
                    self.port_holding(from),
                    self.port_holding(to),
                );
                self.bind(link, from, to);
                Ok(())
            }
            // A pin that is bound to an object stands for that object, and a flow hands it on like any value.
            (Meaning::Instances(from), Meaning::Slot(slot))
                if self.pin_holder(link, slot).is_some()
                    && from.iter().all(|&it| !self.model.kind(self.instances[it].element).is(Kind::PortUsage)) =>
            {
                self.give(link, Meaning::Instances(from), slot)
            }
            (Meaning::Instances(_), Meaning::Slot(item)) | (Meaning::Slot(item), Meaning::Instances(_))
                if link.kind == ConnectionKind::Flow
                    && (self.port_holding(item).is_none()
                        || !matches!(self.program.slots[item].ty, Type::Class(_))) =>
            {
                self.warn_of_idle_flow(link);
                Ok(())
            }
            (Meaning::Instances(ports), Meaning::Slot(item)) if link.kind == ConnectionKind::Flow => {
                ports.into_iter().for_each(|port| self.carry(link, item, Some(port), self.port_holding(item)));
                Ok(())
            }
            (Meaning::Slot(item), Meaning::Instances(ports)) if link.kind == ConnectionKind::Flow => {
                ports.into_iter().for_each(|port| self.carry(link, item, self.port_holding(item), Some(port)));
                Ok(())
            }
            (source, Meaning::Slot(slot)) => self.give(link, source, slot),
            (Meaning::Slot(slot), other) => {
                let at = Mention::new(Some(link.scope), link.site);
                let value = self.value_of(at, other)?;
                match (self.pin_holder(link, slot), value.as_place()) {
                    (Some(holder), Some(place))
                        if link.kind == ConnectionKind::Flow
                            || self.direction(self.origins[slot].feature) == Flags::OUT =>
                    {
                        self.hand_on(link, holder, slot, place);
                        Ok(())
                    }
                    _ if link.kind == ConnectionKind::Binding => self.give(link, Meaning::Value(value), slot),
                    _ => Err(self.refuse(
                        link.element,
                        "this flow ends inside a value",
                        "end it at a feature of a part, a port or an action",
                    )),
                }
            }
            _ if link.kind == ConnectionKind::Flow && self.instances[link.scope].kind == InstanceKind::Structure => {
                self.warn_of_idle_flow(link);
                Ok(())
            }
            _ => Err(self.refuse(link.element, "neither end of this is a feature that a run can set", "")),
        }
    }

    fn give(&mut self, link: Link, source: Meaning, slot: SlotId) -> Lowerable {
        let value = self.value_of(Mention::new(Some(link.scope), link.site), source)?;
        if self.origins[slot].holder.is_none_or(|it| self.instances[it].kind == InstanceKind::Structure) {
            let bound = self.add_hidden_slot(link.element, None);
            self.program.slots[bound].initial = Initial::Bound(value);
            self.equated.push(Equation { site: link.site, slots: [bound, slot], is_flow: true });
        } else {
            self.inputs.entry(slot).or_insert(Input::Value(value));
        }
        Ok(())
    }

    fn connect(&mut self, link: Link, from: InstanceId, to: InstanceId) {
        if [from, to].iter().any(|&it| self.instances[it].kind != InstanceKind::Structure) {
            return;
        }
        self.add_connection(link, from, to);
        // Ports that are joined pass on the values of their directed features, and join the ports inside them.
        for feature in self.instances[from].features.clone() {
            let other = self.aliases(feature).find_map(|alias| self.instances[to].members.get(&alias)).cloned();
            let is_port = |it: InstanceId| self.model.kind(self.instances[it].element).is(Kind::PortUsage);
            match (self.instances[from].members.get(&feature).cloned().filter(|_| is_port(from) && is_port(to)), other)
            {
                (Some(Member::Instances(inner, _)), Some(Member::Instances(other, _))) => {
                    inner.into_iter().zip(other).for_each(|(inner, other)| self.connect(link, inner, other));
                }
                (Some(Member::Slot(one)), Some(Member::Slot(other)))
                    if !self.model.kind(feature).is(Kind::ItemUsage) =>
                {
                    match [self.emits(link, from, feature), self.emits(link, to, feature)] {
                        [Some(true), Some(false)] => {
                            self.equated.push(Equation { site: link.site, slots: [one, other], is_flow: true })
                        }
                        [Some(false), Some(true)] if link.kind != ConnectionKind::Flow => {
                            self.equated.push(Equation { site: link.site, slots: [other, one], is_flow: true });
                        }
                        [None, None] if link.kind == ConnectionKind::Binding => {
                            self.equated.push(Equation { site: link.site, slots: [one, other], is_flow: false });
                        }
                        _ => {}
                    }
                }
                _ => {}
            }
        }
    }

    fn port_holding(&self, slot: SlotId) -> Option<InstanceId> {
        self.origins[slot].holder.filter(|&it| self.model.kind(self.instances[it].element).is(Kind::PortUsage))
    }

    /// A connector that ends at one item of a port carries messages of that item's type.
    fn carry(&mut self, link: Link, item: SlotId, from: Option<InstanceId>, to: Option<InstanceId>) {
        let is_structure = |it: InstanceId| self.instances[it].kind == InstanceKind::Structure;
        if let (Some(from), Some(to), item @ Type::Class(_)) = (from, to, self.program.slots[item].ty)
            && is_structure(from)
            && is_structure(to)
        {
            self.add_connection(Link { item: if link.item == Type::Any { item } else { link.item }, ..link }, from, to);
        }
    }

    fn add_connection(&mut self, link: Link, from: InstanceId, to: InstanceId) {
        let (owner, from, to) = (self.object(self.performer(link.scope)), self.object(from), self.object(to));
        self.program.connections.push(Connection {
            site: link.site,
            kind: link.kind,
            owner,
            from,
            to,
            item: link.item,
        });
    }

    /// The direction of a port's feature, after conjugation.
    pub(crate) fn port_direction(&self, port: InstanceId, feature: ElementId) -> Flags {
        let ports = self
            .scopes(Some(port))
            .map(|it| self.instances[it].element)
            .take_while(|&it| self.model.kind(it).is(Kind::PortUsage));
        let direction = self.direction(feature);
        let is_reversed = ports.filter(|&it| self.model.is_conjugated(it)).count() % 2 == 1;
        if is_reversed && direction != Flags::INOUT && !direction.is_empty() {
            direction ^ Flags::INOUT
        } else {
            direction
        }
    }

    /// Whether a port's feature gives its value to the connector. None unless it has one direction.
    fn emits(&self, link: Link, port: InstanceId, feature: ElementId) -> Option<bool> {
        let direction = Some(self.port_direction(port, feature)).filter(|it| [Flags::IN, Flags::OUT].contains(it))?;
        let part = self.scopes(Some(port)).find(|&it| !self.model.kind(self.instances[it].element).is(Kind::PortUsage));
        Some((direction == Flags::OUT) != self.scopes(Some(link.scope)).any(|it| Some(it) == part))
    }

    /// The action inside the connector's scope that the slot is a feature of.
    fn pin_holder(&self, link: Link, slot: SlotId) -> Option<InstanceId> {
        let holder =
            self.origins[slot].holder.filter(|&it| matches!(self.instances[it].kind, InstanceKind::Action(..)))?;
        self.scopes(Some(link.scope)).all(|it| it != holder).then_some(holder)
    }

    fn hand_on(&mut self, link: Link, holder: InstanceId, from: SlotId, to: impl Into<Place>) {
        let statement = self.assign(link.site, to, Expression::slot(link.site, from));
        self.outputs.entry(holder).or_default().push(statement);
    }

    fn flow(&mut self, link: Link, from: SlotId, to: SlotId) -> Lowerable {
        let site = link.site;
        match (self.pin_holder(link, from), self.pin_holder(link, to)) {
            (Some(source), Some(_)) => {
                let own = self.inboxes.get(&(link.scope, link.element)).copied();
                let inbox = match self.inputs.get(&to) {
                    Some(&Input::Delivery(inbox, _)) => inbox,
                    _ => own.unwrap_or_else(|| self.add_hidden_slot(link.element, None)),
                };
                // A pin that holds many values gathers single ones. Any other takes one delivery for each performance.
                let gathers = self.program.slots[to].many && !self.program.slots[from].many;
                let gathers =
                    if let Some(&Input::Delivery(_, gathers)) = self.inputs.get(&to) { gathers } else { gathers };
                self.inputs.insert(to, Input::Delivery(inbox, gathers));
                let operands = vec![Expression::slot(site, inbox), Expression::slot(site, from)];
                let statement = self.assign(
                    site,
                    inbox,
                    Expression::builtin(site, if gathers { Builtin::Concatenate } else { Builtin::Enqueue }, operands),
                );
                self.outputs.entry(source).or_default().push(statement);
            }
            (Some(source), None) => self.hand_on(link, source, from, to),
            (None, Some(_)) => _ = self.inputs.entry(to).or_insert(Input::Value(Expression::slot(site, from))),
            (None, None) => {
                let holders = [from, to].map(|slot| {
                    self.origins[slot].holder.filter(|&it| self.instances[it].kind == InstanceKind::Structure)
                });
                if let [Some(source), Some(target)] = holders {
                    let item = if link.item == Type::Any { self.program.slots[from].ty } else { link.item };
                    self.add_connection(Link { item, ..link }, source, target);
                }
                self.equate(link, [from, to], true);
            }
        }
        Ok(())
    }

    fn bind(&mut self, link: Link, one: SlotId, other: SlotId) {
        let depth = |slot| self.pin_holder(link, slot).map_or(0, |holder| self.scopes(Some(holder)).count());
        let takes = |slot: SlotId| {
            self.pin_holder(link, slot).is_some() && self.direction(self.origins[slot].feature) != Flags::OUT
        };
        // The pin that follows the other end: an input rather than an output, and the deeper of two alike.
        let (pin, far) =
            if (takes(one), depth(one)) >= (takes(other), depth(other)) { (one, other) } else { (other, one) };
        let Some(holder) = self.pin_holder(link, pin) else { return self.equate(link, [one, other], false) };
        if takes(pin) {
            self.inputs.entry(pin).or_insert(Input::Value(Expression::slot(link.site, far)));
        }
        if self.direction(self.origins[pin].feature).contains(Flags::OUT) {
            self.hand_on(link, holder, pin, far);
        }
    }

    /// Between two features of one action, the value passes as it ends. Between those of parts it always holds.
    fn equate(&mut self, link: Link, slots: [SlotId; 2], is_flow: bool) {
        let is_own_output = |slot: SlotId| {
            self.origins[slot].holder == Some(link.scope) && self.direction(self.origins[slot].feature) == Flags::OUT
        };
        match self.instances[link.scope].kind {
            InstanceKind::Action(_, style) if style != Style::Started && is_own_output(slots[1]) => {
                self.hand_on(link, link.scope, slots[0], slots[1])
            }
            InstanceKind::Action(_, style) if style != Style::Started && is_own_output(slots[0]) && !is_flow => {
                self.hand_on(link, link.scope, slots[1], slots[0]);
            }
            _ => self.equated.push(Equation { site: link.site, slots, is_flow }),
        }
    }
}

//! The rules of a composite: its instances, bindings and channels.

use foldhash::HashMap;
use pipeline_diagnostics::{TextRange, codes};

use super::Checker;
use crate::ast::{Channel, Component, Member, Port};
use crate::names::Element;

impl<'a> Checker<'_, 'a> {
    pub(super) fn composite(&mut self, composite: &'a Component) {
        for instance in &composite.instances {
            self.expect(None, &instance.component, "component");
        }
        let mut bound = HashMap::<String, TextRange>::default();
        for binding in &composite.bindings {
            let own = self.expect(Some(Element::Component(composite)), &binding.own, "port");
            let (Some(inner), Some(Element::Port(own))) = (self.inner_port(composite, &binding.inner), own) else {
                continue;
            };
            for (port, range) in
                [(binding.own.text.clone(), binding.own.range), (binding.inner.dotted(), binding.inner.range())]
            {
                if let Some(first) = bound.insert(port.clone(), range) {
                    let finding =
                        self.finding(codes::INVALID_GAMMA_CONNECTION, range, format!("port `{port}` is bound twice"));
                    self.report(finding.with_related(first.in_file(self.file), "it is bound here too"));
                    break;
                }
            }
            let resolved = self.names.interface(own).and(self.names.interface(inner)).is_some();
            if resolved && (own.provides, &own.interface.text) != (inner.provides, &inner.interface.text) {
                let message =
                    format!("`{}` {}, but `{}` {}", own.name.text, typed(own), binding.inner.dotted(), typed(inner));
                let finding = self.finding(
                    codes::INVALID_GAMMA_CONNECTION,
                    binding.own.range.cover(binding.inner.range()),
                    message,
                );
                self.report(
                    finding.with_note("a binding is another name for one port, so interface and mode must agree"),
                );
            }
        }
        composite.channels.iter().for_each(|channel| self.channel(composite, channel));
    }

    fn channel(&mut self, composite: &'a Component, channel: &Channel) {
        let ends = (self.inner_port(composite, &channel.from), self.inner_port(composite, &channel.to));
        let (Some(from), Some(to)) = ends else { return };
        let (Some(interface), Some(_)) = (self.names.interface(from), self.names.interface(to)) else { return };
        let fits = from.interface.text == to.interface.text && from.provides != to.provides;
        if !fits
            && (from.interface.text != to.interface.text || interface.events.iter().any(|event| !from.receives(event)))
        {
            let (left, right) = (channel.from.dotted(), channel.to.dotted());
            let message = format!("`{right}` cannot receive the outputs of `{left}`");
            let finding = self.finding(codes::INVALID_GAMMA_CONNECTION, channel.to.range(), message);
            let finding =
                finding.with_label(typed(to)).with_related(channel.from.range().in_file(self.file), typed(from));
            self.report(finding.with_note("a channel joins a `provides` and a `requires` port of one interface"));
        }
    }

    fn inner_port(&mut self, composite: &'a Component, written: &Member) -> Option<&'a Port> {
        let instance = self.expect(Some(Element::Component(composite)), &written.owner, "instance")?;
        let Element::Port(port) = self.expect(Some(self.names.behind(instance)?), &written.name, "port")? else {
            return None;
        };
        Some(port)
    }

    /// Reports each instance that closes a cycle. The walk keeps a stack of its own, since chains may be long.
    pub(super) fn containment(&mut self) {
        let mut is_open = HashMap::<TextRange, bool>::default();
        for root in &self.names.file.components {
            if is_open.contains_key(&root.name.range) {
                continue;
            }
            is_open.insert(root.name.range, true);
            let mut stack = vec![(root, root.instances.iter())];
            while let Some((owner, instances)) = stack.last_mut() {
                let Some(instance) = instances.next() else {
                    is_open.insert(owner.name.range, false);
                    stack.pop();
                    continue;
                };
                let Some(component) = self.names.component(instance) else { continue };
                match is_open.get(&component.name.range) {
                    Some(true) => {
                        let message = format!("`{}` contains itself", component.name.text);
                        let finding = self.finding(codes::RECURSIVE_COMPONENT, instance.component.range, message);
                        self.report(
                            finding.with_label(format!("through `{}` of `{}`", instance.name.text, owner.name.text)),
                        );
                    }
                    Some(false) => {}
                    None => {
                        is_open.insert(component.name.range, true);
                        stack.push((component, component.instances.iter()));
                    }
                }
            }
        }
    }
}

fn typed(port: &Port) -> String {
    format!("{} `{}`", port.mode(), port.interface.text)
}

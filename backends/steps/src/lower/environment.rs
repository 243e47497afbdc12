//! What the environment may offer at the subject's own ports.

use foldhash::{HashMap, HashSet};
use pipeline_diagnostics::{Diagnostic, codes};
use pipeline_ir::{ClassId, ConnectionKind, Program};

use super::meaning::Kind;
use super::ports::CellAt;
use super::routes::When;
use super::{Lowering, ROOT};
use crate::*;

impl Lowering<'_> {
    pub(super) fn environment(&mut self) -> Block {
        let mut ports = self.ports_of(ROOT);
        ports.retain(|port| self.system.outline[*port].kind != PortKind::Outbox);
        // Unbound ports first, and the others in the order of their bindings: a Gamma trace lists its acts so.
        let bindings = self
            .program
            .connections
            .iter()
            .filter(|each| each.owner == Program::ROOT && each.kind == ConnectionKind::Binding);
        let mut positions = HashMap::default();
        bindings.enumerate().for_each(|(position, each)| _ = positions.entry(each.from).or_insert(position));
        ports.sort_by_key(|port| self.ports[port.index()].object.and_then(|object| positions.get(&object)));
        let reentrant = self.reacting_on_entry();
        ports.into_iter().flat_map(|port| self.offer(port, &reentrant)).collect()
    }

    /// Whether the model too delivers to this port of the subject, for the next step.
    pub(super) fn is_written_from_within(&self, port: PortIndex) -> bool {
        self.arrivals(port).any(|transfer| transfer.when == When::Last)
    }

    fn offer(&mut self, port: PortIndex, reentrant: &HashSet<PartIndex>) -> Block {
        let (mode, head) = (self.system.options.mode, self.head(port));
        let is_queue = self.system.options.ports == Ports::Fifo;
        let matters_unaccepted = self.matters_unaccepted(self.actual(port), 0);
        let wanted = (mode == Mode::Scripted && !is_queue).then(|| self.scratch());
        let asks_for = |code: i64| wanted.map_or(Term::FALSE, |wanted| Term::equal(wanted, code + 1));
        let (mut free, mut asked) = (vec![(Term::TRUE, Vec::new())], vec![(asks_for(0), Vec::new())]);
        let (mut items, mut has_useless) = (Vec::new(), false);
        for (index, class) in (0..).map(ItemIndex).zip(self.item_classes.clone()) {
            let sources = self.acceptors(self.actual(port), class, 0);
            let is_allowed = self.may_arrive(port, index, class, &sources);
            let is_heard = |source: &StateIndex| {
                if reentrant.contains(&self.system.outline[*source].part) {
                    Term::TRUE
                } else {
                    self.is_active(*source)
                }
            };
            let is_useful = match mode {
                _ if !is_allowed => Term::FALSE,
                _ if !mode.uses(Reduction::Offers) => Term::TRUE,
                _ if matters_unaccepted => Term::TRUE,
                Mode::Scripted if is_queue => Term::TRUE,
                // One item that nothing accepts stands for all: it blocks the queue.
                _ if is_queue => (!sources.is_empty() || !std::mem::replace(&mut has_useless, true)).into(),
                _ => Term::any(sources.iter().map(is_heard)),
            };
            // An item that nothing takes is as good as none, so a script may name it wherever it likes.
            let is_asked =
                if is_allowed || sources.is_empty() { asks_for(i64::from(index.0) + 1) } else { Term::FALSE };
            items.extend(is_allowed.then_some(index));
            for (arms, guard) in [(&mut free, is_useful), (&mut asked, is_asked)] {
                if guard != Term::FALSE {
                    arms.push((guard, self.arrival(port, index, class)));
                }
            }
        }
        // Kept apart, a script that asks for the impossible does not seem to depend on the model's states.
        let mut choice = Op::Choose(free, Vec::new());
        if let Some(wanted) = wanted {
            choice = Op::If(Term::equal(wanted, 0), vec![choice], vec![Op::Choose(asked, vec![Op::Blocked])]);
        }
        let is_shared = self.is_written_from_within(port);
        let is_echoed = self.actual(port) == port && !is_shared && !is_queue && !self.policy.empties_own_ports;
        self.system.inputs.push(Input { port, items, wanted, echo: is_echoed.then(|| self.cell(head).item) });
        (!is_shared && !is_queue).then(|| self.clear(head)).into_iter().chain([choice]).collect()
    }

    fn inward(&self, port: PortIndex, depth: usize) -> impl Iterator<Item = (&super::routes::Transfer, PortIndex)> {
        // Ports that pass items on to each other in a circle add nothing after one round.
        let transfers = self.departures(port).filter(move |_| depth < 64);
        transfers.filter_map(|each| if let CellAt::In(to, _) = each.to { Some((each, to)) } else { None })
    }

    /// Whether an item that nothing accepts here still has an effect: it displaces one that the model has delivered, or
    /// is passed on out of its part.
    fn matters_unaccepted(&self, port: PortIndex, depth: usize) -> bool {
        let is_delivered_to = self.arrivals(port).any(|each| each.when != When::Inwards);
        let passes_out = self.departures(port).any(|each| matches!(each.to, CellAt::Out(_)));
        (if depth == 0 { self.is_written_from_within(port) } else { is_delivered_to })
            || passes_out
            || self.inward(port, depth).any(|(_, to)| self.matters_unaccepted(to, depth + 1))
    }

    /// The source of each transition that an item of `class` at this port can fire.
    fn acceptors(&self, port: PortIndex, class: ClassId, depth: usize) -> Vec<StateIndex> {
        let own = self.ports[port.index()].listeners.iter().map(|index| &self.moves[*index]);
        let own = own.filter(|each| each.accepts.is_some_and(|(_, ty)| self.conforms(class, ty)));
        let further = self.inward(port, depth).filter(|(each, _)| self.carries(each, class));
        let mut sources: Vec<_> = own
            .map(|each| each.source)
            .chain(further.flat_map(|(_, to)| self.acceptors(to, class, depth + 1)))
            .collect();
        sources.sort();
        sources.dedup();
        sources
    }

    fn may_arrive(&mut self, port: PortIndex, item: ItemIndex, class: ClassId, acceptors: &[StateIndex]) -> bool {
        let (inputs, outputs) = self.declared(port);
        if self.system.outline[port].kind == PortKind::Inbox {
            let sends_inside = |(row, code): (&Port, &super::ports::PortCode)| {
                code.sent.contains(&item) && (row.part != ROOT || code.receiver == Some(port))
            };
            let is_sent_from_within = self.system.outline.ports.iter().zip(&self.ports).any(sends_inside);
            return !acceptors.is_empty() && !is_sent_from_within;
        }
        if inputs.iter().any(|input| self.program.specializes(class, *input))
            || (self.policy.bare_ports_take_anything && inputs.is_empty() && outputs.is_empty())
        {
            return true;
        }
        // An accepted item that its port does not declare is offered all the same, or its transition would be dead and
        // every property about it true.
        let goes_out = outputs.iter().any(|output| self.program.specializes(class, *output));
        let is_named = |each: &super::reactions::Move| {
            each.accepts
                .is_some_and(|(at, ty)| ty == pipeline_ir::Type::Class(class) && (at == self.actual(port) || !goes_out))
                && each.is_routed
                && acceptors.contains(&each.source)
        };
        let is_covered = inputs.iter().any(|input| self.program.specializes(*input, class));
        let is_stray = !is_covered
            && !acceptors.is_empty()
            && self.moves.iter().any(is_named)
            && !self.is_written_from_within(port);
        if let Some(object) = self.ports[port.index()].object.filter(|_| is_stray) {
            let (name, span) =
                (self.system.outline[item].simple_name(), self.sources.span(self.program.objects[object].site));
            let message = format!("`{name}` is accepted from this port, which does not declare it as coming in");
            self.system.warnings.push(
                Diagnostic::new(codes::UNDECLARED_INPUT, span, message)
                    .with_note("the environment offers it all the same"),
            );
        }
        is_stray
    }

    fn arrival(&mut self, port: PortIndex, index: ItemIndex, class: ClassId) -> Block {
        let (mut block, mut values, head) = (Vec::new(), Vec::new(), self.head(port));
        for (feature, kind) in self.carried(class) {
            let site = self.program.features[feature];
            let is_read = self.read_fields.contains(&feature)
                && self.cell(head).fields.iter().any(|(known, _)| *known == feature);
            let declared = self.subject.field_ranges.iter().find(|each| (each.class, each.feature) == (class, feature));
            let is_counted = !matches!(kind, Kind::Ratio(_) | Kind::Text);
            let range = declared
                .map_or(self.cardinality(&kind).map(|count| (0, count - 1)), |each| each.values.filter(|_| is_counted));
            let value = match range {
                Some((first, last)) if is_read => {
                    let slot = self.scratch();
                    block.push(Op::Pick(slot, first.into(), last.into()));
                    slot.into()
                }
                None if is_read => {
                    let what = format!(
                        "an item from outside whose attribute `{}` has values that cannot be listed",
                        self.sources.name(site)
                    );
                    let instead = "make it a Boolean or an enumeration, bound it by constants in an `assert constraint`, or send the item from a part";
                    return vec![Op::Stop(self.refuse(site, &what, instead))];
                }
                range => Term::Constant(range.map_or(0, |(first, _)| first)),
            };
            values.push((feature, value));
        }
        block.push(Op::Record(Event::Input(port, index), values.iter().map(|(_, value)| value.clone()).collect()));
        block.extend(self.deliver(head, |at| {
            let cell = self.cell(at);
            let value_of = |feature| {
                values.iter().find(|(known, _)| *known == feature).map_or(Term::FALSE, |(_, value)| value.clone())
            };
            let fields = cell.fields.iter().map(|(feature, slot)| Op::Assign(*slot, value_of(*feature)));
            std::iter::once(Op::assign(cell.item, i64::from(index.0) + 1))
                .chain(fields)
                .chain(cell.origin.map(|origin| Op::assign(origin, 0)))
                .collect()
        }));
        block
    }
}

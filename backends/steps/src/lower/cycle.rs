//! Puts initialization and the step together, part by part.

use foldhash::{HashMap, HashSet};
use pipeline_ir::Initial;

use super::meaning::Kind;
use super::ports::CellAt;
use super::routes::When;
use super::{Lowering, ROOT};
use crate::*;

/// For each part: how its machines start, and how they react.
pub(super) type Behaviour = Vec<(Block, Block)>;

impl Lowering<'_> {
    pub(super) fn behaviour(&mut self) -> Behaviour {
        let machines: Vec<_> = self.system.outline.parts.iter().map(|part| part.machines.clone()).collect();
        machines
            .iter()
            .map(|roots| (roots.iter().flat_map(|root| self.start(*root)).collect(), self.react_together(roots)))
            .collect()
    }

    pub(super) fn assemble(&mut self, behaviour: Behaviour) {
        let (initially, after_steps) = self.constraints();
        self.route();
        let mut transfers = HashMap::<_, Vec<_>>::default();
        self.transfers.iter().for_each(|each| transfers.entry(each.part).or_default().push(each.clone()));
        let parts = Parts { behaviour, transfers };

        let start = self.start_part(&parts, ROOT);
        self.system.initialize =
            [std::mem::take(&mut self.values.initial), initially, start, self.take_outputs()].concat();
        let (wait, environment, cycle) = (self.wait(), self.environment(), self.cycle(&parts, ROOT));
        let mut step: Block = self.work.map(|work| Op::assign(work, 0)).into_iter().collect();
        step.extend([wait, environment, cycle, self.take_outputs()].concat());
        if self.policy.empties_own_ports {
            step.extend(self.ports_of(ROOT).into_iter().map(|port| self.clear(CellAt::Out(self.actual(port)))));
        }
        step.extend(self.tick().into_iter().chain(after_steps));
        self.system.step = step;
        self.finish_cells();
    }

    /// An `assert constraint` chooses among the initial values of attributes that have none. To break it later is an error.
    fn constraints(&mut self) -> (Block, Block) {
        let (mut initially, mut after_steps) = (Vec::new(), Vec::new());
        for constraint in &self.program.constraints {
            if constraint.during.is_some() {
                initially.push(Op::Stop(self.refuse(
                    constraint.site,
                    "an `assert constraint` in an action",
                    "state it in a verification case",
                )));
                continue;
            }
            let broken = self.condition(&constraint.condition).negated();
            let stop = Op::Stop(self.error(constraint.site, "this constraint is broken"));
            let read = self.program.slots_read(&constraint.condition);
            let chooses = read.iter().any(|slot| self.program.slots[*slot].initial == Initial::Unset);
            initially.push(Op::when(broken.clone(), vec![if chooses { Op::Blocked } else { stop.clone() }]));
            let is_assumption = !read.is_empty() && read.iter().all(|slot| self.is_driven(*slot));
            after_steps.push(Op::when(broken, vec![if is_assumption { Op::Blocked } else { stop }]));
        }
        (initially, after_steps)
    }

    fn transfers_of(&self, parts: &Parts, part: PartIndex, when: When) -> Block {
        parts
            .transfers
            .get(&part)
            .into_iter()
            .flatten()
            .filter(|each| each.when == when)
            .map(|each| self.transfer(each))
            .collect()
    }

    /// A part starts before its sub-parts do.
    fn start_part(&mut self, parts: &Parts, part: PartIndex) -> Block {
        let mut block = parts.behaviour[part.index()].0.clone();
        self.system.outline[part]
            .children
            .clone()
            .into_iter()
            .for_each(|child| block.extend(self.start_part(parts, child)));
        if self.policy.delivers_at_start {
            block.extend([When::Flows, When::Last].into_iter().flat_map(|when| self.transfers_of(parts, part, when)));
        }
        block
    }

    /// A part reacts after its sub-parts have.
    fn cycle(&mut self, parts: &Parts, part: PartIndex) -> Block {
        let own = self.ports_of(part);
        let is_queue = self.system.options.ports == Ports::Fifo;
        // A bound port is emptied by the part that it belongs to.
        let unbound = own.iter().filter(|port| self.actual(**port) == **port);
        let mut block: Block = unbound.map(|port| self.clear(CellAt::Out(*port))).collect();
        block.extend(self.transfers_of(parts, part, When::Inwards));
        for child in self.system.outline[part].children.clone() {
            let cycle = self.cycle(parts, child);
            block.extend(self.shared(cycle));
        }
        block.extend(parts.behaviour[part.index()].1.clone());
        let receiving: Vec<_> =
            own.iter().copied().filter(|port| self.system.outline[*port].kind != PortKind::Outbox).collect();
        for port in receiving.iter().map(|port| self.actual(*port)) {
            let Some(consumed) = self.consumption(port) else { continue };
            if let Some(owed) = self.ports[port.index()].owed {
                block.push(Op::when(owed.into(), vec![Op::assume(consumed.into()), Op::assign(owed, false)]));
            }
            // An item that has been passed on has left its queue as much as one that was accepted.
            let passed_on = parts
                .transfers
                .get(&part)
                .into_iter()
                .flatten()
                .filter(|each| is_queue && each.from == self.head(port));
            let is_taken = Term::any(
                passed_on
                    .map(|each| self.holds_item(each.from, |class| self.carries(each, class)))
                    .chain([consumed.into()]),
            );
            block.push(Op::when(is_taken, [self.dequeue(port), vec![Op::assign(consumed, false)]].concat()));
        }
        block.extend(self.transfers_of(parts, part, When::Flows));
        for port in receiving.into_iter().filter(|_| !is_queue) {
            let is_empty = self.actual(port) != port && self.arrivals(port).next().is_none();
            if !is_empty && (part != ROOT || self.policy.empties_own_ports || self.is_written_from_within(port)) {
                block.push(self.clear(self.head(port)));
            }
        }
        block.extend(self.transfers_of(parts, part, When::Last));
        block
    }

    /// Settles what could not be known while ports were still getting slots.
    fn finish_cells(&mut self) {
        let mut kinds = HashMap::default();
        for (index, class) in self.item_classes.clone().into_iter().enumerate() {
            for (feature, kind) in self.carried(class) {
                let kind = self
                    .field_dimensions
                    .get(&feature)
                    .filter(|_| matches!(kind, Kind::Ratio(_)))
                    .map_or(kind, |known| Kind::Ratio(Some(known.clone())));
                let (name, format) = (self.sources.name(self.program.features[feature]).to_owned(), self.format(&kind));
                self.system.outline.items[index].fields.push((name, format.clone()));
                kinds.insert(feature, (format, self.storage(&kind)));
            }
        }
        let overwritten: HashSet<_> = self
            .system
            .inputs
            .iter()
            .map(|input| input.port)
            .filter(|port| !self.is_written_from_within(*port))
            .map(|port| self.head(port))
            .collect();
        let delivered: HashSet<_> =
            self.transfers.iter().filter(|each| each.when != When::Inwards).map(|each| each.to).collect();
        let (is_full, is_queue) =
            (!self.system.options.mode.uses(Reduction::DeadSlots), self.system.options.ports == Ports::Fifo);
        for (port, code) in (0..).map(PortIndex).zip(&self.ports) {
            let lasts =
                is_queue || (delivered.contains(&CellAt::In(port, 0)) && !overwritten.contains(&CellAt::In(port, 0)));
            for (cell, is_kept) in code
                .queue
                .iter()
                .map(|cell| (cell, lasts || is_full))
                .chain(code.out.iter().map(|cell| (cell, is_full)))
            {
                let slots =
                    std::iter::once(cell.item).chain(cell.origin).chain(cell.fields.iter().map(|(_, slot)| *slot));
                self.system.procedures[cell.clear.index()] = slots.map(|slot| Op::assign(slot, 0)).collect();
                let item = (Format::Item, Storage::UpTo(self.item_classes.len() as u64));
                let sends = Storage::UpTo(self.system.outline.sends.len() as u64);
                let origin = cell.origin.map(|slot| (slot, (Format::Integer, sends)));
                let fields =
                    cell.fields.iter().filter_map(|(feature, slot)| Some((*slot, kinds.get(feature)?.clone())));
                for (slot, (format, storage)) in std::iter::once((cell.item, item)).chain(origin).chain(fields) {
                    let variable = &mut self.system.slots[slot.index()];
                    (variable.format, variable.storage) = (format, if is_kept { storage } else { Storage::Transient });
                }
            }
        }
        for (_, check, stop) in self.unset_fields.iter().filter(|(feature, ..)| self.read_fields.contains(feature)) {
            self.system.procedures[check.index()] = vec![Op::Stop(*stop)];
        }
    }
}

struct Parts {
    behaviour: Behaviour,
    transfers: HashMap<PartIndex, Vec<super::routes::Transfer>>,
}

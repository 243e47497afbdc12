//! For a survey: each item carries the number of the `send` that made it, so that its fate can be told.

use pipeline_ir::Site;

use super::Lowering;
use super::ports::CellAt;
use crate::*;

impl Lowering<'_> {
    /// Marks the item that has just been put out.
    pub(super) fn stamp(&mut self, site: Site, port: PortIndex, item: ItemIndex) -> Block {
        let Some(origin) = self.cell(CellAt::Out(self.actual(port))).origin else { return Vec::new() };
        let (span, sends) = (self.sources.span(site), &mut self.system.outline.sends);
        let code = *self.send_codes.entry((span, port, item)).or_insert_with(|| {
            sends.push(Sending { port, item, span });
            sends.len() as i64
        });
        vec![Op::assign(origin, code), Op::Record(Event::Journey(Stage::Sent), vec![code.into()])]
    }

    /// The item in this cell, if any, has arrived.
    pub(super) fn take(&self, at: CellAt) -> Option<Op> {
        Some(Op::Record(Event::Journey(Stage::Taken), vec![self.cell(at).origin?.into()]))
    }

    /// What the subject's own ports put out, the environment takes.
    pub(super) fn take_outputs(&self) -> Block {
        let ports = self.ports_of(PartIndex(0)).into_iter();
        let open = ports.filter(|port| self.system.outline[*port].kind == PortKind::Declared);
        open.filter_map(|port| self.take(CellAt::Out(self.actual(port)))).collect()
    }

    /// It is never reached, and reads all that a survey asks about.
    pub(super) fn survey_goal(&self) -> Goal {
        let states = self.system.outline.states.iter().filter_map(|state| Some(state.activity?.0));
        let cells = self.ports.iter().flat_map(|port| port.queue.iter().chain(&port.out));
        let read = states.chain(cells.filter_map(|cell| cell.origin)).map(Term::from);
        Goal { passes_if_reached: false, ..Goal::reaching(Term::All([Term::FALSE].into_iter().chain(read).collect())) }
    }
}

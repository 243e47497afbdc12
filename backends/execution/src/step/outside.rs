//! Items from an environment that is free to send.

use pipeline_ir::code::class_of;
use pipeline_ir::*;

use super::{Mover, Occurrence, Stepper};
use crate::plan::{Arrival, Op};
use crate::world::Message;

impl Stepper<'_> {
    /// None if nothing there can ever take it.
    pub(crate) fn message_from_outside(&self, (to, arrival): (ObjectId, Arrival), payload: &Value) -> Option<Message> {
        let message = Message { to, arrival, addressee: None, audience: 0, external: true, payload: payload.clone() };
        Some(Message { audience: self.audience(&message), ..message }).filter(|message| message.audience != 0)
    }

    /// Whether an item from outside like the first of all messages waits behind that, having come the same way.
    pub(crate) fn repeats_first(&self) -> bool {
        let kind =
            |it: &Message| (it.to, it.arrival, it.external, class_of(self.plan.program, &it.payload, &self.world));
        let mut kinds = self.world.messages.iter().map(kind);
        kinds.next().is_some_and(|first| kinds.any(|other| other == first))
    }

    /// The moves that would accept the first of all messages. Dropping it is not among them.
    pub(crate) fn takers_of_first(&mut self, takers: &mut Vec<Mover>) {
        self.movers(takers);
        takers.retain(|&mover| match mover {
            Mover::Dispatch(machine, first @ Occurrence::Signal(0)) => self.is_taken(machine, first),
            Mover::Token(index) => {
                let token = self.world.tokens[index];
                matches!(self.plan.ops[token.pc as usize], Op::Accept(it) if self.message_for(token, it) == Some(0))
            }
            Mover::Dispatch(..) | Mover::Task(_) | Mover::Clock(_) => false,
        });
    }
}

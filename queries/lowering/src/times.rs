//! `TimeOf` and `DurationOf`: an action or a state that they name notes the clock as it begins and as it ends.

use pipeline_diagnostics::FileId;
use pipeline_ir::*;
use pipeline_syntax::{Expr, ExprKind};

use crate::context::{InstanceId, InstanceKind, Lowerable, Lowering, refusal};
use crate::names::{Meaning, Mention};

/// When the latest performance began, and of the latest to end, when that was and how long it had lasted.
#[derive(Clone, Copy)]
pub(crate) struct Stamps {
    start: SlotId,
    end: SlotId,
    duration: SlotId,
}

impl Lowering<'_, '_> {
    pub(crate) fn time_of(
        &mut self,
        at: Mention,
        file: FileId,
        occurrence: &Expr,
        is_duration: bool,
    ) -> Lowerable<Expression> {
        let refuse = || {
            refusal(
                occurrence.range.in_file(file),
                "a run knows only the times of one action or state",
                "name one, or its `start` or `done`",
            )
        };
        let ExprKind::Reference(path) = &occurrence.kind else { return Err(refuse()) };
        let mut chain = self.chain(file, path)?;
        let is_shot = |it: &mut _| {
            self.model.is_library(*it) && matches!(self.name(*it), "start" | "startShot" | "done" | "endShot")
        };
        let shot = if chain.len() > 1 && !is_duration { chain.pop_if(is_shot).map(|it| self.name(it)) } else { None };
        let instance = match self.resolve_chain(at, &chain)? {
            Meaning::Instances(all)
                if let [one] = all[..]
                    && matches!(self.instances[one].kind, InstanceKind::Action(..) | InstanceKind::State(_)) =>
            {
                one
            }
            _ => return Err(refuse()),
        };
        let stamps = self.stamps.get(&instance).copied().unwrap_or_else(|| {
            let [start, end, duration] = [(); 3].map(|()| {
                let slot = self.add_hidden_slot(self.instances[instance].element, None);
                self.program.slots[slot].many = false;
                self.assigned.insert(slot);
                slot
            });
            Stamps { start, end, duration }
        });
        self.stamps.insert(instance, stamps);
        let slot = match shot {
            _ if is_duration => stamps.duration,
            Some("done" | "endShot") => stamps.end,
            _ => stamps.start,
        };
        Ok(Expression::slot(at.site, slot))
    }

    /// Whether a condition reads what is known only once the instance has ended.
    pub(crate) fn awaits_end(&self, instance: InstanceId, condition: &Expression) -> bool {
        self.stamps.get(&instance).is_some_and(|stamps| {
            self.program.slots_read(condition).iter().any(|it| [stamps.end, stamps.duration].contains(it))
        })
    }

    pub(crate) fn stamp_times(&mut self) {
        for (instance, Stamps { start, end, duration }) in std::mem::take(&mut self.stamps) {
            let site = self.program.slots[start].site;
            let now = || Expression::builtin(site, Builtin::Now, Vec::new());
            let lasted = Expression::binary(site, BinaryOp::Subtract, now(), Expression::slot(site, start));
            let (first, last) = (
                Statement::assign(site, start, now()),
                [Statement::assign(site, end, now()), Statement::assign(site, duration, lasted)],
            );
            let (actions, states) = (&mut self.program.actions, &mut self.program.states);
            match self.instances[instance].kind {
                InstanceKind::Action(action, _) => {
                    actions[action].begin.insert(0, first);
                    actions[action].end.splice(0..0, last);
                }
                InstanceKind::State(state) => {
                    states[state].begin.insert(0, first);
                    let exit = *states[state]
                        .exit
                        .get_or_insert_with(|| actions.push(Action::new(site, Body::Sequence(Vec::new()))));
                    actions[exit].end.extend(last);
                }
                _ => {}
            }
        }
    }
}

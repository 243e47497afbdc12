//! Counters that nothing reads but their own increments. They would make a search endless, and can decide nothing.

use std::collections::HashSet;

use pipeline_ir::*;

use crate::plan::{Op, Plan};

/// For each slot, whether it is one. No assignment to it can fail, whatever it holds.
pub(super) fn tallies(plan: &Plan) -> Vec<bool> {
    let program = plan.program;
    let is_count = |value: &Expression| matches!(value.as_constant(), Some(Value::Integer(0..)));
    let may_be = |slot: &Slot| {
        matches!(slot.ty, Type::Integer | Type::Natural | Type::Any)
            && matches!(&slot.initial, Initial::Value(it) if is_count(it))
    };
    let mut is_tally: Vec<_> = program.slots.values().map(may_be).collect();
    let (mut other_reads, mut reached) = (vec![0; is_tally.len()], HashSet::new());
    plan.evaluates(|kind| {
        match kind {
            ExpressionKind::Slot(slot) => other_reads[slot.index()] += 1,
            ExpressionKind::Field(_, feature) => reached.extend([*feature]),
            _ => {}
        }
        false
    });
    for (op, origin) in plan.ops.iter().zip(&plan.origins) {
        match (op, &origin.reads[..]) {
            (&Op::Assign { slot, .. }, [value]) => match &value.kind {
                ExpressionKind::Binary(BinaryOp::Add, own, more)
                    if own.kind == ExpressionKind::Slot(slot) && is_count(more) =>
                {
                    other_reads[slot.index()] -= 1
                }
                _ => is_tally[slot.index()] &= is_count(value),
            },
            (Op::AssignPath { place, .. }, _) => reached.extend(&place.path),
            (Op::Call(call), _) => {
                call.inputs.iter().chain(&call.outputs).for_each(|it| is_tally[it.0.index()] = false)
            }
            _ => {}
        }
    }
    let fields = program.objects.values().flat_map(|object| &object.fields);
    fields.filter(|field| reached.contains(&field.0)).for_each(|field| is_tally[field.1.index()] = false);
    is_tally.into_iter().zip(other_reads).map(|(is_tally, other_reads)| is_tally && other_reads == 0).collect()
}

//! Replay as a question of reachability, so that any checker can answer it.

use std::collections::BTreeMap;

use pipeline_steps::{Block, Event, Goal, Op, Slot, Storage, System, Term, Variable};
use pipeline_verification::{Claim, Script};

/// A system whose only runs are those that agree with the script. Its one goal is the script's end, where `goal` holds.
pub fn scripted(system: &System, script: &Script, goal: Option<usize>) -> System {
    let mut product = System { forget: Vec::new(), ..system.clone() };
    let position = add_slot(&mut product, Storage::Open);
    let claims = || script.steps.iter().flat_map(|demand| &demand.claims);
    let mut flags = BTreeMap::new();
    for claim in claims().filter(|claim| matches!(claim, Claim::Fired(_) | Claim::Sent(..))) {
        flags.entry(*claim).or_insert_with(|| add_slot(&mut product, Storage::Transient));
    }
    let claimed = claims().filter_map(|claim| if let Claim::Value(slot, _) = claim { Some(*slot) } else { None });
    for slot in claimed.chain(system.clock.map(|clock| clock.now)) {
        product.slots[slot.index()].storage = Storage::Open;
    }
    let raise = |event| {
        let claim = match event {
            Event::Fire(transition) => Claim::Fired(transition),
            Event::Send(port, item) => Claim::Sent(system.outline[port].actual, item),
            _ => return None,
        };
        flags.get(&claim).map(|flag| Op::assign(*flag, true))
    };
    for block in [&mut product.initialize, &mut product.step].into_iter().chain(&mut product.procedures) {
        *block = replace_records(block, &raise);
    }
    let holds = |claim: &Claim| match *claim {
        Claim::Value(slot, value) => Term::equal(slot, value),
        Claim::Active(state) => system.outline[state].activity(),
        Claim::Fired(_) | Claim::Sent(..) => flags[claim].into(),
        Claim::Impossible => Term::FALSE,
    };
    let (mut before, mut after) = (Vec::<Block>::new(), Vec::<Block>::new());
    for (next, demand) in (1..).zip(&script.steps) {
        before.push(demand.settings.iter().map(|(slot, value)| Op::assign(*slot, *value)).collect());
        let checks = demand.claims.iter().map(|claim| Op::assume(holds(claim)));
        let resets = demand.settings.iter().map(|(slot, _)| Op::assign(*slot, 0));
        after.push(resets.chain(checks).chain([Op::assign(position, next)]).collect());
    }
    before.push(vec![Op::Blocked]);
    let (before_start, after_start) = (std::mem::take(&mut before[0]), after.first_mut().map(std::mem::take));
    product.initialize = [before_start, product.initialize, after_start.unwrap_or_default()].concat();
    product.step = [vec![Op::Switch(position, before)], product.step, vec![Op::Switch(position, after)]].concat();
    let at_end = Term::equal(position, script.steps.len() as i64);
    let condition = Term::all([at_end].into_iter().chain(goal.map(|goal| system.goals[goal].condition.clone())));
    product.goals = vec![Goal::reaching(condition)];
    product
}

fn add_slot(system: &mut System, storage: Storage) -> Slot {
    system.slots.push(Variable::unnamed(storage));
    Slot(system.slots.len() as u32 - 1)
}

fn replace_records(block: &Block, replacement: &impl Fn(Event) -> Option<Op>) -> Block {
    let replaced = |op: &Op| match op {
        Op::Record(event, _) => replacement(*event),
        _ => {
            Some(op.with_blocks(op.contents().1.into_iter().map(|block| replace_records(block, replacement)).collect()))
        }
    };
    block.iter().filter_map(replaced).collect()
}

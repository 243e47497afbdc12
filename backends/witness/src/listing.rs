//! Turns what a file says of a run into a script for replay, and a disagreement back into the file's words.

use foldhash::HashMap;
use pipeline_diagnostics::TextRange;
use pipeline_ir::{Assertion, Scenario};
use pipeline_steps::{ItemIndex, Moment, PortIndex, Slot, StateIndex, TransitionIndex};
use pipeline_verification::{Claim, Demand, Script, Shortfall};

use crate::Subject;
use crate::values::same_name;

/// The variable in which `witness.oxsts` keeps the time under `clock`.
pub(crate) const TIME: &str = "time";

/// Why a file is not a witness at all.
#[derive(Debug)]
pub struct Unreadable(pub String);

/// A `witness.oxsts` or a `witness.json`: values after initialization, then after each step. Any may be missing.
pub struct Listing {
    pub case: Option<String>,
    /// The verdict that the file is a witness of.
    pub passes: Option<bool>,
    pub steps: Vec<Vec<Listed>>,
    pub loops_to: Option<usize>,
}

#[derive(Clone)]
pub struct Listed {
    pub variable: String,
    pub value: String,
    pub range: Option<TextRange>,
}

/// A script, and for each of its claims how the file put it.
#[derive(Default)]
pub struct Reading {
    pub script: Script,
    sources: Vec<Vec<Source>>,
}

struct Source {
    text: String,
    range: Option<TextRange>,
    /// The slot whose actual value explains a disagreement.
    slot: Option<Slot>,
    is_known: bool,
}

/// What is wrong with a file, and where.
pub struct Objection {
    pub message: String,
    pub range: Option<TextRange>,
}

impl Listing {
    pub fn names_case(&self, qualified: &str) -> bool {
        self.case.as_ref().is_some_and(|case| same_name(case, qualified))
    }
}

impl Subject<'_> {
    pub fn read_listing(&self, listing: &Listing) -> Reading {
        let system = self.system;
        let mut slots = HashMap::<_, Vec<_>>::default();
        for (slot, name) in self.variables().into_iter().chain(system.clock.map(|clock| (clock.now, TIME.to_owned()))) {
            slots.entry(name).or_default().push(slot);
        }
        let (mut reading, mut values) = (Reading::default(), HashMap::default());
        reading.script.loops_to = listing.loops_to;
        for step in &listing.steps {
            let (mut demand, mut sources) = (Demand::default(), Vec::new());
            for Listed { variable, value, range } in step {
                // Two members of one name are only a warning. Each step lists them in turn.
                let slot = slots.get_mut(variable).and_then(|namesakes| {
                    namesakes.rotate_left(1);
                    namesakes.last().copied()
                });
                let read = |slot: Slot| self.read_value(&system.slots[slot.index()].format, value);
                let known =
                    slot.and_then(|slot| Some((slot, (*values.entry((slot, value)).or_insert_with(|| read(slot)))?)));
                demand.claims.push(known.map_or(Claim::Impossible, |(slot, value)| Claim::Value(slot, value)));
                demand.settings.extend(known.and_then(|(slot, value)| self.setting(slot, value)));
                sources.push(Source {
                    text: format!("{variable} == {value}"),
                    range: *range,
                    slot,
                    is_known: slot.is_some(),
                });
            }
            slots.values_mut().for_each(|namesakes| namesakes.sort_unstable());
            reading.script.steps.push(demand);
            reading.sources.push(sources);
        }
        reading
    }

    /// How to steer the environment towards a listed value.
    fn setting(&self, slot: Slot, value: i64) -> Option<(Slot, i64)> {
        let system = self.system;
        if let Some(unvalued) = system.unvalued.iter().find(|unvalued| unvalued.slot == slot) {
            return Some((unvalued.wanted, value));
        }
        let input = system.inputs.iter().find(|input| input.echo == Some(slot)).and_then(|input| input.wanted);
        let wanted = input.or(system.clock.filter(|clock| clock.now == slot).map(|clock| clock.wanted))?;
        Some((wanted, value.saturating_add(1)))
    }

    /// The acts of a scenario fix the environment: nothing arrives at a port that they do not name.
    pub fn read_scenario(&self, scenario: &Scenario) -> Result<Reading, Objection> {
        let (system, outline) = (self.system, &self.system.outline);
        let ports: HashMap<_, _> = outline.ports.iter().map(|port| (port.path.as_str(), port.actual)).collect();
        let states: HashMap<_, _> =
            (0..).zip(&outline.states).map(|(index, state)| (state.path.as_str(), StateIndex(index))).collect();
        let transitions: HashMap<_, _> =
            (0..).zip(&outline.transitions).map(|(index, each)| (each.path.as_str(), TransitionIndex(index))).collect();
        let attributes: HashMap<_, _> = (0..)
            .zip(&system.slots)
            .filter_map(|(slot, variable)| Some((variable.attribute.as_ref()?.0.as_str(), Slot(slot))))
            .collect();
        let event = |port: &str, event: &[String]| -> Option<(PortIndex, ItemIndex)> {
            Some((*ports.get(port)?, ItemIndex(outline.items.iter().position(|item| item.name == event)? as u32)))
        };
        let mut reading = Reading::default();
        for (index, step) in scenario.steps.iter().enumerate() {
            let object =
                |range, message: String| Objection { message: format!("step {index}: {message}"), range: Some(range) };
            if let Some((range, message)) = &step.malformed {
                return Err(object(*range, message.clone()));
            }
            let mut offers = vec![None; system.inputs.len()];
            for line in &step.inputs {
                let Assertion::Raised { port, event: name } = &line.assertion else { continue };
                let found = event(port, name).and_then(|(port, item)| {
                    Some((system.inputs.iter().position(|input| outline[input.port].actual == port)?, item))
                });
                let closed =
                    || object(line.range, format!("`{}`: that port is not open to the environment", line.text));
                let (input, item) = found.ok_or_else(closed)?;
                if offers[input].replace(item).is_some() {
                    return Err(object(line.range, format!("`{}`: a port takes one event in a step", line.text)));
                }
            }
            let wanted = |offer: Option<ItemIndex>| offer.map_or(1, |item| i64::from(item.0) + 2);
            let settings =
                system.inputs.iter().zip(offers).filter_map(|(input, offer)| Some((input.wanted?, wanted(offer))));
            let (mut demand, mut sources) = (Demand { settings: settings.collect(), claims: Vec::new() }, Vec::new());
            for line in &step.asserts {
                let claim = match &line.assertion {
                    Assertion::Raised { port, event: name } => {
                        event(port, name).map(|(port, item)| Claim::Sent(port, item))
                    }
                    Assertion::Fired(path) => transitions.get(path.as_str()).copied().map(Claim::Fired),
                    Assertion::Active(path) => states.get(path.as_str()).copied().map(Claim::Active),
                    Assertion::Equals(path, value) => {
                        attributes.get(path.as_str()).map(|slot| Claim::Value(*slot, *value))
                    }
                };
                let slot = match claim {
                    Some(Claim::Value(slot, _)) => Some(slot),
                    Some(Claim::Active(state)) => outline[state].activity.map(|(slot, _)| slot),
                    _ => None,
                };
                demand.claims.push(claim.unwrap_or(Claim::Impossible));
                sources.push(Source {
                    text: line.text.clone(),
                    range: Some(line.range),
                    slot,
                    is_known: claim.is_some(),
                });
            }
            reading.script.steps.push(demand);
            reading.sources.push(sources);
        }
        Ok(reading)
    }

    /// `seeks` is the value of the case's condition that its witnesses reach.
    pub fn shortfall(&self, reading: &Reading, shortfall: &Shortfall, seeks: bool) -> Objection {
        let (last, loops_to) = (reading.script.steps.len() - 1, reading.script.loops_to.unwrap_or_default());
        let (step, reason) = match shortfall {
            Shortfall::Unreached => (last, format!("the property's condition is not {seeks} at the end")),
            Shortfall::Unclosed(slot) => {
                let name = self.system.slots[slot.index()].path.as_ref().map(|path| format!("`{}{path}`", self.root()));
                (
                    last,
                    format!(
                        "the loop does not close: {} is not as after step {loops_to}",
                        name.as_deref().unwrap_or("the state")
                    ),
                )
            }
            Shortfall::NotStuck => (last, "the run neither loops nor is stuck at the end".into()),
            Shortfall::Unfair => (last, "the loop is unfair: it lets no time pass, while a deadline is ahead".into()),
            Shortfall::Met(step) => (*step, "the awaited condition comes true".into()),
            Shortfall::NeverTriggered => (last, "the trigger never holds".into()),
            Shortfall::StillPossible => (last, "the awaited condition can still come true".into()),
            Shortfall::Fault(_) | Shortfall::Undecided(_) => (last, "it is not known how the run goes on".into()),
        };
        Objection { message: format!("step {step}: every step is possible, but {reason}"), range: None }
    }

    /// Names the step and the claim that `nearest` breaks, and what the model has instead.
    pub fn objection(&self, reading: &Reading, step: usize, nearest: Option<&(usize, Moment)>) -> Objection {
        let place = if step == 0 { "step 0 (initialization)".to_owned() } else { format!("step {step}") };
        let Some((claim, moment)) = nearest else {
            return Objection { message: format!("{place}: the model cannot take this step at all"), range: None };
        };
        let Source { text, range, slot, is_known } = &reading.sources[step][*claim];
        let reason = match slot {
            Some(slot) => format!(
                ": the model has {}",
                self.brief(&self.system.slots[slot.index()].format, moment.slots[slot.index()])
            ),
            None if *is_known => String::new(),
            None => ": the model has no such variable, under these options".to_owned(),
        };
        Objection { message: format!("{place}: `{text}` does not hold{reason}"), range: *range }
    }
}

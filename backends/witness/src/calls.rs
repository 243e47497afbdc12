//! `trace.json`: what happened in each step, as calls into Semantifyr's semantic library.

use pipeline_steps::{Event, Happening, Language, Moment, Time};
use serde::Serialize;

use crate::Witness;
use crate::json::indented;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct File {
    #[serde(skip_serializing_if = "Option::is_none")]
    initial_step: Option<Step>,
    initialized_step: Option<Step>,
    steps: Vec<Step>,
    #[serde(skip_serializing_if = "Option::is_none")]
    loops_to: Option<usize>,
}

#[derive(Serialize)]
struct Step {
    traces: Vec<Call>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Call {
    #[serde(rename = "self")]
    target: String,
    called_transition: &'static str,
    arguments: Vec<Argument>,
    inner_traces: Option<Vec<Call>>,
}

#[derive(Serialize)]
struct Argument {
    parameter: String,
    value: String,
}

struct Library {
    input: Option<&'static str>,
    fire: &'static str,
    send: &'static str,
    parameter: &'static str,
    pass_time: &'static str,
}

const SYSML: Library = Library {
    input: None,
    fire: "semantifyr::sysml::states::Transition::fire",
    send: "semantifyr::sysml::ports::Port::setOutgoingItem",
    parameter: "item",
    pass_time: "semantifyr::sysml::verification::VerificationCaseDefinition::passTime",
};

const GAMMA: Library = Library {
    input: Some("semantifyr::gamma::ports::Port::raiseInputEvent"),
    fire: "semantifyr::gamma::statecharts::Transition::fire",
    send: "semantifyr::gamma::ports::Port::setOutputEvent",
    parameter: "event",
    pass_time: "semantifyr::gamma::verification::GammaVerificationCase::passTime",
};

impl Witness<'_> {
    pub fn trace_json(&self) -> String {
        let is_gamma = self.subject.system.language == Language::Gamma;
        let library = if is_gamma { &GAMMA } else { &SYSML };
        let mut steps = self.run.iter().enumerate().map(|(index, moment)| self.calls(library, moment, index > 0));
        indented(&File {
            initial_step: is_gamma.then(|| Step { traces: Vec::new() }),
            initialized_step: steps.next(),
            steps: steps.collect(),
            loops_to: self.loops_to,
        })
    }

    fn calls(&self, library: &Library, moment: &Moment, is_step: bool) -> Step {
        let (system, root) = (self.subject.system, self.subject.root());
        let outline = &system.outline;
        let call =
            |target, called_transition, arguments| Call { target, called_transition, arguments, inner_traces: None };
        let (mut traces, mut firing) = (Vec::<Call>::new(), None::<Call>);
        for Happening { event, values } in &moment.happenings {
            let (called, port, item) = match (*event, library.input) {
                (Event::Input(port, item), Some(input)) => (input, port, item),
                (Event::Send(port, item), _) => (library.send, port, item),
                (Event::Fire(transition), _) => {
                    firing = Some(call(format!("{root}{}", outline[transition].path), library.fire, Vec::new()));
                    continue;
                }
                (Event::Fired, _) => {
                    traces.extend(firing.take());
                    continue;
                }
                (Event::Input(..) | Event::Enter(_) | Event::Perform(_) | Event::Wait | Event::Journey(_), _) => {
                    continue;
                }
            };
            let mut arguments =
                vec![Argument { parameter: library.parameter.into(), value: self.subject.item_value(item) }];
            for ((name, format), value) in outline[item].fields.iter().zip(values) {
                arguments
                    .push(Argument { parameter: format!("item.{name}"), value: self.subject.value(format, *value) });
            }
            let into = firing.as_mut().map_or(&mut traces, |firing| firing.inner_traces.get_or_insert_default());
            into.push(call(format!("{root}{}", outline[outline[port].actual].path), called, arguments));
        }
        if is_step && system.options.time == Time::Tick {
            traces.push(call("root".into(), library.pass_time, Vec::new()));
        }
        Step { traces }
    }
}

//! `trace.gamma`: the run in the trace sub-language of Gamma.

use std::fmt::Write;

use pipeline_steps::{Event, ItemIndex, Moment, Outline, PortIndex, StateIndex, TransitionIndex};

use crate::Witness;

impl Witness<'_> {
    pub fn trace_gamma(&self) -> String {
        let (package, case) = (self.subject.case.first().map_or("", String::as_str), self.subject.simple_case());
        let mut text = format!("package {package}\n\ntrace {case}Trace of {case} {{\n");
        for (index, moment) in self.run.iter().enumerate() {
            let (mut acts, claims) = self.gamma_step(moment);
            acts.extend(
                if index == 0 { &["reset"][..] } else { &["schedule component", "elapse 1 s"] }
                    .iter()
                    .map(|act| act.to_string()),
            );
            text += "    step {\n";
            for (keyword, lines) in [("act", acts), ("assert", claims)] {
                _ = writeln!(text, "        {keyword} {{");
                lines.iter().for_each(|line| text.extend(["            ", line, "\n"]));
                text += "        }\n";
            }
            text += "    }\n";
        }
        text + "}\n"
    }

    fn gamma_step(&self, moment: &Moment) -> (Vec<String>, Vec<String>) {
        let (system, name) = (self.subject.system, self.subject.name);
        let outline = &system.outline;
        let raise = |port: PortIndex, item: ItemIndex| {
            format!("raise {name}{}.{}", outline[outline[port].actual].path, outline[item].simple_name())
        };
        let (mut acts, mut claims) = (Vec::new(), Vec::new());
        for happening in &moment.happenings {
            match happening.event {
                Event::Input(port, item) => acts.push(raise(port, item)),
                Event::Send(port, item) => claims.push(raise(port, item)),
                Event::Fire(transition) => claims.push(format!("transition {name}{}", firing(outline, transition))),
                Event::Fired | Event::Enter(_) | Event::Perform(_) | Event::Wait | Event::Journey(_) => {}
            }
        }
        // A region is active with its state, so what counts is whether one of a state's regions has an active state.
        let has_active_child =
            |state: StateIndex| outline[state].children.iter().any(|child| outline[*child].is_active(&moment.slots));
        for state in &outline.states {
            let is_state = state.parent.is_some_and(|parent| !outline[parent].is_parallel);
            if is_state && state.is_active(&moment.slots) && !state.children.iter().copied().any(has_active_child) {
                claims.push(format!("state {name}{}", state.path));
            }
        }
        for (variable, value) in system.slots.iter().zip(&moment.slots) {
            if let Some((path, _)) = &variable.attribute {
                claims.push(format!("variable {name}{path} == {}", self.subject.brief(&variable.format, *value)));
            }
        }
        (acts, claims)
    }
}

/// Says no more than tells the transition from the others of its region.
fn firing(outline: &Outline, index: TransitionIndex) -> String {
    let fired = &outline[index];
    let target = fired.target.map_or("", |target| &outline[target].name);
    let mut text = format!("{} to {target}", outline[fired.source].path);
    let mut rivals: Vec<_> = outline
        .transitions
        .iter()
        .filter(|other| (other.source, other.target) == (fired.source, fired.target))
        .collect();
    if rivals.len() > 1 {
        _ = write!(text, " when {}", fired.trigger);
        rivals.retain(|other| other.trigger == fired.trigger);
    }
    if rivals.len() > 1 {
        _ = write!(text, " #{}", rivals.iter().take_while(|other| other.path != fired.path).count() + 1);
    }
    text
}

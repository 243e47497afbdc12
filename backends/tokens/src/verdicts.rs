//! From what the search found out about a case to its verdict, and the words for what it left open.

use pipeline_diagnostics::{Diagnostic, Span, codes};
use pipeline_execution::{Answer, Gap};
use pipeline_ir::Site;
use pipeline_ir::code::Fault;
use pipeline_steps::{StopKind, Time};
use pipeline_verification::{Conditions, Decision, Evidence, stopped_short};

use crate::Questions;

impl Questions<'_> {
    pub(crate) fn decision(&self, goal: usize, answer: Answer, place: Span) -> Decision {
        let Answer { states, witness, lasso, faults, gap, inactive, is_untriggered } = answer;
        let (system, conditions) = (self.system(), Conditions::new(self.system()));
        if let Some(choices) = witness {
            return Decision { lasso, ..Decision::witnessed(system, goal, states, choices) };
        }
        let is_met = |index: usize| match index.checked_sub(system.goals.len()) {
            Some(state) => !inactive.contains(&system.outline[conditions.watched[state]].id),
            None => !is_untriggered,
        };
        let explained = |(fault, lead_up)| {
            let (kind, finding) = self.explain(&fault);
            (kind, finding, lead_up)
        };
        let (faults, cut_short) =
            (faults.into_iter().map(explained).collect(), gap.map(|gap| self.left_open(gap, states, place)));
        Evidence { states, faults, cut_short, is_met: &is_met }.without_witness(system, &conditions, goal, place)
    }

    pub(crate) fn explain(&self, fault: &Fault) -> (StopKind, Diagnostic) {
        let (program, sources) = (&self.subject.program, &self.subject.sources);
        let (kind, code) =
            if fault.is_limit() { (StopKind::Limit, codes::UNDECIDED) } else { (StopKind::Error, codes::FAILED_STEP) };
        (kind, Diagnostic::new(code, sources.span(fault.site), fault.message(program, sources)))
    }

    pub(crate) fn left_open(&self, gap: Gap, states: usize, place: Span) -> Diagnostic {
        let (sources, at) =
            (&self.subject.sources, |span, message: String| Diagnostic::new(codes::UNDECIDED, span, message));
        let name = |site: Site| match sources.name(site) {
            "" => "what is accepted here".to_owned(),
            name => format!("`{name}`"),
        };
        match gap {
            Gap::Bound(bound, widest) => stopped_short(
                bound,
                states,
                place,
                widest.map(|site| (sources.span(site), format!("{} grew most", name(site)))),
            ),
            Gap::Queue(object) => {
                let Time::Library(environment) = self.system().options.time else { return at(place, String::new()) };
                let site = self.subject.program.objects.get(object).map(|object| object.site);
                let (most, part) = (environment.most_waiting, site.map_or("an object".to_owned(), name));
                let help = match environment.is_patient {
                    true => "raise `--max-queue`, or accept what is sent there",
                    false => "assume with `--environment patient` that the subject keeps up, or raise `--max-queue`",
                };
                at(
                    site.map_or(place, |site| sources.span(site)),
                    format!("items pile up at {part}, and nothing was sent while {most} wait there"),
                )
                .with_note("no witness was found within that bound")
                .with_help(help)
            }
            Gap::Sampled(site) => at(
                sources.span(site),
                format!("the environment chooses {}, and only some of its values were tried", name(site)),
            )
            .with_help(
                "give it a value, make it a Boolean or an enumeration, or bound an Integer with an `assert constraint`",
            ),
            Gap::Starts => at(place, "the attributes without a value have too many combinations to try".into())
                .with_help("give some of them a value"),
            Gap::Clock => at(
                place,
                format!("the model depends on the time of day, which has no end; {states} states were searched"),
            )
            .with_help("use `accept after`, or `accept at` with a constant time"),
        }
    }
}

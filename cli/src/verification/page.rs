//! The results as the page of `verify --html`.

use foldhash::HashMap;
use pipeline_cases::Cases;
use pipeline_diagnostics::Diagnostic;
use pipeline_diagrams::{Chart, Diagram, Entry, Model, Run};
use pipeline_steps::Liveness;
use pipeline_verification::{Replayer, Verdict};
use pipeline_witness::{Subject, Witness};

use super::CaseResult;
use crate::render::Sources;
use crate::session::Round;

pub(crate) fn page(
    round: &Round<'_>,
    cases: &[&Cases],
    results: &[CaseResult],
    diagnostics: &[Diagnostic],
    summary: &str,
) -> String {
    let sources = Sources::new(round.db);
    let subjects = cases.iter().flat_map(|cases| &cases.groups).map(|group| &group.subject).enumerate();
    let lowered: HashMap<_, _> = subjects
        .flat_map(|(index, subject)| subject.cases.iter().map(move |case| (case.heading.span, (index, subject, case))))
        .collect();
    let line = |finding: &Diagnostic| {
        let location = sources.location(finding.span());
        format!("{}:{}: {}", location.file, location.line, finding.message)
    };
    let (mut shared, mut entries) = (HashMap::default(), Vec::new());
    for result in results {
        let run = result.choices.as_ref().zip(lowered.get(&result.heading.span));
        let run = run.and_then(|((system, choices), &(index, subject, case))| {
            let (replayer, chart) = shared.entry(index).or_insert_with(|| {
                let text = &|span| sources.written(span);
                let model = Model { program: &subject.program, sources: &subject.sources, text };
                let title = subject.definition.last().map_or("", String::as_str);
                (Replayer::new(system), Chart::of(&Diagram::of(model, title)))
            });
            let subject = Subject { system, case: &case.heading.name, name: &case.subject };
            let run = &replayer.follow(choices)?;
            Some(Run::of(
                Witness { subject, passes: result.verdict == Verdict::Passed, run, loops_to: result.loops_to() },
                chart,
            ))
        });
        let goal = result.condition.map(|(span, seeks)| {
            let written = |span| sources.written(span).split_whitespace().collect::<Vec<_>>().join(" ");
            let sought = match result.liveness {
                None => format!("a state in which this is {seeks}"),
                Some(Liveness::Inevitably) => "a run on which this is never true".to_owned(),
                Some(Liveness::After(trigger)) => {
                    format!("a run on which, after {}, this is never true", written(trigger))
                }
                Some(Liveness::AlwaysPossible) => "a state after which this can never be true".to_owned(),
            };
            format!("Seeks {sought}: {}", written(span))
        });
        entries.push(Entry {
            name: result.name(),
            group: format!("{} (semantics: {})", sources.path(result.heading.span.file), result.semantics()),
            verdict: result.verdict.word(),
            summary: result.detail(),
            remarks: goal.into_iter().chain(result.findings.iter().map(line)).collect(),
            run,
        });
    }
    let errors = round.project.unreadable.iter().chain(diagnostics).filter(|finding| finding.is_error());
    pipeline_diagrams::page(summary, &errors.map(line).collect::<Vec<_>>(), &entries)
}

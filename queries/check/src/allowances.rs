//! `// allow: code, code` turns warnings off for its line; alone on a line, it does so for the next.

use pipeline_diagnostics::Diagnostic;

const MARK: &str = "// allow:";

/// Tells whether the notes in `text` turn a finding off.
pub fn allowances(text: &str) -> impl Fn(&Diagnostic) -> bool {
    // Where each line starts, with its own list and the one above it.
    let (mut lines, mut start, mut above) = (Vec::new(), 0, None);
    for line in text.contains(MARK).then(|| text.split('\n')).into_iter().flatten() {
        let own = line.split_once(MARK);
        lines.push((start, [own.map(|(_, list)| list), above]));
        above = own.filter(|(before, _)| before.trim().is_empty()).map(|(_, list)| list);
        start += line.len() + 1;
    }
    move |diagnostic| {
        let before = &lines[..lines.partition_point(|&(start, _)| start <= diagnostic.span().range.start as usize)];
        let lists = before.last().into_iter().flat_map(|(_, lists)| lists).flatten();
        !diagnostic.is_error()
            && lists.flat_map(|list| list.split([',', ' ', '\t', '\r'])).any(|word| word == diagnostic.code.word())
    }
}

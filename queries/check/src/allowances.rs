//! `// allow: code, code` turns warnings off for its line; alone on a line, it does so for the next.

use pipeline_diagnostics::Diagnostic;

const MARK: &str = "// allow:";

pub fn is_allowed(text: &str, diagnostic: &Diagnostic) -> bool {
    let offset = diagnostic.span().range.start as usize;
    let start = text[..offset].rfind('\n').map_or(0, |newline| newline + 1);
    let own = text[start..].lines().next();
    let above = text[..start].lines().next_back().filter(|line| line.trim_start().starts_with(MARK));
    let lists = [own, above].into_iter().flatten().filter_map(|line| Some(line.split_once(MARK)?.1));
    !diagnostic.is_error()
        && lists.flat_map(|list| list.split([',', ' ', '\t'])).any(|word| word == diagnostic.code.word())
}

pub(crate) fn has_any(text: &str) -> bool {
    text.contains(MARK)
}

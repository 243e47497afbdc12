//! Gamma's words and symbols.

use logos::Logos;
use pipeline_diagnostics::TextRange;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[\s\u{feff}]+")]
#[logos(skip(r"//[^\n\r]*", allow_greedy = true))]
pub(crate) enum Kind {
    /// A name, or a keyword that can never be mistaken for one, such as `to` or `step`.
    #[regex("[A-Za-z_][A-Za-z0-9_]*")]
    Name,
    /// A reserved word or a symbol. The parser tells them apart by their text.
    #[regex("package|interface|statechart|sync|component|verification|trace|property|bind|channel|port", priority = 3)]
    #[regex("var|timeout|region|state|entry|exit|transition|when|raise|set|assign", priority = 3)]
    #[regex("true|false|not|and|or|isActive|AG|EF|@RegionSchedule|top-down|bottom-up", priority = 3)]
    #[regex(r"[\[\]{}(),;.:=+*/!<>#-]|:=|==|!=|<=|>=|&&|\|\||->|-o\)-")]
    Fixed,
    #[regex("[0-9]+")]
    Number,
    #[token("/*", block_comment)]
    OpenComment,
    Stray,
    End,
}

fn block_comment(lexer: &mut logos::Lexer<'_, Kind>) -> logos::Filter<()> {
    let end = lexer.remainder().find("*/");
    lexer.bump(end.map_or(lexer.remainder().len(), |at| at + 2));
    if end.is_some() { logos::Filter::Skip } else { logos::Filter::Emit(()) }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Token<'text> {
    pub kind: Kind,
    pub text: &'text str,
    pub range: TextRange,
}

/// The tokens of `text`, closed by one of kind `End`.
pub(crate) fn tokens(text: &str) -> Vec<Token<'_>> {
    let token = |(kind, bytes): (Result<Kind, ()>, std::ops::Range<usize>)| Token {
        kind: kind.unwrap_or(Kind::Stray),
        text: &text[bytes.clone()],
        range: bytes.into(),
    };
    let mut tokens: Vec<_> = Kind::lexer(text).spanned().map(token).collect();
    let end = tokens.last().map_or(0, |last| last.range.end);
    tokens.push(Token { kind: Kind::End, text: "", range: TextRange::empty(end) });
    tokens
}

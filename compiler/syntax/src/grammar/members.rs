//! The loop over the members of a body, which is where the parser recovers.

use pipeline_diagnostics::{Diagnostic, codes};

use super::builder::Builder;
use super::connectors::implicit_end;
use super::declarations::Common;
use super::placement::{check_placement, holds_result};
use super::recovery::{BodyEnd, body_end, recover};
use super::rule::{Cursor, Fault, Rule, either, fail, next, nothing, position, rule, seq};
use crate::lexer::{Lexed, Token};
use crate::{Flags, Kind, Language, Role, Slot};

struct Members {
    member: Rule,
    /// The `then` before a member.
    succession: Rule,
    result: Rule,
    block: Rule,
}

/// What follows a `{`, up to and including its `}`; or a whole file.
pub(super) fn members(member: Rule, common: &Common) -> Rule {
    let ends = seq![Token::Then, implicit_end(&common.multiplicity), implicit_end(&nothing())];
    let succession = seq![Kind::SuccessionAsUsage, Flags::SHORTHAND, ends];
    let members = Members { member, succession, result: common.operand(Slot::Result), block: common.block.clone() };
    rule(move |cursor| {
        let first = position(cursor);
        loop {
            let at = position(cursor);
            match body_end(cursor.state(), first, at) {
                BodyEnd::NotYet => members.read_one(cursor),
                BodyEnd::StrayBrace => cursor.skip(),
                BodyEnd::Unclosed => return Ok(()),
                BodyEnd::Closed => {
                    cursor.skip();
                    return Ok(());
                }
            }
        }
    })
}

impl Members {
    fn read_one(&self, cursor: &mut Cursor<'_>) {
        let start = position(cursor);
        let builder = cursor.state();
        let (depth, lexed) = (builder.open.len(), &builder.lexed);
        let past_visibility =
            start + usize::from(matches!(lexed.token(start), Token::Public | Token::Protected | Token::Private));
        let parsed = if holds_result(&builder.tree[builder.current()]) && lexed.starts_result(past_visibility) {
            (start..past_visibility).for_each(|_| cursor.skip());
            self.result(cursor)
        } else if precedes_member(lexed, start) {
            self.member(cursor, &self.succession, false)
        } else {
            let is_local = is_unnamed_annotation(lexed, past_visibility);
            self.member(cursor, &self.member, is_local)
        };
        if let Err(fault) = parsed {
            recover(cursor, fault, start, depth, &self.block);
        }
    }

    fn member(&self, cursor: &mut Cursor<'_>, production: &Rule, is_local: bool) -> Result<(), Fault> {
        let start = position(cursor);
        let node = cursor.state().open(Kind::Element, Role::Member, start, is_local);
        cursor.parse(production)?;
        let end = position(cursor);
        cursor.state().close(end);
        check_placement(cursor.state(), node);
        Ok(())
    }

    fn result(&self, cursor: &mut Cursor<'_>) -> Result<(), Fault> {
        cursor.parse(&self.result)?;
        let at = position(cursor);
        match next(cursor) {
            Token::CloseBrace | Token::EndOfFile => Ok(()),
            Token::Semicolon => {
                let span = cursor.state().lexed.span(at);
                let diagnostic =
                    Diagnostic::new(codes::SYNTAX_ERROR, span, "a result expression ends its body, and takes no `;`");
                cursor.state().report(diagnostic.with_fix("remove the `;`", span, ""));
                cursor.skip();
                Ok(())
            }
            _ => cursor.parse(seq![Token::CloseBrace]),
        }
    }
}

/// Whether a `then` at `position` leads to a member that is declared in place, rather than to a name.
fn precedes_member(lexed: &Lexed, position: usize) -> bool {
    lexed.language == Language::SysML && lexed.token(position) == Token::Then && {
        let after = lexed.token(lexed.past_multiplicity(position + 1));
        after.is_keyword() || after == Token::Hash
    }
}

fn is_unnamed_annotation(lexed: &Lexed, position: usize) -> bool {
    match lexed.token(position) {
        Token::CommentBody | Token::Locale | Token::Language => true,
        Token::Doc | Token::Comment | Token::Rep => !matches!(lexed.token(position + 1), Token::Name | Token::Less),
        _ => false,
    }
}

/// A feature without a keyword, which needs at least a prefix, a name or a specialization.
pub(super) fn keywordless(feature: Rule) -> Rule {
    let is_feature = |builder: &Builder, position: usize| {
        let (element, token) = (&builder.tree[builder.current()], builder.lexed.token(position));
        let is_prefixed = !element.flags.is_empty() || !element.members.is_empty();
        is_prefixed
            || token.starts_specialization()
            || matches!(
                token,
                Token::Name | Token::Less | Token::OpenBracket | Token::Tilde | Token::Conjugates | Token::All
            )
            || token.starts_value() && builder.owner().kind == Kind::EnumerationDefinition
    };
    either(is_feature, feature, fail("a member"))
}

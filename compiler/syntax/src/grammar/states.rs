//! The actions of a state, transitions (SysML 8.2.2.18), and the non-standard notation for state machines.

use pipeline_diagnostics::{Diagnostic, TextRange, codes};

use super::actions::Actions;
use super::builder::Builder;
use super::declarations::{Common, chain};
use super::lookahead::first_is;
use super::placement::holds_states;
use super::rule::{Rule, Table, after, at, child, either, next, position, rule, seq, table};
use crate::lexer::Token;
use crate::{Flags, Kind, RelationKind, Role, Slot};

pub(super) fn body(common: &Common) -> Rule {
    table().after(Token::Parallel, seq![Flags::PARALLEL, &common.block]).or(&common.body)
}

/// What `entry`, `do` or `exit` does, without its body. It may be nothing.
fn performed(actions: &Actions, common: &Common) -> Rule {
    let declared = seq![Kind::PerformActionUsage, &common.declaration, actions.simple_nodes.clone().or(&common.value)];
    actions
        .simple_nodes
        .clone()
        .after(Token::Action, declared)
        .at(&[Token::Name, Token::Dollar], seq![Kind::PerformActionUsage, common.reference(), &common.value])
        .at(&[Token::OpenBrace], nonstandard("a block without `action`", 0, "action "))
        .optional()
}

/// Warns that the next `tokens` tokens are not standard, and offers `standard` in their place. It reads nothing.
fn nonstandard(what: &'static str, tokens: usize, standard: &'static str) -> Rule {
    rule(move |cursor| {
        let at = position(cursor);
        let builder = cursor.state();
        let span = builder.lexed.span(at);
        let replaced = if tokens == 0 { TextRange::empty(span.range.start) } else { builder.range(at, at + tokens) };
        let help = format!("write `{}`{}", standard.trim_end(), if tokens == 0 { " before it" } else { "" });
        let diagnostic = Diagnostic::new(codes::NONSTANDARD_NOTATION, span, format!("{what} is not standard SysML"));
        builder.report(diagnostic.with_fix(help, replaced.in_file(span.file), standard));
        Ok(())
    })
}

pub(super) fn with_subactions(members: Table, actions: &Actions, common: &Common) -> Table {
    let action = seq![Kind::ActionUsage, performed(actions, common), &common.body];
    let pseudostate = |token: Token, role: Role, what: &'static str, standard: &'static str| {
        let rest = seq![role, Kind::StateUsage, &common.declaration, &common.body];
        let has_two_words = |builder: &Builder, position: usize| builder.lexed.token(position + 2) == Token::Name;
        let two_words = seq![nonstandard(what, 2, standard), token, Token::Name];
        seq![either(has_two_words, two_words, seq![nonstandard(what, 1, standard), token]), rest]
    };
    [
        (Token::Choice, Role::Choice, "`choice`", "#StateMachines::choice state"),
        (Token::Junction, Role::Junction, "`junction`", "#StateMachines::junction state"),
        (Token::History, Role::ShallowHistory, "`history`", "#StateMachines::shallowHistory state"),
        (Token::DeepHistory, Role::DeepHistory, "`deep history`", "#StateMachines::deepHistory state"),
    ]
    .into_iter()
    .fold(members, |members, (token, role, what, standard)| {
        members.at(&[token], pseudostate(token, role, what, standard))
    })
    .after(Token::Entry, seq![Role::Entry, &action])
    .after(Token::Do, seq![Role::Do, &action])
    .after(Token::Exit, seq![Role::Exit, action])
}

/// Adds `transition`, and `accept` and `if`, which begin a transition or an action node.
pub(super) fn with_transitions(keywords: Table, actions: &Actions, common: &Common) -> Table {
    let effect = seq![performed(actions, common), table().at(&[Token::OpenBrace], &common.block).optional()];
    let effect = after(Token::Do, child(Kind::ActionUsage, Role::Effect, effect));
    let after_guard = seq![effect, Token::Then, chain(RelationKind::Target), &common.body];
    let after_trigger = seq![after(Token::If, common.operand(Slot::Guard)), &after_guard];
    let trigger = |written: Rule| child(Kind::AcceptActionUsage, Role::Trigger, written);
    let accept = trigger(seq![Token::Accept, &actions.acceptance]);
    let bare = seq![Flags::BARE_TRIGGER, nonstandard("a trigger without `accept`", 0, "accept "), Token::When];
    let bare = trigger(seq![bare, common.operand(Slot::When)]);
    let after_source = seq![table().at(&[Token::Accept], &accept).at(&[Token::When], bare).optional(), &after_trigger];

    let source = chain(RelationKind::Source);
    let declared = seq![&common.declaration, Token::First, &source];
    let head = either(
        first_is(Token::First, &[Token::Then]),
        declared,
        either(at(Token::starts_path), source, Flags::SHORTHAND),
    );
    let shorthand = seq![Kind::TransitionUsage, Flags::SHORTHAND];
    let in_state = |builder: &Builder, _| holds_states(builder.owner());
    let accept_node = seq![Token::Accept, &actions.acceptance, &common.body];
    keywords
        .after(Token::Transition, seq![Kind::TransitionUsage, head, after_source])
        .at(&[Token::Accept], either(in_state, seq![&shorthand, accept, after_trigger], accept_node))
        .after(Token::If, conditional(seq![shorthand, after_guard], actions.branches.clone(), common))
}

/// What follows `if`: only the token after the condition tells a guarded succession from an if action.
fn conditional(transition: Rule, branches: Rule, common: &Common) -> Rule {
    let condition = seq![Kind::IfActionUsage, common.operand(Slot::Condition)];
    rule(move |cursor| {
        cursor.parse(&condition)?;
        let at = position(cursor);
        let lexed = &cursor.state().lexed;
        if (lexed.token(at), lexed.token(at + 1)) == (Token::Then, Token::OpenBrace) {
            let (span, then) = (lexed.span(at), TextRange::new(lexed.range(at).start, lexed.range(at + 1).start));
            let diagnostic = Diagnostic::new(
                codes::SYNTAX_ERROR,
                span,
                "the block of an `if` follows its condition, without `then`",
            );
            cursor.state().report(diagnostic.with_fix("remove `then`", then.in_file(span.file), ""));
            cursor.skip();
        }
        if !matches!(next(cursor), Token::Then | Token::Do) {
            return cursor.parse(&branches);
        }
        cursor.state().element().operands.iter_mut().for_each(|operand| operand.slot = Slot::Guard);
        cursor.parse(&transition)
    })
}

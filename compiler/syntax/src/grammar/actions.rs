//! Action nodes and successions (SysML 8.2.2.17).

use chumsky::prelude::*;
use pipeline_diagnostics::{Diagnostic, codes};

use super::builder::Builder;
use super::connectors::{end, implicit_end, payload};
use super::declarations::{Common, chain, identifier, name, semicolon};
use super::lookahead::first_is;
use super::rule::{Rule, Table, after, at, child, either, expected, fail, list, nothing, position, rule, seq, table};
use crate::lexer::Token;
use crate::{Flags, Kind, RelationKind, Role, Slot};

pub(super) struct Actions {
    /// What follows `action` in a usage.
    pub(super) usage: Rule,
    /// What follows `first` in a succession, which a guard makes a transition.
    pub(super) after_first: Rule,
    /// What follows `accept`, without a body.
    pub(super) acceptance: Rule,
    /// `accept`, `send` and `assign`, without a body: what a state or a transition may also do.
    pub(super) simple_nodes: Table,
    /// What follows an `if` and its condition in an if action.
    pub(super) branches: Rule,
    /// The nodes by their keyword, except `if` and `accept`, which may also begin a transition.
    nodes: Vec<(Token, Rule)>,
}

impl Actions {
    pub(super) fn new(common: &Common) -> Self {
        let acceptance = acceptance(common);
        let ends_operand = |token| matches!(token, Token::Semicolon | Token::OpenBrace | Token::Via | Token::To);
        let operand_if_any = |slot| either(at(ends_operand), nothing(), common.operand(slot));
        let to = after(Token::To, common.operand(Slot::To));
        let send = seq![
            Kind::SendActionUsage,
            operand_if_any(Slot::Payload),
            after(Token::Via, common.operand(Slot::Via)),
            to
        ];
        let assigned = seq![common.primary_operand(Slot::Target), Token::ColonEqual, common.operand(Slot::Assigned)];
        let assign = seq![Kind::AssignmentActionUsage, assigned];
        let simple_nodes =
            table().after(Token::Accept, &acceptance).after(Token::Send, &send).after(Token::Assign, &assign);

        let clause =
            |role| child(Kind::ActionUsage, role, seq![after(Token::Action, &common.declaration), &common.block]);
        let mut branches = Recursive::declare();
        let conditional = seq![Kind::IfActionUsage, common.operand(Slot::Condition), branches.clone().boxed()];
        let named_if = seq![after(Token::Action, &common.declaration), Token::If, &conditional];
        let otherwise =
            either(first_is(Token::If, &[]), child(Kind::IfActionUsage, Role::Else, named_if), clause(Role::Else));
        // `else target;` is a succession that follows the whole if action.
        let has_else = |builder: &Builder, position: usize| {
            builder.lexed.token(position) == Token::Else && !builder.lexed.token(position + 1).starts_path()
        };
        branches.define(seq![
            end_head(),
            clause(Role::Body),
            either(has_else, seq![Token::Else, otherwise], nothing())
        ]);

        let repeated = seq![end_head(), clause(Role::Body)];
        let until = seq![&repeated, after(Token::Until, seq![common.operand(Slot::Until), semicolon()])];
        let variable = child(Kind::ReferenceUsage, Role::LoopVariable, &common.declaration);
        let nodes = vec![
            (Token::Send, seq![send, &common.body]),
            (Token::Assign, seq![assign, &common.body]),
            (Token::Terminate, seq![Kind::TerminateActionUsage, operand_if_any(Slot::Target), &common.body]),
            (Token::While, seq![Kind::WhileLoopActionUsage, common.operand(Slot::Condition), &until]),
            (Token::Loop, seq![Kind::WhileLoopActionUsage, until]),
            (Token::For, seq![Kind::ForLoopActionUsage, variable, Token::In, common.operand(Slot::Sequence), repeated]),
        ];
        let node = with_rows(table(), &nodes)
            .after(Token::If, conditional)
            .after(Token::Accept, seq![&acceptance, &common.body]);
        let usage = seq![&common.declaration, node.or(seq![&common.value, &common.body])];

        let end = end(Kind::ReferenceUsage, common);
        let guarded = seq![Kind::TransitionUsage, chain(RelationKind::Source), Token::If, common.operand(Slot::Guard)];
        let guarded = seq![guarded, Token::Then, chain(RelationKind::Target)];
        let plain = seq![Kind::SuccessionAsUsage, &end, Token::Then, &end];
        let after_first = seq![either(first_is(Token::If, &[Token::Then]), guarded, plain), &common.body];
        Self { usage, after_first, acceptance, simple_nodes, branches: branches.boxed(), nodes }
    }

    pub(super) fn with_nodes(&self, keywords: Table, common: &Common) -> Table {
        let control = |kind: Kind| seq![kind, &common.declaration, &common.body];
        let initial = seq![Kind::InitialNode, name(RelationKind::Target), &common.body];
        let has_target = |builder: &Builder, start: usize| {
            let is_part = |token| matches!(token, Token::Then | Token::If);
            is_part(builder.lexed.token(builder.lexed.find_in_head(start, is_part)))
        };
        let target = end(Kind::ReferenceUsage, common);
        let source = implicit_end(&common.multiplicity);
        let then = seq![Kind::SuccessionAsUsage, Flags::SHORTHAND, source, Token::Then, target, &common.body];
        let has_source_multiplicity =
            |builder: &Builder, position| builder.lexed.token(builder.lexed.past(position)) == Token::Then;
        let otherwise =
            seq![Kind::TransitionUsage, Flags::SHORTHAND | Flags::ELSE, chain(RelationKind::Target), &common.body];
        with_rows(keywords, &self.nodes)
            .after(Token::Merge, control(Kind::MergeNode))
            .after(Token::Decide, control(Kind::DecisionNode))
            .after(Token::Join, control(Kind::JoinNode))
            .after(Token::Fork, control(Kind::ForkNode))
            .after(Token::First, either(has_target, &self.after_first, initial))
            .at(&[Token::Then], &then)
            .at(&[Token::OpenBracket], either(has_source_multiplicity, then, seq![Kind::ReferenceUsage, &common.usage]))
            .after(Token::Else, otherwise)
            .at(&[Token::Until], fail("a loop before `until`"))
    }
}

fn with_rows(table: Table, rows: &[(Token, Rule)]) -> Table {
    rows.iter().fold(table, |table, (token, rest)| table.after(*token, rest))
}

fn end_head() -> Rule {
    rule(super::declarations::end_head)
}

fn acceptance(common: &Common) -> Rule {
    let is_trigger = |token| matches!(token, Token::At | Token::After | Token::When);
    let trigger = table()
        .after(Token::At, common.operand(Slot::At))
        .after(Token::After, common.operand(Slot::After))
        .after(Token::When, common.operand(Slot::When));
    let is_call = |builder: &Builder, position: usize| builder.lexed.token(position + 1) == Token::OpenParen;
    let payload = seq![payload(Kind::ReferenceUsage, common, is_trigger), trigger.clone().optional()];
    let accepted = trigger.or(either(is_call, call_trigger(common), payload));
    seq![Kind::AcceptActionUsage, accepted, after(Token::Via, common.operand(Slot::Via))]
}

/// The non-standard `accept operation(a, b)`.
fn call_trigger(common: &Common) -> Rule {
    let operation = rule(|cursor| {
        let at = position(cursor);
        identifier(cursor).ok_or(expected(cursor, "a name"))?;
        let builder = cursor.state();
        let diagnostic = Diagnostic::new(
            codes::NONSTANDARD_NOTATION,
            builder.lexed.span(at),
            "a call trigger is not standard SysML",
        );
        builder.report(diagnostic.with_help("to accept a signal, leave out the parentheses"));
        Ok(())
    });
    let parameters = list(child(Kind::ReferenceUsage, Role::Payload, &common.declaration));
    let parameters = table().after(Token::CloseParen, nothing()).or(seq![parameters, Token::CloseParen]);
    seq![Flags::CALL_TRIGGER, operation, Token::OpenParen, parameters]
}

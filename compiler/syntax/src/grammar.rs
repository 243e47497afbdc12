//! The productions of both grammars.
//!
//! A production is a boxed chumsky parser that writes what it reads into the open element of the [`Builder`]. So all
//! productions have one type, which keeps builds short, and a member that breaks keeps what was read of it. Each
//! choice is made on the next tokens and never taken back, so an error is always the one thing that had to come next.

mod actions;
mod advice;
mod builder;
mod connectors;
mod declarations;
mod expressions;
mod kerml;
mod lookahead;
mod members;
mod namespaces;
mod placement;
mod recovery;
mod rule;
mod states;
mod sysml;

use chumsky::input::Stream;
use chumsky::prelude::*;

use self::builder::Builder;
use self::declarations::Common;
use self::rule::Rule;
use crate::lexer::Lexed;
use crate::{Language, Parse};

thread_local! {
    static SYSML: Rule = root(sysml::member);
    static KERML: Rule = root(kerml::member);
}

pub(crate) fn parse(lexed: Lexed) -> Parse {
    let grammar = match lexed.language {
        Language::SysML => &SYSML,
        Language::KerML => &KERML,
    };
    let tokens: Vec<_> = lexed.lexemes.iter().map(|lexeme| lexeme.token).collect();
    let mut builder = extra::SimpleState(Builder::new(lexed));
    // The root recovers from every error, and the builder keeps them.
    grammar.with(|root| drop(root.parse_with_state(Stream::from_iter(tokens), &mut builder)));
    builder.0.finish()
}

fn root(member: fn(&Common) -> Rule) -> Rule {
    let mut members = Recursive::declare();
    let common = Common::new(members.clone().boxed());
    members.define(members::members(member(&common), &common));
    members.boxed()
}

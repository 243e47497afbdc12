//! The one intermediate form of behaviour, which execution, verification and the trace writers share.
//!
//! A [`Program`] is one entry or subject, fully instantiated: a definition that is used twice appears twice, and every
//! variable is a numbered slot. It holds no source positions and no names. Those are in [`Sources`], by [`Site`], so
//! editing a comment leaves the program equal. It fixes no semantics either: each back end refuses what it cannot honour.

mod action;
mod case;
pub mod code;
mod expression;
mod ids;
mod program;
mod sources;
mod statechart;
mod value;

pub use action::{Action, Body, Call, Edge, Graph, Guard, Node, NodeKind, Place, Statement, StatementKind};
pub use case::{
    Assertion, Case, CaseHeading, Environment, FieldRange, Language, Liveness, Scenario, ScenarioLine, ScenarioStep,
    Subject,
};
pub use expression::{BinaryOp, Builtin, Expression, ExpressionKind, Function, Iteration, Local, Step, UnaryOp};
pub use ids::*;
pub use program::{
    Class, ClassKind, Connection, ConnectionKind, Constraint, Field, Initial, Invariant, Literal, Object, ObjectKind,
    Observed, Program, Slot, Start, Stimulus, Type,
};
pub use sources::{Source, Sources};
pub use statechart::{Machine, State, StateKind, Transition, Trigger};
pub use value::{Items, Quantity, Real, Record, Unit, Value};

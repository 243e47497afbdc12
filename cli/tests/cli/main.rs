//! Tests of whole commands, each in a folder of its own.

mod cache;
mod check;
mod constraints;
mod differential;
mod draw;
mod emit;
mod execution;
mod folder;
mod formats;
mod incremental;
mod interrupts;
mod limits;
mod lsp;
mod manual;
mod meaning;
mod nothing_lost;
mod paths;
mod referee;
mod replay;
mod spin;
mod stored;
mod token_game;
mod uml_mistakes;
mod verify;
mod watch;

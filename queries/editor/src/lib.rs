//! What an editor asks about SysML, KerML and Gamma files, in byte offsets and with no protocol.
//!
//! One query for each file lists its *mentions*: the names in it, and what each stands for. Navigation, highlighting and
//! renaming read those, and so are the same for all three languages.

mod class;
mod completion;
mod hover;
mod mentions;
mod navigation;
mod rename;
mod symbols;
mod tokens;
mod words;

pub use class::Class;
pub use completion::{Choice, Completions, completions};
pub use hover::{Hover, hover};
pub use navigation::{Occurrence, definition, occurrences, reached_files};
pub use rename::{Renaming, renamable, rename};
pub use symbols::{Symbol, outline, symbols_like};
pub use tokens::{Token, tokens};

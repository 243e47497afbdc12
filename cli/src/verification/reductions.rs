//! What `--no-reduce` can name.

use clap::ValueEnum;
use pipeline_steps::{Mode, Reduction};

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum ReductionChoice {
    /// Forgetting values that nothing will read
    DeadSlots,
    /// Offering only the items that can be accepted
    Offers,
    /// Under `clock`, waiting in multiples of what divides all durations
    Strides,
    /// Looking steps up
    Tables,
    /// Leaving out what a case does not depend on
    Slices,
    /// Under `library`, trying independent moves in one order only
    Orders,
}

/// The option without a name leaves out all.
pub(crate) fn mode_without(choices: Option<&[ReductionChoice]>) -> Mode {
    match choices {
        None => Mode::Reduced,
        Some([]) => Mode::FULL,
        Some(choices) => Mode::without(choices.iter().map(|choice| match choice {
            ReductionChoice::DeadSlots => Reduction::DeadSlots,
            ReductionChoice::Offers => Reduction::Offers,
            ReductionChoice::Strides => Reduction::Strides,
            ReductionChoice::Tables => Reduction::Tables,
            ReductionChoice::Slices => Reduction::Slices,
            ReductionChoice::Orders => Reduction::Orders,
        })),
    }
}

//! The terminal. Results go to stdout; progress and warnings to stderr.

mod outcomes;
mod picker;
mod progress;
mod prompt;
mod stop;
mod streams;
mod warnings;

pub(crate) use outcomes::OutcomeCounts;
pub(crate) use picker::pick;
pub(crate) use progress::ProgressBar;
pub(crate) use prompt::{Declined, can_ask, confirm};
pub(crate) use stop::acknowledging_stop;
pub(crate) use streams::{error, print, print_document, print_regardless, print_to_stderr, warn};
pub(crate) use warnings::{
    set_verbose, warn_of, warn_of_blind_spots, warn_of_deep_objects, warn_of_mismatches, warn_of_unmatched,
};

//! The inside of the binary `kubectl-leftovers`. It is a library only so that its manual can be generated, and has
//! no stable API.
#![doc(hidden)]

mod args;
mod cli;
mod commands;
mod controller;
mod exit;
mod help;
mod input;
mod rehearsing;
mod render;
mod signal;
mod terminal;
mod writing;

pub use args::connection_flags;
pub use cli::{command, run};

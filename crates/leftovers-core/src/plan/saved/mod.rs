//! Plans that one person saves, and another applies.
//!
//! A saved plan is never carried out. Its command is planned afresh, and the saved actions only narrow that.

pub(crate) mod action;
pub(crate) mod command;
pub(crate) mod recheck;

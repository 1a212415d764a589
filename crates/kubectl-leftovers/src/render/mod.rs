//! Results as text: tables, plans, advice and documents. Nothing here prints.

pub(crate) mod advice;
mod advisories;
mod columns;
mod custom_columns;
mod error;
mod explanation;
pub(crate) mod fleet;
mod format;
mod html;
pub(crate) mod installations;
mod jsonpath;
mod junit;
mod markdown;
mod names;
mod page;
mod picture;
pub(crate) mod plans;
mod remedies;
mod style;
pub(crate) mod table;
mod text;
mod tree;

pub(crate) use advisories::Advisory;
pub(crate) use columns::{align, align_whole};
pub(crate) use error::error_line;
pub(crate) use explanation::explanation;
pub(crate) use format::{Format, FormatParser, json, yaml};
pub(crate) use html::html;
pub(crate) use markdown::plan_as_markdown;
pub(crate) use names::{flag_args, target_args};
pub(crate) use page::{Page, changes};
pub(crate) use remedies::remedy;
pub(crate) use style::{BOLD, DIM, GREEN, RED, YELLOW};
pub(crate) use text::{Line, count, suggest, visible};

//! The locks that `release` and `hook` take.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use leftovers_core::model::{ObjectKey, Selector, lock_named};

/// A selector narrows only prefixes. Without one, a prefix must not be empty.
pub(crate) fn locks_named(
    texts: &[String],
    namespace: &str,
    selector: Option<&str>,
) -> Result<(BTreeSet<ObjectKey>, Selector)> {
    let keys = texts.iter().map(|text| lock_named(text, namespace).map_err(anyhow::Error::msg));
    let (keys, selector) =
        (keys.collect::<Result<BTreeSet<_>>>()?, selector.map(str::parse::<Selector>).transpose()?);
    let is_narrowed = selector.as_ref().is_some_and(|selector| *selector != Selector::default());
    ensure!(
        is_narrowed || keys.iter().all(|key| key.prefix() != Some("")),
        "* alone stands for every name; give a prefix, or labels with -l"
    );
    ensure!(
        selector.is_none() || keys.iter().any(|key| key.prefix().is_some()),
        "-l needs a name that ends in *, such as lease/apps/*"
    );
    Ok((keys, selector.unwrap_or_default()))
}

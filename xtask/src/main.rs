//! `cargo xtask`: makes the generated files of the repository.

mod demo;
mod docs;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

fn main() -> Result<()> {
    match std::env::args().nth(1).as_deref() {
        Some("demo") => demo::record(),
        Some("docs") => docs::write(),
        _ => bail!("usage: cargo xtask demo | docs"),
    }
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

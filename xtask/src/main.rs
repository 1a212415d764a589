//! `cargo xtask`: makes the generated files of the repository, and runs the long test.

mod bench;
mod demo;
mod docs;
mod protobuf;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};

fn main() -> Result<()> {
    match std::env::args().nth(1).as_deref() {
        Some("bench") => bench::run(&std::env::args().skip(2).collect::<Vec<_>>()),
        Some("demo") => demo::record(),
        Some("docs") => docs::write(),
        Some("protobuf") => protobuf::write(),
        Some("handovers") => handovers(),
        _ => bail!("usage: cargo xtask bench | demo | docs | handovers | protobuf"),
    }
}

/// The test of leader handovers, at a length that would be too slow for every change.
fn handovers() -> Result<()> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["test", "--test", "election", "never_have_two_leaders"]).env("HANDOVERS", "100");
    ensure!(cargo.current_dir(in_repository("")).status()?.success(), "the handovers failed");
    Ok(())
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

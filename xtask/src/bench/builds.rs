//! Other builds, to compare this one with.

use std::path::PathBuf;

use anyhow::Result;

use super::sample::{Sample, binary, median};
use super::server::Server;

/// The paths of the other builds, separated as in `PATH`.
const BUILDS: &str = "BENCH_BUILDS";

/// This build comes first.
pub(super) fn all() -> Vec<PathBuf> {
    let others = std::env::var_os(BUILDS);
    std::iter::once(binary()).chain(others.iter().flat_map(std::env::split_paths)).collect()
}

/// The builds take turns, so that a busy machine slows them all alike.
pub(super) fn compare_scans(server: &Server, rounds: usize) -> Result<()> {
    let builds = all();
    if builds.len() == 1 {
        return Ok(());
    }
    let round = || builds.iter().map(|build| server.scan_with(build, &[])).collect();
    let rounds: Vec<Vec<Sample>> = std::iter::repeat_with(round).take(rounds).collect::<Result<_>>()?;
    for (index, build) in builds.iter().enumerate() {
        let seconds = median(rounds.iter().map(|round| round[index].seconds));
        let peak = median(rounds.iter().map(|round| round[index].peak_mib));
        println!("  {}: {seconds:.2} s; {peak:.0} MiB", build.display());
    }
    Ok(())
}

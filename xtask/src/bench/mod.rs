//! `cargo xtask bench [PART…]`: the figures of `docs/project/performance.md`. It needs Linux, curl, gzip and GNU time.

mod builds;
mod clean;
mod controller;
mod growth;
mod link;
mod population;
mod realistic;
mod sample;
mod scan;
mod server;
mod snapshots;

use anyhow::{Result, ensure};

use crate::dist;
use sample::binary;
use server::Server;

const PARTS: [&str; 8] =
    ["clean", "small", "link", "large", "controller", "realistic", "growth", "snapshots"];

pub(crate) fn run(parts: &[String]) -> Result<()> {
    ensure!(parts.iter().all(|part| PARTS.contains(&part.as_str())), "the parts are {}", PARTS.join(", "));
    let wants = |part: &str| parts.is_empty() || parts.iter().any(|wanted| wanted == part);
    dist::build_binary(&binary())?;

    if wants("clean") {
        clean::measure(&Server::start()?)?;
    }
    if PARTS[1..5].iter().any(|part| wants(part)) {
        let mut server = Server::start()?;
        server.grow_to(100)?;
        if wants("small") {
            scan::measure(&server, 40)?;
            builds::compare_scans(&server, 11)?;
            scan::compare_with_peer(&server)?;
        }
        if wants("link") {
            link::measure(&server)?;
        }

        if wants("large") {
            server.grow_to(1000)?;
            scan::measure(&server, 10)?;
            builds::compare_scans(&server, 7)?;
        }
        if wants("controller") {
            server.grow_to(1000)?;
            controller::measure_changes(&server)?;
            controller::measure(&server)?;
        }
    }
    if wants("realistic") {
        realistic::measure(&Server::start()?)?;
    }
    if wants("growth") {
        growth::measure()?;
    }
    if wants("snapshots") { snapshots::measure() } else { Ok(()) }
}

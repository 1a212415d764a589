//! `cargo xtask bench [PART…]`: the figures of `docs/performance.md`. It needs Linux, curl, gzip and GNU time.

mod clean;
mod controller;
mod link;
mod pages;
mod population;
mod scan;
mod server;
mod snapshots;

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::{dist, in_repository};
use server::Server;

const PARTS: [&str; 6] = ["clean", "small", "link", "large", "controller", "snapshots"];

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
            scan::measure(&server, 11)?;
            scan::compare_with_peer(&server)?;
        }
        if wants("link") {
            link::measure(&server)?;
        }
        if wants("large") {
            server.grow_to(1000)?;
            scan::measure(&server, 7)?;
            pages::measure(&server)?;
        }
        if wants("controller") {
            server.grow_to(1000)?;
            controller::measure(&server)?;
        }
    }
    if wants("snapshots") { snapshots::measure() } else { Ok(()) }
}

fn binary() -> std::path::PathBuf {
    in_repository("target/benchmarked")
}

/// One run of a program.
struct Sample {
    seconds: f64,
    peak_mib: f64,
    stdout: Vec<u8>,
}

impl Sample {
    /// `command` has `time` as its program, so that it keeps its environment.
    fn of(time: &mut Command, program: impl AsRef<std::ffi::OsStr>, arguments: &[&str]) -> Result<Self> {
        let began = Instant::now();
        let output = time.args(["-f", "%M"]).arg(program).args(arguments).output()?;
        let (seconds, stderr) = (began.elapsed().as_secs_f64(), String::from_utf8_lossy(&output.stderr));
        ensure!(output.status.success(), "{arguments:?} failed: {stderr}");
        let kib: f64 = stderr.lines().last().context("time printed nothing")?.parse()?;
        Ok(Self { seconds, peak_mib: kib / 1024.0, stdout: output.stdout })
    }

    /// Fails unless it printed a report of exactly `planted` findings, all certain and all planted.
    fn finding(self, planted: u32) -> Result<Self> {
        let report: Value = serde_json::from_slice(&self.stdout)?;
        let findings = report["findings"].as_array().context("no report")?;
        let is_planted =
            |f: &Value| f["confidence"] == "certain" && f["object"]["name"].to_string().contains("planted");
        ensure!(findings.len() == planted as usize, "{} findings, not {planted}", findings.len());
        ensure!(findings.iter().all(is_planted), "a finding is not certain, or was not planted");
        Ok(Self { stdout: Vec::new(), ..self })
    }
}

const TIME: &str = "/usr/bin/time";

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

/// 40 MiB, and 1 KiB an object.
fn allowed_mib(objects: u32) -> f64 {
    40.0 + f64::from(objects) / 1024.0
}

//! Running the binary, and measuring it.

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::repository::in_repository;

pub(super) fn binary() -> std::path::PathBuf {
    in_repository("target/benchmarked")
}

/// One run of a program.
pub(super) struct Sample {
    pub(super) seconds: f64,
    pub(super) peak_mib: f64,
    pub(super) stdout: Vec<u8>,
}

impl Sample {
    /// `command` has `time` as its program, so that it keeps its environment.
    pub(super) fn of(
        time: &mut Command,
        program: impl AsRef<std::ffi::OsStr>,
        arguments: &[&str],
    ) -> Result<Self> {
        let began = Instant::now();
        let output = time.args(["-f", "%M"]).arg(program).args(arguments).output()?;
        let (seconds, stderr) = (began.elapsed().as_secs_f64(), String::from_utf8_lossy(&output.stderr));
        ensure!(output.status.success(), "{arguments:?} failed: {stderr}");
        let kib: f64 = stderr.lines().last().context("time printed nothing")?.parse()?;
        Ok(Self { seconds, peak_mib: kib / 1024.0, stdout: output.stdout })
    }

    /// Fails unless it printed a report of exactly `planted` findings, all certain and all planted.
    pub(super) fn finding(self, planted: u32) -> Result<Self> {
        let report: Value = serde_json::from_slice(&self.stdout)?;
        let findings = report["findings"].as_array().context("no report")?;
        let is_planted =
            |f: &Value| f["confidence"] == "certain" && f["object"]["name"].to_string().contains("planted");
        ensure!(findings.len() == planted as usize, "{} findings, not {planted}", findings.len());
        ensure!(findings.iter().all(is_planted), "a finding is not certain, or was not planted");
        Ok(Self { stdout: Vec::new(), ..self })
    }
}

/// The mean time of some runs, and their highest peak.
pub(super) struct Mean {
    pub(super) seconds: f64,
    pub(super) peak_mib: f64,
}

/// Runs each program `rounds` times. The server's garbage collection can double a run, and comes at a steady beat. In a fixed
/// order it would fall on one program every time, and a median would count it wholly or not at all.
pub(super) fn side_by_side<const N: usize>(
    rounds: u32,
    programs: [&dyn Fn() -> Result<Sample>; N],
) -> Result<[Mean; N]> {
    // The first rounds run while the built-in controllers are still at work.
    for program in programs.iter().chain(&programs) {
        program()?;
    }
    let mut means = programs.map(|_| Mean { seconds: 0.0, peak_mib: 0.0 });
    for _ in 0..rounds {
        let mut turns: Vec<_> = programs.iter().zip(&mut means).collect();
        fastrand::shuffle(&mut turns);
        for (program, mean) in turns {
            let sample = program()?;
            mean.seconds += sample.seconds / f64::from(rounds);
            mean.peak_mib = mean.peak_mib.max(sample.peak_mib);
        }
    }
    Ok(means)
}

pub(super) const TIME: &str = "/usr/bin/time";

pub(super) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

/// 40 MiB, and 1 KiB an object.
pub(super) fn allowed_mib(objects: u32) -> f64 {
    40.0 + f64::from(objects) / 1024.0
}

//! Removing 1,000 objects, beside 1,000 bare deletes.

use std::time::Instant;

use anyhow::{Result, ensure};
use http::Method;

use super::population::orphan;
use super::sample::{binary, median};
use super::server::Server;

pub(super) fn measure(server: &Server) -> Result<()> {
    server.testbed.create_namespace("litter")?;
    let objects: Vec<_> = (0..1000).map(|number| orphan("litter", &format!("planted-{number}"))).collect();
    let round = || {
        server.send_all(&Method::POST, &objects)?;
        let began = Instant::now();
        server.send_all(&Method::DELETE, &objects)?;
        let bare = began.elapsed().as_secs_f64();

        server.send_all(&Method::POST, &objects)?;
        let clean = server.sample(&binary(), &["clean", "--yes", "--min-age", "0s", "--settle", "0s"])?;
        ensure!(String::from_utf8(clean.stdout)?.contains("Removed 1000 of 1000."), "clean left some");
        Ok((bare, clean.seconds))
    };
    let samples: Vec<_> = std::iter::repeat_with(round).take(7).collect::<Result<_>>()?;
    let (bare, clean) = (median(samples.iter().map(|s| s.0)), median(samples.iter().map(|s| s.1)));
    println!("clean of 1000 objects: {clean:.2} s, {:.2}× the {bare:.2} s of bare deletes", clean / bare);
    Ok(())
}

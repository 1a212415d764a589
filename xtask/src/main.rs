//! `cargo xtask`: makes the generated files and the release, and runs what is too slow for every change.

mod bench;
mod demo;
mod dist;
mod docs;
mod node;
mod protobuf;
mod repository;

use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail, ensure};

use repository::in_repository;

const USAGE: &str = "usage: cargo xtask TASK
  bench [PART...]  measure time and memory
  demo             record the cluster of scan --demo
  dist [BASE_URL]  build the archive, the image, their checksums and the krew manifest
  docs             write the generated pages of the manual
  faults [N]       inject every fault at every request, or N for each command
  handovers        hand leadership over 100 times
  image            write the controller's image as an OCI archive
  image-test       run that image on a control plane; needs skopeo and root
  node-test [NAME] run that image, the hook and an operator under a kubelet; needs root
  protobuf DIR     write the table for decoding protobuf, from Kubernetes' staging/src/k8s.io
  release URL DIR  as dist, for the binaries in DIR/OS-ARCH
  static FILE      build the static binary
  worlds [SEEDS]   plan every command in 100,000 generated clusters, or in a range such as 70..71";

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["bench", ..] => bench::run(&arguments[1..]),
        ["demo"] => demo::record(),
        ["dist"] => dist::build(None),
        ["dist", base_url] => dist::build(Some(base_url)),
        ["docs"] => docs::write(),
        ["faults"] => faults("all"),
        ["faults", number] => faults(number),
        ["handovers"] => test("election", "never_have_two_leaders", &[("HANDOVERS", "100")]),
        ["image"] => dist::build_image().map(drop),
        ["image-test"] => {
            test("cli", "mounted_by_itself", &[])?;
            test("cli", "image::", &[("LEFTOVERS_IMAGE", &dist::build_image()?.to_string_lossy())])
        }
        ["node-test", ..] => node::test(&arguments[1..]),
        ["release", base_url, folder] => dist::release(base_url, Path::new(folder)),
        ["protobuf", sources] => protobuf::write(sources.as_ref()),
        ["static", file] => dist::build_binary(Path::new(file)),
        ["worlds"] => worlds("100000"),
        ["worlds", seeds] => worlds(seeds),
        _ => bail!(USAGE),
    }
}

/// On the binary that is released, which is also the faster one.
fn faults(number: &str) -> Result<()> {
    let binary = in_repository("target/under-faults");
    dist::build_binary(&binary)?;
    test("cli", "faults::", &[("FAULTS", number), ("LEFTOVERS_BINARY", &binary.to_string_lossy())])
}

/// Optimised, since a debug build takes over ten times as long.
fn worlds(seeds: &str) -> Result<()> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["test", "--release", "--package", "leftovers-core", "--test", "worlds", "--", "--nocapture"]);
    ensure!(
        cargo.env("WORLDS", seeds).current_dir(in_repository("")).status()?.success(),
        "a plan does harm"
    );
    Ok(())
}

/// Runs tests one by one, at the length that the variables set.
fn test(target: &str, filter: &str, variables: &[(&str, &str)]) -> Result<()> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "test",
        "--test",
        target,
        filter,
        "--",
        "--test-threads=1",
        "--nocapture",
        "--include-ignored",
    ]);
    cargo.envs(variables.iter().copied()).current_dir(in_repository(""));
    ensure!(cargo.status()?.success(), "the tests failed");
    Ok(())
}

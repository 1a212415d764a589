//! The release archive for this machine's platform, with its krew manifest.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use leftovers_testbed::output_of;
use sha2::{Digest, Sha256};

use crate::repository::in_repository;

const NAME: &str = "kubectl-leftovers";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// On Linux it is static, so that it runs on any distribution, and in an empty image.
pub(crate) fn build_binary(destination: &Path) -> Result<()> {
    let host = output_of(Command::new("rustc").args(["--print", "host-tuple"]))?;
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "build",
        "--release",
        "--locked",
        "-p",
        NAME,
        "--target-dir",
        "target",
        "--target",
        host.trim(),
    ]);
    if cfg!(target_os = "linux") {
        cargo.env("RUSTFLAGS", "-C target-feature=+crt-static");
    }
    ensure!(cargo.current_dir(in_repository("")).status()?.success(), "the build failed");
    fs::copy(in_repository(&format!("target/{}/release/{NAME}", host.trim())), destination)?;
    Ok(())
}

/// `base_url` is where the archive will be published.
pub(crate) fn build(base_url: Option<&str>) -> Result<()> {
    let (staging, out) = (tempfile::tempdir()?, in_repository("target/dist"));
    let staged = |name: &str| staging.path().join(name);
    for folder in [&out, &staged("man"), &staged("completions")] {
        fs::create_dir_all(folder)?;
    }
    build_binary(&staged(NAME))?;
    for file in ["LICENSE", "README.md"] {
        fs::copy(in_repository(file), staged(file))?;
    }
    clap_mangen::generate_to(kubectl_leftovers::command(), staged("man"))?;
    let scripts = [
        ("bash", "completions/kubectl-leftovers.bash"),
        ("fish", "completions/kubectl-leftovers.fish"),
        ("zsh", "completions/_kubectl-leftovers"),
        ("kubectl", "kubectl_complete-leftovers"),
    ];
    for (shell, file) in scripts {
        fs::write(staged(file), output_of(Command::new(staged(NAME)).args(["completion", shell]))?)?;
    }
    fs::set_permissions(staged("kubectl_complete-leftovers"), fs::metadata(staged(NAME))?.permissions())?;

    let (os, arch) = platform();
    let archive = format!("{NAME}-{VERSION}-{os}-{arch}.tar.gz");
    let mut entries = fs::read_dir(staging.path())?
        .map(|entry| Ok(entry?.file_name().into()))
        .collect::<Result<Vec<PathBuf>>>()?;
    entries.sort();
    output_of(
        Command::new("tar").arg("-czf").arg(out.join(&archive)).args(entries).current_dir(staging.path()),
    )?;
    let sha256 = hex::encode(Sha256::digest(fs::read(out.join(&archive))?));
    let uri =
        base_url.map_or_else(|| archive.clone(), |base| format!("{}/{archive}", base.trim_end_matches('/')));
    fs::write(out.join("leftovers.yaml"), krew_manifest(&uri, &sha256))?;
    println!("Wrote target/dist/{archive} and target/dist/leftovers.yaml");
    Ok(())
}

/// As Go names them.
fn platform() -> (String, String) {
    let arch = std::env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64");
    (std::env::consts::OS.replace("macos", "darwin"), arch)
}

fn krew_manifest(uri: &str, sha256: &str) -> String {
    let (os, arch) = platform();
    format!(
        "apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: leftovers
spec:
  version: v{VERSION}
  shortDescription: Find and remove what operators leave behind
  description: |
    Finds leader locks, old generated ConfigMaps, APIServices and webhooks with no backend, and
    other leftovers that the garbage collector cannot see. It shows the proof, removes them after
    a backup, and can put them back.
  platforms:
    - selector:
        matchLabels: {{os: {os}, arch: {arch}}}
      uri: {uri}
      sha256: \"{sha256}\"
      bin: {NAME}
"
    )
}

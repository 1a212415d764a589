//! The program that is packed, and how it is built.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use leftovers_testbed::output_of;
use sha2::{Digest, Sha256};

use crate::repository::in_repository;

pub(super) const NAME: &str = "kubectl-leftovers";
pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The program for one platform, which has Go's names.
pub(super) struct Binary {
    pub(super) os: String,
    pub(super) arch: String,
    pub(super) file: PathBuf,
}

impl Binary {
    pub(super) fn name_on(os: &str) -> String {
        format!("{NAME}{}", if os == "windows" { ".exe" } else { "" })
    }

    pub(super) fn of_this_machine() -> Result<Self> {
        let (os, arch) = this_platform();
        Ok(Self { os, arch, file: compile()? })
    }

    /// `folder` has a folder `OS-ARCH` for each.
    pub(super) fn all_in(folder: &Path) -> Result<Vec<Self>> {
        let mut binaries = Vec::new();
        for entry in fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
            let folder = entry?.path();
            let platform = folder.file_name().and_then(|name| name.to_str()?.split_once('-'));
            let (os, arch) =
                platform.with_context(|| format!("{} is not named OS-ARCH", folder.display()))?;
            binaries.push(Self {
                os: os.to_owned(),
                arch: arch.to_owned(),
                file: folder.join(Self::name_on(os)),
            });
        }
        binaries.sort_by(|one, other| one.file.cmp(&other.file));
        Ok(binaries)
    }

    pub(super) fn read(&self) -> Result<Vec<u8>> {
        fs::read(&self.file).with_context(|| format!("cannot read {}", self.file.display()))
    }
}

pub(super) fn this_platform() -> (String, String) {
    let arch = std::env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64");
    (std::env::consts::OS.replace("macos", "darwin"), arch)
}

pub(super) fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// On Linux it is static, so that it runs on any distribution, and in an empty image.
pub(super) fn compile() -> Result<PathBuf> {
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
    Ok(in_repository(&format!("target/{}/release/{}", host.trim(), Binary::name_on(std::env::consts::OS))))
}

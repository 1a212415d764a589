//! What a release publishes: an archive for each platform, an image, checksums and a krew manifest.

mod archive;
mod image;
mod krew;

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use leftovers_testbed::output_of;
use sha2::{Digest, Sha256};

use crate::repository::in_repository;

const NAME: &str = "kubectl-leftovers";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The program for one platform, which has Go's names.
struct Binary {
    os: String,
    arch: String,
    file: PathBuf,
}

impl Binary {
    fn name_on(os: &str) -> String {
        format!("{NAME}{}", if os == "windows" { ".exe" } else { "" })
    }

    fn of_this_machine() -> Result<Self> {
        let (os, arch) = this_platform();
        Ok(Self { os, arch, file: compile()? })
    }

    /// `folder` has a folder `OS-ARCH` for each.
    fn all_in(folder: &Path) -> Result<Vec<Self>> {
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

    fn read(&self) -> Result<Vec<u8>> {
        fs::read(&self.file).with_context(|| format!("cannot read {}", self.file.display()))
    }
}

fn this_platform() -> (String, String) {
    let arch = std::env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64");
    (std::env::consts::OS.replace("macos", "darwin"), arch)
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// On Linux it is static, so that it runs on any distribution, and in an empty image.
fn compile() -> Result<PathBuf> {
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

pub(crate) fn build_binary(destination: &Path) -> Result<()> {
    fs::copy(compile()?, destination)?;
    Ok(())
}

fn write(name: &str, bytes: &[u8]) -> Result<PathBuf> {
    let file = in_repository("target/dist").join(name);
    fs::create_dir_all(in_repository("target/dist"))?;
    fs::write(&file, bytes)?;
    println!("Wrote target/dist/{name}");
    Ok(file)
}

pub(crate) fn build_image() -> Result<PathBuf> {
    write(image::FILE, &image::of(&[Binary::of_this_machine()?])?)
}

/// For this machine's platform. `base_url` is where the archive will be published.
pub(crate) fn build(base_url: Option<&str>) -> Result<()> {
    let here = format!("file://{}", std::path::absolute(in_repository("target/dist"))?.display());
    pack(base_url.unwrap_or(&here), &[Binary::of_this_machine()?])
}

/// For binaries that were each built on their own platform.
pub(crate) fn release(base_url: &str, folder: &Path) -> Result<()> {
    pack(base_url, &Binary::all_in(folder)?)
}

fn pack(base_url: &str, binaries: &[Binary]) -> Result<()> {
    let native = binaries.iter().find(|binary| (binary.os.clone(), binary.arch.clone()) == this_platform());
    let companions = archive::companions(&native.context("none of the binaries is for this machine")?.file)?;
    let (mut files, mut manifest) = (Vec::new(), krew::head());
    for binary in binaries {
        let (name, bytes) = archive::of(binary, &companions)?;
        manifest +=
            &krew::platform(binary, &format!("{}/{name}", base_url.trim_end_matches('/')), &sha256(&bytes));
        files.push((name, bytes));
    }
    if binaries.iter().any(|binary| binary.os == "linux") {
        files.push((image::FILE.to_owned(), image::of(binaries)?));
    }
    files.push(("leftovers.yaml".to_owned(), manifest.into_bytes()));
    let mut checksums = String::new();
    for (name, bytes) in &files {
        write(name, bytes)?;
        writeln!(checksums, "{}  {name}", sha256(bytes))?;
    }
    write("checksums.txt", checksums.as_bytes()).map(drop)
}

//! Control planes that a test is done with. Starting an API server costs more than most tests do.

use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

use crate::process::Server;
use crate::servers::ControlPlane;

/// A static is never dropped, so each has a shell beside it, which ends it once this process has closed its input.
static IDLE: Mutex<Vec<(Server, Arc<ControlPlane>)>> = Mutex::new(Vec::new());

const END_AT_EXIT: &str = r#"read -r _; folder=$1; shift; kill -s KILL "$@"; rm -rf "$folder""#;

pub(crate) fn put(plane: &Arc<ControlPlane>) -> Result<()> {
    plane.stop_controller_manager();
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", END_AT_EXIT, "sh"])
        .arg(plane.folder())
        .args(plane.process_ids().iter().map(u32::to_string));
    let process = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let shell = Server { name: "sh", flags: String::new(), process };
    IDLE.lock().unwrap_or_else(PoisonError::into_inner).push((shell, Arc::clone(plane)));
    Ok(())
}

/// One that is as it was when it started, if there is any.
pub(crate) fn take() -> Option<Arc<ControlPlane>> {
    let (shell, plane) = IDLE.lock().unwrap_or_else(PoisonError::into_inner).pop()?;
    drop(shell);
    plane.reset().is_ok().then_some(plane)
}

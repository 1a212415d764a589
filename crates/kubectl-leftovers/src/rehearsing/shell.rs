//! Running one of the author's commands.

use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use tokio_util::sync::CancellationToken;

const PAUSE: Duration = Duration::from_millis(50);
/// Of a command's output, only this much of the end is kept.
const LONGEST_OUTPUT: u64 = 1 << 20;

pub(super) struct Shell<'s> {
    pub(super) kubeconfig: Option<&'s Path>,
    pub(super) timeout: Duration,
    pub(super) stop: &'s CancellationToken,
}

pub(crate) struct Failure {
    /// It goes on from the command's name, as in `failed`.
    pub(crate) how: String,
    pub(crate) output: String,
}

impl Shell<'_> {
    pub(super) async fn run(&self, script: &str) -> Result<Option<Failure>> {
        // A file, since a process that the command leaves in the background would keep a pipe open.
        let mut log = tempfile::tempfile()?;
        let mut command = Command::new("sh");
        command.args(["-ec", script]).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
        command.envs(self.kubeconfig.map(|path| ("KUBECONFIG", path)));
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let (mut child, began) = (command.spawn()?, Instant::now());
        let how = loop {
            match child.try_wait()? {
                Some(status) if status.success() => return Ok(None),
                Some(status) => break format!("failed ({status})"),
                None if self.stop.is_cancelled() => {
                    end(&mut child)?;
                    bail!("interrupted");
                }
                None if began.elapsed() >= self.timeout => {
                    end(&mut child)?;
                    break format!("did not end within {}s (--timeout)", self.timeout.as_secs());
                }
                None => tokio::time::sleep(PAUSE).await,
            }
        };
        let mut output = Vec::new();
        log.seek(std::io::SeekFrom::Start(log.metadata()?.len().saturating_sub(LONGEST_OUTPUT)))?;
        log.read_to_end(&mut output)?;
        Ok(Some(Failure { how, output: String::from_utf8_lossy(&output).into_owned() }))
    }
}

/// With all that it has started, which is in its process group.
fn end(child: &mut Child) -> Result<()> {
    Command::new("sh")
        .args(["-c", &format!("kill -s KILL -- -{}", child.id())])
        .stderr(Stdio::null())
        .status()?;
    child.kill()?;
    Ok(child.wait().map(drop)?)
}

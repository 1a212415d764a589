//! Ctrl-C and SIGTERM, for commands that must not stop in the middle of a change.

use std::io;

use tokio_util::sync::CancellationToken;

use crate::exit::Exit;

/// Cancelled by the first signal. A second one ends the process at once.
pub(crate) fn token() -> io::Result<CancellationToken> {
    let (stop, first) = (CancellationToken::new(), signal()?);
    let trigger = stop.clone();
    tokio::spawn(async move {
        first.await;
        let second = signal();
        trigger.cancel();
        if let Ok(second) = second {
            second.await;
            std::process::exit(Exit::Incomplete as i32);
        }
    });
    Ok(stop)
}

#[cfg(unix)]
use leftovers_leader::termination as signal;

#[cfg(not(unix))]
fn signal() -> io::Result<impl Future<Output = ()>> {
    let mut ctrl_c = tokio::signal::windows::ctrl_c()?;
    Ok(async move { drop(ctrl_c.recv().await) })
}

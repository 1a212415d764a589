//! Standard output and standard error.

use std::io::{self, Write};

use crate::render::{self, Line, RED, YELLOW};

pub(crate) fn print(lines: impl IntoIterator<Item = Line>) -> io::Result<()> {
    let mut stdout = anstream::stdout().lock();
    lines.into_iter().try_for_each(|line| writeln!(stdout, "{line}"))
}

pub(crate) fn print_document(text: &str) -> io::Result<()> {
    io::stdout().write_all(text.as_bytes())
}

/// For use once the cluster is being changed: a closed pipe must not stop a run halfway.
pub(crate) fn print_regardless(line: Line) {
    let _ = print([line]);
}

pub(crate) fn print_to_stderr(line: &Line) {
    let _ = writeln!(anstream::stderr(), "{line}");
}

pub(crate) fn warn(message: &str) {
    print_to_stderr(&Line::styled(YELLOW, "warning: ").then(message));
}

pub(crate) fn error(error: &anyhow::Error) {
    print_to_stderr(&Line::styled(RED, "error: ").then(&render::error_line(error)));
}

//! What the proxy can do to a request instead of passing it on.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::Duration;

use serde_json::{Value, json};

use crate::request::Request;

#[derive(Clone, Debug)]
pub enum Fault {
    /// The server never sees the request, and the answer is a `Status` with this code.
    Refuse(u16),
    /// The 404 of a path that nothing serves.
    PageNotFound,
    /// The server never sees the request, and nothing answers.
    Hang,
    /// The server acts, and the connection then breaks.
    DropAnswer,
    /// The server acts, and half of its answer arrives, with headers that promise no more.
    TruncateAnswer,
    /// The server's answer, as JSON, is changed on its way.
    EditAnswer(fn(&mut Value)),
    /// The server is asked for this path instead.
    Redirect(String),
}

impl Fault {
    pub(crate) fn inflict(self, request: &Request, mut client: &TcpStream, upstream: &str) -> io::Result<()> {
        let own = |code, sort| format!("HTTP/1.1 {code} Fault\r\nContent-Type: {sort}");
        let (head, body) = match self {
            Self::Hang => return Ok(()),
            Self::Refuse(code) => {
                let status =
                    json!({"kind": "Status", "status": "Failure", "code": code, "message": "injected fault"});
                (own(code, "application/json"), status.to_string().into_bytes())
            }
            Self::PageNotFound => (own(404, "text/plain"), b"404 page not found\n".to_vec()),
            Self::DropAnswer => {
                ask(request, &request.path, upstream)?;
                return client.shutdown(Shutdown::Both);
            }
            Self::TruncateAnswer => {
                let (head, mut body) = ask(request, &request.path, upstream)?;
                body.truncate(body.len() / 2);
                (head, body)
            }
            Self::EditAnswer(edit) => {
                let (head, body) = ask(request, &request.path, upstream)?;
                let mut answer = serde_json::from_slice(&body)?;
                edit(&mut answer);
                (head, answer.to_string().into_bytes())
            }
            Self::Redirect(path) => ask(request, &path, upstream)?,
        };
        client.write_all(
            &[format!("{head}\r\nContent-Length: {}\r\n\r\n", body.len()).as_bytes(), &body].concat(),
        )
    }
}

/// The head, less its length, and the whole body. HTTP/1.0 has no chunks to undo.
fn ask(request: &Request, path: &str, upstream: &str) -> io::Result<(String, Vec<u8>)> {
    let without = |head: &str, header: &str| {
        let kept = head.lines().filter(|line| !line.is_empty() && !line.to_lowercase().starts_with(header));
        kept.collect::<Vec<_>>().join("\r\n")
    };
    let head = without(&request.head, "accept-encoding:")
        .replacen(&request.path, path, 1)
        .replacen("HTTP/1.1", "HTTP/1.0", 1);
    let mut server = TcpStream::connect(upstream)?;
    server.set_read_timeout(Some(Duration::from_mins(1)))?;
    server.write_all(&[head.as_bytes(), b"\r\n\r\n", &request.body].concat())?;
    let mut answer = Vec::new();
    server.read_to_end(&mut answer)?;
    let end = answer.windows(4).position(|four| four == b"\r\n\r\n").ok_or(io::ErrorKind::UnexpectedEof)?;
    let head = without(&String::from_utf8_lossy(&answer[..end]), "content-length:");
    Ok((head.replacen("HTTP/1.0", "HTTP/1.1", 1), answer.split_off(end + 4)))
}

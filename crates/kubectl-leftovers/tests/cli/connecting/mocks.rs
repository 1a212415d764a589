//! A proxy and an OIDC issuer on loopback. Their threads end with the process.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

/// It notes a line for each connection.
pub(super) struct Mock {
    pub(super) address: String,
    seen: Arc<Mutex<Vec<String>>>,
}

type Note<'a> = &'a dyn Fn(String);

impl Mock {
    fn start(serve: impl Fn(TcpStream, &str, Note) -> io::Result<()> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, seen) = (listener.local_addr().unwrap().to_string(), Arc::new(Mutex::new(Vec::new())));
        let shared = Arc::new((serve, address.clone(), seen.clone()));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let own = shared.clone();
                thread::spawn(move || own.0(stream, &own.1, &|line| own.2.lock().unwrap().push(line)));
            }
        });
        Self { address, seen }
    }

    /// What it has seen since the last call.
    pub(super) fn take_seen(&self) -> Vec<String> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }

    /// It speaks SOCKS5, for `user` with the password `p@ss`, and HTTP. Whatever is asked for, it leads to `server`.
    pub(super) fn proxy(server: String) -> Self {
        Self::start(move |mut client, _, note| {
            let mut first = [0];
            client.peek(&mut first)?;
            if first == [5] {
                if !socks_handshake(&mut client)? {
                    return Ok(());
                }
                note("socks".to_owned());
            } else {
                note(read_request(&client)?);
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            }
            let mut upstream = TcpStream::connect(&server)?;
            let (mut from, mut to) = (client.try_clone()?, upstream.try_clone()?);
            thread::spawn(move || io::copy(&mut from, &mut to).and_then(|_| to.shutdown(Shutdown::Write)));
            io::copy(&mut upstream, &mut client).map(drop)
        })
    }

    /// It takes the refresh token `first` once, and gives `second` for it.
    pub(super) fn issuer(id_token: String) -> Self {
        let is_spent = Mutex::new(false);
        Self::start(move |mut client, address, note| {
            let request = read_request(&client)?;
            let (status, body) = if request.starts_with("GET") {
                (200, format!(r#"{{"token_endpoint": "http://{address}/token"}}"#))
            } else if request.contains("refresh_token=first")
                && !std::mem::replace(&mut *is_spent.lock().unwrap(), true)
            {
                (
                    200,
                    format!(
                        r#"{{"id_token": "{id_token}", "access_token": "x", "refresh_token": "second"}}"#
                    ),
                )
            } else {
                (400, r#"{"error": "invalid_grant"}"#.to_owned())
            };
            note(request);
            let headers = format!(
                "Content-Type: application/json\r\nContent-Length: {}\r\nConnection: close",
                body.len()
            );
            write!(client, "HTTP/1.1 {status} -\r\n{headers}\r\n\r\n{body}")
        })
    }
}

fn read_request(client: &TcpStream) -> io::Result<String> {
    let (mut reader, mut request) = (BufReader::new(client), String::new());
    while !request.ends_with("\r\n\r\n") && reader.read_line(&mut request)? > 0 {}
    let length =
        request.to_lowercase().lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    reader.take(length.unwrap_or(0)).read_to_string(&mut request)?;
    Ok(request)
}

fn socks_handshake(client: &mut TcpStream) -> io::Result<bool> {
    let mut reader = client.try_clone()?;
    let mut take = |length: u8| {
        let mut bytes = vec![0; length.into()];
        reader.read_exact(&mut bytes).map(|()| bytes)
    };
    let methods = take(2)?[1];
    take(methods)?;
    client.write_all(&[5, 2])?;
    let name = take(2)?[1];
    let (name, password) = (take(name)?, take(1)?[0]);
    let is_known = (&name[..], &take(password)?[..]) == (b"user", b"p@ss");
    client.write_all(&[1, u8::from(!is_known)])?;
    let host = if take(4)?[3] == 3 { take(1)?[0] } else { 4 };
    take(host + 2)?;
    client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    Ok(is_known)
}

//! A proxy that holds each request while a test acts, so that a race or a fault happens at an exact moment.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::Path;
use std::process::Stdio;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use anyhow::{Context, Result, anyhow};
use serde_json::json;

use crate::Testbed;
use crate::fault::Fault;
use crate::servers::Server;

/// A request on its way to the real API server.
#[derive(Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    /// The request line and headers.
    pub head: String,
    pub body: Vec<u8>,
}

impl Testbed {
    /// Calls `run` with a kubeconfig whose requests each pass through `decide`, one at a time, and then go on
    /// with the credentials of `upstream`.
    pub fn intercept<T>(
        &self,
        upstream: &Path,
        decide: impl FnMut(&Request) -> Option<Fault> + Send,
        run: impl FnOnce(&Path) -> T,
    ) -> Result<T> {
        let (_kubectl, upstream) = self.start_kubectl_proxy(upstream)?;
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let address = listener.local_addr()?;
        let kubeconfig = self.folder().join("proxy.kubeconfig");
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "proxy",
            "clusters": [{"name": "proxy", "cluster": {"server": format!("http://{address}")}}],
            "users": [{"name": "proxy", "user": {}}],
            "contexts": [{"name": "proxy", "context": {"cluster": "proxy", "user": "proxy"}}],
        });
        std::fs::write(&kubeconfig, config.to_string())?;

        let (decide, finished) = (Mutex::new(decide), AtomicBool::new(false));
        thread::scope(|scope| {
            scope.spawn(|| {
                for client in listener.incoming().flatten().take_while(|_| !finished.load(Ordering::SeqCst)) {
                    let (upstream, decide) = (&upstream, &decide);
                    scope.spawn(move || {
                        let _ = relay(&client, upstream, decide);
                        client.shutdown(Shutdown::Both)
                    });
                }
            });
            // A failed assertion must stop the listener too, or the test would hang.
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| run(&kubeconfig)));
            finished.store(true, Ordering::SeqCst);
            TcpStream::connect(address)?;
            result.map_err(|_| anyhow!("the intercepted run panicked"))
        })
    }

    /// kubectl adds TLS and credentials, so that the relay sees plain HTTP/1.1.
    fn start_kubectl_proxy(&self, kubeconfig: &Path) -> Result<(Server, String)> {
        let mut kubectl = self.tool("kubectl");
        kubectl.env("KUBECONFIG", kubeconfig).args(["proxy", "--address=127.0.0.1", "--port=0"]);
        let process = kubectl.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut server = Server { name: "kubectl", flags: String::new(), process };
        let mut greeting = String::new();
        BufReader::new(server.process.stdout.as_mut().context("no stdout")?).read_line(&mut greeting)?;
        let address = greeting.split_whitespace().last().context("kubectl proxy did not start")?.to_owned();
        Ok((server, address))
    }
}

fn relay(
    client: &TcpStream,
    upstream: &str,
    decide: &Mutex<impl FnMut(&Request) -> Option<Fault>>,
) -> io::Result<()> {
    let server = TcpStream::connect(upstream)?;
    server.set_nodelay(true)?;
    client.set_nodelay(true)?;
    let (mut from_server, mut to_client) = (server.try_clone()?, client.try_clone()?);
    thread::spawn(move || {
        let _ = io::copy(&mut from_server, &mut to_client);
        to_client.shutdown(Shutdown::Both)
    });
    let mut reader = BufReader::new(client);
    while let Some(request) = read_request(&mut reader)? {
        let fault = decide.lock().map_err(|_| io::Error::other("an earlier hook panicked"))?(&request);
        match fault {
            Some(fault) => fault.inflict(&request, client, upstream)?,
            None => (&server).write_all(&[request.head.as_bytes(), &request.body].concat())?,
        }
    }
    server.shutdown(Shutdown::Both)
}

fn read_request(reader: &mut BufReader<&TcpStream>) -> io::Result<Option<Request>> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if reader.read_line(&mut head)? == 0 {
            return Ok(None);
        }
    }
    let length =
        head.lines().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let mut words = head.split(' ').map(str::to_owned);
    let (method, path) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    Ok(Some(Request { method, path, head, body }))
}

//! A proxy that holds each request while a test acts, so that a race or a fault happens at an exact moment.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use anyhow::{Context, Result, anyhow};
use serde_json::{Value, json};

use crate::fault::Fault;
use crate::process::Server;
use crate::request::Request;
use crate::testbed::Testbed;

/// Keeps its address from one run to the next, as a cluster does.
pub struct Proxy {
    _kubectl: Server,
    /// Where kubectl listens. It adds TLS and credentials, so that the relay sees plain HTTP/1.1.
    upstream: String,
    listener: TcpListener,
    kubeconfig: PathBuf,
    agent: ureq::Agent,
}

impl Testbed {
    /// A proxy whose requests go on with the credentials in `kubeconfig`.
    pub fn proxy(&self, kubeconfig: &Path) -> Result<Proxy> {
        let mut kubectl = self.tool("kubectl");
        kubectl.env("KUBECONFIG", kubeconfig).args(["proxy", "--address=127.0.0.1", "--port=0"]);
        let process = kubectl.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut server = Server { name: "kubectl", flags: String::new(), process };
        let mut greeting = String::new();
        BufReader::new(server.process.stdout.as_mut().context("no stdout")?).read_line(&mut greeting)?;
        let upstream = greeting.split_whitespace().last().context("kubectl proxy did not start")?.to_owned();

        let listener = TcpListener::bind("127.0.0.1:0")?;
        let kubeconfig = self.folder().join("proxy.kubeconfig");
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "proxy",
            "clusters": [{"name": "proxy", "cluster": {"server": format!("http://{}", listener.local_addr()?)}}],
            "users": [{"name": "proxy", "user": {}}],
            "contexts": [{"name": "proxy", "context": {"cluster": "proxy", "user": "proxy"}}],
        });
        std::fs::write(&kubeconfig, config.to_string())?;
        let agent = ureq::Agent::config_builder().proxy(None).build().into();
        Ok(Proxy { _kubectl: server, upstream, listener, kubeconfig, agent })
    }
}

impl Proxy {
    /// Calls `run` with a kubeconfig whose requests each pass through `decide`, one at a time.
    pub fn intercept<T>(
        &self,
        decide: impl FnMut(&Request) -> Option<Fault> + Send,
        run: impl FnOnce(&Path) -> T,
    ) -> Result<T> {
        let (listener, upstream) = (&self.listener, &self.upstream);
        let (decide, finished) = (Mutex::new(decide), AtomicBool::new(false));
        let result = thread::scope(|scope| {
            scope.spawn(|| {
                for client in listener.incoming().flatten().take_while(|_| !finished.load(Ordering::SeqCst)) {
                    let decide = &decide;
                    scope.spawn(move || {
                        let _ = relay(&client, upstream, decide);
                        client.shutdown(Shutdown::Both)
                    });
                }
            });
            // A failed assertion must stop the listener too, or the test would hang.
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| run(&self.kubeconfig)));
            finished.store(true, Ordering::SeqCst);
            TcpStream::connect(listener.local_addr()?)?;
            result.map_err(|_| anyhow!("the intercepted run panicked"))
        });
        // What a killed process left waiting must not arrive during the next run.
        listener.set_nonblocking(true)?;
        listener.incoming().map_while(Result::ok).for_each(drop);
        listener.set_nonblocking(false)?;
        result
    }

    /// The object at an API path, in a small part of the time that kubectl takes to start.
    pub fn get(&self, path: &str) -> Result<Option<Value>> {
        match self.agent.get(format!("http://{}{path}", self.upstream)).call() {
            Err(ureq::Error::StatusCode(404)) => Ok(None),
            answer => Ok(Some(serde_json::from_reader(answer?.into_body().into_reader())?)),
        }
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

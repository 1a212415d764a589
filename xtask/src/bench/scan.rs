//! A scan beside the floor: curl draining every list, unpaged, four at a time, in protobuf, parsing nothing.

use anyhow::Result;
use leftovers_core::model::Json;

use super::sample::{Sample, TIME, allowed_mib, median, side_by_side};
use super::server::Server;

/// The path of `k8s-investigate`, to compare with.
const PEER: &str = "BENCH_PEER";

const WHOLE: &str = "application/vnd.kubernetes.protobuf,application/json";
const METADATA: &str = "application/vnd.kubernetes.protobuf;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

/// The arguments of curl.
pub(super) struct Floor(Vec<String>);

impl Floor {
    pub(super) fn of(server: &Server) -> Result<Self> {
        Self::new(server, lists(server, |plural| plural == "secrets")?)
    }

    /// The least that any reading of every kind costs.
    pub(super) fn of_metadata(server: &Server) -> Result<Self> {
        Self::new(server, lists(server, |_| true)?)
    }

    /// With the Secrets that a scan must search. They come the cheapest way: in one list, from the server's cache.
    fn with_secrets(server: &Server) -> Result<Self> {
        let mut requests = lists(server, |plural| plural == "secrets")?;
        let path = "api/v1/secrets?fieldSelector=type%3DOpaque&resourceVersion=0".to_owned();
        requests.insert(0, Request { path, accept: WHOLE });
        Self::new(server, requests)
    }

    fn new(server: &Server, requests: Vec<Request>) -> Result<Self> {
        let config = server.kubeconfig()?;
        let (cluster, token) =
            (&config["clusters"][0]["cluster"], config["users"][0]["user"]["token"].text());
        let mut arguments = vec!["--parallel".to_owned(), "--parallel-max".to_owned(), "4".to_owned()];
        for Request { path, accept } in requests {
            let request = [
                "-sSf",
                "-o",
                "/dev/null",
                "--cacert",
                cluster["certificate-authority"].text(),
                "-H",
                &format!("Authorization: Bearer {token}"),
                "-H",
                &format!("Accept: {accept}"),
                &format!("{}/{path}", cluster["server"].text()),
                "--next",
            ];
            arguments.extend(request.map(str::to_owned));
        }
        arguments.pop();
        Ok(Self(arguments))
    }

    pub(super) fn drain(&self, server: &Server) -> Result<Sample> {
        let arguments: Vec<_> = self.0.iter().map(String::as_str).collect();
        Sample::of(&mut server.testbed.command(TIME), "/usr/bin/curl", &arguments)
    }
}

pub(super) fn measure(server: &Server, rounds: u32) -> Result<()> {
    let (floor, fuller) = (Floor::of(server)?, Floor::with_secrets(server)?);
    let [floor, fuller, scan, plain] = side_by_side(
        rounds,
        [&|| floor.drain(server), &|| fuller.drain(server), &|| server.scan(&[]), &|| {
            server.scan_without_secrets()
        }],
    )?;

    let before = server.testbed.requests()?.len();
    server.scan(&["--kubeconfig", &server.testbed.kubeconfig().to_string_lossy()])?;
    let (requests, objects) = (server.testbed.requests()?.len() - before, server.objects()?);
    println!(
        "scan of {objects} objects: {:.2} s, {:.2}× the floor of {:.2} s; {requests} requests; {:.0} MiB of {:.0} allowed",
        scan.seconds,
        scan.seconds / floor.seconds,
        floor.seconds,
        scan.peak_mib,
        allowed_mib(objects)
    );
    println!(
        "  with no search of Secrets: {:.2} s, {:.2}× the floor",
        plain.seconds,
        plain.seconds / floor.seconds
    );
    println!(
        "  curl with those Secrets: {:.2} s, {:.2}× the floor",
        fuller.seconds,
        fuller.seconds / floor.seconds
    );
    Ok(())
}

pub(super) fn compare_with_peer(server: &Server) -> Result<()> {
    let Some(peer) = std::env::var_os(PEER) else {
        println!("peer: not run; set {PEER} to the path of k8s-investigate");
        return Ok(());
    };
    let round = || {
        let mut time = server.testbed.command(TIME);
        let theirs =
            Sample::of(time.env("KUBECONFIG", server.testbed.admin_kubeconfig()), &peer, &["scan", "all"])?;
        Ok((theirs.seconds, server.scan(&[])?.seconds))
    };
    let samples: Vec<_> = std::iter::repeat_with(round).take(3).collect::<Result<_>>()?;
    let (theirs, ours) = (median(samples.iter().map(|s| s.0)), median(samples.iter().map(|s| s.1)));
    println!("peer: {theirs:.1} s, {:.0}× our {ours:.2} s", theirs / ours);
    Ok(())
}

/// What to download, and what to accept.
struct Request {
    path: String,
    accept: &'static str,
}

/// A list of each kind.
fn lists(server: &Server, is_metadata: fn(&str) -> bool) -> Result<Vec<Request>> {
    let list = |row: &str| {
        let [plural, .., version, _, _] = row.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        let accept = match plural {
            "events" | "componentstatuses" => return None,
            _ if is_metadata(plural) => METADATA,
            _ => WHOLE,
        };
        Some(Request {
            path: format!("{}/{version}/{plural}", if version == "v1" { "api" } else { "apis" }),
            accept,
        })
    };
    Ok(server.testbed.kubectl("api-resources --verbs=list --no-headers")?.lines().filter_map(list).collect())
}

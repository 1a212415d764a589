//! A scan beside the floor: curl draining every list, unpaged, four at a time, in protobuf, parsing nothing.

use anyhow::Result;
use leftovers_core::model::Json;

use super::sample::{Sample, TIME, allowed_mib, median, side_by_side};
use super::server::Server;

/// The path of `k8s-investigate`, to compare with.
const PEER: &str = "BENCH_PEER";

/// The arguments of curl.
pub(super) struct Floor(Vec<String>);

impl Floor {
    pub(super) fn of(server: &Server) -> Result<Self> {
        floor_arguments(server, |plural| plural == "secrets").map(Self)
    }

    /// The least that any reading of every kind costs.
    pub(super) fn of_metadata(server: &Server) -> Result<Self> {
        floor_arguments(server, |_| true).map(Self)
    }

    pub(super) fn drain(&self, server: &Server) -> Result<Sample> {
        let arguments: Vec<_> = self.0.iter().map(String::as_str).collect();
        Sample::of(&mut server.testbed.command(TIME), "/usr/bin/curl", &arguments)
    }
}

pub(super) fn measure(server: &Server, rounds: u32) -> Result<()> {
    let floor = Floor::of(server)?;
    let [floor, scan, plain] = side_by_side(
        rounds,
        [&|| floor.drain(server), &|| server.scan(&[]), &|| server.scan_without_secrets()],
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

fn floor_arguments(server: &Server, is_metadata: fn(&str) -> bool) -> Result<Vec<String>> {
    let config = server.kubeconfig()?;
    let (cluster, token) = (&config["clusters"][0]["cluster"], config["users"][0]["user"]["token"].text());
    let mut arguments = vec!["--parallel".to_owned(), "--parallel-max".to_owned(), "4".to_owned()];
    for row in server.testbed.kubectl("api-resources --verbs=list --no-headers")?.lines() {
        let [plural, .., version, _, _] = row.split_whitespace().collect::<Vec<_>>()[..] else { continue };
        let accept = match plural {
            "events" | "componentstatuses" => continue,
            _ if is_metadata(plural) => ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1",
            _ => ",application/json",
        };
        let request = [
            "-sSf",
            "-o",
            "/dev/null",
            "--cacert",
            cluster["certificate-authority"].text(),
            "-H",
            &format!("Authorization: Bearer {token}"),
            "-H",
            &format!("Accept: application/vnd.kubernetes.protobuf{accept}"),
            &format!(
                "{}/{}/{version}/{plural}",
                cluster["server"].text(),
                if version == "v1" { "api" } else { "apis" }
            ),
            "--next",
        ];
        arguments.extend(request.map(str::to_owned));
    }
    arguments.pop();
    Ok(arguments)
}

//! A full disk, Ctrl-C, two runs at once, and a caller with few rights.

use std::path::PathBuf;
use std::{fs, thread};

use leftovers_testbed::{Request, output_of, wait_until};
use serde_json::json;

use crate::support::manifests::{api_service, config_map, deployment, lease, object, orphaned, service};
use crate::support::{BINARY, CLEAN, Cluster, Run, signal};

const NAMES: [&str; 3] = ["apiservice/v1.hats.metrics.k8s.io", "cm/first", "cm/second"];

/// A cluster in which [`NAMES`] are certain.
fn with_leftovers() -> Cluster {
    let cluster = Cluster::start();
    let api = api_service("hats.metrics.k8s.io", "gone", "hats");
    cluster.apply(&[&api, &orphaned(config_map("first")), &orphaned(config_map("second"))]);
    cluster
}

fn backup_files(cluster: &Cluster) -> Vec<PathBuf> {
    let folder = cluster.0.folder().join(".local/state/leftovers/backups");
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_full_disk_changes_nothing() {
    let cluster = with_leftovers();
    // A limit on the size of files fails the write halfway, as a full disk does.
    let limited = format!("trap '' XFSZ; ulimit -f 1; exec \"$0\" {CLEAN}");
    Run::of(cluster.0.command("/bin/sh").args(["-c", &limited, BINARY]))
        .exits(2)
        .warns("nothing was changed");
    assert_eq!((cluster.writes().len(), backup_files(&cluster).len()), (0, 0));
}

/// Runs `command`, and presses Ctrl-C while a request that `is_the_moment` accepts is under way.
fn interrupt(cluster: &Cluster, command: &str, is_the_moment: fn(&Request) -> bool) -> Run {
    let stderr = cluster.0.folder().join("stderr");
    let press = |request: &Request, process| {
        if is_the_moment(request) {
            signal(process, "INT");
            wait_until("the signal is taken", || Ok(fs::read_to_string(&stderr)?.contains("Stopping")))
                .unwrap();
        }
        None
    };
    let mut binary = cluster.0.command(BINARY);
    binary.args(command.split(' ')).stderr(fs::File::create(&stderr).unwrap());
    Run::intercepted(&mut binary, &cluster.0.proxy(&cluster.0.kubeconfig()).unwrap(), press)
}

#[test]
fn ctrl_c_ends_a_run_in_a_state_that_can_be_undone() {
    let cluster = with_leftovers();
    let before = cluster.contents(&NAMES);
    interrupt(&cluster, CLEAN, |request| request.method == "DELETE")
        .exits(3)
        .says("removed APIService")
        .says("Removed 1 of 3. To undo: kubectl leftovers restore");

    cluster.run("restore latest --yes").exits(0);
    assert_eq!(cluster.contents(&NAMES), before);
}

#[test]
fn ctrl_c_ends_a_restore_that_a_second_one_finishes() {
    let cluster = with_leftovers();
    let before = cluster.contents(&NAMES);
    cluster.run(CLEAN).exits(0);
    let creates_an_object =
        |request: &Request| request.method == "POST" && !request.path.contains("selfsubject");
    interrupt(&cluster, "restore latest --yes", creates_an_object)
        .exits(3)
        .says("Restored 1 of 3")
        .says("restore again to go on");
    assert_eq!(NAMES.iter().filter(|name| cluster.has(name)).count(), 1);

    cluster.run("restore latest --yes").exits(0);
    assert_eq!(cluster.contents(&NAMES), before);
}

#[test]
fn a_backup_restores_only_as_it_was_written_line_ends_aside() {
    let cluster = with_leftovers();
    let before = cluster.contents(&NAMES);
    cluster.run(CLEAN).exits(0);
    let file = &backup_files(&cluster)[0];
    let text = fs::read_to_string(file).unwrap();
    fs::write(file, text.replace("debug", "info")).unwrap();
    cluster.run("restore latest --yes").fails_with(&["was edited", "--force"]);
    fs::write(file, &text[..text.len() / 2]).unwrap();
    cluster.run("restore latest --yes").fails_with(&["not a whole backup"]);
    fs::write(file, format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    cluster.run("restore latest --yes").exits(0);
    assert_eq!(cluster.contents(&NAMES), before);
}

#[test]
fn two_runs_at_once_lose_nothing() {
    let cluster = with_leftovers();
    let before = cluster.contents(&NAMES);
    thread::scope(|threads| {
        for _ in 0..2 {
            threads.spawn(|| assert!([0, 3].contains(&cluster.run(CLEAN).code)));
        }
    });
    assert!(!NAMES.iter().any(|name| cluster.has(name)));
    for file in backup_files(&cluster) {
        cluster.run(&format!("restore {} --yes", file.file_stem().unwrap().display())).exits(0);
    }
    assert_eq!(cluster.contents(&NAMES), before);
}

#[test]
fn rights_in_one_namespace_give_a_scan_of_it() {
    let cluster = Cluster::start();
    let mut foreign = config_map("foreign");
    foreign["metadata"]["annotations"]["leftovers/owner"] = "Deployment.apps/elsewhere/operator".into();
    let locks = [lease("abandoned", "gone-5c9d8879fd-7xk2p"), lease("held", "holder")];
    let holder =
        object("v1", "Pod", "holder", json!({"spec": deployment("any", &[])["spec"]["template"]["spec"]}));
    cluster.apply(&[&orphaned(config_map("left")), &foreign, &locks[0], &locks[1], &holder]);
    cluster.kubectl("create rolebinding tenant -n apps --clusterrole=admin --user=tenant");

    let scan = || cluster.scan("-n apps --as tenant");
    wait_until("the lock runs out", || Ok(scan().verdicts().len() > 1)).unwrap();
    let run = scan().exits(3).warns("read only in the namespace apps").warns("forbidden");
    assert_eq!(run.verdicts(), ["configmap/left likely", "lease/abandoned likely"]);
    assert_eq!(run.stderr.lines().count(), 1, "{}", run.stderr);
    cluster.run("explain cm/left -n apps --as tenant").exits(0).says("were not read");
    cluster.run(&format!("{CLEAN} -n apps --as tenant")).exits(0).says("Nothing to remove");
    cluster.run(&format!("{CLEAN} -n apps --as tenant cm/left")).exits(0).says("Removed 1 of 1");
}

#[test]
fn an_expired_token_gets_advice() {
    let cluster = Cluster::start();
    cluster.kubectl("create serviceaccount leaver -n apps");
    let kubeconfig = cluster.0.kubeconfig_of("apps", "leaver").unwrap();
    cluster.kubectl("delete serviceaccount leaver -n apps");
    cluster
        .run(&format!("scan --kubeconfig {}", kubeconfig.display()))
        .fails_with(&["Unauthorized", "log in again"]);
}

#[test]
fn what_cluster_info_dump_writes_reads_the_same_in_every_form() {
    let cluster = Cluster::start();
    cluster.apply(&[&orphaned(service("left")), &deployment("web", &[])]);
    cluster.wait("deployment/web -n apps --for=jsonpath={.status.replicas}=1");
    for format in ["json", "yaml"] {
        let dump = |flags: &[&str]| {
            output_of(
                cluster.0.tool("kubectl").args(["cluster-info", "dump", "-A", "-o", format]).args(flags),
            )
            .unwrap()
        };
        let printed = dump(&[]);
        assert!(printed.contains("==== START logs"));
        fs::write(cluster.0.folder().join("printed"), printed).unwrap();
        dump(&["--output-directory", format]);
        for path in ["printed", format] {
            assert_eq!(cluster.scan(&format!("-f {path}")).exits(3).verdicts(), ["service/left likely"]);
        }
    }
}

//! The controller's memory, its cost while Leases renew and while objects change, and how soon it sees a new finding.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use http::Method;
use jiff::Timestamp;
use leftovers_core::model::Json;
use serde_json::{Value, json};

use super::builds;
use super::population::{object, orphan};
use super::sample::allowed_mib;
use super::server::Server;

/// How long the processor time of a busy controller is measured. That is several of its pauses.
const BUSY_SECONDS: u32 = 90;
const LEASES: u32 = 200;
/// client-go's default. A kubelet renews every 10 seconds.
const RENEWAL_PERIOD: Duration = Duration::from_secs(2);

pub(super) fn measure(server: &Server) -> Result<()> {
    renew(server, &Method::POST, 1)?;
    builds::all().iter().try_for_each(|build| {
        // A Lease that has run out would be a finding.
        renew(server, &Method::PATCH, 1)?;
        with_controller(server, build, "--mode=clean", observe)
    })
}

pub(super) fn measure_changes(server: &Server) -> Result<()> {
    builds::all()
        .iter()
        .try_for_each(|build| with_controller(server, build, "--mode=report", observe_changes))
}

fn with_controller(
    server: &Server,
    build: &Path,
    mode: &str,
    observe: fn(&Server, &mut Child) -> Result<()>,
) -> Result<()> {
    println!("{}:", build.display());
    let mut command = server.testbed.command(build);
    command.args([
        "controller",
        "--min-age=0s",
        "--grace=0s",
        "--namespace=default",
        "--listen=127.0.0.1:0",
        mode,
    ]);
    let mut process =
        command.env("KUBECONFIG", server.testbed.admin_kubeconfig()).stderr(Stdio::piped()).spawn()?;
    let measured = observe(server, &mut process);
    process.kill()?;
    process.wait()?;
    measured
}

fn observe(server: &Server, process: &mut Child) -> Result<()> {
    let mut log = BufReader::new(process.stderr.take().context("no log")?).lines().map_while(Result::ok);
    let mut await_log =
        |texts: &[&str]| log.find(|line| texts.iter().all(|text| line.contains(text))).context("it stopped");
    let began = Instant::now();
    let listening: Value = serde_json::from_str(&await_log(&["listening"])?)?;
    await_log(&["became the leader"])?;
    let start_up = began.elapsed().as_secs_f64();

    renew(server, &Method::PATCH, 4)?;
    let (began, used_before) = (Instant::now(), cpu_seconds(process)?);
    renew(server, &Method::PATCH, 20)?;
    let idle = 100.0 * (cpu_seconds(process)? - used_before) / began.elapsed().as_secs_f64();
    let watching = peak_mib(process)?;

    let (mut delay, stop) = (0_f64, AtomicBool::new(false));
    // An object that an earlier build removed would count as having come back.
    let mut plant = |number| {
        let (name, began) = (format!("planted-{}-{number}", process.id()), Instant::now());
        server.send_all(&Method::POST, &[orphan("default", &name)])?;
        await_log(&["found", &name])?;
        delay = delay.max(began.elapsed().as_secs_f64());
        await_log(&["removed", &name]).map(drop)
    };
    let probe = std::thread::scope(|scope| {
        let probing = scope.spawn(|| slowest_probe(listening["address"].text(), &stop));
        let planted = (0..2).try_for_each(&mut plant);
        stop.store(true, Ordering::Relaxed);
        planted.and(probing.join().ok().context("the probes stopped")?)
    })?;
    let objects = server.objects()?;
    println!(
        "controller at {objects} objects: leads after {start_up:.0} s; {idle:.2}% of a core with {LEASES} Leases \
         renewing; a new finding after {delay:.2} s; /healthz within {probe:.3} s; {watching:.0} MiB watching and {:.0} MiB removing, of {:.0} allowed",
        peak_mib(process)?,
        allowed_mib(objects)
    );
    Ok(())
}

/// In seconds, of twenty a second until `stop`.
fn slowest_probe(address: &str, stop: &AtomicBool) -> Result<f64> {
    let mut slowest = 0_f64;
    while !stop.load(Ordering::Relaxed) {
        let (began, mut connection) = (Instant::now(), TcpStream::connect(address)?);
        connection.write_all(b"GET /healthz HTTP/1.0\r\n\r\n")?;
        ensure!(std::io::read_to_string(connection)?.ends_with("ok\n"), "a probe failed");
        slowest = slowest.max(began.elapsed().as_secs_f64());
        std::thread::sleep(Duration::from_millis(50));
    }
    Ok(slowest)
}

fn observe_changes(server: &Server, process: &mut Child) -> Result<()> {
    let mut log = BufReader::new(process.stderr.take().context("no log")?).lines().map_while(Result::ok);
    log.find(|line| line.contains("finished the first sweep")).context("it stopped")?;
    let (process, stop) = (&*process, AtomicBool::new(false));
    let mut longest_delay = |word: &str, planted: [Value; 2]| {
        let mut longest = 0_f64;
        for object in &planted {
            let began = Instant::now();
            server.send_all(&Method::POST, std::slice::from_ref(object))?;
            let name = object["metadata"]["name"].text();
            log.find(|line| line.contains(word) && line.contains(name)).context("it stopped")?;
            longest = longest.max(began.elapsed().as_secs_f64());
        }
        server.send_all(&Method::DELETE, &planted).map(|()| longest)
    };
    let mut sample = || {
        let (began, used_before) = (Instant::now(), cpu_seconds(process)?);
        // The second of each is planted just after a judgement, and so waits longest.
        let finding = longest_delay("found", ["planted-1", "planted-2"].map(|name| orphan("default", name)))?;
        std::thread::sleep(Duration::from_secs(BUSY_SECONDS.into()).saturating_sub(began.elapsed()));
        let busy = 100.0 * (cpu_seconds(process)? - used_before) / began.elapsed().as_secs_f64();
        let outage = longest_delay("outage", ["planted-3", "planted-4"].map(dead_webhook))?;
        anyhow::Ok(format!(
            "{busy:.1}% of a core; an outage after {outage:.2} s and a finding after {finding:.1} s at most"
        ))
    };
    let figures = std::thread::scope(|scope| {
        let churning = scope.spawn(|| churn(server, process.id(), &stop));
        let figures = sample();
        stop.store(true, Ordering::Relaxed);
        churning.join().ok().context("the changes stopped")?.and(figures)
    })?;
    println!(
        "controller at {} objects, with a rollout, a scaling and a Job each second: {figures}",
        server.objects()?
    );
    Ok(())
}

/// Each second until `stop`: a rollout, a scaling, a new Job, and the deletion of an old one.
fn churn(server: &Server, run: u32, stop: &AtomicBool) -> Result<()> {
    server.runtime.block_on(async {
        let mut ticks = tokio::time::interval(Duration::from_secs(1));
        for turn in (0..u32::MAX).take_while(|_| !stop.load(Ordering::Relaxed)) {
            ticks.tick().await;
            let deployment = |name, spec| object("apps/v1", "Deployment", &format!("team-{}", turn % 100), name, json!({"spec": spec}));
            let job = |turn| {
                let pod = json!({"restartPolicy": "Never", "containers": [{"name": "main", "image": "example.com/task:1"}]});
                object("batch/v1", "Job", "team-0", &format!("task-{run}-{turn}"), json!({"spec": {"template": {"spec": pod}}}))
            };
            let restart = json!({"template": {"metadata": {"annotations": {"build": format!("{run}-{turn}")}}}});
            server.send(Method::PATCH, &deployment("app-1", restart)).await?;
            server.send(Method::PATCH, &deployment("app-2", json!({"replicas": 5 - turn / 100 % 2}))).await?;
            server.send(Method::POST, &job(turn)).await?;
            if let Some(old) = turn.checked_sub(10) {
                server.send(Method::DELETE, &job(old)).await?;
            }
        }
        Ok(())
    })
}

/// It refuses a kind that nothing here writes.
fn dead_webhook(name: &str) -> Value {
    let webhook = json!({
        "name": "planted.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {"service": {"namespace": "gone", "name": "gone"}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["limitranges"], "operations": ["CREATE"]}],
    });
    object(
        "admissionregistration.k8s.io/v1",
        "ValidatingWebhookConfiguration",
        "",
        name,
        json!({"webhooks": [webhook]}),
    )
}

/// Spread evenly, which costs the most wake-ups.
fn renew(server: &Server, method: &Method, rounds: u32) -> Result<()> {
    server.runtime.block_on(async {
        let mut ticks = tokio::time::interval(RENEWAL_PERIOD / LEASES);
        for number in (0..rounds * LEASES).map(|turn| turn % LEASES) {
            ticks.tick().await;
            let spec = json!({"holderIdentity": "busy", "leaseDurationSeconds": 15, "renewTime": format!("{:.6}", Timestamp::now())});
            let lease = object("coordination.k8s.io/v1", "Lease", "kube-public", &format!("held-{number}"), json!({"spec": spec}));
            server.send(method.clone(), &lease).await?;
        }
        Ok(())
    })
}

fn cpu_seconds(process: &Child) -> Result<f64> {
    const TICKS_A_SECOND: f64 = 100.0;
    let stat = fs::read_to_string(format!("/proc/{}/stat", process.id()))?;
    let user_and_system = stat.split(' ').skip(13).take(2).map(str::parse::<f64>);
    Ok(user_and_system.sum::<Result<f64, _>>()? / TICKS_A_SECOND)
}

fn peak_mib(process: &Child) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{}/status", process.id()))?;
    let kib = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1);
    Ok(kib.context("no peak")?.parse::<f64>()? / 1024.0)
}

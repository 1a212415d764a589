//! The image, run as a kubelet would run it: out of its own root, as its user, with a Pod's token.
//!
//! `cargo xtask image-test` builds the image and runs these. They need skopeo, and root for `chroot`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use leftovers_testbed::output_of;
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;
use serde_json::Value;

use crate::controller::chart::{Release, Replica};
use crate::controller::lasting_orphan;
use crate::support::{Cluster, signal, webhook};

const ACCOUNT: &str = "var/run/secrets/kubernetes.io/serviceaccount";
const AUTHORITIES: &str = "etc/ssl/certs/ca-certificates.crt";

struct Container<'a> {
    cluster: &'a Cluster,
    pod: String,
    root: PathBuf,
    /// The image's own.
    config: Value,
    arguments: Vec<String>,
}

fn read_json(file: &Path) -> Value {
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

impl<'a> Container<'a> {
    fn create(cluster: &'a Cluster, release: &Release, nth_pod: usize) -> Self {
        let (pod, arguments) = release.pod(nth_pod);
        let (blobs, root) =
            (cluster.0.folder().join(format!("{pod}-image")), cluster.0.folder().join(format!("{pod}-root")));
        let image = std::env::var("LEFTOVERS_IMAGE").expect("run this by `cargo xtask image-test`");
        let places = [format!("oci-archive:{image}"), format!("dir:{}", blobs.display())];
        output_of(Command::new("skopeo").args(["--insecure-policy", "copy"]).args(places)).unwrap();
        let blob = |descriptor: &Value| {
            blobs.join(descriptor["digest"].as_str().unwrap().strip_prefix("sha256:").unwrap())
        };
        let manifest = read_json(&blobs.join("manifest.json"));
        for folder in [ACCOUNT, "etc/leftovers"] {
            fs::create_dir_all(root.join(folder)).unwrap();
        }
        fs::set_permissions(&root, fs::Permissions::from_mode(0o755)).unwrap();
        for layer in manifest["layers"].as_array().unwrap() {
            output_of(Command::new("tar").arg("-xzf").arg(blob(layer)).current_dir(&root)).unwrap();
        }

        release.mount_config(&root.join("etc/leftovers"));
        let authority = cluster.kubectl("config view -o jsonpath={..certificate-authority}");
        fs::write(root.join(ACCOUNT).join("ca.crt"), fs::read(authority).unwrap()).unwrap();
        fs::write(root.join(ACCOUNT).join("namespace"), "ops").unwrap();
        Self {
            cluster,
            pod,
            root,
            config: read_json(&blob(&manifest["config"]))["config"].clone(),
            arguments,
        }
    }

    /// Swaps in a token that is good for as long as the object exists, and returns it.
    fn project_token(&self, kind: &str, name: &str) -> String {
        let bound = format!("--bound-object-kind={kind} --bound-object-name={name}");
        let token = self.cluster.kubectl(&format!("create token leftovers -n ops {bound}"));
        let folder = self.root.join(ACCOUNT);
        fs::write(folder.join("next"), &token).unwrap();
        fs::rename(folder.join("next"), folder.join("token")).unwrap();
        token
    }

    fn start(&self, environment: &[(&str, &str)]) -> Replica {
        let server = self.cluster.kubectl("config view -o jsonpath={..server}");
        let (host, port) = server.strip_prefix("https://").unwrap().split_once(':').unwrap();
        let mut command = Command::new("/usr/sbin/chroot");
        command.env_clear().envs([("KUBERNETES_SERVICE_HOST", host), ("KUBERNETES_SERVICE_PORT", port)]);
        command
            .envs(environment.iter().copied())
            .arg(format!("--userspec={}", self.config["User"].as_str().unwrap()));
        command.arg(&self.root).arg(self.config["Entrypoint"][0].as_str().unwrap()).args(&self.arguments);
        let replica = Replica::start(&mut command, self.cluster.0.folder().join(&self.pod));
        let status = fs::read_to_string(format!("/proc/{}/status", replica.process.id())).unwrap();
        assert!(status.contains("Uid:\t65532\t65532"), "{status}");
        replica
    }
}

/// With its certificate.
fn https() -> (Arc<ServerConfig>, String) {
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = PrivatePkcs8KeyDer::from(issued.signing_key.serialize_der());
    #[expect(deprecated, reason = "the product uses ring, and rustls cannot choose between two providers")]
    let builder = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    (
        Arc::new(builder.with_single_cert(vec![issued.cert.der().clone()], key.into()).unwrap()),
        issued.cert.pem(),
    )
}

#[test]
#[ignore = "needs the image, skopeo and root"]
fn it_reports_and_posts_only_to_a_server_that_it_trusts() {
    let cluster = Cluster::start();
    cluster.apply(&[&lasting_orphan("old")]);
    let container = Container::create(&cluster, &Release::install(&cluster, "{minAge: 0s}"), 0);
    container.project_token("Pod", &container.pod);
    let (tls, certificate) = https();
    let (url, heard) = webhook::start(Some(tls));
    let environment = [("LEFTOVERS_NOTIFY_URL", url.as_str())];

    let replica = container.start(&environment);
    replica.await_log("cannot notify", "certificate");
    assert_eq!(replica.metric("blind_spots"), 0);
    drop(replica);

    let public = fs::read_to_string(container.root.join(AUTHORITIES)).unwrap();
    assert!(public.matches("BEGIN CERTIFICATE").count() > 50);
    fs::write(container.root.join(AUTHORITIES), public + &certificate).unwrap();
    let replica = container.start(&environment);
    replica.wait("the webhook hears", || heard.lock().unwrap().contains("found ConfigMap apps/old"));
    cluster.kubectl("get cm/old -n apps");
}

#[test]
#[ignore = "needs the image, skopeo and root"]
fn it_cleans_through_a_token_rotation_and_a_leader_change() {
    let cluster = Cluster::start();
    let release = Release::install(&cluster, "{mode: clean, grace: 1s, minAge: 0s, replicas: 2}");
    let [first, second] = [0, 1].map(|nth| Container::create(&cluster, &release, nth));
    let removes = |replica: &Replica, name: &str| {
        cluster.apply(&[&lasting_orphan(name)]);
        replica.await_log("acted", &format!("apps/{name}"));
        assert_eq!(cluster.0.get(&format!("cm/{name} -n apps")).unwrap(), None);
    };
    cluster.kubectl("create secret generic first-token -n ops");
    let old_token = first.project_token("Secret", "first-token");
    let mut leader = first.start(&[]);
    removes(&leader, "at-first");

    first.project_token("Pod", &first.pod);
    cluster.kubectl("delete secret first-token -n ops");
    leader.wait("the old token is refused", || {
        cluster.0.kubectl(&format!("get ns --token={old_token}")).is_err()
    });
    removes(&leader, "after-rotation");
    assert_eq!(leader.logged("stopped leading", "").len(), 0);

    second.project_token("Pod", &second.pod);
    let standby = second.start(&[]);
    assert_eq!(standby.metric("leader"), 0);
    signal(leader.process.id(), "TERM");
    assert!(leader.process.wait().unwrap().success());
    removes(&standby, "after-handover");
    assert_eq!(standby.metric("errors_total"), 0);
}

use std::process::Command;

use serde_json::json;

use super::Setup;
use super::plugins::plugin;
use crate::support::{Cluster, Home, Run};

#[test]
fn every_client_certificate_that_kubectl_takes_will_do() {
    let folder = Home::with(&[]);
    let openssl = |arguments: &str| {
        Run::of(Command::new("openssl").current_dir(folder.0.path()).args(arguments.split(' '))).exits(0)
    };
    let path = |name: &str| folder.0.path().join(name).display().to_string();
    openssl(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=ca -keyout ca.key -out ca.crt",
    );
    openssl("genrsa -out rsa.key 2048");
    openssl("ecparam -genkey -name secp521r1 -out sec1.key");
    openssl("genpkey -algorithm ec -pkeyopt ec_paramgen_curve:P-521 -out pkcs8.key");
    let setup = Setup::on(Cluster::start_with(&[&format!("--client-ca-file={}", path("ca.crt"))]));

    // From 3.2 on, OpenSSL makes version 1 only if it is asked to.
    let can_be_asked = openssl("req -help").stderr.contains("-x509v1");
    for name in ["rsa", "sec1", "pkcs8"] {
        let request = format!("req -new -subj /O=system:masters/CN={name} -key {name}.key");
        let signed = format!("-CA ca.crt -CAkey ca.key -out {name}.crt");
        if can_be_asked {
            openssl(&format!("{request} -x509v1 -config /dev/null {signed}"));
        } else {
            openssl(&format!("{request} -out request"));
            openssl(&format!("x509 -req -in request -set_serial 1 {signed}"));
        }
        openssl(&format!("x509 -text -in {name}.crt")).says("Version: 1 ");
        let [certificate, key] = ["crt", "key"].map(|extension| path(&format!("{name}.{extension}")));
        setup.configure(&json!({}), &json!({"client-certificate": certificate, "client-key": key}));
        setup.both_work("", &[]);
    }

    let status =
        json!({"clientCertificateData": folder.read("rsa.crt"), "clientKeyData": folder.read("rsa.key")});
    setup.configure(&json!({}), &json!({"exec": plugin(&status)}));
    setup.both_work("", &[]);
    setup.configure(&json!({}), &json!({}));
    let with =
        |certificate, key| format!("--client-certificate {} --client-key {}", path(certificate), path(key));
    setup.both_work(&with("rsa.crt", "rsa.key"), &[]);
    setup.both_fail(&with("ca.crt", "rsa.key"), &[], &["does not go with the client key"]);
    setup.both_fail(&with("rsa.crt", "rsa.crt"), &[], &["needs an unencrypted PEM key"]);
    setup.both_fail(
        &format!("--token x --certificate-authority {}", path("ca.crt")),
        &[],
        &["no trusted connection"],
    );
}

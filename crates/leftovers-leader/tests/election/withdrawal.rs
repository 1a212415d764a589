use std::future::pending;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::api::rbac::v1::ClusterRole;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use leftovers_leader::{Address, Election, Ending, Error, Leadership, workload_of};
use leftovers_testbed::{Testbed, wait_until};
use serde_json::{from_value, json};
use tokio::sync::Notify;

use crate::replica::{Stage, client};

async fn publish(leadership: &Leadership) -> Result<()> {
    let object: ConfigMap = from_value(json!({"metadata": {"name": "leader", "namespace": "default"}}))?;
    Ok(leadership.publish(&object).await?)
}

fn is_clear(testbed: &Testbed) -> Result<bool> {
    Ok(testbed
        .kubectl("get cm/leader clusterrole/leader lease/example -o name --ignore-not-found")?
        .is_empty())
}

/// Blocking calls to kubectl are harmless here, since the election's own task runs on another thread.
#[tokio::main]
pub(crate) async fn follows_every_way_in_which_leadership_ends() -> Result<()> {
    let Stage { testbed, pod } = Stage::start()?;
    let client = client(&testbed.kubeconfig(), None).await?;
    let workload = workload_of(&client, "default", &pod).await?;
    let election = Election::new(client, "default", "example", &pod).owned_by(workload.clone());

    let of_a_pod = election.clone().owned_by(OwnerReference { kind: "Pod".to_owned(), ..workload });
    let too_slow = election.clone().timing(
        Duration::from_millis(1900),
        Duration::from_millis(1500),
        Duration::from_millis(100),
    );
    for unsound in [of_a_pod, too_slow] {
        ensure!(matches!(unsound.run(pending(), async |_| ()).await, Err(Error::Invalid(_))));
    }
    start_up_fails_midway(&testbed, election.clone()).await?;
    the_application_cancels(&testbed, election.clone()).await?;
    the_lease_is_taken(&testbed, election.clone()).await?;
    declared_endpoints_are_emptied(&testbed, election.clone()).await?;
    the_server_goes_away(testbed, election).await
}

async fn start_up_fails_midway(testbed: &Testbed, election: Election) -> Result<()> {
    let ending = election.run(pending(), async |leadership| -> Result<()> {
        publish(&leadership).await?;
        leadership.publish(&from_value::<ClusterRole>(json!({"metadata": {"name": "leader"}}))?).await?;
        let mark =
            testbed.kubectl("get clusterrole/leader -o jsonpath={.metadata.annotations.leftovers/owner}")?;
        bail!("owned by {mark}")
    });
    let Ending::Finished(Err(error)) = ending.await? else { bail!("the error did not come back") };
    ensure!(error.to_string() == "owned by Deployment.apps/default/operator", "{error}");
    let requests = testbed.requests()?;
    let last =
        requests.iter().rfind(|event| event["verb"] == "delete").map(|event| &event["objectRef"]["resource"]);
    ensure!(is_clear(testbed)? && last == Some(&json!("leases")));
    Ok(())
}

async fn the_application_cancels(testbed: &Testbed, election: Election) -> Result<()> {
    let published = Notify::new();
    let run = election.run(pending(), async |leadership| -> Result<()> {
        publish(&leadership).await?;
        published.notify_one();
        pending().await
    });
    tokio::select! {
        ending = run => bail!("it ended by itself: {ending:?}"),
        () = published.notified() => wait_until("withdrawal", || is_clear(testbed)),
    }
}

async fn the_lease_is_taken(testbed: &Testbed, election: Election) -> Result<()> {
    let mut kept = None;
    let ending = election.run(pending(), async |leadership| -> Result<()> {
        publish(kept.insert(leadership)).await?;
        testbed.kubectl(r#"patch lease/example --type=merge -p {"spec":{"holderIdentity":"usurper"}}"#)?;
        pending().await
    });
    ensure!(matches!(ending.await?, Ending::Lost));
    let Some(former) = kept else { bail!("it never led") };
    ensure!(!former.is_leading() && publish(&former).await.is_err() && testbed.get("cm/leader")?.is_none());
    // Fails if the usurper's Lease was withdrawn.
    testbed.kubectl("delete lease/example").map(drop)
}

async fn declared_endpoints_are_emptied(testbed: &Testbed, election: Election) -> Result<()> {
    testbed.apply(r#"{"apiVersion": "v1", "kind": "Endpoints", "metadata": {"name": "example"}}"#)?;
    let addresses = || testbed.kubectl("get endpoints/example -o jsonpath={..ip}{.metadata.ownerReferences}");
    let ending = election.run(pending(), async |leadership| {
        leadership.serve_declared(&Address::new("example", "192.0.2.1".parse()?).port("https", 8443)).await?;
        addresses()
    });
    ensure!(
        matches!(ending.await?, Ending::Finished(Ok(ip)) if ip == "192.0.2.1") && addresses()?.is_empty()
    );
    Ok(())
}

async fn the_server_goes_away(testbed: Testbed, election: Election) -> Result<()> {
    let ending = election
        .withdrawal_timeout(Duration::from_secs(1))
        .run(pending(), async |leadership| publish(&leadership).await.map(|()| testbed.stop()));
    let Err(error) = ending.await else { bail!("it claimed to have withdrawn") };
    let expected = "could not withdraw ConfigMap default/leader, Lease example within 1s: Connection refused";
    ensure!(error.to_string().starts_with(expected), "{error}");
    Ok(())
}

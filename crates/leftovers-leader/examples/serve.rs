//! Points the Service `example` at whichever replica leads.
//!
//! Give it `POD_NAME` and `POD_IP` from the downward API, and the rights in `rbac.yaml`.

use std::env;

use anyhow::{Context, Result, bail};
use leftovers_leader::{Address, Election, Ending, Error, termination, workload_of};

#[tokio::main]
async fn main() -> Result<()> {
    let shutdown = termination()?;
    let pod = env::var("POD_NAME").context("POD_NAME")?;
    let address = Address::new("example", env::var("POD_IP").context("POD_IP")?.parse()?).port("https", 8443);
    let client = kube::Client::try_default().await?;
    let namespace = client.default_namespace().to_owned();

    let workload = workload_of(&client, &namespace, &pod).await?;
    let election = Election::new(client, &namespace, "example", &pod).owned_by(workload);
    let ending = election.run(shutdown, async |leadership| {
        leadership.serve(&address).await?;
        println!("{pod} leads");
        std::future::pending::<Result<(), Error>>().await
    });
    match ending.await? {
        Ending::Finished(result) => Ok(result?),
        Ending::Shutdown => Ok(()),
        Ending::Lost => bail!("{pod} lost the Lease"),
    }
}

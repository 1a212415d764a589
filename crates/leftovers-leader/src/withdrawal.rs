//! Taking back what a replica published, and then the Lease.

use std::error::Error as _;
use std::time::Duration;

use kube::ResourceExt;
use kube::api::{DeleteParams, ObjectMeta, Patch, PatchParams, Preconditions};
use serde_json::json;
use tokio::time::{Instant, sleep, timeout_at};

use crate::campaign::{Campaign, holder};
use crate::error::{Error, code, is_final};
use crate::leadership::{DECLARED, HOLDER, Published};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// The Lease goes last, since a successor starts as soon as it does.
pub(crate) async fn withdraw(
    published: &[Published],
    campaign: &Campaign,
    timeout: Duration,
) -> Result<(), Error> {
    let deadline = Instant::now() + timeout;
    let objects = published.iter().map(|object| async move {
        let attempt = || withdraw_object(object, &campaign.identity);
        retry_until(deadline, attempt).await.err().map(|cause| (object.description.clone(), cause))
    });
    let mut failures: Vec<_> = futures_util::future::join_all(objects).await.into_iter().flatten().collect();
    let released = retry_until(deadline, || release(campaign)).await;
    failures.extend(released.err().map(|cause| (format!("Lease {}", campaign.name), cause)));

    let (left, causes): (Vec<_>, Vec<_>) = failures.into_iter().unzip();
    causes.into_iter().next().map_or(Ok(()), |cause| Err(Error::Withdrawal { left, timeout, cause }))
}

/// Each attempt reads afresh, so after a conflict it finds out whose the object is. Gone is success.
async fn retry_until<F: Future<Output = kube::Result<()>>>(
    deadline: Instant,
    attempt: impl Fn() -> F,
) -> Result<(), String> {
    let mut cause = "the API server did not answer".to_owned();
    let attempts = async {
        let mut pause = FIRST_PAUSE;
        loop {
            let Some(error) = attempt().await.err().filter(|error| code(error) != Some(404)) else {
                return true;
            };
            cause = std::iter::successors(error.source(), |source| (*source).source())
                .last()
                .unwrap_or(&error)
                .to_string();
            if is_final(&error) {
                return false;
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    };
    if timeout_at(deadline, attempts).await == Ok(true) { Ok(()) } else { Err(cause) }
}

async fn withdraw_object(
    Published { api, name, declared, .. }: &Published,
    identity: &str,
) -> kube::Result<()> {
    let current = api.get(name).await?;
    if current.annotations().get(HOLDER).is_none_or(|holder| holder != identity) {
        return Ok(());
    }
    if *declared {
        let metadata = json!({"resourceVersion": current.resource_version(), "annotations": {HOLDER: null, DECLARED: null}});
        api.patch(
            name,
            &PatchParams::default(),
            &Patch::Merge(json!({"metadata": metadata, "subsets": null})),
        )
        .await
        .map(drop)
    } else {
        api.delete(name, &only_if_still(current.metadata)).await.map(drop)
    }
}

/// Emptied before it is deleted: that is how rivals tell a release from a deletion behind the leader's back.
async fn release(Campaign { api, name, identity, .. }: &Campaign) -> kube::Result<()> {
    let current = api.get(name).await?;
    if holder(&current) != identity {
        return Ok(());
    }
    let patch = json!({"metadata": {"resourceVersion": current.resource_version()}, "spec": {"holderIdentity": "", "leaseDurationSeconds": 1}});
    let released = api.patch(name, &PatchParams::default(), &Patch::Merge(patch)).await?;
    api.delete(name, &only_if_still(released.metadata)).await.map(drop)
}

fn only_if_still(ObjectMeta { uid, resource_version, .. }: ObjectMeta) -> DeleteParams {
    DeleteParams::background().preconditions(Preconditions { resource_version, uid })
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use kube::core::Status;

    use super::*;

    /// How many attempts it makes, and how long it takes, on a server that answers with `codes` and then hangs.
    async fn against(codes: &[u16]) -> (Result<(), String>, usize, Duration) {
        let (start, attempts) = (Instant::now(), Cell::new(0));
        let attempt = || async {
            match codes.get(attempts.replace(attempts.get() + 1)) {
                Some(200) => Ok(()),
                Some(&code) => {
                    Err(kube::Error::Api(Status::failure("refused", "Test").with_code(code).boxed()))
                }
                None => std::future::pending().await,
            }
        };
        (retry_until(start + Duration::from_secs(10), attempt).await, attempts.get(), start.elapsed())
    }

    #[tokio::test(start_paused = true)]
    async fn it_backs_off_until_the_object_is_withdrawn_or_gone() {
        assert_eq!(against(&[500, 409, 200]).await, (Ok(()), 3, FIRST_PAUSE * 3));
        assert_eq!(against(&[503, 404]).await, (Ok(()), 2, FIRST_PAUSE));
    }

    #[tokio::test(start_paused = true)]
    async fn it_gives_up_at_the_deadline_or_on_a_refusal_with_the_cause() {
        let (result, _, took) = against(&[500]).await;
        assert!(result.unwrap_err().contains("refused") && took == Duration::from_secs(10));
        assert!(matches!(against(&[403]).await, (Err(_), 1, Duration::ZERO)));
    }
}

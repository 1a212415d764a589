//! Asking, before anything is changed, whether the server would allow it, and its undoing.

use std::collections::{BTreeMap, HashMap};

use futures_util::{StreamExt, stream};
use http::Method;
use leftovers_core::kinds::RBAC;
use leftovers_core::{Action, Catalog, Change, ObjectRef, Plan, take_server_fields};
use serde_json::json;

use super::locate;
use crate::client::{ApiError, Call, Cluster, Collection, path_to};
use crate::read::collect::CONCURRENCY;

impl Cluster {
    /// A warning for each part of `plan` that the caller could not restore. Changes nothing.
    pub async fn restore_warnings(&self, catalog: &Catalog, plan: &Plan) -> Vec<String> {
        // Whether one may create depends on kind and namespace alone, except in RBAC.
        let mut questions = BTreeMap::new();
        for object in plan.removals().flat_map(Action::objects) {
            let mut topic = object.key();
            if topic.kind.group != RBAC {
                topic.name.clear();
            }
            questions.entry(topic).or_insert((object, 0_usize)).1 += 1;
        }
        let ask = async |(object, alike): (&ObjectRef, usize)| {
            let others =
                if alike > 1 { format!(" and {} more of its kind", alike - 1) } else { String::new() };
            let refusal = if object.key().kind.group == RBAC {
                self.why_not_grant(catalog, object).await
            } else {
                self.why_not_create(catalog, object).await
            };
            match refusal {
                Ok(refusal) => refusal.map(|why| format!("you could not restore {object}{others}: {why}")),
                Err(error) => {
                    Some(format!("cannot tell whether you could restore {object}{others}: {error}"))
                }
            }
        };
        let answers = stream::iter(questions.into_values()).map(ask).buffered(CONCURRENCY);
        answers.collect::<Vec<_>>().await.into_iter().flatten().collect()
    }

    /// By UID, why the server would refuse to give a child its new owners. Changes nothing.
    pub async fn dry_run_errors(&self, catalog: &Catalog, plan: &Plan) -> HashMap<String, String> {
        let ask = async |action: &Action| {
            let Change::SetOwners(owners) = &action.change else { return None };
            let path = path_to(&locate(catalog, &action.object).ok()?);
            let call =
                Call::with_body(Method::PATCH, path, &json!({"metadata": {"ownerReferences": owners}}));
            let error = self.send(call.into_dry_run()?).await.err()?;
            let is_refusal = matches!(error, ApiError::Refused { .. }) && !error.is_about_dry_run();
            is_refusal.then(|| (action.object.uid.clone(), error.to_string()))
        };
        let answers = stream::iter(&plan.actions).map(ask).buffered(CONCURRENCY);
        answers.collect::<Vec<_>>().await.into_iter().flatten().collect()
    }

    async fn why_not_create(
        &self,
        catalog: &Catalog,
        object: &ObjectRef,
    ) -> Result<Option<String>, ApiError> {
        let plural = locate(catalog, object)?.plural;
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview",
            "spec": {"resourceAttributes": {
                "verb": "create", "group": object.key().kind.group, "resource": plural, "namespace": object.namespace,
            }},
        });
        let path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
        let answer = self.object(Call::with_body(Method::POST, path, &review)).await?;
        Ok((answer["status"]["allowed"] != true).then(|| format!("you may not create {plural}")))
    }

    /// Creating a role or binding also takes the rights that it grants, which only a dry run checks.
    async fn why_not_grant(&self, catalog: &Catalog, object: &ObjectRef) -> Result<Option<String>, ApiError> {
        let Some(mut copy) = self.fetch(locate(catalog, object)?).await? else { return Ok(None) };
        take_server_fields(&mut copy.body);
        let path = format!("{}?dryRun=All", Collection::of(&copy.location()).path());
        let call = Call::with_body(Method::POST, path, &copy.body);
        // A conflict means yes. So may a failure: the dead webhook behind it is restored last.
        Ok(match self.send_without_retry(&call).await {
            Err(error) if error.has_code(403) => error.to_string().lines().next().map(str::to_owned),
            Err(ApiError::NoSuchObject(_)) => {
                Some("binding a role that is absent takes the verb bind".to_owned())
            }
            _ => None,
        })
    }
}

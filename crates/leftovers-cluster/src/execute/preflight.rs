//! Asking, before anything is changed, whether the server would allow it, and its undoing.

use std::collections::{BTreeMap, HashMap};

use futures_util::{StreamExt, stream};
use k8s_openapi::api::authorization::v1::{ResourceAttributes, SelfSubjectAccessReview};
use leftovers_core::inventory::Catalog;
use leftovers_core::model::ObjectRef;
use leftovers_core::model::kinds::RBAC;
use leftovers_core::plan::{Action, Change, Plan, take_server_fields};
use serde_json::json;

use super::fetch::locate;
use crate::client::{ApiError, CONCURRENCY, Cluster, Collection, ServerMessage, WriteMode, parse};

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
            let collection = Collection::of(&locate(catalog, &action.object).ok()?);
            let patch = json!({"metadata": {"ownerReferences": owners}});
            let error =
                self.send(collection.patch(&action.object.name, &patch, WriteMode::DryRun)).await.err()?;
            let is_refusal =
                matches!(error, ApiError::Refused { .. }) && !error.says(ServerMessage::DryRunUnsupported);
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
        let attributes = ResourceAttributes {
            verb: Some("create".to_owned()),
            group: Some(object.key().kind.group.to_string()),
            resource: Some(plural.clone()),
            namespace: Some(object.namespace.to_string()),
            ..ResourceAttributes::default()
        };
        let mut review = SelfSubjectAccessReview::default();
        review.spec.resource_attributes = Some(attributes);
        let reviews = Collection::new("authorization.k8s.io/v1", "selfsubjectaccessreviews", "");
        review = parse(self.send(reviews.create(&review, WriteMode::Real)).await?.body())?;
        let is_allowed = review.status.is_some_and(|status| status.allowed);
        Ok((!is_allowed).then(|| format!("you may not create {plural}")))
    }

    /// Creating a role or binding also takes the rights that it grants, which only a dry run checks.
    async fn why_not_grant(&self, catalog: &Catalog, object: &ObjectRef) -> Result<Option<String>, ApiError> {
        let Some(mut copy) = self.fetch(locate(catalog, object)?).await? else { return Ok(None) };
        take_server_fields(&mut copy.body);
        let call = Collection::of(&copy.location()).create(&copy.body, WriteMode::DryRun);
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

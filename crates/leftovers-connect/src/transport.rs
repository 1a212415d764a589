//! Sending each request along a route, with the credentials that are current.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use http::header::AUTHORIZATION;
use http::{Request, Response, StatusCode};
use hyper::body::Incoming;
use kube::client::{Body, ConfigExt};
use kube::{Client, Config};
use tower::{BoxError, ServiceBuilder};
use tower_http::decompression::DecompressionLayer;

use crate::credentials::{Credentials, Login};
use crate::error::{ConnectError, CredentialError};
use crate::exec;
use crate::identity::Identity;
use crate::kubeconfig::User;
use crate::route::{HttpClient, Route};
use crate::target::Target;

struct Transport {
    route: Route,
    login: Arc<Login>,
    /// Connections keep the certificate that they began with, so a new one needs new connections.
    connections: Mutex<(Option<Identity>, HttpClient)>,
    log: Option<fn(&str)>,
}

/// It has no retries and no deadlines: `kube`'s would stall a scan on one unavailable API.
pub(crate) async fn client(
    target: &Target,
    route: &Route,
    log: Option<fn(&str)>,
) -> Result<Client, ConnectError> {
    let user = if route.is_private() { target.user.clone() } else { target.user.without_credentials() };
    let wants_info = user.exec.as_ref().is_some_and(|plugin| plugin.provide_cluster_info);
    let login = Login::of(&user, wants_info.then(|| exec::cluster_info(&target.cluster)));
    // Before any request, so that no deadline runs while somebody types a password.
    let Credentials { identity, .. } = login.credentials(false).await?;
    let connections = Mutex::new((identity.clone(), route.http_client(identity.as_ref())?));
    let transport = Arc::new(Transport { route: route.clone(), login, connections, log });

    let config = with_user(route.config.clone(), &user)?;
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .layer(DecompressionLayer::new().gzip(!config.disable_compression))
        .option_layer(config.auth_layer().map_err(|_| retired_provider("gcp"))?)
        .layer(config.extra_headers_layer().map_err(ConnectError::unusable("the user to impersonate"))?)
        .service_fn(move |request| transport.clone().send(request));
    Ok(Client::new(service, &target.namespace))
}

/// The parts of a user that `kube` handles: impersonation, and the `gcp` provider.
fn with_user(mut config: Config, user: &User) -> Result<Config, ConnectError> {
    let info = &mut config.auth_info;
    if user.impersonate.is_some() {
        info.impersonate.clone_from(&user.impersonate);
        info.impersonate_uid.clone_from(&user.as_uid);
        info.impersonate_groups = Some(user.as_groups.clone());
        info.impersonate_user_extra = Some(user.as_user_extra.clone().into_iter().collect());
    }
    match &user.auth_provider {
        Some(provider) if provider.name == "gcp" => {
            info.auth_provider = serde_json::to_value(provider).and_then(serde_json::from_value).ok();
        }
        Some(provider) if provider.name != "oidc" => return Err(retired_provider(&provider.name).into()),
        _ => {}
    }
    Ok(config)
}

fn retired_provider(name: &str) -> CredentialError {
    CredentialError(format!(
        "the kubeconfig's auth-provider {name} gave no token; kubectl has dropped it too, so change to your cloud's \
         credential plugin"
    ))
}

impl Transport {
    async fn send(self: Arc<Self>, request: Request<Body>) -> Result<Response<Incoming>, BoxError> {
        let (head, body) = request.into_parts();
        let (used, spare) = (self.login.credentials(false).await?, body.try_clone());
        let response = self.send_as(&used, Request::from_parts(head.clone(), body)).await?;
        // A request that is not authenticated has had no effect, so it is safe to repeat.
        if let (StatusCode::UNAUTHORIZED, Some(body)) = (response.status(), spare) {
            let renewed = self.login.credentials(true).await?;
            if (&renewed.authorization, &renewed.identity) != (&used.authorization, &used.identity) {
                return self.send_as(&renewed, Request::from_parts(head, body)).await;
            }
        }
        Ok(response)
    }

    async fn send_as(
        &self,
        who: &Credentials,
        mut request: Request<Body>,
    ) -> Result<Response<Incoming>, BoxError> {
        request.headers_mut().extend(who.authorization.clone().map(|value| (AUTHORIZATION, value)));
        let logged =
            self.log.map(|log| (log, format!("{} {}", request.method(), request.uri()), Instant::now()));
        let response = self.connections_as(who.identity.as_ref())?.request(request).await;
        if let Some((log, request, began)) = logged {
            let outcome =
                response.as_ref().map_or_else(ToString::to_string, |answer| answer.status().to_string());
            log(&format!("{request} {outcome} in {} ms", began.elapsed().as_millis()));
        }
        Ok(response?)
    }

    fn connections_as(&self, identity: Option<&Identity>) -> Result<HttpClient, ConnectError> {
        let mut current = self.connections.lock().unwrap_or_else(PoisonError::into_inner);
        if current.0.as_ref() != identity {
            *current = (identity.cloned(), self.route.http_client(identity)?);
        }
        Ok(current.1.clone())
    }
}

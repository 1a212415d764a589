//! The routes on `--listen`.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use leftovers_core::report::Report;
use tokio::net::{TcpListener, lookup_host};

use super::telemetry::Telemetry;
use crate::render::advice::Invocation;
use crate::render::summary::Summary;
use crate::render::{self, Page};

const TEXT: &str = "text/plain; charset=utf-8";
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Shared = State<Arc<Telemetry>>;

/// Serves until the process ends.
pub(super) async fn start(address: &str, serve_report: bool, telemetry: Arc<Telemetry>) -> Result<()> {
    let mut routes = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(async |telemetry| from_report(&telemetry, TEXT, |_| Ok("ok\n".to_owned()))))
        .route(
            "/metrics",
            get(async |telemetry: Shared| answer(OPEN_METRICS, telemetry.exposition().map_err(Into::into))),
        );
    if serve_report {
        let json = |report: &Report| render::json(report);
        let html = |report: &Report| {
            let invocation = Invocation { is_whole: true, ..Invocation::default() };
            let summary = report
                .overviews
                .first()
                .map(|overview| Summary::new(report, overview, Vec::new(), &invocation));
            render::html(&Page::of_report(report, summary.as_slice()))
        };
        routes = routes
            .route(
                "/report.json",
                get(async move |telemetry| from_report(&telemetry, "application/json", json)),
            )
            .route(
                "/report.html",
                get(async move |telemetry| from_report(&telemetry, "text/html; charset=utf-8", html)),
            );
    }
    let listener = TcpListener::bind(&candidates(address).await?[..]).await;
    let listener = listener.with_context(|| format!("cannot listen on {address}"))?;
    tracing::info!(address = %listener.local_addr()?, "listening");
    tokio::spawn(axum::serve(listener, routes.with_state(telemetry)).into_future());
    Ok(())
}

/// `:PORT` is every address, by IPv6 where the machine has it, which takes IPv4 connections too.
async fn candidates(address: &str) -> Result<Vec<SocketAddr>> {
    if let Some(port) = address.strip_prefix(':').and_then(|port| port.parse().ok()) {
        return Ok(vec![(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()]);
    }
    Ok(lookup_host(address).await.with_context(|| format!("--listen {address} is not HOST:PORT"))?.collect())
}

fn from_report(
    telemetry: &Shared,
    content_type: &'static str,
    render: impl Fn(&Report) -> Result<String>,
) -> Response {
    match telemetry.report() {
        Some(report) => answer(content_type, render(&report)),
        None => (StatusCode::SERVICE_UNAVAILABLE, "the first sweep is under way\n").into_response(),
    }
}

fn answer(content_type: &'static str, body: Result<String>) -> Response {
    match body {
        Ok(body) => ([(CONTENT_TYPE, content_type)], body).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

//! What the size of a page costs the server: the time to drain all Pods, parsing nothing.

use std::time::Instant;

use anyhow::Result;
use http::Request;
use kube::client::Body;

use super::median;
use super::server::Server;

pub(super) fn measure(server: &Server) -> Result<()> {
    const SIZES: [u32; 4] = [500, 2000, 5000, 20_000];
    let round =
        || SIZES.iter().map(|size| server.runtime.block_on(drain(server, *size))).collect::<Result<Vec<_>>>();
    let rounds: Vec<_> = std::iter::repeat_with(round).take(5).collect::<Result<_>>()?;
    for (at, size) in SIZES.iter().enumerate() {
        println!("all Pods in pages of {size}: {:.2} s", median(rounds.iter().map(|round| round[at])));
    }
    Ok(())
}

async fn drain(server: &Server, size: u32) -> Result<f64> {
    let (began, mut token) = (Instant::now(), String::new());
    loop {
        let request = Request::get(format!("/api/v1/pods?limit={size}&continue={token}"));
        let request = request.header("accept", "application/vnd.kubernetes.protobuf").body(Body::empty())?;
        let page = server.cluster.client().send(request).await?.into_body().collect_bytes().await?;
        // The token comes before the items. It is JSON in base64, and so begins with `eyJ`.
        let head = String::from_utf8_lossy(&page[..page.len().min(300)]);
        let Some(start) = head.find("eyJ") else { return Ok(began.elapsed().as_secs_f64()) };
        token =
            head[start..].chars().take_while(|c| c.is_ascii_alphanumeric() || "-_".contains(*c)).collect();
    }
}

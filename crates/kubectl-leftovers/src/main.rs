//! `kubectl leftovers`: find what Kubernetes operators leave behind, prove it, remove it, and put it back.

// On one thread an answer is read where it arrives. Handing each chunk to another costs more than it gains.
#[tokio::main(flavor = "current_thread")]
async fn main() -> std::process::ExitCode {
    kubectl_leftovers::run().await
}

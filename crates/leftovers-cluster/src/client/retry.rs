//! Repeating a request that may succeed later.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};

use super::error::ApiError;

/// A server that asks for a longer pause than this is not asked again.
const LONGEST_PAUSE: Duration = Duration::from_mins(1);

pub(crate) async fn with_retries<T, F: Future<Output = Result<T, ApiError>>>(
    attempt: impl FnMut() -> F,
) -> Result<T, ApiError> {
    let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(100)).with_max_times(5);
    let pause = |error: &ApiError, planned: Option<Duration>| match error {
        ApiError::Refused { retry_after: Some(asked), .. } => {
            planned.map(|own| own.max(*asked)).filter(|pause| *pause <= LONGEST_PAUSE)
        }
        _ => planned,
    };
    attempt.retry(backoff).when(ApiError::is_transient).adjust(pause).await
}

#[cfg(test)]
mod tests {
    use http::Response;
    use http::header::RETRY_AFTER;
    use tokio::time::Instant;

    use super::*;

    /// When each attempt is made, in seconds, on a server that always answers 429 with this `Retry-After`.
    async fn attempts(retry_after: &str) -> Vec<u64> {
        let busy = Response::builder().status(429).header(RETRY_AFTER, retry_after).body(Vec::new()).unwrap();
        let (start, mut times) = (Instant::now(), Vec::new());
        let attempt = || {
            times.push(start.elapsed().as_secs());
            std::future::ready(Err::<(), _>(ApiError::from_response(&busy)))
        };
        assert!(with_retries(attempt).await.is_err());
        times
    }

    #[tokio::test(start_paused = true)]
    async fn a_busy_server_is_never_asked_again_sooner_than_it_said() {
        assert_eq!(attempts("20").await, [0, 20, 40, 60, 80, 100]);
        assert_eq!(attempts("3600").await, [0]);
    }
}

//! One authenticated GET, with the retries that the providers ask for.

use std::time::{Duration, Instant};

use backon::{ExponentialBuilder, Retryable};
use hookbook_verify::Secret;
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};
use reqwest::StatusCode;
use serde_json::Value;
use url::Url;

use crate::Result;

const TIMEOUT: Duration = Duration::from_secs(20);
/// A longer `Retry-After` is left to the caller's own retries.
const MAX_WAIT: Duration = Duration::from_secs(60);
/// A fetched object is stamped this long before the request, so that it never outranks an event which it may not show.
const CAUTION: SignedDuration = SignedDuration::from_secs(3);

#[derive(Debug, thiserror::Error)]
pub enum ProviderError {
    /// Worth trying again later.
    #[error("the provider is unavailable: {cause}")]
    Unavailable {
        cause: String,
        retry_after: Option<Duration>,
    },
    #[error("the provider refused: {0}")]
    Refused(String),
}

/// The client for every outside call. It follows no redirect, since requests carry keys and signed data.
pub fn http_client() -> reqwest::Result<reqwest::Client> {
    // An error only means that the provider is installed already.
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but aws-lc would slow every cold start"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let agent = concat!("hookbook/", env!("CARGO_PKG_VERSION"));
    reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .user_agent(agent)
        .timeout(TIMEOUT)
        .build()
}

pub(crate) struct Api {
    pub(crate) client: reqwest::Client,
    pub(crate) base: Url,
    pub(crate) key: Secret,
}

impl Api {
    /// The reply, and a time by the provider's clock that is surely before it was made.
    pub(crate) async fn get(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<(Value, Timestamp)> {
        // Each segment is escaped, but `.` and `..` would be dropped, and the call would list what it should fetch.
        if path.iter().any(|segment| matches!(*segment, "." | "..")) {
            return Err(ProviderError::Refused("that is not an id".into()));
        }
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        let backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(100))
            .with_max_times(6)
            .with_jitter();
        (|| self.get_once(&url, query))
            .retry(backoff)
            .adjust(|error, next| {
                match error {
                    ProviderError::Unavailable { retry_after, .. } => {
                        next.map(|next| next.max(retry_after.unwrap_or_default()))
                    }
                    ProviderError::Refused(_) => None,
                }
                .filter(|wait| *wait <= MAX_WAIT)
            })
            .await
    }

    async fn get_once(&self, url: &Url, query: &[(&str, &str)]) -> Result<(Value, Timestamp)> {
        let unreachable = |error: reqwest::Error| ProviderError::Unavailable {
            cause: error.to_string(),
            retry_after: None,
        };
        let began = Instant::now();
        let request = self
            .client
            .get(url.clone())
            .query(query)
            .bearer_auth(self.key.expose());
        let response = request.send().await.map_err(unreachable)?;

        let header = |name| {
            response
                .headers()
                .get(name)
                .and_then(|value| value.to_str().ok())
        };
        let answered =
            header("date").and_then(|date| DateTimeParser::new().parse_timestamp(date).ok());
        let seen = answered
            .unwrap_or_else(Timestamp::now)
            .checked_sub(CAUTION + began.elapsed().try_into().unwrap_or(CAUTION));
        let status = response.status();
        let transient = matches!(status, StatusCode::CONFLICT | StatusCode::TOO_MANY_REQUESTS)
            || status.is_server_error();
        let should_retry =
            header("stripe-should-retry").map_or(transient, |advice| advice == "true");
        let retry_after = header("retry-after")
            .and_then(|seconds| seconds.parse().ok())
            .map(Duration::from_secs);

        let body = response.json::<Value>().await;
        if status.is_success() {
            return Ok((body.map_err(unreachable)?, seen.unwrap_or_default()));
        }
        // The code only: an error's message can quote part of the key.
        let error = body.unwrap_or_default()["error"].clone();
        let code = error["code"]
            .as_str()
            .or(error["type"].as_str())
            .unwrap_or("no error code");
        let cause = format!("GET {} answered {status} ({code:.60})", url.path());
        Err(if should_retry {
            ProviderError::Unavailable { cause, retry_after }
        } else {
            ProviderError::Refused(cause)
        })
    }
}

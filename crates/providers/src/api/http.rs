//! One authenticated GET, with the retries that providers ask for.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use backon::{ExponentialBuilder, Retryable};
use hookbook_verify::{Secret, well_formed};
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};
use reqwest::{Client, Response, StatusCode};
use serde_json::Value;
use url::Url;

use super::reply::Reply;
use super::{ProviderError, Result};

const TIMEOUT: Duration = Duration::from_secs(20);
/// A longer `Retry-After` is left to the caller's own retries.
const MAX_WAIT: Duration = Duration::from_secs(60);
/// A fetched object is stamped this long before the request, so that it never outranks an event
/// which it may not show.
const CAUTION: SignedDuration = SignedDuration::from_secs(3);

/// It is made at the first call, since most processes never call a provider.
static CLIENT: LazyLock<reqwest::Result<Client>> = LazyLock::new(http_client);

/// Makes a client for outside calls. It follows no redirect, since requests carry keys and
/// signed data.
pub fn http_client() -> reqwest::Result<Client> {
    // An error only means that the TLS provider is installed already.
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but aws-lc would slow every cold start"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .user_agent(concat!("hookbook/", env!("CARGO_PKG_VERSION")))
        .timeout(TIMEOUT)
        .build()
}

/// A path below the API's base URL, and a query.
pub(crate) struct Route {
    segments: Vec<String>,
    query: Vec<(&'static str, String)>,
}

impl Route {
    pub(crate) fn new(segments: &[&str]) -> Self {
        Self {
            segments: segments.iter().map(ToString::to_string).collect(),
            query: Vec::new(),
        }
    }

    /// Adds a parameter to the query.
    pub(crate) fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.query.push((name, value.to_string()));
        self
    }

    /// Returns the route one segment further down, with no query.
    pub(crate) fn below(&self, segment: &str) -> Self {
        let mut segments = self.segments.clone();
        segments.push(segment.into());
        Self {
            segments,
            query: Vec::new(),
        }
    }
}

/// Makes calls to one base URL with one key.
pub struct Http {
    pub(super) base: Url,
    pub(super) key: Secret,
    pub(super) retry_advice_header: Option<&'static str>,
}

impl Http {
    pub(crate) async fn get(&self, route: &Route) -> Result<Reply> {
        let url = self.url_of(route)?;
        let backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(100))
            .with_max_times(6)
            .with_jitter();
        let attempt = || self.get_once(&url);
        attempt.retry(backoff).adjust(wait_after).await
    }

    fn url_of(&self, route: &Route) -> Result<Url> {
        // Each segment is escaped, but `.` and `..` would be dropped, and then the call would list
        // what it should fetch.
        if route
            .segments
            .iter()
            .any(|segment| segment == "." || segment == "..")
        {
            return Err(ProviderError::Refused("that is not an id".into()));
        }
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(&route.segments);
        }
        for (name, value) in &route.query {
            url.query_pairs_mut().append_pair(name, value);
        }
        Ok(url)
    }

    async fn get_once(&self, url: &Url) -> Result<Reply> {
        let client = CLIENT.as_ref().map_err(unavailable)?;
        let began = Instant::now();
        let request = client.get(url.clone()).bearer_auth(self.key.expose());
        let response = request.send().await.map_err(unavailable)?;
        if !response.status().is_success() {
            return Err(self.error_in(response).await);
        }
        let seen = surely_before(&response, began.elapsed());
        let text = response.text().await.map_err(unavailable)?;
        let json = serde_json::from_str(&well_formed(&text)).map_err(unavailable)?;
        Ok(Reply { json, seen })
    }

    async fn error_in(&self, response: Response) -> ProviderError {
        let status = response.status();
        let path = response.url().path().to_owned();
        let should_retry = match self
            .retry_advice_header
            .and_then(|name| header(&response, name))
        {
            Some(advice) => advice == "true",
            None => is_transient(status),
        };
        let seconds = header(&response, "retry-after").and_then(|seconds| seconds.parse().ok());

        // Only the code is kept, since an error's message can quote part of the key.
        let body: Value = response.json().await.unwrap_or_default();
        let error = &body["error"];
        let code = error["code"]
            .as_str()
            .or(error["type"].as_str())
            .unwrap_or("no error code");
        let cause = format!("GET {path} answered {status} ({code:.60})");
        if should_retry {
            ProviderError::Unavailable {
                cause,
                retry_after: seconds.map(Duration::from_secs),
            }
        } else {
            ProviderError::Refused(cause)
        }
    }
}

/// Says how long to wait before the next attempt, or `None` to give up.
fn wait_after(error: &ProviderError, backoff: Option<Duration>) -> Option<Duration> {
    let ProviderError::Unavailable { retry_after, .. } = error else {
        return None;
    };
    let wait = backoff?.max(retry_after.unwrap_or_default());
    (wait <= MAX_WAIT).then_some(wait)
}

/// Returns a time by the provider's clock that lies before the request reached it.
fn surely_before(response: &Response, round_trip: Duration) -> Timestamp {
    let date =
        header(response, "date").and_then(|date| DateTimeParser::new().parse_timestamp(date).ok());
    let answered = date.unwrap_or_else(Timestamp::now);
    let margin = CAUTION + round_trip.try_into().unwrap_or(CAUTION);
    answered.checked_sub(margin).unwrap_or_default()
}

fn is_transient(status: StatusCode) -> bool {
    matches!(status, StatusCode::CONFLICT | StatusCode::TOO_MANY_REQUESTS)
        || status.is_server_error()
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn unavailable(cause: impl ToString) -> ProviderError {
    ProviderError::Unavailable {
        cause: cause.to_string(),
        retry_after: None,
    }
}

//! One authenticated GET, with the retries that providers ask for.

use std::sync::LazyLock;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use hookbook_verify::{Secret, well_formed};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::HeaderMap;
use reqwest::{Client, Response, StatusCode};
use serde_json::Value;
use url::Url;

use super::clock::surely_before;
use super::reply::Reply;
use super::{ProviderError, Result};

const TIMEOUT: Duration = Duration::from_secs(20);
/// A longer `Retry-After` is left to the caller's own retries.
const MAX_WAIT: Duration = Duration::from_secs(60);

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
    header: Option<(&'static str, &'static str)>,
}

impl Route {
    pub(crate) fn new(segments: &[&str]) -> Self {
        Self {
            segments: segments.iter().map(ToString::to_string).collect(),
            query: Vec::new(),
            header: None,
        }
    }

    /// Adds a parameter to the query.
    pub(crate) fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.query.push((name, value.to_string()));
        self
    }

    pub(crate) fn with_header(self, name: &'static str, value: &'static str) -> Self {
        Self {
            header: Some((name, value)),
            ..self
        }
    }

    /// Returns the route one segment further down, with no query.
    pub(crate) fn below(&self, segment: &str) -> Self {
        let mut segments = self.segments.clone();
        segments.push(segment.into());
        Self {
            segments,
            query: Vec::new(),
            header: self.header,
        }
    }
}

/// Makes calls to one base URL with one key.
pub struct Http {
    pub(super) base: Url,
    pub(super) key: Secret,
    pub(super) retry_advice_header: Option<&'static str>,
    /// The name and value of a header that picks the account.
    pub(super) context: Option<(&'static str, String)>,
}

impl Http {
    pub(crate) async fn get(&self, route: &Route) -> Result<Reply> {
        let url = self.url_of(route)?;
        let headers = self.headers_of(route)?;
        let backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(100))
            .with_max_times(6)
            .with_jitter();
        let attempt = || self.get_once(&url, &headers);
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

    fn headers_of(&self, route: &Route) -> Result<HeaderMap> {
        let context = self.context.as_ref().map(|(name, id)| (*name, id.as_str()));
        let mut headers = HeaderMap::new();
        for (name, value) in context.into_iter().chain(route.header) {
            let not_an_id = |_| ProviderError::Refused("that is not an account's id".into());
            headers.insert(name, value.parse().map_err(not_an_id)?);
        }
        Ok(headers)
    }

    async fn get_once(&self, url: &Url, headers: &HeaderMap) -> Result<Reply> {
        let client = CLIENT.as_ref().map_err(unavailable)?;
        let asked = Timestamp::now();
        let request = client.get(url.clone()).headers(headers.clone());
        let request = request.bearer_auth(self.key.expose());
        let response = request.send().await.map_err(unavailable)?;
        if !response.status().is_success() {
            return Err(self.error_in(response).await);
        }
        let date = header(&response, "date");
        let date = date.and_then(|date| DateTimeParser::new().parse_timestamp(date).ok());
        let seen = surely_before(asked, Timestamp::now(), date);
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
            .or(error.as_str())
            .unwrap_or("no error code");
        let mut cause = format!("GET {path} answered {status} ({code:.60})");
        if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            cause += &format!(" to the key {}", self.key.fingerprint());
        }
        match status {
            _ if should_retry => ProviderError::Unavailable {
                cause,
                retry_after: seconds.map(Duration::from_secs),
            },
            StatusCode::FORBIDDEN => ProviderError::Forbidden(cause),
            StatusCode::NOT_FOUND => ProviderError::NotFound(cause),
            _ => ProviderError::Refused(cause),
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

//! Makes one attempt at an HTTP destination.

use std::collections::HashMap;
use std::error::Error;
use std::time::Duration;

use hookbook_books::DestinationName;
use hookbook_config::{Secrets, Slot};
use hookbook_verify::{Scheme, Signed};
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};
use reqwest::Response;
use reqwest::header::RETRY_AFTER;
use tokio::sync::Mutex;
use url::Url;

use super::{Failure, ReadyNotice, Taken};
use crate::Clock;

/// After a timeout a destination is left alone for this long, so that its backlog does not tie up
/// the couriers.
const COOLDOWN: SignedDuration = SignedDuration::from_secs(30);
/// This much of a refusal's body is kept as the reason.
const MAX_REPLY_BYTES: usize = 200;
/// An app that drips that body must not hold a courier for the sake of a reason.
const REPLY_TIMEOUT: Duration = Duration::from_millis(500);

/// Signs notices and posts them.
pub(super) struct Poster {
    client: reqwest::Client,
    clock: Clock,
    timeout: Duration,
    cooling_until: Mutex<HashMap<DestinationName, Timestamp>>,
}

impl Poster {
    pub(super) fn new(clock: Clock, timeout: Duration) -> reqwest::Result<Self> {
        Ok(Self {
            client: hookbook_providers::http_client()?,
            clock,
            timeout,
            cooling_until: Mutex::default(),
        })
    }

    pub(super) async fn post(
        &self,
        ready: &ReadyNotice,
        url: &Url,
        secrets: &Secrets,
    ) -> Result<Taken, Failure> {
        let destination = &ready.stored.notice.key.destination;
        let now = (self.clock)();
        self.ensure_cooled_down(destination, now).await?;

        let signed = sign(ready, url, secrets, now)?;
        let request = self
            .client
            .post(url.clone())
            .headers(signed.headers)
            .body(signed.body)
            .timeout(self.timeout);
        match request.send().await {
            Ok(response) if response.status().is_success() => Ok(Taken {
                status: Some(response.status().as_u16()),
            }),
            Ok(response) => Err(refusal(response, now).await),
            Err(error) if error.is_timeout() => {
                let until = (self.clock)() + COOLDOWN;
                self.cooling_until
                    .lock()
                    .await
                    .insert(destination.clone(), until);
                Err(Failure::because(format!(
                    "no answer within {:?}",
                    self.timeout
                )))
            }
            // The URL is left out, since it may hold a token.
            Err(error) => Err(Failure::because(root_cause(&error.without_url()))),
        }
    }

    async fn ensure_cooled_down(
        &self,
        destination: &DestinationName,
        now: Timestamp,
    ) -> Result<(), Failure> {
        match self.cooling_until.lock().await.get(destination) {
            Some(&until) if now < until => Err(Failure {
                not_before: Some(until),
                ..Failure::because("not tried: the destination has just timed out")
            }),
            _ => Ok(()),
        }
    }
}

/// Signs with each of the destination's secrets, so that the app may hold any one of them.
fn sign(
    ready: &ReadyNotice,
    url: &Url,
    secrets: &Secrets,
    now: Timestamp,
) -> Result<Signed, Failure> {
    let key = &ready.stored.notice.key;
    let slot = Slot::Destination(key.destination.clone());
    Scheme::standard_webhooks()
        .sign(
            secrets.get(&slot),
            url.as_str(),
            key.id.as_str(),
            ready.body.as_bytes(),
            now,
        )
        .map_err(|_| {
            Failure::because(format!(
                "there is no usable signing secret; run `hookbook secret add {slot}`"
            ))
        })
}

/// Describes an answer that is not 2xx.
async fn refusal(mut response: Response, now: Timestamp) -> Failure {
    let status = response.status();
    let header = response.headers().get(RETRY_AFTER);
    let not_before = header.and_then(|header| retry_after(header.to_str().ok()?, now));

    let mut reply = match tokio::time::timeout(REPLY_TIMEOUT, response.chunk()).await {
        Ok(Ok(Some(first_chunk))) => first_chunk.to_vec(),
        _ => Vec::new(),
    };
    reply.truncate(MAX_REPLY_BYTES);
    let reason = format!("answered {status} {}", String::from_utf8_lossy(&reply));
    Failure {
        status: Some(status.as_u16()),
        reason: reason.trim_end().into(),
        not_before,
    }
}

/// Reads `Retry-After`, which is a number of seconds or a date.
fn retry_after(header: &str, now: Timestamp) -> Option<Timestamp> {
    match header.parse::<u32>() {
        Ok(seconds) => now
            .checked_add(SignedDuration::from_secs(seconds.into()))
            .ok(),
        Err(_) => DateTimeParser::new().parse_timestamp(header).ok(),
    }
}

fn root_cause(mut error: &dyn Error) -> String {
    while let Some(cause) = error.source() {
        error = cause;
    }
    error.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let second =
            |header| retry_after(header, Timestamp::constant(100, 0)).map(Timestamp::as_second);
        assert_eq!(second("30"), Some(130));
        assert_eq!(second("Thu, 01 Jan 1970 00:10:00 GMT"), Some(600));
        assert_eq!(second("-5"), None);
    }
}

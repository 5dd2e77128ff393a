//! Makes one attempt at an HTTP destination.

use std::collections::HashMap;
use std::error::Error;
use std::time::Duration;

use hookbook_books::DestinationName;
use hookbook_config::{Secrets, Slot};
use hookbook_verify::{Scheme, Secret, SignError, Signed};
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};
use reqwest::Response;
use reqwest::header::RETRY_AFTER;
use tokio::sync::Mutex;
use url::{Position, Url};

use super::attempt::{Outcome, Verdict};
use super::{Content, ReadyNotice};
use crate::Clock;

/// After a timeout a destination is left alone for this long, so that its backlog does not tie up
/// the couriers.
const COOLDOWN: SignedDuration = SignedDuration::from_secs(30);
/// An app that drips its answer must not hold a courier for the sake of the record.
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
        ready: &ReadyNotice<'_>,
        url: &Url,
        secrets: &Secrets,
    ) -> Outcome {
        let destination = &ready.destination.name;
        let now = (self.clock)();
        if let Some(until) = self.end_of_cooldown(destination, now).await {
            return Outcome {
                verdict: Verdict::Retry {
                    not_before: Some(until),
                },
                ..Outcome::unanswered("not tried: the destination has just timed out")
            };
        }

        let slot = Slot::Destination(destination.clone());
        let secrets = secrets.get(&slot);
        let signed = match sign(ready, url, secrets, now) {
            Ok(signed) => signed,
            Err(SignError::Key | SignError::NoPrivateKey) => {
                return Outcome::unanswered(format!(
                    "there is no usable signing secret; run `hookbook secret add {slot}`"
                ));
            }
            Err(other) => return Outcome::unanswered(other),
        };
        let request = self
            .client
            .post(with_query_of(url, &signed))
            .headers(signed.headers)
            .body(signed.body)
            .timeout(self.timeout);
        match request.send().await {
            Ok(response) => {
                let mut outcome = outcome_of(response, now).await;
                if let Content::Raw(scheme, _) = &ready.content {
                    outcome.answer = scheme.hide_tokens(&outcome.answer, secrets);
                }
                outcome
            }
            Err(error) if error.is_timeout() => {
                let until = (self.clock)() + COOLDOWN;
                self.cooling_until
                    .lock()
                    .await
                    .insert(destination.clone(), until);
                Outcome::unanswered(format!("no answer within {:?}", self.timeout))
            }
            // The URL is left out, since it may hold a token.
            Err(error) => Outcome::unanswered(root_cause(&error.without_url())),
        }
    }

    async fn end_of_cooldown(
        &self,
        destination: &DestinationName,
        now: Timestamp,
    ) -> Option<Timestamp> {
        let until = *self.cooling_until.lock().await.get(destination)?;
        (now < until).then_some(until)
    }
}

/// Signs so that the app may hold any one of the destination's secrets.
fn sign(
    ready: &ReadyNotice,
    url: &Url,
    secrets: &[Secret],
    now: Timestamp,
) -> Result<Signed, SignError> {
    let notice = &ready.stored.notice;
    // A handler sees neither a password nor a fragment as part of its URL.
    let origin = url.origin().ascii_serialization();
    let url = origin + &url[Position::BeforePath..Position::AfterQuery];
    match &ready.content {
        Content::Envelope(body) => {
            let id = notice.key.id.as_str();
            Scheme::standard_webhooks().sign(secrets, &url, id, body.as_bytes(), now)
        }
        Content::Raw(scheme, original) => {
            scheme.sign_anew(original, secrets, notice.attempts, &url, now)
        }
    }
}

/// A scheme may have added to the query.
fn with_query_of(url: &Url, signed: &Signed) -> Url {
    let mut url = url.clone();
    url.set_query(signed.url.split_once('?').map(|(_, query)| query));
    url
}

async fn outcome_of(mut response: Response, now: Timestamp) -> Outcome {
    let status = response.status();
    let header = response.headers().get(RETRY_AFTER);
    let not_before = header.and_then(|header| retry_after(header.to_str().ok()?, now));
    let verdict = if status.is_success() {
        Verdict::Taken
    } else {
        Verdict::Retry { not_before }
    };
    let answer = match tokio::time::timeout(REPLY_TIMEOUT, response.chunk()).await {
        Ok(Ok(Some(first_chunk))) => String::from_utf8_lossy(&first_chunk).into_owned(),
        _ => String::new(),
    };
    Outcome {
        verdict,
        status: Some(status),
        answer,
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

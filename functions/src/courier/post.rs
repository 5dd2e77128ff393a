//! One attempt at an HTTP destination.

use hookbook_config::Slot;
use hookbook_store::NoticeKey;
use hookbook_verify::Scheme;
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};
use url::Url;

use super::{Courier, Miss, Parcel};
use crate::Settings;

/// After a timeout a destination is left alone for this long, so that its backlog does not tie up the couriers.
const REST: SignedDuration = SignedDuration::from_secs(30);
const MAX_REPLY_BYTES: usize = 200;

impl Courier {
    pub(super) async fn post(
        &self,
        parcel: &Parcel<'_>,
        url: &Url,
        settings: &Settings,
    ) -> Result<u16, Miss> {
        let (NoticeKey { destination, id }, now) = (&parcel.notice.key, self.context.now());
        if let Some(&until) = self
            .resting_until
            .lock()
            .await
            .get(destination)
            .filter(|&&until| now < until)
        {
            return Err(Miss {
                not_before: Some(until),
                ..Miss::because("not tried: the destination has just timed out")
            });
        }
        let slot = Slot::Destination(destination.clone());
        let signed = (Scheme::standard_webhooks().sign(
            settings.secrets.get(&slot),
            url.as_str(),
            id,
            parcel.body.as_bytes(),
            now,
        ))
        .map_err(|_| {
            Miss::because(format!(
                "there is no usable signing secret; run `hookbook secret add {slot}`"
            ))
        })?;

        let request = self
            .http
            .post(url.clone())
            .headers(signed.headers)
            .body(signed.body)
            .timeout(self.attempt_timeout);
        let mut response = match request.send().await {
            Ok(response) if response.status().is_success() => {
                return Ok(response.status().as_u16());
            }
            Ok(response) => response,
            Err(error) if error.is_timeout() => {
                self.resting_until
                    .lock()
                    .await
                    .insert(destination.clone(), self.context.now() + REST);
                return Err(Miss::because(format!(
                    "no answer within {:?}",
                    self.attempt_timeout
                )));
            }
            // Without the URL, which may hold a token.
            Err(error) => return Err(Miss::because(root_cause(&error.without_url()))),
        };
        let (status, not_before) = (response.status(), retry_after(&response, now));
        let reply = response.chunk().await.ok().flatten().unwrap_or_default();
        let reply = String::from_utf8_lossy(&reply[..reply.len().min(MAX_REPLY_BYTES)]);
        Err(Miss {
            status: Some(status.as_u16()),
            reason: format!("answered {status} {reply}").trim_end().into(),
            not_before,
        })
    }
}

/// `Retry-After` is a number of seconds or a date.
fn retry_after(response: &reqwest::Response, now: Timestamp) -> Option<Timestamp> {
    let text = response
        .headers()
        .get(http::header::RETRY_AFTER)?
        .to_str()
        .ok()?;
    match text.parse::<u32>() {
        Ok(seconds) => now
            .checked_add(SignedDuration::from_secs(seconds.into()))
            .ok(),
        Err(_) => DateTimeParser::new().parse_timestamp(text).ok(),
    }
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source())
        .last()
        .unwrap_or(error)
        .to_string()
}

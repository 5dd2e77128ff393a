//! Answers the challenges that providers send when an endpoint is registered.
//!
//! A challenge is answered only after verification, because two of the answers are MACs of text
//! that the sender picks.

use http::HeaderName;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::mac::{Encoding, Hash, KeyForm};
use crate::{Delivery, Secret, json};

/// The kind of challenge that a provider sends.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Handshake {
    Slack,
    Zoom,
    StandardWebhooks,
    Discord,
}

/// How a challenge is answered.
pub(crate) enum Answer {
    /// The request was nothing but a challenge, and this JSON is the whole reply.
    Body(Value),
    /// The request was nothing but a ping, which wants a reply with no content.
    Nothing,
    /// The challenge came in an unsigned header, so the body is still recorded. This header is
    /// added to the usual reply.
    Header { name: &'static str, value: String },
}

impl Handshake {
    pub(crate) fn answers_with_mac(self) -> bool {
        matches!(self, Self::Zoom | Self::StandardWebhooks)
    }

    /// Returns the answer, if the delivery holds this kind of challenge.
    pub(crate) fn answer(
        self,
        delivery: Delivery,
        root: &RawValue,
        secret: &Secret,
    ) -> Option<Answer> {
        match self {
            Self::Slack => answer_slack(root),
            Self::Zoom => answer_zoom(root, secret),
            Self::StandardWebhooks => answer_standard_webhooks(delivery, secret),
            Self::Discord => answer_discord(root),
        }
    }
}

fn answer_slack(root: &RawValue) -> Option<Answer> {
    if json::text(root, "/type")? != "url_verification" {
        return None;
    }
    let token = json::text(root, "/challenge")?;
    Some(Answer::Body(json!({"challenge": token})))
}

fn answer_zoom(root: &RawValue, secret: &Secret) -> Option<Answer> {
    if json::text(root, "/event")? != "endpoint.url_validation" {
        return None;
    }
    let token = json::text(root, "/payload/plainToken")?;
    let mac = Hash::Sha256.mac(secret.expose().as_bytes(), &[token.as_bytes()]);
    let body = json!({"plainToken": token, "encryptedToken": hex::encode(mac)});
    Some(Answer::Body(body))
}

fn answer_standard_webhooks(delivery: Delivery, secret: &Secret) -> Option<Answer> {
    let challenge = delivery.header(&HeaderName::from_static("webhook-challenge"))?;
    let signing_key = KeyForm::Base64.keys(secret.expose()).pop()?;
    let challenge_key = Hash::Sha256.mac(&signing_key, &[b"wev-v1"]);
    let mac = Hash::Sha256.mac(&challenge_key, &[challenge.as_bytes()]);
    Some(Answer::Header {
        name: "webhook-challenge-response",
        value: format!("v1,{}", Encoding::Base64.encode(&mac)),
    })
}

/// Discord pings a URL for events with type 0. It pings one for interactions with type 1, which is
/// also the type of every event.
fn answer_discord(root: &RawValue) -> Option<Answer> {
    let has_event = json::at(root, "/event").is_some();
    match json::text(root, "/type")?.as_str() {
        "0" => Some(Answer::Nothing),
        "1" if !has_event => Some(Answer::Body(json!({"type": 1}))),
        _ => None,
    }
}

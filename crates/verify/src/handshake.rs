//! The challenges that providers send when an endpoint is registered. They are answered only after verification:
//! two of the answers are MACs of text that the sender picks.

use http::HeaderName;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::mac::{Encoding, Hash, KeyForm};
use crate::{Delivery, Reply, Secret, json};

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Handshake {
    Slack,
    Zoom,
    StandardWebhooks,
}

impl Handshake {
    /// Puts the answer to a challenge into `reply`. True if the request was nothing but a challenge.
    pub(crate) fn answer(
        self,
        delivery: Delivery,
        root: &RawValue,
        secret: &Secret,
        reply: &mut Reply,
    ) -> bool {
        let challenge = |pointer, wanted: &str, token| {
            json::text(root, pointer)
                .filter(|kind| kind == wanted)
                .and_then(|_| json::text(root, token))
        };
        let body = match self {
            Self::Slack => challenge("/type", "url_verification", "/challenge")
                .map(|token| json!({"challenge": token})),
            Self::Zoom => challenge("/event", "endpoint.url_validation", "/payload/plainToken")
                .map(|token| {
                    let mac = Hash::Sha256.mac(secret.expose().as_bytes(), &[token.as_bytes()]);
                    json!({"plainToken": token, "encryptedToken": hex::encode(mac)})
                }),
            // This challenge is an unsigned header, so the body that came with it is still recorded.
            Self::StandardWebhooks => {
                reply.headers.extend(
                    challenge_response(delivery, secret)
                        .map(|mac| ("webhook-challenge-response", mac)),
                );
                None
            }
        };
        let Some(body) = body else { return false };
        *reply = Reply {
            status: 200,
            headers: vec![("content-type", "application/json".into())],
            body: body.to_string(),
        };
        true
    }
}

fn challenge_response(delivery: Delivery, secret: &Secret) -> Option<String> {
    let challenge = delivery.header(&HeaderName::from_static("webhook-challenge"))?;
    let key = Hash::Sha256.mac(KeyForm::Base64.keys(secret.expose()).first()?, &[b"wev-v1"]);
    Some(format!(
        "v1,{}",
        Encoding::Base64.encode(&Hash::Sha256.mac(&key, &[challenge.as_bytes()]))
    ))
}

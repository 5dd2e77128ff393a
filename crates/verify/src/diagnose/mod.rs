//! Says why a signature fails, by undoing the usual mistakes one at a time.
//!
//! The hints tell how close a guess came, so they are for the operator and never for the sender.

mod mistakes;
mod spacing;

use jiff::Timestamp;

use crate::{Delivery, Refusal, Scheme, Secret};

/// Returns hints on why a delivery is refused, or none if it is accepted.
///
/// `other_endpoints` holds the name and the secrets of each other endpoint, in case the delivery
/// was meant for one of them. No hint contains a secret.
pub fn diagnose(
    scheme: &Scheme,
    delivery: Delivery,
    secrets: &[Secret],
    other_endpoints: &[(&str, &[Secret])],
    now: Timestamp,
) -> Vec<String> {
    let Err(refusal) = scheme.verify(delivery, secrets, now) else {
        return Vec::new();
    };
    let mut hints = match &refusal {
        Refusal::Stale { .. } | Refusal::Early { .. } => vec![format!(
            "The signature is right, but the request was {refusal}. \
             It is a replay, or one of the two clocks is wrong."
        )],
        Refusal::Missing | Refusal::Malformed(_) => header_hints(scheme, delivery, &refusal),
        Refusal::Bad => Mismatch {
            scheme,
            delivery,
            secrets,
            now,
        }
        .hints(other_endpoints),
    };
    if hints.is_empty() {
        let causes = if scheme.sends_token() {
            "the token is another one"
        } else {
            "the secret is another one, or the body was changed on its way"
        };
        hints.push(format!("No usual mistake explains it: {causes}."));
    }
    for secret in secrets {
        if let Err(fault) = scheme.check_secret(secret) {
            hints.push(format!("Secret {}: {fault}.", secret.fingerprint()));
        }
    }
    hints
}

/// Says where the scheme looked for a signature, and which other schemes would find one.
fn header_hints(scheme: &Scheme, delivery: Delivery, refusal: &Refusal) -> Vec<String> {
    let place = match scheme.recipe.header.usual() {
        Some(name) => format!("the header {name}"),
        None => "each item's hmacSignature".into(),
    };
    let mut hints = vec![format!(
        "Scheme `{}` reads {place}: {refusal}.",
        scheme.name()
    )];
    for other in Scheme::all() {
        if other.is_suggested_by(delivery) {
            hints.push(format!(
                "The request carries another provider's signature: it fits scheme = \"{}\".",
                other.name()
            ));
        }
    }
    hints
}

/// A delivery whose signature is well formed but matches none of the secrets.
struct Mismatch<'a> {
    scheme: &'a Scheme,
    delivery: Delivery<'a>,
    secrets: &'a [Secret],
    now: Timestamp,
}

impl Mismatch<'_> {
    fn hints(&self, other_endpoints: &[(&str, &[Secret])]) -> Vec<String> {
        let mut hints = Vec::new();
        for secret in self.secrets {
            if let Some(mistake) = self.secret_mistake(secret) {
                hints.push(format!(
                    "It matches secret {} {mistake}.",
                    secret.fingerprint()
                ));
            }
        }
        for (name, secrets) in other_endpoints {
            if self.signature_holds(self.delivery, secrets) {
                hints.push(format!(
                    "It matches the secret of another endpoint, `{name}`. \
                     Send it there, or swap the secrets."
                ));
            }
        }
        if let Some(mistake) = self.body_mistake() {
            hints.push(format!(
                "The body {mistake} after it was signed. Pass the raw bytes through unchanged."
            ));
        }
        if self.scheme.signs_url() {
            if let Some(url) = self.signed_url() {
                hints.push(format!(
                    "It was signed for another URL, {url}. Set `public_url` to that."
                ));
            } else if hints.is_empty() {
                hints.push(format!(
                    "This scheme signs the URL. If {} is not exactly the URL registered with the \
                     provider, set `public_url`.",
                    self.delivery.url
                ));
            }
        }
        hints
    }

    /// Describes how the sender's copy of this secret differs, if that explains the mismatch.
    fn secret_mistake(&self, secret: &Secret) -> Option<&'static str> {
        for guess in mistakes::secrets(secret.expose()) {
            if let Ok(secret) = Secret::new(&guess.original)
                && self.signature_holds(self.delivery, &[secret])
            {
                return Some(guess.mistake);
            }
        }
        None
    }

    /// Describes what happened to the body on its way, if that explains the mismatch.
    fn body_mistake(&self) -> Option<&'static str> {
        for guess in mistakes::bodies(self.delivery.body) {
            let delivery = Delivery {
                body: &guess.original,
                ..self.delivery
            };
            if self.signature_holds(delivery, self.secrets) {
                return Some(guess.mistake);
            }
        }
        None
    }

    /// Returns the URL that the sender signed, if it is a near miss of ours.
    fn signed_url(&self) -> Option<String> {
        mistakes::urls(self.delivery.url).into_iter().find(|url| {
            let delivery = Delivery {
                url,
                ..self.delivery
            };
            self.signature_holds(delivery, self.secrets)
        })
    }

    /// Tells whether the signature matches, however old it is.
    fn signature_holds(&self, delivery: Delivery, secrets: &[Secret]) -> bool {
        matches!(
            self.scheme.verify(delivery, secrets, self.now),
            Ok(_) | Err(Refusal::Stale { .. } | Refusal::Early { .. })
        )
    }
}

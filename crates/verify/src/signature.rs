//! Finds the signatures in a header, and checks them against our secrets.

use subtle::{Choice, ConstantTimeEq};

use crate::public_key::PublicKey;
use crate::recipe::{Algorithm, Place, Recipe, SEPARATORS};
use crate::{Delivery, MAX_SIGNATURES, Refusal, Secret};

/// A signature that a sender claims, decoded and of the right length.
pub(crate) struct Signature(Vec<u8>);

impl Signature {
    /// Decodes a signature, or returns `None` if its encoding or length is not the recipe's.
    pub(crate) fn decode(recipe: &Recipe, text: &str) -> Option<Self> {
        let bytes = recipe.encoding.decode(text)?;
        let has_right_length = match recipe.algorithm {
            Algorithm::Hmac => bytes.len() == recipe.hash.output_bytes(),
            Algorithm::PublicKey(curve) => curve.signature_bytes().contains(&bytes.len()),
            Algorithm::Token(_) => false,
        };
        has_right_length.then_some(Self(bytes))
    }
}

/// Returns the first secret under which `message` has one of these signatures.
pub(crate) fn matching_secret<'a>(
    recipe: &Recipe,
    secrets: &'a [Secret],
    message: &[&[u8]],
    signatures: &[Signature],
) -> Result<&'a Secret, Refusal> {
    let has_signed = |secret: &&Secret| match recipe.algorithm {
        Algorithm::Hmac => {
            let keys = recipe.key.keys(secret.expose());
            keys.iter()
                .any(|key| is_among(&recipe.hash.mac(key, message), signatures))
        }
        Algorithm::PublicKey(_) => recipe
            .public_key(secret)
            .is_some_and(|key| verifies_any(&key, &message.concat(), signatures)),
        Algorithm::Token(_) => false,
    };
    secrets.iter().find(has_signed).ok_or(Refusal::Bad)
}

fn verifies_any(key: &PublicKey, message: &[u8], signatures: &[Signature]) -> bool {
    signatures
        .iter()
        .any(|Signature(claimed)| key.verifies(message, claimed))
}

/// Compares a MAC with every signature, in constant time.
fn is_among(mac: &[u8], signatures: &[Signature]) -> bool {
    let mut found = Choice::from(0);
    for Signature(claimed) in signatures {
        found |= mac.ct_eq(claimed);
    }
    found.into()
}

/// Returns the well-formed signatures in the header. A malformed one does not spoil the others.
pub(crate) fn parse_header(recipe: &Recipe, delivery: Delivery) -> Result<Vec<Signature>, Refusal> {
    let header = required_header(recipe, delivery)?;
    let mut candidates: Vec<_> = fields_after(&header, &recipe.prefix).collect();
    if recipe.prefix_optional && !recipe.prefix.is_empty() {
        candidates.extend(header.split(SEPARATORS));
    }
    let signatures: Vec<_> = candidates
        .into_iter()
        .filter_map(|text| Signature::decode(recipe, text))
        .take(MAX_SIGNATURES + 1)
        .collect();
    match signatures.len() {
        0 => Err(Refusal::Malformed(
            "no signature in the header has the right prefix, encoding and length",
        )),
        1..=MAX_SIGNATURES => Ok(signatures),
        _ => Err(Refusal::Malformed(
            "the header holds more than 16 signatures",
        )),
    }
}

/// Returns the value at a place in the headers. It never looks into the body, so it is safe to
/// call before the signature has been checked.
pub(crate) fn read_from_headers(
    recipe: &Recipe,
    delivery: Delivery,
    place: &Place,
) -> Option<String> {
    match place {
        Place::Header(name) => delivery.header(name),
        Place::Signature(prefix) => {
            let header = header(recipe, delivery)?;
            fields_after(&header, prefix).next().map(String::from)
        }
        Place::Body(_) => None,
    }
}

pub(crate) fn required_header(recipe: &Recipe, delivery: Delivery) -> Result<String, Refusal> {
    header(recipe, delivery).ok_or_else(|| why_no_header(recipe, delivery))
}

fn header(recipe: &Recipe, delivery: Delivery) -> Option<String> {
    recipe.header.iter().find_map(|name| delivery.header(name))
}

/// Tells a signature header that is absent or blank from one that is not UTF-8.
fn why_no_header(recipe: &Recipe, delivery: Delivery) -> Refusal {
    let was_sent = recipe
        .header
        .iter()
        .filter_map(|name| delivery.headers.get(name))
        .any(|value| !value.as_bytes().trim_ascii().is_empty());
    if was_sent {
        Refusal::Malformed("the signature header is not text")
    } else {
        Refusal::Missing
    }
}

/// Yields the values that follow `prefix` in a header.
fn fields_after<'a>(header: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    // Splitting first would not do, because the prefix `v1,` contains a separator.
    let later_starts = header.match_indices(SEPARATORS).map(|(at, _)| at + 1);
    std::iter::once(0)
        .chain(later_starts)
        .filter_map(move |start| {
            let rest = header[start..].strip_prefix(prefix)?;
            rest.split(SEPARATORS).next()
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_counts_only_at_the_start_of_a_field_and_may_contain_a_separator() {
        let values: Vec<_> = fields_after("v1,one xv1,two v2,three;v1,four", "v1,").collect();
        assert_eq!(values, ["one", "four"]);
    }
}

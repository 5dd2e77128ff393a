//! Adyen signs eight fields of each item, and puts the signature beside them.
//!
//! This is the one place where a body is parsed before it is verified. Nothing is read from it but
//! those fields and the signature.

use serde_json::value::RawValue;

use crate::payload::batch;
use crate::recipe::Recipe;
use crate::signature::{Signature, matching_secret};
use crate::signing_key::SigningKey;
use crate::{Refusal, Secret, Wrapping, json};

const ITEMS: &str = "/notificationItems";
const ITEM: &str = "/NotificationRequestItem";
const SIGNATURE: &str = "/NotificationRequestItem/additionalData/hmacSignature";
const SIGNED_FIELDS: [&str; 8] = [
    "/pspReference",
    "/originalReference",
    "/merchantAccountCode",
    "/merchantReference",
    "/amount/value",
    "/amount/currency",
    "/eventCode",
    "/success",
];

/// Verifies every item, and returns the secret that signed the last.
pub(crate) fn verify<'a>(
    recipe: &Recipe,
    body: &[u8],
    secrets: &'a [Secret],
) -> Result<&'a Secret, Refusal> {
    let root = serde_json::from_slice(body).map_err(|_| Refusal::Missing)?;
    let list = json::at(root, ITEMS).ok_or(Refusal::Missing)?;
    let items = batch(list, recipe.max_batch)
        .map_err(|_| Refusal::Malformed("the items are not a list of at most 1000"))?;

    let mut last_secret = None;
    for item in items {
        last_secret = Some(verify_item(recipe, item, secrets)?);
    }
    last_secret.ok_or(Refusal::Missing)
}

fn verify_item<'a>(
    recipe: &Recipe,
    wrapper: &RawValue,
    secrets: &'a [Secret],
) -> Result<&'a Secret, Refusal> {
    let item = json::at(wrapper, ITEM).ok_or(Refusal::Missing)?;
    let encoded = json::text(wrapper, SIGNATURE).ok_or(Refusal::Missing)?;
    let signature = Signature::decode(recipe, &encoded).ok_or(Refusal::Malformed(
        "hmacSignature is not 32 bytes in base64",
    ))?;
    matching_secret(
        recipe,
        secrets,
        &[signed_text(item).as_bytes()],
        &[signature],
    )
}

fn signed_text(item: &RawValue) -> String {
    SIGNED_FIELDS
        .map(|pointer| json::text(item, pointer).unwrap_or_default())
        .join(":")
}

/// Returns the body with a signature written into each item, or `None` if it lacks Adyen's shape.
pub(crate) fn sign(recipe: &Recipe, key: &SigningKey, body: &[u8]) -> Option<Vec<u8>> {
    let root = serde_json::from_slice(body).ok()?;
    let items = batch(json::at(root, ITEMS)?, recipe.max_batch).ok()?;
    let mut signed = Vec::new();
    for wrapper in &items {
        let text = signed_text(json::at(wrapper, ITEM)?);
        let signature = key
            .sign(recipe.hash, recipe.encoding, &[text.as_bytes()])
            .ok()?;
        let bytes = wrapper.get().as_bytes();
        signed.push(json::with_value(bytes, SIGNATURE, signature.into())?);
    }
    Some(Wrapping::of(body, &items)?.around(&signed.join(&b',')))
}

//! Adyen signs eight fields of each item, and puts the signature beside them.
//!
//! This is the one place where a body is parsed before it is verified. Nothing is read from it but
//! those fields and the signature.

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::payload::batch;
use crate::recipe::Recipe;
use crate::signature::{Signature, matching_secret};
use crate::{Refusal, Secret, json};

const ITEMS: &str = "/notificationItems";
const ITEM: &str = "/NotificationRequestItem";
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
    let items =
        batch(list).map_err(|_| Refusal::Malformed("the items are not a list of at most 1000"))?;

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
    let encoded = json::text(item, "/additionalData/hmacSignature").ok_or(Refusal::Missing)?;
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
pub(crate) fn sign(recipe: &Recipe, key: &[u8], body: &[u8]) -> Option<Vec<u8>> {
    let mut root: Value = serde_json::from_slice(body).ok()?;
    for wrapper in root.pointer_mut(ITEMS)?.as_array_mut()? {
        let item = wrapper.pointer_mut(ITEM)?;
        let text = signed_text(&to_raw_value(item).ok()?);
        let signature = recipe.encoded_mac(key, &[text.as_bytes()]);
        let additional_data = item
            .as_object_mut()?
            .entry("additionalData")
            .or_insert_with(|| json!({}));
        additional_data
            .as_object_mut()?
            .insert("hmacSignature".into(), signature.into());
    }
    serde_json::to_vec(&root).ok()
}

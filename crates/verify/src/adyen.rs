//! Adyen signs eight fields of each item and puts the signature beside them. This is the one place where a body is
//! parsed before it is verified, and nothing but those fields is read.

use serde_json::Value;
use serde_json::value::RawValue;

use crate::verified::batch;
use crate::{Refusal, Scheme, Secret, json};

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

/// Every item must verify.
pub(crate) fn verify<'a>(
    scheme: &Scheme,
    body: &[u8],
    secrets: &'a [Secret],
) -> Result<&'a Secret, Refusal> {
    let root = serde_json::from_slice(body).map_err(|_| Refusal::Missing)?;
    json::at(root, ITEMS).ok_or(Refusal::Missing)?;
    let items = batch(root, ITEMS)
        .map_err(|_| Refusal::Malformed("the items are not a list of at most 1000"))?;
    items
        .into_iter()
        .try_fold(None, |_, item| verify_item(scheme, item, secrets).map(Some))?
        .ok_or(Refusal::Missing)
}

fn verify_item<'a>(
    scheme: &Scheme,
    item: &RawValue,
    secrets: &'a [Secret],
) -> Result<&'a Secret, Refusal> {
    let item = json::at(item, ITEM).ok_or(Refusal::Missing)?;
    let signature = json::text(item, "/additionalData/hmacSignature").ok_or(Refusal::Missing)?;
    let signature = scheme.decode(&signature).ok_or(Refusal::Malformed(
        "hmacSignature is not 32 bytes in base64",
    ))?;
    scheme.matching(secrets, &[signed_text(item).as_bytes()], &[signature])
}

fn signed_text(item: &RawValue) -> String {
    SIGNED_FIELDS
        .map(|pointer| json::text(item, pointer).unwrap_or_default())
        .join(":")
}

/// The body with a signature written into each item, if it has Adyen's shape.
pub(crate) fn sign(body: &[u8], signature: impl Fn(&[&[u8]]) -> String) -> Option<Vec<u8>> {
    let mut root: Value = serde_json::from_slice(body).ok()?;
    for item in root.pointer_mut(ITEMS)?.as_array_mut()? {
        let item = item.pointer_mut(ITEM)?;
        let signature =
            signature(&[signed_text(&serde_json::value::to_raw_value(item).ok()?).as_bytes()]);
        let extra = item
            .as_object_mut()?
            .entry("additionalData")
            .or_insert_with(|| serde_json::json!({}));
        extra
            .as_object_mut()?
            .insert("hmacSignature".into(), signature.into());
    }
    serde_json::to_vec(&root).ok()
}

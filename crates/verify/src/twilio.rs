//! Twilio signs the URL followed by a form's sorted fields. For JSON it signs the URL alone, after
//! adding the body's hash to the query.

use sha2::{Digest, Sha256};

use crate::form::Form;
use crate::recipe::Recipe;
use crate::signature::{self, matching_secret};
use crate::{Delivery, Refusal, Secret};

const BODY_HASH: &str = "bodySHA256";

/// Returns the secret that signed the delivery, whether or not the signed URL had a port.
pub(crate) fn verify<'a>(
    recipe: &Recipe,
    delivery: Delivery,
    secrets: &'a [Secret],
) -> Result<&'a Secret, Refusal> {
    let signatures = signature::parse_header(recipe, delivery)?;
    let fields = match body_hash_in(delivery.url) {
        Some(claimed) if claimed == body_hash(delivery.body) => String::new(),
        Some(_) => return Err(Refusal::Bad),
        None => sorted_fields(delivery.body).ok_or(Refusal::Bad)?,
    };

    let message = [delivery.url.as_bytes(), fields.as_bytes()];
    if let Ok(secret) = matching_secret(recipe, secrets, &message, &signatures) {
        return Ok(secret);
    }
    // Twilio sometimes signs the default port, and sometimes drops one that it was given.
    let other_url = with_port_toggled(delivery.url).ok_or(Refusal::Bad)?;
    let message = [other_url.as_bytes(), fields.as_bytes()];
    matching_secret(recipe, secrets, &message, &signatures)
}

/// Returns the text that is signed after the URL when the body is a form.
pub(crate) fn sorted_fields(body: &[u8]) -> Option<String> {
    Form::parse(body).map(Form::into_sorted_text)
}

/// Returns the URL to sign and to post to when the body is JSON.
pub(crate) fn with_body_hash(url: &str, body: &[u8]) -> String {
    let separator = if url.contains('?') { '&' } else { '?' };
    format!("{url}{separator}{BODY_HASH}={}", body_hash(body))
}

fn body_hash(body: &[u8]) -> String {
    hex::encode(Sha256::digest(body))
}

fn body_hash_in(url: &str) -> Option<String> {
    let (_, query) = url.split_once('?')?;
    let (_, hash) = form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == BODY_HASH)?;
    Some(hash.into_owned())
}

/// Removes the URL's port, or adds the default one if it has none.
fn with_port_toggled(url: &str) -> Option<String> {
    let (protocol, rest) = url.split_once("://")?;
    let path_start = rest.find(['/', '?']).unwrap_or(rest.len());
    let (authority, path) = rest.split_at(path_start);
    if let Some((host, _port)) = authority.rsplit_once(':') {
        return Some(format!("{protocol}://{host}{path}"));
    }
    let port = if protocol == "https" { 443 } else { 80 };
    Some(format!("{protocol}://{authority}:{port}{path}"))
}

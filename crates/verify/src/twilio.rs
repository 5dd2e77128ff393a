//! Twilio signs the URL with a form's sorted fields or, for JSON, a URL that carries the body's hash.

use sha2::{Digest, Sha256};

use crate::form::Form;
use crate::{Delivery, Refusal, Scheme, Secret};

const BODY_HASH: &str = "bodySHA256";

pub(crate) fn verify<'a>(
    scheme: &Scheme,
    delivery: Delivery,
    secrets: &'a [Secret],
) -> Result<&'a Secret, Refusal> {
    let signatures = scheme.signatures(delivery)?;
    let query = delivery.url.split_once('?').map_or("", |(_, query)| query);
    let fields = match form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == BODY_HASH)
    {
        Some((_, hash)) if hash == hex::encode(Sha256::digest(delivery.body)) => String::new(),
        Some(_) => return Err(Refusal::Bad),
        None => sorted_fields(delivery.body).ok_or(Refusal::Bad)?,
    };
    let signed_for =
        |url: &str| scheme.matching(secrets, &[url.as_bytes(), fields.as_bytes()], &signatures);
    signed_for(delivery.url).or_else(|bad| signed_for(&with_port_toggled(delivery.url).ok_or(bad)?))
}

/// The URL to post to, and what is signed after it.
pub(crate) fn to_sign(url: &str, body: &[u8], is_form: bool) -> Option<(String, String)> {
    if is_form {
        return Some((url.into(), sorted_fields(body)?));
    }
    let joint = if url.contains('?') { '&' } else { '?' };
    let hash = hex::encode(Sha256::digest(body));
    Some((format!("{url}{joint}{BODY_HASH}={hash}"), String::new()))
}

fn sorted_fields(body: &[u8]) -> Option<String> {
    Form::parse(body).map(Form::into_sorted_text)
}

/// Twilio sometimes signs the default port and sometimes drops a given one.
fn with_port_toggled(url: &str) -> Option<String> {
    let (protocol, rest) = url.split_once("://")?;
    let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    Some(match authority.rsplit_once(':') {
        Some((host, _)) => format!("{protocol}://{host}{path}"),
        None => format!(
            "{protocol}://{authority}:{}{path}",
            if protocol == "https" { 443 } else { 80 }
        ),
    })
}

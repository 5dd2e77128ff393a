//! Says why a signature fails, by undoing the usual mistakes one at a time. For the operator's eyes only.

use jiff::Timestamp;

use crate::recipe::Part;
use crate::secret::{extra_prefix, unpadded};
use crate::{Delivery, Refusal, Scheme, Secret, json};

/// Hints on a refused delivery. `others` are the other endpoints, by name, with their secrets.
pub fn diagnose(
    scheme: &Scheme,
    delivery: Delivery,
    secrets: &[Secret],
    others: &[(&str, &[Secret])],
    now: Timestamp,
) -> Vec<String> {
    let Err(refusal) = scheme.verify(delivery, secrets, now) else {
        return Vec::new();
    };
    let mut hints = match &refusal {
        Refusal::Stale { .. } | Refusal::Early { .. } => vec![format!(
            "The signature is right, but the request was {refusal}. It is a replay, or one of the two clocks is wrong."
        )],
        Refusal::Missing | Refusal::Malformed(_) => header_hints(scheme, delivery, &refusal),
        Refusal::Bad => mismatch_hints(scheme, delivery, secrets, others, now),
    };
    if hints.is_empty() {
        hints.push(
            "No usual mistake explains it: the secret is another one, or the body was changed on its way.".into(),
        );
    }
    hints.extend(secrets.iter().filter_map(|secret| {
        scheme
            .check_secret(secret)
            .err()
            .map(|fault| format!("Secret {}: {fault}.", secret.fingerprint()))
    }));
    hints
}

fn header_hints(scheme: &Scheme, delivery: Delivery, refusal: &Refusal) -> Vec<String> {
    let place = scheme
        .recipe
        .header
        .0
        .last()
        .map_or("each item's hmacSignature".into(), |name| {
            format!("the header {name}")
        });
    let mut hints = vec![format!(
        "Scheme `{}` reads {place}: {refusal}.",
        scheme.name()
    )];
    // With no secrets, only a scheme that finds a well-formed signature gets as far as a mismatch.
    let fits = |other: &Scheme| {
        matches!(
            other.verify(delivery, &[], Timestamp::UNIX_EPOCH),
            Err(Refusal::Bad)
        )
    };
    hints.extend(Scheme::all().filter(fits).map(|other| {
        format!(
            "The request carries another provider's signature: it fits scheme = \"{}\".",
            other.name()
        )
    }));
    hints
}

fn mismatch_hints(
    scheme: &Scheme,
    delivery: Delivery,
    secrets: &[Secret],
    others: &[(&str, &[Secret])],
    now: Timestamp,
) -> Vec<String> {
    let matches = |delivery: Delivery, secrets: &[Secret]| {
        !matches!(
            scheme.verify(delivery, secrets, now),
            Err(Refusal::Missing | Refusal::Malformed(_) | Refusal::Bad)
        )
    };
    let mut hints = Vec::new();
    for secret in secrets {
        let mended = |(_, text): &(_, String)| {
            Secret::new(text).is_ok_and(|secret| matches(delivery, &[secret]))
        };
        let mistake = secret_variants(secret.expose()).into_iter().find(mended);
        hints.extend(
            mistake.map(|(how, _)| format!("It matches secret {} {how}.", secret.fingerprint())),
        );
    }
    for (name, _) in others
        .iter()
        .filter(|(_, secrets)| matches(delivery, secrets))
    {
        hints.push(format!("It matches the secret of another endpoint, `{name}`. Send it there, or swap the secrets."));
    }
    let mut bodies = body_variants(delivery.body).into_iter();
    if let Some((how, _)) = bodies.find(|(_, body)| matches(Delivery { body, ..delivery }, secrets))
    {
        hints.push(format!(
            "The body {how} after it was signed. Pass the raw bytes through unchanged."
        ));
    }
    if scheme.recipe.signed.has(&Part::Url) {
        match url_variants(delivery.url).into_iter().find(|url| matches(Delivery { url, ..delivery }, secrets)) {
            Some(url) => hints.push(format!("It was signed for another URL, {url}. Set `public_url` to that.")),
            None if hints.is_empty() => hints.push(format!(
                "This scheme signs the URL. If {} is not exactly the URL registered with the provider, set `public_url`.",
                delivery.url
            )),
            None => {}
        }
    }
    hints
}

fn secret_variants(text: &str) -> [(&'static str, String); 6] {
    let bare = unpadded(text);
    [
        (
            "without the whitespace or quotes that were pasted with it",
            bare.into(),
        ),
        (
            "without the prefix that was pasted with it",
            bare[extra_prefix(bare).map_or(0, str::len)..].into(),
        ),
        (
            "with the prefix `whsec_`, which is part of the key",
            format!("whsec_{bare}"),
        ),
        (
            "without its prefix `whsec_`, which the sender left out of the key",
            bare.trim_start_matches("whsec_").into(),
        ),
        (
            "followed by a line end: the sender's copy has whitespace pasted with it",
            format!("{bare}\n"),
        ),
        (
            "followed by a space: the sender's copy has whitespace pasted with it",
            format!("{bare} "),
        ),
    ]
}

fn body_variants(body: &[u8]) -> Vec<(&'static str, Vec<u8>)> {
    let text = String::from_utf8_lossy(body);
    let unix = text.replace("\r\n", "\n");
    let mut variants = vec![
        (
            "gained a byte-order mark",
            text.trim_start_matches('\u{feff}').into(),
        ),
        (
            "gained a final newline (a line end)",
            body.trim_ascii_end().to_vec(),
        ),
        (
            "lost its final newline (a line end)",
            [body, b"\n"].concat(),
        ),
        (
            "had its line ends changed from CRLF to LF",
            unix.replace('\n', "\r\n").into(),
        ),
        (
            "had its line ends changed from LF to CRLF",
            unix.trim_end().into(),
        ),
        ("had its line ends changed from LF to CRLF", unix.into()),
    ];
    let spacings = [
        (",", ":", None),
        (", ", ": ", None),
        (",", ": ", Some(2)),
        (",", ": ", Some(4)),
    ];
    for json in spacings.map(|(comma, colon, indent)| json::respaced(body, comma, colon, indent)) {
        variants.extend(
            [[&json, &b"\n"[..]].concat(), json]
                .map(|json| ("was re-serialised, with other spacing,", json)),
        );
    }
    variants
}

fn url_variants(url: &str) -> Vec<String> {
    let (path, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    let slashed = path
        .strip_suffix('/')
        .map_or_else(|| format!("{path}/"), Into::into);
    [url.into(), path.into(), slashed + query]
        .into_iter()
        .flat_map(|url: String| {
            [
                url.replacen("http:", "https:", 1),
                url.replacen("https:", "http:", 1),
            ]
        })
        .collect()
}

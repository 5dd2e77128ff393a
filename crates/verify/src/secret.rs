//! Holds secrets, and finds what was pasted along with one.

use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

const FINGERPRINT_BYTES: usize = 4;

/// A signing secret, a token, a public or private key, or an API key. It is never blank, and `Debug` hides it.
#[derive(Clone, Debug)]
pub struct Secret(SecretString);

/// Why some text cannot be a secret. The message never shows the secret.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SecretError {
    /// The text is empty, or nothing but whitespace.
    #[error("the secret is empty, and anyone could sign with an empty key")]
    Empty,
    /// The text has whitespace, a quote or a byte-order mark at one end.
    #[error(
        "the secret starts or ends with whitespace or a quote, which was probably pasted with it"
    )]
    Padded,
    /// Something such as `Bearer ` or `v1,` stands before the secret.
    #[error("the secret has the extra prefix `{extra}`; expected {expected}")]
    ExtraPrefix {
        /// The prefix, or `…` if it is too long to be shown safely.
        extra: String,
        /// A description of the scheme's secrets.
        expected: String,
    },
    /// The text lacks the scheme's prefix, or cannot be decoded into a key.
    #[error("the secret has the wrong form; expected {expected}")]
    Form {
        /// A description of the scheme's secrets.
        expected: String,
    },
    /// A shared token could be guessed.
    #[error("a token or a password needs at least {0} characters, so that nobody can guess it")]
    TooShort(usize),
    /// The key verifies, but something has to be signed with it.
    #[error(
        "that is a public key, and Hookbook needs a private one to sign with; let it generate one"
    )]
    PublicKey,
}

impl Secret {
    /// Wraps the text exactly as it is. This fails only if it is blank.
    pub fn new(text: &str) -> Result<Self, SecretError> {
        if text.trim().is_empty() {
            Err(SecretError::Empty)
        } else {
            Ok(Self(text.into()))
        }
    }

    /// Reads what an operator has pasted. Of a public key in PEM, that is the base64 alone.
    pub fn pasted(text: &str) -> Result<Self, SecretError> {
        let text = text.trim();
        let within_pem = text.strip_prefix("-----BEGIN PUBLIC KEY-----");
        match within_pem.and_then(|rest| rest.strip_suffix("-----END PUBLIC KEY-----")) {
            Some(lines) => Self::new(&String::from_iter(lines.split_whitespace())),
            None => Self::new(text),
        }
    }

    /// Reads a comma-separated list.
    ///
    /// The `v1,` of a signature, pasted by mistake, stays with its secret. Split off, it would make
    /// `v1` a key.
    pub fn list(text: &str) -> Result<Vec<Self>, SecretError> {
        let mut secrets = Vec::new();
        let mut rest = text;
        while let Some((first, others)) = split_first_secret(rest) {
            secrets.push(Self::new(first)?);
            rest = others.trim_start();
        }
        secrets.push(Self::new(rest)?);
        Ok(secrets)
    }

    /// Returns the secret's text, which must not reach a log or an error.
    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }

    /// Returns eight hexadecimal digits that name the secret, and that can be stored and shown.
    pub fn fingerprint(&self) -> String {
        hex::encode(&Sha256::digest(self.expose())[..FINGERPRINT_BYTES])
    }

    /// Tells whether `candidate` is this secret. It compares hashes in constant time, so the
    /// lengths need not be equal.
    pub fn matches(&self, candidate: &[u8]) -> bool {
        let ours = Sha256::digest(self.expose());
        let theirs = Sha256::digest(candidate);
        ours.ct_eq(&theirs).into()
    }
}

/// Splits a list at the first comma that is not part of a version tag.
fn split_first_secret(list: &str) -> Option<(&str, &str)> {
    let tag_length = version_tag(list).map_or(0, str::len);
    let comma = tag_length + list[tag_length..].find(',')?;
    Some((&list[..comma], &list[comma + 1..]))
}

/// Returns the tag, such as `v1,` or `v1=`, with which the text begins.
fn version_tag(text: &str) -> Option<&str> {
    match text.as_bytes() {
        [b'v', b'0'..=b'9', b',' | b'=', ..] => Some(&text[..3]),
        _ => None,
    }
}

/// Returns the text without the spaces and quotes that copying adds.
pub(crate) fn unpadded(text: &str) -> &str {
    text.trim_matches(is_padding)
}

fn is_padding(character: char) -> bool {
    character.is_whitespace() || matches!(character, '"' | '\'' | '\u{feff}')
}

/// Returns what stands before the secret itself: a version tag, or a label such as `Bearer `.
pub(crate) fn extra_prefix(text: &str) -> Option<&str> {
    if let Some(start) = text.rfind("whsec_")
        && start > 0
    {
        return Some(&text[..start]);
    }
    if let Some(tag) = version_tag(text) {
        return Some(tag);
    }
    ["Bearer ", "sha256="]
        .into_iter()
        .find(|label| text.starts_with(label))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_with_a_blank_entry_is_refused() {
        for list in ["", " ", "a,,b", "a,"] {
            assert_eq!(
                Secret::list(list).err(),
                Some(SecretError::Empty),
                "{list:?}"
            );
        }
    }

    #[test]
    fn a_version_tag_in_a_list_stays_with_its_secret() {
        let secrets = Secret::list("v1,whsec_a, b").unwrap();
        let texts: Vec<_> = secrets.iter().map(Secret::expose).collect();
        assert_eq!(texts, ["v1,whsec_a", "b"]);
    }
}

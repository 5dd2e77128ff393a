//! Holds secrets, and checks that they have the form that a scheme needs.

use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::Scheme;
use crate::mac::{Encoding, KeyForm};

const FINGERPRINT_BYTES: usize = 4;
/// An extra prefix that is longer may be another secret, which an error must not show.
const MAX_SHOWN_PREFIX_BYTES: usize = 8;

/// A signing secret or an API key. It is never blank, and `Debug` hides it.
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

impl Scheme {
    /// Catches a secret that cannot be the provider's, before it costs a delivery.
    pub fn check_secret(&self, secret: &Secret) -> Result<(), SecretError> {
        self.check_key(secret)?;
        if !secret.expose().starts_with(&self.recipe.secret_prefix) {
            return Err(self.wrong_form());
        }
        Ok(())
    }

    /// Catches a secret with which nobody would sign in this scheme. It need not be the provider's.
    pub fn check_key(&self, secret: &Secret) -> Result<(), SecretError> {
        let text = secret.expose();
        if unpadded(text) != text {
            return Err(SecretError::Padded);
        }
        if let Some(extra) = extra_prefix(text) {
            let shown = if extra.len() <= MAX_SHOWN_PREFIX_BYTES {
                extra
            } else {
                "…"
            };
            return Err(SecretError::ExtraPrefix {
                extra: shown.into(),
                expected: self.describe_secrets(),
            });
        }
        if self.recipe.key.keys(text).is_empty() {
            return Err(self.wrong_form());
        }
        Ok(())
    }

    fn wrong_form(&self) -> SecretError {
        SecretError::Form {
            expected: self.describe_secrets(),
        }
    }

    /// Makes a secret of this scheme's form from random bytes.
    pub fn secret_from(&self, entropy: &[u8; 32]) -> Secret {
        let text = match self.recipe.key {
            KeyForm::Text | KeyForm::Hex => {
                format!("{}{}", self.recipe.secret_prefix, hex::encode(entropy))
            }
            KeyForm::Base64 | KeyForm::Base64OrText => {
                format!("whsec_{}", Encoding::Base64.encode(entropy))
            }
        };
        Secret(text.into())
    }

    fn describe_secrets(&self) -> String {
        let prefix = &self.recipe.secret_prefix;
        match self.recipe.key {
            KeyForm::Hex => "hexadecimal digits".into(),
            KeyForm::Base64 => "`whsec_` followed by base64".into(),
            _ if prefix.is_empty() => "the secret alone, as the provider shows it".into(),
            _ => format!("text that starts with `{prefix}`"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault(scheme: &str, text: &str) -> String {
        let scheme = Scheme::named(scheme).unwrap();
        let secret = Secret::new(text).unwrap();
        scheme.check_secret(&secret).unwrap_err().to_string()
    }

    #[test]
    fn a_secret_of_the_wrong_form_is_caught() {
        assert_eq!(
            fault("stripe", "v1,whsec_abc"),
            "the secret has the extra prefix `v1,`; expected text that starts with `whsec_`"
        );
        assert_eq!(
            fault("adyen", "xyz"),
            "the secret has the wrong form; expected hexadecimal digits"
        );
        assert_eq!(
            fault("standard-webhooks", "whsec_"),
            "the secret has the wrong form; expected `whsec_` followed by base64"
        );
    }

    #[test]
    fn an_extra_prefix_that_could_be_another_secret_is_not_shown() {
        assert_eq!(
            fault("stripe", "whsec_oldwhsec_new"),
            "the secret has the extra prefix `…`; expected text that starts with `whsec_`"
        );
    }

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

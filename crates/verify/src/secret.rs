//! Secrets, and the forms they must have.

use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::Scheme;
use crate::mac::{Encoding, KeyForm};

/// A signing secret or an API key. It is never blank, and `Debug` hides it.
#[derive(Clone, Debug)]
pub struct Secret(SecretString);

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SecretError {
    #[error("the secret is empty, and anyone could sign with an empty key")]
    Empty,
    #[error(
        "the secret starts or ends with whitespace or a quote, which was probably pasted with it"
    )]
    Padded,
    #[error("the secret has the extra prefix `{extra}`; expected {expected}")]
    ExtraPrefix { extra: String, expected: String },
    #[error("the secret has the wrong form; expected {expected}")]
    Form { expected: String },
}

impl Secret {
    pub fn new(text: &str) -> Result<Self, SecretError> {
        if text.trim().is_empty() {
            Err(SecretError::Empty)
        } else {
            Ok(Self(text.into()))
        }
    }

    /// Reads a comma-separated list. The `v1,` of a signature, pasted by mistake, stays with its secret:
    /// split off, it would make `v1` a key.
    pub fn list(text: &str) -> Result<Vec<Self>, SecretError> {
        let mut secrets = Vec::new();
        let mut rest = text;
        loop {
            let tag = version_tag(rest).map_or(0, str::len);
            let Some(comma) = rest[tag..].find(',') else {
                break;
            };
            secrets.push(Self::new(&rest[..tag + comma])?);
            rest = rest[tag + comma + 1..].trim_start();
        }
        secrets.push(Self::new(rest)?);
        Ok(secrets)
    }

    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }

    /// A short name that can be stored and shown.
    pub fn fingerprint(&self) -> String {
        hex::encode(&Sha256::digest(self.expose())[..4])
    }

    /// Compares in constant time, whatever the lengths.
    pub fn matches(&self, candidate: &[u8]) -> bool {
        Sha256::digest(self.expose())
            .ct_eq(&Sha256::digest(candidate))
            .into()
    }
}

/// A leading `v1,` or `v1=`.
fn version_tag(text: &str) -> Option<&str> {
    matches!(text.as_bytes(), [b'v', b'0'..=b'9', b',' | b'=', ..]).then(|| &text[..3])
}

/// The text without the spaces and quotes that copying adds.
pub(crate) fn unpadded(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '"' | '\'' | '\u{feff}'))
}

/// What stands before the secret proper: a signature's tag, or a label such as `Bearer ` or `SECRET=`.
pub(crate) fn extra_prefix(text: &str) -> Option<&str> {
    let before_whsec = text
        .rfind("whsec_")
        .filter(|&at| at > 0)
        .map(|at| &text[..at]);
    before_whsec.or(version_tag(text)).or(["Bearer ", "sha256="]
        .into_iter()
        .find(|label| text.starts_with(label)))
}

impl Scheme {
    /// Catches a secret that cannot be the provider's, before it costs a delivery.
    pub fn check_secret(&self, secret: &Secret) -> Result<(), SecretError> {
        let (text, recipe) = (secret.expose(), &self.recipe);
        let expected = match recipe.key {
            KeyForm::Hex => "hexadecimal digits".into(),
            KeyForm::Base64 => "`whsec_` followed by base64".into(),
            _ if recipe.secret_prefix.is_empty() => {
                "the secret alone, as the provider shows it".into()
            }
            _ => format!("text that starts with `{}`", recipe.secret_prefix),
        };
        if unpadded(text) != text {
            Err(SecretError::Padded)
        } else if let Some(extra) = extra_prefix(text) {
            // A long one may be another secret, which an error must not show.
            let extra = if extra.len() <= 8 {
                extra.into()
            } else {
                "…".into()
            };
            Err(SecretError::ExtraPrefix { extra, expected })
        } else if !text.starts_with(&recipe.secret_prefix) || recipe.key.keys(text).is_empty() {
            Err(SecretError::Form { expected })
        } else {
            Ok(())
        }
    }

    /// A secret of this scheme's form, made from random bytes.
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
}

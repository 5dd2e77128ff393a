//! Keys, MACs and their spellings.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use hmac::{EagerHash, Hmac, KeyInit, Mac};
use serde::Deserialize;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Hash {
    Sha1,
    Sha256,
    Sha512,
}

impl Hash {
    pub(crate) fn mac(self, key: &[u8], message: &[&[u8]]) -> Vec<u8> {
        match self {
            Self::Sha1 => hmac::<sha1::Sha1>(key, message),
            Self::Sha256 => hmac::<sha2::Sha256>(key, message),
            Self::Sha512 => hmac::<sha2::Sha512>(key, message),
        }
    }

    pub(crate) fn output_bytes(self) -> usize {
        match self {
            Self::Sha1 => 20,
            Self::Sha256 => 32,
            Self::Sha512 => 64,
        }
    }
}

fn hmac<D: EagerHash>(key: &[u8], message: &[&[u8]]) -> Vec<u8> {
    let mut mac = Hmac::<D>::new_from_slice(key).expect("HMAC takes a key of any length");
    message.iter().for_each(|piece| mac.update(piece));
    mac.finalize().into_bytes().to_vec()
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Encoding {
    Hex,
    Base64,
}

impl Encoding {
    pub(crate) fn decode(self, text: &str) -> Option<Vec<u8>> {
        match self {
            Self::Hex => hex::decode(text).ok(),
            Self::Base64 => STANDARD_NO_PAD.decode(text.trim_end_matches('=')).ok(),
        }
    }

    pub(crate) fn encode(self, bytes: &[u8]) -> String {
        match self {
            Self::Hex => hex::encode(bytes),
            Self::Base64 => STANDARD.encode(bytes),
        }
    }
}

/// How a secret's text becomes the key.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum KeyForm {
    Text,
    Hex,
    /// What follows an optional `whsec_`.
    Base64,
    /// Polar's older secrets look like its newer ones but are used as text.
    Base64OrText,
}

impl KeyForm {
    /// Every key that the text may stand for. Never an empty one, which anybody could sign with.
    pub(crate) fn keys(self, secret: &str) -> Vec<Vec<u8>> {
        let text = || Some(secret.as_bytes().to_vec());
        let base64 = || Encoding::Base64.decode(secret.strip_prefix("whsec_").unwrap_or(secret));
        let keys = match self {
            Self::Text => [text(), None],
            Self::Hex => [Encoding::Hex.decode(secret), None],
            Self::Base64 => [base64(), None],
            Self::Base64OrText => [base64(), text()],
        };
        keys.into_iter()
            .flatten()
            .filter(|key| !key.is_empty())
            .collect()
    }
}

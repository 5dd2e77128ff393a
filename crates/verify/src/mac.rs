//! Turns secrets into keys, computes MACs, and writes them as text.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use hmac::{EagerHash, Hmac, KeyInit, Mac};
use serde::Deserialize;

/// The hash function inside a scheme's HMAC.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Hash {
    Sha1,
    Sha256,
    Sha512,
}

impl Hash {
    /// Returns the HMAC of a message that is given in pieces.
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
    for piece in message {
        mac.update(piece);
    }
    mac.finalize().into_bytes().to_vec()
}

/// How bytes are written as text. Base64 is read with or without its padding.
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
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum KeyForm {
    /// The key is the text itself, prefix included.
    Text,
    /// The key is written in hexadecimal.
    Hex,
    /// The key is written in base64, after an optional `whsec_`.
    Base64,
    /// Both are tried, because Polar's older secrets look like its newer ones but are used as text.
    Base64OrText,
}

impl KeyForm {
    /// Returns the one encoding that the key is written in, if there is one.
    pub(crate) fn encoding(self) -> Option<Encoding> {
        match self {
            Self::Hex => Some(Encoding::Hex),
            Self::Base64 => Some(Encoding::Base64),
            Self::Text | Self::Base64OrText => None,
        }
    }

    /// Returns every key that a secret may stand for.
    pub(crate) fn keys(self, secret: &str) -> Vec<Vec<u8>> {
        let mut keys = match self {
            Self::Text => vec![secret.into()],
            Self::Hex => Encoding::Hex.decode(secret).into_iter().collect(),
            Self::Base64 => {
                let encoded = secret.strip_prefix("whsec_").unwrap_or(secret);
                Encoding::Base64.decode(encoded).into_iter().collect()
            }
            Self::Base64OrText => [Self::Base64.keys(secret), Self::Text.keys(secret)].concat(),
        };
        // Anybody could sign with an empty key.
        keys.retain(|key| !key.is_empty());
        keys
    }
}

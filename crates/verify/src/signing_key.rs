//! A secret, made ready to sign with.

use crate::mac::{Encoding, Hash};
use crate::public_key::PrivateKey;
use crate::recipe::{Algorithm, Recipe};
use crate::{Secret, SignError};

pub(crate) enum SigningKey {
    Mac(Vec<u8>),
    Private(Box<PrivateKey>),
    /// The token as it is sent.
    Token(String),
}

impl SigningKey {
    /// Returns every key that a secret may stand for, the likeliest first. A public key gives none.
    pub(crate) fn all_of(recipe: &Recipe, secret: &Secret) -> Vec<Self> {
        let text = secret.expose();
        match recipe.algorithm {
            Algorithm::Hmac => recipe.key.keys(text).into_iter().map(Self::Mac).collect(),
            Algorithm::PublicKey(curve) => {
                Vec::from_iter(PrivateKey::read(curve, text).map(|key| Self::Private(key.into())))
            }
            Algorithm::Token(form) => Vec::from_iter(
                form.password_in(text)
                    .map(|_| Self::Token(form.write(text))),
            ),
        }
    }

    /// Returns what vouches for a message, written as the provider writes it. Only a MAC uses `hash`.
    pub(crate) fn sign(
        &self,
        hash: Hash,
        encoding: Encoding,
        message: &[&[u8]],
    ) -> Result<String, SignError> {
        let signature = match self {
            Self::Mac(key) => hash.mac(key, message),
            Self::Private(key) => key.sign(&message.concat())?,
            Self::Token(token) => return Ok(token.clone()),
        };
        Ok(encoding.encode(&signature))
    }
}

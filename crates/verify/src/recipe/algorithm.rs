//! How a sender proves who it is.

use serde::Deserialize;

use crate::public_key::Curve;
use crate::token::TokenForm;

/// What a scheme's header holds, which decides what its secrets are.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(try_from = "String")]
pub(crate) enum Algorithm {
    /// A MAC, by a secret that both ends hold.
    Hmac,
    /// A signature by a private key, which only the sender holds.
    PublicKey(Curve),
    /// The secret itself. Nothing is signed.
    Token(TokenForm),
}

impl Algorithm {
    pub(crate) fn is_token(self) -> bool {
        matches!(self, Self::Token(_))
    }
}

impl TryFrom<String> for Algorithm {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match name.as_str() {
            "hmac" => Ok(Self::Hmac),
            "ed25519" => Ok(Self::PublicKey(Curve::Ed25519)),
            "ecdsa-p256" => Ok(Self::PublicKey(Curve::P256)),
            "token" => Ok(Self::Token(TokenForm::Bare)),
            "basic" => Ok(Self::Token(TokenForm::Basic)),
            _ => Err(format!(
                "unknown algorithm {name:?}, expected one of hmac, ed25519, ecdsa-p256, token, basic"
            )),
        }
    }
}

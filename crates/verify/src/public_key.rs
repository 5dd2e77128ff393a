//! Signatures that a private key makes, and that its public key verifies.
//!
//! A scheme's secret is usually the provider's public key. Where Hookbook signs, as for `send` and
//! for a raw destination, it is a private key, which verifies too.

use std::ops::RangeInclusive;

use ring::rand::SystemRandom;
use ring::signature::{
    ECDSA_P256_SHA256_ASN1, ECDSA_P256_SHA256_ASN1_SIGNING, ED25519, EcdsaKeyPair, Ed25519KeyPair,
    KeyPair, UnparsedPublicKey, VerificationAlgorithm,
};

use crate::mac::Encoding;
use crate::{NoEntropy, entropy};

/// Standard Webhooks marks its keys with these. Ours of either curve are marked in the same way.
const PRIVATE_KEY_PREFIX: &str = "whsk_";
const PUBLIC_KEY_PREFIX: &str = "whpk_";

const ED25519_SEED_BYTES: usize = 32;
/// The DER that stands before the key itself in a `SubjectPublicKeyInfo`, as a PEM file holds.
const ED25519_KEY_INFO: &[u8] = b"\x30\x2a\x30\x05\x06\x03\x2b\x65\x70\x03\x21\x00";
const P256_KEY_INFO: &[u8] = b"\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\
    \x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00";

/// The kind of key, and so of signature.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Curve {
    Ed25519,
    /// ECDSA with SHA-256, and signatures in DER.
    P256,
}

impl Curve {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Ed25519 => "Ed25519",
            Self::P256 => "ECDSA P-256",
        }
    }

    pub(crate) fn signature_bytes(self) -> RangeInclusive<usize> {
        match self {
            Self::Ed25519 => 64..=64,
            Self::P256 => 8..=72,
        }
    }

    fn public_key_bytes(self) -> usize {
        match self {
            Self::Ed25519 => 32,
            Self::P256 => 65,
        }
    }

    fn key_info(self) -> &'static [u8] {
        match self {
            Self::Ed25519 => ED25519_KEY_INFO,
            Self::P256 => P256_KEY_INFO,
        }
    }
}

/// A key that verifies.
pub(crate) struct PublicKey {
    curve: Curve,
    bytes: Vec<u8>,
}

impl PublicKey {
    /// Reads a public key in this encoding, or takes the one that belongs to a private key.
    pub(crate) fn read(curve: Curve, encoding: Encoding, secret: &str) -> Option<Self> {
        if let Some(private_key) = PrivateKey::read(curve, secret) {
            return Some(private_key.public_key());
        }
        let decoded = encoding.decode(secret.trim_start_matches(PUBLIC_KEY_PREFIX))?;
        let bytes = decoded.strip_prefix(curve.key_info()).unwrap_or(&decoded);
        (bytes.len() == curve.public_key_bytes()).then(|| Self {
            curve,
            bytes: bytes.into(),
        })
    }

    /// Writes the key as providers do: bare for Ed25519, and with its DER for ECDSA.
    pub(crate) fn write(&self, encoding: Encoding) -> String {
        match self.curve {
            Curve::Ed25519 => encoding.encode(&self.bytes),
            Curve::P256 => encoding.encode(&[P256_KEY_INFO, &self.bytes].concat()),
        }
    }

    pub(crate) fn verifies(&self, message: &[u8], signature: &[u8]) -> bool {
        let algorithm: &dyn VerificationAlgorithm = match self.curve {
            Curve::Ed25519 => &ED25519,
            Curve::P256 => &ECDSA_P256_SHA256_ASN1,
        };
        let key = UnparsedPublicKey::new(algorithm, &self.bytes);
        key.verify(message, signature).is_ok()
    }
}

/// A key that signs. It is written as `whsk_` and base64: of the seed for Ed25519, and of a
/// PKCS #8 document for ECDSA.
pub(crate) enum PrivateKey {
    Ed25519(Ed25519KeyPair),
    P256(EcdsaKeyPair),
}

impl PrivateKey {
    /// Makes a new key, and returns it as it is written.
    pub(crate) fn generate(curve: Curve) -> Result<String, NoEntropy> {
        let encoded = match curve {
            Curve::Ed25519 => Encoding::Base64.encode(&entropy()?),
            Curve::P256 => {
                let random = SystemRandom::new();
                let document =
                    EcdsaKeyPair::generate_pkcs8(&ECDSA_P256_SHA256_ASN1_SIGNING, &random)?;
                Encoding::Base64.encode(document.as_ref())
            }
        };
        Ok(format!("{PRIVATE_KEY_PREFIX}{encoded}"))
    }

    pub(crate) fn read(curve: Curve, secret: &str) -> Option<Self> {
        let bytes = Encoding::Base64.decode(secret.strip_prefix(PRIVATE_KEY_PREFIX)?)?;
        let key = match curve {
            Curve::Ed25519 => match bytes.split_at_checked(ED25519_SEED_BYTES)? {
                (seed, []) => Ed25519KeyPair::from_seed_unchecked(seed),
                // Svix writes the public key after the seed.
                (seed, public_key) => Ed25519KeyPair::from_seed_and_public_key(seed, public_key),
            }
            .map(Self::Ed25519),
            Curve::P256 => {
                let random = SystemRandom::new();
                EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_ASN1_SIGNING, &bytes, &random)
                    .map(Self::P256)
            }
        };
        key.ok()
    }

    pub(crate) fn public_key(&self) -> PublicKey {
        let (curve, bytes) = match self {
            Self::Ed25519(pair) => (Curve::Ed25519, pair.public_key().as_ref()),
            Self::P256(pair) => (Curve::P256, pair.public_key().as_ref()),
        };
        PublicKey {
            curve,
            bytes: bytes.into(),
        }
    }

    pub(crate) fn sign(&self, message: &[u8]) -> Result<Vec<u8>, NoEntropy> {
        let signature = match self {
            Self::Ed25519(pair) => pair.sign(message),
            Self::P256(pair) => pair.sign(&SystemRandom::new(), message)?,
        };
        Ok(signature.as_ref().into())
    }
}

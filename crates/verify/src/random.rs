//! The system's random bytes.

use ring::error::Unspecified;
use ring::rand::{self, SystemRandom};

/// The operating system failed.
#[derive(Debug, thiserror::Error)]
#[error("the system gave no random bytes")]
pub struct NoEntropy;

impl From<Unspecified> for NoEntropy {
    fn from(_: Unspecified) -> Self {
        Self
    }
}

/// Returns random bytes that are fit for a secret.
pub fn entropy() -> Result<[u8; 32], NoEntropy> {
    Ok(rand::generate(&SystemRandom::new())?.expose())
}

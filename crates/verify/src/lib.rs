//! Verifies webhook signatures, signs requests as providers do, and says why a signature fails.
//!
//! This crate never reads a clock, and asks the system for nothing but random bytes. It never parses
//! a body before its signature holds, except for Adyen, whose signatures are inside the body.
//! Verifying and opening a body never build a tree of it, so they need only a small multiple of its
//! size in memory.
//!
//! A [`Scheme`] is one provider's way of signing. The built-in ones are rows of `schemes.toml`.
//! Only [`Scheme::verify`] makes a [`Verified`], and only that can be opened into [`Event`]s:
//!
//! ```
//! # use hookbook_verify::{Delivery, Scheme, Secret};
//! # use jiff::Timestamp;
//! fn receive(scheme: &Scheme, delivery: Delivery, secrets: &[Secret]) -> Option<usize> {
//!     let delivery = scheme.verify(delivery, secrets, Timestamp::now()).ok()?;
//!     Some(delivery.open().ok()?.events.len())
//! }
//! ```
//!
//! So the same receiver without its first line does not compile:
//!
//! ```compile_fail,E0599
//! # use hookbook_verify::{Delivery, Scheme, Secret};
//! fn receive(scheme: &Scheme, delivery: Delivery, secrets: &[Secret]) -> Option<usize> {
//!     Some(delivery.open().ok()?.events.len())
//! }
//! ```

mod adyen;
mod clock;
mod delivery;
mod diagnose;
mod error;
mod event;
mod form;
mod forward;
mod handshake;
mod json;
mod mac;
mod payload;
mod public_key;
mod random;
mod recipe;
mod scheme;
mod secret;
mod secret_form;
mod sign;
mod signature;
mod signing_key;
mod token;
mod twilio;
mod verified;
mod wrapping;

pub use delivery::Delivery;
pub use diagnose::diagnose;
pub use error::{Refusal, Unusable};
pub use event::Event;
pub use forward::Original;
pub use json::well_formed;
pub use payload::payload;
pub use random::{NoEntropy, entropy};
pub use recipe::Recipe;
pub use scheme::Scheme;
pub use secret::{Secret, SecretError};
pub use sign::{SignError, Signed};
pub use verified::{Contents, Reply, Verified};
pub use wrapping::Wrapping;

/// The largest body that the receiver takes. In base64 it must fit Lambda's 6 MB invocation.
pub const MAX_BODY_BYTES: usize = 4 << 20;
/// The longest event id that the receiver takes.
pub const MAX_ID_BYTES: usize = 255;
/// The deepest JSON that the receiver takes. The worker's serde_json can read up to 128 levels.
const MAX_NESTING: usize = 100;
/// The most signatures in one header.
const MAX_SIGNATURES: usize = 16;

//! Webhook signature schemes: verify a delivery, sign one, and say why one fails.
//!
//! Only [`Scheme::verify`] makes a [`Verified`], and only a `Verified` can be opened into [`Event`]s:
//!
//! ```
//! # use hookbook_verify::{Delivery, Scheme};
//! fn door(scheme: &Scheme, delivery: Delivery) -> Option<usize> {
//!     let delivery = scheme.verify(delivery, &[], jiff::Timestamp::UNIX_EPOCH).ok()?;
//!     Some(delivery.open().ok()?.events.len())
//! }
//! ```
//!
//! So the same door without its first line does not compile:
//!
//! ```compile_fail,E0599
//! # use hookbook_verify::{Delivery, Scheme};
//! fn door(scheme: &Scheme, delivery: Delivery) -> Option<usize> {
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
mod handshake;
mod json;
mod mac;
mod payload;
mod recipe;
mod scheme;
mod secret;
mod sign;
mod signature;
mod twilio;
mod verified;

pub use delivery::Delivery;
pub use diagnose::diagnose;
pub use error::{Refusal, Unusable};
pub use event::Event;
pub use payload::payload;
pub use recipe::Recipe;
pub use scheme::Scheme;
pub use secret::{Secret, SecretError};
pub use sign::{SignError, Signed};
pub use verified::{Contents, Reply, Verified};

/// Base64 must fit this into the 6 MB of a Lambda invocation.
pub const MAX_BODY_BYTES: usize = 4 << 20;
/// Below serde_json's own limit of 128, so that what the door takes the worker can read.
const MAX_NESTING: usize = 100;
pub const MAX_ID_BYTES: usize = 255;
const MAX_SIGNATURES: usize = 16;
const MAX_BATCH: usize = 1000;

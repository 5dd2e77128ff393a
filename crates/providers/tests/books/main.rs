//! Tests what providers' events do to the books, with no store.

#![expect(
    clippy::unwrap_used,
    reason = "a helper that cannot do its part should fail the test"
)]

mod errors;
mod histories;
mod limits;
mod money;
mod mrr;
mod order;
mod payloads;
mod polar;
mod properties;
mod stripe_spec;
mod support;

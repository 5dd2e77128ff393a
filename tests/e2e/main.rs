//! Hookbook from end to end. Tests marked `ignore` need more than Rust, and `.ci/run` provides it.
#![expect(
    clippy::unwrap_used,
    reason = "a helper that cannot do its part should fail the test"
)]

mod api;
mod backfill;
mod browser;
mod commands;
mod deployed;
mod erasure;
mod fetching;
mod kills;
mod notices;
mod pinned;
mod rebuild;
mod receiver;
mod reconcile;
mod scenarios;
mod settings;
mod signatures;
mod simulation;
mod support;
mod template;
mod worker;

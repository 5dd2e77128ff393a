//! Hookbook from end to end. Tests marked `ignore` need more than Rust, and `.ci/run` provides it.
// The futures of the tests hold whole commands, each within the next.
#![recursion_limit = "256"]
#![expect(
    clippy::unwrap_used,
    reason = "a helper that cannot do its part should fail the test"
)]

mod access;
mod api;
mod backfill;
mod bad_items;
mod batches;
mod browser;
mod commands;
mod deployed;
mod doctor;
mod erasure;
mod exports;
mod fairness;
mod fencing;
mod fetching;
mod field;
mod first_release;
mod health;
mod keys_and_tokens;
mod kills;
mod local_instance;
mod manual;
mod mistakes;
mod notices;
mod pinned;
mod polar;
mod rebuild;
mod receiver;
mod reconcile;
mod reports;
mod scenarios;
mod settings;
mod signatures;
mod simulation;
mod stacks;
mod stored_format;
mod support;
mod template;
mod trigger;
mod worker;

//! Every use case of Hookbook, once. The functions, the commands and the console only translate.
//!
//! An event is [received](receive), then [applied](apply) to the books, and each change that it
//! makes is [delivered](deliver) to the app. The [schedule] takes up whatever was dropped on the
//! way. The app [queries](query) the books. The other modules are what an operator can do.
//!
//! This crate never chooses an HTTP status, never prints, and names no provider. Its errors are
//! typed, and it reports through [`Telemetry`] and [`Progress`].
//!
//! The use cases that need a temporary SQLite file are behind the feature `sqlite`, so that no
//! Lambda function links it.

mod accounts;
pub mod apply;
pub mod backfill;
pub mod deliver;
pub mod endpoints;
mod engine;
pub mod erase;
mod error;
pub mod events;
#[cfg(feature = "sqlite")]
pub mod export;
pub mod grants;
pub mod health;
pub mod inert;
mod left_undone;
pub mod link;
pub mod live_books;
pub mod notices;
pub mod notify;
mod progress;
pub mod query;
mod read;
#[cfg(feature = "sqlite")]
pub mod rebuild;
pub mod receive;
pub mod reconcile;
pub mod schedule;
pub mod secrets;
mod settings;
#[cfg(feature = "sqlite")]
mod sqlite;
pub mod stories;
mod telemetry;
mod throttle;
mod workers;

pub use engine::{Clock, Engine};
pub use error::{Error, Result};
pub use left_undone::LeftUndone;
pub use progress::{Progress, Silent, Stage};
pub use read::{ReadError, reading_of};
pub use settings::{CONFIG_PARAMETER, FunctionsSecrets, Settings, SettingsCache, SettingsError};
pub use telemetry::{LogEvent, NoticeOutcome, Telemetry, log_trouble};
pub use throttle::Throttle;
pub use workers::Workers;

/// The release that this code is.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// How many reads by key a use case keeps under way together.
const READS_AT_ONCE: usize = 16;

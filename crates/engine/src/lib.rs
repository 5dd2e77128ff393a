//! Hookbook's use cases, which the functions and the command line share.

pub mod answer;
pub mod api;
mod context;
pub mod pipeline;
pub mod scheduler;
mod settings;
mod telemetry;

pub use context::{Clock, Context};
pub use settings::{CONFIG_PARAMETER, Settings, SettingsCache, SettingsError};
pub use telemetry::{LogEvent, NoticeOutcome, Telemetry};

//! Hookbook's use cases, which the functions and the command line share.

pub mod answer;
pub mod api;
mod context;
mod journal;
pub mod pipeline;
pub mod scheduler;
mod settings;

pub use context::{Clock, Context};
pub use journal::{Journal, NoticeOutcome, Report};
pub use settings::{CONFIG_PARAMETER, Settings, SettingsCache, SettingsError};

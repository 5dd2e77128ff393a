//! What a process runs, and goes by.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::QueryError;
use crate::{Engine, VERSION};

/// The release and the settings that are in force.
#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct Version {
    /// The release, such as `0.2.0`.
    pub version: String,
    /// A short hash of the text of `hookbook.toml`.
    pub settings: String,
}

/// Returns those of this process.
pub async fn version(engine: &Engine) -> Result<Version, QueryError> {
    Ok(Version {
        version: VERSION.into(),
        settings: engine.settings().await?.fingerprint.clone(),
    })
}

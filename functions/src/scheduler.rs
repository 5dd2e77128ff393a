//! Runs the engine's schedule, once a minute.

use std::time::{Duration, SystemTime};

use hookbook_engine::{Engine, schedule};
use lambda_runtime::Error;

/// The parameters that the scheduler's role may read.
pub const FOLDERS: &[&str] = &["config", "provider"];
/// This much is left over at the end of a run, so that it stops by itself and is not killed.
const MARGIN: Duration = Duration::from_secs(10);

/// Does one minute's work, and ends before Lambda's deadline.
pub async fn run(engine: &Engine, deadline: SystemTime) -> Result<(), Error> {
    let time_left = deadline.duration_since(SystemTime::now())?;
    Ok(schedule::tick(engine, time_left.saturating_sub(MARGIN)).await?)
}

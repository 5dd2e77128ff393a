//! Sets a function up from its variables.

use std::env;
use std::sync::Arc;

use hookbook_engine::{Engine, SettingsCache};
use hookbook_store::{ParameterStore, Parameters, QueueUrls, Queues, Table, sdk_from_env};
use lambda_runtime::Error;

use crate::logs;

/// Starts the function's logs, and makes its engine. `folders` are the parameters that its role may
/// read.
pub fn engine_from_env(folders: &'static [&'static str]) -> Result<Engine, Error> {
    let stack = env::var("HOOKBOOK_STACK").unwrap_or_else(|_| "hookbook".into());
    let telemetry = logs::start(stack)?;

    let table_name = env::var("HOOKBOOK_TABLE").map_err(|_| "HOOKBOOK_TABLE is not set")?;
    let table = Table::new(&sdk_from_env("DYNAMODB"), &table_name);
    let urls = QueueUrls {
        receipts: env::var("HOOKBOOK_QUEUE_URL").ok(),
        notices: env::var("HOOKBOOK_NOTICE_QUEUE_URL").ok(),
    };
    let queues = Queues::new(&sdk_from_env("SQS"), urls);
    let settings = SettingsCache::new(parameter_store(), folders, SettingsCache::MAX_AGE);
    Ok(Engine::new(table, queues, settings, telemetry))
}

fn parameter_store() -> Option<Arc<dyn Parameters>> {
    let prefix = env::var("HOOKBOOK_PARAMETERS").ok()?;
    Some(Arc::new(ParameterStore::new(&sdk_from_env("SSM"), &prefix)))
}

//! The scheduler, as a Lambda function.

use std::time::{Duration, SystemTime};

use hookbook_functions::Context;
use hookbook_functions::scheduler::{FOLDERS, tick};
use lambda_runtime::{Error, LambdaEvent, service_fn};
use serde::de::IgnoredAny;

/// Left over at the end of a run, so that it stops by itself and is not killed.
const MARGIN: Duration = Duration::from_secs(10);

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let context = &Context::from_env(FOLDERS)?;
    lambda_runtime::run(service_fn(|event: LambdaEvent<IgnoredAny>| async move {
        tick(
            context,
            event
                .context
                .deadline()
                .duration_since(SystemTime::now())?
                .saturating_sub(MARGIN),
        )
        .await
    }))
    .await
}

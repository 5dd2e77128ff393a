//! The scheduler, as a Lambda function.

// The AWS SDK's futures, inside ours, nest deeper than the compiler allows by default.
#![recursion_limit = "256"]

use hookbook_functions::{engine_from_env, scheduler};
use lambda_runtime::{Error, LambdaEvent, service_fn};
use serde::de::IgnoredAny;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let engine = &engine_from_env(scheduler::FOLDERS)?;
    let handler = service_fn(|event: LambdaEvent<IgnoredAny>| {
        scheduler::run(engine, event.context.deadline())
    });
    lambda_runtime::run(handler).await
}

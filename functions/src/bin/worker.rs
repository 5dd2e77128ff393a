//! The worker, as a Lambda function.

// The AWS SDK's futures, inside ours, nest deeper than the compiler allows by default.
#![recursion_limit = "256"]

use aws_lambda_events::sqs::SqsEvent;
use hookbook_functions::{engine_from_env, worker};
use lambda_runtime::{Error, LambdaEvent, service_fn};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let engine = &engine_from_env(worker::FOLDERS)?;
    let handler = service_fn(|event: LambdaEvent<SqsEvent>| async move {
        let deadline = event.context.deadline().try_into()?;
        Ok::<_, Error>(worker::work(engine, event.payload, deadline).await)
    });
    lambda_runtime::run(handler).await
}

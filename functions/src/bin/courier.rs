//! The courier, as a Lambda function.

use aws_lambda_events::sqs::SqsEvent;
use hookbook_engine::deliver::{ATTEMPT_TIMEOUT, Courier};
use hookbook_functions::courier::{FOLDERS, deliver};
use hookbook_functions::engine_from_env;
use hookbook_store::{Bus, sdk_from_env};
use lambda_runtime::{Error, LambdaEvent, service_fn};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let engine = engine_from_env(FOLDERS)?;
    let bus = Bus::new(&sdk_from_env("EVENTBRIDGE"));
    let courier = &Courier::new(engine, bus, ATTEMPT_TIMEOUT)?;
    let handler = service_fn(|event: LambdaEvent<SqsEvent>| async move {
        Ok::<_, Error>(deliver(courier, event.payload).await)
    });
    lambda_runtime::run(handler).await
}

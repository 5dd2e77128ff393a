//! The courier, as a Lambda function.

use aws_lambda_events::sqs::SqsEvent;
use hookbook_functions::Context;
use hookbook_functions::courier::{ATTEMPT_TIMEOUT, Courier, FOLDERS};
use hookbook_store::{Bus, sdk_from_env};
use lambda_runtime::{Error, LambdaEvent, service_fn};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let courier = &Courier::new(
        Context::from_env(FOLDERS)?,
        Bus::new(&sdk_from_env("EVENTBRIDGE")),
        ATTEMPT_TIMEOUT,
    )?;
    lambda_runtime::run(service_fn(|event: LambdaEvent<SqsEvent>| async move {
        Ok::<_, Error>(courier.deliver(event.payload).await)
    }))
    .await
}

//! The read API, as a Lambda function.

use hookbook_functions::Context;
use hookbook_functions::api::{FOLDERS, respond};
use lambda_http::{Error, Request, service_fn};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let context = &Context::from_env(FOLDERS)?;
    lambda_http::run(service_fn(|request: Request| async move {
        Ok::<_, Error>(respond(context, &request).await)
    }))
    .await
}

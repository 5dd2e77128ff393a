//! The read API, as a Lambda function.

use hookbook_functions::{api, engine_from_env};
use lambda_http::{Error, Request, service_fn};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let engine = &engine_from_env(api::FOLDERS)?;
    let handler = service_fn(|request: Request| async move {
        Ok::<_, Error>(api::respond(engine, &request).await)
    });
    lambda_http::run(handler).await
}

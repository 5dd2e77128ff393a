//! The receiver, as a Lambda function.

use hookbook_engine::Engine;
use hookbook_functions::engine_from_env;
use hookbook_functions::receiver::{Afterwards, FOLDERS, is_refresh, receive};
use lambda_http::{Error, Request, Response, service_fn};
use tokio::sync::Mutex;
use tower::util::AndThenLayer;

/// What is left to do for the request that is being answered.
static PENDING: Mutex<Option<Afterwards>> = Mutex::const_new(None);

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let engine: &Engine = Box::leak(Box::new(engine_from_env(FOLDERS)?));
    let enqueues_first =
        std::env::var("HOOKBOOK_ENQUEUE_BEFORE_REPLY").is_ok_and(|value| value == "true");
    // Init has the most CPU that this sandbox will get. If the load fails, a request tries again.
    let _ = engine.settings().await;

    let handler = service_fn(move |request: Request| async move {
        if is_refresh(&request) {
            engine.renew_settings().await;
            return Ok(Response::default());
        }
        let answer = receive(engine, &request).await;
        if enqueues_first {
            answer.afterwards.run(engine).await;
        } else {
            *PENDING.lock().await = Some(answer.afterwards);
        }
        Ok::<_, Error>(answer.response)
    });
    // A runtime layer runs after the response has been posted, and before Lambda freezes the
    // sandbox.
    let after_reply = AndThenLayer::new(move |()| async move {
        let pending = PENDING.lock().await.take();
        if let Some(afterwards) = pending {
            afterwards.run(engine).await;
        }
        Ok::<_, Error>(())
    });
    lambda_http::runtime(handler).layer(after_reply).run().await
}

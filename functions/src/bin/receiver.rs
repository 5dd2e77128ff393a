//! The door, as a Lambda function.

use hookbook_functions::Context;
use hookbook_functions::receiver::{Afterwards, FOLDERS, receive};
use lambda_http::{Error, Request, service_fn};
use tokio::sync::Mutex;
use tower::util::AndThenLayer;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let context: &Context = Box::leak(Box::new(Context::from_env(FOLDERS)?));
    let pending: &Mutex<Afterwards> = Box::leak(Box::default());
    let enqueue_first =
        std::env::var("HOOKBOOK_ENQUEUE_BEFORE_REPLY").is_ok_and(|value| value == "true");
    // Init has the most CPU that this sandbox will get. If the load fails, the first request tries again.
    let _ = context.settings().await;

    let door = service_fn(move |request: Request| async move {
        let (response, afterwards) = receive(context, &request).await;
        if enqueue_first {
            afterwards.run(context).await;
        } else {
            *pending.lock().await = afterwards;
        }
        Ok::<_, Error>(response)
    });
    // A runtime layer runs after the response has been posted, and before Lambda freezes the sandbox.
    let after_reply = AndThenLayer::new(move |()| async move {
        std::mem::take(&mut *pending.lock().await)
            .run(context)
            .await;
        Ok::<_, Error>(())
    });
    lambda_http::runtime(door).layer(after_reply).run().await
}

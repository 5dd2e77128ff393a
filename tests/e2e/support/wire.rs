//! Faults between the SDK and the emulators.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use aws_smithy_runtime_api::client::http::{
    HttpClient, HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::retry::RetryConfig;
use hookbook_store::{SdkConfig, sdk_for_loopback};
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::array;

/// One request from the SDK.
pub(crate) struct Call<'a> {
    /// Such as `PutItem` or `SendMessage`.
    pub(crate) operation: &'a str,
    pub(crate) body: &'a str,
}

impl Call<'_> {
    pub(crate) fn is_write(&self) -> bool {
        !["GetItem", "BatchGetItem", "Query", "Scan", "SendMessage"].contains(&self.operation)
    }
}

/// Makes a plan that strikes the call of this number, from 0, among those that `counts` picks.
pub(crate) fn at_call(
    number: usize,
    fault: Fault,
    counts: fn(&Call) -> bool,
) -> impl Fn(&Call) -> Fault {
    let calls = AtomicUsize::new(0);
    move |call| {
        if counts(call) && calls.fetch_add(1, SeqCst) == number {
            fault
        } else {
            Fault::None
        }
    }
}

/// What becomes of a call. `Before` means that it never reaches the emulator.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fault {
    None,
    FailBefore,
    /// The call takes effect, and the reply is lost.
    FailAfter,
    HangBefore,
    /// The call takes effect, and the caller never goes on, as if its process had died.
    HangAfter,
    /// The call is held back until [`Signal::interrupt`] lets it go, however late that is.
    Suspend,
    /// A transaction is canceled, as if another held each total that it adds to.
    CollideOnTotals,
    Panic,
}

/// Tells a test that a call has hung or is suspended.
#[derive(Default)]
pub(crate) struct Signal {
    reached: Notify,
    released: Notify,
}

impl Signal {
    pub(crate) async fn reached(&self) {
        self.reached.notified().await;
    }

    /// Runs `command`. If one of its calls is suspended, all of it stands still while `meanwhile`
    /// runs. Returns its output, and whether that happened.
    pub(crate) async fn interrupt<T>(
        &self,
        command: impl Future<Output = T>,
        meanwhile: impl Future<Output = ()>,
    ) -> (T, bool) {
        let mut command = Box::pin(command);
        tokio::select! {
            output = &mut command => return (output, false),
            () = self.reached() => {}
        }
        Box::pin(meanwhile).await;
        self.released.notify_one();
        (command.await, true)
    }
}

pub(super) type Plan = Arc<dyn Fn(&Call) -> Fault + Send + Sync>;

struct Wire {
    inner: SharedHttpConnector,
    plan: Plan,
    signal: Arc<Signal>,
}

pub(super) fn faulty_sdk(port: u16, plan: Plan, signal: Arc<Signal>) -> SdkConfig {
    let sdk = sdk_for_loopback(port);
    let inner = sdk.http_client().unwrap();
    let client = http_client_fn(move |settings, components| {
        SharedHttpConnector::new(Wire {
            inner: inner.http_connector(settings, components),
            plan: plan.clone(),
            signal: signal.clone(),
        })
    });
    let retries = RetryConfig::standard()
        .with_max_attempts(2)
        .with_initial_backoff(Duration::from_millis(1));
    sdk.into_builder()
        .http_client(client)
        .retry_config(retries)
        .build()
}

impl HttpConnector for Wire {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let operation = request
            .headers()
            .get("x-amz-target")
            .and_then(|target| target.split('.').nth(1))
            .unwrap_or_default();
        let body = request.body().bytes().unwrap_or_default();
        let body = str::from_utf8(body).unwrap();
        let fault = (self.plan)(&Call { operation, body });
        if fault == Fault::CollideOnTotals {
            return HttpConnectorFuture::ready(Ok(collision_on_totals(body)));
        }
        let inner = self.inner.clone();
        let signal = self.signal.clone();
        HttpConnectorFuture::new(async move {
            match fault {
                Fault::None => return inner.call(request).await,
                Fault::Suspend => {
                    signal.reached.notify_one();
                    signal.released.notified().await;
                    return inner.call(request).await;
                }
                Fault::FailAfter | Fault::HangAfter => drop(inner.call(request).await),
                Fault::FailBefore | Fault::HangBefore | Fault::CollideOnTotals => {}
                Fault::Panic => panic!("an injected panic"),
            }
            if matches!(fault, Fault::HangBefore | Fault::HangAfter) {
                signal.reached.notify_one();
                std::future::pending::<()>().await;
            }
            Err(ConnectorError::io("an injected fault".into()))
        })
    }
}

/// The emulators take one call at a time, so they never give this answer themselves.
fn collision_on_totals(transaction: &str) -> HttpResponse {
    let transaction: Value = serde_json::from_str(transaction).unwrap();
    let reason_for = |write: &Value| match write.get("Update") {
        Some(_) => json!({"Code": "TransactionConflict"}),
        None => json!({"Code": "None"}),
    };
    let reasons = Vec::from_iter(array(&transaction["TransactItems"]).iter().map(reason_for));
    let error = json!({"__type": "TransactionCanceledException", "CancellationReasons": reasons});
    HttpResponse::new(400.try_into().unwrap(), error.to_string().into())
}

impl std::fmt::Debug for Wire {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Wire")
    }
}

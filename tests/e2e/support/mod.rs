//! What the end-to-end tests share.
//!
//! There are two ways to run Hookbook. [`Dev`] drives the real binary from outside, and [`Rig`]
//! runs the handlers in this process, where a test can move the clock and inject faults. [`App`]
//! and [`ProviderApi`] stand in for the user's app and for the payment provider.

mod answers;
mod app;
mod dev;
mod provider;
mod reports;
mod rig;
mod wire;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub(crate) use answers::{assert_holds, mask};
pub(crate) use app::{App, Attempt, Mood};
pub(crate) use dev::{Dev, Process, RanJson};
use hookbook_verify::{Scheme, Secret, Signed};
use jiff::Timestamp;
pub(crate) use provider::{KEY, PADDLE_LIVE_KEY, PADDLE_SANDBOX_KEY, ProviderApi, TEST_MODE_KEY};
pub(crate) use reports::Reports;
pub(crate) use rig::{Item, Rig, batch};
use serde_json::{Value, json};
pub(crate) use wire::{Call, Fault, at_call};

pub(crate) const SECRET: &str = "whsec_dGVzdC1zZWNyZXQtbm90LWZvci1yZWFsLXVzZQ==";
pub(crate) const API_KEY: &str = "test_api_key_not_for_real_use_0123456789";
/// The start of 2026, in Unix seconds.
pub(crate) const T0: i64 = 1_767_225_600;
pub(crate) const DAY: i64 = 86_400;
pub(crate) const MONTH: i64 = 31 * DAY;

pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: http::HeaderMap,
    pub(crate) body: String,
}

impl Reply {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    /// Asserts that this is an error response with the given status and error type.
    #[track_caller]
    pub(crate) fn assert_error(&self, status: u16, error_type: &str) {
        assert_eq!(self.status, status, "{}", self.body);
        assert_eq!(self.json()["error"]["type"], error_type);
    }

    /// Sends the request and reads the whole response.
    pub(crate) async fn of(request: reqwest::RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send().await?;
        Ok(Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            body: response.text().await?,
        })
    }
}

/// The headline figures of a revenue report.
#[derive(Debug, PartialEq)]
pub(crate) struct Revenue {
    net: i64,
    payments: i64,
}

impl Revenue {
    pub(crate) const NONE: Self = Self::net(0);

    /// Starts an expected value, as in `Revenue::net(900).with_payments(1)`.
    pub(crate) const fn net(net: i64) -> Self {
        Self { net, payments: 0 }
    }

    pub(crate) const fn with_payments(self, payments: i64) -> Self {
        Self { payments, ..self }
    }

    /// Reads the figures of a report that has at most one currency.
    pub(crate) fn of(report: &Value) -> Self {
        let total = &report["totals"][0];
        Self {
            net: total["net"].as_i64().unwrap_or(0),
            payments: total["payments"].as_i64().unwrap_or(0),
        }
    }
}

pub(crate) fn client() -> reqwest::Client {
    static CLIENT: LazyLock<reqwest::Client> = LazyLock::new(|| {
        hookbook_providers::http_client().unwrap();
        // Each test has a runtime of its own, and a pooled connection would die with the first.
        reqwest::Client::builder()
            .no_proxy()
            .pool_max_idle_per_host(0)
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .unwrap()
    });
    CLIENT.clone()
}

/// Signs with [`SECRET`], by a scheme whose event id travels in the body.
pub(crate) fn sign(scheme: &str, url: &str, body: impl AsRef<[u8]>, at: Timestamp) -> Signed {
    sign_with_id(scheme, url, "", body, at)
}

/// Signs with [`SECRET`], by a scheme whose event id travels in a header.
pub(crate) fn sign_with_id(
    scheme: &str,
    url: &str,
    id: &str,
    body: impl AsRef<[u8]>,
    at: Timestamp,
) -> Signed {
    let scheme = Scheme::named(scheme).unwrap();
    let secrets = [Secret::new(SECRET).unwrap()];
    scheme.sign(&secrets, url, id, body.as_ref(), at).unwrap()
}

/// Builds `evt_{n}` in the plain format, in which `cus_ada` pays 900 for the invoice `in_{n}`.
pub(crate) fn paid(n: i64, subscription: &str, created: i64) -> Value {
    json!({
        "id": format!("evt_{n}"),
        "type": "invoice.paid",
        "created": created,
        "data": {
            "subscription": subscription,
            "customer": "cus_ada",
            "invoice": format!("in_{n}"),
            "amount": 900,
            "paidThrough": created + MONTH,
        },
    })
}

/// Builds `evt_{n}` in the plain format, which cancels `sub_ada`.
pub(crate) fn canceled(n: i64, created: i64) -> Value {
    json!({
        "id": format!("evt_{n}"),
        "type": "customer.subscription.deleted",
        "created": created,
        "data": {"subscription": "sub_ada"},
    })
}

/// Wraps `object` in a Stripe event.
pub(crate) fn stripe(id: &str, kind: &str, created: i64, object: Value) -> Value {
    json!({
        "id": id,
        "object": "event",
        "type": kind,
        "created": created,
        "data": {"object": object},
    })
}

/// Builds a Stripe event in which `cus_ada` has the subscription `sub_{n}`, with this metadata.
pub(crate) fn stripe_subscription_of_ada(n: usize, created: i64, metadata: Value) -> Value {
    let object = json!({
        "id": format!("sub_{n}"),
        "object": "subscription",
        "customer": "cus_ada",
        "status": "active",
        "metadata": metadata,
    });
    let id = format!("evt_{n}_{created}");
    stripe(&id, "customer.subscription.updated", created, object)
}

/// Builds a Stripe event in which a charge of 10,000 lists these refunds of 1, a day apart.
pub(crate) fn stripe_charge(id: &str, kind: &str, refunds: Range<i64>) -> Value {
    let refund = |n| {
        let created = T0 + n * 86_400;
        json!({"id": format!("re_{n}"), "amount": 1, "status": "succeeded", "created": created})
    };
    let object = json!({
        "id": "ch_1",
        "object": "charge",
        "customer": "cus_ada",
        "currency": "usd",
        "amount": 10_000,
        "amount_refunded": refunds.end,
        "refunds": {"data": Vec::from_iter(refunds.clone().map(refund))},
    });
    stripe(id, kind, T0 + refunds.end * 86_400, object)
}

/// Builds a Stripe event that gives `sub_ada` this status.
pub(crate) fn stripe_subscription(id: &str, created: i64, status: &str) -> Value {
    let object =
        json!({"id": "sub_ada", "object": "subscription", "customer": "cus_ada", "status": status});
    stripe(id, "customer.subscription.updated", created, object)
}

#[track_caller]
pub(crate) fn array(value: &Value) -> &[Value] {
    value.as_array().expect("a JSON array")
}

/// Escapes every byte, so that any id can be a segment of a path.
pub(crate) fn percent_encoded(id: &str) -> String {
    id.bytes().map(|byte| format!("%{byte:02X}")).collect()
}

/// Returns `quick`, or with `HOOKBOOK_TEST_FULL=1` the `full` size that the docs quote.
pub(crate) fn scaled<T>(quick: T, full: T) -> T {
    if std::env::var_os("HOOKBOOK_TEST_FULL").is_some() {
        full
    } else {
        quick
    }
}

/// Finds a port for a program that cannot be handed a listener.
pub(crate) async fn free_port() -> u16 {
    let (_listener, port) = hookbook_local::loopback().await.unwrap();
    port
}

/// Resolves a path from the root of the repository.
pub(crate) fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub(crate) fn read_text(path: &str) -> String {
    std::fs::read_to_string(repository(path)).unwrap()
}

pub(crate) fn read_json(path: &str) -> Value {
    serde_json::from_str(&read_text(path)).unwrap()
}

/// Polls until `condition` holds.
pub(crate) async fn wait_until(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    eventually(what, async || condition().await.then_some(())).await;
}

/// Polls until `look` finds something, and returns it.
pub(crate) async fn eventually<T>(what: &str, look: impl AsyncFnMut() -> Option<T>) -> T {
    // The limit is generous because it is only there to end a test that would hang.
    within(Duration::from_secs(scaled(120, 1800)), what, look).await
}

async fn within<T>(patience: Duration, what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look().await {
            return found;
        }
        assert!(began.elapsed() < patience, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(40)).await;
    }
}

//! Two ways to run Hookbook, the real binary ([`Dev`]) and in this process with faults ([`Rig`]), and what surrounds it.

mod app;
mod dev;
mod provider;
mod rig;
mod wire;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub(crate) use app::{App, Mood};
pub(crate) use dev::{Dev, Process};
use hookbook_verify::{Scheme, Secret, Signed};
use jiff::Timestamp;
pub(crate) use provider::ProviderApi;
pub(crate) use rig::{Rig, batch};
use serde_json::{Value, json};
pub(crate) use wire::{Call, Fault};

pub(crate) const SECRET: &str = "whsec_dGVzdC1zZWNyZXQtbm90LWZvci1yZWFsLXVzZQ==";
pub(crate) const API_KEY: &str = "test_api_key_not_for_real_use_0123456789";
pub(crate) const T0: i64 = 1_767_225_600;
pub(crate) const MONTH: i64 = 31 * 86_400;

pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: http::HeaderMap,
    pub(crate) body: String,
}

impl Reply {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    pub(crate) fn error(&self) -> (u16, String) {
        (
            self.status,
            self.json()["error"]["type"]
                .as_str()
                .unwrap_or_default()
                .into(),
        )
    }

    pub(crate) async fn of(request: reqwest::RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send().await?;
        Ok(Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            body: response.text().await?,
        })
    }
}

pub(crate) fn client() -> reqwest::Client {
    static CLIENT: std::sync::LazyLock<reqwest::Client> = std::sync::LazyLock::new(|| {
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

/// Signed with [`SECRET`]. `id` is used where it travels in a header.
pub(crate) fn sign(scheme: &str, url: &str, id: &str, body: &[u8], at: Timestamp) -> Signed {
    Scheme::named(scheme)
        .unwrap()
        .sign(&[Secret::new(SECRET).unwrap()], url, id, body, at)
        .unwrap()
}

pub(crate) fn paid(n: i64, subscription: &str, created: i64) -> Value {
    let data = json!({"subscription": subscription, "customer": "cus_ada", "invoice": format!("in_{n}"), "amount": 900, "paidThrough": created + MONTH});
    json!({"id": format!("evt_{n}"), "type": "invoice.paid", "created": created, "data": data})
}

pub(crate) fn canceled(n: i64, created: i64) -> Value {
    json!({"id": format!("evt_{n}"), "type": "customer.subscription.deleted", "created": created, "data": {"subscription": "sub_ada"}})
}

pub(crate) fn stripe(id: &str, kind: &str, created: i64, object: Value) -> Value {
    json!({"id": id, "object": "event", "type": kind, "created": created, "data": {"object": object}})
}

pub(crate) fn stripe_subscription(id: &str, created: i64, status: &str) -> Value {
    stripe(
        id,
        "customer.subscription.updated",
        created,
        json!({"id": "sub_ada", "object": "subscription", "customer": "cus_ada", "status": status}),
    )
}

/// Net revenue and the number of payments, from a report with at most one currency.
pub(crate) fn net(report: &Value) -> (i64, i64) {
    let figure = |name: &str| report["totals"][0][name].as_i64().unwrap_or(0);
    (figure("net"), figure("payments"))
}

/// The sizes that the docs quote, with `HOOKBOOK_TEST_FULL=1`.
pub(crate) fn scaled<T>(quick: T, full: T) -> T {
    if std::env::var_os("HOOKBOOK_TEST_FULL").is_some() {
        full
    } else {
        quick
    }
}

/// For a program that cannot be handed a listener.
pub(crate) async fn free_port() -> u16 {
    hookbook_local::loopback().await.unwrap().1
}

pub(crate) fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The patience is only there to end a test that would hang.
pub(crate) async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look().await {
            return found;
        }
        assert!(
            began.elapsed() < Duration::from_secs(scaled(120, 1800)),
            "gave up waiting until {what}"
        );
        tokio::time::sleep(Duration::from_millis(40)).await;
    }
}

//! A provider's API over real HTTP.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use axum::extract::Query;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::{Json, Router};
use hookbook_config::Slot;
use hookbook_local::{Task, loopback};
use hookbook_model::{Provider, World};
use serde_json::{Value, json};

use super::{Dev, Rig};

pub(crate) const KEY: &str = "rk_live_not_for_real_use";
pub(crate) const TEST_MODE_KEY: &str = "rk_test_not_for_real_use";
pub(crate) const PADDLE_LIVE_KEY: &str = "pdl_live_apikey_not_for_real_use";
pub(crate) const PADDLE_SANDBOX_KEY: &str = "pdl_sdbx_apikey_not_for_real_use";
const KNOWN_KEYS: [&str; 4] = [KEY, TEST_MODE_KEY, PADDLE_LIVE_KEY, PADDLE_SANDBOX_KEY];

pub(crate) struct ProviderApi {
    pub(crate) url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    _server: Task,
}

struct Request {
    path: String,
    context: Option<String>,
}

impl ProviderApi {
    /// Starts an API of Stripe's that lists only a webhook, which sends this type of event.
    pub(crate) async fn with_webhook_for(event_type: &'static str) -> Self {
        Self::start(move |path, _| {
            let webhook = json!({
                "id": "we_1",
                "url": "https://example.com/webhooks/stripe",
                "status": "enabled",
                "enabled_events": [event_type],
            });
            let listed = Vec::from_iter((path == "/v1/webhook_endpoints").then_some(webhook));
            (200, json!({"data": listed, "has_more": false}))
        })
        .await
    }

    /// Starts an API that checks the key, and then gives `answer` the path and the query.
    pub(crate) async fn start(
        answer: impl Fn(&str, &[(String, String)]) -> (u16, Value) + Send + Sync + 'static,
    ) -> Self {
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let answer = Arc::new(answer);
        let seen = requests.clone();
        let route = move |uri: Uri,
                          headers: HeaderMap,
                          Query(query): Query<Vec<(String, String)>>| async move {
            let header = |name| Some(headers.get(name)?.to_str().unwrap());
            seen.lock().unwrap().push(Request {
                path: uri.path().into(),
                context: header("stripe-context").map(String::from),
            });
            let has_key = header("authorization")
                .and_then(|value| value.strip_prefix("Bearer "))
                .is_some_and(|key| KNOWN_KEYS.contains(&key));
            let (status, body) = if has_key {
                answer(uri.path(), &query)
            } else {
                (401, json!({"error": {"type": "authentication_error"}}))
            };
            (StatusCode::from_u16(status).unwrap(), Json(body))
        };
        let (listener, port) = loopback().await.unwrap();
        let server =
            Task::spawn(axum::serve(listener, Router::new().fallback(route)).into_future());
        Self {
            url: format!("http://127.0.0.1:{port}"),
            requests,
            _server: server,
        }
    }

    /// Serves the model, but rate-limits every seventh request and fails every eleventh.
    pub(crate) async fn flaky(world: &Arc<World>) -> Self {
        let world = world.clone();
        let count = AtomicU32::new(1);
        Self::start(move |path, query| match count.fetch_add(1, SeqCst) {
            n if n % 7 == 0 => (429, json!({"error": {"code": "rate_limit"}})),
            n if n % 11 == 0 => (503, Value::Null),
            _ => world.answer(path, query),
        })
        .await
    }

    /// Makes a rig whose `stripe` endpoint has a key for this API.
    ///
    /// `more_config` continues the table `[endpoints.stripe]`.
    pub(crate) async fn rig(&self, more_config: &str) -> Rig {
        self.rig_for(Provider::Stripe, more_config).await
    }

    /// Does as [`Rig::of`], and gives the endpoint a key for this API.
    pub(crate) async fn rig_for(&self, provider: Provider, more_config: &str) -> Rig {
        let api_url = format!("api_url = \"{}\"\n", self.url);
        let rig = Rig::of(provider, &(api_url + more_config)).await;
        rig.add_secret(&Slot::ProviderKey(provider.name().into()), KEY);
        rig
    }

    /// Makes a rig whose `paddle` endpoint has these lines in its table, and this key.
    pub(crate) async fn paddle_rig(&self, more_config: &str, key: &str) -> Rig {
        let rig = Rig::new(&self.endpoint("paddle", more_config)).await;
        rig.add_secret(&Slot::ProviderKey("paddle".into()), key);
        rig
    }

    /// Starts an instance whose `stripe` endpoint has a key for this API, and then these others.
    pub(crate) async fn dev(&self, more_keys: &[&str]) -> Dev {
        let mut dev = Dev::idle();
        dev.write("hookbook.toml", self.endpoint("stripe", ""));
        let keys = [&[KEY], more_keys].concat().join(",");
        let variable = Slot::ProviderKey("stripe".into()).variable();
        dev.variables.push((variable, keys));
        dev.start(&[]).await;
        dev
    }

    fn endpoint(&self, scheme: &str, more_config: &str) -> String {
        let url = &self.url;
        format!("[endpoints.{scheme}]\nscheme = \"{scheme}\"\napi_url = \"{url}\"\n{more_config}")
    }

    /// Returns the path of each request so far.
    pub(crate) fn paths(&self) -> Vec<String> {
        let requests = self.requests.lock().unwrap();
        requests
            .iter()
            .map(|request| request.path.clone())
            .collect()
    }

    /// Returns the `Stripe-Context` of each request that had one.
    pub(crate) fn contexts(&self) -> Vec<String> {
        let requests = self.requests.lock().unwrap();
        requests
            .iter()
            .filter_map(|request| request.context.clone())
            .collect()
    }
}

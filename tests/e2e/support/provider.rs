//! A provider's API over real HTTP.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use axum::extract::Query;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::{Json, Router};
use hookbook_config::Slot;
use hookbook_local::{Task, loopback};
use hookbook_model::World;
use serde_json::{Value, json};

use super::Rig;

const KEY: &str = "rk_live_not_for_real_use";

pub(crate) struct ProviderApi {
    url: String,
    paths: Arc<Mutex<Vec<String>>>,
    _server: Task,
}

impl ProviderApi {
    /// Starts an API that checks the key, and then gives `answer` the path and the query.
    pub(crate) async fn start(
        answer: impl Fn(&str, &[(String, String)]) -> (u16, Value) + Send + Sync + 'static,
    ) -> Self {
        let paths = Arc::<Mutex<Vec<String>>>::default();
        let answer = Arc::new(answer);
        let seen = paths.clone();
        let route = move |uri: Uri,
                          headers: HeaderMap,
                          Query(query): Query<Vec<(String, String)>>| async move {
            seen.lock().unwrap().push(uri.path().into());
            let has_key = headers
                .get("authorization")
                .is_some_and(|value| *value == format!("Bearer {KEY}"));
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
            paths,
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

    /// Makes a rig whose `stripe` and `paddle` endpoints have a key for this API.
    ///
    /// `more_config` continues the table `[endpoints.stripe]`.
    pub(crate) async fn rig(&self, more_config: &str) -> Rig {
        let api_url = format!("api_url = \"{}\"\n", self.url);
        let rig = Rig::new(&format!(
            "{api_url}{more_config}\n[endpoints.paddle]\nscheme = \"paddle\"\n{api_url}"
        ))
        .await;
        for name in ["stripe", "paddle"] {
            rig.add_secret(&Slot::ProviderKey(name.into()), KEY);
        }
        rig
    }

    /// Returns the path of each request so far.
    pub(crate) fn paths(&self) -> Vec<String> {
        self.paths.lock().unwrap().clone()
    }
}

//! A user's app that takes notices, in whatever mood the test says.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use hookbook_local::{Task, loopback};
use serde_json::Value;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mood {
    Takes,
    Refuses(u16, &'static [(&'static str, &'static str)]),
    Hangs,
    /// Drops the connection, as a process that dies does.
    Dies,
}

#[derive(Clone)]
pub(crate) struct Attempt {
    pub(crate) headers: HeaderMap,
    pub(crate) body: String,
    pub(crate) taken: bool,
}

pub(crate) struct App {
    pub(crate) url: String,
    attempts: Arc<Mutex<Vec<Attempt>>>,
    _server: Task,
}

impl App {
    pub(crate) async fn start(mood: impl FnMut() -> Mood + Send + 'static) -> Self {
        let (attempts, mood) = (
            Arc::<Mutex<Vec<Attempt>>>::default(),
            Arc::new(Mutex::new(mood)),
        );
        let seen = attempts.clone();
        let answer = move |headers: HeaderMap, body: String| async move {
            let mood = mood.lock().unwrap()();
            seen.lock().unwrap().push(Attempt {
                headers,
                body,
                taken: mood == Mood::Takes,
            });
            match mood {
                Mood::Takes => StatusCode::NO_CONTENT.into_response(),
                Mood::Refuses(status, headers) => (
                    StatusCode::from_u16(status).unwrap(),
                    axum::response::AppendHeaders(headers.iter().copied()),
                    "no".repeat(1 << 18),
                )
                    .into_response(),
                Mood::Hangs => std::future::pending().await,
                Mood::Dies => std::panic::resume_unwind(Box::new(())),
            }
        };
        let (listener, port) = loopback().await.unwrap();
        let routes = Router::new()
            .fallback(answer)
            .layer(axum::extract::DefaultBodyLimit::disable());
        Self {
            url: format!("http://127.0.0.1:{port}/hook"),
            attempts,
            _server: Task::spawn(axum::serve(listener, routes).into_future()),
        }
    }

    /// Settings that make it a destination.
    pub(crate) fn config(&self, name: &str) -> String {
        format!("\n[destinations.{name}]\nurl = \"{}\"\n", self.url)
    }

    pub(crate) fn attempts(&self) -> Vec<Attempt> {
        self.attempts.lock().unwrap().clone()
    }

    /// The `data` of each notice of this type that it has taken.
    pub(crate) fn taken(&self, kind: &str) -> Vec<Value> {
        let bodies = self
            .attempts()
            .into_iter()
            .filter(|attempt| attempt.taken)
            .map(|attempt| serde_json::from_str::<Value>(&attempt.body).unwrap());
        bodies
            .filter(|body| body["type"] == kind)
            .map(|mut body| body["data"].take())
            .collect()
    }

    /// The highest version of each object, by id, as an app should keep them.
    pub(crate) fn latest(&self, kind: &str) -> BTreeMap<String, Value> {
        let mut all = self.taken(kind);
        all.sort_by_key(|data| data["version"].as_i64());
        all.into_iter()
            .map(|data| {
                (
                    format!(
                        "{}{}",
                        data["kind"].as_str().unwrap_or_default(),
                        data["id"].as_str().unwrap()
                    ),
                    data,
                )
            })
            .collect()
    }

    /// Each notice has one id, and each id one body.
    pub(crate) fn assert_ids_are_stable(&self) {
        let pairs: std::collections::BTreeSet<_> = self
            .attempts()
            .into_iter()
            .map(|attempt| (attempt.headers["webhook-id"].clone(), attempt.body))
            .collect();
        let ids: std::collections::BTreeSet<_> = pairs.iter().map(|(id, _)| id).collect();
        let changes: std::collections::BTreeSet<_> = pairs
            .iter()
            .map(|(_, body)| serde_json::from_str::<Value>(body).unwrap()["data"].to_string())
            .collect();
        assert_eq!((ids.len(), changes.len()), (pairs.len(), pairs.len()));
    }
}

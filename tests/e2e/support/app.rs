//! A user's app that takes notices, in whatever mood the test says.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse};
use hookbook_local::{Task, loopback};
use serde_json::Value;

/// How the app answers one attempt.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mood {
    Takes,
    /// Answers with this status, these headers and a very long body.
    Refuses(u16, &'static [(&'static str, &'static str)]),
    /// Answers with this status, and with the reference and the metadata that it was sent.
    Echoes(u16),
    Hangs,
    /// Drops the connection, as a process that dies does.
    Dies,
}

#[derive(Clone)]
pub(crate) struct Attempt {
    pub(crate) uri: Uri,
    pub(crate) headers: HeaderMap,
    pub(crate) body: String,
    pub(crate) taken: bool,
}

impl Attempt {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

fn personal_part_of(notice: &str) -> String {
    let data = &serde_json::from_str::<Value>(notice).unwrap_or_default()["data"];
    format!("{} {}", data["reference"], data["metadata"])
}

pub(crate) struct App {
    pub(crate) url: String,
    attempts: Arc<Mutex<Vec<Attempt>>>,
    _server: Task,
}

impl App {
    /// Starts an app that calls `mood` for each attempt.
    pub(crate) async fn start(mood: impl FnMut() -> Mood + Send + 'static) -> Self {
        let attempts = Arc::<Mutex<Vec<Attempt>>>::default();
        let mood = Arc::new(Mutex::new(mood));
        let seen = attempts.clone();
        let answer = move |uri: Uri, headers: HeaderMap, body: String| async move {
            let mood = mood.lock().unwrap()();
            let echo = personal_part_of(&body);
            seen.lock().unwrap().push(Attempt {
                headers,
                body,
                taken: matches!(mood, Mood::Takes | Mood::Echoes(..300)),
                uri,
            });
            match mood {
                Mood::Takes => StatusCode::NO_CONTENT.into_response(),
                Mood::Refuses(status, headers) => {
                    let status = StatusCode::from_u16(status).unwrap();
                    let headers = AppendHeaders(headers.iter().copied());
                    (status, headers, "no".repeat(1 << 18)).into_response()
                }
                Mood::Echoes(status) => {
                    (StatusCode::from_u16(status).unwrap(), echo).into_response()
                }
                Mood::Hangs => std::future::pending().await,
                Mood::Dies => std::panic::resume_unwind(Box::new(())),
            }
        };
        let (listener, port) = loopback().await.unwrap();
        let routes = Router::new()
            .fallback(answer)
            .layer(DefaultBodyLimit::disable());
        Self {
            url: format!("http://127.0.0.1:{port}/hook"),
            attempts,
            _server: Task::spawn(axum::serve(listener, routes).into_future()),
        }
    }

    /// Returns the settings that make this app the destination `name`.
    pub(crate) fn config(&self, name: &str) -> String {
        format!("\n[destinations.{name}]\nurl = \"{}\"\n", self.url)
    }

    pub(crate) fn attempts(&self) -> Vec<Attempt> {
        self.attempts.lock().unwrap().clone()
    }

    /// Returns the `data` of each notice of this type that the app has taken.
    pub(crate) fn taken(&self, kind: &str) -> Vec<Value> {
        self.attempts()
            .iter()
            .filter(|attempt| attempt.taken)
            .map(Attempt::json)
            .filter(|body| body["type"] == kind)
            .map(|mut body| body["data"].take())
            .collect()
    }

    /// Returns the highest version of each object, as an app should keep them.
    ///
    /// The key is the object's id, after its `kind` if it has one, as in `paymentin_2`.
    pub(crate) fn latest(&self, kind: &str) -> BTreeMap<String, Value> {
        let mut taken = self.taken(kind);
        taken.sort_by_key(|data| data["version"].as_i64());

        let mut latest = BTreeMap::new();
        for data in taken {
            let kind = data["kind"].as_str().unwrap_or_default();
            let id = data["id"].as_str().unwrap();
            latest.insert(format!("{kind}{id}"), data);
        }
        latest
    }

    /// Returns the highest version of a user's access that the app has taken, without the version.
    pub(crate) fn access_of(&self, reference: &str) -> Option<Value> {
        let taken = self.taken("access.changed").into_iter();
        let mut latest = taken
            .filter(|data| data["reference"] == reference)
            .max_by_key(|data| data["version"].as_i64())?;
        latest.as_object_mut()?.remove("version");
        Some(latest)
    }

    /// Asserts that every attempt at one change had the same id and the same body.
    pub(crate) fn assert_ids_are_stable(&self) {
        self.assert_ids_are_stable_among(|_| true);
    }

    pub(crate) fn assert_ids_are_stable_among(&self, counts: impl Fn(&Attempt) -> bool) {
        let mut ids = BTreeSet::new();
        let mut changes = BTreeSet::new();
        let mut notices = BTreeSet::new();
        for attempt in self.attempts().into_iter().filter(counts) {
            let id = attempt.headers["webhook-id"].clone();
            ids.insert(id.clone());
            changes.insert(attempt.json()["data"].to_string());
            notices.insert((id, attempt.body));
        }
        assert_eq!(ids.len(), notices.len(), "an id came with two bodies");
        assert_eq!(changes.len(), notices.len(), "a change came as two notices");
    }
}

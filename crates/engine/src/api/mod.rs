//! The read API, for the app's backend. Every read is strongly consistent, and none uses an index or a scan.

mod openapi;
mod receipts;
mod revenue;
mod subscriptions;

use hookbook_config::Slot;
use hookbook_verify::MAX_ID_BYTES;
use http::header::{AUTHORIZATION, CACHE_CONTROL};
use http::{HeaderValue, Method, Request, Response, StatusCode};
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;
use serde_json::json;

pub use openapi::openapi;
pub use receipts::{EventSummary, event};
pub use revenue::{Period, Revenue, RevenueQuery, revenue};
pub use subscriptions::{Scope, Subscription, checkout, customer, reference, subscription};

pub use crate::answer::Problem;
use crate::answer::{json, path_of};
use crate::{Context, LogEvent, Settings};

pub const FOLDERS: &[&str] = &["api", "config"];

/// Nothing in the books has a longer id or reference, and DynamoDB would refuse the key.
const MAX_LOOKUP_BYTES: usize = 2 * MAX_ID_BYTES;

pub fn serves(path: &str) -> bool {
    path == "/healthz" || path.starts_with("/api/")
}

pub async fn respond<B>(context: &Context, request: &Request<B>) -> Response<String> {
    let mut response = route(context, request).await.unwrap_or_else(|problem| {
        if problem.is_unavailable() {
            context.log(LogEvent::trouble("reading the books", &problem));
        }
        problem.response("GET")
    });
    response
        .headers_mut()
        .insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

async fn route<B>(context: &Context, request: &Request<B>) -> Result<Response<String>, Problem> {
    let (path, table, ok) = (path_of(request), &context.table, StatusCode::OK);
    if request.method() != Method::GET {
        return Err(Problem::wrong_method("GET"));
    }
    if path == "/healthz" {
        return Ok(json(ok, &json!({"status": "ok"})));
    }
    let settings = context.settings().await.map_err(Problem::unavailable)?;
    authorize(&settings, request)?;
    // A misspelt name would otherwise say of everyone that they are not entitled.
    if let Some(name) = query::<Scope, _>(request)?.endpoint {
        settings.config.endpoint(&name).map_err(invalid)?;
    }

    // An id is all the rest of the path, so it may hold a slash whether or not a gateway has decoded it.
    let route = path.strip_prefix("/api/").unwrap_or_default();
    let (resource, id) = route.split_once('/').unwrap_or((route, ""));
    let id = percent_decode_str(id)
        .decode_utf8()
        .map_err(|_| invalid("The id is not UTF-8."))?;
    if id.len() > MAX_LOOKUP_BYTES {
        return Err(invalid("The id is longer than any that Hookbook keeps."));
    }
    Ok(match (resource, &*id) {
        ("revenue", "") => json(ok, &revenue(table, &query(request)?).await?),
        (_, "") => return Err(Problem::not_found("There is no such route.")),
        ("subscriptions", id) => json(ok, &subscription(table, id, &query(request)?).await?),
        ("customers", id) => json(ok, &customer(table, id, &query(request)?).await?),
        ("references", id) => json(ok, &reference(table, id, &query(request)?).await?),
        ("checkouts", id) => json(ok, &checkout(table, id, &query(request)?).await?),
        ("events", both) => {
            let (endpoint, id) = both.split_once('/').unwrap_or((both, ""));
            json(ok, &event(table, &endpoint.into(), id).await?)
        }
        _ => return Err(Problem::not_found("There is no such route.")),
    })
}

fn authorize<B>(settings: &Settings, request: &Request<B>) -> Result<(), Problem> {
    let header = request
        .headers()
        .get(AUTHORIZATION)
        .map_or(&[][..], HeaderValue::as_bytes);
    let given = header
        .split_at_checked("Bearer ".len())
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"Bearer "));
    if given.is_some_and(|(_, given)| {
        settings
            .secrets
            .get(&Slot::Api)
            .iter()
            .any(|key| key.matches(given.trim_ascii()))
    }) {
        return Ok(());
    }
    Err(Problem::new(
        StatusCode::UNAUTHORIZED,
        "unauthorized",
        "Send an API key as `Authorization: Bearer <key>`.",
    ))
}

/// An empty value is no value, so that a client can always write `?from=&to=`.
fn query<T: DeserializeOwned, B>(request: &Request<B>) -> Result<T, Problem> {
    let pairs = request
        .uri()
        .query()
        .unwrap_or_default()
        .split('&')
        .filter(|pair| !pair.ends_with('='));
    serde_urlencoded::from_str(&pairs.collect::<Vec<_>>().join("&")).map_err(|error| {
        invalid(format!(
            "The query is not valid (dates are YYYY-MM-DD): {error}."
        ))
    })
}

fn invalid(message: impl ToString) -> Problem {
    Problem::new(StatusCode::BAD_REQUEST, "invalid_request", message)
}

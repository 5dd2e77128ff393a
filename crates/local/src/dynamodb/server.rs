//! Serves the DynamoDB emulator over HTTP. The emulator's own server invites every web page in, and
//! cannot be told not to.

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::routing::post;
use dynoxide::{Database, DynoxideError, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// This is DynamoDB's own limit.
const MAX_REQUEST_BYTES: usize = 16 << 20;

pub(super) fn routes(database: Database) -> Router {
    Router::new()
        .route("/", post(answer))
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
        .with_state(database)
}

async fn answer(
    State(database): State<Database>,
    headers: HeaderMap,
    body: Bytes,
) -> impl IntoResponse {
    let operation = operation_in(&headers).unwrap_or_default();
    let (status, json) = match perform(&database, operation, &body) {
        Ok(json) => (StatusCode::OK, json),
        Err(error) => {
            let status = StatusCode::from_u16(error.status_code());
            (status.unwrap_or(StatusCode::BAD_REQUEST), error.to_json())
        }
    };
    (status, [(CONTENT_TYPE, "application/x-amz-json-1.0")], json)
}

fn operation_in(headers: &HeaderMap) -> Option<&str> {
    let target = headers.get("x-amz-target")?.to_str().ok()?;
    target.strip_prefix("DynamoDB_20120810.")
}

fn perform(database: &Database, operation: &str, body: &[u8]) -> Result<String> {
    match operation {
        "GetItem" => call(database, Database::get_item, body),
        "PutItem" => call(database, Database::put_item, body),
        "UpdateItem" => call(database, Database::update_item, body),
        "DeleteItem" => call(database, Database::delete_item, body),
        "BatchGetItem" => call(database, Database::batch_get_item, body),
        "BatchWriteItem" => call(database, Database::batch_write_item, body),
        "TransactWriteItems" => call(database, Database::transact_write_items, body),
        "Query" => call(database, Database::query, body),
        "Scan" => call(database, Database::scan, body),
        "CreateTable" => call(database, Database::create_table, body),
        "DescribeTable" => call(database, Database::describe_table, body),
        "ListTables" => call(database, Database::list_tables, body),
        "UpdateTimeToLive" => call(database, Database::update_time_to_live, body),
        "DescribeTimeToLive" => call(database, Database::describe_time_to_live, body),
        _ => Err(invalid(format!("the local table has no {operation:?}"))),
    }
}

fn call<Request: DeserializeOwned, Reply: Serialize>(
    database: &Database,
    operation: fn(&Database, Request) -> Result<Reply>,
    body: &[u8],
) -> Result<String> {
    let request = serde_json::from_slice(body).map_err(invalid)?;
    let reply = operation(database, request)?;
    serde_json::to_string(&reply).map_err(invalid)
}

fn invalid(why: impl ToString) -> DynoxideError {
    DynoxideError::ValidationException(why.to_string())
}

//! The routes. Each is declared once, for both the router and the OpenAPI document, in which its
//! comment is its summary.
//!
//! An id is all the rest of the path, so it may hold a slash.

use axum::extract::Path;
use axum::routing::get;
use axum::{Extension, Json};
use hookbook_books::{Access, CheckoutId, CustomerId, LookupKey, Reference, SubscriptionId};
use hookbook_engine::Engine;
use hookbook_engine::query::{
    self, Checkout, EventSummary, Revenue, Selection, Subscription, Subscriptions, Version,
};
use hookbook_store::ReceiptKey;
use http::Uri;
use serde_json::{Value, json};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::query_string::{self, AccessQuery, AccessScope, RevenueQuery, Scope};
use crate::problem::{ErrorBody, Problem};

type Answer<T> = Result<Json<T>, Problem>;

pub(super) fn all() -> OpenApiRouter {
    OpenApiRouter::new()
        .routes(routes!(access))
        .routes(routes!(access_by_query))
        .route("/api/access/", get(access_by_query))
        .routes(routes!(subscription))
        .routes(routes!(customer))
        .routes(routes!(reference))
        .routes(routes!(checkout))
        .routes(routes!(revenue))
        .route("/api/revenue/", get(revenue))
        .routes(routes!(event))
        .routes(routes!(version))
        .routes(routes!(health))
        .fallback(async || Problem::not_found("There is no such route."))
}

/// What a user may do, by the app's own id for that user.
#[utoipa::path(
    get, path = "/api/access/{*reference}", tag = "access",
    params(("reference" = String, Path), AccessScope),
    responses((status = 200, description = "The default plan for a stranger", body = Access)),
)]
async fn access(
    engine: Extension<Engine>,
    Path(reference): Path<Reference>,
    uri: Uri,
) -> Answer<Access> {
    let AccessScope { endpoint } = query_string::parse(&uri)?;
    Ok(Json(
        query::access(&engine, reference, endpoint.as_ref()).await?,
    ))
}

/// The same, for an id that would not survive in a path.
#[utoipa::path(
    get, path = "/api/access", tag = "access",
    params(AccessQuery, AccessScope),
    responses((status = 200, description = "The default plan for a stranger", body = Access)),
)]
async fn access_by_query(engine: Extension<Engine>, uri: Uri) -> Answer<Access> {
    let AccessQuery { reference } = query_string::parse(&uri)?;
    access(engine, Path(reference), uri).await
}

/// One subscription.
#[utoipa::path(
    get, path = "/api/subscriptions/{*id}", tag = "subscriptions",
    params(("id" = String, Path), Scope),
    responses(
        (status = 200, description = "The subscription", body = Subscription),
        (status = 404, description = "No event about it has been applied yet", body = ErrorBody),
        (status = 409, description = "Two endpoints have this id", body = ErrorBody),
    ),
)]
async fn subscription(
    engine: Extension<Engine>,
    Path(id): Path<SubscriptionId>,
    uri: Uri,
) -> Answer<Subscription> {
    let scope: Scope = query_string::parse(&uri)?;
    Ok(Json(
        query::subscription(&engine, &id, scope.endpoint.as_ref()).await?,
    ))
}

/// A customer's subscriptions.
#[utoipa::path(
    get, path = "/api/customers/{*id}", tag = "subscriptions",
    params(("id" = String, Path), Scope),
    responses(
        (status = 200, description = "Not entitled, and empty, for a stranger", body = Subscriptions),
    ),
)]
async fn customer(
    engine: Extension<Engine>,
    Path(id): Path<CustomerId>,
    uri: Uri,
) -> Answer<Subscriptions> {
    page_of_subscriptions(&engine, LookupKey::Customer(id), &uri).await
}

/// A user's subscriptions, by the app's own id for that user.
#[utoipa::path(
    get, path = "/api/references/{*ref}", tag = "subscriptions",
    params(("ref" = String, Path), Scope),
    responses(
        (status = 200, description = "Not entitled, and empty, for a stranger", body = Subscriptions),
    ),
)]
async fn reference(
    engine: Extension<Engine>,
    Path(reference): Path<Reference>,
    uri: Uri,
) -> Answer<Subscriptions> {
    page_of_subscriptions(&engine, LookupKey::Reference(reference), &uri).await
}

async fn page_of_subscriptions(
    engine: &Engine,
    owner: LookupKey,
    uri: &Uri,
) -> Answer<Subscriptions> {
    let Scope { endpoint, after } = query_string::parse(uri)?;
    let page = query::subscriptions_by(engine, &owner, endpoint.as_ref(), after.as_deref()).await?;
    Ok(Json(page))
}

/// A checkout, by the id that the provider gives the page which the buyer returns to.
#[utoipa::path(
    get, path = "/api/checkouts/{*id}", tag = "subscriptions",
    params(("id" = String, Path), Scope),
    responses(
        (status = 200, description = "`pending` also before any event", body = Checkout),
        (status = 409, description = "Two endpoints have this id", body = ErrorBody),
    ),
)]
async fn checkout(
    engine: Extension<Engine>,
    Path(id): Path<CheckoutId>,
    uri: Uri,
) -> Answer<Checkout> {
    let scope: Scope = query_string::parse(&uri)?;
    Ok(Json(
        query::checkout(&engine, &id, scope.endpoint.as_ref()).await?,
    ))
}

/// Revenue by currency and day.
#[utoipa::path(
    get, path = "/api/revenue", tag = "revenue",
    params(RevenueQuery),
    responses((status = 200, description = "The report", body = Revenue)),
)]
async fn revenue(engine: Extension<Engine>, uri: Uri) -> Answer<Revenue> {
    let RevenueQuery {
        from,
        to,
        endpoint,
        after,
    } = query_string::parse(&uri)?;
    let report = query::revenue(&engine, &Selection { from, to, endpoint }).await?;
    Ok(Json(report.page(after)))
}

/// The receipt of one event.
#[utoipa::path(
    get, path = "/api/events/{endpoint}/{*id}", tag = "receipts",
    params(("endpoint" = String, Path), ("id" = String, Path)),
    responses(
        (status = 200, description = "The receipt", body = EventSummary),
        (status = 404, description = "It has not arrived", body = ErrorBody),
    ),
)]
async fn event(engine: Extension<Engine>, Path(key): Path<ReceiptKey>) -> Answer<EventSummary> {
    Ok(Json(query::event(&engine, &key).await?))
}

/// Which release runs, and with which settings.
#[utoipa::path(
    get, path = "/api/version", tag = "deployment",
    responses((status = 200, description = "What is in force", body = Version)),
)]
async fn version(engine: Extension<Engine>) -> Answer<Version> {
    Ok(Json(query::version(&engine).await?))
}

/// Whether the API runs.
#[utoipa::path(get, path = "/healthz", responses((status = 200, description = "It does")))]
async fn health() -> Json<Value> {
    Json(json!({"status": "ok"}))
}

//! The OpenAPI document, made from the types that the API and the notices are written from.

use hookbook_config::NoticeType;
use serde_json::{Value, json};
use utoipa::OpenApi;

use super::{receipts, revenue, subscriptions};
use crate::pipeline::{EventReceived, Money, SubscriptionChanged};

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Hookbook",
        description = "The read API and the notices. Times are Unix seconds; money is minor units."
    ),
    paths(
        subscriptions::subscription,
        subscriptions::customer,
        subscriptions::reference,
        subscriptions::checkout,
        revenue::revenue,
        receipts::event
    ),
    components(schemas(SubscriptionChanged, Money, EventReceived))
)]
struct Document;

/// Adds what every route has in common, and the notices, for which utoipa has no place.
pub fn openapi() -> Value {
    let mut document = json!(Document::openapi());
    let schema = |name: &str| json!({"$ref": format!("#/components/schemas/{name}")});
    let error = |description| json!({"description": description, "content": {"application/json": {"schema": schema("ErrorBody")}}});
    for path in document["paths"]
        .as_object_mut()
        .into_iter()
        .flat_map(|paths| paths.values_mut())
    {
        path["get"]["responses"]["400"] = error("The id or the query is not valid");
        path["get"]["responses"]["401"] = error("The API key is absent or wrong");
        path["get"]["responses"]["503"] = error("The books cannot be read now");
    }
    document["paths"]["/healthz"] = json!({"get": {"summary": "Whether the API runs.", "security": [], "responses": {"200": {"description": "It does"}}}});
    document["components"]["securitySchemes"] =
        json!({"apiKey": {"type": "http", "scheme": "bearer"}});
    document["security"] = json!([{"apiKey": []}]);

    let notices = [
        (NoticeType::SubscriptionChanged, "SubscriptionChanged"),
        (NoticeType::LedgerChanged, "Money"),
        (NoticeType::EventReceived, "EventReceived"),
    ];
    for (kind, data) in notices {
        let header = |name| json!({"name": name, "in": "header", "required": true, "schema": {"type": "string"}});
        let properties = json!({"type": {"const": kind}, "timestamp": {"type": "string", "format": "date-time"}, "id": {"type": "string"}, "data": schema(data)});
        let body = json!({"type": "object", "required": ["type", "timestamp", "id", "data"], "properties": properties});
        document["webhooks"][kind.to_string()] = json!({"post": {
            "security": [],
            "parameters": (["webhook-id", "webhook-timestamp", "webhook-signature"].map(header)),
            "requestBody": {"required": true, "content": {"application/json": {"schema": body}}},
            "responses": {"2XX": {"description": "Taken. Any other answer is retried for three days."}},
        }});
    }
    document
}

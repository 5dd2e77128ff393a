//! The OpenAPI document, made from the routes and from the types that the notices are written from.

use hookbook_config::NoticeType;
use hookbook_engine::notify::{
    AccessChanged, EventReceived, LedgerChanged, PaymentFailed, SubscriptionChanged,
};
use hookbook_engine::query::Subscription;
use serde_json::{Map, Value, json};
use utoipa::{OpenApi, ToSchema};

use super::path::WITH_ID_IN_QUERY;
use super::{HEALTH_PATH, routes};
use crate::problem::ErrorBody;

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Hookbook",
        description = "The read API and the notices. Times are Unix seconds; money is minor units."
    ),
    components(schemas(
        SubscriptionChanged,
        LedgerChanged,
        EventReceived,
        AccessChanged,
        PaymentFailed
    ))
)]
struct Document;

/// Returns the document for the read API and the notices.
pub fn openapi() -> Value {
    let routes = routes::all().into_openapi();
    let mut document = json!(Document::openapi().merge_from(routes));

    let mut paths = Map::new();
    for (path, item) in document["paths"].as_object().into_iter().flatten() {
        // OpenAPI has no sign for a parameter that takes the rest of the path.
        let item = with_guard(path, item.clone());
        paths.extend(with_id_in_query(path, &item));
        paths.insert(path.replace("{*", "{"), item);
    }
    document["paths"] = paths.into();
    document["components"]["securitySchemes"] =
        json!({"apiKey": {"type": "http", "scheme": "bearer"}});
    document["security"] = json!([{"apiKey": []}]);

    add_notice::<SubscriptionChanged>(&mut document, NoticeType::SubscriptionChanged);
    add_notice::<LedgerChanged>(&mut document, NoticeType::LedgerChanged);
    add_notice::<EventReceived>(&mut document, NoticeType::EventReceived);
    add_notice::<AccessChanged>(&mut document, NoticeType::AccessChanged);
    add_notice::<Subscription>(&mut document, NoticeType::TrialEnding);
    add_notice::<PaymentFailed>(&mut document, NoticeType::PaymentFailed);
    document
}

/// Describes the route's twin that takes the id in its query, if it has one.
fn with_id_in_query(path: &str, item: &Value) -> Option<(String, Value)> {
    let resource = path.split('/').nth(2)?;
    let (stem, id) = path
        .split_once("/{*")
        .filter(|_| WITH_ID_IN_QUERY.contains(&resource))?;
    let mut item = item.clone();
    let operation = &mut item["get"];
    operation["operationId"] = format!("{}_by_query", operation["operationId"].as_str()?).into();
    let mut parameters = operation["parameters"].as_array_mut()?.iter_mut();
    let id = parameters.find(|parameter| parameter["name"] == id.trim_end_matches('}'))?;
    id["name"] = "id".into();
    id["in"] = "query".into();
    Some((stem.into(), item))
}

/// Adds the answers that any route can give before its own code runs.
fn with_guard(path: &str, mut item: Value) -> Value {
    let operation = &mut item["get"];
    if path == HEALTH_PATH {
        operation["security"] = json!([]);
        return item;
    }
    let content = json!({"application/json": {"schema": reference_to::<ErrorBody>()}});
    let error = |description| json!({"description": description, "content": content});
    operation["responses"]["400"] = error("The id or the query is not valid");
    operation["responses"]["401"] = error("The API key is absent or wrong");
    operation["responses"]["503"] = error("The books cannot be read now");
    item
}

/// Describes the request that the app receives, for which utoipa has no place.
fn add_notice<Data: ToSchema>(document: &mut Value, kind: NoticeType) {
    let header = |name| json!({"name": name, "in": "header", "required": true, "schema": {"type": "string"}});
    let headers = ["webhook-id", "webhook-timestamp", "webhook-signature"].map(header);
    let envelope = json!({
        "type": "object",
        "required": ["type", "timestamp", "id", "data"],
        "properties": {
            "type": {"const": kind},
            "timestamp": {"type": "string", "format": "date-time"},
            "id": {"type": "string"},
            "replay": {"const": true, "description": "Present if an operator has sent this again."},
            "data": reference_to::<Data>(),
        },
    });
    document["webhooks"][kind.to_string()]["post"] = json!({
        "security": [],
        "parameters": headers,
        "requestBody": {"required": true, "content": {"application/json": {"schema": envelope}}},
        "responses": {"2XX": {"description": "Taken. Any other answer is retried for three days."}},
    });
}

fn reference_to<T: ToSchema>() -> Value {
    json!({"$ref": format!("#/components/schemas/{}", T::name())})
}

//! Writes what happens as Polar would, with every field that its SDK requires.

mod orders;
mod subscription;

use serde_json::{Value, json};

use crate::api::Api;
use crate::history::{Customer, Happening};
use crate::time::{rfc3339, rfc3339_to_microsecond};
use crate::update::Update;

pub(crate) const API_VERSION: &str = "2026-10";
pub(crate) const ORGANIZATION: &str = "org_1";

/// Wraps an update in Polar's event envelope, which has no id.
pub(crate) fn event(second: i64, microsecond: i32, update: Update) -> Value {
    json!({
        "type": update.event_type,
        "timestamp": rfc3339_to_microsecond(second, microsecond),
        "api_version": API_VERSION,
        "data": update.object,
    })
}

/// Returns what Polar stores and sends for a happening, in order.
pub(crate) fn updates(
    customer: &Customer,
    now: i64,
    api: &Api,
    happening: Happening,
) -> Vec<Update> {
    let polar = Polar { customer, now, api };
    match happening {
        Happening::Joined { reference } => vec![polar.joined(reference)],
        Happening::Subscribed(state) | Happening::Imported(state) => polar.subscribed(state),
        Happening::Changed { before, after } => polar.changed(before, after),
        Happening::Paid(payment) => polar.paid(payment),
        Happening::FailedToPay(failure) => vec![polar.left_unpaid(failure)],
        Happening::Refunded { payment, refund } => polar.refunded(payment, refund),
        Happening::CheckedOut { .. } | Happening::Disputed { .. } | Happening::AtStripe(_) => {
            Vec::new()
        }
    }
}

/// Polar at one moment of one customer's history.
struct Polar<'a> {
    customer: &'a Customer,
    now: i64,
    /// What it has stored so far, since one object holds the present state of others.
    api: &'a Api,
}

impl Polar<'_> {
    fn joined(&self, reference: Option<&str>) -> Update {
        let fields = json!({
            "metadata": {},
            "external_id": reference,
            "email": self.customer.email,
            "email_verified": true,
            "type": "individual",
            "name": self.customer.name,
            "organization_id": ORGANIZATION,
        });
        let unset = [
            "billing_name",
            "billing_address",
            "tax_id",
            "deleted_at",
            "first_user_event_at",
            "avatar_url",
        ];
        let object = with_nulls(entity(&self.customer.id(), self.now, fields), &unset);
        Update::announced("customer.created", "customers", object)
    }

    fn stored(&self, collection: &str, id: &str) -> Value {
        self.api.object(collection, id).cloned().unwrap_or_default()
    }

    fn stored_customer(&self) -> Value {
        self.stored("customers", &self.customer.id())
    }
}

/// Returns an object that has these fields, beside those that all of Polar's objects have.
pub(crate) fn entity(id: &str, created: i64, fields: Value) -> Value {
    with(
        json!({"id": id, "created_at": rfc3339(created), "modified_at": null}),
        fields,
    )
}

fn with(mut object: Value, fields: Value) -> Value {
    for (name, value) in fields.as_object().into_iter().flatten() {
        object[name] = value.clone();
    }
    object
}

fn with_nulls(mut object: Value, names: &[&str]) -> Value {
    for name in names {
        object[name] = Value::Null;
    }
    object
}

/// Announces one state of an object under each of these types.
fn announce_all(
    event_types: &[&'static str],
    collection: &'static str,
    object: &Value,
) -> Vec<Update> {
    let announce =
        |event_type: &&'static str| Update::announced(event_type, collection, object.clone());
    event_types.iter().map(announce).collect()
}

fn metadata(reference: Option<&str>) -> Value {
    reference.map_or(json!({}), |reference| json!({"user_id": reference}))
}

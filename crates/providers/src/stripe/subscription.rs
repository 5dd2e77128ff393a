//! Stripe's subscription object.

use serde_json::Value;

use super::{Reader, Seen};
use crate::field::{Field, Result};
use hookbook_books::subscription::{Claim, Snapshot, Step};
use hookbook_books::{Item, Record, Status, Subscription};

pub(super) fn read(reader: &mut Reader, seen: &Seen, previous: Option<Field>) -> Result<()> {
    let now = snapshot(reader, &seen.object)?;
    let step = match previous.filter(|previous| previous.value.is_object()) {
        _ if seen.verb == "created" => Step::Created,
        Some(previous) => {
            let before = overlaid(seen.object.value, previous.value);
            // The state before only helps in a tie, so one that cannot be read fails nothing.
            snapshot(reader, &Field::root(&before))
                .map_or(Step::Unknown, |before| Step::From(before.fingerprint()))
        }
        None => Step::Unknown,
    };
    let subscription = Subscription::claimed(Claim::object(&seen.stamp, step, now));
    reader.reading.add(
        &seen.object.at("id").id()?,
        Record::Subscription(subscription),
    );
    Ok(())
}

fn snapshot(reader: &Reader, object: &Field) -> Result<Snapshot> {
    let word = object.at("status");
    let status = match word.word() {
        "incomplete_expired" => Status::Canceled,
        ours_too => ours_too
            .parse()
            .map_err(|_| word.unknown("subscription status"))?,
    };
    // Since basil each item has a period of its own. The subscription lasts as long as any does.
    let mut current_period_end = object.at("current_period_end").optional_time()?;
    let mut items = Vec::new();
    for item in object.at("items.data").list()? {
        current_period_end = current_period_end.max(item.at("current_period_end").optional_time()?);
        let price = item.at("price").or(item.at("plan"));
        items.push(Item {
            price: price.optional_id()?,
            lookup_key: price.at("lookup_key").value.as_str().map(Into::into),
            product: price.at("product").optional_id()?,
            quantity: item.at("quantity").optional(Field::integer)?,
        });
    }
    let at_period_end = current_period_end.filter(|_| object.at("cancel_at_period_end").is(true));
    let snapshot = Snapshot {
        status,
        provider_status: Some(word.word().into()),
        customer: object.at("customer").optional_id()?,
        reference: reader.reference_in(&object.at("metadata")),
        current_period_end,
        cancel_at: object.at("cancel_at").optional_time()?.or(at_period_end),
        trial_end: object.at("trial_end").optional_time()?,
        truncated: object.at("items.has_more").is(true),
        ..Snapshot::default()
    };
    Ok(snapshot.with_lists(items, object.at("metadata").value))
}

/// `previous_attributes` holds only the changed keys of an object, but the whole of a changed list.
fn overlaid(object: &Value, previous: &Value) -> Value {
    let (Value::Object(object), Value::Object(previous)) = (object, previous) else {
        return previous.clone();
    };
    let mut before = object.clone();
    for (key, old) in previous {
        before.insert(
            key.clone(),
            overlaid(object.get(key).unwrap_or(&Value::Null), old),
        );
    }
    before.into()
}

//! Polar's refunds, among which are those that Polar makes to head off a dispute.

use hookbook_books::{
    Currency, CustomerId, Details, Fact, Links, ObjectId, PaymentId, RefundStatus, RefundTerms,
    Refunds, Stamp, SubscriptionId, TaxShare,
};
use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use crate::document::Reader;
use crate::json::{Object, Result, field};

#[derive(Deserialize)]
struct Refund {
    #[serde(deserialize_with = "status")]
    status: RefundStatus,
    #[serde(deserialize_with = "field::id")]
    id: ObjectId,
    #[serde(deserialize_with = "field::id")]
    order_id: PaymentId,
    /// The tax goes back too, but is not within this.
    #[serde(deserialize_with = "field::amount")]
    amount: i64,
    #[serde(deserialize_with = "field::amount")]
    tax_amount: i64,
    #[serde(deserialize_with = "field::currency")]
    currency: Currency,
    #[serde(deserialize_with = "field::time")]
    created_at: Timestamp,
    #[serde(deserialize_with = "field::optional_id")]
    subscription_id: Option<SubscriptionId>,
    #[serde(deserialize_with = "field::optional_id")]
    customer_id: Option<CustomerId>,
}

fn status<'de, D: Deserializer<'de>>(field: D) -> Result<RefundStatus, D::Error> {
    field::known_word(field, "refund status", |word| match word {
        "pending" => Some(RefundStatus::Waiting),
        "succeeded" => Some(RefundStatus::Sent),
        "failed" | "canceled" => Some(RefundStatus::Canceled),
        _ => None,
    })
}

pub(super) fn read(reader: &mut Reader, stamp: &Stamp, object: Object) -> Result<()> {
    let refund: Refund = object.parse()?;
    let share = TaxShare {
        amount: refund.amount + refund.tax_amount,
        tax: refund.tax_amount,
    };
    let terms = RefundTerms {
        amount: share.amount,
        created: refund.created_at,
    };
    let links = Links {
        payment: Some(refund.order_id),
        subscription: refund.subscription_id,
        customer: refund.customer_id,
        intent: None,
    };
    let mut refunds = Refunds::new(stamp, refund.currency, links);
    refunds.add(refund.id.clone(), stamp, terms, refund.status);

    let fact = Fact::refunds(&refund.id, refunds);
    let details = Details {
        tax: Some(share),
        ..Details::default()
    };
    reader.reading.add_details(fact.key(), details);
    reader.reading.add(fact);
    Ok(())
}

//! Hookbook's own small format, for senders that are not a billing provider.

mod access;

use hookbook_books::{
    Cancellation, Currency, CustomerId, Fact, Links, ObjectId, Paid, Payment, PaymentId,
    RecordKind, RefundStatus, RefundTerms, Refunds, Renewal, Rules, Stamp, Status, SubscriptionId,
};
use jiff::Timestamp;
use serde::Deserialize;

use crate::document::Reader;
use crate::json::{Object, Result, field};
use crate::{Api, Provider, Unreadable};

const DEFAULT_CURRENCY: &str = "usd";

struct EventType {
    name: &'static str,
    read: fn(&mut Reader, &Stamp, Object) -> Result<()>,
    /// The smallest `data` that can be read. People write these events by hand, so errors show it.
    example: &'static str,
}

const EVENT_TYPES: [EventType; 6] = [
    EventType {
        name: "invoice.paid",
        read: read_payment,
        example: r#"{"invoice":"in_1","amount":900}"#,
    },
    EventType {
        name: "customer.subscription.deleted",
        read: read_cancellation,
        example: r#"{"subscription":"sub_1"}"#,
    },
    EventType {
        name: "invoice.refunded",
        read: read_refund,
        example: r#"{"refund":"re_1","amount":400}"#,
    },
    EventType {
        name: "hookbook.subscription",
        read: access::read_subscription,
        example: r#"{"subscription":"sub_1","status":"active"}"#,
    },
    EventType {
        name: "hookbook.grant",
        read: access::read_grant,
        example: r#"{"grant":"g_1","reference":"u_1","plan":"pro"}"#,
    },
    EventType {
        name: "hookbook.revoke",
        read: access::read_revocation,
        example: r#"{"grant":"g_1"}"#,
    },
];

pub(crate) struct Plain;

impl Provider for Plain {
    fn read_event(&self, reader: &mut Reader, event: Object) -> Result<()> {
        let data = event.wrapped_at("data");
        reader.mention(RecordKind::Customer, data.at("customer"));
        reader.mention(RecordKind::Subscription, data.at("subscription"));
        reader.mention(RecordKind::Payment, data.at("invoice"));

        let name = event.at("type").word();
        let Some(event_type) = EVENT_TYPES
            .iter()
            .find(|known| known.name.eq_ignore_ascii_case(name.trim()))
        else {
            return Ok(());
        };
        let outcome = event.parse().and_then(|Envelope { created }| {
            let stamp = reader.stamp(created);
            (event_type.read)(reader, &stamp, data)
        });
        outcome.map_err(|fault| {
            let example = event_type.example;
            Unreadable(format!(
                r#"{fault}. The least shape is {{"created":1767225600,"data":{example}}}"#
            ))
        })
    }

    fn cancellation(&self) -> Cancellation {
        Cancellation::Reversible
    }

    fn needed_event_types(&self, _: &Rules) -> Vec<&'static str> {
        Vec::new()
    }

    fn api(&self) -> Option<&'static dyn Api> {
        None
    }
}

#[derive(Deserialize)]
struct Envelope {
    #[serde(deserialize_with = "field::time")]
    created: Timestamp,
}

#[derive(Deserialize)]
struct InvoicePaid {
    #[serde(deserialize_with = "field::amount")]
    amount: i64,
    #[serde(deserialize_with = "field::optional_currency")]
    currency: Option<Currency>,
    #[serde(rename = "paidThrough", deserialize_with = "field::optional_time")]
    paid_through: Option<Timestamp>,
    #[serde(deserialize_with = "field::optional_id")]
    subscription: Option<SubscriptionId>,
    #[serde(deserialize_with = "field::optional_id")]
    customer: Option<CustomerId>,
    #[serde(deserialize_with = "field::id")]
    invoice: PaymentId,
}

fn read_payment(reader: &mut Reader, stamp: &Stamp, data: Object) -> Result<()> {
    let data: InvoicePaid = data.parse()?;
    if let Some(subscription) = &data.subscription {
        let customer = data.customer.clone();
        reader.reading.add(Fact::subscription_paid(
            subscription,
            stamp,
            Status::Active,
            customer,
            data.paid_through,
        ));
        let renewal = Renewal {
            at: stamp.at,
            id: data.invoice.clone(),
            amount: data.amount,
        };
        reader
            .reading
            .add(Fact::subscription_renewed(subscription, renewal));
    }
    let paid = Paid {
        amount: data.amount,
        tax: 0,
        currency: data.currency.unwrap_or_else(|| DEFAULT_CURRENCY.into()),
        at: stamp.at,
    };
    let links = Links {
        subscription: data.subscription,
        customer: data.customer,
        ..Links::default()
    };
    reader.reading.add(Fact::payment(
        &data.invoice,
        Payment::new(stamp, paid, links),
    ));
    Ok(())
}

#[derive(Deserialize)]
struct SubscriptionDeleted {
    #[serde(deserialize_with = "field::id")]
    subscription: SubscriptionId,
}

fn read_cancellation(reader: &mut Reader, stamp: &Stamp, data: Object) -> Result<()> {
    let SubscriptionDeleted { subscription } = data.parse()?;
    // This type of event does not ask for a customer, so a bad one must not fail it.
    let customer = field::id_in(data.at("customer")).map(CustomerId::from);
    reader
        .reading
        .add(Fact::subscription_canceled(&subscription, stamp, customer));
    Ok(())
}

#[derive(Deserialize)]
struct InvoiceRefunded {
    #[serde(deserialize_with = "field::id")]
    refund: ObjectId,
    #[serde(deserialize_with = "field::optional_id")]
    invoice: Option<PaymentId>,
    #[serde(deserialize_with = "field::optional_currency")]
    currency: Option<Currency>,
    #[serde(deserialize_with = "field::amount")]
    amount: i64,
}

fn read_refund(reader: &mut Reader, stamp: &Stamp, data: Object) -> Result<()> {
    let data: InvoiceRefunded = data.parse()?;
    let currency = data.currency.unwrap_or_else(|| DEFAULT_CURRENCY.into());
    let links = Links {
        payment: data.invoice,
        ..Links::default()
    };
    let terms = RefundTerms {
        amount: data.amount,
        created: stamp.at,
    };

    let mut refunds = Refunds::new(stamp, currency, links);
    refunds.add(data.refund.clone(), stamp, terms, RefundStatus::Sent);
    reader.reading.add(Fact::refunds(&data.refund, refunds));
    Ok(())
}

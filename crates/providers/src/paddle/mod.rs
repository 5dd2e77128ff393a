//! Paddle Billing's events.

use jiff::Timestamp;

use crate::field::{Field, Result};
use crate::read::Reader;
use hookbook_books::ledger::{Dispute, Links, Paid, Payment, Refund, Refunds, Settlement};
use hookbook_books::merge::{Greatest, Latest, Least, Stamp};
use hookbook_books::subscription::{Claim, Snapshot, Step};
use hookbook_books::{
    Checkout, CheckoutState, Item, Kind, ObjectKind, Record, Status, Subscription,
};

pub(crate) const EVENT_TYPES: [&str; 8] = [
    "subscription.created",
    "subscription.updated",
    "subscription.canceled",
    "transaction.paid",
    "transaction.completed",
    "transaction.canceled",
    "adjustment.created",
    "adjustment.updated",
];

pub(crate) fn event(reader: &mut Reader, event: &Field) -> Result<()> {
    // Paddle has no mode, but what its simulator sends is as good as a test.
    reader.reading.livemode = event
        .at("event_id")
        .word()
        .starts_with("ntfsimevt_")
        .then_some(false);
    let data = event.at("data");
    let (noun, verb) = event
        .at("event_type")
        .word()
        .split_once('.')
        .unwrap_or_default();
    let kind = match (noun, verb) {
        (
            "subscription",
            "created" | "updated" | "imported" | "activated" | "trialing" | "past_due",
        ) => ObjectKind::Subscription,
        ("subscription", "paused" | "resumed" | "canceled") => ObjectKind::Subscription,
        ("transaction", "paid" | "completed" | "updated" | "canceled") => ObjectKind::Invoice,
        ("adjustment", "created" | "updated") => ObjectKind::Refund,
        ("customer", "created" | "updated" | "imported") => ObjectKind::Customer,
        _ => {
            reader.mentions(Kind::Customer, &data.at("customer_id"));
            return Ok(());
        }
    };
    let step = if verb == "created" {
        Step::Created
    } else {
        Step::Unknown
    };
    read(
        reader,
        kind,
        &reader.stamp(event.at("occurred_at").time()?, false),
        step,
        &data,
    )
}

pub(crate) fn fetched(
    reader: &mut Reader,
    kind: ObjectKind,
    at: Timestamp,
    object: &Field,
) -> Result<()> {
    read(reader, kind, &reader.stamp(at, true), Step::Unknown, object)
}

fn read(
    reader: &mut Reader,
    kind: ObjectKind,
    stamp: &Stamp,
    step: Step,
    data: &Field,
) -> Result<()> {
    reader.mentions(Kind::Customer, &data.at("customer_id"));
    match kind {
        ObjectKind::Subscription => subscription(reader, stamp, step, data),
        ObjectKind::Invoice => transaction(reader, stamp, data),
        ObjectKind::Refund => adjustment(reader, stamp, data),
        ObjectKind::Customer => reader.customer(stamp, &data.at("id"), &data.at("custom_data")),
        _ => Ok(()),
    }
}

fn subscription(reader: &mut Reader, stamp: &Stamp, step: Step, data: &Field) -> Result<()> {
    let word = data.at("status");
    let (mut items, mut trial_end) = (Vec::new(), None);
    for item in data.at("items").list()? {
        trial_end = trial_end.max(item.at("trial_dates.ends_at").optional_time()?);
        items.push(Item {
            price: item.at("price").optional_id()?,
            lookup_key: None,
            product: item.at("price.product_id").optional_id()?,
            quantity: item.at("quantity").optional(Field::integer)?,
        });
    }
    let change = data.at("scheduled_change");
    let snapshot = Snapshot {
        status: word
            .word()
            .parse()
            .map_err(|_| word.unknown("subscription status"))?,
        provider_status: Some(word.word().into()),
        customer: data.at("customer_id").optional_id()?,
        reference: reader.reference_in(&data.at("custom_data")),
        current_period_end: data.at("current_billing_period.ends_at").optional_time()?,
        cancel_at: change
            .at("effective_at")
            .optional_time()?
            .filter(|_| change.at("action").is("cancel")),
        trial_end,
        ..Snapshot::default()
    };
    let claim = Claim::object(
        stamp,
        step,
        snapshot.with_lists(items, data.at("custom_data").value),
    );
    reader.reading.add(
        &data.at("id").id()?,
        Record::Subscription(Subscription::claimed(claim)),
    );
    Ok(())
}

fn transaction(reader: &mut Reader, stamp: &Stamp, data: &Field) -> Result<()> {
    let (id, status, origin) = (
        data.at("id").id()?,
        data.at("status"),
        data.at("origin").word(),
    );
    let state = match status.word() {
        "paid" | "completed" => CheckoutState::Complete,
        "canceled" => CheckoutState::Expired,
        "draft" | "ready" | "billed" | "past_due" => return Ok(()),
        _ => return Err(status.unknown("transaction status")),
    };
    let links = crate::read::links_to(&data.at("subscription_id"), &data.at("customer_id"))?;
    // Paddle has no session: its checkout hands the browser a transaction id.
    if !origin.starts_with("subscription_") {
        reader.reading.add(
            &id,
            Record::Checkout(Checkout {
                state,
                subscription: links.subscription.clone(),
            }),
        );
    }
    if state != CheckoutState::Complete {
        return Ok(());
    }

    let renews = !matches!(
        origin,
        "subscription_payment_method_change" | "subscription_charge"
    );
    if let (Some(Least(id)), true) = (&links.subscription, renews) {
        let paid_through = data
            .at("billing_period.ends_at")
            .optional_time()?
            .map(Greatest);
        let active = Subscription::claimed(Claim::stand_in(stamp, Status::Active));
        reader.reading.add(
            id,
            Record::Subscription(Subscription {
                paid_through,
                customer: links.customer.clone(),
                ..active
            }),
        );
    }

    let totals = data.at("details.totals");
    let mut captured = None;
    for attempt in data.at("payments").list()? {
        captured = captured.max(attempt.at("captured_at").optional_time()?);
    }
    let paid = Paid {
        // What is left after the customer's credit is the cash.
        amount: totals
            .at("grand_total")
            .or(totals.at("total"))
            .amount_in_text()?,
        tax: totals
            .at("grand_total_tax")
            .or(totals.at("tax"))
            .word()
            .parse()
            .unwrap_or(0),
        currency: data.at("currency_code").currency()?,
        at: captured
            .or(data.at("billed_at").optional_time()?)
            .unwrap_or(stamp.at),
    };
    let settlement = Settlement {
        status: status.word().into(),
        fee: totals.at("fee").word().parse().ok(),
    };
    let payment = Payment {
        settlement: Some(Latest(stamp.clone(), settlement)),
        ..Payment::new(stamp, paid, links)
    };
    reader.reading.add(&id, Record::Payment(payment));
    Ok(())
}

fn adjustment(reader: &mut Reader, stamp: &Stamp, data: &Field) -> Result<()> {
    // A credit changes what is owed, not the cash. On a warning Paddle refunds the buyer to head off the chargeback.
    let action = data.at("action").word();
    let (is_refund, is_return) = match action {
        "refund" => (true, false),
        "chargeback" | "chargeback_warning" => (false, false),
        "chargeback_reverse" | "chargeback_warning_reverse" => (false, true),
        _ => return Ok(()),
    };
    let status = data.at("status");
    let (moved, reversed) = match status.word() {
        "pending_approval" | "rejected" => (false, false),
        "approved" => (true, false),
        "reversed" => (true, true),
        _ => return Err(status.unknown("adjustment status")),
    };
    let (id, transaction) = (data.at("id").id()?, data.at("transaction_id").id()?);
    let (amount, created) = (
        data.at("totals.total").amount_in_text()?,
        data.at("created_at").time()?,
    );
    let currency = data.at("currency_code").currency()?;
    let links = crate::read::links_to(&data.at("subscription_id"), &data.at("customer_id"))?;
    let links = Links {
        payment: Some(Least(transaction.clone())),
        ..links
    };

    if is_refund {
        let mut refunds = Refunds::new(stamp, currency, links);
        refunds.refunds.insert(
            id.clone(),
            Refund::new(
                stamp,
                amount,
                created,
                moved,
                reversed || status.is("rejected"),
            ),
        );
        reader.reading.add(&id, Record::Refund(refunds));
    } else if moved {
        // A reversal does not name its chargeback, so the two meet under their transaction.
        let mut dispute = Dispute::new(stamp, currency, links);
        if reversed && !is_return {
            dispute
                .reversals
                .insert(id.clone(), Least((stamp.at, amount)));
        }
        let movements = if is_return {
            &mut dispute.reinstatements
        } else {
            &mut dispute.withdrawals
        };
        movements.insert(id, Least((created, amount)));
        reader.reading.add(&transaction, Record::Dispute(dispute));
    }
    Ok(())
}

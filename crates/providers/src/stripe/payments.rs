//! The Stripe objects that bring money in: invoices, Checkout sessions and charges.

use jiff::Timestamp;

use super::{Reader, Seen, intent};
use crate::field::{Field, Result};
use hookbook_books::ledger::{Links, Paid, Payment};
use hookbook_books::merge::{Greatest, Latest, Least};
use hookbook_books::record::Intent;
use hookbook_books::subscription::Claim;
use hookbook_books::{
    Basis, Checkout, CheckoutState, Fact, ObjectKind, Record, Status, Subscription, Want,
};

pub(super) fn invoice(reader: &mut Reader, seen: &Seen) -> Result<()> {
    let invoice = &seen.object;
    if seen.stamp.fetched && !invoice.at("status").is("paid") {
        return Ok(());
    }
    let subscription = invoice
        .at("subscription")
        .or(invoice.at("parent.subscription_details.subscription"));
    let links = crate::read::links_to(&subscription, &invoice.at("customer"))?;
    if let Some(Least(id)) = &links.subscription {
        let paid_through = paid_through(invoice)?.map(Greatest);
        let active = Subscription::claimed(Claim::stand_in(&seen.stamp, Status::Active));
        reader.reading.add(
            id,
            Record::Subscription(Subscription {
                paid_through,
                customer: links.customer.clone(),
                ..active
            }),
        );
        // The subscription's own lines come late in the list, so they are the ones that a full page cuts off.
        if invoice.at("lines.has_more").is(true) {
            reader.reading.want = Some(Want {
                kind: ObjectKind::Invoice,
                id: invoice.at("id").id()?,
            });
        }
    }
    let facts = || {
        let paid_at = invoice.at("status_transitions.paid_at").optional_time()?;
        let paid = Paid {
            amount: invoice.at("amount_paid").amount()?,
            tax: tax(invoice)?,
            currency: invoice.at("currency").currency()?,
            at: paid_at.map_or_else(|| seen.date(), Ok)?,
        };
        payment(seen, paid, links, "charge")
    };
    add_under(reader, Basis::Invoices, facts())
}

/// The greatest end among subscription lines that are not credits. Prorations count: after a change of plan, one of
/// them may be the only line that covers the new period.
fn paid_through(invoice: &Field) -> Result<Option<Timestamp>> {
    let mut greatest = None;
    for line in invoice.at("lines.data").list()? {
        let details = line.at("parent.subscription_item_details");
        let of_subscription = line.at("type").is("subscription")
            || line.at("parent.type").is("subscription_item_details")
            || !details.is_absent()
            || line.at("proration").is(true)
            || line.at("parent.invoice_item_details.proration").is(true);
        let credited = line
            .at("proration_details.credited_items")
            .or(details.at("proration_details.credited_items"));
        if of_subscription
            && credited.is_absent()
            && line.at("amount").optional(Field::integer)?.unwrap_or(0) >= 0
        {
            greatest = greatest.max(Some(line.at("period.end").time()?));
        }
    }
    Ok(greatest)
}

fn tax(invoice: &Field) -> Result<i64> {
    if let Some(tax) = invoice.at("tax").optional(Field::integer)? {
        return Ok(tax);
    }
    let mut parts = invoice
        .at("total_taxes")
        .or(invoice.at("total_tax_amounts"))
        .list()?;
    parts.try_fold(0_i64, |sum, part| {
        Ok(sum.saturating_add(part.at("amount").integer()?))
    })
}

/// Since basil, the only link from a payment intent to its invoice. The money is the invoice's.
pub(super) fn invoice_payment(reader: &mut Reader, seen: &Seen) -> Result<()> {
    let facts = || {
        let invoice = seen.object.at("invoice").id()?;
        Ok(Vec::from_iter(
            intent(&seen.object.at("payment"), "charge")?.map(|intent| intent_of(intent, invoice)),
        ))
    };
    add_under(reader, Basis::Invoices, facts())
}

pub(super) fn checkout(reader: &mut Reader, seen: &Seen) -> Result<()> {
    let session = &seen.object;
    let links = crate::read::links_to(&session.at("subscription"), &session.at("customer"))?;
    let (status, payment_status) = (session.at("status"), session.at("payment_status"));
    let state = match seen.verb {
        "async_payment_failed" => CheckoutState::Failed,
        "async_payment_succeeded" => CheckoutState::Complete,
        "expired" => CheckoutState::Expired,
        _ if status.is("expired") => CheckoutState::Expired,
        _ if status.is("open") || payment_status.is("unpaid") => CheckoutState::Pending,
        _ => CheckoutState::Complete,
    };
    let checkout = Checkout {
        state,
        subscription: links.subscription.clone(),
    };
    reader
        .reading
        .add(&session.at("id").id()?, Record::Checkout(checkout));

    if let Some(Least(id)) = &links.subscription {
        let checkout_reference = session
            .at("client_reference_id")
            .reference()
            .map(|text| Latest(seen.stamp.clone(), text));
        let subscription = Subscription {
            checkout_reference,
            customer: links.customer,
            ..Subscription::default()
        };
        reader.reading.add(id, Record::Subscription(subscription));
        return Ok(());
    }
    let invoiced =
        !session.at("invoice").is_absent() || session.at("invoice_creation.enabled").is(true);
    if invoiced || session.at("mode").is("subscription") || !payment_status.is("paid") {
        return Ok(());
    }
    let facts = || {
        let paid = Paid {
            amount: session.at("amount_total").amount()?,
            tax: session
                .at("total_details.amount_tax")
                .optional(Field::amount)?
                .unwrap_or(0),
            currency: session.at("currency").currency()?,
            at: seen.date()?,
        };
        payment(seen, paid, links, "charge")
    };
    add_under(reader, Basis::Invoices, facts())
}

pub(super) fn charge(reader: &mut Reader, seen: &Seen) -> Result<()> {
    let charge = &seen.object;
    let succeeded = matches!(seen.verb, "succeeded" | "captured")
        || seen.stamp.fetched && charge.at("status").is("succeeded");
    if !succeeded || charge.at("captured").is(false) {
        return Ok(());
    }
    let facts = || {
        let amount = charge
            .at("amount_captured")
            .or(charge.at("amount"))
            .amount()?;
        let paid = Paid {
            amount,
            tax: 0,
            currency: charge.at("currency").currency()?,
            at: seen.date()?,
        };
        payment(
            seen,
            paid,
            crate::read::links_to(&charge.at("subscription"), &charge.at("customer"))?,
            "id",
        )
    };
    add_under(reader, Basis::Charges, facts())
}

/// The payment, and the way back to it from its refunds and disputes.
fn payment(seen: &Seen, paid: Paid, links: Links, charge_field: &str) -> Result<Vec<Fact>> {
    let id = seen.object.at("id").id()?;
    let way_back = intent(&seen.object, charge_field)?.map(|intent| intent_of(intent, id.clone()));
    Ok([Fact {
        id,
        record: Record::Payment(Payment::new(&seen.stamp, paid, links)),
    }]
    .into_iter()
    .chain(way_back)
    .collect())
}

fn intent_of(intent: String, payment: String) -> Fact {
    Fact {
        id: intent,
        record: Record::Intent(Intent {
            payment: Some(Least(payment)),
        }),
    }
}

/// Adds facts that count under one basis only. Under the other, a fault in them is of no concern.
fn add_under(reader: &mut Reader, basis: Basis, facts: Result<Vec<Fact>>) -> Result<()> {
    let facts = if reader.rules.revenue == basis {
        facts?
    } else {
        facts.unwrap_or_default()
    };
    reader
        .reading
        .facts
        .extend(facts.into_iter().map(|fact| (Some(basis), fact)));
    Ok(())
}

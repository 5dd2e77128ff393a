//! Stripe's invoices: the money that they bring in, and the period that they pay for.

use hookbook_books::{
    Basis, Currency, Details, Fact, Links, ObjectKind, Paid, Payment, PaymentId, Renewal, Status,
};
use jiff::Timestamp;
use serde::Deserialize;

use super::event::add_under;
use super::intent::{intent_of, payment_facts};
use super::sighting::Sighting;
use super::{billed, purchase};
use crate::document::Reader;
use crate::json::{Object, Result, field};

const SUBSCRIPTION_SINCE_BASIL: &str = "parent.subscription_details.subscription";

pub(super) fn read(reader: &mut Reader, sighting: &Sighting) -> Result<()> {
    let invoice = sighting.object;
    if sighting.stamp.fetched && invoice.at("status").word() != "paid" {
        return Ok(());
    }
    let links = links_of(invoice)?;
    if let Some(subscription) = &links.subscription {
        let time_lines = lines_for_time(invoice)?;
        let paid_through = paid_through(&time_lines)?;
        let customer = links.customer.clone();
        // An invoice says how things stood when it was paid, however late it is fetched.
        let mut stamp = sighting.stamp.clone();
        if stamp.fetched {
            stamp.at = paid_at(sighting)?;
        }
        let status = status_of_subscription(invoice, &time_lines);
        reader.reading.add(Fact::subscription_paid(
            subscription,
            &stamp,
            status,
            customer,
            paid_through,
        ));
        if status == Status::Active {
            let details = Details {
                billed: billed::rate_of(invoice, &time_lines),
                ..Details::default()
            };
            reader.describe_subscription(subscription, details);
        }
        if let Ok(id) = invoice.id::<PaymentId>() {
            let details = Details::of_items(purchase::items_of(&time_lines));
            reader.reading.add_details((&id).into(), details);
        }
        if let Ok(renewal) = renewal(sighting) {
            reader
                .reading
                .add(Fact::subscription_renewed(subscription, renewal));
        }
        // The subscription's own lines come last, so they are the ones that a full page cuts off.
        if invoice.field("lines.has_more", field::is_true)? {
            reader
                .reading
                .set_missing(ObjectKind::Invoice, invoice.id()?);
        }
    } else if let Some(items) = what_was_bought(invoice, &links) {
        reader.reading.add(items);
    }
    add_under(reader, Basis::Invoices, payment(sighting, links))
}

pub(super) fn links_of(invoice: Object) -> Result<Links> {
    Ok(Links {
        subscription: invoice.either(
            "subscription",
            SUBSCRIPTION_SINCE_BASIL,
            field::optional_id,
        )?,
        customer: invoice.field("customer", field::optional_id)?,
        ..Links::default()
    })
}

/// Whether a fault in these fields fails the event is for the payment to say.
fn renewal(sighting: &Sighting) -> Result<Renewal> {
    Ok(Renewal {
        at: paid_at(sighting)?,
        id: sighting.object.id()?,
        amount: sighting.object.field("amount_paid", field::amount)?,
    })
}

/// Lists the prices on an invoice of no subscription, which a checkout may have drawn up.
fn what_was_bought(invoice: Object, links: &Links) -> Option<Fact> {
    let items = purchase::items_of(&invoice.list("lines.data").ok()?);
    if items.is_empty() {
        return None;
    }
    let payment = Payment::for_items(items, links.clone());
    Some(Fact::payment(&invoice.id().ok()?, payment))
}

/// Guesses the status from the invoice alone. A trial begins with an invoice for nothing, apart
/// from any one-off fee.
fn status_of_subscription(invoice: Object, time_lines: &[Object]) -> Status {
    if invoice.at("billing_reason").word() != "subscription_create" {
        return Status::Active;
    }
    let is_free = |object: Object, amount| object.at(amount).scalar() == Some(0);
    let time_is_free =
        !time_lines.is_empty() && time_lines.iter().all(|&line| is_free(line, "amount"));
    if is_free(invoice, "subtotal") || time_is_free {
        Status::Trialing
    } else {
        Status::Active
    }
}

/// Returns the greatest end among the lines that pay for time on the subscription.
fn paid_through(time_lines: &[Object]) -> Result<Option<Timestamp>> {
    let mut greatest = None;
    for line in time_lines {
        let end = line.field("period.end", field::time)?;
        greatest = greatest.max(Some(end));
    }
    Ok(greatest)
}

fn lines_for_time(invoice: Object<'_>) -> Result<Vec<Object<'_>>> {
    let mut lines = Vec::new();
    for line in invoice.list("lines.data")? {
        if pays_for_time(line)? {
            lines.push(line);
        }
    }
    Ok(lines)
}

fn pays_for_time(object: Object) -> Result<bool> {
    let line: Line = object.parse()?;
    if !line.is_of_subscription() || line.is_credit() {
        return Ok(false);
    }
    let amount = object.field("amount", field::optional_integer)?;
    Ok(amount.is_none_or(|amount| amount >= 0))
}

/// Since basil, what a line is for is told under `parent`.
#[derive(Deserialize)]
struct Line {
    #[serde(rename = "type", deserialize_with = "field::word")]
    kind: String,
    #[serde(deserialize_with = "field::is_true")]
    proration: bool,
    #[serde(
        rename = "proration_details.credited_items",
        deserialize_with = "field::is_present"
    )]
    credits_items: bool,
    parent: LineParent,
}

#[derive(Deserialize)]
struct LineParent {
    #[serde(rename = "type", deserialize_with = "field::word")]
    kind: String,
    #[serde(
        rename = "subscription_item_details",
        deserialize_with = "field::is_present"
    )]
    is_subscription_item: bool,
    #[serde(
        rename = "invoice_item_details.proration",
        deserialize_with = "field::is_true"
    )]
    proration: bool,
    #[serde(
        rename = "subscription_item_details.proration_details.credited_items",
        deserialize_with = "field::is_present"
    )]
    credits_items: bool,
    #[serde(
        rename = "invoice_item_details.proration_details.credited_items",
        deserialize_with = "field::is_present"
    )]
    credits_invoice_items: bool,
}

impl Line {
    /// Prorations count: after a change of plan, one may be the only line for the new period.
    fn is_of_subscription(&self) -> bool {
        self.kind == "subscription"
            || self.proration
            || self.parent.kind == "subscription_item_details"
            || self.parent.is_subscription_item
            || self.parent.proration
    }

    fn is_credit(&self) -> bool {
        self.credits_items || self.parent.credits_items || self.parent.credits_invoice_items
    }
}

#[derive(Deserialize)]
struct Cash {
    #[serde(deserialize_with = "field::amount")]
    amount_paid: i64,
    #[serde(deserialize_with = "field::optional_integer")]
    tax: Option<i64>,
    #[serde(deserialize_with = "field::currency")]
    currency: Currency,
}

fn payment(sighting: &Sighting, links: Links) -> Result<Vec<Fact>> {
    let invoice = sighting.object;
    let cash: Cash = invoice.parse()?;
    let tax = match cash.tax {
        Some(tax) => tax,
        None => sum_of_taxes(invoice)?,
    };
    let paid = Paid {
        amount: cash.amount_paid,
        tax,
        currency: cash.currency,
        at: paid_at(sighting)?,
    };
    payment_facts(sighting, paid, links, intent_of(invoice)?)
}

/// Returns when an invoice, or a part of one, was paid.
pub(super) fn paid_at(sighting: &Sighting) -> Result<Timestamp> {
    match sighting
        .object
        .field("status_transitions.paid_at", field::optional_time)?
    {
        Some(paid_at) => Ok(paid_at),
        None => sighting.date(),
    }
}

fn sum_of_taxes(invoice: Object) -> Result<i64> {
    // The second is its name before basil.
    let taxes = invoice.choose("total_taxes", "total_tax_amounts");
    let mut sum: i64 = 0;
    for tax in invoice.list(taxes)? {
        sum = sum.saturating_add(tax.field("amount", field::integer)?);
    }
    Ok(sum)
}

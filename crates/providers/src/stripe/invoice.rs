//! Stripe's invoices: the money that they bring in, and the period that they pay for.

use hookbook_books::{
    Basis, Currency, CustomerId, Fact, IntentId, Links, ObjectKind, Paid, PaymentId, SubscriptionId,
};
use jiff::Timestamp;
use serde::Deserialize;

use super::event::{Sighting, add_under};
use super::intent::{intent_of, payment_facts};
use crate::document::Reader;
use crate::json::{Object, Result, field};

/// Whose invoice it is.
#[derive(Deserialize)]
struct Parties {
    #[serde(deserialize_with = "field::optional_id")]
    subscription: Option<SubscriptionId>,
    #[serde(
        rename = "parent.subscription_details.subscription",
        deserialize_with = "field::optional_id"
    )]
    subscription_since_basil: Option<SubscriptionId>,
    #[serde(deserialize_with = "field::optional_id")]
    customer: Option<CustomerId>,
}

pub(super) fn read(reader: &mut Reader, sighting: &Sighting) -> Result<()> {
    let invoice = sighting.object;
    if sighting.stamp.fetched && invoice.at("status").word() != "paid" {
        return Ok(());
    }
    let parties: Parties = invoice.parse()?;
    let links = Links {
        subscription: parties.subscription.or(parties.subscription_since_basil),
        customer: parties.customer,
        ..Links::default()
    };
    if let Some(subscription) = &links.subscription {
        let lines: Lines = invoice.parse()?;
        let paid_through = lines.paid_through(invoice)?;
        let customer = links.customer.clone();
        reader.reading.add(Fact::subscription_paid(
            subscription,
            &sighting.stamp,
            customer,
            paid_through,
        ));
        // The subscription's own lines come last, so they are the ones that a full page cuts off.
        if lines.has_more {
            reader
                .reading
                .set_missing(ObjectKind::Invoice, invoice.id()?);
        }
    }
    add_under(reader, Basis::Invoices, payment(sighting, links))
}

#[derive(Deserialize)]
struct Lines {
    #[serde(rename = "lines.data")]
    lines: Vec<Line>,
    #[serde(rename = "lines.has_more", deserialize_with = "field::is_true")]
    has_more: bool,
}

impl Lines {
    /// Returns the greatest end among the lines that pay for time on the subscription.
    fn paid_through(&self, invoice: Object) -> Result<Option<Timestamp>> {
        let mut greatest = None;
        for (index, line) in self.lines.iter().enumerate() {
            if !line.is_of_subscription() || line.is_credit() {
                continue;
            }
            if line.period_end.is_none() {
                return Err(
                    invoice.missing(&format!("lines.data[{index}].period.end"), field::TIME)
                );
            }
            greatest = greatest.max(line.period_end);
        }
        Ok(greatest)
    }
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
    #[serde(deserialize_with = "field::optional_integer")]
    amount: Option<i64>,
    #[serde(rename = "period.end", deserialize_with = "field::optional_time")]
    period_end: Option<Timestamp>,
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
        self.credits_items || self.parent.credits_items || self.amount.is_some_and(i64::is_negative)
    }
}

#[derive(Deserialize)]
struct Cash {
    #[serde(
        rename = "status_transitions.paid_at",
        deserialize_with = "field::optional_time"
    )]
    paid_at: Option<Timestamp>,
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
    let at = match cash.paid_at {
        Some(paid_at) => paid_at,
        None => sighting.date()?,
    };
    let paid = Paid {
        amount: cash.amount_paid,
        tax,
        currency: cash.currency,
        at,
    };
    payment_facts(sighting, paid, links, intent_of(invoice)?)
}

fn sum_of_taxes(invoice: Object) -> Result<i64> {
    #[derive(Deserialize)]
    struct Taxes {
        total_taxes: Option<Vec<Tax>>,
        /// Its name before basil.
        total_tax_amounts: Vec<Tax>,
    }
    #[derive(Deserialize)]
    struct Tax {
        #[serde(deserialize_with = "field::integer")]
        amount: i64,
    }
    let taxes: Taxes = invoice.parse()?;
    let taxes = taxes.total_taxes.unwrap_or(taxes.total_tax_amounts);
    Ok(taxes
        .iter()
        .map(|tax| tax.amount)
        .fold(0, i64::saturating_add))
}

/// Since basil, this is the only link from an attempt to its invoice. The money is the invoice's.
#[derive(Deserialize)]
struct InvoicePayment {
    #[serde(deserialize_with = "field::id")]
    invoice: PaymentId,
    #[serde(
        rename = "payment.payment_intent",
        deserialize_with = "field::optional_id"
    )]
    payment_intent: Option<IntentId>,
    #[serde(rename = "payment.charge", deserialize_with = "field::optional_id")]
    charge: Option<IntentId>,
}

pub(super) fn read_invoice_payment(reader: &mut Reader, sighting: &Sighting) -> Result<()> {
    let facts = sighting.object.parse().map(|link: InvoicePayment| {
        match link.payment_intent.or(link.charge) {
            Some(intent) => vec![Fact::intent(&intent, link.invoice)],
            None => Vec::new(),
        }
    });
    add_under(reader, Basis::Invoices, facts)
}

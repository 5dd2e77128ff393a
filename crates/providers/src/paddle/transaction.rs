//! Paddle's transactions. One is a checkout, an invoice and a payment at once.

use hookbook_books::{
    Checkout, CheckoutState, Currency, CustomerId, Fact, Links, Paid, Payment, PaymentId,
    Settlement, Stamp, SubscriptionId,
};
use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use crate::document::Reader;
use crate::json::{Object, Result, field};

#[derive(Deserialize)]
struct Transaction {
    #[serde(deserialize_with = "field::id")]
    id: PaymentId,
    #[serde(rename = "status", deserialize_with = "state")]
    state: CheckoutState,
    #[serde(deserialize_with = "field::word")]
    origin: String,
    #[serde(deserialize_with = "field::optional_id")]
    subscription_id: Option<SubscriptionId>,
    #[serde(deserialize_with = "field::optional_id")]
    customer_id: Option<CustomerId>,
}

impl Transaction {
    /// Paddle has no session: its checkout hands the browser a transaction's id.
    fn began_in_a_checkout(&self) -> bool {
        !self.origin.starts_with("subscription_")
    }

    /// Returns the subscription on which this pays for a period, if it does.
    fn renewed_subscription(&self) -> Option<&SubscriptionId> {
        match self.origin.as_str() {
            "subscription_payment_method_change" | "subscription_charge" => None,
            _ => self.subscription_id.as_ref(),
        }
    }
}

fn state<'de, D: Deserializer<'de>>(field: D) -> Result<CheckoutState, D::Error> {
    field::known_word(field, "transaction status", |word| match word {
        "draft" | "ready" | "billed" | "past_due" => Some(CheckoutState::Pending),
        "canceled" => Some(CheckoutState::Expired),
        "paid" | "completed" => Some(CheckoutState::Complete),
        _ => None,
    })
}

#[derive(Deserialize)]
struct Period {
    #[serde(
        rename = "billing_period.ends_at",
        deserialize_with = "field::optional_time"
    )]
    end: Option<Timestamp>,
}

pub(super) fn read(reader: &mut Reader, stamp: &Stamp, object: Object) -> Result<()> {
    let transaction: Transaction = object.parse()?;
    if transaction.state == CheckoutState::Pending {
        return Ok(());
    }
    if transaction.began_in_a_checkout() {
        let checkout = Checkout {
            state: transaction.state,
            subscription: transaction.subscription_id.clone(),
        };
        reader
            .reading
            .add(Fact::checkout(&transaction.id.as_str().into(), checkout));
    }
    if transaction.state != CheckoutState::Complete {
        return Ok(());
    }
    if let Some(subscription) = transaction.renewed_subscription() {
        let period: Period = object.parse()?;
        let customer = transaction.customer_id.clone();
        reader.reading.add(Fact::subscription_paid(
            subscription,
            stamp,
            customer,
            period.end,
        ));
    }
    let links = Links {
        subscription: transaction.subscription_id,
        customer: transaction.customer_id,
        ..Links::default()
    };
    reader.reading.add(Fact::payment(
        &transaction.id,
        payment(stamp, object, links)?,
    ));
    Ok(())
}

#[derive(Deserialize)]
struct Cash {
    payments: Vec<Attempt>,
    #[serde(rename = "details.totals")]
    totals: Totals,
    #[serde(deserialize_with = "field::currency")]
    currency_code: Currency,
    #[serde(deserialize_with = "field::optional_time")]
    billed_at: Option<Timestamp>,
    #[serde(deserialize_with = "field::word")]
    status: String,
}

#[derive(Deserialize)]
struct Attempt {
    #[serde(deserialize_with = "field::optional_time")]
    captured_at: Option<Timestamp>,
}

/// The grand total is what is left after the customer's credit, so it is the cash.
#[derive(Deserialize)]
struct Totals {
    #[serde(deserialize_with = "field::optional_amount_in_text")]
    grand_total: Option<i64>,
    #[serde(deserialize_with = "field::optional_amount_in_text")]
    total: Option<i64>,
    #[serde(deserialize_with = "field::lenient")]
    grand_total_tax: Option<String>,
    #[serde(deserialize_with = "field::lenient")]
    tax: Option<String>,
    #[serde(deserialize_with = "field::word")]
    fee: String,
}

fn payment(stamp: &Stamp, transaction: Object, links: Links) -> Result<Payment> {
    let cash: Cash = transaction.parse()?;
    let totals = cash.totals;
    let Some(amount) = totals.grand_total.or(totals.total) else {
        return Err(transaction.missing("details.totals.grand_total", field::AMOUNT_IN_TEXT));
    };
    let tax = totals.grand_total_tax.or(totals.tax).unwrap_or_default();
    let captured_at = cash
        .payments
        .iter()
        .filter_map(|attempt| attempt.captured_at)
        .max();
    let paid = Paid {
        amount,
        tax: tax.parse().unwrap_or(0),
        currency: cash.currency_code,
        at: captured_at.or(cash.billed_at).unwrap_or(stamp.at),
    };
    let settlement = Settlement {
        status: cash.status,
        fee: totals.fee.parse().ok(),
    };
    Ok(Payment::new(stamp, paid, links).with_settlement(stamp, settlement))
}

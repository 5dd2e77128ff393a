//! Paddle's transactions. One is a checkout, an invoice and a payment at once.

use hookbook_books::{
    Checkout, CheckoutState, Currency, CustomerId, Details, Fact, Item, Links, Paid, Payment,
    PaymentId, Purchase, Renewal, Settlement, Stamp, Status, SubscriptionId,
};
use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use super::{PAYMENT_METHOD_CHANGE, pricing};
use crate::document::Reader;
use crate::json::{Object, Result, field};

#[derive(Deserialize)]
struct Transaction {
    #[serde(deserialize_with = "field::word")]
    origin: String,
    #[serde(deserialize_with = "field::optional_id")]
    subscription_id: Option<SubscriptionId>,
    #[serde(deserialize_with = "field::optional_id")]
    customer_id: Option<CustomerId>,
    #[serde(rename = "details.totals.subtotal", deserialize_with = "field::word")]
    subtotal: String,
}

impl Transaction {
    /// Tells whether a buyer started this transaction. Paddle has no session: its checkout hands
    /// the browser a transaction's id.
    fn began_in_a_checkout(&self) -> bool {
        !self.origin.starts_with("subscription_")
    }

    /// Guesses the status from the payment alone. A trial begins with a checkout for nothing.
    fn status_of_subscription(&self) -> Status {
        if self.began_in_a_checkout() && self.subtotal == "0" {
            Status::Trialing
        } else {
            Status::Active
        }
    }

    /// Returns the subscription on which this pays for a period, if it does.
    fn renewed_subscription(&self) -> Option<&SubscriptionId> {
        match self.origin.as_str() {
            PAYMENT_METHOD_CHANGE | "subscription_charge" => None,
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

pub(super) fn read(reader: &mut Reader, stamp: &Stamp, object: Object) -> Result<()> {
    let id: PaymentId = object.id()?;
    let state = object.field("status", state)?;
    if state == CheckoutState::Pending {
        return Ok(());
    }
    let transaction: Transaction = object.parse()?;
    let mut purchase = None;
    if state == CheckoutState::Complete {
        let paid = read_payment(reader, stamp, &id, &transaction, object)?;
        if transaction.subscription_id.is_none() {
            purchase = one_off_purchase(stamp, paid, object);
        }
    }
    if transaction.began_in_a_checkout() {
        let reference = reader.reference_in(object.at("custom_data"));
        if let Some(buyer) = reference.clone() {
            let payment = Payment::bought_by(stamp, buyer);
            reader.reading.add(Fact::payment(&id, payment));
        }
        let checkout = Checkout {
            state,
            subscription: transaction.subscription_id,
            customer: transaction.customer_id,
            reference,
            purchase,
        };
        reader.add_checkout(&id.as_str().into(), stamp, checkout);
    }
    Ok(())
}

/// Adds the money, and the period that it pays for. Returns the money.
fn read_payment(
    reader: &mut Reader,
    stamp: &Stamp,
    id: &PaymentId,
    transaction: &Transaction,
    object: Object,
) -> Result<Paid> {
    let (paid, settlement) = cash(stamp, object)?;
    if let Some(subscription) = transaction.renewed_subscription() {
        let paid_through = object.field("billing_period.ends_at", field::optional_time)?;
        let status = transaction.status_of_subscription();
        reader.reading.add(Fact::subscription_paid(
            subscription,
            stamp,
            status,
            transaction.customer_id.clone(),
            paid_through,
        ));
        let details = Details {
            billed: pricing::billed(object).filter(|_| status == Status::Active),
            since: stamp.fetched.then_some(paid.at),
            ..Details::default()
        };
        reader.describe_subscription(subscription, details);
        let renewal = Renewal {
            at: paid.at,
            id: id.clone(),
            amount: paid.amount,
        };
        reader
            .reading
            .add(Fact::subscription_renewed(subscription, renewal));
    }
    let links = Links {
        subscription: transaction.subscription_id.clone(),
        customer: transaction.customer_id.clone(),
        ..Links::default()
    };
    let payment = Payment::new(stamp, paid.clone(), links).with_settlement(stamp, settlement);
    reader.reading.add(Fact::payment(id, payment));
    reader.reading.add_details(id.into(), details_of(object));
    Ok(paid)
}

fn details_of(transaction: Object) -> Details {
    let mut items = transaction.list("items").unwrap_or_default();
    // A credit for the plan that was left has a negative quantity.
    items.retain(|item| {
        item.at("quantity")
            .scalar::<i64>()
            .is_none_or(|count| count > 0)
    });
    Details::of_items(items.into_iter().map(item_of).collect())
}

/// Notes what support may be handed for a transaction, paid or not.
pub(super) fn note_names(reader: &mut Reader, transaction: Object) {
    let text = |name| field::id_in(transaction.at(name));
    let details = Details {
        invoice_number: text("invoice_number"),
        aliases: text("invoice_id").into_iter().collect(),
        customer: text("customer_id").map(Into::into),
        ..Details::default()
    };
    if let Ok(id) = transaction.id::<PaymentId>() {
        reader.reading.add_details((&id).into(), details);
    }
}

fn item_of(item: Object) -> Item {
    Item {
        price: item.either("price", "price_id", field::id).ok(),
        lookup_key: None,
        product: item.field("price.product_id", field::id).ok(),
        quantity: item.field("quantity", field::integer).ok(),
    }
}

/// Returns what was bought, unless any of it recurs: a subscription's first payment is announced
/// before it names its subscription. Custom data has no say, since the buyer's browser can set it.
fn one_off_purchase(stamp: &Stamp, paid: Paid, transaction: Object) -> Option<Purchase> {
    let mut items = Vec::new();
    for item in transaction.list("items").ok()? {
        if !item.at("price.billing_cycle").is_null() {
            return None;
        }
        items.push(item_of(item));
    }
    let mut purchase = Purchase::default();
    purchase.set_paid(stamp, paid);
    purchase.set_items(items);
    Some(purchase)
}

#[derive(Deserialize)]
struct Cash {
    payments: Vec<Attempt>,
    #[serde(deserialize_with = "field::currency")]
    currency_code: Currency,
    #[serde(deserialize_with = "field::optional_time")]
    billed_at: Option<Timestamp>,
    #[serde(deserialize_with = "field::word")]
    status: String,
    #[serde(rename = "details.totals.fee", deserialize_with = "field::word")]
    fee: String,
}

#[derive(Deserialize)]
struct Attempt {
    #[serde(deserialize_with = "field::optional_time")]
    captured_at: Option<Timestamp>,
}

fn cash(stamp: &Stamp, transaction: Object) -> Result<(Paid, Settlement)> {
    let cash: Cash = transaction.parse()?;
    // The grand total is what is left after the customer's credit, so it is the cash.
    let amount = transaction.either(
        "details.totals.grand_total",
        "details.totals.total",
        field::amount_in_text,
    )?;
    let captured_at = cash
        .payments
        .iter()
        .filter_map(|attempt| attempt.captured_at)
        .max();
    // Paddle may note the attempt only after it has announced the payment.
    let is_just_paid = cash.status == "paid" && !stamp.fetched;
    let billed_at = cash.billed_at.filter(|_| !is_just_paid);
    let paid = Paid {
        amount,
        tax: tax_within(amount, transaction),
        currency: cash.currency_code,
        at: captured_at.or(billed_at).unwrap_or(stamp.at),
    };
    let settlement = Settlement {
        status: cash.status,
        fee: cash.fee.parse().ok(),
    };
    Ok((paid, settlement))
}

/// Returns the tax within the cash, which is less than all of it if credit paid for the rest.
fn tax_within(cash: i64, transaction: Object) -> i64 {
    let totals = transaction.at("details.totals");
    let figure = |name| totals.member(name).word().parse::<i64>().ok();
    let whole_tax = figure("tax");
    match (figure("grand_total_tax"), figure("total")) {
        // Older transactions lack this, or repeat the whole tax in it.
        (Some(stated), _) if Some(stated) != whole_tax => stated,
        (_, Some(total)) if cash < total => {
            let share = i128::from(whole_tax.unwrap_or(0)) * i128::from(cash) / i128::from(total);
            share.try_into().unwrap_or(0)
        }
        _ => whole_tax.unwrap_or(0),
    }
}

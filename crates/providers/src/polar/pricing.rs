//! What a Polar subscription or order is for, and what a subscription costs.

use std::ops::Add;

use hookbook_books::{Details, Interval, Item, PriceId, Pricing, Rate, Stamp};
use jiff::Timestamp;
use rust_decimal::Decimal;

use crate::json::{Json, Object, Result, field};

/// Returns what a subscription or an order is for. That is one product, however many prices it has.
pub(super) fn item(object: Object, price: Option<PriceId>) -> Result<Item> {
    let quantity = object.either("seats", "units", field::optional_count)?;
    Ok(Item {
        price,
        lookup_key: None,
        product: object.field("product_id", field::optional_id)?,
        quantity: Some(quantity.unwrap_or(1)),
    })
}

/// Returns a subscription's prices, without those for metered use.
pub(super) fn licensed_prices(subscription: Object) -> Result<Vec<Object>> {
    let mut prices = subscription.list("prices")?;
    prices.retain(|price| !price.at("amount_type").word().starts_with("metered"));
    Ok(prices)
}

pub(super) fn details_of_subscription(
    stamp: &Stamp,
    subscription: Object,
    prices: &[Object],
) -> Details {
    let since = match subscription.at("status").word().as_str() {
        "canceled" => field::time_in(subscription.at("ended_at")),
        "paused" => field::time_in(subscription.at("paused_at")),
        _ => None,
    };
    Details {
        pricing: pricing(subscription, prices),
        currency: field::currency_in(subscription.at("currency")),
        since: since.filter(|_| stamp.fetched),
        ..Details::default()
    }
}

/// Returns `None` if the object leaves the amount open.
fn pricing(subscription: Object, prices: &[Object]) -> Option<Pricing> {
    let mut may_hold_tax = false;
    // Prices had no such field while tax was always added to them.
    for price in prices.iter().filter(|price| price.has("tax_behavior")) {
        match price.at("tax_behavior").word().as_str() {
            "inclusive" => return None,
            "exclusive" => {}
            // It depends on the account's settings, or on where the buyer is.
            _ => may_hold_tax = true,
        }
    }
    // The subscription's own amount is what is left after its discount.
    let amount = if is_discounted_once(subscription) {
        sum_of_fixed(prices)?
    } else {
        subscription.field("amount", field::amount).ok()?
    };
    let rate = Rate::new(amount.into(), 1, interval_of(subscription.json)?)?;
    Some(Pricing {
        may_hold_tax,
        ..Pricing::from(rate)
    })
}

/// Returns `None` if any price goes by seats or by what the buyer chose to pay.
fn sum_of_fixed(prices: &[Object]) -> Option<i64> {
    let amounts = prices
        .iter()
        .map(|price| price.field("price_amount", field::amount).ok());
    amounts.reduce(|sum, amount| Some(sum? + amount?))?
}

/// Returns what an order charged for whole periods ahead, less tax and a discount that recurs.
pub(super) fn billed(order: Object, created: Timestamp) -> Option<Rate> {
    // A proration has had its discount taken off already.
    let mut lines = order.list("items").ok()?;
    lines.retain(|line| line.at("proration").scalar() != Some(true));
    let mut discountable = Decimal::ZERO;
    let mut recurring = Vec::new();
    for line in &lines {
        let amount = amount_of(*line, "amount")?;
        discountable += amount;
        // Only its period tells a line for metered use, which is paid for afterwards.
        match field::time_in(line.at("end_timestamp")) {
            Some(end) if end <= created => {}
            None if lines.len() > 1 => return None,
            _ => recurring.push(amount),
        }
    }
    let mut amount = recurring.into_iter().reduce(Add::add)?;

    let discount = amount_of(order, "discount_amount")?;
    if !is_discounted_once(order) {
        amount -= (discount * amount)
            .checked_div(discountable)
            .unwrap_or_default();
    }
    // The net amount is the lesser of these two if the prices hold tax.
    let priced = amount_of(order, "subtotal_amount")? - discount;
    let without_tax = amount_of(order, "net_amount")?.checked_div(priced);
    // The subscription within an order is as it is now, and may have another interval since.
    let interval = interval_of(order.at("product")).or(interval_of(order.at("subscription")))?;
    Rate::new(
        amount.checked_mul(without_tax.unwrap_or(Decimal::ONE))?,
        1,
        interval,
    )
}

fn amount_of(object: Object, name: &str) -> Option<Decimal> {
    object
        .field(name, field::signed_amount)
        .ok()
        .map(Decimal::from)
}

fn is_discounted_once(object: Object) -> bool {
    object.at("discount.duration").word() == "once"
}

/// Reads the billing interval of a product or a subscription.
fn interval_of(holder: Json) -> Option<Interval> {
    let count = holder
        .member("recurring_interval_count")
        .scalar()
        .unwrap_or(1);
    Interval::new(count, &holder.member("recurring_interval").word())
}

//! What a Polar subscription or order is for, and what a subscription costs.

use hookbook_books::{Details, Interval, Item, PriceId, Pricing, Rate, Stamp};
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

/// Returns what these lines of an order charged, less tax and a discount that recurs.
pub(super) fn billed(order: Object, whole_periods: &[Object]) -> Option<Rate> {
    let figure = |object: Object, name| {
        object
            .field(name, field::signed_amount)
            .ok()
            .map(Decimal::from)
    };
    let lines = whole_periods.iter().map(|line| figure(*line, "amount"));
    let listed = lines.reduce(|sum, amount| Some(sum? + amount?))??;

    // Only the whole order says how much of it was discount, or tax within the price.
    let mut whole = figure(order, "subtotal_amount")?;
    if is_discounted_once(order) {
        whole -= figure(order, "discount_amount")?;
    }
    let share = figure(order, "net_amount")?.checked_div(whole);
    // The subscription within an order is as it is now, and may have another interval since.
    let interval = interval_of(order.at("product")).or(interval_of(order.at("subscription")))?;
    Rate::new(listed * share.unwrap_or(Decimal::ONE), 1, interval)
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

//! What a Paddle subscription costs, by its own object and by its transactions.

use std::collections::BTreeMap;

use hookbook_books::{Currency, Details, Interval, Pricing, Rate, Stamp};

use crate::json::{Json, Object, field};

pub(super) fn details_of_subscription(stamp: &Stamp, subscription: Object) -> Details {
    let currency = field::currency_in(subscription.at("currency_code"));
    let since = match subscription.at("status").word().as_str() {
        "canceled" => field::time_in(subscription.at("canceled_at")),
        "paused" => field::time_in(subscription.at("paused_at")),
        _ => None,
    };
    Details {
        pricing: currency
            .as_ref()
            .and_then(|currency| pricing(subscription, currency)),
        currency,
        since: since.filter(|_| stamp.fetched),
        ..Details::default()
    }
}

/// Returns `None` if the object leaves the amount open.
fn pricing(subscription: Object, currency: &Currency) -> Option<Pricing> {
    let mut items = subscription.list("items").ok()?;
    items.retain(|item| item.at("recurring").scalar() != Some(false));
    // A discount is known only by its id.
    if items.is_empty() || !subscription.at("discount").is_null() {
        return None;
    }

    let mut rates = Vec::new();
    let mut may_hold_tax = false;
    let own_interval = interval_of(subscription.json);
    for item in items {
        let price = item.at("price");
        match price.member("tax_mode").word().as_str() {
            "internal" => return None,
            "external" | "" => {}
            // It depends on the account's settings, or on where the buyer is.
            _ => may_hold_tax = true,
        }
        let interval = interval_of(price).or(own_interval)?;
        let quantity = item.at("quantity").scalar().unwrap_or(1);
        rates.push(rate_of(price, quantity, interval, currency)?);
    }
    Some(Pricing {
        may_hold_tax,
        ..Pricing::from(rates.into_iter().sum::<Rate>())
    })
}

fn rate_of(price: Json, quantity: i64, interval: Interval, currency: &Currency) -> Option<Rate> {
    // The buyer's country picks among these, and the subscription does not name it.
    let has_overrides = !price
        .member("unit_price_overrides")
        .short_list(1)
        .is_empty();
    let priced_in = field::currency_in(price.at("unit_price.currency_code"));
    if has_overrides || priced_in.is_some_and(|other| other != *currency) {
        return None;
    }
    let amount = field::decimal_in(price.at("unit_price.amount"))?;
    Rate::new(amount, quantity, interval)
}

/// Returns what a transaction charged for whole periods, less discounts and tax.
pub(super) fn billed(transaction: Object) -> Option<Rate> {
    // It holds only the items that changed.
    if transaction.at("origin").word() == "subscription_update" {
        return None;
    }
    let mut intervals = BTreeMap::new();
    for item in transaction.list("items").ok()? {
        let price = item.at("price");
        intervals.extend(field::id_in(price).zip(interval_of(price)));
    }

    let mut rates = Vec::new();
    for line in transaction.list("details.line_items").ok()? {
        let share_of_period = field::decimal_in(line.at("proration.rate"));
        let is_whole = share_of_period.is_none_or(|share| share == 1.into());
        if is_whole && let Some(interval) = intervals.get(&line.at("price_id").word()) {
            let figure = |name| line.field(name, field::amount_in_text).ok();
            let amount = figure("totals.total")? - figure("totals.tax")?;
            rates.push(Rate::new(amount.into(), 1, *interval)?);
        }
    }
    (!rates.is_empty()).then(|| rates.into_iter().sum())
}

/// Reads the billing cycle of a price or a subscription.
fn interval_of(holder: Json) -> Option<Interval> {
    let cycle = holder.member("billing_cycle");
    Interval::new(
        cycle.member("frequency").scalar()?,
        &cycle.member("interval").word(),
    )
}

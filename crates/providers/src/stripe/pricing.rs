//! What a Stripe subscription's own object says that it costs.

use hookbook_books::{Currency, Details, Discount, Interval, Pricing, Rate, Reduction};

use super::sighting::Sighting;
use crate::json::{Json, Object, field};

/// These are Stripe's limits.
const MAX_DISCOUNTS: usize = 20;
const MAX_TAX_RATES: usize = 10;

pub(super) fn details_of_subscription(sighting: &Sighting) -> Details {
    let subscription = sighting.object;
    let items = subscription.list("items.data").unwrap_or_default();
    // Older versions have a currency only on each price.
    let of_price = || field::currency_in(price_of(*items.first()?).member("currency"));
    let currency = field::currency_in(subscription.at("currency")).or_else(of_price);
    let ended_at = field::time_in(subscription.at("ended_at"));
    Details {
        pricing: currency
            .as_ref()
            .and_then(|currency| pricing(subscription, &items, currency)),
        currency,
        since: ended_at.filter(|_| sighting.stamp.fetched),
        ..Details::default()
    }
}

/// Returns a price's `recurring`, or the plan itself, which has the same fields.
pub(super) fn recurrence_of(item: Object<'_>) -> Json<'_> {
    item.at(item.choose("price.recurring", "plan"))
}

pub(super) fn interval_of(recurrence: Json) -> Option<Interval> {
    let count = recurrence.member("interval_count").scalar().unwrap_or(1);
    Interval::new(count, &recurrence.member("interval").word())
}

pub(super) fn is_metered(recurrence: Json) -> bool {
    recurrence.member("usage_type").word() == "metered"
}

/// Versions from before prices have only a plan.
fn price_of(item: Object<'_>) -> Json<'_> {
    item.at(item.choose("price", "plan"))
}

/// Returns `None` if the object leaves anything open.
fn pricing(subscription: Object, items: &[Object], currency: &Currency) -> Option<Pricing> {
    let is_cut_off = subscription.at("items.has_more").scalar() == Some(true);
    if is_cut_off || holds_tax(subscription.at("default_tax_rates")) {
        return None;
    }
    let interval = interval_of(recurrence_of(*items.first()?))?;
    let licensed = items
        .iter()
        .filter(|item| !is_metered(recurrence_of(**item)));
    let list: Option<Rate> = licensed
        .map(|item| item.indexed(|item| rate_of(item, currency)))
        .sum();
    // Where a price does not say, automatic tax goes by the account's settings.
    let has_automatic_tax = subscription.at("automatic_tax.enabled").scalar() == Some(true);
    let is_open = |item: &Object| item.at("price.tax_behavior").word() != "exclusive";
    Some(Pricing {
        list: list?,
        discounts: recurring_discounts(subscription, interval)?,
        may_hold_tax: has_automatic_tax && items.iter().any(is_open),
    })
}

fn rate_of(item: Object, currency: &Currency) -> Option<Rate> {
    let price = price_of(item);
    // A price in several currencies shows only its default one.
    let is_foreign = field::currency_in(price.member("currency")).as_ref() != Some(currency);
    let has_tax_within =
        price.member("tax_behavior").word() == "inclusive" || holds_tax(item.at("tax_rates"));
    let is_tiered = price.member("billing_scheme").word() == "tiered";
    let has_own_discount = !item.at("discounts").short_list(1).is_empty();
    if is_foreign || has_tax_within || is_tiered || has_own_discount {
        return None;
    }

    let names = [
        "unit_amount_decimal",
        "unit_amount",
        "amount_decimal",
        "amount",
    ];
    let amount = names
        .into_iter()
        .find_map(|name| field::decimal_in(price.member(name)))?;
    let quantity = item.field("quantity", field::optional_count).ok()?;
    let billed = billed_quantity(price, quantity.unwrap_or(1));
    Rate::new(amount, billed, interval_of(recurrence_of(item))?)
}

/// A price may be for a package of so many units.
fn billed_quantity(price: Json, quantity: i64) -> i64 {
    let package = price.member("transform_quantity");
    match package.member("divide_by").scalar::<i64>() {
        Some(size @ 1..) => {
            let has_begun_another = package.member("round").word() == "up" && quantity % size > 0;
            quantity / size + i64::from(has_begun_another)
        }
        _ => quantity,
    }
}

fn holds_tax(tax_rates: Json) -> bool {
    let is_inclusive = |rate: &Json| rate.member("inclusive").scalar() == Some(true);
    tax_rates.short_list(MAX_TAX_RATES).iter().any(is_inclusive)
}

/// Returns `None` if any discount is known only by its id, as all are since basil.
fn recurring_discounts(subscription: Object, interval: Interval) -> Option<Vec<Discount>> {
    let mut all = subscription.at("discounts").short_list(MAX_DISCOUNTS);
    // Before basil, a sole discount is here in full.
    let sole = subscription.at("discount");
    if all.len() <= 1 && !sole.is_null() {
        all = vec![sole];
    }

    let mut recurring = Vec::new();
    for discount in all {
        let coupon = discount.member("coupon");
        if coupon.member("duration").word() != "once" {
            recurring.push(Discount {
                reduction: reduction_of(coupon, interval)?,
                until: field::time_in(discount.member("end")),
            });
        }
    }
    Some(recurring)
}

fn reduction_of(coupon: Json, interval: Interval) -> Option<Reduction> {
    if let Some(percent) = field::decimal_in(coupon.member("percent_off")) {
        return Some(Reduction::Percent(percent));
    }
    let amount = field::decimal_in(coupon.member("amount_off"))?;
    Rate::new(amount, 1, interval).map(Reduction::Amount)
}

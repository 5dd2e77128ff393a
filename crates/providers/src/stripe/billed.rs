//! What a paid Stripe invoice charged for whole periods. That stands in for a subscription's MRR
//! where its own object cannot say.

use hookbook_books::{Interval, Rate};
use jiff::Timestamp;
use serde::Deserialize;

use super::pricing::{interval_of, is_metered, recurrence_of};
use crate::json::{Object, field};

#[derive(Deserialize)]
struct Amounts {
    #[serde(deserialize_with = "field::amount")]
    amount: i64,
    discount_amounts: Vec<Share>,
    taxes: Vec<Share>,
    /// This is the name of `taxes` before basil.
    tax_amounts: Vec<Share>,
}

/// A discount or a tax on one line.
#[derive(Deserialize)]
struct Share {
    #[serde(deserialize_with = "field::amount")]
    amount: i64,
    #[serde(deserialize_with = "field::is_true")]
    inclusive: bool,
    #[serde(deserialize_with = "field::word")]
    tax_behavior: String,
}

impl Amounts {
    fn less_discounts_and_tax(&self) -> i64 {
        let taxes = self.taxes.iter().chain(&self.tax_amounts);
        let within = taxes.filter(|tax| tax.inclusive || tax.tax_behavior == "inclusive");
        let shares = self.discount_amounts.iter().chain(within);
        (self.amount - shares.map(|share| share.amount).sum::<i64>()).max(0)
    }
}

/// `time_lines` are the lines that pay for time on the subscription.
pub(super) fn rate_of(invoice: Object, time_lines: &[Object]) -> Option<Rate> {
    // The whole invoice is fetched then, and that says.
    if invoice.at("lines.has_more").scalar() == Some(true) {
        return None;
    }
    // A trial that is given later in life comes with an invoice for nothing.
    let is_free = |line: &Object| line.at("amount").scalar() == Some(0);
    if invoice.at("billing_reason").word() == "subscription_update"
        && time_lines.iter().all(is_free)
    {
        return None;
    }
    let drawn_up = field::time_in(invoice.at("created"));
    let mut rates = Vec::new();
    for line in time_lines {
        if line.indexed(|line| is_for_whole_period(line, drawn_up)) {
            rates.push(line.indexed(rate_of_line)?);
        }
    }
    (!rates.is_empty()).then(|| rates.into_iter().sum())
}

fn is_for_whole_period(line: Object, drawn_up: Option<Timestamp>) -> bool {
    // Since basil, only its period tells that a line is for usage.
    let is_in_arrears = field::time_in(line.at("period.end")) <= drawn_up;
    !is_in_arrears && !is_proration(line) && !is_metered(recurrence_of(line))
}

fn rate_of_line(line: Object) -> Option<Rate> {
    let time = |name| field::time_in(line.at(name));
    let of_period = || Interval::of_period(time("period.start")?, time("period.end")?);
    let interval = interval_of(recurrence_of(line)).or_else(of_period)?;
    let amounts: Amounts = line.parse().ok()?;
    Rate::new(amounts.less_discounts_and_tax().into(), 1, interval)
}

fn is_proration(line: Object) -> bool {
    let flags = [
        "proration",
        "parent.subscription_item_details.proration",
        "parent.invoice_item_details.proration",
    ];
    flags
        .iter()
        .any(|flag| line.at(flag).scalar() == Some(true))
}

//! Puts the engine's answers into words. The commands use these too, so that both say the same.

use std::collections::BTreeMap;
use std::fmt::Display;

use hookbook_books::{Access, Currency, Exponent, Item, PastDue};
use hookbook_engine::health::Problem;
use hookbook_engine::query::Subscription;
use hookbook_engine::reconcile::{CountsByType, Mode, Reconciliation};
use hookbook_store::Receipt;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde_json::json;

/// Stands where there is no value.
pub const DASH: &str = "-";

/// Writes a value, or a dash if there is none.
pub fn or_dash(value: Option<impl Display>) -> String {
    value.map_or_else(|| DASH.into(), |value| value.to_string())
}

/// Writes Unix seconds as a time in UTC, or a dash if there are none.
pub fn time(seconds: impl Into<Option<i64>>) -> String {
    or_dash(timestamp(seconds.into()).map(|at| at.strftime("%F %T")))
}

/// Writes minor units with their decimals and their currency, as in `9.00 USD`.
pub fn money(minor_units: i64, exponent: Exponent, currency: &Currency) -> String {
    let code = currency.as_str().to_uppercase();
    format!("{} {code}", exponent.format(minor_units))
}

/// Writes the last time that something happened, which is kept to the minute.
pub fn minute_or_never(seconds: Option<i64>) -> String {
    match timestamp(seconds) {
        Some(at) => at.strftime("%F %R").to_string(),
        None => "never".into(),
    }
}

/// Says since when there has been a problem, if that is known.
pub fn since(problem: &Problem) -> Option<String> {
    problem
        .since
        .map(|seconds| format!("{} UTC", time(seconds)))
}

/// Writes a length of time as the settings take it, in days if it is a whole number of those.
pub fn length_of_time(length: SignedDuration) -> String {
    const DAY: i64 = 86_400;
    match length.as_secs() % DAY {
        0 => format!("{}d", length.as_secs() / DAY),
        _ => format!("{length:#}"),
    }
}

/// Writes features as the settings have them, as in `projects = 3, sso = true`.
pub fn named_values(values: &BTreeMap<String, impl Serialize>) -> String {
    let pairs = values
        .iter()
        .map(|(name, value)| format!("{name} = {}", json!(value)));
    pairs.collect::<Vec<_>>().join(", ")
}

fn timestamp(seconds: Option<i64>) -> Option<Timestamp> {
    Timestamp::from_second(seconds?).ok()
}

/// One line of a description.
pub struct Field {
    /// What the value is.
    pub name: String,
    /// The value, in words.
    pub value: String,
}

impl Field {
    /// Puts a name to a value.
    pub fn new(name: &str, value: impl Display) -> Self {
        Self {
            name: name.into(),
            value: value.to_string(),
        }
    }

    fn if_any(name: &str, value: Option<impl Display>) -> Option<Self> {
        Some(Self::new(name, value?))
    }
}

/// Describes a subscription by those of its fields that have a value.
pub fn subscription_fields(subscription: &Subscription) -> Vec<Field> {
    let view = &subscription.view;
    let ambiguity = "events of one instant disagree; a provider key lets Hookbook settle it";
    let mut fields = vec![
        Field::new("id", &view.id),
        Field::new("endpoint", &subscription.endpoint),
        Field::new("status", view.status),
        Field::new("entitled", if view.entitled { "yes" } else { "no" }),
    ];
    let optional = [
        Field::if_any("ambiguous", view.ambiguous.then_some(ambiguity)),
        Field::if_any("collection", view.collection_paused.then_some("paused")),
        Field::if_any("customer", view.customer.as_ref()),
        Field::if_any("reference", view.reference.as_ref()),
        Field::if_any("plan", describe_items(&view.items)),
        Field::if_any("paid through", view.paid_through.map(time)),
        Field::if_any("period ends", view.current_period_end.map(time)),
        Field::if_any("trial ends", view.trial_end.map(time)),
        Field::if_any("cancels at", view.cancel_at.map(time)),
    ];
    fields.extend(optional.into_iter().flatten());
    fields
}

/// Writes each item's quantity and price, if there are any.
pub fn describe_items(items: &[Item]) -> Option<String> {
    if items.is_empty() {
        return None;
    }
    let describe = |item: &Item| {
        let price = item
            .lookup_key
            .clone()
            .unwrap_or_else(|| or_dash(item.price.as_ref()));
        format!("{} × {price}", item.quantity.unwrap_or(1))
    };
    Some(items.iter().map(describe).collect::<Vec<_>>().join(", "))
}

/// Describes what a user may do, apart from the sources.
pub fn access_fields(access: &Access) -> Vec<Field> {
    let features = (!access.features.is_empty()).then(|| named_values(&access.features));
    let mut fields = vec![
        Field::new("reference", &access.reference),
        Field::new("entitled", if access.entitled { "yes" } else { "no" }),
        Field::new("plan", or_dash(access.plan.as_ref())),
        Field::new("features", or_dash(features)),
    ];
    fields.extend(Field::if_any("changes at", access.changes_at.map(time)));
    fields
}

/// Describes what a user owes. `exponent` is that of the debt's currency, if it has one.
pub fn past_due_fields(
    past_due: &PastDue,
    exponent: Option<Exponent>,
) -> impl Iterator<Item = Field> {
    let PastDue { since, debt, .. } = past_due;
    let owed = match (debt.amount, &debt.currency, exponent) {
        (Some(amount), Some(currency), Some(exponent)) => Some(money(amount, exponent, currency)),
        _ => None,
    };
    let fields = [
        Some(Field::new("past due since", time(*since))),
        Field::if_any("owes", owed),
        Field::if_any("next attempt", debt.next_attempt.map(time)),
        Field::if_any("pays at", debt.pay_url.as_ref()),
    ];
    fields.into_iter().flatten()
}

/// Describes a receipt, with the headers that it keeps.
pub fn receipt_fields(receipt: &Receipt) -> Vec<Field> {
    let arrived = time(receipt.received.as_second());
    let mut fields = vec![
        Field::new("id", &receipt.key.id),
        Field::new("endpoint", &receipt.key.endpoint),
        Field::new("type", or_dash(receipt.kind.as_ref())),
        Field::new("created", time(receipt.created.map(Timestamp::as_second))),
        Field::new("arrived", format!("{arrived} ({})", receipt.origin)),
        Field::new("state", receipt.state),
        Field::new("attempts", receipt.attempts),
        Field::new("reason", or_dash(receipt.reason.as_ref())),
        Field::new("secret", or_dash(receipt.secret.as_ref())),
    ];
    for void in &receipt.earlier_voids {
        fields.push(Field::new("earlier", void));
    }
    for (name, value) in &receipt.headers {
        fields.push(Field::new(name, value));
    }
    fields
}

/// One thing that a reconciliation found.
pub struct Discrepancy {
    /// Its kind, in a word or two.
    pub finding: &'static str,
    /// The id of the event, payment or refund.
    pub id: String,
    /// What was done about it, or what to do.
    pub detail: String,
}

/// Lists what a reconciliation in this mode found.
pub fn discrepancies(report: &Reconciliation, mode: Mode) -> Vec<Discrepancy> {
    let recorded = match mode {
        Mode::Record => "now recorded",
        Mode::DryRun => "not recorded, since this is a dry run",
    };
    let unknown = "delivered, but unknown to the provider; if it is forged, void it";

    let mut all = Vec::new();
    let mut add = |finding, id: &str, detail: &str| {
        all.push(Discrepancy {
            finding,
            id: id.into(),
            detail: detail.into(),
        })
    };
    for id in &report.missing {
        add("missing", id.as_str(), recorded);
    }
    for id in &report.in_flight {
        add("in flight", id.as_str(), recorded);
    }
    for id in &report.surplus {
        add("surplus", id.as_str(), unknown);
    }
    for drift in &report.drift {
        let exponent = drift.exponent.unwrap_or(Exponent::iso(&drift.currency));
        let amount = |minor_units| money(minor_units, exponent, &drift.currency);
        let detail = format!(
            "{}: the provider has {}, the books {}",
            drift.kind,
            amount(drift.provider),
            drift.books.map_or("nothing".into(), amount)
        );
        add("differs", drift.id.as_str(), &detail);
    }
    for skipped in &report.skipped {
        add("skipped", skipped.id.as_str(), &skipped.why);
    }
    all
}

/// Counts and names the events that a reconciliation had no way to check.
pub fn unchecked(report: &Reconciliation) -> Vec<Field> {
    let sorts = [
        ("not sent to this endpoint", &report.not_sent),
        ("never listed by the provider", &report.not_listed),
    ];
    let mut fields = Vec::new();
    for (sort, CountsByType(counts)) in sorts {
        let counts: Vec<_> = counts
            .iter()
            .map(|(name, count)| format!("{count} {name}"))
            .collect();
        if !counts.is_empty() {
            fields.push(Field::new(sort, counts.join(", ")));
        }
    }
    fields
}

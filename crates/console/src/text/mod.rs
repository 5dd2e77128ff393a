//! Puts the engine's answers into words. The commands use these too, so that both say the same.

mod findings;

use std::collections::BTreeMap;
use std::fmt::Display;

use hookbook_books::{Access, Certainty, Currency, Exponent, Item, PastDue, Source};
use hookbook_engine::health::Problem;
use hookbook_engine::query::Subscription;
use hookbook_engine::{Engine, endpoints};
use hookbook_reports::Zone;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde_json::json;

pub use findings::{Discrepancy, Subject, discrepancies, unchecked};

/// Stands where there is no value.
pub const DASH: &str = "-";

/// Writes a value, or a dash if there is none.
pub fn or_dash(value: Option<impl Display>) -> String {
    value.map_or_else(|| DASH.into(), |value| value.to_string())
}

/// Writes Unix seconds as a time in UTC, or a dash if there are none.
pub fn time(seconds: impl Into<Option<i64>>) -> String {
    time_in(&Zone::UTC, seconds)
}

/// Does as [`time`], as the clocks of this zone show it.
pub fn time_in(zone: &Zone, seconds: impl Into<Option<i64>>) -> String {
    let at = timestamp(seconds.into()).map(|at| zone.time(at.as_second()));
    or_dash(at.map(|at| at.strftime("%F %T")))
}

/// Writes minor units with their decimals and their currency, as in `9.00 USD`.
pub fn money(minor_units: i64, exponent: Exponent, currency: &Currency) -> String {
    let code = currency.as_str().to_uppercase();
    format!("{} {code}", exponent.format(minor_units))
}

/// Writes the last time that something happened, which is kept to the minute.
pub fn minute_or_never(zone: &Zone, seconds: Option<i64>) -> String {
    match timestamp(seconds) {
        Some(at) => zone.time(at.as_second()).strftime("%F %R").to_string(),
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
pub fn subscription_fields(subscription: &Subscription, zone: &Zone) -> Vec<Field> {
    let time = |at| time_in(zone, at);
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
        Field::if_any("plan", Item::describe_all(&view.items)),
        Field::if_any("paid through", view.paid_through.map(time)),
        Field::if_any("period ends", view.current_period_end.map(time)),
        Field::if_any("trial ends", view.trial_end.map(time)),
        Field::if_any("cancels at", view.cancel_at.map(time)),
    ];
    fields.extend(optional.into_iter().flatten());
    fields
}

/// Names a listed subscription's plan, or else its prices.
pub fn plan_of(subscription: &hookbook_reports::Subscription) -> String {
    match &subscription.plan {
        Some(plan) => plan.to_string(),
        None => or_dash(Item::describe_all(&subscription.items)),
    }
}

/// Writes a listed subscription's MRR, and says if that is not certain.
pub fn mrr_of(subscription: &hookbook_reports::Subscription) -> String {
    let hookbook_reports::Subscription {
        mrr: Some(mrr),
        currency: Some(currency),
        exponent: Some(exponent),
        certainty: Some(certainty),
        ..
    } = subscription
    else {
        return or_dash(subscription.certainty);
    };
    let amount = money(*mrr, *exponent, currency);
    match certainty {
        Certainty::Estimated => format!("{amount}, estimated"),
        _ => amount,
    }
}

/// Describes what a user may do and what they owe, apart from the sources.
pub async fn access_fields(
    engine: &Engine,
    access: &Access,
    zone: &Zone,
) -> hookbook_engine::Result<Vec<Field>> {
    let time = |at| time_in(zone, at);
    let features = (!access.features.is_empty()).then(|| named_values(&access.features));
    let mut fields = vec![
        Field::new("reference", &access.reference),
        Field::new("entitled", if access.entitled { "yes" } else { "no" }),
        Field::new("plan", or_dash(access.plan.as_ref())),
        Field::new("features", or_dash(features)),
    ];
    fields.extend(Field::if_any("changes at", access.changes_at.map(time)));

    if let Some(PastDue {
        endpoint,
        since,
        debt,
    }) = &access.past_due
    {
        fields.push(Field::new("past due since", time(*since)));
        if let (Some(amount), Some(currency)) = (debt.amount, &debt.currency) {
            let exponent = endpoints::exponent(engine, endpoint, currency).await?;
            fields.push(Field::new("owes", money(amount, exponent, currency)));
        }
        fields.extend(Field::if_any("next attempt", debt.next_attempt.map(time)));
        fields.extend(Field::if_any("pays at", debt.pay_url.as_ref()));
    }
    Ok(fields)
}

/// Names the plan that a source gives, with how many of it unless that is one.
pub fn plan_given_by(source: &Source) -> String {
    match source.quantity {
        1 => or_dash(source.plan.as_ref()),
        count => format!("{count} × {}", or_dash(source.plan.as_ref())),
    }
}

/// Counts things, as in `1 event` or `2 events`.
pub fn counted(count: usize, thing: &str) -> String {
    match count {
        1 => format!("1 {thing}"),
        _ => format!("{count} {thing}s"),
    }
}

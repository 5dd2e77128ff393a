//! The overview's figures, each beside that of the period before.

use hookbook_books::{Exponent, Metrics, MoneyKind, MrrMovement};
use hookbook_reports::RevenueRow;
use maud::{Markup, html};

use super::figures::InCurrency;
use crate::pages::{movements, mrr, payments};
use crate::text::{DASH, counted};
use crate::view::{amount, whole};

/// One figure of one period.
struct Figure {
    text: String,
    /// Tells whether it has risen. A share of nothing has none.
    size: Option<f64>,
}

/// Which way a figure should go.
#[derive(Clone, Copy, PartialEq)]
enum Hope {
    Rise,
    Fall,
}

impl Figure {
    fn money(minor_units: i64, exponent: Exponent) -> Self {
        Self {
            text: amount(minor_units, exponent),
            size: Some(minor_units as f64 / 10_f64.powi(exponent.0.into())),
        }
    }

    fn count(count: i64) -> Self {
        Self {
            text: whole(count),
            size: Some(count as f64),
        }
    }

    fn share(share: Option<f64>) -> Self {
        Self {
            text: share.map_or(DASH.into(), |share| format!("{:.1}%", 100.0 * share)),
            size: share,
        }
    }
}

fn tile(name: &str, [now, before]: [Figure; 2], hope: Hope, href: String) -> Markup {
    let trend = match now.size.zip(before.size) {
        Some((now, before)) if now > before => Some((Hope::Rise, "▲", "up")),
        Some((now, before)) if now < before => Some((Hope::Fall, "▼", "down")),
        _ => None,
    };
    html! {
        a .panel .tile href=(href) {
            span { (name) }
            strong { (now.text) }
            span {
                @match trend {
                    Some((way, arrow, word)) => {
                        span .trend .good[way == hope] .bad[way != hope] { span aria-hidden="true" { (arrow) } " " (word) }
                        " from " (before.text)
                    }
                    None if before.size.is_none() => "none before",
                    None => { (before.text) " before" }
                }
            }
        }
    }
}

pub(super) fn revenue(shown: InCurrency) -> Markup {
    let period = shown.figures.period;
    let both = [period, period.before()].map(|period| shown.total(period));
    let tile = |name, pick: fn(&RevenueRow) -> i64, hope, kind| {
        let amounts = both.each_ref().map(|total| total.as_ref().map_or(0, pick));
        let figures = amounts.map(|amount| Figure::money(amount, shown.exponent_of_revenue()));
        let rows = payments::params(&period.days(), shown.currency).with_any("kind", kind);
        tile(name, figures, hope, rows.href("payments"))
    };
    html! {
        div .tiles {
            (tile("Net revenue", |total| total.net, Hope::Rise, None))
            (tile("Gross, with tax", |total| total.figures.gross, Hope::Rise, Some(MoneyKind::Payment)))
            (tile("Refunded", |total| total.figures.refunded, Hope::Fall, Some(MoneyKind::Refund)))
            (tile("Disputed", |total| total.figures.disputed, Hope::Fall, Some(MoneyKind::Dispute)))
        }
    }
}

fn metrics_now_and_before(shown: InCurrency) -> [Metrics; 2] {
    let period = shown.figures.period;
    [period, period.before()].map(|period| shown.metrics(period))
}

pub(super) fn subscribers(shown: InCurrency) -> Markup {
    let period = shown.figures.period;
    let both = metrics_now_and_before(shown);
    let mrr = both.map(|metrics| Figure::money(metrics.mrr, shown.exponent_of_mrr()));
    let customers = both.map(|metrics| Figure::count(metrics.customers));
    let churn = both.map(|metrics| Figure::share(metrics.customer_churn()));
    let conversion = both.map(|metrics| Figure::share(metrics.trial_conversion()));

    let paying = mrr::href(period.to, shown.currency);
    let lost = movements::href(period, shown.currency, Some(MrrMovement::Churn));
    let trials = period.params(shown.currency).href("trials");
    html! {
        div .tiles {
            (tile("MRR at the end", mrr, Hope::Rise, paying.clone()))
            (tile("Paying customers", customers, Hope::Rise, paying))
            (tile("Customer churn a month", churn, Hope::Fall, lost))
            (tile("Trials converted", conversion, Hope::Rise, trials))
        }
    }
}

pub(super) fn movements(shown: InCurrency) -> Markup {
    let both = metrics_now_and_before(shown);
    let tile = |name, movement, pick: fn(Metrics) -> i64, hope| {
        let figures = both.map(|metrics| Figure::money(pick(metrics), shown.exponent_of_mrr()));
        tile(
            name,
            figures,
            hope,
            movements::href(shown.figures.period, shown.currency, Some(movement)),
        )
    };
    html! {
        div .tiles {
            (tile("New MRR", MrrMovement::New, |metrics| metrics.new, Hope::Rise))
            (tile("Expansion", MrrMovement::Expansion, |metrics| metrics.expansion, Hope::Rise))
            (tile("Reactivation", MrrMovement::Reactivation, |metrics| metrics.reactivation, Hope::Rise))
            (tile("Contraction", MrrMovement::Contraction, |metrics| metrics.contraction, Hope::Fall))
            (tile("Churned MRR", MrrMovement::Churn, |metrics| metrics.churn, Hope::Fall))
        }
    }
}

/// Says how much of the MRR is not known for certain.
pub(super) fn caveats(shown: InCurrency) -> Markup {
    let estimated = shown.metrics(shown.figures.period).estimated;
    let unpriced = shown.figures.unpriced();
    let link = |count: i64, href: &str| html! { a href=(href) { (counted(count as usize, "subscription")) } };
    html! {
        @if estimated > 0 { p .note { "MRR holds an estimate for " (link(estimated, "subscriptions?mrr=estimated")) "." } }
        @if unpriced > 0 { p .note { "MRR leaves out " (link(unpriced, "subscriptions?mrr=unpriced")) ", of any currency, whose events give no price." } }
    }
}

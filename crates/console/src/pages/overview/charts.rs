//! The overview's charts.

use hookbook_books::Month;
use hookbook_engine::query::Selection;
use jiff::ToSpan;

use super::figures::InCurrency;
use crate::pages::{movements, mrr, payments};
use crate::period::Period;
use crate::view::chart::{Bar, Chart};

const MOVEMENTS: [(&str, &str); 5] = [
    ("New", "new"),
    ("Expansion", "expansion"),
    ("Reactivation", "reactivation"),
    ("Contraction", "contraction"),
    ("Churn", "churn"),
];

/// Charts a single month by day, and a longer period by month.
pub(super) fn revenue(shown: InCurrency) -> Chart<'static> {
    let figures = shown.figures;
    let is_single_month = figures.period.from == figures.period.to;
    let (unit, period, bars) = if is_single_month {
        ("Day", figures.period, revenue_by_day(shown))
    } else {
        ("Month", figures.charted, revenue_by_month(shown))
    };
    Chart {
        title: format!("Net revenue by {}", unit.to_lowercase()),
        unit,
        series: &[("Net revenue", "total")],
        bars,
        exponent: shown.exponent_of_revenue(),
        csv: payments::params(&period.days(), shown.currency).href("payments.csv"),
    }
}

fn revenue_by_day(shown: InCurrency) -> Vec<Bar> {
    let month = shown.figures.period.to;
    let days = month
        .first_day()
        .series(1.day())
        .take_while(|&day| day <= month.last_day());
    let bar = |day| {
        let selection = Selection {
            from: Some(day),
            to: Some(day),
            endpoint: None,
        };
        Bar {
            name: day.to_string(),
            tick: day.strftime("%-d %b").to_string(),
            values: vec![shown.net_on(day)],
            href: payments::params(&selection, shown.currency).href("payments"),
            is_faint: false,
        }
    };
    days.map(bar).collect()
}

fn revenue_by_month(shown: InCurrency) -> Vec<Bar> {
    monthly_bars(shown, |month| {
        let net = shown
            .total(Period::single(month))
            .map_or(0, |total| total.net);
        let rows = payments::params(&Period::single(month).days(), shown.currency);
        (vec![net], rows.href("payments"))
    })
}

pub(super) fn mrr(shown: InCurrency) -> Chart<'static> {
    let bars = monthly_bars(shown, |month| {
        let metrics = shown.metrics(Period::single(month));
        (vec![metrics.mrr], mrr::href(month, shown.currency))
    });
    of_metrics(shown, "MRR at each month's end", &[("MRR", "total")], bars)
}

pub(super) fn movements(shown: InCurrency) -> Chart<'static> {
    let bars = monthly_bars(shown, |month| {
        let month = Period::single(month);
        let moved = shown.metrics(month);
        let values = vec![
            moved.new,
            moved.expansion,
            moved.reactivation,
            -moved.contraction,
            -moved.churn,
        ];
        (values, movements::href(month, shown.currency, None))
    });
    of_metrics(shown, "Movements of MRR", &MOVEMENTS, bars)
}

fn of_metrics(
    shown: InCurrency,
    title: &str,
    series: &'static [(&str, &str)],
    bars: Vec<Bar>,
) -> Chart<'static> {
    Chart {
        title: title.into(),
        unit: "Month",
        series,
        bars,
        exponent: shown.exponent_of_mrr(),
        csv: shown
            .figures
            .charted
            .params(shown.currency)
            .href("metrics.csv"),
    }
}

/// `values_and_href` gives a month's values, and the address of the rows that make them.
fn monthly_bars(
    shown: InCurrency,
    values_and_href: impl Fn(Month) -> (Vec<i64>, String),
) -> Vec<Bar> {
    let bar = |month: Month| {
        let (values, href) = values_and_href(month);
        Bar {
            name: Period::single(month).to_string(),
            tick: month.first_day().strftime("%b ’%y").to_string(),
            values,
            href,
            is_faint: month < shown.figures.period.from,
        }
    };
    shown.figures.charted.months().map(bar).collect()
}

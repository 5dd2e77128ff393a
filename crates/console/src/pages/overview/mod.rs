//! Health first, and then a period's figures beside those of the period before.

mod charts;
mod figures;
mod health;
mod tiles;

use hookbook_books::Currency;
use hookbook_reports::{MonthlyMetrics, Zone};
use maud::{Markup, html};

use crate::period::Period;
use crate::routes::Reply;
use crate::trouble::{Result, Trouble};
use crate::view::{self, Page, Section, code_of, empty, forms, heading, tabs, uncounted};
use crate::visit::Visit;
use figures::{Figures, InCurrency};

pub(crate) async fn page(visit: &Visit) -> Result<Reply> {
    if let Some(name) = visit.params.typed("tz") {
        let zone = Zone::named(name).map_err(Trouble::bad_input)?;
        return Ok(Reply::Redirect(
            visit
                .params
                .clone()
                .without("tz")
                .href(&visit.root_in(&zone)),
        ));
    }
    let period = Period::of(visit)?;
    let settings = visit.settings().await?;
    let policy = settings.config.access.clone();
    let answer = visit
        .ask(move |file| {
            Ok((
                Figures::of(file, period)?,
                file.records_in_no_plan(&policy)?,
            ))
        })
        .await;

    // Health is shown whatever becomes of the report file.
    let in_no_plan = answer.as_ref().ok().map(|(_, records)| records.as_slice());
    let status = health::status(visit, in_no_plan).await?;
    let figures = match &answer {
        Ok((figures, _)) => business(visit, figures).await?,
        Err(trouble) => empty(trouble.message()),
    };
    let content = html! {
        (health::summary(&status, &visit.zone))
        (figures)
        h2 { "Endpoints" }
        (health::endpoints(&status, &visit.zone))
    };
    let is_waiting = status.notices_waiting > 0 || answer.as_ref().is_err_and(Trouble::is_passing);
    Ok(Page::of_section(Section::Overview, content)
        .waiting_if(is_waiting)
        .into())
}

pub(crate) async fn metrics_csv(visit: &Visit) -> Result<Reply> {
    let period = Period::of(visit)?;
    let mut months = visit.ask(move |file| file.metrics(period.into())).await?;
    if let Some(currency) = visit.params.currency() {
        months.retain(|row| row.currency.as_ref() == Some(&currency));
    }
    Ok(Reply::Csv("metrics.csv", MonthlyMetrics::to_csv(&months)?))
}

async fn business(visit: &Visit, figures: &Figures) -> Result<Markup> {
    let period = figures.period;
    let currencies = figures.currencies();
    let chosen = visit
        .params
        .currency()
        .or_else(|| currencies.first().cloned());
    let Some(currency) = chosen else {
        let why = html! {
            "No money has moved in these months. Point a provider at an endpoint below, or run "
            code { "hookbook dev --demo" } "."
        };
        return Ok(html! {
            (heading(&period.to_string(), html! {}))
            (picker(visit, period, None))
            (empty(why))
            (uncounted(visit))
        });
    };

    let tab = |one: &Currency| {
        (
            code_of(one),
            visit.href_with("currency", one),
            *one == currency,
        )
    };
    let currency_tabs =
        html! { @if currencies.len() > 1 { (tabs("Currency", currencies.iter().map(tab))) } };
    let shown = InCurrency {
        figures,
        currency: &currency,
    };
    Ok(html! {
        (heading(&format!("{period}, in {}", code_of(&currency)), currency_tabs))
        (picker(visit, period, Some(&currency)))
        p .note {
            "Each figure stands beside that of " (period.before()) ", and leads to the rows that make it."
            @if period.to == visit.present_month() { " The present month is not over yet." }
        }
        (uncounted(visit))
        (tiles::revenue(shown))
        (converted_total(visit, figures).await?)
        (charts::revenue(shown))
        (tiles::subscribers(shown))
        (tiles::caveats(shown))
        div .pair { (charts::mrr(shown)) (charts::movements(shown)) }
        (tiles::movements(shown))
    })
}

/// Draws the ways to pick another period or time zone.
fn picker(visit: &Visit, period: Period, currency: Option<&Currency>) -> Markup {
    let present = visit.present_month();
    let presets = [
        ("This month", Period::single(present)),
        ("Last month", Period::single(present.less(1))),
        ("3 months", Period::ending(present, 3)),
        ("12 months", Period::ending(present, 12)),
    ];
    let tab = |(label, preset): (&'static str, Period)| {
        let params = visit
            .params
            .clone()
            .with("from", preset.from)
            .with("to", preset.to);
        (label, params.href(""), preset == period)
    };
    html! {
        div .picker {
            (tabs("Period", presets.map(tab)))
            form .filters action="./" {
                label { "From" input type="month" name="from" value=(period.from) max=(present); }
                label { "To" input type="month" name="to" value=(period.to) max=(present); }
                (forms::suggesting("Time zone", "tz", Some(visit.zone.name()), Zone::names()))
                @if let Some(currency) = currency { input type="hidden" name="currency" value=(currency); }
                div .actions { button { "Show" } }
            }
        }
    }
}

/// Gives one total over all the currencies, if there are several and the settings have rates.
async fn converted_total(visit: &Visit, figures: &Figures) -> Result<Markup> {
    let settings = visit.settings().await?;
    let revenue = figures.revenue(figures.period);
    let rates = settings.config.reports.conversion.as_ref();
    let Some(rates) = rates.filter(|_| revenue.totals.len() > 1) else {
        return Ok(html! {});
    };
    let converted = revenue.converted(rates)?;
    let total = &converted.total;
    Ok(html! {
        p .note {
            "In all currencies, net revenue is "
            strong { (view::amount_in(total.net, total.exponent, &total.currency)) }
            " at the fixed rates in the settings."
            @for currency in &converted.left_out { " That leaves out " (code_of(currency)) ", which has no rate." }
        }
    })
}

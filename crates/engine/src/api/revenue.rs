//! The revenue report.

use std::ops::RangeInclusive;

use hookbook_books::Figures;
use hookbook_store::Table;
use jiff::civil::{Date, date};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::invalid;
use crate::answer::{ErrorBody, Problem};

/// A page ends with a whole day, at about this many rows.
const PAGE: usize = 5000;

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct RevenueQuery {
    /// The first UTC day. By default, the first there is.
    #[param(value_type = Option<String>, format = Date)]
    pub from: Option<Date>,
    /// The last UTC day, which is included.
    #[param(value_type = Option<String>, format = Date)]
    pub to: Option<Date>,
    /// By default, all endpoints together.
    pub endpoint: Option<String>,
    /// The `next` of the page before.
    #[param(value_type = Option<String>, format = Date)]
    pub after: Option<Date>,
}

impl RevenueQuery {
    pub fn days(&self) -> Result<RangeInclusive<Date>, Problem> {
        if self.from.zip(self.to).is_some_and(|(from, to)| from > to) {
            return Err(invalid("`from` is later than `to`."));
        }
        let first = date(0, 1, 1);
        Ok(self.from.unwrap_or(first).max(first)..=self.to.unwrap_or(Date::MAX).max(first))
    }
}

#[derive(Serialize, ToSchema)]
pub struct Revenue {
    /// Always `cash`: money counts on the day that it moved.
    pub basis: &'static str,
    /// For the whole range, one for each currency.
    pub totals: Vec<Period>,
    /// One for each currency on each day when money moved.
    pub days: Vec<Period>,
    /// Pass it as `after` for more days.
    #[schema(value_type = Option<String>, format = Date)]
    pub next: Option<Date>,
}

#[derive(Serialize, ToSchema)]
pub struct Period {
    /// In `days` only.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = Date)]
    pub day: Option<Date>,
    pub currency: String,
    #[serde(flatten)]
    pub figures: Figures,
    /// `gross - refunded - disputed`.
    pub net: i64,
}

/// Revenue by currency and day.
#[utoipa::path(get, path = "/api/revenue", params(RevenueQuery), responses(
    (status = 200, description = "The report", body = Revenue),
    (status = 400, description = "A date is not valid", body = ErrorBody),
))]
pub async fn revenue(table: &Table, query: &RevenueQuery) -> Result<Revenue, Problem> {
    let totals = table.totals(query.days()?, query.endpoint.as_ref()).await?;
    let period = |day, currency: &str, figures: Figures| Period {
        day,
        currency: currency.into(),
        figures,
        net: figures.net(),
    };
    let later = totals.days().filter(|total| Some(total.day) > query.after);
    let mut days: Vec<_> = later
        .map(|total| period(Some(total.day), &total.currency, total.figures))
        .collect();
    let next = days
        .get(PAGE - 1)
        .and_then(|row| row.day)
        .filter(|&day| days.last().is_some_and(|last| last.day > Some(day)));
    days.retain(|row| next.is_none() || row.day <= next);
    let totals = totals
        .by_currency()
        .into_iter()
        .map(|(currency, figures)| period(None, &currency, figures))
        .collect();
    Ok(Revenue {
        basis: "cash",
        totals,
        days,
        next,
    })
}

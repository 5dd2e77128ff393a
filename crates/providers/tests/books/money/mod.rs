//! Revenue comes out the same, whatever the order of the events.

mod currencies;
mod disputes;
mod payments;
mod refunds;

use hookbook_books::Books;
use serde_json::Value;

use crate::support::stripe;

const DAY: i64 = 86_400;

/// Returns the event in which the invoice `in_1` is paid with 1000 cents, on day 0.
fn invoice_paid() -> Value {
    let invoice = stripe::invoice("in_1", 1000, 5000);
    stripe::event("evt_paid", "invoice.paid", 0, invoice)
}

/// Pairs each day on which money moved with its net revenue. Day 0 is the first of January 1970.
fn net_by_day(books: &Books) -> Vec<(i8, i64)> {
    let totals = books.derived().totals;
    totals
        .days()
        .map(|total| (total.day.day() - 1, total.figures.net()))
        .collect()
}

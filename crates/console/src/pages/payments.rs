//! The ledger: payments, refunds and disputes.

use hookbook_books::{Currency, MoneyKind};
use hookbook_engine::query::Selection;
use hookbook_reports::{Grouping, LedgerEntry, LedgerFilter, Owned, RevenueRow, Snapshot, Zone};
use maud::{Markup, Render, html};

use crate::links;
use crate::params::Params;
use crate::routes::Reply;
use crate::text::or_dash;
use crate::trouble::{Result, Trouble};
use crate::view::Column::{self, Number, Text};
use crate::view::{
    Page, Section, amount_in, badge, day, download, forms, pager, table, table_or, uncounted,
};
use crate::visit::Visit;

const KINDS: [MoneyKind; 3] = [MoneyKind::Payment, MoneyKind::Refund, MoneyKind::Dispute];
const COLUMNS: [Column; 5] = [
    Text("Day"),
    Text("Kind"),
    Text("Invoice or id"),
    Text("Plan"),
    Number("Amount"),
];

/// Returns the values by which an address asks for the money of these days.
pub(super) fn params(days: &Selection, currency: &Currency) -> Params {
    let days = Params::default()
        .with_any("from", days.from)
        .with_any("to", days.to);
    days.with("currency", currency)
}

fn filter_of(params: &Params) -> Result<LedgerFilter> {
    let selection = Selection {
        from: params.day("from")?,
        to: params.day("to")?,
        endpoint: params.id("endpoint"),
    };
    selection
        .ensure_in_order()
        .map_err(|_| Trouble::bad_input("The first day is later than the last."))?;
    Ok(LedgerFilter {
        selection,
        kind: params.parsed("kind", "payment, refund or dispute")?,
        currency: params.currency(),
    })
}

pub(crate) async fn page(visit: &Visit) -> Result {
    let params = &visit.params;
    let window = params.window("page")?;
    let filter = filter_of(params)?;
    let (entries, totals) = visit
        .ask(move |file| Ok((file.ledger(&filter, window)?, totals_of(file, &filter)?)))
        .await?;

    let fields = html! {
        (forms::input("From", "from", params, "date"))
        (forms::input("To", "to", params, "date"))
        (forms::any_of("Kind", "kind", params, KINDS))
        (forms::input("Currency", "currency", params, "text"))
        (forms::any_of("Endpoint", "endpoint", params, visit.settings().await?.config.endpoints.keys()))
    };
    let columns = [&[Text("Customer")], COLUMNS.as_slice()].concat();
    let row = |Owned { owner, row }: &Owned<LedgerEntry>| {
        [links::to_person(owner)]
            .into_iter()
            .chain(cells(row, &visit.zone))
    };
    let when_empty = if params.is_empty() {
        "No money has moved yet."
    } else {
        "No payment, refund or dispute matches."
    };
    let content = html! {
        (forms::filters("payments", params, fields))
        @if !totals.is_empty() {
            h2 { "All the money of these days" }
            (table_of_totals(&totals))
            h2 { "Entries" }
        }
        (table_or(&columns, entries.rows.iter().map(row), when_empty))
        (pager(visit, "page", window, entries.has_more))
        (uncounted(visit))
    };
    Ok(Page::of_section(Section::Payments, content).beside_title(download(visit)))
}

/// Adds up the days that a filter names, if it names any.
fn totals_of(file: &Snapshot, filter: &LedgerFilter) -> hookbook_reports::Result<Vec<RevenueRow>> {
    let days = &filter.selection;
    if days.from.or(days.to).is_none() {
        return Ok(Vec::new());
    }
    let mut totals = file.revenue(days, Grouping::Endpoint)?.totals;
    totals.retain(|total| {
        filter
            .currency
            .as_ref()
            .is_none_or(|only| *only == total.currency)
    });
    Ok(totals)
}

fn table_of_totals(totals: &[RevenueRow]) -> Markup {
    let columns = [
        "Gross",
        "Tax in gross",
        "Refunded",
        "Tax refunded",
        "Disputed",
        "Net",
    ]
    .map(Number);
    let row = |total: &RevenueRow| {
        let figures = total.figures;
        [
            figures.gross,
            figures.tax,
            figures.refunded,
            total.tax_refunded,
            figures.disputed,
            total.net,
        ]
        .map(|sum| amount_in(sum, total.exponent, &total.currency).render())
    };
    table(&columns, totals.iter().map(row))
}

pub(crate) async fn csv(visit: &Visit) -> Result<Reply> {
    let filter = filter_of(&visit.params)?;
    let write = move |file: &Snapshot| {
        let mut bytes = Vec::new();
        file.write_ledger(&filter, &mut bytes)?;
        Ok(bytes)
    };
    Ok(Reply::Csv("ledger.csv", visit.ask(write).await?))
}

/// Lists the entries of one person or one payment.
pub(super) fn table_of(entries: &[LedgerEntry], zone: &Zone) -> Markup {
    table_or(
        &COLUMNS,
        entries.iter().map(|entry| cells(entry, zone)),
        "No money has moved.",
    )
}

fn cells(entry: &LedgerEntry, zone: &Zone) -> [Markup; COLUMNS.len()] {
    let amount = |minor_units| amount_in(minor_units, entry.exponent, &entry.currency);
    [
        day(zone, entry.at),
        badge(entry.kind),
        links::to_entry(entry),
        or_dash(entry.plan.as_ref()).render(),
        html! {
            (amount(entry.amount))
            @if entry.tax != 0 { div .note { "with " (amount(entry.tax)) " tax" } }
        },
    ]
}

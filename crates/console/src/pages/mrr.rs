//! Who makes up the MRR of a month's end.

use hookbook_books::{Currency, Month};
use hookbook_reports::{MonthlyMove, Owned, Window, to_csv};
use maud::{Render, html};

use crate::links;
use crate::period::Period;
use crate::routes::Reply;
use crate::trouble::Result;
use crate::view::Column::{Number, Text};
use crate::view::{Page, Section, amount_in, badge, code_of, download, pager, table_or, uncounted};
use crate::visit::Visit;

pub(super) fn href(month: Month, currency: &Currency) -> String {
    Period::single(month)
        .params(currency)
        .without("from")
        .href("mrr")
}

struct Listing {
    month: Month,
    currency: Currency,
    payers: hookbook_reports::Page<Owned<MonthlyMove>>,
}

async fn list(visit: &Visit, window: Window) -> Result<Listing> {
    let month = Period::of(visit)?.to;
    let currency = visit.params.required_currency()?;
    let asked = currency.clone();
    let payers = visit
        .ask(move |file| file.mrr_by_person(month, &asked, window))
        .await?;
    Ok(Listing {
        month,
        currency,
        payers,
    })
}

pub(crate) async fn page(visit: &Visit) -> Result {
    let window = visit.params.window("page")?;
    let Listing {
        month,
        currency,
        payers,
    } = list(visit, window).await?;
    let row = |Owned { owner, row }: &Owned<MonthlyMove>| {
        [
            links::to_person(owner),
            html! { (badge(row.moved.movement)) " in " (Period::single(row.month)) },
            amount_in(row.moved.after, row.exponent, &currency).render(),
        ]
    };
    let columns = [Text("Customer"), Text("Last movement"), Number("MRR")];
    let content = html! {
        (table_or(&columns, payers.rows.iter().map(row), "Nobody had MRR then."))
        (pager(visit, "page", window, payers.has_more))
        (uncounted(visit))
    };
    let title = format!(
        "MRR in {} at the end of {}",
        code_of(&currency),
        Period::single(month)
    );
    Ok(Page::new(Section::Overview, title, content).beside_title(download(visit)))
}

pub(crate) async fn csv(visit: &Visit) -> Result<Reply> {
    let Listing {
        month,
        currency,
        payers,
    } = list(visit, Window::ALL).await?;
    let header = [
        "month",
        "person",
        "name",
        "email",
        "currency",
        "mrr",
        "mrr_decimal",
    ];
    let cells = |Owned { owner, row }: &Owned<MonthlyMove>| {
        let [person, name, email] = owner.cells();
        let mrr = row.moved.after;
        [
            month.to_string(),
            person,
            name,
            email,
            currency.to_string(),
            mrr.to_string(),
            row.exponent.format(mrr),
        ]
    };
    Ok(Reply::Csv(
        "mrr.csv",
        to_csv(header, payers.rows.iter().map(cells))?,
    ))
}

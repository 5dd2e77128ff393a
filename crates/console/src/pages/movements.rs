//! Whose MRR moved in a period, and how.

use hookbook_books::{Currency, MrrMovement};
use hookbook_reports::{MonthlyMove, Owned, Window, to_csv};
use maud::{Render, html};

use crate::links;
use crate::period::Period;
use crate::routes::Reply;
use crate::trouble::Result;
use crate::view::Column::{Number, Text};
use crate::view::{
    Page, Section, amount, badge, code_of, download, pager, table_or, tabs, uncounted,
};
use crate::visit::Visit;

const CHOICES: [(&str, Option<MrrMovement>); 6] = [
    ("All", None),
    ("New", Some(MrrMovement::New)),
    ("Expansion", Some(MrrMovement::Expansion)),
    ("Reactivation", Some(MrrMovement::Reactivation)),
    ("Contraction", Some(MrrMovement::Contraction)),
    ("Churn", Some(MrrMovement::Churn)),
];

pub(super) fn href(period: Period, currency: &Currency, only: Option<MrrMovement>) -> String {
    period
        .params(currency)
        .with_any("movement", only)
        .href("movements")
}

struct Listing {
    period: Period,
    currency: Currency,
    only: Option<MrrMovement>,
    moves: hookbook_reports::Page<Owned<MonthlyMove>>,
}

async fn list(visit: &Visit, window: Window) -> Result<Listing> {
    let period = Period::of(visit)?;
    let currency = visit.params.required_currency()?;
    let only = visit
        .params
        .parsed("movement", "a movement such as churn")?;
    let asked = currency.clone();
    let moves = visit
        .ask(move |file| file.mrr_moves(period.range(), &asked, only, window))
        .await?;
    Ok(Listing {
        period,
        currency,
        only,
        moves,
    })
}

pub(crate) async fn page(visit: &Visit) -> Result {
    let window = visit.params.window("page")?;
    let Listing {
        period,
        currency,
        only,
        moves,
    } = list(visit, window).await?;
    let tab = |(label, choice)| (label, href(period, &currency, choice), choice == only);
    let row = |Owned { owner, row }: &Owned<MonthlyMove>| {
        let amount = |minor_units| amount(minor_units, row.exponent).render();
        [
            html! { span .time { (Period::single(row.month)) } },
            links::to_person(owner),
            badge(row.moved.movement),
            amount(row.moved.before),
            amount(row.moved.after),
            amount(row.moved.change()),
        ]
    };
    let columns = [
        Text("Month"),
        Text("Customer"),
        Text("Movement"),
        Number("Before"),
        Number("After"),
        Number("Change"),
    ];
    let content = html! {
        (tabs("Movement", CHOICES.map(tab)))
        (table_or(&columns, moves.rows.iter().map(row), "Nobody's MRR moved that way in these months."))
        (pager(visit, "page", window, moves.has_more))
        (uncounted(visit))
    };
    let title = format!("Movements of MRR in {}, {period}", code_of(&currency));
    Ok(Page::new(Section::Overview, title, content).beside_title(download(visit)))
}

pub(crate) async fn csv(visit: &Visit) -> Result<Reply> {
    let Listing {
        currency, moves, ..
    } = list(visit, Window::ALL).await?;
    let header = [
        "month",
        "person",
        "name",
        "email",
        "movement",
        "currency",
        "mrr_before",
        "mrr",
        "change",
        "change_decimal",
    ];
    let cells = |Owned { owner, row }: &Owned<MonthlyMove>| {
        let [person, name, email] = owner.cells();
        [
            row.month.to_string(),
            person,
            name,
            email,
            row.moved.movement.to_string(),
            currency.to_string(),
            row.moved.before.to_string(),
            row.moved.after.to_string(),
            row.moved.change().to_string(),
            row.exponent.format(row.moved.change()),
        ]
    };
    Ok(Reply::Csv(
        "movements.csv",
        to_csv(header, moves.rows.iter().map(cells))?,
    ))
}

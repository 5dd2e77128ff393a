//! Everyone who has paid, subscribed or been granted a plan.

use hookbook_reports::Person;
use maud::{Markup, html};

use crate::links;
use crate::text::{DASH, plan_of};
use crate::trouble::Result;
use crate::view::Column::{Number, Text};
use crate::view::{Page, Section, amount_in, badge, pager, table_or, uncounted};
use crate::visit::Visit;

pub(crate) async fn page(visit: &Visit) -> Result {
    let window = visit.params.window("page")?;
    let persons = visit.ask(move |file| file.persons(window)).await?;
    let content = html! {
        p .note { "The latest to pay or to change come first. The search box above takes a name, an e-mail address, an invoice number or any id, or a part of one." }
        (table_of(&persons.rows))
        (pager(visit, "page", window, persons.has_more))
        (uncounted(visit))
    };
    Ok(Page::of_section(Section::Customers, content))
}

pub(super) fn table_of(persons: &[Person]) -> Markup {
    let columns = [
        Text("Customer"),
        Text("Known as"),
        Text("Latest subscription"),
        Number("Paid, net"),
    ];
    table_or(
        &columns,
        persons.iter().map(cells),
        "Nobody has paid, subscribed or been granted a plan yet.",
    )
}

fn cells(person: &Person) -> [Markup; 4] {
    [
        links::to_person(&person.identity),
        html! { span .id { (person.identity.key.id()) } },
        html! {
            @match person.subscriptions.last() {
                Some(latest) => { (badge(latest.status)) @if !latest.items.is_empty() { " " (plan_of(latest)) } }
                None => (DASH),
            }
        },
        net_paid(person),
    ]
}

pub(super) fn net_paid(person: &Person) -> Markup {
    html! {
        @for ((currency, exponent), sum) in person.net_paid() { div { (amount_in(sum, exponent, currency)) } }
        @if person.entries.is_empty() { (DASH) }
    }
}

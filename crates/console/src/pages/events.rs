//! The events that have arrived.

use hookbook_engine::events;
use hookbook_reports::{EventFilter, ListedEvent, PersonKey, Someone};
use hookbook_store::ReceiptState;
use jiff::Timestamp;
use maud::{Markup, html};

use crate::links;
use crate::trouble::{Result, Trouble};
use crate::view::Column::Text;
use crate::view::{Page, Section, badge, event_type, forms, pager, table_or, when};
use crate::visit::Visit;

const STATES: [ReceiptState; 4] = [
    ReceiptState::Received,
    ReceiptState::Processed,
    ReceiptState::Failed,
    ReceiptState::Void,
];

/// Names the person whose page has led here.
fn person_of(visit: &Visit) -> Option<PersonKey> {
    visit.params.id::<String>("person").map(PersonKey::from)
}

fn filter_of(visit: &Visit) -> Result<EventFilter> {
    let params = &visit.params;
    let time = |name| -> Result<Option<Timestamp>> {
        let shown = params.parsed(name, "a time such as 2026-01-31T14:00")?;
        Ok(shown.map(|shown| visit.zone.moment(shown)))
    };
    let since = time("since")?;
    let until = time("until")?;
    if since.zip(until).is_some_and(|(since, until)| since > until) {
        return Err(Trouble::bad_input(
            "The first time is later than the second.",
        ));
    }
    let typed = params
        .typed("customer")
        .map(|query| Someone::FoundBy(query.into()));
    Ok(EventFilter {
        since,
        until,
        state: params.parsed("state", "received, processed, failed or void")?,
        endpoint: params.id("endpoint"),
        kind: params.typed("type").map(String::from),
        about: person_of(visit).map(Someone::Exactly).or(typed),
    })
}

pub(crate) async fn page(visit: &Visit) -> Result {
    let params = &visit.params;
    let window = params.window("page")?;
    let filter = filter_of(visit)?;
    let (listed, types) = visit
        .ask(move |file| Ok((file.events(&filter, window)?, file.recent_event_types()?)))
        .await?;
    let unsettled = listed
        .rows
        .iter()
        .filter(|event| event.state != ReceiptState::Processed);
    let reasons = events::reasons(
        visit.engine(),
        unsettled.map(|event| event.key.clone()).collect(),
    )
    .await?;

    let person = person_of(visit);
    let fields = html! {
        (forms::input("Arrived after", "since", params, "datetime-local"))
        (forms::input("Arrived before", "until", params, "datetime-local"))
        (forms::any_of("State", "state", params, STATES))
        (forms::any_of("Endpoint", "endpoint", params, visit.settings().await?.config.endpoints.keys()))
        (forms::suggesting("Type, such as invoice.*", "type", params.typed("type"), types))
        @match &person {
            Some(person) => input type="hidden" name="person" value=(person.as_str());,
            None => (forms::input("Customer", "customer", params, "text")),
        }
    };
    let when_empty = if params.is_empty() {
        html! { "No events have arrived yet. Send one with " code { "hookbook send ENDPOINT FILE" } "." }
    } else {
        html! {
            "No event matches."
            @if params.typed("type").is_some() { " A type must be spelt as the provider does, whole or with a * at its end." }
        }
    };
    let columns = ["Arrived", "Event", "Endpoint", "Created", "State"].map(Text);
    let rows = listed
        .rows
        .iter()
        .map(|event| row(visit, event, reasons.get(&event.key)));
    let content = html! {
        (forms::filters("events", params, fields))
        @if let Some(person) = &person {
            p .note { "These are the events in the books that are about " a href=(links::person(person)) { (person.id()) } "." }
        } @else if params.typed("customer").is_some() {
            p .note {
                "A customer is found by a whole name, e-mail address, reference or id. "
                "Only an event that is in the books is known to be theirs."
            }
        }
        (table_or(&columns, rows, when_empty))
        (pager(visit, "page", window, listed.has_more))
    };
    Ok(Page::of_section(Section::Events, content))
}

fn row(visit: &Visit, event: &ListedEvent, reason: Option<&String>) -> [Markup; 5] {
    [
        when(&visit.zone, event.received),
        html! { (event_type(event.kind.as_deref())) div { (links::to_event(&event.key)) } },
        html! { (event.key.endpoint) },
        when(&visit.zone, event.created),
        html! { (badge(event.state)) @if let Some(reason) = reason { div .note { (reason) } } },
    ]
}

//! A subscription, and the events behind it.

use hookbook_books::SubscriptionId;
use hookbook_engine::events::{self, Explained, Explanation};
use hookbook_engine::query::{self, QueryError, Subscription};
use hookbook_reports::Zone;
use maud::{Markup, html};

use crate::links;
use crate::text::{counted, subscription_fields};
use crate::trouble::{Result, Trouble};
use crate::view::Column::Text;
use crate::view::{Detail, Page, Section, badge, details, event_type, table_or, when};
use crate::visit::Visit;

const MAX_EVENTS: usize = 100;

pub(crate) async fn page(visit: &Visit) -> Result {
    let Explanation {
        subscription,
        events,
        omitted,
    } = events::explain(visit.engine(), find(visit).await?, MAX_EVENTS).await?;
    let view = &subscription.view;
    let key = subscription.key();
    // The rest of the page does without the report file.
    let owner = visit
        .ask(move |file| file.owner_of(&key))
        .await
        .ok()
        .flatten();

    let owner = Detail::if_any("belongs to", owner.as_ref().map(links::to_person));
    let fields = subscription_fields(&subscription, &visit.zone)
        .into_iter()
        .filter_map(Detail::of);
    let columns = ["Created", "Arrived", "Event", "Says", "Verdict"].map(Text);
    let rows = events
        .iter()
        .rev()
        .map(|explained| row(explained, &visit.zone));
    let content = html! {
        (details(owner.into_iter().chain(fields)))
        h2 { "Created against arrived" }
        p .note { "Lines cross where one event overtook another. The order of arrival never changes the result." }
        (crossings(&events))
        h2 { "Events, from the latest to be created" }
        (table_or(&columns, rows, "Its events have not reached the index yet."))
        @if omitted > 0 {
            p .note {
                "This leaves out " (counted(omitted, "older event")) ", but never the one that decides. "
                code { "hookbook explain --limit" } " shows more."
            }
        }
    };
    Ok(Page::new(Section::Subscriptions, &view.id, content).beside_title(badge(view.status)))
}

async fn find(visit: &Visit) -> Result<Subscription> {
    let id: SubscriptionId = visit.params.required("id")?;
    match query::subscription(visit.engine(), &id, visit.params.id("endpoint").as_ref()).await {
        Err(QueryError::NoSuchSubscription) => {
            let why = format!(
                "No event in the books gives a status for {id}. Its events may be waiting, failed or void."
            );
            Err(Trouble::not_found("No such subscription", why))
        }
        Err(fault @ QueryError::Ambiguous { .. }) => Err(Trouble::bad_input(fault)),
        found => Ok(found?),
    }
}

fn row(explained: &Explained, zone: &Zone) -> [Markup; 5] {
    let Explained {
        event,
        arrival,
        verdict,
    } = explained;
    [
        when(zone, event.created),
        html! { (when(zone, event.received_at)) div .note { "number " (arrival) " to arrive" } },
        html! { (links::to_event(&event.key())) div .note { (event_type(event.r#type.as_deref())) } },
        html! { @if let Some(status) = verdict.says { (badge(status)) } },
        html! { @if verdict.won { (badge("decides")) } div .sentence .note[!verdict.won] { (verdict.why) } },
    ]
}

/// Draws a line for each event, from its place by creation to its place by arrival.
fn crossings(events: &[Explained]) -> Markup {
    let x = |place: usize| format!("{:.2}%", 100.0 * (place as f64 + 0.5) / events.len() as f64);
    let place_by_arrival = |event: &Explained| {
        events
            .iter()
            .filter(|other| other.arrival < event.arrival)
            .count()
    };
    html! {
        div .panel .chart .crossings {
            svg height="90" role="img" aria-label="The order of creation against the order of arrival" {
                text x="-4" y="10" text-anchor="end" { "created" }
                text x="-4" y="88" text-anchor="end" { "arrived" }
                @for (place, explained) in events.iter().enumerate() {
                    @let from = x(place);
                    @let to = x(place_by_arrival(explained));
                    g .won[explained.verdict.won] {
                        title { (explained.event.id) }
                        line x1=(from) y1="6" x2=(to) y2="84" {}
                        circle cx=(from) cy="6" r="3" {}
                        circle cx=(to) cy="84" r="3" {}
                    }
                }
            }
        }
    }
}

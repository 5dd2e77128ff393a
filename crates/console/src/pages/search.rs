//! Finds whatever support has been handed.

use hookbook_books::Reference;
use hookbook_engine::{notices, notify};
use hookbook_reports::{Found, NamedObject, Owned, PersonKey};
use maud::{Markup, html};

use super::customers;
use crate::links;
use crate::routes::Reply;
use crate::trouble::Result;
use crate::view::Column::Text;
use crate::view::{Page, badge, empty, table, uncounted};
use crate::visit::Visit;

pub(crate) async fn page(visit: &Visit) -> Result<Reply> {
    let Some(query) = visit.params.typed("id") else {
        return Ok(Reply::Redirect("customers".into()));
    };
    let title = format!("Search for {query}");
    let lowercase = query.to_lowercase();
    if notify::is_id(&lowercase) {
        let found = notices::show(visit.engine(), &lowercase.into(), None).await?;
        let found = Vec::from_iter(found.into_iter().map(|details| details.summary));
        if let [only] = found.as_slice() {
            return Ok(Reply::Redirect(links::notice(&only.destination, &only.id)));
        }
        let content =
            super::notices::table_of(&found, &visit.zone, "No notice with this id is on record.");
        return Ok(Page::new(None, title, content).into());
    }

    let asked = query.to_owned();
    let found = visit.ask(move |file| file.search(&asked)).await?;
    if let Some(href) = page_of_sole_match(&found) {
        return Ok(Reply::Redirect(href));
    }
    let content = html! {
        @if found.is_empty() { (nothing_found(query)) } @else { (matches(&found)) }
        (uncounted(visit))
    };
    Ok(Page::new(None, title, content).into())
}

/// An object's id finds its person too, and the object's page leads on to theirs.
fn page_of_sole_match(found: &Found) -> Option<String> {
    match (&found.objects[..], &found.persons[..], &found.events[..]) {
        _ if !found.is_exact => None,
        ([object], _, []) => links::object(&object.row.key),
        ([], [person], []) => Some(links::person(&person.identity.key)),
        ([], [], [event]) => Some(links::event(event)),
        _ => None,
    }
}

fn nothing_found(query: &str) -> Markup {
    let user = links::person(&PersonKey::user(&query.into()));
    empty(html! {
        "No name, e-mail address, reference, invoice number or id has this in it."
        @if query.len() <= Reference::MAX_BYTES {
            br; "If it is your app's id for a user who has never paid, " a href=(user) { "see their access" } "."
        }
    })
}

fn matches(found: &Found) -> Markup {
    let object_row = |Owned { owner, row }: &Owned<NamedObject>| {
        let is_found_by_id = row.name.eq_ignore_ascii_case(row.key.object.id.as_str());
        [
            html! { (links::to_object(&row.key)) @if !is_found_by_id { div .note { (row.name.to_uppercase()) } } },
            badge(row.key.object.kind),
            links::to_person(owner),
        ]
    };
    let events = found
        .events
        .iter()
        .map(|key| [links::to_event(key), html! { (key.endpoint) }]);
    html! {
        @if found.has_more { p .note { "More match than are shown. Type more of it to narrow them down." } }
        @if !found.persons.is_empty() {
            h2 { "Customers" }
            (customers::table_of(&found.persons))
        }
        @if !found.objects.is_empty() {
            h2 { "Subscriptions and payments" }
            (table(&["Id", "Kind", "Customer"].map(Text), found.objects.iter().map(object_row)))
        }
        @if !found.events.is_empty() {
            h2 { "Events" }
            (table(&["Event", "Endpoint"].map(Text), events))
        }
    }
}

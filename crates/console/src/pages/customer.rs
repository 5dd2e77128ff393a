//! One person: what they may do and why, what they have paid, and all that has happened to them.

use hookbook_books::{Access, Reference, Source, SourceKind};
use hookbook_engine::notices::{self, NoticeSummary};
use hookbook_engine::query::{self, QueryError};
use hookbook_reports::{Person, PersonKey, Story};
use hookbook_store::RecordKey;
use maud::{Markup, Render, html};

use super::{customers, payments, subscriptions};
use crate::links;
use crate::params::Params;
use crate::text::{access_fields, plan_given_by};
use crate::trouble::{Result, Trouble};
use crate::view::Column::Text;
use crate::view::story::Teller;
use crate::view::{
    Detail, Page, Section, badge, button, details, empty, heading, pager, table_or, uncounted, when,
};
use crate::visit::Visit;

/// Each event's notices take a query of their own, so only so many events are looked at.
const EVENTS_WITH_NOTICES: usize = 20;

pub(crate) async fn page(visit: &Visit) -> Result {
    let key = PersonKey::from(visit.params.required::<String>("key")?);
    let window = visit.params.window("page")?;
    let asked = key.clone();
    let (mut person, story) = visit
        .ask(move |file| Ok((file.person(&asked)?, file.story_of_person(&asked, window)?)))
        .await?;
    if key.reference().is_none() && person.customers.is_empty() && story.events.is_empty() {
        let why = "The books have nobody by this name. They may have been linked to a user since, so search for them above.";
        return Err(Trouble::not_found("No such customer", why));
    }
    person.subscriptions.reverse();
    person.entries.reverse();

    let title = person.identity.label().to_owned();
    let who = identity(&person);
    let subscriptions_window = visit.params.window("subscriptions")?;
    let money_window = visit.params.window("money")?;
    let subscriptions = subscriptions_window.of(person.subscriptions);
    let money = money_window.of(person.entries);
    let told = notices_of(visit, &story).await?;
    let settings = visit.settings().await?;
    let teller = Teller::new(&settings.config, &visit.zone);
    let content = html! {
        (who)
        (uncounted(visit))
        @match key.reference() {
            Some(reference) => (access(visit, reference).await?),
            None => {
                h2 { "Access" }
                (empty(html! {
                    "No event gives your app's id for them, so the app cannot ask for their access. "
                    code { "hookbook link" } " tells Hookbook who they are."
                }))
            }
        }
        h2 { "Subscriptions" }
        (subscriptions::table_of(&subscriptions.rows, &visit.zone))
        (pager(visit, "subscriptions", subscriptions_window, subscriptions.has_more))
        h2 { "Payments, refunds and disputes" }
        (payments::table_of(&money.rows, &visit.zone))
        (pager(visit, "money", money_window, money.has_more))
        (heading("Timeline", link_to_events(&key)))
        (teller.timeline(&story))
        (pager(visit, "page", window, story.has_more))
        h2 { "What the app was told" }
        (super::notices::table_of(&told, &visit.zone, "No notice is on record for these events."))
        (super::notices::note_on_history(&settings.config))
        @if story.events.len() > EVENTS_WITH_NOTICES {
            p .note { "These are the notices of the timeline's latest " (EVENTS_WITH_NOTICES) " events. Each event's page has its own." }
        }
    };
    Ok(Page::new(Section::Customers, title, content).waiting_if(super::notices::any_waits(&told)))
}

fn identity(person: &Person) -> Markup {
    let mut facts = Vec::from_iter(Detail::if_any("e-mail", person.identity.email.as_deref()));
    for customer in &person.customers {
        let other_address = person.other_address_of(customer);
        let text = html! {
            span .id { (customer.id) }
            @if let Some(address) = other_address { div .note { (address) } }
        };
        facts.push(Detail::new(
            &format!("customer at {}", customer.endpoint),
            text,
        ));
    }
    facts.push(Detail::new("paid, net", customers::net_paid(person)));
    details(facts)
}

fn link_to_events(key: &PersonKey) -> Markup {
    html! { a href=(Params::default().with("person", key.as_str()).href("events")) { "All of their events" } }
}

async fn notices_of(visit: &Visit, story: &Story) -> Result<Vec<NoticeSummary>> {
    let events = Vec::from_iter(story.events.iter().take(EVENTS_WITH_NOTICES).cloned());
    Ok(notices::caused_by(visit.engine(), &events).await?)
}

async fn access(visit: &Visit, reference: Reference) -> Result<Markup> {
    let access = match query::access(visit.engine(), reference, None).await {
        Err(fault @ QueryError::BadReference) => return Err(Trouble::bad_input(fault)),
        access => access?,
    };
    let fields = access_fields(visit.engine(), &access, &visit.zone).await?;
    let settings = visit.settings().await?;
    let can_grant = settings
        .config
        .access
        .plans
        .iter()
        .any(|plan| !plan.is_default);
    let grant = Params::default()
        .with("reference", &access.reference)
        .href("grant");

    let window = visit.params.window("sources")?;
    let sources = window.of(Vec::from_iter(&access.sources));
    let rows = sources
        .rows
        .iter()
        .map(|source| source_row(visit, &access, source));
    let columns = ["Source", "Plan", "State", "Until", "Why"].map(Text);
    Ok(html! {
        (heading("Access", html! { @if can_grant { (button("Grant a plan", grant)) } }))
        (details(fields.into_iter().filter_map(Detail::of)))
        (table_or(&columns, rows, "No subscription, grant or purchase gives them a plan."))
        (pager(visit, "sources", window, sources.has_more))
    })
}

fn source_row(visit: &Visit, access: &Access, source: &Source) -> [Markup; 5] {
    let revocable = source
        .plan
        .as_ref()
        .filter(|_| source.kind == SourceKind::Grant && source.in_force);
    let revoke = |plan| {
        Params::default()
            .with("reference", &access.reference)
            .with("plan", plan)
            .href("revoke")
    };
    [
        html! { (source.kind) div { (links::to_object(&RecordKey::new(&source.endpoint, source.record()))) } },
        plan_given_by(source).render(),
        badge(if source.in_force {
            "in force"
        } else {
            "not in force"
        }),
        when(&visit.zone, source.until),
        html! {
            div .sentence { (source.why) }
            @if let Some(plan) = revocable { (button("Revoke", revoke(plan))) }
        },
    ]
}

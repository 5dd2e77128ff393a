//! One event: what it changed, its attempts, its notices and its body.

use hookbook_engine::{events, notices};
use hookbook_reports::Transition;
use hookbook_store::{Receipt, ReceiptState};
use jiff::Timestamp;
use maud::{Markup, html};

use crate::links;
use crate::params::Params;
use crate::routes::Reply;
use crate::text::counted;
use crate::trouble::{Result, Trouble};
use crate::view::story::Teller;
use crate::view::{Detail, Page, Section, badge, button, details, empty, heading, when};
use crate::visit::Visit;

/// The rest of a longer body is left to the raw view.
const MAX_SHOWN_CHARS: usize = 100_000;

/// Reads the event that a page's address or a form names.
pub(crate) async fn receipt_of(visit: &Visit) -> Result<Receipt> {
    let key = visit.params.receipt_key()?;
    let why = format!(
        "No event with the id {} has arrived at {}.",
        key.id, key.endpoint
    );
    let receipt = events::find(visit.engine(), &key).await?;
    receipt.ok_or_else(|| Trouble::not_found("No such event", why))
}

pub(crate) async fn page(visit: &Visit) -> Result {
    let receipt = receipt_of(visit).await?;
    let body = body_of(visit, &receipt).await;
    let caused = notices::caused_by(visit.engine(), std::slice::from_ref(&receipt.key)).await?;
    let key = receipt.key.clone();
    let effects = visit.ask(move |file| file.effects_of(&key)).await;

    let content = html! {
        (facts(visit, &receipt))
        h2 { "What it changed" }
        @match &effects {
            Ok(transitions) => (changes(visit, &receipt, transitions).await?),
            Err(trouble) => (empty(trouble.message())),
        }
        h2 { "Attempts" }
        (attempts(visit, &receipt))
        h2 { "Notices that it caused" }
        (super::notices::table_of(&caused, &visit.zone, "No notice of it is on record."))
        (super::notices::note_on_history(&visit.settings().await?.config))
        @match body {
            Ok(body) => (formatted_body(&receipt, &body)),
            Err(trouble) => { h2 { "Body" } (empty(trouble.message())) }
        }
    };
    let is_waiting = receipt.state == ReceiptState::Received
        || super::notices::any_waits(&caused)
        || effects.is_err_and(|trouble| trouble.is_passing());
    let page = Page::new(Section::Events, &receipt.key.id, content);
    Ok(page
        .beside_title(actions(visit, &receipt).await?)
        .waiting_if(is_waiting))
}

pub(crate) async fn raw(visit: &Visit) -> Result<Reply> {
    Ok(Reply::Text(
        body_of(visit, &receipt_of(visit).await?).await?,
    ))
}

async fn body_of(visit: &Visit, receipt: &Receipt) -> Result<Vec<u8>> {
    let why = "The body has been removed, by retention or erasure. Its ids and amounts are still in the books.";
    events::body(visit.engine(), receipt)
        .await?
        .ok_or_else(|| Trouble::not_found("No body", why))
}

async fn actions(visit: &Visit, receipt: &Receipt) -> Result<Markup> {
    let href = |action| Params::from(&receipt.key).href(action);
    let settings = visit.settings().await?;
    let can_forward = !events::destinations_for(receipt, &settings.config).is_empty();
    Ok(html! {
        (badge(receipt.state))
        div .actions {
            @if events::can_retry(receipt) { (button("Retry", href("retry-event"))) }
            @if can_forward { (button("Forward", href("forward-event"))) }
            @if receipt.state != ReceiptState::Void { (button("Void", href("void-event"))) }
        }
    })
}

fn facts(visit: &Visit, receipt: &Receipt) -> Markup {
    let facts = [
        Detail::if_any("type", receipt.kind.as_deref()),
        Some(Detail::new("endpoint", receipt.key.endpoint.as_str())),
        Some(Detail::new(
            "created",
            when(&visit.zone, receipt.created.map(Timestamp::as_second)),
        )),
        Some(Detail::new("origin", receipt.origin.to_string())),
        Detail::if_any("variant of a reused id", receipt.key.variant.as_deref()),
        Detail::if_any("signed with the secret", receipt.secret.as_deref()),
    ];
    details(facts.into_iter().flatten())
}

async fn changes(visit: &Visit, receipt: &Receipt, transitions: &[Transition]) -> Result<Markup> {
    if transitions.is_empty() {
        return Ok(empty(match receipt.state {
            ReceiptState::Processed => "It says nothing that the books keep.",
            ReceiptState::Received => "It has not been applied yet.",
            ReceiptState::Failed => "It has failed, so it is not in the books.",
            ReceiptState::Void => "It is void, so it is not in the books.",
        }));
    }
    let settings = visit.settings().await?;
    let teller = Teller::new(&settings.config, &visit.zone);
    let line = |step: &Transition| {
        let sentences = teller.sentences(step);
        let mut others = step
            .events
            .iter()
            .filter(|&event| *event != receipt.key)
            .peekable();
        html! {
            div { (step.key.object.kind) div { (links::to_object_or_its_person(&step.key)) } }
            div {
                @if sentences.is_empty() { "Nothing that a customer would notice." } @else { (sentences.join(" ")) }
                @if others.peek().is_some() {
                    div .note { "With the same second's" @for event in others { " " (links::to_event(event)) } }
                }
            }
        }
    };
    Ok(html! { ul .panel .timeline { @for step in transitions { li { (line(step)) } } } })
}

/// Tells what is kept of its attempts: how many there were, and how the last one ended.
fn attempts(visit: &Visit, receipt: &Receipt) -> Markup {
    let attempts = |count: u32| counted(count as usize, "attempt");
    html! {
        ol .panel .timeline {
            li {
                span { "Now" }
                div {
                    (badge(receipt.state)) " after " (attempts(receipt.total_attempts())) " in all"
                    @if let Some(reason) = &receipt.reason { div { (reason) } }
                }
            }
            @if let Some(retry) = receipt.retry {
                li { (when(&visit.zone, retry.at.as_second())) div { "It was retried by hand, after " (attempts(retry.earlier_attempts)) "." } }
            }
            @for void in receipt.earlier_voids.iter().rev() {
                li { span { "Earlier" } div { "It was " (void) } }
            }
            li { (when(&visit.zone, receipt.received.as_second())) div { "It arrived." } }
        }
    }
}

fn formatted_body(receipt: &Receipt, body: &[u8]) -> Markup {
    let text = indented(&String::from_utf8_lossy(body));
    let start = String::from_iter(text.chars().take(MAX_SHOWN_CHARS));
    let raw = html! { a href=(Params::from(&receipt.key).href("raw")) { "The exact " (counted(body.len(), "byte")) } };
    html! {
        (heading("Body", raw))
        @if start.len() < text.len() { p .note { "Only its start is shown here." } }
        pre .panel tabindex="0" { (start) }
        @if !receipt.headers.is_empty() {
            h2 { "Headers" }
            (details(receipt.headers.iter().map(|(name, value)| Detail::new(name, value))))
        }
    }
}

/// Indents JSON, and changes nothing else of it. serde_json's limit on depth bounds the indents.
fn indented(text: &str) -> String {
    let json = serde_json::from_str::<serde_json::Value>(text).ok();
    json.and_then(|_| jsonxf::pretty_print(text).ok())
        .unwrap_or_else(|| text.into())
}

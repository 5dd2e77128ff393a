//! Retries, voids or forwards one event.

use hookbook_books::DestinationName;
use hookbook_engine::LeftUndone;
use hookbook_engine::events::{self, Doubtful, Forwarding};
use hookbook_engine::query::{self, EventSummary};
use hookbook_engine::rebuild::{self, Differences, MAX_REASON_BYTES, Voiding};
use hookbook_store::{Receipt, ReceiptKey, ReceiptState};
use maud::{Markup, html};

use super::{Confirmation, Outcome, start};
use crate::links;
use crate::pages::event::receipt_of;
use crate::text::counted;
use crate::trouble::{Result, Trouble};
use crate::view::{Section, Tone, banner};
use crate::visit::Visit;

/// The field by which a form says what its reader has been warned of.
const WARNED_OF: &str = "warned-of";

fn confirmation(verb: &'static str, receipt: &Receipt, content: Markup) -> Confirmation {
    Confirmation {
        section: Section::Events,
        question: format!("{verb} {}?", receipt.key.id),
        content,
        verb,
        is_grave: receipt.state == ReceiptState::Void,
        back: links::event(&receipt.key),
    }
}

fn warning_if_doubtful(receipt: &Receipt, consequence: &str) -> Markup {
    let doubt = match (receipt.state, &receipt.reason) {
        (ReceiptState::Void, Some(record)) => format!("This event was {record}"),
        (state, _) => format!("This event is {state}, and may be forged."),
    };
    html! {
        @if events::is_doubtful(receipt) {
            (banner(Tone::Warn, html! { p { (doubt) } p { strong { (consequence) } } }))
            input type="hidden" name=(WARNED_OF) value=(receipt.state);
        }
    }
}

/// Reads the event that a form names. It fails if that has come into doubt since the form was drawn.
async fn receipt_as_confirmed(visit: &Visit) -> Result<Receipt> {
    let receipt = receipt_of(visit).await?;
    let state = receipt.state.to_string();
    if events::is_doubtful(&receipt) && visit.params.text(WARNED_OF) != Some(&state) {
        return Err(Trouble::bad_input(format!(
            "This event is {state} by now, so nothing was done. Open it again to see why."
        )));
    }
    Ok(receipt)
}

pub(crate) async fn confirm_retry(visit: &Visit) -> Result {
    let receipt = receipt_of(visit).await?;
    let consequence = match receipt.state {
        ReceiptState::Void => {
            "If you retry it, it will count again. The record of the void stays on it."
        }
        _ => "It has the id of an earlier event, with another body.",
    };
    let content = html! {
        (warning_if_doubtful(&receipt, consequence))
        p { "It is applied to the books now, and the app is told of whatever that changes." }
    };
    Ok(confirmation("Retry", &receipt, content).page(visit))
}

pub(crate) async fn retry(visit: &Visit) -> Result<String> {
    let receipt = receipt_as_confirmed(visit).await?;
    start(visit, links::event(&receipt.key), async move |site, _| {
        if !events::can_retry(&receipt) {
            return Ok(Outcome::new(
                Tone::Plain,
                "It is in the books already, so nothing was done.",
            ));
        }
        Ok(outcome_of_retry(
            events::retry(&site.engine, receipt).await?,
        ))
    })
    .await
}

fn outcome_of_retry(event: EventSummary) -> Outcome {
    let (tone, result) = match (event.state, &event.reason) {
        (ReceiptState::Processed, None) => (Tone::Good, "it is in the books"),
        (ReceiptState::Processed, Some(_)) => {
            (Tone::Warn, "it is in the books, but still lacks something")
        }
        (ReceiptState::Received, _) => (Tone::Warn, "it waits for a worker"),
        (ReceiptState::Failed, _) => (Tone::Bad, "it failed again"),
        (ReceiptState::Void, _) => (Tone::Warn, "it has been voided since"),
    };
    let ending = event
        .reason
        .map_or(".".into(), |reason| format!(": {reason}"));
    Outcome::new(tone, format!("The event was retried, and {result}{ending}"))
}

pub(crate) async fn confirm_void(visit: &Visit) -> Result {
    let receipt = receipt_of(visit).await?;
    let key = receipt.key.clone();
    let twins = visit
        .ask(move |file| file.other_events_of_its_money(&key))
        .await;
    let content = html! {
        @match twins {
            Ok(twins) => (warning_of_twins(&twins)),
            Err(trouble) => p .note { "It is not known whether other events tell of the same money. " (trouble.message()) },
        }
        p {
            "The books of " (receipt.key.endpoint) " are worked out again without this event, and the app is told of "
            "whatever that changes. It takes from some seconds to some minutes. A retry puts the event back."
        }
        label {
            "Reason, which is kept with your name, " (visit.site().operator)
            input name="reason" required autofocus maxlength=(MAX_REASON_BYTES);
        }
    };
    let confirmation = Confirmation {
        is_grave: true,
        ..confirmation("Void", &receipt, content)
    };
    Ok(confirmation.page(visit))
}

fn warning_of_twins(twins: &[ReceiptKey]) -> Markup {
    let warning = html! {
        p { strong { "Other events tell of the same money, so it may still count until they are void too:" } }
        @for twin in twins { p { (links::to_event(twin)) } }
    };
    html! { @if !twins.is_empty() { (banner(Tone::Warn, warning)) } }
}

pub(crate) async fn void(visit: &Visit) -> Result<String> {
    let key = receipt_of(visit).await?.key;
    let reason = visit
        .params
        .typed("reason")
        .filter(|reason| reason.len() <= MAX_REASON_BYTES);
    let fault = format!("A void needs a reason, of at most {MAX_REASON_BYTES} bytes.");
    let reason = reason.ok_or_else(|| Trouble::bad_input(fault))?.to_owned();
    start(visit, links::event(&key), async move |site, meter| {
        let voiding = Voiding {
            keys: std::slice::from_ref(&key),
            operator: &site.operator,
            reason: &reason,
        };
        let changed = rebuild::void(&site.engine, voiding, site.workers, meter).await?;
        if query::event(&site.engine, &key).await?.state != ReceiptState::Void {
            return Ok(Outcome::new(
                Tone::Warn,
                "The event was voided, but a retry has put it back meanwhile.",
            ));
        }
        Ok(outcome_of_void(&changed))
    })
    .await
}

fn outcome_of_void(changed: &Differences) -> Outcome {
    let effect = match changed.count {
        0 => "That had no effect on the books.".into(),
        count => format!("That changed {} in the books.", counted(count, "item")),
    };
    unless_left_undone(format!("The event is void. {effect}"), &changed.left)
}

fn unless_left_undone(done: String, left: &LeftUndone) -> Outcome {
    if left.is_empty() {
        return Outcome::new(Tone::Good, done);
    }
    Outcome::new(
        Tone::Bad,
        format!(
            "{done} Not done: {}.",
            Vec::from_iter(left.iter()).join("; ")
        ),
    )
}

pub(crate) async fn confirm_forward(visit: &Visit) -> Result {
    let receipt = receipt_of(visit).await?;
    let settings = visit.settings().await?;
    let content = html! {
        (warning_if_doubtful(&receipt, "The destination will get it under a good signature."))
        p { "The destination gets this event now, even if it has had it before." }
        label { "Destination" select name="destination" required autofocus {
            @for name in events::destinations_for(&receipt, &settings.config) { option { (name) } }
        } }
    };
    Ok(confirmation("Forward", &receipt, content).page(visit))
}

pub(crate) async fn forward(visit: &Visit) -> Result<String> {
    let key = receipt_as_confirmed(visit).await?.key;
    let was_warned = visit.params.text(WARNED_OF).is_some();
    let doubtful = if was_warned {
        Doubtful::Included
    } else {
        Doubtful::LeftOut
    };
    let destination: DestinationName = visit.params.required("destination")?;
    start(visit, links::event(&key), async move |site, meter| {
        let engine = &site.engine;
        let forwarding = Forwarding::plan(engine, &destination, vec![key], doubtful).await?;
        forwarding.send(engine, meter).await?;
        Ok(match forwarding.count() {
            0 if forwarding.doubtful > 0 => {
                Outcome::new(Tone::Warn, "It has been voided since, so it was not sent.")
            }
            0 if forwarding.left.is_empty() => Outcome::new(
                Tone::Bad,
                format!("{destination} does not take this event."),
            ),
            0 => unless_left_undone("Nothing was sent.".into(), &forwarding.left),
            _ => Outcome::on_their_way(site, format!("The event is on its way to {destination}.")),
        })
    })
    .await
}

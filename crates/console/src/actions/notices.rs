//! Retries or drops one notice, or all that match.

use hookbook_engine::health::count_in_words;
use hookbook_engine::notices::{self, Filter, Retried};
use hookbook_store::NoticeKey;
use maud::{Markup, html};

use super::{Confirmation, Outcome, start};
use crate::links;
use crate::pages::notices::{filter_of, href_of};
use crate::text::counted;
use crate::trouble::Result;
use crate::view::{Section, Tone};
use crate::visit::Visit;

fn key_of(filter: &Filter) -> Option<NoticeKey> {
    Some(NoticeKey {
        destination: filter.destination.clone()?,
        id: filter.id.clone()?,
    })
}

async fn confirm(visit: &Visit, verb: &'static str, consequence: Markup) -> Result<Confirmation> {
    let filter = filter_of(&visit.params)?;
    let (what, back) = match key_of(&filter) {
        Some(key) => (
            "this notice".into(),
            links::notice(&key.destination, &key.id),
        ),
        None => {
            let what = match notices::count(visit.engine(), &filter).await? {
                1 => "1 notice".into(),
                count => format!("{} notices", count_in_words(count)),
            };
            (what, href_of(&filter))
        }
    };
    let content = html! {
        @match &filter.id {
            Some(id) => p .id { (id) },
            None => p {
                "This means every notice that "
                @match filter.state { Some(state) => { "is " (state) }, None => "waits or has failed" }
                " at the moment when you go ahead."
            },
        }
        (consequence)
    };
    let destination = filter
        .destination
        .map_or("any destination".into(), String::from);
    Ok(Confirmation {
        section: Section::Notices,
        question: format!("{verb} {what} for {destination}?"),
        content,
        verb,
        is_grave: false,
        back,
    })
}

pub(crate) async fn confirm_retry(visit: &Visit) -> Result {
    let consequence =
        html! { p { "A notice that is retried is sent now, and has three more days of tries." } };
    Ok(confirm(visit, "Retry", consequence).await?.page(visit))
}

pub(crate) async fn retry(visit: &Visit) -> Result<String> {
    let filter = filter_of(&visit.params)?;
    let Some(key) = key_of(&filter) else {
        return retry_all(visit, filter).await;
    };
    // Without history, a notice has no page once it is delivered.
    let settings = visit.settings().await?;
    let destination = settings.config.destinations.get(&key.destination);
    let back = match destination.and_then(|destination| destination.keep_delivered) {
        Some(_) => links::notice(&key.destination, &key.id),
        None => href_of(&filter),
    };
    start(visit, back, async move |site, _| {
        Ok(
            match notices::retry_and_watch(&site.engine, &key, site.workers).await? {
                Retried::NothingToSend => Outcome::new(
                    Tone::Plain,
                    "That notice no longer waits, so nothing was sent.",
                ),
                Retried::Taken => Outcome::new(
                    Tone::Good,
                    "The notice was sent again, and the app took it.",
                ),
                Retried::Gone => Outcome::new(
                    Tone::Good,
                    "The notice is done with: the app took it, or it had nothing left to say.",
                ),
                Retried::Refused(why) => Outcome::new(
                    Tone::Bad,
                    format!("The notice was sent again, and that failed: {why}"),
                ),
                Retried::StillWaiting => {
                    Outcome::on_their_way(site, "The notice is on its way.".into())
                }
            },
        )
    })
    .await
}

async fn retry_all(visit: &Visit, filter: Filter) -> Result<String> {
    // Whatever their state was, they wait now.
    let back = href_of(&Filter {
        state: None,
        ..filter.clone()
    });
    start(visit, back, async move |site, _| {
        let count = notices::retry_matching(&site.engine, &filter).await?;
        let text = format!(
            "Retried {}. Each leaves this list once the app has taken it.",
            counted(count, "notice")
        );
        Ok(Outcome::on_their_way(site, text))
    })
    .await
}

pub(crate) async fn confirm_drop(visit: &Visit) -> Result {
    let consequence = html! {
        p { "A notice that is dropped is deleted for good, with its tries, and the app never gets it." }
    };
    let confirmation = Confirmation {
        is_grave: true,
        ..confirm(visit, "Drop", consequence).await?
    };
    Ok(confirmation.page(visit))
}

pub(crate) async fn drop_chosen(visit: &Visit) -> Result<String> {
    let filter = filter_of(&visit.params)?;
    start(visit, href_of(&filter), async move |site, _| {
        let keys = match key_of(&filter) {
            Some(key) => vec![key],
            None => notices::choose(&site.engine, &filter).await?,
        };
        Ok(
            match notices::drop_all(&site.engine, &keys, &filter).await?.len() {
                0 => Outcome::new(
                    Tone::Plain,
                    "No such notice waits any more, so none was dropped.",
                ),
                count => Outcome::new(Tone::Good, format!("Dropped {}.", counted(count, "notice"))),
            },
        )
    })
    .await
}

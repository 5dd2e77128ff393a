//! The small pieces that pages share.

use hookbook_reports::Zone;
use maud::{Markup, Render, html};

use crate::text::{DASH, Field, counted, or_dash, time_in};
use crate::visit::Visit;

/// A value that is longer than this gets a row of its own.
const WIDE_BYTES: usize = 60;

/// What a colour means.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Tone {
    Good,
    Warn,
    Bad,
    Plain,
}

/// Draws a state or a status in the colour of what it means.
pub(crate) fn badge(word: impl ToString) -> Markup {
    let word = word.to_string().replace('_', " ");
    let tone = match word.as_str() {
        "processed" | "delivered" | "active" | "trialing" | "right" | "decides" | "in force"
        | "converted" | "payment" | "new" | "expansion" | "reactivation" => Tone::Good,
        "received" | "waiting" | "past due" | "incomplete" | "paused" | "missing" | "refund"
        | "contraction" => Tone::Warn,
        "failed" | "unpaid" | "wrong" | "surplus" | "differs" | "dispute" | "churn" => Tone::Bad,
        _ => Tone::Plain,
    };
    html! { span .badge .(tone) { (word) } }
}

pub(crate) fn banner(tone: Tone, content: impl Render) -> Markup {
    html! { div .banner .(tone) { (content) } }
}

/// Draws a link that looks like a button.
pub(crate) fn button(label: &str, href: String) -> Markup {
    html! { a .button href=(href) { (label) } }
}

/// Draws the button that downloads all of a page's rows.
pub(crate) fn download(visit: &Visit) -> Markup {
    button("Download CSV", visit.href_of_csv())
}

/// Says why a part of a page has nothing to show.
pub(crate) fn empty(why: impl Render) -> Markup {
    html! { p .panel .empty { (why) } }
}

/// Begins a part of a page, with links or buttons beside its name.
pub(crate) fn heading(name: &str, beside: Markup) -> Markup {
    html! { div .heading { h2 { (name) } div .actions { (beside) } } }
}

/// Draws a choice among links. Each is a label, an address, and whether it is the one in force.
pub(crate) fn tabs<Label: Render>(
    name: &str,
    choices: impl IntoIterator<Item = (Label, String, bool)>,
) -> Markup {
    html! {
        nav .tabs aria-label=(name) {
            @for (label, href, is_current) in choices {
                a href=(href) aria-current=[is_current.then_some("true")] { (label) }
            }
        }
    }
}

/// Draws the type of an event, which may break after a dot.
pub(crate) fn event_type(name: Option<&str>) -> Markup {
    html! { @for part in name.unwrap_or(DASH).split_inclusive('.') { (part) wbr; } }
}

/// Draws Unix seconds as a time, or a dash if there are none.
pub(crate) fn when(zone: &Zone, at: impl Into<Option<i64>>) -> Markup {
    html! { span .time { (time_in(zone, at)) } }
}

/// Does as [`when`], but draws only the day.
pub(crate) fn day(zone: &Zone, at: impl Into<Option<i64>>) -> Markup {
    html! { span .time { (or_dash(at.into().map(|at| zone.day(at)))) } }
}

/// One named value in a panel.
pub(crate) struct Detail {
    name: String,
    value: Markup,
    is_wide: bool,
}

impl Detail {
    pub(crate) fn new(name: &str, value: impl Render) -> Self {
        Self {
            name: name.into(),
            value: value.render(),
            is_wide: false,
        }
    }

    pub(crate) fn if_any(name: &str, value: Option<impl Render>) -> Option<Self> {
        Some(Self::new(name, value?))
    }

    /// Takes a line of a command's description, unless it has no value.
    pub(crate) fn of(field: Field) -> Option<Self> {
        (field.value != DASH).then(|| Self {
            is_wide: field.value.len() > WIDE_BYTES,
            ..Self::new(&field.name, field.value)
        })
    }
}

pub(crate) fn details(details: impl IntoIterator<Item = Detail>) -> Markup {
    html! {
        dl .panel .details {
            @for detail in details {
                div .wide[detail.is_wide] { dt { (detail.name) } dd { (detail.value) } }
            }
        }
    }
}

/// Says which events the page's figures lack, if they lack any.
pub(crate) fn uncounted(visit: &Visit) -> Markup {
    let Some(freshness) = visit.freshness.get() else {
        return html! {};
    };
    let lists = [
        (freshness.waiting, "waiting event", "events?state=received"),
        (freshness.failed, "failed event", "events?state=failed"),
    ];
    html! {
        @for (count, what, href) in lists {
            @if count > 0 { p .note { "This leaves out " a href=(href) { (counted(count, what)) } "." } }
        }
        @for name in &freshness.need_rebuild {
            p .note {
                "The read API may give other figures for " (name) " until " code { "hookbook rebuild --apply" } "."
            }
        }
    }
}

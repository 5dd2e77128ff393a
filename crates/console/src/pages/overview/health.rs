//! What `hookbook status` says.

use hookbook_engine::health::{self, Effort, EndpointStatus, Problem, Status, count_in_words};
use hookbook_reports::Zone;
use hookbook_store::RecordKey;
use maud::{Markup, Render, html};

use crate::params::Params;
use crate::text::{minute_or_never, or_dash};
use crate::trouble::Result;
use crate::view::Column::{Number, Text};
use crate::view::{Tone, banner, table_or, when};
use crate::visit::Visit;

/// The report file names the records that may be in no plan, which spares a read of them all.
pub(super) async fn status(visit: &Visit, in_no_plan: Option<&[RecordKey]>) -> Result<Status> {
    let effort = in_no_plan.map_or(Effort::Least, Effort::Only);
    Ok(health::status(visit.engine(), effort).await?)
}

pub(super) fn summary(status: &Status, zone: &Zone) -> Markup {
    let counts = [
        (
            "Events waiting",
            status.waiting,
            Tone::Warn,
            "events?state=received",
        ),
        (
            "Events failed",
            status.failed,
            Tone::Bad,
            "events?state=failed",
        ),
        (
            "Notices waiting",
            status.notices_waiting,
            Tone::Warn,
            "notices?state=waiting",
        ),
        (
            "Notices failed",
            status.notices_failed,
            Tone::Bad,
            "notices?state=failed",
        ),
    ];
    html! {
        @if status.problems.is_empty() { (banner(Tone::Good, "No problems.")) }
        @for problem in &status.problems { (banner(Tone::Bad, describe(problem, zone))) }
        @for gap in &status.unchecked { (banner(Tone::Plain, describe(gap, zone))) }
        ul .counts {
            @for (name, count, tone, href) in counts {
                @let tone = if count > 0 { tone } else { Tone::Plain };
                li { a href=(href) { (name) " " span .badge .(tone) { (count_in_words(count)) } } }
            }
        }
    }
}

fn describe(problem: &Problem, zone: &Zone) -> Markup {
    html! {
        p .sentence { strong { (problem.what) "." } }
        p {
            @if let Some(since) = problem.since { "Since " (when(zone, since)) ". " }
            "Next: " (problem.fix)
        }
    }
}

pub(super) fn endpoints(status: &Status, zone: &Zone) -> Markup {
    let columns = [
        Text("Name"),
        Text("Path"),
        Text("Format"),
        Text("Last delivery"),
        Number("Waiting"),
        Number("Failed"),
    ];
    let row = |endpoint: &EndpointStatus| {
        let events = Params::default()
            .with("endpoint", &endpoint.name)
            .href("events");

        [
            html! {
                a href=(events) { (endpoint.name) }
                @if endpoint.paused { div .note { "paused for a rebuild" } }
            },
            html! { span .id { (or_dash(endpoint.path.as_ref())) } },
            html! { (endpoint.format) },
            html! { span .time { (minute_or_never(zone, endpoint.last_delivery)) } },
            count_in_words(endpoint.waiting).render(),
            count_in_words(endpoint.failed).render(),
        ]
    };
    table_or(
        &columns,
        status.endpoints.iter().map(row),
        "The settings have no endpoints.",
    )
}

//! `hookbook status`

use anyhow::Result;
use hookbook_console::text::{Field, minute_or_never, or_dash, since};
use hookbook_engine::health::{self, Effort, EndpointStatus, Problem, Status, count_in_words};
use hookbook_reports::Zone;

use crate::cli::{Exit, Options};
use crate::deployment::{Deployment, Needs};
use crate::output::{field_list, table_or};

pub(crate) async fn run(options: &Options, is_thorough: bool) -> Result<Exit> {
    let deployment = Deployment::open(options, Needs::Settings).await?;
    let effort = if is_thorough {
        Effort::Thorough
    } else {
        Effort::Quick
    };
    let status = health::status(&deployment.engine, effort).await?;
    options.show(&status, || describe(&status))?;
    Ok(Exit::problem_if(!status.problems.is_empty()))
}

fn describe(status: &Status) -> String {
    let header = [
        "endpoint",
        "path",
        "last delivery (UTC)",
        "waiting",
        "failed",
    ];
    let endpoints = table_or(header, status.endpoints.iter().map(row), "No endpoints.");
    let notices = format!(
        "Notices: {} waiting, {} failed.",
        count_in_words(status.notices_waiting),
        count_in_words(status.notices_failed)
    );
    let mut paragraphs = vec![endpoints, notices];
    if status.problems.is_empty() {
        paragraphs.push("No problems.".into());
    }
    paragraphs.extend(
        status
            .problems
            .iter()
            .map(|problem| paragraph("problem", problem)),
    );
    paragraphs.extend(status.unchecked.iter().map(|gap| paragraph("but", gap)));
    paragraphs.join("\n\n")
}

fn paragraph(label: &str, problem: &Problem) -> String {
    let mut fields = vec![Field::new(label, &problem.what)];
    fields.extend(since(problem).map(|time| Field::new("since", time)));
    fields.push(Field::new("next", &problem.fix));
    field_list(fields)
}

fn row(endpoint: &EndpointStatus) -> [String; 5] {
    let pause = if endpoint.paused {
        " (paused for a rebuild)"
    } else {
        ""
    };
    [
        endpoint.name.to_string(),
        or_dash(endpoint.path.as_ref()),
        minute_or_never(&Zone::UTC, endpoint.last_delivery),
        format!("{}{pause}", count_in_words(endpoint.waiting)),
        count_in_words(endpoint.failed),
    ]
}

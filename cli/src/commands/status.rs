//! `hookbook status`

use anyhow::Result;
use hookbook_console::text::{minute_or_never, or_dash};
use hookbook_engine::health::{self, Effort, EndpointStatus, Status};

use crate::cli::{Finding, Options};
use crate::deployment::{Deployment, Needs};
use crate::output::table_or;

pub(crate) async fn run(options: &Options, is_thorough: bool) -> Result<Finding> {
    let deployment = Deployment::open(options, Needs::Settings).await?;
    let effort = if is_thorough {
        Effort::Thorough
    } else {
        Effort::Quick
    };
    let status = health::status(&deployment.engine, effort).await?;
    options.show(&status, || describe(&status))?;
    Ok(Finding::problem_if(!status.problems.is_empty()))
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
        status.notices_waiting, status.notices_failed
    );
    let rows = status
        .problems
        .iter()
        .map(|problem| [problem.what.clone(), problem.fix.clone()]);
    let problems = table_or(["problem", "next"], rows, "No problems.");
    let mut text = format!("{endpoints}\n\n{notices}\n\n{problems}");
    for gap in &status.unchecked {
        text += &format!("\nBut {}. For the rest, run `{}`.", gap.what, gap.fix);
    }
    text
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
        minute_or_never(endpoint.last_delivery),
        format!("{}{pause}", endpoint.waiting),
        endpoint.failed.to_string(),
    ]
}

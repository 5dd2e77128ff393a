//! `hookbook status`

use anyhow::Result;
use hookbook_console::text::{minute_or_never, or_dash};
use hookbook_engine::health::{self, EndpointStatus, Status};

use crate::cli::{Finding, Options};
use crate::deployment::{Deployment, Needs};
use crate::output::table_or;

pub(crate) async fn run(options: &Options) -> Result<Finding> {
    let deployment = Deployment::open(options, Needs::Settings).await?;
    let status = health::status(&deployment.engine).await?;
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
    format!("{endpoints}\n\n{notices}\n\n{problems}")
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

//! `hookbook status`

use anyhow::Result;

use crate::cli::{Finding, Options};
use crate::deployment::{Deployment, Needs};
use crate::operations::status::{EndpointStatus, status};
use crate::output::{minute, or_dash, table};

pub(crate) async fn run(options: &Options) -> Result<Finding> {
    let deployment = Deployment::open(options, Needs::Settings).await?;
    let status = status(&deployment.context).await?;
    options.show(&status, || {
        let row = |endpoint: &EndpointStatus| {
            let waiting = format!(
                "{}{}",
                endpoint.waiting,
                if endpoint.paused {
                    " (paused for a rebuild)"
                } else {
                    ""
                }
            );
            [
                endpoint.name.clone(),
                or_dash(endpoint.path.as_ref()),
                minute(endpoint.last_delivery),
                waiting,
                endpoint.failed.to_string(),
            ]
        };
        let endpoints = table(
            [
                "endpoint",
                "path",
                "last delivery (UTC)",
                "waiting",
                "failed",
            ],
            status.endpoints.iter().map(row),
            "No endpoints.",
        );
        let problems = status
            .problems
            .iter()
            .map(|problem| [problem.what.clone(), problem.fix.clone()]);
        let problems = table(["problem", "next"], problems, "No problems.");
        format!(
            "{endpoints}\n\nNotices: {} waiting, {} failed.\n\n{problems}",
            status.notices_waiting, status.notices_failed
        )
    })?;
    Ok(Finding::problem_if(!status.problems.is_empty()))
}

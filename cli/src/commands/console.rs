//! `hookbook console`

use anyhow::Result;
use clap::Args;
use hookbook_console::Site;
use hookbook_engine::{Engine, Workers};
use tempfile::TempDir;

use crate::cli::{Exit, Options};
use crate::deployment::{Deployment, Needs, Place};
use crate::lab::LocalLab;
use crate::output::print_line;

/// Serve the web console on this machine
#[derive(Args)]
#[command(after_help = "Example:\n  hookbook console --stack hookbook")]
pub(crate) struct Console {
    /// The port on 127.0.0.1; 0 picks a free one
    #[arg(long, default_value_t = 0)]
    port: u16,
}

impl Console {
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        let deployment = Deployment::open(options, Needs::Settings).await?;
        let (console, _temporary) = bind(
            &deployment.engine,
            &deployment.place,
            deployment.workers(),
            self.port,
        )
        .await?;
        print_line(format!("Console: {}", console.url()))?;
        tokio::select! {
            stopped = console.run() => stopped?,
            interrupted = tokio::signal::ctrl_c() => interrupted?,
        }
        Ok(Exit::Fine)
    }
}

/// Gives a place's console its port. Any folder that is returned holds its report file.
pub(crate) async fn bind(
    engine: &Engine,
    place: &Place,
    workers: Workers,
    port: u16,
) -> Result<(hookbook_console::Console, Option<TempDir>)> {
    let (report_file, temporary) = place.report_file()?;
    let site = Site {
        engine: engine.clone(),
        deployment: place.to_string(),
        report_file,
        operator: place.operator().await?,
        workers,
        lab: Box::new(LocalLab),
    };
    let console = hookbook_console::Console::bind(site, port).await?;
    Ok((console, temporary))
}

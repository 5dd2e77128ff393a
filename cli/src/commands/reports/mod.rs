//! The commands that answer from the report file, and what they share.

pub(crate) mod customer;
pub(crate) mod metrics;
pub(crate) mod revenue;
pub(crate) mod sql;
pub(crate) mod subscriptions;

use std::sync::Arc;

use anstream::eprintln;
use anyhow::Result;
use clap::Args;
use hookbook_books::EndpointName;
use hookbook_engine::inert::printable;
use hookbook_engine::{Engine, Settings, endpoints};
use hookbook_reports::{Answer, Freshness, ReportFile, Snapshot, Zone};
use tempfile::TempDir;

use crate::cli::{Exit, Options};
use crate::deployment::{Deployment, Needs};
use crate::progress::Spinner;

#[derive(Args)]
pub(crate) struct InZone {
    /// The time zone, such as America/Los_Angeles [default: time_zone in [reports], or else UTC]
    #[arg(long, value_name = "ZONE", value_parser = Zone::named)]
    tz: Option<Zone>,
}

/// A deployment's report file, and the time zone to read it in.
pub(crate) struct Reports {
    deployment: Deployment,
    settings: Arc<Settings>,
    zone: Zone,
    file: ReportFile,
    /// Holds the file where the usual folder cannot.
    _temporary: Option<TempDir>,
}

impl Reports {
    pub(crate) async fn open(options: &Options, InZone { tz }: InZone) -> Result<Self> {
        let deployment = Deployment::open(options, Needs::Settings).await?;
        let settings = deployment.engine.settings().await?;
        let zone = tz.map_or_else(|| Zone::of_settings(&settings.config), Ok)?;
        let (file, temporary) = deployment.place.report_file()?;
        Ok(Self {
            deployment,
            settings,
            zone,
            file,
            _temporary: temporary,
        })
    }

    /// Answers a question, and says on standard error how fresh the answer is.
    pub(crate) async fn ask<T>(
        &self,
        question: impl Fn(&Snapshot) -> hookbook_reports::Result<T>,
    ) -> Result<Answer<T>> {
        let spinner = Spinner::start();
        let answer = self
            .file
            .ask(self.engine(), &self.zone, &spinner, question)
            .await?;
        drop(spinner);
        for line in describe(&answer.freshness, &self.zone) {
            eprintln!("{}", printable(&line));
        }
        Ok(answer)
    }

    pub(crate) async fn ensure_exists(&self, endpoint: Option<&EndpointName>) -> Result<()> {
        if let Some(name) = endpoint {
            endpoints::ensure_exists(self.engine(), name).await?;
        }
        Ok(())
    }

    fn engine(&self) -> &Engine {
        &self.deployment.engine
    }

    /// Writes a day in the report's time zone, or a dash if there is none.
    fn day(&self, at: Option<i64>) -> String {
        hookbook_console::text::or_dash(at.map(|at| self.zone.day(at)))
    }
}

/// An answer is not whole if it lacks an event that the books have counted.
pub(crate) fn exit_of(freshness: &Freshness) -> Exit {
    Exit::problem_if(!freshness.damaged.is_empty())
}

fn describe(freshness: &Freshness, zone: &Zone) -> Vec<String> {
    let as_of = zone.time(freshness.as_of.as_second());
    let mut lines = vec![format!(
        "as of: {} {}",
        as_of.strftime("%F %T"),
        zone.name()
    )];
    for (count, what, state) in [
        (freshness.waiting, "waiting", "received"),
        (freshness.failed, "failed", "failed"),
    ] {
        let events = if count == 1 { "event is" } else { "events are" };
        if count > 0 {
            lines.push(format!(
                "note: {count} {what} {events} not counted; see `hookbook events list --state {state}`"
            ));
        }
    }
    for name in &freshness.need_rebuild {
        lines.push(format!(
            "note: the read API may give other figures for {name} until `hookbook rebuild --apply`"
        ));
    }
    for damage in &freshness.damaged {
        lines.push(format!("not counted: {damage}"));
    }
    lines
}

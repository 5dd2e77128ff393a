//! The receiver beside the last release's, a Node peer and a Python peer.

mod rig;
mod stand_in;

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use futures::future::try_join_all;

use self::rig::{Figures, ROOT, Receiver, Refresh, Rig, new_body};
use crate::binaries::Release;
use crate::spread::{each_run, runs, spread};
use crate::{CALL_TIME, print_table};

/// A call that follows a reply then ends clearly after it, even on a busy machine.
const SLOW_CALL: Duration = Duration::from_millis(100);

/// One thing for each of the receivers.
struct Each<T> {
    ours: T,
    last_release: T,
    node: T,
    python: T,
}

impl<T> Each<T> {
    fn all(&self) -> [&T; 4] {
        [&self.ours, &self.last_release, &self.node, &self.python]
    }
}

struct Run {
    bare_put_ms: f64,
    figures: Each<Figures>,
}

pub(crate) async fn measure() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let receivers = receivers(scratch.path())?;
    for delay in [Duration::ZERO, CALL_TIME] {
        let all = each_run(|| run(&receivers, delay)).await?;
        println!("\nWith a delay of {delay:?} a call:");
        print_figures(&receivers, &all);
        print_ratios(&all);
    }
    print_quiet_minute(&receivers).await?;

    let megabytes_of = |release: Release| {
        fs::metadata(release.zip_of("receiver")).map(|zip| zip.len() as f64 / 1e6)
    };
    println!(
        "\nThe receiver's zip has {:.2} MB, and version 0.1's {:.2} MB. The event has {} bytes.",
        megabytes_of(Release::Present)?,
        megabytes_of(Release::Last)?,
        new_body().len(),
    );
    Ok(())
}

fn receivers(scratch: &Path) -> Result<Each<Receiver>> {
    Ok(Each {
        ours: Receiver {
            name: "Hookbook",
            program: Release::Present.unpack("receiver", scratch)?,
            arguments: &[],
        },
        last_release: Receiver {
            name: "version 0.1",
            program: Release::Last.unpack("receiver", scratch)?,
            arguments: &[],
        },
        node: Receiver {
            name: "Node",
            program: "node".into(),
            arguments: &["peer.js"],
        },
        python: Receiver {
            name: "Python",
            program: Path::new(ROOT).join("target/tools/peer/bin/python"),
            arguments: &["-m", "awslambdaric", "peer.handler"],
        },
    })
}

async fn run(receivers: &Each<Receiver>, delay: Duration) -> Result<Run> {
    let rig = Rig::start(delay).await?;
    Ok(Run {
        bare_put_ms: rig.bare_put_ms().await?,
        figures: Each {
            ours: rig.figures_of(&receivers.ours).await?,
            last_release: rig.figures_of(&receivers.last_release).await?,
            node: rig.figures_of(&receivers.node).await?,
            python: rig.figures_of(&receivers.python).await?,
        },
    })
}

fn print_figures(receivers: &Each<Receiver>, runs: &[Run]) {
    let bare_put = spread(runs, 2, |run| run.bare_put_ms);
    let mut rows = vec![vec!["one bare put".into(), bare_put]];
    for (place, receiver) in receivers.all().into_iter().enumerate() {
        let own = Vec::from_iter(runs.iter().map(|run| run.figures.all()[place]));
        rows.push(vec![
            receiver.name.into(),
            spread(&own, 2, |figures| figures.reply_ms),
            spread(&own, 2, |figures| figures.cpu_ms),
            spread(&own, 0, |figures| figures.cold_start_ms),
            spread(&own, 1, |figures| figures.peak_megabytes),
            spread(&own, 0, |figures| figures.calls_if_forged),
        ]);
    }
    let header = [
        "receiver",
        "warm p50, ms",
        "CPU, ms",
        "cold start, ms",
        "memory, MB",
        "calls if forged",
    ];
    print_table(&header, rows);
}

/// Each ratio is of two figures from the same run, since the machine's speed drifts.
fn print_ratios(runs: &[Run]) {
    let row = |name: &str, ratio: fn(&Each<Figures>) -> f64| {
        vec![name.into(), spread(runs, 2, |run| ratio(&run.figures))]
    };
    let over_bare_put = spread(runs, 2, |run| run.figures.ours.reply_ms / run.bare_put_ms);
    let rows = vec![
        vec!["our reply over a bare put".into(), over_bare_put],
        row("our reply over Node's", |of| {
            of.ours.reply_ms / of.node.reply_ms
        }),
        row("Node's CPU over ours", |of| of.node.cpu_ms / of.ours.cpu_ms),
        row("our CPU over version 0.1's", |of| {
            of.ours.cpu_ms / of.last_release.cpu_ms
        }),
        row("our cold start over version 0.1's", |of| {
            of.ours.cold_start_ms / of.last_release.cold_start_ms
        }),
        row("our memory over version 0.1's", |of| {
            of.ours.peak_megabytes / of.last_release.peak_megabytes
        }),
    ];
    print_table(&["ratio", "run by run"], rows);
}

async fn print_quiet_minute(receivers: &Each<Receiver>) -> Result<()> {
    let cases = [
        ("Hookbook", &receivers.ours, Refresh::Reaches),
        (
            "a copy that the schedule misses",
            &receivers.ours,
            Refresh::Misses,
        ),
        ("version 0.1", &receivers.last_release, Refresh::Misses),
    ];
    // They do little but wait, so all run side by side.
    let row_of = async |(name, receiver, refresh): (&str, &Receiver, Refresh)| {
        let one_run = async |_| {
            let rig = Rig::start(SLOW_CALL).await?;
            rig.calls_after_a_quiet_minute(receiver, refresh).await
        };
        let calls = try_join_all((0..runs()?).map(one_run)).await?;
        anyhow::Ok(vec![name.into(), spread(&calls, 0, |&calls| calls)])
    };
    let rows = try_join_all(cases.map(row_of)).await?;
    print_table(&["after a quiet minute", "calls before the reply"], rows);
    Ok(())
}

//! Figures that vary from run to run.

use std::env;

use anyhow::{Result, ensure};

/// Returns how often a measurement is repeated.
pub(crate) fn runs() -> Result<usize> {
    let runs = env::var("HOOKBOOK_BENCH_RUNS").map_or(Ok(5), |runs| runs.parse())?;
    ensure!(runs > 0, "HOOKBOOK_BENCH_RUNS must be at least 1");
    Ok(runs)
}

/// Takes a measurement once for each run, one after the other.
pub(crate) async fn each_run<Run, F>(measure: impl Fn() -> F) -> Result<Vec<Run>>
where
    F: Future<Output = Result<Run>>,
{
    let mut all = Vec::new();
    for _ in 0..runs()? {
        // Boxed, since the AWS SDK's futures nest nearly as deep as the compiler allows.
        all.push(Box::pin(measure()).await?);
    }
    Ok(all)
}

/// Writes the median of one figure of each run, and its range if they differ.
pub(crate) fn spread<Run>(runs: &[Run], decimals: usize, figure: impl Fn(&Run) -> f64) -> String {
    let mut figures = Vec::from_iter(runs.iter().map(figure));
    figures.sort_by(f64::total_cmp);
    let places = [0, figures.len() / 2, figures.len() - 1];
    let [least, median, most] = places.map(|place| format!("{:.decimals$}", figures[place]));
    if least == most {
        median
    } else {
        format!("{median} ({least} to {most})")
    }
}

//! The benchmark. `tests/bench/run` installs what it needs and runs it.
//!
//! docs/performance.md has the method.

mod access;
mod account;
mod binaries;
mod cold_build;
mod contention;
mod cost;
mod dev;
mod events;
mod growth;
mod handlers;
mod memory;
mod meter;
mod pause;
mod peers;
mod proxy;
mod reports;
mod spread;
mod worker;

use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::Result;
use comfy_table::Table;
use comfy_table::presets::ASCII_MARKDOWN;
use tokio::task::spawn_blocking;

/// This is about what a call to DynamoDB takes from Lambda.
const CALL_TIME: Duration = Duration::from_millis(5);

#[tokio::main]
async fn main() -> Result<()> {
    // Cargo adds flags of its own, such as `--bench`.
    let parts: Vec<_> = env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    let wanted = |part: &str| parts.is_empty() || parts.iter().any(|name| name == part);
    if wanted("peers") {
        peers::measure().await?;
    }
    if wanted("worker") {
        worker::measure().await?;
    }
    if wanted("contention") {
        contention::measure()?;
    }
    if wanted("cost") {
        cost::measure().await?;
    }
    if wanted("access") {
        access::measure().await?;
    }
    if wanted("dev") {
        dev::measure().await?;
    }
    if wanted("growth") {
        growth::measure().await?;
    }
    if wanted("reports") {
        reports::measure().await?;
    }
    if wanted("console") {
        reports::console::measure().await?;
    }
    if wanted("pause") {
        pause::measure().await?;
    }
    if wanted("memory") {
        memory::measure().await?;
    }
    if wanted("build") {
        cold_build::measure()?;
    }
    Ok(())
}

/// Tokio's own timer is good only to a millisecond.
async fn sleep_exactly(duration: Duration) {
    let _ = spawn_blocking(move || thread::sleep(duration)).await;
}

fn median_ms(mut samples: Vec<Duration>) -> f64 {
    samples.sort_unstable();
    samples[samples.len() / 2].as_secs_f64() * 1000.0
}

/// Does the work `count` times, and returns the median of how long it took.
async fn time_ms<T>(count: usize, work: impl AsyncFn() -> Result<T>) -> Result<f64> {
    let mut samples = Vec::new();
    for _ in 0..count {
        let began = Instant::now();
        work().await?;
        samples.push(began.elapsed());
    }
    Ok(median_ms(samples))
}

/// Prints a table in Markdown.
fn print_table(header: &[&str], rows: Vec<Vec<String>>) {
    let mut table = Table::new();
    table
        .load_preset(ASCII_MARKDOWN)
        .set_header(header)
        .add_rows(rows);
    println!("\n{table}");
}

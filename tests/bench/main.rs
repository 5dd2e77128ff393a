//! The benchmark. `tests/bench/run` installs what it needs and runs it.
//!
//! docs/performance.md has the method.

mod access;
mod binaries;
mod cost;
mod dev;
mod events;
mod growth;
mod handlers;
mod memory;
mod meter;
mod pause;
mod peers;
mod reports;
mod stand_in;

use std::env;
use std::time::{Duration, Instant};

use anyhow::Result;
use comfy_table::Table;
use comfy_table::presets::ASCII_MARKDOWN;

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
    Ok(())
}

fn median_ms(mut samples: Vec<Duration>) -> f64 {
    samples.sort_unstable();
    samples[samples.len() / 2].as_secs_f64() * 1000.0
}

/// Does the work `count` times, and returns the median of how long it took.
async fn time_ms(count: usize, work: impl AsyncFn() -> Result<()>) -> Result<f64> {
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

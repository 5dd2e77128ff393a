//! The benchmark. `tests/bench/run` installs what it needs and runs it; docs/performance.md has the method.

mod cost;
mod events;
mod local;
mod peers;
mod stand_in;

use std::time::Duration;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let parts: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    let wanted = |part: &str| parts.is_empty() || parts.iter().any(|name| name == part);
    if wanted("peers") {
        peers::compare().await?;
    }
    if wanted("cost") {
        cost::count().await?;
    }
    if wanted("dev") {
        local::dev_under_load().await?;
    }
    if wanted("growth") {
        local::growth().await?;
    }
    Ok(())
}

fn median(mut samples: Vec<Duration>) -> f64 {
    samples.sort_unstable();
    samples[samples.len() / 2].as_secs_f64() * 1000.0
}

/// Prints a Markdown table.
fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
    let mut table = comfy_table::Table::new();
    println!(
        "\n{}",
        table
            .load_preset(comfy_table::presets::ASCII_MARKDOWN)
            .set_header(header)
            .add_rows(rows)
    );
}

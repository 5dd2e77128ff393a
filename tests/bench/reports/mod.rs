//! How long the report file takes to make, to bring up to date, and to answer.
//!
//! Each time is that of a whole command, which also serves the local table.

pub(crate) mod console;
mod table;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hookbook_config::DEFAULT_CONFIG;
use hookbook_model::PLANS;
use rusqlite::Connection;
use tempfile::TempDir;

use crate::binaries::peak_megabytes;
use crate::{print_table, time_ms};

const SAMPLES: usize = 5;
/// The renewals that arrive between two commands.
const NEW_RENEWALS: u64 = 100;
const EMPTY_REPORT: &[&str] = &["revenue", "--month", "1990-01"];
const QUESTIONS: [&[&str]; 9] = [
    &["customer", "cus_EXAMPLE"],
    &["subscriptions"],
    &["subscriptions", "--status", "past_due"],
    &[
        "revenue",
        "--month",
        "2026-06",
        "--tz",
        "America/Los_Angeles",
    ],
    &["revenue", "--by", "customer"],
    &["export", "ledger", "--month", "2026-06"],
    &["export", "ledger"],
    &["metrics"],
    &[
        "sql",
        "SELECT month, plan, sum(amount) FROM ledger GROUP BY 1, 2",
    ],
];

pub(crate) async fn measure() -> Result<()> {
    let home = Home::new()?;
    let mut rows = Vec::new();
    let mut stored = 0;
    for events in [10_000, 100_000] {
        let renewals = events / 3;
        table::store_renewals(&home.table(), stored..renewals).await?;
        let scan = table::time_bare_scan(&home.table()).await?;
        let (load, megabytes) = home.time_first_load()?;

        stored = renewals + NEW_RENEWALS;
        let unchanged = home.time(EMPTY_REPORT).await?;
        table::store_renewals(&home.table(), renewals..stored).await?;
        let changed = time_ms(1, async || home.run(EMPTY_REPORT)).await?;
        rows.push(vec![
            events.to_string(),
            format!("{:.1}", scan.as_secs_f64()),
            format!("{:.1}", load.as_secs_f64()),
            format!("{megabytes:.0}"),
            format!("{}", home.file().metadata()?.len() >> 20),
            format!("{unchanged:.0}"),
            format!("{changed:.0}"),
        ]);
    }
    let header = [
        "events",
        "bare scan, s",
        "first load, s",
        "its memory, MB",
        "file, MB",
        "update of nothing, ms",
        "of 300 events, ms",
    ];
    print_table(&header, rows);

    let mut rows = Vec::from(QUESTIONS.map(|question| vec![question.join(" ")]));
    for copies in [0, 9] {
        multiply(&home.file(), copies)?;
        for (row, question) in rows.iter_mut().zip(QUESTIONS) {
            row.push(format!("{:.0}", home.time(question).await?));
        }
    }
    print_table(&["command", "100,000 events, ms", "a million, ms"], rows);
    Ok(())
}

/// A folder to run commands in.
struct Home(TempDir);

impl Home {
    fn new() -> Result<Self> {
        let folder = TempDir::new()?;
        fs::create_dir(folder.path().join(".hookbook"))?;
        fs::write(
            folder.path().join("hookbook.toml"),
            format!("{DEFAULT_CONFIG}{PLANS}"),
        )?;
        Ok(Self(folder))
    }

    fn table(&self) -> PathBuf {
        self.0.path().join(".hookbook/table.db")
    }

    fn file(&self) -> PathBuf {
        self.0.path().join(".hookbook/reports/reports.db")
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hookbook"));
        command.args(arguments).current_dir(&self.0).env_clear();
        command.stdout(Stdio::null()).stderr(Stdio::null());
        command
    }

    fn run(&self, arguments: &[&str]) -> Result<()> {
        ensure!(
            self.command(arguments).status()?.success(),
            "{arguments:?} failed"
        );
        Ok(())
    }

    async fn time(&self, arguments: &[&str]) -> Result<f64> {
        time_ms(SAMPLES, async || self.run(arguments)).await
    }

    /// Also returns the most memory that the command was seen to hold, in megabytes.
    fn time_first_load(&self) -> Result<(Duration, f64)> {
        if self.file().exists() {
            fs::remove_file(self.file())?;
        }
        let began = Instant::now();
        let mut process = self.command(EMPTY_REPORT).spawn()?;
        let mut megabytes = 0.0;
        loop {
            if let Some(status) = process.try_wait()? {
                ensure!(status.success(), "the first load failed");
                return Ok((began.elapsed(), megabytes));
            }
            megabytes = peak_megabytes(process.id()).unwrap_or(megabytes);
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

/// Adds copies of everything in the file, each for customers of its own.
fn multiply(file: &Path, copies: u32) -> Result<()> {
    let file = Connection::open(file)?;
    for copy in 1..=copies {
        let statements = include_str!("copy.sql").replace("<copy>", &copy.to_string());
        file.execute_batch(&statements)?;
    }
    Ok(())
}

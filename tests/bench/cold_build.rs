//! How long it takes to build the tests from nothing.

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::print_table;
use crate::spread::{runs, spread};

pub(crate) fn measure() -> Result<()> {
    let mut seconds = Vec::new();
    for _ in 0..runs()? {
        let target = tempfile::tempdir()?;
        let began = Instant::now();
        let status = Command::new(env!("CARGO"))
            .args(["test", "--locked", "--workspace", "--no-run", "--quiet"])
            .env("CARGO_TARGET_DIR", target.path())
            .env("CARGO_INCREMENTAL", "0")
            .status()?;
        ensure!(status.success(), "the tests do not build");
        seconds.push(began.elapsed().as_secs_f64());
    }
    let took = spread(&seconds, 0, |&seconds| seconds);
    print_table(&["cold build of the tests, s"], vec![vec![took]]);
    Ok(())
}

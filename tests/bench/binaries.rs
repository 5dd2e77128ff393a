//! Finds the functions' built binaries, and measures their processes.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use hookbook_local::Function;

/// Whose functions are measured. `tests/bench/run` builds both.
#[derive(Clone, Copy)]
pub(crate) enum Release {
    Present,
    /// This is version 0.1.
    Last,
}

impl Release {
    /// Returns the path of the zip that cargo-lambda builds for a function.
    pub(crate) fn zip_of(self, function: &str) -> String {
        format!("target/{}/{function}/bootstrap.zip", self.folder())
    }

    /// Unpacks a function's zip under `scratch`, and returns the path of its binary.
    pub(crate) fn unpack(self, function: &str, scratch: &Path) -> Result<PathBuf> {
        let zip = self.zip_of(function);
        let destination = scratch.join(self.folder()).join(function);
        let status = Command::new("python3")
            .args(["-m", "zipfile", "-e", &zip])
            .arg(&destination)
            .status()?;
        ensure!(status.success(), "cannot unpack {zip}");

        let binary = destination.join("bootstrap");
        fs::set_permissions(&binary, fs::Permissions::from_mode(0o755))?;
        Ok(binary)
    }

    fn folder(self) -> &'static str {
        match self {
            Self::Present => "lambda",
            Self::Last => "last-lambda",
        }
    }
}

/// Returns a command that has dummy credentials, and sends its AWS calls to `endpoint_url`.
pub(crate) fn offline_command(program: &Path, endpoint_url: &str) -> Command {
    let mut command = Command::new(program);
    command
        .stdout(Stdio::null())
        .env_clear()
        .env("PATH", env::var_os("PATH").unwrap_or_default())
        .env("AWS_ACCESS_KEY_ID", "test")
        .env("AWS_SECRET_ACCESS_KEY", "test")
        .env("AWS_EC2_METADATA_DISABLED", "true")
        .env("AWS_REGION", "us-east-1")
        .env("AWS_DEFAULT_REGION", "us-east-1")
        .env("AWS_ENDPOINT_URL", endpoint_url)
        .env("HOOKBOOK_TABLE", "hookbook")
        .env("HOOKBOOK_PARAMETERS", "/bench");
    command
}

/// Returns the peak resident memory of the process. As on Lambda, a megabyte is 1,024 KiB.
pub(crate) fn peak_megabytes(process: u32) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let (_, rest) = status
        .split_once("VmHWM:")
        .context("the process has ended")?;
    let kibibytes = first_number(rest)?;
    Ok(kibibytes / 1024.0)
}

/// Returns the CPU time that all threads of the process have had.
pub(crate) fn cpu_ms(function: &Function) -> Result<f64> {
    let mut nanoseconds = 0.0;
    for thread in fs::read_dir(format!("/proc/{}/task", function.process_id()))? {
        let statistics = fs::read_to_string(thread?.path().join("schedstat"))?;
        nanoseconds += first_number(&statistics)?;
    }
    Ok(nanoseconds / 1e6)
}

fn first_number(text: &str) -> Result<f64> {
    let word = text.split_whitespace().next().unwrap_or_default();
    Ok(word.parse()?)
}

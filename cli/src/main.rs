//! The `hookbook` command.

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::Parser;
use hookbook::{Cli, Finding};

#[tokio::main]
async fn main() -> ExitCode {
    match Cli::parse().run().await {
        Ok(Finding::Fine) => ExitCode::SUCCESS,
        Ok(Finding::Problem) => ExitCode::from(1),
        // The reader, such as `head`, has all that it wanted.
        Err(error)
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

//! The `hookbook` command.

use std::io;
use std::process::ExitCode;

use anstream::eprintln;
use clap::Parser;
use hookbook::{Cli, Exit};
use hookbook_engine::inert::printable_lines;

#[tokio::main]
async fn main() -> ExitCode {
    match Cli::parse().run().await {
        Ok(Exit::Fine) => ExitCode::SUCCESS,
        Ok(Exit::Problem) => ExitCode::from(1),
        Err(error) if reader_has_left(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", printable_lines(&format!("{error:#}")));
            ExitCode::from(2)
        }
    }
}

/// Tells whether the reader of our output, such as `head`, has had all that it wanted.
fn reader_has_left(error: &anyhow::Error) -> bool {
    let io_error = match error.downcast_ref() {
        Some(hookbook_engine::Error::Output(error)) => Some(error),
        _ => error.downcast_ref::<io::Error>(),
    };
    io_error.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

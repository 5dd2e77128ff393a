//! The `hookbook` command line. Each command parses its arguments, calls the engine, and prints.
//!
//! It never decides what becomes of an event, and never reads or writes an item itself. `dev` and
//! `lab` also run the Lambda functions' handlers, on emulators in this process.

mod arguments;
mod cli;
mod commands;
mod deployment;
mod dev;
pub mod embedded;
mod lab;
mod output;
mod progress;
mod sender;
mod text_file;
mod trouble;

pub use cli::{Cli, Exit};

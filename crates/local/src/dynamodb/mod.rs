//! An embedded DynamoDB.

mod server;

use std::path::Path;
use std::{net, thread};

use anyhow::{Context, Result};
use dynoxide::Database;
use hookbook_store::{Table, sdk_for_loopback};
use tokio::net::TcpListener;
use tokio::runtime;
use tokio::sync::oneshot;

use crate::{loopback, serve_to_programs};

/// A running DynamoDB emulator that holds Hookbook's table. It stops when this is dropped.
pub struct Dynamo {
    /// The loopback port on which it answers.
    pub port: u16,
    database: Database,
    _stop: oneshot::Sender<()>,
}

impl Dynamo {
    /// The name of the table.
    pub const TABLE: &str = "hookbook";

    /// Serves Hookbook's table from a SQLite file, or from memory if none is given.
    pub async fn start(file: Option<&Path>) -> Result<Self> {
        let database = open(file)?;
        let (listener, port) = loopback().await?;
        let stop = serve_on_own_thread(listener.into_std()?, database.clone())?;

        let table = Table::new(&sdk_for_loopback(port), Self::TABLE);
        table.create_if_absent().await?;
        Ok(Self {
            port,
            database,
            _stop: stop,
        })
    }

    /// Deletes the items whose time is up, as DynamoDB does by itself. This reads the whole table.
    pub fn delete_expired(&self) -> Result<()> {
        self.database.sweep_ttl()?;
        Ok(())
    }
}

fn open(file: Option<&Path>) -> Result<Database> {
    let Some(file) = file else {
        return Ok(Database::memory()?);
    };
    let path = file
        .to_str()
        .context("the data folder's path is not UTF-8")?;
    Ok(Database::new(path)?)
}

/// Serves the database until the returned sender is dropped.
///
/// SQLite blocks, and takes one call at a time. On a thread of its own it holds up nothing else.
fn serve_on_own_thread(
    listener: net::TcpListener,
    database: Database,
) -> Result<oneshot::Sender<()>> {
    let (stop, stopped) = oneshot::channel();
    let runtime = runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let serve_until_stopped = async move {
        let listener = TcpListener::from_std(listener)?;
        tokio::spawn(serve_to_programs(listener, server::routes(database)));
        stopped.await?;
        anyhow::Ok(())
    };
    thread::spawn(move || runtime.block_on(serve_until_stopped));
    Ok(stop)
}

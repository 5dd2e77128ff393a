//! An embedded DynamoDB.

use std::path::Path;

use anyhow::{Context, Result};
use dynoxide::Database;
use hookbook_store::{Table, sdk_for_loopback};
use tokio::sync::oneshot;

use crate::loopback;

pub struct Dynamo {
    pub port: u16,
    _stop: oneshot::Sender<()>,
}

impl Dynamo {
    pub const TABLE: &str = "hookbook";

    /// Serves Hookbook's table from a SQLite file, or from memory.
    pub async fn start(file: Option<&Path>) -> Result<Self> {
        let database = match file {
            Some(file) => Database::new(
                file.to_str()
                    .context("the data folder's path is not UTF-8")?,
            ),
            None => Database::memory(),
        }?;
        database.sweep_ttl()?;
        let (listener, port) = loopback().await?;
        let listener = listener.into_std()?;
        let (stop, stopped) = oneshot::channel();
        // SQLite blocks, and takes one call at a time. On a thread of its own it holds up nothing else.
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        std::thread::spawn(move || {
            runtime.block_on(async {
                tokio::spawn(dynoxide::server::serve_on(
                    tokio::net::TcpListener::from_std(listener)?,
                    database,
                ));
                anyhow::Ok(stopped.await?)
            })
        });
        Table::new(&sdk_for_loopback(port), Self::TABLE)
            .create_if_absent()
            .await?;
        Ok(Self { port, _stop: stop })
    }
}

//! The file itself: how it is opened, brought up to date, and made anew.
//!
//! An update is one transaction, so a command that is killed leaves the file as it was. One command
//! updates it at a time, and any number may read it meanwhile.

mod bookmark;
mod changes;
mod folder;
mod intake;
mod reading;
mod rows;
mod update;

use std::path::PathBuf;

use hookbook_books::{EndpointName, Record};
use hookbook_engine::{Engine, Progress};
use hookbook_providers::{Provider, provider_of};
use hookbook_store::RecordKey;
use jiff::Timestamp;
use rusqlite::Connection;

use bookmark::Bookmark;
use folder::{Folder, Lock};
pub(crate) use intake::columns_of;
use reading::Pins;

use crate::{Error, Freshness, Result, Zone, sql};

/// One deployment's report file.
pub struct ReportFile(Folder);

/// The answer to a question, and how far it can be trusted.
pub struct Answer<T> {
    /// What the question gave.
    pub value: T,
    /// What it holds, and what it may lack.
    pub freshness: Freshness,
}

/// The file as it was at one moment, and the time zone that it is read in.
pub struct Snapshot {
    pub(crate) file: Connection,
    pub(crate) zone: Zone,
    pub(crate) now: Timestamp,
    pins: Pins,
}

impl ReportFile {
    /// Keeps the file in this folder, which is made for its owner alone if it is not there.
    pub fn in_folder(path: PathBuf) -> Result<Self> {
        Folder::create(path).map(Self)
    }

    /// Brings the file up to date, and puts a question to it. If the file proves damaged or
    /// outdated at any point, it is made anew and asked again.
    pub async fn ask<T>(
        &self,
        engine: &Engine,
        zone: &Zone,
        progress: &dyn Progress,
        question: impl Fn(&Snapshot) -> Result<T>,
    ) -> Result<Answer<T>> {
        let ask_under = async |lock: Lock| {
            let file = self.0.open_file(&lock)?;
            let freshness = Box::pin(update::update(&file, engine, progress)).await?;
            let snapshot = Snapshot::take(file, zone.clone(), engine.now())?;
            drop(lock);
            let value = question(&snapshot)?;
            Ok(Answer { value, freshness })
        };
        let first: Result<_> = ask_under(self.0.lock(progress).await?).await;
        match first {
            Err(error) if error.calls_for_new_file() => {
                let lock = self.0.lock(progress).await?;
                self.0.remove_file(&lock)?;
                ask_under(lock).await
            }
            answered => answered,
        }
    }
}

impl Snapshot {
    fn take(file: Connection, zone: Zone, now: Timestamp) -> Result<Self> {
        let pins = Bookmark::load(&file)?.pins;
        let snapshot = Self {
            file,
            zone,
            now,
            pins,
        };
        sql::define_views(&snapshot)?;
        // A transaction sees the file as it was at its first read.
        let begin = "PRAGMA query_only = ON; BEGIN; SELECT count(*) FROM bookmark;";
        snapshot.file.execute_batch(begin)?;
        Ok(snapshot)
    }

    /// Returns what the processed events say of an object, which may be nothing.
    pub(crate) fn record(&self, key: &RecordKey) -> Result<Record> {
        rows::stored_record(&self.file, &key.endpoint, &key.object)
    }

    /// Returns the provider that has read an endpoint's events.
    pub(crate) fn provider(&self, endpoint: &EndpointName) -> Result<&'static dyn Provider> {
        let pin = self.pins.get(endpoint).ok_or(Error::Outdated)?;
        Ok(provider_of(&pin.rules.format)?)
    }
}

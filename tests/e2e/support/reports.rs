//! A report file in a folder of its own.

use std::fs;
use std::path::PathBuf;

use hookbook_engine::{Engine, Silent};
use hookbook_reports::{Answer, ReportFile, Result, Snapshot, Zone};
use serde_json::{Value, json};
use tempfile::TempDir;

const VIEWS: [&str; 5] = [
    "customers",
    "subscriptions",
    "ledger",
    "mrr_changes",
    "events",
];

pub(crate) struct Reports {
    home: TempDir,
    pub(crate) zone: Zone,
}

impl Reports {
    pub(crate) fn new() -> Self {
        Self::in_zone("UTC")
    }

    pub(crate) fn in_zone(name: &str) -> Self {
        Self {
            home: TempDir::new().unwrap(),
            zone: Zone::named(name).unwrap(),
        }
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.home.path().join("reports.db")
    }

    pub(crate) async fn try_to_ask<T>(
        &self,
        engine: &Engine,
        question: impl Fn(&Snapshot) -> Result<T>,
    ) -> Result<Answer<T>> {
        let file = ReportFile::in_folder(self.home.path().into())?;
        Box::pin(file.ask(engine, &self.zone, &Silent, question)).await
    }

    pub(crate) async fn ask<T>(
        &self,
        engine: &Engine,
        question: impl Fn(&Snapshot) -> Result<T>,
    ) -> T {
        self.try_to_ask(engine, question).await.unwrap().value
    }

    /// Returns each row of a query as a list.
    pub(crate) async fn rows(&self, engine: &Engine, query: &str) -> Value {
        json!(self.ask(engine, |file| file.sql(query)).await.values)
    }

    /// Brings the file up to date, and asserts that it shows all that a new one does.
    pub(crate) async fn assert_equals_a_new_one(&self, engine: &Engine) {
        let everything = |file: &Snapshot| {
            let mut rows = Vec::new();
            for view in VIEWS {
                let values = file.sql(&format!("SELECT * FROM {view}"))?.values;
                rows.extend(values.iter().map(|row| format!("{view}: {}", json!(row))));
            }
            let names =
                file.sql("SELECT name, person FROM names JOIN objects ON number = object")?;
            rows.extend(names.values.iter().map(|row| json!(row).to_string()));
            rows.sort();
            Ok(rows)
        };
        let updated = self.ask(engine, everything).await;
        let new = Self::in_zone(self.zone.name())
            .ask(engine, everything)
            .await;
        let stray = Vec::from_iter(updated.iter().filter(|row| !new.contains(row)));
        let missing = Vec::from_iter(new.iter().filter(|row| !updated.contains(row)));
        assert!(updated == new, "stray: {stray:#?}\nmissing: {missing:#?}");
    }

    /// Tells whether any byte of the folder spells this, used or not.
    pub(crate) fn has_trace_of(&self, text: &str) -> bool {
        let mut files = fs::read_dir(self.home.path()).unwrap();
        files.any(|file| {
            String::from_utf8_lossy(&fs::read(file.unwrap().path()).unwrap()).contains(text)
        })
    }
}

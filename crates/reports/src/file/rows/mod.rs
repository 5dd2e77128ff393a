//! Works out the rows that follow from each object's statements.

mod money;
mod object;
mod owner;
mod subscription;

use std::collections::{BTreeMap, BTreeSet};

use hookbook_books::{EndpointName, ObjectKey, Policy, RecordKind};
use hookbook_engine::{Progress, Stage};
use hookbook_store::PinnedRules;
use rusqlite::{Connection, Params};

use object::Object;
pub(super) use object::stored_record;

use crate::Result;
use crate::columns::Queries;

/// The objects whose rows must be worked out again.
pub(super) struct StaleObjects<'a> {
    file: &'a Connection,
    /// Parents come before their children, and a checkout before its payment.
    in_turn: BTreeSet<(u8, RecordKind, i64)>,
}

impl<'a> StaleObjects<'a> {
    pub(super) fn new(file: &'a Connection) -> Self {
        Self {
            file,
            in_turn: BTreeSet::new(),
        }
    }

    /// Adds an object, and returns its number.
    pub(super) fn add(&mut self, endpoint: &EndpointName, key: &ObjectKey) -> Result<i64> {
        let number = number_of(self.file, endpoint, key)?;
        self.in_turn
            .insert((key.kind.generation(), key.kind, number));
        Ok(number)
    }

    pub(super) fn add_those_stated_by(&mut self, receipt: i64) -> Result<()> {
        let sql = "SELECT number, kind FROM statements JOIN objects ON number = object
                   WHERE receipt = ?";
        self.add_selected(sql, [receipt])
    }

    pub(super) fn add_all(&mut self) -> Result<()> {
        self.add_selected("SELECT number, kind FROM objects", [])
    }

    /// Works out each object's rows, and those of whatever depends on it.
    pub(super) fn work_out(
        mut self,
        pins: &BTreeMap<EndpointName, PinnedRules>,
        policy: &Policy,
        progress: &dyn Progress,
    ) -> Result<()> {
        progress.begin(Stage::WorkingOutFigures);
        while let Some((.., number)) = self.in_turn.pop_first() {
            let object = Object::load(self.file, number, pins, policy)?;
            object.write_rows()?;
            if object.may_change_its_children() {
                let sql = "SELECT number, kind FROM parents JOIN objects ON number = child
                           WHERE parent = ?";
                self.add_selected(sql, [number])?;
            }
            for payment in object.payments_that_take_its_plan() {
                self.add(&object.endpoint, &payment)?;
            }
            progress.advance(1);
        }
        Ok(())
    }

    fn add_selected(&mut self, sql: &str, parameters: impl Params) -> Result<()> {
        let objects = self.file.select(sql, parameters, |row| {
            let kind: RecordKind = row.word("kind")?;
            Ok((kind.generation(), kind, row.get("number")?))
        })?;
        self.in_turn.extend(objects);
        Ok(())
    }
}

/// Returns an object's number, and gives it one if it has none.
fn number_of(file: &Connection, endpoint: &EndpointName, key: &ObjectKey) -> Result<i64> {
    let kind = key.kind.to_string();
    let columns = [endpoint.as_str(), &kind, key.id.as_str()];
    let sql = "SELECT number FROM objects WHERE (endpoint, kind, id) = (?, ?, ?)";
    if let Some(number) = file.find(sql, columns, |row| row.get("number"))? {
        return Ok(number);
    }
    file.run(
        "INSERT INTO objects (endpoint, kind, id) VALUES (?, ?, ?)",
        columns,
    )?;
    Ok(file.last_insert_rowid())
}

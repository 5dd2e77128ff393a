//! One subscription, payment, refund or dispute.

use hookbook_books::{PlanName, Policy, Record};
use hookbook_store::RecordKey;

use crate::columns::{Queries, text};
use crate::{Identity, LedgerEntry, Result, Snapshot, Story, Window};

/// A payment, refund or dispute, with all else that moved the same payment's money.
pub struct Payment {
    /// The object that was asked for.
    pub record: Record,
    /// Whose it is.
    pub owner: Identity,
    /// The highest plan that it was for.
    pub plan: Option<PlanName>,
    /// The payment, its refunds and its disputes, from the oldest.
    pub entries: Vec<LedgerEntry>,
    /// What happened to those.
    pub story: Story,
}

impl Snapshot {
    /// Says whose an object is, unless no processed event names it.
    pub fn owner_of(&self, key: &RecordKey) -> Result<Option<Identity>> {
        let sql = "SELECT person FROM objects WHERE (endpoint, kind, id) = (?, ?, ?) AND person IS NOT NULL";
        let person = self
            .file
            .find(sql, columns_of(key), |row| row.id("person"))?;
        person.map(|person| self.identity(&person)).transpose()
    }

    /// Returns a payment, refund or dispute, unless no processed event names it.
    pub fn payment(&self, key: &RecordKey, window: Window) -> Result<Option<Payment>> {
        let Some(owner) = self.owner_of(key)? else {
            return Ok(None);
        };
        let record = self.record(key)?;
        let [endpoint, kind, id] = columns_of(key);
        let parameters = (endpoint, kind, id, text(record.payment_id()));
        let sql = "SELECT number FROM objects WHERE +endpoint = ?1 AND ((kind, id) = (?2, ?3) OR payment = ?4)";
        let related = self.file.select(sql, parameters, |row| row.get("number"))?;
        let sql = "SELECT plan FROM objects WHERE (endpoint, kind, id) = (?, ?, ?)";
        let plan = self
            .file
            .find(sql, columns_of(key), |row| row.optional_id("plan"))?;
        Ok(Some(Payment {
            record,
            owner,
            plan: plan.flatten(),
            entries: self.entries_of_objects(&related)?,
            story: self.story(&related, window)?,
        }))
    }

    /// Names enough records to show each price and each granted plan that the policy lacks.
    pub fn records_in_no_plan(&self, policy: &Policy) -> Result<Vec<RecordKey>> {
        let sql = "SELECT endpoint, kind, id, min(number) FROM states CROSS JOIN objects ON number = object
                   WHERE entitled AND plans = '[]' GROUP BY items";
        let mut keys = self.file.select(sql, [], |row| row.record_key())?;

        let sql = "SELECT endpoint, kind, id FROM objects WHERE kind = 'grant'";
        for key in self.file.select(sql, [], |row| row.record_key())? {
            let record = self.record(&key)?;
            if record
                .grant()
                .is_some_and(|grant| policy.plan(&grant.terms.plan).is_none())
            {
                keys.push(key);
            }
        }
        Ok(keys)
    }
}

fn columns_of(key: &RecordKey) -> [String; 3] {
    let object = &key.object;
    [
        key.endpoint.to_string(),
        object.kind.to_string(),
        object.id.to_string(),
    ]
}

//! What a rebuild finds.

use hookbook_books::{Change, EndpointName, Lookup, Record};
use hookbook_store::StoredRecord;
use serde::Serialize;
use serde_json::{Value, json};

const MAX_LISTED: usize = 1000;

/// Where the stored books differ from those that the receipts give.
#[derive(Debug, Default, Serialize)]
pub struct Differences {
    /// How many receipts were read.
    pub receipts: usize,
    /// How many differences there are.
    pub count: usize,
    /// The first thousand of them.
    pub differences: Vec<Difference>,
}

/// One item that is not as it should be.
#[derive(Debug, Serialize)]
pub struct Difference {
    /// Whose books hold the item.
    pub endpoint: EndpointName,
    /// A kind of record, or `total`, `pointer` (a lookup), `receipt` or `settings`.
    pub kind: String,
    /// Names the item within its kind.
    pub id: String,
    /// What is there.
    pub stored: Value,
    /// What should be there.
    pub rebuilt: Value,
}

impl Differences {
    pub(super) fn add(&mut self, difference: Difference) {
        self.count += 1;
        if self.differences.len() < MAX_LISTED {
            self.differences.push(difference);
        }
    }
}

impl Difference {
    /// Shows what the app sees of the two records, unless the difference lies beneath that.
    pub(super) fn of_record(stored: &StoredRecord, rebuilt: &Record) -> Self {
        let is_visible = rebuilt.view() != stored.record.view();
        let show = |record: &Record| {
            if is_visible {
                json!(record.view())
            } else {
                json!(record)
            }
        };
        let key = rebuilt.key();
        Self {
            endpoint: stored.endpoint.clone(),
            kind: key.kind.to_string(),
            id: key.id.to_string(),
            stored: if stored.is_damaged {
                json!("unreadable")
            } else {
                show(&stored.record)
            },
            rebuilt: show(rebuilt),
        }
    }

    pub(super) fn of_derived(endpoint: &EndpointName, change: &Change) -> Self {
        let of_lookup = |lookup: &Lookup, stored, rebuilt| Self {
            endpoint: endpoint.clone(),
            kind: "pointer".into(),
            id: format!("{} {}", lookup.by.kind(), lookup.by.value()),
            stored,
            rebuilt,
        };
        match change {
            Change::RemoveLookup(lookup) => of_lookup(lookup, json!(lookup.target.id), Value::Null),
            Change::AddLookup(lookup) => of_lookup(lookup, Value::Null, json!(lookup.target.id)),
            Change::Total {
                day,
                currency,
                before,
                after,
            } => Self {
                endpoint: endpoint.clone(),
                kind: "total".into(),
                id: format!("{day} {currency}"),
                stored: json!(before),
                rebuilt: json!(after),
            },
        }
    }
}

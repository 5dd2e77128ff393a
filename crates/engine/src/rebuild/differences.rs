//! What a rebuild finds.

use std::fmt::Display;

use hookbook_books::{Change, EndpointName, Lookup, LookupKey, Record, Rules};
use hookbook_store::{ReceiptKey, ReceiptState, StoredRecord};
use serde::Serialize;
use serde_json::{Value, json};

use crate::LeftUndone;

const MAX_LISTED: usize = 1000;

/// Where the stored books differ from those that the receipts give.
#[derive(Debug, Default, Serialize)]
pub struct Differences {
    /// How many processed receipts were read.
    pub receipts: usize,
    /// How many differences there are.
    pub count: usize,
    /// The first thousand of them.
    pub differences: Vec<Difference>,
    /// How many more items are only in an earlier release's form, and show the app the same.
    #[serde(skip_serializing_if = "is_zero")]
    pub outdated: usize,
    /// What a dry run could not compare, since workers kept changing it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub moving: Vec<String>,
    /// What could be neither proven nor mended.
    #[serde(skip_serializing_if = "LeftUndone::is_empty")]
    pub left: LeftUndone,
    /// Whether the books count any event of a connected account.
    #[serde(skip)]
    pub(crate) counts_connected: bool,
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
    /// Whether the app would notice the difference.
    #[serde(skip)]
    pub(super) is_visible: bool,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Differences {
    pub(super) fn add(&mut self, difference: Difference) {
        self.count += 1;
        if self.differences.len() < MAX_LISTED {
            self.differences.push(difference);
        }
    }

    /// Tells whether any item is not as it should be, even if only in form.
    pub(super) fn is_any(&self) -> bool {
        self.count + self.outdated > 0
    }

    pub(super) fn add_moving(
        &mut self,
        endpoint: &EndpointName,
        kind: impl Display,
        id: impl Display,
    ) {
        self.moving.push(format!("{kind} {id} at {endpoint}"));
    }

    pub(super) fn sort(&mut self) {
        self.differences
            .sort_by(|a, b| (&a.endpoint, &a.kind, &a.id).cmp(&(&b.endpoint, &b.kind, &b.id)));
    }

    /// Adds the differences of a round that another will follow.
    pub(super) fn add_mended(&mut self, round: Self) {
        self.count += round.count;
        self.outdated += round.outdated;
        self.differences.extend(round.differences);
        self.differences.truncate(MAX_LISTED);
    }

    /// Adds all that an endpoint's last round has found.
    pub(super) fn add_last_round(&mut self, mut round: Self) {
        self.receipts += round.receipts;
        self.counts_connected |= round.counts_connected;
        self.moving.append(&mut round.moving);
        self.left.extend(std::mem::take(&mut round.left));
        self.add_mended(round);
    }
}

impl Difference {
    /// The kind of a daily total.
    pub(crate) const TOTAL: &str = "total";
    /// The kind of a lookup. Programs read it, so it keeps its earlier name.
    pub(crate) const LOOKUP: &str = "pointer";

    pub(super) fn of_rules(endpoint: &EndpointName, pinned: &Rules, wanted: &Rules) -> Self {
        Self {
            endpoint: endpoint.clone(),
            kind: "settings".into(),
            id: "rules".into(),
            stored: json!(pinned),
            rebuilt: json!(wanted),
            is_visible: true,
        }
    }

    pub(super) fn of_receipt(receipt: &ReceiptKey, state: ReceiptState, why: &str) -> Self {
        Self {
            endpoint: receipt.endpoint.clone(),
            kind: "receipt".into(),
            id: receipt.id.to_string(),
            stored: json!(ReceiptState::Processed),
            rebuilt: json!(format!("{state}: {why}")),
            is_visible: true,
        }
    }

    /// Shows what the app sees of the two records, unless the difference lies beneath that.
    pub(super) fn of_record(stored: &StoredRecord, rebuilt: &Record) -> Self {
        let view_differs = rebuilt.view() != stored.record.view();
        let access_differs = rebuilt.bears_on() != stored.record.bears_on();
        let show = |record: &Record| {
            if view_differs {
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
            is_visible: view_differs || access_differs || stored.is_damaged,
        }
    }

    pub(super) fn of_derived(endpoint: &EndpointName, change: &Change) -> Self {
        let of_lookup = |lookup: &Lookup, stored, rebuilt| Self {
            endpoint: endpoint.clone(),
            kind: Self::LOOKUP.into(),
            id: format!("{} {}", lookup.by.kind(), lookup.by.value()),
            stored,
            rebuilt,
            is_visible: matches!(lookup.by, LookupKey::Customer(_) | LookupKey::Reference(_)),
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
                kind: Self::TOTAL.into(),
                id: format!("{day} {currency}"),
                stored: json!(before),
                rebuilt: json!(after),
                is_visible: true,
            },
        }
    }
}

//! One page of the books: a record, what it inherits, and everything that follows from the two.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::merge::id_of;
use crate::{Key, Kind, Merge, MoneyView, Record, SubscriptionView, Totals};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Folio {
    pub record: Record,
    /// A copy of the [parent](Self::parent)'s record, so that one item decides what the app sees.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    inherited: Option<Record>,
}

/// A value by which a folio is looked up.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pointer {
    pub kind: PointerKind,
    pub value: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum PointerKind {
    Customer,
    Reference,
    Intent,
}

/// What the app sees of a folio.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum View {
    Subscription(SubscriptionView),
    Money(MoneyView),
}

impl Key {
    /// The pointer that leads to the folios which inherit from this one.
    pub fn heirs(&self) -> Option<Pointer> {
        let kind = match self.kind {
            Kind::Customer => PointerKind::Customer,
            Kind::Intent => PointerKind::Intent,
            _ => return None,
        };
        Some(Pointer {
            kind,
            value: self.id.clone(),
        })
    }
}

impl From<Record> for Folio {
    fn from(record: Record) -> Self {
        Self {
            record,
            inherited: None,
        }
    }
}

impl Folio {
    pub fn empty(kind: Kind) -> Self {
        Record::empty(kind).into()
    }

    /// As it should be, given where to find each record.
    pub fn assemble<E>(key: &Key, record: impl Fn(&Key) -> Result<Record, E>) -> Result<Self, E> {
        let folio = Self::from(record(key)?);
        let Some(parent) = folio.parent() else {
            return Ok(folio);
        };
        Ok(folio.inherit(&parent, record(&parent)?))
    }

    /// With a fact merged in. If that gives it another parent, what it had inherited is dropped.
    #[must_use]
    pub fn learn(self, fact: Record) -> Self {
        let parent = self.parent();
        let learned = Self::from(self.record.merge(fact));
        Self {
            inherited: self.inherited.filter(|_| learned.parent() == parent),
            ..learned
        }
    }

    /// With the record of `from` merged in, if that is its parent.
    #[must_use]
    pub fn inherit(self, from: &Key, record: Record) -> Self {
        if self.parent().as_ref() != Some(from) || record.is_empty() {
            return self;
        }
        Self {
            inherited: self.inherited.merge(Some(record)),
            ..self
        }
    }

    /// Without personal data. All that a customer passes on is personal; what an intent passes on is an id.
    #[must_use]
    pub fn scrubbed(self) -> Self {
        let inherited = self
            .inherited
            .map(Record::scrubbed)
            .filter(|record| !record.is_empty());
        Self {
            record: self.record.scrubbed(),
            inherited,
        }
    }

    pub fn parent(&self) -> Option<Key> {
        let (kind, id) = match &self.record {
            Record::Subscription(subscription) => (Kind::Customer, subscription.customer()),
            Record::Refund(refunds) => (Kind::Intent, id_of(&refunds.links.intent)),
            Record::Dispute(dispute) => (Kind::Intent, id_of(&dispute.links.intent)),
            _ => return None,
        };
        Some(Key { kind, id: id? })
    }

    pub fn pointers(&self) -> BTreeSet<Pointer> {
        let reference = self.subscription("").and_then(|view| view.reference);
        let by_reference = reference.map(|value| Pointer {
            kind: PointerKind::Reference,
            value,
        });
        self.parent()
            .and_then(|parent| parent.heirs())
            .into_iter()
            .chain(by_reference)
            .collect()
    }

    pub fn subscription(&self, id: &str) -> Option<SubscriptionView> {
        match (&self.record, &self.inherited) {
            (Record::Subscription(subscription), Some(Record::Customer(customer))) => {
                subscription.view(id, customer)
            }
            (Record::Subscription(subscription), _) => subscription.view(id, &Default::default()),
            _ => None,
        }
    }

    pub fn money(&self, id: &str) -> Option<MoneyView> {
        let mut view = match &self.record {
            Record::Payment(payment) => payment.view(id),
            Record::Refund(refunds) => refunds.view(id),
            Record::Dispute(dispute) => dispute.view(id),
            _ => None,
        }?;
        if let (None, Some(Record::Intent(intent))) = (&view.payment, &self.inherited) {
            view.payment = id_of(&intent.payment);
        }
        Some(view).filter(|view| !view.entries.is_empty())
    }

    pub fn view(&self, id: &str) -> Option<View> {
        self.subscription(id)
            .map(View::Subscription)
            .or_else(|| self.money(id).map(View::Money))
    }

    /// What this folio adds to each day.
    pub fn postings(&self) -> Totals {
        self.money("").map(|view| view.totals()).unwrap_or_default()
    }
}

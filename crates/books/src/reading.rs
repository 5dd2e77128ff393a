//! What a format makes of one document.

use serde::{Deserialize, Serialize};

use crate::{Basis, Fact, Key, Kind, Record, Rules};

/// Holds the facts for every setting of the rules, so that it can stand in for a body that has been removed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub livemode: Option<bool>,
    /// Each fact, and the basis of revenue that it is limited to.
    pub facts: Vec<(Option<Basis>, Fact)>,
    /// An object that must be fetched before the event's story is whole.
    pub want: Option<Want>,
    /// The customer and the objects that the event names, which tie it to a person.
    pub mentions: Vec<Key>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Want {
    pub kind: ObjectKind,
    pub id: String,
}

/// The objects that can be fetched from a provider.
#[derive(
    Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ObjectKind {
    Customer,
    Checkout,
    Subscription,
    /// A Stripe invoice, or a Paddle transaction.
    Invoice,
    InvoicePayment,
    Charge,
    /// A Stripe refund, or any Paddle adjustment.
    Refund,
    Dispute,
}

impl Reading {
    pub fn add(&mut self, id: &str, record: Record) {
        self.facts.push((
            None,
            Fact {
                id: id.into(),
                record,
            },
        ));
    }

    pub fn is_of_other_mode(&self, rules: &Rules) -> bool {
        self.livemode
            .zip(rules.livemode)
            .is_some_and(|(ours, wanted)| ours != wanted)
    }

    /// The facts that count under these rules.
    pub fn facts(&self, rules: &Rules) -> Vec<Fact> {
        let counts = |basis: &Option<Basis>| {
            !self.is_of_other_mode(rules) && basis.is_none_or(|b| b == rules.revenue)
        };
        let mut facts: Vec<_> = self
            .facts
            .iter()
            .filter(|(basis, _)| counts(basis))
            .map(|(_, fact)| fact.clone())
            .collect();
        for fact in &mut facts {
            if let Record::Subscription(subscription) = &mut fact.record {
                subscription.entitle(&rules.entitled_statuses);
            }
        }
        facts
    }

    pub fn want(&self, rules: &Rules) -> Option<&Want> {
        self.want.as_ref().filter(|_| !self.is_of_other_mode(rules))
    }

    /// The subscription that the event is about.
    pub fn subject(&self) -> Option<&str> {
        self.facts
            .iter()
            .find(|(_, fact)| matches!(fact.record, Record::Subscription(_)))
            .map(|(_, fact)| &*fact.id)
    }

    /// The event is erased if one of these is: its customer or, where it names none, any of its objects.
    pub fn owners(&self) -> impl Iterator<Item = &Key> {
        let names_customer = self.mentions.iter().any(|key| key.kind == Kind::Customer);
        self.mentions
            .iter()
            .filter(move |key| !names_customer || key.kind == Kind::Customer)
    }

    /// These are erased with the event, so that one which names only them, as a dispute does, is found too.
    pub fn objects(&self) -> impl Iterator<Item = &Key> {
        self.mentions
            .iter()
            .filter(|key| key.kind != Kind::Customer)
    }

    #[must_use]
    pub fn scrubbed(self) -> Self {
        let scrub = |(basis, fact): (_, Fact)| {
            (
                basis,
                Fact {
                    record: fact.record.scrubbed(),
                    ..fact
                },
            )
        };
        Self {
            facts: self.facts.into_iter().map(scrub).collect(),
            ..self
        }
    }
}

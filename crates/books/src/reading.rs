//! What a provider makes of one event or object.

use std::collections::BTreeMap;
use std::ops::Not;

use serde::{Deserialize, Serialize};

use crate::merge::merge_entry;
use crate::state::ObjectState;
use crate::{
    Basis, Contact, Context, Details, Fact, ObjectId, ObjectKey, Purchase, RecordKind, Reference,
    Rules, Statement, SubscriptionId, ThinEvent,
};

/// All that one event says.
///
/// It holds the facts for every basis of revenue and either mode, so that it can stand in for a
/// body that has been removed, even after the rules change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// Whether the event is live or a test, if it says.
    pub livemode: Option<bool>,
    /// Whether a provider's simulator made it up, so that it says nothing of the account.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_simulated: bool,
    /// The account that it came from, if it names one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<Context>,
    /// What it says, if it only names its object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thin: Option<ThinEvent>,
    facts: Vec<ScopedFact>,
    #[serde(rename = "want")]
    missing: Option<MissingObject>,
    /// The customer and the objects that the event names, which tie it to a person.
    mentions: Vec<ObjectKey>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    details: Vec<(ObjectKey, Details)>,
    /// This is personal, so it never outlives the body.
    #[serde(skip)]
    contact: Option<(ObjectKey, Contact)>,
}

#[derive(Clone, Debug, PartialEq, serde_tuple::Serialize_tuple, Deserialize)]
struct ScopedFact {
    /// When set, the fact counts under this basis alone.
    only_under: Option<Basis>,
    fact: Fact,
}

/// An object that must be fetched from the provider, since the event does not hold all of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MissingObject {
    /// Which of the provider's collections holds it.
    pub kind: ObjectKind,
    /// Its id in that collection.
    pub id: ObjectId,
}

/// The kinds of object that a provider's API may have.
#[derive(
    Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ObjectKind {
    /// A customer, whose metadata may hold a reference.
    Customer,
    /// A checkout session.
    Checkout,
    /// A subscription.
    Subscription,
    /// A bill, whatever the provider calls it.
    Invoice,
    /// What ties an invoice to an attempt to collect it.
    InvoicePayment,
    /// A charge to a card or a bank account.
    Charge,
    /// A refund, or any other adjustment that the provider lists among its refunds.
    Refund,
    /// A dispute.
    Dispute,
    /// What a checkout sold, under the checkout's id.
    LineItems,
}

impl Reading {
    /// Adds a fact that counts under any basis.
    pub fn add(&mut self, fact: Fact) {
        self.facts.push(ScopedFact {
            only_under: None,
            fact,
        });
    }

    /// Adds a fact that counts under one basis only.
    pub fn add_under(&mut self, basis: Basis, fact: Fact) {
        self.facts.push(ScopedFact {
            only_under: Some(basis),
            fact,
        });
    }

    /// Notes that the event names this object, so that an erasure can find the event.
    pub fn mention(&mut self, key: ObjectKey) {
        self.mentions.push(key);
    }

    /// Adds what the reports need of an object.
    pub fn add_details(&mut self, key: ObjectKey, details: Details) {
        self.details.push((key, details));
    }

    /// Notes who the owner of an object is.
    pub fn set_contact(&mut self, key: ObjectKey, contact: Contact) {
        self.contact = Some((key, contact));
    }

    /// Notes that the event's story is not whole until this object has been fetched.
    pub fn set_missing(&mut self, kind: ObjectKind, id: ObjectId) {
        self.missing = Some(MissingObject { kind, id });
    }

    /// Tells whether it comes from a seller's account, and not from the user's own.
    pub fn is_of_connected_account(&self) -> bool {
        self.context
            .as_ref()
            .is_some_and(|context| context.is_connected)
    }

    /// Tells whether it has any effect under these rules.
    pub fn counts(&self, rules: &Rules) -> bool {
        let is_foreign = self.is_of_connected_account() && !rules.connected_accounts;
        !is_foreign && !rules.excludes_mode(self.livemode)
    }

    /// Returns the facts that count under these rules: one for each object, and parents first.
    pub fn facts(&self, rules: &Rules) -> Vec<Fact> {
        if !self.counts(rules) {
            return Vec::new();
        }
        let mut states = BTreeMap::new();
        for ScopedFact { only_under, fact } in &self.facts {
            if only_under.is_some_and(|basis| basis != rules.revenue) {
                continue;
            }
            let mut state = fact.state.clone();
            if let ObjectState::Subscription(subscription) = &mut state {
                subscription.entitle(&rules.entitled_statuses);
            }
            merge_entry(&mut states, fact.key(), state);
        }
        let mut facts: Vec<_> = states
            .into_iter()
            .map(|(key, state)| Fact::new(key.id.as_str(), state))
            .collect();
        facts.sort_by_key(|fact| fact.state.kind().generation());
        facts
    }

    /// Returns all that counts under these rules, by the object that it is about.
    pub fn into_statements(self, rules: &Rules) -> BTreeMap<ObjectKey, Statement> {
        let mut statements = BTreeMap::<_, Statement>::new();
        if !self.counts(rules) {
            return statements;
        }
        for fact in self.facts(rules) {
            let statement = statements.entry(fact.key()).or_default();
            statement.fact = Some(fact);
        }
        for (key, details) in self.currencies_paid_in().into_iter().chain(self.details) {
            statements.entry(key).or_default().details.add(details);
        }
        if let Some((key, contact)) = self.contact {
            statements.entry(key).or_default().contact = Some(contact);
        }
        statements
    }

    /// Gives a subscription the currency of its payment, which even the oldest kept reading has.
    fn currencies_paid_in(&self) -> Vec<(ObjectKey, Details)> {
        let paid_in = |ScopedFact { fact, .. }: &ScopedFact| {
            let ObjectState::Payment(payment) = &fact.state else {
                return None;
            };
            let id = payment.links.subscription.as_ref()?;
            let key = ObjectKey::from(id);
            let details = Details {
                currency: Some(payment.stated()?.currency.clone()),
                ..Details::default()
            };
            Some((key, details))
        };
        self.facts.iter().filter_map(paid_in).collect()
    }

    /// Returns the object that must be fetched, if the event counts under these rules.
    pub fn missing(&self, rules: &Rules) -> Option<&MissingObject> {
        self.missing.as_ref().filter(|_| self.counts(rules))
    }

    /// Returns the one-off purchase that the event tells of, if it does not list what was bought.
    pub fn purchase_without_items(&self) -> Option<(ObjectId, &Purchase)> {
        self.facts.iter().find_map(|ScopedFact { fact, .. }| {
            let ObjectState::Checkout(checkout) = &fact.state else {
                return None;
            };
            let purchase = checkout.one_off_purchase()?;
            purchase.items.is_none().then(|| (fact.key().id, purchase))
        })
    }

    /// Names the grant that the event gives, and the user whom it is for.
    pub fn grantee(&self) -> Option<(ObjectKey, &Reference)> {
        self.facts
            .iter()
            .find_map(|ScopedFact { fact, .. }| match &fact.state {
                ObjectState::Grant(grant) => {
                    Some((fact.key(), grant.view()?.terms.reference.as_ref()?))
                }
                _ => None,
            })
    }

    /// Names every record that the event bears on, under any rules.
    pub fn records(&self) -> impl Iterator<Item = ObjectKey> {
        self.facts.iter().map(|scoped| scoped.fact.key())
    }

    /// Returns the subscription that the event is about, if there is one.
    pub fn subscription(&self) -> Option<SubscriptionId> {
        let key = self
            .records()
            .find(|key| key.kind == RecordKind::Subscription)?;
        Some(key.id.as_str().into())
    }

    /// Returns the objects whose erasure erases this event too: its customer and its grant or, where
    /// it names neither, every object that it does name.
    pub fn owners(&self) -> Vec<&ObjectKey> {
        let (personal, others): (Vec<_>, Vec<_>) = self
            .mentions
            .iter()
            .partition(|key| matches!(key.kind, RecordKind::Customer | RecordKind::Grant));
        if personal.is_empty() {
            others
        } else {
            personal
        }
    }

    /// Returns the objects that are erased along with this event. That is how an erasure finds an
    /// event which names no customer, as a dispute's does.
    pub fn objects(&self) -> impl Iterator<Item = &ObjectKey> {
        self.mentions
            .iter()
            .filter(|key| key.kind != RecordKind::Customer)
    }

    /// Returns the same reading without personal data.
    #[must_use]
    pub fn scrubbed(mut self) -> Self {
        // An invoice's number may begin with its customer's name.
        for (_, details) in &mut self.details {
            details.invoice_number = None;
        }
        let facts = self.facts.into_iter().map(|scoped| ScopedFact {
            fact: scoped.fact.scrubbed(),
            ..scoped
        });
        Self {
            facts: facts.collect(),
            contact: None,
            ..self
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_belongs_to_its_customer_or_else_to_the_objects_that_it_names() {
        let invoice = ObjectKey::new(RecordKind::Payment, "7");
        let customer = ObjectKey::new(RecordKind::Customer, "9");
        let mut reading = Reading::default();

        reading.mention(invoice.clone());
        assert_eq!(reading.owners(), [&invoice]);

        reading.mention(customer.clone());
        assert_eq!(reading.owners(), [&customer]);
        assert_eq!(Vec::from_iter(reading.objects()), [&invoice]);
    }
}

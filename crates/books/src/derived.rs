//! What is stored beside the records to make reading cheap: daily totals, and lookups.
//!
//! All of it is a pure function of the records. A commit compares what one record gave before and
//! after a change. A rebuild compares what is stored with what all the records give. Both use
//! [`Derived::changes_to`].

use std::collections::BTreeSet;
use std::ops::AddAssign;

use jiff::civil::Date;

use crate::{Currency, Figures, Lookup, LookupKey, Record, Totals};

/// The rows that follow from some records.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Derived {
    /// What the records add to each day.
    pub totals: Totals,
    /// The ways to find the records, other than by their own keys.
    pub lookups: BTreeSet<Lookup>,
}

/// One derived row that is not as it should be.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// The lookup is there, and should not be.
    RemoveLookup(Lookup),
    /// The lookup is missing.
    AddLookup(Lookup),
    /// A day's figures in one currency differ.
    Total {
        /// The UTC day.
        day: Date,
        /// The currency of the figures.
        currency: Currency,
        /// The figures as they are.
        before: Figures,
        /// The figures as they should be.
        after: Figures,
    },
}

impl Record {
    /// Returns the rows that follow from this record alone.
    pub fn derived(&self) -> Derived {
        let parents = self.parents();
        let by_parents = parents
            .iter()
            .filter_map(|parent| LookupKey::of_child(parent, self.key().kind));
        let keys = by_parents.chain(self.bears_on().map(LookupKey::Reference));
        Derived {
            totals: self.money().map(|money| money.totals()).unwrap_or_default(),
            lookups: keys
                .map(|by| Lookup {
                    by,
                    target: self.key().clone(),
                })
                .collect(),
        }
    }
}

impl Derived {
    /// Lists what must change for these rows to become the `wanted` ones.
    pub fn changes_to(&self, wanted: &Self) -> Vec<Change> {
        let mut changes = Vec::new();
        for stray in self.lookups.difference(&wanted.lookups) {
            changes.push(Change::RemoveLookup(stray.clone()));
        }
        for missing in wanted.lookups.difference(&self.lookups) {
            changes.push(Change::AddLookup(missing.clone()));
        }
        for differing in wanted.totals.minus(&self.totals).days() {
            changes.push(Change::Total {
                before: self.totals.on(differing.day, &differing.currency),
                after: wanted.totals.on(differing.day, &differing.currency),
                day: differing.day,
                currency: differing.currency,
            });
        }
        changes
    }
}

impl AddAssign for Derived {
    fn add_assign(&mut self, other: Self) {
        self.totals.extend(other.totals.days());
        self.lookups.extend(other.lookups);
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use jiff::civil::date;

    use super::*;
    use crate::{Fact, Links, ObjectKey, Paid, Payment, RecordKind, Stamp, Status};

    fn stamp(second: i64) -> Stamp {
        Stamp::of_event("evt_1".into(), Timestamp::constant(second, 0))
    }

    fn payment(second: i64) -> Record {
        let stamp = stamp(second);
        let paid = Paid {
            amount: 900,
            tax: 0,
            currency: "usd".into(),
            at: stamp.at,
        };
        Fact::payment(&"in_1".into(), Payment::new(&stamp, paid, Links::default())).into()
    }

    fn subscription_of(customer: &str) -> Record {
        Fact::subscription_paid(
            &"sub_1".into(),
            &stamp(0),
            Status::Active,
            Some(customer.into()),
            None,
        )
        .into()
    }

    #[test]
    fn a_payment_that_is_dated_anew_moves_between_two_days() {
        let paid = Figures {
            gross: 900,
            payments: 1,
            ..Figures::default()
        };
        let total = |day, before, after| Change::Total {
            day: date(1970, 1, day),
            currency: "usd".into(),
            before,
            after,
        };
        assert_eq!(
            payment(0).derived().changes_to(&payment(86_400).derived()),
            [
                total(1, paid, Figures::default()),
                total(2, Figures::default(), paid)
            ]
        );
    }

    #[test]
    fn a_subscription_that_changes_hands_moves_its_lookup() {
        let lookup = |customer: &str| Lookup {
            by: LookupKey::Customer(customer.into()),
            target: ObjectKey::new(RecordKind::Subscription, "sub_1"),
        };
        assert_eq!(
            subscription_of("cus_a")
                .derived()
                .changes_to(&subscription_of("cus_b").derived()),
            [
                Change::RemoveLookup(lookup("cus_a")),
                Change::AddLookup(lookup("cus_b"))
            ]
        );
    }

    #[test]
    fn a_change_within_one_day_changes_no_row() {
        assert_eq!(payment(0).derived().changes_to(&payment(60).derived()), []);
    }
}

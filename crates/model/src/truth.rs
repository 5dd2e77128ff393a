//! What really happened, and the audit of the read API's answers against it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::life::{Customer, Subscription};

const COLUMNS: [&str; 5] = ["gross", "tax", "refunded", "disputed", "payments"];
pub(crate) const GROSS: usize = 0;
pub(crate) const TAX: usize = 1;
pub(crate) const REFUNDED: usize = 2;
pub(crate) const DISPUTED: usize = 3;
pub(crate) const PAYMENTS: usize = 4;

/// By day and currency.
type Sheet = BTreeMap<(String, String), [i64; 5]>;

#[derive(Default)]
pub struct Truth {
    pub(crate) subscriptions: BTreeMap<String, TrueSubscription>,
    days: Sheet,
}

pub(crate) struct TrueSubscription {
    customer: String,
    reference: Option<String>,
    pub(crate) state: Subscription,
    pub(crate) paid_through: Option<i64>,
    /// If its last events do not show their order, the `cancel_at` of each. Otherwise empty.
    pub(crate) tied_cancel_ats: Vec<Option<i64>>,
}

impl TrueSubscription {
    pub(crate) fn new(
        customer: &Customer,
        state: &Subscription,
        reference: Option<String>,
    ) -> Self {
        Self {
            customer: format!("cus_{}", customer.serial),
            reference,
            state: state.clone(),
            paid_through: None,
            tied_cancel_ats: Vec::new(),
        }
    }
}

/// What the books had to go on.
#[derive(Clone, Copy, PartialEq)]
pub enum Precision {
    /// Every event and nothing else: each day must be right, and a tie that cannot be settled must be owned up to.
    Events,
    /// The provider's API too. That settles ties, but does not say on which day a refund failed.
    WithFetches,
}

impl Truth {
    pub(crate) fn post(&mut self, at: i64, currency: &str, column: usize, amount: i64) {
        let day = Timestamp::from_second(at)
            .unwrap_or_default()
            .strftime("%F")
            .to_string();
        self.days.entry((day, currency.into())).or_default()[column] += amount;
    }

    pub fn subscription_ids(&self) -> impl Iterator<Item = &str> {
        self.subscriptions.keys().map(String::as_str)
    }

    /// Every difference between the truth and these answers of the read API.
    pub fn audit(
        &self,
        subscriptions: &BTreeMap<String, Value>,
        revenue: &Value,
        precision: Precision,
    ) -> Vec<String> {
        let mut faults = Vec::new();
        for (id, truth) in &self.subscriptions {
            let (answer, state) = (subscriptions.get(id).unwrap_or(&Value::Null), &truth.state);
            let undecided = precision == Precision::Events && !truth.tied_cancel_ats.is_empty();
            let status = if state.status == "incomplete_expired" {
                "canceled"
            } else {
                state.status
            };
            let expected = [
                ("/status", json!(status)),
                ("/providerStatus", json!(state.status)),
                (
                    "/entitled",
                    json!(["trialing", "active", "past_due"].contains(&status)),
                ),
                ("/customer", json!(truth.customer)),
                ("/reference", json!(truth.reference)),
                ("/paidThrough", json!(truth.paid_through)),
                ("/currentPeriodEnd", json!(state.period_end)),
                ("/items/0/price", json!(format!("price_{}", state.price))),
                ("/items/0/quantity", json!(state.quantity)),
                ("/ambiguous", json!(undecided)),
            ];
            for (field, expected) in expected {
                let found = answer.pointer(field).unwrap_or(&Value::Null);
                faults.extend(
                    (*found != expected)
                        .then(|| format!("{id}{field} is {found}, but should be {expected}")),
                );
            }
            let allowed = if undecided {
                truth.tied_cancel_ats.as_slice()
            } else {
                &[state.cancel_at]
            };
            let found = &answer["cancelAt"];
            if !allowed.iter().any(|at| *found == json!(at)) {
                let allowed: Vec<_> = allowed.iter().map(|at| json!(at).to_string()).collect();
                let allowed = allowed.join(" or ");
                faults.push(format!("{id}/cancelAt is {found}, but should be {allowed}"));
            }
        }

        let totals = self
            .days
            .iter()
            .map(|((_, currency), figures)| ((String::new(), currency.clone()), *figures));
        faults.extend(differences(&summed(totals), &sheet(&revenue["totals"])));
        if precision == Precision::Events {
            faults.extend(differences(
                &summed(self.days.clone()),
                &sheet(&revenue["days"]),
            ));
        }
        faults
    }
}

fn sheet(rows: &Value) -> Sheet {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let row = |row: &Value| {
        (
            (text(&row["day"]), text(&row["currency"])),
            COLUMNS.map(|column| row[column].as_i64().unwrap_or(i64::MIN)),
        )
    };
    summed(rows.as_array().into_iter().flatten().map(row))
}

fn summed(rows: impl IntoIterator<Item = ((String, String), [i64; 5])>) -> Sheet {
    let mut sheet = Sheet::new();
    for (key, figures) in rows {
        sheet
            .entry(key)
            .or_default()
            .iter_mut()
            .zip(figures)
            .for_each(|(sum, figure)| *sum += figure);
    }
    sheet.retain(|_, figures| *figures != [0; 5]);
    sheet
}

fn differences(truth: &Sheet, books: &Sheet) -> Vec<String> {
    let keys: std::collections::BTreeSet<_> = truth.keys().chain(books.keys()).collect();
    let differing = keys
        .into_iter()
        .filter(|key| truth.get(key) != books.get(key));
    differing
        .map(|key| {
            format!(
                "{COLUMNS:?} of {key:?} is {:?}, but should be {:?}",
                books.get(key),
                truth.get(key)
            )
        })
        .collect()
}

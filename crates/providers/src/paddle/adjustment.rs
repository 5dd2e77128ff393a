//! Paddle's adjustments: refunds, chargebacks and the reversals of chargebacks.

use hookbook_books::{
    Currency, CustomerId, Details, Dispute, Fact, Links, Movement, ObjectId, PaymentId,
    RefundStatus, RefundTerms, Refunds, Stamp, SubscriptionId, TaxShare,
};
use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use crate::document::Reader;
use crate::json::{Object, Result, field};

#[derive(Deserialize)]
struct Adjustment {
    #[serde(deserialize_with = "status")]
    status: RefundStatus,
    #[serde(deserialize_with = "field::id")]
    id: ObjectId,
    #[serde(deserialize_with = "field::id")]
    transaction_id: PaymentId,
    /// The action gives the direction, although a reversal's total may be negative too.
    #[serde(rename = "totals.total", deserialize_with = "field::magnitude_in_text")]
    amount: i64,
    /// This dates the adjustment in the ledger, whenever its event was sent.
    #[serde(deserialize_with = "field::time")]
    created_at: Timestamp,
    #[serde(deserialize_with = "field::currency")]
    currency_code: Currency,
    #[serde(deserialize_with = "field::optional_id")]
    subscription_id: Option<SubscriptionId>,
    #[serde(deserialize_with = "field::optional_id")]
    customer_id: Option<CustomerId>,
}

/// Reads the status of a refund, or of a chargeback, which goes through the same ones.
fn status<'de, D: Deserializer<'de>>(field: D) -> Result<RefundStatus, D::Error> {
    field::known_word(field, "adjustment status", |word| match word {
        "pending_approval" => Some(RefundStatus::Waiting),
        "approved" => Some(RefundStatus::Sent),
        "reversed" => Some(RefundStatus::Returned),
        "rejected" => Some(RefundStatus::Canceled),
        _ => None,
    })
}

pub(super) fn read(reader: &mut Reader, stamp: &Stamp, object: Object) -> Result<()> {
    let action = object.at("action").word();
    let to_fact = match action.as_str() {
        "refund" => Adjustment::as_refund,
        // On a warning, Paddle refunds the buyer to head off the chargeback.
        "chargeback" | "chargeback_warning" => Adjustment::as_chargeback,
        "chargeback_reverse" | "chargeback_warning_reverse" => Adjustment::as_reinstatement,
        // A credit changes what is owed, and not the cash.
        _ => return Ok(()),
    };
    if !action.ends_with("_reverse") {
        object.field("totals.total", field::amount_in_text)?;
    }
    let adjustment: Adjustment = object.parse()?;
    let Some(fact) = to_fact(&adjustment, stamp) else {
        return Ok(());
    };
    if action == "refund"
        && let Ok(tax) = object.field("totals.tax", field::amount_in_text)
    {
        let amount = adjustment.amount;
        let details = Details {
            tax: Some(TaxShare { amount, tax }),
            ..Details::default()
        };
        reader.reading.add_details(fact.key(), details);
    }
    reader.reading.add(fact);
    Ok(())
}

impl Adjustment {
    fn as_refund(&self, stamp: &Stamp) -> Option<Fact> {
        let terms = RefundTerms {
            amount: self.amount,
            created: self.created_at,
        };
        let mut refunds = Refunds::new(stamp, self.currency_code.clone(), self.links());
        refunds.add(self.id.clone(), stamp, terms, self.status);
        Some(Fact::refunds(&self.id, refunds))
    }

    fn as_chargeback(&self, stamp: &Stamp) -> Option<Fact> {
        let mut dispute = Dispute::new(stamp, self.currency_code.clone(), self.links());
        dispute.add_withdrawal(self.id.to_string(), self.movement()?);
        if self.status == RefundStatus::Returned {
            dispute.add_reversal(
                self.id.to_string(),
                Movement {
                    at: stamp.at,
                    amount: self.amount,
                },
            );
        }
        Some(self.under_its_transaction(dispute))
    }

    fn as_reinstatement(&self, stamp: &Stamp) -> Option<Fact> {
        let mut dispute = Dispute::new(stamp, self.currency_code.clone(), self.links());
        dispute.add_reinstatement(self.id.to_string(), self.movement()?);
        Some(self.under_its_transaction(dispute))
    }

    /// Returns the money that the adjustment moved, unless it was never approved.
    fn movement(&self) -> Option<Movement> {
        let was_approved = matches!(self.status, RefundStatus::Sent | RefundStatus::Returned);
        was_approved.then_some(Movement {
            at: self.created_at,
            amount: self.amount,
        })
    }

    /// Files a dispute under its transaction's id. A reversal does not name its chargeback, so that
    /// is where the two meet.
    fn under_its_transaction(&self, dispute: Dispute) -> Fact {
        Fact::dispute(&self.transaction_id.as_str().into(), dispute)
    }

    fn links(&self) -> Links {
        Links {
            payment: Some(self.transaction_id.clone()),
            subscription: self.subscription_id.clone(),
            customer: self.customer_id.clone(),
            intent: None,
        }
    }
}

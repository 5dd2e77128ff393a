//! Payments, and the refunds and disputes that take them back.

use std::ops::RangeInclusive;

use super::{Ended, Life};
use crate::Provider;
use crate::history::{Dispute, Happening, PaidPeriod, Payment, Refund, StripeOnly};
use crate::stripe::ApiVersion;
use crate::truth::Figures;

/// No partial refund is for more than this share of its payment, so together they never exceed it.
const MAX_REFUNDS: u8 = 3;

impl Life<'_> {
    /// Takes a payment of this price, plus a fifth in tax if it is in euros.
    pub(super) fn pay(&mut self, price: i64, period: Option<PaidPeriod>) -> Payment {
        let tax = match self.customer.currency {
            "eur" => price / 5,
            _ => 0,
        };
        let payment = Payment {
            tax,
            buyer: self.reference.clone().filter(|_| period.is_none()),
            sale: if period.is_none() { self.sale() } else { None },
            period,
            ..self.untaxed_payment(price + tax)
        };
        self.own(&payment.serial, payment.subscription_id());
        self.post_for(&payment, Figures::payment(payment.amount, tax));
        self.note_purchase(&payment);
        self.publish(Happening::Paid(&payment));
        payment
    }

    pub(super) fn untaxed_payment(&mut self, amount: i64) -> Payment {
        Payment {
            serial: self.open_invoice.take().unwrap_or_else(|| self.serial()),
            at: self.now,
            amount,
            ..Payment::default()
        }
    }

    /// Leaves the payment alone, disputes it, or refunds it or parts of it.
    pub(super) fn maybe_reverse(&mut self, mut payment: Payment) -> Result<(), Ended> {
        if payment.amount == 0 || self.chance(30) {
            return Ok(());
        }
        if payment.released == 0 && self.oddity_at_stripe(20) {
            return self.fail_debit(&payment);
        }
        // No event of Polar's would tell of a dispute.
        if self.plan.provider != Provider::Polar && self.chance(30) {
            return self.dispute(&payment);
        }
        if self.oddity(40) {
            let whole = payment.amount;
            return self.refund(&mut payment, whole..=whole);
        }
        let part = 1..=payment.amount / i64::from(MAX_REFUNDS);
        for _ in 0..self.random.u8(1..=MAX_REFUNDS) {
            self.refund(&mut payment, part.clone())?;
        }
        Ok(())
    }

    fn fail_debit(&mut self, payment: &Payment) -> Result<(), Ended> {
        self.pause()?;
        self.post_for(payment, Figures::refunded(payment.amount));
        self.publish(Happening::AtStripe(StripeOnly::DebitFailed(payment)));
        Ok(())
    }

    /// Opens a dispute, which the merchant wins half of the time, and perhaps only in part.
    fn dispute(&mut self, payment: &Payment) -> Result<(), Ended> {
        self.pause()?;
        let is_won_in_part = self.oddity(50);
        let mut dispute = Dispute {
            withdrawn_at: self.now,
            reinstated_at: None,
            reinstated: if is_won_in_part {
                payment.amount / 2
            } else {
                payment.amount
            },
        };
        self.post_for(payment, Figures::disputed(payment.amount));
        self.publish(Happening::Disputed {
            payment,
            dispute: &dispute,
        });

        if self.chance(50) {
            self.pause()?;
            dispute.reinstated_at = Some(self.now);
            self.post_for(payment, Figures::disputed(-dispute.reinstated));
            self.publish(Happening::Disputed {
                payment,
                dispute: &dispute,
            });
        }
        Ok(())
    }

    /// Makes a refund of one of these amounts, which may fail later.
    fn refund(&mut self, payment: &mut Payment, amounts: RangeInclusive<i64>) -> Result<(), Ended> {
        self.pause()?;
        let mut refund = Refund {
            serial: self.serial(),
            at: self.now,
            amount: self.random.i64(amounts),
            failed: false,
            has_status: !self.oddity(30),
        };
        self.own(&refund.serial, payment.subscription_id());
        let index = payment.refunds.len();
        payment.refunds.push(refund.clone());
        self.post_for(payment, Figures::refunded(refund.amount));
        self.publish(Happening::Refunded {
            payment,
            refund: &refund,
        });

        // A refund that was only ever part of a running total could not be matched to its failure.
        let can_fail = self.customer.api_version != ApiVersion::Of2023;
        if can_fail && self.chance(25) {
            self.pause()?;
            refund.failed = true;
            payment.refunds[index] = refund.clone();
            self.post_for(payment, Figures::refunded(-refund.amount));
            self.publish(Happening::Refunded {
                payment,
                refund: &refund,
            });
        }
        Ok(())
    }
}

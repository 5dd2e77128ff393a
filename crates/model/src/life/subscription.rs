//! The course of a subscription: its first payment, its changes, its renewals and its end.

use serde_json::json;

use super::{Ended, Life};
use crate::Provider;
use crate::history::{FailedRenewal, Happening, PaidPeriod, Payment, Price, Status, Subscription};
use crate::truth::TrueSubscription;

impl Life<'_> {
    /// Plays a new subscription until it ends, or the plan's time is up.
    pub(super) fn run_course(&mut self, mut subscription: Subscription) -> Result<(), Ended> {
        let is_incomplete = subscription.status == Status::Incomplete;
        if is_incomplete && self.chance(8) {
            self.wait_until(self.now + self.plan.period / 30)?;
            self.set_status(&mut subscription, Status::IncompleteExpired);
            return Err(Ended);
        }

        // No time passes, so these events tie with those of the checkout.
        let mut payment = self.charge(&subscription);
        if is_incomplete {
            self.set_status(&mut subscription, Status::Active);
        }
        loop {
            self.use_period(&mut subscription, payment)?;
            payment = self.renew(&mut subscription)?;
        }
    }

    /// Plays whatever the customer does during a period, and then waits for its end.
    fn use_period(
        &mut self,
        subscription: &mut Subscription,
        payment: Payment,
    ) -> Result<(), Ended> {
        self.pause()?;
        if self.oddity_at_stripe(20) {
            self.change(subscription, |state| state.is_collection_paused ^= true);
            self.pause()?;
        }
        match self.random.u8(..100) {
            0..15 => self.upgrade(subscription),
            15..23 => self.schedule_cancellation(subscription),
            23..28 => self.schedule_cancellation_and_undo(subscription),
            28..34 => {
                self.add_seat(subscription);
                self.set_status(subscription, Status::Canceled);
                self.maybe_reverse(payment)?;
                self.maybe_reinstate(subscription)?;
            }
            34..54 => self.maybe_reverse(payment)?,
            _ => {}
        }
        self.wait_until(subscription.period_end)
    }

    /// Leaves a canceled subscription ended, unless Polar's staff bring it back.
    fn maybe_reinstate(&mut self, subscription: &mut Subscription) -> Result<(), Ended> {
        if self.plan.provider != Provider::Polar || !self.oddity(60) {
            return Err(Ended);
        }
        self.pause()?;
        self.set_status(subscription, Status::Active);
        Ok(())
    }

    /// Moves to the dearer plan, which starts a new period, and may add seats in the same second.
    fn upgrade(&mut self, subscription: &mut Subscription) {
        let old_end = subscription.period_end;
        let new_end = self.now + self.plan.period;
        self.change(subscription, |state| {
            state.price = Price::Pro;
            state.period_end = new_end;
            state.status = Status::Active;
        });
        for _ in 0..self.random.u8(..3) {
            self.add_seat(subscription);
        }
        self.charge_with_credit(subscription, Some(old_end));
    }

    fn schedule_cancellation(&mut self, subscription: &mut Subscription) {
        self.change(subscription, |state| {
            state.cancel_at = Some(state.period_end)
        });
    }

    /// Goes there and back within one second. Stripe's two events cannot show which came last.
    fn schedule_cancellation_and_undo(&mut self, subscription: &mut Subscription) {
        self.schedule_cancellation(subscription);
        let scheduled = subscription.cancel_at;
        self.change(subscription, |state| state.cancel_at = None);
        if self.plan.provider == Provider::Stripe {
            self.truth(subscription).tied_cancel_ats = Some([scheduled, subscription.cancel_at]);
        }
    }

    /// Starts the next period and returns its payment, unless the subscription ends here.
    fn renew(&mut self, subscription: &mut Subscription) -> Result<Payment, Ended> {
        if subscription.cancel_at.is_some() {
            self.set_status(subscription, Status::Canceled);
            return Err(Ended);
        }
        let new_end = self.now + self.plan.period;
        self.change(subscription, |state| {
            state.period_end = new_end;
            state.status = Status::Active;
        });
        let card_is_declined = self.chance(15) || self.oddity(15);
        if card_is_declined {
            self.retry_payment(subscription)
        } else {
            Ok(self.charge(subscription))
        }
    }

    /// Plays a renewal whose first charge failed: a later one succeeds, or the subscription ends.
    fn retry_payment(&mut self, subscription: &mut Subscription) -> Result<Payment, Ended> {
        self.set_status(subscription, Status::PastDue);
        if self.plan.has_oddities {
            self.announce_failure(subscription);
        }
        let is_still_being_tried = self.oddity(50);
        if is_still_being_tried {
            return Err(Ended);
        }
        self.pause()?;
        if self.chance(60) {
            let payment = self.charge(subscription);
            self.set_status(subscription, Status::Active);
            return Ok(payment);
        }
        self.set_status(subscription, Status::Canceled);
        self.pause()?;
        // The open invoice is sometimes collected after all, which revives nothing.
        if self.chance(30) {
            self.charge(subscription);
        }
        Err(Ended)
    }

    fn announce_failure(&mut self, subscription: &Subscription) {
        let is_stripe = self.plan.provider == Provider::Stripe;
        let failure = FailedRenewal {
            serial: self.serial(),
            subscription_id: subscription.id.clone(),
            amount: subscription.price.unit_amount() * subscription.quantity,
            next_attempt: is_stripe.then_some(self.now + self.plan.period / 10),
        };
        let mut debt = json!({
            "amount": failure.amount,
            "currency": self.customer.currency,
            "nextAttempt": failure.next_attempt,
            "payUrl": failure.pay_url(),
        });
        // No event of Polar's says what is owed.
        if self.plan.provider == Provider::Polar {
            debt = json!({"amount": null, "currency": null, "nextAttempt": null, "payUrl": null});
        }
        let truth = self.truth(subscription);
        debt["since"] = json!(truth.paid_through);
        truth.debt = debt;
        self.publish(Happening::FailedToPay(&failure));
        self.open_invoice = Some(failure.serial);
    }

    /// Takes the payment for the current period.
    fn charge(&mut self, subscription: &Subscription) -> Payment {
        self.charge_with_credit(subscription, None)
    }

    fn charge_with_credit(
        &mut self,
        subscription: &Subscription,
        credit_until: Option<i64>,
    ) -> Payment {
        let price = match subscription.status {
            Status::Trialing => 0,
            _ => subscription.price.unit_amount() * subscription.quantity,
        };
        let now = self.now;
        let start = subscription.period_end - self.plan.period;
        let truth = self.truth(subscription);
        truth.mrr.note_invoice(now, price);
        let is_first = truth.paid_through.is_none();
        truth.has_paid |= price > 0;
        truth.paid_through = truth.paid_through.max(Some(subscription.period_end));
        let period = PaidPeriod {
            subscription_id: subscription.id.clone(),
            price: subscription.price.clone(),
            start,
            end: subscription.period_end,
            credit_until,
            is_first,
        };
        let payment = self.pay(price, Some(period));
        self.truth(subscription).latest_payment = Some(payment.serial.clone());
        payment
    }

    fn add_seat(&mut self, subscription: &mut Subscription) {
        self.change(subscription, |state| state.quantity += 1);
    }

    fn set_status(&mut self, subscription: &mut Subscription, status: Status) {
        let ended_at = (status == Status::Canceled).then_some(self.now);
        self.change(subscription, |state| {
            state.status = status;
            state.ended_at = ended_at;
        });
    }

    /// Edits the subscription, and tells both the truth and the provider.
    fn change(&mut self, subscription: &mut Subscription, edit: impl FnOnce(&mut Subscription)) {
        let before = subscription.clone();
        edit(subscription);

        self.note_state(subscription);
        self.publish(Happening::Changed {
            before: &before,
            after: subscription,
        });
    }

    pub(super) fn note_state(&mut self, subscription: &Subscription) {
        let now = self.now;
        let is_stripe = self.plan.provider == Provider::Stripe;
        let truth = self.truth(subscription);
        truth.state = subscription.clone();
        truth.tied_cancel_ats = None;
        truth.mrr.note_state(now, subscription, is_stripe);
    }

    fn truth(&mut self, subscription: &Subscription) -> &mut TrueSubscription {
        self.world
            .truth
            .subscriptions
            .get_mut(&subscription.id)
            .expect("a subscription enters the truth at its checkout")
    }
}

//! The course of a subscription: its checkout, its changes, its renewals and its end.

use super::{Ended, Life};
use crate::Provider;
use crate::history::{Happening, PaidPeriod, Payment, Price, Status, Subscription};
use crate::truth::TrueSubscription;

/// The object on which the app puts its own id for the user.
#[derive(Clone, Copy, PartialEq)]
enum Carrier {
    Customer,
    Subscription,
    CheckoutSession,
}

/// The app's own id for the user, and where the app puts it.
struct Reference {
    user_id: String,
    /// `None` if the app never tells the provider.
    carrier: Option<Carrier>,
}

impl Reference {
    /// Returns the user's id if this object carries it.
    fn on(&self, object: Carrier) -> Option<&str> {
        (self.carrier == Some(object)).then_some(&self.user_id)
    }

    /// Returns the user's id if any object carries it.
    fn anywhere(&self) -> Option<&str> {
        self.carrier.is_some().then_some(&self.user_id)
    }
}

impl Life<'_> {
    /// Plays a subscription from its checkout until the history ends.
    pub(super) fn subscribe(&mut self) -> Result<(), Ended> {
        let mut subscription = self.check_out();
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

    /// Creates the customer and a subscription that has not been paid for yet.
    fn check_out(&mut self) -> Subscription {
        let reference = self.draw_reference();
        self.publish(Happening::Joined {
            reference: reference.on(Carrier::Customer),
        });

        let has_trial = self.chance(25);
        let status = match self.plan.provider {
            _ if has_trial => Status::Trialing,
            Provider::Stripe => Status::Incomplete,
            Provider::Paddle => Status::Active,
        };
        let subscription = Subscription {
            id: format!("sub_{}", self.customer.serial),
            created: self.now,
            status,
            price: Price::Basic,
            quantity: 1,
            period_end: self.now + self.plan.period,
            cancel_at: None,
            reference: reference.on(Carrier::Subscription).map(String::from),
        };
        let truth = TrueSubscription::new(self.customer.id(), &subscription, reference.anywhere());
        self.world
            .truth
            .subscriptions
            .insert(subscription.id.clone(), truth);

        self.publish(Happening::Subscribed(&subscription));
        self.publish(Happening::CheckedOut {
            subscription_id: &subscription.id,
            reference: reference.on(Carrier::CheckoutSession),
        });
        subscription
    }

    fn draw_reference(&mut self) -> Reference {
        let choices = match self.plan.provider {
            Provider::Stripe => 4,
            // Paddle has no checkout sessions.
            Provider::Paddle => 3,
        };
        let carrier = match self.random.u8(..choices) {
            0 => None,
            1 => Some(Carrier::Customer),
            2 => Some(Carrier::Subscription),
            _ => Some(Carrier::CheckoutSession),
        };
        Reference {
            user_id: format!("user_{}", self.customer.serial),
            carrier,
        }
    }

    /// Plays whatever the customer does during a period, and then waits for its end.
    fn use_period(
        &mut self,
        subscription: &mut Subscription,
        payment: Payment,
    ) -> Result<(), Ended> {
        self.pause()?;
        match self.random.u8(..100) {
            0..15 => self.upgrade(subscription),
            15..23 => self.schedule_cancellation(subscription),
            23..28 => self.schedule_cancellation_and_undo(subscription),
            28..34 => {
                self.add_seat(subscription);
                self.set_status(subscription, Status::Canceled);
                self.maybe_reverse(payment)?;
                return Err(Ended);
            }
            34..54 => self.maybe_reverse(payment)?,
            _ => {}
        }
        self.wait_until(subscription.period_end)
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
        let card_is_declined = self.chance(15);
        if card_is_declined {
            self.retry_payment(subscription)
        } else {
            Ok(self.charge(subscription))
        }
    }

    /// Plays a renewal whose first charge failed: a later one succeeds, or the subscription ends.
    fn retry_payment(&mut self, subscription: &mut Subscription) -> Result<Payment, Ended> {
        self.set_status(subscription, Status::PastDue);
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
        let truth = self.truth(subscription);
        truth.paid_through = truth.paid_through.max(Some(subscription.period_end));
        let period = PaidPeriod {
            subscription_id: subscription.id.clone(),
            end: subscription.period_end,
            credit_until,
        };
        self.pay(price, Some(period))
    }

    fn add_seat(&mut self, subscription: &mut Subscription) {
        self.change(subscription, |state| state.quantity += 1);
    }

    fn set_status(&mut self, subscription: &mut Subscription, status: Status) {
        self.change(subscription, |state| state.status = status);
    }

    /// Edits the subscription, and tells both the truth and the provider.
    fn change(&mut self, subscription: &mut Subscription, edit: impl FnOnce(&mut Subscription)) {
        let before = subscription.clone();
        edit(subscription);

        let truth = self.truth(subscription);
        truth.state = subscription.clone();
        truth.tied_cancel_ats = None;
        self.publish(Happening::Changed {
            before: &before,
            after: subscription,
        });
    }

    fn truth(&mut self, subscription: &Subscription) -> &mut TrueSubscription {
        self.world
            .truth
            .subscriptions
            .get_mut(&subscription.id)
            .expect("a subscription enters the truth at its checkout")
    }
}

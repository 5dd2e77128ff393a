//! How a subscription begins, and where the app puts its own id for the user.

use super::{Ended, Life};
use crate::Provider;
use crate::history::{Happening, Price, Status, Subscription};
use crate::truth::{TrueMrr, TrueSubscription};

/// The object on which the app puts its own id for the user.
#[derive(Clone, Copy, PartialEq)]
enum Carrier {
    Customer,
    Subscription,
    CheckoutSession,
    CheckoutMetadata,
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
    /// Plays a subscription from its checkout, and perhaps another once that has ended.
    pub(super) fn subscribe(&mut self) -> Result<(), Ended> {
        let reference = self.draw_reference();
        self.publish(Happening::Joined {
            reference: reference.on(Carrier::Customer),
        });
        let subscription = self.check_out(&reference);
        let ended = self.run_course(subscription);
        if !self.oddity(50) {
            return ended;
        }

        // The app starts this one itself, with no checkout and no metadata.
        self.open_invoice = None;
        self.pause()?;
        // At Polar the first one had its metadata from a checkout, which speaks for the customer.
        if reference.carrier == Some(Carrier::Subscription) && self.plan.provider != Provider::Polar
        {
            self.reference = None;
        }
        let subscription = self.start(format!("sub_{}b", self.customer.serial), None);
        self.publish(Happening::Subscribed(&subscription));
        self.run_course(subscription)
    }

    fn check_out(&mut self, reference: &Reference) -> Subscription {
        self.reference = reference.anywhere().map(String::from);
        let id = format!("sub_{}", self.customer.serial);
        let subscription = self.start(id, reference.on(Carrier::Subscription));
        if self.oddity(25) {
            self.publish(Happening::Imported(&subscription));
        } else {
            self.publish(Happening::Subscribed(&subscription));
        }
        self.publish(Happening::CheckedOut {
            subscription_id: &subscription.id,
            reference: reference.on(Carrier::CheckoutSession),
            in_metadata: reference.on(Carrier::CheckoutMetadata),
        });
        subscription
    }

    /// Adds to the truth a subscription that has not been paid for yet.
    fn start(&mut self, id: String, in_metadata: Option<&str>) -> Subscription {
        let has_trial = self.chance(25);
        let status = match self.plan.provider {
            _ if has_trial => Status::Trialing,
            Provider::Stripe => Status::Incomplete,
            Provider::Paddle | Provider::Polar => Status::Active,
        };
        let subscription = Subscription {
            id: id.clone(),
            created: self.now,
            status,
            price: Price::Basic,
            quantity: 1,
            period_end: self.now + self.plan.period,
            cancel_at: None,
            ended_at: None,
            is_collection_paused: false,
            reference: in_metadata.map(String::from),
        };
        let mut truth =
            TrueSubscription::new(self.customer.id(), &subscription, self.reference.as_deref());
        truth.mrr = TrueMrr::new(&self.customer);
        self.world.truth.subscriptions.insert(id, truth);
        self.note_state(&subscription);
        subscription
    }

    fn draw_reference(&mut self) -> Reference {
        let choices = match self.plan.provider {
            Provider::Stripe => 4,
            // Paddle has no checkout sessions, and Polar copies a checkout's metadata onward.
            Provider::Paddle | Provider::Polar => 3,
        };
        let carrier = match self.random.u8(..choices) {
            0 => None,
            1 => Some(Carrier::Customer),
            2 => Some(Carrier::Subscription),
            _ if self.oddity(50) => Some(Carrier::CheckoutMetadata),
            _ => Some(Carrier::CheckoutSession),
        };
        Reference {
            user_id: self.customer.user_id(),
            carrier,
        }
    }
}

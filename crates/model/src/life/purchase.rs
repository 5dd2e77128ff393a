//! One-off purchases, and the odd ways in which they are paid for.

use super::{Ended, Life};
use crate::Provider;
use crate::history::{Bill, Clue, Happening, Payment, Refund, Sale, StripeOnly};
use crate::stripe::ApiVersion;
use crate::truth::{Figures, Owner, TruePurchase};

const PRICE: i64 = 4900;

impl Life<'_> {
    /// Plays a customer who makes a single purchase and has no subscription.
    pub(super) fn buy_once(&mut self) -> Result<(), Ended> {
        if !self.customer.is_guest {
            self.publish(Happening::Joined { reference: None });
        }
        let can_pay_bills =
            self.customer.api_version == ApiVersion::Basil && !self.customer.is_guest;
        if can_pay_bills && self.oddity_at_stripe(30) {
            return self.pay_bill_in_parts();
        }
        if self.oddity(60) {
            self.reference = Some(self.customer.user_id());
        }
        if self.oddity_at_stripe(30) {
            return self.hold_and_capture();
        }
        let payment = self.pay(PRICE, None);
        if can_pay_bills && self.oddity_at_stripe(50) {
            self.attach_to_receipt(&payment)?;
        }
        self.maybe_reverse(payment)
    }

    /// Draws what a purchase is for, which in a plan without oddities is no plan.
    pub(super) fn sale(&mut self) -> Option<Sale> {
        if !self.oddity(90) {
            return None;
        }
        let clue = match self.plan.provider {
            Provider::Stripe => {
                [Clue::PaymentLink, Clue::Metadata, Clue::Nothing][self.random.usize(..3)]
            }
            Provider::Paddle | Provider::Polar => Clue::Items,
        };
        Some(Sale {
            price: self.either_price(),
            quantity: self.random.i64(1..=3),
            clue,
        })
    }

    /// Notes that the payment's money has come in, if it bought a plan.
    pub(super) fn note_purchase(&mut self, payment: &Payment) {
        if let Some(sale) = payment.sale.clone() {
            self.world.truth.access.purchases.push(TruePurchase {
                serial: payment.serial.clone(),
                paid_at: self.now,
                sale,
            });
        }
    }

    /// Holds the price on a card, and later captures some of it or none.
    fn hold_and_capture(&mut self) -> Result<(), Ended> {
        let captured = if self.chance(70) {
            self.random.i64(100..PRICE)
        } else {
            0
        };
        let payment = Payment {
            buyer: self.reference.clone(),
            sale: self.sale(),
            released: PRICE - captured,
            ..self.untaxed_payment(captured)
        };
        self.own(&payment.serial, None);
        self.publish(Happening::AtStripe(StripeOnly::Held(&payment)));

        self.pause()?;
        if captured > 0 {
            self.post_for(&payment, Figures::payment(captured, 0));
            self.note_purchase(&payment);
        }
        self.publish(Happening::AtStripe(StripeOnly::HoldEnded(&payment)));
        self.maybe_reverse(payment)
    }

    /// Pays some of an invoice, and perhaps later the rest.
    fn pay_bill_in_parts(&mut self) -> Result<(), Ended> {
        let bill = self.bill(PRICE);
        let first = self.random.i64(100..PRICE);
        // Nothing names the customer until the invoice is paid.
        self.world
            .truth
            .owners
            .insert(&bill.serial, Owner::default());
        self.pay_towards(&bill, first);
        if self.chance(30) {
            return Ok(());
        }
        self.pause()?;
        self.pay_towards(&bill, PRICE - first);
        self.own(&bill.serial, None);
        self.publish(Happening::AtStripe(StripeOnly::Settled(&bill)));
        self.send_balance_home()
    }

    fn pay_towards(&mut self, bill: &Bill, amount: i64) {
        let part = self.untaxed_payment(amount);
        self.post(Figures::payment(amount, 0));
        self.publish(Happening::AtStripe(StripeOnly::PaidTowards(&part, bill)));
    }

    /// Gives back what the customer wired beyond their bill, which moves no revenue.
    fn send_balance_home(&mut self) -> Result<(), Ended> {
        self.pause()?;
        let refund = Refund::succeeded(self.serial(), self.now, 500);
        self.publish(Happening::AtStripe(StripeOnly::BalanceSentHome(&refund)));
        Ok(())
    }

    /// Draws up an invoice for what has been paid already, which moves no money.
    fn attach_to_receipt(&mut self, payment: &Payment) -> Result<(), Ended> {
        self.pause()?;
        let bill = self.bill(payment.amount);
        self.publish(Happening::AtStripe(StripeOnly::PaidTowards(payment, &bill)));
        self.publish(Happening::AtStripe(StripeOnly::Settled(&bill)));
        Ok(())
    }

    fn bill(&mut self, amount: i64) -> Bill {
        Bill {
            serial: self.serial(),
            created: self.now,
            amount,
        }
    }
}

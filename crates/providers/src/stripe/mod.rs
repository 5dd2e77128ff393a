//! Stripe.
//!
//! Its events are read by shape, since one account's history mixes API versions. Most of the
//! differences date from version `2025-03-31.basil`, which the comments here call "basil".

mod api;
mod billed;
mod charge;
mod checkout;
mod dispute;
mod event;
mod event_types;
mod failed_invoice;
mod intent;
mod invoice;
mod invoice_payment;
mod names;
mod pricing;
mod purchase;
mod refund;
mod sighting;
mod subscription;

use hookbook_books::{Cancellation, Currency, Exponent, Rules};

use crate::document::Reader;
use crate::json::{Object, Result};
use crate::{Api, Provider};

pub(crate) struct Stripe;

impl Provider for Stripe {
    fn read_event(&self, reader: &mut Reader, event: Object) -> Result<()> {
        event::read(reader, event)
    }

    fn cancellation(&self) -> Cancellation {
        Cancellation::Final
    }

    fn needed_event_types(&self, rules: &Rules) -> Vec<&'static str> {
        event_types::needed(rules.revenue)
    }

    fn failure_event_types(&self) -> &'static [&'static str] {
        &["invoice.payment_failed"]
    }

    fn api(&self) -> Option<&'static dyn Api> {
        Some(&Self)
    }

    fn exponent(&self, currency: &Currency) -> Exponent {
        match currency.as_str() {
            // Stripe kept two decimals for these after ISO 4217 dropped them.
            "isk" | "ugx" => Exponent(2),
            // The standard gives it two, for a subunit that is a fifth.
            "mga" => Exponent(0),
            _ => Exponent::iso(currency),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_have_the_decimals_that_stripe_counts() {
        let without_decimals = "bif clp djf gnf jpy kmf krw mga pyg rwf vnd vuv xaf xof xpf";
        for (codes, digits) in [
            (without_decimals, 0),
            ("usd isk ugx huf twd", 2),
            ("bhd jod kwd omr tnd", 3),
        ] {
            for code in codes.split(' ') {
                assert_eq!(Stripe.exponent(&code.into()), Exponent(digits), "{code}");
            }
        }
    }
}

//! Providers' own payloads, checked against the index that lies beside them.
//!
//! They are other people's, so they are kept outside the repository, in `../shared/payloads`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use hookbook_books::{Basis, Books, Currency, Figures, RecordKind, Rules};
use hookbook_providers::FORMATS;
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::mrr::latest_mrr;
use crate::support::{facts, record};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/payloads");
/// The folder holds this many payloads in the formats that are read.
const MIN_PAYLOADS: usize = 60;

#[derive(Deserialize)]
struct Index {
    files: Vec<Payload>,
}

#[derive(Deserialize)]
struct Payload {
    file: String,
    provider: String,
    expect: Expected,
}

/// What the index says that one payload shows.
#[derive(Deserialize)]
struct Expected {
    effect: String,
    currency: Option<Currency>,
    amount: Option<i64>,
    refund_status: Option<String>,
    refund_amount: Option<i64>,
    dispute_net_withdrawn: Option<i64>,
    invoice_id: Option<String>,
    payment_intent_id: Option<String>,
    subscription_id: Option<String>,
    customer_id: Option<String>,
    status: Option<String>,
    paid_through: Option<Timestamp>,
    current_period_end: Option<Timestamp>,
    cancel_at_period_end: Option<bool>,
}

impl Expected {
    /// Returns what the payload adds to revenue. The index does not give the tax.
    fn figures(&self) -> Figures {
        let refund_status = self.refund_status.as_deref();
        let refund_has_left = matches!(refund_status, Some("succeeded" | "approved"));
        let mut figures = Figures::default();
        match self.effect.as_str() {
            "payment" | "payment link" | "charge" => {
                figures.gross = self.amount.unwrap_or(0);
                figures.payments = 1;
            }
            "refund" if refund_has_left => figures.refunded = self.refund_amount.unwrap_or(0),
            "dispute" => figures.disputed = self.dispute_net_withdrawn.unwrap_or(0),
            _ => {}
        }
        figures
    }
}

impl Payload {
    /// Returns the books that this payload gives alone.
    fn books(&self) -> Books {
        let mut rules = Rules::new(self.provider.as_str().into());
        if self.file.contains("charge-succeeded") {
            rules.revenue = Basis::Charges;
        }
        Books::from_iter(facts(&rules, &load(&self.file)))
    }
}

fn load<T: DeserializeOwned>(file: &str) -> T {
    let path = Path::new(FOLDER).join(file);
    let bytes = fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    serde_json::from_slice(&bytes).unwrap()
}

#[test]
#[ignore = "reads other people's payloads from ../shared/payloads"]
fn every_real_payload_gives_the_facts_in_its_index() {
    let Index { mut files } = load("index.json");
    files.retain(|payload| FORMATS.contains(&payload.provider.as_str()));
    let count = files.len();
    assert!(count >= MIN_PAYLOADS, "the index has only {count} payloads");

    for payload in files {
        // The output of a failed test then ends with the file at fault.
        println!("{}", payload.file);
        let books = payload.books();
        check_totals(&books, &payload.expect);
        check_links(&books, &payload.expect);
        check_subscription(&books, &payload.expect);
    }
    check_mrr();
}

/// The index has no MRR, so these were worked out from the payloads.
fn check_mrr() {
    for (file, expected) in [
        ("stripe/subscription-created-clover.json", "2500 stated"),
        ("stripe/subscription-created-2020.json", "0 stated"),
        ("stripe/invoice-paid-coupon-clover.json", "2250 estimated"),
        ("stripe/invoice-paid-first-2023.json", "2500 estimated"),
        ("stripe/invoice-paid-upgrade-2022.json", "2083 estimated"),
        ("stripe/invoice-paid-upgrade-basil.json", "2083 estimated"),
        ("stripe/invoice-paid-trial-dahlia.json", "none"),
        ("polar/subscription-canceled-still-active.json", "0 stated"),
        (
            "paddle/transaction-completed-renewal-gbp.json",
            "55000 estimated",
        ),
    ] {
        let (format, _) = file.split_once('/').unwrap();
        let found = latest_mrr(&Rules::new(format.into()), &[load(file)]);
        assert_eq!(found, expected, "{file}");
    }
}

fn check_totals(books: &Books, expected: &Expected) {
    let mut found = books.derived().totals.by_currency();
    for figures in found.values_mut() {
        figures.tax = 0;
    }
    found.retain(|_, figures| *figures != Figures::default());

    let mut wanted = BTreeMap::new();
    if expected.figures() != Figures::default() {
        wanted.insert(expected.currency.clone().unwrap(), expected.figures());
    }
    assert_eq!(found, wanted);
}

fn check_links(books: &Books, expected: &Expected) {
    if expected.effect == "payment"
        && let Some(invoice) = &expected.invoice_id
    {
        let payment = record(books, RecordKind::Payment, invoice).money().unwrap();
        assert_eq!(json!(payment.subscription), json!(expected.subscription_id));
        assert_eq!(json!(payment.customer), json!(expected.customer_id));
    }
    if expected.effect == "payment link" {
        let id = expected.payment_intent_id.as_ref().unwrap();
        let stored = json!(record(books, RecordKind::Intent, id));
        let payment = &stored["record"]["intent"]["payment"];
        assert_eq!(*payment, json!(expected.invoice_id));
    }
}

fn check_subscription(books: &Books, expected: &Expected) {
    let views: Vec<_> = books
        .records()
        .filter_map(|record| record.subscription())
        .collect();
    // A refund may name its subscription, but says nothing of that subscription's state.
    if expected.subscription_id.is_none() || expected.effect == "refund" {
        assert_eq!(views, []);
        return;
    }
    let [view] = views.as_slice() else {
        panic!("expected one subscription: {views:#?}");
    };
    let paid_through = expected.paid_through.map(Timestamp::as_second);
    let period_end = expected.current_period_end.map(Timestamp::as_second);
    let will_cancel = expected.cancel_at_period_end == Some(true);
    assert_eq!(json!(view.id), json!(expected.subscription_id));
    assert_eq!(json!(view.customer), json!(expected.customer_id));
    assert_eq!(view.provider_status, expected.status);
    assert_eq!(view.paid_through, paid_through);
    assert_eq!(view.current_period_end, period_end);
    assert_eq!(view.cancel_at.is_some(), will_cancel);
}

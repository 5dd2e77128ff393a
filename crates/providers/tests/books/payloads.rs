//! Real Stripe and Paddle payloads. They are other people's, so they are read from `../shared` when it is there.

use std::path::Path;

use hookbook_books::{Basis, Books, Figures, ObjectKey, RecordKind, Rules};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::facts;

#[test]
fn every_real_payload_gives_the_facts_in_its_index() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/payloads");
    let load = |file: &str| {
        std::fs::read(folder.join(file))
            .ok()
            .and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok())
    };
    let Some(index) = load("index.json") else {
        return eprintln!("skipped: there is no ../shared/payloads");
    };
    let mut checked = 0;
    for entry in index["files"].as_array().unwrap() {
        let format = entry["provider"].as_str().unwrap();
        if !hookbook_providers::FORMATS.contains(&format) {
            continue;
        }
        let (file, expect) = (entry["file"].as_str().unwrap(), &entry["expect"]);
        let revenue = if file.contains("charge-succeeded") {
            Basis::Charges
        } else {
            Basis::Invoices
        };
        let books = facts(
            &Rules {
                revenue,
                ..Rules::new(format.into())
            },
            &load(file).unwrap(),
        )
        .into_iter()
        .collect();
        println!("{file}");
        check_money(&books, expect);
        check_subscription(&books, expect);
        checked += 1;
    }
    assert!(checked >= 56, "only {checked} files were checked");
}

fn check_money(books: &Books, expect: &Value) {
    let number = |name: &str| expect[name].as_i64().unwrap_or(0);
    let none = Figures::default();
    let wanted = match expect["effect"].as_str().unwrap_or_default() {
        "payment" | "charge" => Figures {
            gross: number("amount"),
            payments: 1,
            ..none
        },
        "refund"
            if ["succeeded", "approved"]
                .iter()
                .any(|live| expect["refund_status"] == *live) =>
        {
            Figures {
                refunded: number("refund_amount"),
                ..none
            }
        }
        "dispute" => Figures {
            disputed: number("dispute_net_withdrawn"),
            ..none
        },
        _ => none,
    };
    let totals = books.derived().totals;
    let found: Vec<_> = totals
        .by_currency()
        .into_iter()
        .map(|(code, sum)| (code, Figures { tax: 0, ..sum }))
        .filter(|(_, sum)| *sum != none)
        .collect();
    assert_eq!(
        found,
        Vec::from_iter(
            expect["currency"]
                .as_str()
                .filter(|_| wanted != none)
                .map(|currency| (currency.into(), wanted))
        )
    );

    if let (Some(id), "payment") = (
        expect["invoice_id"].as_str(),
        expect["effect"].as_str().unwrap_or_default(),
    ) {
        let payment = books
            .record(&ObjectKey::new(RecordKind::Payment, id))
            .money()
            .expect("a payment under the invoice's id");
        assert_eq!(
            json!([payment.subscription, payment.customer]),
            json!([expect["subscription_id"], expect["customer_id"]])
        );
    }
    if expect["effect"] == "payment link" {
        let intent = books.record(&ObjectKey::new(
            RecordKind::Intent,
            expect["payment_intent_id"].as_str().unwrap_or_default(),
        ));
        assert_eq!(
            json!(intent)["record"]["intent"]["payment"],
            expect["invoice_id"]
        );
    }
}

fn check_subscription(books: &Books, expect: &Value) {
    let second = |name: &str| {
        expect[name]
            .as_str()
            .and_then(|time| time.parse().ok())
            .map(Timestamp::as_second)
    };
    let views: Vec<_> = books
        .records()
        .filter_map(|record| record.subscription())
        .collect();
    let id = expect["subscription_id"]
        .as_str()
        .filter(|_| expect["effect"] != "refund");
    assert_eq!(
        views.iter().map(|view| &*view.id).collect::<Vec<_>>(),
        Vec::from_iter(id)
    );
    for view in views {
        assert_eq!(
            (view.paid_through, view.current_period_end),
            (second("paid_through"), second("current_period_end"))
        );
        assert_eq!(
            json!([view.provider_status, view.customer]),
            json!([expect["status"], expect["customer_id"]])
        );
        assert_eq!(
            view.cancel_at.is_some(),
            expect["cancel_at_period_end"] == true
        );
    }
}

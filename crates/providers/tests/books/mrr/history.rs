//! When a subscription counts.

use hookbook_books::{MrrChange, ObjectKind, Reading, Rules};
use hookbook_providers::Provenance;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{changes, changes_of, in_words, invoice, item, on, paid, subscription, updated};
use crate::support::{read, read_document, stripe, with};

/// Describes each change, as in `02-01 active 900 stated converted`.
fn story(changes: &[MrrChange]) -> Vec<String> {
    let line = |change: &MrrChange| {
        let trial = change.trial.map(|outcome| format!(" {outcome}"));
        let day = change.at.strftime("%m-%d");
        format!(
            "{day} {} {}{}",
            change.status,
            in_words(change.after),
            trial.unwrap_or_default()
        )
    };
    changes.iter().map(line).collect()
}

fn at_900(status: &str) -> Value {
    subscription(status, &[item(900, "month")])
}

/// Reads an object as a backfill at the start of December would.
fn backfilled(rules: &Rules, kind: ObjectKind, object: Value) -> Reading {
    let provenance = Provenance::Object {
        kind,
        seen: Timestamp::constant(on("12-01"), 0),
        cause: None,
    };
    read_document(rules, object["id"].as_str().unwrap(), provenance, &object).unwrap()
}

#[test]
fn it_counts_from_its_trials_end_while_past_due_and_until_it_really_ends() {
    let scheduled = with(at_900("active"), json!({"cancel_at": on("05-01")}));
    let events = [
        updated(on("01-01"), at_900("trialing")),
        updated(on("01-15"), at_900("active")),
        updated(on("02-15"), at_900("past_due")),
        updated(on("03-01"), at_900("unpaid")),
        updated(on("04-01"), scheduled),
        updated(on("05-01"), at_900("canceled")),
        updated(on("06-01"), at_900("active")),
    ];
    assert_eq!(
        story(&changes(&stripe::rules(), &events)),
        [
            "01-01 trialing none",
            "01-15 active 900 stated converted",
            "02-15 past_due 900 stated",
            "03-01 unpaid none",
            "04-01 active 900 stated",
            "05-01 canceled none",
        ]
    );
}

#[test]
fn a_discount_ends_with_no_event() {
    let coupon = json!({"duration": "repeating", "percent_off": 50});
    let discounted = json!({"discount": {"coupon": coupon, "end": on("04-01")}});
    let events = [updated(on("01-01"), with(at_900("active"), discounted))];
    assert_eq!(
        story(&changes(&stripe::rules(), &events)),
        ["01-01 active 450 stated", "04-01 active 900 stated"]
    );
}

#[test]
fn a_change_of_currency_closes_the_one_before() {
    let mut in_euros = with(at_900("active"), json!({"currency": "eur"}));
    in_euros["items"]["data"][0]["price"]["currency"] = json!("eur");
    let events = [
        updated(on("01-01"), at_900("active")),
        updated(on("02-01"), in_euros),
    ];
    let steps = changes(&stripe::rules(), &events)
        .into_iter()
        .map(|change| {
            let (before, after) = (in_words(change.before), in_words(change.after));
            format!("{}: {before} to {after}", change.currency.unwrap())
        });
    assert_eq!(
        Vec::from_iter(steps),
        [
            "usd: none to 900 stated",
            "usd: 900 stated to none",
            "eur: none to 900 stated"
        ]
    );
}

#[test]
fn a_backfill_gives_history_from_invoices_and_ends_it_when_it_ended() {
    let rules = stripe::rules();
    let first = json!({"billing_reason": "subscription_create"});
    let had_trial = json!({"trial_end": on("02-01")});
    let ended = json!({"ended_at": on("03-20")});
    for (object, conversion, end) in [
        (
            with(at_900("active"), had_trial),
            " converted",
            "12-01 active 900 stated",
        ),
        (with(at_900("canceled"), ended), "", "03-20 canceled none"),
        (at_900("unpaid"), "", "04-01 unpaid none"),
    ] {
        let invoices = [
            with(invoice(on("01-01"), 0), first.clone()),
            invoice(on("02-01"), 500),
            invoice(on("03-01"), 700),
        ];
        let mut readings =
            Vec::from(invoices.map(|one| backfilled(&rules, ObjectKind::Invoice, one)));
        readings.push(backfilled(&rules, ObjectKind::Subscription, object));
        assert_eq!(
            story(&changes_of(&rules, readings)),
            [
                "01-01 trialing none",
                &format!("02-01 active 500 estimated{conversion}"),
                "03-01 active 700 estimated",
                end,
            ]
        );
    }
}

#[test]
fn a_kept_reading_holds_the_price_unless_an_earlier_release_kept_it() {
    let rules = stripe::rules();
    let events = [
        paid(invoice(on("01-01"), 500)),
        updated(on("02-01"), at_900("active")),
    ];
    let kept = |edit: fn(&mut Value)| {
        let readings = events.iter().map(|event| {
            let mut stored = json!(read(&rules, event).unwrap());
            edit(&mut stored);
            serde_json::from_value(stored).unwrap()
        });
        changes_of(&rules, readings.collect())
    };
    assert_eq!(
        story(&kept(|_| ())),
        ["01-01 active 500 estimated", "02-01 active 900 stated"]
    );

    let earlier = kept(|stored| stored["details"] = json!([]));
    assert_eq!(story(&earlier), ["01-01 active 0 unpriced"]);
    assert_eq!(earlier[0].currency, Some("usd".into()));
}

#[test]
fn a_later_payment_does_not_move_the_end_of_what_a_backfill_found_unpaid() {
    let rules = stripe::rules();
    let readings = vec![
        backfilled(&rules, ObjectKind::Invoice, invoice(on("01-01"), 900)),
        backfilled(&rules, ObjectKind::Subscription, at_900("unpaid")),
        read(&rules, &paid(invoice(on("12-05"), 900))).unwrap(),
        read(&rules, &updated(on("12-05"), at_900("active"))).unwrap(),
    ];
    assert_eq!(
        story(&changes_of(&rules, readings)),
        [
            "01-01 active 900 estimated",
            "02-01 unpaid none",
            "12-05 active 900 stated"
        ]
    );
}

#[test]
fn where_only_the_tax_is_open_an_invoice_stands_in_until_the_price_changes() {
    let taxed = |amount| {
        let automatic = json!({"automatic_tax": {"enabled": true}});
        with(subscription("active", &[item(amount, "month")]), automatic)
    };
    let events = [
        updated(on("01-01"), taxed(1200)),
        paid(invoice(on("01-02"), 1000)),
        updated(on("01-10"), taxed(1200)),
        updated(on("01-20"), taxed(6000)),
        paid(invoice(on("02-02"), 5000)),
    ];
    assert_eq!(
        story(&changes(&stripe::rules(), &events)),
        [
            "01-01 active 1200 estimated",
            "01-02 active 1000 estimated",
            "01-20 active 6000 estimated",
            "02-02 active 5000 estimated",
        ]
    );
}

#[test]
fn the_invoice_for_some_free_days_is_no_price() {
    let gift = with(
        invoice(on("01-20"), 0),
        json!({"billing_reason": "subscription_update"}),
    );
    let events = [paid(invoice(on("01-01"), 900)), paid(gift)];
    assert_eq!(
        story(&changes(&stripe::rules(), &events)),
        ["01-01 active 900 estimated"]
    );
}

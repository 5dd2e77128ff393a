//! Status, whatever the order.

use hookbook_books::{Books, ObjectKey, ObjectKind, RecordKind, Rules, Status, SubscriptionView};
use hookbook_providers::{Document, Source};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{books, books_under, facts, invoice, paddle, read, stripe, subscription, usd, with};

fn event(id: &str, verb: &str, created: i64, status: &str, price: &str) -> Value {
    stripe(
        id,
        &format!("customer.subscription.{verb}"),
        created,
        subscription(status, price),
    )
}

fn update(id: &str, created: i64, from: (&str, &str), to: (&str, &str)) -> Value {
    let (mut event, before) = (
        event(id, "updated", created, to.0, to.1),
        subscription(from.0, from.1),
    );
    event["data"]["previous_attributes"] =
        json!({"status": before["status"], "items": before["items"]});
    event
}

fn view(events: &[Value]) -> SubscriptionView {
    books("stripe", events)
        .record(&hookbook_books::ObjectKey::new(
            hookbook_books::RecordKind::Subscription,
            "sub_1",
        ))
        .subscription()
        .expect("a subscription")
}

fn outcome(events: &[Value]) -> (Status, String, bool) {
    let view = view(events);
    (
        view.status,
        view.items[0].price.clone().unwrap_or_default(),
        view.ambiguous,
    )
}

#[test]
fn a_late_creation_does_not_leave_a_payer_incomplete() {
    let events = [
        event("evt_a", "updated", 101, "active", "A"),
        event("evt_z", "created", 100, "incomplete", "A"),
    ];
    assert_eq!(outcome(&events), (Status::Active, "A".into(), false));
}

#[test]
fn an_older_event_loses_whatever_its_status() {
    let events = [
        event("evt_a", "updated", 200, "active", "A"),
        event("evt_z", "updated", 100, "past_due", "A"),
    ];
    assert_eq!(outcome(&events), (Status::Active, "A".into(), false));
}

#[test]
fn the_second_event_of_one_second_is_not_dropped() {
    let events = [
        event("evt_z", "trial_will_end", 100, "trialing", "A"),
        update("evt_a", 100, ("trialing", "A"), ("trialing", "B")),
    ];
    assert_eq!(outcome(&events), (Status::Trialing, "B".into(), false));
}

#[test]
fn steps_decide_a_tie_against_lifecycle_order_and_ids() {
    let events = [
        event("evt_z", "created", 100, "incomplete", "A"),
        update("evt_y", 100, ("incomplete", "A"), ("past_due", "A")),
        update("evt_x", 100, ("past_due", "A"), ("past_due", "B")),
        update("evt_a", 100, ("past_due", "B"), ("active", "B")),
    ];
    assert_eq!(outcome(&events), (Status::Active, "B".into(), false));
}

#[test]
fn a_there_and_back_is_ambiguous_until_a_later_event() {
    let mut events = vec![
        update("evt_a", 100, ("active", "A"), ("past_due", "A")),
        update("evt_b", 100, ("past_due", "A"), ("active", "A")),
    ];
    assert_eq!(outcome(&events), (Status::PastDue, "A".into(), true));
    events.push(event("evt_c", "updated", 101, "active", "A"));
    assert_eq!(outcome(&events), (Status::Active, "A".into(), false));
}

#[test]
fn creation_loses_to_an_update_that_shows_no_step() {
    let events = [
        event("evt_z", "created", 100, "incomplete", "A"),
        event("evt_a", "updated", 100, "active", "A"),
    ];
    assert_eq!(outcome(&events), (Status::Active, "A".into(), true));
}

#[test]
fn a_cancellation_is_final_and_a_later_payment_is_only_revenue() {
    let events = [
        event("evt_a", "deleted", 100, "canceled", "A"),
        event("evt_b", "updated", 200, "active", "A"),
        stripe("evt_c", "invoice.paid", 300, invoice("in_1", 900, 5000)),
    ];
    let view = view(&events);
    assert_eq!(
        (view.status, view.entitled, view.paid_through),
        (Status::Canceled, false, Some(5000))
    );
    assert_eq!(usd(&books("stripe", &events)).gross, 900);
}

#[test]
fn a_paid_invoice_stands_in_only_until_there_is_an_object() {
    let paid = stripe("evt_p", "invoice.paid", 300, invoice("in_1", 900, 5000));
    assert_eq!(view(std::slice::from_ref(&paid)).status, Status::Active);
    assert_eq!(
        view(&[paid, event("evt_a", "updated", 100, "past_due", "A")]).status,
        Status::PastDue
    );
}

#[test]
fn a_fetched_object_loses_a_tie_and_wins_a_second_later() {
    let rules = Rules::new("stripe".into());
    let status_with_fetch_at = |second| {
        let source = Source::Object {
            kind: ObjectKind::Subscription,
            seen: Timestamp::constant(second, 0),
        };
        let document = Document {
            id: &"z".into(),
            json: &subscription("unpaid", "A").to_string(),
            source,
        };
        let fetched = hookbook_providers::provider_of(&rules.format)
            .unwrap()
            .read(&rules, &document)
            .unwrap()
            .facts(&rules);
        let books: Books = fetched
            .into_iter()
            .chain(facts(
                &rules,
                &event("evt_a", "updated", 100, "active", "A"),
            ))
            .collect();
        books
            .record(&hookbook_books::ObjectKey::new(
                hookbook_books::RecordKind::Subscription,
                "sub_1",
            ))
            .subscription()
            .unwrap()
            .status
    };
    assert_eq!(
        [100, 101].map(status_with_fetch_at),
        [Status::Active, Status::Unpaid]
    );
}

#[test]
fn the_period_end_is_the_same_before_and_after_basil() {
    let before = with(
        subscription("active", "A"),
        json!({"current_period_end": 5000, "cancel_at_period_end": true}),
    );
    let after = with(
        subscription("active", "A"),
        json!({"cancel_at_period_end": true, "items": {"data": [{"current_period_end": 5000}]}}),
    );
    for object in [before, after] {
        let view = view(&[stripe(
            "evt_a",
            "customer.subscription.updated",
            100,
            object,
        )]);
        assert_eq!(
            (view.status, view.current_period_end, view.cancel_at),
            (Status::Active, Some(5000), Some(5000))
        );
    }
}

#[test]
fn a_reference_comes_from_the_subscription_then_the_checkout_then_the_customer() {
    let own = with(
        subscription("active", "A"),
        json!({"metadata": {"user_id": "own"}}),
    );
    let session = json!({"id": "cs_1", "subscription": "sub_1", "customer": "cus_1", "client_reference_id": "checkout"});
    let events = [
        event("evt_a", "created", 100, "active", "A"),
        stripe(
            "evt_b",
            "customer.updated",
            100,
            json!({"id": "cus_1", "metadata": {"user_id": "customer"}}),
        ),
        stripe("evt_c", "checkout.session.completed", 100, session),
        stripe("evt_d", "customer.subscription.updated", 101, own),
    ];
    let references = [1, 2, 3, 4].map(|count| view(&events[..count]).reference);
    assert_eq!(
        references,
        [
            None,
            Some("customer".into()),
            Some("checkout".into()),
            Some("own".into())
        ]
    );
}

#[test]
fn settings_choose_who_is_entitled_and_which_mode_counts() {
    let rules = Rules {
        livemode: Some(true),
        entitled_statuses: [Status::Active].into(),
        ..Rules::new("stripe".into())
    };
    let in_test_mode = with(
        event("evt_b", "deleted", 200, "no_such_status", "A"),
        json!({"livemode": false}),
    );
    let view = books_under(
        &rules,
        &[
            event("evt_a", "updated", 100, "past_due", "A"),
            in_test_mode,
        ],
    )
    .record(&hookbook_books::ObjectKey::new(
        hookbook_books::RecordKind::Subscription,
        "sub_1",
    ))
    .subscription()
    .unwrap();
    assert_eq!((view.status, view.entitled), (Status::PastDue, false));
}

#[test]
fn an_unknown_status_fails_by_name_and_an_unknown_type_has_no_effect() {
    let rules = Rules::new("stripe".into());
    let error = read(&rules, &event("evt_a", "updated", 100, "hibernating", "A"))
        .unwrap_err()
        .to_string();
    assert_eq!(
        error,
        r#"`data.object.status` is "hibernating", not a known subscription status"#
    );
    assert_eq!(
        facts(
            &rules,
            &event("evt_a", "hibernated", 100, "hibernating", "A")
        ),
        []
    );
}

#[test]
fn in_plain_the_newest_decides_and_a_cancellation_wins_a_tie() {
    let paid = |created| json!({"id": "z", "type": "invoice.paid", "created": created, "data": {"subscription": "s", "invoice": "i", "amount": 1}});
    let canceled = json!({"id": "a", "type": "customer.subscription.deleted", "created": "1970-01-01T01:01:40+01:00", "data": {"subscription": "s"}});
    let status = |created| {
        books("plain", &[paid(created), canceled.clone()])
            .record(&hookbook_books::ObjectKey::new(
                hookbook_books::RecordKind::Subscription,
                "s",
            ))
            .subscription()
            .map(|view| (view.status, view.ambiguous))
    };
    assert_eq!(
        [99, 100, 101].map(status),
        [Status::Canceled, Status::Canceled, Status::Active].map(|status| Some((status, false)))
    );
}

#[test]
fn paddle_times_are_compared_as_instants_with_their_fractions() {
    let at = |id, time, status| {
        paddle(
            id,
            "subscription.updated",
            time,
            json!({"id": "sub_1", "status": status}),
        )
    };
    let events = [
        at("evt_z", "2026-01-01T00:00:10Z", "paused"),
        at("evt_a", "2026-01-01T00:00:10.000001Z", "active"),
    ];
    let view = books("paddle", &events)
        .record(&hookbook_books::ObjectKey::new(
            hookbook_books::RecordKind::Subscription,
            "sub_1",
        ))
        .subscription()
        .unwrap();
    assert_eq!((view.status, view.ambiguous), (Status::Active, false));
}

#[test]
fn ten_thousand_events_or_five_hundred_in_one_second_stay_small() {
    let rules = Rules::new("stripe".into());
    for (count, spacing) in [(10_000, 1), (500, 0)] {
        let event = |n: i64| {
            event(
                &format!("evt_{n:05}"),
                "updated",
                100 + n * spacing,
                "active",
                &format!("P{n}"),
            )
        };
        let books: Books = (0..count).flat_map(|n| facts(&rules, &event(n))).collect();
        let record = books.record(&ObjectKey::new(RecordKind::Subscription, "sub_1"));
        assert!(serde_json::to_vec(&record).unwrap().len() < 4096);
        let view = record.subscription().unwrap();
        assert_eq!(
            (view.items[0].price.clone(), view.ambiguous),
            (Some(format!("P{}", count - 1)), spacing == 0)
        );
    }
}

#[test]
fn each_event_is_told_why_it_won_or_lost() {
    let events = [
        event("evt_1", "updated", 50, "trialing", "A"),
        stripe("evt_2", "invoice.paid", 300, invoice("in_1", 900, 86_400)),
        event("evt_3", "trial_will_end", 100, "trialing", "A"),
        update("evt_4", 100, ("trialing", "A"), ("active", "A")),
    ];
    let whole = books("stripe", &events).record(&ObjectKey::new(RecordKind::Subscription, "sub_1"));
    let why = |event: Value| {
        whole
            .verdict_on(&facts(&Rules::new("stripe".into()), &event)[0])
            .unwrap()
            .why
    };
    let expected = [
        "older than evt_4",
        "a subscription object outranks a payment: evt_4; sets paid-through to 1970-01-02T00:00:00Z",
        "same instant, but the updates lead to evt_4",
        "the updates of its instant lead to its state",
    ];
    assert_eq!(events.map(why), expected);
}

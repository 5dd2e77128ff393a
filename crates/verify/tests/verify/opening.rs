//! What is read out of a verified delivery, and what is answered.

use hookbook_verify::{Contents, Event, Signed, payload};
use serde_json::json;

use crate::{BODY, NOW, SECRET, scheme, secrets, sign};

fn open(scheme_name: &str, request: &Signed) -> Contents {
    scheme(scheme_name)
        .verify(request.delivery(), &secrets(&[SECRET]), NOW)
        .unwrap()
        .open()
        .unwrap()
}

fn first_event(scheme_name: &str, body: &str) -> Event {
    let request = sign(scheme_name, body.as_bytes());
    open(scheme_name, &request).events.remove(0)
}

#[test]
fn a_standard_webhooks_challenge_is_answered_in_a_header() {
    let mut request = sign("standard-webhooks", BODY);
    request
        .headers
        .insert("webhook-challenge", "token".parse().unwrap());

    let reply = open("standard-webhooks", &request).reply;
    let answer = "v1,V/e7dG8FIg1JqHKRe25bsZESJ+BpMnGA7UbWwKFuc/0=";
    assert_eq!(
        reply.headers,
        [("webhook-challenge-response", answer.into())]
    );
}

fn id_of_order(total: i64, receipt_url: &str) -> String {
    let order = json!({"data": {"attributes": {"total": total, "urls": {"receipt": receipt_url}}}});
    first_event("lemon-squeezy", &order.to_string()).id
}

#[test]
fn a_derived_id_ignores_what_changes_between_attempts() {
    assert_eq!(id_of_order(1, "a"), id_of_order(1, "bb"));
    assert_ne!(id_of_order(1, "a"), id_of_order(2, "a"));
}

#[test]
fn a_form_is_read_as_its_fields_or_as_the_json_that_it_wraps() {
    let command = first_event("slack", "command=%2Fbill&text=a+b");
    assert_eq!(command.kind.as_deref(), Some("/bill"));

    let wrapped = first_event("github", "payload=%7B%22a%22%3A1%7D");
    let json = payload(&wrapped.body, wrapped.is_form).unwrap();
    assert_eq!(json.get(), r#"{"a":1}"#);
}

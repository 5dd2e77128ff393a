//! Each usual mistake gets its hint, and no hint shows the secret.

use hookbook_verify::{Signed, diagnose};
use jiff::SignedDuration;
use serde_json::Value;

use crate::{BODY, NOW, SECRET, scheme, secrets, sign, sign_as_stripe_with, sign_at};

const OTHER_ENDPOINTS_SECRET: &str = "whsec_other";

fn hints(scheme_name: &str, request: &Signed, held: &str) -> Vec<String> {
    let other = secrets(&[OTHER_ENDPOINTS_SECRET]);
    diagnose(
        &scheme(scheme_name),
        request.delivery(),
        &secrets(&[held]),
        &[("other", &other)],
        NOW,
    )
}

fn secret_without_prefix() -> &'static str {
    SECRET.trim_start_matches("whsec_")
}

#[track_caller]
fn assert_says(hints: &[String], wanted: &str) {
    let text = hints.join("\n");
    assert!(text.contains(wanted), "{wanted:?} is not in {text:?}");
    assert!(!text.contains(secret_without_prefix()), "{text:?}");
}

#[test]
fn an_accepted_delivery_gets_no_hints() {
    assert_eq!(hints("stripe", &sign("stripe", BODY), SECRET), [""; 0]);
}

#[test]
fn an_old_signature_is_given_its_age() {
    let request = sign_at("stripe", BODY, NOW - SignedDuration::from_secs(612));
    assert_says(
        &hints("stripe", &request, SECRET),
        "signed 612 s in the past",
    );
}

#[test]
fn a_badly_pasted_secret_is_recognised() {
    let request = sign("stripe", BODY);
    let cases = [
        (format!("{SECRET} "), "without the whitespace"),
        (format!("v1,{SECRET}"), "without the prefix"),
        (secret_without_prefix().into(), "with the prefix `whsec_`"),
    ];
    for (held, wanted) in cases {
        assert_says(&hints("stripe", &request, &held), wanted);
    }
}

#[test]
fn the_endpoint_whose_secret_matches_is_named() {
    let request = sign_as_stripe_with(&[OTHER_ENDPOINTS_SECRET]);
    assert_says(
        &hints("stripe", &request, SECRET),
        "another endpoint, `other`",
    );
}

#[test]
fn the_scheme_that_fits_is_named() {
    let request = sign("stripe", BODY);
    assert_says(
        &hints("paddle", &request, SECRET),
        "it fits scheme = \"stripe\"",
    );
}

/// Returns the hints for a request that was signed with one body and arrived with another.
fn hints_for_changed_body(signed: &str, arrived: &str) -> Vec<String> {
    let mut request = sign("stripe", signed.as_bytes());
    request.body = arrived.into();
    hints("stripe", &request, SECRET)
}

#[test]
fn a_body_whose_whitespace_changed_is_recognised() {
    let json: Value = serde_json::from_slice(BODY).unwrap();
    let compact = json.to_string();
    let pretty = format!("{json:#}");
    let crlf = pretty.replace('\n', "\r\n");

    assert_says(
        &hints_for_changed_body(&compact, &pretty),
        "was re-serialised",
    );
    assert_says(
        &hints_for_changed_body(&pretty, &compact),
        "was re-serialised",
    );
    assert_says(&hints_for_changed_body(&pretty, &crlf), "from LF to CRLF");
}

#[test]
fn the_url_that_was_signed_is_named() {
    let mut request = sign("square", BODY);
    request.url = "http://a.example/hook".into();
    assert_says(
        &hints("square", &request, SECRET),
        "another URL, https://a.example/hook/",
    );
}

#[test]
fn an_unrelated_secret_is_not_blamed_on_a_usual_mistake() {
    let request = sign("stripe", BODY);
    assert_says(
        &hints("stripe", &request, "whsec_unrelated"),
        "No usual mistake",
    );
}

//! Which secrets and which times a signature is accepted for.

use hookbook_verify::{Refusal, Scheme, SignError, Signed};
use jiff::SignedDuration;

use crate::{BODY, NOW, SECRET, URL, scheme, secrets, sign, sign_as_stripe_with, sign_at};

fn refusal(scheme_name: &str, request: &Signed, held: &[&str]) -> Option<Refusal> {
    scheme(scheme_name)
        .verify(request.delivery(), &secrets(held), NOW)
        .err()
}

#[test]
fn any_signature_may_match_any_secret() {
    let held = ["old", "new"];
    for signers in [["bad", "new"], ["old", "bad"]] {
        let request = sign_as_stripe_with(&signers);
        assert_eq!(refusal("stripe", &request, &held), None, "{signers:?}");
    }
    let forged = sign_as_stripe_with(&["bad", "worse"]);
    assert_eq!(refusal("stripe", &forged, &held), Some(Refusal::Bad));
}

#[test]
fn two_signature_headers_joined_by_a_gateway_are_accepted() {
    let mut request = sign_as_stripe_with(&["new"]);
    let header = request.headers["stripe-signature"].to_str().unwrap();
    let joined = format!("{header},{header}").parse().unwrap();
    request.headers.insert("stripe-signature", joined);
    assert_eq!(refusal("stripe", &request, &["old", "new"]), None);
}

fn refusal_at_age(seconds: i64) -> Option<Refusal> {
    let request = sign_at("paddle", BODY, NOW - SignedDuration::from_secs(seconds));
    refusal("paddle", &request, &[SECRET])
}

#[test]
fn the_window_is_300_seconds_each_way() {
    for age in [6, 300, -300] {
        assert_eq!(refusal_at_age(age), None, "{age}");
    }
    let seconds = 301;
    let tolerance = 300;
    assert_eq!(
        refusal_at_age(301),
        Some(Refusal::Stale { seconds, tolerance })
    );
    assert_eq!(
        refusal_at_age(-301),
        Some(Refusal::Early { seconds, tolerance })
    );
}

#[test]
fn a_signed_time_outside_any_calendar_is_stale() {
    // Razorpay signs as Linear does, but does not write the time into the body.
    let body = format!(r#"{{"webhookTimestamp":{}}}"#, i64::MIN);
    let mut request = sign("razorpay", body.as_bytes());
    let signature = request.headers["x-razorpay-signature"].clone();
    request.headers.insert("linear-signature", signature);

    let refusal = refusal("linear", &request, &[SECRET]).unwrap();
    assert_eq!(refusal.code(), "stale_timestamp");
}

#[test]
fn an_empty_key_never_signs() {
    let outcome = Scheme::standard_webhooks().sign(&secrets(&["whsec_"]), URL, "msg_1", BODY, NOW);
    assert!(matches!(outcome, Err(SignError::Key)), "{outcome:?}");
}

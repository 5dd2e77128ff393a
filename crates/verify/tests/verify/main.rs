//! Tests of the schemes through the crate's public API.
#![cfg(test)]

mod diagnosis;
mod forwarding;
mod opening;
mod public_keys;
mod tokens;
mod vectors;
mod verifying;

use hookbook_verify::{Scheme, Secret, Signed};
use jiff::Timestamp;

const NOW: Timestamp = Timestamp::constant(1_767_225_600, 0);
const SECRET: &str = "whsec_dGVzdC1zZWNyZXQtbm90LWZvci1yZWFsLXVzZQ==";
const URL: &str = "https://a.example/hook/";
const BODY: &[u8] = br#"{"id":"evt_1","data":{"list":[1,2],"none":{}}}"#;

fn scheme(name: &str) -> Scheme {
    Scheme::named(name).unwrap()
}

fn custom(recipe: &str) -> Scheme {
    Scheme::custom(toml::from_str(recipe).unwrap()).unwrap()
}

/// Says why a recipe is refused.
fn fault_in(recipe: &str) -> &'static str {
    Scheme::custom(toml::from_str(recipe).unwrap()).unwrap_err()
}

fn secrets(texts: &[&str]) -> Vec<Secret> {
    texts
        .iter()
        .map(|text| Secret::new(text).unwrap())
        .collect()
}

/// Signs a body for [`URL`] with [`SECRET`], at [`NOW`].
fn sign(scheme_name: &str, body: &[u8]) -> Signed {
    sign_at(scheme_name, body, NOW)
}

fn sign_at(scheme_name: &str, body: &[u8], at: Timestamp) -> Signed {
    scheme(scheme_name)
        .sign(&secrets(&[SECRET]), URL, "msg_1", body, at)
        .unwrap()
}

/// Signs [`BODY`] as Stripe does, once with each of these secrets.
fn sign_as_stripe_with(signers: &[&str]) -> Signed {
    scheme("stripe")
        .sign(&secrets(signers), URL, "msg_1", BODY, NOW)
        .unwrap()
}

//! Schemes in which only the sender holds the key that signs.

use hookbook_verify::{Refusal, Scheme, Secret, SecretError, SignError, Unusable};
use jiff::Timestamp;

use crate::vectors::vectors;
use crate::{BODY, NOW, SECRET, URL, custom, fault_in, scheme, secrets};

const NAMED: [&str; 3] = ["standard-webhooks-ed25519", "discord", "sendgrid"];

fn custom_with(algorithm: &str, key: &str) -> Scheme {
    custom(&format!(
        "algorithm = '{algorithm}'\nkey = '{key}'\nheader = 'X-Signature'"
    ))
}

#[test]
fn a_generated_key_signs_what_its_public_key_verifies_and_that_signs_nothing() {
    let customs = [
        custom_with("ed25519", "base64"),
        custom_with("ecdsa-p256", "hex"),
    ];
    for scheme in NAMED.map(scheme).into_iter().chain(customs) {
        let private = [scheme.generate_secret().unwrap()];
        let public = secrets(&[&scheme.public_key_of(&private[0]).unwrap()]);
        let request = scheme.sign(&private, URL, "msg_1", BODY, NOW).unwrap();
        assert!(scheme.verify(request.delivery(), &public, NOW).is_ok());

        assert_eq!(scheme.check_secret(&public[0]), Ok(()));
        assert_eq!(scheme.check_key(&public[0]), Err(SecretError::PublicKey));
        let unsigned = scheme.sign(&public, URL, "msg_1", BODY, NOW);
        assert!(matches!(unsigned, Err(SignError::NoPrivateKey)));
    }
}

#[test]
fn a_public_key_is_shown_as_its_provider_shows_it() {
    for vector in vectors()
        .iter()
        .filter(|vector| NAMED.contains(&&*vector.scheme))
    {
        let key = &vector.secrets()[0];
        assert_eq!(
            scheme(&vector.scheme).public_key_of(key).unwrap(),
            key.expose()
        );
    }
}

/// The key and the signature are those that Svix's server has in its own test.
#[test]
fn a_private_key_as_svix_writes_it_gives_the_signature_that_svix_gives() {
    let key = "whsk_6Xb/dCcHpPea21PS1N9VY/NZW723CEc77N4rJCubMbfVKIDij2HKpMKkioLlX0dRqSKJp4AJ6p9lMicMFs6Kvg==";
    let name = "standard-webhooks-ed25519/published-by-svix";
    let vector = vectors()
        .into_iter()
        .find(|vector| vector.name == name)
        .unwrap();
    let theirs = vector.request();
    let id = theirs.headers["svix-id"].to_str().unwrap();
    let at = Timestamp::from_second(vector.now).unwrap();

    let ours = scheme(&vector.scheme).sign(&secrets(&[key]), URL, id, &theirs.body, at);
    assert_eq!(
        ours.unwrap().headers["webhook-signature"],
        theirs.headers["svix-signature"]
    );
}

#[test]
fn a_mac_by_the_public_key_is_no_signature() {
    let ed25519 = custom_with("ed25519", "hex");
    let private = ed25519.generate_secret().unwrap();
    let public = secrets(&[&ed25519.public_key_of(&private).unwrap()]);
    let of_same_length = custom("header = 'X-Signature'\nhash = 'sha512'\nkey = 'hex'");
    let forged = of_same_length.sign(&public, URL, "", BODY, NOW).unwrap();
    let verdict = ed25519.verify(forged.delivery(), &public, NOW);
    assert_eq!(verdict.err(), Some(Refusal::Bad));
}

#[test]
fn a_key_of_another_kind_is_caught_and_the_right_kind_is_named() {
    let of_discord = "ab".repeat(32);
    for (name, wrong, expected) in [
        (
            "standard-webhooks-ed25519",
            SECRET,
            "an Ed25519 public key in base64",
        ),
        (
            "discord",
            &of_discord[2..],
            "an Ed25519 public key in hexadecimal digits",
        ),
        (
            "sendgrid",
            &of_discord,
            "an ECDSA P-256 public key in base64",
        ),
    ] {
        let expected = expected.into();
        let outcome = scheme(name).check_secret(&secrets(&[wrong])[0]);
        assert_eq!(outcome, Err(SecretError::Form { expected }));
    }
}

#[test]
fn a_recipe_must_say_how_its_key_is_written_and_may_need_no_mac() {
    let recipe = "algorithm = 'ed25519'\nheader = 'X-Signature'";
    assert!(fault_in(recipe).starts_with("`key` must say"));
    for needs_mac in [
        "handshake = 'zoom'",
        "sha1_header = 'X-Old'",
        "construction = 'twilio'",
    ] {
        let fault = fault_in(&format!("{recipe}\nkey = 'hex'\n{needs_mac}"));
        assert!(fault.ends_with(r#"needs algorithm = "hmac""#), "{fault}");
    }
}

#[test]
fn sendgrid_may_send_more_events_at_once_than_others() {
    let sendgrid = scheme("sendgrid");
    let key = [sendgrid.generate_secret().unwrap()];
    let events_in_batch_of = |count| {
        let body = format!("[{}]", vec!["{}"; count].join(","));
        let request = sendgrid.sign(&key, URL, "", body.as_bytes(), NOW).unwrap();
        let verified = sendgrid.verify(request.delivery(), &key, NOW).unwrap();
        verified.open().map(|contents| contents.events.len())
    };
    assert_eq!(events_in_batch_of(4000), Ok(4000));
    assert_eq!(events_in_batch_of(4001), Err(Unusable::BatchTooLarge(4000)));
}

#[test]
fn a_public_key_may_be_pasted_as_a_pem_file() {
    let sendgrid = scheme("sendgrid");
    let key = sendgrid
        .public_key_of(&sendgrid.generate_secret().unwrap())
        .unwrap();
    let (first, second) = key.split_at(64);
    let pem = format!(
        "-----BEGIN PUBLIC KEY-----\r\n{first}\r\n{second}\r\n-----END PUBLIC KEY-----\r\n"
    );
    assert_eq!(Secret::pasted(&pem).unwrap().expose(), key);
}

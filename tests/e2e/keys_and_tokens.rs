//! The commands, for schemes that have a public key or a shared token.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use hookbook_config::{Config, DEFAULT_CONFIG};
use hookbook_local::Dynamo;
use hookbook_verify::Signed;
use serde_json::Value;

use crate::support::{Dev, array, read_json};

const SCHEMES: [&str; 7] = [
    "standard-webhooks-ed25519",
    "discord",
    "sendgrid",
    "revenuecat",
    "gitlab",
    "chargebee",
    "postmark",
];

/// Makes a folder whose settings have an endpoint that is named after each of these schemes.
fn folder_with(schemes: &[&str]) -> Dev {
    let dev = Dev::idle();
    let endpoint = |name| format!("[endpoints.{name}]\nscheme = \"{name}\"\n");
    dev.write(
        "hookbook.toml",
        String::from_iter(schemes.iter().map(endpoint)),
    );
    dev
}

fn plain_vector(scheme: &str) -> Value {
    let file = read_json("tests/signatures.json");
    let name = format!("{scheme}/plain");
    let mut vectors = array(&file["vectors"]).iter();
    vectors
        .find(|vector| vector["name"] == name)
        .unwrap()
        .clone()
}

fn request_in(vector: &Value) -> Signed {
    let headers: HashMap<String, String> =
        serde_json::from_value(vector["headers"].clone()).unwrap();
    Signed {
        url: format!("/webhooks/{}", vector["scheme"].as_str().unwrap()),
        headers: (&headers).try_into().unwrap(),
        body: BASE64_STANDARD
            .decode(vector["body_base64"].as_str().unwrap())
            .unwrap(),
    }
}

/// Stores the secret of a scheme's plain vector, as an operator would paste it.
async fn paste_secret(dev: &Dev, scheme: &str) {
    let secret = format!(
        "{}\r\n",
        plain_vector(scheme)["secrets"][0].as_str().unwrap()
    );
    let added = dev
        .run_with_input(&["secret", "add", "signing", scheme], &secret)
        .await;
    assert_eq!((added.code, &*added.stdout), (0, ""), "{}", added.stderr);
}

#[tokio::test]
async fn with_the_secrets_that_dev_makes_each_is_sent_events_and_probes() {
    let mut dev = folder_with(&SCHEMES);
    dev.start(&[]).await;
    for scheme in SCHEMES {
        dev.write("event.json", request_in(&plain_vector(scheme)).body);
        let sent = dev.run(&format!("send {scheme} event.json")).await;
        assert!(sent.stdout.starts_with("20"), "{scheme}: {}", sent.stderr);
    }

    let checks = dev.run_json("doctor").await.output;
    for scheme in SCHEMES {
        let name = format!("door to books: {scheme}");
        let probe = array(&checks).iter().find(|check| check["check"] == name);
        assert_eq!(probe.expect(scheme)["ok"], true, "{checks}");
        let forged = dev.run(&format!("send {scheme} event.json --forge")).await;
        assert!(forged.stdout.starts_with("401"), "{scheme}");
    }

    let tampered = dev.run("send postmark event.json --tamper").await;
    assert!(tampered.stderr.contains("this scheme signs nothing"));
}

#[tokio::test]
async fn a_pasted_key_or_token_verifies_the_providers_request() {
    let dev = folder_with(&SCHEMES);
    for scheme in SCHEMES {
        paste_secret(&dev, scheme).await;
        let vector = plain_vector(scheme);
        dev.write("body", request_in(&vector).body);
        let mut arguments = vec![format!("--now={}", vector["now"]), "--body=body".into()];
        for (name, value) in vector["headers"].as_object().unwrap() {
            arguments.push(format!("--header={name}: {}", value.as_str().unwrap()));
        }
        let command = ["verify", scheme]
            .into_iter()
            .chain(arguments.iter().map(String::as_str));
        let verdict = dev.run_with_input(&Vec::from_iter(command), "").await;
        assert!(verdict.stdout.starts_with("accepted"), "{}", verdict.stdout);
    }
}

#[tokio::test]
async fn with_only_a_public_key_send_and_doctor_say_why_they_cannot_sign() {
    let mut dev = folder_with(&["discord"]);
    paste_secret(&dev, "discord").await;
    dev.start(&[]).await;
    dev.write("event.json", "{}");

    let sent = dev.run("send discord event.json").await;
    assert_ne!(sent.code, 0);
    assert!(
        sent.stderr
            .contains("hookbook secret add signing discord --generate")
    );
    let doctor = dev.run("doctor").await;
    assert_eq!(doctor.code, 0, "{}", doctor.stdout);
    assert!(
        doctor
            .stdout
            .contains("not checked: door to books: discord: only the provider can sign")
    );
}

#[tokio::test]
async fn a_token_is_in_no_item_log_or_export_whether_it_was_right_or_wrong() {
    let mut dev = folder_with(&["gitlab", "chargebee"]);
    paste_secret(&dev, "gitlab").await;
    paste_secret(&dev, "chargebee").await;
    dev.start(&[]).await;
    for (scheme, header, id) in [
        ("gitlab", "x-gitlab-token", "key_1"),
        ("chargebee", "authorization", "ev_1"),
    ] {
        let mut request = request_in(&plain_vector(scheme));
        assert_eq!(dev.post(request.clone()).await.status, 200);
        dev.settled(scheme, id).await;
        request
            .headers
            .insert(header, "Basic ZmFrZTpmYWtl".parse().unwrap());
        assert_eq!(dev.post(request).await.status, 401);
    }

    let scan = dev.dynamodb().scan().table_name(Dynamo::TABLE);
    let items = scan.send().await.unwrap();
    let mut shown = format!("{items:?}{}", dev.log());
    for command in [
        "export events",
        "events show gitlab key_1",
        "events show chargebee ev_1",
        "secret list",
        "status",
    ] {
        shown += &dev.run(&format!("{command} --json")).await.stdout;
    }
    assert!(
        shown.contains("gitlab.example.com"),
        "other headers are kept"
    );
    // These are the start of each token, bare and in base64.
    for token in ["fake", "aG9va3M6", "ZmFrZT"] {
        assert!(!shown.contains(token), "{token}");
    }
}

#[tokio::test]
async fn a_handler_is_given_only_the_public_key_of_its_destination() {
    let dev = Dev::idle();
    let settings = "[endpoints.discord]\nscheme = 'discord'\n[destinations.old]\nurl = 'http://127.0.0.1:9'\nraw = true";
    dev.write("hookbook.toml", settings);
    let added = dev.run("secret add destination old").await;
    assert_eq!(hex::decode(added.stdout.trim()).unwrap().len(), 32);

    let read = ["secret", "add", "destination", "old", "--read"];
    let refused = dev.run_with_input(&read, &added.stdout).await;
    assert!(
        refused.stderr.contains("that is a public key"),
        "{}",
        refused.stderr
    );

    let mixed = format!("{DEFAULT_CONFIG}{settings}").parse::<Config>();
    assert!(
        mixed
            .unwrap_err()
            .to_string()
            .contains("need different kinds of secret")
    );
}

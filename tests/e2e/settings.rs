//! `hookbook.toml`, secrets, and how changes to them reach the functions.

use std::sync::atomic::Ordering::SeqCst;

use hookbook_config::{Config, DEFAULT_CONFIG, Slot};
use hookbook_engine::{LogEvent, schedule};
use hookbook_verify::{Scheme, Secret};

use crate::support::{Dev, Rig, SECRET, T0, paid, read_text};

fn error_of(text: &str) -> String {
    text.parse::<Config>().unwrap_err().to_string()
}

#[test]
fn a_wrong_setting_is_an_error_that_names_its_line_and_the_choices() {
    let cases = [
        (
            "schem = \"stripe\"",
            "line 3: unknown field `schem`, expected one of `scheme`",
        ),
        (
            "format = \"Stripe\"",
            "line 3: unknown variant `Stripe`, expected one of `plain`, `stripe`, `paddle`, `polar`, `none`",
        ),
        (
            "entitled_statuses = [\"paid\"]",
            "line 3: unknown variant `paid`, expected one of `incomplete`",
        ),
        (
            "expect_every = \"daily\"",
            "line 3: expected a length of time",
        ),
        (
            "dedupe = \"body\"",
            "line 3: this scheme signs its event ids",
        ),
        (
            "path = \"/api/x\"",
            "line 3: /healthz and the paths under /api/",
        ),
        (
            "api_url = \"http://example.com\"",
            "line 3: `api_url` must use https",
        ),
        (
            "[endpoints.b]\nscheme = \"stripe \"",
            "line 4: unknown scheme \"stripe \", expected custom or one of adyen, ",
        ),
        (
            "[endpoints.\"Café\"]\nscheme = \"stripe\"",
            "line 3: the name \"Café\" must be",
        ),
        (
            "[endpoints.b]\nscheme = \"stripe\"\npath = \"/webhooks/a\"",
            "line 3: the path /webhooks/a is taken by endpoint `a`",
        ),
        (
            "[endpoints.b]\nscheme = \"custom\"\ncustom = {header = \"X\", signed = \"{url}\"}",
            "line 4: in `custom`, `signed` must contain {body}",
        ),
        (
            "[destinations.app]",
            "line 3: a destination needs either `url` or `event_bus`",
        ),
        (
            "[destinations.app]\nevent_bus = \"x\"\nendpoints = [\"b\"]",
            "line 5: there is no endpoint \"b\"; the settings have a",
        ),
        (
            "[destinations.app]\nevent_bus = \"x\"\nnotify_from = \"01/02/2027\"",
            "line 5: expected a time with an offset",
        ),
        (
            "[destinations.app]\nevent_bus = \"x\"\nraw = true",
            "line 3: a raw destination needs a `url`",
        ),
        (
            "[destinations.app]\nurl = \"http://a\"\nraw = true\ntypes = []",
            "line 6: a raw destination gets events and no notices",
        ),
        (
            "[destinations.app]\nurl = \"http://a\"\nevent_types = [\"push\"]",
            "line 5: `event_types` needs `raw = true`",
        ),
        (
            "[destinations.app]\nurl = \"http://a\"\nraw = true\nevent_types = [\"*.paid\"]",
            "line 6: `event_types` has \"*.paid\"",
        ),
        (
            "[destinations.app]\nurl = \"http://a\"\nraw = true\nevent_types = []",
            "line 6: `event_types` is empty",
        ),
        (
            "[destinations.app]\nurl = \"http://a\"\nraw = true\n[endpoints.b]\nscheme = \"custom\"\ncustom = {header = \"X\", id = \"signature:id=\"}",
            "line 3: the scheme of `b` cannot be signed anew",
        ),
    ];
    for (line, wanted) in cases {
        let error = error_of(&format!("[endpoints.a]\nscheme = \"stripe\"\n{line}"));
        assert!(error.starts_with(wanted), "{error}");
    }
    assert!(error_of("").contains("there are no endpoints"));
}

#[tokio::test]
async fn files_as_people_save_them_give_the_clean_files_result() {
    let mut dev = Dev::idle();
    let clean = dev.run_json("config check").await;
    let sample = read_text("hookbook.toml");
    let from_windows = format!("\u{feff}# Zoë's\n{DEFAULT_CONFIG}").replace('\n', " \r\n");
    for text in [sample, from_windows] {
        dev.write("hookbook.toml", text);
        assert_eq!(dev.run_json("config check").await, clean);
    }
    for time in [
        "\"2027-01-01T00:00:00Z\"",
        "2027-01-01T01:00:00+01:00",
        "\" 2027-01-01 00:00:00z\"",
    ] {
        let text =
            format!("{DEFAULT_CONFIG}[destinations.app]\nevent_bus = \"x\"\nnotify_from = {time}");
        assert!(text.parse::<Config>().is_ok(), "{time}");
    }

    dev.start(&[]).await;
    let event = paid(1, "sub_ada", T0)
        .to_string()
        .replace("invoice.paid", "Invoice.Paid")
        .replace(&T0.to_string(), "\"2026-01-01 01:00:00+01:00\"");
    dev.write("event.json", format!("\u{feff} {event}\r\n"));
    assert_eq!(
        dev.run("send payments event.json").await.stdout,
        "202 Accepted\n"
    );
    dev.settled("payments", "evt_1").await;
    assert_eq!(
        dev.get("/api/revenue").await.json()["days"][0]["day"],
        "2026-01-01"
    );
    dev.write("event.json", b"\xff\xfe{\0}\0");
    let utf16 = dev.run("send payments event.json").await;
    assert!(
        utf16
            .stderr
            .contains("cannot read event.json as UTF-8 text")
    );
}

#[tokio::test]
async fn an_empty_secret_is_refused() {
    let mut dev = Dev::idle();
    dev.variables
        .push(("HOOKBOOK_SECRET_STRIPE".into(), String::new()));
    let ran = dev.run("dev --listen 127.0.0.1:0").await;
    assert_eq!(ran.code, 2);
    assert_eq!(
        ran.stderr.trim(),
        "error: HOOKBOOK_SECRET_STRIPE: the secret is empty, and anyone could sign with an empty key"
    );
}

#[tokio::test]
async fn a_change_is_in_force_within_a_minute_and_an_outage_keeps_the_last_good_copy() {
    let rig = Rig::new("").await;
    let status = async |secret: &str| {
        let signed = Scheme::named("stripe").unwrap().sign(
            &[Secret::new(secret).unwrap()],
            "/webhooks/stripe",
            "",
            br#"{"id":"1"}"#,
            rig.engine.now(),
        );
        rig.post(&signed.unwrap()).await.status
    };
    rig.parameters.is_down.store(true, SeqCst);
    assert_eq!(
        status(SECRET).await,
        503,
        "with no copy at all it fails closed"
    );
    rig.parameters.is_down.store(false, SeqCst);
    assert_eq!(status("whsec_new").await, 401);
    rig.add_secret(&Slot::Signing("stripe".into()), "whsec_new");
    rig.advance(60);
    assert_eq!(status("whsec_new").await, 200);
    assert_eq!(status(SECRET).await, 200);
    rig.parameters.is_down.store(true, SeqCst);
    rig.advance(3600);
    assert_eq!(status("whsec_new").await, 200);
}

#[tokio::test]
async fn an_endpoint_that_is_silent_for_too_long_is_reported() {
    let rig = Rig::new("expect_every = \"1d\"").await;
    let silent = async || {
        schedule::tick(&rig.engine, std::time::Duration::from_secs(30))
            .await
            .unwrap();
        let Some(LogEvent::Watch {
            silent_endpoints, ..
        }) = rig.log_events().pop()
        else {
            panic!("no watch was reported")
        };
        silent_endpoints.join(" ")
    };
    assert_eq!(silent().await, "stripe");
    rig.play("stripe", &[serde_json::json!({"id": "evt_1"})])
        .await;
    rig.advance(23 * 3600);
    assert_eq!(silent().await, "");
    rig.advance(2 * 3600);
    assert_eq!(silent().await, "stripe");
}

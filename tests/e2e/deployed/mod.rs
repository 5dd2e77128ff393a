//! Deploys what a release holds, with the SAM CLI, on an emulator that enforces execution roles.
//!
//! The emulator does not apply IAM condition keys, parameter paths, the SQS mapping's own rights,
//! throttles or alarms. The `template` tests check the first three and the alarms' metrics.
//! Throttles are checked only by `sam validate --lint`. Nor does it turn on point-in-time recovery.

mod emulator;
mod environments;
mod guide;
mod upgrade;

use std::fs;

use futures::future::join_all;
use hookbook_verify::Signed;
use jiff::Timestamp;
use serde_json::json;

use crate::support::{
    App, Dev, Mood, Revenue, SECRET, T0, canceled, eventually, paid, sign, sign_with_id, wait_until,
};
use emulator::{Emulator, this_release};

const STAGING: &str = "hookbook-staging";
const PRODUCTION: &str = "hookbook";

#[tokio::test]
#[ignore = "needs ministack, the SAM CLI and the functions' zips"]
async fn the_deployed_template_runs_the_main_scenarios_and_doctor_names_its_faults() {
    let emulator = Emulator::start("scenarios").await;
    let app = App::start(|| Mood::Takes).await;
    emulator.deploy("production", &this_release(), &[]).await;
    emulator.set_up_for(PRODUCTION, &app).await;
    let gateway = emulator.gateway(PRODUCTION).await;

    let unreadable = json!({"id": "evt_3", "type": "invoice.paid"});
    let bodies = [
        canceled(2, T0 + 60).to_string(),
        format!("{:#}\r\n", paid(1, "sub_ada", T0)),
        paid(1, "sub_ada", T0).to_string(),
        unreadable.to_string(),
    ];
    for body in bodies {
        assert_eq!(gateway.post(Dev::payment(body)).await.status, 202);
    }
    let pay = |n| gateway.post(Dev::payment(paid(n, "sub_busy", T0)));
    let burst = join_all((10..15).chain(10..15).map(pay)).await;
    assert!(burst.iter().all(|reply| reply.status == 202));
    let forged = Signed {
        body: b"{}".into(),
        ..Dev::payment(&unreadable)
    };
    gateway
        .post(forged)
        .await
        .assert_error(401, "bad_signature");
    let unconfigured = sign_with_id("inbound", "/hooks/inbound", "a", b"{}", Timestamp::now());
    gateway
        .post(unconfigured)
        .await
        .assert_error(404, "not_configured");

    wait_until("the worker has drained the queue", async || {
        let report = gateway.get("/api/revenue").await.json();
        Revenue::of(&report) == Revenue::net(5400).with_payments(6)
    })
    .await;
    let customer = gateway.get("/api/customers/cus_ada").await.json();
    let subscription = &customer["subscriptions"][0];
    assert_eq!(subscription["status"], "canceled");
    let receipt = gateway.get("/api/events/payments/evt_3").await.json();
    assert_eq!(receipt["state"], "failed");
    assert_eq!(
        gateway.get_with_key("/api/revenue", "a guess").await.status,
        401
    );
    assert_eq!(gateway.get_with_key("/healthz", "").await.status, 200);

    let heard = async || {
        app.latest("subscription.changed")
            .remove("sub_ada")
            .filter(|heard| heard["version"] == subscription["version"])
    };
    eventually("the courier has delivered", heard).await;
    let notice = &app.attempts()[0];
    standardwebhooks::Webhook::new(SECRET)
        .unwrap()
        .verify(notice.body.as_bytes(), &notice.headers)
        .unwrap();

    let operator = &emulator.operator;
    let failed = operator
        .json("events list --state failed --stack hookbook")
        .await;
    assert_eq!(failed[0]["id"], "evt_3");
    let unconfirmed = operator
        .run("erase --customer cus_ada --stack hookbook")
        .await;
    assert!(unconfirmed.stderr.contains("Pass --yes"));
    // The plain format does not mark its events as tests, so these books may hold real money.
    let story = operator
        .run("trigger subscribe --reference user_1 --yes --stack hookbook")
        .await;
    assert!(
        story.stderr.contains("not marked as tests"),
        "{}",
        story.stderr
    );

    let diagnosis = emulator.doctor(PRODUCTION).await;
    let sound = [
        "door to books: stripe",
        "read API",
        "versions",
        "template",
        "deletion protection",
        "earlier tables",
    ];
    for check in sound {
        assert_eq!(diagnosis.fault(check), None, "{check}");
    }
    let faults = [
        ("secret: signing inbound", "there is none"),
        (
            "alarms are heard",
            "nobody has a confirmed subscription to the alarm topic",
        ),
        (
            "concurrency",
            "the account may run 50 functions at once, and the stack's rates and workers need 61",
        ),
    ];
    for (check, fault) in faults {
        assert_eq!(diagnosis.fault(check), Some(fault));
    }
    assert!(
        !format!("{diagnosis:?}").contains("AWS call failed"),
        "{diagnosis:?}"
    );
    assert_eq!(operator.json("rebuild --stack hookbook").await["count"], 0);
}

#[tokio::test]
#[ignore = "needs ministack, the SAM CLI and the functions' zips"]
async fn doctor_finds_each_function_that_lacks_a_right() {
    let emulator = Emulator::start("rights").await;
    let template = fs::read_to_string(this_release()).unwrap();
    let withhold = |policy: &str, action: &str| {
        let (before, after) = template.split_once(policy).unwrap();
        let after = after.replace(action, "dynamodb:DescribeLimits");
        let path = this_release().with_file_name("withholding.yaml");
        fs::write(&path, [before, policy, &after].concat()).unwrap();
        path
    };
    let settings = "[endpoints.stripe]\nscheme = \"stripe\"\n";

    let template = withhold("  ReceiverRole:", "dynamodb:PutItem");
    emulator.deploy("production", &template, &[]).await;
    emulator
        .set_up(PRODUCTION, settings, &["signing stripe"])
        .await;
    let diagnosis = emulator.doctor(PRODUCTION).await;
    let fault = diagnosis.fault("door to books: stripe").unwrap();
    assert!(fault.starts_with("the door answered 503"), "{fault}");

    // The worker needs this only for the totals, in a transaction.
    let template = withhold("  BookkeepingPolicy:", "dynamodb:UpdateItem");
    emulator.deploy("staging", &template, &[]).await;
    emulator
        .set_up(STAGING, settings, &["signing stripe"])
        .await;
    let diagnosis = emulator.doctor(STAGING).await;
    let fault = diagnosis.fault("door to books: stripe").unwrap();
    assert!(
        fault.starts_with("the worker could not apply it"),
        "{fault}"
    );
    assert!(fault.contains("dynamodb:UpdateItem"), "{fault}");
}

#[tokio::test]
#[ignore = "needs ministack, the SAM CLI and the functions' zips"]
async fn a_scheme_that_signs_the_url_works_behind_a_custom_domain() {
    let emulator = Emulator::start("domain").await;
    let parameters = [
        "DomainName=hooks.example.test",
        "CertificateArn=arn:aws:acm:us-east-1:000000000000:certificate/dummy",
    ];
    emulator
        .deploy("production", &this_release(), &parameters)
        .await;
    let settings = "[endpoints.sms]\nscheme = \"twilio\"\n";
    emulator
        .set_up(PRODUCTION, settings, &["signing sms"])
        .await;

    let url = "https://hooks.example.test/webhooks/sms?to=a%20b";
    let signed = sign("twilio", url, "MessageSid=SM1", Timestamp::now());
    let domain = emulator.gateway_at("hooks.example.test");
    let reply = domain.post(signed.clone()).await;
    assert_eq!(reply.status, 200, "{}", reply.body);

    let under_another_name = Signed {
        url: "/webhooks/sms?to=a%20b".into(),
        ..signed
    };
    let gateway = emulator.gateway(PRODUCTION).await;
    gateway
        .post(under_another_name)
        .await
        .assert_error(401, "bad_signature");
}

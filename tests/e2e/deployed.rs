//! Deploys template.yaml, with the real binaries, on an emulator that enforces execution roles.
//!
//! The emulator does not apply IAM condition keys, parameter paths, the SQS mapping's own rights,
//! throttles or alarms. The `template` tests check the first three and the alarms' metrics.
//! Throttles are checked only by `sam validate --lint`.

use std::fs::File;
use std::process::Command;

use axum::body::Bytes;
use futures::future::join_all;
use hookbook_local::{Task, loopback};
use hookbook_verify::Signed;
use http::{StatusCode, Uri};
use jiff::Timestamp;
use serde_json::json;

use crate::support::{
    App, Dev, Mood, Process, RanJson, Reply, Revenue, SECRET, T0, array, canceled, client,
    eventually, free_port, paid, repository, sign_with_id, wait_until,
};

struct Emulator {
    url: String,
    operator: Dev,
    _process: Process,
}

impl Emulator {
    async fn start() -> Self {
        let port = free_port().await;
        let mut operator = Dev::idle();
        let url = format!("http://127.0.0.1:{port}");
        let offline = [
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", "test"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_ENDPOINT_URL", &url),
            ("AWS_REGION", "us-east-1"),
            ("AWS_DEFAULT_REGION", "us-east-1"),
        ];
        operator.variables = offline
            .into_iter()
            .map(|(name, value)| (name.into(), value.into()))
            .collect();

        let log = File::create(repository("target/emulator.log")).unwrap();
        let mut command = Command::new(repository("target/tools/ministack/bin/ministack"));
        command.envs(operator.variables.clone()).envs([
            ("BIND_HOST", "127.0.0.1"),
            ("SFTP_ENABLED", "0"),
            ("IOT_MTLS_ENABLED", "0"),
            ("AUTH", "true"),
        ]);
        command.env("GATEWAY_PORT", port.to_string());
        command.env("TMPDIR", operator.home.path());
        command.stdout(log.try_clone().unwrap()).stderr(log);
        let process = Process::start(&mut command);

        let health = format!("{url}/_ministack/health");
        wait_until("the emulator runs", async || {
            client().get(&health).send().await.is_ok()
        })
        .await;
        Self {
            url,
            operator,
            _process: process,
        }
    }

    /// Deploys a stack, sets its secrets, and returns the gateway's host name.
    ///
    /// `withheld` is an IAM action to leave out of the roles.
    async fn deploy(&self, stack: &str, withheld: Option<&str>) -> String {
        let mut command = Command::new(repository("target/tools/ministack/bin/python"));
        let output = command
            .arg(repository(".ci/deploy.py"))
            .arg(stack)
            .args(withheld)
            .envs(self.operator.variables.clone())
            .output()
            .unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{stderr}");

        for endpoint in ["payments", "stripe"] {
            let add = ["secret", "add", "signing", endpoint, "--stack", stack];
            let added = self.operator.run_with_input(&add, SECRET).await;
            assert_eq!(added.code, 0, "{}", added.stderr);
        }
        let url = String::from_utf8(output.stdout).unwrap();
        let (_scheme, host) = url.trim().split_once("://").unwrap();
        host.into()
    }

    async fn post(&self, host: &str, signed: Signed) -> Reply {
        let request = client()
            .post(format!("{}{}", self.url, signed.url))
            .headers(signed.headers)
            .header("host", host)
            .body(signed.body);
        Reply::of(request).await.unwrap()
    }
}

#[tokio::test]
#[ignore = "needs ministack and the functions' zips"]
async fn the_deployed_template_runs_the_main_scenarios_and_fails_without_a_permission() {
    let emulator = Emulator::start().await;
    let app = App::start(|| Mood::Takes).await;
    let host = emulator.deploy("books", None).await;
    let operator = &emulator.operator;
    operator.write(
        "hookbook.toml",
        format!("{}{}", hookbook_config::DEFAULT_CONFIG, app.config("app")),
    );
    assert_eq!(operator.run("config push --stack books").await.code, 0);
    let notice_secret = operator
        .run("secret add destination app --stack books")
        .await
        .stdout;
    let key = operator.run("secret add api --stack books").await.stdout;
    let get = async |path: &str, key: &str| {
        let request = client()
            .get(format!("{}{path}", emulator.url))
            .header("host", &host)
            .bearer_auth(key.trim());
        Reply::of(request).await.unwrap()
    };

    let unreadable = json!({"id": "evt_3", "type": "invoice.paid"});
    let bodies = [
        canceled(2, T0 + 60).to_string(),
        format!("{:#}\r\n", paid(1, "sub_ada", T0)),
        paid(1, "sub_ada", T0).to_string(),
        unreadable.to_string(),
    ];
    for body in bodies {
        assert_eq!(emulator.post(&host, Dev::payment(body)).await.status, 202);
    }
    let pay = |n| emulator.post(&host, Dev::payment(paid(n, "sub_busy", T0)));
    let burst = join_all((10..15).chain(10..15).map(pay)).await;
    assert!(burst.iter().all(|reply| reply.status == 202));
    let forged = Signed {
        body: b"{}".into(),
        ..Dev::payment(&unreadable)
    };
    let reply = emulator.post(&host, forged).await;
    reply.assert_error(401, "bad_signature");
    let unconfigured = sign_with_id("inbound", "/hooks/inbound", "a", b"{}", Timestamp::now());
    let reply = emulator.post(&host, unconfigured).await;
    reply.assert_error(404, "not_configured");

    wait_until("the worker has drained the queue", async || {
        let report = get("/api/revenue", &key).await.json();
        Revenue::of(&report) == Revenue::net(5400).with_payments(6)
    })
    .await;
    let subscription = get("/api/customers/cus_ada", &key).await.json()["subscriptions"][0].take();
    assert_eq!(subscription["status"], "canceled");
    assert_eq!(
        get("/api/events/payments/evt_3", &key).await.json()["state"],
        "failed"
    );
    assert_eq!(get("/api/revenue", "a guess").await.status, 401);
    assert_eq!(get("/healthz", "").await.status, 200);

    let heard = async || {
        app.latest("subscription.changed")
            .remove("sub_ada")
            .filter(|heard| heard["version"] == subscription["version"])
    };
    eventually("the courier has delivered", heard).await;
    let notice = &app.attempts()[0];
    standardwebhooks::Webhook::new(notice_secret.trim())
        .unwrap()
        .verify(notice.body.as_bytes(), &notice.headers)
        .unwrap();

    let failed = operator
        .json("events list --state failed --stack books")
        .await;
    assert_eq!(failed[0]["id"], "evt_3");
    let unconfirmed = operator.run("erase --customer cus_ada --stack books").await;
    assert!(unconfirmed.stderr.contains("Pass --yes"));
    assert_eq!(operator.json("rebuild --stack books").await["count"], 0);
    doctor_names_the_faults(&emulator).await;

    let crippled = emulator.deploy("crippled", Some("dynamodb:PutItem")).await;
    let payment = Dev::payment(paid(1, "sub_ada", T0));
    let reply = emulator.post(&crippled, payment).await;
    reply.assert_error(503, "unavailable");
}

async fn doctor_names_the_faults(emulator: &Emulator) {
    // The gateway's name is not in DNS, so `doctor` reaches it through a proxy.
    let (listener, port) = loopback().await.unwrap();
    let url = emulator.url.clone();
    let mut operator = Dev::idle();
    let forward = move |method, uri: Uri, headers, body: Bytes| async move {
        let request = client()
            .request(method, format!("{url}{}", uri.path()))
            .headers(headers)
            .body(body);
        let reply = Reply::of(request).await.unwrap();
        (StatusCode::from_u16(reply.status).unwrap(), reply.body)
    };
    let _proxy =
        Task::spawn(axum::serve(listener, axum::Router::new().fallback(forward)).into_future());
    operator.variables.clone_from(&emulator.operator.variables);
    let proxy_url = format!("http://127.0.0.1:{port}");
    operator.variables.push(("HTTP_PROXY".into(), proxy_url));

    let RanJson {
        code,
        output: checks,
    } = operator.run_json("doctor --stack books").await;
    assert_eq!(code, 1, "{checks:#}");
    let faults = [
        ("door to books: stripe", None),
        ("read API", None),
        ("secret: signing inbound", Some("there is none")),
        (
            "alarms are heard",
            Some("nobody has a confirmed subscription to the alarm topic"),
        ),
    ];
    for (name, fault) in faults {
        let check = array(&checks).iter().find(|check| check["check"] == name);
        assert_eq!(check.expect(name)["fault"], json!(fault), "{checks:#}");
    }
    assert!(
        !checks.to_string().contains("AWS call failed"),
        "{checks:#}"
    );
}

//! template.yaml, deployed with the real binaries on an emulator that enforces execution roles.
//!
//! The emulator does not apply IAM condition keys, parameter paths, the SQS mapping's own rights, throttles or alarms.
//! `template.rs` checks the first three and the alarms' metrics. Throttles are checked only by `sam validate --lint`.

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
    App, Dev, Mood, Process, Reply, SECRET, T0, canceled, client, eventually, free_port, net, paid,
    repository, sign,
};

struct Emulator {
    url: String,
    operator: Dev,
    _process: Process,
}

impl Emulator {
    async fn start() -> Self {
        let (port, mut operator) = (free_port().await, Dev::idle());
        let url = format!("http://127.0.0.1:{port}");
        let offline = [
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", "test"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_ENDPOINT_URL", &url),
        ];
        let region = [
            ("AWS_REGION", "us-east-1"),
            ("AWS_DEFAULT_REGION", "us-east-1"),
        ];
        operator.variables = offline
            .into_iter()
            .chain(region)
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
        let process = Process::start(
            command
                .env("GATEWAY_PORT", port.to_string())
                .env("TMPDIR", operator.home.path())
                .stdout(log.try_clone().unwrap())
                .stderr(log),
        );
        eventually("the emulator runs", async || {
            client()
                .get(format!("{url}/_ministack/health"))
                .send()
                .await
                .ok()
        })
        .await;
        Self {
            url,
            operator,
            _process: process,
        }
    }

    /// Deploys, and sets the secrets. Returns the gateway's host name.
    async fn deploy(&self, stack: &str, withheld: Option<&str>) -> String {
        let mut command = Command::new(repository("target/tools/ministack/bin/python"));
        let output = command
            .arg(repository(".ci/deploy.py"))
            .arg(stack)
            .args(withheld)
            .envs(self.operator.variables.clone())
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        for endpoint in ["payments", "stripe"] {
            let added = self
                .operator
                .run_with_input(
                    &["secret", "add", "signing", endpoint, "--stack", stack],
                    SECRET,
                )
                .await;
            assert_eq!(added.code, 0, "{}", added.stderr);
        }
        String::from_utf8(output.stdout)
            .unwrap()
            .trim()
            .split_once("://")
            .unwrap()
            .1
            .into()
    }

    async fn post(&self, host: &str, signed: Signed) -> Reply {
        Reply::of(
            client()
                .post(format!("{}{}", self.url, signed.url))
                .headers(signed.headers)
                .header("host", host)
                .body(signed.body),
        )
        .await
        .unwrap()
    }
}

#[tokio::test]
#[ignore = "needs ministack and the functions' zips"]
async fn the_deployed_template_runs_the_main_scenarios_and_fails_without_a_permission() {
    let (emulator, app) = (Emulator::start().await, App::start(|| Mood::Takes).await);
    let (host, operator) = (emulator.deploy("books", None).await, &emulator.operator);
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
        Reply::of(
            client()
                .get(format!("{}{path}", emulator.url))
                .header("host", &host)
                .bearer_auth(key.trim()),
        )
        .await
        .unwrap()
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
    let burst = join_all(
        (0..10).map(|n| emulator.post(&host, Dev::payment(paid(10 + n % 5, "sub_busy", T0)))),
    )
    .await;
    assert!(burst.iter().all(|reply| reply.status == 202));
    let forged = Signed {
        body: b"{}".into(),
        ..Dev::payment(&unreadable)
    };
    let unconfigured = sign("inbound", "/hooks/inbound", "a", b"{}", Timestamp::now());
    assert_eq!(
        [
            emulator.post(&host, forged).await.error(),
            emulator.post(&host, unconfigured).await.error()
        ],
        [
            (401, "bad_signature".into()),
            (404, "not_configured".into())
        ]
    );

    eventually("the worker has drained the queue", async || {
        (net(&get("/api/revenue", &key).await.json()) == (5400, 6)).then_some(())
    })
    .await;
    let subscription = get("/api/customers/cus_ada", &key).await.json()["subscriptions"][0].take();
    assert_eq!(
        (
            &subscription["status"],
            &get("/api/events/payments/evt_3", &key).await.json()["state"]
        ),
        (&json!("canceled"), &json!("failed"))
    );
    assert_eq!(
        [
            get("/api/revenue", "a guess").await.status,
            get("/healthz", "").await.status
        ],
        [401, 200]
    );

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

    assert_eq!(
        operator
            .json("events list --state failed --stack books")
            .await
            .1[0]["id"],
        "evt_3"
    );
    assert!(
        operator
            .run("erase --customer cus_ada --stack books")
            .await
            .stderr
            .contains("Pass --yes")
    );
    assert_eq!(operator.json("rebuild --stack books").await.1["count"], 0);
    doctor_names_the_faults(&emulator).await;

    let crippled = emulator.deploy("crippled", Some("dynamodb:PutItem")).await;
    assert_eq!(
        emulator
            .post(&crippled, Dev::payment(paid(1, "sub_ada", T0)))
            .await
            .error(),
        (503, "unavailable".into())
    );
}

async fn doctor_names_the_faults(emulator: &Emulator) {
    // The gateway's name is not in DNS, so `doctor` reaches it through a proxy.
    let ((listener, port), url, mut operator) =
        (loopback().await.unwrap(), emulator.url.clone(), Dev::idle());
    let forward = move |method, uri: Uri, headers, body: Bytes| async move {
        let reply = Reply::of(
            client()
                .request(method, format!("{url}{}", uri.path()))
                .headers(headers)
                .body(body),
        )
        .await
        .unwrap();
        (StatusCode::from_u16(reply.status).unwrap(), reply.body)
    };
    let _proxy =
        Task::spawn(axum::serve(listener, axum::Router::new().fallback(forward)).into_future());
    operator.variables = emulator
        .operator
        .variables
        .iter()
        .cloned()
        .chain([("HTTP_PROXY".into(), format!("http://127.0.0.1:{port}"))])
        .collect();

    let (code, checks) = operator.json("doctor --stack books").await;
    let fault = |name: &str| {
        checks
            .as_array()
            .unwrap()
            .iter()
            .find(|check| check["check"] == name)
            .expect(name)["fault"]
            .clone()
    };
    let found = [
        "door to books: stripe",
        "read API",
        "secret: signing inbound",
        "alarms are heard",
    ]
    .map(fault);
    let expected = json!([
        null,
        null,
        "there is none",
        "nobody has a confirmed subscription to the alarm topic"
    ]);
    assert_eq!((code, json!(found)), (1, expected), "{checks:#}");
    assert!(
        !checks.to_string().contains("AWS call failed"),
        "{checks:#}"
    );
}

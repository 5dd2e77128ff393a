//! Runs the built binaries behind the Lambda Runtime API, on the events of API Gateway and SQS.
#![expect(
    clippy::unwrap_used,
    reason = "a helper that cannot do its part should fail the test"
)]

use std::ops::Range;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use hookbook_local::{Dynamo, Function, Sqs, Task, gateway_event, loopback};
use hookbook_verify::{Scheme, Secret};
use http::{HeaderMap, StatusCode};
use jiff::Timestamp;
use serde_json::{Value, json};

const SECRET: &str = "whsec_not_for_real_use";
const BODY: &str = "{\n  \"id\": \"evt_1\", \"type\": \"invoice.paid\", \"created\": 1767225600, \"note\": \"Zoë\",
  \"data\": {\"subscription\": \"sub_ada\", \"invoice\": \"in_1\", \"amount\": 900}\n}";

/// The emulators that stand in for an AWS account.
struct Account {
    dynamo: Dynamo,
    sqs: Sqs,
    queue: String,
}

impl Account {
    async fn new() -> Self {
        let dynamo = Dynamo::start(None).await.unwrap();
        let sqs = Sqs::start().await.unwrap();
        Self {
            queue: sqs.create_queue("receipts").await.unwrap(),
            dynamo,
            sqs,
        }
    }

    /// Starts a function with these further variables.
    async fn start(&self, binary: &str, more: &[(&str, &str)]) -> Function {
        let mut command = self.command(binary);
        command.envs(more.iter().copied()).stdout(Stdio::null());
        Function::start(&mut command).await.unwrap()
    }

    /// Prepares to run a function against this account.
    ///
    /// `HOOKBOOK_TEST_RUNNER` replaces the binary with a command that is given the function's name,
    /// such as one that runs a build for arm64.
    fn command(&self, binary: &str) -> Command {
        let program = std::env::var("HOOKBOOK_TEST_RUNNER").unwrap_or_else(|_| binary.into());
        let name = Path::new(binary).file_name().unwrap();
        let dynamo_url = format!("http://127.0.0.1:{}", self.dynamo.port);
        let sqs_url = format!("http://127.0.0.1:{}", self.sqs.port);

        let mut command = Command::new(program);
        command.arg(name).env_clear();
        command.envs([
            ("AWS_REGION", "us-east-1"),
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", "test"),
            ("AWS_ENDPOINT_URL_DYNAMODB", &dynamo_url),
            ("AWS_ENDPOINT_URL", &sqs_url),
            ("HOOKBOOK_TABLE", Dynamo::TABLE),
            ("HOOKBOOK_QUEUE_URL", &self.queue),
            ("HOOKBOOK_SECRET_PAYMENTS", SECRET),
            ("HOOKBOOK_API_KEY", "key"),
        ]);
        command
    }

    /// Returns the waiting messages and a poison one, as Lambda writes them.
    async fn sqs_event(&self) -> String {
        let messages = self.sqs.receive(&self.queue).await.unwrap().records;
        assert!(!messages.is_empty(), "the receiver enqueued nothing");
        let mut records = Vec::new();
        for message in messages {
            records.push(sqs_record(
                &message.message_id.unwrap(),
                &message.body.unwrap(),
            ));
        }
        records.push(sqs_record("poison", "{"));
        json!({"Records": records}).to_string()
    }
}

/// An empty Parameter Store, which throttles the reads of each folder that have these numbers.
struct ThrottledStore {
    url: String,
    reads: Arc<Mutex<Vec<String>>>,
    _server: Task,
}

impl ThrottledStore {
    async fn start(throttled_reads: Range<usize>) -> Self {
        let reads = Arc::<Mutex<Vec<String>>>::default();
        let seen = reads.clone();
        let answer = async move |request: String| {
            let mut seen = seen.lock().unwrap();
            let earlier = seen.iter().filter(|read| **read == request).count();
            seen.push(request);
            if throttled_reads.contains(&earlier) {
                (
                    StatusCode::BAD_REQUEST,
                    r#"{"__type": "ThrottlingException"}"#,
                )
            } else {
                (StatusCode::OK, r#"{"Parameters": []}"#)
            }
        };
        let (listener, port) = loopback().await.unwrap();
        let routes = axum::Router::new().fallback(answer);
        Self {
            url: format!("http://127.0.0.1:{port}"),
            reads,
            _server: Task::spawn(axum::serve(listener, routes).into_future()),
        }
    }

    fn variables(&self) -> [(&str, &str); 2] {
        [
            ("HOOKBOOK_PARAMETERS", "/hookbook/test"),
            ("AWS_ENDPOINT_URL_SSM", &self.url),
        ]
    }

    fn read_count(&self) -> usize {
        self.reads.lock().unwrap().len()
    }
}

fn sqs_record(id: &str, body: &str) -> Value {
    json!({
        "messageId": id,
        "receiptHandle": "AQEB",
        "body": body,
        "attributes": {
            "ApproximateReceiveCount": "1",
            "SentTimestamp": "1767225600000",
            "SenderId": "AIDAEXAMPLE",
        },
        "messageAttributes": {},
        "md5OfBody": "",
        "eventSource": "aws:sqs",
        "eventSourceARN": "arn:aws:sqs:us-east-1:000000000000:receipts",
        "awsRegion": "us-east-1",
    })
}

/// How API Gateway passes a body on.
#[derive(PartialEq)]
enum Encoding {
    Text,
    Base64,
}

/// Builds a gateway event that carries `body`, with the signature of [`BODY`].
fn delivery(body: &str, encoding: Encoding) -> String {
    let secrets = [
        Secret::new("another").unwrap(),
        Secret::new(SECRET).unwrap(),
    ];
    let mut signed = Scheme::named("timestamped")
        .unwrap()
        .sign(&secrets, "", "", BODY.as_bytes(), Timestamp::now())
        .unwrap();
    signed
        .headers
        .insert("user-agent", "Zoë".as_bytes().try_into().unwrap());
    gateway_event(
        "POST",
        "/webhooks/payments",
        &signed.headers,
        body.as_bytes(),
        encoding == Encoding::Base64,
    )
}

/// Asks the read API, and returns its answer. The path is as the gateway hands it on.
async fn read(api: &mut Function, target: &str) -> Value {
    let headers =
        HeaderMap::from_iter([(http::header::AUTHORIZATION, "Bearer key".parse().unwrap())]);
    let request = gateway_event("GET", target, &headers, b"", false);
    let reply = api.invoke(request).await.unwrap();
    serde_json::from_str(reply["body"].as_str().unwrap()).unwrap()
}

#[tokio::test]
async fn an_event_goes_from_the_gateway_through_the_queue_to_the_read_api() {
    let account = Account::new().await;
    let mut receiver = account.start(env!("CARGO_BIN_EXE_receiver"), &[]).await;
    let reserialised = serde_json::from_str::<Value>(BODY).unwrap().to_string();
    for (event, status) in [
        (delivery(BODY, Encoding::Text), 202),
        (delivery(BODY, Encoding::Base64), 202),
        (delivery(&reserialised, Encoding::Text), 401),
    ] {
        assert_eq!(receiver.invoke(event).await.unwrap()["statusCode"], status);
    }
    receiver.settle().await.unwrap();

    let only_the_poison = json!({"batchItemFailures": [{"itemIdentifier": "poison"}]});
    let mut worker = account.start(env!("CARGO_BIN_EXE_worker"), &[]).await;
    let response = worker.invoke(account.sqs_event().await).await.unwrap();
    assert_eq!(response, only_the_poison);

    let mut api = account.start(env!("CARGO_BIN_EXE_api"), &[]).await;
    let revenue = read(&mut api, "/api/revenue?from=2026-01-01").await;
    assert_eq!(revenue["totals"][0]["net"], 900);

    let tick = json!({"source": "aws.events", "detail-type": "Scheduled Event", "detail": {}});
    let mut scheduler = account.start(env!("CARGO_BIN_EXE_scheduler"), &[]).await;
    let response = scheduler.invoke(tick.to_string()).await.unwrap();
    assert_eq!(response, Value::Null);
    let poison = json!({"Records": [{"messageId": "poison", "body": "{"}]});
    let mut courier = account.start(env!("CARGO_BIN_EXE_courier"), &[]).await;
    let response = courier.invoke(poison.to_string()).await.unwrap();
    assert_eq!(response, only_the_poison);
}

#[tokio::test]
async fn with_the_fallback_the_message_is_sent_before_the_reply() {
    let account = Account::new().await;
    let mut receiver = account
        .start(
            env!("CARGO_BIN_EXE_receiver"),
            &[("HOOKBOOK_ENQUEUE_BEFORE_REPLY", "true")],
        )
        .await;
    let event = delivery(BODY, Encoding::Text);
    assert_eq!(receiver.invoke(event).await.unwrap()["statusCode"], 202);
    // The process is killed, so it cannot send the message after its reply.
    drop(receiver);
    assert!(account.sqs_event().await.contains("evt_1"));
}

#[tokio::test]
async fn trouble_is_one_json_line_that_says_where_and_what() {
    let account = Account::new().await;
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut command = account.command(env!("CARGO_BIN_EXE_worker"));
    command.stdout(log.reopen().unwrap());
    let mut worker = Function::start(&mut command).await.unwrap();
    let batch = json!({"Records": [sqs_record("poison", "{")]});
    worker.invoke(batch.to_string()).await.unwrap();

    let line: Value = serde_json::from_slice(&std::fs::read(log.path()).unwrap()).unwrap();
    let expected = json!({
        "log": "trouble",
        "during": "reading a message",
        "error": "it does not name an item for this queue",
    });
    assert_eq!(line, expected);
}

#[tokio::test]
async fn a_path_that_the_gateway_has_decoded_is_not_decoded_again() {
    let account = Account::new().await;
    let mut api = account.start(env!("CARGO_BIN_EXE_api"), &[]).await;
    assert_eq!(
        read(&mut api, "/api/access/a%41").await["reference"],
        "a%41"
    );
    assert_eq!(
        read(&mut api, "/api/access?reference=a%2541%3F").await["reference"],
        "a%41?"
    );
    assert_eq!(
        read(&mut api, "/api/references?id=a%2541%3F").await["entitled"],
        false
    );
}

/// Returns the event with which the template's schedule calls the receiver.
fn refresh() -> String {
    let mut lines = include_str!("../../template.yaml").lines();
    let input = lines.find_map(|line| line.trim().strip_prefix("Input: "));
    input.unwrap().trim_matches('\'').into()
}

#[tokio::test]
async fn a_read_that_parameter_store_throttles_is_tried_four_times() {
    let account = Account::new().await;
    let store = ThrottledStore::start(1..4).await;
    let mut receiver = account
        .start(env!("CARGO_BIN_EXE_receiver"), &store.variables())
        .await;
    receiver.invoke(refresh()).await.unwrap();
    // Each of the two folders was also read at the start.
    assert_eq!(store.read_count(), 2 * (1 + 4));
}

#[tokio::test]
async fn the_templates_schedule_renews_the_settings_so_that_a_delivery_need_not() {
    let account = Account::new().await;
    let store = ThrottledStore::start(0..0).await;
    let mut receiver = account
        .start(env!("CARGO_BIN_EXE_receiver"), &store.variables())
        .await;
    assert_eq!(receiver.invoke(refresh()).await.unwrap()["statusCode"], 200);
    // Each of the two folders is read at the start, and again now.
    assert_eq!(store.read_count(), 4);
    let reply = receiver
        .invoke(delivery(BODY, Encoding::Text))
        .await
        .unwrap();
    assert_eq!(reply["statusCode"], 202);
    assert_eq!(store.read_count(), 4);
}

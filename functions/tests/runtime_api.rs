//! The built binaries behind the Lambda Runtime API, with the events that API Gateway and SQS send.
#![expect(
    clippy::unwrap_used,
    reason = "a helper that cannot do its part should fail the test"
)]

use std::process::{Command, Stdio};

use hookbook_local::{Dynamo, Function, Sqs, gateway_event};
use hookbook_verify::{Scheme, Secret};
use http::HeaderMap;
use jiff::Timestamp;
use serde_json::{Value, json};

const SECRET: &str = "whsec_not_for_real_use";
const BODY: &str = "{\n  \"id\": \"evt_1\", \"type\": \"invoice.paid\", \"created\": 1767225600, \"note\": \"Zoë\",
  \"data\": {\"subscription\": \"sub_ada\", \"invoice\": \"in_1\", \"amount\": 900}\n}";

struct Account {
    dynamo: Dynamo,
    sqs: Sqs,
    queue: String,
}

impl Account {
    async fn new() -> Self {
        let (dynamo, sqs) = (
            Dynamo::start(None).await.unwrap(),
            Sqs::start().await.unwrap(),
        );
        Self {
            queue: sqs.create_queue("receipts").await.unwrap(),
            dynamo,
            sqs,
        }
    }

    /// `HOOKBOOK_TEST_RUNNER` is a command that is given the function's name and runs it, such as a build for arm64.
    async fn start(&self, binary: &str, more: &[(&str, &str)]) -> Function {
        let mut command =
            Command::new(std::env::var("HOOKBOOK_TEST_RUNNER").unwrap_or_else(|_| binary.into()));
        command
            .args(std::path::Path::new(binary).file_name())
            .env_clear()
            .stdout(Stdio::null())
            .envs(more.iter().copied());
        command.envs([
            ("AWS_REGION", "us-east-1"),
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", "test"),
        ]);
        command.envs([
            ("HOOKBOOK_TABLE", Dynamo::TABLE),
            ("HOOKBOOK_QUEUE_URL", &self.queue),
            ("HOOKBOOK_SECRET_PAYMENTS", SECRET),
            ("HOOKBOOK_API_KEY", "key"),
        ]);
        command.env(
            "AWS_ENDPOINT_URL_DYNAMODB",
            format!("http://127.0.0.1:{}", self.dynamo.port),
        );
        Function::start(command.env(
            "AWS_ENDPOINT_URL",
            format!("http://127.0.0.1:{}", self.sqs.port),
        ))
        .await
        .unwrap()
    }

    /// The waiting messages and one of poison, as Lambda writes them.
    async fn sqs_event(&self) -> String {
        let messages = self.sqs.receive(&self.queue).await.unwrap().records;
        assert!(!messages.is_empty(), "the receiver enqueued nothing");
        let record = |(id, body): (Option<String>, Option<String>)| {
            let attributes = json!({"ApproximateReceiveCount": "1", "SentTimestamp": "1767225600000", "SenderId": "AIDAEXAMPLE"});
            json!({
                "messageId": id, "receiptHandle": "AQEB", "body": body, "attributes": attributes, "messageAttributes": {}, "md5OfBody": "",
                "eventSource": "aws:sqs", "eventSourceARN": "arn:aws:sqs:us-east-1:000000000000:receipts", "awsRegion": "us-east-1",
            })
        };
        let poison = (Some("poison".into()), Some("{".into()));
        json!({"Records": messages.into_iter().map(|message| (message.message_id, message.body)).chain([poison]).map(record).collect::<Vec<_>>()}).to_string()
    }
}

fn delivery(body: &str, as_base64: bool) -> String {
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
        as_base64,
    )
}

#[tokio::test]
async fn an_event_goes_from_the_gateway_through_the_queue_to_the_read_api() {
    let account = Account::new().await;
    let mut receiver = account.start(env!("CARGO_BIN_EXE_receiver"), &[]).await;
    let reserialised = serde_json::from_str::<Value>(BODY).unwrap().to_string();
    for (body, as_base64, status) in [
        (BODY, false, 202),
        (BODY, true, 202),
        (&reserialised, false, 401),
    ] {
        assert_eq!(
            receiver.invoke(delivery(body, as_base64)).await.unwrap()["statusCode"],
            status
        );
    }
    receiver.settle().await.unwrap();

    let only_the_poison = json!({"batchItemFailures": [{"itemIdentifier": "poison"}]});
    let mut worker = account.start(env!("CARGO_BIN_EXE_worker"), &[]).await;
    assert_eq!(
        worker.invoke(account.sqs_event().await).await.unwrap(),
        only_the_poison
    );

    let mut api = account.start(env!("CARGO_BIN_EXE_api"), &[]).await;
    let headers =
        HeaderMap::from_iter([(http::header::AUTHORIZATION, "Bearer key".parse().unwrap())]);
    let reply = api
        .invoke(gateway_event(
            "GET",
            "/api/revenue?from=2026-01-01",
            &headers,
            b"",
            false,
        ))
        .await
        .unwrap();
    assert_eq!(
        serde_json::from_str::<Value>(reply["body"].as_str().unwrap()).unwrap()["totals"][0]["net"],
        900
    );

    let tick = json!({"source": "aws.events", "detail-type": "Scheduled Event", "detail": {}});
    assert_eq!(
        account
            .start(env!("CARGO_BIN_EXE_scheduler"), &[])
            .await
            .invoke(tick.to_string())
            .await
            .unwrap(),
        Value::Null
    );
    let poison = json!({"Records": [{"messageId": "poison", "body": "{"}]});
    assert_eq!(
        account
            .start(env!("CARGO_BIN_EXE_courier"), &[])
            .await
            .invoke(poison.to_string())
            .await
            .unwrap(),
        only_the_poison
    );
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
    assert_eq!(
        receiver.invoke(delivery(BODY, false)).await.unwrap()["statusCode"],
        202
    );
    drop(receiver);
    assert!(account.sqs_event().await.contains("evt_1"));
}

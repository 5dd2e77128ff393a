//! The handlers in this process, on real emulators, with a clock and faults that the test controls.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use aws_lambda_events::sqs::{SqsEvent, SqsMessage};
use futures::{StreamExt, TryStreamExt, stream};
use hookbook::embedded::Embedded;
use hookbook::operations::rebuild::{Differences, Mode, rebuild};
use hookbook_config::{Config, DEFAULT_CONFIG, Slot};
use hookbook_functions::courier::Courier;
use hookbook_functions::{
    CONFIG_PARAMETER, Context, LogEvent, SettingsCache, api, receiver, worker,
};
use hookbook_model::{Precision, World};
use hookbook_store::{
    ALL_TIME, Bus, ItemKey, List, Order, Parameters, Queues, Receipt, ReceiptKey, StoreError,
    Table, sdk_for_loopback,
};
use hookbook_verify::{Secret, Signed};
use indicatif::ProgressBar;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use tokio::sync::Notify;

use super::wire::faulty_sdk;
use super::{API_KEY, Call, Fault, Reply, SECRET};

pub(crate) struct Rig {
    pub(crate) context: Context,
    pub(crate) embedded: Embedded,
    pub(crate) parameters: Arc<Stored>,
    pub(crate) table_name: String,
    table_port: u16,
    reports: Arc<Mutex<Vec<LogEvent>>>,
    seconds_ahead: Arc<AtomicI64>,
}

#[derive(Default)]
pub(crate) struct Stored {
    pub(crate) values: Mutex<BTreeMap<String, String>>,
    pub(crate) is_down: AtomicBool,
}

#[async_trait]
impl Parameters for Stored {
    async fn folder(&self, _: &str) -> hookbook_store::Result<BTreeMap<String, String>> {
        if self.is_down.load(SeqCst) {
            Err(StoreError::Call("it is down".into()))
        } else {
            Ok(self.values.lock().unwrap().clone())
        }
    }
}

impl Rig {
    /// The default endpoints and these further settings. Every slot but the providers' has a secret.
    /// With `HOOKBOOK_TEST_DYNAMODB_PORT`, the table is on that emulator and not the embedded one.
    pub(crate) async fn new(more_config: &str) -> Self {
        let embedded = Embedded::start(None).await.unwrap();
        let table_port = std::env::var("HOOKBOOK_TEST_DYNAMODB_PORT")
            .map_or(embedded.ports.table, |port| port.parse().unwrap());
        let table_name = format!("test-{}", fastrand::u64(..));
        let table = Table::new(&sdk_for_loopback(table_port), &table_name);
        table.create_if_absent().await.unwrap();

        let (parameters, reports, seconds_ahead) = (
            Arc::<Stored>::default(),
            Arc::<Mutex<Vec<_>>>::default(),
            Arc::<AtomicI64>::default(),
        );
        let settings =
            SettingsCache::new(Some(parameters.clone()), &["all"], SettingsCache::MAX_AGE)
                .with_variables(BTreeMap::new());
        let (log, ahead) = (reports.clone(), seconds_ahead.clone());
        let context = Context {
            table,
            clock: Arc::new(move || {
                Timestamp::now() + SignedDuration::from_secs(ahead.load(SeqCst))
            }),
            ..embedded.ports.context(
                settings,
                Arc::new(move |report| log.lock().unwrap().push(report.clone())),
            )
        };
        let rig = Self {
            context,
            embedded,
            parameters,
            table_name,
            table_port,
            reports,
            seconds_ahead,
        };
        rig.configure(more_config);
        rig.seconds_ahead.store(0, SeqCst);
        rig
    }

    /// Lines before any table header continue `[endpoints.stripe]`.
    pub(crate) fn configure(&self, more_config: &str) {
        let text = format!("{DEFAULT_CONFIG}{more_config}");
        for slot in text
            .parse::<Config>()
            .unwrap()
            .slots()
            .into_iter()
            .filter(|slot| !matches!(slot, Slot::Provider(_)))
        {
            self.add_secret(&slot, if slot == Slot::Api { API_KEY } else { SECRET });
        }
        self.parameters
            .values
            .lock()
            .unwrap()
            .insert(CONFIG_PARAMETER.into(), text);
        self.advance(60);
    }

    pub(crate) fn add_secret(&self, slot: &Slot, text: &str) {
        self.parameters
            .values
            .lock()
            .unwrap()
            .insert(slot.parameter(&Secret::new(text).unwrap()), text.into());
    }

    pub(crate) fn advance(&self, seconds: i64) {
        self.seconds_ahead.fetch_add(seconds, SeqCst);
    }

    /// A process whose AWS calls meet these faults, and a signal for when one hangs.
    pub(crate) fn faulty(
        &self,
        plan: impl Fn(&Call) -> Fault + Send + Sync + 'static,
    ) -> (Context, Arc<Notify>) {
        let (plan, hung, ports) = (
            Arc::new(plan),
            Arc::<Notify>::default(),
            &self.embedded.ports,
        );
        let sdk = |port| faulty_sdk(port, plan.clone(), hung.clone());
        let queues = Queues::new(
            &sdk(ports.queues),
            hookbook_store::QueueUrls {
                receipts: Some(ports.receipts_queue.clone()),
                notices: Some(ports.notices_queue.clone()),
            },
        );
        (
            Context {
                table: Table::new(&sdk(self.table_port), &self.table_name),
                queues,
                ..self.context.clone()
            },
            hung,
        )
    }

    /// For reaching past the adapter.
    pub(crate) fn dynamodb(&self) -> aws_sdk_dynamodb::Client {
        aws_sdk_dynamodb::Client::new(&sdk_for_loopback(self.table_port))
    }

    pub(crate) async fn items(
        &self,
    ) -> Vec<std::collections::HashMap<String, aws_sdk_dynamodb::types::AttributeValue>> {
        self.dynamodb()
            .scan()
            .table_name(&self.table_name)
            .into_paginator()
            .items()
            .send()
            .try_collect()
            .await
            .unwrap()
    }

    pub(crate) async fn signed(&self, endpoint: &str, id: &str, body: &[u8]) -> Signed {
        let settings = self.context.settings().await.unwrap();
        let (endpoint, secrets) = (
            &settings.config.endpoints[endpoint],
            settings.secrets.get(&Slot::Signing(endpoint.into())),
        );
        endpoint
            .scheme
            .sign(
                &secrets[..1],
                &format!("https://example.com{}", endpoint.path),
                id,
                body,
                self.context.now(),
            )
            .unwrap()
    }

    pub(crate) async fn post_to(context: &Context, signed: &Signed) -> Reply {
        let (response, afterwards) = receiver::receive(context, &signed.request().unwrap()).await;
        afterwards.run(context).await;
        reply(response)
    }

    pub(crate) async fn post(&self, signed: &Signed) -> Reply {
        Self::post_to(&self.context, signed).await
    }

    /// Delivers these, and expects each to be acknowledged.
    pub(crate) async fn deliver<'a>(
        &self,
        endpoint: &str,
        events: impl IntoIterator<Item = &'a Value>,
    ) {
        let one = async |event: &Value| {
            let reply = self
                .post(
                    &self
                        .signed(
                            endpoint,
                            event["id"].as_str().unwrap_or("no id"),
                            event.to_string().as_bytes(),
                        )
                        .await,
                )
                .await;
            assert!(reply.status < 300, "{}", reply.body);
        };
        stream::iter(events).for_each_concurrent(8, one).await;
    }

    /// Delivers and applies these, one after the other.
    pub(crate) async fn play(&self, endpoint: &str, events: &[Value]) {
        for event in events {
            self.deliver(endpoint, [event]).await;
            self.apply_waiting().await;
        }
    }

    pub(crate) async fn listed(&self, list: List) -> Vec<ItemKey> {
        let listed = self
            .context
            .table
            .list(&[list], ALL_TIME, Order::OldestFirst);
        listed
            .map_ok(|listed| listed.key)
            .try_collect()
            .await
            .unwrap()
    }

    /// Gives the worker one message for each waiting receipt, whether it is due or not.
    pub(crate) async fn apply_waiting(&self) {
        let waiting = self.listed(List::Waiting).await;
        let work =
            async |keys| assert_eq!(Self::work(&self.context, batch(keys, 1)).await, [""; 0]);
        stream::iter(waiting.chunks(10))
            .for_each_concurrent(4, work)
            .await;
    }

    /// Returns the ids of the messages that were reported as failed.
    pub(crate) async fn work(context: &Context, event: SqsEvent) -> Vec<String> {
        let response = worker::work(
            context,
            event,
            context.now() + SignedDuration::from_hours(1),
        )
        .await;
        response
            .batch_item_failures
            .into_iter()
            .map(|failure| failure.item_identifier)
            .collect()
    }

    pub(crate) fn courier(context: &Context, bus_port: u16) -> Courier {
        Courier::new(
            context.clone(),
            Bus::new(&sdk_for_loopback(bus_port)),
            Duration::from_secs(2),
        )
        .unwrap()
    }

    /// One attempt at each waiting notice, whether it is due or not.
    pub(crate) async fn deliver_notices(&self) {
        let courier = Self::courier(&self.context, self.embedded.ports.queues);
        assert!(
            courier
                .deliver(batch(&self.listed(List::NoticesWaiting).await, 1))
                .await
                .batch_item_failures
                .is_empty()
        );
    }

    pub(crate) async fn get(&self, path: &str) -> Reply {
        let request = http::Request::get(path)
            .header("authorization", format!("Bearer {API_KEY}"))
            .body(())
            .unwrap();
        reply(api::respond(&self.context, &request).await)
    }

    pub(crate) async fn json(&self, path: &str) -> Value {
        self.get(path).await.json()
    }

    pub(crate) async fn net(&self) -> (i64, i64) {
        super::net(&self.json("/api/revenue").await)
    }

    pub(crate) async fn receipt(&self, endpoint: &str, id: &str) -> Receipt {
        self.context
            .table
            .receipt(&ReceiptKey::new(endpoint.into(), id.into()))
            .await
            .unwrap()
            .expect("a receipt")
    }

    pub(crate) fn reports(&self) -> Vec<LogEvent> {
        self.reports.lock().unwrap().clone()
    }

    /// For when no worker is running.
    pub(crate) async fn rebuild(&self, mode: Mode) -> Differences {
        rebuild(
            &self.context,
            None,
            mode,
            Duration::ZERO,
            &ProgressBar::hidden(),
        )
        .await
        .unwrap()
    }

    pub(crate) async fn subscriptions(&self, world: &World) -> BTreeMap<String, Value> {
        let read = async |id: &str| {
            (
                id.to_owned(),
                self.json(&format!("/api/subscriptions/{id}")).await,
            )
        };
        stream::iter(world.truth.subscription_ids())
            .map(read)
            .buffered(8)
            .collect()
            .await
    }

    pub(crate) async fn audit(&self, world: &World, precision: Precision) -> Vec<String> {
        world.truth.audit(
            &self.subscriptions(world).await,
            &self.json("/api/revenue").await,
            precision,
        )
    }
}

fn reply(response: http::Response<String>) -> Reply {
    let (parts, body) = response.into_parts();
    Reply {
        status: parts.status.as_u16(),
        headers: parts.headers,
        body,
    }
}

/// The messages are numbered from 0.
pub(crate) fn batch(keys: &[ItemKey], receive_count: u32) -> SqsEvent {
    let mut event = SqsEvent::default();
    for (number, key) in keys.iter().enumerate() {
        let mut message = SqsMessage::default();
        (message.message_id, message.body) =
            (Some(number.to_string()), serde_json::to_string(key).ok());
        message
            .attributes
            .insert("ApproximateReceiveCount".into(), receive_count.to_string());
        event.records.push(message);
    }
    event
}

//! Runs the handlers in this process, on emulators, with a clock and faults that the test controls.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use async_trait::async_trait;
use aws_lambda_events::sqs::{SqsEvent, SqsMessage};
use aws_sdk_dynamodb::types::AttributeValue;
use aws_smithy_types::timeout::TimeoutConfig;
use futures::{StreamExt, TryStreamExt, stream};
use hookbook::embedded::Embedded;
use hookbook_config::{Config, DEFAULT_CONFIG, Slot};
use hookbook_engine::Silent;
use hookbook_engine::Workers;
use hookbook_engine::deliver::Courier;
use hookbook_engine::erase::{Erased, erase};
use hookbook_engine::health;
use hookbook_engine::rebuild::{Differences, Mode, Voiding, rebuild, void};
use hookbook_engine::{CONFIG_PARAMETER, Engine, LogEvent, SettingsCache};
use hookbook_functions::receiver::{self, Answer};
use hookbook_functions::{api, courier, worker};
use hookbook_model::{Precision, World};
use hookbook_store::{
    ALL_TIME, Bus, Fence, ItemKey, List, Order, Parameters, QueueUrls, Queues, Receipt, ReceiptKey,
    SdkConfig, StoreError, Table, Turn, sdk_for_loopback,
};
use hookbook_verify::{Secret, Signed};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::wire::{Plan, Signal, faulty_sdk};
use super::{API_KEY, Call, Fault, Reply, Revenue, SECRET, wait_until};

pub(crate) type Item = HashMap<String, AttributeValue>;

pub(crate) struct Rig {
    pub(crate) engine: Engine,
    pub(crate) embedded: Embedded,
    pub(crate) parameters: Arc<StoredParameters>,
    pub(crate) table_name: String,
    table_port: u16,
    log_events: Arc<Mutex<Vec<LogEvent>>>,
    seconds_ahead: Arc<AtomicI64>,
}

/// A stand-in for Parameter Store.
#[derive(Default)]
pub(crate) struct StoredParameters {
    pub(crate) values: Mutex<BTreeMap<String, String>>,
    pub(crate) is_down: AtomicBool,
}

#[async_trait]
impl Parameters for StoredParameters {
    async fn folder(&self, _: &str) -> hookbook_store::Result<BTreeMap<String, String>> {
        if self.is_down.load(SeqCst) {
            Err(StoreError::Call("it is down".into()))
        } else {
            Ok(self.values.lock().unwrap().clone())
        }
    }
}

impl Rig {
    /// Starts with the default endpoints and `more_config`, as [`Self::configure`] takes it.
    ///
    /// With `HOOKBOOK_TEST_DYNAMODB_PORT`, the table is on that emulator and not the embedded one.
    pub(crate) async fn new(more_config: &str) -> Self {
        let embedded = Embedded::start(None).await.unwrap();
        let table_port = std::env::var("HOOKBOOK_TEST_DYNAMODB_PORT")
            .map_or(embedded.ports.table, |port| port.parse().unwrap());
        let table_name = format!("test-{}", fastrand::u64(..));
        let table = Table::new(&sdk_for_loopback(table_port), &table_name);
        table.create_if_absent().await.unwrap();

        let parameters = Arc::<StoredParameters>::default();
        let log_events = Arc::<Mutex<Vec<_>>>::default();
        let seconds_ahead = Arc::<AtomicI64>::default();
        let settings =
            SettingsCache::new(Some(parameters.clone()), &["all"], SettingsCache::MAX_AGE)
                .with_variables(BTreeMap::new());
        let log = log_events.clone();
        let ahead = seconds_ahead.clone();
        let clock = move || Timestamp::now() + SignedDuration::from_secs(ahead.load(SeqCst));
        let telemetry = move |event: &LogEvent| log.lock().unwrap().push(event.clone());
        let engine = Engine {
            table,
            clock: Arc::new(clock),
            ..embedded.ports.engine(settings, Arc::new(telemetry))
        };
        let rig = Self {
            engine,
            embedded,
            parameters,
            table_name,
            table_port,
            log_events,
            seconds_ahead,
        };
        rig.configure(more_config);
        rig.seconds_ahead.store(0, SeqCst);
        rig
    }

    /// Replaces the settings, and gives a secret to every slot except the providers'.
    ///
    /// Lines of `more_config` before any table header continue `[endpoints.stripe]`.
    pub(crate) fn configure(&self, more_config: &str) {
        let text = format!("{DEFAULT_CONFIG}{more_config}");
        let config: Config = text.parse().unwrap();
        for slot in config.slots() {
            match slot {
                Slot::ProviderKey(_) => {}
                Slot::ReadApiKey => self.add_secret(&slot, API_KEY),
                _ => self.add_secret(&slot, SECRET),
            }
        }
        self.parameters().insert(CONFIG_PARAMETER.into(), text);
        // The functions keep their copy of the settings for up to a minute.
        self.advance(60);
    }

    pub(crate) fn parameters(&self) -> MutexGuard<'_, BTreeMap<String, String>> {
        self.parameters.values.lock().unwrap()
    }

    pub(crate) fn add_secret(&self, slot: &Slot, text: &str) {
        let name = slot.parameter(&Secret::new(text).unwrap());
        self.parameters().insert(name, text.into());
    }

    /// Moves the functions' clock forward.
    pub(crate) fn advance(&self, seconds: i64) {
        self.seconds_ahead.fetch_add(seconds, SeqCst);
    }

    /// Returns an engine whose AWS calls each suffer the fault that `plan` chooses.
    pub(crate) fn faulty(&self, plan: impl Fn(&Call) -> Fault + Send + Sync + 'static) -> Engine {
        let (engine, _hung) = self.faulty_with_signal(plan);
        engine
    }

    /// Works as [`Self::faulty`] does, and also returns a signal for when a call hangs.
    pub(crate) fn faulty_with_signal(
        &self,
        plan: impl Fn(&Call) -> Fault + Send + Sync + 'static,
    ) -> (Engine, Arc<Signal>) {
        self.wired(Arc::new(plan), |sdk| sdk)
    }

    /// Works as [`Self::faulty_with_signal`] does, with no timeout to stop a call that is late.
    pub(crate) fn suspendable(
        &self,
        plan: impl Fn(&Call) -> Fault + Send + Sync + 'static,
    ) -> (Engine, Arc<Signal>) {
        self.wired(Arc::new(plan), |sdk| {
            let patient = sdk.into_builder().timeout_config(TimeoutConfig::disabled());
            patient.build()
        })
    }

    /// Returns an engine that suffers no fault, and a count of its calls that `counts` picks.
    pub(crate) fn counting(&self, counts: fn(&Call) -> bool) -> (Engine, Arc<AtomicUsize>) {
        let count = Arc::<AtomicUsize>::default();
        let counter = count.clone();
        let engine = self.faulty(move |call| {
            if counts(call) {
                counter.fetch_add(1, SeqCst);
            }
            Fault::None
        });
        (engine, count)
    }

    fn wired(&self, plan: Plan, adjust: fn(SdkConfig) -> SdkConfig) -> (Engine, Arc<Signal>) {
        let signal = Arc::<Signal>::default();
        let ports = &self.embedded.ports;
        let sdk = |port| adjust(faulty_sdk(port, plan.clone(), signal.clone()));
        let urls = QueueUrls {
            receipts: Some(ports.receipts_queue.clone()),
            notices: Some(ports.notices_queue.clone()),
        };
        let engine = Engine {
            table: Table::new(&sdk(self.table_port), &self.table_name),
            queues: Queues::new(&sdk(ports.queues), urls),
            ..self.engine.clone()
        };
        (engine, signal)
    }

    /// Returns a plain client, for reaching past the store's adapter.
    pub(crate) fn dynamodb(&self) -> aws_sdk_dynamodb::Client {
        aws_sdk_dynamodb::Client::new(&sdk_for_loopback(self.table_port))
    }

    pub(crate) async fn put_item(&self, item: Item) {
        let put = self.dynamodb().put_item().table_name(&self.table_name);
        put.set_item(Some(item)).send().await.unwrap();
    }

    /// Overwrites one attribute of an item, behind the store's back.
    pub(crate) async fn corrupt(&self, pk: &str, sk: &str, attribute: &str, value: AttributeValue) {
        self.dynamodb()
            .update_item()
            .table_name(&self.table_name)
            .key("pk", AttributeValue::S(pk.into()))
            .key("sk", AttributeValue::S(sk.into()))
            .update_expression(format!("SET {attribute} = :value"))
            .expression_attribute_values(":value", value)
            .send()
            .await
            .unwrap();
    }

    /// Returns every item and every body that can be read, as one text to search.
    pub(crate) async fn everything(&self) -> String {
        let table = &self.engine.table;
        let mut text = format!("{:?}", self.items().await);
        let receipts: Vec<_> = table.scan_receipts().collect().await;
        for receipt in receipts.into_iter().flatten() {
            if let Ok(Some(body)) = table.body(&receipt).await {
                text += str::from_utf8(&body).unwrap();
            }
        }
        text
    }

    pub(crate) async fn items(&self) -> Vec<Item> {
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

    /// Signs for an endpoint whose event ids travel in the body.
    pub(crate) async fn signed(&self, endpoint: &str, body: impl AsRef<[u8]>) -> Signed {
        self.signed_with_id(endpoint, "", body).await
    }

    /// Signs for an endpoint whose event ids may travel in a header.
    pub(crate) async fn signed_with_id(
        &self,
        endpoint: &str,
        id: &str,
        body: impl AsRef<[u8]>,
    ) -> Signed {
        let settings = self.engine.settings().await.unwrap();
        let secrets = settings.secrets.get(&Slot::Signing(endpoint.into()));
        let endpoint = &settings.config.endpoints[endpoint];
        let url = format!("https://example.com{}", endpoint.path);
        endpoint
            .scheme
            .sign(&secrets[..1], &url, id, body.as_ref(), self.engine.now())
            .unwrap()
    }

    /// Runs the receiver, including what it does after replying.
    pub(crate) async fn post_to(engine: &Engine, signed: &Signed) -> Reply {
        let Answer {
            response,
            afterwards,
        } = receiver::receive(engine, &signed.request().unwrap()).await;
        afterwards.run(engine).await;
        reply(response)
    }

    pub(crate) async fn post(&self, signed: &Signed) -> Reply {
        Self::post_to(&self.engine, signed).await
    }

    /// Delivers the events concurrently, and expects each to be acknowledged.
    pub(crate) async fn deliver<'a>(
        &self,
        endpoint: &str,
        events: impl IntoIterator<Item = &'a Value>,
    ) {
        let one = async |event: &Value| {
            let id = event["id"].as_str().unwrap_or("no id");
            let signed = self.signed_with_id(endpoint, id, event.to_string()).await;
            let reply = self.post(&signed).await;
            assert!(reply.status < 300, "{}", reply.body);
        };
        stream::iter(events).for_each_concurrent(8, one).await;
    }

    /// Delivers and applies the events, one after the other.
    pub(crate) async fn play(&self, endpoint: &str, events: &[Value]) {
        for event in events {
            self.deliver(endpoint, [event]).await;
            self.apply_waiting().await;
        }
    }

    pub(crate) async fn listed(&self, list: List) -> Vec<ItemKey> {
        let listed = self
            .engine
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
        let work = async |keys| {
            let failed = Self::work(&self.engine, batch(keys, 1)).await;
            assert!(failed.is_empty(), "the worker handed back {failed:?}");
        };
        stream::iter(waiting.chunks(10))
            .for_each_concurrent(4, work)
            .await;
    }

    /// Waits until a running worker has left no receipt waiting.
    pub(crate) async fn wait_until_applied(&self) {
        let none_waits = async || self.listed(List::Waiting).await.is_empty();
        wait_until("every receipt is applied", none_waits).await;
    }

    /// Runs the worker, and returns the ids of the messages that it reported as failed.
    pub(crate) async fn work(engine: &Engine, event: SqsEvent) -> Vec<String> {
        let deadline = engine.now() + SignedDuration::from_hours(1);
        let response = worker::work(engine, event, deadline).await;
        response
            .batch_item_failures
            .into_iter()
            .map(|failure| failure.item_identifier)
            .collect()
    }

    pub(crate) fn courier(engine: &Engine, bus_port: u16) -> Courier {
        let bus = Bus::new(&sdk_for_loopback(bus_port));
        Courier::new(engine.clone(), bus, Duration::from_secs(2)).unwrap()
    }

    /// Makes one attempt at each waiting notice, whether it is due or not.
    pub(crate) async fn deliver_notices(&self) {
        let courier = Self::courier(&self.engine, self.embedded.ports.queues);
        let waiting = self.listed(List::NoticesWaiting).await;
        let response = courier::deliver(&courier, batch(&waiting, 1)).await;
        assert!(response.batch_item_failures.is_empty());
    }

    pub(crate) async fn get(&self, path: &str) -> Reply {
        let request = http::Request::get(path)
            .header("authorization", format!("Bearer {API_KEY}"))
            .body(())
            .unwrap();
        reply(api::respond(&self.engine, &request).await)
    }

    pub(crate) async fn json(&self, path: &str) -> Value {
        self.get(path).await.json()
    }

    pub(crate) async fn revenue(&self) -> Revenue {
        Revenue::of(&self.json("/api/revenue").await)
    }

    pub(crate) async fn receipt(&self, endpoint: &str, id: &str) -> Receipt {
        let key = ReceiptKey::new(endpoint.into(), id.into());
        let receipt = self.engine.table.receipt(&key).await.unwrap();
        receipt.expect("a receipt")
    }

    pub(crate) fn log_events(&self) -> Vec<LogEvent> {
        self.log_events.lock().unwrap().clone()
    }

    /// Rebuilds without waiting for work in flight, so no worker may be running.
    pub(crate) async fn rebuild(&self, mode: Mode) -> Differences {
        rebuild(&self.engine, None, mode, Workers::Stopped, &Silent)
            .await
            .unwrap()
    }

    /// Voids events without waiting for work in flight.
    pub(crate) async fn void(&self, endpoint: &str, ids: &[&str]) -> Differences {
        let key = |&id: &&str| ReceiptKey::new(endpoint.into(), id.into());
        let voiding = Voiding {
            keys: &Vec::from_iter(ids.iter().map(key)),
            operator: "operator",
            reason: "a test",
        };
        let voided = void(&self.engine, voiding, Workers::Stopped, &Silent).await;
        voided.unwrap()
    }

    /// Erases a customer without waiting for work in flight.
    pub(crate) async fn erase(&self, customer: &str) -> Erased {
        let customers = [customer.into()];
        let erased = erase(&self.engine, None, &customers, Workers::Stopped, &Silent).await;
        erased.unwrap()
    }

    /// Returns what `status` says is wrong.
    pub(crate) async fn problems(&self) -> Vec<String> {
        let problems = health::status(&self.engine).await.unwrap().problems;
        problems.into_iter().map(|problem| problem.what).collect()
    }

    /// Takes a turn at the endpoint, as another command would.
    pub(crate) async fn take_turn(&self, endpoint: &str, turn: Turn) -> Fence {
        let table = &self.engine.table;
        let fence = table.control().await.unwrap().fence(&endpoint.into());
        table.take_turn(&fence, &turn, None).await.unwrap().unwrap()
    }

    pub(crate) async fn subscriptions(&self, world: &World) -> BTreeMap<String, Value> {
        let read = async |id: &str| {
            let subscription = self.json(&format!("/api/subscriptions/{id}")).await;
            (id.to_owned(), subscription)
        };
        stream::iter(world.truth.subscription_ids())
            .map(read)
            .buffered(8)
            .collect()
            .await
    }

    /// Runs the worker until it finishes, or until one of its calls hangs and so kills it.
    pub(crate) async fn work_or_die(engine: &Engine, event: SqsEvent, died: &Signal) {
        tokio::select! {
            _ = Self::work(engine, event) => {}
            () = died.reached() => {}
        }
    }

    /// Lists the ways in which the books differ from the model's truth.
    pub(crate) async fn audit(&self, world: &World, precision: Precision) -> Vec<String> {
        let subscriptions = self.subscriptions(world).await;
        let revenue = self.json("/api/revenue").await;
        world.truth.audit(&subscriptions, &revenue, precision)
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

/// Builds an SQS event with one message for each key. The messages' ids count from 0.
pub(crate) fn batch(keys: &[ItemKey], receive_count: u32) -> SqsEvent {
    let mut event = SqsEvent::default();
    for (number, key) in keys.iter().enumerate() {
        let mut message = SqsMessage::default();
        message.message_id = Some(number.to_string());
        message.body = serde_json::to_string(key).ok();
        message
            .attributes
            .insert("ApproximateReceiveCount".into(), receive_count.to_string());
        event.records.push(message);
    }
    event
}

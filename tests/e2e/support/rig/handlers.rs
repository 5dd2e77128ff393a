//! Calls the receiver, the worker, the courier and the read API, as Lambda would.

use std::collections::BTreeMap;
use std::time::Duration;

use aws_lambda_events::sqs::{SqsEvent, SqsMessage};
use futures::{StreamExt, stream};
use hookbook_config::Slot;
use hookbook_engine::Engine;
use hookbook_engine::deliver::Courier;
use hookbook_functions::receiver::{self, Answer};
use hookbook_functions::{api, courier, worker};
use hookbook_model::{Event, Precision, World};
use hookbook_store::{Bus, ItemKey, sdk_for_loopback};
use hookbook_verify::Signed;
use jiff::SignedDuration;
use serde_json::Value;

use super::Rig;
use crate::support::wire::Signal;
use crate::support::{API_KEY, Reply, Revenue, wait_until};

impl Rig {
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
        let id_of = |event: &Value| event["id"].as_str().unwrap_or("no id").to_owned();
        let requests = events
            .into_iter()
            .map(|event| (id_of(event), event.to_string()));
        self.deliver_with_ids(endpoint, requests).await;
    }

    /// Does as [`Self::deliver`], for the model's events, whose ids may travel in a header.
    pub(crate) async fn deliver_events<'a>(
        &self,
        endpoint: &str,
        events: impl IntoIterator<Item = &'a Event>,
    ) {
        let requests = events
            .into_iter()
            .map(|event| (event.id.clone(), event.text()));
        self.deliver_with_ids(endpoint, requests).await;
    }

    async fn deliver_with_ids(
        &self,
        endpoint: &str,
        requests: impl Iterator<Item = (String, String)>,
    ) {
        let one = async |(id, body): (String, String)| {
            let reply = self
                .post(&self.signed_with_id(endpoint, &id, body).await)
                .await;
            assert!(reply.status < 300, "{}", reply.body);
        };
        stream::iter(requests).for_each_concurrent(8, one).await;
    }

    /// Delivers and applies the events, one after the other.
    pub(crate) async fn play(&self, endpoint: &str, events: &[Value]) {
        for event in events {
            self.deliver(endpoint, [event]).await;
            self.apply_waiting().await;
        }
    }

    /// Gives the worker one message for each waiting receipt, whether it is due or not.
    pub(crate) async fn apply_waiting(&self) {
        let waiting = self.waiting_receipts().await;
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
        let none_waits = async || self.waiting_receipts().await.is_empty();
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

    /// Runs the worker until it finishes, or until one of its calls hangs and so kills it.
    pub(crate) async fn work_or_die(engine: &Engine, event: SqsEvent, died: &Signal) {
        tokio::select! {
            _ = Self::work(engine, event) => {}
            () = died.reached() => {}
        }
    }

    pub(crate) fn courier(engine: &Engine, bus_port: u16) -> Courier {
        let bus = Bus::new(&sdk_for_loopback(bus_port));
        Courier::new(engine.clone(), bus, Duration::from_secs(2)).unwrap()
    }

    /// Makes one attempt at each waiting notice, whether it is due or not.
    pub(crate) async fn deliver_notices(&self) {
        self.deliver_these(&self.waiting_notices().await).await;
    }

    /// Gives the courier one message for each of these notices.
    pub(crate) async fn deliver_these(&self, notices: &[ItemKey]) {
        let courier = Self::courier(&self.engine, self.embedded.ports.queues);
        let response = courier::deliver(&courier, batch(notices, 1)).await;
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

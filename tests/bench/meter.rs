//! Counts what the functions use of the things that AWS charges for.

use std::mem;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;
use aws_lambda_events::sqs::SqsEvent;
use futures::TryStreamExt;
use hookbook::embedded::{Embedded, Ports};
use hookbook_local::Dynamo;
use hookbook_store::{ALL_TIME, List, Order, Table, sdk_for_loopback};

use crate::account::{in_batches, new_messages};
use crate::events::{MONTH, Renewal, T0};
use crate::handlers::Handlers;
use crate::proxy::TableProxy;

/// CloudWatch charges for this many bytes more than each line has.
pub(crate) const LINE_OVERHEAD_BYTES: f64 = 26.0;

#[derive(Default)]
pub(crate) struct Usage {
    pub(crate) write_units: f64,
    pub(crate) read_units: f64,
    pub(crate) round_trips: f64,
    pub(crate) log_bytes: f64,
    pub(crate) messages: f64,
    pub(crate) batches: f64,
}

impl Usage {
    fn per_event(self, events: usize) -> Self {
        let events = events as f64;
        Self {
            write_units: self.write_units / events,
            read_units: self.read_units / events,
            round_trips: self.round_trips / events,
            log_bytes: self.log_bytes / events,
            messages: self.messages / events,
            batches: self.batches / events,
        }
    }
}

#[derive(Clone, Default)]
struct SharedUsage(Arc<Mutex<Usage>>);

impl SharedUsage {
    fn lock(&self) -> MutexGuard<'_, Usage> {
        self.0.lock().expect("no holder panics")
    }
}

/// The handlers, with a count of what they use.
pub(crate) struct Meter<'a> {
    pub(crate) handlers: Handlers,
    embedded: &'a Embedded,
    usage: SharedUsage,
    proxy: TableProxy,
}

impl<'a> Meter<'a> {
    /// `more_config` is added to the default settings.
    pub(crate) async fn start(embedded: &'a Embedded, more_config: &str) -> Result<Self> {
        let usage = SharedUsage::default();
        let proxy = TableProxy::start(embedded.ports.table).await?;
        let ports = Ports {
            table: proxy.port,
            ..embedded.ports.clone()
        };

        let log_usage = usage.clone();
        let count_line = move |line: &str| {
            log_usage.lock().log_bytes += line.len() as f64 + LINE_OVERHEAD_BYTES;
        };
        Ok(Self {
            handlers: Handlers::logging(&ports, more_config, count_line),
            embedded,
            usage,
            proxy,
        })
    }

    /// Returns what has been used so far, and starts again from zero.
    pub(crate) fn take(&self) -> Usage {
        let of_table = self.proxy.take();
        Usage {
            write_units: of_table.write_units,
            read_units: of_table.read_units,
            round_trips: of_table.round_trips,
            ..mem::take(&mut self.usage.lock())
        }
    }

    /// Returns what one event of these customers' renewals uses, on average.
    pub(crate) async fn renewal_event(
        &self,
        customers: Range<u64>,
        batch_size: usize,
    ) -> Result<Usage> {
        // The first month makes the subscriptions, so only the second is counted.
        self.renew(customers.clone(), T0, batch_size).await?;
        self.take();
        let events = self.renew(customers, T0 + MONTH, batch_size).await?;
        Ok(self.take().per_event(events))
    }

    /// Takes renewals through the receiver, the worker and the courier, and counts their events.
    async fn renew(&self, customers: Range<u64>, start: i64, batch_size: usize) -> Result<usize> {
        let mut events = 0;
        for customer in customers {
            for body in Renewal::new(customer, start).into_bodies() {
                self.handlers.receive(&body).await?;
                events += 1;
            }
        }
        let ports = &self.embedded.ports;
        let batches = self.poll(&ports.receipts_queue, events, batch_size).await?;
        self.handlers.work(batches).await;

        let notices = self.waiting_notices().await?;
        let batches = self.poll(&ports.notices_queue, notices, batch_size).await?;
        self.handlers.deliver(batches).await?;
        Ok(events)
    }

    /// Takes `count` new messages from a queue, and returns them in batches.
    async fn poll(&self, queue: &str, count: usize, batch_size: usize) -> Result<Vec<SqsEvent>> {
        let messages = new_messages(self.embedded, queue, count).await?;
        let batches = in_batches(&messages, batch_size);

        let mut usage = self.usage.lock();
        usage.messages += messages.len() as f64;
        usage.batches += batches.len() as f64;
        Ok(batches)
    }

    /// Asks the table directly, so that the question is not counted.
    async fn waiting_notices(&self) -> Result<usize> {
        let table = Table::new(&sdk_for_loopback(self.embedded.ports.table), Dynamo::TABLE);
        let listing = table.list(&[List::NoticesWaiting], ALL_TIME, Order::OldestFirst);
        let notices: Vec<_> = listing.try_collect().await?;
        Ok(notices.len())
    }
}

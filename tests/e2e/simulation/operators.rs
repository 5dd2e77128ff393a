//! What the operators do, all at once, while the events arrive.

use std::collections::BTreeSet;
use std::time::Duration;

use aws_sdk_dynamodb::types::AttributeValue::{N, S};
use fastrand::Rng;
use hookbook_engine::backfill::backfill;
use hookbook_engine::erase::{Subjects, erase};
use hookbook_engine::events::retry_with_id;
use hookbook_engine::grants::{Granting, grant};
use hookbook_engine::link::link;
use hookbook_engine::rebuild::{Mode, Voiding, rebuild, void};
use hookbook_engine::{Engine, Silent, Workers};
use hookbook_model::Event;
use hookbook_store::ReceiptKey;
use tokio::time::sleep;

use super::{ERASED, ERASED_TEXT, GRANTED_SEATS, LINKED, LINKED_USER, Simulation};
use crate::exports::{exported_ids, exported_ledger};

/// The courier of the tests gives an attempt this long, so one that began earlier is over by then.
const ATTEMPT_TIME: Duration = Duration::from_secs(2);

impl Simulation {
    /// Returns how many attempts the app had seen when the erasure was over.
    pub(super) async fn operate(&self, receiver: &Engine) -> usize {
        let mut random = Rng::with_seed(self.seed);
        let (heard_when_erased, ..) = tokio::join!(
            Box::pin(self.erase_customer(random.fork())),
            Box::pin(self.link_customers(random.fork())),
            Box::pin(self.grant_seats(random.fork())),
            Box::pin(self.void_forgeries(random.fork(), receiver)),
            Box::pin(self.void_by_mistake(random.fork(), receiver)),
            Box::pin(self.rebuild_books(random.fork())),
            Box::pin(self.backfill_account(random.fork())),
            Box::pin(self.export_everything(random.fork())),
        );
        heard_when_erased
    }

    async fn erase_customer(&self, mut random: Rng) -> usize {
        dawdle(&mut random).await;
        let customers = [ERASED.into()];
        let erasing = async |engine: &Engine| {
            erase(
                engine,
                None,
                Subjects::customers(&customers),
                Workers::Running,
                &Silent,
            )
            .await
        };
        while !self.until_done(&mut random, erasing).await.left.is_empty() {}
        sleep(ATTEMPT_TIME).await;
        self.app.attempts().len()
    }

    async fn link_customers(&self, mut random: Rng) {
        for (customer, user) in [(ERASED, ERASED_TEXT), (LINKED, LINKED_USER)] {
            dawdle(&mut random).await;
            let links = [(customer.into(), user.into())].into();
            let linking = async |engine: &Engine| link(engine, &self.endpoint.into(), &links).await;
            self.until_done(&mut random, linking).await;
        }
    }

    async fn grant_seats(&self, mut random: Rng) {
        dawdle(&mut random).await;
        let granting = Granting {
            reference: &LINKED_USER.into(),
            plan: &"pro".into(),
            until: None,
            quantity: GRANTED_SEATS,
            reason: "a simulation",
            operator: "operator",
        };
        let giving = async |engine: &Engine| grant(engine, &granting).await;
        self.until_done(&mut random, giving).await;
    }

    async fn void_forgeries(&self, mut random: Rng, receiver: &Engine) {
        dawdle(&mut random).await;
        self.deliver_and_void(&mut random, receiver, &self.forged)
            .await;
    }

    /// Voids a true event, and puts it back.
    async fn void_by_mistake(&self, mut random: Rng, receiver: &Engine) {
        let event = random.choice(&self.world.events).unwrap();
        dawdle(&mut random).await;
        self.deliver_and_void(&mut random, receiver, std::slice::from_ref(event))
            .await;
        let key = self.key_of(event);
        let retrying = async |engine: &Engine| retry_with_id(engine, &key).await;
        self.until_done(&mut random, retrying).await;
    }

    async fn deliver_and_void(&self, random: &mut Rng, receiver: &Engine, events: &[Event]) {
        for event in events {
            self.deliver_one(receiver, event).await;
        }
        let keys: Vec<_> = events.iter().map(|event| self.key_of(event)).collect();
        let voiding = async |engine: &Engine| {
            let voiding = Voiding {
                keys: &keys,
                operator: "operator",
                reason: "a simulation",
            };
            void(engine, voiding, Workers::Running, &Silent).await
        };
        let changed = self.until_done(random, voiding).await;
        assert!(changed.left.is_empty(), "seed {}: {changed:?}", self.seed);
    }

    /// Mends a total that has gone wrong. Further rebuilds are struck, and nobody runs them again.
    async fn rebuild_books(&self, mut random: Rng) {
        dawdle(&mut random).await;
        let stray = format!("2001-01-01#{}#usd", self.endpoint);
        let item = [
            ("pk", S("T#9".into())),
            ("sk", S(stray)),
            ("gross", N("7".into())),
        ];
        let item = item.map(|(name, value)| (name.to_owned(), value));
        self.rig.put_item(item.into()).await;

        let endpoint = &self.endpoint.into();
        let rebuilding = |mode| {
            async move |engine: &Engine| {
                rebuild(engine, Some(endpoint), mode, Workers::Running, &Silent).await
            }
        };
        self.until_done(&mut random, rebuilding(Mode::Mend)).await;
        for mode in [Mode::Compare, Mode::Mend] {
            self.try_and_strike(&mut random, &rebuilding(mode)).await;
        }
    }

    async fn backfill_account(&self, mut random: Rng) {
        if self.provider.is_some() {
            dawdle(&mut random).await;
            let loading =
                async |engine: &Engine| backfill(engine, &self.endpoint.into(), &Silent).await;
            let loaded = self.until_done(&mut random, loading).await;
            assert_eq!(loaded.failed, 0, "seed {}", self.seed);
        }
    }

    /// An export must hold once each event that was acknowledged before it began, and no row twice.
    async fn export_everything(&self, mut random: Rng) {
        let seed = self.seed;
        for _ in 0..2 {
            dawdle(&mut random).await;
            let acknowledged = self.acknowledged.borrow().clone();
            let ids = self.until_done(&mut random, exported_ids).await;
            let distinct = BTreeSet::from_iter(ids.iter().cloned());
            assert_eq!(distinct.len(), ids.len(), "seed {seed}");
            assert!(distinct.is_superset(&acknowledged), "seed {seed}");

            let ledger = self.until_done(&mut random, exported_ledger).await;
            let distinct = BTreeSet::from_iter(ledger.lines());
            assert_eq!(distinct.len(), ledger.lines().count(), "seed {seed}");
        }
    }

    fn key_of(&self, event: &Event) -> ReceiptKey {
        ReceiptKey::new(self.endpoint.into(), event.id.as_str().into())
    }
}

async fn dawdle(random: &mut Rng) {
    sleep(Duration::from_millis(random.u64(..10_000))).await;
}

//! What must hold once everything has come to rest.

use hookbook_engine::Engine;
use hookbook_engine::rebuild::Mode;
use hookbook_model::{Event, Precision};
use hookbook_store::ReceiptState;
use serde_json::Value;

use super::{ERASED, ERASED_TEXT, Simulation};
use crate::support::array;

impl Simulation {
    pub(super) async fn audit(&self, scheduler: &Engine, heard_when_erased: usize) {
        self.assert_books_are_true().await;
        self.assert_reports_are_true().await;
        self.assert_handler_got_every_listed_event().await;
        // An erasure replaces the notices that wait, and a replay repeats them without history.
        // The other types are worked out anew for each attempt.
        self.app.assert_ids_are_stable_among(|attempt| {
            let kind = &attempt.json()["type"];
            let is_fixed = kind == "subscription.changed" || kind == "ledger.changed";
            is_fixed && !attempt.body.contains(ERASED)
        });

        // A backfill is silent, so the app must ask.
        if self.provider.is_some() {
            self.rig.replay().await;
            self.run_dry(scheduler).await;
        }
        self.assert_app_agrees().await;
        self.assert_app_heard_nothing_untrue();
        self.assert_access_is_true_as_time_passes(scheduler).await;
        self.assert_erased_stays_erased(heard_when_erased).await;
    }

    pub(super) fn precision(&self) -> Precision {
        match self.provider {
            Some(_) => Precision::WithFetches,
            None => Precision::Events,
        }
    }

    async fn assert_books_are_true(&self) {
        let Self { seed, rig, .. } = self;
        let faults = rig.audit(&self.world, self.precision()).await;
        assert_eq!(faults, [""; 0], "seed {seed}");

        for (events, state) in [
            (&self.world.events, ReceiptState::Processed),
            (&self.world.strays, ReceiptState::Processed),
            (&self.forged, ReceiptState::Void),
        ] {
            for event in events {
                let receipt = rig.receipt(self.endpoint, &event.id).await;
                assert_eq!(receipt.state, state, "seed {seed}: {:?}", receipt.reason);
            }
        }
        let differences = rig.rebuild(Mode::Compare).await;
        assert_eq!(differences.count, 0, "seed {seed}: {differences:#?}");
    }

    /// Asserts that the notices alone have brought the app to the state of the books.
    async fn assert_app_agrees(&self) {
        let seed = self.seed;
        let mut heard = self.app.latest("subscription.changed");
        for (id, subscription) in self.rig.subscriptions(&self.world).await {
            let last = heard.remove(&id).unwrap_or_default();
            for field in ["version", "status"] {
                assert_eq!(last[field], subscription[field], "seed {seed}: {id}");
            }
        }
        for (id, forged) in heard {
            assert_eq!(forged["removed"], true, "seed {seed}: {id}");
        }

        let ledger = self.app.latest("ledger.changed");
        let moved_money = |money: &&Value| !array(&money["entries"]).is_empty();
        let money: Vec<_> = ledger.values().filter(moved_money).cloned().collect();
        assert_eq!(
            self.world.truth.audit_owners(&money),
            [""; 0],
            "seed {seed}"
        );
        for total in self.totals().await {
            let sum: i64 = ledger
                .values()
                .filter(|money| money["currency"] == total["currency"])
                .flat_map(|money| array(&money["entries"]))
                .map(|entry| entry["amount"].as_i64().unwrap())
                .sum();
            assert_eq!(sum, total["net"], "seed {seed}");
        }
    }

    /// Leaves out the subscriptions that a forgery was about.
    fn assert_app_heard_nothing_untrue(&self) {
        let forgeries: String = self.forged.iter().map(Event::text).collect();
        for heard in self.app.taken("subscription.changed") {
            if !forgeries.contains(&heard["id"].to_string()) {
                let fault = self.world.truth.audit_passing_state(&heard);
                assert_eq!(fault, None, "seed {}", self.seed);
            }
        }
    }

    async fn assert_erased_stays_erased(&self, heard_when_erased: usize) {
        let seed = self.seed;
        let stored = self.rig.everything().await;
        assert!(!stored.contains(ERASED_TEXT), "seed {seed}: it is stored");
        for attempt in &self.app.attempts()[heard_when_erased..] {
            let body = &attempt.body;
            assert!(!body.contains(ERASED_TEXT), "seed {seed}: {body}");
        }
    }

    async fn totals(&self) -> Vec<Value> {
        array(&self.rig.json("/api/revenue").await["totals"]).to_vec()
    }
}

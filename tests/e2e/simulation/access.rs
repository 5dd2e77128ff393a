//! Each user's access must be the auditor's, at any time, and the app must know it.

use futures::TryStreamExt;
use hookbook_engine::Engine;
use hookbook_model::DAY;
use hookbook_store::{ALL_TIME, List, Order};
use serde_json::json;

use super::{ERASED_TEXT, LINKED_USER, Simulation, customers};

impl Simulation {
    pub(super) async fn assert_access_is_true_as_time_passes(&self, scheduler: &Engine) {
        let numbered = (0..customers()).map(|number| format!("user_{number:05}"));
        let users: Vec<_> = numbered.chain([LINKED_USER.into()]).collect();
        for days in [0, 25, 50, 150] {
            self.rig.advance(days * DAY);
            self.run_dry(scheduler).await;
            for user in &users {
                self.assert_access_is_true(user).await;
            }
        }
    }

    async fn assert_access_is_true(&self, user: &str) {
        let Self { seed, rig, .. } = self;
        let answer = rig.json(&format!("/api/access/{user}")).await;
        let now = rig.engine.now().as_second();
        let fault = self
            .world
            .truth
            .audit_access(user, now, &answer, self.precision());
        assert_eq!(fault, None, "seed {seed}");

        match self.app.access_of(user) {
            // The app may have refused the last notice that could name them.
            _ if user == ERASED_TEXT => {}
            Some(heard) => assert_eq!(heard, answer, "seed {seed}"),
            None => assert_eq!(answer["sources"], json!([]), "seed {seed}: {user}"),
        }
    }

    /// Counts the scheduled notices whose time has come.
    pub(super) async fn deadlines_passed(&self) -> usize {
        let engine = &self.rig.engine;
        let listing = engine
            .table
            .list(&[List::NoticesScheduled], ALL_TIME, Order::OldestFirst);
        let scheduled: Vec<_> = listing.try_collect().await.unwrap();
        let now = engine.now();
        scheduled
            .iter()
            .filter(|entry| entry.received <= now)
            .count()
    }
}

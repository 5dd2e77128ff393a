//! The report file must equal a new one, the table's totals and the auditor's MRR, whenever it was
//! updated.

use std::time::Duration;

use fastrand::Rng;
use hookbook_engine::Engine;
use hookbook_engine::query::Selection;
use hookbook_model::Precision;
use hookbook_reports::Grouping;
use serde_json::json;
use tokio::time::sleep;

use super::{ERASED_EMAIL, ERASED_TEXT, Simulation};
use crate::reports::metrics::found_and_true;
use crate::support::Reports;

impl Simulation {
    /// Two commands share the file, and some of their updates are killed or suspended.
    pub(super) async fn keep_reporting<Never>(&self) -> Never {
        let keep_updating = async |mut random: Rng| loop {
            sleep(Duration::from_millis(random.u64(..5000))).await;
            let updating =
                async |engine: &Engine| self.reports.try_to_ask(engine, |_| Ok(())).await;
            if random.u8(..4) == 0 {
                self.try_and_strike(&mut random, &updating).await;
            } else {
                updating(&self.rig.engine).await.unwrap();
            }
        };
        let mut random = Rng::with_seed(self.seed);
        tokio::select! {
            never = keep_updating(random.fork()) => never,
            never = keep_updating(random.fork()) => never,
        }
    }

    pub(super) async fn assert_reports_are_true(&self) {
        let Self {
            seed, rig, reports, ..
        } = self;
        println!("seed {seed}: auditing the report file");
        reports.assert_equals_a_new_one(&rig.engine).await;
        for erased in [ERASED_TEXT, ERASED_EMAIL] {
            assert!(!reports.has_trace_of(erased), "seed {seed}: {erased}");
        }
        self.assert_ledger_equals_totals().await;

        let truth = &self.world.truth;
        let [mut found, mut expected] =
            found_and_true(reports, &rig.engine, truth, self.start).await;
        // What is fetched for a thin event shows the end of the story, so only that can be known.
        if self.precision() == Precision::WithFetches {
            let present = expected.last().map(|row| row["month"].clone());
            for rows in [&mut found, &mut expected] {
                rows.retain(|row| Some(&row["month"]) == present.as_ref());
                for row in rows {
                    *row =
                        json!(["currency", "mrr", "customers", "unpriced"].map(|name| &row[name]));
                }
            }
        }
        assert_eq!(found, expected, "seed {seed}");
    }

    async fn assert_ledger_equals_totals(&self) {
        let in_utc = Reports::new();
        let by_day =
            |file: &hookbook_reports::Snapshot| file.revenue(&Selection::default(), Grouping::Day);
        let mut days = json!(in_utc.ask(&self.rig.engine, by_day).await.rows);
        for day in days.as_array_mut().unwrap() {
            day.as_object_mut().unwrap().remove("taxRefunded");
        }
        assert_eq!(
            days,
            self.rig.json("/api/revenue").await["days"],
            "seed {}",
            self.seed
        );
    }
}

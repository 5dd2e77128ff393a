//! What providers really send: situations from public bug reports and from their specs.

mod accounts;
mod cash;
mod input;
mod listing;
mod objects;
mod owners;
mod thin;

use std::collections::BTreeMap;

use hookbook_engine::rebuild::Mode;
use serde_json::Value;

use crate::exports::exported_ledger;
use crate::support::{DAY, Rig, T0, array};

/// Returns every order of the items.
fn orders<T: Clone>(items: &[T]) -> Vec<Vec<T>> {
    let Some((first, rest)) = items.split_first() else {
        return vec![Vec::new()];
    };
    let mut all = Vec::new();
    for order in orders(rest) {
        for place in 0..=order.len() {
            let mut order = order.clone();
            order.insert(place, first.clone());
            all.push(order);
        }
    }
    all
}

/// Plays each order of the events into a new rig's `stripe` endpoint, and checks the result. A
/// rebuild must agree with it too.
pub(crate) async fn in_every_order_on(
    new_rig: impl AsyncFn() -> Rig,
    events: &[Value],
    check: impl AsyncFn(&Rig),
) {
    for order in orders(events) {
        let types: Vec<_> = order.iter().map(|event| &event["type"]).collect();
        println!("in the order {types:?}");
        let rig = new_rig().await;
        rig.play("stripe", &order).await;
        check(&rig).await;
        assert_eq!(rig.problems().await, [""; 0]);
        let found = rig.rebuild(Mode::Compare).await;
        assert_eq!(found.count, 0, "{found:#?}");
    }
}

/// Does as [`in_every_order_on`], with these lines in `[endpoints.stripe]`.
pub(crate) async fn in_every_order(config: &str, events: &[Value], check: impl AsyncFn(&Rig)) {
    in_every_order_on(async || Rig::new(config).await, events, check).await;
}

/// Pairs each day on which money moved with its net revenue. Day 0 is that of [`T0`].
async fn net_by_day(rig: &Rig) -> Vec<(i64, i64)> {
    let report = rig.json("/api/revenue").await;
    let pair = |row: &Value| {
        let midnight = format!("{}T00:00:00Z", row["day"].as_str().unwrap());
        let midnight: jiff::Timestamp = midnight.parse().unwrap();
        let day = (midnight.as_second() - T0) / DAY;
        (day, row["net"].as_i64().unwrap())
    };
    array(&report["days"]).iter().map(pair).collect()
}

/// Returns the subscription, customer and reference in each of the ledger's rows of this kind.
async fn owners_of(rig: &Rig, kind: &str) -> Vec<[String; 3]> {
    let ledger = exported_ledger(&rig.engine).await.unwrap();
    let mut owners = Vec::new();
    for row in csv::Reader::from_reader(ledger.as_bytes()).deserialize() {
        let row: BTreeMap<String, String> = row.unwrap();
        if row["kind"] == kind {
            owners.push(["subscription", "customer", "reference"].map(|name| row[name].clone()));
        }
    }
    owners
}

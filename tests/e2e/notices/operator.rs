//! An operator pages through the notices, and retries them.

use std::collections::BTreeSet;
use std::sync::mpsc;

use hookbook_engine::notices::{self, Filter};
use serde_json::json;

use crate::support::{App, Fault, Mood, Rig, T0, canceled};

#[tokio::test]
async fn two_retries_in_a_row_enqueue_a_notice_once_and_a_later_one_again() {
    let app = App::start(|| Mood::Refuses(500, &[("retry-after", "3600")])).await;
    let rig = Rig::new(&app.config("app")).await;
    rig.play("payments", &[canceled(1, T0)]).await;
    rig.deliver_notices().await;

    let (sender, messages) = mpsc::channel();
    let operator = rig.faulty(move |call| {
        if call.operation == "SendMessage" {
            sender.send(()).unwrap();
        }
        Fault::None
    });
    let everything = Filter::default();
    for (seconds_later, enqueued) in [(0, 1), (1, 0), (120, 1)] {
        rig.advance(seconds_later);
        assert_eq!(
            notices::retry_matching(&operator, &everything)
                .await
                .unwrap(),
            1
        );
        assert_eq!(
            messages.try_iter().count(),
            enqueued,
            "after {seconds_later} s"
        );
    }
}

#[tokio::test]
async fn pages_hold_each_notice_of_a_destination_once_though_many_share_a_time() {
    let app = App::start(|| Mood::Takes).await;
    let types = "types = [\"event.received\"]";
    let config = String::from_iter(["a", "b", "c"].map(|name| app.config(name) + types));
    let rig = Rig::new(&config).await;
    rig.play(
        "payments",
        &Vec::from_iter((0..7).map(|n| json!({"id": format!("evt_{n}")}))),
    )
    .await;

    for (destination, expected) in [(None, 21), (Some("b".into()), 7)] {
        let filter = Filter {
            destination,
            ..Filter::default()
        };
        let mut seen = BTreeSet::new();
        let mut cursor = None;
        loop {
            let page = notices::browse(&rig.engine, &filter, cursor, 2)
                .await
                .unwrap();
            for notice in page.notices {
                assert!(seen.insert((notice.destination, notice.id)));
            }
            let Some(next) = page.next else { break };
            cursor = Some(next.to_string().parse().unwrap());
        }
        assert_eq!(seen.len(), expected);
    }
}

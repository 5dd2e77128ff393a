//! What was typed and stored with version 0.1 still works.
//!
//! That version's own `hookbook` made `tests/release-0.1/`. `answers.json` has the deliveries of its
//! README and some of Stripe's, and what its commands and routes said after those. `table.db` and
//! `instance.json` are the data folder that it left.

use serde_json::Value;

use crate::support::{Dev, array, assert_holds, mask, read_json, repository, wait_until};

const FIXTURE: &str = "tests/release-0.1";

fn recorded() -> Value {
    let mut answers = read_json(&format!("{FIXTURE}/answers.json"));
    let lines = array(&answers["ledger"]).iter().filter_map(Value::as_str);
    answers["ledger"] = cells_of(lines);
    answers
}

/// Gives each row's cells by their place. An empty one is left out, since it may gain a value.
fn cells_of<'a>(csv: impl Iterator<Item = &'a str>) -> Value {
    let row = |line: &str| {
        let cells = line.split(',').enumerate();
        let filled = cells.filter(|(_, cell)| !cell.is_empty());
        Value::from_iter(filled.map(|(place, cell)| (place.to_string(), cell)))
    };
    csv.map(row).collect()
}

fn checkout() -> Dev {
    let dev = Dev::idle();
    for folder in ["examples/events", "examples/stripe", FIXTURE] {
        dev.copy_in(&repository(folder), folder);
    }
    dev
}

async fn repeat_deliveries(dev: &Dev) {
    for delivery in array(&recorded()["deliveries"]) {
        let command = delivery["command"].as_str().unwrap();
        let ran = dev.run(command).await;
        assert_eq!(delivery["exit"], ran.code, "{command}: {}", ran.stderr);
        assert_eq!(delivery["output"], ran.stdout, "{command}");
    }
    wait_until("the events are applied", async || {
        array(&dev.json("events list --state received").await).is_empty()
    })
    .await;
}

/// Asks all that was recorded again, and returns the answers in the same shape.
async fn answers_of(dev: &Dev) -> Value {
    let mut answers = recorded();
    for (command, answer) in answers["commands"].as_object_mut().unwrap() {
        let ran = dev.run_json(command).await;
        assert_eq!(ran.code, 0, "{command}");
        *answer = ran.output;
    }
    for (path, answer) in answers["routes"].as_object_mut().unwrap() {
        *answer = dev.get(path).await.json();
    }
    answers["ledger"] = cells_of(dev.run("export ledger").await.stdout.lines());
    answers
}

#[tokio::test]
async fn its_commands_and_routes_give_the_same_fields_and_columns() {
    let mut dev = checkout();
    dev.start(&[]).await;
    repeat_deliveries(&dev).await;

    let mut answers = answers_of(&dev).await;
    let mut recorded = recorded();
    mask(&mut answers);
    mask(&mut recorded);
    assert_holds("answers", &answers, &recorded);
}

#[tokio::test]
async fn its_data_folder_opens_whole_and_still_knows_each_event() {
    let mut dev = checkout();
    dev.copy_in(&repository(FIXTURE), ".hookbook");
    dev.start(&[]).await;
    assert_holds("answers", &answers_of(&dev).await, &recorded());

    repeat_deliveries(&dev).await;
    assert_eq!(dev.run("rebuild --apply").await.code, 0);
    assert_eq!(dev.run("rebuild").await.code, 0);
    assert_holds("answers", &answers_of(&dev).await, &recorded());
}

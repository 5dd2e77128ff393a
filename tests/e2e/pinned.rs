//! What users rely on. A change that shows here breaks a promise to them, unless it only adds.

use std::collections::BTreeMap;

use serde_json::json;

use crate::support::{App, Dev, Mood, T0, canceled, mask, paid, wait_until};

#[test]
fn template_parameters_and_outputs() {
    let mut template = crate::template::template();
    for parameter in template["Parameters"].as_object_mut().unwrap().values_mut() {
        parameter.as_object_mut().unwrap().remove("Description");
    }
    insta::assert_json_snapshot!(
        json!({"parameters": template["Parameters"], "outputs": Vec::from_iter(template["Outputs"].as_object().unwrap().keys())})
    );
}

#[tokio::test]
async fn command_line_json_and_notices() {
    let app = App::start(|| Mood::Takes).await;
    let mut dev = Dev::idle();
    dev.start(&["--forward", &app.url]).await;
    for (count, event) in [(3, paid(1, "sub_ada", T0)), (5, canceled(2, T0 + 60))] {
        dev.pay(&event).await;
        wait_until("the app has heard", async || {
            app.attempts().len() == count && dev.json("notices list").await == json!([])
        })
        .await;
    }
    let mut notices: Vec<_> = app
        .attempts()
        .iter()
        .map(|attempt| attempt.json())
        .collect();
    notices.iter_mut().for_each(mask);
    notices.sort_by_key(|notice| (notice["type"].to_string(), notice.to_string()));
    insta::assert_json_snapshot!("notices", notices);

    dev.kill();
    let reading = [
        "status",
        "events list",
        "events show payments evt_1",
        "subscription sub_ada",
        "explain sub_ada",
        "revenue",
        "customer cus_ada",
        "subscriptions",
        "metrics --to 2026-01",
        "rebuild",
        "secret list",
        "config check",
    ];
    let mut outputs = BTreeMap::new();
    for command in reading {
        outputs.insert(command, dev.json(command).await);
    }
    let ledger = dev.run("export ledger").await.stdout;
    outputs.insert("export ledger", ledger.lines().collect());
    // These come last because they change the books.
    for command in [
        "events void payments evt_1 --reason test",
        "erase --customer cus_ada",
    ] {
        outputs.insert(command, dev.json(command).await);
    }
    outputs.values_mut().for_each(mask);
    insta::assert_json_snapshot!("commands", outputs);
}

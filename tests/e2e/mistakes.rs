//! An operator's likely mistakes are named, and do no harm in silence.

use aws_sdk_dynamodb::types::AttributeValue::S;
use hookbook_local::Dynamo;
use serde_json::json;

use crate::support::{Dev, SECRET, T0, paid};

/// Has `cus_ada` pay for `sub_ada`, and links them to `user_1`.
async fn dev_with_subscriber() -> Dev {
    let mut dev = Dev::idle();
    let settings =
        "[endpoints.payments]\nscheme = \"timestamped\"\nformat = \"plain\"\n[plans.pro]";
    dev.write("hookbook.toml", settings);
    dev.start(&[]).await;
    dev.pay_and_settle(&paid(1, "sub_ada", T0)).await;
    dev.write("links.csv", "customer,reference\ncus_ada,user_1");
    assert_eq!(dev.run("link payments links.csv").await.code, 0);
    dev
}

#[tokio::test]
async fn erasing_by_anything_but_the_customers_id_fails_and_a_running_subscription_is_named() {
    let dev = dev_with_subscriber().await;
    for (id, cause) in [("user_1", "cus_ada"), ("ada@example.com", "e-mail address")] {
        let ran = dev.run(&format!("erase --customer {id}")).await;
        assert_eq!(ran.code, 2, "{id}");
        assert!(ran.stderr.contains(cause), "{}", ran.stderr);
    }
    let ran = dev.run("erase --customer cus_ada").await;
    assert_eq!(ran.code, 0);
    assert!(ran.stderr.contains("still runs"), "{}", ran.stderr);
}

#[tokio::test]
async fn a_damaged_subscription_does_not_keep_a_customer_from_being_erased() {
    let dev = dev_with_subscriber().await;
    let damage = dev.dynamodb().update_item().table_name(Dynamo::TABLE);
    let damage = damage
        .key("pk", S("F#subscription#sub_ada".into()))
        .key("sk", S("payments".into()))
        .update_expression("SET doc = :doc")
        .expression_attribute_values(":doc", S("garbage".into()));
    damage.send().await.unwrap();

    let erased = dev.json("erase --customer cus_ada").await;
    assert_eq!(erased["receipts"], 2);
}

#[tokio::test]
async fn a_reference_under_which_nothing_was_bought_is_pointed_out() {
    let dev = dev_with_subscriber().await;
    for command in ["access", "grant --plan pro --reason test"] {
        for (reference, is_pointed_out) in [("user_1", false), ("cus_ada", true)] {
            let ran = dev.run(&format!("{command} {reference}")).await;
            let has_note = ran.stderr.contains("nothing was bought");
            assert_eq!(has_note, is_pointed_out, "{command} {reference}");
        }
    }
}

#[tokio::test]
async fn voiding_a_period_spares_the_operators_own_links_and_grants() {
    let dev = dev_with_subscriber().await;
    dev.run("grant user_2 --plan pro --reason test").await;
    let voided = dev
        .run_json("events void --since 1h --reason leak --yes")
        .await;
    assert_eq!((voided.code, &voided.output["voided"]), (0, &json!(1)));

    dev.run("events retry payments evt_1").await;
    for user in ["user_1", "user_2"] {
        let access = dev.json(&format!("access {user}")).await;
        assert_eq!(access["entitled"], true, "{user}");
    }
}

#[tokio::test]
async fn removing_a_secret_names_whatever_still_has_it() {
    let mut dev = Dev::idle();
    dev.variables.clear();
    for endpoint in ["payments", "stripe"] {
        let add = ["secret", "add", "signing", endpoint];
        assert_eq!(dev.run_with_input(&add, SECRET).await.code, 0);
    }
    let listed = dev.json("secret list").await;
    let fingerprint = listed[0]["fingerprint"].as_str().unwrap();
    let ran = dev
        .run(&format!("secret remove {fingerprint} --from stripe"))
        .await;
    assert!(
        ran.stderr.contains("signing payments still has"),
        "{}",
        ran.stderr
    );
}

#[tokio::test]
async fn a_file_that_is_sent_again_under_its_old_id_is_said_to_change_nothing() {
    let dev = dev_with_subscriber().await;
    dev.write("event.json", paid(2, "sub_ada", T0).to_string());
    for is_copy in [false, true] {
        let ran = dev.run("send payments event.json --wait").await;
        assert_eq!(ran.stderr.contains("changes nothing"), is_copy);
    }
}

#[tokio::test]
async fn a_time_that_cannot_be_meant_is_not_taken_for_another() {
    let dev = dev_with_subscriber().await;
    let grant = "grant user_1 --plan pro --reason test --until=-3d";
    assert_eq!(dev.run(grant).await.code, 2);

    let of_milliseconds = ["sql", "SELECT local_day(1830000000000) IS NULL", "--csv"];
    let ran = dev.run_with_input(&of_milliseconds, "").await;
    assert_eq!(ran.stdout.lines().last(), Some("1"), "{}", ran.stderr);
}

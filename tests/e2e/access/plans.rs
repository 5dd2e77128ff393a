//! Plans in the settings.

use aws_sdk_dynamodb::types::AttributeValue::S;
use hookbook_config::{Config, DEFAULT_CONFIG};
use hookbook_engine::health::{Effort, status};
use serde_json::json;

use super::PLANS;
use crate::support::{Dev, Reports, Rig, T0, stripe};

#[test]
fn a_wrong_plan_is_an_error_that_names_its_line_and_the_other_plan() {
    let above = r#"[endpoints.a]
        scheme = "stripe"
        [plans.z]
        default = true
        sold_as = ["price_1"]
        features = { sso = true, seats = 1 }
        [plans.b]"#;
    for (line, wanted) in [
        (
            r#"sold_as = [" price_1"]"#,
            r#"line 8: "price_1" is in two plans: this one, and `z`"#,
        ),
        (r#"sold_as = [""]"#, "line 8: `sold_as` holds an empty name"),
        (
            "features = { sso = 5 }",
            r#"line 8: the feature "sso" is a limit here, but true or false in the plan `z`"#,
        ),
        (
            "features = { seats = -1 }",
            r#"line 8: the feature "seats" must be true, false, a number from 0 up"#,
        ),
        (
            "features = { seats = inf }",
            r#"line 8: the feature "seats" must be"#,
        ),
        (
            r#"features = { seats = "5" }"#,
            r#"line 8: the feature "seats" must be"#,
        ),
        (
            "default = true",
            "line 7: only one plan can be the default, and `z` is",
        ),
        (
            r#"purchase_lasts = "1y""#,
            "line 8: expected a length of time such as",
        ),
        (
            r#"purchase_lasts = "0d""#,
            "line 8: expected a length of time above 0",
        ),
        ("[plans.Pro]", r#"line 8: the name "Pro" must be"#),
        (
            "[access]\nrevoke_on = [\"refunds\"]",
            "line 9: unknown variant `refunds`, expected one of `refund`, `dispute`, `pause`",
        ),
    ] {
        let error = format!("{above}\n{line}").parse::<Config>().unwrap_err();
        assert!(error.to_string().starts_with(wanted), "{error}");
    }
}

#[tokio::test]
async fn config_check_shows_the_plans_in_rank_and_the_events_that_they_need() {
    let dev = Dev::idle();
    let failures = "invoice.payment_failed";
    assert!(!dev.run("config check").await.stdout.contains(failures));

    let access = "[access]\ngrace = \"7d\"\nrevoke_on = [\"refund\"]";
    let settings = format!("{DEFAULT_CONFIG}revenue = \"charges\"\n{PLANS}{access}");
    dev.write("hookbook.toml", settings);
    let pro = json!({
        "name": "pro",
        "default": false,
        "soldAs": ["plink_pro", "price_pro", "pro_monthly"],
        "features": {"projects": "unlimited", "sso": true, "seats": "quantity"},
        "purchaseLastsSeconds": null,
    });
    assert_eq!(dev.json("config check").await["plans"][2], pro);
    let text = dev.run("config check").await.stdout;
    for wanted in [failures, "30d", "for 7d", "`revoke_on` can miss"] {
        assert!(text.contains(wanted), "{text}");
    }
}

#[tokio::test]
async fn the_report_file_finds_prices_in_no_plan_and_status_says_when_it_stops_reading_them() {
    let rig = Rig::new(PLANS).await;
    let policy = rig.engine.settings().await.unwrap().config.access.clone();
    let reports = Reports::new();
    let subscribed = |n| {
        let items = json!({"data": [{"price": {"id": format!("price_{n}")}}]});
        let object = json!({"id": format!("sub_{n}"), "object": "subscription", "status": "active", "items": items});
        stripe(
            &format!("evt_{n}"),
            "customer.subscription.created",
            T0,
            object,
        )
    };
    for (numbers, gaps) in [(0..100, 0), (100..101, 1)] {
        rig.play("stripe", &Vec::from_iter(numbers.map(subscribed)))
            .await;
        let records = reports
            .ask(&rig.engine, |file| file.records_in_no_plan(&policy))
            .await;
        // A damaged record is passed over, as it is in a scan.
        rig.corrupt("F#subscription#sub_1", "stripe", "doc", S("garbage".into()))
            .await;
        let status = status(&rig.engine, Effort::Only(&records)).await.unwrap();
        assert!(
            status
                .problems
                .iter()
                .any(|problem| problem.what.contains("in no plan: price_0"))
        );
        let about_plans = status
            .unchecked
            .iter()
            .filter(|gap| gap.what.contains("only 100 records"));
        assert_eq!(about_plans.count(), gaps);
    }
}

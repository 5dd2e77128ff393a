//! Staging and production, side by side in one account.

use std::fs;

use hookbook_model::PLANS;
use hookbook_store::Table;

use super::emulator::{Emulator, this_release};
use super::{PRODUCTION, STAGING};

fn settings_for(stack: &str, livemode: bool) -> String {
    format!(
        "stack = \"{stack}\"\n\n[endpoints.stripe]\nscheme = \"stripe\"\nlivemode = {livemode}\n{PLANS}"
    )
}

#[tokio::test]
#[ignore = "needs ministack, the SAM CLI and the functions' zips"]
async fn each_stack_keeps_its_own_settings_and_only_staging_takes_stories() {
    let emulator = Emulator::start("environments").await;
    for (environment, stack) in [("staging", STAGING), ("production", PRODUCTION)] {
        emulator.deploy(environment, &this_release(), &[]).await;
        let settings = settings_for(stack, stack == PRODUCTION);
        emulator.set_up(stack, &settings, &["signing stripe"]).await;
    }
    stories_are_for_staging(&emulator).await;
    settings_go_only_to_their_own_stack(&emulator).await;
    settings_can_be_compared_and_fetched(&emulator).await;
    doctor_notices_a_table_that_was_left(&emulator).await;
}

async fn stories_are_for_staging(emulator: &Emulator) {
    let operator = &emulator.operator;
    let story = "trigger subscribe --reference user_1 --plan pro";
    let live = operator
        .run(&format!("{story} --yes --stack hookbook"))
        .await;
    assert!(live.stderr.contains("are live"), "{}", live.stderr);
    let unconfirmed = operator
        .run(&format!("{story} --stack hookbook-staging"))
        .await;
    assert!(
        unconfirmed.stderr.contains("Pass --yes"),
        "{}",
        unconfirmed.stderr
    );

    let played = operator
        .json(&format!("{story} --yes --stack hookbook-staging"))
        .await;
    assert_eq!(played["access"]["plan"], "pro");
    for (stack, plan) in [(STAGING, "pro"), (PRODUCTION, "free")] {
        let access = emulator
            .gateway(stack)
            .await
            .get("/api/access/user_1")
            .await;
        assert_eq!(access.json()["plan"], plan);
    }
}

async fn settings_go_only_to_their_own_stack(emulator: &Emulator) {
    let operator = &emulator.operator;
    let staging = settings_for(STAGING, false);
    let (_first_line, unnamed) = staging.split_once('\n').unwrap();
    let too_long = format!("{}#{}", settings_for(PRODUCTION, true), "-".repeat(8192));
    let mistakes = [
        (
            "push",
            &*staging,
            "is for stack hookbook-staging, and not for hookbook",
        ),
        (
            "pull",
            &staging,
            "is for stack hookbook-staging, and not for hookbook",
        ),
        ("push", unnamed, "may be meant for another"),
        ("push", &too_long, "Parameter Store holds 8192"),
    ];
    for (command, settings, cause) in mistakes {
        operator.write("hookbook.toml", settings);
        let ran = operator
            .run(&format!("config {command} --yes --stack hookbook"))
            .await;
        assert_eq!(ran.code, 2, "{}", ran.stdout);
        assert!(ran.stderr.contains(cause), "{}", ran.stderr);
    }
}

async fn settings_can_be_compared_and_fetched(emulator: &Emulator) {
    let operator = &emulator.operator;
    let config = async |command| {
        let line = format!("config {command} --config production.toml --stack hookbook");
        operator.run(&line).await
    };
    let file = || fs::read_to_string(operator.home.path().join("production.toml")).unwrap();
    let stored = settings_for(PRODUCTION, true);
    assert_eq!(config("pull").await.code, 0);
    assert_eq!(file(), stored);
    operator.write("production.toml", stored.replace('\n', "\r\n"));
    assert_eq!(config("diff").await.code, 0);

    let edited = stored.replace("100d", "7d");
    let change = "-grace = \"100d\"\n+grace = \"7d\"";
    operator.write("production.toml", &edited);
    let diff = config("diff").await;
    assert_eq!(diff.code, 1);
    assert!(diff.stdout.contains(change), "{}", diff.stdout);
    assert!(config("pull").await.stderr.contains("Pass --yes"));
    assert_eq!(file(), edited);

    assert!(config("push").await.stderr.contains(change));
    assert_eq!(config("diff").await.code, 0);
}

async fn doctor_notices_a_table_that_was_left(emulator: &Emulator) {
    let with_books = emulator.resources(STAGING).await["Table"].clone();
    let empty = format!("{STAGING}-Table-empty");
    Table::new(&emulator.sdk(), &empty)
        .create_if_absent()
        .await
        .unwrap();
    let parameter = format!("ExistingTable={empty}");
    emulator
        .deploy("staging", &this_release(), &[&parameter])
        .await;

    let diagnosis = emulator.doctor(STAGING).await;
    let left = format!("the stack has left older books behind, in {with_books}");
    assert_eq!(diagnosis.fault("earlier tables"), Some(&*left));
    assert_eq!(diagnosis.fault("deletion protection"), Some("it is off"));
}

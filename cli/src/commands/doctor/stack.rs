//! The checks of what AWS itself says about a stack.

use anyhow::{Result, ensure};
use hookbook_config::Address;
use hookbook_engine::{Settings, VERSION};

use super::{Checks, DEPLOY};
use crate::deployment::Stack;

const RESTORING: &str = "see docs/stack.md#restore-the-table";

pub(super) async fn check(checks: &mut Checks, stack: &Stack, settings: &Settings) {
    match stack.version() {
        VERSION => checks.pass("template"),
        other => checks.fail(
            "template",
            format!("it is {other}, and this command is {VERSION}"),
            DEPLOY,
        ),
    }
    check_concurrency(checks, stack).await;
    check_tables(checks, stack).await;

    let heard = require(
        stack.has_alarm_listener().await,
        "nobody has a confirmed subscription to the alarm topic",
    );
    let fix = "deploy with the parameter AlarmEmail, and follow the link in the e-mail from AWS";
    checks.add("alarms are heard", heard, fix);
    check_alarms(checks, stack).await;

    for (name, destination) in &settings.config.destinations {
        if let Address::EventBus(bus) = &destination.address {
            let fix = format!("create the bus, and deploy with the parameter EventBusName={bus}");
            checks.add(
                &format!("event bus: {name}"),
                stack.check_bus(bus).await,
                &fix,
            );
        }
    }
}

async fn check_concurrency(checks: &mut Checks, stack: &Stack) {
    const CHECK: &str = "concurrency";
    match (stack.concurrency().await, stack.concurrency_needed()) {
        (Ok(allowed), Ok(needed)) if allowed >= needed => checks.pass(CHECK),
        (Ok(allowed), Ok(needed)) => {
            let fault = format!(
                "the account may run {allowed} functions at once, and the stack's rates and workers need {needed}"
            );
            checks.fail(CHECK, fault, "see docs/stack.md#quotas");
        }
        (Err(trouble), _) | (_, Err(trouble)) => checks.skip(CHECK, for_want_of_rights(&trouble)),
    }
}

async fn check_tables(checks: &mut Checks, stack: &Stack) {
    let recovery = require(stack.has_point_in_time_recovery().await, "it is off");
    checks.add("point-in-time recovery", recovery, RESTORING);

    let check = "deletion protection";
    match stack.is_table_protected().await {
        Ok(true) => checks.pass(check),
        Ok(false) => checks.fail(check, "it is off", RESTORING),
        Err(trouble) => checks.skip(check, for_want_of_rights(&trouble)),
    }

    let check = "earlier tables";
    match stack.tables_left_with_books().await {
        Ok(tables) if tables.is_empty() => checks.pass(check),
        Ok(tables) => {
            let fault = format!(
                "the stack has left older books behind, in {}",
                tables.join(", ")
            );
            checks.fail(
                check,
                fault,
                "see docs/stack.md#if-the-stack-has-left-its-table",
            );
        }
        Err(trouble) => checks.skip(check, for_want_of_rights(&trouble)),
    }
}

/// An operator's policy from an earlier release does not allow the newer checks.
fn for_want_of_rights(trouble: &anyhow::Error) -> String {
    format!("{trouble:#}; infra/iam/operator.json has the rights that this needs")
}

async fn check_alarms(checks: &mut Checks, stack: &Stack) {
    let alarms = match stack.alarms().await {
        Ok(alarms) if alarms.is_empty() => return checks.fail("alarms", "there are none", DEPLOY),
        Ok(alarms) => alarms,
        Err(error) => return checks.add("alarms", Err(error), DEPLOY),
    };
    if !alarms.iter().any(|alarm| alarm.is_firing || alarm.is_muted) {
        checks.pass("alarms");
    }
    for alarm in alarms.iter().filter(|alarm| alarm.is_firing) {
        checks.fail(&alarm.name, "it is firing", &alarm.description);
    }
    for alarm in alarms.iter().filter(|alarm| alarm.is_muted) {
        let fix = format!(
            "aws cloudwatch enable-alarm-actions --alarm-names {}",
            alarm.name
        );
        checks.fail(&alarm.name, "it is muted", &fix);
    }
}

/// Fails with `fault` if the answer is false.
fn require(answer: Result<bool>, fault: &str) -> Result<()> {
    ensure!(answer?, "{fault}");
    Ok(())
}

//! `hookbook doctor`

use anstream::eprintln;
use anyhow::{Context, Result, anyhow, ensure};
use hookbook_config::{Address, Endpoint, Slot};
use hookbook_console::text::since;
use hookbook_engine::health::{self, Probe};
use hookbook_engine::inert::printable;
use hookbook_engine::{Engine, Settings, secrets};
use serde::Serialize;

use super::send::post;
use crate::cli::{Finding, Options};
use crate::deployment::{Deployment, Needs, Place, Stack};
use crate::output::table;

#[derive(Serialize)]
struct Check {
    check: String,
    ok: bool,
    fault: Option<String>,
    fix: Option<String>,
}

impl Check {
    fn row(&self) -> [String; 4] {
        [
            if self.ok { "ok" } else { "FAULT" }.into(),
            self.check.clone(),
            self.fault.clone().unwrap_or_default(),
            self.fix.clone().unwrap_or_default(),
        ]
    }
}

/// The checks that have been made so far.
#[derive(Default, Serialize)]
struct Checks(Vec<Check>);

pub(crate) async fn run(options: &Options) -> Result<Finding> {
    let deployment = Deployment::open(options, Needs::Secrets).await?;
    let mut checks = Checks::default();
    match deployment.engine.settings().await {
        Ok(settings) => {
            checks.secrets(&settings);
            checks.traffic(&deployment, &settings).await;
            checks.books(&deployment.engine).await;
            if let Place::Stack(stack) = &deployment.place {
                checks.stack(stack, &settings).await;
            }
        }
        Err(error) => checks.fail(
            "settings",
            error.into(),
            "hookbook config check, then hookbook config push",
        ),
    }

    options.show(&checks, || {
        table(
            ["", "check", "fault", "fix"],
            checks.0.iter().map(Check::row),
        )
    })?;
    Ok(Finding::problem_if(checks.0.iter().any(|check| !check.ok)))
}

impl Checks {
    /// Notes how a check came out. `fix` is shown only if it failed.
    fn add(&mut self, check: &str, result: Result<()>, fix: &str) {
        match result {
            Ok(()) => self.pass(check),
            Err(fault) => self.fail(check, fault, fix),
        }
    }

    fn pass(&mut self, check: &str) {
        self.0.push(Check {
            check: check.into(),
            ok: true,
            fault: None,
            fix: None,
        });
    }

    fn fail(&mut self, check: &str, fault: anyhow::Error, fix: &str) {
        self.0.push(Check {
            check: check.into(),
            ok: false,
            fault: Some(format!("{fault:#}")),
            fix: Some(fix.into()),
        });
    }

    fn secrets(&mut self, settings: &Settings) {
        for slot in settings.config.slots() {
            let mut fix = format!("hookbook secret add {slot}");
            match slot {
                // An endpoint can do without a provider key.
                Slot::ProviderKey(_) if settings.secrets.get(&slot).is_empty() => continue,
                Slot::Signing(_) => fix += ", or take the endpoint out of hookbook.toml",
                _ => {}
            }
            self.add(
                &format!("secret: {slot}"),
                check_slot(settings, &slot),
                &fix,
            );
        }
    }

    /// Calls the read API, and sends a probe to each endpoint that can take one.
    async fn traffic(&mut self, deployment: &Deployment, settings: &Settings) {
        let url = match deployment.url() {
            Ok(url) => url,
            Err(not_running) => return self.fail("running", not_running, "hookbook dev"),
        };
        let fix = "if the key is new, wait a minute; else read the api function's log";
        self.add("read API", call_read_api(url, settings).await, fix);

        let engine = &deployment.engine;
        let fix = "if a secret or setting is new, wait a minute; else see docs/runbook.md#server-errors and #backlog";
        for (name, endpoint) in &settings.config.endpoints {
            // Scripts match on the names of checks, so this one keeps its word for the receiver.
            let check = format!("door to books: {name}");
            match Probe::new(settings, endpoint, url, engine.now()) {
                Ok(probe) => self.add(
                    &check,
                    follow_probe(engine, url, endpoint, probe).await,
                    fix,
                ),
                Err(why) => eprintln!("But {name} was sent no probe: {why}."),
            }
        }
    }

    async fn books(&mut self, engine: &Engine) {
        let status = match health::status(engine, health::Effort::Thorough).await {
            Ok(status) => status,
            Err(error) => {
                return self.fail(
                    "books",
                    error.into(),
                    "give yourself the policy in infra/iam/operator.json",
                );
            }
        };
        if status.problems.is_empty() {
            self.pass("books");
        }
        for problem in &status.problems {
            let since = since(problem).map(|time| format!(" (since {time})"));
            let fault = anyhow!("{}{}", problem.what, since.unwrap_or_default());
            self.fail("books", fault, &problem.fix);
        }
        for gap in &status.unchecked {
            eprintln!("But {}. Next: {}", printable(&gap.what), gap.fix);
        }
    }

    async fn stack(&mut self, stack: &Stack, settings: &Settings) {
        let recovery = require(stack.has_point_in_time_recovery().await, "it is off");
        self.add(
            "point-in-time recovery",
            recovery,
            "see docs/deploy.md#restore-the-table",
        );

        let heard = require(
            stack.has_alarm_listener().await,
            "nobody has a confirmed subscription to the alarm topic",
        );
        let fix =
            "deploy with the parameter AlarmEmail, and follow the link in the e-mail from AWS";
        self.add("alarms are heard", heard, fix);
        self.alarms(stack).await;

        for (name, destination) in &settings.config.destinations {
            if let Address::EventBus(bus) = &destination.address {
                let fix =
                    format!("create the bus, and deploy with the parameter EventBusName={bus}");
                self.add(
                    &format!("event bus: {name}"),
                    stack.check_bus(bus).await,
                    &fix,
                );
            }
        }
    }

    async fn alarms(&mut self, stack: &Stack) {
        let alarms = match stack.alarms().await {
            Ok(alarms) if alarms.is_empty() => {
                return self.fail("alarms", anyhow!("there are none"), "sam deploy");
            }
            Ok(alarms) => alarms,
            Err(error) => return self.fail("alarms", error, "sam deploy"),
        };
        if !alarms.iter().any(|alarm| alarm.is_firing || alarm.is_muted) {
            self.pass("alarms");
        }
        for alarm in alarms.iter().filter(|alarm| alarm.is_firing) {
            self.fail(&alarm.name, anyhow!("it is firing"), &alarm.description);
        }
        for alarm in alarms.iter().filter(|alarm| alarm.is_muted) {
            let fix = format!(
                "aws cloudwatch enable-alarm-actions --alarm-names {}",
                alarm.name
            );
            self.fail(&alarm.name, anyhow!("it is muted"), &fix);
        }
    }
}

/// Fails with `fault` if the answer is false.
fn require(answer: Result<bool>, fault: &str) -> Result<()> {
    ensure!(answer?, "{fault}");
    Ok(())
}

fn check_slot(settings: &Settings, slot: &Slot) -> Result<()> {
    let held = settings.secrets.get(slot);
    ensure!(!held.is_empty(), "there is none");
    for secret in held {
        secrets::check(&settings.config, slot, secret).context(secret.fingerprint())?;
    }
    Ok(())
}

async fn call_read_api(url: &str, settings: &Settings) -> Result<()> {
    let client = hookbook_providers::http_client()?;
    client
        .get(format!("{url}/healthz"))
        .send()
        .await?
        .error_for_status()?;
    if let Some(key) = settings.secrets.get(&Slot::ReadApiKey).first() {
        let stranger = client
            .get(format!("{url}/api/customers/-"))
            .bearer_auth(key.expose());
        stranger.send().await?.error_for_status()?;
    }
    Ok(())
}

async fn follow_probe(engine: &Engine, url: &str, endpoint: &Endpoint, probe: Probe) -> Result<()> {
    let answer = post(&format!("{url}{}", endpoint.path), probe.request.clone()).await?;
    ensure!(answer.is_success(), "the door answered {answer}");
    Ok(probe.wait_until_processed(engine).await?)
}

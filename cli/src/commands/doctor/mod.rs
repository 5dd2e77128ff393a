//! `hookbook doctor`

mod checks;
mod stack;
mod traffic;

use anyhow::{Context, Result, ensure};
use hookbook_config::Slot;
use hookbook_console::text::since;
use hookbook_engine::health::{self, EnabledEvents};
use hookbook_engine::{Engine, Settings, endpoints, secrets};

use crate::cli::{Exit, Options};
use crate::deployment::{Deployment, Needs, Place};
use checks::Checks;

/// Without the build, SAM would deploy the source, or whatever an earlier build has left.
const DEPLOY: &str = "sam build && sam deploy";

pub(crate) async fn run(options: &Options) -> Result<Exit> {
    let deployment = Deployment::open(options, Needs::Secrets).await?;
    let engine = &deployment.engine;
    let mut checks = Checks::default();
    match engine.settings().await {
        Ok(settings) => {
            check_secrets(&mut checks, &settings);
            traffic::check(&mut checks, &deployment, &settings).await;
            check_enabled_events(&mut checks, engine, &settings).await;
            check_books(&mut checks, engine).await;
            if let Place::Stack(stack) = &deployment.place {
                stack::check(&mut checks, stack, &settings).await;
            }
        }
        Err(error) => {
            checks.fail(
                "settings",
                error,
                "hookbook config check, then hookbook config push",
            );
            checks.skip("everything else", "it needs the settings");
        }
    }
    options.show(&checks, || checks.describe())?;
    Ok(Exit::problem_if(checks.has_fault()))
}

fn check_secrets(checks: &mut Checks, settings: &Settings) {
    for slot in settings.config.slots() {
        let mut fix = format!("hookbook secret add {slot}");
        match slot {
            // An endpoint can do without a provider key.
            Slot::ProviderKey(_) if settings.secrets.get(&slot).is_empty() => continue,
            Slot::Signing(_) => fix += ", or take the endpoint out of hookbook.toml",
            _ => {}
        }
        checks.add(
            &format!("secret: {slot}"),
            check_slot(settings, &slot),
            &fix,
        );
    }
}

fn check_slot(settings: &Settings, slot: &Slot) -> Result<()> {
    let held = settings.secrets.get(slot);
    ensure!(!held.is_empty(), "there is none");
    for secret in held {
        secrets::check(&settings.config, slot, secret).context(secret.fingerprint())?;
    }
    Ok(())
}

async fn check_enabled_events(checks: &mut Checks, engine: &Engine, settings: &Settings) {
    let all = settings.config.endpoints.values();
    for endpoint in all.filter(|endpoint| endpoints::has_api(&endpoint.rules)) {
        let check = format!("enabled events: {}", endpoint.name);
        match health::enabled_events(engine, endpoint).await {
            Ok(EnabledEvents::Lacking(types)) if types.is_empty() => checks.pass(&check),
            Ok(EnabledEvents::Lacking(types)) => {
                let fault = format!("the provider does not send {}", types.join(", "));
                checks.fail(
                    &check,
                    fault,
                    "enable those for the webhook at the provider",
                );
            }
            Ok(EnabledEvents::Unknown(why)) => checks.skip(&check, why),
            Err(trouble) => checks.skip(&check, trouble),
        }
    }
}

async fn check_books(checks: &mut Checks, engine: &Engine) {
    let status = match health::status(engine, health::Effort::Thorough).await {
        Ok(status) => status,
        Err(error) => {
            return checks.fail(
                "books",
                error,
                "give yourself the policy in infra/iam/operator.json",
            );
        }
    };
    if status.problems.is_empty() {
        checks.pass("books");
    }
    for problem in &status.problems {
        let since = since(problem).map(|time| format!(" (since {time})"));
        let fault = format!("{}{}", problem.what, since.unwrap_or_default());
        checks.fail("books", fault, &problem.fix);
    }
    for gap in &status.unchecked {
        checks.skip("books", format!("{}. Next: {}", gap.what, gap.fix));
    }
}

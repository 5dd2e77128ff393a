//! `hookbook trigger`

mod plans;

use std::time::Duration;

use anstream::eprintln;
use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use hookbook_books::{EndpointName, PlanName, Reference};
use hookbook_config::{Config, Endpoint};
use hookbook_engine::stories::ScriptStore;
use hookbook_engine::{Engine, query};
use hookbook_model::{Provider, Scene, Script, Story};
use serde_json::json;
use strum::VariantNames;

use super::access;
use crate::cli::{Exit, Options};
use crate::deployment::{Deployment, Needs};
use crate::sender::Sender;

/// Play a story for a user in the provider's own events, and return once they are applied
#[derive(Args)]
#[command(
    after_help = "A user's stories follow on from each other. Live books refuse them.

Examples:
  hookbook trigger subscribe --reference user_1 --plan pro
  hookbook trigger past-due --reference user_1
  hookbook trigger cancel --reference user_1"
)]
pub(crate) struct Trigger {
    /// What happens
    #[arg(ignore_case = true, value_parser = story())]
    story: Story,
    /// The app's own id for the user
    #[arg(long, value_name = "REF")]
    reference: Reference,
    /// The plan to subscribe to, try, move to or buy [default: the lowest that is sold; for `upgrade`, the next]
    #[arg(long, value_name = "NAME")]
    plan: Option<PlanName>,
    /// The endpoint [default: the only one that reads Stripe, Paddle or Polar]
    #[arg(long, value_name = "NAME")]
    endpoint: Option<EndpointName>,
}

fn story() -> impl TypedValueParser<Value = Story> {
    PossibleValuesParser::new(Story::VARIANTS).try_map(|word| word.to_lowercase().parse())
}

impl Trigger {
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        let Self {
            story, reference, ..
        } = &self;
        ensure!(reference.is_valid(), query::QueryError::BadReference);
        ensure!(
            self.plan.is_none() || plans::is_picked_by(*story),
            "`{story}` takes no --plan"
        );
        let deployment = Deployment::open(options, Needs::Secrets).await?;
        let engine = &deployment.engine;
        let settings = engine.settings().await?;
        let (endpoint, provider) = self.endpoint(&settings.config)?;
        let sender = Sender::new(&deployment, &settings, endpoint)?;
        sender.ensure_books_are_for_tests().await?;
        let secret = sender.secret()?;
        deployment.confirm(&format!(
            "make up the story `{story}` for {reference} at `{}`",
            endpoint.name
        ))?;

        let store = ScriptStore::new(engine, &endpoint.name, reference);
        let mut script = script_in(&store).await?;
        let scene = self.next_scene(engine, &settings.config, &script).await?;
        let events = script
            .play(
                scene,
                provider,
                reference.as_str(),
                &endpoint.rules.reference_key,
            )
            .with_context(|| format!("cannot play `{story}` for {reference}"))?;

        let mut outcomes = Vec::new();
        for event in events {
            let signed = sender.sign(secret.clone(), &event.id, &event.text(), engine.now())?;
            let answer = sender.post_and_wait(signed).await?;
            if !answer.is_success() {
                eprintln!("{answer}\nThe story stopped at {}.", event.id);
                return Ok(Exit::Problem);
            }
            outcomes.extend(answer.into_outcomes());
        }
        store.save(&script).await?;

        let access = query::access(engine, reference.clone(), None).await?;
        let in_words = access::describe(engine, &access).await?;
        let report =
            json!({"customer": script.customer_id(), "events": outcomes, "access": access});
        options.show(&report, || {
            let lines = Vec::from_iter(outcomes.iter().map(ToString::to_string));
            format!("{}\n\n{in_words}", lines.join("\n"))
        })?;
        Ok(Exit::Fine)
    }

    fn endpoint<'a>(&self, config: &'a Config) -> Result<(&'a Endpoint, Provider)> {
        let with_provider = |endpoint: &'a Endpoint| {
            let provider = Provider::named(endpoint.rules.format.as_str())?;
            Some((endpoint, provider))
        };
        let formats = Provider::ALL.map(Provider::name).join(", ");
        if let Some(name) = &self.endpoint {
            let found = with_provider(config.endpoint(name)?);
            return found.with_context(|| format!("the `format` of {name} is none of {formats}"));
        }
        match Vec::from_iter(config.endpoints.values().filter_map(with_provider))[..] {
            [only] => Ok(only),
            [] => bail!("no endpoint has one of the formats {formats}"),
            _ => bail!("several endpoints could play it; name one with --endpoint"),
        }
    }

    async fn next_scene(&self, engine: &Engine, config: &Config, script: &Script) -> Result<Scene> {
        let offer = if plans::is_picked_by(self.story) {
            plans::offer(
                config,
                self.story,
                self.plan.as_ref(),
                script.subscribed_to(),
            )?
        } else {
            None
        };
        // Stripe's times are whole seconds, and only a later one puts two stories in order.
        let earliest = script.last_played().map_or(0, |last| last + 1);
        if engine.now().as_second() < earliest {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        Ok(Scene {
            story: self.story,
            at: engine.now().as_second().max(earliest),
            offer,
        })
    }
}

/// Returns the user's stories so far. One who has been erased starts afresh, as another customer.
async fn script_in(store: &ScriptStore<'_>) -> Result<Script> {
    match store.script::<Script>().await? {
        Some(script) if !store.is_erased(&script.customer_id()).await? => Ok(script),
        _ => Ok(Script::new(store.new_serial())),
    }
}

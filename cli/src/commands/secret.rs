//! `hookbook secret`

use std::collections::BTreeMap;
use std::io::{IsTerminal, stdin};

use anstream::eprintln;
use anyhow::{Context, Result, bail};
use clap::{Args, Subcommand, ValueEnum};
use hookbook_books::EndpointName;
use hookbook_config::{Config, Slot};
use hookbook_console::text::{DASH, minute_or_never, or_dash};
use hookbook_engine::Engine;
use hookbook_engine::secrets::{self, SecretSummary};
use hookbook_reports::Zone;
use hookbook_verify::Secret;
use serde_json::json;

use crate::cli::{Exit, Options};
use crate::deployment::{Deployment, Needs, Place};
use crate::output::{print_json, print_line, table_or};
use crate::text_file::without_byte_order_mark;

#[derive(Subcommand)]
pub(crate) enum SecretCommand {
    /// Add a secret beside any that are there, from a prompt or standard input
    #[command(
        after_help = "To rotate: add the new one, wait until it is in force, change it at the other end,
and remove the old one once `secret list` shows that it no longer matches.

Examples:
  hookbook secret add signing stripe
  hookbook secret add provider stripe < key.txt
  hookbook secret add destination app
  hookbook secret add api"
    )]
    Add(Add),
    /// List fingerprints, and when each signing secret last matched
    List,
    /// Remove a secret
    #[command(after_help = "Example:\n  hookbook secret remove 3fa1c2d4")]
    Remove(Remove),
}

impl SecretCommand {
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        match self {
            Self::Add(add) => add.run(options).await?,
            Self::List => list(options).await?,
            Self::Remove(remove) => remove.run(options).await?,
        }
        Ok(Exit::Fine)
    }
}

#[derive(Args)]
pub(crate) struct Add {
    kind: Kind,
    /// The endpoint's or the destination's name
    name: Option<String>,
    /// Make one and print it, as is the default for `api` and `destination`
    #[arg(long, conflicts_with = "read")]
    generate: bool,
    /// Read one, as is the default for `signing` and `provider`
    #[arg(long)]
    read: bool,
    /// Return only once it is in force
    #[arg(long)]
    wait: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// Verifies deliveries to an endpoint: a secret, a public key, a token or USER:PASSWORD
    Signing,
    /// The provider's API key for an endpoint
    Provider,
    /// Signs notices to a destination
    Destination,
    /// A key for the read API
    Api,
}

impl Add {
    async fn run(self, options: &Options) -> Result<()> {
        let slot = self.slot()?;
        let place = Place::of(options).await?;
        let config = place.settings(Needs::Settings).load().await?.config;
        let secret = if self.generates() {
            secrets::generate(&config, &slot)?
        } else {
            read_secret(&slot)?
        };
        secrets::check(&config, &slot, &secret)?;

        let in_force = place
            .put_parameter(&slot.parameter(&secret), secret.expose())
            .await?;
        let fingerprint = secret.fingerprint();
        eprintln!("Added {slot} {fingerprint}. {in_force}");
        warn_of_rivals(&place, &config, &slot, &fingerprint).await?;

        // A secret that the operator has typed is never shown, and a handler needs no private key.
        let public_key = secrets::public_key(&config, &slot, &secret);
        let is_for_handler = public_key.is_some() && matches!(slot, Slot::Destination(_));
        let generated = (self.generates() && !is_for_handler).then(|| secret.expose());
        if options.json {
            let at = in_force.at.as_second();
            let mut added =
                json!({"fingerprint": fingerprint, "secret": generated, "inForceAt": at});
            if let Some(key) = public_key {
                added["publicKey"] = key.into();
            }
            print_json(&added)?;
        } else if let Some(text) = generated {
            print_line(text)?;
        } else if is_for_handler && let Some(key) = public_key {
            eprintln!("Give the handler this public key, in place of the provider's:");
            print_line(&key)?;
        }

        if self.wait {
            tokio::time::sleep(in_force.lag.unsigned_abs()).await;
            eprintln!("It is in force.");
        }
        Ok(())
    }

    fn slot(&self) -> Result<Slot> {
        Ok(match (self.kind, self.name.as_deref()) {
            (Kind::Signing, Some(name)) => Slot::Signing(name.into()),
            (Kind::Provider, Some(name)) => Slot::ProviderKey(name.into()),
            (Kind::Destination, Some(name)) => Slot::Destination(name.into()),
            (Kind::Api, None) => Slot::ReadApiKey,
            (Kind::Api, Some(_)) => {
                bail!("API keys have no name, and a secret is never taken from the arguments")
            }
            (_, None) => bail!(
                "name the endpoint or destination, as in `hookbook secret add signing stripe`"
            ),
        })
    }

    /// Tells whether the secret is to be made here, and not read.
    fn generates(&self) -> bool {
        match self.kind {
            Kind::Api | Kind::Destination => !self.read,
            Kind::Signing | Kind::Provider => self.generate,
        }
    }
}

/// Names whatever may be used in place of a secret that has just been added.
async fn warn_of_rivals(place: &Place, config: &Config, slot: &Slot, added: &str) -> Result<()> {
    if matches!(slot, Slot::ProviderKey(_)) {
        eprintln!("An endpoint uses only one provider key; `hookbook secret list` says which.");
    }
    if matches!(slot, Slot::Destination(_)) && secrets::take_turns(config, slot) {
        warn_of_other_secrets(place, slot, added).await?;
    }
    if let Some(variable) = place.settings(Needs::Settings).overriding_variable(slot) {
        eprintln!("{variable} is set here, and wherever it is set it overrides what is stored.");
    }
    if let Place::Local(folder) = place {
        folder.warn_of_missing_variables()?;
    }
    Ok(())
}

async fn warn_of_other_secrets(place: &Place, slot: &Slot, added: &str) -> Result<()> {
    let secrets = place.settings(Needs::Secrets).load().await?.secrets;
    let fingerprints = secrets.get(slot).iter().map(Secret::fingerprint);
    for other in fingerprints.filter(|fingerprint| fingerprint != added) {
        eprintln!(
            "A request carries one signature, so tries take turns with another secret. Unless the handler needs that, run: hookbook secret remove {other}"
        );
    }
    Ok(())
}

fn read_secret(slot: &Slot) -> Result<Secret> {
    let text = if stdin().is_terminal() {
        dialoguer::Password::new()
            .with_prompt(format!("Secret for {slot}"))
            .interact()?
    } else {
        std::io::read_to_string(stdin()).context("standard input is not UTF-8 text")?
    };
    Ok(Secret::pasted(without_byte_order_mark(&text))?)
}

/// Names the provider key that is used, if the endpoint has several.
pub(super) async fn say_which_provider_key(engine: &Engine, endpoint: &EndpointName) -> Result<()> {
    let secrets = &engine.settings().await?.secrets;
    let count = secrets.get(&Slot::ProviderKey(endpoint.clone())).len();
    if let Some(key) = secrets.provider_key(endpoint)
        && count > 1
    {
        eprintln!("Of {count} provider keys, {} is used.", key.fingerprint());
    }
    Ok(())
}

async fn list(options: &Options) -> Result<()> {
    let deployment = Deployment::open(options, Needs::Secrets).await?;
    let listed = secrets::list(&deployment.engine).await?;
    let header = ["kind", "name", "fingerprint", "last matched (UTC)", "from"];
    options.show(&listed, || {
        table_or(header, listed.iter().map(row), "There are no secrets yet.")
    })
}

fn row(secret: &SecretSummary) -> [String; 5] {
    let last_matched = match (&secret.slot, secret.in_use) {
        (Slot::Signing(_), _) => minute_or_never(&Zone::UTC, secret.last_matched),
        (_, Some(true)) => "in use".into(),
        (_, Some(false)) => "not used".into(),
        _ => DASH.into(),
    };
    [
        secret.kind.into(),
        or_dash(secret.name.as_ref()),
        secret.fingerprint.clone(),
        last_matched,
        secret.variable.as_deref().unwrap_or("stored").into(),
    ]
}

#[derive(Args)]
pub(crate) struct Remove {
    /// As `secret list` shows it
    fingerprint: String,
    /// Only from this endpoint or destination, if several have the secret
    #[arg(long, value_name = "NAME")]
    from: Option<String>,
}

impl Remove {
    async fn run(self, options: &Options) -> Result<()> {
        let deployment = Deployment::open(options, Needs::Settings).await?;
        let place = &deployment.place;
        // A variable would hide the stored secrets of its slot.
        let without_variables = place
            .settings(Needs::Secrets)
            .with_variables(BTreeMap::new());
        let stored = without_variables.load().await?.secrets;
        let fingerprint = &self.fingerprint;
        let (slot, secret) = secrets::find(&stored, fingerprint, self.from.as_deref())?;

        let warning = if stored.get(slot).len() == 1 {
            ", which is its last"
        } else {
            ""
        };
        deployment.confirm(&format!("remove secret {fingerprint} from {slot}{warning}"))?;
        let in_force = place.delete_parameter(&slot.parameter(secret)).await?;
        for (other, its_secret) in stored.iter() {
            if other != slot && its_secret.fingerprint() == *fingerprint {
                eprintln!("warning: {other} still has this secret.");
            }
        }
        let report = json!({"fingerprint": fingerprint, "inForceAt": in_force.at.as_second()});
        options.show(&report, || {
            format!("Removed {slot} {fingerprint}. {in_force}")
        })
    }
}

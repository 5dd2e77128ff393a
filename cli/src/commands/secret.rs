//! `hookbook secret`

use std::io::{IsTerminal, stdin};

use anyhow::{Context, Result, bail};
use clap::{Args, Subcommand, ValueEnum};
use hookbook_config::{Secrets as Stored, Slot};
use hookbook_functions::SettingsCache;
use hookbook_verify::Secret;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::config::in_force;
use crate::cli::{Finding, Options};
use crate::deployment::{Deployment, Needs, Place};
use crate::operations::secrets;
use crate::output::{minute, or_dash, table};

#[derive(Subcommand)]
pub(crate) enum Secrets {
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
    Add {
        #[command(flatten)]
        which: Which,
        /// Make one and print it, as is the default for `api` and `destination`
        #[arg(long, conflicts_with = "read")]
        generate: bool,
        /// Read one, as is the default for `signing` and `provider`
        #[arg(long)]
        read: bool,
        /// Return only once it is in force
        #[arg(long)]
        wait: bool,
    },
    /// List fingerprints, and when each signing secret last matched
    List,
    /// Remove a secret
    #[command(after_help = "Example:\n  hookbook secret remove 3fa1c2d4")]
    Remove {
        /// As `secret list` shows it
        fingerprint: String,
        /// Only from this endpoint or destination, if several have the secret
        #[arg(long, value_name = "NAME")]
        from: Option<String>,
    },
}

#[derive(Args)]
pub(crate) struct Which {
    kind: Kind,
    /// The endpoint's or the destination's name
    name: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// Verifies deliveries to an endpoint
    Signing,
    /// The provider's API key for an endpoint
    Provider,
    /// Signs notices to a destination
    Destination,
    /// A key for the read API
    Api,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SecretSummary {
    kind: &'static str,
    name: Option<String>,
    fingerprint: String,
    /// The variable that it comes from, if it is not stored.
    variable: Option<String>,
    /// Unix seconds, good to the minute.
    last_matched: Option<i64>,
}

impl Secrets {
    pub(crate) async fn run(self, options: &Options) -> Result<Finding> {
        match self {
            Self::Add {
                which,
                generate,
                read,
                wait,
            } => {
                let slot = which.slot()?;
                let generate =
                    generate || !read && matches!(slot, Slot::Api | Slot::Destination(_));
                add(options, &slot, generate, wait).await
            }
            Self::List => list(options).await,
            Self::Remove { fingerprint, from } => {
                remove(options, &fingerprint, from.as_deref()).await
            }
        }
        .map(|()| Finding::Fine)
    }
}

impl Which {
    fn slot(self) -> Result<Slot> {
        Ok(match (self.kind, self.name) {
            (Kind::Signing, Some(name)) => Slot::Signing(name),
            (Kind::Provider, Some(name)) => Slot::Provider(name),
            (Kind::Destination, Some(name)) => Slot::Destination(name),
            (Kind::Api, None) => Slot::Api,
            (Kind::Api, Some(_)) => {
                bail!("API keys have no name, and a secret is never taken from the arguments")
            }
            (_, None) => bail!(
                "name the endpoint or destination, as in `hookbook secret add signing stripe`"
            ),
        })
    }
}

async fn add(options: &Options, slot: &Slot, generate: bool, wait: bool) -> Result<()> {
    let place = Place::of(options).await?;
    let config = place.settings(Needs::Settings).load().await?.config;
    let secret = if generate {
        secrets::generate(&config, slot)?
    } else {
        read_secret(slot)?
    };
    secrets::check(&config, slot, &secret)?;
    place
        .put_parameter(&slot.parameter(&secret), Some(secret.expose()))
        .await?;

    let (at, sentence) = in_force(&place);
    eprintln!("Added {slot} {}. {sentence}", secret.fingerprint());
    if std::env::var_os(slot.variable()).is_some() {
        eprintln!(
            "{} is set here, and wherever it is set it overrides what is stored.",
            slot.variable()
        );
    }
    if let Place::Local(folder) = &place {
        folder.warn_of_missing_variables()?;
    }
    let shown = generate.then(|| secret.expose());
    if options.json || generate {
        options.show(
            &json!({"fingerprint": secret.fingerprint(), "secret": shown, "inForceAt": at}),
            || secret.expose().into(),
        )?;
    }
    if wait {
        tokio::time::sleep(place.settings_lag().unsigned_abs()).await;
        eprintln!("It is in force.");
    }
    Ok(())
}

fn read_secret(slot: &Slot) -> Result<Secret> {
    let text = match stdin().is_terminal() {
        true => dialoguer::Password::new()
            .with_prompt(format!("Secret for {slot}"))
            .interact()?,
        false => std::io::read_to_string(stdin()).context("standard input is not UTF-8 text")?,
    };
    Ok(Secret::new(text.trim_start_matches('\u{feff}').trim())?)
}

async fn list(options: &Options) -> Result<()> {
    let deployment = Deployment::open(options, Needs::Secrets).await?;
    let (settings, matched) = (
        deployment.settings().await?,
        deployment.context.table.control().await?.matched,
    );
    let describe = |(slot, secret): (&Slot, &Secret)| {
        let ((kind, name), fingerprint) = ((slot.kind(), slot.name()), secret.fingerprint());
        let last = name
            .filter(|_| matches!(slot, Slot::Signing(_)))
            .and_then(|name| matched.get(name)?.get(&fingerprint).copied());
        let variable = Some(slot.variable()).filter(|name| std::env::var_os(name).is_some());
        SecretSummary {
            kind,
            name: name.map(Into::into),
            fingerprint,
            variable,
            last_matched: last.map(Timestamp::as_second),
        }
    };
    let listed: Vec<_> = settings.secrets.iter().map(describe).collect();
    options.show(&listed, || {
        let row = |s: &SecretSummary| {
            let last = if s.kind == "signing" {
                minute(s.last_matched)
            } else {
                "-".into()
            };
            [
                s.kind.into(),
                or_dash(s.name.as_ref()),
                s.fingerprint.clone(),
                last,
                s.variable.clone().unwrap_or_else(|| "stored".into()),
            ]
        };
        table(
            ["kind", "name", "fingerprint", "last matched (UTC)", "from"],
            listed.iter().map(row),
            "There are no secrets yet.",
        )
    })
}

async fn remove(options: &Options, fingerprint: &str, from: Option<&str>) -> Result<()> {
    let deployment = Deployment::open(options, Needs::Settings).await?;
    let place = &deployment.place;
    let without_variables: SettingsCache = place
        .settings(Needs::Secrets)
        .with_variables(Default::default());
    let stored: Stored = without_variables.load().await?.secrets;
    let is_meant = |(slot, secret): &(&Slot, &Secret)| {
        secret.fingerprint() == fingerprint && (from.is_none() || slot.name() == from)
    };
    let (slot, secret) = match stored.iter().filter(is_meant).collect::<Vec<_>>()[..] {
        [only] => only,
        [] => bail!("no stored secret has that fingerprint; see `hookbook secret list`"),
        _ => bail!("several endpoints or destinations have this secret; name one with --from"),
    };
    let last = if stored.get(slot).len() == 1 {
        ", which is its last"
    } else {
        ""
    };
    deployment.confirm(&format!("remove secret {fingerprint} from {slot}{last}"))?;
    place.put_parameter(&slot.parameter(secret), None).await?;
    let (at, sentence) = in_force(place);
    options.show(
        &json!({"fingerprint": fingerprint, "inForceAt": at}),
        || format!("Removed {slot} {fingerprint}. {sentence}"),
    )
}

//! `hookbook dev` runs everything on this machine, with no AWS account.

mod demo;
mod terminal;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use axum::body::Bytes;
use clap::Args;
use hookbook_config::{Config, Slot};
use hookbook_engine::schedule::{self, Scope};
use hookbook_engine::{Engine, SettingsCache, Workers, log_trouble, secrets};
use hookbook_functions::receiver::signed_url;
use hookbook_local::{Task, serve_gateway};
use hookbook_verify::Delivery;
use http::{Request, Response, StatusCode};
use tokio::net::TcpListener;
use tokio::time::{Instant, sleep, sleep_until};
use url::Url;

use crate::cli::{Exit, Options};
use crate::commands::console;
use crate::deployment::{Folder, Place, Role};
use crate::{embedded, trouble};
use demo::{Demo, Narrator};

pub(crate) const DEFAULT_ADDRESS: &str = "127.0.0.1:8787";
const SWEEP_EVERY: Duration = Duration::from_secs(2);
const CHORES_EVERY: Duration = Duration::from_secs(60);
const ANY_FREE_PORT: u16 = 0;

/// Run everything locally, with no Docker, Java, AWS account or network
#[derive(Args)]
#[command(after_help = "Examples:
  hookbook dev --demo
  hookbook dev --forward http://127.0.0.1:3000/hookbook

To start again from nothing, stop it and delete the data folder.")]
pub(crate) struct Dev {
    /// Where to take webhooks and serve the read API; port 0 picks a free one
    #[arg(long, default_value = DEFAULT_ADDRESS, value_name = "HOST:PORT")]
    listen: SocketAddr,
    /// Also send notices to this URL, as the destination `forward`; those of access, trials and failed payments only if there are plans
    #[arg(long, value_name = "URL")]
    forward: Option<Url>,
    /// Play a year of a made-up business into the data folder; it asks first if that holds other events
    #[arg(long)]
    demo: bool,
}

impl Dev {
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        ensure!(
            options.stack.is_none(),
            "`dev` runs locally; leave out --stack"
        );
        trouble::show_with(terminal::trouble)?;
        let folder = Arc::new(self.folder(options));
        let settings = settings_of(&folder);
        let variables = variables_in_use(&settings, &settings.load().await?.config);

        // Whatever is likely to fail comes before anything is written to the folder.
        let gate = folder.enter()?;
        let Role::Host(lock) = gate.take_role()? else {
            let path = folder.path.display();
            bail!(
                "the data folder {path} is in use by another hookbook; stop that, or pass --data"
            );
        };
        let listener = TcpListener::bind(self.listen)
            .await
            .with_context(|| format!("cannot listen on {}; pass --listen", self.listen))?;
        let url = format!("http://{}", listener.local_addr()?);

        let hosting = folder.host_dev(lock, url.clone(), variables).await?;
        let ports = &hosting.embedded.ports;
        if self.demo {
            // This engine's settings are those from before the demo.
            let engine = ports.engine(settings_of(&folder), Arc::new(|_| ()));
            demo::ensure_welcome(&engine, &folder, options.yes).await?;
        }
        let has_demo = self.demo || folder.demo()?.is_some();
        let demo = if has_demo {
            Some(Demo::move_into(&folder).await?)
        } else {
            None
        };
        let generated = generate_missing_secrets(&folder, &settings).await?;
        drop(gate);

        let narrator = Narrator::default();
        let engine = ports.engine(
            settings,
            Arc::new({
                let narrator = narrator.clone();
                move |event| narrator.narrate(event)
            }),
        );
        let place = Place::Local(folder.clone());
        let (console, _temporary) =
            console::bind(&engine, &place, Workers::Running, ANY_FREE_PORT).await?;
        let console_url = console.url().to_owned();
        // The queues were in memory, so whatever waits has lost its message.
        schedule::sweep(&engine, Scope::Everything).await?;
        schedule::beat(&engine).await?;
        terminal::welcome(&url, &console_url, &folder, &*engine.settings().await?);
        terminal::generated(&generated);
        if has_demo {
            terminal::say(demo::WHAT_IT_ADDS);
        }

        let _functions = hosting.embedded.drain_queues(&engine)?;
        let _console = Task::spawn(console.run());
        let _sweeper = Task::spawn(keep_sweeping(engine.clone(), folder));
        let _chores = Task::spawn(keep_doing_chores(engine.clone()));
        let gateway = serve_gateway(listener, {
            let engine = engine.clone();
            move |request| answer(engine.clone(), request)
        });
        let playing = async {
            match demo.as_ref().filter(|_| self.demo) {
                Some(demo) => demo.play(&engine, &narrator, &url, &console_url).await,
                None => Ok(()),
            }
        };
        tokio::select! {
            stopped = gateway => stopped?,
            Err(error) = playing => return Err(error),
            interrupted = tokio::signal::ctrl_c() => interrupted?,
        }
        Ok(Exit::Fine)
    }

    fn folder(&self, options: &Options) -> Folder {
        let folder = Folder::new(options);
        if let Some(url) = &self.forward {
            folder.forward_to(url.clone());
        }
        folder
    }
}

/// Names the variables that this process takes secrets from.
fn variables_in_use(settings: &SettingsCache, config: &Config) -> Vec<String> {
    let slots = config.slots();
    slots
        .iter()
        .filter_map(|slot| settings.overriding_variable(slot))
        .collect()
}

fn settings_of(folder: &Arc<Folder>) -> SettingsCache {
    SettingsCache::new(
        Some(folder.clone()),
        SettingsCache::ALL_FOLDERS,
        Folder::SETTINGS_LAG,
    )
}

/// Answers as AWS would, and prints hints on a signature that does not hold.
async fn answer(engine: Engine, request: Request<Bytes>) -> Response<String> {
    let response = embedded::route(&engine, &request).await;
    if response.status() == StatusCode::UNAUTHORIZED
        && let Ok(settings) = engine.settings().await
    {
        // Guessing hashes the body many times, and the sender need not wait for that.
        tokio::task::spawn_blocking(move || {
            let Some(endpoint) = settings.config.endpoint_at(request.uri().path()) else {
                return;
            };
            let delivery = Delivery {
                url: &signed_url(endpoint, &request),
                headers: request.headers(),
                body: request.body(),
            };
            for hint in secrets::hints(&settings, endpoint, delivery, engine.now()) {
                terminal::hint(&hint);
            }
        });
    }
    response
}

async fn keep_sweeping(engine: Engine, folder: Arc<Folder>) {
    loop {
        sleep(SWEEP_EVERY).await;
        if let Err(error) = schedule::sweep(&engine, Scope::Overdue).await {
            log_trouble("sweeping", error);
        }
        // An endpoint may have been added to the settings. If they are wrong, the functions say so.
        if let Ok(generated) = generate_missing_secrets(&folder, &engine.settings_cache).await {
            terminal::generated(&generated);
        }
        if let Ok(settings) = engine.settings().await
            && let Err(error) =
                folder.note_settings(variables_in_use(&engine.settings_cache, &settings.config))
        {
            log_trouble("noting the settings", error);
        }
    }
}

async fn keep_doing_chores(engine: Engine) {
    loop {
        let deadline = Instant::now() + CHORES_EVERY;
        if let Err(error) = schedule::chores(&engine, deadline).await {
            log_trouble("doing chores", error);
        }
        sleep_until(deadline).await;
    }
}

/// Fills each empty slot, except those for the providers' API keys. Returns the new fingerprints.
async fn generate_missing_secrets(
    folder: &Folder,
    settings: &SettingsCache,
) -> Result<Vec<(Slot, String)>> {
    let settings = settings.load().await?;
    let mut generated = Vec::new();
    for slot in settings.config.slots() {
        let is_ours_to_make = !matches!(slot, Slot::ProviderKey(_));
        if is_ours_to_make && settings.secrets.get(&slot).is_empty() {
            let secret = secrets::generate(&settings.config, &slot)?;
            folder.put_secret(&slot.parameter(&secret), secret.expose())?;
            generated.push((slot, secret.fingerprint()));
        }
    }
    Ok(generated)
}

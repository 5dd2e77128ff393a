//! `hookbook dev`: everything on this machine, with no AWS account.

mod demo;
mod terminal;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use axum::body::Bytes;
use clap::Args;
use hookbook_config::Slot;
use hookbook_functions::receiver::signed_url;
use hookbook_functions::{Context, SettingsCache, scheduler};
use hookbook_local::{Task, serve_gateway};
use hookbook_verify::Delivery;
use http::{Request, Response, StatusCode};
use jiff::Timestamp;
use tokio::net::TcpListener;
use url::Url;

use crate::cli::{Finding, Options};
use crate::deployment::Folder;
use crate::operations::secrets;
use crate::{console, embedded};

const SWEEP_EVERY: Duration = Duration::from_secs(2);
const CHORES_EVERY: Duration = Duration::from_secs(60);

/// Run everything locally, with no Docker, Java, AWS account or network
#[derive(Args)]
#[command(after_help = "Examples:
  hookbook dev --demo
  hookbook dev --forward http://127.0.0.1:3000/hookbook

To start again from nothing, stop it and delete the data folder.")]
pub(crate) struct Dev {
    /// Where to take webhooks and serve the read API; port 0 picks a free one
    #[arg(long, default_value = "127.0.0.1:8787", value_name = "HOST:PORT")]
    listen: SocketAddr,
    /// Also send every notice to this URL, as the destination `forward`
    #[arg(long, value_name = "URL")]
    forward: Option<Url>,
    /// Play half a year of a model Stripe account into the data folder
    #[arg(long)]
    demo: bool,
}

impl Dev {
    pub(crate) async fn run(self, options: &Options) -> Result<Finding> {
        anyhow::ensure!(
            options.stack.is_none(),
            "`dev` runs locally; leave out --stack"
        );
        let folder = Arc::new(Folder::new(options, self.forward));
        let settings = SettingsCache::new(
            Some(folder.clone()),
            SettingsCache::ALL_FOLDERS,
            Folder::SETTINGS_LAG,
        );
        let config = settings.load().await?.config;
        let variables = config
            .slots()
            .into_iter()
            .map(|slot| slot.variable())
            .filter(|name| std::env::var_os(name).is_some());
        let in_use = || {
            format!(
                "the data folder {} is in use by another hookbook; stop that, or pass --data",
                folder.path.display()
            )
        };
        let _lock = folder.lock()?.with_context(in_use)?;
        let listener = TcpListener::bind(self.listen)
            .await
            .with_context(|| format!("cannot listen on {}; pass --listen", self.listen))?;
        let url = format!("http://{}", listener.local_addr()?);

        generate_missing_secrets(&folder, &settings).await?;
        let (instance, embedded) = folder.serve(Some(url.clone()), variables.collect()).await?;
        let context = instance
            .ports
            .context(settings, Arc::new(terminal::narrate));
        let (console_url, _console) =
            console::serve(context.clone(), "local instance".into(), 0).await?;
        // The queues were in memory, so everything that waits is overdue.
        scheduler::sweep(&context, Timestamp::MAX, Timestamp::MAX).await?;
        terminal::welcome(&url, &console_url, &folder, &*context.settings().await?);

        let _functions = embedded.drain_queues(&context)?;
        let _schedules = [
            Task::spawn(keep_sweeping(context.clone(), folder)),
            Task::spawn(keep_doing_chores(context.clone())),
        ];
        let demo = async {
            if self.demo {
                demo::play(&context, &url, &console_url).await?;
            }
            std::future::pending().await
        };
        let context = context.clone();
        tokio::select! {
            stopped = serve_gateway(listener, move |request| answer(context.clone(), request)) => stopped?,
            failed = demo => return failed,
            interrupted = tokio::signal::ctrl_c() => interrupted?,
        }
        Ok(Finding::Fine)
    }
}

/// As on AWS, and with hints on a signature that fails.
async fn answer(context: Context, request: Request<Bytes>) -> Response<String> {
    let response = embedded::route(&context, &request).await;
    if response.status() == StatusCode::UNAUTHORIZED
        && let Ok(settings) = context.settings().await
    {
        tokio::task::spawn_blocking(move || {
            let Some(endpoint) = settings.config.endpoint_at(request.uri().path()) else {
                return;
            };
            let delivery = Delivery {
                url: &signed_url(endpoint, &request),
                headers: request.headers(),
                body: request.body(),
            };
            secrets::hints(&settings, endpoint, delivery, context.now())
                .iter()
                .for_each(|hint| terminal::hint(hint));
        });
    }
    response
}

async fn keep_sweeping(context: Context, folder: Arc<Folder>) {
    loop {
        tokio::time::sleep(SWEEP_EVERY).await;
        if let Err(error) = scheduler::sweep(&context, context.now(), context.now()).await {
            terminal::trouble("sweeping", &error.to_string());
        }
        // An endpoint may have been added to the settings. If they are wrong, the functions say so.
        let _ = generate_missing_secrets(&folder, &context.settings).await;
    }
}

async fn keep_doing_chores(context: Context) {
    loop {
        let deadline = tokio::time::Instant::now() + CHORES_EVERY;
        scheduler::chores(&context, deadline)
            .await
            .unwrap_or_else(|error| terminal::trouble("doing chores", &error.to_string()));
        tokio::time::sleep_until(deadline).await;
    }
}

async fn generate_missing_secrets(folder: &Folder, settings: &SettingsCache) -> Result<()> {
    let settings = settings.load().await?;
    for slot in
        settings.config.slots().into_iter().filter(|slot| {
            !matches!(slot, Slot::Provider(_)) && settings.secrets.get(slot).is_empty()
        })
    {
        let secret = secrets::generate(&settings.config, &slot)?;
        folder.store_secret(&slot.parameter(&secret), Some(secret.expose()))?;
    }
    Ok(())
}

//! `hookbook link`

mod spreadsheet;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use hookbook_books::EndpointName;
use hookbook_engine::link::link;
use serde_json::json;

use crate::cli::{Exit, Options};
use crate::deployment::{Deployment, Needs};
use crate::text_file::read_text;

/// Give customers the app's own user ids
#[derive(Args)]
#[command(after_help = "Example:\n  hookbook link payments examples/links.csv")]
pub(crate) struct Link {
    /// The endpoint's name
    endpoint: EndpointName,
    /// A CSV file with the columns `customer` and `reference`
    file: PathBuf,
}

impl Link {
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        let file = self.file.display().to_string();
        let links = spreadsheet::parse(&read_text(&self.file)?).context(file.clone())?;
        ensure!(!links.is_empty(), "{file} has no rows below its header");

        let deployment = Deployment::open(options, Needs::Settings).await?;
        let strangers = link(&deployment.engine, &self.endpoint, &links).await?;
        options.show(
            &json!({"linked": links, "withoutSubscription": strangers}),
            || {
                let mut text = format!("Customers linked: {}.", links.len());
                if let Some(example) = strangers.first() {
                    text += &format!(
                        " Of those, {} have no subscription at {} yet, such as {example:?}.",
                        strangers.len(),
                        self.endpoint
                    );
                }
                text
            },
        )?;
        Ok(Exit::Fine)
    }
}

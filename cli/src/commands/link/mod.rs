//! `hookbook link`

mod spreadsheet;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use hookbook_books::EndpointName;
use hookbook_engine::link::{Linked, link};

use crate::cli::{Exit, Options};
use crate::deployment::{Deployment, Needs};
use crate::output::name_left_undone;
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
        let done = link(&deployment.engine, &self.endpoint, &links).await?;
        options.show(&done, || self.describe(&done))?;
        Ok(name_left_undone(&done.left))
    }

    fn describe(&self, done: &Linked) -> String {
        let mut text = format!("Customers linked: {}.", done.linked.len());
        if let Some(example) = done.without_subscription.first() {
            text += &format!(
                " Of those, {} have no subscription at {} yet, such as {example:?}.",
                done.without_subscription.len(),
                self.endpoint
            );
        }
        text
    }
}

//! Where a local instance's settings come from.

use std::path::PathBuf;

use anyhow::Result;
use hookbook_config::{CONFIG_FILE, Config, DEFAULT_CONFIG, NoticeType};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use crate::text_file::read_text;

/// A settings file, which may be away for a moment, as during a change of branch.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SettingsFile {
    pub(super) file: PathBuf,
    /// A file that was named must exist. Without the usual one, the defaults apply.
    named: bool,
    /// The URL of the destination that `dev --forward` adds.
    pub(super) forward: Option<Url>,
    /// What the file held when it was last found valid.
    #[serde(default)]
    pub(super) last_good: Option<String>,
}

impl SettingsFile {
    /// Takes the file that was named, or else the usual one.
    pub(super) fn new(named: Option<PathBuf>) -> Self {
        let is_named = named.is_some();
        let file = named.unwrap_or_else(|| CONFIG_FILE.into());
        Self {
            file: std::path::absolute(&file).unwrap_or(file),
            named: is_named,
            forward: None,
            last_good: None,
        }
    }

    /// Tells whether the file has gone, so that its last good text stands in for it.
    pub(super) fn is_away(&self) -> bool {
        self.last_good.is_some() && !self.file.exists()
    }

    /// Returns the text of the settings, and remembers it if it is valid.
    pub(super) fn read(&mut self) -> Result<String> {
        let mut text = match &self.last_good {
            Some(last_good) if self.is_away() => last_good.clone(),
            None if !self.named && !self.file.exists() => DEFAULT_CONFIG.into(),
            _ => self.read_file()?,
        };
        if let Some(url) = &self.forward {
            // Strings and lists of them are written alike in JSON and in TOML.
            let url = json!(url);
            let types = json!(forwarded_types(&text));
            text += &format!("\n[destinations.forward]\nurl = {url}\ntypes = {types}\n");
        }
        Ok(text)
    }

    fn read_file(&mut self) -> Result<String> {
        let text = read_text(&self.file)?;
        if text.parse::<Config>().is_ok() {
            self.last_good = Some(text.clone());
        }
        Ok(text)
    }
}

/// An app whose settings have no plans may know only the first three types.
fn forwarded_types(settings: &str) -> Vec<NoticeType> {
    use NoticeType::*;

    let mut types = vec![SubscriptionChanged, LedgerChanged, EventReceived];
    if settings
        .parse()
        .is_ok_and(|config: Config| config.access.has_plans())
    {
        types.extend([AccessChanged, TrialEnding, PaymentFailed]);
    }
    types
}

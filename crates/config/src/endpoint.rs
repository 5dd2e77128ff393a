//! An endpoint: a path at which one sender's events arrive.

use std::collections::BTreeSet;

use hookbook_books::{EndpointName, Rules};
use hookbook_verify::Scheme;
use jiff::SignedDuration;
use url::Url;

/// The settings of one endpoint.
#[derive(Clone, Debug)]
pub struct Endpoint {
    /// Names the endpoint and its books.
    pub name: EndpointName,
    /// The path that deliveries are posted to.
    pub path: String,
    /// How deliveries are signed.
    pub scheme: Scheme,
    /// The rules as the file has them. The books keep the rules that they began with until a
    /// rebuild adopts these.
    pub rules: Rules,
    /// Whether `connected_accounts` in the rules is the user's own choice.
    pub sets_connected_accounts: bool,
    /// The URL that the provider calls, for schemes that sign it.
    pub public_url: Option<String>,
    /// Takes the place of the provider's own API.
    pub api_url: Option<Url>,
    /// The types of event that the provider sends here, for when it cannot be asked.
    pub event_types: Option<BTreeSet<String>>,
    /// The longest silence that is no cause for alarm.
    pub expect_every: Option<SignedDuration>,
    /// How long the bodies of processed events are kept, if not for ever.
    pub retain_bodies: Option<SignedDuration>,
}

impl Endpoint {
    /// Returns the URL that the provider would sign, if the receiver is served under `base_url`.
    pub fn url_to_sign(&self, base_url: &str) -> String {
        match &self.public_url {
            Some(url) => url.clone(),
            None => format!("{base_url}{}", self.path),
        }
    }

    /// Returns the rules that the settings want for books that are kept by `pinned`. Books that
    /// count connected accounts go on doing so until the settings say otherwise.
    pub fn rules_after(&self, pinned: &Rules) -> Rules {
        let mut rules = self.rules.clone();
        if !self.sets_connected_accounts {
            rules.connected_accounts = pinned.connected_accounts;
        }
        rules
    }
}

//! A provider's API together with a key, and the rules of listing that hold for every provider.

use std::collections::BTreeMap;

use hookbook_books::{Context, ObjectId, ObjectKind, Rules};
use hookbook_verify::{Secret, well_formed};
use jiff::Timestamp;
use url::Url;

use super::{
    Api, Collection, Cursor, EventTypes, Fetched, Http, Listing, OwnUrl, Page, ProviderError,
    Result, unless_refused,
};
use crate::json::Object;

/// One user's account at a provider.
pub struct Account {
    api: &'static dyn Api,
    http: Http,
    own_url: OwnUrl,
}

impl Account {
    /// Pairs an API with a key, and sends no request. `api_url` takes the place of the provider's
    /// own.
    pub fn new(
        api: &'static dyn Api,
        key: Secret,
        rules: &Rules,
        api_url: Option<Url>,
        own_url: OwnUrl,
    ) -> Self {
        let base = api_url.unwrap_or_else(|| {
            api.default_url(&key, rules)
                .parse()
                .expect("a provider's own URL is valid")
        });
        Self {
            api,
            http: Http {
                base,
                key,
                retry_advice_header: api.retry_advice_header(),
                context: None,
            },
            own_url,
        }
    }

    /// Makes each later call about this account, which may be another than the key's own.
    #[must_use]
    pub fn in_context(mut self, context: &Context) -> Self {
        let header = self.api.context_header();
        self.http.context = header.map(|name| (name, context.id.clone()));
        self
    }

    /// Tells whether the account that a thin event names is a connected one, and not the key's own.
    pub async fn is_connected(&self, context: &Context) -> Result<bool> {
        self.api.is_connected(&self.http, &context.id).await
    }

    /// Returns what is known of the API without calling it.
    pub fn api(&self) -> &'static dyn Api {
        self.api
    }

    /// Tells whether the key is for live mode or for tests, where the key says.
    pub fn is_live(&self) -> Option<bool> {
        self.api.key_is_live(&self.http.key)
    }

    /// Returns one object, whole.
    pub async fn fetch(&self, kind: ObjectKind, id: &ObjectId) -> Result<Fetched> {
        self.api.fetch(&self.http, kind, id).await
    }

    /// Returns one page of what was created at `since` or later.
    pub async fn list(
        &self,
        collection: Collection,
        since: Timestamp,
        after: Option<&Cursor>,
    ) -> Result<Page> {
        let listing = Listing {
            collection,
            since,
            after,
            own_url: &self.own_url,
        };
        let mut page = self.api.list(&self.http, listing).await?;
        page.items.retain(|item| item.created >= since);
        if page.next.is_some() && page.next.as_ref() == after {
            return Err(ProviderError::Refused(
                "the listing does not move on from its cursor".into(),
            ));
        }
        Ok(page)
    }

    /// Tells whether the provider's list of events should hold this one, which was delivered.
    /// Only an event that says otherwise is excused, so one that cannot be read is expected too.
    pub fn should_list(&self, event: &str, rules: &Rules) -> bool {
        let event = well_formed(event);
        let is_listed = Object::root(&event).and_then(|event| self.api.lists_event(event, rules));
        is_listed.unwrap_or(true)
    }

    /// Returns the event types that the provider sends to the endpoint, or `None` if it has no
    /// webhook for it or the key may not look.
    pub async fn event_types_sent(&self) -> Result<Option<EventTypes>> {
        let webhooks = self.api.webhooks(&self.http).await;
        let mut webhooks = unless_refused(webhooks)?.unwrap_or_default();
        webhooks.retain(|webhook| !webhook.event_types.is_empty());
        self.own_url.keep_own(&mut webhooks, |webhook| &webhook.url);
        let mut by_host = BTreeMap::<String, EventTypes>::new();
        for webhook in webhooks {
            let host = webhook.url.authority().to_owned();
            by_host.entry(host).or_default().add(webhook.event_types);
        }
        // An old handler may have the same path on another host. What all of them are sent, we
        // surely are.
        Ok(by_host.into_values().reduce(EventTypes::intersection))
    }
}

//! The Stripe and Paddle HTTP APIs, as far as reconciliation, backfill and fetching need them.
//! Only the configured base URL is ever called: no URL in an event or a reply is followed.

mod dialect;
mod field;
mod http;
mod paddle;
mod plain;
mod read;
mod stripe;

use std::collections::{BTreeMap, BTreeSet};

use hookbook_books::{Format, ObjectKind};
use hookbook_verify::Secret;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use url::Url;

use dialect::Dialect;
pub use field::Unreadable;
pub use http::{ProviderError, http_client};
pub use read::{Document, Nature, event_types, read};

type Result<T> = std::result::Result<T, ProviderError>;

/// An invoice is read to its end, up to this many pages of 100 lines.
const MAX_LINE_PAGES: usize = 20;

pub struct Provider {
    dialect: &'static Dialect,
    api: http::Api,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Collection {
    Events,
    Objects(ObjectKind),
}

/// An event or an object.
pub struct Fetched {
    pub id: String,
    /// An event's type.
    pub kind: String,
    pub created: Timestamp,
    /// The object was in this state no earlier than this, by the provider's clock.
    pub seen: Timestamp,
    pub json: Value,
}

/// Newest first.
pub struct Page {
    pub items: Vec<Fetched>,
    /// Where the next page starts, if there is one.
    pub next: Option<String>,
}

impl Provider {
    pub fn exists_for(format: Format) -> bool {
        Dialect::of(format).is_some()
    }

    /// `None` for a format that has no provider.
    pub fn new(
        client: reqwest::Client,
        format: Format,
        base: Option<&Url>,
        key: Secret,
    ) -> Option<Self> {
        let dialect = Dialect::of(format)?;
        let base = base
            .cloned()
            .or_else(|| dialect.default_base(&key).parse().ok())?;
        Some(Self {
            dialect,
            api: http::Api { client, base, key },
        })
    }

    /// How far back events can be listed.
    pub fn retention(&self) -> SignedDuration {
        SignedDuration::from_hours(24 * self.dialect.retention_days)
    }

    /// Whether the provider has such objects.
    pub fn has(&self, kind: ObjectKind) -> bool {
        (self.dialect.route)(kind).is_some()
    }

    /// A page of what was created at `since` or later.
    pub async fn list(
        &self,
        collection: Collection,
        since: Timestamp,
        after: Option<&str>,
    ) -> Result<Page> {
        let dialect = self.dialect;
        let route = match collection {
            Collection::Events => dialect.events,
            Collection::Objects(kind) => self.route(kind)?,
        };
        let since_text = since.as_second().to_string();
        let mut query = [route.query, dialect.newest_first].concat();
        query.extend(
            dialect
                .since
                .filter(|_| since > Timestamp::UNIX_EPOCH)
                .map(|name| (name, since_text.as_str())),
        );
        query.extend(after.map(|id| (dialect.after, id)));

        let (reply, seen) = self.api.get(route.path, &query).await?;
        let listed = |json: &Value| self.listed(collection, json.clone(), seen);
        let mut items = data(&reply)?
            .iter()
            .map(listed)
            .collect::<Result<Vec<_>>>()?;
        // Ids sort only roughly by time, so the listing ends at a page with nothing new, not at the first old item.
        let goes_on = reply.pointer(dialect.has_more) == Some(&Value::Bool(true))
            && items.iter().any(|item| item.created >= since);
        let next = items.last().filter(|_| goes_on).map(|last| last.id.clone());
        if next.is_some() && next.as_deref() == after {
            return Err(ProviderError::Refused(
                "the listing does not move on from its cursor".into(),
            ));
        }
        items.retain(|item| item.created >= since);
        Ok(Page { items, next })
    }

    pub async fn fetch(&self, kind: ObjectKind, id: &str) -> Result<Fetched> {
        let path = [self.route(kind)?.path, &[id]].concat();
        let (mut reply, seen) = self.api.get(&path, &[]).await?;
        let mut object = reply
            .pointer_mut(self.dialect.object)
            .map(Value::take)
            .unwrap_or_default();
        if kind == ObjectKind::Invoice && object["lines"]["has_more"] == true {
            object["lines"] = self.all_lines(&path).await?;
        }
        self.listed(Collection::Objects(kind), object, seen)
    }

    async fn all_lines(&self, invoice: &[&str]) -> Result<Value> {
        let mut lines = Vec::<Value>::new();
        for _ in 0..MAX_LINE_PAGES {
            let after = lines
                .last()
                .and_then(|line| line["id"].as_str())
                .map(|id| (self.dialect.after, id));
            let query: Vec<_> = [("limit", "100")].into_iter().chain(after).collect();
            let (page, _) = self
                .api
                .get(&[invoice, &["lines"]].concat(), &query)
                .await?;
            lines.extend_from_slice(data(&page)?);
            if page["has_more"] != true {
                return Ok(serde_json::json!({"object": "list", "data": lines, "has_more": false}));
            }
        }
        Err(ProviderError::Refused(format!(
            "the invoice has more than {MAX_LINE_PAGES}00 lines"
        )))
    }

    /// The event types that the provider sends to webhook URLs ending in `path`; `*` stands for all.
    /// `None` if it has no such URL, or the key may not look.
    pub async fn types_sent_to(&self, path: &str) -> Result<Option<BTreeSet<String>>> {
        let hooks = &self.dialect.hooks;
        let reply = match self.api.get(hooks.route.path, hooks.route.query).await {
            Err(ProviderError::Refused(_)) => return Ok(None),
            other => other?.0,
        };
        let mut by_host = BTreeMap::<_, BTreeSet<String>>::new();
        for hook in data(&reply)?
            .iter()
            .filter(|hook| hook["status"] != "disabled" && hook["active"] != false)
        {
            let url = hook[hooks.url]
                .as_str()
                .and_then(|url| Url::parse(url).ok())
                .filter(|url| url.path() == path);
            let Some((url, types)) = url.zip(hook[hooks.types].as_array()) else {
                continue;
            };
            let names = types
                .iter()
                .filter_map(|kind| kind.get("name").unwrap_or(kind).as_str().map(Into::into));
            by_host
                .entry(url.authority().to_owned())
                .or_default()
                .extend(names);
        }
        // An old handler may have the same path on another host. What all of them are sent, we surely are.
        Ok(by_host
            .into_values()
            .filter(|types| !types.is_empty())
            .reduce(|a, b| match (a.contains("*"), b.contains("*")) {
                (true, _) => b,
                (_, true) => a,
                _ => &a & &b,
            }))
    }

    /// Whether the key is for live mode or for tests, where its prefix says.
    pub fn is_live(&self) -> Option<bool> {
        let mode = self.api.key.expose().split('_').nth(1)?;
        [("live", true), ("test", false)]
            .into_iter()
            .find(|(word, _)| *word == mode)
            .map(|(_, is_live)| is_live)
    }

    fn route(&self, kind: ObjectKind) -> Result<dialect::Route> {
        (self.dialect.route)(kind)
            .ok_or_else(|| ProviderError::Refused(format!("the provider has no {kind} objects")))
    }

    fn listed(&self, collection: Collection, json: Value, seen: Timestamp) -> Result<Fetched> {
        let [id, kind, created] = if collection == Collection::Events {
            self.dialect.event_fields
        } else {
            self.dialect.object_fields
        };
        let time = match &json[created] {
            Value::String(text) => text.parse().ok(),
            number => number
                .as_i64()
                .and_then(|seconds| Timestamp::from_second(seconds).ok()),
        };
        let id = json[id].as_str().filter(|id| (1..=200).contains(&id.len()));
        Ok(Fetched {
            id: id
                .ok_or_else(|| {
                    ProviderError::Refused("the reply holds an object with no usable id".into())
                })?
                .into(),
            kind: json[kind].as_str().unwrap_or_default().into(),
            created: time.unwrap_or(seen),
            seen,
            json,
        })
    }
}

fn data(reply: &Value) -> Result<&Vec<Value>> {
    reply["data"]
        .as_array()
        .ok_or_else(|| ProviderError::Refused("the reply is not a list".into()))
}

//! The URLs that a provider sends events to, and which of them are an endpoint's own.

use url::Url;

use super::EventTypes;

/// A URL that the provider sends events to.
pub struct Webhook {
    pub(crate) url: Url,
    pub(crate) event_types: EventTypes,
}

/// What an endpoint knows of the URL that its provider calls.
#[derive(Default)]
pub struct OwnUrl {
    /// The path at which it is served.
    pub path: String,
    /// The whole URL, if the settings give one.
    pub public: Option<Url>,
}

impl OwnUrl {
    /// Keeps the webhooks that have the public URL or, if none has, those that have the path.
    pub(crate) fn keep_own<T>(&self, webhooks: &mut Vec<T>, url_of: impl Fn(&T) -> &Url) {
        let is_public = |webhook: &T| {
            let url = url_of(webhook);
            let public = self.public.as_ref();
            public.is_some_and(|public| {
                public.origin() == url.origin() && has_path(url, public.path())
            })
        };
        if webhooks.iter().any(is_public) {
            webhooks.retain(is_public);
        } else {
            webhooks.retain(|webhook| has_path(url_of(webhook), &self.path));
        }
    }
}

fn has_path(url: &Url, path: &str) -> bool {
    url.path().trim_end_matches('/') == path.trim_end_matches('/')
}

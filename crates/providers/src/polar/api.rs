//! Polar's HTTP API.

use async_trait::async_trait;
use hookbook_books::{ObjectId, ObjectKind, RecordKind, Rules, Stamp, ThinEvent};
use hookbook_verify::Secret;
use jiff::SignedDuration;

use super::{Occasion, Polar, deliveries};
use crate::api::{FieldNames, Http, KeyForm, Listing, Reply, Result, Route, Webhook};
use crate::document::Reader;
use crate::json::Object;
use crate::{Api, BackfillStep, Collection, Cursor, Fetched, Page, ProviderError, Unreadable};

pub(super) const FIELDS: FieldNames = FieldNames {
    id: "id",
    event_type: "type",
    created: "created_at",
    object: "/data/id",
};
const PAGE_SIZE: u32 = 100;

fn collection_of(kind: ObjectKind) -> Result<&'static str> {
    match kind {
        ObjectKind::Customer => Ok("customers"),
        ObjectKind::Subscription => Ok("subscriptions"),
        ObjectKind::Invoice => Ok("orders"),
        ObjectKind::Refund => Ok("refunds"),
        _ => Err(ProviderError::Refused(format!(
            "the provider has no {kind} objects"
        ))),
    }
}

/// Gets one page of a list, and the cursor of the next, which is its number.
pub(super) async fn get_page(
    http: &Http,
    route: Route,
    after: Option<&Cursor>,
) -> Result<(Reply, Option<Cursor>)> {
    let number: u64 = after
        .and_then(|Cursor(number)| number.parse().ok())
        .unwrap_or(1);
    let reply = http
        .get(&route.with("limit", PAGE_SIZE).with("page", number))
        .await?;
    let Some(last) = reply.json["pagination"]["max_page"].as_u64() else {
        return Err(ProviderError::Refused(
            "the reply does not say how many pages there are".into(),
        ));
    };
    let next = (number < last).then(|| Cursor((number + 1).to_string()));
    Ok((reply, next))
}

#[async_trait]
impl Api for Polar {
    fn key_form(&self) -> KeyForm {
        KeyForm {
            description: "Polar's `polar_oat_…`",
            prefixes_of_other_keys: &[
                "polar_whs_",
                "polar_c_",
                "polar_ci_",
                "polar_cs_",
                "polar_cst_",
            ],
        }
    }

    /// The sandbox's keys look like any other, but only the sandbox accepts them.
    fn key_is_live(&self, _: &Secret) -> Option<bool> {
        None
    }

    fn default_url(&self, _: &Secret, rules: &Rules) -> &'static str {
        match rules.livemode {
            Some(false) => "https://sandbox-api.polar.sh",
            _ => "https://api.polar.sh",
        }
    }

    fn event_retention(&self) -> SignedDuration {
        SignedDuration::from_hours(90 * 24)
    }

    fn payment_kind(&self, _: &Rules) -> ObjectKind {
        ObjectKind::Invoice
    }

    fn backfill_plan(&self, _: &Rules) -> Vec<BackfillStep> {
        let kinds = [
            ObjectKind::Customer,
            ObjectKind::Subscription,
            ObjectKind::Invoice,
            ObjectKind::Refund,
        ];
        kinds.map(BackfillStep::required).into()
    }

    fn read_object(
        &self,
        reader: &mut Reader,
        kind: ObjectKind,
        stamp: Stamp,
        _: Option<&ThinEvent>,
        object: Object,
    ) -> Result<(), Unreadable> {
        super::mention_owner(reader, object);
        if kind == ObjectKind::Customer {
            reader.mention(RecordKind::Customer, object.at("id"));
        }
        super::read_object(reader, kind, &stamp, Occasion::Fetch, object)
    }

    async fn list(&self, http: &Http, listing: Listing<'_>) -> Result<Page> {
        let Collection::Objects(kind) = listing.collection else {
            return deliveries::list(http, listing).await;
        };
        // Without its last slash, the address of a list redirects.
        let route = Route::new(&["v1", collection_of(kind)?, ""]);
        let (reply, next) = get_page(http, route, listing.after).await?;
        let items = reply.items("items", &FIELDS)?;
        Ok(Page { items, next }.ending_before(listing.since))
    }

    async fn fetch(&self, http: &Http, kind: ObjectKind, id: &ObjectId) -> Result<Fetched> {
        let route = Route::new(&["v1", collection_of(kind)?, id.as_str()]);
        let reply = http.get(&route).await?;
        reply.item(&reply.json, &FIELDS)
    }

    async fn webhooks(&self, http: &Http) -> Result<Vec<Webhook>> {
        let endpoints = deliveries::endpoints(http).await?.into_iter();
        let enabled = endpoints.filter(|endpoint| endpoint.enabled);
        Ok(enabled.map(Webhook::from).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_books_that_are_set_to_test_mode_ask_the_sandbox() {
        let url = |livemode| {
            let rules = Rules {
                livemode,
                ..Rules::new("polar".into())
            };
            Polar.default_url(&Secret::new("polar_oat_1").unwrap(), &rules)
        };
        assert_eq!(url(Some(false)), "https://sandbox-api.polar.sh");
        assert_eq!([url(None), url(Some(true))], ["https://api.polar.sh"; 2]);
    }
}

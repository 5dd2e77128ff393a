//! Gives customers the app's own user ids. Each link is a receipt, so a rebuild keeps it.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::{CustomerId, EndpointName, LookupKey, Reference};
use hookbook_providers::{Document, Link, Provenance, provider_of};
use hookbook_store::Receipt;
use serde_json::json;

use crate::apply::Applier;
use crate::{Engine, Error, Result, endpoints};

const AT_ONCE: usize = 8;

/// The reference that each customer is to have.
pub type Links = BTreeMap<CustomerId, Reference>;

/// Stores the links, or none of them if any is not valid. Returns the customers who have no
/// subscription at this endpoint, since many of those mean a wrong endpoint or column.
pub async fn link(engine: &Engine, name: &EndpointName, links: &Links) -> Result<Vec<CustomerId>> {
    let settings = engine.settings().await?;
    let rules = endpoints::rules_of(engine, settings.config.endpoint(name)?).await?;
    let provider = provider_of(&rules.format)?;
    if !provider.keeps_books() {
        return Err(Error::KeepsNoBooks);
    }

    let mut bodies = Vec::new();
    for (customer, reference) in links {
        let json = json!(Link {
            customer: customer.clone(),
            reference: reference.clone()
        })
        .to_string();
        let document = Document {
            id: &customer.as_str().into(),
            json: &json,
            provenance: Provenance::Link {
                given: engine.now(),
            },
        };
        if let Err(fault) = provider.read(&rules, &document) {
            return Err(Error::BadLink {
                customer: customer.clone(),
                fault,
            });
        }
        bodies.push((customer, json));
    }

    let applier = &Applier::for_command(engine).await?;
    let linking = stream::iter(bodies).map(|(customer, json)| async move {
        let receipt = Receipt::linked(name, customer, engine.now());
        applier.record_and_apply(receipt, json.as_bytes()).await?;
        let subscriptions = engine
            .table
            .look_up(name, &LookupKey::Customer(customer.clone()), None, 1)
            .await?;
        Ok::<_, Error>(subscriptions.is_empty().then(|| customer.clone()))
    });
    let strangers: Vec<_> = linking.buffered(AT_ONCE).try_collect().await?;
    Ok(strangers.into_iter().flatten().collect())
}

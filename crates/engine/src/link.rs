//! Gives customers the app's own user ids. Each link is a receipt, so a rebuild keeps it.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::{CustomerId, EndpointName, LookupKey, Reference};
use hookbook_providers::{Document, Link, Provenance, provider_of};
use hookbook_store::{Receipt, RecordKey, StoreError};
use serde::Serialize;
use serde_json::json;

use crate::apply::Applier;
use crate::{Engine, Error, LeftUndone, Result, endpoints};

const AT_ONCE: usize = 8;

/// The reference that each customer is to have.
pub type Links = BTreeMap<CustomerId, Reference>;

/// What has become of some links.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Linked {
    /// The links that are stored.
    pub linked: Links,
    /// Their customers who have no subscription here. Many of those mean a wrong endpoint or column.
    pub without_subscription: Vec<CustomerId>,
    /// The customers who cannot be linked.
    #[serde(skip_serializing_if = "LeftUndone::is_empty")]
    pub left: LeftUndone,
}

enum Standing {
    Subscriber,
    Stranger,
    Erased,
}

/// Stores the links, or none of them if any is not valid.
pub async fn link(engine: &Engine, name: &EndpointName, links: &Links) -> Result<Linked> {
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
        Ok::<_, Error>(standing_of(engine, name, customer).await?)
    });
    let standings: Vec<_> = linking.buffered(AT_ONCE).try_collect().await?;

    let mut done = Linked::default();
    for ((customer, reference), standing) in links.iter().zip(standings) {
        match standing {
            Standing::Subscriber => {}
            Standing::Stranger => done.without_subscription.push(customer.clone()),
            Standing::Erased => {
                done.left
                    .add(format!("{customer} is erased, and can have no reference"));
                continue;
            }
        }
        done.linked.insert(customer.clone(), reference.clone());
    }
    Ok(done)
}

async fn standing_of(
    engine: &Engine,
    name: &EndpointName,
    customer: &CustomerId,
) -> Result<Standing, StoreError> {
    let table = &engine.table;
    if table
        .is_erased(&RecordKey::new(name, customer.into()))
        .await?
    {
        return Ok(Standing::Erased);
    }
    let by = LookupKey::Customer(customer.clone());
    if table.look_up(name, &by, None, 1).await?.is_empty() {
        return Ok(Standing::Stranger);
    }
    Ok(Standing::Subscriber)
}

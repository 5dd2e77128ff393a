//! Vitals: what the functions note of how they are doing, for `status`. They are one small partition,
//! apart from the control partition, which every worker reads each second.

use std::collections::BTreeMap;

use hookbook_books::{DestinationName, EndpointName};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::item::{Item, number, text, time};
use super::key::ONLY;
use super::schema::EXPIRES;
use super::write::Condition;
use super::{FORMAT_VERSION, ItemKey, Table};
use crate::Result;

const PARTITION: &str = "H";

/// What the functions have noted, each to the minute.
#[derive(Debug, Default)]
pub struct Vitals {
    /// When the scheduler last ran.
    pub heartbeat: Option<Timestamp>,
    /// When each destination last took a notice.
    pub taken: BTreeMap<DestinationName, Timestamp>,
    /// Each endpoint's latest refusals of a signature.
    pub refusals: BTreeMap<EndpointName, Refusals>,
    /// Each endpoint's latest refusals of a signed delivery's body.
    pub unusable: BTreeMap<EndpointName, Refusals>,
    /// The items that could not be read. Each is overwritten or expires in time.
    pub damaged: Vec<ItemKey>,
}

/// The signed deliveries that an endpoint has refused while it was set up in one way.
#[derive(Clone, Debug)]
pub struct Refusals {
    /// A hash of how it verified deliveries at the time.
    pub setup: String,
    /// When the first was noted.
    pub first: Timestamp,
    /// When the latest was noted.
    pub last: Timestamp,
    /// Why that one was refused.
    pub cause: RefusalCause,
    /// When a copy of a recorded event was accepted after a refusal. That leaves no receipt.
    pub copy_accepted: Option<Timestamp>,
}

/// Why a signed delivery was refused. It holds nothing that the sender wrote.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RefusalCause {
    /// There was nothing to verify it with.
    NoSecret,
    /// None of the secrets made its signature.
    WrongSecret,
    /// Its signature is of the scheme with this name.
    OtherScheme(String),
    /// Its signature could not be read, for this reason.
    Malformed(String),
    /// Its signature held, but its time was off as this says.
    Clock(String),
    /// Its body could not be taken, for this reason.
    Body(String),
}

impl Vitals {
    fn add(&mut self, item: &Item) -> Result<()> {
        let [kind, name, setup] = item.key().sk_parts()?;
        let by_endpoint = match kind.as_str() {
            "heartbeat" => {
                self.heartbeat = Some(item.doc()?);
                return Ok(());
            }
            "taken" => {
                self.taken.insert(name.into(), item.doc()?);
                return Ok(());
            }
            "refused" => &mut self.refusals,
            "unusable" => &mut self.unusable,
            _ => return Ok(()),
        };
        let refusals = Refusals {
            setup,
            first: item.time("began").unwrap_or_default(),
            last: item.time("latest").unwrap_or_default(),
            cause: item.doc()?,
            copy_accepted: item.time("accepted"),
        };
        let endpoint = EndpointName::from(name);
        if by_endpoint
            .get(&endpoint)
            .is_none_or(|known| known.last < refusals.last)
        {
            by_endpoint.insert(endpoint, refusals);
        }
        Ok(())
    }
}

impl Table {
    /// Reads the whole partition.
    pub async fn vitals(&self) -> Result<Vitals> {
        let mut vitals = Vitals::default();
        for item in self.partition(PARTITION).await? {
            if vitals.add(&item).is_err() {
                vitals.damaged.push(item.key());
            }
        }
        Ok(vitals)
    }

    /// Notes that the scheduler runs.
    pub async fn note_heartbeat(&self, now: Timestamp) -> Result<()> {
        let key = ItemKey::new(&[PARTITION], &["heartbeat", ONLY, ONLY]);
        self.put(Item::new(&key).with_doc(&now)).await
    }

    /// Notes that a destination has taken a notice.
    pub async fn note_taken(&self, destination: &DestinationName, now: Timestamp) -> Result<()> {
        let key = ItemKey::new(&[PARTITION], &["taken", destination.as_str(), ONLY]);
        self.put(Item::new(&key).with_doc(&now)).await
    }

    /// Adds these refusals to those that are noted for the same setup.
    pub async fn note_refusals(
        &self,
        endpoint: &EndpointName,
        refusals: &Refusals,
        expires: Timestamp,
    ) -> Result<()> {
        let kind = match refusals.cause {
            RefusalCause::Body(_) => "unusable",
            _ => "refused",
        };
        let key = ItemKey::new(&[PARTITION], &[kind, endpoint.as_str(), &refusals.setup]);
        let cause = serde_json::json!(refusals.cause).to_string();
        self.client
            .update_item()
            .table_name(&self.name)
            .set_key(Some(key.to_attributes()))
            .update_expression(format!(
                "SET began = if_not_exists(began, :first), latest = :last, doc = :cause, \
                 {EXPIRES} = :expires, v = :format"
            ))
            .expression_attribute_values(":first", time(refusals.first))
            .expression_attribute_values(":last", time(refusals.last))
            .expression_attribute_values(":cause", text(cause))
            .expression_attribute_values(":expires", number(expires.as_second()))
            .expression_attribute_values(":format", number(FORMAT_VERSION))
            .send()
            .await?;
        Ok(())
    }

    /// Notes that an endpoint has accepted a copy, beside its refusals of signatures under this setup.
    pub async fn note_copy_accepted(
        &self,
        endpoint: &EndpointName,
        setup: &str,
        now: Timestamp,
    ) -> Result<()> {
        let key = ItemKey::new(&[PARTITION], &["refused", endpoint.as_str(), setup]);
        let is_there = Condition::new("attribute_exists(pk)").with(":now", time(now));
        self.update_if(&key, "SET accepted = :now", is_there)
            .await?;
        Ok(())
    }
}

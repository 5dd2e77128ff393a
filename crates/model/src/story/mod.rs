//! A history that a person steers, one story at a time.

mod stage;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Event, Provider};
use stage::Stage;

/// The key under which the providers' writers put a reference.
const USUAL_REFERENCE_KEY: &str = "user_id";

/// Something that happens to a user.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Story {
    /// They start a subscription and pay, or their trial ends with a payment.
    Subscribe,
    /// They start a trial.
    Trial,
    /// They pay for the next period.
    Renew,
    /// They move to another plan.
    Upgrade,
    /// The payment for the next period fails.
    PastDue,
    /// That payment is made after all.
    Recover,
    /// Their subscription ends at once.
    Cancel,
    /// They buy a plan once.
    Purchase,
    /// Their latest payment is wholly refunded.
    Refund,
    /// Their bank takes their latest payment back.
    Dispute,
}

/// A plan, as a provider sells it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    /// The plan's name.
    pub plan: String,
    /// The id of its price.
    pub sold_as: String,
    /// What it costs, in cents.
    pub amount: i64,
}

/// One story as it is played.
#[derive(Clone, Serialize, Deserialize)]
pub struct Scene {
    /// What happens.
    pub story: Story,
    /// When, in Unix seconds. No two scenes of a script have the same.
    pub at: i64,
    /// The plan, if the story is one that picks a plan.
    pub offer: Option<Offer>,
}

/// The stories of one user so far. It does not hold who they are.
#[derive(Serialize, Deserialize)]
pub struct Script {
    /// What the ids of their objects and events have in common.
    serial: String,
    scenes: Vec<Scene>,
}

/// Why a story cannot follow those before it.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct OutOfTurn(&'static str);

impl Script {
    /// Starts a script. Each of its events will have an id that begins with `evt_` and the serial.
    pub fn new(serial: String) -> Self {
        Self {
            serial,
            scenes: Vec::new(),
        }
    }

    /// Returns the provider's id for the user.
    pub fn customer_id(&self) -> String {
        format!("cus_{}", self.serial)
    }

    /// Returns when the last story was played.
    pub fn last_played(&self) -> Option<i64> {
        Some(self.scenes.last()?.at)
    }

    /// Returns what their latest subscription is for.
    pub fn subscribed_to(&self) -> Option<&Offer> {
        let scenes = self
            .scenes
            .iter()
            .filter(|scene| scene.story != Story::Purchase);
        scenes.rev().find_map(|scene| scene.offer.as_ref())
    }

    /// Adds a scene, and returns the events of test mode that the provider would send for it.
    pub fn play(
        &mut self,
        scene: Scene,
        provider: Provider,
        reference: &str,
        reference_key: &str,
    ) -> Result<Vec<Event>, OutOfTurn> {
        let mut stage = Stage::new(provider, &self.serial, reference);
        for earlier in &self.scenes {
            stage.play(earlier)?;
        }
        let mut events = stage.play(&scene)?;
        for event in &mut events {
            adapt(&mut event.body, reference_key);
        }
        self.scenes.push(scene);
        Ok(events)
    }
}

/// Makes JSON that was written for live mode and the usual key fit a test under another key.
fn adapt(json: &mut Value, reference_key: &str) {
    match json {
        Value::Object(fields) => {
            if let Some(livemode) = fields.get_mut("livemode") {
                *livemode = false.into();
            }
            if let Some(reference) = fields.remove(USUAL_REFERENCE_KEY) {
                fields.insert(reference_key.into(), reference);
            }
            fields
                .values_mut()
                .for_each(|value| adapt(value, reference_key));
        }
        Value::Array(values) => values
            .iter_mut()
            .for_each(|value| adapt(value, reference_key)),
        _ => {}
    }
}

//! Which plan a story is about.

use anyhow::{Context, Result};
use hookbook_books::{Plan, PlanName};
use hookbook_config::Config;
use hookbook_model::{Offer, Story};

/// The settings hold no prices, so the lowest plan costs this, and each higher one as much more.
const CENTS_A_STEP: i64 = 1000;

/// Tells whether a story picks a plan.
pub(super) fn is_picked_by(story: Story) -> bool {
    matches!(
        story,
        Story::Subscribe | Story::Trial | Story::Upgrade | Story::Purchase
    )
}

/// Returns the plan that was named, or else the one that the story suggests. With no plans in the
/// settings there is none, and the story has a price of its own.
pub(super) fn offer(
    config: &Config,
    story: Story,
    named: Option<&PlanName>,
    subscribed_to: Option<&Offer>,
) -> Result<Option<Offer>> {
    let sold = config
        .access
        .plans
        .iter()
        .filter(|plan| !plan.sold_as.is_empty());
    let mut offers = sold
        .zip(1..)
        .filter_map(|(plan, step)| offer_of(plan, step));
    if let Some(name) = named {
        config.plan(name)?;
        let offer = offers.find(|offer| offer.plan == name.as_str());
        return offer
            .map(Some)
            .with_context(|| format!("plan `{name}` has no `sold_as`, so nothing sells it"));
    }
    match (story, subscribed_to) {
        (Story::Upgrade, present) => {
            let higher =
                offers.find(|offer| present.is_some_and(|present| offer.amount > present.amount));
            higher.map(Some).context(
                "no plan is sold that is higher than one which they have; name one with --plan",
            )
        }
        (Story::Subscribe, Some(present)) => Ok(Some(present.clone())),
        _ => Ok(offers.next()),
    }
}

fn offer_of(plan: &Plan, step: i64) -> Option<Offer> {
    Some(Offer {
        plan: plan.name.to_string(),
        sold_as: plan.sold_as.first()?.clone(),
        amount: step * CENTS_A_STEP,
    })
}

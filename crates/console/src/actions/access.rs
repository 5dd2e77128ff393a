//! Grants a plan, and takes one back.

use std::num::NonZeroU32;

use hookbook_books::{PlanName, Reference};
use hookbook_engine::grants::{self, Granting};
use hookbook_reports::PersonKey;
use maud::html;

use super::{Confirmation, Outcome, start};
use crate::links;
use crate::trouble::{Result, Trouble};
use crate::view::{Section, Tone};
use crate::visit::Visit;

fn page_of(reference: &Reference) -> String {
    links::person(&PersonKey::user(reference))
}

pub(crate) async fn confirm_grant(visit: &Visit) -> Result {
    let reference: Reference = visit.params.required("reference")?;
    let settings = visit.settings().await?;
    let today = visit.zone.day(visit.engine().now().as_second());
    let content = html! {
        p {
            "They get the plan at once, without payment, and the app is told. "
            "It takes the place of any grant of that plan which they have."
        }
        label { "Plan" select name="plan" required autofocus {
            @for plan in settings.config.access.plans.iter().filter(|plan| !plan.is_default) {
                option { (plan.name) }
            }
        } }
        label { "Reason, which is shown with their access" input name="reason" required; }
        label {
            "Ends at the start of this day in " (visit.zone.name()) ", if ever"
            input type="date" name="until" min=(today.tomorrow()?);
        }
        label { "How many, as for seats" input type="number" name="quantity" min="1" value="1" required; }
    };
    let confirmation = Confirmation {
        section: Section::Customers,
        question: format!("Grant a plan to {reference}?"),
        content,
        verb: "Grant",
        is_grave: false,
        back: page_of(&reference),
    };
    Ok(confirmation.page(visit))
}

pub(crate) async fn grant(visit: &Visit) -> Result<String> {
    let params = &visit.params;
    let reference: Reference = params.required("reference")?;
    let plan: PlanName = params.required("plan")?;
    let reason = params
        .typed("reason")
        .ok_or_else(|| Trouble::bad_input("A grant needs a reason."))?;
    let reason = reason.to_owned();
    let until = params
        .day("until")?
        .map(|day| visit.zone.moment(day.into()));
    let quantity: Option<NonZeroU32> = params.parsed("quantity", "a number from 1")?;

    start(visit, page_of(&reference), async move |site, _| {
        let granting = Granting {
            reference: &reference,
            plan: &plan,
            until,
            quantity: quantity.map_or(1, NonZeroU32::get),
            reason: &reason,
            operator: &site.operator,
        };
        grants::grant(&site.engine, &granting).await?;
        Ok(Outcome::on_their_way(
            site,
            format!("The plan {plan} is granted, and in force."),
        ))
    })
    .await
}

pub(crate) fn confirm_revoke(visit: &Visit) -> Result {
    let reference: Reference = visit.params.required("reference")?;
    let plan: PlanName = visit.params.required("plan")?;
    let confirmation = Confirmation {
        section: Section::Customers,
        question: format!("Take {plan} back from {reference}?"),
        content: html! {
            p { "Each grant of this plan that they have ends at once, and the app is told. What they have paid for stays." }
        },
        verb: "Revoke",
        is_grave: true,
        back: page_of(&reference),
    };
    Ok(confirmation.page(visit))
}

pub(crate) async fn revoke(visit: &Visit) -> Result<String> {
    let reference: Reference = visit.params.required("reference")?;
    let plan: PlanName = visit.params.required("plan")?;
    start(visit, page_of(&reference), async move |site, _| {
        Ok(
            match grants::revoke(&site.engine, &reference, &plan, &site.operator).await? {
                0 => Outcome::new(
                    Tone::Warn,
                    format!("They had no grant of {plan} to take back."),
                ),
                _ => Outcome::on_their_way(site, format!("The grant of {plan} is revoked.")),
            },
        )
    })
    .await
}

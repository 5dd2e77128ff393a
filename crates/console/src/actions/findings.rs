//! Lets an endpoint's open findings be.

use hookbook_books::EndpointName;
use hookbook_engine::reconcile;
use maud::html;

use super::{Confirmation, Outcome, start};
use crate::trouble::Result;
use crate::view::{Section, Tone};
use crate::visit::Visit;

const BACK: &str = "reconciliation";

pub(crate) fn confirm_dismiss(visit: &Visit) -> Result {
    let endpoint: EndpointName = visit.params.required("endpoint")?;
    let confirmation = Confirmation {
        section: Section::Reconciliation,
        question: format!("Dismiss the findings of {endpoint}?"),
        content: html! {
            p {
                "They stop being a problem, until a run makes them again. "
                "The books do not change, and the reports can still be read."
            }
        },
        verb: "Dismiss",
        is_grave: false,
        back: BACK.into(),
    };
    Ok(confirmation.page(visit))
}

pub(crate) async fn dismiss(visit: &Visit) -> Result<String> {
    let endpoint: EndpointName = visit.params.required("endpoint")?;
    start(visit, BACK.into(), async move |site, _| {
        Ok(if reconcile::dismiss(&site.engine, &endpoint).await? {
            Outcome::new(
                Tone::Good,
                format!("The findings of {endpoint} are dismissed."),
            )
        } else {
            Outcome::new(Tone::Plain, format!("{endpoint} had no open findings."))
        })
    })
    .await
}

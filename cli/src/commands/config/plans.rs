//! What `hookbook config check` shows of the plans.

use hookbook_books::{Plan, Policy};
use hookbook_console::text::{length_of_time, named_values};
use serde_json::{Value, json};

use crate::output::table;

pub(super) fn plan_json(plan: &Plan) -> Value {
    json!({
        "name": plan.name,
        "default": plan.is_default,
        "soldAs": plan.sold_as,
        "features": plan.features,
        "purchaseLastsSeconds": plan.purchase_lasts.map(|lasts| lasts.as_secs()),
    })
}

pub(super) fn describe(policy: &Policy) -> String {
    let header = ["plan, lowest first", "sold as", "bought once", "features"];
    let plans = table(header, policy.plans.iter().map(row));
    let grace = match policy.grace {
        Some(grace) => format!("for {}", length_of_time(grace)),
        None => "until the provider gives up".into(),
    };
    format!("{plans}\n\nA subscription that is past due keeps its access {grace}.")
}

fn row(plan: &Plan) -> [String; 4] {
    let mark = if plan.is_default { " (default)" } else { "" };
    [
        format!("{}{mark}", plan.name),
        Vec::from_iter(plan.sold_as.iter().map(String::as_str)).join(", "),
        plan.purchase_lasts
            .map_or("for ever".into(), length_of_time),
        named_values(&plan.features),
    ]
}

//! Tells in plain words what events have done.

use hookbook_books::{
    CheckoutState, Item, MoneyKind, MoneyView, Policy, Record, RecordKind, Status, SubscriptionView,
};
use hookbook_config::Config;
use hookbook_reports::{Story, Transition, Zone};
use maud::{Markup, html};

use super::{amount_in, empty, when};
use crate::links;

/// Knows what things are called, and on which day they fall.
pub(crate) struct Teller<'a> {
    policy: &'a Policy,
    zone: &'a Zone,
}

impl<'a> Teller<'a> {
    pub(crate) fn new(config: &'a Config, zone: &'a Zone) -> Self {
        Self {
            policy: &config.access,
            zone,
        }
    }

    /// Draws the transitions that a person would notice, from the latest.
    pub(crate) fn timeline(&self, story: &Story) -> Markup {
        let mut lines = Vec::from_iter(
            story
                .transitions
                .iter()
                .map(|step| (step, self.sentences(step))),
        );
        lines.retain(|(_, sentences)| !sentences.is_empty());
        if lines.is_empty() {
            return empty("No event has changed anything here.");
        }
        html! {
            ol .panel .timeline {
                @for (step, sentences) in lines {
                    li {
                        (when(self.zone, step.at))
                        div {
                            (sentences.join(" "))
                            div .note {
                                (links::to_object(&step.key))
                                @for event in &step.events { " · " (links::to_event(event)) }
                            }
                        }
                    }
                }
            }
        }
    }

    /// Returns a sentence for each change that a person would notice.
    pub(crate) fn sentences(&self, step: &Transition) -> Vec<String> {
        let Transition { before, after, .. } = step;
        match step.key.object.kind {
            RecordKind::Subscription => match after.subscription() {
                Some(after) => self.of_subscription(before.subscription(), &after),
                None => Vec::new(),
            },
            RecordKind::Payment | RecordKind::Refund | RecordKind::Dispute => self
                .of_money(step)
                .into_iter()
                .chain(self.of_failure(step))
                .collect(),
            RecordKind::Grant => Vec::from_iter(self.of_grant(before, after)),
            RecordKind::Checkout => Vec::from_iter(self.of_checkout(before, after)),
            RecordKind::Customer => Vec::from_iter(of_customer(before, after)),
            RecordKind::Intent => Vec::new(),
        }
    }

    fn of_subscription(
        &self,
        before: Option<SubscriptionView>,
        after: &SubscriptionView,
    ) -> Vec<String> {
        let plan = self.plan_of(&after.items);
        let Some(before) = before else {
            return vec![first_sight(after.status, plan)];
        };
        let mut sentences = Vec::new();
        if before.status != after.status {
            sentences.push(change_of_status(before.status, after.status).into());
        }
        match (self.plan_of(&before.items), plan) {
            (Some(old), Some(new)) if old != new => {
                sentences.push(format!("The plan changed from {old} to {new}."))
            }
            (None, Some(new)) => sentences.push(format!("The plan is {new}.")),
            _ => {}
        }
        if before.cancel_at != after.cancel_at && after.status != Status::Canceled {
            sentences.push(match after.cancel_at {
                Some(at) => format!("The subscription was set to end on {}.", self.zone.day(at)),
                None => "The cancellation was withdrawn.".into(),
            });
        }
        if before.collection_paused != after.collection_paused {
            let verb = if after.collection_paused {
                "paused"
            } else {
                "resumed"
            };
            sentences.push(format!("Collection was {verb}."));
        }
        if let Some(end) = after
            .paid_through
            .filter(|_| before.paid_through != after.paid_through)
        {
            sentences.push(format!(
                "The subscription is paid through {}.",
                self.zone.day(end)
            ));
        }
        sentences
    }

    /// Names the plans of these items with their quantity, or else the prices.
    fn plan_of(&self, items: &[Item]) -> Option<String> {
        let describe = |item: &Item| match (self.policy.plan_of(item), item.quantity) {
            (Some(plan), None | Some(1)) => Some(plan.name.to_string()),
            (Some(plan), Some(count)) => Some(format!("{count} × {}", plan.name)),
            (None, _) => Item::describe_all(std::slice::from_ref(item)),
        };
        let names = Vec::from_iter(items.iter().filter_map(describe));
        (!names.is_empty()).then(|| names.join(" and "))
    }

    fn of_money(&self, step: &Transition) -> Option<String> {
        let money = step.after.money_object()?;
        let before = step.before.money().as_ref().map_or(0, MoneyView::net);
        let change = money.net().saturating_sub(before);
        if change == 0 {
            return None;
        }
        let sum = amount_in(
            change.saturating_abs(),
            step.exponent(&money.currency),
            &money.currency,
        );
        let mut sentence = match (money.kind, change > 0) {
            (MoneyKind::Payment, true) => format!("A payment of {sum} came in"),
            (MoneyKind::Payment, false) => format!("{sum} of a payment no longer counts"),
            (MoneyKind::Refund, false) => format!("{sum} was refunded"),
            (MoneyKind::Refund, true) => format!("A refund of {sum} did not go through"),
            (MoneyKind::Dispute, false) => format!("{sum} was withdrawn in a dispute"),
            (MoneyKind::Dispute, true) => format!("{sum} came back from a dispute"),
        };
        // A backfill tells of money long after it moved.
        let moved_on = money
            .entries
            .last()
            .map(|entry| self.zone.day(entry.at.as_second()));
        if let Some(day) = moved_on.filter(|&day| before == 0 && day != self.zone.day(step.at)) {
            sentence += &format!(" on {day}");
        }
        Some(sentence + ".")
    }

    fn of_failure(&self, step: &Transition) -> Option<String> {
        let failure = step.after.failed_payment()?;
        if step
            .before
            .failed_payment()
            .is_some_and(|known| known.failed_at == failure.failed_at)
        {
            return None;
        }
        let debt = failure.debt;
        let mut sentence = match (debt.amount, &debt.currency) {
            (Some(owed), Some(currency)) => {
                format!(
                    "A payment of {} failed.",
                    amount_in(owed, step.exponent(currency), currency)
                )
            }
            _ => "A payment failed.".into(),
        };
        if let Some(at) = debt.next_attempt {
            sentence += &format!(" The next try was set for {}.", self.zone.day(at));
        }
        Some(sentence)
    }

    fn of_grant(&self, before: &Record, after: &Record) -> Option<String> {
        let grant = after.grant().filter(|_| before.grant() != after.grant())?;
        let terms = grant.terms;
        if grant.is_revoked {
            return Some(format!("The grant of {} was revoked.", terms.plan));
        }
        let mut sentence = format!("The plan {} was granted", terms.plan);
        if let Some(until) = terms.until {
            sentence += &format!(" until {}", self.zone.day(until.as_second()));
        }
        if let Some(reason) = &terms.reason {
            sentence += &format!(" ({reason})");
        }
        Some(sentence + ".")
    }

    fn of_checkout(&self, before: &Record, after: &Record) -> Option<String> {
        let state = after.checkout()?.state;
        if before.checkout()?.state == state {
            return None;
        }
        Some(match (state, after.plan_bought(self.policy)) {
            (CheckoutState::Complete, Some(plan)) => {
                format!("The plan {plan} was bought in a checkout.")
            }
            (CheckoutState::Complete, None) => "A checkout was completed.".into(),
            (CheckoutState::Failed, _) => "The payment of a checkout failed.".into(),
            (CheckoutState::Expired, _) => "A checkout was left unfinished.".into(),
            (CheckoutState::Pending, _) => "A checkout began.".into(),
        })
    }
}

fn first_sight(status: Status, plan: Option<String>) -> String {
    let to_plan = plan.map(|plan| format!(" to {plan}")).unwrap_or_default();
    match status {
        Status::Active => format!("A subscription{to_plan} began."),
        Status::Trialing => format!("A subscription{to_plan} began, with a trial."),
        Status::Incomplete => {
            format!("A subscription{to_plan} began, and waited for its first payment.")
        }
        status => format!(
            "A subscription{to_plan} was first seen, as {}.",
            status.to_string().replace('_', " ")
        ),
    }
}

fn change_of_status(before: Status, after: Status) -> &'static str {
    match (before, after) {
        (Status::Trialing, Status::Active) => {
            "The trial ended, and the subscription became active."
        }
        (Status::Trialing, Status::Canceled) => "The trial ended, and so did the subscription.",
        (Status::Incomplete, Status::Active) => "The subscription became active.",
        (_, Status::Active) => "The subscription became active again.",
        (_, Status::Trialing) => "A trial began.",
        (_, Status::Incomplete) => "The subscription waited for its first payment.",
        (_, Status::PastDue) => "The subscription fell past due.",
        (_, Status::Unpaid) => "The provider gave up collecting.",
        (_, Status::Paused) => "The subscription was paused.",
        (_, Status::Canceled) => "The subscription ended.",
    }
}

fn of_customer(before: &Record, after: &Record) -> Option<String> {
    match (before.reference(), after.reference()) {
        (old, new) if old == new => None,
        (_, Some(user)) => Some(format!("The customer was linked to the user {user}.")),
        (_, None) => Some("The customer lost the link to their user.".into()),
    }
}

//! Checks that an endpoint can take its provider's deliveries, and does.

use hookbook_config::{Endpoint, Slot};
use hookbook_store::{RefusalCause, Refusals};
use jiff::{SignedDuration, Timestamp};

use super::{Checkup, Problem};
use crate::health::refusals::setup_of;
use crate::health::{is_silent, refusing_since};
use crate::{Result, endpoints};

const LOSS_MENTIONED_FOR: SignedDuration = SignedDuration::from_hours(24);

impl Checkup<'_> {
    pub(super) async fn check_receiver(&mut self, endpoint: &Endpoint) -> Result<()> {
        let name = &endpoint.name;
        let slot = Slot::Signing(name.clone());
        let last_delivery = self.control.last_delivery(name);
        let refusals = self.vitals.refusals.get(name).cloned();

        if self
            .secrets
            .as_ref()
            .is_some_and(|secrets| secrets.lack(&slot))
        {
            self.report(
                format!("{name} has no secret, so it refuses every delivery"),
                last_delivery.or(refusals.map(|refusals| refusals.first)),
                format!("hookbook secret add {slot}, or take the endpoint out of hookbook.toml"),
            );
        } else if let Some(refusals) = refusals
            && let Some(since) = refusing_since(self.engine, &self.control, name, &refusals).await?
        {
            self.report_refusals(endpoint, &refusals, since);
        }

        if is_silent(endpoint, &self.control, self.now) {
            let fix = if endpoints::has_api(&endpoint.rules) {
                format!("hookbook reconcile {name}")
            } else {
                "check the webhook's URL and its deliveries at the provider".into()
            };
            let what = format!("{name} has been silent for longer than `expect_every`");
            self.report(what, last_delivery, fix);
        }
        self.check_bodies(endpoint).await
    }

    /// A body that cannot be recorded is a lost event, even while others are accepted.
    async fn check_bodies(&mut self, endpoint: &Endpoint) -> Result<()> {
        let name = &endpoint.name;
        let Some(refusals) = self.vitals.unusable.get(name) else {
            return Ok(());
        };
        let (cause, fix) = diagnosis(endpoint, &refusals.cause);
        if let Some(since) = refusing_since(self.engine, &self.control, name, refusals).await? {
            self.report(accepting_none(endpoint, &cause), Some(since), fix);
        } else if self.now < refusals.last + LOSS_MENTIONED_FOR {
            let what = format!(
                "{name} accepts deliveries, and has refused a signed one within the last day: {cause}"
            );
            self.unchecked
                .push(Problem::new(what, Some(refusals.first), fix));
        }
        Ok(())
    }

    /// If the operator has changed something since, only the next delivery can tell.
    fn report_refusals(&mut self, endpoint: &Endpoint, refusals: &Refusals, since: Timestamp) {
        let name = &endpoint.name;
        let slot = Slot::Signing(name.clone());
        let secrets = self.secrets.as_ref().and_then(|secrets| secrets.get(&slot));
        if secrets.is_some_and(|secrets| setup_of(endpoint, secrets) != refusals.setup) {
            self.unchecked.push(Problem::new(
                format!("{name} refused deliveries until its secrets or settings changed, and none has come since"),
                Some(since),
                "have the provider send again what was refused",
            ));
            return;
        }
        let (cause, fix) = diagnosis(endpoint, &refusals.cause);
        self.report(accepting_none(endpoint, &cause), Some(since), fix);
    }
}

fn accepting_none(endpoint: &Endpoint, cause: &str) -> String {
    let name = &endpoint.name;
    format!("{name} is refusing signed deliveries, and accepting none: {cause}")
}

/// Returns the likely cause, and what to do about it.
fn diagnosis(endpoint: &Endpoint, cause: &RefusalCause) -> (String, String) {
    let name = &endpoint.name;
    let add_secret = format!("hookbook secret add signing {name}");
    let verify = format!(
        "hookbook verify {name} --body FILE --header …, with a request from the provider's log"
    );
    match cause {
        RefusalCause::NoSecret => ("it had no secret".into(), add_secret),
        RefusalCause::WrongSecret if endpoint.scheme.signs_url() => (
            "the signature matches no secret, so the secret or `public_url` is probably wrong"
                .into(),
            format!("{add_secret}, or set `public_url` to what the provider calls"),
        ),
        RefusalCause::WrongSecret => (
            "the signature matches no secret, so the secret is probably wrong".into(),
            add_secret,
        ),
        RefusalCause::OtherScheme(other) => (
            format!(
                "they are signed as `{other}` signs, so the scheme or the provider's URL is probably wrong"
            ),
            verify,
        ),
        RefusalCause::Malformed(why) => (format!("{why}, so the scheme is probably wrong"), verify),
        RefusalCause::Clock(why) => (
            format!("the last was {why}, so it was a replay, or a clock is wrong"),
            "mend the sender's clock, or raise `tolerance_seconds`".into(),
        ),
        RefusalCause::Body(why) => (
            why.clone(),
            "see docs/providers.md#answers-and-limits".into(),
        ),
    }
}

//! Gives a user a plan, and takes it back. Each act is a receipt in the plain format, so a rebuild
//! keeps it.

use hookbook_books::{EndpointName, EventId, GrantId, GrantView, PlanName, Reference};
use hookbook_config::{GRANTS_ENDPOINT, rules_of_grants};
use hookbook_providers::{Document, Provenance, provider_of};
use hookbook_store::{Receipt, ReceiptKey, ReceiptState, StoredRecord};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::apply::Applier;
use crate::query::{check_reference, records_of_user};
use crate::{Engine, Error, Result};

/// A receipt's time is kept to this.
const TICK: SignedDuration = SignedDuration::from_micros(1);

/// An operator's decision to give a user a plan.
pub struct Granting<'a> {
    /// The user.
    pub reference: &'a Reference,
    /// The plan, which must be in the settings.
    pub plan: &'a PlanName,
    /// When it ends, if it does.
    pub until: Option<Timestamp>,
    /// How many of the plan.
    pub quantity: u32,
    /// Why.
    pub reason: &'a str,
    /// Who decided.
    pub operator: &'a str,
}

/// Grants the plan, in place of any earlier grant of it that an operator gave this user. It is in
/// force when this returns.
pub async fn grant(engine: &Engine, granting: &Granting<'_>) -> Result<()> {
    engine.settings().await?.config.plan(granting.plan)?;
    if let Some(until) = granting.until
        && until <= engine.now()
    {
        return Err(Error::GrantIsOver(until));
    }

    let mut earlier = grants_of(engine, granting.reference, granting.plan).await?;
    earlier.retain(|grant| grant.endpoint == GRANTS_ENDPOINT);
    let grant = earlier.pop().unwrap_or_else(Grant::unused);
    let data = json!({
        "reference": granting.reference,
        "plan": granting.plan,
        "until": granting.until,
        "quantity": granting.quantity,
        "reason": granting.reason,
        "operator": granting.operator,
    });
    grant.change(engine, "hookbook.grant", data).await
}

/// Takes back each grant of the plan that the user has, wherever it came from. Returns how many
/// there were.
pub async fn revoke(
    engine: &Engine,
    reference: &Reference,
    plan: &PlanName,
    operator: &str,
) -> Result<usize> {
    let mut grants = grants_of(engine, reference, plan).await?;
    // A grant outlives its plan, so the name is checked only if there is none.
    if grants.is_empty() {
        engine.settings().await?.config.plan(plan)?;
    }
    grants.retain(|grant| !grant.is_revoked);
    for grant in &grants {
        let data = json!({"operator": operator});
        grant.change(engine, "hookbook.revoke", data).await?;
    }
    Ok(grants.len())
}

async fn grants_of(engine: &Engine, reference: &Reference, plan: &PlanName) -> Result<Vec<Grant>> {
    check_reference(reference)?;
    let mut grants = Vec::new();
    for stored in records_of_user(engine, reference).await? {
        if let Some(view) = stored.record.grant()
            && view.terms.plan == *plan
        {
            grants.push(Grant::of(&stored, view));
        }
    }
    Ok(grants)
}

/// What must be known of a grant to change it.
struct Grant {
    endpoint: EndpointName,
    id: GrantId,
    is_revoked: bool,
    changed_at: Timestamp,
}

impl Grant {
    /// The id is random, since one made from the reference would outlast an erasure.
    fn unused() -> Self {
        Self {
            endpoint: GRANTS_ENDPOINT.into(),
            id: format!("grant_{:016x}", fastrand::u64(..)).into(),
            is_revoked: false,
            changed_at: Timestamp::UNIX_EPOCH,
        }
    }

    fn of(stored: &StoredRecord, view: GrantView) -> Self {
        Self {
            endpoint: stored.endpoint.clone(),
            id: stored.record.key().id.as_str().into(),
            is_revoked: view.is_revoked,
            changed_at: view.changed_at,
        }
    }

    /// Records an event about the grant, and applies it.
    async fn change(&self, engine: &Engine, event_type: &str, mut data: Value) -> Result<()> {
        let now = engine.now();
        // The last event may come from a clock that is ahead, and must be outranked all the same.
        let after_the_last = self.changed_at.checked_add(TICK).unwrap_or(Timestamp::MAX);
        let created = now.max(after_the_last);
        let id = EventId::from(format!("operator:{}", now.as_nanosecond()));
        data["grant"] = json!(self.id);
        let body =
            json!({"id": id, "type": event_type, "created": created, "data": data}).to_string();
        check(&id, &body)?;

        let key = ReceiptKey::new(self.endpoint.clone(), id);
        let receipt = Receipt::granted(key.clone(), event_type, created, now);
        let applier = Applier::for_command(engine).await?;
        applier.record_and_apply(receipt, body.as_bytes()).await?;
        // A worker may have been the one to apply it.
        match engine.table.receipt_summary(&key).await? {
            Some(receipt) if receipt.state == ReceiptState::Processed => Ok(()),
            _ => Err(Error::NotApplied(key)),
        }
    }
}

/// Fails if the event could not be read, before anything is stored.
fn check(id: &EventId, json: &str) -> Result<()> {
    let rules = &rules_of_grants();
    let document = Document {
        id,
        json,
        provenance: Provenance::Operator,
    };
    provider_of(&rules.format)?
        .read(rules, &document)
        .map_err(Error::BadGrant)?;
    Ok(())
}

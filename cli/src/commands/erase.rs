//! `hookbook erase`

use anstream::eprintln;
use anyhow::{Result, bail, ensure};
use clap::builder::{NonEmptyStringValueParser, TypedValueParser};
use clap::{ArgGroup, Args};
use hookbook_books::{CustomerId, EndpointName, GrantId, LookupKey};
use hookbook_console::text::Field;
use hookbook_engine::Engine;
use hookbook_engine::erase::{Subjects, erase};
use hookbook_engine::query::{QueryError, Subscriptions, subscriptions_by};
use hookbook_store::StoreError;

use crate::cli::{Exit, Options};
use crate::deployment::{Deployment, Needs};
use crate::output::{field_list, name_left_undone};
use crate::progress::Spinner;

/// Remove a customer's personal data for good; ids and amounts stay
#[derive(Args)]
#[command(group = ArgGroup::new("whom").required(true).multiple(true))]
#[command(after_help = "Example:\n  hookbook erase --customer cus_123")]
pub(crate) struct Erase {
    /// The provider's id for the customer; repeat it to erase several in one pass
    #[arg(long = "customer", group = "whom", value_name = "ID")]
    #[arg(value_parser = NonEmptyStringValueParser::new().map(CustomerId::from))]
    customers: Vec<CustomerId>,
    /// A grant's id, as `hookbook access` shows it, for a user who is no customer
    #[arg(long = "grant", group = "whom", value_name = "ID")]
    #[arg(value_parser = NonEmptyStringValueParser::new().map(GrantId::from))]
    grants: Vec<GrantId>,
    /// Only at this endpoint
    #[arg(long)]
    endpoint: Option<EndpointName>,
}

impl Erase {
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        let deployment = Deployment::open(options, Needs::Settings).await?;
        for customer in &self.customers {
            look_at(&deployment.engine, customer).await?;
        }
        let customers = self.customers.iter().map(CustomerId::as_str);
        let ids: Vec<_> = customers
            .chain(self.grants.iter().map(GrantId::as_str))
            .collect();
        deployment.confirm(&format!("erase {} for good", ids.join(", ")))?;

        let subjects = Subjects {
            customers: &self.customers,
            grants: &self.grants,
        };
        let erased = erase(
            &deployment.engine,
            self.endpoint.as_ref(),
            subjects,
            deployment.workers(),
            &Spinner::start(),
        )
        .await?;
        options.show(&erased, || {
            field_list([
                Field::new("bodies removed", erased.receipts),
                Field::new("records scrubbed", erased.records),
                Field::new("notices withdrawn", erased.notices),
                Field::new("delivered notices forgotten", erased.delivered_notices),
            ])
        })?;
        if erased.receipts == 0 && erased.left.is_empty() {
            // Only a body that has no format can be found by an address.
            ensure!(
                !ids.iter().any(|id| id.contains('@')),
                "nothing is erased, since an e-mail address is no customer's id; `hookbook customer ADDRESS` shows the id"
            );
            eprintln!(
                "No receipt names this customer or grant. Check the id: any that arrives from now on will be erased."
            );
        }
        if ids.iter().any(|id| id.parse::<u64>().is_ok()) {
            eprintln!(
                "A body that has such an id only as a JSON number, as Shopify's and GitHub's do, is not found and stays. Set `retain_bodies_days` for those endpoints."
            );
        }
        for destination in &erased.untold {
            eprintln!(
                "`{destination}` has not heard that the user's access has ended, and no notice may keep their id. Remove the user there yourself."
            );
        }
        Ok(name_left_undone(&erased.left))
    }
}

/// Fails if the id is a user's and no customer's. Warns if the customer is still being charged.
async fn look_at(engine: &Engine, id: &CustomerId) -> Result<()> {
    let Some(of_customer) = intact_subscriptions(engine, LookupKey::Customer(id.clone())).await?
    else {
        return Ok(());
    };
    if of_customer.entitled {
        eprintln!(
            "warning: a subscription of {id:?} still runs. Its user will lose their access, and the provider will go on charging until it is canceled there."
        );
    }
    if !of_customer.subscriptions.is_empty() {
        return Ok(());
    }
    let as_user = LookupKey::Reference(id.as_str().into());
    let Some(of_user) = intact_subscriptions(engine, as_user).await? else {
        return Ok(());
    };
    let mut subscriptions = of_user.subscriptions.into_iter();
    if let Some(customer) = subscriptions.find_map(|subscription| subscription.view.customer) {
        bail!("{id:?} is a user's reference; the provider's id for them is {customer:?}");
    }
    Ok(())
}

/// Returns `None` if one is damaged, since that must not stand in the way of an erasure.
async fn intact_subscriptions(engine: &Engine, owner: LookupKey) -> Result<Option<Subscriptions>> {
    match subscriptions_by(engine, &owner, None, None).await {
        Err(QueryError::Store(StoreError::Damaged { .. })) => Ok(None),
        found => Ok(Some(found?)),
    }
}

//! `hookbook erase`

use anyhow::Result;
use clap::Args;
use clap::builder::{NonEmptyStringValueParser, TypedValueParser};
use hookbook_books::{CustomerId, EndpointName};
use hookbook_console::text::Field;
use hookbook_engine::erase::erase;

use crate::cli::{Finding, Options};
use crate::deployment::{Deployment, Needs};
use crate::output::{field_list, report};
use crate::progress::Spinner;

/// Remove a customer's personal data for good; ids and amounts stay
#[derive(Args)]
#[command(after_help = "Example:\n  hookbook erase --customer cus_123")]
pub(crate) struct Erase {
    /// The provider's id for the customer; repeat it to erase several in one pass
    #[arg(long = "customer", required = true, value_name = "ID")]
    #[arg(value_parser = NonEmptyStringValueParser::new().map(CustomerId::from))]
    customers: Vec<CustomerId>,
    /// Only at this endpoint
    #[arg(long)]
    endpoint: Option<EndpointName>,
}

impl Erase {
    pub(crate) async fn run(self, options: &Options) -> Result<Finding> {
        let deployment = Deployment::open(options, Needs::Settings).await?;
        let ids: Vec<_> = self.customers.iter().map(CustomerId::as_str).collect();
        deployment.confirm(&format!("erase {} for good", ids.join(", ")))?;

        let erased = erase(
            &deployment.engine,
            self.endpoint.as_ref(),
            &self.customers,
            deployment.workers(),
            &Spinner::start(),
        )
        .await?;
        options.show(&erased, || {
            field_list([
                Field::new("bodies removed", erased.receipts),
                Field::new("records scrubbed", erased.records),
                Field::new("notices withdrawn", erased.notices),
            ])
        })?;
        if erased.receipts == 0 && erased.left.is_empty() {
            eprintln!(
                "No receipt names this customer. Check the id: any that arrives from now on will be erased."
            );
        }
        Ok(report(&erased.left))
    }
}

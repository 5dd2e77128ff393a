//! `hookbook grant` and `hookbook revoke`

use anstream::eprintln;
use anyhow::Result;
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use hookbook_books::{PlanName, Reference};
use hookbook_engine::grants::{Granting, grant, revoke};
use jiff::Timestamp;

use super::access;
use crate::arguments;
use crate::cli::{Exit, Options};
use crate::deployment::{Deployment, Needs};

/// Give a user a plan without payment, in place of any earlier such grant of that plan
#[derive(Args)]
#[command(after_help = "Examples:
  hookbook grant user_1 --plan pro --reason 'beta tester'
  hookbook grant user_1 --plan pro --reason 'outage credit' --until 30d")]
pub(crate) struct Grant {
    /// The app's own id for the user
    reference: Reference,
    /// The plan's name in the settings
    #[arg(long, value_name = "NAME")]
    plan: PlanName,
    /// Why; it is shown with the user's access
    #[arg(long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new())]
    reason: String,
    /// When it ends: at the start of a UTC day, at a time, or after a length of time such as 30d [default: never]
    #[arg(long, value_name = "DATE", value_parser = arguments::future_moment)]
    until: Option<Timestamp>,
    /// How many of the plan, as for seats
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    quantity: u32,
}

impl Grant {
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        let deployment = Deployment::open(options, Needs::Settings).await?;
        let granting = Granting {
            reference: &self.reference,
            plan: &self.plan,
            until: self.until,
            quantity: self.quantity,
            reason: &self.reason,
            operator: &deployment.place.operator().await?,
        };
        grant(&deployment.engine, &granting).await?;
        let access = access::show(options, &deployment.engine, self.reference).await?;
        access::warn_if_stranger(&access);
        Ok(Exit::Fine)
    }
}

/// Take back a user's grants of a plan; what they have paid for stays
#[derive(Args)]
#[command(after_help = "Example:\n  hookbook revoke user_1 --plan pro")]
pub(crate) struct Revoke {
    /// The app's own id for the user
    reference: Reference,
    /// The plan's name
    #[arg(long, value_name = "NAME")]
    plan: PlanName,
}

impl Revoke {
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        let deployment = Deployment::open(options, Needs::Settings).await?;
        let engine = &deployment.engine;
        let operator = deployment.place.operator().await?;
        let revoked = revoke(engine, &self.reference, &self.plan, &operator).await?;
        if revoked == 0 {
            eprintln!(
                "{:?} has no grant of {:?} to take back.",
                self.reference, self.plan
            );
        }
        access::show(options, engine, self.reference).await?;
        Ok(Exit::problem_if(revoked == 0))
    }
}

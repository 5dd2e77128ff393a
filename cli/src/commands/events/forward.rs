//! `hookbook events forward`

use anstream::eprintln;
use anyhow::Result;
use clap::Args;
use hookbook_books::DestinationName;
use hookbook_engine::events::{Doubtful, Forwarding};
use hookbook_engine::query::EventSummary;
use hookbook_store::ReceiptState;
use serde_json::json;

use super::{Choice, Selection, matching};
use crate::cli::{Exit, Options};
use crate::deployment::{Deployment, Needs};
use crate::output::name_left_undone;
use crate::progress::Spinner;

#[derive(Args)]
pub(crate) struct Forward {
    /// A raw destination, or one that takes `event.received`
    #[arg(long, value_name = "DESTINATION")]
    to: DestinationName,
    #[command(flatten)]
    selection: Selection,
    /// Only say how many would be sent
    #[arg(long)]
    dry_run: bool,
}

impl Forward {
    pub(super) async fn run(self, options: &Options) -> Result<Exit> {
        let deployment = Deployment::open(options, Needs::Settings).await?;
        let engine = &deployment.engine;
        let choice = self.selection.into();
        let is_named = matches!(choice, Choice::One(_));
        let (keys, doubtful) = match choice {
            Choice::One(which) => match which.find(engine).await? {
                Some(receipt) => (vec![receipt.key], Doubtful::Included),
                None => return Ok(Exit::Problem),
            },
            Choice::Matching { filter, limit } => {
                let doubtful = match filter.state {
                    Some(ReceiptState::Void) => Doubtful::Included,
                    _ => Doubtful::LeftOut,
                };
                let events = matching(engine, &filter, limit).await?;
                (events.iter().map(EventSummary::key).collect(), doubtful)
            }
        };

        let forwarding = Forwarding::plan(engine, &self.to, keys, doubtful).await?;
        let count = forwarding.count();
        announce(&forwarding, &self.to);
        let mut forwarded = 0;
        if count > 0 && !self.dry_run {
            deployment.confirm(&format!("send `{}` {count} events", self.to))?;
            forwarding.send(engine, &Spinner::start()).await?;
            forwarded = count;
        }

        let result = json!({
            "chosen": count,
            "forwarded": forwarded,
            "notTaken": forwarding.not_taken,
            "doubtful": forwarding.doubtful,
            "left": forwarding.left,
        });
        options.show(&result, || {
            if self.dry_run {
                "This was a dry run, so nothing was sent.".into()
            } else {
                format!("Events on their way: {forwarded}.")
            }
        })?;
        if is_named && forwarding.not_taken > 0 {
            return Ok(Exit::Problem);
        }
        Ok(name_left_undone(&forwarding.left))
    }
}

fn announce(forwarding: &Forwarding, destination: &DestinationName) {
    eprintln!("Events to forward: {}.", forwarding.count());
    if forwarding.not_taken > 0 {
        let count = forwarding.not_taken;
        eprintln!(
            "Not among the `endpoints` and `event_types` of `{destination}`, or no provider's event: {count}."
        );
    }
    if forwarding.doubtful > 0 {
        let count = forwarding.doubtful;
        eprintln!("Left out, since they are void or reused an id: {count}. Name one to send it.");
    }
}

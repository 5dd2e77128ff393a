//! `hookbook notices`

use anstream::eprintln;
use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use hookbook_books::{DestinationName, NoticeId, Reference};
use hookbook_config::NoticeType;
use hookbook_console::text::{Field, counted, or_dash, time};
use hookbook_engine::inert::printable_json;
use hookbook_engine::notices::{
    self, Filter, NoticeDetails, NoticeState, NoticeSummary, ReplayFilter, TrySummary,
};
use hookbook_engine::notify;
use jiff::Timestamp;
use serde_json::json;

use crate::arguments;
use crate::cli::{Exit, Options};
use crate::deployment::{Deployment, Needs};
use crate::output::{field_list, name_left_undone, say_there_are_more, table_or};
use crate::progress::Spinner;

#[derive(Subcommand)]
pub(crate) enum Notices {
    /// List what the app has not taken yet, the failed first, or what it has taken
    List(List),
    /// Show one notice, with each try and what the app answered
    #[command(after_help = "Example:\n  hookbook notices show msg_3fa1c2d4e5b6a7980f1e2d3c4b5a")]
    Show(Show),
    /// Send failed and waiting notices now, and give them three more days
    #[command(
        after_help = "Examples:\n  hookbook notices retry --all\n  hookbook notices retry app msg_3fa1c2d4e5b6a7980f1e2d3c4b5a"
    )]
    Retry(Which),
    /// Give up on failed and waiting notices, for good
    #[command(
        after_help = "Examples:\n  hookbook notices drop app --failed\n  hookbook notices drop app msg_3fa1c2d4e5b6a7980f1e2d3c4b5a"
    )]
    Drop(Which),
    /// Send the present state of subscriptions, money and access again, under new ids and versions
    #[command(
        after_help = "Examples:\n  hookbook notices replay app\n  hookbook notices replay app --since 2d --type access.changed"
    )]
    Replay(Replay),
}

impl Notices {
    pub(crate) async fn run(self, options: &Options) -> Result<Exit> {
        let deployment = Deployment::open(options, Needs::Settings).await?;
        match self {
            Self::List(list) => list.run(&deployment, options).await,
            Self::Show(show) => show.run(&deployment, options).await,
            Self::Retry(which) => retry(&which.into(), &deployment, options).await,
            Self::Drop(which) => give_up(&which.into(), &deployment, options).await,
            Self::Replay(replay) => replay.run(&deployment, options).await,
        }
    }
}

#[derive(Args)]
pub(crate) struct List {
    /// Only for this destination
    #[arg(long)]
    destination: Option<DestinationName>,
    /// What the app has taken, the latest first
    #[arg(long)]
    delivered: bool,
    /// Only what has been given up
    #[arg(long, conflicts_with = "delivered")]
    failed: bool,
    /// At most this many
    #[arg(long, default_value_t = 50, value_name = "N")]
    limit: usize,
}

impl List {
    async fn run(self, deployment: &Deployment, options: &Options) -> Result<Exit> {
        let (state, when_empty) = match (self.delivered, self.failed) {
            (true, _) => (Some(NoticeState::Delivered), "No delivered notice is kept."),
            (_, true) => (Some(NoticeState::Failed), "No notice has been given up."),
            _ => (None, "The app has taken every notice."),
        };
        let filter = Filter {
            destination: self.destination,
            id: None,
            state,
        };
        let page = notices::list(&deployment.engine, &filter, self.limit).await?;
        options.show(&page.notices, || notices_table(&page.notices, when_empty))?;
        if page.has_more {
            say_there_are_more(self.limit);
        }
        Ok(Exit::Fine)
    }
}

pub(super) fn notices_table(notices: &[NoticeSummary], when_empty: &str) -> String {
    let header = [
        "created (UTC)",
        "destination",
        "id",
        "type",
        "about",
        "state",
        "reason",
    ];
    let row = |notice: &NoticeSummary| {
        [
            time(notice.created),
            notice.destination.to_string(),
            notice.id.to_string(),
            notice.r#type.clone(),
            notice.about.clone(),
            state_of(notice),
            notice.reason.clone().unwrap_or_default(),
        ]
    };
    table_or(header, notices.iter().map(row), when_empty)
}

fn state_of(notice: &NoticeSummary) -> String {
    let attempts = counted(notice.total_attempts as usize, "attempt");
    format!("{} after {attempts}", notice.state)
}

#[derive(Args)]
pub(crate) struct Show {
    /// The notice's id, as in `webhook-id`
    id: NoticeId,
    /// Only as it went to this destination, which may have left the settings
    #[arg(long)]
    destination: Option<DestinationName>,
}

impl Show {
    async fn run(self, deployment: &Deployment, options: &Options) -> Result<Exit> {
        let found = notices::show(&deployment.engine, &self.id, self.destination.as_ref()).await?;
        options.show(&found, || match &found[..] {
            [] => "No such notice waits, has failed or is kept as history.".into(),
            found => Vec::from_iter(found.iter().map(describe)).join("\n\n"),
        })?;
        Ok(Exit::problem_if(found.is_empty()))
    }
}

fn describe(notice: &NoticeDetails) -> String {
    let summary = &notice.summary;
    let replay = if notice.replay {
        ", sent again by an operator"
    } else {
        ""
    };
    let fields = field_list([
        Field::new("id", &summary.id),
        Field::new("destination", &summary.destination),
        Field::new("type", format!("{}{replay}", summary.r#type)),
        Field::new("about", &summary.about),
        Field::new("event", or_dash(notice.event.as_ref())),
        Field::new("created", time(summary.created)),
        Field::new("state", state_of(summary)),
    ]);
    let row = |tried: &TrySummary| {
        [
            time(tried.at),
            or_dash(tried.status),
            format!("{} ms", tried.duration_ms),
            tried.answer.clone(),
        ]
    };
    let header = ["tried (UTC)", "status", "took", "answer"];
    let tries = table_or(header, notice.tries.iter().map(row), "No try is on record.");

    let mut text = format!("{fields}\n\n{tries}");
    if notice.tries_omitted > 0 {
        text += &format!(
            "\nEarlier tries that are not kept: {}.",
            notice.tries_omitted
        );
    }
    if let Some(data) = &notice.data {
        text += &format!("\n\n{}", printable_json(&format!("{data:#}")));
    }
    text
}

/// Chooses among the notices that wait or have failed.
#[derive(Args)]
pub(crate) struct Which {
    /// Only for this destination
    #[arg(required_unless_present = "all")]
    destination: Option<DestinationName>,
    /// Only this notice; alone, it means that id at every destination
    id: Option<NoticeId>,
    /// For every destination
    #[arg(long)]
    all: bool,
    /// Only those that have been given up, and none that is still being tried
    #[arg(long)]
    failed: bool,
}

impl From<Which> for Filter {
    fn from(which: Which) -> Self {
        let (destination, id) = match (which.destination, which.id) {
            (Some(lone), None) if notify::is_id(lone.as_str()) => {
                (None, Some(lone.as_str().into()))
            }
            named => named,
        };
        Self {
            destination,
            id,
            state: which.failed.then_some(NoticeState::Failed),
        }
    }
}

async fn retry(filter: &Filter, deployment: &Deployment, options: &Options) -> Result<Exit> {
    let count = notices::retry_matching(&deployment.engine, filter).await?;
    options.show(&json!({"retried": count}), || {
        format!("Notices on their way again: {count}.")
    })?;
    Ok(Exit::Fine)
}

async fn give_up(filter: &Filter, deployment: &Deployment, options: &Options) -> Result<Exit> {
    let keys = notices::choose(&deployment.engine, filter).await?;
    if !keys.is_empty() {
        deployment.confirm(&format!("give up on {} notices for good", keys.len()))?;
    }
    let dropped = notices::drop_all(&deployment.engine, &keys, filter).await?;
    // This is the last that anyone sees of them.
    let count = dropped.len();
    options.show(&json!({"dropped": count, "notices": dropped}), || {
        let table = notices_table(&dropped, "No notice matches.");
        format!("{table}\nNotices dropped: {count}.")
    })?;
    Ok(Exit::Fine)
}

#[derive(Args)]
pub(crate) struct Replay {
    /// The destination's name
    destination: DestinationName,
    /// Only what has changed since then: 24h, 7d, a day or an RFC 3339 time
    #[arg(long, value_name = "WHEN", value_parser = arguments::moment)]
    since: Option<Timestamp>,
    /// Only notices of this type; it can be repeated
    #[arg(long = "type", value_name = "TYPE", value_parser = notice_type)]
    types: Vec<NoticeType>,
    /// Only what belongs to this user
    #[arg(long, value_name = "REF")]
    reference: Option<Reference>,
}

fn notice_type(text: &str) -> Result<NoticeType> {
    let expected = "expected subscription.changed, ledger.changed, access.changed or subscription.trial_ending";
    text.parse().ok().context(expected)
}

impl Replay {
    async fn run(self, deployment: &Deployment, options: &Options) -> Result<Exit> {
        let destination = &self.destination;
        deployment.confirm(&format!(
            "send `{destination}` a notice of everything in the books that matches"
        ))?;
        let filter = ReplayFilter {
            since: self.since,
            types: self.types,
            reference: self.reference,
        };
        let done =
            notices::replay(&deployment.engine, destination, &filter, &Spinner::start()).await?;
        options.show(&done, || {
            format!("Notices on their way: {}.", done.replayed)
        })?;
        if done.replayed == 0 && filter.reference.is_some() {
            eprintln!("Nothing of that user's matches. A reference is your app's own id for them.");
        }
        Ok(name_left_undone(&done.left))
    }
}

//! The lab: three receivers are given the same deliveries, and each is audited against what the provider really did.

mod provider;
mod receivers;

use anyhow::Result;
use serde::Serialize;

pub(crate) use provider::Move;
use provider::Provider;

use crate::cli::{Finding, Options};
use crate::output::table;

pub(crate) const SCENARIOS: [(&str, &[Move]); 5] = [
    (
        "delivered three times",
        &[Move::Pay, Move::Redeliver, Move::Redeliver],
    ),
    ("cancellation first", &[Move::CancelOvertaking]),
    ("forged payment", &[Move::Forge]),
    ("pretty-printed body", &[Move::PayPretty]),
    ("ten-minute-old replay", &[Move::Pay, Move::Replay]),
];

/// What someone believes of the one subscription in the lab.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Belief {
    pub(crate) status: Option<String>,
    /// In cents.
    pub(crate) revenue: i64,
}

#[derive(Serialize)]
pub(crate) struct Experiment {
    pub(crate) truth: Belief,
    pub(crate) receivers: [Audit; 3],
}

#[derive(Serialize)]
pub(crate) struct Audit {
    pub(crate) receiver: &'static str,
    /// The HTTP status of each reply.
    pub(crate) replies: Vec<u16>,
    #[serde(flatten)]
    pub(crate) belief: Belief,
    pub(crate) right: bool,
}

pub(crate) async fn experiment(moves: &[Move]) -> Result<Experiment> {
    let mut provider = Provider::new()?;
    moves.iter().try_for_each(|&step| provider.play(step))?;
    let audit = |receiver, (replies, belief)| Audit {
        receiver,
        replies,
        right: belief == provider.truth,
        belief,
    };
    let receivers = [
        audit("trusts the body", receivers::trusting(&provider)),
        audit(
            "verifies re-serialised JSON",
            receivers::reserialising(&provider),
        ),
        audit("Hookbook", receivers::hookbook(&provider).await?),
    ];
    Ok(Experiment {
        truth: provider.truth,
        receivers,
    })
}

pub(crate) async fn run(options: &Options) -> Result<Finding> {
    #[derive(Serialize)]
    struct Named {
        scenario: &'static str,
        #[serde(flatten)]
        experiment: Experiment,
    }
    let (mut results, mut rows) = (Vec::new(), Vec::new());
    for (scenario, moves) in SCENARIOS {
        let experiment = experiment(moves).await?;
        rows.push([
            scenario.into(),
            "(the truth)".into(),
            String::new(),
            experiment.truth.to_string(),
            String::new(),
        ]);
        rows.extend(experiment.receivers.iter().map(|audit| {
            let replies = audit
                .replies
                .iter()
                .map(u16::to_string)
                .collect::<Vec<_>>()
                .join(" ");
            [
                String::new(),
                audit.receiver.into(),
                replies,
                audit.belief.to_string(),
                if audit.right { "right" } else { "WRONG" }.into(),
            ]
        }));
        results.push(Named {
            scenario,
            experiment,
        });
    }
    options.show(&results, || {
        table(
            ["scenario", "receiver", "replies", "books", "audit"],
            rows,
            "",
        )
    })?;
    Ok(Finding::problem_if(
        results
            .iter()
            .any(|result| !result.experiment.receivers[2].right),
    ))
}

impl std::fmt::Display for Belief {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            f,
            "{}, revenue {}",
            self.status.as_deref().unwrap_or("no subscription"),
            self.revenue
        )
    }
}

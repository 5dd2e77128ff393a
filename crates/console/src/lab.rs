//! The words of the lab, where three receivers get the same deliveries and each is audited against
//! what the provider really did.

use std::fmt;

use async_trait::async_trait;
use hookbook_books::Exponent;
use serde::Serialize;

use crate::text::money;

/// Each page plays every move anew, so a game has at most so many.
pub(crate) const MAX_MOVES: usize = 40;

/// Plays moves against the three receivers. The command line supplies it, since one of them is the
/// real one, on emulators.
#[async_trait]
pub trait Lab: Send + Sync {
    /// Plays the moves from the beginning, and audits each receiver.
    async fn play(&self, moves: &[Move]) -> anyhow::Result<Experiment>;
}

/// Something that the provider or a forger does. Its letter stands for it in the console's URLs.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum Move {
    /// The provider takes a payment.
    Pay = b'p',
    /// The provider takes a payment, and sends its event with spaces and line ends.
    PayPretty = b'i',
    /// The provider delivers its last event again.
    Redeliver = b'd',
    /// The provider cancels the subscription.
    Cancel = b'c',
    /// The provider takes a payment and then cancels, and the second event arrives first.
    CancelOvertaking = b'o',
    /// A forger signs a payment with a guessed secret.
    Forge = b'f',
    /// A forger sends a genuine request again, ten minutes later.
    Replay = b'r',
}

impl Move {
    pub(crate) const PROVIDER: [Self; 5] = [
        Self::Pay,
        Self::PayPretty,
        Self::Redeliver,
        Self::Cancel,
        Self::CancelOvertaking,
    ];
    pub(crate) const FORGER: [Self; 2] = [Self::Forge, Self::Replay];

    pub(crate) fn letter(self) -> char {
        char::from(self as u8)
    }

    pub(crate) fn of_letter(letter: char) -> Option<Self> {
        let mut all = Self::PROVIDER.into_iter().chain(Self::FORGER);
        all.find(|step| step.letter() == letter)
    }

    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Pay => "Take a payment of 9.00",
            Self::PayPretty => "Take a payment, pretty-printed",
            Self::Redeliver => "Deliver the last event again",
            Self::Cancel => "Cancel",
            Self::CancelOvertaking => "Pay and cancel, delivered backwards",
            Self::Forge => "Forge a payment of 1000.00",
            Self::Replay => "Replay a request from ten minutes ago",
        }
    }
}

/// A short story that catches out a receiver.
pub struct Scenario {
    /// What happens, in a few words.
    pub name: &'static str,
    /// The moves that tell it.
    pub moves: &'static [Move],
}

/// The stories that `hookbook lab` plays, and that the console offers.
pub const SCENARIOS: [Scenario; 5] = [
    Scenario {
        name: "delivered three times",
        moves: &[Move::Pay, Move::Redeliver, Move::Redeliver],
    },
    Scenario {
        name: "cancellation first",
        moves: &[Move::CancelOvertaking],
    },
    Scenario {
        name: "forged payment",
        moves: &[Move::Forge],
    },
    Scenario {
        name: "pretty-printed body",
        moves: &[Move::PayPretty],
    },
    Scenario {
        name: "ten-minute-old replay",
        moves: &[Move::Pay, Move::Replay],
    },
];

/// What came of some moves.
#[derive(Serialize)]
pub struct Experiment {
    /// What the provider really did.
    pub truth: Belief,
    /// What each receiver made of it.
    pub receivers: Vec<Audit>,
}

/// One receiver, held against the truth.
#[derive(Serialize)]
pub struct Audit {
    /// Names the receiver.
    pub receiver: &'static str,
    /// Says how it works.
    pub method: &'static str,
    /// The HTTP status of each of its replies.
    pub replies: Vec<u16>,
    /// Its books at the end.
    #[serde(flatten)]
    pub belief: Belief,
    /// Whether they are the truth.
    pub right: bool,
    /// Says what is wrong in them, and by how much.
    pub errors: Vec<String>,
    /// Says what it did wrong with each request that it mishandled.
    pub causes: Vec<String>,
}

/// What someone believes of the one subscription in the lab.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Belief {
    /// Its status, if it exists.
    pub status: Option<String>,
    /// What it has paid, in cents.
    pub revenue: i64,
}

impl Belief {
    /// Returns a sentence for each way in which this differs from the truth.
    pub fn errors_against(&self, truth: &Self) -> Vec<String> {
        let mut errors = Vec::new();
        if self.revenue != truth.revenue {
            let way = if self.revenue > truth.revenue {
                "high"
            } else {
                "low"
            };
            errors.push(format!(
                "Its revenue is {} too {way}.",
                dollars((self.revenue - truth.revenue).abs())
            ));
        }
        if self.status != truth.status {
            errors.push(format!(
                "It says “{}” where the truth is “{}”.",
                self.status_in_words(),
                truth.status_in_words()
            ));
        }
        errors
    }

    pub(crate) fn status_in_words(&self) -> &str {
        self.status.as_deref().unwrap_or("no subscription")
    }
}

/// Writes cents, which all of the lab's money is in.
pub fn dollars(cents: i64) -> String {
    money(cents, Exponent(2), &"usd".into())
}

impl fmt::Display for Belief {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "{}, revenue {}",
            self.status_in_words(),
            dollars(self.revenue)
        )
    }
}

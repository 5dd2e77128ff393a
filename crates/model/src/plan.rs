//! The parameters from which a world is made.

/// The number of seconds in a day.
pub const DAY: i64 = 86_400;

const START_OF_2026: i64 = 1_767_225_600;

/// The provider whose events and API the model imitates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Provider {
    /// Stripe, whose events carry whole seconds and so can tie.
    Stripe,
    /// Paddle Billing, whose events carry microseconds.
    Paddle,
    /// Polar, whose events carry microseconds, and whose ids are only in a header.
    Polar,
}

impl Provider {
    /// Every provider that the model has.
    pub const ALL: [Self; 3] = [Self::Stripe, Self::Paddle, Self::Polar];

    /// Returns the provider that has this name, if the model has it.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.name() == name)
    }

    /// Returns the name of its scheme and of its format.
    pub fn name(self) -> &'static str {
        match self {
            Self::Stripe => "stripe",
            Self::Paddle => "paddle",
            Self::Polar => "polar",
        }
    }
}

/// Everything that decides what happens in a [`World`](crate::World).
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    /// The seed of every random choice.
    pub seed: u64,
    /// The provider that bills the customers.
    pub provider: Provider,
    /// How many customers join. Each subscribes or buys once.
    pub customers: usize,
    /// The earliest time at which a customer joins, in Unix seconds.
    pub start: i64,
    /// The time at which every history is cut off, in Unix seconds. It must lie more than half a
    /// period after `start`.
    pub end: i64,
    /// The length of a billing period in seconds, at least 10.
    pub period: i64,
    /// Whether the rare things happen too, and often: holds, part payments, guests and the like.
    /// The books must then be set to live, since Paddle's simulator sends events too.
    pub has_oddities: bool,
}

impl Plan {
    /// Plans half a year of monthly billing, from the start of 2026.
    pub fn new(seed: u64, provider: Provider, customers: usize) -> Self {
        Self {
            seed,
            provider,
            customers,
            start: START_OF_2026,
            end: START_OF_2026 + 180 * DAY,
            period: 30 * DAY,
            has_oddities: false,
        }
    }
}

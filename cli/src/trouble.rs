//! Shows the errors that the engine logs and hands to no caller.

use std::fmt::Debug;

use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, SubscriberExt};
use tracing_subscriber::util::{SubscriberInitExt, TryInitError};

/// The fields of [`hookbook_engine::log_trouble`].
#[derive(Default)]
pub(crate) struct Trouble {
    pub(crate) during: String,
    pub(crate) error: String,
}

/// Hands each trouble to `print`, for the rest of the process.
pub(crate) fn show_with(print: fn(&Trouble)) -> Result<(), TryInitError> {
    // Other libraries stay silent, since their events can hold a request or an item.
    let ours = Targets::new().with_target("hookbook", Level::WARN);
    tracing_subscriber::registry()
        .with(Printer(print))
        .with(ours)
        .try_init()
}

struct Printer(fn(&Trouble));

impl<S: Subscriber> Layer<S> for Printer {
    fn on_event(&self, event: &Event, _: Context<S>) {
        let mut trouble = Trouble::default();
        event.record(&mut trouble);
        (self.0)(&trouble);
    }
}

impl Visit for Trouble {
    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name() {
            "during" => self.during = value.into(),
            "error" => self.error = value.into(),
            _ => {}
        }
    }

    fn record_debug(&mut self, _: &Field, _: &dyn Debug) {}
}

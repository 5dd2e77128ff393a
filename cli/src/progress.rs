//! Shows the engine's progress on standard error.

use std::time::Duration;

use hookbook_engine::{Progress, Stage};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const TEMPLATE: &str = "{spinner} {msg}: {human_pos} in {elapsed} ({per_sec})";
const TICK: Duration = Duration::from_millis(120);

/// A line that counts what has been done. It is cleared when this is dropped.
pub(crate) struct Spinner(ProgressBar);

impl Spinner {
    pub(crate) fn start() -> Self {
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is a constant");
        let bar = ProgressBar::no_length().with_style(style);
        bar.enable_steady_tick(TICK);
        Self(bar.with_finish(ProgressFinish::AndClear))
    }
}

impl Progress for Spinner {
    fn begin(&self, stage: Stage) {
        self.0.set_message(stage.to_string());
        self.0.set_position(0);
    }

    fn advance(&self, items: usize) {
        self.0.inc(items as u64);
    }
}

//! Work that outlasts the request which began it.

use std::{fmt, io, thread};

use hookbook_engine::{Progress, Stage};
use tokio::runtime::Handle;
use tokio::sync::watch;

/// The commands do the same work on a main thread, which has this much.
const STACK_BYTES: usize = 8 << 20;

/// Starts work on a thread of its own. Whatever uses SQLite blocks, and cannot move between threads.
pub(crate) fn start(work: impl AsyncFnOnce() + Send + 'static) -> io::Result<()> {
    let runtime = Handle::current();
    let thread = thread::Builder::new().stack_size(STACK_BYTES);
    thread.spawn(move || runtime.block_on(work()))?;
    Ok(())
}

/// How far some work has come.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    stage: Stage,
    done: usize,
}

impl fmt::Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.done {
            0 => self.stage.fmt(formatter),
            done => write!(formatter, "{}, {done} so far", self.stage),
        }
    }
}

/// Follows some work, for the pages that wait for it. A clone follows the same.
#[derive(Clone, Default)]
pub(crate) struct Meter(watch::Sender<Option<Step>>);

impl Meter {
    pub(crate) fn step(&self) -> Option<Step> {
        *self.0.borrow()
    }

    pub(crate) fn reset(&self) {
        self.0.send_replace(None);
    }

    /// Waits until a stage has done more than so many items.
    pub(crate) async fn passes(&self, items: usize) -> Option<Step> {
        let has_passed = |step: &Option<Step>| step.is_some_and(|step| step.done > items);
        *self.0.subscribe().wait_for(has_passed).await.ok()?
    }
}

impl Progress for Meter {
    fn begin(&self, stage: Stage) {
        self.0.send_replace(Some(Step { stage, done: 0 }));
    }

    fn advance(&self, items: usize) {
        self.0.send_modify(|step| {
            if let Some(step) = step {
                step.done += items;
            }
        });
    }
}

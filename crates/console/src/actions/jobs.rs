//! Runs each action once, and remembers how it went for as long as the console runs.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hookbook_engine::Workers;
use maud::{Markup, html};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::Site;
use crate::background::{self, Meter, Step};
use crate::params::Params;
use crate::trouble::Result;
use crate::view::{Tone, banner};
use crate::visit::Visit;

/// The value in a page's address that names the job to tell of.
pub(crate) const JOB: &str = "job";
/// The random value in a form by which a second press of its button is known.
pub(super) const TICKET: &str = "ticket";
/// Most jobs end within this, and then the next page has their outcome at once.
const PATIENCE: Duration = Duration::from_secs(2);

/// What came of an action, in a sentence or two.
#[derive(Clone)]
pub(crate) struct Outcome {
    tone: Tone,
    text: String,
}

impl Outcome {
    pub(super) fn new(tone: Tone, text: impl Into<String>) -> Self {
        Self {
            tone,
            text: text.into(),
        }
    }

    /// Says that something has been handed to the courier, and if there is none to take it.
    pub(super) fn on_their_way(site: &Site, text: String) -> Self {
        match site.workers {
            Workers::Running => Self::new(Tone::Good, text),
            Workers::Stopped => Self::new(
                Tone::Warn,
                format!("{text} The app is sent nothing until `hookbook dev` runs."),
            ),
        }
    }
}

#[derive(Default)]
pub(crate) struct Jobs(Mutex<Vec<Job>>);

#[derive(Clone)]
struct Job {
    form: Params,
    meter: Meter,
    outcome: watch::Receiver<Option<Outcome>>,
}

pub(crate) enum JobState {
    Running(Option<Step>),
    Ended(Outcome),
}

/// Starts the work that a form asks for, unless the same form has been sent before. Returns the
/// address of `back`, with the job to tell of.
pub(super) async fn start(
    visit: &Visit,
    back: String,
    work: impl AsyncFnOnce(&Site, &Meter) -> anyhow::Result<Outcome> + Send + 'static,
) -> Result<String> {
    let (sender, outcome) = watch::channel(None);
    let meter = Meter::default();
    let (number, mut job) = visit.shared.jobs.add_unless_known(Job {
        form: visit.params.clone(),
        meter: meter.clone(),
        outcome: outcome.clone(),
    });
    if job.outcome.same_channel(&outcome) {
        let site = visit.shared.site.clone();
        background::start(async move || {
            let failure =
                |error| Outcome::new(Tone::Bad, format!("That was not done in full: {error:#}"));
            sender.send_replace(Some(work(&site, &meter).await.unwrap_or_else(failure)));
        })?;
    }
    // If it takes longer, the next page says so.
    let _ = timeout(PATIENCE, job.outcome.wait_for(Option::is_some)).await;

    let (page, query) = back.split_once('?').unwrap_or((&back, ""));
    Ok(Params::decode(query.as_bytes())
        .with(JOB, number)
        .href(page))
}

impl Jobs {
    /// Says how the job is going that an address names, if it names one.
    pub(crate) fn state(&self, params: &Params) -> Option<JobState> {
        let number: usize = params.text(JOB)?.parse().ok()?;
        let job = self.all().get(number)?.clone();
        let has_stopped = job.outcome.has_changed().is_err();
        Some(match job.outcome.borrow().clone() {
            Some(outcome) => JobState::Ended(outcome),
            None if has_stopped => JobState::Ended(Outcome::new(
                Tone::Bad,
                "That broke off before it was done.",
            )),
            None => JobState::Running(job.meter.step()),
        })
    }

    /// Returns the job that has the same form and its number, or else this one and its own.
    fn add_unless_known(&self, new: Job) -> (usize, Job) {
        let mut jobs = self.all();
        let has_ticket = new.form.text(TICKET).is_some();
        let known = jobs
            .iter()
            .position(|job| has_ticket && job.form == new.form);
        let number = known.unwrap_or(jobs.len());
        if known.is_none() {
            jobs.push(new);
        }
        (number, jobs[number].clone())
    }

    fn all(&self) -> MutexGuard<'_, Vec<Job>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl JobState {
    pub(crate) fn is_running(&self) -> bool {
        matches!(self, Self::Running(_))
    }

    pub(crate) fn banner(&self) -> Markup {
        match self {
            Self::Ended(Outcome { tone, text }) => banner(*tone, text),
            Self::Running(step) => {
                let text = html! {
                    "This is under way" @if let Some(step) = step { " (" (step) ")" }
                    ". It goes on if you leave this page, but not if you stop the console."
                };
                banner(Tone::Plain, text)
            }
        }
    }
}

//! What goes wrong: calls that fail, and commands that are killed or suspended.

use std::fmt::Display;
use std::sync::Mutex;
use std::time::Duration;

use fastrand::Rng;
use hookbook_engine::Engine;
use tokio::time::sleep;

use super::Simulation;
use crate::support::{Call, Fault, at_call};

/// A command is run again until it succeeds. This many tries of it are struck.
const STRUCK_TRIES: usize = 2;
/// The rest may still fail, since other commands come in between.
const MAX_TRIES: usize = 12;
/// This is longer than a pause lasts.
const SECONDS_AWAY: i64 = 30;

#[derive(PartialEq)]
pub(super) enum Trouble {
    Failures,
    FailuresAndDeaths,
}

/// Makes a plan for a function's calls.
pub(super) fn faults(seed: u64, trouble: Trouble) -> impl Fn(&Call) -> Fault {
    let may_die = trouble == Trouble::FailuresAndDeaths;
    let random = Mutex::new(Rng::with_seed(seed));
    move |_| match random.lock().unwrap().u16(..1000) {
        0..60 => Fault::FailBefore,
        60..120 => Fault::FailAfter,
        120..124 if may_die => Fault::HangBefore,
        124..130 if may_die => Fault::HangAfter,
        _ => Fault::None,
    }
}

impl Simulation {
    /// Runs a command until it succeeds, as an operator would.
    pub(super) async fn until_done<T, E: Display>(
        &self,
        random: &mut Rng,
        command: impl AsyncFn(&Engine) -> Result<T, E>,
    ) -> T {
        for _ in 0..STRUCK_TRIES {
            if let Some(output) = self.try_and_strike(random, &command).await {
                return output;
            }
        }
        let mut errors = Vec::new();
        for _ in 0..MAX_TRIES {
            match Box::pin(command(&self.rig.engine)).await {
                Ok(output) => return output,
                Err(error) => errors.push(error.to_string()),
            }
        }
        panic!("seed {}: a command kept failing: {errors:#?}", self.seed);
    }

    /// Runs a command once, and kills or suspends it at a random call, if it makes that many.
    /// Returns its output if it succeeded nevertheless.
    pub(super) async fn try_and_strike<T, E>(
        &self,
        random: &mut Rng,
        command: &impl AsyncFn(&Engine) -> Result<T, E>,
    ) -> Option<T> {
        let fault = random.choice([
            Fault::HangBefore,
            Fault::HangAfter,
            Fault::Suspend,
            Fault::Suspend,
        ])?;
        // Most calls are reads, and most of the harm would be in a write.
        let (calls, counts): (_, fn(&Call) -> bool) = match random.u8(..3) {
            0 => (300, |_| true),
            1 => (25, |call| call.is_write()),
            _ => (4, |call| call.is_write()),
        };
        let plan = at_call(random.usize(..calls), fault, counts);
        let (engine, signal) = self.rig.suspendable(plan);

        let away = Duration::from_millis(random.u64(500..9000));
        let meanwhile = async {
            self.rig.advance(SECONDS_AWAY);
            sleep(away).await;
        };
        if fault == Fault::Suspend {
            return signal.interrupt(command(&engine), meanwhile).await.0.ok();
        }
        tokio::select! {
            result = Box::pin(command(&engine)) => return result.ok(),
            () = signal.reached() => {}
        }
        self.rig.advance(SECONDS_AWAY);
        None
    }
}

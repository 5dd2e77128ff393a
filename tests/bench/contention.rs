//! A simulation of workers whose payments all add to one day's total.
//!
//! The emulators take one call at a time, so no transactions ever conflict there. Here the workers
//! choose their shards and wait after a collision by the product's own code, and the table is a
//! model. Times are milliseconds on the simulation's clock.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use hookbook_engine::apply::MAX_RACES;
use hookbook_store::{Shard, Shards, wait_after_losing};

use crate::events::Renewal;
use crate::print_table;
use crate::spread::{runs, spread};

const BATCH_SIZE: usize = 10;
/// A transaction holds its items through two phases, each as long as a plain call.
const HOLD: u64 = 10;
/// A refused try is answered, and its record and its parent are read again.
const REFUSAL: u64 = 15;
/// This is what a batch takes apart from its payments' transactions.
const REST_OF_BATCH: u64 = 50;
/// A partition takes 1,000 write units a second, and a try costs two, even if it is refused.
const BETWEEN_TRIES: u64 = 2;
/// A partition may be this far ahead of its rate before it throttles.
const BURST: u64 = 100;
/// Nothing is counted until the workers have had time to spread out.
const WARM_UP: u64 = 10_000;
const MEASURED: u64 = 20_000;

pub(crate) fn measure() -> Result<()> {
    let cases: [(_, fn() -> Shards); 2] = [
        ("16, as in version 0.1", || Shards::up_to(16)),
        ("up to 1,024", Shards::default),
    ];
    let mut rows = Vec::new();
    for (name, new_shards) in cases {
        for workers in [2, 10, 30, 60, 100, 150, 200, 400] {
            let all = Vec::from_iter((0..runs()?).map(|_| Simulation::run(workers, new_shards)));
            rows.push(vec![
                name.into(),
                workers.to_string(),
                spread(&all, 0, Tally::events_a_second),
                spread(&all, 2, |tally| tally.tries / tally.payments),
                spread(&all, 2, |tally| {
                    100.0 * tally.left_for_later / tally.payments
                }),
                spread(&all, 0, |tally| tally.shards_used),
            ]);
        }
    }
    let header = [
        "shards",
        "workers",
        "events a second",
        "tries a payment",
        "left for later, %",
        "items a day",
    ];
    print_table(&header, rows);
    Ok(())
}

#[derive(Default)]
struct Tally {
    payments: f64,
    tries: f64,
    left_for_later: f64,
    shards_used: f64,
}

impl Tally {
    fn events_a_second(&self) -> f64 {
        self.payments * Renewal::EVENTS as f64 * 1000.0 / MEASURED as f64
    }
}

struct Worker {
    shards: Shards,
    /// How many of its batch's payments are not yet written.
    open_payments: usize,
}

enum Step {
    BeginPayments,
    Try { race: u64 },
    Commit(Shard),
}

#[derive(Default)]
struct Simulation {
    now: u64,
    /// What each worker, by its number, does at each moment to come.
    agenda: BTreeMap<u64, Vec<(usize, Step)>>,
    workers: Vec<Worker>,
    held_until: HashMap<Shard, u64>,
    /// When each partition will have worked off the tries that it has taken.
    busy_until: HashMap<u16, u64>,
    tally: Tally,
}

impl Simulation {
    fn run(workers: usize, new_shards: fn() -> Shards) -> Tally {
        let mut simulation = Self::default();
        for worker in 0..workers {
            simulation.workers.push(Worker {
                shards: new_shards(),
                open_payments: 0,
            });
            simulation.after(fastrand::u64(..REST_OF_BATCH), worker, Step::BeginPayments);
        }
        simulation.run_until(WARM_UP);
        simulation.tally = Tally::default();
        simulation.run_until(WARM_UP + MEASURED);
        Tally {
            shards_used: simulation.held_until.len() as f64,
            ..simulation.tally
        }
    }

    fn run_until(&mut self, end: u64) {
        while self.now < end
            && let Some((moment, steps)) = self.agenda.pop_first()
        {
            self.now = moment;
            for (worker, step) in steps {
                match step {
                    Step::BeginPayments => self.begin_payments(worker),
                    Step::Try { race } => self.try_payment(worker, race),
                    Step::Commit(shard) => self.commit(worker, shard),
                }
            }
        }
    }

    fn after(&mut self, wait: u64, worker: usize, step: Step) {
        let steps = self.agenda.entry(self.now + wait).or_default();
        steps.push((worker, step));
    }

    fn begin_payments(&mut self, worker: usize) {
        // One of a renewal's events is the first to tell of its payment.
        let is_payment = |_: &usize| fastrand::usize(..Renewal::EVENTS) == 0;
        let payments = (0..BATCH_SIZE).filter(is_payment).count();
        self.workers[worker].open_payments = payments;
        for _ in 0..payments {
            self.after(0, worker, Step::Try { race: 1 });
        }
        self.begin_next_batch_if_done(worker);
    }

    fn try_payment(&mut self, worker: usize, race: u64) {
        self.tally.tries += 1.0;
        let shard = self.workers[worker].shards.take();
        if self.partition_takes(shard) && self.hold(shard) {
            return self.after(HOLD, worker, Step::Commit(shard));
        }

        self.workers[worker].shards.replace();
        if race < MAX_RACES {
            let wait = REFUSAL + wait_after_losing(race).as_millis() as u64;
            self.after(wait, worker, Step::Try { race: race + 1 });
        } else {
            self.tally.left_for_later += 1.0;
            self.close_payment(worker);
        }
    }

    fn partition_takes(&mut self, shard: Shard) -> bool {
        let busy_until = self.busy_until.entry(shard.partition()).or_default();
        let has_room = *busy_until <= self.now + BURST;
        if has_room {
            *busy_until = self.now.max(*busy_until) + BETWEEN_TRIES;
        }
        has_room
    }

    /// Returns false if another transaction holds the item.
    fn hold(&mut self, shard: Shard) -> bool {
        let held_until = self.held_until.entry(shard).or_default();
        let is_free = *held_until <= self.now;
        if is_free {
            *held_until = self.now + HOLD;
        }
        is_free
    }

    fn commit(&mut self, worker: usize, shard: Shard) {
        self.tally.payments += 1.0;
        self.workers[worker].shards.give_back(shard);
        self.close_payment(worker);
    }

    fn close_payment(&mut self, worker: usize) {
        self.workers[worker].open_payments -= 1;
        self.begin_next_batch_if_done(worker);
    }

    fn begin_next_batch_if_done(&mut self, worker: usize) {
        if self.workers[worker].open_payments == 0 {
            // Workers of one fixed pace would fall into step, and so never meet.
            let rest = fastrand::u64(REST_OF_BATCH / 2..=REST_OF_BATCH * 3 / 2);
            self.after(rest, worker, Step::BeginPayments);
        }
    }
}

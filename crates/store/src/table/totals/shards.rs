//! Chooses the shard that a transaction adds its totals to.
//!
//! Two transactions that meet on one item collide, and every shard in use is one more item a day
//! for a report to read. So a process keeps to the shards that have served it, and looks further
//! afield only as it collides. A quiet account uses just the first.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// With this many, a day's totals keep up with 20,000 events a second (`tests/bench/contention.rs`).
const MOST: u16 = 1024;
/// Each collision lets a process choose among this many more.
const WIDENING: u16 = 8;

/// One of the items that a day's total is spread over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shard(u16);

impl Shard {
    /// A reader makes one query for each partition, however many of its slots are in use.
    pub(super) const PARTITIONS: u16 = 16;

    /// Returns the partition that holds it.
    pub fn partition(self) -> u16 {
        self.0 % Self::PARTITIONS
    }

    pub(super) fn slot(self) -> u16 {
        self.0 / Self::PARTITIONS
    }
}

/// One process's shards. Each transaction takes one, so that its own never meet.
pub struct Shards {
    most: u16,
    state: Mutex<State>,
}

struct State {
    /// Those that no transaction has now. The last one is taken next.
    idle: Vec<Shard>,
    /// A new shard is drawn from among this many.
    spread: u16,
}

impl Default for Shards {
    fn default() -> Self {
        Self::up_to(MOST)
    }
}

impl Shards {
    /// Starts with one shard in each partition, and never chooses among more than `most`.
    pub fn up_to(most: u16) -> Self {
        let state = State {
            idle: (0..Shard::PARTITIONS).rev().map(Shard).collect(),
            spread: Shard::PARTITIONS,
        };
        Self {
            most,
            state: Mutex::new(state),
        }
    }

    /// Takes a shard for one transaction.
    pub fn take(&self) -> Shard {
        let mut state = self.lock();
        state.idle.pop().unwrap_or_else(|| state.draw())
    }

    /// Gives back a shard that has served.
    pub fn give_back(&self, shard: Shard) {
        self.lock().idle.push(shard);
    }

    /// Draws another shard, in the place of one on which a transaction has collided.
    pub fn replace(&self) {
        let mut state = self.lock();
        state.spread = (state.spread + WIDENING).min(self.most);
        let another = state.draw();
        state.idle.push(another);
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn draw(&self) -> Shard {
        Shard(fastrand::u16(..self.spread))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quiet_process_keeps_to_the_first_shard_and_a_busy_one_never_meets_itself() {
        let shards = Shards::default();
        for _ in 0..3 {
            let only = shards.take();
            assert_eq!(only, Shard(0));
            shards.give_back(only);
        }
        let at_once = [(); 3].map(|()| shards.take());
        assert_eq!(at_once, [Shard(0), Shard(1), Shard(2)]);
    }

    #[test]
    fn collisions_widen_the_choice_step_by_step_up_to_the_limit() {
        fastrand::seed(1);
        let shards = Shards::default();
        let furthest_of = |collisions| {
            let drawn = (0..collisions).map(|_| {
                shards.replace();
                shards.take().0
            });
            drawn.max().unwrap()
        };
        assert!(furthest_of(3) < Shard::PARTITIONS + 3 * WIDENING);
        assert!((MOST / 2..MOST).contains(&furthest_of(1000)));
    }
}

//! A model billing provider for tests and demos, and an auditor that checks the books against it.
//!
//! From a seeded [`Plan`], a [`World`] plays out each customer's history, writes the events that
//! Stripe, Paddle or Polar would send for it, and answers as their API would. Its [`Truth`] knows
//! what really happened. A [`Business`] is a plainer history, which is meant to be looked at, and a
//! [`Script`] is one that a person steers, to try their app.
//!
//! This crate never shares code with the books, and never takes an expected value from an answer
//! that it is checking. It does no I/O and reads no clock, so a plan always gives the same world.

mod api;
mod demo;
mod history;
mod life;
mod paddle;
mod plan;
mod polar;
mod publish;
mod story;
mod stripe;
mod time;
mod truth;
mod update;
mod world;

pub use demo::Business;
pub use plan::{DAY, Plan, Provider};
pub use story::{Offer, OutOfTurn, Scene, Script, Story};
pub use truth::{PLANS, Precision, Truth};
pub use world::{Event, World};

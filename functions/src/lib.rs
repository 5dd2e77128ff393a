//! Hookbook's five functions.

mod batch;
pub mod courier;
pub mod receiver;
pub mod worker;

pub use hookbook_engine::*;

//! What pages are drawn from. maud escapes all text, and nothing here hands it any that is not.

pub(crate) mod chart;
pub(crate) mod forms;
mod frame;
mod numbers;
mod pieces;
pub(crate) mod story;
mod table;

pub(crate) use frame::{Page, Section, framed};
pub(crate) use numbers::{amount, amount_in, code_of, whole};
pub(crate) use pieces::{
    Detail, Tone, badge, banner, button, day, details, download, empty, event_type, heading, tabs,
    uncounted, when,
};
pub(crate) use table::{Column, pager, table, table_or};

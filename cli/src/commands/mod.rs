//! One module for each command, with its arguments and its output. The comments on arguments are
//! the text of `--help`.

pub(crate) mod access;
pub(crate) mod backfill;
pub(crate) mod config;
pub(crate) mod console;
pub(crate) mod doctor;
pub(crate) mod erase;
pub(crate) mod events;
pub(crate) mod explain;
pub(crate) mod export;
pub(crate) mod grant;
pub(crate) mod lab;
pub(crate) mod link;
pub(crate) mod notices;
pub(crate) mod rebuild;
pub(crate) mod reconcile;
pub(crate) mod reports;
pub(crate) mod secret;
pub(crate) mod send;
pub(crate) mod status;
pub(crate) mod subscription;
pub(crate) mod trigger;
pub(crate) mod verify;

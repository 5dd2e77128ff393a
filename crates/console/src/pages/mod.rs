//! One module for each page. Where a page's rows can be downloaded, its module writes the CSV too.

pub(crate) mod customer;
pub(crate) mod customers;
pub(crate) mod event;
pub(crate) mod events;
pub(crate) mod lab;
pub(crate) mod movements;
pub(crate) mod mrr;
pub(crate) mod notice;
pub(crate) mod notices;
pub(crate) mod overview;
pub(crate) mod payment;
pub(crate) mod payments;
pub(crate) mod reconciliation;
pub(crate) mod search;
pub(crate) mod subscription;
pub(crate) mod subscriptions;
pub(crate) mod trials;

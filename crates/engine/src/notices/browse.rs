//! Pages through the notices, with a bounded amount of work for each page.
//!
//! The lists are not kept by destination, so a page for a quiet one may end before it is full.

use std::fmt;
use std::str::FromStr;

use futures::StreamExt;
use hookbook_store::{IndexEntry, NoticeKey};
use jiff::Timestamp;

use super::find::{entries_from, read_all};
use super::{Filter, NoticeState, NoticeSummary};
use crate::{Engine, Result};

/// One page looks at no more notices than this.
pub const MAX_BROWSED: usize = 1000;

/// The place after which a page begins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cursor {
    state: NoticeState,
    position: Timestamp,
    /// How many notices of that very position have been passed.
    passed: usize,
}

/// Some of the notices that match, in the order of [`list`](super::list).
pub struct Browsed {
    /// There may be none, although more follow.
    pub notices: Vec<NoticeSummary>,
    /// Where the next page begins, unless every notice has been looked at.
    pub next: Option<Cursor>,
}

/// Returns up to `limit` of the notices that match and that come after the cursor.
pub async fn browse(
    engine: &Engine,
    filter: &Filter,
    mut cursor: Option<Cursor>,
    limit: usize,
) -> Result<Browsed> {
    let start = cursor;
    let is_behind_start = |state: &NoticeState| start.is_some_and(|start| start.state != *state);
    let mut keys = Vec::new();
    let mut looked_at = 0;
    for state in filter.states().into_iter().skip_while(is_behind_start) {
        let start = start.filter(|start| start.state == state);
        let entries = entries_from(engine, state, start.map(|start| start.position));
        let mut entries = entries.enumerate();
        while let Some((place, entry)) = entries.next().await {
            let entry = entry?;
            if start.is_some_and(|start| start.has_passed(place, &entry)) {
                continue;
            }
            if keys.len() == limit || looked_at == MAX_BROWSED {
                return page_of(engine, filter, keys, cursor).await;
            }
            looked_at += 1;
            cursor = Some(Cursor::after(cursor, state, entry.position));
            let key = entry.notice_key()?;
            if filter.matches(&key) {
                keys.push(key);
            }
        }
    }
    page_of(engine, filter, keys, None).await
}

async fn page_of(
    engine: &Engine,
    filter: &Filter,
    keys: Vec<NoticeKey>,
    next: Option<Cursor>,
) -> Result<Browsed> {
    let stored = read_all(engine, keys).await?;
    let mut notices = Vec::from_iter(
        stored
            .iter()
            .map(|stored| NoticeSummary::from(&stored.notice)),
    );
    // The index lags, so a notice may have moved on to another state.
    notices.retain(|notice| filter.states().contains(&notice.state));
    Ok(Browsed { notices, next })
}

impl Cursor {
    fn after(last: Option<Self>, state: NoticeState, position: Timestamp) -> Self {
        let tied = last.filter(|last| last.state == state && last.position == position);
        Self {
            state,
            position,
            passed: tied.map_or(0, |last| last.passed) + 1,
        }
    }

    /// `place` counts from the start of a listing that begins at this cursor's position.
    fn has_passed(&self, place: usize, entry: &IndexEntry) -> bool {
        entry.position == self.position && place < self.passed
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let position = self.position.as_microsecond();
        write!(formatter, "{}.{position}.{}", self.state, self.passed)
    }
}

/// A text is no cursor.
#[derive(Debug, thiserror::Error)]
#[error("this is not the place of a page of notices")]
pub struct NotACursor;

impl FromStr for Cursor {
    type Err = NotACursor;

    fn from_str(text: &str) -> Result<Self, NotACursor> {
        let mut parts = text.split('.');
        let mut read = || {
            Some(Self {
                state: parts.next()?.parse().ok()?,
                position: Timestamp::from_microsecond(parts.next()?.parse().ok()?).ok()?,
                passed: parts.next()?.parse::<u32>().ok()? as usize,
            })
        };
        read().ok_or(NotACursor)
    }
}

//! Passes a parent's state on to its children, a page at a time.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};
use hookbook_books::{EndpointName, Lookup, LookupKey, Record};
use hookbook_store::{Commit, RecordKey};

use super::{ApplyError, Edit, Writer};
use crate::READS_AT_ONCE;

const PAGE: u16 = 100;

/// The records of one receipt whose children may be out of date.
#[derive(Default)]
pub(super) struct Parents(BTreeMap<LookupKey, Record>);

impl Parents {
    /// Adds the commit's record, unless it changed in a way that no child shows. One that did not
    /// change at all is added, since the attempt that wrote it may have died before its children.
    pub(super) fn add(&mut self, Commit { old, new, .. }: Commit) {
        let is_unseen_change = new != old.record && new.shows_children_same_as(&old.record);
        if !is_unseen_change && let Some(children) = LookupKey::of_children(new.key()) {
            self.0.insert(children, new);
        }
    }

    /// Brings up to date the children that follow the bookmark. It stops after a full page, and
    /// then returns the next bookmark.
    pub(super) async fn update_children(
        &self,
        writer: &Writer<'_>,
        endpoint: &EndpointName,
        bookmark: Option<&Lookup>,
    ) -> Result<Option<Lookup>, ApplyError> {
        for (by, parent) in &self.0 {
            let after = match bookmark {
                Some(bookmark) if *by < bookmark.by => continue,
                Some(bookmark) if *by == bookmark.by => Some(&bookmark.target),
                _ => None,
            };
            let table = &writer.engine.table;
            let mut page = table.look_up(endpoint, by, after, PAGE).await?;
            update_page(writer, parent, &page).await?;
            if page.len() == usize::from(PAGE) {
                return Ok(page.pop().map(|last| Lookup {
                    by: by.clone(),
                    target: last.object,
                }));
            }
        }
        Ok(None)
    }
}

async fn update_page(
    writer: &Writer<'_>,
    parent: &Record,
    page: &[RecordKey],
) -> Result<(), ApplyError> {
    let table = &writer.engine.table;
    let reads: Vec<_> = page.iter().map(|key| table.record(key)).collect();
    let reading = stream::iter(reads).buffered(READS_AT_ONCE);
    let children: Vec<_> = reading.try_collect().await?;

    // A damaged child is empty, and so inherits nothing. A rebuild mends it.
    for child in children {
        if child.record.clone().inheriting_from(parent) != child.record {
            writer.edit(child.key(), Edit::Inherit).await?;
        }
    }
    Ok(())
}

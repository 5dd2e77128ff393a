//! Hands a record's change down to its descendants, a page at a time.

use hookbook_store::{Children, Receipt, RecordKey};

use super::{ApplyError, Edit, Writer};

/// How many children are listed at once, and about how many reads one share of the work makes.
const PAGE: u16 = 100;

impl Writer<'_> {
    /// Does one share of bringing these children and their descendants up to date, and returns
    /// those that still wait. It goes deep before it goes on, which keeps that list short.
    pub(super) async fn hand_down(
        &self,
        receipt: &Receipt,
        mut waiting: Vec<Children>,
    ) -> Result<Vec<Children>, ApplyError> {
        let endpoint = &receipt.key.endpoint;
        let mut reads = 0;
        while reads < usize::from(PAGE)
            && let Some(children) = waiting.pop()
        {
            let table = &self.engine.table;
            let page = table
                .look_up(endpoint, &children.by, children.after.as_ref(), PAGE)
                .await?;
            reads += 1 + page.len();
            let parent = RecordKey::new(endpoint, children.parent.clone());
            if page.len() == usize::from(PAGE) {
                let after = page.last().map(|last| last.object.clone());
                waiting.push(Children { after, ..children });
            }
            waiting.extend(self.update_children(receipt, &parent, &page).await?);
        }
        Ok(waiting)
    }

    /// Returns the children's own children. Those of a child that was up to date are among them,
    /// since whoever wrote that child may have died before reaching them.
    async fn update_children(
        &self,
        receipt: &Receipt,
        parent: &RecordKey,
        children: &[RecordKey],
    ) -> Result<Vec<Children>, ApplyError> {
        if children.is_empty() {
            return Ok(Vec::new());
        }
        let parent = self.engine.table.record(parent).await?.intact()?.record;
        let children = self.engine.table.records(children).await?;

        let mut grandchildren = Vec::new();
        // A rebuild mends a damaged child, and all that descends from it.
        for child in children.iter().filter(|child| !child.is_damaged) {
            if child.record.clone().inheriting_from(&parent) != child.record {
                self.edit(&child.key(), Edit::Inherit(receipt)).await?;
            }
            grandchildren.extend(Children::of(child.record.key()));
        }
        Ok(grandchildren)
    }
}

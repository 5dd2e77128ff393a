//! A transaction that shows whether a commit would be allowed, and changes nothing.

use super::item::Item;
use super::key::ONLY;
use super::write::Condition;
use super::{ItemKey, Table, control};
use crate::Result;

impl Table {
    /// Sends each kind of write that a commit has, to the same kinds of key, on a condition that
    /// cannot hold. DynamoDB checks the caller's rights to all of them before it refuses.
    pub async fn rehearse_commit(&self) -> Result<()> {
        let key = |letter, name| ItemKey::new(&[letter, "rehearsal", name], &[ONLY]);
        let never = || Condition::new("attribute_exists(pk) AND attribute_not_exists(pk)");
        let fence = ItemKey::new(&[control::PARTITION], &["rehearsal", ONLY, ONLY]);
        let writes = vec![
            self.transact_check(&fence, never())?,
            self.transact_put(Item::new(&key("R", "receipt")))?,
            self.transact_put(Item::new(&key("N", "notice")))?,
            self.transact_put(Item::new(&key("F", "record")))?,
            self.transact_check(&key("F", "parent"), never())?,
            self.transact_put(Item::new(&key("P", "new")))?,
            self.transact_delete(&key("P", "old"))?,
            self.transact_update(&key("T", "total"), "REMOVE gross", never())?,
        ];
        self.write_together(writes).await?;
        Ok(())
    }
}

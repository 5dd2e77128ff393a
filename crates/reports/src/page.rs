//! Part of a long list.

use crate::Result;

/// Which rows of a list are wanted.
#[derive(Clone, Copy)]
pub struct Window {
    /// How many come before them.
    pub skip: u32,
    /// How many they are, at most.
    pub take: u32,
}

/// The rows within a [`Window`].
pub struct Page<T> {
    /// The rows.
    pub rows: Vec<T>,
    /// Whether others follow.
    pub has_more: bool,
}

impl Window {
    /// Holds every row.
    pub const ALL: Self = Self::first(u32::MAX);

    /// Holds the first so many rows.
    pub const fn first(take: u32) -> Self {
        Self { skip: 0, take }
    }

    /// Picks its rows out of a whole list.
    pub fn of<T>(self, all: Vec<T>) -> Page<T> {
        self.page(Vec::from_iter(all.into_iter().skip(self.skip as usize)))
    }

    /// Returns the end of a query. It asks for one more row, which shows whether others follow.
    pub(crate) fn clause(self) -> String {
        format!("LIMIT {} OFFSET {}", u64::from(self.take) + 1, self.skip)
    }

    /// Makes a page of the rows that a query with this window's clause has given.
    pub(crate) fn page<T>(self, mut rows: Vec<T>) -> Page<T> {
        let has_more = rows.len() > self.take as usize;
        rows.truncate(self.take as usize);
        Page { rows, has_more }
    }
}

impl<T> Page<T> {
    pub(crate) fn try_map<U>(self, convert: impl FnMut(T) -> Result<U>) -> Result<Page<U>> {
        Ok(Page {
            rows: self.rows.into_iter().map(convert).collect::<Result<_>>()?,
            has_more: self.has_more,
        })
    }
}

//! Tables, and the links to their other pages.

use hookbook_reports::Window;
use maud::{Markup, Render, html};

use super::empty;
use crate::visit::Visit;

/// A column, with its heading.
#[derive(Clone, Copy)]
pub(crate) enum Column<'a> {
    Text(&'a str),
    /// Its values are set to the right.
    Number(&'a str),
}

impl Column<'_> {
    fn heading(&self) -> &str {
        let (Self::Text(heading) | Self::Number(heading)) = self;
        heading
    }

    fn is_number(self) -> bool {
        matches!(self, Self::Number(_))
    }
}

/// Draws the rows as a table, or says `when_empty` if there are none.
pub(crate) fn table_or<Row: IntoIterator<Item = Markup>>(
    columns: &[Column],
    rows: impl IntoIterator<Item = Row>,
    when_empty: impl Render,
) -> Markup {
    let mut rows = rows.into_iter().peekable();
    if rows.peek().is_none() {
        return empty(when_empty);
    }
    table(columns, rows)
}

/// Draws the rows as a table. Each cell names its column, since a narrow window shows a row as a card.
pub(crate) fn table<Row: IntoIterator<Item = Markup>>(
    columns: &[Column],
    rows: impl IntoIterator<Item = Row>,
) -> Markup {
    html! {
        table .panel {
            thead { tr {
                @for column in columns { th .number[column.is_number()] scope="col" { (column.heading()) } }
            } }
            tbody { @for row in rows { tr {
                @for (column, cell) in columns.iter().zip(row) {
                    td .number[column.is_number()] data-label=(column.heading()) { div { (cell) } }
                }
            } } }
        }
    }
}

/// Links to the pages before and after this window. `name` is what the address calls their number.
pub(crate) fn pager(visit: &Visit, name: &str, window: Window, has_more: bool) -> Markup {
    let number = window.skip / window.take + 1;
    html! {
        @if number > 1 || has_more {
            div .pager {
                @if number > 1 { a .button rel="prev" href=(visit.href_with(name, number - 1)) { "Previous" } }
                span .note { "Page " (number) }
                @if has_more { a .button rel="next" href=(visit.href_with(name, number + 1)) { "Next" } }
            }
        }
    }
}

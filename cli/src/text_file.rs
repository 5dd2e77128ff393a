//! Reads a file that a person has saved.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

/// Reads a text file, without its byte-order mark.
pub(crate) fn read_text(file: &Path) -> Result<String> {
    let text = fs::read_to_string(file)
        .with_context(|| format!("cannot read {} as UTF-8 text", file.display()))?;
    Ok(without_byte_order_mark(&text).into())
}

/// Removes the mark that Windows programs put before a text.
pub(crate) fn without_byte_order_mark(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

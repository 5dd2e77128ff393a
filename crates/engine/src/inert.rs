//! Keeps a sender's text from acting on whatever shows it: a terminal, or a spreadsheet.

/// Escapes whatever could move a terminal's cursor, forge a line or reorder one.
pub fn printable(text: &str) -> String {
    let mut safe = String::new();
    for character in text.chars() {
        if acts_on_terminal(character) {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

/// Does as [`printable`] to each line, and keeps the line ends.
pub fn printable_lines(text: &str) -> String {
    let lines: Vec<_> = text.lines().map(printable).collect();
    lines.join("\n")
}

/// Escapes the same characters in JSON, which then means what it did. Spacing stays as it is.
pub fn printable_json(json: &str) -> String {
    let mut safe = String::new();
    for character in json.chars() {
        // Within a string, JSON has escaped these already. Any other can only be within a string.
        let is_spacing = character.is_ascii_whitespace();
        if acts_on_terminal(character) && !is_spacing {
            safe += &format!("\\u{:04x}", u32::from(character));
        } else {
            safe.push(character);
        }
    }
    safe
}

/// Does as [`printable`], and puts an apostrophe before whatever a spreadsheet would run as a
/// formula. A spreadsheet may begin a new cell after a semicolon.
pub fn cell(text: &str) -> String {
    let mut safe = String::new();
    for part in printable(text).split_inclusive(';') {
        if part.trim_start().starts_with(['=', '+', '-', '@']) {
            safe.push('\'');
        }
        safe.push_str(part);
    }
    safe
}

fn acts_on_terminal(character: char) -> bool {
    let breaks_or_reorders = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    character.is_control() || breaks_or_reorders
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn no_cell_that_a_spreadsheet_could_see_is_a_formula() {
        assert_eq!(cell("=1+1"), "'=1+1");
        assert_eq!(cell("a; @b\t-c"), r"a;' @b\t-c");
        assert_eq!(cell("in_1-2"), "in_1-2");
    }

    #[test]
    fn a_cell_cannot_clear_the_screen() {
        assert_eq!(cell("in_\x1b[2J\u{202e}"), r"in_\u{1b}[2J\u{202e}");
    }

    #[test]
    fn json_keeps_its_meaning_and_its_layout() {
        let value = json!(["\u{9b}2J\u{7f}\n"]);
        let safe = printable_json(&format!("{value:#}"));
        assert_eq!(safe, "[\n  \"\\u009b2J\\u007f\\n\"\n]");
        assert_eq!(serde_json::from_str::<Value>(&safe).unwrap(), value);
    }
}

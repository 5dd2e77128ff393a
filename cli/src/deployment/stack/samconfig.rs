//! What `samconfig.toml` says of where a stack is.

use std::path::Path;

use anyhow::{Context, Result};
use toml::{Table, Value};

use crate::text_file::read_text;

const FILE: &str = "samconfig.toml";

/// Returns the region that the file in this folder gives a stack, if there is a file and it does.
pub(super) fn region_of(stack: &str) -> Result<Option<String>> {
    let path = Path::new(FILE);
    if !path.exists() {
        return Ok(None);
    }
    let environments: Table = read_text(path)?
        .parse()
        .with_context(|| format!("cannot read {FILE}"))?;
    let mut of_stack = environments
        .values()
        .filter(|environment| setting(environment, "stack_name") == Some(stack));
    Ok(of_stack
        .find_map(|environment| setting(environment, "region"))
        .map(String::from))
}

/// Returns the value that `sam deploy` would go by.
fn setting<'a>(environment: &'a Value, name: &str) -> Option<&'a str> {
    let under = |command| {
        environment
            .get(command)?
            .get("parameters")?
            .get(name)?
            .as_str()
    };
    under("deploy").or(under("global"))
}

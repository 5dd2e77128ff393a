//! The fields of a form. Each shows the value that the page's address has for it.

use std::fmt::Display;

use maud::{Markup, html};

use crate::params::Params;

/// Draws the fields that narrow a list, with a way to clear them once any is set.
pub(crate) fn filters(page: &str, params: &Params, fields: Markup) -> Markup {
    html! {
        form .filters action=(page) {
            (fields)
            div .actions {
                button { "Filter" }
                @if !params.is_empty() { a href=(page) { "Clear" } }
            }
        }
    }
}

/// Draws a choice that may be left open.
pub(crate) fn any_of(
    label: &str,
    name: &str,
    params: &Params,
    choices: impl IntoIterator<Item = impl Display>,
) -> Markup {
    let chosen = params.typed(name);
    let mut choices = Vec::from_iter(choices.into_iter().map(|choice| choice.to_string()));
    // The address may name something that has left the settings.
    if let Some(chosen) = chosen.filter(|&chosen| choices.iter().all(|choice| choice != chosen)) {
        choices.push(chosen.into());
    }
    html! {
        label { (label) select name=(name) {
            option value="" { "any" }
            @for choice in &choices { option selected[chosen == Some(choice)] { (choice) } }
        } }
    }
}

/// Draws a field of one of the browser's types, such as `date`.
pub(crate) fn input(label: &str, name: &str, params: &Params, input_type: &str) -> Markup {
    html! { label { (label) input type=(input_type) name=(name) value=[params.typed(name)]; } }
}

/// Draws a field for any text, which suggests these.
pub(crate) fn suggesting(
    label: &str,
    name: &str,
    value: Option<&str>,
    suggestions: impl IntoIterator<Item = String>,
) -> Markup {
    let list = format!("{name}-suggestions");
    html! {
        label { (label) input name=(name) value=[value] list=(list); }
        datalist id=(list) { @for suggestion in suggestions { option value=(suggestion) {} } }
    }
}

pub(crate) fn hidden(params: &Params) -> Markup {
    html! { @for (name, value) in params.pairs() { input type="hidden" name=(name) value=(value); } }
}

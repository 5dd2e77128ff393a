//! What every page must do, in any window and in both colour schemes.

use serde_json::json;

use super::Console;
use crate::support::read_text;

const LOOKS: [(u32, &str); 3] = [(1280, "light"), (920, "dark"), (320, "dark")];

/// Lists what sticks out of the window, or out of the panel or cell that holds it.
const STICKING_OUT: &str =
    "[...document.querySelectorAll('html, main .panel, main td, main dd, main h1, .banner')]
    .filter((element) => element.scrollWidth > element.clientWidth + 1)
    .map((element) => element.outerHTML.slice(0, 200))";

const FIND_VIOLATIONS: &str = "axe.run().then(({violations}) => arguments[0](violations
    .filter(({impact}) => impact === 'serious' || impact === 'critical')
    .map(({id, nodes}) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`)))";

/// Asserts that the page fits its window, and that axe finds nothing serious on it.
pub(super) async fn assert_reads_well(console: &Console, page: &str) {
    console.open(page).await;
    let axe = read_text("examples/node_modules/axe-core/axe.min.js");
    console.page.execute(&axe, Vec::new()).await.unwrap();
    for (width, scheme) in LOOKS {
        let window =
            json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        console
            .devtools("Emulation.setDeviceMetricsOverride", window)
            .await;
        let media = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        console.devtools("Emulation.setEmulatedMedia", media).await;

        let look = format!("{page} at {width} px, {scheme}");
        assert_eq!(console.evaluate(STICKING_OUT).await, json!([]), "{look}");
        let violations = console
            .page
            .execute_async(FIND_VIOLATIONS, Vec::new())
            .await;
        assert_eq!(violations.unwrap(), json!([]), "{look}");
    }
}

//! The guide to deploying, followed in the folder of a release's functions.

use super::emulator::{Emulator, this_release};
use crate::manual::{Reader, use_api};
use crate::support::{Dev, ProviderApi, SECRET, TEST_MODE_KEY, repository};

#[tokio::test]
#[ignore = "needs ministack, the SAM CLI and the functions' zips"]
async fn the_guide_leads_from_an_empty_account_to_a_subscriber() {
    let emulator = Emulator::start("guide").await;
    let stripe = ProviderApi::with_webhook_for("*").await;

    let mut folder = Dev::idle();
    folder.variables = emulator.operator.variables.clone();
    folder.copy_in(this_release().parent().unwrap(), ".");
    let mut reader = Reader::with(folder, "docs/guides/deploy.md");
    use_api(&mut reader, &stripe);
    let sam = repository("target/tools/sam/bin/sam");
    reader.replace("sam ", &format!("{} ", sam.display()));
    reader.set("SAM_CLI_POLL_DELAY", "0.3");
    // Only a gateway's name needs the emulator's proxy.
    reader.set("NO_PROXY", "127.0.0.1");
    reader.set("WEBHOOK_SECRET", SECRET);
    reader.set("STRIPE_KEY", TEST_MODE_KEY);

    reader.read_to("3. Give it settings").await;
    emulator.adjust("mend").await;
    reader.read_to_the_end().await;
}

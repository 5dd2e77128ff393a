//! The console.

mod actions;
mod crawl;
mod demo;
mod looks;
mod pages;

use std::ops::Deref;

use fantoccini::Locator;

use super::Browser;
use crate::support::{Dev, Reply, client};

/// A browser, and the console of a running instance.
struct Console {
    browser: Browser,
    root: String,
}

impl Deref for Console {
    type Target = Browser;

    fn deref(&self) -> &Browser {
        &self.browser
    }
}

impl Console {
    async fn of(dev: &Dev) -> Self {
        Self {
            browser: Browser::start().await,
            root: dev.printed_after("Console: ").await,
        }
    }

    async fn open(&self, page: &str) {
        self.page
            .goto(&format!("{}{page}", self.root))
            .await
            .unwrap();
    }

    /// Fetches a page without the browser, which does not tell the status.
    async fn fetch(&self, page: &str) -> Reply {
        Reply::of(client().get(format!("{}{page}", self.root)))
            .await
            .unwrap()
    }

    /// Sets a field of the page's content. Typing a date would depend on the browser's locale.
    async fn fill(&self, name: &str, value: &str) {
        let selector = format!("main [name={name}]");
        self.page
            .wait()
            .for_element(Locator::Css(&selector))
            .await
            .unwrap();
        let script = "const field = document.querySelector(arguments[0]);
                      field.value = arguments[1];
                      field.dispatchEvent(new Event('input', {bubbles: true}))";
        self.page
            .execute(script, vec![selector.into(), value.into()])
            .await
            .unwrap();
    }

    /// Presses an action's button, and waits for its question.
    async fn ask_to(&self, action: &str, question: &str) {
        self.click(action).await;
        self.sees("main:has(form.confirm)", question).await;
    }

    /// Answers a question with yes, and waits for what the console says has happened.
    async fn go_ahead(&self, outcome: &str) {
        self.press("form.confirm button").await;
        self.sees("#outcome", outcome).await;
    }

    async fn press(&self, selector: &str) {
        let element = self.page.wait().for_element(Locator::Css(selector)).await;
        element.unwrap().click().await.unwrap();
    }

    async fn text_of(&self, selector: &str) -> String {
        let element = self.page.find(Locator::Css(selector)).await;
        element.unwrap().text().await.unwrap()
    }

    async fn close(self) {
        self.browser.page.close().await.unwrap();
    }
}

//! Follows the console's links.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::Console;

/// The pages that a crawl has visited, by their shape.
pub(super) struct Crawl(BTreeMap<String, Vec<String>>);

impl Crawl {
    /// Visits up to `of_each_shape` addresses that differ only in their values, and asserts that each
    /// leads somewhere.
    pub(super) async fn of(console: &Console, of_each_shape: usize) -> Self {
        let mut visited = BTreeMap::<_, Vec<String>>::new();
        let mut known = BTreeSet::from([String::new()]);
        let mut queue = VecDeque::from([String::new()]);
        while let Some(page) = queue.pop_front() {
            let alike = visited.entry(shape_of(&page)).or_default();
            if alike.len() == of_each_shape {
                continue;
            }
            alike.push(page.clone());
            let links = links_of(console, &page).await;
            // The lab's games have no end.
            if !page.starts_with("lab?") {
                queue.extend(links.into_iter().filter(|link| known.insert(link.clone())));
            }
        }
        Self(visited)
    }

    /// Returns the first address that was visited of each page that a browser shows.
    pub(super) fn one_of_each_page(&self) -> BTreeMap<&str, &str> {
        let addresses = self.0.values().map(|alike| alike[0].as_str());
        let mut pages = BTreeMap::from_iter(addresses.map(|address| (page_of(address), address)));
        pages.retain(|page, _| !page.contains('.') && *page != "raw");
        pages
    }

    pub(super) fn len(&self) -> usize {
        self.0.values().map(Vec::len).sum()
    }
}

fn page_of(address: &str) -> &str {
    address.split('?').next().unwrap()
}

/// Returns an address without its values.
fn shape_of(address: &str) -> String {
    String::from_iter(
        address
            .split(['?', '&'])
            .map(|part| part.split('=').next().unwrap()),
    )
}

async fn links_of(console: &Console, page: &str) -> Vec<String> {
    let reply = console.fetch(page).await;
    if reply.status == 303 {
        return vec![reply.headers["location"].to_str().unwrap().into()];
    }
    assert_eq!(reply.status, 200, "{page}: {}", reply.body);
    let is_dead_end = reply.body.contains("has this in it")
        || (page.contains("person=") && reply.body.contains("No event matches"));
    assert!(!is_dead_end, "{page} finds nothing");
    if !reply.headers["content-type"]
        .to_str()
        .unwrap()
        .starts_with("text/html")
    {
        return Vec::new();
    }
    assert!(
        !reply.body.contains("<img"),
        "{page} has markup from outside"
    );

    let root = format!("/{}/", console.root.split('/').nth(3).unwrap());
    let hrefs = reply
        .body
        .split(" href=\"")
        .skip(1)
        .map(|rest| rest.split('"').next().unwrap());
    let pages = hrefs.filter(|href| !href.starts_with(['#']) && !href.starts_with("data:"));
    let relative = |href: &str| {
        href.trim_start_matches(&root)
            .trim_start_matches("./")
            .replace("&amp;", "&")
    };
    pages.map(relative).collect()
}

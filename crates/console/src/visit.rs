//! One request to the console.
//!
//! Its path is `/TOKEN/PAGE`, or `/TOKEN/in/ZONE/PAGE` once the reader has picked a time zone.
//! Links are relative, so both the token and the zone stay with the reader.

use std::sync::{Arc, OnceLock};

use hookbook_books::Month;
use hookbook_engine::{Engine, Settings};
use hookbook_reports::{Freshness, Zone};
use http::Uri;

use crate::Site;
use crate::actions::Jobs;
use crate::params::Params;
use crate::reports::{Question, Reports};
use crate::trouble::{Result, Trouble};

/// Stands in a path for the slash in a zone's name.
const SLASH: &str = "~";

/// What lasts from one visit to the next.
pub(crate) struct Shared {
    pub(crate) site: Arc<Site>,
    pub(crate) jobs: Jobs,
    reports: Reports,
}

impl Shared {
    pub(crate) fn new(site: Site) -> Self {
        Self {
            site: Arc::new(site),
            jobs: Jobs::default(),
            reports: Reports::default(),
        }
    }
}

pub(crate) struct Visit {
    pub(crate) shared: Arc<Shared>,
    token: String,
    /// The zone in the path, if there is one.
    picked_zone: Option<String>,
    /// The zone that times, days and months are shown in.
    pub(crate) zone: Zone,
    pub(crate) page: String,
    pub(crate) params: Params,
    /// How fresh the page's answer from the report file is, if it has had one.
    pub(crate) freshness: OnceLock<Freshness>,
}

impl Visit {
    /// Its zone is UTC until [`find_zone`](Self::find_zone) has been called.
    pub(crate) fn new(shared: Arc<Shared>, uri: &Uri, params: Params) -> Self {
        let path = uri.path().trim_start_matches('/');
        let (token, rest) = path.split_once('/').unwrap_or((path, ""));
        let zoned = rest
            .strip_prefix("in/")
            .and_then(|rest| rest.split_once('/'));
        Self {
            shared,
            token: token.into(),
            picked_zone: zoned.map(|(zone, _)| zone.replace(SLASH, "/")),
            zone: Zone::UTC,
            page: zoned.map_or(rest, |(_, page)| page).into(),
            params,
            freshness: OnceLock::new(),
        }
    }

    /// Takes the zone that the reader has picked, or else that of the settings.
    pub(crate) async fn find_zone(&mut self) -> Result<()> {
        self.zone = match &self.picked_zone {
            Some(name) => Zone::named(name).map_err(Trouble::bad_input)?,
            None => Zone::of_settings(&self.settings().await?.config)?,
        };
        Ok(())
    }

    /// Returns the path of the overview, which every other page lies beside.
    pub(crate) fn root(&self) -> String {
        match self.picked_zone {
            Some(_) => self.root_in(&self.zone),
            None => format!("/{}/", self.token),
        }
    }

    pub(crate) fn root_in(&self, zone: &Zone) -> String {
        format!("/{}/in/{}/", self.token, zone.name().replace('/', SLASH))
    }

    pub(crate) fn site(&self) -> &Site {
        &self.shared.site
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.site().engine
    }

    pub(crate) async fn settings(&self) -> Result<Arc<Settings>> {
        Ok(self.engine().settings().await?)
    }

    pub(crate) fn present_month(&self) -> Month {
        self.zone.month(self.engine().now().as_second())
    }

    /// Brings the report file up to date, and puts a question to it.
    pub(crate) async fn ask<T: Send + 'static>(&self, question: impl Question<T>) -> Result<T> {
        let Shared { site, reports, .. } = &*self.shared;
        let answer = reports
            .ask(site.clone(), self.zone.clone(), question)
            .await?;
        self.freshness.get_or_init(|| answer.freshness);
        Ok(answer.value)
    }

    /// Returns the address at which all of this page's rows can be downloaded.
    pub(crate) fn href_of_csv(&self) -> String {
        self.params
            .clone()
            .without("page")
            .href(&format!("{}.csv", self.page))
    }

    /// Returns the address of this page with one value changed.
    pub(crate) fn href_with(&self, name: &str, value: impl std::fmt::Display) -> String {
        self.params.clone().with(name, value).href(&self.page)
    }
}

//! Who a row belongs to.

use std::collections::BTreeMap;

use hookbook_books::{CustomerId, EndpointName, Reference};
use serde::{Deserialize, Serialize};

use crate::columns::Queries;
use crate::{Page, Result, Snapshot, or_empty};

/// Names whom the reports count an object under. It is `person` in the views.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PersonKey(String);

impl PersonKey {
    /// Names one of the app's users.
    pub fn user(reference: &Reference) -> Self {
        Self(format!("user:{reference}"))
    }

    /// Names one of a provider's customers who has no reference.
    pub(crate) fn customer(endpoint: &EndpointName, id: &CustomerId) -> Self {
        Self(format!("customer:{endpoint}:{id}"))
    }

    /// Names someone who is known only by one subscription or payment.
    pub(crate) fn guest(endpoint: &EndpointName, id: &str) -> Self {
        Self(format!("guest:{endpoint}:{id}"))
    }

    /// Returns the key as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the app's own id for them, if they are a user.
    pub fn reference(&self) -> Option<Reference> {
        self.0.strip_prefix("user:").map(Reference::from)
    }

    /// Returns an id that finds them: their reference, or else one of the provider's.
    pub fn id(&self) -> &str {
        let of_provider = || self.0.splitn(3, ':').nth(2);
        let id = self.0.strip_prefix("user:").or_else(of_provider);
        id.unwrap_or(&self.0)
    }
}

impl From<String> for PersonKey {
    fn from(text: String) -> Self {
        Self(text)
    }
}

/// What a person is called.
#[derive(Clone, Debug, Serialize)]
pub struct Identity {
    /// Names them in the report file.
    #[serde(skip)]
    pub key: PersonKey,
    /// The app's own id for them.
    pub reference: Option<Reference>,
    /// Their latest e-mail address.
    pub email: Option<String>,
    /// Their latest name.
    pub name: Option<String>,
}

impl Identity {
    /// Returns the best that is known to call them by.
    pub fn label(&self) -> &str {
        let contact = self.name.as_deref().or(self.email.as_deref());
        contact.unwrap_or(self.key.id())
    }

    /// Returns their id, name and e-mail address, for a row of CSV.
    pub fn cells(&self) -> [String; 3] {
        [
            self.key.id().into(),
            or_empty(self.name.as_ref()),
            or_empty(self.email.as_ref()),
        ]
    }
}

/// A row of a list, with the person whose it is.
pub struct Owned<T> {
    /// The person.
    pub owner: Identity,
    /// The row.
    pub row: T,
}

impl Snapshot {
    /// Looks up whose each row is.
    pub(crate) fn with_owners<T>(
        &self,
        page: Page<T>,
        key_of: impl Fn(&T) -> &PersonKey,
    ) -> Result<Page<Owned<T>>> {
        let mut known = BTreeMap::new();
        page.try_map(|row| {
            let key = key_of(&row);
            if !known.contains_key(key) {
                known.insert(key.clone(), self.identity(key)?);
            }
            let owner = known[key].clone();
            Ok(Owned { owner, row })
        })
    }

    pub(crate) fn identity(&self, key: &PersonKey) -> Result<Identity> {
        Ok(Identity {
            key: key.clone(),
            reference: key.reference(),
            email: self.contact_of(key, "email")?,
            name: self.contact_of(key, "name")?,
        })
    }

    /// Returns their latest `email` or `name`. A customer's own comes before what was typed elsewhere.
    fn contact_of(&self, person: &PersonKey, field: &str) -> Result<Option<String>> {
        let sql = "
            SELECT coalesce(own.contact ->> ?2, theirs.contact ->> ?2) AS found
            FROM objects AS theirs
            LEFT JOIN objects AS own
                ON (own.endpoint, own.kind, own.id) = (theirs.endpoint, 'customer', theirs.customer)
            WHERE theirs.person = ?1 AND found IS NOT NULL
            ORDER BY own.contact ->> 'at' DESC, theirs.contact ->> 'at' DESC, found LIMIT 1";
        let parameters = [person.as_str(), field];
        Ok(self.file.find(sql, parameters, |row| row.get("found"))?)
    }
}

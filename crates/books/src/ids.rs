//! A type for each kind of id and name, so that one cannot be passed in place of another.

/// Defines types that are stored, sorted and printed exactly as their text is.
///
/// None of them has `Deref`, so turning one kind into another always shows as an `as_str`.
macro_rules! text_ids {
    ($($(#[$doc:meta])+ $name:ident;)+) => {$(
        $(#[$doc])+
        #[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            /// Returns the text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        /// Messages quote an id with `{:?}`, so the name of the type is left out.
        impl std::fmt::Debug for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                std::fmt::Debug::fmt(&self.0, formatter)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.pad(&self.0)
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.to_owned())
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text)
            }
        }

        impl From<$name> for String {
            fn from(id: $name) -> Self {
                id.0
            }
        }

        impl std::borrow::Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl PartialEq<str> for $name {
            fn eq(&self, other: &str) -> bool {
                self.0 == other
            }
        }

        impl PartialEq<&str> for $name {
            fn eq(&self, other: &&str) -> bool {
                self.0 == *other
            }
        }

        /// Where two events disagree, the least holds, which no order of arrival can change.
        impl $crate::Merge for $name {
            fn merge(self, other: Self) -> Self {
                self.min(other)
            }
        }
    )+};
}
pub(crate) use text_ids;

text_ids! {
    /// The name of an endpoint in the settings. Each endpoint has books of its own.
    EndpointName;
    /// The name of a destination in the settings, to which notices are sent.
    DestinationName;
    /// The name of a plan in the settings.
    PlanName;
    /// The name of the format that an endpoint's events are read in.
    FormatName;
    /// The id of an event, or of a receipt that stands in for one, such as a fetched object.
    EventId;
    /// The id of a notice, which the app receives as `webhook-id`.
    NoticeId;
    /// The app's own id for a user.
    Reference;
    /// The provider's id for a customer.
    CustomerId;
    /// The provider's id for a subscription.
    SubscriptionId;
    /// The provider's id for a checkout.
    CheckoutId;
    /// The provider's id for the invoice, checkout or charge that brought money in.
    PaymentId;
    /// The provider's id for an attempt to collect a payment.
    IntentId;
    /// The provider's id for a dispute, or for the payment under which its movements are grouped.
    DisputeId;
    /// The id that a grant was given under.
    GrantId;
    /// The provider's id for a price.
    PriceId;
    /// The provider's id for a product.
    ProductId;
    /// The provider's id for an object whose kind varies, and is given beside it.
    ObjectId;
}

impl Reference {
    /// No reference is longer than this.
    pub const MAX_BYTES: usize = 500;

    /// Tells whether it is neither empty nor too long.
    pub fn is_valid(&self) -> bool {
        (1..=Self::MAX_BYTES).contains(&self.0.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Merge;

    #[test]
    fn an_id_is_printed_as_its_text_is() {
        let id = EventId::from("evt_\"1");
        assert_eq!(format!("{id:?}"), r#""evt_\"1""#);
        assert_eq!(format!("{id:>6.3}"), "   evt");
    }

    #[test]
    fn an_id_is_stored_as_a_plain_string() {
        let stored = r#""evt_1""#;
        let id: EventId = serde_json::from_str(stored).unwrap();
        assert_eq!(id, "evt_1");
        assert_eq!(serde_json::to_string(&id).unwrap(), stored);
    }

    #[test]
    fn of_two_ids_the_least_holds() {
        let least = CustomerId::from("cus_a");
        let greatest = CustomerId::from("cus_b");
        assert_eq!(least.clone().merge(greatest.clone()), least);
        assert_eq!(greatest.merge(least.clone()), least);
    }
}

//! A type for each kind of id and name, so that one cannot be passed in place of another.

macro_rules! text_ids {
    ($($(#[$doc:meta])+ $name:ident;)+) => {$(
        $(#[$doc])+
        pub type $name = String;
    )+};
}
pub(crate) use text_ids;

impl crate::Merge for String {
    fn merge(self, other: Self) -> Self {
        self.min(other)
    }
}

text_ids! {
    /// The name of an endpoint in the settings. Each endpoint has books of its own.
    EndpointName;
    /// The name of a destination in the settings, to which notices are sent.
    DestinationName;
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
    /// The provider's id for a price.
    PriceId;
    /// The provider's id for a product.
    ProductId;
    /// The provider's id for an object whose kind varies, and is given beside it.
    ObjectId;
}

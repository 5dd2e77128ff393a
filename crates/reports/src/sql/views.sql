-- The views that docs/reports.md describes. Their columns are a promise to users.
-- `now`, `local_time`, `local_day`, `local_month` and `movement_of` are Hookbook's own functions.

CREATE TEMP VIEW customers AS
SELECT
    known.endpoint,
    known.customer AS id,
    coalesce(own.reference, known.sole_reference) AS reference,
    own.contact ->> 'email' AS email,
    own.contact ->> 'name' AS name
FROM (
    SELECT customer, endpoint, iif(min(reference) = max(reference), min(reference), NULL) AS sole_reference
    FROM objects
    WHERE customer IS NOT NULL
    GROUP BY customer, endpoint
) AS known
LEFT JOIN objects AS own ON (own.endpoint, own.kind, own.id) = (known.endpoint, 'customer', known.customer);

CREATE TEMP VIEW subscriptions AS
SELECT
    subscription.endpoint,
    subscription.id,
    states.status,
    states.entitled,
    subscription.person,
    subscription.reference,
    subscription.customer,
    customer.contact ->> 'email' AS email,
    subscription.plan,
    states.plans,
    states.items,
    latest.currency,
    latest.exponent,
    iif(latest.certainty = 'unpriced', NULL, coalesce(latest.mrr, 0)) AS mrr,
    latest.certainty,
    earliest.at AS started,
    states.paid_through,
    states.current_period_end,
    states.trial_end,
    states.cancel_at
FROM states
JOIN objects AS subscription ON subscription.number = states.object
LEFT JOIN objects AS customer
    ON (customer.endpoint, customer.kind, customer.id) = (subscription.endpoint, 'customer', subscription.customer)
LEFT JOIN changes AS earliest ON (earliest.object, earliest.place) = (states.object, 0)
LEFT JOIN changes AS latest ON latest.object = states.object
    AND latest.place = (SELECT max(place) FROM changes WHERE object = states.object AND at <= now());

CREATE TEMP VIEW ledger AS
SELECT
    entries.at,
    local_time(entries.at) AS time,
    local_day(entries.at) AS day,
    local_month(entries.at) AS month,
    money.endpoint,
    money.kind,
    entries.id,
    money.id AS object,
    entries.invoice_number,
    entries.currency,
    entries.exponent,
    entries.amount,
    entries.tax,
    entries.tax_refunded,
    iif(money.kind = 'payment', NULL, money.payment) AS payment,
    entries.subscription,
    money.plan,
    money.person,
    money.reference,
    money.customer
FROM entries
JOIN objects AS money ON money.number = entries.object;

CREATE TEMP VIEW mrr_changes AS
SELECT
    changes.at,
    local_time(changes.at) AS time,
    local_month(changes.at) AS month,
    subscription.endpoint,
    subscription.id AS subscription,
    subscription.person,
    subscription.reference,
    subscription.customer,
    changes.event,
    changes.status,
    changes.plan,
    changes.currency,
    changes.exponent,
    changes.mrr_before,
    changes.mrr,
    changes.mrr - changes.mrr_before AS change,
    movement_of(changes.currency, changes.at, subscription.person) AS movement,
    changes.certainty_before,
    changes.certainty,
    changes.trial
FROM changes
JOIN objects AS subscription ON subscription.number = changes.object
WHERE changes.at <= now();

CREATE TEMP VIEW events AS
SELECT endpoint, id, nullif(variant, '') AS variant, type, state, origin, created,
       arrived / 1000000 AS received, subscription
FROM receipts;

-- The report file's own tables. What operators may rely on is in ../sql/views.sql.
-- Times are Unix seconds, and amounts are minor units. `number` is a row's own key.

-- One row, which says how far the file has followed the table.
CREATE TABLE bookmark (json TEXT NOT NULL);

-- `state` is the receipt's, or 'damaged'. `arrived` is in microseconds, so that it gives the order.
CREATE TABLE receipts (
    number INTEGER PRIMARY KEY,
    endpoint TEXT NOT NULL,
    id TEXT NOT NULL,
    variant TEXT NOT NULL,
    state TEXT NOT NULL,
    type TEXT,
    origin TEXT,
    created INTEGER,
    arrived INTEGER,
    subscription TEXT,
    damage TEXT,
    UNIQUE (endpoint, id, variant)
);
CREATE INDEX receipts_by_arrival ON receipts (arrived);
CREATE INDEX unprocessed_receipts ON receipts (state) WHERE state != 'processed';

-- What each processed receipt says of each object. A merge cannot be undone, so they are all kept.
CREATE TABLE statements (
    object INTEGER NOT NULL,
    receipt INTEGER NOT NULL,
    json TEXT NOT NULL
);
CREATE INDEX statements_by_object ON statements (object);
CREATE INDEX statements_by_receipt ON statements (receipt);

-- All that follows is worked out from the statements. An object that has none keeps only its key.
CREATE TABLE objects (
    number INTEGER PRIMARY KEY,
    endpoint TEXT NOT NULL,
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    person TEXT,
    reference TEXT,
    customer TEXT,
    payment TEXT,
    plan TEXT,
    contact TEXT,
    UNIQUE (endpoint, kind, id)
);
CREATE INDEX objects_by_person ON objects (person);
CREATE INDEX objects_by_customer ON objects (customer, endpoint, reference) WHERE customer IS NOT NULL;
CREATE INDEX purchases_by_payment ON objects (payment) WHERE kind = 'checkout';

-- These lie apart, so that the reports need not read past them.
CREATE TABLE records (object INTEGER PRIMARY KEY, record TEXT NOT NULL);

CREATE TABLE parents (
    child INTEGER NOT NULL,
    parent INTEGER NOT NULL,
    PRIMARY KEY (child, parent)
) WITHOUT ROWID;
CREATE INDEX children ON parents (parent);

-- Whatever an object can be found by, in lower case: its own ids and numbers, and its owner's names.
CREATE TABLE names (
    object INTEGER NOT NULL,
    name TEXT NOT NULL,
    is_own INTEGER NOT NULL,
    PRIMARY KEY (object, name)
) WITHOUT ROWID;
CREATE INDEX objects_by_name ON names (name, is_own);

CREATE TABLE entries (
    object INTEGER NOT NULL,
    at INTEGER NOT NULL,
    id TEXT NOT NULL,
    currency TEXT NOT NULL,
    exponent INTEGER NOT NULL,
    amount INTEGER NOT NULL,
    tax INTEGER NOT NULL,
    tax_refunded INTEGER NOT NULL,
    subscription TEXT,
    invoice_number TEXT
);
CREATE INDEX entries_by_object ON entries (object);
CREATE INDEX entries_by_time ON entries (at);

CREATE TABLE states (
    object INTEGER PRIMARY KEY,
    status TEXT NOT NULL,
    entitled INTEGER NOT NULL,
    plans TEXT NOT NULL,
    items TEXT NOT NULL,
    paid_through INTEGER,
    current_period_end INTEGER,
    trial_end INTEGER,
    cancel_at INTEGER
);

-- `place` orders the changes of one subscription. A certainty is null while it does not count.
CREATE TABLE changes (
    object INTEGER NOT NULL,
    place INTEGER NOT NULL,
    at INTEGER NOT NULL,
    event TEXT NOT NULL,
    status TEXT NOT NULL,
    plan TEXT,
    currency TEXT,
    exponent INTEGER,
    mrr_before INTEGER NOT NULL,
    certainty_before TEXT,
    mrr INTEGER NOT NULL,
    certainty TEXT,
    trial TEXT,
    PRIMARY KEY (object, place)
) WITHOUT ROWID;

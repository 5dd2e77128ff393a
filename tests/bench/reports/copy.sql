-- Copies the rows whose numbers are below ten million to the <copy>th ten million.
BEGIN;
INSERT INTO receipts
    SELECT number + <copy>e7, endpoint, id || <copy>, variant, state, type, origin, created, arrived,
           subscription || <copy>, damage
    FROM receipts WHERE number < 1e7;
INSERT INTO statements SELECT object + <copy>e7, receipt + <copy>e7, json FROM statements WHERE object < 1e7;
INSERT INTO objects
    SELECT number + <copy>e7, endpoint, kind, id || <copy>, person || <copy>, reference || <copy>,
           customer || <copy>, payment || <copy>, plan, contact
    FROM objects WHERE number < 1e7;
INSERT INTO records SELECT object + <copy>e7, record FROM records WHERE object < 1e7;
INSERT INTO parents SELECT child + <copy>e7, parent + <copy>e7 FROM parents WHERE child < 1e7;
INSERT INTO names SELECT object + <copy>e7, name || <copy>, is_own FROM names WHERE object < 1e7;
INSERT INTO entries
    SELECT object + <copy>e7, at + <copy>, id || <copy>, currency, exponent, amount, tax, tax_refunded,
           subscription || <copy>, invoice_number || <copy>
    FROM entries WHERE object < 1e7;
INSERT INTO states
    SELECT object + <copy>e7, status, entitled, plans, items, paid_through, current_period_end, trial_end, cancel_at
    FROM states WHERE object < 1e7;
INSERT INTO changes
    SELECT object + <copy>e7, place, at, event, status, plan, currency, exponent, mrr_before, certainty_before,
           mrr, certainty, trial
    FROM changes WHERE object < 1e7;
COMMIT;

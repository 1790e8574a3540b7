-- Format 1 of the ledger.

CREATE TABLE calls (
    id            INTEGER PRIMARY KEY,
    started_at    INTEGER NOT NULL, -- milliseconds since 1970
    project       TEXT NOT NULL,
    review        TEXT,
    session       TEXT, -- a council's
    peer          TEXT NOT NULL,
    model         TEXT,
    role          TEXT,
    -- `answered` or an error's class. It is `interrupted` until the call ends.
    outcome       TEXT NOT NULL,
    input_tokens  INTEGER,
    output_tokens INTEGER,
    cost_usd      REAL,
    is_estimate   INTEGER NOT NULL DEFAULT 0,
    -- These two are for a row that was copied from an earlier record, which may sum several calls.
    copied_from   TEXT UNIQUE,
    calls         INTEGER NOT NULL DEFAULT 1
);
CREATE INDEX calls_by_time ON calls (started_at);
CREATE INDEX calls_by_project ON calls (project, started_at);
CREATE INDEX calls_by_review ON calls (review) WHERE review IS NOT NULL;
CREATE INDEX calls_by_session ON calls (session) WHERE session IS NOT NULL;
CREATE INDEX answers_by_peer ON calls (peer, role) WHERE outcome = 'answered' AND copied_from IS NULL;

-- Running sums for each day, each project's day and each review, so that a cap is one lookup.
CREATE TABLE sums (
    scope    TEXT PRIMARY KEY,
    calls    INTEGER NOT NULL,
    cost_usd REAL NOT NULL,
    -- The estimates of calls that are under way, or were cut off before they gave their cost.
    held_usd REAL NOT NULL
) WITHOUT ROWID;

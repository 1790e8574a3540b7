-- Format 1. Times are milliseconds since 1970, UTC. Only `reviews`, `bookmarks`, a finding's
-- dismissal and a counter-patch's status ever change;
-- every other row is written once and never removed.

CREATE TABLE reviews (
    seq                  INTEGER PRIMARY KEY,
    id                   TEXT NOT NULL UNIQUE,
    status               TEXT NOT NULL,
    project              TEXT,
    category             TEXT,
    created_at           INTEGER NOT NULL,
    -- Running sums for the statistics, early in the row so that a scan reads no further.
    since                INTEGER,
    pending_ms           INTEGER NOT NULL,
    claimed_ms           INTEGER NOT NULL,
    approved_ms          INTEGER NOT NULL,
    rejected_ms          INTEGER NOT NULL,
    pending_spells       INTEGER NOT NULL,
    claimed_spells       INTEGER NOT NULL,
    approved_spells      INTEGER NOT NULL,
    rejected_spells      INTEGER NOT NULL,
    first_verdict_at     INTEGER,
    closed_at            INTEGER,
    approvals            INTEGER NOT NULL,
    rejections           INTEGER NOT NULL,
    updated_at           INTEGER NOT NULL,
    cursor               INTEGER NOT NULL,
    approved             INTEGER NOT NULL,
    priority             TEXT NOT NULL,
    current_round        INTEGER NOT NULL,
    proposal_id          INTEGER NOT NULL,
    diff_sha256          TEXT,
    assigned_to          TEXT,
    claimed_by           TEXT,
    claim_generation     INTEGER NOT NULL,
    verdict_origin       TEXT,
    counter_patch_status TEXT,
    needs_person         TEXT,
    ledger               TEXT NOT NULL, -- JSON: what the state machine remembers
    agent_type           TEXT NOT NULL,
    agent_role           TEXT NOT NULL,
    phase                TEXT NOT NULL,
    plan                 TEXT,
    task                 TEXT,
    intent               TEXT NOT NULL,
    verdict_reason       TEXT
);
CREATE INDEX reviews_by_status ON reviews (status);

CREATE TABLE proposals (
    id                 INTEGER PRIMARY KEY,
    review_id          TEXT NOT NULL,
    round              INTEGER NOT NULL,
    diff_id            INTEGER REFERENCES diffs,
    from_counter_patch INTEGER,
    retry_key          TEXT,
    fingerprint        TEXT, -- of the submission that carried the key
    created_at         INTEGER NOT NULL,
    intent             TEXT NOT NULL,
    description        TEXT
);
CREATE INDEX proposals_by_review ON proposals (review_id);
CREATE INDEX proposals_by_diff ON proposals (diff_id);
CREATE UNIQUE INDEX proposals_by_key ON proposals (retry_key) WHERE retry_key IS NOT NULL;

CREATE TABLE diffs (
    id       INTEGER PRIMARY KEY,
    sha256   TEXT NOT NULL,
    basis    TEXT NOT NULL,
    checkout TEXT,
    repairs  TEXT NOT NULL, -- JSON list
    files    TEXT NOT NULL, -- JSON list; each file names its contents before and after
    text     BLOB NOT NULL -- empty if it is over 1 MiB, and so among the contents
);

-- A content over 1 MiB is cut into rows whose keys add `.0000`, `.0001` and so on to its hash.
CREATE TABLE contents (
    sha256 TEXT NOT NULL UNIQUE,
    bytes  BLOB NOT NULL
);

-- What a diff, or an override of the gate, does to one file. A version is its mode, a space and
-- its SHA-256; '' is no file, and NULL is not known.
CREATE TABLE steps (
    id       INTEGER PRIMARY KEY,
    path     TEXT NOT NULL,
    before   TEXT,
    after    TEXT,
    diff_id  INTEGER REFERENCES diffs,
    event_id INTEGER -- the audit event of an override
);
CREATE INDEX steps_by_path ON steps (path);
CREATE INDEX steps_by_start ON steps (path, before);
CREATE INDEX steps_by_end ON steps (path, after);

CREATE TABLE verdicts (
    id          INTEGER PRIMARY KEY,
    review_id   TEXT NOT NULL,
    round       INTEGER NOT NULL,
    proposal_id INTEGER REFERENCES proposals,
    decision    TEXT NOT NULL,
    reviewer    TEXT NOT NULL,
    origin      TEXT,
    overrules   INTEGER REFERENCES verdicts,
    created_at  INTEGER NOT NULL,
    skipped     TEXT NOT NULL, -- JSON list
    reason      TEXT
);
CREATE INDEX verdicts_by_review ON verdicts (review_id);

CREATE TABLE findings (
    id          INTEGER PRIMARY KEY,
    review_id   TEXT NOT NULL,
    round       INTEGER NOT NULL,
    proposal_id INTEGER NOT NULL REFERENCES proposals,
    verdict_id  INTEGER REFERENCES verdicts,
    path        TEXT,
    line        INTEGER,
    side        TEXT NOT NULL,
    severity    TEXT NOT NULL,
    verified    INTEGER NOT NULL,
    author      TEXT NOT NULL,
    origin      TEXT NOT NULL,
    dismissal   TEXT, -- JSON
    created_at  INTEGER NOT NULL,
    message     TEXT NOT NULL
);
CREATE INDEX findings_by_review ON findings (review_id);

CREATE TABLE counter_patches (
    id         INTEGER PRIMARY KEY,
    review_id  TEXT NOT NULL,
    round      INTEGER NOT NULL,
    verdict_id INTEGER REFERENCES verdicts,
    diff_id    INTEGER NOT NULL REFERENCES diffs,
    status     TEXT NOT NULL,
    created_at INTEGER NOT NULL
);
CREATE INDEX counter_patches_by_review ON counter_patches (review_id);

CREATE TABLE messages (
    seq         INTEGER PRIMARY KEY,
    id          TEXT NOT NULL,
    review_id   TEXT NOT NULL,
    round       INTEGER NOT NULL,
    sender_role TEXT NOT NULL,
    author      TEXT,
    origin      TEXT,
    created_at  INTEGER NOT NULL,
    body        TEXT NOT NULL,
    metadata    TEXT
);
CREATE INDEX messages_by_review ON messages (review_id);

CREATE TABLE audit_events (
    id         INTEGER PRIMARY KEY,
    review_id  TEXT,
    event_type TEXT NOT NULL,
    actor      TEXT,
    old_status TEXT,
    new_status TEXT,
    created_at INTEGER NOT NULL,
    metadata   TEXT
);
CREATE INDEX audit_events_by_review ON audit_events (review_id);

-- Each turn of a reviewer that gdd ran.
CREATE TABLE attempts (
    id         INTEGER PRIMARY KEY,
    review_id  TEXT NOT NULL,
    round      INTEGER NOT NULL,
    reviewer   TEXT NOT NULL,
    model      TEXT,
    verdict_id INTEGER REFERENCES verdicts,
    calls      INTEGER NOT NULL,
    usage      TEXT NOT NULL, -- JSON
    seconds    REAL NOT NULL,
    created_at INTEGER NOT NULL,
    failure    TEXT -- JSON, with the reply
);
CREATE INDEX attempts_by_review ON attempts (review_id);

-- How far each follower of the audit log has got. The nameless row is where a migration ended.
CREATE TABLE bookmarks (
    name  TEXT PRIMARY KEY,
    event INTEGER NOT NULL,
    note  TEXT
) WITHOUT ROWID;

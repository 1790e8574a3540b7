-- From format 1 to format 2.

-- For a version that was read from disk and has CRLF line ends: the same version with LF, as git
-- may store it.
ALTER TABLE steps ADD before_lf TEXT;
ALTER TABLE steps ADD after_lf TEXT;
CREATE INDEX steps_by_diff ON steps (diff_id);
CREATE INDEX steps_by_start_lf ON steps (path, before_lf) WHERE before_lf IS NOT NULL;
CREATE INDEX steps_by_end_lf ON steps (path, after_lf) WHERE after_lf IS NOT NULL;

ALTER TABLE findings ADD end_line INTEGER;
ALTER TABLE findings ADD quote TEXT;
ALTER TABLE findings ADD suggestion TEXT;
ALTER TABLE findings ADD second_reading TEXT; -- JSON: the finding's check

ALTER TABLE proposals ADD commits TEXT; -- JSON

-- Reviewers' answers on the parts of a change, until the review has a verdict. The key is a hash
-- of the reviewer's name and the part's prompt.
CREATE TABLE finished_parts (
    review_id TEXT NOT NULL,
    key       TEXT NOT NULL,
    opinion   TEXT NOT NULL, -- JSON
    PRIMARY KEY (review_id, key)
);

-- The format of the gdd that wrote the row.
ALTER TABLE audit_events ADD format INTEGER;
ALTER TABLE bookmarks ADD format INTEGER;

-- gdd 0.1.0 reads the format only when it opens the file, so one that is still running would go on
-- writing by its old rules. Each of its moves adds an event or a bookmark without a `format`.
-- Later releases read the format in every transaction, and need no such trigger.

CREATE TRIGGER events_need_a_format BEFORE INSERT ON audit_events WHEN NEW.format IS NULL BEGIN
    SELECT RAISE(ABORT, 'a newer gdd has upgraded this database; stop this gdd and start the newer one');
END;
CREATE TRIGGER bookmarks_need_a_format BEFORE INSERT ON bookmarks WHEN NEW.format IS NULL BEGIN
    SELECT RAISE(ABORT, 'a newer gdd has upgraded this database; stop this gdd and start the newer one');
END;

-- A finding's row now follows it from round to round.
ALTER TABLE findings ADD state TEXT NOT NULL DEFAULT 'open';
ALTER TABLE findings ADD raised_by TEXT NOT NULL DEFAULT '[]'; -- JSON list
ALTER TABLE findings ADD other_wordings TEXT NOT NULL DEFAULT '[]'; -- JSON list
ALTER TABLE findings ADD earlier TEXT NOT NULL DEFAULT '[]'; -- JSON list of its earlier places
ALTER TABLE findings ADD raised_on INTEGER; -- the last proposal on which someone raised it
ALTER TABLE findings ADD closed_in_round INTEGER;
ALTER TABLE findings ADD anchor TEXT; -- JSON: its code, while its dismissal holds in later reviews
CREATE INDEX findings_dismissed_for_good ON findings (path) WHERE anchor IS NOT NULL;

-- Format 1 ended a finding with its round, and let an approval pass over an error.
UPDATE findings SET raised_by = json_array(author), raised_on = proposal_id, state = CASE
    WHEN dismissal IS NOT NULL THEN 'dismissed'
    WHEN round < (SELECT current_round FROM reviews WHERE id = review_id) THEN 'fixed'
    WHEN severity = 'error' AND (SELECT approved FROM reviews WHERE id = review_id) THEN 'withdrawn'
    ELSE 'open'
END;

ALTER TABLE attempts ADD decision TEXT; -- the reviewer's own
ALTER TABLE attempts ADD whole_reader TEXT; -- the reviewer and its model, if it read every part

-- Contents, a mebibyte to a row, each row packed as `store/packing.rs` describes. Nothing is added
-- to `contents` any more, and its rows are read as they are. Pruning deletes from both.
CREATE TABLE packed_contents (
    sha256 BLOB NOT NULL,
    piece  INTEGER NOT NULL,
    size   INTEGER NOT NULL, -- of the whole content
    depth  INTEGER NOT NULL, -- one more than its base's
    base   BLOB, -- the SHA-256 of the content that it is packed against
    bytes  BLOB NOT NULL,
    UNIQUE (sha256, piece)
);
CREATE INDEX packed_contents_by_base ON packed_contents (substr(base, 1, 8)) WHERE base NOTNULL;

-- When the diff's text and its hold on its contents were given up.
ALTER TABLE diffs ADD pruned_at INTEGER;
-- In place of `text`, up to 1 MiB. Its base is the diff's stored contents, joined in order.
ALTER TABLE diffs ADD packed_text BLOB;

-- The reviews that were sent to the background. A row's id is that of the event that sent it.
CREATE TABLE background_jobs (
    id          INTEGER PRIMARY KEY,
    review_id   TEXT NOT NULL UNIQUE,
    proposal_id INTEGER NOT NULL,
    starts      INTEGER NOT NULL DEFAULT 0,
    note        TEXT NOT NULL -- JSON: the host's account of who is to review, and where
);

-- What a person has written on a review's page and not sent. The page chooses the keys, and each
-- value is JSON. A key that starts with `mark:` only notes what the person has read.
CREATE TABLE drafts (
    review_id TEXT NOT NULL,
    key       TEXT NOT NULL,
    value     TEXT NOT NULL,
    PRIMARY KEY (review_id, key)
);

ALTER TABLE messages ADD finding_id INTEGER; -- the finding that it replies to
ALTER TABLE messages ADD lists_findings INTEGER NOT NULL DEFAULT 0;
UPDATE messages SET lists_findings = 1 WHERE EXISTS (
    SELECT 1 FROM findings f WHERE f.review_id = messages.review_id AND f.verdict_id IS NULL
        AND f.created_at = messages.created_at AND instr(messages.body, ': ' || f.message)
);

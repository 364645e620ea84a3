
-- People's verdicts: append-only. `claim` is the claim's id at the time, which may since have been retired.
CREATE TABLE verdicts (
    position  INTEGER PRIMARY KEY,
    id        INTEGER NOT NULL UNIQUE,
    claim     INTEGER NOT NULL,
    reviewer  TEXT NOT NULL,
    action    TEXT NOT NULL,
    text      TEXT,
    seen      TEXT NOT NULL,
    original  TEXT NOT NULL,
    overrules INTEGER,
    undoes    INTEGER,
    sampled   INTEGER NOT NULL,
    given     INTEGER NOT NULL
);
CREATE INDEX verdicts_by_claim ON verdicts (claim);
CREATE INDEX verdicts_by_reviewer ON verdicts (reviewer);
CREATE INDEX verdicts_by_undone ON verdicts (undoes) WHERE undoes IS NOT NULL;

CREATE TRIGGER verdicts_are_not_changed BEFORE UPDATE ON verdicts
BEGIN SELECT raise(ABORT, 'verdicts are append-only'); END;
CREATE TRIGGER verdicts_are_not_removed BEFORE DELETE ON verdicts
BEGIN SELECT raise(ABORT, 'verdicts are append-only'); END;

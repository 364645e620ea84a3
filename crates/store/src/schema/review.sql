
-- People's verdicts: append-only. `claim` is the claim's id at the time, which may since have been retired.
-- It alone can change: when a claim is split, to the part that holds the sentence that was judged.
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

CREATE TRIGGER verdicts_are_not_changed
BEFORE UPDATE OF position, id, reviewer, action, text, seen, original, overrules, undoes, sampled, given ON verdicts
BEGIN SELECT raise(ABORT, 'verdicts are append-only'); END;
CREATE TRIGGER verdicts_are_not_removed BEFORE DELETE ON verdicts
BEGIN SELECT raise(ABORT, 'verdicts are append-only'); END;


-- The last verification of each claim. `wording` names the concept, culture and sentence that were judged.
-- Scores lapse when those change. A flag stands until the claim is verified again.
CREATE TABLE verifications (
    claim   INTEGER PRIMARY KEY,
    wording INTEGER NOT NULL,
    scores  TEXT NOT NULL,
    flags   TEXT NOT NULL
);


-- What an imported file said of a claim, beyond what `claims` holds. `wording` names the sentence that was reviewed.
CREATE TABLE imported_claims (
    claim       INTEGER PRIMARY KEY,
    source_id   TEXT,
    source_freq INTEGER,
    wording     INTEGER NOT NULL,
    review      TEXT
);

-- Flags from imported files. They are held by member, so that they follow the evidence through any regrouping.
CREATE TABLE imported_flags (
    member INTEGER NOT NULL,
    flag   TEXT NOT NULL,
    PRIMARY KEY (member, flag)
) WITHOUT ROWID;

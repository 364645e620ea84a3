
-- What a newer model said when it was shown an older dataset's claim. `claim` is that claim's id. It is no evidence.
CREATE TABLE rechecks (
    claim   INTEGER PRIMARY KEY,
    verdict TEXT NOT NULL,
    reason  TEXT NOT NULL,
    model   TEXT NOT NULL
);

-- Ids that a refresh or a merge handed on. When claims merge, the earliest stays, and any before one made here.
CREATE TABLE inherited (
    position INTEGER PRIMARY KEY,
    id       INTEGER NOT NULL UNIQUE
);

-- The part of each account that other datasets paid for. It does not count against this one's caps.
CREATE TABLE carried (
    model    TEXT PRIMARY KEY,
    requests INTEGER NOT NULL,
    spent    INTEGER NOT NULL
);

-- Other datasets' attempts of unknown cost. They left no reply to know them by, so their dataset's identity does that.
CREATE TABLE carried_losses (
    dataset  TEXT NOT NULL,
    model    TEXT NOT NULL,
    attempts INTEGER NOT NULL,
    cost     INTEGER NOT NULL,
    PRIMARY KEY (dataset, model)
) WITHOUT ROWID;

INSERT INTO notes VALUES ('identity', json_quote(hex(randomblob(16))));

-- The models that an imported file named for a claim, held by member so that they follow the evidence.
CREATE TABLE imported_models (
    member INTEGER NOT NULL,
    model  TEXT NOT NULL,
    PRIMARY KEY (member, model)
) WITHOUT ROWID;

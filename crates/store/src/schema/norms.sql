
-- A few turns of a transcript, and the norms that one model found in them. `turns` and `sightings` are private.
-- `digest` names the turns, and `conversation` all the turns of their conversation.
CREATE TABLE passages (
    id           INTEGER PRIMARY KEY,
    digest       BLOB NOT NULL,
    model        TEXT NOT NULL,
    conversation BLOB NOT NULL,
    place        TEXT NOT NULL,
    turns        TEXT NOT NULL,
    sightings    TEXT NOT NULL,
    UNIQUE (digest, model)
);
CREATE INDEX passages_by_conversation ON passages (conversation);
CREATE INDEX raw_by_passage ON raw (passage) WHERE passage IS NOT NULL;

-- The norm that each wording belongs to. `recipe` names the judge, and `topic` the wordings that it saw together.
CREATE TABLE norm_wordings (
    wording   INTEGER PRIMARY KEY,
    norm      INTEGER NOT NULL,
    speaks    INTEGER NOT NULL,
    conflicts TEXT NOT NULL,
    recipe    BLOB NOT NULL,
    topic     BLOB
);

-- A model's last ratings of a wording.
CREATE TABLE norm_ratings (
    wording INTEGER PRIMARY KEY,
    ratings TEXT NOT NULL
);

-- Format 1. Money is in billionths of a US dollar, and times are Unix seconds.

-- ── Bought or brought: append-only ──────────────────────────────────────────────────────────────

-- What many requests share: the model, the prompt's fixed messages and the sampling settings.
CREATE TABLE setups (
    id       INTEGER PRIMARY KEY,
    digest   BLOB NOT NULL UNIQUE,
    purpose  TEXT NOT NULL,
    model    TEXT NOT NULL,
    messages TEXT NOT NULL,
    sampling TEXT NOT NULL
);

-- Where a reply came from, and how the request was adapted to that service.
CREATE TABLE origins (
    id          INTEGER PRIMARY KEY,
    description TEXT NOT NULL UNIQUE
);

-- `key` is null for a reply that was billed but answers nothing, such as a refusal.
CREATE TABLE replies (
    id              INTEGER PRIMARY KEY,
    key             BLOB UNIQUE,
    setup           INTEGER NOT NULL REFERENCES setups,
    question        TEXT NOT NULL,
    sample          INTEGER NOT NULL,
    origin          INTEGER NOT NULL REFERENCES origins,
    received        INTEGER NOT NULL,
    input_tokens    INTEGER NOT NULL,
    output_tokens   INTEGER NOT NULL,
    usage_estimated INTEGER NOT NULL,
    cost            INTEGER NOT NULL,
    body            TEXT NOT NULL
);

CREATE TABLE imports (
    id       INTEGER PRIMARY KEY,
    digest   BLOB NOT NULL UNIQUE,
    file     TEXT NOT NULL,
    rows     INTEGER NOT NULL,
    imported INTEGER NOT NULL
);

-- ── The gate's books ────────────────────────────────────────────────────────────────────────────

-- `reserved` and `in_flight` are written before requests are sent, so a crash cannot hide spend.
CREATE TABLE accounts (
    model         TEXT PRIMARY KEY,
    replies       INTEGER NOT NULL DEFAULT 0,
    estimated     INTEGER NOT NULL DEFAULT 0,
    unknown       INTEGER NOT NULL DEFAULT 0,
    retries       INTEGER NOT NULL DEFAULT 0,
    input_tokens  INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0,
    spent         INTEGER NOT NULL DEFAULT 0,
    in_flight     INTEGER NOT NULL DEFAULT 0,
    reserved      INTEGER NOT NULL DEFAULT 0
);

-- Requests with no answer. A refusal stands; any other is asked again on the next run.
CREATE TABLE failures (
    key      BLOB PRIMARY KEY,
    setup    INTEGER NOT NULL REFERENCES setups,
    question TEXT NOT NULL,
    refused  INTEGER NOT NULL,
    message  TEXT NOT NULL
);

-- Batches that are not yet collected. Their reservations outlive the process.
CREATE TABLE batches (
    id       INTEGER PRIMARY KEY,
    model    TEXT NOT NULL,
    terms    TEXT NOT NULL,
    file     TEXT NOT NULL,
    remote   TEXT,
    requests INTEGER NOT NULL,
    reserved INTEGER NOT NULL
);

CREATE TABLE batch_items (
    batch    INTEGER NOT NULL REFERENCES batches,
    key      BLOB NOT NULL,
    setup    INTEGER NOT NULL REFERENCES setups,
    question TEXT NOT NULL,
    sample   INTEGER NOT NULL,
    reserved INTEGER NOT NULL,
    PRIMARY KEY (batch, key)
) WITHOUT ROWID;

-- Small JSON values that later commands need, such as the cap on spend.
CREATE TABLE notes (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) WITHOUT ROWID;

-- ── Raw assertions: derived from replies or passages, or imported ───────────────────────────────

CREATE TABLE names (
    id   INTEGER PRIMARY KEY,
    text TEXT NOT NULL UNIQUE
);

-- The rules under which replies were read, kept so that a newer reader can apply them again.
CREATE TABLE filters (
    id     INTEGER PRIMARY KEY,
    reader TEXT NOT NULL,
    rules  TEXT NOT NULL,
    UNIQUE (reader, rules)
);

-- Crawl replies that have been read. `key` is the start of the reply's, so that resuming scans narrow rows only.
CREATE TABLE answers (
    reply   INTEGER PRIMARY KEY REFERENCES replies,
    key     INTEGER NOT NULL,
    round   INTEGER NOT NULL,
    concept INTEGER REFERENCES names,
    culture INTEGER REFERENCES names,
    filter  INTEGER NOT NULL REFERENCES filters
);

CREATE TABLE raw (
    id        INTEGER PRIMARY KEY,
    reply     INTEGER REFERENCES replies,
    import    INTEGER REFERENCES imports,
    concept   INTEGER NOT NULL REFERENCES names,
    culture   INTEGER NOT NULL REFERENCES names,
    assertion TEXT NOT NULL,
    freq      INTEGER NOT NULL,
    original  TEXT,
    language  TEXT,
    passage   INTEGER REFERENCES passages
);
CREATE INDEX raw_by_reply ON raw (reply, concept, culture) WHERE reply IS NOT NULL;

CREATE TABLE rejections (
    reply     INTEGER NOT NULL REFERENCES replies,
    reason    TEXT NOT NULL,
    concept   TEXT NOT NULL,
    culture   TEXT NOT NULL,
    assertion TEXT NOT NULL
);
CREATE INDEX rejections_by_reply ON rejections (reply);

-- ── Claims: replaced as a whole by each consolidation ───────────────────────────────────────────

-- `topic` names the statements that were judged together, so an unchanged topic is not judged again.
CREATE TABLE claims (
    position  INTEGER PRIMARY KEY,
    id        INTEGER NOT NULL UNIQUE,
    concept   TEXT NOT NULL,
    culture   TEXT NOT NULL,
    assertion TEXT NOT NULL,
    freq      INTEGER NOT NULL,
    conflicts TEXT NOT NULL,
    written   INTEGER NOT NULL,
    topic     INTEGER NOT NULL,
    recipe    INTEGER NOT NULL REFERENCES recipes,
    models    TEXT NOT NULL,
    from_conversations INTEGER NOT NULL
);

-- `born` counts consolidations, and decides which part of a merged or split claim keeps the id.
CREATE TABLE members (
    claim     INTEGER NOT NULL REFERENCES claims,
    rank      INTEGER NOT NULL,
    id        INTEGER NOT NULL,
    concept   TEXT NOT NULL,
    culture   TEXT NOT NULL,
    assertion TEXT NOT NULL,
    freq      INTEGER NOT NULL,
    born      INTEGER NOT NULL,
    PRIMARY KEY (claim, rank)
) WITHOUT ROWID;

-- The method, judge and summariser that made a claim.
CREATE TABLE recipes (
    id          INTEGER PRIMARY KEY,
    description TEXT NOT NULL UNIQUE
);

-- `successor` is null when none of the claim's evidence is left.
CREATE TABLE retired (
    id        INTEGER PRIMARY KEY,
    successor INTEGER
);
CREATE INDEX retired_by_successor ON retired (successor);

-- Vectors and stance readings, by model and text.
CREATE TABLE inferences (
    id    INTEGER PRIMARY KEY,
    key   BLOB NOT NULL UNIQUE,
    value BLOB NOT NULL
);


-- ── What people and models said of claims. It is held by member, so that it follows the evidence ─

-- The members that a verdict or an imported review was about, and the culture that they were shown under.
CREATE TABLE judged_members (
    member    INTEGER NOT NULL,
    judgement INTEGER NOT NULL,
    culture   TEXT NOT NULL,
    PRIMARY KEY (member, judgement)
) WITHOUT ROWID;
CREATE INDEX judged_members_by_judgement ON judged_members (judgement);

-- Reviews from imported files. `sentence` is null where format 1 kept only `wording`, its digest.
CREATE TABLE imported_reviews (
    position INTEGER PRIMARY KEY,
    id       INTEGER NOT NULL UNIQUE,
    wording  INTEGER NOT NULL,
    sentence TEXT,
    review   TEXT NOT NULL
);
INSERT INTO imported_reviews
SELECT NULL, claim, wording,
    (SELECT assertion FROM claims JOIN recipes ON recipes.id = recipe
     WHERE claims.id = imported_claims.claim AND description LIKE 'the clusters of %'),
    review
FROM imported_claims WHERE review IS NOT NULL;

WITH RECURSIVE line (judgement, holder) AS (
    SELECT id, claim FROM verdicts WHERE undoes IS NULL
    UNION SELECT id, id FROM imported_reviews
    UNION SELECT judgement, successor FROM line JOIN retired ON retired.id = holder
)
INSERT OR IGNORE INTO judged_members
SELECT members.id, judgement, claims.culture
FROM line CROSS JOIN claims ON claims.id = holder CROSS JOIN members ON claim = position;

-- Why a model flagged the claim that a member was in. `step` and `sentence` are JSON.
CREATE TABLE flag_grounds (
    member   INTEGER NOT NULL,
    step     TEXT NOT NULL,
    sentence TEXT NOT NULL,
    reason   TEXT NOT NULL,
    PRIMARY KEY (member, step, sentence)
) WITHOUT ROWID;
INSERT OR IGNORE INTO flag_grounds
SELECT members.id, ground.value -> 'step', ground.value -> 'sentence', ground.value ->> 'reason'
FROM verifications CROSS JOIN claims ON claims.id = verifications.claim
CROSS JOIN json_each(grounds) AS ground CROSS JOIN members ON members.claim = position
WHERE flags != '[]';

-- Wordings that the local stereotype flag has passed. `recipe` names its weights.
CREATE TABLE cleared (
    wording INTEGER PRIMARY KEY,
    recipe  INTEGER NOT NULL
);

-- ── Review sheets ───────────────────────────────────────────────────────────────────────────────

-- What each row showed when its sheet was written. `row` names the row's id cell.
CREATE TABLE sheet_claims (
    row   INTEGER PRIMARY KEY,
    shown TEXT NOT NULL
);

-- The decision that each reviewer's row held when it was last imported.
CREATE TABLE sheet_decisions (
    row      INTEGER PRIMARY KEY,
    decision INTEGER NOT NULL
);

-- ── Evidence that can arrive twice ──────────────────────────────────────────────────────────────

-- `name` stands for the id and time that the service gave a crawl reply, and `saying` for its text.
CREATE TABLE completions (
    reply  INTEGER PRIMARY KEY REFERENCES replies,
    name   INTEGER NOT NULL,
    saying INTEGER NOT NULL
);
CREATE INDEX completions_by_name ON completions (name, saying);

-- The imports that are some dataset's export.
CREATE TABLE imported_exports (
    digest BLOB PRIMARY KEY
) WITHOUT ROWID;

-- ── Transcripts ─────────────────────────────────────────────────────────────────────────────────

-- Replies that `norms check --keep` stored. A merge takes their cost and not their text.
CREATE TABLE kept_checks (
    reply INTEGER PRIMARY KEY REFERENCES replies
);

-- ── Claims that reviewers joined or split ───────────────────────────────────────────────────────

-- The members on each side of a `same` or a `detach` verdict, and the claims as they were, as JSON.
CREATE TABLE regroupings (
    verdict    INTEGER PRIMARY KEY,
    regrouping TEXT NOT NULL
);


-- Attempts on a workers' queue whose cost is not known. Each is reserved for while its coordinator waits for it.
-- Once that or its worker has died it is charged at its reservation, which a reply that turns up later corrects.
CREATE TABLE queued (
    run      INTEGER NOT NULL,
    attempt  INTEGER NOT NULL,
    database TEXT NOT NULL,
    key      BLOB NOT NULL,
    setup    INTEGER NOT NULL REFERENCES setups,
    question TEXT NOT NULL,
    sample   INTEGER NOT NULL,
    terms    TEXT NOT NULL,
    reserved INTEGER NOT NULL,
    PRIMARY KEY (run, attempt)
) WITHOUT ROWID;

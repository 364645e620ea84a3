-- Services that a model was asked at while its price there was not known. Its replies from there that are later
-- than `after` and cost nothing are charged once it is.
CREATE TABLE unpriced (
    model   TEXT NOT NULL,
    service TEXT NOT NULL,
    after   INTEGER NOT NULL,
    PRIMARY KEY (model, service)
) WITHOUT ROWID;

-- Format 1 did not record this, so any reply that the dataset itself got for nothing may be such a one.
INSERT OR IGNORE INTO unpriced
SELECT model, service, 0
FROM accounts, (SELECT substr(description, 1, instr(description || '; ', '; ') - 1) AS service FROM origins
                UNION SELECT json_extract(value, '$') FROM notes WHERE name = 'queue')
WHERE model NOT LIKE 'local:%' AND model NOT IN (SELECT model FROM carried);

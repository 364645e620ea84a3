-- The attributes of one occurrence, as a JSON object. Most have none, and no row.
CREATE TABLE raw_attributes (
    raw        INTEGER PRIMARY KEY REFERENCES raw,
    attributes TEXT NOT NULL
);

-- A claim's samples, category and attributes, as a JSON object.
CREATE TABLE claim_details (
    claim   INTEGER PRIMARY KEY REFERENCES claims,
    details TEXT NOT NULL
);

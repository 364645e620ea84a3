-- The concepts of a claim beyond its main one, as a JSON list. Most claims have none, and no row.
CREATE TABLE other_concepts (
    claim INTEGER PRIMARY KEY REFERENCES claims,
    names TEXT NOT NULL
);

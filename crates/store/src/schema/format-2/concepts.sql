-- The concepts of a claim beyond its main one, as a JSON list. Most claims have none, and no row.
CREATE TABLE other_concepts (
    claim INTEGER PRIMARY KEY REFERENCES claims,
    names TEXT NOT NULL
);

INSERT INTO other_concepts
SELECT claim, json_group_array(name) FROM (
    SELECT claim, min(members.concept) AS name FROM members JOIN claims ON position = claim
    WHERE lower(members.concept) != lower(claims.concept) GROUP BY claim, lower(members.concept))
GROUP BY claim;

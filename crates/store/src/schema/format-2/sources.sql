-- What documents say about a claim. It is kept by wording, so it lapses when the claim is reworded.
CREATE TABLE attestations (
    wording     INTEGER PRIMARY KEY,
    attestation TEXT NOT NULL
);

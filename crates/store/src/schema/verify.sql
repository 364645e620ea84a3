
-- The last verification of each claim. `wording` names the concept, culture and sentence that were judged.
-- Scores lapse when those change. A flag stands until the claim is verified again.
-- `marks` says which model did each check and how, and `grounds` why the claim is flagged.
CREATE TABLE verifications (
    claim   INTEGER PRIMARY KEY,
    wording INTEGER NOT NULL,
    scores  TEXT NOT NULL,
    flags   TEXT NOT NULL,
    marks   TEXT NOT NULL DEFAULT '{}',
    grounds TEXT NOT NULL DEFAULT '[]'
);

-- A claim that takes over another's evidence takes over its flag, and its scores if it has none.
CREATE TRIGGER hand_on_verification AFTER INSERT ON retired WHEN NEW.successor IS NOT NULL
BEGIN
    INSERT INTO verifications
    SELECT NEW.successor, wording, scores, flags, marks, grounds FROM verifications
    WHERE claim = NEW.id AND NOT EXISTS (SELECT 1 FROM verifications WHERE claim = NEW.successor);

    UPDATE verifications SET (flags, grounds) = (SELECT flags, grounds FROM verifications WHERE claim = NEW.id)
    WHERE claim = NEW.successor AND flags = '[]'
      AND EXISTS (SELECT 1 FROM verifications WHERE claim = NEW.id AND flags != '[]');
END;

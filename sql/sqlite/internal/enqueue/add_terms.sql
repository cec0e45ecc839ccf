-- sqlq_add_terms(first_id, now, terms): puts the order, debounce, fair key and expiry of new jobs into effect.
-- SQLite: it needs no notes. It merges the debounced jobs from first_id on into those that wait, and gives free turns to the
-- ordered ones.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_add_terms;
CREATE VIEW sqlq_add_terms (first_id, now, terms) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_add_terms_call INSTEAD OF INSERT ON sqlq_add_terms
WHEN NEW.terms IS NOT NULL
BEGIN
    UPDATE sqlq_fairness SET is_used = 1
    WHERE NOT is_used AND EXISTS (SELECT 1 FROM sqlq_job_rows NOT INDEXED WHERE id >= NEW.first_id AND fair_key <> '');
    INSERT INTO sqlq_merge_new_job
    SELECT id, NEW.now FROM sqlq_job_rows NOT INDEXED WHERE id >= NEW.first_id AND debounce_key IS NOT NULL ORDER BY id;
    INSERT INTO sqlq_pass_turns SELECT DISTINCT order_key, NEW.now FROM sqlq_job_rows NOT INDEXED WHERE id >= NEW.first_id AND order_key IS NOT NULL;
END;

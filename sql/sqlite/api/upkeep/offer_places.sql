-- sqlq_offer_places(after): looks at a page of the gates that have waiters. One with a free place may have promoted a job
-- that no worker takes, because its lane is full or its queue has been paused since. So it is asked to promote again, and
-- if its first 10,000 waiters have several tasks, some of each become ready now. Give null at first. Returns one
-- row: offered, which is how many those were, and next, which is the "after" of the next page, or null after the last.
-- SQLite: the reply is a JSON array of the two, or just the number after the last page.
-- Locks: the write lock. It writes nothing while no job waits.
DROP VIEW IF EXISTS sqlq_offer_places;
CREATE VIEW sqlq_offer_places ("after") AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_offer_places_call INSTEAD OF INSERT ON sqlq_offer_places
BEGIN
    UPDATE sqlq_scratch SET followed = 0, allowance = 10000;
    INSERT INTO sqlq_offer_within_allowance
    SELECT gate FROM (
        WITH RECURSIVE found (gate, is_gate) AS (
            SELECT coalesce(NEW."after", ''), 0
            UNION ALL
            SELECT coalesce((SELECT min(waits_on) FROM sqlq_job_rows WHERE wait_kind = 'limit' AND waits_on > gate),
                            (SELECT min(waits_on) FROM sqlq_job_rows WHERE wait_kind = 'rate' AND waits_on > gate)), 1
            FROM found WHERE gate IS NOT NULL LIMIT 201)
        SELECT gate FROM found WHERE is_gate AND gate IS NOT NULL);
    UPDATE sqlq_scratch SET reply = iif(allowance > 0, followed, json_array(followed, reply));
END;

DROP VIEW IF EXISTS sqlq_offer_within_allowance;
CREATE VIEW sqlq_offer_within_allowance (gate) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_offer_within_allowance_call INSTEAD OF INSERT ON sqlq_offer_within_allowance
WHEN (SELECT allowance FROM sqlq_scratch) > 0
BEGIN
    UPDATE sqlq_scratch SET allowance = allowance - 50, reply = NEW.gate;  -- A gate costs as much as fifty waiters.
    INSERT INTO sqlq_offer_place
    SELECT NEW.gate FROM (SELECT id FROM sqlq_job_rows WHERE waits_on = NEW.gate ORDER BY queue, priority, fair_key, id LIMIT 1) head
    WHERE coalesce((SELECT g.capacity FROM sqlq_job_gates g WHERE g.gate = NEW.gate AND g.id = head.id), 2147483647) > (
        SELECT total(s.places) FROM sqlq_slots s
        WHERE s.gate = NEW.gate AND s.job_id IS NOT NULL AND (s.expires_at IS NULL OR s.expires_at > (SELECT now FROM sqlq_clock)));
END;

DROP VIEW IF EXISTS sqlq_offer_place;
CREATE VIEW sqlq_offer_place (gate) AS SELECT NULL WHERE 0;
CREATE TRIGGER sqlq_offer_place_call INSTEAD OF INSERT ON sqlq_offer_place
BEGIN
    INSERT INTO sqlq_slots (gate, expires_at) VALUES (NEW.gate, 0);
    UPDATE sqlq_scratch SET allowance = allowance - (SELECT count(*) FROM (SELECT 1 FROM sqlq_job_rows WHERE waits_on = NEW.gate LIMIT 10000));
    UPDATE sqlq_job_rows SET state = 'ready', wait_kind = NULL, waits_on = NULL WHERE id IN (
        WITH waiters AS MATERIALIZED (
            SELECT id, task, priority FROM sqlq_job_rows WHERE waits_on = NEW.gate ORDER BY queue, priority, fair_key, id LIMIT 10000)
        SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY task ORDER BY priority, id) AS number
                        FROM waiters WHERE (SELECT min(task) < max(task) FROM waiters))
        WHERE number <= 100);
    UPDATE sqlq_scratch SET followed = followed + changes();
END;

-- statement: write
INSERT INTO sqlq_offer_places ("after") VALUES (:after);
-- statement: reply
SELECT coalesce(value ->> 0, value) AS offered, value ->> 1 AS next FROM sqlq_reply;

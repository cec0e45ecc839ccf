-- sqlq_promote_waiters(gate, flood, share): makes ready as many waiters as a gate has free places, by
-- priority, in every queue that has some: one queue may be paused or unserved. A claim sends any surplus back to wait.
-- With more than 8 such queues, only those that a worker would come to first take part. Where waiters have several fair
-- keys, the keys take turns. Given flood, a gate with any free place lets up to 10,000 waiters of each queue go.
-- SQLite: no queue gets more than share at once. A flood's waiters are added to the reply.
-- Locks: the write lock.
DROP VIEW IF EXISTS sqlq_promote_waiters;
CREATE VIEW sqlq_promote_waiters (gate, flood, share) AS SELECT NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_promote_waiters_call INSTEAD OF INSERT ON sqlq_promote_waiters
BEGIN
    INSERT INTO sqlq_rank_lines
    SELECT NEW.gate, NEW.flood, NEW.share, json_group_array(id), count(*) > 8 AND NOT NEW.flood, (
               SELECT CAST(total(s.places) AS INTEGER) FROM sqlq_slots s
               WHERE s.gate = NEW.gate AND s.job_id IS NOT NULL AND (s.expires_at IS NULL OR s.expires_at > (SELECT now FROM sqlq_clock)))
    FROM (
        WITH RECURSIVE heads (id, queue) AS (
            SELECT NULL, ''
            UNION ALL
            SELECT head.id, head.queue FROM heads JOIN sqlq_job_rows head ON head.id = (
                SELECT j.id FROM sqlq_job_rows j WHERE j.waits_on = NEW.gate AND j.queue > heads.queue ORDER BY j.queue, j.priority, j.fair_key, j.id LIMIT 1))
        SELECT id FROM heads WHERE id IS NOT NULL);
END;

-- sqlq_rank_lines(gate, flood, share, head_ids, are_many, used): ranks the first waiters of a gate's queues
-- by priority and id, for each pattern that a worker has, and gives each its best rank.
-- Those that no worker would claim are ranked among themselves.
DROP VIEW IF EXISTS sqlq_rank_lines;
CREATE VIEW sqlq_rank_lines (gate, flood, share, head_ids, are_many, used) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_rank_lines_few INSTEAD OF INSERT ON sqlq_rank_lines
WHEN NOT NEW.are_many
BEGIN
    INSERT INTO sqlq_measure_line SELECT NEW.gate, NEW.flood, NEW.share, value, NEW.used FROM json_each(NEW.head_ids);
END;
CREATE TRIGGER sqlq_rank_lines_many INSTEAD OF INSERT ON sqlq_rank_lines
WHEN NEW.are_many
BEGIN
    INSERT INTO sqlq_measure_line
    SELECT NEW.gate, NEW.flood, NEW.share, id, NEW.used + min(rank) - 1 FROM (
        SELECT j.id, row_number() OVER (PARTITION BY s.first_name, s.last_name, s.min_priority, s.max_priority ORDER BY j.priority, j.id) AS rank
        FROM json_each(NEW.head_ids) head CROSS JOIN sqlq_job_rows j ON j.id = head.value
        LEFT JOIN (SELECT DISTINCT first_name, last_name, min_priority, max_priority FROM sqlq_serves) s
            ON j.queue BETWEEN s.first_name AND s.last_name AND j.priority BETWEEN s.min_priority AND s.max_priority
           AND j.queue NOT IN (SELECT queue FROM sqlq_pauses))
    GROUP BY id;
END;

DROP VIEW IF EXISTS sqlq_measure_line;
CREATE VIEW sqlq_measure_line (gate, flood, share, head_id, used) AS SELECT NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_measure_line_call INSTEAD OF INSERT ON sqlq_measure_line
BEGIN
    INSERT INTO sqlq_promote_queue
    SELECT NEW.gate, NEW.flood, NEW.share, head.queue, head.priority,
           -- If a publish has taken this gate from the waiter's task, it has no limit, and every waiter goes.
           coalesce((SELECT g.capacity FROM sqlq_job_gates g WHERE g.gate = NEW.gate AND g.id = NEW.head_id), 2147483647) - NEW.used,
           NOT NEW.flood AND EXISTS (SELECT 1 FROM sqlq_job_rows j WHERE j.waits_on = NEW.gate AND j.queue = head.queue
                                       AND j.priority = head.priority AND j.fair_key > head.fair_key)
    FROM sqlq_job_rows head WHERE head.id = NEW.head_id;
END;

DROP VIEW IF EXISTS sqlq_promote_queue;
CREATE VIEW sqlq_promote_queue (gate, flood, share, queue, priority, free, takes_turns) AS SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL WHERE 0;
CREATE TRIGGER sqlq_promote_queue_in_turns INSTEAD OF INSERT ON sqlq_promote_queue
WHEN NEW.free > 0 AND NEW.takes_turns
BEGIN
    INSERT INTO sqlq_promote_in_turns VALUES (NEW.gate, NEW.queue, NEW.priority, NEW.free, NEW.share);
END;
CREATE TRIGGER sqlq_promote_queue_call INSTEAD OF INSERT ON sqlq_promote_queue
WHEN NEW.free > 0 AND NOT NEW.takes_turns
BEGIN
    -- The gate promotes again if it has more room, or if a waiter may go elsewhere for its new keys.
    INSERT INTO sqlq_slots (gate, expires_at)
    SELECT NEW.gate, 0 FROM (
        SELECT count(*) AS waiters, max(lacks_keys) AS any_lacks_keys FROM (
            SELECT lacks_keys FROM sqlq_job_rules WHERE waits_on = NEW.gate AND queue = NEW.queue
            ORDER BY priority, fair_key, id LIMIT min(NEW.free, NEW.share + 1)))
    WHERE any_lacks_keys OR waiters > NEW.share;
    UPDATE sqlq_job_rows SET state = 'ready', wait_kind = NULL, waits_on = NULL WHERE id IN (
        SELECT id FROM sqlq_job_rows WHERE waits_on = NEW.gate AND queue = NEW.queue
        ORDER BY priority, fair_key, id LIMIT iif(NEW.flood, NEW.share, min(NEW.free, NEW.share)));
    UPDATE sqlq_scratch SET reply = reply + changes() WHERE NEW.flood;
END;

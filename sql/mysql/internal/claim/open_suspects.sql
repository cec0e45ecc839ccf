-- sqlq_open_suspects(process_id, tasks, is_listed, wanted, OUT suspects): the suspects that a worker may take. room is how
-- many it may take in all, if that one is among them.
-- A suspect runs only beside other suspects, in a group no larger than any of them allows. A worker without spares may
-- never be empty, so it also takes one suspect that has waited a minute, beside whatever it holds.
-- MySQL: those of the largest groups come first, in a JSON array of [id, room], or null.
-- Locks: none.
DROP PROCEDURE IF EXISTS sqlq_open_suspects;
CREATE PROCEDURE sqlq_open_suspects(
    p_process_id BIGINT, p_tasks LONGTEXT CHARSET utf8mb4, p_is_listed BOOLEAN, p_wanted INT, OUT p_suspects LONGTEXT CHARSET utf8mb4)
SQL SECURITY INVOKER BEGIN
    DECLARE v_any BOOLEAN;
    DECLARE v_held, v_held_suspects, v_smallest_group INT;
    DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN END;

    -- Suspects are found by the line that they wait in, as an index on wait_kind would slow every enqueue here.
    SELECT TRUE INTO v_any FROM sqlq_job_rows FORCE INDEX (to_promote) WHERE waits_on = 'empty worker' LIMIT 1;
    IF v_any THEN
        SELECT COUNT(*), COUNT(suspect_group), COALESCE(MIN(COALESCE(suspect_group, 0)), 2147483647)
        INTO v_held, v_held_suspects, v_smallest_group
        FROM sqlq_job_rows FORCE INDEX (to_serve) WHERE state = 'claimed' AND process_id = p_process_id;
        SELECT CONCAT('[', GROUP_CONCAT('[', id, ',', room, ']' ORDER BY room DESC, priority, id), ']') INTO p_suspects FROM (
            SELECT j.id, j.priority, GREATEST(
                       LEAST(COALESCE(j.suspect_group, 1), v_smallest_group) - v_held,
                       v_held_suspects = 0 AND j.run_at <= UTC_TIMESTAMP(6) - INTERVAL 1 MINUTE) AS room
            FROM sqlq_job_rows j FORCE INDEX (to_promote)
            WHERE j.waits_on = 'empty worker' AND j.queue NOT IN (SELECT queue FROM sqlq_pauses)
              AND (p_tasks IS NULL OR (FIND_IN_SET(HEX(j.task), p_tasks) > 0) = p_is_listed AND NOT (j.needs_workflows AND FIND_IN_SET('-', p_tasks)))
              AND EXISTS (SELECT 1 FROM sqlq_serves s
                          WHERE s.process_id = p_process_id AND j.queue BETWEEN s.first_name AND s.last_name
                            AND j.priority BETWEEN s.min_priority AND s.max_priority)
            ORDER BY room DESC, j.priority, j.id LIMIT p_wanted) best
        WHERE room > 0;
    END IF;
END;
